"""An open chat: a conversation that is kept in the store, and whose requests go to a model."""

import dataclasses
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from hashlib import blake2b
from itertools import takewhile
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from foldchat.folding.conversation import Conversation, Given
from foldchat.folding.log.chat import Chat
from foldchat.folding.log.codec import decoder
from foldchat.folding.log.events import Action, Called, Configured, Message
from foldchat.folding.log.messages import Draft
from foldchat.folding.planning import manual
from foldchat.folding.policy import MODES, PRESETS, Policy, policy_for
from foldchat.folding.prompt.assembly import Setup, starts_as
from foldchat.folding.prompt.segments import Prompt, ToolSpec

from ..store.chat_file import ChatFile
from ..store.chats import Chats
from ..store.database import Database, StoreError
from ..usage.calibration import Size
from .counter import rough_count
from .disk import Disk
from .model import Model
from .services import Services

if TYPE_CHECKING:
    from foldchat.folding.planning.planner import Plan

    from ..providers.transport.flow import Events
    from ..store.requests import Requests
    from ..workspace.mcp.servers import Offer
    from .packet import Packet

CARRIED = ("model", "think", "tools", "preset")


class Request(Struct, frozen=True):
    """A plan, and the exact bytes that would be sent for it."""

    plan: "Plan"
    packet: "Packet"
    call: Called
    budget: int
    inputs: tuple[object, ...]  # what it was planned from, besides the draft
    draft: Draft | None = None

    @property
    def body(self) -> bytes:
        return self.packet.body


