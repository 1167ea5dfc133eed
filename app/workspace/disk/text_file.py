"""A text file as it is on disk, with all that is needed to write it back the same way."""

import re
from typing import NamedTuple

from ...errors import FoldchatError
from .decoding import BAD_BYTES, UNREADABLE, Decoded, decode
from .places import Place, read_bytes
from .reading import unix

MAX_FILE_BYTES = 20_000_000
CHARACTERS_FOR_A_NUL = 10
# Not splitlines: editors do not count a form feed as the end of a line.
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


class TextFile(NamedTuple):
    """`data` is None if it does not exist. `raw` has the file's own line endings, and no BOM."""

    place: Place
    data: bytes | None
    raw: str = ""
    encoding: str = "utf-8"
    bom: bytes = b""
    guess: str = ""
    is_damaged: bool = False

    @property
    def text(self) -> str:
        return unix(self.raw)

    def encoded(self, raw: str) -> bytes:
        try:
            if self.is_damaged:
                return self.bom + self._with_bad_bytes(raw).encode(errors="surrogateescape")
            return self.bom + raw.encode(self.encoding)
        except UnicodeEncodeError as error:
            raise FoldchatError(
                f"{self.place.name} is in {self.encoding}, which has no {raw[error.start]!r}."
            ) from None

    def _with_bad_bytes(self, raw: str) -> str:
        """Each mark gets back the bytes that it stood for. Where the text changed, in order."""
        escaped = (self.data or b"").decode("utf-8-sig", "surrogateescape")
        originals = re.findall(f"{BAD_BYTES.pattern}|{UNREADABLE}", escaped)
        start = _shared(self.raw, raw)
        end = _shared(self.raw[start:][::-1], raw[start:][::-1])
        *pieces, last = raw.split(UNREADABLE)
        at_end = raw.count(UNREADABLE, len(raw) - end)
        cut, room = len(originals) - at_end, len(pieces) - at_end
        marks = (originals[:cut] + [UNREADABLE] * room)[:room] + originals[cut:]
        return "".join(piece + mark for piece, mark in zip(pieces, marks, strict=True)) + last


def _shared(a: str, b: str) -> int:
    most = min(len(a), len(b))
    return next((at for at in range(most) if a[at] != b[at]), most)


def load(place: Place) -> TextFile:
    if (data := read_bytes(place, MAX_FILE_BYTES)) is None:
        return TextFile(place, None)
    if (found := decode(data)) and ("\0" not in found.text or _has_stray_nuls(found)):
        # An edit must leave every other byte as it was, in the same byte order.
        orders = ("_le", "_be") if found.encoding in ("utf_16", "utf_32") else ("",)
        for encoding in (found.encoding + order for order in orders):
            bom = "\ufeff".encode(encoding) if found.has_bom else b""
            if found.is_damaged or bom + found.text.encode(encoding, "replace") == data:
                return TextFile(
                    place, data, found.text, encoding, bom, found.guess, found.is_damaged
                )
    raise FoldchatError(f"{place.name} is binary, or text in an unknown encoding.")


def _has_stray_nuls(found: Decoded) -> bool:
    """Source code may hold one in a string."""
    return not found.guess and found.text.count("\0") * CHARACTERS_FOR_A_NUL <= len(found.text)


def shown(text: str) -> str:
    return text.replace("\0", "␀")


def lines_of(text: str) -> list[str]:
    """With their endings."""
    return _LINE.findall(text)
