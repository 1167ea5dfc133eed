"""Rebuilds the pictures of docs/first-chat.md: PYTHONPATH=. python screenshots/walkthrough.py

The real app is given the page's keys, and a server on loopback answers with scripted replies.
"""

import asyncio
import os
import tempfile
from pathlib import Path

from picture import picture

from tests.support.chats import CSV_CHAT
from tests.support.screen import Ui, running
from tests.support.server import Server

HERE = Path(__file__).parent
SIZE = (100, 30)
REPLIES = [reply for _, reply in CSV_CHAT]
READER, CRASH, POETRY = REPLIES[0], REPLIES[2], REPLIES[4]
FILE = "import csv\n\n\ndef read_rows(path):\n    return list(csv.DictReader(open(path)))\n"


async def save(ui: Ui, name: str) -> None:
    await ui.pilot.pause(1.5)
    picture(ui.app).save(HERE / f"first-chat-{name}.png", optimize=True)


async def choose_model() -> None:
    async with running(size=(SIZE[0], 16)) as ui:
        await save(ui, "welcome")


async def chat(server: Server, folder: Path) -> None:
    async with running("first", SIZE, folder) as ui:
        await ui.say("Write a CSV reader for our product list", server, READER)
        await ui.say("It crashes on a file from Excel, see @reader.py please", server, CRASH)
        await ui.main.sender.finished()
        await save(ui, "reply")
        await ui.do("/new Dev dependencies")
        await ui.say("How do I add pytest and ruff with poetry?", server, POETRY)
        await ui.do("/close t1")
        await save(ui, "fold")
        await ui.press("ctrl+r")
        await ui.opens("Inspector")
        await ui.press("home", "down", "down", "down")
        await save(ui, "inspector")
        await ui.press("escape")
        await ui.type("Back to the CSV reader: skip rows with no price")
        await save(ui, "return")


def main() -> None:
    for name in list(os.environ):
        if name.endswith("_API_KEY") or name == "NO_COLOR":
            del os.environ[name]
    with tempfile.TemporaryDirectory() as scratch, Server(32_000, ["coder"]) as server:
        home = Path(scratch)
        os.environ["FOLDCHAT_HOME"] = scratch
        asyncio.run(choose_model())
        (home / "config.toml").write_text(f'model = "coder"\nbase_url = "{server.url}"\n')
        (home / "reader.py").write_text(FILE)
        asyncio.run(chat(server, home))


if __name__ == "__main__":
    main()
