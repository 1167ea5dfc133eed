"""The Textual app: the theme, the keys, the clipboard, and leaving."""

import asyncio
import gc
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from textual import events
from textual.binding import Binding
from textual.screen import Screen
from textual.widget import AwaitMount
from textual.worker import Worker

from foldchat.widgets.textual_private import QuietCrashApp
from foldchat.widgets.themes import DARK, LIGHT

from ..config import ConfigFile

TYPING_SECONDS = 2  # the longest that quitting waits for keys typed before it


class FoldchatApp(QuietCrashApp):
    TITLE = "foldchat"
    ENABLE_COMMAND_PALETTE = False  # the chat screen has its own, from the table of commands
    BINDINGS = [Binding("ctrl+q", "quit", "Quit", priority=True, id="quit")]

    def __init__(self, settings: ConfigFile, first: Callable[[], Screen[Any]]) -> None:
        super().__init__()
        self.settings, self._first = settings, first
        self.unsaved = ""  # in words, what the store lacked when the user last left
        self._asking: Worker[None] | None = None
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        self.apply_settings()

    def get_default_screen(self) -> Screen[Any]:
        return self._first()

    async def on_mount(self) -> None:
        # Textual would read keys before the first screen can take them, and drop them.
        await AwaitMount(self.screen, [self.screen])

    async def on_event(self, event: events.Event) -> None:
        # Textual's inputs drop what `str.isprintable` refuses, though people type it: an
        # ideographic space, a joiner in Persian or in an emoji. As a paste, they take it.
        typed = event.character if isinstance(event, events.Key) else None
        if typed and not typed.isprintable() and unicodedata.category(typed) != "Cc":
            event = events.Paste(typed)
        is_input = isinstance(event, events.InputEvent | events.Paste) and not event.is_forwarded
        if is_input and (before_input := getattr(self.screen, "before_input", None)):
            before_input(event)
        await super().on_event(event)

    def refresh_css(self, animate: bool = True) -> None:
        if self.screen_stack:
            super().refresh_css(animate)
        else:  # the first theme: nothing has been styled yet
            self.stylesheet.set_variables(self.get_css_variables())

    def on_ready(self) -> None:
        gc.freeze()
        gc.enable()

    def apply_settings(self) -> None:
        config = self.settings.config
        self.theme = config.theme.lower() if config.theme.lower() in self.themes() else DARK.name
        if config.keys or self.is_running:
            self.set_keymap({name.lower(): keys.lower() for name, keys in config.keys.items()})

    def themes(self) -> list[str]:
        """Under NO_COLOR, Textual would strip an ANSI theme of the shades that mark the cursor."""
        usable = (n for n, t in self.available_themes.items() if not (t.ansi and self.no_color))
        return sorted(usable, key=lambda name: (not name.startswith("foldchat"), name))

    def copy_to_clipboard(self, text: str) -> None:
        from .terminal.desktop import copy

        copy(self, text)

    async def action_quit(self) -> None:
        # Its key has priority, so it overtakes typing that the composer has yet to take.
        taken = asyncio.Event()
        if self.focused and self.focused.call_later(taken.set):
            with suppress(TimeoutError):
                await asyncio.wait_for(taken.wait(), TYPING_SECONDS)
        if self._asking and not self._asking.is_finished:
            return
        await self._leave()
        if self.unsaved:
            self._asking = self.run_worker(self._ask_and_exit)
        else:
            self.exit()

    async def leave_and_exit(self) -> None:
        """Stores the draft and the reply so far, and asks nothing: nobody may be there."""
        await self._leave()
        self.exit()

    async def _leave(self) -> None:
        self.unsaved = ""
        for screen in self.screen_stack:
            if leave := getattr(screen, "leave", None):
                await leave()
            if saver := getattr(screen, "saver", None):
                self.unsaved = self.unsaved or saver.unsaved

    async def _ask_and_exit(self) -> None:
        for screen in self.screen_stack:
            if (saver := getattr(screen, "saver", None)) and not await saver.may_leave("Quit"):
                return
        await self.leave_and_exit()
