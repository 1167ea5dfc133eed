"""Commands on all of a chat's edits at once: showing them, and going back to before them."""

import asyncio
from collections.abc import Iterator
from itertools import islice

from foldchat.folding.log.chat import Chat
from foldchat.folding.log.ids import NO_REF, Ref, message_ref
from foldchat.folding.planning import file_edits
from foldchat.widgets.controls.completions import Completion
from foldchat.widgets.plain.text import one_line
from foldchat.widgets.views.labels import describe

from ...errors import FoldchatError
from .context import ChatContext, Context
from .replies import forked
from .table import MOST_COMPLETIONS, Group, Id


def _request(chat: Chat, number: int) -> Ref:
    """The user's last message up to this one."""
    own = (message.id for message in reversed(chat.messages[:number]) if message.role == "user")
    return next(map(message_ref, own), NO_REF)


class _Own(Id, frozen=True):
    """A message of the user's. The row of a reply stands for the message that it answers."""

    def options(self, ui: Context, start: str) -> Iterator[Completion]:
        chat = ui.session.chat
        own = (message_ref(m.id) for m in reversed(chat.messages) if m.role == "user")
        found = islice((ref for ref in own if ref.startswith(start.lower())), MOST_COMPLETIONS)
        return (Completion(ref, describe(chat, ref)) for ref in found)

    def checked(self, ui: Context, value: str) -> str:
        ref = Ref(super().checked(ui, value))
        if (own := _request(ui.session.chat, ref.number)) and own.number != ref.number:
            raise FoldchatError(f"{ref} is the model's. /rewind {own} goes back to your message.")
        return own

    def of_row(self, chat: Chat, selected: Ref) -> str:
        return _request(chat, selected.number) if selected.kind == "m" else ""


command = Group("Messages")
OWN = _Own("MESSAGE", is_optional=True, pattern=".*", kinds="m")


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


@command("rewind", "Put back every edit since a message of yours, and go on from there", OWN)
async def rewind(ui: ChatContext, typed: str) -> str:
    from ...workspace.editing import edits, history
    from ..dialogs.changes import Rewinding, total

    session, chat = ui.session, ui.session.chat
    _refuse_a_run(ui)
    selected = Ref(ui.panes.transcript.cursor_in_view.partition(":")[0])
    if not (ref := Ref(typed or OWN.of_row(chat, selected) or _request(chat, len(chat.messages)))):
        raise FoldchatError("There is no message of yours to rewind to.")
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
    fork.touch()  # or --continue would open the chat that was left
    await ui.switch_to(fork)
    done = f"Put back {total(found.diffs)}. " if found.diffs else ""
    names = list(dict.fromkeys(f"“{one_line(text)}”" for _, text in ran))
    more = f" and {len(names) - 3} more" if len(names) > 3 else ""
    left = f" Not undone: {', '.join(names[:3])}{more}." if names else ""
    return f"{done}This is {fork.name}, a fork of {session.file.name} at {ref}.{left}"


def _refuse_a_run(ui: Context) -> None:
    if ui.arriving:
        raise FoldchatError("A run is under way, so nothing was rewound. Stop it first, with Esc.")
