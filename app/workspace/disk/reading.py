"""Reading text to attach, within a limit."""

import os
import stat
from collections.abc import Callable
from pathlib import Path
from typing import IO, Literal, NamedTuple

from msgspec import Struct

from ...errors import FoldchatError
from .decoding import Decoded, decode

MAX_BYTES = 2_000_000
_PART = "Attach a part of it."


class NotText(FoldchatError):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is binary. Only text and images can be attached.")


class TooLarge(FoldchatError):
    pass


def read_piped(stream: IO[bytes], tell: Callable[[str], object] = lambda note: None) -> str:
    name = "The piped input"
    found = _decoded(_read(stream, name, MAX_BYTES, _PART), name)
    if found.guess:
        tell(f"{name} is not UTF-8: {found.guess}.")
    return found.text


def read_file(path: Path, name: str, limit: int = MAX_BYTES) -> Decoded:
    return _decoded(read_bytes(path, name, limit), name)


def read_bytes(path: Path, name: str, limit: int = MAX_BYTES, advice: str = _PART) -> bytes:
    try:
        # Checked before opening, which on a FIFO would wait for ever.
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise FoldchatError(f"{name} is not a regular file. Attach a text file instead.")
        with path.open("rb") as file:
            return _read(file, name, limit, advice)
    except OSError as error:
        raise unreadable(name, error) from error


def unreadable(name: str, error: OSError) -> FoldchatError:
    return FoldchatError(f"Cannot read {name}: {error.strerror}. Fix that, or leave it out.")


def _decoded(data: bytes, name: str) -> Decoded:
    if (found := decode(data)) is None or "\0" in found.text:
        raise NotText(name)
    return found._replace(text=unix(found.text))


def _read(stream: IO[bytes], name: str, limit: int, advice: str) -> bytes:
    if len(data := stream.read(limit + 1)) > limit:
        raise TooLarge(f"{name} is over the limit of {limit / 10**6:g} MB. {advice}")
    return data


def unix(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


class Picture(NamedTuple):
    data: bytes
    media_type: str
    tokens: int


class Attachment(Struct, frozen=True):
    name: str
    text: str
    kind: Literal["file", "output", "image"]
    secret: str = ""
    """Why it looks like a secret, as a clause: "it holds a private key"."""
    origin: str = ""
    picture: Picture | None = None
    guess: str = ""
    """How it was read, if its encoding had to be guessed."""
