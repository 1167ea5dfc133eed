"""A chat: its log, and the state that the log reduces to."""

from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any, TypeVar, assert_never

from msgspec.structs import replace

from . import events as e
from .folds import Caution, Folds, Rules
from .ids import Ref, message_ref, task_ref
from .index import Index
from .messages import Messages
from .tasks import Origin, Tasks

T = TypeVar("T")
_ORIGINS: dict[str, Origin] = {
    "engine": "guess",
    "model": "model",
    "helper": "model",
    "user": "user",
}
# Fields that grow with the chat, and that only a reply or a call changes.
_NOT_PLANNED = ("log", "calls", "notes", "titled")
_LEAVE_DIGESTS = {
    *(e.Message, e.Called, e.Recalled, e.Kept, e.Shortened),
    *(e.Switched, e.Settled, e.Renamed, e.Rewritten, e.Displaced),
}


class Chat:
    """Changed only by `record`, which hands each event to the part that it concerns."""

    def __init__(self, log: Iterable[e.Action] = ()) -> None:
        self.log = list(log)
        self.index = Index()
        self._reduce()

    def record(self, action: e.Action) -> None:
        self.log.append(action)
        if action.undoes is not None:
            self._reduce()
            return
        self._take(action)

    def copy(self) -> "Chat":
        """Cheap, since every container holds frozen values. The two share the index."""
        return _copied(self, (list, dict, set, Folds))

    def for_planning(self) -> "Chat":
        """A copy to add a draft to. It has no log, and shares what no plan changes."""
        twin = _copied(self, (list, dict, set, Folds), _NOT_PLANNED)
        twin.log = []
        return twin

    def sketch(self) -> "Chat":
        """A copy to try folds on. It shares the lists too, which no fold changes."""
        twin = _copied(self, (dict, Folds), _NOT_PLANNED)
        twin.log = []
        return twin

    def message(self, number: int) -> e.Message:
        return self.messages[number - 1]

    def task_of(self, number: int) -> int:
        return self.tasks.of_messages[number - 1]

    @property
    def focus(self) -> int:
        """The task that is sent alone, or 0."""
        wanted = self.settings.get("focus")
        return self.tasks.current if wanted and wanted == task_ref(self.tasks.current) else 0

    def fold_count(self) -> int:
        """The entries of the fold log that folded something and were not undone."""
        standing = (action for number, action in enumerate(self.log) if number not in self.undone)
        return sum(action.is_decision and action.folds for action in standing)

    def text_of(self, excerpt: e.Excerpt) -> str:
        return self.message(excerpt.message).parts[excerpt.part].text[excerpt.start : excerpt.end]

    def has_note(self, reply: int) -> bool:
        """A note falls with its exchange, when either message is closed."""
        note = self.folds.notes.get(reply)
        if note is None or not self.marks:
            return note is not None
        steering = (each.id for each in self.messages[note.request : reply] if each.steers)
        return self.is_intact((note.request, *steering, reply))

    def has(self, ref: Ref) -> bool:
        if ref.kind == "m":
            is_message = 0 < ref.number <= len(self.messages)
            return is_message and ref.part < len(self.message(ref.number).parts)
        return ref.number in (self.tasks if ref.kind == "t" else self.rules)

    def mark(self, number: int, part: int = 0) -> e.Mark:
        """The mark that governs a part: its own, else its message's, else its task's.

        A part that quotes a closed one is closed, whatever its marks. A client's instructions
        are for the whole chat, and do not go with a message, unless they are all that it says.
        """
        if not (marks := self.marks):
            return ""
        if (quoted := self.messages.sources.get((number, part))) and any(
            self.is_closed(*source) for source in quoted
        ):
            return "closed"
        if part and (parts := self.message(number).parts)[part].kind == "instruction":
            is_all = all(each.is_empty or each.kind == "instruction" for each in parts)
            if number == 1 or not is_all:
                return marks.get(message_ref(number, part), "")
        return (
            marks.get(message_ref(number, part))
            or marks.get(message_ref(number))
            or marks.get(task_ref(self.task_of(number)), "")
        )

    def is_closed(self, number: int, part: int = 0) -> bool:
        return self.mark(number, part) == "closed"

    def writers(self, path: str, after: tuple[int, int] = (0, 0)) -> Iterator[Ref]:
        """The open steps that changed a file, oldest first."""
        found = self.messages.writers(path, after)
        return (message_ref(*place) for place in found if not self.is_closed(*place))

    def open_parts(self, numbers: Iterable[int]) -> Iterator[tuple[int, int, e.Part]]:
        for number in numbers:
            for index, part in enumerate(self.messages[number - 1].parts):
                if not self.is_closed(number, index):
                    yield number, index, part

    def followed(self) -> list[tuple[int, int]]:
        """The parts that are compared with the disk: each file's newest copy, and pinned ones."""
        places = {p: name for p, name in self.messages.attached.items() if not self.is_closed(*p)}
        newest = {name: place for place, name in places.items()}
        return [p for p, name in places.items() if newest[name] == p or self.mark(*p) == "pinned"]

    def is_intact(self, numbers: Sequence[int]) -> bool:
        """Whether text that was derived from these messages may be sent."""
        return not self.marks or not any(
            self.is_closed(number, part)
            for number in numbers
            for part in range(len(self.message(number).parts))
        )

    def _reduce(self) -> None:
        self.messages, self.tasks, self.folds = Messages(), Tasks(), Folds()
        self.rules, self.calls = Rules(), list[e.Called]()
        self.reverted: set[Ref] = set()  # the steps whose edits the user has put back
        self.marks: dict[Ref, e.Mark] = {}
        self.displaced: dict[str, tuple[e.Mark, ...]] = {}
        self.settings: dict[str, str] = {}
        self.edited: dict[int, tuple[e.Edited, ...]] = {}  # by the message that they precede
        self.undone: set[int] = set()
        self.edition = object()  # replaced whenever a folded message's lines may have changed
        for number in reversed(range(len(self.log))):
            if (undone := self.log[number].undoes) is not None and number not in self.undone:
                self.undone.add(undone)
        for number, action in enumerate(self.log):
            self._take(action, number in self.undone)

    def _take(self, action: e.Action, is_undone: bool = False) -> None:
        if action.kind in ("revert", "undo_edit") and not is_undone:
            self.reverted.add(action.ref)
        for event in action.events:
            if type(event) is e.Message and not is_undone:
                self._add(event)
                continue
            if not is_undone:
                self._apply(event, action.by)
            self._reserve_id(event)

    def _add(self, message: e.Message) -> None:
        """Most of a log is messages, so they skip the sorting that other events go through."""
        if message.is_reread:
            self.folds.regret(self.messages.rounds)
        is_focused = "focus" in self.settings and bool(self.focus)
        self.tasks.take(message, self.messages.turns, is_focused)
        self.messages.add(message)
        self.folds.live[message.id] = None
        last = self.calls[-1] if self.calls and message.role == "assistant" else None
        if last and last.purpose == "replay" and not last.written:
            calls = sum(len(part.call.arguments) // 4 for part in message.parts if part.call)
            self.calls[-1] = replace(last, written=message.parts[0].tokens + calls)

    def _reserve_id(self, event: e.Event) -> None:
        # The id of an undone task or rule is not given out again: later actions may name it.
        if isinstance(event, e.Switched):
            self.tasks.last_id = max(self.tasks.last_id, event.task)
        elif isinstance(event, e.Rule):
            self.rules.last_id = max(self.rules.last_id, event.id)

    def _rewrites_digests(self, event: e.Event) -> bool:
        match event:
            case e.Noted():
                return event.reply not in self.folds.live
            case e.Moved():
                return not all(number in self.folds.live for number in event.messages)
            case e.Folded() | e.Dropped():
                return bool(self.folds.waiting or (isinstance(event, e.Dropped) and event.lines))
        return True

    def _apply(self, event: e.Event, by: str) -> None:
        turn, origin = self.messages.turns, _ORIGINS[by]
        if type(event) not in _LEAVE_DIGESTS and self._rewrites_digests(event):
            self.edition = object()
        match event:
            case e.Message():
                self._add(event)
            case e.Called():
                # Its own plan knows nothing of a fold by hand, or of one before a failed call.
                is_first = event.is_turn and self.folds.is_unsent
                self.calls.append(replace(event, folded=True) if is_first else event)
                self.folds.carried += event.spare
                self.folds.is_unsent &= not event.is_turn
            case e.Switched():
                self.tasks.switch(event, turn, origin)
            case e.Settled():
                self.tasks.settle(event.task, event.state, turn)
            case e.Renamed():
                self.tasks.rename(event, origin)
            case e.Moved():
                self.tasks.move(event, origin)
            case e.Noted():
                self.folds.note(event)
                self.tasks.credit(self.task_of(event.reply), "model")
            case e.Adapted():
                self.folds.caution = Caution(event.steps)
            case e.Folded():
                self.folds.fold(event, self.task_of)
                self.folds.is_unsent = True
                if by == "engine":
                    self.folds.folded = self.messages.rounds
                self.rules.promote()
            case e.Dropped():
                self.folds.drop(event)
                self.folds.is_unsent = True
                self.rules.promote()
            case e.Written():
                self.folds.written[event.sources[0][0]] = event
            case e.Shortened():
                self.folds.shorten(event)
            case e.Rewritten():
                self.folds.rewritten = len(self.messages)
                if event.is_refused:
                    self.folds.refused = len(self.messages)
            case e.Refreshed():
                self.messages.refresh(event.message, event.part, event.now)
                self.folds.refresh((event.message, event.part))
            case e.Outdated():
                self.folds.stale[event.message, event.part] = event
            case e.Kept():
                self.folds.keep(event, len(self.messages))
            case e.Recalled():
                self.folds.recall(event, self.messages.rounds)
            case e.Marked():
                for ref in event.refs:
                    _set(self.marks, ref, event.mark or None)
                if event.mark in ("restored", "held"):
                    self.folds.regret(self.messages.rounds, undone=event.mark == "held")
            case e.Displaced():
                self.displaced = event.marks
            case e.Rule():
                self.rules.put(event)
            case e.Configured():
                _set(self.settings, event.name, event.value)
            case e.Edited():
                following = self.messages.next_id
                self.edited[following] = (*self.edited.get(following, ()), event)
            case e.Undone():
                pass
            case _:
                assert_never(event)


def _set(table: dict[Any, T], key: str, value: T | None) -> None:
    if value is None:
        table.pop(key, None)
    else:
        table[key] = value


def _copied(original: T, kinds: tuple[type, ...], shared: Container[str] = ()) -> T:
    """A copy, with copies of its fields of these kinds. `copy.copy` adds items one at a time."""
    twin: Any = type(original).__new__(type(original))
    if isinstance(original, list):
        twin.extend(original)
    elif isinstance(original, dict | set):
        twin.update(original)
    for name, value in getattr(original, "__dict__", {}).items():
        is_copied = isinstance(value, kinds) and name not in shared
        setattr(twin, name, _copied(value, kinds, shared) if is_copied else value)
    copy: T = twin
    return copy
