"""Time: when a fold is worth the cache miss that it causes.

Text that a fold would drop is paid for at every call, at the cached price: that is rent. A fold
pays the fresh price once for all that stays: that is buying. So fold when the rent since the last
fold passes `patience` times the miss. This needs no guess at how long the chat will last.
"""

import math
from typing import NamedTuple

from ..budget import Budget
from ..log.chat import Chat
from ..prompt.assembly import Setup
from ..prompt.segments import Prompt
from ..selection import rank, render

SMALLEST_FOLD = 500  # tokens
DEPTH = 0.5  # a fold must free this share of what it leaves
COLD_DEPTH = 0.25  # the same, once the cache has expired
SMALL_MISS = 2_500  # tokens: too few for a finished task to wait for
# In mid-run a fold also costs the reasoning that a provider has bound to the prefix.
MID_RUN = 2
HOLD = 3  # rounds for which what was restored is left alone
DIGESTED = 0.05  # about what a message leaves in a digest


class Outlook(NamedTuple):
    """About what a fold would do to history, in tokens. Making it to find out is too slow."""

    history: int
    spare: int  # what a batch would free
    finished: list[int]  # the messages of finished tasks, which can also fold by themselves
    in_finished: int

    @property
    def carried(self) -> int:
        return max(self.spare, self.in_finished)


def outlook(chat: Chat, prompt: Prompt, setup: Setup, budget: Budget) -> Outlook:
    policy, history = setup.policy, prompt.tokens - prompt.fixed
    going = set(rank.foldable(chat, policy, policy.keep_exchanges))
    prose = calls = digests = 0
    for segment in prompt.segments:
        ref, section = segment.ref, segment.section
        if section == "digests":
            digests += segment.tokens
        elif section in ("code", "recalled") or (section == "history" and ref.number in going):
            if ref.part and chat.message(ref.number).parts[ref.part].call:
                calls += segment.tokens
            else:
                prose += segment.tokens
    code_room, room = render.rooms(setup, budget.target, history - prose - calls - digests)
    kept = min(room, min(prose, code_room) + calls)
    growth = min((prose + calls) * DIGESTED, budget.target * policy.digest_share - digests)
    spare = max(0, int(prose + calls - kept - max(0, growth)))
    tasks = rank.finished_tasks(chat, policy)
    finished = (
        [n for n in rank.foldable(chat, policy, 0) if chat.task_of(n) in tasks] if tasks else []
    )
    return Outlook(history, spare, finished, render.size(chat, finished))


def why_batch(chat: Chat, setup: Setup, budget: Budget, view: Outlook, needed: int) -> str:
    """The reason, if a batch is due. `needed` is the room that this turn wants besides."""
    policy, left = setup.policy, view.history - view.spare
    if policy.every_turns:
        is_due = (
            chat.messages.turns - 1
        ) % policy.every_turns == 0 and not chat.messages.is_in_a_run
        return "this preset folds by the number of turns" if is_due else ""
    if view.history > budget.trigger:
        return f"history passed {policy.trigger:.0%} of its allowance"
    if view.spare < max(SMALLEST_FOLD, (COLD_DEPTH if setup.is_cold else DEPTH) * left):
        return ""
    if budget.fixed + view.history + needed > budget.total:
        return "it makes room for what you ask about"
    if view.history > policy.working_size:
        return f"history passed the working size of {policy.working_size:,}"
    if chat.folds.restored and chat.messages.rounds - chat.folds.restored < HOLD:
        return ""
    return _why_pays(chat, setup, view.spare, left)


def why_finished(chat: Chat, setup: Setup, view: Outlook) -> str:
    """The reason, if the finished tasks are due to fold by themselves."""
    left = view.history - view.in_finished
    if setup.policy.at_boundaries and view.finished:
        return "you moved on, and this preset folds at every boundary"
    if view.in_finished < SMALLEST_FOLD:
        return ""
    if left <= SMALL_MISS:
        return "it is finished, and the cache miss is small"
    return _why_pays(chat, setup, view.in_finished, left)


def _why_pays(chat: Chat, setup: Setup, spare: int, left: int) -> str:
    if setup.is_cold:
        return "the cache is lost anyway, so a fold costs nothing"
    if not setup.limits.has_cache_prices:
        return "enough has piled up, and there is no cache to lose" if spare >= left else ""
    if chat.folds.carried + spare < _rent_due(chat, setup, left):
        return ""
    return "carrying the old text has now cost more than a cache miss does"


def _rent_due(chat: Chat, setup: Setup, left: int) -> float:
    """In tokens carried, summed over calls."""
    limits = setup.limits
    miss = left * (limits.fresh_price - limits.cached_price)
    patience = setup.policy.patience * (MID_RUN if chat.messages.is_in_a_run else 1)
    return patience * miss / max(limits.cached_price, 1e-9)


def next_fold(chat: Chat, setup: Setup, budget: Budget, view: Outlook) -> int:
    """About the size of history at which the next batch comes, if the chat grows as it has."""
    policy = setup.policy
    if policy.every_turns or not policy.fold:
        return budget.trigger
    code_room, room = render.rooms(setup, budget.target, 0)
    left = max(
        view.history - view.spare,
        room if chat.messages.writes or chat.messages.is_in_a_run else code_room,
    )
    spare = float(left)
    if setup.limits.has_cache_prices:
        answered = chat.messages.rounds - any(m.role == "user" for m in chat.messages[-1:])
        growth = chat.messages.tokens / max(answered, 1)
        owed = max(0, _rent_due(chat, setup, left) - chat.folds.carried)
        spare = max(DEPTH * left, math.sqrt(view.spare**2 + 2 * growth * owed))
    return int(min(left + spare, max(policy.working_size, left * (1 + DEPTH)), budget.trigger))
