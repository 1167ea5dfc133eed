"""Thinning the digests when they outgrow their share: what is oldest for its worth goes first."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from ..log.chat import Chat
from ..log.events import Field, Line
from ..policy import Policy
from ..prompt.assembly import Setup
from ..prompt.digests import story_of, subject_of, was_tried, written_for
from ..tagging import is_complaint, is_filler, sounds_lasting
from .digest_lines import names_a_cause

# How long a line lasts, as a multiple of the time of a sentence that was picked from a reply.
BARE = 0.2  # a complaint that tells nothing new
NOTE = 3
FIRST_REQUEST = 4
RESULT = 12  # a task's last note
LESSON = 24  # a cause, or something that was tried in vain
LASTING = 40
WISH = 400  # a turn that is worded like a rule
RULE = 4_000
_OF_STEPS: dict[Field, float] = {
    "read": 0.01,
    "step": 0.01,
    "ran": 0.5,
    "check": NOTE,
    "declined": LASTING,
    "changed": LASTING,
}
HEAD_TOKENS = 20


class Piece(NamedTuple):
    """What goes together: whole messages, or one line of a step."""

    age: float  # for its worth
    tokens: float
    numbers: Sequence[int] = ()
    line: Line | None = None


def surplus(
    chat: Chat, setup: Setup, room: float, share: float = 1
) -> tuple[list[int], tuple[Line, ...]]:
    """If the digests pass `room`, the messages and the lines to drop, to fit a `share` of it."""
    groups = chat.tasks.group(sorted(chat.folds.digested))
    pieces = [piece for numbers in groups.values() for piece in _pieces(chat, numbers, setup)]
    total = sum(piece.tokens for piece in pieces)
    if total <= room:
        return [], ()
    numbers, lines = set[int](), set[Line]()
    for piece in sorted(pieces, key=lambda piece: -piece.age):
        if total <= room * share:
            break
        total -= piece.tokens
        numbers.update(piece.numbers)
        lines.update([piece.line] if piece.line else [])
    # A step goes with its last line.
    digested = chat.folds.digested
    numbers.update(line.message for line in lines if lines.issuperset(digested[line.message]))
    left = (line for own in digested.values() for line in own if line in lines)
    return sorted(numbers), tuple(line for line in left if line.message not in numbers)


def _pieces(chat: Chat, numbers: Sequence[int], setup: Setup) -> Iterator[Piece]:
    now, head = len(chat.messages) + 1, HEAD_TOKENS / len(numbers)
    rest = dict.fromkeys(numbers)
    for written in written_for(chat, numbers):
        # A written digest needs all its sources, so they go as one.
        sources = sorted({number for number, _ in written.sources})
        tokens = setup.count(written.text) + head * len(sources)
        yield Piece((now - sources[-1]) / RESULT, tokens, sources)
        rest = {number: None for number in rest if number not in sources}
    last_reply = max((n for n in rest if not chat.message(n).awaits_reply), default=0)
    rules, told = {rule.source for rule in chat.rules.values()}, set[tuple[str, str]]()
    for number in reversed(rest):
        if chat.message(number).is_step and (lines := chat.folds.digested[number]):
            for line in lines:
                # Only the newest line on a subject is sent, so an older one must not outlast it.
                if (subject := (line.field, subject_of(line))) in told:
                    yield Piece(float("inf"), 0.2, line=line)
                    continue
                told.add(subject)
                worth = _OF_STEPS.get(line.field, 1)
                yield Piece((now - number) / worth, setup.count(line.text) + 2 + head, line=line)
            continue
        text = "\n".join(f"{label}: {said}" for label, said in story_of(chat, number))
        is_main = number in (last_reply, numbers[0])
        worth = RULE if number in rules else _worth(chat, number, text, is_main, setup.policy)
        yield Piece((now - number) / worth, setup.count(text) + 1 + head, [number])


def _worth(chat: Chat, number: int, text: str, is_main: bool, policy: Policy) -> float:
    message = chat.message(number)
    if message.is_step:
        return BARE
    if message.role == "user":
        return max(_of_request(message.text, policy.short_turn), FIRST_REQUEST * is_main)
    is_lesson = was_tried(chat, number) or names_a_cause(text[:1_000])
    worth = LESSON if is_lesson else RESULT if is_main else NOTE
    return worth if number in chat.folds.notes else worth / NOTE


@lru_cache(maxsize=1024)
def _of_request(text: str, short_turn: int) -> float:
    if is_filler(text) or is_complaint(text):
        return BARE
    if len(text) > short_turn:
        return 1
    # Any short turn may state a rule, in words that no list foresees, and it costs little to keep.
    return WISH if sounds_lasting(text) else LASTING
