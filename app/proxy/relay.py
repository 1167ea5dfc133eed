"""From an agent's request to the body that goes upstream, and from the reply back into its chat."""

import asyncio
import re
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Literal, NamedTuple

from msgspec.structs import replace

from foldchat.folding.codecs.blocks import Json
from foldchat.folding.conversation import Given
from foldchat.folding.log.codec import decoder
from foldchat.folding.log.events import Action, Rewritten
from foldchat.folding.log.messages import Draft

from ..errors import FoldchatError
from ..providers.catalog import Provider, Target
from ..providers.replies import Overflow, OverOutput, StateRefused, TooManyBytes
from ..providers.transport.faults import fault
from ..session.counter import rough_count
from ..session.services import Services
from ..session.session import Request
from ..usage import accounts
from ..usage.calibration import Size
from .agent_chat import AgentChat, Held, Sizes
from .asides import begins, body_beside, has_closed, without_closed
from .conversations import Conversations
from .incoming import Incoming, Sender, fields_in
from .models import Models
from .overhearing import Overheard

Kind = Literal["held", "decided", "sent", "done", "filed", "passed", "refused", "mended", "fault"]
HEAD_START = 0.02  # seconds: a request is stored while the provider works on it
ASIDE_DELAY = 0.5  # seconds: under review, a title's request may come just ahead of its turn's
_CREDENTIAL = re.compile("authorization|api-?key|token$|cookie")
_KEY = re.compile(r"\d|^sk-|.{16}")  # not a stand-in for one, which may be a common word
_NO_UPSTREAM = Target("server", Provider(), "")


class Refused(FoldchatError):
    """The request is not sent. The agent is told why."""


class Notice(NamedTuple):
    """With no `text`, a chat has changed and there is nothing to say."""

    kind: Kind
    text: str = ""


class Call:
    """A request on its way upstream. This plain kind is recorded nowhere."""

    def __init__(self, relay: "Relay", body: bytes, chat: AgentChat | None = None) -> None:
        self._relay, self.body, self._about = relay, body, chat

    def mended(self, status: int, error: bytes) -> bytes | None:
        """Another body to try, if the provider's refusal shows what was wrong with this one."""
        return None

    def feed(self, chunk: bytes) -> None:
        """Takes each piece of the reply, decompressed."""

    def finish(self, status: int | None) -> None:
        """With None if either side hung up. An error is not quoted, as it may repeat a key."""
        if status and status >= 400:
            text = f"The upstream answered {status}. The agent has its message."
            self._relay.notice(text, "fault", self._about)


