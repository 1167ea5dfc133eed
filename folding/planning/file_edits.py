"""The record of files that the user changed by `/apply`, or put back. No file is touched here."""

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


def revert(chat: Chat, typed: str = "") -> Reversal:
    """Of the newest edit that stands: of all, of one message, or of one step."""
    ref = manual.parse(chat, typed, "m") if typed else None
    reverted = chat.reverted
    for number in reversed(range(len(chat.log))):
        action = chat.log[number]
        is_applied = action.kind == "apply" and _edited(action) and number not in chat.undone
        if is_applied and ref in (None, action.ref):
            return _undoing(chat, number)
        for step, part in _steps([action]):
            if part.edit and step not in reverted and _is_within(step, ref):
                return _of_step(step, part, "revert")
    if ref in reverted:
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


def _commands(steps: Iterable[tuple[Ref, Part]]) -> str:
    """Says that the commands among these steps cannot be undone. Empty if none ran."""
    ran = [
        (step, part.summary.partition(" · ")[0] or "a command")
        for step, part in steps
        if part.call and part.call.name == "run_command" and not part.summary.endswith(_NOT_RUN)
    ]
    if not ran:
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
