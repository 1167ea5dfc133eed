"""Killing a real foldchat at a seeded moment, and seeing what the store has kept."""

import random
import time
from contextlib import closing
from typing import NamedTuple

from foldchat.app.store.chats import Chats
from foldchat.app.store.database import Database
from foldchat.folding.log.chat import Chat
from foldchat.widgets.plain.typed import Typed
from tests.support.core import FOLDCHAT, configure
from tests.support.server import Server, delta, sse
from tests.support.terminal import PATIENCE, Terminal

PROMPT = "Count slowly 慢慢数"
STREAM_SECONDS, LATEST_KILL = 1.8, 2.2


class Loss(NamedTuple):
    """The age, at the kill, of the oldest text that was lost, in seconds."""

    reply: float
    draft: float


class Trail(list):
    """Pieces of text, each with the time that it left."""

    def add(self, piece):
        self.append((time.monotonic(), piece))
        return piece

    def lost(self, kept, killed):
        whole = ""
        for at, piece in self:
            whole += piece
            if len(whole) > len(kept):
                assert whole.startswith(kept), "what was kept is not what was sent"
                return max(0.0, killed - at)
        assert whole == kept, "what was kept is not what was sent"
        return 0.0


def counting(trail):
    def behave(handler):
        handler.begin()
        end = time.monotonic() + STREAM_SECONDS
        while time.monotonic() < end:
            handler.write(sse(delta(content=trail.add(f"{len(trail)}数 "))))
            time.sleep(0.01)
        handler.write(sse(delta("stop")))
        handler.write(b"")

    return behave


def kill(home, seed, *, app):
    """From the request's arrival to past the reply's end. In the app, the user keeps typing."""
    reply, draft, name = Trail(), Trail(), f"kill-{seed % 5}"
    before = len(reopened(home, name, clear=True)[0].messages)
    command = [*FOLDCHAT, "--chat", name] if app else [*FOLDCHAT, "ask", "--chat", name]
    prompt = f"{PROMPT} {seed}"
    with Server() as server:
        configure(home, server)
        server.queue(counting(reply))
        environment = {"FOLDCHAT_HOME": str(home)}
        with Terminal(command if app else [*command, prompt], env=environment) as terminal:
            if app:
                terminal.expect("test-model")
                terminal.expect(str(seed), terminal.type(prompt))
                terminal.type("\r")
            _await_request(server, terminal)
            end = time.monotonic() + random.Random(seed).uniform(0, LATEST_KILL)
            while (killed := time.monotonic()) < end:
                if app:
                    terminal.type(draft.add("abcdefg"[len(draft) % 7]))
                time.sleep(min(0.05, end - killed))
    chat, typed = reopened(home, name)
    asked, *answers = chat.messages[before:]
    assert asked.text == prompt and len(answers) <= 1
    text = answers[0].text if answers else ""
    lost = reply.lost(text, killed)
    assert not (lost and answers) or answers[0].cut == "broken", "a partial reply is not marked"
    return Loss(lost, draft.lost(typed.text, killed))


def _await_request(server, terminal):
    while not server.requests:
        assert time.monotonic() < terminal.started + PATIENCE, bytes(terminal.output[-600:])
        time.sleep(0.001)


def reopened(home, name, clear=False):
    with closing(Database(home / "chats.db")) as database:
        assert database.rows("PRAGMA integrity_check") == [("ok",)]
        with closing(Chats(database).open(name)) as file:
            if clear:
                file.save_draft(Typed())
            return Chat(file.load()), file.draft()
