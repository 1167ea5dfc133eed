"""Turning the visible lines into strips, in the theme's colours and with their rows' gutters."""

from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.strip import Strip

from ..plain.text import inert
from .layout import GUTTER_WIDTH, RIGHT_MARGIN, indent_within
from .selection import Selection, matches
from .viewport import Content, Position, Viewport
from .wrapping import TAB, Line, Span, cells, mark

_TONES = ("primary", "secondary", "accent", "success", "warning", "error")
_ATTRIBUTES = ("bold", "italic", "strike", "underline", "reverse", "dim")
_ALIASES = {
    "h1": "bold underline primary",
    "h2": "bold primary",
    "h3": "bold",
    "link": "underline primary",
    "inline-code": "secondary",
    "formula": "secondary",
    "changed": "bold underline foreground",
    "match": "bold reverse warning",
}
# How far text is blended into the background.
_FADES = {"soft": 0.12, "muted": 0.25, "faint": 0.66, "faded": 0.42}
# The tone that is blended into the background, and how much of it.
_FILLS = {
    "code": ("foreground", 0.05),
    "bar": ("foreground", 0.11),
    "user": ("primary", 0.11),
    "cursor": ("accent", 0.18),
    "selected": ("primary", 0.38),
}
# On a dark and a light background. A terminal of 256 colours rounds a paler tint to black or white.
_DIFF_FILLS = {
    "added": (Color(18, 56, 30), Color(218, 248, 220)),
    "removed": (Color(70, 24, 32), Color(255, 228, 228)),
}
_GREYISH = 0.12  # the saturation up to which such a terminal takes a grey, of which it has many
# A terminal's own colours cannot be blended, so attributes stand in for the blends.
_UNBLENDED = {"bar": "underline", "cursor": "bold", "selected": "reverse"}
_UNBLENDED |= dict.fromkeys(("muted", "faint", "faded"), "dim")
_GUTTERS = {
    "user": ("┃", "primary"),
    "assistant": ("│", "secondary faded"),
    "task": (" ", ""),
    "note": ("┆", "faint"),
}
_CURSOR = ("▌", "accent")
_ROW_ROLES = {"user": "user", "note": "soft"}


class Palette(NamedTuple):
    background: Color
    foreground: Color
    tones: tuple[Color, ...]

    @classmethod
    def from_theme(cls, variables: Mapping[str, str], background: Color) -> "Palette":
        # Some themes have tones too close to their background to read, and variants for text.
        def legible(tone: str) -> Color:
            colour = Color.parse(variables[tone])
            if abs(colour.brightness - background.brightness) > 0.4:
                return colour
            return Color.parse(variables[f"text-{tone}"])

        return cls(background, Color.parse(variables["foreground"]), tuple(map(legible, _TONES)))

    def style(self, roles: str) -> Style:
        """Later roles are laid over earlier ones. Unknown ones do nothing."""
        names = " ".join(_ALIASES.get(role, role) for role in roles.split()).split()
        tones = dict(zip(_TONES, self.tones, strict=True), foreground=self.foreground)
        ink, paper = self.foreground, self.background
        if self.foreground.ansi is not None:
            names = [_UNBLENDED.get(name, name) for name in names]
        for name in names:
            if name in tones:
                ink = tones[name]
            elif name in _FADES and ink.ansi is None:
                ink = ink.blend(self.background, _FADES[name])
            elif name in _FILLS and self.foreground.ansi is None:
                tone, amount = _FILLS[name]
                paper = paper.blend(tones[tone], amount)
                if name != "selected":
                    hue, saturation, lightness = paper.hsl
                    paper = Color.from_hsl(hue, min(saturation, _GREYISH), lightness)
            elif name in _DIFF_FILLS and self.foreground.ansi is None:
                paper = _DIFF_FILLS[name][self.background.brightness > 0.5]
        attributes = " ".join(name for name in names if name in _ATTRIBUTES)
        return Style.parse(attributes) + Style.from_color(ink.rich_color, paper.rich_color)


class Decoration(NamedTuple):
    """What a line's row and place add to it."""

    kind: str = "task"
    indent: int = 0
    dim: bool = False
    head: bool = False
    cursor: bool = False


class Painter:
    def __init__(self, palette: Palette, width: int) -> None:
        self.palette, self.width = palette, width
        self._style = lru_cache(1024)(palette.style)
        self._paint = lru_cache(512)(self._paint_afresh)

    def draw(
        self, view: Viewport, cursor: str | None, query: str, chosen: Selection | None, thumb: str
    ) -> list[Strip]:
        """One screenful. `cursor` is a row's key, and `thumb` the role of the scrollbar's thumb."""
        found = _matches(view, query) if query else {}
        lines = []
        for at, line in view.visible:
            for start, end in found.get(at, ()):
                line = line._replace(spans=mark(line.spans, start, end, "match"))
            if chosen and (offsets := chosen.within(at, line)):
                line = line._replace(spans=mark(line.spans, *offsets, "selected"))
            lines.append((line, _decoration(view.content, at, cursor)))
        lines += [(Line(), Decoration())] * (view.height - len(lines))
        covered = view.thumb()
        return [self._paint(*each, thumb if y in covered else "") for y, each in enumerate(lines)]

    def _paint_afresh(self, line: Line, decor: Decoration, thumb: str) -> Strip:
        indent = indent_within(decor.indent, self.width)
        under = _ROW_ROLES.get(decor.kind, "") + (" cursor" if decor.cursor and decor.head else "")
        over = " faded" if decor.dim else ""
        glyph, tone = _CURSOR if decor.cursor else _GUTTERS[decor.kind]
        content = _expand(line)
        used = sum(cells(text) for text, _ in (*line.prefix, *content))
        spare = self.width - indent - GUTTER_WIDTH - RIGHT_MARGIN - used
        ruled = decor.kind == "task" and decor.head and spare > 1
        content.append((" " + "─" * (spare - 1), "faint") if ruled else (" " * spare, ""))
        spans = [
            (" " * indent, ""),
            (glyph, tone if decor.cursor else f"{under} {tone}{over}"),
            (" ", under),
            *((text, f"{under} {role}{over}") for text, role in line.prefix),
            *((text, f"{under} {line.fill} {role}{over}") for text, role in content),
            (" ", ""),
            ("▐" if thumb else " ", thumb),
        ]
        segments = [Segment(text, self._style(role)) for text, role in spans if text]
        strip = Strip(Segment.simplify(segments), self.width if spare >= 0 else None)
        return strip.adjust_cell_length(self.width, self._style(""))


def _expand(line: Line) -> list[Span]:
    """The line's spans as they are shown: inert, and with spaces for tabs."""
    spans, column = [], 0
    for text, role in line.spans:
        offset = column % TAB
        shown = (" " * offset + inert(text)).expandtabs(TAB)[offset:]
        spans.append((shown, role))
        column += len(shown)
    return spans


def _decoration(content: Content, at: Position, cursor: str | None) -> Decoration:
    row, blocks = content.rows[at.row], content.document(at.row).blocks
    kind = blocks[at.block].kind
    if kind == "gap" and at.block == len(blocks) - 1:
        return Decoration()
    return Decoration(row.kind, row.indent, row.dim, kind == "head", row.key == cursor)


def _matches(view: Viewport, query: str) -> dict[Position, list[tuple[int, int]]]:
    found = defaultdict(list)
    for (row, block), _ in groupby((at.row, at.block) for at, _ in view.visible):
        for line, start, end in matches(view.content.lines(Position(row, block)), query):
            found[Position(row, block, line)].append((start, end))
    return found
