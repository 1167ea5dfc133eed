"""Completions, and the menu that floats above the composer to offer them."""

from collections.abc import Callable
from typing import NamedTuple

from rich.cells import cell_len
from textual.geometry import Offset

from ..plain.text import one_line
from .listing import Listing, Option, Options

ROWS = 8


class Completion(NamedTuple):
    text: str
    hint: str = ""


class Completions(NamedTuple):
    """Each option would replace the text from offset `start` up to the cursor."""

    start: int
    options: list[Completion]


class CompletionMenu(Options, can_focus=False):
    """Never takes the focus: its owner passes keys on, and `accept` is called on a click."""

    DEFAULT_CSS = """
    CompletionMenu {
        display: none;
        overlay: screen;
        position: absolute;
        constrain: inside inside;
        max-width: 100vw;
        border: round $primary;
        border-subtitle-color: $text-muted;
        background: $background;
    }
    """

    def __init__(self, accept: Callable[[], None]) -> None:
        super().__init__()
        self._accept = accept
        self.moved = False

    def offer(self, options: list[Completion]) -> None:
        """Show `options`, or close if there are none."""
        if not options and not self.options:
            return
        self.show([Option(text, text, hint) for text, hint in options])
        self.display, self.moved = bool(options), False
        if options:
            texts = max(cell_len(one_line(option.text)) for option in options)
            hints = max(cell_len(one_line(option.hint)) for option in options)
            self.styles.width = max(texts + min(hints, 50) + 6, 24)
            self.styles.height = self._height
            self._choose(0)

    def place(self, above: Offset) -> None:
        if (offset := above - Offset(0, self._height)) != self.absolute_offset:
            self.absolute_offset = offset
            self.refresh(layout=True)

    def move(self, step: int) -> None:
        self.moved = True
        self._choose((self._index + step) % len(self.options))

    def action_open(self) -> None:
        self._accept()

    def on_listing_menu_asked(self, event: Listing.MenuAsked) -> None:
        event.stop()  # the screen would take its key for an id

    @property
    def _height(self) -> int:
        return min(len(self.options), ROWS) + 2

    def _choose(self, index: int) -> None:
        self.go(str(index))
        self.border_subtitle = f"Tab · {index + 1}/{len(self.options)}"
