"""Commands on whole chats."""

from pathlib import Path

from foldchat.folding.log.ids import message_ref

from .context import ChatContext, Context
from .replies import save_as
from .table import Group, Text

command = Group("Chats")


@command("chats", "Search, open, rename or delete", Text("WORDS", is_optional=True), key="ctrl+o")
async def chats(ui: ChatContext, query: str) -> None:
    from ..dialogs.chats import NEW, ChatPicker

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
