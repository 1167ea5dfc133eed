"""Choosing a digest's lines. Every line is a quotation, and none is made by folding.

A digest is the user's short turns and the model's notes, in order. A reply with no note gives a
sentence or two of its own instead. Of a run it says what came of it, and not each step.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice

from ..effects import NEVER_BEGAN, exit_status
from ..log.chat import Chat
from ..log.events import Field, Line, Message, Part
from ..log.ids import message_ref
from ..policy import Policy
from ..prompt.digests import ARROW
from ..tagging import is_filler
from ..text.fences import outside_fences
from ..text.hidden import shown
from ..text.terms import terms

LONGEST = 220
READ = 30_000  # characters at each end of a long text, which is where it says what it is about
END_ROWS = 30
LONGEST_SUBJECT = 100

_SENTENCE = r"(?<=[.!?])\s+(?=[A-Z`*\"])|(?<=[。！？])"
_NOT_PROSE = (
    r"\s*(?:[#|<{}\[/$]|---|\d+→|Tool use|Result:|at \S|File \"|Traceback)"
    r"|.*[;{}(]\s*$|\s{4,}[^\s*-]|.*\s[=|]\s"
    r"|\s*[\w`/<>]+(?:[.:]+[\w`/<>]+)+ ?\(.*\)[^.]*$"
)
_DECORATION = (
    r"^[\s>]*(?:[-*+•]\s+(?:\[[ x]\] )?|\d+[.)、]\s*)?|\*\*|[\U0001f300-\U0001faff✅❌⚠️✨]"
)
_LINK = r" ?\[\\?\[\d+\\?\]\]\([^()\s]{1,300}\)|\[([^\[\]]{1,100})\]\([^()\s]{1,300}\)"
_ERROR = r"(?m)^.{0,60}\b(?:\w*(?:Error|Exception)|error|ERROR|fatal)(?::| [^(]).{6,}"
_FAILING = re.compile(
    r"^\W*(?:FAIL|fail\b|not ok|panic|fatal|E {3})|\b\w*(?:Error|Exception)\b:"
    r"|\berror\b[: \[]\s?\S|[✗✖×]"
)
# What tools put around a result, and a script runner's echo of its command.
_NOT_TELLING = re.compile(
    r"\[exit status|Exit code|(?:Command|Process) exited|Wall time|\[This call|Chunk ID|Script comp"
    r"|Original token|Total output|Output:$|\(no output\)|</?\w+>$|[>$] "
)
_TALLY = re.compile(r"\b\d+ (?:pass|fail|tests?\b|error|problem|issue)")
_RULED = re.compile(r"^[=-]{2,} | [=-]{2,}$")
_SLASH_COMMAND = re.compile(r"(?s)<command-(?:name|args)>(.*?)</command-")
_REASON = re.compile(r"(?s)(?:The reason given|the user said|feedback):\s*(.+)")
_CAUSE = re.compile(
    r"\b(?:because|cause[ds]?|due to|culprit|(?:issue|problem|error|reason|bug) (?:is|was))\b"
    r"|原因|因[为為]|由[于於]|[导導]致|[问問][题題](?:是|在[于於]|出在)",
    re.IGNORECASE,
)
_CHANGE = re.compile(
    r"\b(?:fix(?:ed|es)?|added|changed|updated|created|implemented|removed|replaced|moved|switched"
    r"|instead|now \w+s|recommend|suggest|try)\b"
    r"|已[经經]?(?:成功|完成|修|添|新|更|改|移|[将將])|改[为為成]|[现現]在|建[议議]",
    re.IGNORECASE,
)
# Courtesies, and promises of what the reply is about to do.
_CHATTER = re.compile(
    r"sure|great|perfect|excellent|certainly|of course|ok(?:ay)?|you.re|i apolog|sorry|thank"
    r"|now,? (?:let|i)|let(?:.s| me| us)|here(?:.s| is| are)|first,? |next,? |again,? "
    r"|i(?:.ll| will| need|.m (?:now|going))|if you|would you|feel free|please|this (?:should|will)"
    r"|好的|明白|[让讓]我|[现現]在[，,]?[让讓]?我(?!已)|啊|我理解|我[来來将將会會]|抱歉|如果|以下|首先|希望|[请請]",
    re.IGNORECASE,
)


def choose_lines(chat: Chat, numbers: Sequence[int], policy: Policy) -> tuple[Line, ...]:
    """Closed messages are read too: their lines are withheld until they are restored."""
    lines = (line for number in numbers for line in _lines_of(chat, chat.message(number), policy))
    return tuple(line for line in lines if line.text)


def _lines_of(chat: Chat, message: Message, policy: Policy) -> Iterator[Line]:
    if message.role == "user":
        if message.text.startswith("<command-"):  # Claude Code's record of what was typed
            yield Line(message.id, "said", _clip(" ".join(_SLASH_COMMAND.findall(message.text))))
        elif not is_filler(message.text):
            is_short = len(message.text) <= policy.short_turn
            text = " ".join(message.text.split()) if is_short else _gist(message.text)
            yield Line(message.id, "said", text)
        for index, part in enumerate(message.parts[1:4], 1):
            yield Line(message.id, "attached", _clip(part.name), index)
    elif message.is_step:
        said = _picked(shown(message.text), "") if message.text else ""
        if names_a_cause(said) and not _CHATTER.match(said):
            yield Line(message.id, "picked", said)
        for index, part in enumerate(message.parts):
            ref = message_ref(message.id, index)
            yield from (Line(message.id, *entry, index) for entry in _what_came_of(part, ref))
    elif not ((note := chat.folds.notes.get(message.id)) and note.text):
        asked = chat.messages.exchange_of(message.id).request.text
        if not (is_filler(asked) and message.tokens < 80):
            yield Line(message.id, "picked", _picked(shown(message.text), asked[:2_000]))


def _what_came_of(part: Part, ref: str) -> Iterator[tuple[Field, str]]:
    if not part.call or (part.outcome == "stopped" and part.text.startswith(NEVER_BEGAN)):
        return
    verb, subject, reads, *_ = part.call.effects
    subject = _clip(subject) if verb == "write" else _short(subject)  # a path ends in its name
    named = subject if verb in ("check", "run") else f"{part.call.name} {subject}"
    yield from (("changed", path) for path in ((part.edit.path,) if part.edit else part.writes))
    if part.outcome == "declined":
        reason = _REASON.search(part.text)
        yield "declined", f"{named} ({ref})" + (f"{ARROW}{_clip(reason[1])}" if reason else "")
    elif verb == "check":
        yield "check", f"{named}{ARROW}{_ending(part)} ({ref})"
    elif verb in ("run", "other") or (verb == "write" and part.outcome == "stopped"):
        yield "ran", f"{named}{ARROW}{_ending(part)} ({ref})"
    elif not part.outcome:
        yield from (("read", path) for path in reads)


def _ending(part: Part) -> str:
    """How a call ended, in its own words. A pipe hides a failure's status, so none says "passed".

    A check sums up at its end, as a failure does. Other calls mostly say it at their start.
    """
    rows = [row.strip() for row in f"{part.text[:READ]}\n{part.text[READ:][-READ:]}".split("\n")]
    rows = [r[:LONGEST] for r in rows if any(map(str.isalnum, r)) and not _NOT_TELLING.match(r)]
    if part.outcome or (part.call and part.call.effects.verb == "check"):
        failing = islice(filter(_FAILING.search, rows), 20)
        found = max(failing, key=lambda row: row.startswith("FAIL"), default="")
        last = [*filter(_TALLY.search, rows[-8:])][-1:] or rows[-1:]
        said = [_clip(found), *(_short(row) for row in last if row != found)]
    else:
        said = [*map(_short, rows[:2])] if len(rows) < 3 else [f"{_short(rows[0])} …"]
    verdict = part.outcome or ("" if exit_status(part.text) is None else "exit 0")
    words = " … ".join(_RULED.sub("", row) for row in said if row).replace("… …", "…")
    return ": ".join(filter(None, [verdict, words])) or "no output"


def step_line(part: Part) -> str:
    """What a stub says of its result. The call stands beside it."""
    if part.outcome or (part.call and part.call.effects.verb in ("check", "run")):
        return _ending(part)
    return f"{len(part.text.splitlines())} lines"


def _short(text: str) -> str:
    return _clip(text[: 2 * LONGEST_SUBJECT], LONGEST_SUBJECT)


def _gist(text: str) -> str:
    """A long turn is mostly a paste: keep the user's words around it, and its error."""
    prose = sentences(text)
    said = _clip(" ".join(prose[:3])).removesuffix("…")
    if prose and prose[-1][:40] not in said and text.rstrip().endswith(prose[-1]):
        said += f" … {_clip(prose[-1])}"
    errors = [error.strip() for error in re.findall(_ERROR, text[:READ])]
    if errors and errors[-1] not in said:
        said += f" … {_clip(errors[-1])}"
    return said.strip(" …") or _clip(text[: 2 * LONGEST])


