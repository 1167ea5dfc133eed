"""Tokens per request as text: full history against what was sent. They count from 0."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count, groupby

from .text import short

Run = tuple[str, str]  # text and tone
Sizes = Sequence[int]  # tokens, by call
Flags = Sequence[bool]  # by call

# "sent-on-full" lets the widget shade the rest of a cell that a bar fills only in part.
TONES = ("full", "sent", "sent-on-full", "fold", "cursor", "axis")
GUTTER = 6
WIDEST_BAR = 8
EIGHTHS = " ▁▂▃▄▅▆▇█"
LEGEND = (("█", "sent", "sent"), ("░", "full", "full history"), ("▲", "fold", "fold"))


def chart(
    full: Sizes, sent: Sizes, folds: Flags, width: int, height: int, cursor: int | None = None
) -> list[list[Run]]:
    """Exactly `height` lines of at most `width` cells. A low chart has no legend or call labels."""
    lines = grid(full, sent, folds, width, height, cursor)
    return [runs((glyph, tone.removesuffix("-on-full")) for glyph, tone in line) for line in lines]


def grid(
    full: Sizes, sent: Sizes, folds: Flags, width: int, height: int, cursor: int | None
) -> list[list[Run]]:
    """The same, with a run for each cell."""
    columns = columns_for(len(sent), width)
    roomy = height >= 6
    marked = _column_of(columns, cursor)
    lines = [_legend()] if roomy else []
    lines += _bars(full, sent, columns, max(1, height - (3 if roomy else 1)), marked)
    lines.append(_axis(folds, columns, marked, width))
    if roomy:
        lines.append(_call_labels(columns, len(sent), width))
    return [line[: max(0, width)] for line in lines[: max(0, height)]]


def columns_for(calls: int, width: int) -> list[range]:
    """The calls that each column stands for: several in a long chat, a share of one in a short."""
    number = min(width - GUTTER, calls * WIDEST_BAR)
    starts = [column * calls // number for column in range(number)]
    ends = [*starts[1:], calls]
    return [range(start, max(end, start + 1)) for start, end in zip(starts, ends, strict=False)]


def _column_of(columns: Sequence[range], call: int | None) -> int | None:
    found = [number for number, calls in enumerate(columns) if call is not None and call in calls]
    return found[(len(found) - 1) // 2] if found else None


def _legend() -> list[Run]:
    cells = _cells(" " * GUTTER, "axis")
    for glyph, tone, name in LEGEND:
        cells += [(glyph, tone), *_cells(f" {name}   ", "axis")]
    return cells


def _bars(
    full: Sizes, sent: Sizes, columns: list[range], rows: int, marked: int | None
) -> Iterator[list[Run]]:
    # A column shows the peak of its calls, so a long chat never looks cheaper than it was.
    peaks = [(max(full[c.start : c.stop]), max(sent[c.start : c.stop])) for c in columns]
    top = max([1, *map(max, peaks)])
    for row in reversed(range(rows)):
        is_labelled = row == rows - 1 or (rows >= 5 and row == rows // 2 - 1)
        label = f"{short(round(top * (row + 1) / rows))} ┤" if is_labelled and peaks else "│"
        cells = _cells(label.rjust(GUTTER), "axis")
        for number, (whole, part) in enumerate(peaks):
            glyph, tone = _cell(whole * rows / top, part * rows / top, row)
            if number == marked:
                glyph, tone = ("┃" if glyph in " ░" else "▓"), "cursor"
            cells.append((glyph, tone))
        yield cells


def _cell(full: float, sent: float, row: int) -> Run:
    """`full` and `sent` are heights in rows."""
    eighths = min(8, round((sent - row) * 8))
    is_shaded = full - row >= 0.5
    if eighths > 0 or (sent and not row):
        is_on_full = is_shaded and full - sent > 0.25
        return EIGHTHS[max(1, eighths)], "sent-on-full" if is_on_full else "sent"
    return ("░", "full") if is_shaded else (" ", "axis")


def _axis(folds: Flags, columns: list[range], marked: int | None, width: int) -> list[Run]:
    line = [("─", "axis")] * (width - GUTTER)
    for number, calls in enumerate(columns):
        if any(folds[calls.start : calls.stop]) and number == _column_of(columns, calls.start):
            line[number] = ("▲", "fold")
        elif number == marked:
            line[number] = ("┸", "cursor")
    return _cells("0 └".rjust(GUTTER), "axis") + line


def _call_labels(columns: list[range], calls: int, width: int) -> list[Run]:
    steps = (digit * 10**power for power in count() for digit in (1, 2, 5))
    step = next(n for n in steps if n * len(columns) >= 8 * calls or not columns)
    text = "call"
    for call in [1, *range(step, calls + 1, step)]:
        column, label = _column_of(columns, call - 1), f"{call:,}"
        if column is not None:
            start = min(GUTTER + column - len(label) // 2, width - len(label))
            if start > len(text):
                text = text.ljust(start) + label
    return _cells(text, "axis")


def _cells(text: str, tone: str) -> list[Run]:
    return [(glyph, tone) for glyph in text]


def runs(cells: Iterable[Run]) -> list[Run]:
    groups = groupby(cells, lambda cell: cell[1])
    return [("".join(glyph for glyph, _ in group), tone) for tone, group in groups]
