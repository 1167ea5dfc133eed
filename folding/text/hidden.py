"""What a model writes for foldchat and not for the user: hidden lines, and requests to unfold.

    <!-- task: CSV reader encoding | done | A BOM broke the first header; it now uses utf-8-sig. -->
    <!-- rule: indentation | Use tabs. -->
    UNFOLD m12 t3

They count only at the end of a reply, outside a code fence. Anywhere else they are just text.
"""

import re
from typing import NamedTuple

from .fences import FENCE, fence_spans
from .patterns import lazy

INSTRUCTION = """\
End every reply with one hidden line:
<!-- task: TITLE | open | NOTE -->
TITLE: 2-6 words naming the piece of work, in the user's language. Repeat an earlier title exactly \
when this exchange continues it, fixes it or returns to it. Use a new title only for a different \
piece of work.
Write done instead of open once the work needs nothing more.
NOTE: at most 30 words that you would need if this exchange were removed: what was decided, found \
or changed, and what failed, with exact names and values.
Only when the user sets, changes or withdraws a rule meant for the rest of the chat, add a line:
<!-- rule: KEY | the rule as it now stands, or none -->
Reuse the KEY of the rule that it replaces."""

TAIL = 20_000  # characters at the end of a reply in which hidden lines are looked for
LONGEST_TITLE, LONGEST_KEY, LONGEST_NOTE = 80, 60, 400
MOST_RULES, MOST_LINES = 5, 20
# A request to unfold may follow a sentence or two. After a whole answer it is part of the answer.
LONGEST_PREAMBLE = 400

_START = lazy(r"(?<!`)<!--\s*(task|rule)\b\s*([:：]?)", re.IGNORECASE)
_PARTIAL_START = lazy(r"<(?:!(?:-(?:-\s*(?:t|ta|tas|r|ru|rul)?)?)?)?\Z", re.IGNORECASE)
# Its end is the first --> that ends a line, so a note may hold an arrow.
_END = lazy(r"(?<!-)--+>[ \t\r]*(?:\n|\Z)")
_BLANK_LINE = lazy(r"\n[ \t\r]*\n")
_BAR = lazy("[|｜]")
_DONE = {"done", "closed", "finished", "complete", "completed", "resolved", "完成", "已完成"}
_OPEN = {"open", "ongoing", "in progress", "active", "进行中", "進行中", "未完成", ""}
_WITHDRAWN = {"none", "withdrawn", "removed", "无", "無"}
# The instruction's own words, which a weak model copies.
_PLACEHOLDERS = {"TITLE", "NOTE", "KEY", "the rule as it now stands, or none"}
_LEAD = r"(?:^|(?<=[.!?:。！？：]))[ \t`*>]*"
_WORD_BEGUN = r"(?:U|UN|UNF|UNFO|UNFOL)?"
# Several requests may follow each other, a line each.
_REQUESTS = r"UNFOLD\b.{0,200}+(?:\s*+[`*> ]*+UNFOLD\b.{0,200}+)*"
_UNFOLD = lazy(rf"{_LEAD}{_REQUESTS}\s*\Z", re.MULTILINE)
_PARTIAL_UNFOLD = lazy(rf"{_LEAD}(?:{_REQUESTS}\s*[`*> ]*)?{_WORD_BEGUN}\Z", re.MULTILINE)
# "UNFOLD m12 is how I would ask" talks about a request, and makes none.
_ABOUT_UNFOLD = lazy(r"(?:[mt][\d.]+\W*)*(?:is|are|means|would|will|lets)\b")


class TaskLine(NamedTuple):
    title: str
    done: bool
    note: str


class RuleLine(NamedTuple):
    """No wording withdraws the rule."""

    key: str
    wording: str


class Hidden(NamedTuple):
    task: TaskLine | None = None
    rules: tuple[RuleLine, ...] = ()


def read_hidden(reply: str) -> Hidden:
    """The valid lines. Of several task lines, the last counts."""
    tasks, rules = [], []
    for kind, body in _lines(reply)[1]:
        if kind == "task" and (task := _task_line(body)):
            tasks.append(task)
        elif kind == "rule" and (rule := _rule_line(body)):
            rules.append(rule)
    return Hidden(tasks[-1] if tasks else None, tuple(rules[:MOST_RULES]))


def shown(reply: str) -> str:
    """The reply without its hidden lines, valid or not."""
    start = _lines(reply)[0]
    return reply if start == len(reply) else reply[:start].rstrip()


