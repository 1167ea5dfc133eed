"""A text file as it is on disk, with all that is needed to write it back the same way."""

import re
from collections.abc import Sequence
from contextlib import suppress
from hashlib import blake2b
from typing import NamedTuple

from ...errors import FoldchatError
from .decoding import UNREADABLE, Decoded, decode
from .places import Place, read_bytes
from .reading import unix

MAX_FILE_BYTES = 20_000_000
CHARACTERS_FOR_A_NUL = 10
_ESCAPE = "surrogateescape"
# Not splitlines: editors do not count a form feed as the end of a line.
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
# An edit's record must be valid text, so each bad byte is held as a private character.
_HELD, _FIRST_HELD, _FIRST_ESCAPE = re.compile("[\U0010fe00-\U0010feff]+"), 0x10FE00, 0xDC00
_TO_HOLD = re.compile(f"[\udc80-\udcff]+|{_HELD.pattern}")  # a real one is held as its bytes too
_MARKED = re.compile(f"{_HELD.pattern}|{UNREADABLE}")


class TextFile(NamedTuple):
    """`data` is None if it does not exist. `raw` has the file's own line endings, and no BOM."""

    place: Place
    data: bytes | None
    raw: str = ""
    encoding: str = "utf-8"
    bom: bytes = b""
    guess: str = ""

    @property
    def text(self) -> str:
        return unix(marked(self.raw))

    def decoded(self, data: bytes) -> str:
        """Any bytes, read as this file is. `encoded` gives them back."""

        def held(run: re.Match[str]) -> str:
            return "".join(
                chr(_FIRST_HELD + byte) for byte in run[0].encode(self.encoding, _ESCAPE)
            )

        return _TO_HOLD.sub(held, data.removeprefix(self.bom).decode(self.encoding, _ESCAPE))

    def encoded(self, raw: str) -> bytes:
        raw = _HELD.sub(lambda run: "".join(chr(_FIRST_ESCAPE + ord(c) % 256) for c in run[0]), raw)
        try:
            return self.bom + raw.encode(self.encoding, _ESCAPE)
        except UnicodeEncodeError as error:
            raise FoldchatError(
                f"{self.place.name} is in {self.encoding}, which has no {raw[error.start]!r}."
            ) from None

    def unmarked(self, raw: str) -> str:
        """Each mark gets back the bytes that it stood for. Where the text changed, in order."""
        if not _HELD.search(self.raw):
            return raw
        originals, was = _MARKED.findall(self.raw), marked(self.raw)
        _, end = shared_ends(was, raw)
        *pieces, last = raw.split(UNREADABLE)
        at_end = raw.count(UNREADABLE, len(raw) - end)
        cut, room = len(originals) - at_end, len(pieces) - at_end
        marks = (originals[:cut] + [UNREADABLE] * room)[:room] + originals[cut:]
        return "".join(piece + mark for piece, mark in zip(pieces, marks, strict=True)) + last


def version_of(text: str) -> str:
    return blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


def marked(raw: str) -> str:
    """With one mark for each run of bad bytes."""
    return _HELD.sub(UNREADABLE, raw)


def shared_ends(a: Sequence[str], b: Sequence[str]) -> tuple[int, int]:
    """How many items are the same at the start, and how many more at the end."""
    most = min(len(a), len(b))
    head = next((n for n in range(most) if a[n] != b[n]), most)
    tail = next((n for n in range(most - head) if a[-1 - n] != b[-1 - n]), most - head)
    return head, tail


def load(place: Place) -> TextFile:
    data = read_bytes(place, MAX_FILE_BYTES)
    return TextFile(place, None) if data is None else parsed(place, data)


def parsed(place: Place, data: bytes) -> TextFile:
    if (found := decode(data)) and ("\0" not in found.text or _has_stray_nuls(found)):
        # An edit must leave every other byte as it was, in the same byte order.
        orders = ("_le", "_be") if found.encoding in ("utf_16", "utf_32") else ("",)
        for encoding in (found.encoding + order for order in orders):
            bom = "\ufeff".encode(encoding) if found.has_bom else b""
            file = TextFile(place, data, found.text, encoding, bom, found.guess)
            with suppress(FoldchatError):
                if encoding == "utf_8":
                    return file._replace(raw=file.decoded(data))
                if file.encoded(found.text) == data:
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
