"""A chat as the rows of a transcript. A run of folded messages is one row, which opens.

A row's key is the id of what it shows, then a colon and whatever makes it unique.
"""

from collections.abc import Collection, Iterator
from itertools import groupby

from foldchat.folding.log.events import Message
from foldchat.folding.log.ids import Ref, message_ranges, message_ref, task_ref
from foldchat.folding.prompt.status import WHY_OUT, Status, TaskView

from ..controls.spans import Span, Spans
from ..plain.steps import LONG_SECONDS, cut_role, duration, name_of
from ..plain.text import one_line, plural
from ..transcript import Row
from ..transcript.wrapping import shorten
from .labels import (
    DOT,
    ORIGINS,
    SPEAKERS,
    STANDINGS,
    STATES,
    is_from_agent,
    is_wordless,
    note_on,
    task_standing,
    title_of,
)
from .step_rows import step_rows

_CUTS = {"stopped": "stopped by you", "broken": "broken off", "length": "cut at the length limit"}
_LONGEST_NAME = 40
CALLING = "calling"  # what a reply is doing while the row below it says more
_OPEN, _SHUT = ("▾ ", "accent"), ("▸ ", "accent")


def ref_of(key: str) -> Ref:
    return Ref(key.partition(":")[0])


def can_open(row: Row) -> bool:
    return bool(row.head) and row.head[0] in (_OPEN, _SHUT)


def unsent_row(number: int, text: str) -> Row:
    """The user's message, before it is stored."""
    ref, (name, tone) = message_ref(number), SPEAKERS["user"]
    return Row(ref, "user", ((name, f"bold {tone}"), (f" {ref}", "muted")), text, "typed")


def reply_row(
    number: int,
    text: str,
    reasoning: str,
    waiting: str,
    doing: str,
    seconds: float,
    in_run: bool,
    pinned: bool,
) -> Row:
    """The reply that is arriving, or what it is waiting for. A run has its heading already."""
    is_below = bool(text and (doing or in_run))  # there it tells what comes after the text
    ref, doing = message_ref(number), doing or ("writing" if text else "waiting")
    if reasoning and not text:
        doing = f"reasoning, {len(reasoning):,} characters"
    name: Spans = () if in_run else (("model", "bold secondary"), (f" {ref}", "muted"))
    state: Spans = () if doing == CALLING else ((f"{doing}…", "muted italic"),)
    if state and seconds >= LONG_SECONDS:
        state += (DOT, (duration(seconds), "muted"))
    if pinned:
        glyph, tone = STANDINGS["pinned"]
        state += (DOT, (f"{glyph} pinned", tone))[not state :]
    if is_below:
        return Row(ref, "assistant", name, text, foot=state)
    head = (*name, DOT, *state) if name and state else name or state
    if waiting:
        return Row(ref, "assistant", head, waiting, "text", dim=True)
    return Row(ref, "assistant", head, text)


def _fold_key(task: int, numbers: range) -> str:
    return f"{task_ref(task)}:fold{numbers[0]}"


