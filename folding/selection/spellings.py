"""What the model will have to spell as before: names, and the paths and commands of its calls.

They cost a few tokens each, so those most in use stay when the text that held them folds.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import lru_cache

from ..effects import strings_in
from ..log.chat import Chat
from ..log.events import Field, Line, Part
from ..prompt.segments import Segment
from ..text.terms import names

SHORTEST, LONGEST = 14, 200  # characters of an argument's line
# Hashes, ids and pieces of base64 look like names, but nobody spells them.
_NO_NAME = re.compile(r"^\d|\d{5}|(?:\d+[A-Za-z]+){3}|(?:[A-Z]+[a-z]{1,2}){4}")


def missing_names(chat: Chat, sent: Sequence[Segment], room: int) -> list[Line]:
    calls = (segment.call.arguments for segment in sent if segment.call)
    present = set[str]().union(*map(_names_in, [*(segment.text for segment in sent), *calls]))
    return _most_used(chat, "names", names_of, present, room, 80)


def missing_arguments(chat: Chat, sent: Sequence[Segment], room: int) -> list[Line]:
    present = {row for segment in sent if segment.call for row in _rows(segment.call.arguments)}
    return _most_used(chat, "argument", _arguments_of, present, room, 600)


def _most_used(
    chat: Chat,
    field: Field,
    find: Callable[[Part], Iterable[str]],
    present: Collection[str],
    room: float,
    look_back: int,
) -> list[Line]:
    now, worth, source = len(chat.messages), defaultdict[str, float](float), {}
    for number, index, part in chat.open_parts(range(max(1, now - look_back), now + 1)):
        recency = (4 + now - number) ** -(1.5 if field == "names" else 0.7)
        for text in find(part):
            worth[text] += recency / (1 if field == "names" else len(text) ** 0.5)
            source[text] = number, index
    chosen = []
    for text in sorted(worth, key=lambda text: -worth[text]):
        if room <= 0:
            break
        if text not in present:
            chosen.append(Line(source[text][0], field, text, source[text][1]))
            room -= 1 + len(text) // (5 if field == "names" else 4)
    return sorted(chosen, key=lambda line: line.message)


@lru_cache(maxsize=512)
def names_of(part: Part) -> tuple[str, ...]:
    if part.kind == "instruction":
        return ()
    written = f"{part.call.effects.subject}\n{part.call.effects.written}\n" if part.call else ""
    return _names_in(written + part.text)


@lru_cache(maxsize=512)
def _names_in(text: str) -> tuple[str, ...]:
    return tuple(name for name in names(text) if not _NO_NAME.search(name))


def _arguments_of(part: Part) -> Iterable[str]:
    """Of a change only the files, since its text is the working set's to keep."""
    if not part.call or part.outcome == "declined":
        return ()
    effects = part.call.effects
    return effects.writes if effects.written or effects.replaced else _rows(part.call.arguments)


@lru_cache(maxsize=2048)
def _rows(arguments: str) -> tuple[str, ...]:
    texts = (text.split("\n") for text in strings_in(arguments))
    rows = (
        row.strip() for text in texts for row in (text if len(text) < 3 else text[:1] + text[-3:])
    )
    return tuple(dict.fromkeys(row for row in rows if SHORTEST <= len(row) <= LONGEST))
