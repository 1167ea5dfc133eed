"""Reading a message for tagging: what the user typed, apart from pastes, and what it is about."""

import re
from functools import cache, lru_cache

from msgspec import Struct

from ..text.fences import outside_fences
from ..text.terms import common_words, terms
from . import cues
from .cues import simplified, words

HEAD = 1800
TAIL = 600

_MACHINE_LINE = r"""(?x)
    (?:\t|\ {4})\s*+(?![-*•]\ |\d+[.)])              # indented, and not a list item
  | \s*+(?: [$>%➜❯⨯✓×{}<\[\]|+] | //|/\* | \#(?!\d) | --\  | @@ | \*\*\ \( | PS\ \w:
          | \d\d[-:/]\d\d | \d{4}-\d\d | at\ \S+(?:\ \(|:\d) | File\ " | Traceback
          | (?:\d+\ )?(?:ERROR|WARN|WARNING|WAIT|INFO|DEBUG|FATAL|FAILED|GET|POST|Uncaught)\b
          | (?:[\w.]*(?:Error|Exception|Warning)|error|warning|fatal|panic)(?:\[\w+\])?:
          | [^\w\s]+\ ~\  | Error\b[^:]{0,30}: | Import\ trace | \./\S+$
          | npm\ (?:ERR|WARN|error|warn) | [\w./\\-]+:\d+[:\ ]
          | (?:def|class|function|func|fn)\ \w+[(:] | (?:const|let|var)\ \w+\ =
          | import\ [\w.]+(?:\ as\ \w+)?$ | from\ \S+\ import\b
          | [\w.]+\ ?=\ ?\S+$ | [\w.]+\(.*\)$ )
  | .*[{};]\s*$
"""
_ERROR_START = r"(?<=[\s:：])(?=[\w.]{0,60}(?:Error|Exception):|Traceback \(|Uncaught |➜)"
_ODD_PIECE = r"(?<!\S)\S*?(?:[\d_=/\\|<>\[\]{}]|\w[.:(]\w)\S*"
_SENTENCE_END = r"(?<=[.!?;])(?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)\s+|(?<=[。！？；])(?![。！？])"


def clip(text: str, head: int = HEAD, tail: int = TAIL) -> str:
    """The two ends of a long text, which is where people say what they want."""
    return text if len(text) <= head + tail else f"{text[:head]}\n{text[-tail:]}"


def unwrapped(text: str) -> str:
    """Editors send the user's words in a tag of their own, among others that hold context."""
    text = text.lstrip("\ufeff")
    if re.match(r"\s*<", text):
        for name in ("user_query", "user_message", "task"):
            _, opened, rest = text.rpartition(f"<{name}>")
            if opened and (inside := rest.partition(f"</{name}>")[0]).strip():
                return inside
    return text


def _is_machine(line: str) -> bool:
    if re.match(_MACHINE_LINE, line):
        return True
    # People name a file or two in a sentence; output is mostly such pieces.
    pieces = line.split() if line.isascii() else []
    return len(pieces) > 1 and len(re.findall(_ODD_PIECE, line)) > 0.5 * len(pieces)


def _outside_pastes(lines: list[str]) -> list[str]:
    """Logs hold plain sentences too, so all that lies between two machine lines goes with them."""
    first = next((i for i, line in enumerate(lines) if _is_machine(line)), None)
    if first is None:
        return lines
    last = next(i for i in reversed(range(len(lines))) if _is_machine(lines[i]))
    return lines[:first] + lines[last + 1 :]


def typed(text: str) -> list[str]:
    """The lines of a clipped message that are the user's own words."""
    unfenced = outside_fences(text.removeprefix("\ufeff").splitlines())
    parted = (re.sub(_ERROR_START, "\n", line, count=1) for line in unfenced)
    lines = [line for part in parted for line in part.splitlines() if line.strip()]
    return [line.strip() for line in _outside_pastes(lines)]


def sentences(lines: list[str]) -> list[str]:
    """Each sentence exactly as typed, less its list marker."""
    bare = (re.sub(r"^(?:[-*•]\s+|\d{1,2}(?:[.)]\s+|、))", "", line) for line in lines)
    return [part.strip() for line in bare for part in re.split(_SENTENCE_END, line) if part.strip()]


def words_of(text: str) -> tuple[str, ...]:
    """A text's terms, less numbers and whole names, with Chinese spelled one way."""
    return tuple(term for term in terms(simplified(text)) if term.isalpha())


