"""Deciding what folded text comes back for a message, or because the model asks for it."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Protocol

from ..budget import Budget
from ..log.chat import Chat
from ..log.events import Action, Excerpt, Hit, Kind, Message, Recalled
from ..log.ids import NO_REF, message_ranges, message_ref, task_ref
from ..policy import Policy
from ..prompt.assembly import Setup, verbatim
from ..selection.recall import named_code, originals, recall, unfold
from ..tagging import looks_back
from .filing import Filing

FRAME = 40  # tokens around recalled text


class Room(Protocol):
    def __call__(self, *, is_needed: bool) -> int: ...


def has_work(chat: Chat, policy: Policy) -> bool:
    return policy.recall and (len(chat.folds.live) < len(chat.messages) or bool(chat.folds.cuts))


def needed(chat: Chat, setup: Setup, budget: Budget) -> int:
    """The room that the answer to a question about the past should find."""
    last = chat.messages[-1]
    asks = last.role == "user" and has_work(chat, setup.policy) and looks_back(last.text)
    return min(setup.policy.answer_tokens * 2 // 3, budget.target // 2) if asks else 0


def for_message(
    chat: Chat, setup: Setup, filing: Filing, hits: Sequence[Hit], room: Room
) -> Iterator[Action]:
    """Each action is recorded before the next is worked out."""
    message, policy = chat.messages[-1], setup.policy
    in_place = set(verbatim(chat, policy))
    if why := filing.returned or _key_event(chat, message, policy):
        most = min(room(is_needed=bool(filing.returned)), policy.restore_tokens)
        task = chat.tasks.current
        found, rest = originals(chat, set(chat.tasks.members(task)) - in_place, most)
        if found:
            kind: Kind = "restore_end" if rest else "restore"
            yield Action((Recalled(message.id, found, why, whole=True),), kind, why, task_ref(task))
    most = min(room(is_needed=False), policy.named_tokens) if policy.recall_tokens else 0
    yield from _attached(
        message, named_code(chat, message, in_place, most), "your message names it"
    )
    most = room(is_needed=looks_back(message.text))
    found = recall(chat, message, hits, in_place, policy, most)
    yield from _attached(message, found, "it matches your message")


def _attached(message: Message, found: tuple[Excerpt, ...], why: str) -> Iterator[Action]:
    if numbers := sorted({excerpt.message for excerpt in found}):
        event, about = Recalled(message.id, found, why), (message_ranges(numbers),)
        yield Action((event,), "recall", why, message_ref(numbers[0]), about)


def _key_event(chat: Chat, message: Message, policy: Policy) -> str:
    latest = islice(chat.messages.exchanges(), policy.failures + 1)
    run = [exchange.request.failed for exchange in latest]
    if policy.failures and len(run) > policy.failures and all(run[:-1]) and not run[-1]:
        return f"{policy.failures} failures in a row"
    if any(word.casefold() in message.text.casefold() for word in policy.keywords if word):
        return "you used a keyword from the config"
    return ""


def for_model(chat: Chat, policy: Policy, query: str, room: int) -> Action:
    event = unfold(chat, query, set(verbatim(chat, policy)), policy, room if policy.recall else 0)
    kind: Kind = "unfold" if event.excerpts else "decline"
    found = message_ref(event.excerpts[0].message) if event.excerpts else NO_REF
    return Action((event,), kind, event.reason, found, (query,), by="model")