class Relay:
    def __init__(self, services: Services, upstream: Target = _NO_UPSTREAM) -> None:
        self.services = services
        self.watchers: list[Callable[[AgentChat | None, Notice], None]] = []
        self._conversations = Conversations(services, Models(services, upstream))
        self._is_reviewing = False
        self._turns = defaultdict[str, asyncio.Lock](asyncio.Lock)  # by session
        self._working = asyncio.Lock()
        self._helping: set[asyncio.Task[None]] = set()

    @property
    def chats(self) -> list[AgentChat]:
        """Newest first, with the latest of earlier runs."""
        return self._conversations.open

    @property
    def is_reviewing(self) -> bool:
        return self._is_reviewing

    @is_reviewing.setter
    def is_reviewing(self, is_on: bool) -> None:
        self._is_reviewing = is_on
        for chat in () if is_on else self.chats:
            chat.release()

    def notice(self, text: str, kind: Kind = "fault", chat: AgentChat | None = None) -> None:
        notice = Notice(kind, self.services.gate.without_keys(text))
        for watcher in self.watchers:
            watcher(chat, notice)

    def close(self) -> None:
        for task in self._helping:
            task.cancel()
        for chat in self.chats:
            chat.refuse("foldchat has stopped.")
            chat.file.close()

    async def prepare(
        self, protocol: str, headers: Mapping[str, str], body: bytes, *, is_aside: bool = False
    ) -> Call:
        """Waits while the request is held. `is_aside` is for a path that takes no turns."""
        self._hold_keys(headers)
        fields = await asyncio.to_thread(fields_in, body)
        sender, chat = Sender.of(headers, fields), None
        try:
            incoming = await self._read(protocol, body, fields, sender)
            if is_aside or incoming.is_aside(headers) or self._lacks_tools(sender, incoming):
                return await self._beside(sender, incoming, is_aside)
            async with self._turns[sender.session]:
                chat = self._conversations.chat_for(sender, incoming.given)
                if chat.held and chat.incoming and chat.incoming.given != incoming.given:
                    chat.refuse("A later request took its place.")
                draft = await chat.take(incoming, self._pause)
                await self._pause()
            if self.is_reviewing and not chat.is_released:
                await self._hold(chat, draft)
                draft = None
            return _Turn(self, chat, incoming, draft)
        except Refused:
            raise
        except Exception as error:  # a fault of ours must not stop the agent either
            why = self._why_unchanged(fields, sender, chat, error)
            if not is_aside:
                self.notice(f"A request went on unchanged: {why}.", "passed", chat)
            return Call(self, body)

    def help(self, chat: AgentChat) -> None:
        async def work() -> None:
            with suppress(FoldchatError):  # of the store, which the next call reports
                await chat.helper.work()
            self.notice("", "filed", chat)

        if self.services.settings.config.helper_model:
            self._helping.add(task := asyncio.create_task(work()))
            task.add_done_callback(self._helping.discard)

    async def _pause(self) -> None:
        """One conversation works at each turn of the loop, so that streams go on between them."""
        async with self._working:
            await asyncio.sleep(0)

    async def _read(self, protocol: str, body: bytes, fields: Json, sender: Sender) -> Incoming:
        incoming = await asyncio.to_thread(Incoming, protocol, body, fields, sender)
        if self.services.gate.without_keys(text := body.decode(errors="replace")) is not text:
            stored = self.services.chats.database.encoded(incoming.given)  # as the chat has it
            incoming.given = decoder(list[Given]).decode(stored)
        return incoming

    def _lacks_tools(self, sender: Sender, incoming: Incoming) -> bool:
        """An agent that has tools offers them at every turn."""
        if incoming.has_tools or not sender.session:
            return False
        chats = self._conversations.of_session(sender)
        return any(
            chat.setup.tools or (chat.incoming and chat.incoming.has_tools) for chat in chats
        )

    async def _beside(self, sender: Sender, incoming: Incoming, is_other_path: bool) -> Call:
        """It quotes its conversation, so it waits while that is under review."""
        if self.is_reviewing:
            await asyncio.sleep(ASIDE_DELAY)
        for chat in self._conversations.of_session(sender) or list(self.chats):
            if chat.held and (why := await asyncio.shield(chat.held.verdict)):
                raise Refused(why)
        near = self._conversations.nearest(sender, incoming.given)
        # One that names no known session may quote any.
        quoted = self._conversations.logs_of(sender) or [each.chat for each in self.chats]
        is_left = is_other_path and near and not (has_closed(near.chat) or near.has_outgrown)
        body = body_beside(incoming, None if is_left else near, quoted)
        if body is not incoming.body:
            body = self.services.gate.with_keys(body.decode()).encode()
        if not is_other_path:
            how = "as it came" if body is incoming.body else "without what is folded or closed"
            self.notice(f"a side request went on {how}", "done", near)
        return Call(self, body)

    async def _hold(self, chat: AgentChat, draft: Draft | None) -> None:
        """The hold outlasts an agent that gives up, since it will send the same again."""
        if not (held := chat.held):
            planned = chat.plan(draft)
            chat.keep(*(a for a in planned.actions if not (planned.refusal and a.folds)))
            held = chat.held = Held()
            held.verdict.add_done_callback(lambda _: self.notice("", "decided", chat))
            self.notice("", "held", chat)
        incoming = chat.incoming
        if why := await asyncio.shield(held.verdict):
            raise Refused(why)
        if chat.incoming is not incoming:
            raise Refused("The same request was sent again, and that one goes.")

    def _why_unchanged(
        self, fields: Json, sender: Sender, chat: AgentChat | None, error: Exception
    ) -> str:
        """Raises Refused if the request may hold what was closed."""
        is_known = isinstance(error, ValueError | FoldchatError)
        why = (str(error) if is_known else f"{type(error).__name__}: {error}").rstrip(".")
        try:
            own = [chat.chat] if chat else self._conversations.logs_of(sender)
            if not (chat or sender.session) and fields:
                own = [each for each in own if begins(each, fields)]
            others = () if chat else (each.chat for each in self.chats)
            may_leak = any(map(has_closed, own)) or without_closed(fields, others) != fields
        except (FoldchatError, RecursionError):  # there is no telling
            may_leak = True
        if may_leak:
            text = f"Not sent, since it may hold what was closed, and cannot be folded: {why}."
            self.notice(text, "refused", chat)
            raise Refused(text) from None
        return why

    def _hold_keys(self, headers: Mapping[str, str]) -> None:
        """So that one which a tool prints, or an error repeats, is not stored or shown either."""
        for name, value in headers.items():
            if _CREDENTIAL.search(name) and _KEY.search(key := value.rpartition(" ")[2]):
                self.services.gate.hold_key(key)


