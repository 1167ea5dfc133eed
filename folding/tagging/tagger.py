"""Deciding which task a message belongs to.

The verdicts in VERDICTS are tried in order, and the first that applies wins: what the user said
outright, then messages that cannot open a task. Anything else is weighed by `guess`.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile
from types import MappingProxyType
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from . import cues
from .closing import after_wrap_up, has_closing_word
from .prose import is_continuation, is_question, looks_back, read
from .references import referred_task
from .rules import has_no_topic
from .signals import Model, Overlap, PastTurn, trained

OVERLAP_FLOOR = 0.3
# These two are in the units of the model's score, where above 0 leaves the task.
PER_OVERLAP = 8.0
PLAIN_CASE = 1.0
MOSTLY_PASTED = 0.85
SHORT = 8  # Topic terms.
LONGEST_ASIDE = 3  # Exchanges. A longer detour is a task like any other.


class Tag(Struct, frozen=True):
    """Where a message belongs, and why, in words for the user."""

    move: Literal["stay", "new", "subtask", "return"]
    task: int | None = None  # The task returned to.
    explicit: bool = False  # The return is the user's own back-reference, not a guess.
    closes: bool = False  # The message ends the task that was current before it.
    failed: bool = False  # It reports that the last attempt failed.
    reason: str = ""


class Case(Struct, frozen=True):
    """A message, and all that it is judged by. A positive `shift` makes a switch likelier."""

    text: str
    overlap: Overlap
    model: Model
    older: Mapping[int, str]
    closed: bool = False
    shift: float = 0
    only_if_sure: bool = False
    aside_from: int | None = None


def _leans(request: str) -> bool:
    leaning = any(cues.find(cue, request) for cue in ("pointing", "following", "failure"))
    return leaning and not cues.find("opening", request)


def _follows_up(overlap: Overlap, request: str) -> bool:
    """A short request that makes no sense without what came before it."""
    if overlap.message.pasted > 0.5 and overlap.message.has("handing_over"):
        return False  # "Review this" points at the attachment.
    topic = read(request).topic
    return not topic or (len(topic) <= SHORT and _leans(request))


def _is_unrelated(overlap: Overlap, request: str) -> bool:
    """Next to no word in common with the current task."""
    topic = frozenset(read(request).topic)
    echoed = topic & overlap.answered(*overlap.lately)
    return len(echoed) <= len(topic) // 3 and not topic & overlap.asked(*overlap.lately)


def _is_whole(overlap: Overlap, request: str) -> bool:
    """A request that takes nothing for granted."""
    is_short = 1 < len(read(request).topic) <= SHORT and not overlap.message.pasted
    return bool(cues.find("opening", request)) or (is_short and not cues.find("assuming", request))


def _names_the_subject(overlap: Overlap) -> bool:
    """A short message with a word of the task's opening that every reply has used since."""
    subject = overlap.asked(overlap.lately[0]).intersection(*map(overlap.answered, overlap.lately))
    return len(overlap.topic) <= SHORT and bool(subject)


def _resembled(overlap: Overlap) -> int | None:
    """The earlier task with an exchange that holds most of the message's words."""
    others = (turn for turn in reversed(overlap.past) if turn.task != overlap.current)
    alike = {turn: len(overlap.shared(turn)) for turn in others if overlap.asked(turn)}
    best = max(alike, key=alike.__getitem__, default=None)
    enough = max(2, len(overlap.topic) / 2, len(overlap.shared(*overlap.lately)))
    return best.task if best and alike[best] > enough else None


def guess(case: Case, request: str) -> Tag:
    overlap = case.overlap
    stay = Tag("stay", reason=f"follows on from t{overlap.current}")
    new = Tag("new", reason=f"few words in common with t{overlap.current}")
    if _follows_up(overlap, request):
        return stay
    unrelated = _is_unrelated(overlap, request)
    if case.only_if_sure and not case.closed:
        is_plain = unrelated and cues.find("opening", request) and not _resembled(overlap)
        return new if is_plain and PLAIN_CASE + case.shift > 0 else stay
    score = case.model.score(overlap)
    if unrelated and (_is_whole(overlap, request) or _resembled(overlap)):
        score = max(score, PLAIN_CASE)
    elif _names_the_subject(overlap):
        score = min(score, -PLAIN_CASE)
    if score + case.shift <= 0 and not case.closed:
        return stay
    if task := _resembled(overlap):
        return Tag("return", task, reason=f"words in common with t{task}")
    return Tag("new", reason="the last task was closed") if case.closed else new


def _said(found: re.Match[str]) -> str:
    return f'you said "{cues.quote(found)}"'