def _picked(reply: str, asked: str) -> str:
    """The reply's most telling sentence. If it names a cause, that and what was done about it."""
    topic = set(terms(asked))
    said = [sentence for sentence in sentences(reply) if not sentence.endswith(("?", "？"))]

    def worth(position: int) -> float:
        sentence = said[position]
        found = terms(sentence)
        return (
            min(len(found), 10) / 5
            + min(len(topic.intersection(found)), 3) * 0.6
            + (1.5 if _CHANGE.search(sentence) else 0)
            + (0.5 if "`" in sentence else 0)
            + 1 / (1 + position)
            - (2.5 if _CHATTER.match(sentence) else 0)
            - (0 if sentence.endswith((".", "。", "!", "！")) else 0.7)
        )

    ends = [position for position in range(len(said)) if position < 8 or position >= len(said) - 12]
    causes = [position for position in ends if _CAUSE.search(said[position])]
    others = [p for p in ends if p not in causes and (not causes or _CHANGE.search(said[p]))]
    chosen = sorted(max(group, key=worth) for group in (causes, others) if group)
    return " ".join(_with_its_list(said, position) for position in chosen)


def _with_its_list(said: Sequence[str], position: int) -> str:
    """A sentence that introduces a list says little without its first items."""
    items = []
    if said[position].endswith((":", "：")):
        items = [item for item in said[position + 1 : position + 3] if item[-1] not in ":："]
    return _clip(f"{said[position]} {'; '.join(items)}").rstrip(":：")


@lru_cache(maxsize=64)
def sentences(text: str) -> list[str]:
    if len(text) > 2 * READ:
        text = f"{text[:READ]}\n{text[-READ:]}"
    rows = [row[:1_000] for row in outside_fences(text.split("\n")) if len(row) > 5]
    if len(rows) > 2 * END_ROWS:
        rows[END_ROWS:-END_ROWS] = []
    return [
        sentence.strip()
        for row in rows
        if not re.match(_NOT_PROSE, row)
        for sentence in re.split(_SENTENCE, re.sub(_DECORATION, "", re.sub(_LINK, r"\1", row)))
        if len(sentence.strip()) > 5
    ]


def _clip(text: str, longest: int = LONGEST) -> str:
    text = " ".join(text.split())
    if len(text) <= longest:
        return text
    head = text[:longest]
    return (head.rpartition(" ")[0] if " " in head[-30:] else head) + "…"


@lru_cache(maxsize=1024)
def names_a_cause(text: str) -> bool:
    return _CAUSE.search(text) is not None