def shown_so_far(start: str) -> str:
    """Of a reply that is still arriving, the part that is sure to be shown. It only ever grows."""
    text = start[: _lines(start, is_arriving=True)[0]].rstrip()
    request = _unfold_at_end(text, _PARTIAL_UNFOLD)
    return text[: request.start()].rstrip() if request else text


def unfold_request(reply: str) -> str | None:
    """The ids or words that a reply asks for, if that is all that it does."""
    request = _unfold_at_end(shown(reply), _UNFOLD)
    if not request:
        return None
    asked = (each.strip(" \t\r\n`*>:.。\"'") for each in request[0].split("UNFOLD"))
    wanted = " ".join(" ".join(asked).replace(",", " ").split())
    return None if _ABOUT_UNFOLD.match(wanted) else wanted


def without_request(start: str) -> str:
    """A reply that was cut off, without the request to unfold that it had begun."""
    request = _unfold_at_end(shown(start).rstrip(), _PARTIAL_UNFOLD)
    return start[: request.start()].rstrip() if request and "UN" in request[0] else start


def _unfold_at_end(text: str, pattern: re.Pattern[str]) -> re.Match[str] | None:
    found = pattern.search(text) if len(text) <= 2 * LONGEST_PREAMBLE else None
    if not found or found.start() > LONGEST_PREAMBLE:
        return None
    return None if any(fence_spans(text[: found.start()])) else found


def _lines(reply: str, *, is_arriving: bool = False) -> tuple[int, list[tuple[str, str]]]:
    """Where the hidden lines start, and the kind and body of each one that is whole.

    While the reply is arriving, they start at whatever may yet turn out to be one.
    """
    end, lines = len(reply), list[tuple[str, str]]()
    tail = max(0, end - TAIL)
    if (last := reply.rfind("<", tail)) < 0:
        return end, lines
    if _PARTIAL_START.match(reply, last):
        is_cut_off = reply[last - 1 : last + 2] == "\n<!" and not _is_in_fence(reply, last)
        end = last if is_arriving or is_cut_off else end
    for start in reversed(list(_START.finditer(reply, tail))[-MOST_LINES:]):
        rest = reply[start.end() : end].rstrip()
        closing = _END.search(rest)
        has_text_after = closing is not None and closing.end() < len(rest)
        if has_text_after or _BLANK_LINE.search(rest) or _is_in_fence(reply, start.start()):
            break
        if closing:
            lines.append((start[1].lower(), rest[: closing.start()]))
        elif not (is_arriving or _is_cut_off(start, rest)):
            break
        end = start.start()
    return end, lines[::-1]


def _is_in_fence(reply: str, place: int) -> bool:
    """Models nest fences to quote Markdown, which leaves a last bare one that opens nothing."""
    before = f"{reply[:place]}\n"
    spans = list(fence_spans(before))
    if not spans or spans[-1][1] < len(before):
        return False
    opening = before[spans[-1][0] :].partition("\n")[0]
    is_nested = any(
        FENCE.match(line) for a, b in spans[:-1] for line in before[a:b].split("\n")[1:-1]
    )
    return bool(opening.strip(" \t\r`~")) or not is_nested


def _is_cut_off(start: re.Match[str], rest: str) -> bool:
    """Whether a line with no end was still being written, rather than quoted in a sentence."""
    starts_a_line = start.string[: start.start()].rstrip(" \t")[-1:] in ("", "\n")
    return (starts_a_line or bool(start[2])) and "-->" not in rest


def _task_line(body: str) -> TaskLine | None:
    title, *rest = _BAR.split(body, maxsplit=2)
    state = _cleaned(rest[0], 40).lower().strip(".") if rest else ""
    note = "|".join(rest[1:] if state in _DONE | _OPEN else rest)
    title = _cleaned(title, LONGEST_TITLE).strip("\"'“”*")
    if not re.search(r"\w", title) or re.search("<[/!a-z]", title):
        return None
    return TaskLine(title, state in _DONE, _cleaned(note, LONGEST_NOTE))


def _rule_line(body: str) -> RuleLine | None:
    *key, wording = _BAR.split(body, maxsplit=1)
    wording = _cleaned(wording, LONGEST_NOTE)
    name = _cleaned(key[0] if key else wording, LONGEST_KEY).casefold()
    if wording.lower().strip(".。") in _WITHDRAWN:
        return RuleLine(name, "") if key and name else None
    return RuleLine(name, wording) if name and wording else None


def _cleaned(field: str, longest: int) -> str:
    text = "".join(filter(str.isprintable, " ".join(field.split())))
    if len(text) > longest:
        head = text[:longest]
        text = head.rpartition(" ")[0] if " " in head[-20:] else head
    return "" if text in _PLACEHOLDERS else text
