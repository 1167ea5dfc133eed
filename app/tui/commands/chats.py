"""Commands on whole chats, and the picker that searches, opens, renames and deletes them."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from textual.binding import Binding

from foldchat.folding.log.ids import message_ref
from foldchat.widgets.controls.listing import Option
from foldchat.widgets.plain.text import plural

from ...errors import FoldchatError
from ...session.session import Session
from ...store.chats import ChatInfo
from ..dialogs.basic import confirm, write
from ..dialogs.picker import Picker
from .context import ChatContext, Context
from .replies import save_as
from .table import Group, Text

command = Group("Chats")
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


@command("chats", "Search, open, rename or delete", Text("WORDS", is_optional=True), key="ctrl+o")
async def chats(ui: ChatContext, query: str) -> None:
    chosen = await ui.app.push_screen_wait(picker := ChatPicker(ui.session, query))
    if chosen is None:
        ui.show()  # it may have a new name
        return
    number, _, name = chosen.partition(" ")
    await chat(ui, "" if chosen == NEW else name)
    if number not in (NEW, "0"):
        ui.panes.reveal(message_ref(int(number)), picker.input.value.split()[0])


@command("chat", "Open a new chat, or one by name or title", Text("NAME", is_optional=True))
async def chat(ui: ChatContext, name: str) -> None:
    store = ui.session.services.chats
    found = store.meant(name) if name else None
    if not found or found.id != ui.session.file.id:
        await ui.switch_to(store.open(found.name if found else name or None), is_new=not found)


@command("name", "Rename this chat", Text("NAME", initial=lambda ui: ui.session.file.title))
async def name(ui: Context, name: str) -> str:
    file, store = ui.session.file, ui.session.services.chats
    store.rename(store.get(file.name), name)
    file.name = store.get(name).name
    ui.show()
    return f"This chat is now called {file.name}."


@command("export", "Write this chat to a .md or .json file", Text("PATH"))
async def export(ui: Context, name: str) -> str | None:
    from ...transfer.exporting import exported

    file = ui.session.file
    is_json = Path(name).suffix.lower() == ".json"
    chat, images = ui.session.chat, ui.session.services.images
    text = exported(file.title or file.name, chat, "json" if is_json else "md", images)
    return await save_as(ui, name, ui.session.services.gate.without_keys(text), private=True)


@command("quit", "Quit. The draft is kept", key="ctrl+q")
async def quit(ui: Context) -> None:
    await ui.app.run_action("quit")