def _back_reference(case: Case) -> Tag | None:
    overlap = case.overlap
    if not (found := cues.find("back_reference", overlap.message.said)):
        return None
    task = referred_task(overlap.message.said[found.end() :], overlap.past, case.older)
    if task is None:
        return None
    if task == overlap.current and not case.closed:
        return Tag("stay", reason=f"t{task} is the current task")
    return Tag("return", task, explicit=True, reason=_said(found))


def _nothing_to_leave(case: Case) -> Tag | None:
    if not case.closed and all(has_no_topic(each.user) for each in case.overlap.past):
        return Tag("stay", reason="the first request")
    return None


def _announcement(case: Case) -> Tag | None:
    if found := cues.find("new_topic", case.overlap.message.said):
        return Tag("new", reason=_said(found))
    if found := cues.find("subtask", case.overlap.message.said):
        return Tag("new" if case.closed else "subtask", reason=_said(found))
    return None


def _no_request(case: Case) -> Tag | None:
    message = case.overlap.message
    if message.pasted > MOSTLY_PASTED and not any(map(message.has, ("asking", "handing_over"))):
        return Tag("stay", reason="mostly pasted text")
    if has_no_topic(case.text) or not after_wrap_up(message.said):
        return Tag("stay", reason="no new request")
    if looks_back(case.text) and len(message.topic) <= SHORT and not case.closed:
        return Tag("stay", reason="a question about the past")
    return None


def _after_aside(case: Case) -> Tag | None:
    """A side question keeps only what is about it. The rest is judged as if it was never asked."""
    overlap = case.overlap
    aside = list(takewhile(lambda turn: turn.task == overlap.current, reversed(overlap.past)))
    before = overlap.past[: -len(aside)]
    if not before or (len(aside) > LONGEST_ASIDE and not case.closed):
        return None
    main = Overlap(overlap.message, before)
    is_about_main = len(main.shared(*main.lately)) > len(overlap.shared(*aside))
    if main.current != case.aside_from:
        # Unannounced, it shows only afterwards: a lone question, and then the old subject again.
        if not (is_about_main and overlap.lately == aside[:1] and is_question(aside[0].user)):
            return None
        if case.only_if_sure or overlap.shared(*aside):
            return None
    elif not is_about_main and (case.only_if_sure or _stays_aside(case, aside)):
        return None
    found = decide(replace(case, overlap=main, closed=False, aside_from=None))
    back = Tag("return", main.current, reason="the side question is over")
    return back if found.move == "stay" else found


def _stays_aside(case: Case, aside: Sequence[PastTurn]) -> bool:
    message = case.overlap.message
    if is_continuation(case.text):
        return bool(cues.find("offer", cues.plain(aside[0].reply[-300:])))
    request = after_wrap_up(message.said)
    if not request or message.pasted > MOSTLY_PASTED or has_no_topic(case.text):
        return True
    return not case.closed and (bool(case.overlap.shared(*aside)) or _leans(request))


VERDICTS = (_back_reference, _nothing_to_leave, _announcement, _after_aside, _no_request)


def decide(case: Case) -> Tag:
    message = case.overlap.message
    failed = message.has("failure")
    closing = not failed and has_closing_word(case.overlap)
    request = after_wrap_up(message.said)
    closed = case.closed or (
        closing and bool(cues.find("opening", request) or message.has("moving_on"))
    )
    verdict = next(filter(None, (rule(case) for rule in VERDICTS)), None)
    verdict = verdict or guess(replace(case, closed=closed), request)
    # Thanks before a follow-up or a side question close nothing: the task goes on.
    goes_on = verdict.move in ("stay", "subtask") and bool(request)
    return replace(verdict, closes=closing and not goes_on, failed=failed)


def tag(
    text: str,
    past: Sequence[PastTurn],
    older: Mapping[int, str] = MappingProxyType({}),
    *,
    closed: bool = False,
    overlap_floor: float = OVERLAP_FLOOR,
    only_if_sure: bool = False,
    aside_from: int | None = None,
) -> Tag:
    """Place a message, given the latest exchanges, oldest first.

    `older` holds a title for tasks that were renamed or lie before `past`. `closed` says that the
    current task was closed. Raising the floor makes a switch likelier. With `only_if_sure`, a
    message stays unless it plainly leaves. `aside_from` is the task that the current one, a side
    question, interrupted.
    """
    if not past:
        return Tag("new", reason="the first message")
    overlap, shift = Overlap(read(text), past), PER_OVERLAP * (overlap_floor - OVERLAP_FLOOR)
    return decide(Case(text, overlap, trained(), older, closed, shift, only_if_sure, aside_from))