class _Turn(Call):
    """A request of a conversation. Raises Refused, or ValueError if it cannot be made to fit."""

    def __init__(
        self, relay: Relay, chat: AgentChat, incoming: Incoming, draft: Draft | None
    ) -> None:
        super().__init__(relay, incoming.body, chat)
        self._chat, self._incoming = chat, incoming
        self._unstored: list[tuple[Request, int, bytes]] = []  # with the messages at the time
        self._plan(draft)
        chat.in_flight += 1
        relay.notice(self._request.plan.warning, "sent", chat)

    def mended(self, status: int, error: bytes) -> bytes | None:
        chat, packet, before = self._chat, self._request.packet, self.body
        found = fault(packet.model.target, status, error.decode(errors="replace"), {})
        if chat.incoming is not self._incoming:
            return None
        with suppress(FoldchatError, ValueError):
            if isinstance(found, StateRefused) and before != self._incoming.body:
                chat.keep(Action((Rewritten(is_refused=True),)))
                what = "The provider refused the model's earlier reasoning, so that is left out."
            elif (
                isinstance(found, Overflow)
                and not isinstance(found, OverOutput)
                and chat.policy.fold
            ):
                what = packet.model.overflowed(
                    found, Size.of(packet.prompt), packet.limits.reserved
                )
            elif isinstance(found, TooManyBytes) and chat.policy.fold:
                # Bytes say nothing about the model's window, so nothing is learned.
                chat.model.squeezed = self._sizes.sent * 3 // 4 + packet.limits.reserved
                what = "The provider refused so many bytes, so more is folded."
            else:
                return None
            try:
                self._plan(None)
            finally:
                chat.model.squeezed = 0
            self._store()
            if self.body != before:
                self._relay.notice(what, "mended", chat)
                return self.body
        return None

    def feed(self, chunk: bytes) -> None:
        self._heard.feed(chunk)

    def finish(self, status: int | None) -> None:
        chat = self._chat
        chat.in_flight -= 1
        self._store()
        try:
            if status is None or status < 300:
                self._record()
        except FoldchatError as error:
            self._relay.notice(str(error), "fault", chat)
        self._relay.notice(self._summary(status), "done", chat)
        super().finish(status)

    def _plan(self, draft: Draft | None) -> None:
        chat, incoming = self._chat, self._incoming
        self._request = request = chat.request(draft)
        plan, limits = request.plan, request.packet.limits
        chat.send(plan)
        if plan.refusal and chat.policy.fold:
            raise ValueError(chat.refusal(request))
        self.body, self._heard = chat.body_for(plan, incoming), Overheard(incoming.protocol)
        self._sizes = chat.last = Sizes(
            limits.estimate(chat.given_size(plan)), request.call.estimate
        )
        self._unstored.append((request, len(chat.chat.messages), self.body))
        asyncio.get_running_loop().call_later(HEAD_START, self._store)

    def _store(self) -> None:
        while self._unstored:
            request, messages, body = self._unstored.pop(0)
            call, plan = request.call, request.plan
            body = self._incoming.storable if plan.is_untouched else body
            try:
                self._chat.requests.add(
                    "reply", call.model, messages, call.estimate, plan.prompt, body
                )
            except FoldchatError as error:
                self._relay.notice(str(error), "fault", self._chat)

    def _record(self) -> None:
        chat, model = self._chat, self._request.packet.model
        parts, usage = self._heard.reply(), self._heard.usage
        if not (parts or usage):
            return
        if usage:
            model.calibrate(Size.of(self._request.plan.prompt), usage.input)
        written = sum(rough_count(part.frame()) for part in parts)
        call = replace(self._request.call, at=time.time())
        chat.keep(Action((accounts.settled(call, usage, model.prices, written),)))
        if parts and chat.incoming is self._incoming and chat.chat.messages[-1].awaits_reply:
            chat.answered(parts)
            self._relay.help(chat)

    def _summary(self, status: int | None) -> str:
        said = [f"the agent sent {self._sizes.given:,} tokens, we sent {self._sizes.sent:,}"]
        if usage := self._heard.usage:
            said.append(f"billed {usage.input:,} in, {usage.output or 0:,} out")
            said += [f"{usage.cached:,} cached"] if usage.cached else []
        elif status is None:
            said.append("broken off")
        if status and status >= 300:
            said.append(f"the upstream answered {status}")
        return "; ".join(said)
