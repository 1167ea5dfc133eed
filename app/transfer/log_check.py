"""Checking a log that comes from outside.

The engine trusts its own events: it indexes messages by their ids without looking. So each id in
an imported log must name something that exists by then, and no message may ever be undone.
"""

import re
from collections.abc import Iterable
from typing import Any, assert_never

import msgspec

from foldchat.folding.log import events as e
from foldchat.folding.log.codec import convert
from foldchat.folding.log.ids import Ref, message_ref, task_ref

LARGEST = 10**12
_SHA_256 = re.compile(r"[0-9a-f]{64}")
_IMAGE_TYPE = re.compile(r"image/[a-z0-9.+-]{1,40}")


class Damaged(Exception):
    """What is wrong with a log, and where."""


def checked_log(raw: list[Any]) -> list[e.Action]:
    checker = _Checker()
    for number, entry in enumerate(raw):
        try:
            checker.add(convert(entry, e.Action))
        except (msgspec.ValidationError, Damaged) as error:
            raise Damaged(f"entry {number + 1} of its log: {error}") from None
    checker.check_none_missing()
    return checker.log


def _need(holds: object, fault: str) -> None:
    if not holds:
        raise Damaged(fault)


def _fits_its_kind(part: e.Part) -> bool:
    """A tool part needs its call, but an image may be only a stand-in."""
    if image := part.image:
        is_named = _SHA_256.fullmatch(image.hash) and _IMAGE_TYPE.fullmatch(image.media_type)
        return bool(is_named) and part.kind == "image" and not part.call
    return (part.kind == "tool") == bool(part.call)


