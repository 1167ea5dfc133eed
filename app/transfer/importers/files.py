"""From a path to text, and from JSON or JSON Lines to items that know where they stand."""

import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

import msgspec

from ...workspace.disk.decoding import ENCODINGS, Decoded, decode
from ...workspace.disk.reading import unix
from .records import Skipped, Unreadable

FILE_LIMIT = 500_000_000

# A large account comes in parts: conversations-000.json from ChatGPT, and .zip from Claude.ai.
_CONVERSATIONS = re.compile(r"(.*/)?conversations(-\d+)?\.(json|zip)", re.IGNORECASE)
# JSON may be in these with no byte order mark. Any binary file would pass for one of them.
_ENCODINGS = (*ENCODINGS, "utf_16_le", "utf_16_be", "utf_32_le", "utf_32_be")
_ZIP_START = b"PK\x03\x04"
T = TypeVar("T")

_VALUE_START = re.compile(r"[^ \t\n]")
# An escaped backslash and a whole pair are matched only to step over them.
_SURROGATE = re.compile(
    r"\\(?:\\|u(?i:d[89ab][0-9a-f]{2})\\u(?i:d[c-f][0-9a-f]{2})|(u(?i:d[89a-f][0-9a-f]{2})))"
)


def read_texts(path: Path) -> Iterator[Decoded]:
    """A plain file, or the conversations in an account export's zip or folder."""
    try:
        if path.is_dir() and (parts := _parts_in(path)):
            for part in parts:
                yield from read_texts(part)
            return
        with path.open("rb") as file:
            if file.peek().startswith(_ZIP_START):
                yield from _unzipped(file)
            else:
                check_size(path.stat().st_size)
                # A pipe has no size to check beforehand.
                yield _decoded(file.read(FILE_LIMIT + 1))
    except OSError as error:
        raise Unreadable(f"{error.strerror or error}. Give the path of a chat file.") from error


def _parts_in(folder: Path) -> list[Path]:
    """If the zips were unpacked beside themselves, they alone are read."""
    parts = sorted(p for p in folder.iterdir() if _CONVERSATIONS.fullmatch(p.name) and p.is_file())
    return [part for part in parts if part.suffix.lower() == ".zip"] or parts


def _unzipped(file: IO[bytes], is_inner: bool = False) -> Iterator[Decoded]:
    try:
        with zipfile.ZipFile(file) as archive:
            members = [m for m in archive.infolist() if _CONVERSATIONS.fullmatch(m.filename)]
            if not members:
                raise Unreadable(
                    "the zip holds no conversations.json. Give the export's conversations zip, or "
                    "unpack it and give the chat file itself."
                )
            check_size(sum(member.file_size for member in members))
            for member in sorted(members, key=lambda member: member.filename):
                # zipfile can hold only these two to the size that the archive declared.
                if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise zipfile.BadZipFile("unusual compression")
                with archive.open(member) as content:
                    data = content.read(member.file_size)
                if data.startswith(_ZIP_START) and not is_inner:
                    yield from _unzipped(io.BytesIO(data), is_inner=True)
                else:
                    yield _decoded(data)
    # zipfile reports a password as RuntimeError.
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise Unreadable(
            f"the zip cannot be unpacked ({error}). Download it again, or unpack it yourself."
        ) from error


def check_size(size: int) -> None:
    if size > FILE_LIMIT:
        raise Unreadable("it is over the limit of 500 MB. Split it into smaller files.")


def _decoded(data: bytes) -> Decoded:
    check_size(len(data))
    if (found := decode(data, _ENCODINGS)) is None:
        raise Unreadable("it is binary, or text in an unknown encoding. Save the file as UTF-8.")
    return found._replace(text=unix(found.text))


class Item(NamedTuple):
    value: Any
    place: str

    def get(self, key: str) -> Any:
        return self.value.get(key) if isinstance(self.value, dict) else None

    def has(self, key: str) -> bool:
        return self.get(key) is not None

    def text(self, key: str) -> str | None:
        return value if isinstance(value := self.get(key), str) else None

    def inner(self, key: str) -> "Item":
        return Item(self.get(key), self.place)

    def each(self, key: str) -> list["Item"]:
        """The members of a list. A lone value is a list of one."""
        value = self.get(key)
        return self.members(value if isinstance(value, list) else [value] if value else [])

    def members(self, values: Iterable[Any]) -> list["Item"]:
        return [Item(value, f"message {n} of {self.place}") for n, value in enumerate(values, 1)]

    def read(self, shape: type[T]) -> T:
        try:
            return msgspec.convert(self.value, shape)
        except msgspec.ValidationError as error:
            raise Unreadable(
                f"{self.place} has the wrong shape: {error}. Mend it, or export the chat again."
            ) from error


def readable(items: Iterable[Item], shape: type[T], skipped: Skipped) -> list[tuple[int, T]]:
    """The messages that have this shape, each with its index. The others are counted."""
    found = []
    for index, item in enumerate(items):
        with skipped.if_unreadable("messages"):
            found.append((index, item.read(shape)))
    return found


def parse_items(text: str, skipped: Skipped | None = None) -> list[Item]:
    """The values of a JSON Lines file, the members of a lone list, or a lone object.

    With `skipped`, a broken line is counted there and passed over.
    """
    text = _SURROGATE.sub(_mended, text)
    try:
        items = list(_values(text))
    except Unreadable as error:
        if skipped is None:
            raise
        # A log that is still being written, or whose writer was killed, has a broken line.
        lines = [(n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip()]
        parsed = (Item(parse_value(line), f"line {n}") for n, line in lines)
        items = [item for item in parsed if isinstance(item.value, dict)]
        if 2 * len(items) < len(lines) or lines[0][1].lstrip().startswith("["):
            raise
        skipped["unreadable lines"] += len(lines) - len(items)
        skipped.fault = skipped.fault or str(error)
    if len(items) == 1 and isinstance(items[0].value, list):
        return [Item(value, f"item {n} of the list") for n, value in enumerate(items[0].value, 1)]
    return items


def parse_value(text: str) -> Any:
    """JSON that is nested in a string, or None if the string is something else."""
    try:
        return json.loads(_SURROGATE.sub(_mended, text))
    except (ValueError, RecursionError):
        return None


def _mended(escape: re.Match[str]) -> str:
    """Half a surrogate pair, left by a cut through an emoji, could never be stored as UTF-8."""
    return r"\ufffd" if escape[1] else escape[0]


def _values(text: str) -> Iterator[Item]:
    decoder = json.JSONDecoder()
    line, start, end = 1, 0, 0
    while found := _VALUE_START.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise _invalid(f"line {error.lineno}, column {error.colno}", error.msg) from error
        except (ValueError, RecursionError) as error:
            raise _invalid(f"line {line}", "nested too deeply, or a number too long") from error
        yield Item(value, f"the value that starts on line {line}")


def _invalid(place: str, cause: str) -> Unreadable:
    cause = cause.removesuffix(" at").removesuffix(" starting")
    return Unreadable(f"invalid JSON at {place} ({cause}). Mend it, or export the chat again.")
