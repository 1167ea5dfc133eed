"""Styled text: measuring, cutting and wrapping it by terminal cells."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from rich.cells import cell_len

from ..plain.text import inert

# Text and its roles, separated by spaces, which the palette turns into a style.
Span = tuple[str, str]
Spans = tuple[Span, ...]

TAB = 4
NARROW = 24
CJK = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff"
_SHORTEST_LEAD = 6  # of the words before a file's name; less would not hold a verb
_PATH = (
    r"(?<!\S)(?P<folders>\S*[/\\](?:[^·]*[/\\])?)?(?P<name>(?(folders)[^\s/\\]+|\S+\.\w+))(?!\S)"
)
_LONGEST_PATH = 1_000
_CLOSERS = "，。、；：！？）】》」』”’…,.;:!?)\u3099\u309a"
_OPENERS = "（【《「『“‘("
# Greedy, so it ends at the last place where a line may break: before a space, or beside a Chinese
# or Japanese character unless that would strand its punctuation.
_LAST_BREAK = (
    rf".*(?:\S(?= )|[{CJK}](?<![{_OPENERS}])(?=[^{_CLOSERS}])"
    rf"|[^ {_OPENERS}](?=[{CJK}])(?![{_CLOSERS}]))"
)


class Line(NamedTuple):
    """One line of the screen. Its text is as in the source, so that copying it is exact."""

    spans: Spans = ()
    prefix: Spans = ()  # stands before the text, and is never selected
    joiner: str | None = "\n"  # follows the text when it is copied; None for mere decoration
    fill: str = ""  # the role of the background, from the text to the right edge

    @property
    def text(self) -> str:
        return "".join([text for text, _ in self.spans])


def source_role(source: str, number: int) -> str:
    """A role that says what a span is copied as. The number tells equal neighbours apart."""
    return f"source:{number}:{source.encode(errors='replace').hex()}"


def as_written(spans: Iterable[Span]) -> str:
    """The spans' text, with the source of a formula once in place of all its pieces."""
    parts: list[str] = []
    last, kept = "", 0
    for text, roles in spans:
        source = next((role for role in roles.split() if role.startswith("source:")), "")
        if source and source == last:
            del parts[kept:]
        elif source:
            parts.append(bytes.fromhex(source.rpartition(":")[2]).decode())
            last, kept = source, len(parts)
        else:
            parts.append(text)
            last = "" if text.strip() else last
    return "".join(parts)


def cells(text: str) -> int:
    if text.isascii():
        return len(text.expandtabs(TAB))
    return cell_len(inert(text).expandtabs(TAB))


def fit(text: str, width: int) -> int:
    """How many characters from the start of the text fit in the width."""
    if text.isascii() and "\t" not in text:
        return max(0, min(len(text), width))
    return bisect_right(range(1, len(text) + 1), width, key=lambda end: cells(text[:end]))


def cut(spans: Iterable[Span], start: int, end: int | None = None) -> Spans:
    """Slice spans by character offsets."""
    pieces, offset = [], 0
    for text, role in spans:
        if end is not None and offset >= end:
            break
        if piece := text[max(0, start - offset) : None if end is None else end - offset]:
            pieces.append((piece, role))
        offset += len(text)
    return tuple(pieces)


def mark(spans: Spans, start: int, end: int, role: str) -> Spans:
    marked = [(text, f"{old} {role}") for text, old in cut(spans, start, end)]
    return (*cut(spans, 0, start), *marked, *cut(spans, end))


def shorten(spans: Spans, width: int) -> Spans:
    """Cuts the end. In a span with the role `path`, what stands before a file's name goes first."""
    for at, (text, role) in enumerate(spans):
        if "path" in role.split():
            room = width - cells(Line(spans[:at]).text)
            after = cells(Line(spans[at + 1 :]).text)
            spans = (*spans[:at], (_with_file_name(text, room, after), role), *spans[at + 1 :])
    text = Line(spans).text[: 4 * width]
    if cells(text) <= width:
        return cut(spans, 0, len(text))
    return (*cut(spans, 0, fit(text, width - 1)), ("…", "muted"))


def _with_file_name(text: str, width: int, after: int) -> str:
    """Drops folders until all of it fits, and then other words until the name does."""
    if cells(text) + after <= width or not (path := re.search(_PATH, text[:_LONGEST_PATH])):
        return text
    lead, name, rest = text[: path.start()], path["name"], text[path.end() :]
    folders = re.split(r"(?=[/\\])", path["folders"] or "")
    starts = [lead + "…" + "".join(folders[n:]) for n in range(1, len(folders))]
    for start in starts:
        if cells(start + name + rest) + after <= width:
            return start + name + rest
    room = width - cells(name) - bool(rest or after)
    start = min(text[: path.start("name")], *starts[-1:], text, key=cells)
    if cells(start) > room:
        kept = fit(lead, min(room - 1, max(room - 1 - after, _SHORTEST_LEAD)))
        cut_lead = lead[:kept] if kept >= min(len(lead), _SHORTEST_LEAD) else ""
        start = cut_lead + "…" if room > 0 else ""
    return start + name + rest


def split_lines(spans: Iterable[Span]) -> list[Spans]:
    lines: list[list[Span]] = [[]]
    for text, role in spans:
        for index, piece in enumerate(text.split("\n")):
            if index:
                lines.append([])
            if piece:
                lines[-1].append((piece, role))
    return [tuple(line) for line in lines]


def wrap(spans: Iterable[Span], width: int) -> list[Line]:
    """Wrap so that the lines' texts and joiners add up to the text, and a final newline."""
    return [line for source in split_lines(spans) for line in _wrap_line(source, width)]


def _wrap_line(spans: Spans, width: int) -> Iterator[Line]:
    text, start = Line(spans).text, 0
    while (end := _break(text, start, width)) < len(text):
        joiner = " " if text[end] == " " and end + 1 < len(text) else ""
        yield Line(cut(spans, start, end), joiner=joiner)
        start = end + len(joiner)
    yield Line(cut(spans, start) if start else spans)


@cache
def _last_break(is_ascii: bool) -> re.Pattern[str]:
    """The wide character classes take milliseconds to compile, and ASCII text needs none."""
    return re.compile(r".*\S(?= )" if is_ascii else _LAST_BREAK)


def _break(text: str, start: int, width: int) -> int:
    # The margin leaves room for characters of no width, such as accents.
    end = start + max(1, fit(text[start : start + 2 * width + 8], width))
    if end >= len(text):
        return end
    # A very long word is cut rather than moved, unless the column is so narrow that any word is.
    least = (end - start) // 3 if width > NARROW else 0
    found = _last_break(text.isascii()).match(text, start + least, end + 1)
    return found.end() if found else end
