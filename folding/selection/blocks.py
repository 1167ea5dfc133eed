"""Cutting a part into blocks: those that are kept or removed whole, and those for search."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from ..log.events import Excerpt, Part
from ..text.fences import fence_spans
from ..text.hidden import shown
from ..text.terms import READ, terms

SHORTEST_LINE = 16  # shorter lines are braces and keywords, common to all code
LONGEST_LEAD = 200
PARAGRAPH = 300
PASSAGE = 120  # tokens
SHORT_PASSAGE = 40

_GAP = re.compile(r"\r?\n\r?\n(?=\S)")
_LINE_START = re.compile(r"\n[ \t]*+(?:L?\d+ ?[→\t|:-]|[^\s:]++:\d+[:-])")
_LOG_LINE = re.compile(
    r"^[ \t]*+(?:at \S|File \"|Traceback|\[?\d{2,4}[-:/]\d\d|\[?(?:INFO|WARN|ERROR|DEBUG)|npm )",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Block:
    """`tokens` is its share of the part's count: near enough to choose by, and free."""

    source: str
    start: int
    end: int
    tokens: int
    code: bool

    @property
    def text(self) -> str:
        return self.source[self.start : self.end]

    @cached_property
    def lines(self) -> tuple[int, ...]:
        return lines_of(self.text)

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(terms(self.text))

    @property
    def is_log(self) -> bool:
        head = self.text[:READ]
        return len(_LOG_LINE.findall(head)) * 3 > max(6, head.count("\n"))

    def excerpt(self, message: int, part: int) -> Excerpt:
        return Excerpt(message, part, self.start, self.end)


def lines_of(text: str) -> tuple[int, ...]:
    """Hashes of its telling lines, alike across indents, diff signs, paths and line numbers."""
    bare = (row.strip("+-> \t\r") for row in _LINE_START.sub("\n", f"\n{text}").split("\n"))
    return tuple({hash(line) for line in bare if len(line) >= SHORTEST_LINE})


@lru_cache(maxsize=1024)
def blocks(part: Part) -> tuple[Block, ...]:
    text = part.text
    spans = [(0, len(text), True)] if part.kind != "text" else _spans(text)
    return tuple(
        Block(text, start, end, 1 + part.tokens * (end - start) // len(text), code)
        for start, end, code in spans
        if text[start:end].strip()
    )


@lru_cache(maxsize=1024)
def passages(part: Part) -> tuple[Block, ...]:
    """Pieces of about one size, for search. A reply's hidden lines are a piece of their own."""
    text, found = part.text[:READ], list[Block]()
    per_token = len(part.text) / max(1, part.tokens)
    most, least = int(PASSAGE * per_token) + 1, SHORT_PASSAGE * per_token
    end_shown = len(shown(part.text))
    spans = [(b.start, min(b.end, end_shown, READ), b.code) for b in blocks(part)]
    for start, end, code in (*spans, (end_shown, len(text), False)):
        last = found[-1] if found else None
        if last and start < end <= end_shown and last.end - last.start < least:
            start = found.pop().start
        while start < end:
            stop = (
                end
                if end - start < most * 1.3
                else _line_end(text, start + most // 2, start + most)
            )
            found.append(Block(part.text, start, stop, 1 + int((stop - start) / per_token), code))
            start = stop + 1 if text[stop : stop + 1] == "\n" else stop
    return tuple(passage for passage in found if passage.text.strip())


def _line_end(text: str, earliest: int, latest: int) -> int:
    """The best place to cut: a blank line, the end of a line, or a space."""
    places = (text.rfind(gap, earliest, latest) for gap in ("\n\n", "\n", " "))
    return next((place for place in places if place > earliest), latest)


def _spans(text: str) -> Iterator[tuple[int, int, bool]]:
    position = 0
    for start, end in fence_spans(text):
        start = _lead(text, position, start)
        yield from _paragraphs(text, position, start)
        yield start, end, True
        position = end
    yield from _paragraphs(text, position, len(text))


def _lead(text: str, floor: int, fence: int) -> int:
    """Where the line before a fence starts: it usually says which file the code belongs in."""
    before = text[floor:fence].rstrip()
    line = before.rpartition("\n")[2]
    return floor + len(before) - len(line) if 0 < len(line) <= LONGEST_LEAD else fence


def _paragraphs(text: str, start: int, end: int) -> Iterator[tuple[int, int, bool]]:
    """Runs of paragraphs. One that is indented continues the last, which keeps bare code whole."""
    while start < end:
        while start < end and text[start] in "\r\n":
            start += 1
        gap = _GAP.search(text, start + PARAGRAPH, end)
        stop = gap.start() if gap else end
        yield start, start + len(text[start:stop].rstrip()), False
        start = stop
