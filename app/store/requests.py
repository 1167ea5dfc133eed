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

from foldchat.folding.log.codec import decoder
from foldchat.folding.prompt.segments import Prompt, Segment

from .chat_file import ChatFile
from .envelopes import Emptier, filled, stored_texts
from .images import Images
from .packing import expanded, packed, unpacked

LONGEST_CHAIN = 50
_LISTED = "SELECT id, purpose, model, message, estimate FROM requests WHERE chat = ?"
_SEGMENT = decoder(Segment)


class SentInfo(NamedTuple):
    id: int
    purpose: str
    model: str
    message: int
    estimate: int


class Requests:
    def __init__(self, file: ChatFile) -> None:
        self._database, self._chat = file.database, file.id
        # Of the last request that was added, which the next one mostly repeats.
        self._segments: dict[Segment, tuple[int | None, Segment]] = {}  # its id, and as stored
        self._layouts: dict[int | None, str] = {}
        self._emptier = Emptier()

    def add(
        self, purpose: str, model: str, message: int, estimate: int, prompt: Prompt, sent: bytes
    ) -> None:
        database = self._database
        with database.transaction() as connection:
            known = self._segments
            segments = {s: known.get(s) or self._stored(connection, s) for s in prompt.segments}
            ids = [segments[segment][0] for segment in prompt.segments]
            # Slots are named after the texts as they will be read back.
            stored = Prompt(tuple(segments[segment][1] for segment in prompt.segments))
            texts = stored_texts(stored, Images(database))
            layout = (
                f"{json.dumps(ids)}\n{self._emptier.emptied(database.scrub(sent.decode()), texts)}"
            )
            last = connection.execute(
                "SELECT id, chain FROM requests WHERE chat = ? ORDER BY id DESC LIMIT 1",
                (self._chat,),
            ).fetchone()
            goes_on = last and 0 < last[1] < LONGEST_CHAIN
            chain, earlier = (last[1] + 1, self._layout(last[0])) if goes_on else (1, "")
            row = (self._chat, purpose, model, message, estimate, prompt.overhead)
            added = connection.execute(
                "INSERT INTO requests VALUES (NULL, ?, ?, ?, ?, ?, ?, '', ?, ?)",
                (*row, packed(layout, earlier), chain),
            )
        self._segments, self._layouts = segments, {added.lastrowid: layout}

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

    def _stored(self, connection: Connection, segment: Segment) -> tuple[int | None, Segment]:
        body = self._database.encoded(segment)
        stored = read if (read := _SEGMENT.decode(body)) != segment else segment
        key = (self._chat, blake2b(body, digest_size=16).digest())
        find = connection.execute("SELECT id FROM segments WHERE chat = ? AND hash = ?", key)
        if row := find.fetchone():
            return row[0], stored
        insert = "INSERT INTO segments (chat, hash, body) VALUES (?, ?, ?)"
        return connection.execute(insert, (*key, zlib.compress(body))).lastrowid, stored

    def _layout(self, request: int) -> str:
        if request in self._layouts:
            return self._layouts[request]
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
