"""The list of chats: finding, creating, renaming, deleting and searching them."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from foldchat.folding.log.codec import encode
from foldchat.folding.log.events import Action, Message
from foldchat.widgets.plain.text import plural

from ..errors import FoldchatError
from .chat_file import POSTPONED, ChatFile, InUse, insert_actions, read_log
from .database import Database
from .images import insert_images

LONGEST_NAME = 200
MOST_CANDIDATES = 8
_COLUMNS = "id, name, title, updated, messages"


class ChatInfo(NamedTuple):
    id: int
    name: str
    title: str
    updated: float
    messages: int


class Hit(NamedTuple):
    """`message` is 0 when only the chat's name or title matches."""

    chat: ChatInfo
    message: int
    snippet: str


class Chats:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.plan: Callable[[Sequence[Action]], list[Action]] = list  # finishes a postponed log

    def listed(self) -> list[ChatInfo]:
        """Latest first, without those that were opened and never named or used."""
        return self._where("named OR messages")

    def find(self, name: str) -> ChatInfo | None:
        return next(iter(self._where("name = ?", _checked(name))), None)

    def get(self, name: str) -> ChatInfo:
        if not (found := self.find(name)):
            raise FoldchatError(f"There is no chat called {name!r}. `foldchat chats` lists them.")
        return found

    def meant(self, words: str) -> ChatInfo | None:
        """The chat with this name, or else the only one with this title."""
        wanted = _title_key(words)
        if _is_name(" ".join(words.split())) and (named := self.find(words)):
            return named
        titled = [chat for chat in self.listed() if wanted and _title_key(chat.title) == wanted]
        if len(titled) > 1:
            raise FoldchatError(_which_of(titled))
        return titled[0] if titled else self.find(words)  # which refuses what cannot be a name

    def chosen(self, words: str) -> ChatInfo:
        """As `meant`, for a command that creates none."""
        return self.meant(words) or self.get(words)

    def imported(self, fingerprint: str) -> list[ChatInfo]:
        return self._where("fingerprint = ?", fingerprint)

    def matching(self, pattern: str) -> list[ChatInfo]:
        """By their fingerprints, with * for any text."""
        return self._where("fingerprint GLOB ?", pattern)

    def next_name(self) -> str:
        [(last,)] = self.database.rows("SELECT coalesce(max(seq), 0) FROM sqlite_sequence")
        return self.free_name(f"chat-{last + 1}")

    def free_name(self, wanted: str) -> str:
        name, number = wanted, 1
        while self.find(name):
            number += 1
            name = f"{wanted}-{number}"
        return name

    def create(
        self,
        name: str | None = None,
        title: str = "",
        log: Sequence[Action] = (),
        fingerprint: str | None = None,
        images: Mapping[str, bytes] | None = None,
    ) -> ChatInfo:
        """All of it is stored, or none. If `name` is taken, a number is added to it."""
        with self.database.transaction() as connection:
            free = self.free_name(_checked(name)) if name is not None else self.next_name()
            created = connection.execute(
                "INSERT INTO chats (name, named, title, updated, fingerprint) "
                "VALUES (?, ?, ?, ?, ?)",
                (free, name is not None, self.database.scrub(title), time.time(), fingerprint),
            )
            insert_actions(self.database, created.lastrowid or 0, 0, log)
            insert_images(connection, created.lastrowid or 0, log, images or {})
        return self.get(free)

    def open(self, name: str | None = None) -> ChatFile:
        """Opens a chat for writing, and creates it if it is unknown. No name gives an empty one."""
        if name is not None:
            self.database.write(
                "INSERT INTO chats (name, named, title, updated) SELECT ?, 1, '', ? "
                "WHERE NOT EXISTS (SELECT * FROM chats WHERE name = ?)",
                (_checked(name), time.time(), _checked(name)),
            )
            return self._planned(self.get(name))
        while True:
            with suppress(InUse):  # a starting app took it up as an unused one
                return self._opened(self.create())

    def open_unused(self) -> ChatFile:
        """Takes up a chat that was left with no message, since it may hold a draft."""
        for info in self._where("NOT named AND NOT messages"):
            with suppress(InUse):
                return self._opened(info)
        return self.open()

    def log(self, info: ChatInfo) -> list[Action]:
        """For reading only, so it works while another instance has the chat open."""
        log = read_log(self.database, info.id)
        return self.plan(log) if log[:1] == [POSTPONED] else log

    def is_postponed(self, info: ChatInfo) -> bool:
        query = "SELECT body FROM actions WHERE chat = ? AND number = 0"
        return self.database.rows(query, (info.id,)) == [(encode(POSTPONED),)]

    def rename(self, info: ChatInfo, name: str) -> None:
        with self.database.transaction() as connection:
            if (other := self.find(name)) and other.id != info.id:
                raise FoldchatError(f"Another chat is called {other.name!r}. Choose another name.")
            connection.execute(
                "UPDATE chats SET name = :name, title = :name, named = 1 WHERE id = :id",
                {"name": _checked(name), "id": info.id},
            )

    def delete(self, info: ChatInfo) -> None:
        self._opened(info).delete()

    def search(self, query: str) -> Iterator[Hit]:
        return (hit for info in self.listed() for hit in self.search_in(info, query))

    def search_in(self, info: ChatInfo, query: str, most: int = 3) -> list[Hit]:
        """Its latest messages that hold every word, in any letter case.

        It reads the text itself rather than an index, so any substring is found, in any script.
        """
        words = query.casefold().split()
        hits = [
            Hit(info, message.id, _snippet(text, words[0]))
            for action in (read_log(self.database, info.id) if words else ())
            for message in action.events
            if isinstance(message, Message)
            and _holds(message.content, words)  # first, since it is the cheaper test
            and _holds(text := message.as_shown().content, words)
        ]
        if not hits and _holds(f"{info.name} {info.title}", words):
            return [Hit(info, 0, "")]
        return hits[-most:]

    def _opened(self, info: ChatInfo) -> ChatFile:
        return ChatFile(self.database, info.id, info.name)

    def _planned(self, info: ChatInfo) -> ChatFile:
        file = self._opened(info)
        try:
            if self.is_postponed(info):
                file.replace_postponed(self.plan(file.load()))
        except BaseException:
            file.close()
            raise
        return file

    def _where(self, condition: str, *values: object) -> list[ChatInfo]:
        query = f"SELECT {_COLUMNS} FROM chats WHERE {condition} ORDER BY updated DESC, id DESC"
        return [ChatInfo(*row) for row in self.database.rows(query, values)]


def _checked(name: str) -> str:
    name = " ".join(name.split())
    if not _is_name(name):
        raise FoldchatError(f"A chat's name takes 1 to {LONGEST_NAME} printable characters.")
    return name


def _is_name(text: str) -> bool:
    return 0 < len(text) <= LONGEST_NAME and text.isprintable()


def _title_key(title: str) -> str:
    return " ".join(title.casefold().split())


def _which_of(chats: Sequence[ChatInfo]) -> str:
    listed = [
        f"{chat.name} ({plural(chat.messages, 'message')}, "
        f"{datetime.fromtimestamp(chat.updated):%Y-%m-%d %H:%M})"
        for chat in chats[:MOST_CANDIDATES]
    ]
    if more := len(chats) - len(listed):
        listed.append(f"and {more:,} more, which `foldchat chats` lists")
    return f"{len(chats):,} chats have that title. Give one's name: {'; '.join(listed)}."


def _holds(text: str, words: Sequence[str]) -> bool:
    folded = text.casefold()
    return all(word in folded for word in words)


def _snippet(text: str, word: str) -> str:
    start = max(0, text.lower().find(word) - 30)
    return ("…" if start else "") + " ".join(text[start : start + 120].split())
