"""Finding digests in other chats. It happens only when the user asks."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from foldchat.folding.log.chat import Chat
from foldchat.folding.log.events import Action, State
from foldchat.folding.planning import manual
from foldchat.folding.prompt.digests import digest_text, sent_title
from foldchat.folding.selection.render import fold

from ..store.chats import ChatInfo
from .session import Session

MOST_FOUND = 10


class Digest(NamedTuple):
    chat: str
    title: str
    gist: str
    note: str


class Lender:
    """Works on copies in memory, so a task that never folded gets a digest and stays as it is."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._chats: dict[int, Chat] = {}

    def lenders(self) -> list[ChatInfo]:
        listed = self._session.services.chats.listed()
        return [info for info in listed if info.id != self._session.file.id]

    def digests(self, info: ChatInfo, query: str) -> Iterator[Digest]:
        """Of the tasks that hold the words; if only the chat's name does, of its latest."""
        if hits := self._session.services.chats.search_in(info, query, MOST_FOUND):
            chat = self._chat(info)
            tasks = [
                chat.task_of(hit.message) for hit in hits if hit.message
            ] or chat.tasks.of_messages
            for task in islice(dict.fromkeys(reversed(tasks)), MOST_FOUND):
                if digest := self._digest(info, chat, task):
                    yield digest

    def _chat(self, info: ChatInfo) -> Chat:
        chat = self._chats.get(info.id)
        if chat is None or len(chat.messages) < info.messages:
            chat = self._chats[info.id] = Chat(self._session.services.chats.log(info))
        return chat

    def _digest(self, info: ChatInfo, chat: Chat, task: int) -> Digest | None:
        setup = self._session.setup
        if rest := [
            number for number in chat.tasks.members(task) if number not in chat.folds.digested
        ]:
            state: State = "closed" if chat.tasks[task].state == "closed" else "suspended"
            chat.record(Action((fold(chat, task, rest, setup, state),)))
        # Its first line holds ids, which mean something else in this chat.
        body = digest_text(chat, task, manual.digested(chat, task), setup.policy).partition("\n")[2]
        title = sent_title(chat, task) or "Untitled"
        note = f"From another chat: {title}\n{body}"
        return Digest(info.name, title, body[:200], note) if body else None
