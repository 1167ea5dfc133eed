"""The edits of a chat that stand, and the record of putting one back. No file is touched here."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ..log.chat import Chat
from ..log.events import Action, Edit, Edited, Event, Kind, Message, Part
from ..log.ids import Ref, message_ref
from . import manual
from .manual import Refused

_NOT_RUN = (" · declined", " · not run")  # how the row of such a call ends


class Reversal(NamedTuple):
    """An edit to put back, and the action to record once that is done."""

    edit: Edit
    action: Action
    diff: str = ""  # of the edit, if a step made it
    caveat: str = ""  # for the user: what this leaves as it is

    def done(self, written: Edit) -> Action:
        """With the change as it was written, so that it can be found and undone in its turn."""
        *others, edited = self.action.events
        assert isinstance(edited, Edited)
        return replace(self.action, events=(*others, replace(edited, edit=written)))


def applied(reply: Ref, edit: Edit) -> Action:
    note = f"[The user applied your code to {edit.path}.]"
    return Action((Edited(edit, reply, note),), "apply", "by hand", reply, (edit.path,), by="user")


def standing(chat: Chat, since: int = 1) -> list[Reversal]:
    """What puts back each edit that was made since a message, in the order they were written."""
    found: dict[Ref | int, Reversal] = {}
    for number in range(_start(chat, since), len(chat.log)):
        action = chat.log[number]
        if (edited := _edited(action)) and number not in chat.undone:
            if action.kind == "apply":
                found[number] = _undoing(chat, number)
            elif action.kind == "undo" and edited.source in found:  # it was made again here
                found[edited.source] = found.pop(edited.source)._replace(edit=edited.edit)
        for step, part in reversed([*_steps([action])]):
            if part.edit and step not in chat.reverted:
                found[step] = _of_step(step, part, "revert")
    return list(found.values())


def commands(chat: Chat, since: int = 1) -> list[tuple[Ref, str]]:
    """What ran since a message and left no record of its changes: the user's own `!` lines too."""
    return _ran(_steps(chat.log[_start(chat, since) :]), own=True)[::-1]


def _start(chat: Chat, message: int) -> int:
    return next((n for n, action in enumerate(chat.log) if action.adds(message)), len(chat.log))


def revert(chat: Chat, typed: str = "") -> Reversal:
    """Of the newest edit that stands: of all, of one message, or of one step."""
    ref = manual.parse(chat, typed, "m") if typed else None
    for reversal in reversed(standing(chat)):
        if _is_within(reversal.action.ref, ref):
            return reversal
    if ref in chat.reverted:
        raise Refused(f"{ref} was put back already.")
    caveat = _commands(each for each in _steps(chat.log) if _is_within(each[0], ref))
    raise Refused(f"{ref or 'This chat'} has no edit to put back. {caveat}".strip())


def undo(chat: Chat, number: int | None = None, *, is_running: bool = False) -> Action | Reversal:
    """As `manual.undo`, but the edits of the last turn count too, and no command is passed over.

    They come before what was decided automatically in that turn, such as filing its reply.
    `is_running` says that the model may be changing files in a step that the log lacks yet.
    """
    if number is None:
        log, reverted = chat.log, chat.reverted
        backwards = range(len(log) - 1, -1, -1)
        turn = next((n for n in backwards if any(map(_is_request, log[n].events))), 0)
        number = next((n for n in backwards if manual.can_undo(chat, n)), -1)
        own = (n for n in range(number, turn, -1) if log[n].by == "user")
        start = next((n for n in own if manual.can_undo(chat, n)), turn)
        caveat = _commands(_steps(log[min(start, number) + 1 :]))
        for step, part in _steps(log[start:]):
            if part.edit and step not in reverted:
                ran = _commands(_steps(log[start:]))
                return _of_step(step, part, "undo_edit")._replace(caveat=ran)
        if caveat:
            raise Refused(f"{caveat} Nothing was undone. To undo a decision, select it in the log.")
        if is_running and 0 <= number < turn and log[number].by == "user":
            raise Refused("A run is under way, so nothing was undone. Stop it first.")
    action = manual.undo(chat, number)
    return _undoing(chat, number) if _edited(chat.log[number]) else action


def _is_request(event: Event) -> bool:
    return isinstance(event, Message) and event.role == "user"


def _is_within(step: Ref, ref: Ref | None) -> bool:
    return ref in (None, step, message_ref(step.number))


def _steps(log: Sequence[Action]) -> Iterator[tuple[Ref, Part]]:
    """Newest first."""
    events = (event for action in reversed(log) for event in reversed(action.events))
    for message in (event for event in events if isinstance(event, Message)):
        for index in reversed(range(1, len(message.parts))):
            yield message_ref(message.id, index), message.parts[index]


def _ran(steps: Iterable[tuple[Ref, Part]], *, own: bool = False) -> list[tuple[Ref, str]]:
    """Commands, and calls of MCP servers, whose tools are named SERVER__tool."""
    ran = []
    for step, part in steps:
        name = part.call.name if part.call else ""
        if (name == "run_command" or "__" in name) and not part.summary.endswith(_NOT_RUN):
            ran.append((step, part.summary.partition(" · ")[0] or name))
        elif own and part.kind == "output" and part.name.startswith("$ "):
            ran.append((step, part.name[2:]))
    return ran


def _commands(steps: Iterable[tuple[Ref, Part]]) -> str:
    """Says that the commands among these steps cannot be undone. Empty if none ran."""
    if not (ran := _ran(steps)):
        return ""
    more = f", and {len(ran) - 1} more" if len(ran) > 1 else ""
    return f"What a command changed cannot be undone: {ran[0][0]} ran “{ran[0][1]}”{more}."


def _edited(action: Action) -> Edited | None:
    return next((event for event in action.events if isinstance(event, Edited)), None)


def _of_step(step: Ref, part: Part, kind: Kind) -> Reversal:
    edit = part.edit
    assert edit
    note = f"[The user undid your edit of {edit.path} in {step}. {_now(edit)}]"
    event = Edited(edit.reversed, step, note)
    action = Action((event,), kind, "by hand", step, (edit.path,), by="user")
    return Reversal(edit, action, part.diff)


def _undoing(chat: Chat, number: int) -> Reversal:
    action, done = manual.undo(chat, number), _edited(chat.log[number])
    assert done
    note = f"[The user undid their last change to {done.edit.path}. {_now(done.edit)}]"
    event = Edited(done.edit.reversed, done.source, note)
    return Reversal(done.edit, replace(action, events=(*action.events, event)))


def _now(undone: Edit) -> str:
    return "The file is removed." if undone.old is None else "Read it before you change it again."
