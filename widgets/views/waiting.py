"""What was entered while the model was at work, and has not been sent yet."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.containers import Vertical

from ..controls.bars import Bar
from ..plain.text import one_line

MOST_SHOWN = 3


class Waiting(Vertical):
    DEFAULT_CSS = """
    Waiting {
        display: none;
        height: auto;
        margin: 0 1;
        border-left: outer $primary;
    }
    """

    def __init__(self) -> None:
        super().__init__()
        self._lines = [Bar() for _ in range(MOST_SHOWN)]

    def compose(self) -> ComposeResult:
        yield from self._lines

    def show(self, texts: Sequence[str]) -> None:
        """One line for each of the newest."""
        self.display, newest = bool(texts), texts[-MOST_SHOWN:]
        for index, line in enumerate(self._lines):
            line.display = index < len(newest)
        for number, (line, text) in enumerate(zip(self._lines, newest, strict=False), 1):
            place = f" {len(texts) - len(newest) + number}" if len(texts) > 1 else ""
            hint = "↑ takes it back" if number == len(newest) else ""
            said = ((f"waiting{place}  ", "primary"), (one_line(text[:500]), ""))
            line.show(said, ((hint, "muted"),))
