"""One chat in the store, open for writing."""

import sqlite3
import time
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import msgspec

from foldchat.folding.log.codec import decoder
from foldchat.folding.log.events import Action, Configured, Message
from foldchat.widgets.plain.typed import Typed

from ..errors import FoldchatError
from .database import Database, StoreError
from .images import DELETE_UNUSED_IMAGES, insert_images
from .packing import expanded

WORTH_COMPRESSING = 1_000  # bytes
# The first action of an imported chat that holds bare messages, and is yet to be planned.
POSTPONED = Action((Configured("planning", "postponed"),))

_LOG = decoder(Action)
_DISCARD_REPLY = "DELETE FROM unfinished WHERE chat = ? AND kind = 'reply'"


class InUse(FoldchatError):
    pass


class ChatFile:
    """Holds the chat's lock until it is closed, or the process ends in any way."""

    def __init__(self, database: Database, number: int, name: str) -> None:
        self.database, self.id, self.name = database, number, name
        self._lock_path = database.path and database.path.parent / "locks" / str(number)
        self._lock = self._locked()
        self._saved = self._one("SELECT count(*) FROM actions WHERE chat = ?")
        self._rewound: int | None = None  # the messages that a rewind left, until that is saved

    @property
    def title(self) -> str:
        return str(self._one("SELECT title FROM chats WHERE id = ?"))

    def load(self) -> list[Action]:
        return read_log(self.database, self.id)

    def unsaved(self, log: Sequence[Action]) -> Sequence[Action]:
        return log[self._saved :]

    def save(self, log: Sequence[Action], title: str = "") -> None:
        """Stores whatever of the log is new. `title` is used if the chat has none yet."""
        new = self.unsaved(log)
        with self.database.transaction() as connection:
            if self._rewound is not None:
                self._cut(connection, self._rewound)
            insert_images(connection, self.id, new, self.database.held_images)
            if insert_actions(self.database, self.id, self._saved, new):
                connection.execute(_DISCARD_REPLY, (self.id,))
                connection.execute(
                    "UPDATE chats SET title = ? WHERE id = ? AND title = ''",
                    (self.database.scrub(title), self.id),
                )
        self._saved, self._rewound = len(log), None

    def rewind(self, kept: Sequence[Action]) -> None:
        """The next save replaces what follows these first actions, in the same transaction."""
        self._saved = min(self._saved, len(kept))
        events = (event for action in kept[: self._saved] for event in action.events)
        self._rewound = sum(isinstance(event, Message) for event in events)

    def replace_postponed(self, log: Sequence[Action]) -> None:
        """It has not been used, so nothing refers to it."""
        with self.database.transaction() as connection:
            connection.execute("DELETE FROM actions WHERE chat = ?", (self.id,))
            _insert_rows(self.database, self.id, 0, log)
        self._saved = len(log)

    def retitle(self, old: str, new: str) -> None:
        """Only if its title is still `old`, and the user did not give it that as its name."""
        self.database.write(
            "UPDATE chats SET title = ? "
            "WHERE id = ? AND title IN ('', ?) AND NOT (named AND name = title)",
            (self.database.scrub(new), self.id, old),
        )

    def touch(self) -> None:
        """Makes it the latest chat. If that cannot be stored, nothing is lost."""
        with suppress(StoreError):
            self.database.write("UPDATE chats SET updated = ? WHERE id = ?", (time.time(), self.id))

    def save_reply(self, reply: Action) -> None:
        """A reply that is still arriving. If the app is killed, it is read as part of the log."""
        self._save_unfinished("reply", reply)

    def discard_reply(self) -> None:
        self.database.write(_DISCARD_REPLY, (self.id,))

    def save_draft(self, draft: Typed) -> None:
        self._save_unfinished("draft", draft)

    def draft(self) -> Typed:
        query = "SELECT body FROM unfinished WHERE chat = ? AND kind = 'draft'"
        with self.database.failures():
            rows = self.database.rows(query, (self.id,))
            return msgspec.json.decode(rows[0][0], type=Typed) if rows else Typed()

    def delete(self) -> None:
        try:
            with self.database.transaction() as connection:
                connection.execute("DELETE FROM chats WHERE id = ?", (self.id,))
                connection.execute(DELETE_UNUSED_IMAGES)
        finally:
            self.close()
        if self._lock_path:
            with suppress(OSError):
                self._lock_path.unlink()

    def close(self) -> None:
        self._lock.close()

    def _cut(self, connection: sqlite3.Connection, messages: int) -> None:
        """The requests stay, as the record of what was sent."""
        values = {"chat": self.id, "actions": self._saved, "messages": messages}
        for statement in (
            "DELETE FROM actions WHERE chat = :chat AND number >= :actions",
            "UPDATE chats SET messages = :messages WHERE id = :chat",
            "UPDATE requests SET purpose = 'rewound' "
            "WHERE chat = :chat AND purpose = 'reply' AND message > :messages",
        ):
            connection.execute(statement, values)
        connection.execute(_DISCARD_REPLY, (self.id,))

    def _one(self, query: str) -> Any:
        return self.database.rows(query, (self.id,))[0][0]

    def _save_unfinished(self, kind: str, value: Action | Typed) -> None:
        row = (self.id, kind, self.database.encoded(value))
        self.database.write("REPLACE INTO unfinished VALUES (?, ?, ?)", row)

    def _locked(self) -> sqlite3.Connection:
        """An empty database held exclusively is a lock that works wherever the store does."""
        with self.database.failures():
            if self._lock_path:
                self._lock_path.parent.mkdir(mode=0o700, exist_ok=True)
                if not self._lock_path.exists():
                    self._lock_path.touch(mode=0o600)
            lock = sqlite3.connect(self._lock_path or ":memory:", timeout=0, isolation_level=None)
            try:
                lock.execute("PRAGMA journal_mode = OFF")
                lock.execute("BEGIN EXCLUSIVE")
            except sqlite3.OperationalError as error:
                lock.close()
                if error.sqlite_errorname != "SQLITE_BUSY":
                    raise
                raise InUse(
                    f"The chat {self.name!r} is open in another foldchat. "
                    "Close it there, or choose another chat."
                ) from None
        return lock


