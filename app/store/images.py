"""The bytes of images, by their SHA-256. Each is stored once, for as long as a chat names it."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256

from foldchat.folding.log.events import Action, Message, Refreshed

from ..errors import FoldchatError
from .database import Database

MOST_HELD_BYTES = 100_000_000
DELETE_UNUSED_IMAGES = "DELETE FROM images WHERE hash NOT IN (SELECT hash FROM chat_images)"


class Images:
    def __init__(self, database: Database) -> None:
        self._database = database

    def put(self, data: bytes) -> str:
        """Returns the hash. The bytes wait in memory until a message that names them is saved."""
        held, key = self._database.held_images, sha256(data).hexdigest()
        held[key] = data
        held.move_to_end(key)
        while len(held) > 1 and sum(map(len, held.values())) > MOST_HELD_BYTES:
            held.popitem(last=False)
        return key

    def find(self, key: str) -> bytes | None:
        if (data := self._database.held_images.get(key)) is not None:
            return data
        rows = self._database.rows("SELECT body FROM images WHERE hash = ?", (key,))
        return rows[0][0] if rows else None

    def get(self, key: str) -> bytes:
        if (data := self.find(key)) is None:
            raise FoldchatError(
                "An image of this chat is missing from the store. /close it, or attach it again."
            )
        return data

    def of_log(self, log: Iterable[Action]) -> dict[str, bytes]:
        return {key: data for key in hashes_in(log) if (data := self.find(key)) is not None}


def hashes_in(log: Iterable[Action]) -> Iterator[str]:
    for action in log:
        for event in action.events:
            if isinstance(event, Message):
                yield from (part.image.hash for part in event.parts if part.image)
            elif isinstance(event, Refreshed) and event.now.image:
                yield event.now.image.hash


def insert_images(
    connection: sqlite3.Connection, chat: int, log: Iterable[Action], known: Mapping[str, bytes]
) -> None:
    """Notes that the chat needs the images that `log` names, and stores those that are new."""
    for key in hashes_in(log):
        connection.execute("INSERT OR IGNORE INTO chat_images VALUES (?, ?)", (chat, key))
        if key in known:
            connection.execute("INSERT OR IGNORE INTO images VALUES (?, ?)", (key, known[key]))
