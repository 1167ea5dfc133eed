"""The picker that searches, opens, renames and deletes chats."""

from collections.abc import Iterator
from datetime import datetime

from textual.binding import Binding

from foldchat.folding.log.ids import message_ref
from foldchat.widgets.controls.listing import Option
from foldchat.widgets.plain.text import plural

from ...errors import FoldchatError
from ...session.session import Session
from ...store.chats import ChatInfo
from . import confirm, write
from .picker import Picker

NEW = "new"


class ChatPicker(Picker):
    """Answers NEW, or the number of the message that was found, a space and the chat's name."""

    BINDINGS = [
        Binding("f2", "change('rename')", "Rename", id="chats.rename"),
        Binding("f8", "change('delete')", "Delete", id="chats.delete"),
    ]

    def __init__(self, session: Session, query: str = "") -> None:
        super().__init__("Chats", self._found, query=query, prompt="Search all messages")
        self._session, self._chats = session, session.services.chats

    def _found(self, query: str) -> Iterator[Option | None]:
        if not query.strip():
            yield Option(NEW, "+ New chat")
        for chat in self._chats.listed():
            yield None
            when = f"{datetime.fromtimestamp(chat.updated):%d %b %H:%M}"
            side = "open now" if chat.id == self._session.file.id else when
            about = f"{chat.name} · {plural(chat.messages, 'message')}"
            for _, message, snippet in self._chats.search_in(chat, query):
                hint = f"{message_ref(message)} {snippet}" if message else about
                yield Option(f"{message} {chat.name}", (chat.title or chat.name)[:40], hint, side)

    def action_change(self, how: str) -> None:
        if (option := self.list.chosen) and option.value != NEW:
            self.run_worker(self._change(how, option.value.partition(" ")[2]))

    async def _change(self, how: str, name: str) -> None:
        try:
            change = self._rename if how == "rename" else self._delete
            await change(self._chats.get(name))
            self.note.show()
        except FoldchatError as error:
            self.note.show((str(error), "error"))
        await self.fill()

    async def _rename(self, chat: ChatInfo) -> None:
        if name := await write(self.app, "Rename the chat", chat.title or chat.name):
            self._chats.rename(chat, name)
            if chat.id == self._session.file.id:
                self._session.file.name = self._chats.get(name).name

    async def _delete(self, chat: ChatInfo) -> None:
        if chat.id == self._session.file.id:
            raise FoldchatError("This chat is open. Open another first, then delete this one.")
        what = f"{chat.title or chat.name}, with its {plural(chat.messages, 'message')}."
        warning = f"{what} This cannot be undone."
        if await confirm(self.app, "Delete this chat?", warning, "delete it"):
            self._chats.delete(chat)
