"""The statistics of one chat: a summary, the chart, and every call."""

from collections.abc import Sequence

from rich.segment import Segment
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.geometry import Size
from textual.screen import Screen
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widgets import Static

from foldchat.widgets.controls.bars import Bar, KeyBar
from foldchat.widgets.plain.text import one_line
from foldchat.widgets.views.chart import Chart
from foldchat.widgets.views.labels import DOT

from ...usage.statistics import Activity, Stats, call_rows, series, table

LABEL_WIDTH = 14


class _Rows(ScrollView, can_focus=True):
    """Draws only the visible rows, since a chat may have made thousands of calls."""

    def __init__(self, rows: Sequence[str]) -> None:
        super().__init__()
        self._rows = rows
        self.virtual_size = Size(0, len(rows))

    def render_line(self, y: int) -> Strip:
        row = y + self.scroll_offset.y
        text = self._rows[row] if row < len(self._rows) else ""
        strip = Strip([Segment(text)]).adjust_cell_length(self.size.width)
        return strip.apply_style(self.rich_style)


class StatsScreen(Screen[None]):
    BINDINGS = [Binding("escape", "dismiss", "Back", id="stats.back")]
    DEFAULT_CSS = """
    StatsScreen {
        & > Static, & > Chart, & > _Rows { padding: 0 1; }
        & > KeyBar { dock: bottom; }
        #stats-headings { height: 1; background: $panel; text-style: bold; text-wrap: nowrap; }
        #stats-notes { color: $text-muted; }
        #stats-notes.-warning { color: $text-warning; }
        & > Chart { height: 2fr; min-height: 6; max-height: 18; }
        & > _Rows { height: 1fr; min-height: 3; overflow-x: hidden; scrollbar-size-vertical: 1; }
    }
    """

    def __init__(self, title: str, activity: Activity) -> None:
        super().__init__()
        self._title, self._calls, self._activity = one_line(title), activity.calls, activity

    def compose(self) -> ComposeResult:
        header = Bar()
        header.show((("Statistics", "bold primary"), DOT, (self._title, "bold")))
        yield header
        if self._calls:
            yield from self._figures(Stats(*self._activity))
        else:
            yield Static("This chat has made no call yet.")
        yield KeyBar()

    def _figures(self, stats: Stats) -> ComposeResult:
        lines = (Content.assemble((k.ljust(LABEL_WIDTH), "dim"), v) for k, v in stats.summary())
        yield Static(Content("\n").join(lines), id="stats-summary")
        if notes := "\n".join(stats.notes()):
            tone = "-warning" if stats.growth_warning else ""
            yield Static(notes, markup=False, id="stats-notes", classes=tone)
        chart = Chart()
        chart.show(*series(self._calls))
        yield chart
        headings, *rows = table(call_rows(self._calls), left=2)
        yield Static(headings, markup=False, id="stats-headings")
        yield _Rows(rows)

    def on_mount(self) -> None:
        for rows in self.query(_Rows):
            rows.scroll_end(animate=False)

    def on_chart_picked(self, picked: Chart.Picked) -> None:
        self.query_one(Chart).show(*series(self._calls), cursor=picked.turn)
        row = [row for row, call in enumerate(self._calls) if call.is_turn][picked.turn]
        self.query_one(_Rows).scroll_to(y=row, animate=False)
