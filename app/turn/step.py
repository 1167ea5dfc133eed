"""One step of a run: the calls of one reply, made in order.

At every moment each call has a result that is true if the step goes no further. So the step can be
stored however it ends, and the model is never told of less than may have happened.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from foldchat.folding.effects import NEVER_BEGAN
from foldchat.folding.log.chat import Chat
from foldchat.folding.log.events import Excerpt, Part, ToolCall
from foldchat.folding.prompt.assembly import excerpt_text, verbatim
from foldchat.folding.selection.recall import look_up
from foldchat.widgets.plain.steps import LONG_SECONDS, duration

from ..session.disk import last_seen
from ..session.session import Session
from ..store.database import StoreError
from ..workspace.gate.approval import Answer, Question
from ..workspace.gate.masks import masked_note
from ..workspace.tools.calls import acts, run_tool, title_of
from ..workspace.tools.tool import Means
from .listener import Listener, Steered
from .repeats import Repeats

# What the user sees, and what the model reads.
NOT_RUN = (
    "not run",
    f"{NEVER_BEGAN} the turn was stopped before this call. Nothing was changed by it.",
)
STEERED = (
    "stopped by your message · not run",
    f"{NEVER_BEGAN} the user wrote to you before this call began. Nothing was changed by it. "
    "Make it again if it still fits what they say.",
)
INTERRUPTED = (
    "stopped",
    "The turn was stopped while this call was running, so it may have done part of its work.",
)
UNKNOWN = (
    "may or may not have run",
    "The client was shut down during this call, so it may or may not have run. Check its effects "
    "before you repeat it.",
)
KILLED = (
    "stopped",
    "The client was shut down while this call was running. Check its effects before you repeat it.",
)
_LACKS = {
    "more than the budget holds": "No more fits. Ask for the rest by ids such as m12.1, or words.",
    "text that you closed": "The user has closed some of that text, so it is left out.",
}
NOTHING_FOLDED = "No folded text matches. Whatever is not folded is in the chat above."
RECALL_SHARE = 4  # a recall may take a quarter of the budget, however little is free


class Step:
    """`save` stores the parts as they would stand after a kill."""

    def __init__(
        self,
        session: Session,
        listener: Listener,
        calls: Sequence[ToolCall],
        save: Callable[[Sequence[Part]], None],
    ) -> None:
        self._session, self._listener, self._calls, self._save = session, listener, calls, save
        self.parts = [_unfinished(call, NOT_RUN) for call in calls]
        self._index, self._began = 0, 0.0
        self._is_steered, self._remark = False, ""
        self._sources: tuple[tuple[int, int], ...] = ()

    def refuse(self, why: str) -> None:
        """In place of `run`."""
        for index, call in enumerate(self._calls):
            self.parts[index] = replace(_unfinished(call, ("not run", why)), outcome="failed")
            self._listener.called(self.parts[index])

    async def run(self, repeats: Repeats) -> None:
        repeats.next_step()
        session = self._session
        seen = partial(last_seen, session.chat, self.parts)
        means = Means(session.services.gate, self._ask, self._recall, self._so_far, seen)
        for index, call in enumerate(self._calls):
            self._index, self._sources, self._remark = index, (), ""
            try:
                self.parts[index] = repeats.noted(await self._make(call, means), acts(call))
            except Steered:
                self.parts[index], self._is_steered = _unfinished(call, STEERED), True
            self._listener.called(self.parts[index])

    async def _make(self, call: ToolCall, means: Means) -> Part:
        """The user's message may be "stop, wrong file", so no change begins while one waits.

        Nor after one was held back, even if the message is withdrawn: it may depend on that one.
        """
        if acts(call) and (self._is_steered or self._listener.is_steered):
            raise Steered
        self._begin()
        means = means._replace(offers=self._session.offers, remark=self._note)
        part = await run_tool(call, self._session.tools, means)
        part = replace(part, summary=part.summary + self._remark)
        seconds = time.monotonic() - self._began
        if seconds >= LONG_SECONDS and part.outcome != "declined":
            part = replace(part, summary=f"{part.summary} · {duration(seconds)}")
        return replace(part, sources=self._sources)

    def _begin(self) -> None:
        """Nothing is changed until the store knows that it may have been."""
        call = self._calls[self._index]
        # A save writes the whole step, and a read that a kill loses has changed nothing.
        if not self._index or acts(call) or acts(self._calls[self._index - 1]):
            parts = list(self.parts)
            parts[self._index] = _unfinished(call, UNKNOWN)
            self._save(parts)
        self._listener.calling(title_of(call))
        self._began = time.monotonic()
        self.parts[self._index] = _unfinished(call, INTERRUPTED)

    def _note(self, remark: str) -> None:
        self._remark = f" · {remark}"
        self._so_far("")

    def _so_far(self, text: str) -> None:
        call, parts = self._calls[self._index], list(self.parts)
        self.parts[self._index] = _unfinished(call, INTERRUPTED, text, self._remark)
        parts[self._index] = _unfinished(call, KILLED if text else UNKNOWN, text, self._remark)
        self._listener.printed(text)
        with suppress(StoreError):  # it is reported when the step ends
            self._save(parts)

    async def _ask(self, question: Question) -> Answer:
        session = self._session
        if question.kind == "sensitive":
            answer = await self._listener.approve(question)
            self._began = time.monotonic()
            return Answer("yes") if answer.verdict == "always" else answer
        if question.kind not in session.allowed:
            self.parts[self._index] = _unfinished(self._calls[self._index], NOT_RUN)
            self._save(self.parts)
            acting = [index for index, call in enumerate(self._calls) if acts(call)]
            if acting[1:] and self._index in acting:
                place = f"{acting.index(self._index) + 1} of {len(acting)}"
                question = question._replace(place=place)
            answer = await self._listener.approve(question)
            if answer.verdict == "no":
                # The rest of the step was planned without knowing the user's reason.
                self._is_steered |= bool(answer.reason) and not answer.is_unattended
                return answer
            if answer.verdict == "always":
                session.allow(question.kind)
            self._begin()
        return Answer("yes")

    def _recall(self, query: str) -> str:
        chat, setup = self._session.chat, self._session.setup
        budget = setup.limits.input_budget(setup.policy)
        free = budget * setup.policy.trigger - chat.calls[-1].estimate
        room = int(max(budget / RECALL_SHARE, free / len(self._calls)) / setup.limits.ratio)
        in_place = set(verbatim(chat, setup.policy))
        found, lack = look_up(chat, query, in_place, setup.policy, room)
        self._sources = tuple(sorted({place for each in found for place in _places(chat, each)}))
        texts = [excerpt_text(chat, excerpt) for excerpt in found]
        return "\n\n".join([*texts, _LACKS.get(lack, NOTHING_FOLDED)] if lack else texts)


def _places(chat: Chat, excerpt: Excerpt) -> Iterator[tuple[int, int]]:
    """The parts that it comes from. A reply's hidden note comes from its request too."""
    yield excerpt.message, excerpt.part
    message = chat.message(excerpt.message)
    if message.hidden and not excerpt.part and excerpt.end > len(message.shown):
        request = chat.messages.exchange_of(message.id).request
        yield from ((request.id, index) for index in range(len(request.parts)))


def _unfinished(call: ToolCall, words: tuple[str, str], so_far: str = "", remark: str = "") -> Part:
    summary, result = words[0] + remark, words[1]
    if so_far:
        result = f"{so_far.rstrip()}\n[{result}]"
    if note := masked_note(so_far):
        summary = f"{summary} · {note}"
    return Part(
        result, kind="tool", call=call, summary=f"{title_of(call)} · {summary}", outcome="stopped"
    )