@cache
def _routine() -> tuple[frozenset[str], re.Pattern[str]]:
    """Chinese is cut at its routine words, or they would live on in pairs with their neighbours."""
    chinese = words("routine_zh").union(word for word in common_words() if not word.isascii())
    longest_first = sorted(chinese, key=lambda word: (-len(word), word))
    return frozenset(terms(" ".join(words("routine")))), re.compile("|".join(longest_first))


def topic_of(text: str) -> tuple[str, ...]:
    """The words of a text, less what any task can be asked for."""
    english, chinese = _routine()
    parted = text if text.isascii() else chinese.sub(" ", simplified(text))
    return tuple(term for term in words_of(parted) if term not in english)


@lru_cache(maxsize=320)
def _remembered(clipped: str) -> frozenset[str]:
    return frozenset(words_of(clipped))


def past_terms(text: str) -> frozenset[str]:
    # The cache is keyed by the clipped text, so that it never keeps a huge message alive.
    return _remembered(clip(text, 600, 400))


_CLAUSE_END = r"[,;:.!]+(?:\s+|$)|[,;:!](?=[^\0-~])|(?<=[^\0-~])[,;:!]|。|(?<=\?)\s*|\s[-–—]+\s"
LONGEST_FILLER = 80
LONGEST_QUESTION = 400
MOST_TYPED = 700
MOST_TERMS = 60


class Said(Struct, frozen=True):
    said: str  # The typed words, spelled as the cues are, one clause to a line.
    topic: tuple[str, ...]  # The typed words' terms, less what any task can be asked for.
    pasted: float  # The share of the message that is code or logs.

    def has(self, cue: str) -> bool:
        return _has(cue, self.said)


@lru_cache(maxsize=64)
def _has(cue: str, said: str) -> bool:
    return cues.find(cue, said) is not None


def clauses(text: str) -> str:
    lines = re.sub(_CLAUSE_END, "\n", cues.plain(text))
    bare = (" ".join(line.split()) for line in lines.splitlines())
    led = cues.without("lead_in", "\n".join(bare))
    return "\n".join(filter(None, map(str.strip, led.splitlines())))


def _ink(text: str) -> int:
    return sum(map(len, text.split()))


@lru_cache(maxsize=16)
def _read(clipped: str) -> Said:
    prose = "\n".join(typed(clipped))
    own = clip(prose, MOST_TYPED - 200, 200)
    pasted = 1 - _ink(prose) / _ink(clipped) if clipped.strip() else 0
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", own)  # Or lower case would hide a name's words.
    return Said(clauses(spaced), topic_of(own)[:MOST_TERMS], pasted)


def read(text: str) -> Said:
    return _read(clip(unwrapped(text)))


def typed_words(text: str) -> str:
    """What the user wrote, without the code and logs pasted around it."""
    return "\n".join(typed(clip(text)))


def is_question(text: str) -> bool:
    """A short one, with nothing pasted."""
    said = read(text)
    return len(text) <= LONGEST_QUESTION and said.pasted < 0.2 and said.has("question")


def looks_back(text: str) -> bool:
    """Whether a short message asks about something earlier in the chat."""
    if len(text) > LONGEST_QUESTION:
        return False
    # In a longer one, the past tense tells what went wrong, and the question is about now.
    is_brief = len(text) <= LONGEST_QUESTION / 2
    return read(text).has("remind") or (is_brief and is_question(text) and read(text).has("past"))


def is_complaint(text: str) -> bool:
    """Whether a message says only that something still fails, such as "same error again"."""
    return len(text) <= LONGEST_FILLER and _is_complaint(text)


@lru_cache(maxsize=1024)
def _is_complaint(text: str) -> bool:
    return read(text).has("failure") and len(read(text).topic) <= 1


def is_continuation(text: str) -> bool:
    """Whether a message only asks to go on, such as "ok, next step"."""
    return len(text) <= LONGEST_FILLER and _is_continuation(text)


@lru_cache(maxsize=512)
def _is_continuation(text: str) -> bool:
    if read(text).has("closing") and not read(text).has("filler"):
        return False
    return is_filler(cues.without("continuing", clauses(text)))


def is_filler(text: str) -> bool:
    """Whether a message is a bare acknowledgement or continuation, such as "ok" or "继续"."""
    return len(text) <= LONGEST_FILLER and _is_filler(text)


@lru_cache(maxsize=256)
def _is_filler(text: str) -> bool:
    rest = clauses(text)
    for cue in ("closing", "greeting", "filler"):
        rest = cues.without(cue, rest)
    # "Right?" asks something, and a cross or a thumb down is an answer.
    return all(char.isspace() or char in "~…👍🙏👌🎉" for char in rest)
