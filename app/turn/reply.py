"""One call's reply: streamed to the listener, saved as it arrives, and recorded however it ends."""

import asyncio
import re
import time
from collections.abc import Sequence
from contextlib import aclosing, suppress
from functools import cache

from msgspec.structs import replace

from foldchat.folding.conversation import placed
from foldchat.folding.log.events import Action, Called, Ending, Message, Opaque, Part
from foldchat.folding.log.messages import Draft
from foldchat.folding.prompt.assembly import NOTES
from foldchat.folding.text.hidden import (
    LONGEST_PREAMBLE,
    read_hidden,
    shown,
    shown_so_far,
    unfold_request,
    without_request,
)
from foldchat.folding.text.tokens import Count

from ..errors import FoldchatError
from ..providers.replies import (
    Calling,
    Finished,
    NoAnswer,
    Reasoning,
    Retracted,
    Status,
    Text,
    Unfinished,
    Usage,
)
from ..session.counter import rough_count
from ..session.session import Request, Session
from ..store.database import StoreError
from ..usage import accounts
from ..usage.calibration import Size
from .listener import Listener
from .repeats import Repeats

SAVE_SECONDS = 0.3
NO_NOTES = (
    "{} wrote no hidden line three times in a row, so it is no longer asked to, and tasks are "
    "guessed. In the app, /notes on asks again."
)
ONLY_HIDDEN = "The model wrote its hidden lines, and no answer. In the app, /retry asks again."
ONLY_REASONING = "The reply is only reasoning: the model had not begun its answer."
WAS_REASONING = (
    "The text above was the model's reasoning, and is not stored as its answer. From now on, "
    "this model's output waits until its reasoning has ended."
)
WRITTEN_AS_TEXT = (
    "Not run: this call was written in your reply's text. If you meant it, make it again, whole, "
    "as a tool call with no other text. If it was an example, finish your answer without it."
)
NOT_A_CALL = "The reply has a call of {} in its text. It was not run."
# Open models whose chat templates are known to open the reasoning for them.
_MAY_START_IN_THOUGHT = re.compile(r"\b(r1|qwq|thinking)\b", re.IGNORECASE)


