"""Rebuilds the pictures here from the real app, with made-up input: `make screenshots`."""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import cast

from agents import provider, text, working_day
from msgspec.structs import replace
from picture import picture
from PIL.Image import Image
from textual.pilot import Pilot

from foldchat.app.cli.serve import PORT
from foldchat.app.proxy.relay import Relay
from foldchat.app.proxy.server import serving
from foldchat.app.proxy.upstream import Upstream
from foldchat.app.replay.demo import script
from foldchat.app.session.services import Services
from foldchat.app.tui.app import FoldchatApp
from foldchat.app.tui.chat.demo import DemoScreen
from foldchat.app.tui.dialogs.approval import Approval
from foldchat.app.tui.serving.screen import ServeScreen
from foldchat.widgets.plain.typed import Typed

HERE = Path(__file__).parent
RETURN = next(text for text, _ in script() if text.lower().startswith("back to"))


class Stage:
    def __init__(self, pilot: Pilot[None], demo: DemoScreen) -> None:
        self.pilot, self.app, self.demo = pilot, pilot.app, demo

    async def play_to(self, turn: int) -> None:
        while self.demo.turn < turn:
            await self.pilot.press("f6")
            await self.demo.sender.finished()

    async def type(self, text: str) -> None:
        self.demo.composer.draft = Typed(text)

    async def look(self) -> Image:
        await self.pilot.pause(0.5)
        return picture(self.app)

    async def save(self, name: str) -> None:
        (await self.look()).save(HERE / name, optimize=True)


@asynccontextmanager
async def stage(size: tuple[int, int]) -> AsyncIterator[Stage]:
    services = Services.open(reading=True)
    app = FoldchatApp(services.settings, lambda: DemoScreen(services, playing=False))
    async with app.run_test(size=size) as pilot:
        yield Stage(pilot, cast(DemoScreen, app.screen))


async def stills() -> None:
    async with stage((124, 40)) as at:
        await at.play_to(20)
        at.demo.tell()
        await at.type(RETURN)
        at.demo.panes.reveal("t1")
        at.demo.panes.transcript.action_open()
        await at.pilot.pause()
        at.demo.panes.reveal("t1")
        await at.save("main.png")
        await at.type("")
        await at.pilot.press("ctrl+r", "home", *["down"] * 6)
        await at.save("inspector.png")
        await at.pilot.press("escape")
        await at.play_to(len(at.demo.client.turns))
        await at.pilot.press("ctrl+l", *["left"] * 4)
        await at.save("timeline.png")
    async with stage((124, 44)) as at:
        await at.play_to(len(at.demo.client.turns))
        await at.pilot.press("f6")
        while not isinstance(at.app.screen, Approval):
            await at.pilot.pause(0.1)
        await at.save("approval.png")


async def proxy() -> None:
    """A made-up agent's request is held, late in a session."""
    services = Services.open()
    async with aclosing(services), provider() as address:
        anthropic = replace(services.settings.providers["anthropic"], base_url=address)
        upstream = Upstream("anthropic", anthropic)
        relay = Relay(services, upstream.target)
        async with serving(relay, upstream, 0) as url:
            agent = await working_day(url)
            screen = partial(ServeScreen, relay, f"http://127.0.0.1:{PORT}", upstream)
            app = FoldchatApp(services.settings, screen)
            async with app.run_test(size=(124, 40)) as pilot:
                await pilot.press("ctrl+o", "home", "escape")
                relay.is_reviewing = True
                call = asyncio.create_task(agent.say(text("Totals are right now.")))
                await pilot.pause(4)
                picture(app).save(HERE / "serve.png", optimize=True)
                relay.is_reviewing = False
                await call


async def animation() -> None:
    """A task is closed, folds two turns later, and comes back when the user returns to it."""
    frames = []
    async with stage((100, 30)) as at:
        for turn in (3, 4, 5, 6):
            await at.play_to(turn)
            frames.append((await at.look(), 2600 if turn == 6 else 1500))
        at.demo.panes.reveal("t1")
        at.demo.panes.transcript.action_open()
        frames.append((await at.look(), 3000))
        at.demo.tell()
        for length in (7, 22, len(RETURN)):
            await at.type(RETURN[:length])
            frames.append((await at.look(), 2800 if length == len(RETURN) else 450))
        await at.pilot.press("enter")
        await at.demo.sender.finished()
        frames.append((await at.look(), 3500))
    images, times = zip(*frames, strict=True)
    images[0].save(
        HERE / "fold.gif", save_all=True, append_images=images[1:], duration=times, loop=0
    )


if __name__ == "__main__":
    os.environ["FOLDCHAT_HOME"] = tempfile.mkdtemp()  # the default theme and keys
    os.environ.pop("NO_COLOR", None)
    asyncio.run(stills())
    asyncio.run(animation())
    asyncio.run(proxy())
