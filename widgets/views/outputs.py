"""The output of commands that were run alone, while it waits for the next message."""

from collections.abc import Iterator, Sequence

from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll

from ..controls.spans import Paragraph, Span
from ..plain.text import one_line, plural
from ..plain.typed import Paste
from ..transcript.wrapping import shorten
from .labels import DOT

MOST_LINES, MOST_CHARACTERS = 200, 20_000
BESIDE_NAME = 50  # cells


class Outputs(Vertical):
    DEFAULT_CSS = """
    Outputs {
        display: none;
        height: auto;
        margin: 0 1;
        padding-left: 1;
        border-left: outer $accent;
        & > VerticalScroll {
            height: auto;
            max-height: 30vh;
            scrollbar-size-vertical: 1;
            scrollbar-background: $background;
            scrollbar-color: $foreground 30%;
        }
    }
    """

    def __init__(self) -> None:
        super().__init__()
        self.head, self.body = Paragraph(), Paragraph()
        self._scroll = VerticalScroll(self.body, can_focus=False)

    def compose(self) -> ComposeResult:
        yield from (self.head, self._scroll)

    def show(self, outputs: Sequence[Paste]) -> None:
        self.display = bool(outputs)
        name = one_line(outputs[0].label) if len(outputs) == 1 else plural(len(outputs), "output")
        goes = "goes" if len(outputs) == 1 else "go"
        said = (f"{goes} with your next message", "muted")
        title = shorten(((name, "bold accent"),), max(20, self.app.size.width - BESIDE_NAME))
        self.head.show(*title, DOT, said, DOT, ("/close output", "primary @close"))
        self.body.show(*_body(outputs))
        self._scroll.scroll_end(animate=False)


def _body(outputs: Sequence[Paste]) -> Iterator[Span]:
    for number, output in enumerate(outputs):
        if len(outputs) > 1:
            yield ("\n" if number else "") + f"{one_line(output.label)}\n", "bold accent"
        *lines, status = output.text[-MOST_CHARACTERS:].split("\n")
        if len(lines) > MOST_LINES or len(output.text) > MOST_CHARACTERS:
            yield "… its start is sent too, but not shown here\n", "muted"
        yield "".join(f"{line}\n" for line in lines[-MOST_LINES:]), "soft"
        yield status, "muted" if status.endswith(" 0]") else "warning"
