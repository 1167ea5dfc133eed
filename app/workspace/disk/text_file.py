"""A text file as it is on disk, with all that is needed to write it back the same way."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from ...errors import FoldchatError
from .decoding import UNREADABLE, Decoded, decode
from .places import Place, read_bytes
from .reading import unix

MAX_FILE_BYTES = 20_000_000
CHARACTERS_FOR_A_NUL = 10
# Not splitlines: editors do not count a form feed as the end of a line.
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
# An edit's record must be valid text, so each bad byte is held as a private character.
_AS_PRIVATE = {0xDC00 + byte: 0x10FE00 + byte for byte in range(128, 256)}
_AS_BYTES = {private: escape for escape, private in _AS_PRIVATE.items()}
_MARKED = re.compile(f"[\U0010fe80-\U0010feff]+|{UNREADABLE}")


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
        return unix(self.marked(self.raw))

    def marked(self, raw: str) -> str:
        """With one mark for each run of bad bytes."""
        return _MARKED.sub(UNREADABLE, raw) if self.is_damaged else raw

    def encoded(self, raw: str) -> bytes:
        try:
            if self.is_damaged:
                return self.bom + raw.translate(_AS_BYTES).encode(errors="surrogateescape")
            return self.bom + raw.encode(self.encoding)
        except UnicodeEncodeError as error:
            raise FoldchatError(
                f"{self.place.name} is in {self.encoding}, which has no {raw[error.start]!r}."
            ) from None

    def unmarked(self, raw: str) -> str:
        """Each mark gets back the bytes that it stood for. Where the text changed, in order."""
        originals, was = _MARKED.findall(self.raw), self.marked(self.raw)
        _, end = shared_ends(was, raw)
        *pieces, last = raw.split(UNREADABLE)
        at_end = raw.count(UNREADABLE, len(raw) - end)
        cut, room = len(originals) - at_end, len(pieces) - at_end
        marks = (originals[:cut] + [UNREADABLE] * room)[:room] + originals[cut:]
        return "".join(piece + mark for piece, mark in zip(pieces, marks, strict=True)) + last


def shared_ends(a: Sequence[str], b: Sequence[str]) -> tuple[int, int]:
    """How many items are the same at the start, and how many more at the end."""
    most = min(len(a), len(b))
    head = next((n for n in range(most) if a[n] != b[n]), most)
    tail = next((n for n in range(most - head) if a[-1 - n] != b[-1 - n]), most - head)
    return head, tail


def load(place: Place) -> TextFile:
    if (data := read_bytes(place, MAX_FILE_BYTES)) is None:
        return TextFile(place, None)
    if (found := decode(data)) and ("\0" not in found.text or _has_stray_nuls(found)):
        raw = found.text
        if found.is_damaged:
            raw = data.decode("utf-8-sig", "surrogateescape").translate(_AS_PRIVATE)
        # An edit must leave every other byte as it was, in the same byte order.
        orders = ("_le", "_be") if found.encoding in ("utf_16", "utf_32") else ("",)
        for encoding in (found.encoding + order for order in orders):
            bom = "\ufeff".encode(encoding) if found.has_bom else b""
            file = TextFile(place, data, raw, encoding, bom, found.guess, found.is_damaged)
            with suppress(FoldchatError):
                if file.encoded(raw) == data:
                    return file
    raise FoldchatError(f"{place.name} is binary, or text in an unknown encoding.")


def _has_stray_nuls(found: Decoded) -> bool:
    """Source code may hold one in a string."""
    return not found.guess and found.text.count("\0") * CHARACTERS_FOR_A_NUL <= len(found.text)


def shown(text: str) -> str:
    return text.replace("\0", "␀")


def lines_of(text: str) -> list[str]:
    """With their endings."""
    return _LINE.findall(text)