class Reply:
    def __init__(
        self, session: Session, request: Request, listener: Listener, repeats: Repeats
    ) -> None:
        self._repeats, self._model = repeats, request.packet.model
        self.is_answer = True  # whether it ends the turn as the model meant it to
        self._session, self._request, self._listener = session, request, listener
        self._asked_for_notes = any(s.ref == NOTES for s in request.plan.prompt.segments)
        self._is_folded = request.plan.mode != "full"
        self._has_tools = session.tools != "off"
        self._text = self._reasoning = ""
        self._opaque: Opaque | None = None  # what the provider wants back with the answer
        self._unseen = 0  # tokens of tool calls that were cut off
        self._has_shown = self._was_retracted = False

    @property
    def has_begun(self) -> bool:
        return bool(self._text or self._reasoning)

    async def receive(self) -> str | None:
        """Makes the call, and runs the tools that it calls.

        Returns what the model asks to unfold, if that is all it does.
        """
        saver = asyncio.create_task(self._save_as_it_arrives())
        try:
            finished = await self._stream()
        except BaseException as error:
            self._fail(error)
            raise
        finally:
            saver.cancel()
        if finished.reason == "length":
            self._text, self._reasoning = self._so_far()
        else:
            self._model.began(self._was_retracted)
        if finished.calls:
            await self._step(finished)
            return None
        if self._has_tools and finished.reason != "length" and await self._step_in_text(finished):
            return None
        if (wanted := unfold_request(self._text)) is not None:
            self._discard(finished.usage)
            return wanted
        self._opaque = finished.opaque
        self._end(finished.usage, "length" if finished.reason == "length" else "")
        if self._reasoning and not self._text:
            self._listener.only_reasoned(self._reasoning)
            self._listener.warn(ONLY_REASONING)
        if self._text.strip() and not shown(self._text):
            self._listener.warn(ONLY_HIDDEN)
        self.is_answer &= finished.reason != "length" and bool(shown(self._text).strip())
        return None

    def _fail(self, error: BaseException) -> None:
        """Keeps what came, and accounts for the call if the model is known to have worked on it."""
        usage = None
        if isinstance(error, Unfinished):
            usage, self._unseen = error.usage, error.unseen // 4
        text, self._reasoning = self._so_far()
        self._text = without_request(text)
        if isinstance(error, NoAnswer):
            self._text = ""  # it is blank
        if text.strip() or self.has_begun:
            self._end(usage, "broken" if isinstance(error, FoldchatError) else "stopped")
        elif usage or self._unseen:
            self._session.keep(Action((self._settle(usage, 0),)))
            self._session.file.discard_reply()
        if isinstance(error, NoAnswer) and self._reasoning.strip():
            self._listener.only_reasoned(self._reasoning)

    async def _step_in_text(self, finished: Finished) -> bool:
        """Whether calls that are written in the text made a step.

        They run only if they are the whole reply. Beside prose they may be an example, which only
        the model can tell, so it is asked once.
        """
        from ..workspace.tools.written import written_calls

        if not (written := written_calls(text := shown(self._text))):
            return False
        finished = replace(finished, calls=tuple(written.calls))
        if written.is_all and not self._is_quoted(text):
            self._text = ""
            await self._step(finished)
            return True
        may_be_meant = written.is_last and not written.is_all
        was_asked = self._session.chat.messages[-1].parts[-1].text == WRITTEN_AS_TEXT
        if may_be_meant and not was_asked:
            await self._step(finished, refusal=WRITTEN_AS_TEXT)
            return True
        self._listener.warn(NOT_A_CALL.format(written.calls[0].name))
        self.is_answer = not may_be_meant
        return False

    def _is_quoted(self, text: str) -> bool:
        """Whether it only repeats what the user wrote, or a file or a command gave."""
        wanted = "".join(re.sub(r"(?m)^\s*```\w*", "", text).split())
        given = (s.text for s in self._request.plan.prompt.segments if s.call or s.role == "user")
        return any(wanted in "".join(each.split()) for each in given)

    async def _step(self, finished: Finished, refusal: str = "") -> None:
        # With tools off, nothing needs the tools' code.
        from ..workspace.tools.calls import repaired
        from .step import Step

        session, listener = self._session, self._listener
        self._text = without_request(self._text)
        written = self._text + "".join(call.name + call.arguments for call in finished.calls)
        said = self._message(self._text, rough_count, "")
        call = self._settle(finished.usage, self._count(written), said.hidden)
        drafted = cache(lambda part: Draft.of("", rough_count, [part]))  # not again at each save

        def save(parts: Sequence[Part]) -> None:
            drafts = list(map(drafted, parts))
            words = " ".join(each for each in (said.words, *(d.words for d in drafts)) if each)
            sized = (*said.parts, *(draft.parts[1] for draft in drafts))
            self._save(replace(said, parts=sized, words=words), call)

        whole = len(finished.calls) - (finished.reason == "length")
        calls = [*map(repaired, finished.calls[:whole]), *finished.calls[whole:]]
        step = Step(session, listener, calls, save)
        try:
            listener.streamed(shown(self._text), self._reasoning)
            if refusal:
                step.refuse(refusal)
            else:
                await step.run(self._repeats)
        finally:
            session.receive(self._message(self._text, self._count, "", step.parts), call)
        self._model.save()
        listener.streamed("", "")
        listener.recorded()

    def _end(self, usage: Usage | None, cut: Ending) -> None:
        """Shows what was held back, and records the reply even if showing it fails."""
        if cut and not self.has_begun:  # it had only begun to ask for folded text
            self._discard(usage)
            return
        try:
            self._listener.streamed(shown(self._text), self._reasoning)
        finally:
            self._record(usage, cut)
        if self._asked_for_notes and not self._model.writes_notes:
            self._listener.warn(NO_NOTES.format(self._model.name))

    def _discard(self, usage: Usage | None) -> None:
        """A request to unfold is paid for, but is no reply."""
        call = accounts.overhead(self._settle(usage, rough_count(self._text)))
        self._session.keep(Action((replace(call, purpose="unfold"),)))
        self._session.file.discard_reply()
        self._listener.streamed("", "")

    async def _stream(self) -> Finished:
        finished = Finished("stop")
        async with aclosing(self._session.stream(self._request.packet)) as events:
            async for event in events:
                match event:
                    case Status():
                        self._listener.status(event.text)
                        continue
                    case Calling():
                        self._listener.writing_call(event.characters)
                        continue
                    case Finished():
                        finished = event
                    case Reasoning():
                        self._reasoning += event.text
                    case Text():
                        self._text += event.text
                    case Retracted():
                        self._retract()
                self._show()
        return finished

    def _retract(self) -> None:
        self._text, self._reasoning = "", self._text
        self._was_retracted = True
        self._model.began(in_thought=True)
        if self._has_shown and self._listener.prints:
            self._listener.warn(WAS_REASONING)

    def _so_far(self) -> tuple[str, str]:
        """The answer and the reasoning, of a model that may mark only where its reasoning ends."""
        is_expected = self._model.facts.starts_in_thought
        if is_expected and self._may_be_reasoning():
            return "", self._text
        return self._text, self._reasoning

    def _may_be_reasoning(self) -> bool:
        return not (self._reasoning or self._was_retracted or self._request.packet.think == "off")

    def _show(self) -> None:
        """Printed text is out for good, so what may be reasoning, a preamble or a call waits."""
        text, reasoning = self._so_far()
        text = shown_so_far(text)
        if self._listener.prints:
            if self._has_tools and not self._has_shown:
                from ..workspace.tools.written import may_be_a_call

                text = "" if may_be_a_call(text) else text
            may_unfold = len(text) <= LONGEST_PREAMBLE and self._is_folded
            is_suspect = _MAY_START_IN_THOUGHT.search(self._model.name)
            if may_unfold or (is_suspect and self._may_be_reasoning()):
                text = ""
        self._has_shown |= bool(text)
        self._listener.streamed(text, reasoning)

    async def _save_as_it_arrives(self) -> None:
        saved = ("", "")
        while True:
            await asyncio.sleep(SAVE_SECONDS)
            text, reasoning = self._so_far()
            text = without_request(text)
            if saved != (text, reasoning) and (text or reasoning):
                saved = (text, reasoning)
                reply = replace(self._message(text, rough_count, "broken"), reasoning=reasoning)
                call = self._settle(None, rough_count(self._text), reply.hidden)
                # A failing store is reported when the reply ends; it need not cut the reply short.
                with suppress(StoreError):
                    self._save(reply, call)

    def _save(self, reply: Message, call: Called) -> None:
        """What a kill would leave. The call is billed all the same."""
        action = placed(self._session.chat, reply)
        self._session.file.save_reply(replace(action, events=(*action.events, call)))

    def _record(self, usage: Usage | None, cut: Ending) -> None:
        session, model = self._session, self._model
        reply = self._message(self._text, self._count, cut)
        call = self._settle(usage, reply.tokens, reply.hidden)
        session.receive(reply.carrying(self._opaque), call)
        if self._asked_for_notes and not cut:
            model.noted(read_hidden(self._text).task is not None)
        model.save()

    def _count(self, text: str) -> int:
        try:
            return self._session.setup.count(text)
        except FoldchatError:  # the counter died, which must not cost the reply
            return rough_count(text)

    def _message(self, text: str, count: Count, cut: Ending, calls: Sequence[Part] = ()) -> Message:
        number = self._session.chat.messages.next_id
        reply = Draft.of(text, count, calls).message(number, "assistant")
        return replace(reply, cut=cut, reasoning=self._reasoning)

    def _settle(self, usage: Usage | None, output: int, hidden: int = 0) -> Called:
        if usage:
            self._model.calibrate(Size.of(self._request.plan.prompt), usage.input)
        call = replace(self._request.call, hidden=hidden, at=time.time())
        output += rough_count(self._reasoning) + self._unseen
        return accounts.settled(call, usage, self._model.prices, output)
