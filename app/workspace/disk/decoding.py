"""Bytes as text: the one decoder of attached files, piped input, the tools and the importers."""

import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from typing import NamedTuple

# Among all the encodings that there are, a short text is taken for an obscure one.
# The likelier come first, which settles a tie.
ENCODINGS = ("utf_16", "utf_32", "cp1252", "cp1251", "cp932", "gb18030", "big5", "cp949")
UNREADABLE = "\ufffd"
BAD_BYTES = re.compile("[\udc80-\udcff]+")  # as surrogateescape gives them


class Decoded(NamedTuple):
    text: str  # with its own line endings, and no byte order mark
    encoding: str
    has_bom: bool = False
    is_damaged: bool = False  # UTF-8 with bad bytes, each run of which reads as UNREADABLE

    @property
    def guess(self) -> str:
        """What to tell the reader, unless the encoding is certain."""
        if self.is_damaged:
            return f"it has bad bytes, shown as {UNREADABLE}"
        is_certain = self.encoding.startswith("utf")
        return "" if is_certain else f"read as {self.encoding}, which is a guess"


def decode(data: bytes, encodings: Sequence[str] = ENCODINGS) -> Decoded | None:
    """None if it is text neither in UTF-8 nor in any of the encodings."""
    return _as_utf_8(data) or _guessed(data, encodings)


def _as_utf_8(data: bytes) -> Decoded | None:
    """Other encodings seldom form a UTF-8 character by chance, so a few bad bytes are damage."""
    escaped = data.decode("utf-8-sig", "surrogateescape")
    text, runs = (escaped, 0) if escaped.isascii() else BAD_BYTES.subn(UNREADABLE, escaped)
    has_bom = data.startswith(BOM_UTF8)
    good = has_bom + len(text) - len(text.encode("ascii", "ignore")) - runs
    bad = runs and len(data.decode(errors="replace")) - len(data.decode(errors="ignore"))
    if "\0" in text[:2] or good < 2 * bad - 1:  # UTF-16 read as bytes has NULs
        return None
    return Decoded(text, "utf_8", has_bom, runs > 0)


def _guessed(data: bytes, encodings: Sequence[str]) -> Decoded | None:
    from charset_normalizer import from_bytes

    # No reading is dropped as messy: code is, by the standards of prose.
    found = from_bytes(data, threshold=1e9, cp_isolation=[*encodings], preemptive_behaviour=False)
    # A submatch is another encoding that gives the same text.
    texts = [match for match in found if "\0" not in str(match)[:2]]
    readings = [each for match in texts for each in (match, *match.submatch)]
    readings.sort(key=lambda each: encodings.index(each.encoding))
    best = min(readings, default=None)
    return None if best is None else Decoded(str(best), best.encoding, best.bom)
