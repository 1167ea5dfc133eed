"""Planning one call: file the message, fold if that is due, bring text back, and fit the budget."""

import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from ..budget import Budget
from ..log.chat import Chat
from ..log.events import Action, Adapted, Called, Dropped, Event, Folded, Kind
from ..log.ids import NO_REF, Ref, message_ref, task_ref
from ..log.messages import Draft
from ..policy import MOST_STEPS
from ..prompt.assembly import Setup, assemble, full_size, hidden_size
from ..prompt.segments import Prompt
from ..selection import render
from ..selection.search import search
from . import recalling, timing
from .filing import Filing, file_draft
from .freshness import mark_stale, refresh_pins
from .overflow import make_room, refusal

REGRETS = 2  # restores and rereads that move the thresholds out by a step
CALM_BATCHES = 3  # batches without one that move them back
ASKED_SHARE = 0.25  # of history: the most that the working set keeps when the user asks for a fold


@dataclass(frozen=True)
class Plan:
    """What to record and what to send. `after` is a scratch chat with the actions recorded."""

    actions: tuple[Action, ...]
    prompt: Prompt
    after: Chat
    full: int
    trigger: int
    spare: int  # what a fold would still drop
    refusal: str = ""

    @property
    def folds(self) -> bool:
        return any(action.folds for action in self.actions)

    @property
    def is_untouched(self) -> bool:
        """Whether the prompt is just the history, with nothing left out, shortened or added."""
        chat = self.after
        has_added = any(
            s.section in ("rules", "recalled") or s.ref.kind == "r" for s in self.prompt.segments
        )
        is_whole = len(chat.folds.live) == len(chat.messages) and not (
            chat.folds.cuts or chat.focus
        )
        return is_whole and not (
            has_added or chat.folds.rewritten or "closed" in chat.marks.values()
        )

    def call(self, cache: Prompt, setup: Setup) -> Called:
        """Its entry in the accounts, given what the provider's cache last saw.

        Full history counts only as far as it could have been sent.
        """
        limits, messages = setup.limits, self.after.messages
        newest = messages.sizes[-1] + limits.overhead
        most = max(limits.input_budget(setup.policy), limits.estimate(self.prompt.tokens))
        full = min(limits.estimate(self.full), most)
        is_cached = bool(self.after.calls) and not setup.is_cold
        shared = self.prompt.shared(cache)
        return Called(
            "",
            limits.estimate(self.prompt.tokens),
            full,
            folded=self.folds,
            trigger=limits.estimate(self.trigger),
            expected_cached=shared and limits.estimate(shared),
            full_cached=max(0, full - round(newest * limits.ratio)) if is_cached else 0,
            hidden_input=round(hidden_size(self.after, self.prompt) * limits.ratio),
            spare=self.spare,
            is_extra=bool(messages) and messages[-1].is_reread,
        )

    @property
    def warning(self) -> str:
        """What the user should be told, even where there is no fold log to see."""
        cut = [action.about[0] for action in self.actions if action.kind == "squeeze"]
        if not cut:
            return ""
        return (
            f"The last exchange is too large for the window, so only a part of {cut[-1]} is sent."
        )

    @property
    def mode(self) -> str:
        sections = self.prompt.sections()
        if sections["recalled"]:
            return "retrieve"
        whole = {segment.ref for segment in self.prompt.segments}
        chat = self.after
        folded = len(chat.folds.live) < len(chat.messages) and any(
            message_ref(message.id) not in whole and not chat.is_closed(message.id)
            for message in chat.messages
        )
        return "compact" if folded else "full"


def plan(chat: Chat, draft: Draft | None, setup: Setup, unfolding: str | None = None) -> Plan:
    """Without a draft, plans the chat as it stands: a resend, or the view before typing.

    `unfolding` holds the ids or words that the model has just asked for.
    """
    chat.index.catch_up(chat.messages)
    filing = file_draft(chat, draft, setup) if draft else Filing(())
    scratch = _Scratch(chat, filing.actions, setup)
    scratch.decide(*refresh_pins(scratch.chat, setup.changes))
    can_fold = setup.policy.fold and scratch.prompt.fixed <= scratch.budget.total
    # A run of tool calls grows with no new message of the user's.
    if can_fold and not chat.focus and (draft or chat.messages.is_in_a_run):
        scratch.decide(*_adapted(scratch.chat, setup))
        _fold_if_due(scratch)
        if draft and recalling.has_work(scratch.chat, setup.policy):
            hits = search(chat, draft.parts[0].text) if draft.hits is None else draft.hits
            for action in recalling.for_message(
                scratch.chat, scratch.setup, filing, hits, scratch.room
            ):
                scratch.decide(action)
    if unfolding is not None:
        scratch.decide(recalling.for_model(scratch.chat, setup.policy, unfolding, scratch.room()))
    scratch.decide(*mark_stale(scratch.chat, setup.changes, scratch.prompt))
    if can_fold:
        _fit(scratch)
    chat, prompt, budget = scratch.chat, scratch.prompt, scratch.budget
    view = scratch.outlook()
    trigger = budget.fixed + timing.next_fold(chat, scratch.setup, budget, view)
    why_not = refusal(prompt, setup) if prompt.tokens > budget.total else ""
    full = full_size(chat, setup)
    return Plan(tuple(scratch.actions), prompt, chat, full, trigger, view.carried, why_not)


