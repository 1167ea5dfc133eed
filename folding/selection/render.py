"""Render: the events that put digests and stubs in place of what does not stay.

Every edit to the past is made at once, in a batch, so that the cache is missed only once. In the
latest exchanges a step that holds part of the working set stays where it is, and its other calls
become stubs. All else gives way to digests, beside which the working set is quoted.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from ..log.chat import Chat
from ..log.events import Action, Cut, Dropped, Event, Folded, Kept, Line, Settled, Shortened, State
from ..log.ids import message_ref
from ..prompt.assembly import Setup, assemble, verbatim
from . import rank
from .digest_lines import choose_lines, step_line
from .repeats import shorten
from .spellings import missing_arguments, missing_names
from .thinning import surplus

ARCHIVED_TITLES = 30
NAMES_SHARE = 0.17  # of `code_tokens`
ARGUMENTS_SHARE = 0.1  # of the working set's room
MOST_CODE = 0.33  # of the target: in a small window more would bring on a fold at every turn
LEAST_ROOM = 0.7  # of the target, however large the messages that stay in any case
THIN_TO = 0.7  # of their share: thinning rewrites the oldest digests, so it should be rare
SHORTEST_STUBBED = 320  # characters: a shorter text is hardly longer than its stub
LEFT_OUT = "[{:,} characters are left out here. They were sent in the real call.]"


def batch(chat: Chat, setup: Setup, target: int, most_kept: int | None = None) -> tuple[Event, ...]:
    """Brings history down to about `target`. It works on `chat`, which must be a sketch.

    `most_kept` is for a fold by hand: no step stays in place, and the working set is no larger.
    """
    policy, events = setup.policy, list[Event]()

    def record(made: Iterable[Event]) -> None:
        made = tuple(made)
        chat.record(Action(made))
        events.extend(made)

    going = rank.foldable(chat, policy, policy.keep_exchanges)
    staying = set(verbatim(chat, policy)).difference(going)
    code_room, room = rooms(setup, target, size(chat, sorted(staying)))
    latest = _latest_steps(chat, policy.keep_exchanges)
    if most_kept is not None:
        if not going:
            return ()
        code_room, room, latest = min(code_room, most_kept), min(room, most_kept), set()
    for_names = int(code_room * NAMES_SHARE)
    for_arguments = int(room * ARGUMENTS_SHARE)
    chosen = rank.working_set(
        chat, policy, staying, code_room - for_names, room - for_names - for_arguments
    )
    kept = {(item.excerpt.message, item.excerpt.part) for item in chosen}
    holding = latest.intersection(n for n, _ in kept)
    in_place = sorted(holding.intersection(going))
    record(fold_all(chat, [number for number in going if number not in holding], setup))
    places = ((n, i) for n, i, part in chat.open_parts(in_place) if part.call)
    record(filter(None, (stub(chat, *place, setup) for place in places if place not in kept)))
    record(_refresh_states(chat))
    if policy.remove_repeats:
        record(shorten(chat, list(chat.folds.live), rank.spared(chat, 1)))
    numbers, lines = surplus(chat, setup, target * policy.digest_share, THIN_TO)
    if numbers or lines:
        record(drop(chat, numbers, min(ARCHIVED_TITLES, target // 200), lines))
    record([Kept(())])
    if policy.keep_code:
        excerpts = rank.in_order(
            excerpt
            for _, excerpt, *_ in chosen
            if excerpt.message not in chat.folds.live
            or (excerpt.message, excerpt.part) in chat.folds.cuts
        )
        chat.record(Action((Kept(excerpts),)))
        sent = assemble(chat, setup).segments
        spellings = [
            *missing_names(chat, sent, for_names),
            *missing_arguments(chat, sent, for_arguments),
        ]
        events[-1] = Kept(excerpts, tuple(spellings))
    return tuple(events)


def rooms(setup: Setup, target: int, staying: int) -> tuple[int, int]:
    """For code alone, and for the whole working set, beside the tokens that stay in any case."""
    policy = setup.policy
    if not policy.keep_code:
        return 0, 0
    room = max(int(target * (1 - policy.digest_share)) - staying, int(target * LEAST_ROOM))
    return min(policy.code_tokens, int(target * MOST_CODE)), room


def size(chat: Chat, numbers: Sequence[int]) -> int:
    """The tokens that folding these messages would free."""
    if not chat.marks:
        return sum(map(chat.messages.sizes.__getitem__, numbers))
    return sum(p.tokens for n, i, p in chat.open_parts(numbers) if not chat.mark(n, i))


def _latest_steps(chat: Chat, exchanges: int) -> set[int]:
    latest = islice(chat.messages.exchanges(), exchanges + 1)
    return {reply.id for each in latest for reply in each.replies if reply.is_step}


def fold(chat: Chat, task: int, numbers: Sequence[int], setup: Setup, state: State) -> Folded:
    lines = choose_lines(chat, numbers, setup.policy)
    return Folded(task, state, tuple(numbers), lines, _page(chat, task))


def fold_all(chat: Chat, numbers: Sequence[int], setup: Setup) -> Iterator[Event]:
    if not setup.policy.digests:
        yield from drop(chat, numbers, 0) if numbers else ()
        return
    for task, own in chat.tasks.group(numbers).items():
        yield fold(chat, task, own, setup, chat.tasks[task].state)


def _page(chat: Chat, task: int) -> int:
    return 0 if task == chat.tasks.current else chat.messages.turns


def _refresh_states(chat: Chat) -> Iterator[Event]:
    for task in chat.tasks.group(chat.folds.digested):
        state, page = chat.tasks[task].state, _page(chat, task)
        if chat.folds.shown.get(task) != state or bool(page) != bool(chat.folds.pages.get(task)):
            yield Folded(task, state, page=page)


def drop(
    chat: Chat, numbers: Sequence[int], most_titles: int, lines: tuple[Line, ...] = ()
) -> Iterator[Event]:
    """Leaves messages out altogether, and archives the tasks that then have nothing left."""
    staying = chat.tasks.group((chat.folds.live.keys() | chat.folds.digested.keys()) - set(numbers))
    gone = [
        task
        for task in chat.tasks.group(numbers)
        if task not in staying and task != chat.tasks.current
    ]
    titles = [task for task in chat.folds.titles if task not in gone] + gone
    yield Dropped(tuple(numbers), tuple(titles[-most_titles:]) if most_titles else (), lines)
    yield from (Settled(task, "archived") for task in gone)


def stub(chat: Chat, number: int, index: int, setup: Setup) -> Shortened | None:
    """Still a valid call with its result, but one that only says how to get the text again."""
    part = chat.message(number).parts[index]
    if not part.call or chat.mark(number, index) or (number, index) in chat.folds.cuts:
        return None
    arguments, cuts = stub_arguments(part.call.arguments), tuple[Cut, ...]()
    if len(part.text) > SHORTEST_STUBBED or part.call.media_tokens:
        is_harmless = part.call.effects.verb in ("read", "search", "check")
        way = "Call the tool again if you need it" if is_harmless else "The call did run"
        if setup.tools and setup.policy.recall and setup.can_unfold:
            way = f"recall {message_ref(number, index)} brings it back"
        note = f"[{step_line(part)}. This result is no longer in your context. {way}.]"
        cuts = (Cut(0, len(part.text), note),)
    return Shortened(number, index, cuts, arguments) if cuts or arguments else None


def stub_arguments(arguments: str) -> str:
    """With each long text left out, or "" if they hold none."""

    def short(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: short(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(short, value))
        if isinstance(value, str) and len(value) > SHORTEST_STUBBED:
            return LEFT_OUT.format(len(value))
        return value

    try:
        given = json.loads(arguments)
        stubbed = short(given)
    except (ValueError, RecursionError):  # a tool that takes bare text
        return "" if short(arguments) == arguments else short(arguments)
    return "" if stubbed == given else json.dumps(stubbed, ensure_ascii=False)
