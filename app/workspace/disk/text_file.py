"""A text file as it is on disk, with all that is needed to write it back the same way."""

import re
from typing import NamedTuple

from ...errors import FoldchatError
from .decoding import decode
from .places import Place, read_bytes
from .reading import unix

MAX_FILE_BYTES = 20_000_000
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

    @property
    def text(self) -> str:
        return unix(self.raw)

    def encoded(self, raw: str) -> bytes:
        try:
            return self.bom + raw.encode(self.encoding)
        except UnicodeEncodeError as error:
            raise FoldchatError(
                f"{self.place.name} is in {self.encoding}, which has no {raw[error.start]!r}."
            ) from None


def load(place: Place) -> TextFile:
    if (data := read_bytes(place, MAX_FILE_BYTES)) is None:
        return TextFile(place, None)
    if (found := decode(data)) and "\0" not in found.text:
        # An edit must leave every other byte as it was, in the same byte order.
        orders = ("_le", "_be") if found.encoding in ("utf_16", "utf_32") else ("",)
        for encoding in (found.encoding + order for order in orders):
            bom = "\ufeff".encode(encoding) if found.has_bom else b""
            if bom + found.text.encode(encoding, "replace") == data:
                return TextFile(place, data, found.text, encoding, bom, found.guess)
    raise FoldchatError(f"{place.name} is binary, or text in an unknown encoding.")


def lines_of(text: str) -> list[str]:
    """With their endings."""
    return _LINE.findall(text)