class Rows:
    def __init__(self, status: Status, views: list[TaskView], opened: Collection[str]) -> None:
        self._status, self._chat, self._opened = status, status.chat, opened
        self._views = {view.task.id: view for view in views}
        self._digests = {s.ref: s for s in status.prompt.segments if s.section == "digests"}

    def all(self) -> Iterator[Row]:
        last = 0
        for task, is_shown, numbers in self._runs():
            view = self._views[task]
            if not is_shown:
                yield from self._fold(view, numbers)
            else:
                if task != last:
                    yield self._heading(view, numbers[0])
                yield from self._messages(numbers, 0)
            last = task
        if self._chat.tasks.current != last:
            yield self._heading(self._views[self._chat.tasks.current], 0)

    def fold_over(self, number: int) -> str | None:
        """The key of the row that has to be open for a message to show."""
        for task, is_shown, numbers in self._runs():
            if number in numbers and not is_shown:
                return _fold_key(task, numbers)
        return None

    def _runs(self) -> Iterator[tuple[int, bool, range]]:
        count, first = len(self._chat.messages), 1
        shown = map(self._status.is_shown, range(1, count + 1))
        for (task, is_shown), run in groupby(zip(self._chat.tasks.of_messages, shown, strict=True)):
            numbers = range(first, first + len(list(run)))
            yield task, is_shown, numbers
            first = numbers.stop

    def _heading(self, view: TaskView, first: int) -> Row:
        task, ref = view.task, task_ref(view.task.id)
        mark = self._chat.marks.get(ref)
        state = (f"{task.state}, {mark}" if mark else task.state, "muted")
        head = (STATES[task.state], (f" {ref} ", "muted"), (title_of(task), "bold"))
        glyph, words = ORIGINS[task.by]
        return Row(
            f"{ref}:{first}", "task", (*head, DOT, state, DOT, glyph, (f" {words}", "muted"))
        )

    def _fold(self, view: TaskView, numbers: range) -> Iterator[Row]:
        task, key = view.task, _fold_key(view.task.id, numbers)
        words, (glyph, tone) = task_standing(self._status, view)
        if task.state == "archived":
            words, (glyph, tone) = "archived", STANDINGS["archived"]
        size = f"{view.full:,} → {view.now:,}"
        if len(numbers) < len(view.members):
            size = message_ranges((numbers[0], numbers[-1]), step=len(numbers))
        name = ((f"{task_ref(task.id)} ", "muted"), (title_of(task), tone), DOT)
        state = ((f"{glyph} {words.removeprefix('part ')} ".lstrip(), tone), (size, "muted"))
        yield Row(key, "task", (self._arrow(key), *name, *state))
        if key in self._opened:
            yield from self._summary(key, task.id, numbers)
            yield from self._messages(numbers, 2)

    def _summary(self, key: str, task: int, numbers: range) -> Iterator[Row]:
        """The notes of a fold. Its digest repeats them, so it starts shut if there are any."""
        notes = [f"{message_ref(n)}  {note}" for n in numbers if (note := note_on(self._chat, n))]
        if notes:
            head = (("notes", "bold accent"), DOT, ("written by the model", "muted"))
            yield Row(f"{key}:notes", "note", head, "\n\n".join(notes), "text", indent=2)
        if digest := self._digests.get(task_ref(task)):
            head = (("digest", "bold accent"), DOT, ("sent in their place", "muted"))
            if notes:
                yield self._openable(f"{key}:digest", head, digest.text, "text", 2)
            else:
                yield Row(f"{key}:digest", "note", head, digest.text, "text", indent=2)

    def _messages(self, numbers: range, indent: int) -> Iterator[Row]:
        """A run reads as one reply: it has one heading, and no blank line until it ends."""
        messages, in_run = self._chat.messages, False
        for message in messages[numbers.start - 1 : numbers.stop - 1]:
            if not message.is_step:
                yield from self._message(message, indent, in_run and message.role != "user")
                in_run = False
                continue
            rows = [row._replace(tight=True) for row in self._message(message, indent, in_run)]
            goes_on = message.id + 1 in numbers and messages[message.id].role != "user"
            yield from rows[:-1]
            yield rows[-1]._replace(tight=goes_on or message.id == len(messages))
            in_run = True

    def _message(self, message: Message, indent: int, in_run: bool) -> Iterator[Row]:
        name, tone = SPEAKERS[message.role]
        key = message_ref(message.id)
        head: Spans
        is_only_reasoning = bool(message.reasoning) and not message.content.strip()
        if message.reasoning and not is_only_reasoning:
            head = (("reasoning", "italic"),)
            if not message.is_step:  # a provider may want a step's reasoning back with its calls
                head += (DOT, ("never sent back", "muted"))
            yield self._openable(f"{key}:reasoning", head, message.reasoning, "markdown", indent)
        standing = self._status.standing(message.id)
        facts = () if is_wordless(message) else self._standing(message, 0)
        if is_from_agent(message):
            name, facts = "agent", ()
        if not in_run:
            head = ((name, f"bold {tone}"), (f" {key}", "muted"), *facts)
        elif message.is_step and not (message.cut or (facts and key in self._chat.marks)):
            head = ()
        else:
            head = ((key, "muted"), *facts)
        if is_only_reasoning:
            head += (DOT, ("only reasoning", "warning"))
        elif message.cut:
            head += (DOT, (_CUTS[message.cut], "warning"))
        syntax = "typed" if message.role == "user" else "markdown"
        if is_only_reasoning:
            yield Row(key, message.role, head, message.reasoning, syntax, True, indent)
        elif head or not is_wordless(message):
            row = Row(key, message.role, head, message.shown, syntax, standing in WHY_OUT, indent)
            yield row._replace(tight=any(p.kind == "instruction" for p in message.parts[1:2]))
        for index, part in enumerate(message.parts[1:], 1):
            ref = message_ref(message.id, index)
            if part.call:
                yield from step_rows(
                    self._status, ref, self._arrow(ref), ref in self._opened, indent
                )
                continue
            if part.kind == "instruction":
                yield self._instruction(message, index, indent)
                continue
            head = ((f"{ref} ", "muted"), (one_line(part.name), f"primary {cut_role(part)}"))
            syntax = part.name.partition(":")[0] if part.kind == "file" else "text"
            head += self._standing(message, index)
            yield self._openable(ref, head, part.text, syntax, indent)

    def _instruction(self, message: Message, index: int, indent: int) -> Row:
        """An agent's own can outweigh all that was said, so each takes one line until opened."""
        ref, name = message_ref(message.id, index), name_of(message.parts[index])
        head = ((f"{ref} ", "muted"), *shorten(((name, "muted"),), _LONGEST_NAME))
        head += self._standing(message, index)
        row = self._openable(ref, head, message.parts[index].text, "text", indent)
        return row._replace(kind=message.role, tight=index < len(message.parts) - 1)

    def _standing(self, message: Message, index: int) -> Spans:
        spans: Spans = (DOT, (plural(message.parts[index].tokens, "token"), "muted"))
        if (message.id, index) in self._status.stale:
            spans += (DOT, ("stale", "warning"))
        standing = self._status.standing(message.id, index)
        glyph, tone = STANDINGS[standing]
        now = self._status.tokens[message_ref(message.id, index)]
        if standing == "sent" and 0 < now < message.parts[index].tokens:
            return (*spans, DOT, (f"shortened to {now:,}", "accent"))
        return spans if standing == "sent" else (*spans, DOT, (f"{glyph} {standing}", tone))

    def _openable(self, key: str, head: Spans, body: str, syntax: str, indent: int) -> Row:
        shown = body if key in self._opened else ""
        return Row(key, "note", (self._arrow(key), *head), shown, syntax, indent=indent)

    def _arrow(self, key: str) -> Span:
        return _OPEN if key in self._opened else _SHUT
