"""A chat's past: its state at each request, and its messages as another preset would have them."""

import dataclasses
from collections.abc import Callable, Container, Iterable, Sequence
from functools import cached_property
from itertools import accumulate, islice
from typing import Any, NamedTuple

from msgspec.structs import replace

from foldchat.folding.library.folder import CACHE_SECONDS
from foldchat.folding.library.replay import Player
from foldchat.folding.log.chat import Chat
from foldchat.folding.log.events import Action, Called, Message, Role
from foldchat.folding.log.messages import Draft
from foldchat.folding.planning.planner import Plan
from foldchat.folding.policy import Policy
from foldchat.folding.prompt.assembly import Setup
from foldchat.folding.text.hidden import shown
from foldchat.folding.text.tokens import Count

from ..transfer.importers import Recorded


class Moment(NamedTuple):
    """A request. The log's first `end` actions are the state that it was made from."""

    end: int
    call: Called
    place: int  # of the call among all the chat's calls


class History:
    """Reads a log, and never changes it."""

    def __init__(self, log: Sequence[Action]) -> None:
        self.log = log
        self._chat = Chat()

    @cached_property
    def calls(self) -> Sequence[Called]:
        """Those that are no turn too, such as the helper's."""
        return Chat(self.log).calls

    def moments(self) -> list[Moment]:
        """A real call is recorded after its reply, and a replayed one before it."""
        moments, is_ahead = [], False  # whether a replayed call still waits for its reply
        follows_reply = False  # one that has no call yet
        calls = enumerate(self.calls)
        for number, action in enumerate(self.log):
            own = islice(calls, sum(isinstance(event, Called) for event in action.events))
            for place, call in (each for each in own if each[1].is_turn):
                is_after = not _is_reply(action) and (
                    follows_reply or (call.purpose == "reply" and _is_reply(self.log[number - 1]))
                )
                moments.append(Moment(number - 1 if is_after else number, call, place))
                is_ahead = call.purpose == "replay" and not is_after
            follows_reply = _is_reply(action) and not is_ahead
            if any(isinstance(event, Message) for event in action.events):
                is_ahead = False
        return moments

    def at(self, end: int) -> Chat:
        """Valid until the next call, since a step forward goes on from the same state."""
        if 0 <= end - len(self._chat.log) <= 100:
            for action in self.log[len(self._chat.log) : end]:
                self._chat.record(action)
        else:
            self._chat = Chat(self.log[:end])
        return self._chat

    def with_messages(self, count: int) -> Chat:
        """As it was just before it had more than so many."""
        later = (n for n, action in enumerate(self.log) if action.adds(count + 1))
        return self.at(next(later, len(self.log)))


class TimedPlayer(Player):
    """A request is known by the index of its last message. Before the `cold`, the cache expired."""

    def __init__(self, chat: Chat, setup: Setup, cold: Container[int]) -> None:
        super().__init__(chat, setup)
        self._cold = cold
        self.tell: Callable[[int, Plan], None] = lambda *_: None

    def replay(self, draft: Draft | None, hidden: int = 0) -> Plan:
        index = len(self.chat.messages) - (draft is None)
        self.setup = dataclasses.replace(self.setup, is_cold=index in self._cold)
        planned = super().replay(draft, hidden)
        self.tell(index, planned)
        return planned


def cold_requests(recorded: Recorded) -> set[int]:
    return {index for index, pause in recorded.pauses.items() if pause > CACHE_SECONDS}


def cold_in(log: Sequence[Action]) -> set[int]:
    """Of a chat's own requests, those that were made with no cache left."""
    counts = [0, *accumulate(sum(isinstance(e, Message) for e in a.events) for a in log)]
    return {counts[end] - 1 for end, call, _ in History(log).moments() if not call.full_cached}


def uses_lines(policy: Policy) -> bool:
    """Whether it reads recorded hidden lines. A baseline's chat would never have had any."""
    return policy.notes or policy.tasks


def as_shown(messages: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """Recorded messages, without the hidden lines of their replies."""
    return [m | {"content": shown(m["content"])} if m["role"] != "user" else m for m in messages]


def without_lines(message: Message, count: Count) -> Message:
    """As it would be had its model not been asked for hidden lines."""
    if not message.hidden:
        return message
    plain = Draft.of(message.shown, count, message.parts[1:])
    return replace(message, parts=plain.parts, words=plain.words, hidden=0)


def script_for(messages: Iterable[Message], setup: Setup) -> list[tuple[Role, Draft]]:
    """A chat's messages, to be played again under this setup."""
    if not uses_lines(setup.policy):
        messages = (without_lines(message, setup.count) for message in messages)
    return [(m.role, Draft(m.parts, m.words, m.hidden)) for m in messages]


def as_replayed(setup: Setup, chat: Chat) -> Setup:
    """A replay asks for hidden lines from the first reply that has some. It sees no disk."""
    asks = setup.policy.notes and chat.messages.hidden > 0
    return dataclasses.replace(setup, asks_notes=asks, is_cold=False, changes=())


def _is_reply(action: Action) -> bool:
    return any(isinstance(e, Message) and e.role == "assistant" for e in action.events)
