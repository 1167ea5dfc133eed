"""`kill -9` of the real process. How many seconds it may cost is for tests/benchmarks/kills.py."""

import sqlite3
from contextlib import closing

import pytest

from tests.support.core import FOLDCHAT, configure, said, until
from tests.support.kills import kill, reopened
from tests.support.server import stall
from tests.support.terminal import Terminal


@pytest.mark.parametrize(("app", "seed"), [(False, 31), (True, 5)], ids=["ask", "app"])
def test_a_kill_in_mid_reply_leaves_a_sound_chat(home, app, seed):
    kill(home, seed, app=app)  # which checks the store, the prompt, and all that was kept
    assert reopened(home, f"kill-{seed % 5}")[0].messages[0].role == "user"


def is_saved(home, text):
    with closing(sqlite3.connect(home / "chats.db")) as store:
        query = "SELECT 1 FROM unfinished WHERE instr(CAST(body AS TEXT), ?)"
        return store.execute(query, [text]).fetchone()


@pytest.mark.parametrize("app", [False, True], ids=["ask", "app"])
async def test_a_reply_and_a_draft_are_saved_while_they_are_unfinished(home, server, app):
    configure(home, server)
    server.queue(stall("Halfway"))
    draft = "unsent" if app else ""
    with Terminal([*FOLDCHAT, *([] if app else ["ask", "first"]), "--chat", "work"]) as terminal:
        if app:
            terminal.expect("test-model")
            terminal.type("first\r")
        terminal.expect("Halfway")
        terminal.type(draft)
        await until(lambda: is_saved(home, "Halfway") and is_saved(home, draft))
    chat, typed = reopened(home, "work")
    assert said(chat) == [("first", ""), ("Halfway", "broken")] and typed.text == draft
