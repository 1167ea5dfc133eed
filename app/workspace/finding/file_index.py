"""The project's files, listed in the background, for `@` to complete from."""

import os
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..disk.ignoring import files_under
from .fuzzy import Finder

MOST_FILES = 200_000
GIT_SECONDS = 30
REST = 3  # times as long as the last listing took
# A repository's own config must not get to run a monitor.
_GIT = "git -c core.fsmonitor=false ls-files -zt --cached --deleted --others --exclude-standard"


class Listing(NamedTuple):
    """`children` holds each folder's paths; the project's own folder is the empty string."""

    children: dict[str, list[str]]
    finder: Finder


class FileIndex:
    """`listing` is None until the first one is ready. `changed` is called from another thread."""

    def __init__(self, folder: Path, changed: Callable[[], object] = lambda: None) -> None:
        self.folder, self._changed = folder, changed
        self.listing: Listing | None = None
        self._files: list[str] | None = None
        self._asked = float("-inf")
        self._lock = threading.Lock()
        self._is_wanted = self._is_working = False

    def prepare(self) -> None:
        """Ahead of the first `@`, but not outside a repository: that may be a whole home folder."""
        folder = self.folder.resolve()
        if any(os.path.exists(each / ".git") for each in (folder, *folder.parents)):
            self.refresh()

    def refresh(self, unless_within: float = 0) -> None:
        """Returns at once. A new listing follows, unless one was asked for so many seconds ago."""
        if time.monotonic() - self._asked < unless_within:
            return
        self._asked = time.monotonic()
        with self._lock:
            self._is_wanted = True
            if not self._is_working:
                self._is_working = True
                threading.Thread(target=self._work, daemon=True).start()

    def update(self) -> None:
        files = _listed_by_git(self.folder) or list(islice(_walked(self.folder), MOST_FILES))
        if files != self._files:
            self._files, self.listing = files, _listing(files)
            self._changed()

    def _work(self) -> None:
        while True:
            with self._lock:
                self._is_working, self._is_wanted = self._is_wanted, False
                if not self._is_working:
                    return
            started = time.monotonic()
            self.update()
            time.sleep(min(REST * (time.monotonic() - started), 2))


def _listed_by_git(folder: Path) -> list[str]:
    """Much faster than a walk, and done outside this process. Empty where git cannot say."""
    try:
        output = subprocess.check_output(
            _GIT.split(),
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=GIT_SECONDS,
        )
    except (OSError, subprocess.SubprocessError):
        return []
    files, repositories = _sorted_out(folder, output)
    nested = [f"{inner}/{path}" for inner in repositories for path in _walked(folder / inner)]
    return sorted(files + nested) if nested else files


@lru_cache(1)  # reading the same answer again would slow the keys
def _sorted_out(folder: Path, output: bytes) -> tuple[list[str], list[str]]:
    """The files, and the repositories inside this one, whose own files git does not name."""
    lines = os.fsdecode(output).split("\0")[:-1]  # each is a status letter, a space and a path
    absent = {line[2:] for line in lines if line[0] in "RS"}  # deleted, or not checked out
    names = [line[2:] for line in lines if line[2:] not in absent][:MOST_FILES]
    inner = {name for name in names if _is_repository(folder, name)}
    return [name for name in names if name not in inner], sorted(n.rstrip("/") for n in inner)


def _is_repository(folder: Path, name: str) -> bool:
    if "." in name.rpartition("/")[2]:  # spares the disk a look at nearly every file
        return False
    return os.path.exists(f"{folder}/{name}/.git") and not os.path.islink(f"{folder}/{name}")


def _walked(folder: Path) -> Iterator[str]:
    with suppress(OSError):
        top = folder.resolve()
        start = len(os.path.join(top, ""))
        for path in files_under(top, ("**",), is_thorough=True):
            yield path.as_posix()[start:]


def _listing(files: list[str]) -> Listing:
    children: dict[str, list[str]] = {"": []}
    for path in filter(str.isprintable, dict.fromkeys(files)):
        while True:  # up to the first folder that is known
            parent = path[: path.rfind("/", 0, -1) + 1]
            is_known = parent in children
            children.setdefault(parent, []).append(path)
            if is_known:
                break
            path = parent
    return Listing(children, Finder(path for paths in children.values() for path in paths))
