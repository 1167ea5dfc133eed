"""Finding paths by some of their letters, in order, best match first.

A loop over 50,000 paths is too slow for a key. So the paths are the lines of one text, a set of
places in that text is one integer with a bit for each byte, and a letter is matched in all paths at
once by a few operations on such integers.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache, partial, reduce
from itertools import accumulate
from operator import or_
from string import ascii_lowercase
from typing import NamedTuple

_NOT_ZERO = re.compile(rb"[^\0]")
_SEPARATORS = b"\n/_-. "
_LONGEST = 300
_STRIDE = 2  # letters between the prefixes whose matches are remembered


class _Matches(NamedTuple):
    """The places where the letters so far end, for each way of matching them."""

    together: int
    words_of_name: int
    words: int
    in_name: int
    anywhere: int


def _places(text: bytes, holds: Callable[[int], object]) -> int:
    digits = bytes(ord("1" if holds(byte) else "0") for byte in range(256))
    return int(text.translate(digits)[::-1] or b"0", 2)


def _encoded(path: str) -> bytes:
    """Capitals stay where they can, since they start words."""
    return (path if path.isascii() else path.lower()).encode(errors="replace")


class Finder:
    """Slow to make and fast to ask. A folder's path ends in a slash."""

    def __init__(self, paths: Iterable[str]) -> None:
        ordered = sorted(paths, key=len)
        lines = [_encoded(path) + b"\n" for path in ordered]
        self._path_ending_at = dict(zip(accumulate(map(len, lines)), ordered, strict=True))
        cased = b"".join(lines)
        text = cased.lower()
        self._everywhere = (1 << len(text)) - 1
        self._planes = [_places(text, (1 << bit).__and__) for bit in range(8)]
        self._at = cache(self._places_of)
        self._remembered = lru_cache(16)(self._matches)
        for byte in ascii_lowercase.encode():  # ahead of the first key
            self._at(byte)
        self._ends = self._at(ord("\n"))
        self._inside = self._everywhere ^ self._ends
        self._stem_ends = self._ends | self._at(ord(".")) | self._at(ord("/"))
        folders = (line.rfind(b"/", 0, -2) + 1 for line in lines)
        marks = (bytes(n).ljust(len(line), b"n") for n, line in zip(folders, lines, strict=True))
        self._names = _places(b"".join(marks), bool) & self._inside
        self._name_starts = self._names & ~(self._names << 1)
        capitals = _places(cased, lambda byte: bytes([byte]).isupper())
        after_separators = reduce(or_, map(self._at, _SEPARATORS)) << 1 | 1
        separators = after_separators >> 1  # one that is typed may be jumped to as well
        self._word_starts = after_separators | separators | capitals & ~(capitals << 1)

    def find(self, query: str, most: int) -> list[str]:
        """Of equally good matches the shorter path comes first. Case makes no difference."""
        letters = _encoded(query).lower()
        found: dict[str, None] = {}
        for ends, is_scattered in self._tiers(letters) if 0 < len(letters) <= _LONGEST else ():
            paths = [path for path in self._paths(ends, 2 * most) if path not in found]
            if is_scattered:
                paths.sort(key=lambda path: _spread(query.lower(), path.lower()))
            found |= dict.fromkeys(paths)
            if len(found) >= most:
                break
        return list(found)[:most]

    def _tiers(self, letters: bytes) -> Iterator[tuple[int, bool]]:
        """Where matches end, for each kind of match from the best to the loosest."""
        matches = self._matches(letters)
        together = matches.together
        at_name = together & self._name_starts << len(letters) - 1
        yield at_name & self._stem_ends >> 1, False
        yield at_name, False
        at_word = together & self._word_starts << len(letters) - 1
        yield at_word & self._names, False
        yield at_word, False
        yield matches.words_of_name, False
        yield together & self._names, False
        yield matches.words, False
        yield together, False
        yield matches.in_name, True
        yield matches.anywhere, True

    def _matches(self, letters: bytes) -> _Matches:
        """Goes on from a prefix, so that a key costs the same however much was typed before it."""
        everywhere, words = self._everywhere, self._word_starts
        if len(letters) == 1:
            starts = (everywhere, self._name_starts, words, self._names, everywhere)
            return _Matches(*(places & self._at(letters[0]) for places in starts))
        known = 1 + (len(letters) - 2) // _STRIDE * _STRIDE
        matches, landings = self._remembered(letters[:known]), (0, words, words, *[everywhere] * 2)
        for byte in letters[known:]:
            matches = _Matches(*map(partial(self._next, byte), matches, landings))
        return matches

    def _next(self, byte: int, places: int, landings: int) -> int:
        """A letter follows the one before it at once, or later on the line at a landing."""
        places <<= 1
        if places and landings and byte >> 6 != 0b10:  # no jump within one character's UTF-8
            places |= self._onward(places) & landings
        return places & self._at(byte)

    def _onward(self, places: int) -> int:
        """These places and all that follow them on their lines: a sum's carry runs to the end."""
        return ((places & self._inside) + self._inside) ^ self._inside | places

    def _paths(self, places: int, most: int) -> Iterator[str]:
        ends = self._onward(places) & self._ends if places else 0
        data = ends.to_bytes((ends.bit_length() + 7) // 8, "little")
        for _, found in zip(range(most), _NOT_ZERO.finditer(data), strict=False):
            bits = (bit for bit in range(8) if found[0][0] >> bit & 1)
            yield from (self._path_ending_at[found.start() * 8 + bit + 1] for bit in bits)

    def _places_of(self, byte: int) -> int:
        places = self._everywhere
        for bit, plane in enumerate(self._planes):
            places &= plane if byte >> bit & 1 else plane ^ self._everywhere
        return places


def _spread(query: str, path: str) -> int:
    """How far the letters lie apart, when they are sought from the path's end."""
    start = len(path)
    for letter in reversed(query):
        start = path.rfind(letter, 0, start)
    end = start
    for letter in query[1:]:
        end = path.find(letter, end + 1)
    return end - start
