"""Shorthand for driving the app's core against a loopback server."""

import asyncio
import sys

from foldchat.app.turn.drafting import literal
from foldchat.app.turn.listener import Listener
from foldchat.app.turn.pipeline import Turn
from foldchat.folding.log.chat import Chat
from foldchat.folding.planning import manual
from tests.support.server import reply

FOLDCHAT = [sys.executable, "-P", "-m", "foldchat.app.main"]


def configure(home, server, settings="", provider="free = true"):
    """Makes the server the default model. A free provider skips the slow price table."""
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text(
        f'model = "test/test-model"\n{settings}\n'
        f'[providers.test]\nbase_url = "{server.url}"\n{provider}\n',
        encoding="utf-8",
    )


class Watcher(Listener):
    """Approves each request, and remembers all that it was shown."""

    def __init__(self):
        self.reviewed, self.reasons, self.texts, self.statuses = [], [], [], []

    async def review(self, planner, why):
        self.reviewed.append(planner())
        self.reasons.append(why)
        return self.reviewed[-1]

    def streamed(self, text, reasoning):
        self.texts.append(text)

    def status(self, text):
        self.statuses.append(text)


async def say(session, text, listener=None):
    return await Turn(session, listener or Listener()).run(literal(session.services, text))


def prose(word, sentences=40):
    return " ".join(f"Step {n} of the {word} work needs some care." for n in range(sentences))


async def leave_task(session, server, question, answer):
    """One exchange in a task, and then a new task."""
    server.queue(reply(answer))
    await say(session, question)
    session.do(manual.new_task(session.chat, "Next"))


async def fold_task(session, server, question, answer):
    task = session.chat.tasks.current or 1
    await leave_task(session, server, question, answer)
    session.do(manual.close(session.chat, f"t{task}", session.setup))


def said(chat):
    return [(message.text, message.cut) for message in chat.messages]


def stored(session):
    """The chat as another instance would read it now."""
    return Chat(session.file.load())


async def until(condition, every=0.01):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(every)
