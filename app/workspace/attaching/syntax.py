"""Finding `@path` and `!command` in a message. Nothing here touches a file."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from foldchat.folding.text.fences import fence_after
from foldchat.folding.text.patterns import lazy

# Chinese is written without spaces, so only an ASCII word makes an @ part of an address.
AT = r"(?<![A-Za-z0-9_./\\@+=-])@"
_ENDS_PATH = r'\s"`,;，。；：！？、（）【】《》「」『』“”‘’…—'
_TRAILING = ".:!?)]}>'"
_ESCAPE = lazy(r"\\([ !-/:-@\[-^`{-~])")  # as a terminal writes a file that is dropped on it
_QUOTED = r"""(?:"([^"]{1,500})"?|'([^']{1,500})')(:[\d-]+)?"""
_MENTION = lazy(AT + rf"(?:{_QUOTED}|((?:\\[ ,;\"]|[^{_ENDS_PATH}]){{1,500}}))")
_PROSE_RESUMES = r"(?<=[!-~])(?=[\u3040-\u9fff\uac00-\ud7af])|'s\b|\b\*\*"  # slow to compile
_BULLET_OR_QUOTE = lazy(r"^(?:[-*>]|\d+\.) +")
_CODE_SPAN = lazy(r"(?<!`)(`{1,5})(?!`).+?(?<!`)\1(?!`)")
_COMMAND = lazy(r"!(?!important\b)([a-z_]|\.{0,2}/|~/|\. |\$\w)", re.IGNORECASE)


class Mention(NamedTuple):
    path: str
    lines: str
    """Whatever follows the colon, if it starts like a line range."""


def commands_in(text: str) -> list[str]:
    return [line[1:].strip() for line in _outside_fences(text) if _COMMAND.match(line)]


def is_only_commands(text: str) -> bool:
    lines = [line for line in text.split("\n") if line.strip()]
    return bool(lines) and all(map(_COMMAND.match, lines))


def mentions_in(text: str) -> Iterator[list[Mention]]:
    """For each @, the ways to read it, likeliest first: only the disk can say where it ends."""
    lines = (line for line in _outside_fences(text) if "@" in line and not _COMMAND.match(line))
    found = (each for line in lines for each in _MENTION.findall(_CODE_SPAN.sub(" ", line)))
    for double, single, numbers, word in dict.fromkeys(found):
        quoted, bare = double or single, _ESCAPE.sub(r"\1", word)
        readings = [Mention(quoted, numbers[1:])] if quoted else map(_split, _endings(bare))
        # A lone @. or @/ or @* is prose about a symbol, not a wish for everything.
        if paths := [each for each in readings if re.search(r"\w|[.~]/", each.path)]:
            yield paths


def mention_of(path: str) -> str:
    """How to write `path`. A folder's quote stays open, so that typing can go on."""
    if not re.search(f"[{_ENDS_PATH}:]", path):
        return f"@{path}"
    return f'@"{path}' if path.endswith("/") else f'@"{path}"'


def _endings(word: str) -> list[str]:
    bare = word.rstrip(_TRAILING)
    with_punctuation = [word[:end] for end in range(len(bare), len(word) + 1)]
    before_prose = [
        word[: cut.start()].rstrip(_TRAILING) for cut in re.finditer(_PROSE_RESUMES, word)
    ]
    return with_punctuation[:3] + before_prose[::-1]


def _split(word: str) -> Mention:
    path, _, rest = word.partition(":")
    return Mention(path, rest if re.match(r"-?\d", rest) else "")


def _outside_fences(text: str) -> Iterator[str]:
    fence = ""
    for line in text.replace("\r\n", "\n").split("\n"):
        before, bare = fence, line.lstrip()
        # A fence may open after a list's bullet or a quote mark, but never closes after one.
        fence = fence_after(bare if fence else _BULLET_OR_QUOTE.sub("", bare), fence)
        if not (before or fence):
            yield line
