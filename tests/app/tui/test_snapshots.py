"""The screens as text. After a change, run with FOLDCHAT_UPDATE_SNAPSHOTS=1 and read the diff."""

import os
import re
from pathlib import Path

from tests.support.screen import running


def check(ui, name):
    path = Path(__file__).with_name("snapshots") / f"{name}.txt"
    shown = "".join(line.rstrip() + "\n" for line in ui.text.split("\n"))
    shown = re.sub(
        r"\S*┊\S* folds near \S+k", "(the bar)", shown
    )  # its scale follows the engine's sizes
    if os.environ.get("FOLDCHAT_UPDATE_SNAPSHOTS"):
        path.write_text(shown, encoding="utf-8")
    assert shown == path.read_text(encoding="utf-8")


async def test_the_first_run():
    async with running(size=(80, 24)) as ui:
        await ui.sees("The demo", "Choose")
        check(ui, "welcome")


async def test_a_chat_and_its_inspector(ready):
    async with running(size=(80, 24)) as ui:
        await ui.say("Sort a list of names", ready, "Use `sorted`:\n```py\nsorted(names)\n```")
        await ui.do("/new 读取文件")
        await ui.say("Read names.txt", ready, "Open it as **UTF-8**.")
        await ui.do("/pin m2")
        await ui.press("escape")
        await ui.sees("★ pinned", "t1 will fold")
        assert ui.chat.marks == {"m2": "pinned"} and ui.chat.tasks.of_messages == [1, 1, 2, 2]
        check(ui, "chat")
        await ui.press("ctrl+r")
        await ui.sees("you pinned it", "esc Back")
        check(ui, "inspector")


async def test_a_long_title_stands_apart_from_the_models_name(ready):
    async with running(name="a long name " * 9, size=(100, 24)) as ui:
        await ui.sees("…   test/test-model")
