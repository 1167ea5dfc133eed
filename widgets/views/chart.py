"""The plot of tokens per request as a widget, which can be scrubbed."""

from dataclasses import dataclass

from rich.segment import Segment
from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from ..plain.plot import GUTTER, TONES, Flags, Run, Sizes, columns_for, grid, runs


class Chart(Widget):
    """Posts `Picked` for the request under a click or a drag. It moves no cursor by itself."""

    ALLOW_SELECT = False
    COMPONENT_CLASSES = {f"chart--{tone}" for tone in TONES}
    DEFAULT_CSS = """
    Chart {
        height: 10;
        & > .chart--full { color: $foreground 12%; background: $foreground 14%; }
        & > .chart--sent-on-full { color: $primary; background: $foreground 16%; }
        & > .chart--sent { color: $primary; }
        & > .chart--fold { color: $warning; }
        & > .chart--cursor { color: $accent; text-style: bold; }
        & > .chart--axis { color: $foreground 65%; }
    }
    """

    @dataclass
    class Picked(Message):
        turn: int

    _series: tuple[Sizes, Sizes, Flags] = ((), (), ())
    _cursor: int | None = None
    _dragged: int | None = None
    _grid: tuple[tuple[int, int], list[list[Run]]] | None = None

    def show(self, full: Sizes, sent: Sizes, folds: Flags, cursor: int | None = None) -> None:
        self._series, self._cursor = (tuple(full), tuple(sent), tuple(folds)), cursor
        self._grid = None
        self.refresh()

    def render_line(self, y: int) -> Strip:
        if self._grid is None or self._grid[0] != self.size:
            self._grid = self.size, grid(*self._series, *self.size, self._cursor)
        line = runs(self._grid[1][y]) if y < self.size.height else []
        strip = Strip(Segment(t, self.get_component_rich_style(f"chart--{n}")) for t, n in line)
        return strip.extend_cell_length(self.size.width, self.rich_style)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self.capture_mouse()
        self._pick(event)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._dragged is not None:
            self._pick(event)

    def on_mouse_up(self) -> None:
        self._dragged = None
        self.release_mouse()

    def _pick(self, event: events.MouseEvent) -> None:
        if not (columns := columns_for(len(self._series[1]), self.size.width)):
            return
        column = event.get_content_offset_capture(self).x - GUTTER
        turn = columns[-1][-1] if column >= len(columns) - 1 else columns[max(0, column)][0]
        if turn != self._dragged:
            self._dragged = turn
            self.post_message(self.Picked(turn))
