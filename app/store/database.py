"""Opening the store safely, and turning its failures into messages."""

import os
import sqlite3
import time
import zlib
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from foldchat.folding.log.codec import encode

from ..errors import FoldchatError
from .migrations import MIGRATIONS

APPLICATION_ID = 0x666F6C64  # "fold"
PATIENCE_SECONDS = 15

_ELSEWHERE = "or set FOLDCHAT_HOME to another folder"
_DAMAGED = f"it is damaged, and was left as it is. Restore a backup or move it away, {_ELSEWHERE}"
_READ_ONLY = f"it is read-only. Allow writing to its folder and every file there, {_ELSEWHERE}"
_CAUSES = {
    "FULL": "the disk is full. Free some space",
    "IOERR": "the disk is full or failing. Free some space, or check the disk",
    "READONLY": _READ_ONLY,
    "CANTOPEN": _READ_ONLY,
    "BUSY": "another program keeps it locked. Close that and try again",
}


class StoreError(FoldchatError):
    """`unsaved` names what has happened, and now exists only in memory."""

    def __init__(self, cause: str, unsaved: str = "") -> None:
        super().__init__(f"Not saved: {unsaved}. {cause}" if unsaved else cause)
        self.cause = cause


class Database:
    """With no path, or when only reading and there is no file yet, it lives in memory."""

    def __init__(self, path: Path | None, *, reading: bool = False) -> None:
        self.path = None if reading and path and not os.path.exists(path) else path
        self.held_images = OrderedDict[str, bytes]()  # those of drafts, which are not stored yet
        self.scrub: Callable[[str], str] = str  # takes out of a text what must never be stored
        with self.failures():
            if self.path and not reading:
                self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                _make_private(self.path)
            self._connection = sqlite3.connect(
                self.path or ":memory:", timeout=PATIENCE_SECONDS, isolation_level=None
            )
            try:
                self._prepare()
            except BaseException:
                self._connection.close()
                raise

    def rows(self, query: str, values: Sequence[object] = ()) -> list[Any]:
        with self.failures():
            return self._connection.execute(query, values).fetchall()

    def write(self, statement: str, values: Sequence[object]) -> None:
        """In a transaction of its own."""
        with self.transaction() as connection:
            connection.execute(statement, values)

    @contextmanager
    def transaction(self, *, writing: bool = True) -> Iterator[sqlite3.Connection]:
        with self.failures(), self._connection as connection:
            connection.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            yield connection

    def insert_many(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        """Within a `transaction`."""
        self._connection.executemany(statement, rows)

    def encoded(self, value: object) -> bytes:
        return self.scrub(encode(value).decode()).encode()

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def failures(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError:
            raise  # a fault of ours, which must not send the user looking for a backup
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorname", "_").split("_")[1]
            raise self._error(_CAUSES.get(code) or f"{error}: {_DAMAGED}") from None
        except (msgspec.DecodeError, zlib.error) as error:
            raise self._error(f"{error}: {_DAMAGED}") from None
        except OSError as error:
            raise self._error(f"{error.strerror}. Correct that, {_ELSEWHERE}") from None

    def _error(self, cause: str) -> StoreError:
        return StoreError(f"Cannot use the chat store {self.path}: {cause}.")

    def _prepare(self) -> None:
        # Nothing is written until the file is known to be ours and not from a newer release.
        version = self._version()
        # In WAL mode a commit survives a killed process without waiting for the disk.
        self._connection.execute("PRAGMA synchronous = NORMAL")
        self._connection.execute("PRAGMA foreign_keys = ON")
        self._connection.execute("PRAGMA secure_delete = ON")
        if version < len(MIGRATIONS):
            self._use_wal()
            self._migrate()

    def _version(self) -> int:
        [(owner, version, tables)] = self.rows(
            "SELECT *, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        )
        if version > len(MIGRATIONS):
            raise self._error("it is from a newer release, and was left as it is. Upgrade foldchat")
        if tables and owner != APPLICATION_ID:
            raise self._error(f"it belongs to another program. Move it away, {_ELSEWHERE}")
        return int(version)

    def _use_wal(self) -> None:
        # This statement does not wait for a lock, and two first runs may start together.
        for attempts_left in reversed(range(100)):
            try:
                self._connection.execute("PRAGMA journal_mode = WAL")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorname != "SQLITE_BUSY" or not attempts_left:
                    raise
                time.sleep(0.05)
            else:
                return

    def _migrate(self) -> None:
        with self.transaction() as connection:
            for migration in MIGRATIONS[self._version() :]:
                for statement in migration.split(";"):
                    connection.execute(statement)
            connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")


def _make_private(path: Path) -> None:
    """SQLite gives its side files the same mode. A restored backup may have come with a lax one."""
    if not path.exists():
        path.touch(mode=0o600)
    elif (mode := path.stat().st_mode) & 0o077:
        with suppress(OSError):  # not every file system has modes
            path.chmod(mode & 0o700)