class _Checker:
    """Knows everything that the log has introduced so far, whether or not it was undone."""

    def __init__(self) -> None:
        self.log: list[e.Action] = []
        self._messages: list[e.Message] = []
        self._tasks: set[int] = set()
        self._announced = 0  # a task is opened, and titled, just before its first message

    def add(self, action: e.Action) -> None:
        _need(abs(action.change) < LARGEST, "its token change is out of range")
        is_undo = action.undoes is not None
        _need(not action.kind or is_undo == (action.kind == "undo"), "its kind does not fit it")
        for position, event in enumerate(action.events):
            _need(not (position and isinstance(event, e.Undone)), "an undo must come first")
            is_message = isinstance(event, e.Message)
            _need(not (action.is_decision and is_message), "a message is no decision")
            self._check(event)
        # A decision may link to an id that does not exist: a model can ask to unfold anything.
        _need(not action.ref or Ref(action.ref.lower()).kind, "it links to something that is no id")
        self.log.append(action)

    def check_none_missing(self) -> None:
        _need(self._announced <= len(self._messages), f"{message_ref(self._announced)} is missing")

    def _check(self, event: e.Event) -> None:
        match event:
            case e.Message():
                self._add_message(event)
            case e.Called():  # it sets aside its own figures that make no sense
                self.check_none_missing()
            case e.Switched():
                _need(0 < event.task < 10**9 and event.parent < event.task, "a bad task id")
                self._have_tasks(*filter(None, [event.parent]))
                self._announce(filter(None, [event.source]))
                self._tasks.add(event.task)
            case e.Settled():
                self._have_tasks(event.task)
            case e.Renamed():
                self._have_tasks(event.task)
                self._announce(event.sources)
            case e.Moved():
                self._have_tasks(event.task)
                self._have_messages(event.messages)
            case e.Noted():
                self._have_messages([event.request, event.reply])
            case e.Adapted():
                _need(0 <= event.steps < 100, "its number of steps is out of range")
            case e.Folded():
                self._have_tasks(event.task)
                self._have_messages(event.messages)
                self._places(event.lines)
                sources = {line.message for line in event.lines}
                _need(sources.issubset(event.messages), "a digest line is from outside its fold")
            case e.Dropped():
                self._have_tasks(*event.titles)
                self._have_messages(event.messages)
                self._places(event.lines)
            case e.Written():
                _need(event.sources, "a digest has no sources")
                for source in event.sources:
                    self._part(*source)
            case e.Shortened():
                part = self._part(event.message, event.part)
                _need(part.call or not event.arguments, "it shortens the arguments of no call")
                for cut in event.cuts:
                    self._span(part, cut)
                    self._part(*cut.copy or (event.message, event.part))
            case e.Refreshed():
                self._refresh(event)
            case e.Outdated():
                self._part(event.message, event.part)
                # In a run, it is told ahead of the reply that is yet to come.
                _need(0 < event.at <= len(self._messages) + 1, "a note stands at no message")
            case e.Kept():
                self._places([*event.excerpts, *event.names])
            case e.Recalled():
                self._have_messages([event.at, *event.sources])
                self._places(event.excerpts)
            case e.Marked():
                for ref in event.refs:
                    self._marked(ref)
            case e.Rule():
                _need(0 < event.id < 10**9, "a bad rule id")
                self._have_messages(filter(None, [event.source, event.reply]))
            case e.Edited():
                _need(event.source.kind == "m", "an edit comes from no message")
                self._part(event.source.number, event.source.part)
            case e.Undone():
                is_earlier = 0 <= event.action < len(self.log)
                is_decision = is_earlier and self.log[event.action].is_decision
                _need(is_decision, "it undoes no earlier decision")
            case e.Configured() | e.Rewritten() | e.Displaced():
                pass
            case _:
                assert_never(event)

    def _add_message(self, message: e.Message) -> None:
        due = message_ref(len(self._messages) + 1)
        _need(message.id == due.number and message.parts, f"{due} is missing or empty")
        for part in message.parts:
            # A character is at most four tokens.
            most = LARGEST if part.kind == "image" else part.size(lambda text: 4 * len(text))
            _need(0 <= part.tokens <= min(most, LARGEST), f"{due} has an impossible size")
            _need(0 <= part.state_tokens <= part.tokens, f"{due} has an impossible size")
            _need(_fits_its_kind(part), f"{due} has a broken tool call or image")
            for source in part.sources:
                self._part(*source)
        self._messages.append(message)
        self._tasks = self._tasks or {1}

    def _refresh(self, event: e.Refreshed) -> None:
        old, now = self._part(event.message, event.part), event.now
        most = LARGEST if now.kind == "image" else 4 * len(now.frame())
        is_alike = now.kind == old.kind and now.kind in ("file", "image") and _fits_its_kind(now)
        _need(is_alike and not now.sources and 0 <= now.tokens <= most, "a broken refreshed file")
        if len(now.text) > len(old.text):  # either may stand, since a refresh can be undone
            message = self._messages[event.message - 1]
            parts = (*message.parts[: event.part], now, *message.parts[event.part + 1 :])
            self._messages[event.message - 1] = msgspec.structs.replace(message, parts=parts)

    def _announce(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            _need(0 < number <= len(self._messages) + 1, f"there is no {message_ref(number)}")
            self._announced = max(self._announced, number)

    def _marked(self, ref: Ref) -> None:
        _need(ref.kind in ("m", "t"), f"{ref[:20]!r} is not an id")
        if ref.kind == "t":
            self._have_tasks(ref.number)
        else:
            self._part(ref.number, ref.part)

    def _have_tasks(self, *numbers: int) -> None:
        for number in numbers:
            _need(number in self._tasks, f"there is no {task_ref(number)}")

    def _have_messages(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            self._part(number, 0)

    def _places(self, places: Iterable[e.Line | e.Excerpt]) -> None:
        for place in places:
            part = self._part(place.message, place.part)
            if isinstance(place, e.Excerpt):
                self._span(part, place)

    def _part(self, number: int, index: int) -> e.Part:
        parts = self._messages[number - 1].parts if 0 < number <= len(self._messages) else ()
        if not 0 <= index < len(parts):
            raise Damaged(f"there is no {message_ref(number, index)}")
        return parts[index]

    def _span(self, part: e.Part, span: e.Cut | e.Excerpt) -> None:
        _need(0 <= span.start <= span.end <= len(part.text), "a stretch is outside its message")
