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
from PIL.Image import Image, Quantize
from textual.pilot import Pilot

from foldchat.app.cli.serve import PORT
from foldchat.app.proxy.relay import Relay
from foldchat.app.proxy.server import serving
from foldchat.app.proxy.upstream import Upstream
from foldchat.app.session.services import Services
from foldchat.app.session.session import Session
from foldchat.app.tui.app import FoldchatApp
from foldchat.app.tui.chat.demo import DemoScreen
from foldchat.app.tui.launch import first_screen
from foldchat.app.tui.serving.screen import ServeScreen

HERE = Path(__file__).parent
WORD_MS = 200


class Stage:
    def __init__(self, pilot: Pilot[None], demo: DemoScreen) -> None:
        self.pilot, self.app, self.demo = pilot, pilot.app, demo

    async def step(self) -> None:
        told = len(self.demo.told)
        self.demo.action_step()
        async with asyncio.timeout(30):
            while len(self.demo.told) == told:
                await asyncio.sleep(0.05)

    async def step_to(self, words: str) -> None:
        while words not in self.demo.told[-1]:
            assert not self.demo.is_over, f"No caption says {words!r}."
            await self.step()

    async def look(self) -> Image:
        await self.pilot.pause(0.8)
        return picture(self.app)

    async def save(self, name: str) -> None:
        (await self.look()).save(HERE / name, optimize=True)


@asynccontextmanager
async def stage(size: tuple[int, int], *, captions: bool = False) -> AsyncIterator[Stage]:
    services = Services.open(reading=True)
    app = FoldchatApp(services.settings, lambda: DemoScreen(services, playing=False))
    app.CSS = "" if captions else "_Caption { display: none; }"
    async with app.run_test(size=size) as pilot:
        await pilot.pause(0.5)
        yield Stage(pilot, cast(DemoScreen, app.screen))


async def welcome() -> None:
    services = Services.open(reading=True)
    session = Session.scratch(services, [], "first", "")
    app = FoldchatApp(services.settings, lambda: first_screen(session))
    async with app.run_test(size=(100, 16)) as pilot:
        await pilot.pause(1.5)
        picture(app).save(HERE / "welcome.png", optimize=True)


async def stills() -> None:
    async with stage((124, 36)) as at:
        await at.step_to("diff")
        await at.save("approval.png")
        await at.step_to("pins it")
        await at.save("inspector.png")
        await at.step_to("back to the first task")
        at.demo.panes.reveal("t1")
        at.demo.panes.transcript.action_open()
        await at.pilot.pause()
        at.demo.panes.reveal("t1")
        await at.save("main.png")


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
    """The demo, with a frame for each caption."""
    images, times = [], []
    async with stage((100, 30), captions=True) as at:
        while True:
            images.append((await at.look()).quantize(64, Quantize.FASTOCTREE))
            times.append(WORD_MS * len(at.demo.told[-1].split()))
            if at.demo.is_over:
                break
            await at.step()
    images[0].save(
        HERE / "fold.gif", save_all=True, append_images=images[1:], duration=times, loop=0
    )


async def main() -> None:
    for make in (welcome, stills, animation, proxy):
        await make()


if __name__ == "__main__":
    for name in [n for n in os.environ if n.endswith("_API_KEY") or n == "NO_COLOR"]:
        del os.environ[name]
    with tempfile.TemporaryDirectory() as home:
        os.environ["FOLDCHAT_HOME"] = home  # the default theme and keys
        asyncio.run(main())
