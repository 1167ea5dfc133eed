"""The project's files, listed in the background, for `@` to complete from."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ...errors import FoldchatError
from ..disk.git import repository_of
from ..disk.ignoring import walk
from .fuzzy import Finder

MOST_FILES = 200_000
SHALLOW = 3  # levels that are listed of a folder too large for git to get through
REST = 3  # times as long as the last listing took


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
        # One listing runs at a time, and at most one more waits for it.
        self._running, self._waiting = threading.Lock(), threading.Lock()

    def prepare(self) -> None:
        """Ahead of the first `@`, but not outside a repository: that may be a whole home folder."""
        if repository_of(self.folder.resolve()):
            self.refresh()

    def refresh(self, unless_within: float = 0) -> None:
        """Returns at once. A new listing follows, unless one was asked for so many seconds ago."""
        if time.monotonic() - self._asked < unless_within:
            return
        self._asked = time.monotonic()
        if self._waiting.acquire(blocking=False):
            threading.Thread(target=self._work, daemon=True).start()

    def update(self) -> None:
        files = _files_of(self.folder)
        if files != self._files:
            self._files, self.listing = files, _listing(files)
            self._changed()

    def _work(self) -> None:
        with self._running:
            self._waiting.release()
            started = time.monotonic()
            self.update()
            time.sleep(min(REST * (time.monotonic() - started), 2))


def _files_of(folder: Path) -> list[str]:
    for depth in (None, SHALLOW):
        with suppress(FoldchatError):
            paths = (path for path, why in walk(folder.resolve(), depth) if not why)
            return list(islice(paths, MOST_FILES))
    return []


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
