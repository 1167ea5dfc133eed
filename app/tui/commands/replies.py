"""Commands on messages: retry, fork, copy, save, apply and revert."""

from pathlib import Path

from foldchat.folding.log.chat import Chat
from foldchat.folding.log.ids import Ref, message_ref
from foldchat.folding.planning import file_edits, manual
from foldchat.widgets.controls.listing import Option
from foldchat.widgets.plain.text import plural
from foldchat.widgets.plain.typed import Typed
from foldchat.widgets.transcript import code_blocks

from ...errors import FoldchatError
from ...store.chat_file import ChatFile
from ...writing import whole_file
from ..dialogs import choose, confirm, write
from .context import ChatContext, Context
from .control import MESSAGE
from .edits import apply_reply, block_options, put_back
from .table import Group, Id, Parameter, Text

command = Group("Messages")
REPLY = Id("MESSAGE", is_optional=True, kinds="m")  # left out, it is the last reply
BLOCK = Parameter("BLOCK", is_optional=True, pattern=r"[0-9]{1,6}")


@command("retry", "Ask for the last reply again")
async def retry(ui: ChatContext) -> None:
    await ui.leave()
    if ui.composer.text == manual.last_request(ui.session.chat).text:
        ui.composer.draft = Typed()
    ui.send_again()


@command("fork", "Branch a new chat at a message, or edit your own", MESSAGE, letter="f")
async def fork(ui: ChatContext, ref: Ref) -> str:
    await ui.leave()
    old, new = ui.session.file, forked(ui, manual.parse(ui.session.chat, ref, "m").number)
    await ui.switch_to(new)
    return f"This is a fork at {ref}, called {new.name}. The chat {old.name} is unchanged."


def forked(ui: Context, number: int) -> ChatFile:
    """Stored and open, with its draft."""
    from ...session.forking import fork

    file, chats = ui.session.file, ui.session.services.chats
    log, draft = fork(ui.session.chat, number)
    created = chats.create(f"{file.name[:150]}-fork", f"{file.title or file.name} (fork)", log)
    opened = chats.open(created.name)
    opened.save_draft(draft)
    return opened


@command("copy", "Copy the last reply, a message, or its nth code block", REPLY, BLOCK, letter="y")
async def copy(ui: Context, ref: str, block: str) -> str:
    ref, text = _text(ui.session.chat, ref)
    text = _block(ref, text, int(block)) if block else text
    ui.app.copy_to_clipboard(text)
    what = f"block {block} of {ref}" if block else ref
    return f"Copied {what}: {plural(len(text.splitlines()), 'line')}."


@command("code", "Choose a code block to copy", REPLY, letter="b", key="ctrl+y")
async def code(ui: Context, ref: str) -> str | None:
    block = await _chosen_block(ui, *_text(ui.session.chat, ref))
    return None if block is None else await copy(ui, ref, block)


@command("save", "Save a code block to a file", REPLY, BLOCK, Text("PATH", is_optional=True))
async def save(ui: Context, ref: str, block: str, name: str) -> str | None:
    ref, text = _text(ui.session.chat, ref)
    if (chosen := block or await _chosen_block(ui, ref, text)) is None:
        return None
    text = _block(ref, text, int(chosen)) + "\n" if chosen else text
    name = name or await write(ui.app, "Save it as") or ""
    return await save_as(ui, name, text, private=not chosen) if name else None


@command("apply", "Write a reply's code to its file, once you have seen the diff", REPLY, BLOCK)
async def apply(ui: Context, ref: str, block: str) -> str | None:
    return await apply_reply(ui, *_text(ui.session.chat, ref), block)


@command("revert", "Put a file back as it was before an edit", Id("STEP", True, kinds="m"))
async def revert(ui: Context, ref: str) -> str:
    file_edits.revert(ui.session.chat, ref)  # a refusal must not stop a run
    await ui.leave()
    return await put_back(ui, file_edits.revert(ui.session.chat, ref))


@command("editor", "Write the draft in $EDITOR", key="ctrl+g")
async def editor(ui: ChatContext) -> None:
    from ..terminal.desktop import edit

    ui.save_draft()
    # A paste stays an item: spelled out, its ! and @ lines would count as typed.
    ui.composer.draft = Typed(edit(ui.app, ui.composer.text))
    ui.composer.focus()


def _text(chat: Chat, ref: str) -> tuple[Ref, str]:
    """The id that is meant, and its text."""
    replies = (message_ref(m.id) for m in reversed(chat.messages) if m.role == "assistant")
    if not (ref := ref or next(replies, "")):
        raise FoldchatError("There is no reply yet.")
    found = manual.parse(chat, ref, "m")
    return found, chat.message(found.number).as_shown().parts[found.part].text


def _block(ref: str, text: str, number: int) -> str:
    blocks = code_blocks(text)
    if not 1 <= number <= len(blocks):
        raise FoldchatError(f"{ref} has {plural(len(blocks), 'code block')}.")
    return blocks[number - 1].code


async def _chosen_block(ui: Context, ref: str, text: str) -> str | None:
    """Its number, or "" for the whole message. It asks only if there are several."""
    blocks = code_blocks(text)
    if len(blocks) <= 1:
        return "1" if blocks else ""
    options = [*block_options(blocks), Option("", "The whole message")]
    return await choose(ui.app, f"Code in {ref}", options)


async def save_as(ui: Context, name: str, text: str, *, private: bool = False) -> str | None:
    """A leading @ is allowed, since that is what completes a path.

    A chat's text is `private`, for the user alone to read. Code is not, and never keeps a mask.
    """
    try:
        path = ui.session.services.save_folder / Path(name.strip().removeprefix("@")).expanduser()
        if not private:
            old = path.read_text("utf-8", "replace") if path.is_file() else ""
            text = ui.session.services.gate.unmask(text, old, path.name)
        if path.is_file() and not await confirm(ui.app, "This file exists", name, "replace it"):
            return None
        path.parent.mkdir(parents=True, exist_ok=True)
        with whole_file(path, private=private) as file:
            file.write(text.encode())
    except (OSError, ValueError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise FoldchatError(f"Cannot save {name}: {cause}.") from None
    return f"Saved {plural(len(text.splitlines()), 'line')} to {path}."
