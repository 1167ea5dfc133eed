"""A task's title: the clause of its opening message that best says what is wanted.

A message with no such clause gets a stand-in, which quotes it or says what kind it was.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import accumulate, count, islice
from operator import itemgetter

from ..text.terms import terms
from . import cues
from .prose import clip, is_filler, read, sentences, topic_of, typed, unwrapped
from .rules import split_rule

WIDTH = 40
MOST_SENTENCES = 8
MOST_CLAUSES = 10
MOST_CHARACTERS = 300
MOSTLY_PASTED = 0.5
_EDGES = " ,.:;!?，。：；！？、-–—"
_QUOTES = '"“”‘`*'
_ERROR = r"\b[A-Z]\w{0,22}(?:Error|Exception)\b"
_TROUBLE = r"(?i)error|fail|exception"
_STAND_IN = rf"Untitled|“.*”|Pasted (?:text|error|link|path|{_ERROR})|{_ERROR}: .*"
_LINK = r"@?https?://(?:www\.)?([\w.-]+)[!-~]*"
_FOLDERS = r"(?a)(?<![\w.])(?:[A-Z]:|[@~.]*)[/\\]?(?:[\w.-]+[/\\]){2,}(?=\w)"
_REFERENCE = rf"{_LINK}|(?a:@[\w./-]+|[\w:~.-]*[/\\][\w./\\-]+|[\w-]+(?:\.[\w-]+)+)"
_CLAUSE_END = r"[,;:](?:\s|$|(?=[a-z]+ ))|[，；：。]|(?<=[^\0-~])[,:]|\.{2,}|\s[-–—]+\s"


def _width(char: str) -> int:
    return 2 if unicodedata.east_asian_width(char) in "WF" else 1


def _fits(text: str) -> bool:
    return (len(text) if text.isascii() else sum(map(_width, text))) <= WIDTH


def _aligned(text: str) -> str:
    """The cues' spelling with every character in its place, so that offsets carry over."""
    if text.isascii():
        return text.lower()
    return "".join(plain if len(plain := cues.plain(char)) == 1 else "'" for char in text)


def _split(cue: str, text: str) -> list[str]:
    pieces, spelled, start = [], _aligned(text), 0
    for found in cues.find_all(cue, spelled):
        pieces.append(text[start : found.start()])
        start = max(start, found.end())
    return [*pieces, text[start:]]


def _clauses(sentence: str) -> Iterator[str]:
    """Without markup, remarks in brackets, and all but the end of a path."""
    text = "".join(char if char.isprintable() else " " for char in sentence[:MOST_CHARACTERS])
    text = re.sub(rf"^(?:(?:{_REFERENCE})\s+)+(?=[^\0-~])|^(?:@\S+\s+)+", "", text)
    text = re.sub(r"(?:(?<!\w)\(|（)[^)）]*[)）]?|\{.*", " ", text)
    text = re.sub(rf"{_FOLDERS}|[{_QUOTES}<>]", "", re.sub(_LINK, r" \1", text))
    text = re.sub(r"(?<!\S)@|(?<=[^\0-~])@", "", text)
    for part in re.split(_CLAUSE_END, text):
        yield from filter(None, (" ".join(each.split()) for each in _split("joining", part)))


def _bare(clause: str) -> str:
    """Without the courtesies around it."""
    text = clause.strip(_EDGES)
    spelled = _aligned(text)
    while found := cues.find("preamble", spelled):
        text = text[found.end() :].lstrip(_EDGES)
        spelled = spelled[len(spelled) - len(text) :]
    found = cues.find("postscript", spelled)
    return text[: found.start() if found else None].strip(_EDGES)


def _can_stand(text: str) -> bool:
    """Whether these words are a whole phrase about the work."""
    said = _aligned(text)
    if not terms(text) or sum(map(str.isalpha, re.sub(rf"{_REFERENCE}|\w+\(.*", "", text))) < 2:
        return False
    if text.isascii() and " " not in text and not text.isalpha():
        return False
    if is_filler(said) or (cues.find("success", said) and not cues.find("hoping", said)):
        return False
    is_balanced = text.count("(") == text.count(")")
    return is_balanced and not any(cues.find(c, said) for c in ("dangling", "dependent", "remark"))