class Session(Conversation):
    def __init__(self, services: Services, file: ChatFile, chat: Chat | None = None) -> None:
        self.services, self.file = services, file
        self.chat = chat or Chat(file.load())
        self.disk = Disk(services)
        self.chosen: set[str] = set()  # the settings that were changed in this run
        self._carried: dict[str, str] = {}  # settings of the chat before, not stored yet
        self.is_one_off = False  # nothing will be asked later, so nothing needs noting
        self.may_use_tools = True
        self.is_new = False  # whether it was created as it was opened
        self._has_kept = False  # the log that a scratch chat starts with needs no saving
        self._is_keeping = False

    @classmethod
    def scratch(
        cls, services: Services, log: Iterable[Action] = (), name: str = "scratch", title: str = ""
    ) -> "Session":
        """A chat in memory. It takes no lock, so it may copy one that is open elsewhere."""
        chats = Chats(Database(None))
        return cls(services, chats.open(chats.create(name, title).name), Chat(log))

    @cached_property
    def requests(self) -> "Requests":
        from ..store.requests import Requests

        return Requests(self.file)

    @property
    def model(self) -> Model:
        flags = self.services.flags
        return self.services.chat_model(self._own("model", flags.model or flags.base_url))

    @property
    def preset(self) -> str:
        flag = self.services.flags.preset
        name = self._own("preset", flag) or flag or self.services.settings.config.preset
        return name.lower() if name.lower() in PRESETS else "balanced"

    @property
    def policy(self) -> Policy:
        mode = MODES.get(self.chat.settings.get("mode", "auto"), {})
        own = self.chat.settings.get("notes")
        notes = {"notes": own == "on"} if own else {}
        return policy_for(self.preset, self.services.settings.config.folding | mode | notes)

    @property
    def tools(self) -> str:
        """What the model may do: "off", "read" or "edit". The config decides only for new chats."""
        flag = self.services.flags.tools
        default = "off" if self.chat.messages else self.services.settings.config.tools
        level = self._own("tools", flag) or flag or default
        return level if level in ("read", "edit") and self.may_use_tools else "off"

    def carry_on(self, left: "Session") -> None:
        """A new chat goes on with the model and the tools of the one that was left.

        They are stored with its first message: the next start may take up an empty chat elsewhere.
        """
        own = left._carried | left.chat.settings
        self._carried = {name: own[name] for name in CARRIED if name in own}
        self.chosen = left.chosen & set(CARRIED)
        if left.model.target.problem:
            self._carried.pop("model", None)

    def fix_settings(self) -> None:
        """Comes before a send. A chat keeps the settings and the facts that it began with."""
        if self._carried:
            self.record(Action(tuple(Configured(*each) for each in self._carried.items())))
            self._carried = {}
        if not self.chat.messages and "tools" not in self.chat.settings and self.tools != "off":
            self.record(Action((Configured("tools", self.tools),)))
        if self.facts not in ("", self.chat.settings.get("facts")):
            self.record(Action((Configured("facts", self.facts),)))
        with suppress(StoreError):  # it only guides --continue
            self.services.project.add("chat", str(self.file.id))

    @property
    def facts(self) -> str:
        """What a model with tools is told of the folder, the system and the date."""
        stored = self.chat.settings.get("facts", "")
        return "" if self.tools == "off" else self.services.project_facts(stored)

    @property
    def offers(self) -> Mapping[str, "Offer"]:
        """The tools of the MCP servers that have started. Each call is asked for, at any level."""
        servers = self.services.servers
        return servers.offers if servers and self.tools != "off" else {}

    async def start_servers(self, status: Callable[[str], None] = lambda text: None) -> str:
        """Comes before a plan. Answers with what has newly gone wrong, if anything."""
        services, wanted = self.services, self.services.settings.config.mcp
        if self.tools == "off" or not (wanted or services.servers):
            return ""
        from ..workspace.mcp.servers import Servers

        services.servers = services.servers or Servers(services.settings.path.parent)
        return " ".join(await services.servers.start(wanted, services.gate, status))

    @property
    def allowed(self) -> list[str]:
        """The kinds of question that the user has answered for good, here and in this run.

        That is never stored. The "edits" and "commands" settings of older chats mean nothing.
        """
        here = self.services.folder.resolve()
        return sorted(kind for folder, kind in self.services.allowed if folder == here)

    def allow(self, kind: str) -> None:
        self.services.allowed.add((self.services.folder.resolve(), kind))

    @property
    def think(self) -> str:
        """How hard the model is to think, or "" to leave that to its provider."""
        return self._own("think", None) or self.services.settings.config.think

    @property
    def system(self) -> str:
        return self.chat.settings.get("system", self.services.settings.config.system)

    @property
    def setup(self) -> Setup:  # type: ignore[override]  # it follows from the settings
        """Until the counter is ready its figures are rough, and good only for a first paint."""
        counter = self.services.counter
        count = counter.count if counter.ready else rough_count
        policy, model = self.policy, self.model
        asks = policy.notes and model.writes_notes and not self.is_one_off
        is_cold = self._is_cold(model)
        setup = Setup(policy, model.limits, count, self.system, True, asks, is_cold, self._specs())
        changes = self.disk.changes(self.chat)
        return dataclasses.replace(setup, changes=changes, reader=model, facts=self.facts)

    def plan(self, draft: Draft | None, unfolding: str | None = None) -> "Plan":
        return self._planned(self.chat, draft, unfolding)[0]

    def request(self, draft: Draft | None, unfolding: str | None = None) -> Request:
        """The inspector, the preview and the sender all get their request here."""
        from .packet import Packet

        model, (planned, setup) = self.model, self._planned(self.chat, draft, unfolding)
        key = blake2b(self.file.name.encode(), digest_size=8).hexdigest()
        call = replace(planned.call(self.cached, setup), model=model.name)
        images, without_keys = self.services.images, self.services.gate.without_keys
        packet = Packet(planned.prompt, model, setup.limits, key, self.think, images, without_keys)
        budget = setup.limits.input_budget(setup.policy)
        return Request(planned, packet, call, budget, self._inputs(), draft)

    def is_current(self, request: Request) -> bool:
        return request.inputs == self._inputs()

    def stream(self, packet: "Packet") -> "Events":
        """A retry must not send again what the user closed while it waited."""
        inputs = self._inputs()
        return packet.stream(self.services.client, lambda: inputs == self._inputs())

    def refusal(self, request: Request) -> str:
        if self.model.window[1] != "assumed":
            return request.plan.refusal
        unknown = "This model's window is unknown: set it with --window or in the config."
        return f"{request.plan.refusal} {unknown}"

    @cached_property
    def sent(self) -> Prompt:  # type: ignore[override]  # read on first use
        return self._sent_by(len(self.chat.messages))

    @property
    def _now(self) -> Setup:
        """Each model has a cache of its own, which misses once the tools or the system change.

        An agent may vary those in ways that its provider overlooks.
        """
        setup = super()._now
        if setup.is_cold or self._is_behind or not (last := self.requests.last_turn()):
            return setup
        holds = last.model == self.model.name and (self._is_synced or starts_as(self.sent, setup))
        return setup if holds else dataclasses.replace(setup, is_cold=True)

    def record(self, *actions: Action) -> None:
        """Stored first: if that fails, nothing has changed."""
        if not self._is_keeping:
            self.file.save([*self.chat.log, *actions], self._title(actions))
        with self._keeping():
            super().record(*actions)

    def keep(self, *actions: Action) -> None:
        with self._keeping():
            self.record(*actions)

    def receive(self, reply: Message, call: Called | None = None) -> None:
        with self._keeping():
            super().receive(reply, call)

    def sync(self, history: Sequence[Given], *, replays: bool = True) -> Draft | None:
        # As the store gives it back, or a message that held a key would seem edited on reopening.
        history = decoder(list[Given]).decode(self.file.database.encoded(history))
        with self._keeping():
            return super().sync(history, replays=replays)

    def rewind(self, messages: int) -> None:
        with self._keeping():
            old = self.chat.log
            super().rewind(messages)
            same = takewhile(lambda pair: pair[0] is pair[1], zip(old, self.chat.log, strict=False))
            self.file.rewind([action for action, _ in same])
            self.disk = Disk(self.services)

    def save(self) -> None:
        """Stores what has happened, and is not stored yet."""
        try:
            if self.unsaved:
                self.file.save(self.chat.log, self._title())
        except StoreError as error:
            raise StoreError(error.cause, self.unsaved) from None

    @property
    def unsaved(self) -> str:
        """In words, what has happened and is not in the store, or "" if all is."""
        if not (self._has_kept and self.file.unsaved(self.chat.log)):
            return ""
        return "the last reply" if self.unsaved_messages else "the chat's last change"

    @property
    def unsaved_messages(self) -> list[Message]:
        actions = self.file.unsaved(self.chat.log)
        return [e for action in actions for e in action.events if isinstance(e, Message)]

    def do(self, action: Action, draft: Draft | None = None) -> tuple[Action, int]:
        """Records a manual action. Returns it with its token change, and its cost in cache.

        The change is that of the next request, which holds what is recalled for the `draft`.
        """
        after = manual.applied(self.chat, action)
        action = replace(action, change=self._size(after, draft) - self._size(self.chat, draft))
        missed = manual.missed(self.chat, after, self.setup, self.cached)
        self.record(action)
        for name in (event.name for event in action.events if isinstance(event, Configured)):
            self.chosen.add(name)
            self._carried.pop(name, None)
        return action, missed

    def log_request(self, packet: "Packet", purpose: str) -> None:
        estimate = packet.limits.estimate(packet.prompt.tokens)
        message = len(self.chat.messages)
        self.requests.add(purpose, packet.model.name, message, estimate, packet.prompt, packet.body)

    def _planned(
        self, chat: Chat, draft: Draft | None, unfolding: str | None = None
    ) -> tuple["Plan", Setup]:
        setup = dataclasses.replace(self._now, changes=self.disk.changes(chat))
        draft = None if draft and _is_unanswered(chat, draft) else draft
        planned = self._plan(chat, draft, setup, unfolding)
        limits = self.model.limits_for(Size.of(planned.prompt))
        if not math.isclose(limits.ratio, setup.limits.ratio, rel_tol=0.01):
            # Its mix of scripts is not the last prompt's, so the budget holds another amount of it.
            setup = dataclasses.replace(setup, limits=limits)
            planned = self._plan(chat, draft, setup, unfolding)
        return planned, setup

    def _size(self, chat: Chat, draft: Draft | None) -> int:
        planned, setup = self._planned(chat, draft)
        return setup.limits.estimate(planned.prompt.tokens)

    def _specs(self) -> tuple[ToolSpec, ...]:
        if (level := self.tools) == "off":
            return ()
        from ..workspace.tools.calls import specs

        return (*specs(level), *(offer.spec for offer in self.offers.values()))

    def _is_cold(self, model: Model) -> bool:
        """Whether the last call is longer ago than the provider keeps its cache."""
        calls = (call for call in reversed(self.chat.calls) if call.at and call.purpose != "helper")
        last, kept = next(calls, None), model.target.cache_seconds
        return bool(last and kept and time.time() - last.at > kept)

    def _inputs(self) -> tuple[object, ...]:
        # A cache that expires meanwhile is no reason to plan again what the user has approved.
        return self.chat, len(self.chat.log), dataclasses.replace(self.setup, is_cold=False)

    def _own(self, name: str, flag: str | None) -> str | None:
        """The chat's own setting, unless a flag outranks it and it was not chosen since."""
        if flag and name not in self.chosen:
            return None
        return self.chat.settings.get(name, self._carried.get(name))

    def _sent_by(self, messages: int) -> Prompt:
        last = self.requests.last_turn(messages)
        return self.requests.prompt(last) if last else Prompt()

    @contextmanager
    def _keeping(self) -> Iterator[None]:
        """For what has already happened: it is stored at the end, or else by the next save."""
        if self._is_keeping:
            yield
            return
        old, self._is_keeping = self._title(), True
        try:
            yield
        finally:
            self._is_keeping, self._has_kept = False, True
            self.save()
        # A chat that took its title from its first task is renamed with that task.
        if old and (new := self._title()) and new != old:
            with suppress(StoreError):  # the actions are stored, and an old title loses nothing
                self.file.retitle(old, new)

    def _title(self, actions: Sequence[Action] = ()) -> str:
        events = (event for action in actions for event in action.events)
        titles = (task.title for task in self.chat.tasks.values())
        return next(titles, "") or next((e.title for e in events if hasattr(e, "title")), "")


def _is_unanswered(chat: Chat, draft: Draft) -> bool:
    """Whether this very message was stored and got no reply, so sending it is a retry."""
    last = chat.messages[-1] if chat.messages else None
    if last is None or last.role != "user" or last.parts != draft.parts:
        return False
    return last.id in chat.folds.live and chat.is_intact([last.id])
