"""The real app under Textual's pilot, with a real store and a server on loopback."""

import asyncio
from contextlib import asynccontextmanager

from textual import events
from textual.keys import _character_to_key
from textual.worker import WorkerFailed

from foldchat.app.session.services import Services
from foldchat.app.session.session import Session
from foldchat.app.tui.app import FoldchatApp
from foldchat.app.tui.chat.base import SessionScreen
from foldchat.app.tui.chat.screen import ChatScreen
from foldchat.app.tui.launch import first_screen
from tests.support.core import until
from tests.support.server import reply


class Ui:
    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot

    @property
    def main(self):
        return next(s for s in reversed(self.app.screen_stack) if isinstance(s, SessionScreen))

    @property
    def chat(self):
        return self.main.session.chat

    @property
    def top(self):
        return type(self.app.screen).__name__

    @property
    def text(self):
        """What is on screen."""
        self.app.screen._on_timer_update()
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def sees(self, *texts):
        try:
            # Each look draws the whole screen.
            await until(lambda: all(map(self.text.__contains__, texts)), every=0.025)
        except TimeoutError:
            raise AssertionError(f"{texts} not in:\n{self.text}") from None

    async def opens(self, name):
        await until(lambda: self.top == name and self.app.screen.is_mounted)
        await self.pilot.pause(0)

    async def press(self, *keys):
        for key in keys:
            self._post(key)
            await self._settle()

    async def burst(self, *keys):
        """As over a slow link, where several keys arrive together."""
        for key in keys:
            self._post(key)
        await self._settle()

    async def type(self, text):
        """All at once, as a fast typist's keys arrive."""
        for character in text:
            self._post({"\n": "ctrl+j", "\r": "enter"}.get(character, character))
        await self._settle()

    async def enter(self, text):
        await self.type(text + "\r")

    async def do(self, line):
        """A command that records an action."""
        before = len(self.chat.log)
        await self.enter(line)
        await until(lambda: len(self.chat.log) > before)

    async def say(self, text, server=None, answer=None):
        if answer:
            server.queue(reply(answer))
        before = len(self.chat.calls)
        await self.enter(text)
        await until(lambda: len(self.chat.calls) > before and not self.main.sender.is_busy)

    async def click(self, text, button=1):
        """On the last place where the text shows."""
        await self.sees(text)
        y, line = next((y, s) for y, s in [*enumerate(self.text.split("\n"))][::-1] if text in s)
        await self.pilot.click(offset=(line.rindex(text), y), button=button)

    async def _settle(self):
        """A key goes from queue to queue, and on a busy machine that outlasts any fixed pause."""
        await self.pilot.pause(0.005)
        for _ in range(100):  # while a reply streams, the queues may never all be empty
            nodes = [n for s in self.app.screen_stack[-1:] for n in s.walk_children(with_self=True)]
            if not any(node.message_queue_size for node in (self.app, *nodes)):
                break
            await asyncio.sleep(0)

    def _post(self, key):
        is_character = len(key) == 1
        name = _character_to_key(key) if is_character else key
        self.app.post_message(events.Key(name, key if is_character else None))


async def _counted(app):
    """A screen that crashes as it starts never counts. Leaving `run_test` raises its error."""
    ready = app.screen.counts_ready
    await until(lambda: ready.is_set() or app._exception)
    if app._exception:
        raise app._exception


@asynccontextmanager
async def running(name="work", size=(100, 32), folder=None, first=None):
    """`first` makes the first screen from the services; by default it is the chat's."""
    services = Services.open()
    services.folder = folder or services.settings.path.parent
    services.client._first_wait = 0
    session = None if first else Session(services, services.chats.open(name))
    app = FoldchatApp(
        services.settings, lambda: first(services) if first else first_screen(session)
    )
    try:
        # With notifications, a screen has a hidden first child, as it has in a terminal.
        async with app.run_test(size=size, notifications=True) as pilot:
            ui = Ui(app, pilot)
            if isinstance(app.screen, ChatScreen):
                await _counted(app)
            yield ui
            files = [s.session.file for s in app.screen_stack if isinstance(s, ChatScreen)]
            await app.action_quit()
        for file in files:
            file.close()
    except WorkerFailed as failure:
        raise failure.error from None  # it has the traceback
    finally:
        if session:
            session.file.close()
        await services.aclose()