def insert_actions(database: Database, chat: int, start: int, actions: Sequence[Action]) -> int:
    """Within a transaction. Returns how many messages they hold."""
    added = sum(isinstance(event, Message) for action in actions for event in action.events)
    _insert_rows(database, chat, start, actions)
    update = "UPDATE chats SET messages = messages + ?, updated = ? WHERE id = ?"
    database.rows(update, (added, time.time(), chat))
    return added


def _insert_rows(database: Database, chat: int, start: int, actions: Sequence[Action]) -> None:
    rows = ((chat, n, _stored(action, database)) for n, action in enumerate(actions, start))
    database.insert_many("INSERT INTO actions VALUES (?, ?, ?)", rows)


def _stored(action: Action, database: Database) -> bytes:
    """Steps and folds are the bulk of a run. Talk is left as it is, so that a chat opens fast."""
    body = database.encoded(action)
    is_talk = any(isinstance(event, Message) and not event.is_step for event in action.events)
    return body if is_talk or len(body) < WORTH_COMPRESSING else zlib.compress(body)


def read_log(database: Database, chat: int) -> list[Action]:
    # One transaction, so that a reply which ends meanwhile is seen exactly once.
    with database.transaction(writing=False) as connection:
        return [
            _LOG.decode(expanded(body))
            for query in (
                "SELECT body FROM actions WHERE chat = ? ORDER BY number",
                "SELECT body FROM unfinished WHERE chat = ? AND kind = 'reply'",
            )
            for (body,) in connection.execute(query, (chat,))
        ]
