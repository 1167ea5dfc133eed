"""Sent requests, kept so that history is not stored again with each.

A segment is stored once. A request's layout is the list of its segments' ids and, on a second line,
its envelope. It is stored as its difference from the chat's last layout, in chains of a limited
length. Formats 1 and 2 stored the two whole, in a column each, and compressed no segment.
"""

import json
import sys
import zlib
from hashlib import blake2b
from sqlite3 import Connection
from typing import NamedTuple

from foldchat.folding.log.codec import decoder, encode
from foldchat.folding.prompt.segments import Prompt, Segment

from .chat_file import ChatFile
from .envelopes import emptied, filled, stored_texts
from .images import Images
from .packing import expanded, packed, unpacked

LONGEST_CHAIN = 50
_LISTED = "SELECT id, purpose, model, message, estimate FROM requests WHERE chat = ?"
_SEGMENT, _PROMPT = decoder(Segment), decoder(Prompt)


class SentInfo(NamedTuple):
    id: int
    purpose: str
    model: str
    message: int
    estimate: int


class Requests:
    def __init__(self, file: ChatFile) -> None:
        self._database, self._chat = file.database, file.id

    def add(
        self, purpose: str, model: str, message: int, estimate: int, prompt: Prompt, sent: bytes
    ) -> None:
        database = self._database
        # Slots are named after the texts as they will be read back.
        prompt = _PROMPT.decode(database.encoded(prompt))
        envelope = emptied(database.scrub(sent.decode()), stored_texts(prompt, Images(database)))
        with database.transaction() as connection:
            ids = [self._segment_id(connection, segment) for segment in prompt.segments]
            last = connection.execute(
                "SELECT id, chain FROM requests WHERE chat = ? ORDER BY id DESC LIMIT 1",
                (self._chat,),
            ).fetchone()
            goes_on = last and 0 < last[1] < LONGEST_CHAIN
            chain, earlier = (last[1] + 1, self._layout(last[0])) if goes_on else (1, "")
            layout = packed(f"{json.dumps(ids)}\n{envelope}", earlier)
            connection.execute(
                "INSERT INTO requests VALUES (NULL, ?, ?, ?, ?, ?, ?, '', ?, ?)",
                (self._chat, purpose, model, message, estimate, prompt.overhead, layout, chain),
            )

    def listed(self) -> list[SentInfo]:
        """Oldest first."""
        rows = self._database.rows(f"{_LISTED} ORDER BY id", (self._chat,))
        return [SentInfo(*row) for row in rows]

    def last_turn(self, messages: int = sys.maxsize) -> SentInfo | None:
        """Of those with at most so many messages."""
        rows = self._database.rows(
            f"{_LISTED} AND message <= ? AND purpose NOT IN ('helper', 'rewound') "
            "ORDER BY id DESC LIMIT 1",
            (self._chat, messages),
        )
        return SentInfo(*rows[0]) if rows else None

    def read(self, sent: SentInfo) -> tuple[Prompt, bytes]:
        """The prompt, and the body exactly as it was sent."""
        prompt, envelope = self.prompt(sent), self._layout(sent.id).partition("\n")[2]
        return prompt, filled(envelope, stored_texts(prompt, Images(self._database)))

    def prompt(self, sent: SentInfo) -> Prompt:
        rows = self._database.rows
        [(overhead,)] = rows("SELECT overhead FROM requests WHERE id = ?", (sent.id,))
        found = rows(
            "SELECT body FROM json_each(?) AS wanted JOIN segments ON segments.id = wanted.value "
            "ORDER BY wanted.key",
            (self._layout(sent.id).partition("\n")[0],),
        )
        with self._database.failures():
            return Prompt(tuple(_SEGMENT.decode(expanded(body)) for (body,) in found), overhead)

    def _segment_id(self, connection: Connection, segment: Segment) -> int | None:
        body = encode(segment)
        key = (self._chat, blake2b(body, digest_size=16).digest())
        find = connection.execute("SELECT id FROM segments WHERE chat = ? AND hash = ?", key)
        if row := find.fetchone():
            return int(row[0])
        insert = "INSERT INTO segments (chat, hash, body) VALUES (?, ?, ?)"
        return connection.execute(insert, (*key, zlib.compress(body))).lastrowid

    def _layout(self, request: int) -> str:
        rows = self._database.rows
        [(ids, envelope, chain)] = rows(
            "SELECT segments, envelope, chain FROM requests WHERE id = ?", (request,)
        )
        if not chain:
            return f"{ids}\n{envelope.decode()}"
        deltas = rows(
            "SELECT envelope FROM requests WHERE chat = ? AND id <= ? ORDER BY id DESC LIMIT ?",
            (self._chat, request, chain),
        )
        with self._database.failures():
            return unpacked([delta for (delta,) in reversed(deltas)])
