"""How `wrap` finds a running `serve`: by a private file, which counts only while it is locked."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec

from .. import paths

_NAME = "serving-{}.json"


class Serving(msgspec.Struct, frozen=True):
    url: str
    upstream: str  # a provider's name, or a URL
    protocol: str  # that provider's; empty for a URL


@contextmanager
def announced(serving: Serving) -> Iterator[None]:
    path = paths.store_file().with_name(_NAME.format(serving.url.rpartition(":")[2]))
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.unlink(missing_ok=True)  # the port is ours, so a killed foldchat left it
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb", 0) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        try:
            file.write(msgspec.json.encode(serving))
            yield
        finally:
            path.unlink(missing_ok=True)


def running() -> list[Serving]:
    """Newest first. Another program may have the port of one that was killed."""
    found = []
    for path in paths.store_file().parent.glob(_NAME.format("*")):
        with suppress(OSError, msgspec.DecodeError), path.open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                found.append((path.stat().st_mtime, msgspec.json.decode(file.read(), type=Serving)))
    return [serving for _, serving in sorted(found, key=lambda each: -each[0])]
