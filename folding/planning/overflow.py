"""The last resort, when a batch does not bring a prompt within its budget."""

from collections.abc import Iterable, Iterator

from ..log.chat import Chat
from ..log.events import Action, Configured, Cut, Dropped, Kept, Line, Marked, Shortened
from ..log.ids import message_ranges, message_ref, task_ref
from ..prompt.assembly import Setup
from ..prompt.segments import Prompt, Segment
from ..selection.rank import requests_in_hand, spared
from ..selection.render import drop, fold, stub, stub_arguments
from ..selection.thinning import surplus

WHY = "the prompt did not fit the budget"
DIGEST_SHARE = 0.25  # of the allowance: what a huge exchange must leave to the rest of the chat
SMALLEST_PART = 120  # tokens
NOTE_TOKENS = 30


def make_room(chat: Chat, prompt: Prompt, setup: Setup, excess: int) -> Action | None:
    """The mildest step that is left, or None when only the fixed part remains."""
    return next(_steps(chat, prompt, setup, excess), None)


def _steps(chat: Chat, prompt: Prompt, setup: Setup, excess: int) -> Iterator[Action]:
    policy = setup.policy
    if chat.focus:
        yield Action((Configured("focus", None),), "unfocus", WHY, task_ref(chat.focus))
    if any(segment.section in ("code", "recalled") for segment in prompt.segments):
        yield Action((Kept(()),), "drop_excerpts", WHY)
    if restored := [ref for ref, mark in chat.marks.items() if mark in ("restored", "held")]:
        lifted = tuple(restored[: (len(restored) + 1) // 2])
        named = ", ".join(lifted) if len(lifted) < 5 else f"{len(lifted)} messages"
        yield Action((Marked(lifted, ""),), "override", WHY, lifted[0], (named,))
    if policy.digests and policy.fold_active and policy.fold_others:
        yield from _squeeze(chat, prompt, setup, excess)
    if oldest := _oldest(chat, excess):
        yield _dropping(chat, oldest)
    if chat.folds.titles:
        yield Action((Dropped(()),), "drop_titles", WHY)


def _squeeze(chat: Chat, prompt: Prompt, setup: Setup, excess: int) -> Iterator[Action]:
    """Leaves a digest of the chat, and as much of the last exchange as fits beside it."""
    needed = spared(chat, 1) | requests_in_hand(chat)
    older = [n for n in chat.folds.live if n not in needed and not chat.mark(n)]
    for task, numbers in chat.tasks.group(older).items():
        folded = fold(chat, task, numbers, setup, chat.tasks[task].state)
        yield Action((folded,), "fold", WHY, task_ref(task))
    allowance = prompt.tokens - prompt.fixed - excess
    room = max(allowance * DIGEST_SHARE, prompt.sections()["digests"] - excess)
    numbers, lines = surplus(chat, setup, room)
    if numbers or lines:
        yield _dropping(chat, numbers, lines)
    if stubs := tuple(_stubs(chat, prompt, setup)):
        yield Action(stubs, "stub", WHY, message_ref(stubs[0].message), (_named(stubs),))
    if cuts := tuple(_cuts(chat, prompt, excess)):
        yield Action(cuts, "squeeze", WHY, message_ref(cuts[0].message), (_named(cuts),))


def _named(events: Iterable[Shortened]) -> str:
    return ", ".join(message_ref(event.message, event.part) for event in events)


def _stubs(chat: Chat, prompt: Prompt, setup: Setup) -> Iterator[Shortened]:
    """Of the calls before the newest step, and then of that step's own long arguments."""
    calls = [(s.ref, s.call) for s in prompt.segments if s.call and s.section == "history"]
    newest = max((ref.number for ref, _ in calls), default=0)
    older = (stub(chat, ref.number, ref.part, setup) for ref, _ in calls if ref.number < newest)
    if found := [each for each in older if each]:
        yield from found
        return
    for ref, call in calls:
        if not chat.mark(ref.number, ref.part) and (arguments := stub_arguments(call.arguments)):
            cuts = chat.folds.cuts.get((ref.number, ref.part), ())
            yield Shortened(ref.number, ref.part, cuts, arguments)


def _cuts(chat: Chat, prompt: Prompt, excess: int) -> Iterator[Shortened]:
    """Takes the middle out of the largest parts, so that they come to one size."""
    request = next(chat.messages.exchanges()).request.id if chat.messages.is_in_a_run else 0
    parts = [
        segment
        for segment in prompt.segments
        if segment.section == "history"
        and segment.ref.number != request
        and not (segment.image or chat.mark(segment.ref.number, segment.ref.part))
        and chat.message(segment.ref.number).parts[segment.ref.part].kind != "instruction"
    ]
    sizes = sorted((segment.tokens for segment in parts), reverse=True)
    levels = ((sum(sizes[:n]) - excess) // n for n in range(1, len(sizes) + 1))
    level = next(
        (each for each, size in zip(levels, [*sizes[1:], 0], strict=False) if each >= size), 0
    )
    for segment in parts if level >= SMALLEST_PART else ():
        if segment.tokens > level and (cut := _middle(chat, segment, level)):
            yield Shortened(segment.ref.number, segment.ref.part, (cut,))


def _middle(chat: Chat, segment: Segment, tokens: int) -> Cut | None:
    """None if no more of it can go, as when a call's arguments are the large part."""
    place = (segment.ref.number, segment.ref.part)
    text, earlier = chat.message(place[0]).parts[place[1]].text, chat.folds.cuts.get(place, ())
    left = len(text) - sum(cut.end - cut.start for cut in earlier)
    keep = int(left * (tokens - NOTE_TOKENS) / segment.tokens * 0.97)
    start, end = keep * 2 // 3, len(text) - keep // 3
    # At line ends, unless the lines are huge.
    start = text.rfind("\n", start * 9 // 10, start) + 1 or start
    end = found if (found := text.find("\n", end, end + keep // 30)) > 0 else end
    # With the lines of a file that it read, the model can read what is missing.
    first, last = (text.count("\n", 0, at) + 1 for at in (start, end - 1))
    what = f"lines {first}-{last}" if last > first else f"{end - start:,} characters"
    note = f"[… {what} of {segment.ref} are left out to fit the window …]"
    return Cut(start, end, note) if len(text) - (end - start) + len(note) < left else None


def _dropping(chat: Chat, numbers: list[int], lines: tuple[Line, ...] = ()) -> Action:
    events = tuple(drop(chat, numbers, len(chat.folds.titles), lines))
    numbers = numbers or sorted({line.message for line in lines})
    return Action(events, "drop", WHY, message_ref(numbers[0]), (message_ranges(numbers),))


def _oldest(chat: Chat, excess: int) -> list[int]:
    needed = spared(chat, 0)
    oldest = []
    for number in sorted((chat.folds.live.keys() | chat.folds.digested.keys()) - needed):
        if excess <= 0 and chat.message(number).role == "user":
            break
        if chat.mark(number) == "pinned" and number in chat.folds.live:
            continue
        oldest.append(number)
        if number in chat.folds.digested:
            excess -= sum(len(line.text) for line in chat.folds.digested[number]) // 4
        elif not chat.mark(number):
            excess -= chat.message(number).tokens
    return oldest


def refusal(prompt: Prompt, setup: Setup) -> str:
    limits, sizes = setup.limits, prompt.sections()
    named = {
        "your message": sizes["message"],
        "pins": sizes["pins"],
        "rules and the system prompt": sizes["rules"] + sizes["system"],
        "history": sizes["history"] + sizes["digests"],
    }
    parts = ", ".join(f"{name} {round(n * limits.ratio):,}" for name, n in named.items() if n)
    fix = "Shorten the message, unpin something"
    if prompt.fixed * 2 < prompt.tokens and not setup.policy.fold:
        fix = "Choose a preset that folds"
    return (
        f"This request needs about {limits.estimate(prompt.tokens):,} tokens ({parts}), but the "
        f"budget is {limits.input_budget(setup.policy):,} of a {limits.window:,}-token window. "
        f"{fix}, or use a larger window."
    )
