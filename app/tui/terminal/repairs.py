"""All that is mended between the terminal and Textual."""

from foldchat.widgets.textual_private import filter_terminal_input, outlive_terminal

from .commits import CommitFilter
from .pasting import PasteFilter


class _Input(CommitFilter):
    """Pastes come first: inside one, nothing is a sequence."""

    def __init__(self) -> None:
        super().__init__()
        self._pastes = PasteFilter()

    def feed(self, data: str) -> str:
        return super().feed(self._pastes.feed(data))


def repair_terminal() -> None:
    """Call once, before the app runs."""
    filter_terminal_input(_Input)
    outlive_terminal()