def _shortened(text: str) -> str:
    """Leaves out padding, and then the last phrases. Only an unbroken phrase needs an ellipsis."""
    ends = [found.start() for found in cues.find_all("phrase_end", _aligned(text[: 2 * WIDTH]))]
    for end in [len(text), *reversed(ends)]:
        start = text[:end].rstrip(_EDGES)
        short = start if _fits(start) else _unpadded(start)
        if _fits(short) and (end == len(text) or _can_stop(start)):
            return short
    return _cut(_unpadded(text))


def _can_stop(start: str) -> bool:
    is_enough = len(start.split()) > 2 if start.isascii() else len(start) > 5
    return is_enough and _can_stand(start) and not cues.find("unfinished", _aligned(start))


def _unpadded(text: str) -> str:
    return " ".join("".join(_split("padding", text)).split())


def _candidates(own: Iterable[str], log: str) -> Iterator[tuple[float, str]]:
    """Each possible title with its worth: best is an early request that names its subject."""
    places = count()
    for sentence in own:
        runs_on = False  # A statement after a comma often has its subject before it.
        for clause in _clauses(sentence):
            if not _can_stand(bare := _bare(clause)):
                continue
            short = _shortened(bare)
            asks = any(cues.find("asking", cues.plain(each)) for each in (clause, bare))
            points = bool(cues.find("pointing", cues.plain(short)))
            # Logs hold plain sentences too. Beside one, people ask, or begin with what is wrong.
            if log and not ((asks and not points) or (log.startswith(sentence) and _reports(bare))):
                continue
            subject = min(2, len(topic_of(short)) / (1 if short.isascii() else 2))
            flaws = points + short.endswith("…") + (runs_on and not asks)
            runs_on = runs_on or subject == 2
            yield subject + 1.25 * asks - 0.9 * flaws - 0.2 * next(places), short


def _reports(clause: str) -> bool:
    return any(cues.find(cue, cues.plain(clause)) for cue in ("trouble", "forbidding"))


def _cut(text: str, width: int = WIDTH) -> str:
    room = sum(total < width for total in accumulate(map(_width, text)))
    cut = re.sub(r"(?<=.{12})(?<![!-~])[!-~]*$", "", text[: room + 1])[:room].rstrip(_EDGES)
    while (found := cues.find("dangling", _aligned(cut))) and found.start():
        cut = cut[: found.start()].rstrip(_EDGES)
    return cut + "…"


def _quoted(sentence: str) -> str:
    said = ", ".join(_clauses(sentence)).strip(_EDGES)
    if not any(map(str.isalpha, said)):
        return "Untitled"
    return f"“{said if _fits(f'“{said}”') else _cut(said, WIDTH - 2)}”"


def _stand_in(text: str, own: list[str]) -> str:
    if found := re.search(rf"({_ERROR})(?:: .*)?", text):
        line = found[0].strip()
        return line if ": " in line and _fits(line) and line.isprintable() else f"Pasted {found[1]}"
    if all(re.fullmatch(_REFERENCE, piece) for piece in text.split()):
        return "Pasted link" if "://" in text else "Pasted path"
    if own and len(own) >= len(text.splitlines()):
        return "Hello" if cues.find("greeting", cues.plain(text)) else _quoted(own[0])
    return "Pasted error" if re.search(_TROUBLE, text) else "Pasted text"


def is_stand_in(title: str) -> bool:
    """Whether a guessed title should give way to that of the next message that has one."""
    return title == "Hello" or re.fullmatch(_STAND_IN, title) is not None


def title(text: str) -> str:
    """A title of at most 40 terminal cells; empty only for a blank message."""
    text = clip(unwrapped(text).strip())
    if not text:
        return ""
    own = sentences(typed(text))[:MOST_SENTENCES]
    is_pasted = read(text).pasted > MOSTLY_PASTED or not (own and own[0] in text.partition("\n")[0])
    log = text if is_pasted and re.search(_TROUBLE, text) else ""
    # A rule names the task only if nothing else does.
    for chosen in ((split_rule(sentence)[1] for sentence in own), own):
        if found := list(islice(_candidates(chosen, log), MOST_CLAUSES)):
            _, short = max(found, key=itemgetter(0))
            # Only an ordinary word takes a capital: `read_csv` and `main.py` keep their spelling.
            return short[0].upper() + short[1:] if re.match(r"[a-z']+(?:[ ,]|$)", short) else short
    return _stand_in(text, own)
