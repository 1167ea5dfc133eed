"""Bytes as text: the one decoder of attached files, piped input, the tools and the importers."""

from collections.abc import Sequence
from typing import NamedTuple

# Among all the encodings that there are, a short text is taken for an obscure one.
# The likelier come first, which settles a tie.
ENCODINGS = (
    *("ascii", "utf_8", "utf_16", "utf_32"),
    *("cp1252", "cp1251", "cp932", "gb18030", "big5", "cp949"),
)


class Decoded(NamedTuple):
    text: str  # with its own line endings, and no byte order mark
    encoding: str
    has_bom: bool = False

    @property
    def guess(self) -> str:
        """What to tell the reader, unless the encoding is certain."""
        is_certain = self.encoding.startswith("utf")
        return "" if is_certain else f"read as {self.encoding}, which is a guess"


def decode(data: bytes, encodings: Sequence[str] = ENCODINGS) -> Decoded | None:
    """None if it is text in none of the encodings."""
    from charset_normalizer import from_bytes

    # No reading is dropped as messy: code is, by the standards of prose.
    found = from_bytes(data, threshold=1e9, cp_isolation=[*encodings], preemptive_behaviour=False)
    # A submatch is another encoding that gives the same text. UTF-16 read as bytes has NULs.
    texts = [match for match in found if "\0" not in str(match)[:2]]
    readings = [each for match in texts for each in (match, *match.submatch)]
    readings.sort(key=lambda each: encodings.index(each.encoding))
    # Its own ranking takes "°C" in UTF-8 for Big5. The only argument that prevents this, a sample
    # of one byte, also blinds it to every other encoding.
    unicode = [each for each in readings if each.encoding in ("ascii", "utf_8")]
    if (best := min(unicode or readings, default=None)) is None:
        return None
    return Decoded(str(best), best.encoding.replace("ascii", "utf_8"), best.bom)
