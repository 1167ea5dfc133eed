"""Finding the place of an edit again, in a file that may have changed since.

That the edited lines stand somewhere proves nothing: they may have been changed, and the same
lines written elsewhere. So an edit records landmarks, the nearest lines above and below it that the
file had only once. A place is that of the edit if

- the edited lines stand there, under the same headings,
- the nearest landmark of one side points straight at it, and at no other such place, and
- the other side agrees: its nearest landmark that is left points there too, or else the line next
  to the edit is still the same, and no landmark points at lines that could be the edit's.

Where the user has changed the lines that this goes by, the edit is merged out piece by piece.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import islice, pairwise
from typing import NamedTuple
from zlib import crc32

from foldchat.folding.log.events import Anchor

LANDMARKS = 4  # on each side
MOST_RIVALS = 50
ALIKE = 0.6
EDGE = -1  # in place of a checksum: the start or the end of the file

Landmarks = tuple[tuple[int, int], ...]
Piece = tuple[int, int, int, int]  # its start and end among the new lines, and among the old


def anchor_of(lines: Sequence[str], start: int, new: Sequence[str], old: Sequence[str]) -> Anchor:
    """`new` stands at `start`, in place of `old`. The anchor serves for either."""
    counts = Counter(line.rstrip() for each in (lines, old) for line in each)

    def landmarks(side: Sequence[str]) -> Landmarks:
        unique = (
            (_sum(line), distance)
            for distance, line in enumerate(side)
            if counts[line.rstrip()] == 1 and re.search(r"\w", line)
        )
        return (*islice(unique, LANDMARKS), (EDGE, len(side)))

    end = start + len(new)
    above, below = landmarks(lines[:start][::-1]), landmarks(lines[end:])
    return Anchor(above, below, _headings(lines, start, [*old, *new]), _around(lines, start, end))


def find(
    anchor: Anchor, lines: Sequence[str], new: Sequence[str], old: Sequence[str]
) -> int | None:
    """Where the edit's `new` lines start, or None in any doubt."""
    size, sums = len(new), [EDGE, *map(_sum, lines), EDGE]
    sides = _side(anchor.above, sums, 1, 0), _side(anchor.below, sums, -1, -size - 1)

    def has_headings(start: int) -> bool:
        return _headings(lines, start, [*old, *new]) == anchor.headings

    def could_be(start: int) -> bool:
        there = "".join(lines[max(0, start) : max(0, start + size)])[:2_000]
        ratios = (SequenceMatcher(None, there, "".join(x)[:2_000]).ratio() for x in (new, old))
        return max(ratios) >= ALIKE and has_headings(start)

    def agrees(which: int, start: int) -> bool:
        side, firm = sides[which], sides[1 - which]
        if firm.is_edge:  # it points somewhere in any file, so it needs the other side's word
            is_alone = not which and side.is_edge and not side.is_nearest
            return side.starts == [start] and not is_alone
        was, now = anchor.neighbours[which], _around(lines, start, start + size)[which]
        if start not in side.starts and was not in (now, EDGE):
            return False
        rivals = [] if side.is_edge else [other for other in side.starts if other != start]
        return len(rivals) <= MOST_RIVALS and not any(map(could_be, rivals))

    found = set[int]()
    for which, side in enumerate(sides):
        if side.is_nearest and len(side.starts) <= MOST_RIVALS:
            match [start for start in side.starts if start >= 0 and has_headings(start)]:
                case [start] if lines[start : start + size] == new and agrees(1 - which, start):
                    found.add(start)
    return found.pop() if len(found) == 1 else None


