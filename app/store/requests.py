"""Sent requests, kept as references to their segments, so history is not stored at each turn."""

import json
from hashlib import blake2b
from typing import NamedTuple

from foldchat.folding.log.codec import decoder
from foldchat.folding.prompt.segments import Prompt, Segment

from .chat_file import ChatFile
from .envelopes import emptied, filled, stored_texts
from .images import Images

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

    def add(
        self, purpose: str, model: str, message: int, estimate: int, prompt: Prompt, sent: bytes
    ) -> None:
        database = self._database
        envelope = emptied(sent, stored_texts(prompt, Images(database)))
        envelope = database.scrub(envelope.decode()).encode()
        with self._database.transaction() as connection:
            ids = []
            for body in map(database.encoded, prompt.segments):
                key = (self._chat, blake2b(body, digest_size=16).digest())
                find = connection.execute(
                    "SELECT id FROM segments WHERE chat = ? AND hash = ?", key
                )
                if row := find.fetchone():
                    ids.append(row[0])
                else:
                    insert = "INSERT INTO segments (chat, hash, body) VALUES (?, ?, ?)"
                    ids.append(connection.execute(insert, (*key, body)).lastrowid)
            row = (purpose, model, message, estimate, prompt.overhead, json.dumps(ids), envelope)
            connection.execute(
                "INSERT INTO requests VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", (self._chat, *row)
            )

    def listed(self) -> list[SentInfo]:
        """Oldest first."""
        query = (
            "SELECT id, purpose, model, message, estimate FROM requests WHERE chat = ? ORDER BY id"
        )
        return [SentInfo(*row) for row in self._database.rows(query, (self._chat,))]

    def last_turn(self) -> SentInfo | None:
        rows = self._database.rows(
            "SELECT id, purpose, model, message, estimate FROM requests "
            "WHERE chat = ? AND purpose != 'helper' ORDER BY id DESC LIMIT 1",
            (self._chat,),
        )
        return SentInfo(*rows[0]) if rows else None

    def read(self, sent: SentInfo) -> tuple[Prompt, bytes]:
        """The prompt, and the body exactly as it was sent."""
        prompt = self.prompt(sent)
        [(envelope,)] = self._database.rows(
            "SELECT envelope FROM requests WHERE id = ?", (sent.id,)
        )
        return prompt, filled(envelope, stored_texts(prompt, Images(self._database)))

    def prompt(self, sent: SentInfo) -> Prompt:
        rows = self._database.rows
        [(overhead, ids)] = rows("SELECT overhead, segments FROM requests WHERE id = ?", (sent.id,))
        found = rows(
            "SELECT body FROM json_each(?) AS wanted JOIN segments ON segments.id = wanted.value "
            "ORDER BY wanted.key",
            (ids,),
        )
        with self._database.failures():
            return Prompt(tuple(_SEGMENT.decode(body) for (body,) in found), overhead)
