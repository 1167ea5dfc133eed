"""Every screen and dialog survives being squeezed, and being opened with no room."""

import pytest

from foldchat.app.tui.chat.demo import DemoScreen
from foldchat.app.tui.dialogs.basic import Question
from tests.support.core import until
from tests.support.screen import running
from tests.support.server import tool_call, tool_reply

# Borders and padding leave less than nothing, nothing, or a cell or two: across, down, and both.
SIZES = [(2, 24), (5, 24), (9, 24), (80, 4), (1, 1), (30, 8), (101, 2)]


def is_drawn_at(ui, size):
    """Textual passes a new size on by a timer."""
    return ui.app.screen.outer_size == size and len(ui.text.split("\n")) == size[1]


async def squeeze(ui):
    top = ui.top
    for size in (*SIZES, (100, 32)):
        await ui.pilot.resize_terminal(*size)
        await until(lambda size=size: is_drawn_at(ui, size))
        assert ui.top == top


@pytest.mark.parametrize(
    ("line", "screen"),
    [
        ("/tasks", "ChatScreen"),
        ("/palette", "Picker"),
        ("/find 读 csv", "Picker"),
        ("/chats", "ChatPicker"),
        ("/rename t1", "Prompt"),
        ("/inspect", "Inspector"),
        ("/timeline", "Timeline"),
        ("/stats", "StatsScreen"),
        ("/help", "Help"),
    ],
)
async def test_what_a_command_opens(folded, line, screen):
    async with running(size=(1, 1)) as ui:
        await ui.enter(line)
        await ui.opens(screen)
        await squeeze(ui)


async def test_the_composer_with_its_menu(folded):
    async with running() as ui:
        await ui.type("读取 @")
        await until(lambda: ui.main.composer.text == "读取 @")
        await squeeze(ui)
        await ui.press("ctrl+u")
        await ui.type("/")
        await until(lambda: ui.main.composer.text == "/")
        await squeeze(ui)


async def test_questions(ready, tmp_path):
    ready.queue(tool_reply(tool_call("edit_file", path="a.py", old="", new="读取 = 1\n")))
    (tmp_path / "project").mkdir()
    async with running(folder=tmp_path / "project") as ui:
        await ui.do("/tools edit")
        await ui.enter("Make a file")
        await ui.opens("RunApproval")
        await squeeze(ui)
        await ui.app.push_screen(Question("Sure?", "读取 this", "go on"))
        await squeeze(ui)


@pytest.mark.parametrize("first", [None, lambda services: DemoScreen(services, playing=False)])
async def test_the_first_run_and_the_demo(first):
    async with running(size=(1, 1), first=first) as ui:
        await squeeze(ui)
