"""One conversation of an agent: a stored chat, and the latest request that the agent made in it."""

import asyncio
import dataclasses
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

from msgspec.structs import replace

from foldchat.folding.codecs.blocks import Block
from foldchat.folding.conversation import Conversation, Given
from foldchat.folding.effects import strings_in
from foldchat.folding.log.chat import Chat
from foldchat.folding.log.events import Action, Configured, Marked, Message, Part
from foldchat.folding.log.ids import message_ref
from foldchat.folding.log.messages import Draft
from foldchat.folding.planning.milestones import file_step
from foldchat.folding.planning.planner import Plan
from foldchat.folding.prompt.assembly import Setup

from ..session.packet import Packet
from ..session.services import Services
from ..session.session import Request, Session
from ..store.chat_file import ChatFile
from ..turn.helper import Helper
from ..usage.calibration import Size
from .incoming import Incoming
from .models import AgentModel, Models

SHORTEST = 8  # characters. A shorter text is no sign of where it came from
MESSAGES_AT_ONCE = 10  # of a long history that is new, so that other conversations get their turn


class Sizes(NamedTuple):
    """Of one call, in estimated tokens."""

    given: int
    sent: int


@dataclass
class Held:
    """A request that waits for the user. `verdict` becomes "", or why it is refused."""

    since: float = field(default_factory=time.monotonic)
    verdict: "asyncio.Future[str]" = field(default_factory=asyncio.Future)


@dataclass(frozen=True)
class _AgentPacket(Packet):
    write: Callable[[], bytes] = bytes

    @cached_property
    def body(self) -> bytes:
        return self.without_keys(self.write().decode(errors="replace")).encode()


