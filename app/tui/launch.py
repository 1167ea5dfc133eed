"""Starting the app in a terminal."""

import asyncio
import os
import sys
import traceback
from collections.abc import AsyncIterator, Callable
from contextlib import (
    AbstractAsyncContextManager,
    aclosing,
    asynccontextmanager,
    nullcontext,
    suppress,
)
from typing import TYPE_CHECKING, Any

from .. import paths
from ..errors import FoldchatError
from ..session.counter import ChildCounter
from ..session.services import Flags, Services
from ..session.session import Session
from .loading import import_textual

if TYPE_CHECKING:
    from textual.screen import Screen

    from ..proxy.relay import Relay
    from ..proxy.upstream import Upstream

First = Callable[[], "Screen[Any]"]  # makes the first screen

# Textual holds each repaint back until its next frame, and reads this when it is imported.
os.environ.setdefault("TEXTUAL_FPS", "1000")


def open_chat(flags: Flags, chat: str | None, latest: bool) -> None:
    need_terminal()
    services = Services.open(flags)
    services.counter = ChildCounter()
    if services.has_model:
        services.model()  # a mistyped flag fails here, before a chat is created
    name, chats = services.chosen_chat(chat, latest), services.chats
    is_new = name is None or not chats.find(name)
    session = Session(services, chats.open_unused() if name is None else chats.open(name))
    session.is_new = is_new
    run(services, lambda: first_screen(session))


def first_screen(session: Session) -> "Screen[Any]":
    from .chat.screen import ChatScreen

    if session.services.has_model or "model" in session.chat.settings:
        return ChatScreen(session)
    from .screens.models import Welcome

    def demo() -> "Screen[Any]":
        from .chat.demo import DemoScreen

        return DemoScreen(session.services, can_leave=True)

    return Welcome(session.services, lambda: ChatScreen(session), demo)


def need_terminal() -> None:
    if not (sys.stdin and sys.stdin.isatty()):
        raise FoldchatError("The app needs a terminal. In a script or a pipe, use `foldchat ask`.")


def inspect(relay: "Relay", upstream: "Upstream", port: int) -> None:
    """Serves for as long as the app is open. A port that is in use fails before it opens."""
    from ..proxy.server import serving
    from .serving.screen import ServeScreen

    @asynccontextmanager
    async def served() -> AsyncIterator[First]:
        async with serving(relay, upstream, port) as url:
            yield lambda: ServeScreen(relay, url, upstream)

    _run(relay.services, served())


def run(services: Services, first: First) -> None:
    _run(services, nullcontext(first))


def _run(services: Services, prepared: AbstractAsyncContextManager[First]) -> None:
    import_textual()
    from .app import FoldchatApp
    from .terminal.repairs import repair_terminal
    from .terminal.signals import Ending

    ending = Ending()

    async def main() -> Exception | None:
        async with aclosing(services), prepared as first:
            app = FoldchatApp(services.settings, first)
            ending.watch(lambda: app.call_later(app.leave_and_exit))
            await app.run_async()
            if app.unsaved and not app.crash:
                return FoldchatError(f"Quit without saving {app.unsaved}: the chat store failed.")
            return app.crash

    repair_terminal()
    # While a thread imports or counts, a key waits this long for the interpreter at each step.
    sys.setswitchinterval(0.0005)
    if crash := asyncio.run(main()):
        raise crash if isinstance(crash, FoldchatError) else FoldchatError(_reported(crash))
    if ending.status:
        raise SystemExit(ending.status)


def _reported(crash: Exception) -> str:
    """Only where it happened is written down: a value or a message might hold a key."""
    kind = type(crash).__name__
    said = f"The app stopped on a fault of its own ({kind}). What was stored is safe."
    with suppress(OSError):
        path = paths.store_file().with_name("crash.txt")
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
        path.write_text("".join([*traceback.format_tb(crash.__traceback__), said]), "utf-8")
        return f"{said} {path} says where, for a bug report."
    return said
