"""Running a recorded chat through the engine, seeing only the past at each turn.

An import need not plan the past of a long chat, since few folds made there would last to the end.
Its exchanges are only filed, with their tasks, notes and rules, and go to the archive as they age.
The remotest, in a huge chat, are divided into tasks by length and not by topic.
"""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain, islice, pairwise, takewhile
from typing import Any, NamedTuple

from msgspec.structs import replace

from ..conversation import Conversation
from ..log.events import Action, Dropped, Message, Renamed, Role, Settled, Switched
from ..log.messages import Draft
from ..planning.filing import rule_changes
from ..planning.notes import file_reply
from ..planning.planner import Plan
from ..selection.render import ARCHIVED_TITLES, drop
from ..text.tokens import Count

# A chat within both is planned whole.
PLANNED_MESSAGES = 600
PLANNED_CHARACTERS = 10_000_000
TAGGED_MESSAGES = 20_000
ARCHIVED_TOGETHER = 200  # messages

Script = Iterable[tuple[Role, Draft]]


class Played(NamedTuple):
    """A request: the place of its message in the script, its plan, and its task when sent."""

    position: int
    plan: Plan
    task: int


class Past(NamedTuple):
    """How many of a chat's first messages are too far back to plan, and even to tag."""

    unplanned: int = 0
    untagged: int = 0


NO_PAST = Past()


def script_of(messages: Iterable[Mapping[str, Any]], count: Count) -> Script:
    """From messages with `role`, `content` and perhaps more `parts`, counted as each is reached."""
    for message in messages:
        role: Role = "user" if message["role"] == "user" else "assistant"
        yield role, Draft.of(message["content"], count, message.get("parts", ()))


def past_of(sizes: Sequence[int]) -> Past:
    """Given each message's characters."""
    totals = accumulate(islice(reversed(sizes), PLANNED_MESSAGES))
    planned = len(list(takewhile(lambda total: total <= PLANNED_CHARACTERS, totals)))
    return Past(len(sizes) - planned, max(0, len(sizes) - TAGGED_MESSAGES))


def _with_next_hidden(script: Script) -> Iterator[tuple[Role, Draft, int]]:
    """Each message, and the tokens of hidden lines in the reply that follows it."""
    for current, following in pairwise(chain(script, [None])):
        if current:
            hidden = following[1].hidden if following and following[0] == "assistant" else 0
            yield *current, hidden


class Player(Conversation):
    """A conversation whose messages are already written, in place of a user and a model.

    The prompt asks for hidden lines from the first reply that has some. A recording does not say
    what was asked, and no request may depend on a later reply.
    """

    def play(self, script: Script, past: Past = NO_PAST) -> Iterator[Played]:
        """Yields each of the user's planned requests once its replies are in the chat too."""
        played, untagged = None, list[tuple[Role, Draft]]()
        for position, (role, draft, hidden) in enumerate(_with_next_hidden(script)):
            if role == "user":
                if played:
                    yield played
                is_remote = position + 1 < past.untagged
                if untagged and (len(untagged) >= ARCHIVED_TOGETHER or not is_remote):
                    self._archive(untagged)
                    untagged = []
                if is_remote:
                    untagged.append((role, draft))
                elif position < past.unplanned:
                    self._file_request(draft)
                else:
                    planned = self.replay(draft, hidden)
                    played = Played(position, planned, self.chat.tasks.of_messages[-1])
            elif untagged:
                untagged.append((role, draft))
            elif self.reply(draft).awaits_reply and position >= past.unplanned:
                self.replay(None, hidden)  # the request that carries the results of its calls
        if untagged:
            self._archive(untagged)
        if played:
            yield played

    def reply(self, draft: Draft) -> Message:
        message = super().reply(draft)
        if message.hidden and self.setup.policy.notes:
            self.setup = dataclasses.replace(self.setup, asks_notes=True)
        return message

    def _file_request(self, draft: Draft) -> None:
        """The latest exchanges stay in place, for the first plans to fold as they see fit."""
        chat = self.chat
        if len(chat.folds.live) >= 2 * ARCHIVED_TOGETHER:
            first = chat.messages.exchange_of(chat.messages.next_id - ARCHIVED_TOGETHER).request.id
            if older := [number for number in chat.folds.live if number < first]:
                chat.record(Action(tuple(drop(chat, older, ARCHIVED_TITLES))))
        self.add(draft)

    def _archive(self, script: Sequence[tuple[Role, Draft]]) -> None:
        chat = self.chat
        numbers = tuple(range(chat.messages.next_id, chat.messages.next_id + len(script)))
        task = chat.tasks.current or 1
        title = f"Messages {numbers[0]:,} to {numbers[-1]:,}"
        chat.record(Action((Renamed(task, title) if chat.tasks else Switched(task, title),)))
        in_place = replace(self.setup.policy, tasks=False)
        for number, (role, draft) in zip(numbers, script, strict=True):
            message = draft.message(number, role)
            has_rules = role == "user" and self.setup.policy.rules
            changes = list(rule_changes(chat, message)) if has_rules else []
            chat.record(Action((message, *(event for each in changes for event in each.events))))
            for action in file_reply(chat, in_place):
                chat.record(action)
        # The next task is opened now, and `chosen` keeps the next message in it.
        following = Switched(task + 1, chosen=True)
        chat.record(Action((following, Dropped(numbers), Settled(task, "archived"))))
