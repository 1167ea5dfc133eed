"""Commands on all of a chat's edits at once: showing them, and going back to before them."""

import asyncio

from foldchat.folding.log.chat import Chat
from foldchat.folding.log.ids import Ref, message_ref
from foldchat.folding.planning import file_edits
from foldchat.widgets.plain.text import one_line

from ...errors import FoldchatError
from .context import ChatContext, Context
from .replies import forked
from .table import Group, Id

command = Group("Messages")


@command("diff", "Show what this chat has changed, file by file")
async def diff(ui: Context) -> str | None:
    from ...workspace.editing.history import net_diffs
    from ..dialogs.changes import Changes, total

    chat, gate = ui.session.chat, ui.session.services.gate
    ran = file_edits.commands(chat)
    files = await asyncio.to_thread(net_diffs, file_edits.standing(chat), gate)
    if not (files or ran):
        return "No file has a change from this chat."
    title = f"Changed by this chat: {total(files)}" if files else "No edit of this chat stands"
    caveat = "These ran too, and what they changed is not shown:"
    await ui.app.push_screen_wait(Changes(title, "", files, ran, caveat))
    return None


@command(
    "rewind",
    "Put back every edit since a message of yours, and go on from there",
    Id("MESSAGE", is_optional=True, pattern=".*", kinds="m"),
)
async def rewind(ui: ChatContext, typed: str) -> str:
    from ...workspace.editing import edits, history
    from ..dialogs.changes import Rewinding, total

    session, chat = ui.session, ui.session.chat
    _refuse_a_run(ui)
    ref = _request(chat, Ref(typed), ui.panes.selected or ui.panes.transcript.cursor or "")
    standing, ran = file_edits.standing(chat, ref.number), file_edits.commands(chat, ref.number)
    try:
        found = await asyncio.to_thread(history.rewind, standing, session.services.gate)
    except FoldchatError as error:
        way_out = f"/fork {ref} goes back and leaves the files as they are."
        raise FoldchatError(f"Nothing was rewound. {error} {way_out}") from None
    does = f"Puts back {total(found.diffs)}" if found.diffs else "Changes no file"
    said = one_line(chat.message(ref.number).text)
    text = f"{does}, and goes on in a fork from:\n“{said[:70]}{'…' * (len(said) > 70)}”"
    caveat = "What these changed cannot be undone:"
    question = Rewinding(f"Rewind to {ref}?", text, found.diffs, ran, caveat)
    if not await ui.app.push_screen_wait(question):
        return "Nothing was rewound."
    _refuse_a_run(ui)
    if file_edits.standing(chat, ref.number) != standing:
        raise FoldchatError("The chat went on while the diff was shown. Nothing was rewound.")
    # The fork comes first: if the store is full, no file has been touched.
    fork, chats = forked(ui, ref.number), session.services.chats
    try:
        await edits.write(*found.rewrites)
        session.keep(*found.actions)
    except FoldchatError:
        fork.close()
        chats.delete(chats.get(fork.name))
        ui.show()
        raise
    await ui.switch_to(fork)
    done = f"Put back {total(found.diffs)}. " if found.diffs else ""
    names = list(dict.fromkeys(f"“{one_line(text)}”" for _, text in ran))
    more = f" and {len(names) - 3} more" if len(names) > 3 else ""
    left = f" Not undone: {', '.join(names[:3])}{more}." if names else ""
    return f"{done}This is {fork.name}, a fork of {session.file.name} at {ref}.{left}"


def _refuse_a_run(ui: Context) -> None:
    if ui.arriving:
        raise FoldchatError("A run is under way, so nothing was rewound. Stop it first, with Esc.")


def _request(chat: Chat, typed: Ref, selected: str) -> Ref:
    """The message of the user's that is meant: as typed, of the selected row, or the last."""
    chosen = typed or Ref(selected.partition(":")[0])
    last = chosen.number if chosen.kind == "m" and chat.has(chosen) else len(chat.messages)
    own = (message.id for message in reversed(chat.messages[:last]) if message.role == "user")
    if not (number := next(own, 0)):
        raise FoldchatError("There is no message of yours to rewind to.")
    if typed and typed.number != number:
        ref = message_ref(number)
        raise FoldchatError(f"{typed} is the model's. /rewind {ref} goes back to your message.")
    return message_ref(number)
