"""Which files a tool may reach, and opening them so that no link leads it elsewhere."""

import os
import stat
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

from ...errors import FoldchatError

# Characters that look the same, the plainest first.
ALIKE = (
    "'\u2018\u2019\u201a\u201b\u2032\u02bc",
    '"\u201c\u201d\u201e\u201f\u2033',
    "-\u2010\u2011\u2012\u2013\u2014\u2015\u2212",
    " \u00a0\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000",
)
_PLAIN = {ord(char): chars[0] for chars in ALIKE for char in chars}


class Place(NamedTuple):
    """A path inside the working folder. `path` had no link in it when it was found."""

    folder: Path
    path: Path
    typed: str

    @property
    def name(self) -> str:
        return printable(self.path.relative_to(self.folder))


def printable(path: Path | str) -> str:
    """A name on disk need not be valid text."""
    return os.fsencode(path).decode(errors="replace")


def some(names: list[str], most: int = 12) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def locate(typed: str, folder: Path) -> Place:
    """A name that does not exist stands for the one that looks the same, which `typed` then is."""
    if not typed.strip() or "\0" in typed:
        raise FoldchatError(f"{typed!r} is not a path.")
    folder = Path(os.path.realpath(folder))
    path = folder / os.path.expanduser(typed)
    if not os.path.lexists(path) and (spelled := _as_on_disk(path, folder)) != path:
        path, typed = spelled, str(spelled)
    path = Path(os.path.realpath(path))
    if not path.is_relative_to(folder):
        raise FoldchatError(f"{typed} leads outside the working folder, so it cannot be used.")
    return Place(folder, path, typed)


def _as_on_disk(path: Path, folder: Path) -> Path:
    found = Path()
    for part in path.parts:
        alike = []
        is_inside = Path(os.path.realpath(found)).is_relative_to(folder)
        if is_inside and not os.path.lexists(found / part):
            with suppress(OSError):
                alike = [name for name in os.listdir(found) if look_of(name) == look_of(part)]
        if len(alike) > 1:
            names = ", ".join(map(ascii, sorted(alike)))
            raise FoldchatError(f"Several names look like {part}: {names}. Give one exactly.")
        found /= alike[0] if alike else part
    return found


def look_of(name: str) -> str:
    """The same for names that differ in their form of accents, spaces, quotes or dashes."""
    if name.isascii():
        return name
    shown = (c for c in name.translate(_PLAIN) if unicodedata.category(c) != "Cf")
    return unicodedata.normalize("NFC", "".join(shown))


@contextmanager
def parent_of(place: Place, *, create: bool = False) -> Iterator[int]:
    """A descriptor of the file's folder. A link that was put on the way since is an error."""
    flags = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
    current = os.open(place.folder, flags)
    try:
        for part in place.path.relative_to(place.folder).parts[:-1]:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(part, dir_fd=current)
            current, above = os.open(part, flags, dir_fd=current), current
            os.close(above)
        yield current
    finally:
        os.close(current)


def read_bytes(place: Place, limit: int) -> bytes | None:
    """None if there is no such file."""
    if os.path.isdir(place.path):
        raise FoldchatError(f"{place.name} is a folder, not a file.")
    try:
        with parent_of(place) as parent:
            # Checked before opening, which would wake a FIFO's writer or start a device.
            status = os.stat(place.path.name, dir_fd=parent, follow_symlinks=False)
            if not stat.S_ISREG(status.st_mode):
                raise FoldchatError(f"{place.name} is not a regular file.")
            flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
            with open(os.open(place.path.name, flags, dir_fd=parent), "rb") as file:
                data = b"" if status.st_size > limit else file.read(limit + 1)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise FoldchatError(f"Cannot read {place.name}: {error.strerror}.") from error
    if max(status.st_size, len(data)) > limit:
        raise FoldchatError(f"{place.name} is over the limit of {limit // 10**6} MB.")
    return data


def origin_of(path: Path) -> str:
    return blake2b(os.fsencode(os.path.realpath(path)), digest_size=12).hexdigest()
