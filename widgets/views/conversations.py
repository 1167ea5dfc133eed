"""The conversations that pass through the proxy, one to a line."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ..controls.listing import Entry, Listing
from ..controls.spans import Span, Spans
from ..plain.text import one_line, short
from ..transcript.wrapping import cells, shorten

State = Literal["held", "calling", "idle", "earlier"]

HELD: Span = ("■", "bold warning")
_GLYPHS: dict[State, Span] = {
    "held": HELD,
    "calling": ("●", "success"),
    "idle": ("○", "soft"),
    "earlier": ("·", "muted"),
}
_LONGEST_NAME = 16


class Conversation(NamedTuple):
    key: str
    agent: str
    title: str
    state: State
    when: str  # for how long it has been held, or when it last called
    theirs: int = 0  # the tokens that the agent sent last
    ours: int = 0  # and those that went on
    is_subagent: bool = False
    has_notice: bool = False  # one that the user has not seen

    @property
    def name(self) -> str:
        return "└ subagent" if self.is_subagent else one_line(self.agent)


def less_by(theirs: int, ours: int) -> Span:
    points = round(100 * (1 - ours / theirs)) if theirs else 0
    if not points:
        return ("", "")
    return (f"−{points}%", "success") if points > 0 else (f"+{-points}%", "warning")


class Conversations(Listing):
    BORDER_TITLE = "Conversations"
    BORDER_SUBTITLE = "tokens from the agent → sent on"
    DEFAULT_CSS = """
    Conversations {
        max-height: 25vh;
        border: round $foreground 25%;
        border-title-color: $text-muted;
        border-subtitle-color: $text-muted;
        &:focus { border: round $primary; border-title-color: $primary; border-title-style: bold; }
    }
    """

    chosen = ""

    def __init__(self) -> None:
        super().__init__()
        self._rows: dict[str, Conversation] = {}
        self._column = 0

    def show(self, rows: Sequence[Conversation], chosen: str) -> None:
        """The cursor is on the chosen one. Until there is one, it shows only with the focus."""
        self._rows = {row.key: row for row in rows}
        self._column = min(_LONGEST_NAME, max((cells(row.name) for row in rows), default=0))
        self.display, self.styles.height = bool(rows), len(rows) + 2
        self.KEEPS_CURSOR = bool(chosen)
        was_in_view = self.is_cursor_in_view
        keys, is_other, self.chosen = list(self._rows), chosen != self.chosen, chosen
        if is_other or keys != self.keys:
            self.set_keys(keys)
            if is_other or was_in_view:
                self.go(chosen if is_other else self.cursor)
        self.redraw()

    def entry(self, key: str, line: int) -> Entry:
        row = self._rows[key]
        glyph = _GLYPHS[row.state]
        name = "".join(text for text, _ in shorten(((row.name, ""),), self._column))
        look = {"held": "bold warning", "earlier": "muted"}.get(row.state, "")
        left: Spans = (
            glyph,
            (f" {name}{' ' * (self._column - cells(name))}  ", look or "secondary"),
            *((("! ", "bold error"),) if row.has_notice else ()),
            (one_line(row.title) or "Untitled", look or ("bold" if key == self.chosen else "")),
        )
        theirs = f"{short(row.theirs)} → " if row.theirs != row.ours else ""
        size = f"{theirs}{short(row.ours) if row.ours else ''}"
        saved, tone = less_by(row.theirs, row.ours)
        when = (f"{row.when:>11} ", glyph[1] if row.state in ("held", "calling") else "muted")
        return Entry(left, ((f" {size}", "soft"), (f"{saved:>6}", tone), when))