def merged(
    anchor: Anchor, lines: list[str], new: list[str], old: list[str], pieces: Sequence[Piece]
) -> tuple[list[str], bool] | None:
    """The lines without the edit, and whether its headings are as they were. None in any doubt."""
    if not (shifts := _shifts(anchor, lines, new, pieces)):
        return None
    result, top = list(lines), max(0, shifts[0])
    is_sure = _headings(lines, top, [*old, *new]) == anchor.headings
    for (first, last, start, end), by in zip(pieces[::-1], shifts[::-1], strict=True):
        result[first + by : last + by] = old[start:end]
        piece = [*old[start:end], *new[first:last]]
        is_sure &= _headings(new, first, piece) == _headings(lines, first + by, piece, top)
    return result, is_sure


def _shifts(
    anchor: Anchor, lines: Sequence[str], new: Sequence[str], pieces: Sequence[Piece]
) -> list[int] | None:
    """How far below its place in `new` each piece now stands, going by the lines that occur once.

    As in git, a piece and the line on either side of it must be unchanged.
    """
    was = {-1: anchor.neighbours[0], len(new): anchor.neighbours[1]}
    was |= {-1 - distance: checksum for checksum, distance in anchor.above}
    was |= {len(new) + distance: checksum for checksum, distance in anchor.below}
    was |= enumerate(map(_sum, new))
    now = {-1: EDGE, len(lines): EDGE} | dict(enumerate(map(_sum, lines)))
    places = _once(now)
    marks = sorted((at, places[each]) for each, at in _once(was).items() if each in places)
    marks = [(min(was), -1), *marks, (max(was), len(lines))]
    if any(upper[1] > lower[1] for upper, lower in pairwise(marks)):  # something was moved
        return None
    found = []
    for first, last, _, _ in pieces:
        near = marks[bisect_left(marks, (first,)) - 1 : bisect_left(marks, (last,)) + 1]
        offsets = {place - at for at, place in near}
        sides = {by: [now.get(at + by) == was[at] for at in (first - 1, last)] for by in offsets}
        match [by for by in offsets if all(sides[by])]:
            case [by] if lines[first + by : last + by] == new[first:last]:
                found.append(by)
            case _:
                return None
        # If a mark still leads to the piece's neighbour elsewhere, what was found may be a copy.
        for side, (at, place) in enumerate((near[0], near[-1])):
            if place - at != by and sides[place - at][side]:
                return None
    return found


def _once(sums: dict[int, int]) -> dict[int, int]:
    """Where each line stands that occurs only once."""
    counts = Counter(sums.values())
    return {each: at for at, each in sums.items() if counts[each] == 1 and each != EDGE}


class _Side(NamedTuple):
    """Where the edit starts, going by the nearest landmark of a side that is still in the file."""

    starts: list[int]
    is_nearest: bool = False
    is_edge: bool = False


def _side(landmarks: Landmarks, sums: Sequence[int], direction: int, shift: int) -> _Side:
    for rank, (checksum, distance) in enumerate(landmarks):
        places = [at for at, each in enumerate(sums) if each == checksum]
        if checksum == EDGE:
            places = places[::direction][:1]
        if places:
            starts = [at + direction * distance + shift for at in places]
            return _Side(starts, rank == 0, checksum == EDGE)
    return _Side([])


def _around(lines: Sequence[str], start: int, end: int) -> tuple[int, int]:
    return _sum(lines[start - 1]) if start else EDGE, _sum(lines[end]) if end < len(lines) else EDGE


def _headings(lines: Sequence[str], start: int, piece: Sequence[str], top: int = 0) -> int:
    depth = min((_depth(line) for line in piece if line.strip()), default=0)
    return _sum("".join(_enclosing(reversed(lines[top:start]), depth)))


def _enclosing(upwards: Iterable[str], depth: int) -> Iterator[str]:
    """Each line that is indented less than all below it, and the [section] of a settings file."""
    for line in upwards:
        if line.startswith("["):
            yield line.strip()
            return
        # A bare bracket or a comment names no block.
        if _depth(line) < depth and re.match(r"\s*[\w<\"'.@-]", line):
            depth = _depth(line)
            yield line.strip()


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())


def _sum(line: str) -> int:
    return crc32(line.rstrip().encode(errors="replace"))