def asked_batch(chat: Chat, setup: Setup) -> Action | None:
    """The batch for a user who wants room now, or None if it would free nothing."""
    scratch = _Scratch(chat, (), setup)
    history = scratch.tokens - scratch.budget.fixed
    _batch(scratch, "you asked for it", most_kept=int(history * ASKED_SHARE))
    return replace(scratch.actions[0], by="user") if scratch.actions else None


class _Scratch:
    """A copy of the chat, the decisions that were made on it, and its prompt as it now stands."""

    budget: Budget
    _view: timing.Outlook | None

    def __init__(self, chat: Chat, actions: Iterable[Action], setup: Setup) -> None:
        self.chat, self._given = chat.for_planning(), setup
        self.actions = list(actions)
        for action in self.actions:
            self.chat.record(action)
        self._assemble()

    def decide(self, *actions: Action) -> None:
        for action in actions:
            self._take(action)

    def try_fold(self, action: Action, least: float) -> None:
        """The record's frame and the rules that a fold promotes can outweigh what it frees."""
        after = self.chat.sketch()
        after.record(action)
        prompt = assemble(after, self.setup)
        if self.tokens - prompt.tokens > least:
            self._take(action, prompt)

    def outlook(self) -> timing.Outlook:
        self._view = self._view or timing.outlook(self.chat, self.prompt, self.setup, self.budget)
        return self._view

    def room(self, *, is_needed: bool = True) -> int:
        """For text to come back. What is not needed must not bring on the fold that drops it."""
        room = self.budget.total - self.tokens - recalling.FRAME
        spare = self.budget.fixed + self.budget.trigger - self.tokens
        return room if is_needed else min(room, max(spare, self.budget.target // 4))

    def _take(self, action: Action, prompt: Prompt | None = None) -> None:
        before, estimate = self.tokens, self.setup.limits.estimate
        self.chat.record(action)
        self._assemble(prompt)
        self.actions.append(replace(action, change=estimate(self.tokens) - estimate(before)))

    def _assemble(self, known: Prompt | None = None) -> None:
        policy = self._given.policy.widened(self.chat.folds.caution.steps)
        self.setup = dataclasses.replace(self._given, policy=policy)
        self.prompt = known or assemble(self.chat, self.setup)
        self.tokens = self.prompt.tokens
        self._view = None
        self.budget = Budget.of(policy, self.setup.limits, self.prompt.fixed)


def _adapted(chat: Chat, setup: Setup) -> list[Action]:
    caution = chat.folds.caution
    if setup.policy.adapt and caution.regrets >= REGRETS and caution.steps < MOST_STEPS:
        why = "what was just folded keeps being asked back"
        return [Action((Adapted(caution.steps + 1),), "keep_more", why)]
    if setup.policy.adapt and caution.calm >= CALM_BATCHES and caution.steps:
        why = f"nothing was asked back after the last {caution.calm} batches"
        return [Action((Adapted(caution.steps - 1),), "keep_less", why)]
    return []


def _fold_if_due(scratch: _Scratch) -> None:
    chat, setup, budget = scratch.chat, scratch.setup, scratch.budget
    view = scratch.outlook()
    if why := timing.why_batch(chat, setup, budget, view, recalling.needed(chat, setup, budget)):
        _batch(scratch, why, 0 if setup.policy.every_turns else view.history / 8)
    elif why := timing.why_finished(chat, setup, view):
        events = tuple(render.fold_all(chat, view.finished, setup))
        kind: Kind = "fold" if len(events) == 1 and isinstance(events[0], Folded) else "batch"
        scratch.try_fold(Action(events, kind, why, _first_ref(events)), view.in_finished / 2)


def _batch(scratch: _Scratch, why: str, least: float = 0, most_kept: int | None = None) -> None:
    events = render.batch(scratch.chat.sketch(), scratch.setup, scratch.budget.target, most_kept)
    scratch.try_fold(Action(events, "batch", why, _first_ref(events)), least)


def _fit(scratch: _Scratch) -> None:
    """The hard budget. Each pass of `make_room` removes something, so this ends."""
    is_over = scratch.tokens > scratch.budget.total
    if is_over and not (scratch.setup.policy.every_turns or scratch.chat.focus):
        _batch(scratch, "the prompt passed the budget")
    while (excess := scratch.tokens - scratch.budget.total) > 0:
        if not (action := make_room(scratch.chat, scratch.prompt, scratch.setup, excess)):
            break
        scratch.decide(action)


def _first_ref(events: Sequence[Event]) -> Ref:
    """What a batch's entry in the log links to."""
    folded = (task_ref(e.task) for e in events if isinstance(e, Folded) and e.messages)
    dropped = sorted(n for e in events if isinstance(e, Dropped) for n in e.messages)
    return next(folded, message_ref(dropped[0]) if dropped else NO_REF)