class AgentChat(Session):
    def __init__(self, services: Services, file: ChatFile, models: Models) -> None:
        log = file.load()  # its last reply may be a step that is still without results
        super().__init__(services, file, Chat(log[: len(log) - len(file.unsaved(log))]))
        self._models, self._is_synced = models, True
        self._model: AgentModel | None = None
        self.agent = self.chat.settings.get("agent", "agent")
        self.session = self.chat.settings.get("session", "")
        self.parent: AgentChat | None = None
        self.incoming: Incoming | None = None
        self.before: Chat | None = None  # until its first request, the chat that it follows on
        self.last: Sizes | None = None
        self.held: Held | None = None
        self.is_released = False  # whether the user has let the latest request go
        self.in_flight = 0
        self.used_at = time.monotonic()
        self.helper = Helper(self)

    @property
    def model(self) -> AgentModel:
        name = self.chat.settings.get("model", "").partition("/")[2]
        if not (self._model and self._model.target.model == name):
            self._model = model = self._models.new(name)
            last = next((c for c in reversed(self.chat.calls) if c.is_turn), None)
            if last and last.input and last.model == model.name:
                model.calibrate(Size.of(self.sent), last.input)
        return self._model

    @property
    def setup(self) -> Setup:  # type: ignore[override]
        """With the agent's instructions and tools. Its model is asked for nothing of ours."""
        if self.incoming:
            system, tools = self.incoming.system, self.incoming.tools
        else:
            system = next((s.text for s in self.sent.segments if s.ref == "system"), "")
            tools = tuple(self.sent.tools())
        model, count = self.model, self.services.counter.count
        return Setup(
            self.policy, model.limits, count, system, False, False, self._is_cold(model), tools
        )

    @property
    def has_outgrown(self) -> bool:
        """Whether the agent's own history is more than the window holds."""
        return self.chat.messages.tokens > self.model.limits.input_budget(self.policy)

    async def take(self, incoming: Incoming, pause: Callable[[], Awaitable[None]]) -> Draft | None:
        """Brings the chat up to the request. Returns a new message of the user's, for `plan`."""
        info = await self._models.listed(incoming.model)
        given, count = incoming.given, self.services.counter.count
        shared, self.used_at = self.shared_with(given), time.monotonic()
        # The counter remembers, and lets other threads run.
        await asyncio.to_thread(lambda: [p.size(count) for _, new in given[shared:] for p in new])
        is_again = self.incoming and self.incoming.given == given
        self.incoming, self.is_released = incoming, bool(self.is_released and is_again)
        if self.chat.settings.get("model") != (name := self._models.full_name(incoming.model)):
            self.record(Action((Configured("model", name),)))
        self.model.take(info, incoming.room)
        before, self.before = self.before or self.chat, None
        for end in range(shared + MESSAGES_AT_ONCE, len(given), MESSAGES_AT_ONCE):
            self._sync(given[:end])
            await pause()
        draft = self._sync(given)
        if before is self.chat:
            return draft
        draft = self._closed_again(before, shared, draft)
        self._pin_again(before, shared)
        return draft

    def request(self, draft: Draft | None, unfolding: str | None = None) -> Request:
        """The agent's latest request as it would go now. Its body, being for show, has no keys."""
        request = super().request(draft, unfolding)
        old = request.packet
        write = partial(self.body_for, request.plan, self.incoming)
        packet = _AgentPacket(
            old.prompt, old.model, old.limits, without_keys=old.without_keys, write=write
        )
        plan, call = request.plan, request.call
        if plan.is_untouched:  # full history is then this very prompt, and needs no estimate
            plan = dataclasses.replace(plan, full=plan.prompt.tokens)
            call = replace(call, full=call.estimate)
        return replace(request, plan=plan, packet=packet, call=call)

    def body_for(self, plan: Plan, incoming: Incoming | None) -> bytes:
        if incoming is None:  # the agent has not called since foldchat started
            last = self.requests.last_turn()
            return self.requests.read(last)[1] if last else b"{}"
        if plan.is_untouched:
            return incoming.body
        body = incoming.with_history(incoming.history.written(plan.after, plan.prompt))
        return self.services.gate.with_keys(body.decode()).encode()

    def given_size(self, plan: Plan) -> int:
        """Of the request as the agent sent it. Full history leaves out what is closed or reread."""
        if plan.is_untouched:
            return plan.prompt.tokens
        sent, messages = plan.prompt.segments, plan.after.messages
        fixed = sum(s.tokens for s in sent if s.section == "tools" or s.ref == "system")
        return fixed + messages.tokens + plan.prompt.overhead * len(messages)

    def answered(self, parts: Sequence[Part]) -> None:
        """A step waits beside the log for its results, which the agent's next request brings."""
        reply = Draft.of_parts(parts, self.setup.count).message(
            self.chat.messages.next_id, "assistant"
        )
        if reply.is_step:
            self.file.save_reply(Action((reply,)))
        elif self.incoming:
            self.incoming.history.add(Block("assistant", "text", reply.text))
            self.receive(replace(reply, hidden=0))

    def release(self) -> None:
        self.is_released = self.is_released or bool(self.held)
        self._decide("")

    def refuse(self, why: str = "The user did not let this request go.") -> None:
        self._decide(why)

    def _sync(self, given: Sequence[Given]) -> Draft | None:
        """Its keys are masked already."""
        with self._keeping():
            return Conversation.sync(self, given, replays=False)

    def _closed_again(self, before: Chat, start: int, draft: Draft | None) -> Draft | None:
        """What a mark cannot find, since the agent has wrapped, joined or renumbered it."""
        closed, known = set[str](), set[str]()
        for message in before.messages[start:]:
            for index, part in enumerate(message.parts):
                if not before.is_closed(message.id, index):
                    known.add(part.call.id if part.call else _substance(part))
                elif part.kind != "image" and len(said := _substance(part)) >= SHORTEST:
                    closed.add(said)
        if not closed:
            return draft

        def repeats(part: Part) -> bool:
            said = _substance(part)
            if part.call:
                return part.call.id not in known and said in closed
            return said not in known and any(each in said for each in closed)

        if draft and any(map(repeats, draft.parts)):
            self.add(draft)
            draft = None
        parts = self.chat.open_parts(range(start + 1, self.chat.messages.next_id))
        found = ((number, index) for number, index, part in parts if repeats(part))
        if refs := tuple(message_ref(*place) for place in found):
            why = "it repeats what you closed"
            self.record(Action((Marked(refs, "closed"),), "close", why, refs[0], by="user"))
        return draft

    def _pin_again(self, before: Chat, start: int) -> None:
        """A mark knows a step by its calls' ids, which the agent may have changed."""
        pinned = [ref for ref, mark in before.marks.items() if mark == "pinned" and ref.kind == "m"]
        later = ((before.message(ref.number), ref.part) for ref in pinned if ref.number > start)
        lost = {_step_at(message, index): True for message, index in later if message.is_step}
        refs = tuple(
            message_ref(message.id, index)
            for message in (self.chat.messages[start:] if lost else ())
            for index in range(len(message.parts))
            if lost.pop(_step_at(message, index), None) and not self.chat.mark(message.id, index)
        )
        if refs:
            why = "it repeats what you pinned"
            self.record(Action((Marked(refs, "pinned"),), "pin", why, refs[0], by="user"))

    def _decide(self, verdict: str) -> None:
        if held := self.held:
            self.held = None
            held.verdict.set_result(verdict)

    def _file(self, reply: Message, *beside: Action) -> None:
        super()._file(reply, *beside)
        if self.policy.tasks:
            self.record(*file_step(self.chat))


def _step_at(message: Message, index: int) -> tuple[bool, str]:
    """One part, or with 0 all the calls."""
    parts = [message.parts[index]] if index else [part for part in message.parts if part.call]
    return bool(index), "".join(map(_substance, parts))


def _substance(part: Part) -> str:
    """Without spacing or a call's id, which agents change when the model changes."""
    asked = [part.call.name, *strings_in(part.call.arguments)] if part.call else []
    return "".join(" ".join([*asked, part.text]).split())
