"""Widgets that draw lines of spans. A span is never markup, so any text is safe in one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.geometry import Size
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from ..plain.text import inert
from ..transcript.painting import Palette
from ..transcript.wrapping import Span, Spans, cells, shorten, wrap

__all__ = ["Paragraph", "Span", "SpanWidget", "Spans", "spread", "width_of"]


def width_of(spans: Spans) -> int:
    return sum(cells(text) for text, _ in spans)


def spread(left: Spans, right: Spans, width: int) -> Spans:
    """Exactly `width` cells, with `right` at the far end. `left` is the first to be cut."""
    right = shorten(right, width) if width > 0 else ()
    room = width - width_of(right) - (1 if right else 0)
    left = shorten(left, room) if room > 0 else ()
    return (*left, (" " * (width - width_of(left) - width_of(right)), ""), *right)


class SpanWidget(Widget):
    """A span with the role `@name` is a button: clicking it posts `Clicked(name)`."""

    ALLOW_SELECT = False

    @dataclass(eq=False, repr=False)
    class Clicked(Message):
        name: str

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.auto_links = False
        self._shown: tuple[Size, Sequence[Spans]] | None = None
        self._style: Callable[[str], Style] | None = None

    def lines(self, width: int, height: int) -> Sequence[Spans]:
        raise NotImplementedError

    def redraw(self) -> None:
        """Repaints only if something has changed."""
        before, self._shown = self._shown, None
        if before is None or before[1] != self._lines():
            self.refresh()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._style = None

    def render_line(self, y: int) -> Strip:
        if self._style is None:
            palette = Palette.from_theme(self.app.theme_variables, self.background_colors[1])
            self._style = lru_cache(256)(palette.style)
        style, spans = self._style, self._line(y)
        segments = [Segment(inert(text).expandtabs(4), style(role)) for text, role in spans]
        return Strip(segments).adjust_cell_length(self.size.width, style(""))

    def on_click(self, event: events.Click) -> None:
        if name := self.button_at(event):
            self.post_message(self.Clicked(name))

    def button_at(self, event: events.Click) -> str:
        if (offset := event.get_content_offset(self)) is None:
            return ""
        end = 0
        for text, role in self._line(offset.y):
            if offset.x < (end := end + cells(text)):
                return role.partition("@")[2].partition(" ")[0]
        return ""

    def _line(self, y: int) -> Spans:
        lines = self._lines()
        return lines[y] if y < len(lines) else ()

    def _lines(self) -> Sequence[Spans]:
        if self._shown is None or self._shown[0] != self.size:
            self._shown = self.size, self.lines(*self.size) if self.size else []
        return self._shown[1]


class Paragraph(SpanWidget):
    """Wrapped text, as high as it needs to be."""

    DEFAULT_CSS = "Paragraph { height: auto; }"

    def __init__(self, *spans: Span, id: str | None = None) -> None:
        super().__init__(id=id)
        self._spans = spans

    @property
    def text(self) -> str:
        return "".join(text for text, _ in self._spans)

    def show(self, *spans: Span) -> None:
        if spans != self._spans:
            before, self._spans = self._height(self.size.width), spans
            self.redraw()
            if not self.size.width or before != self._height(self.size.width):
                self.refresh(layout=True)

    def lines(self, width: int, height: int) -> Sequence[Spans]:
        lines = [line.spans for line in wrap(self._spans, width)]
        if len(lines) > height:
            lines[height - 1] = shorten((*lines[height - 1], (" " * width, "")), width)
        return lines[:height]

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return self._height(width)

    def _height(self, width: int) -> int:
        return len(wrap(self._spans, max(width, 8))) if self._spans else 0
