r"""Which programs a command line runs, for the few forms that every common shell reads alike.

Whatever is not listed here is not understood. That includes forms that look harmless: after `&>`
dash starts another command, and in fish `\'` does not end a quote and `a&b` is one word.
"""

import os
import re

Words = tuple[str | None, ...]  # None stands for a pattern, whose text the shell decides

SHELLS = frozenset({"sh", "bash", "dash", "ash", "ksh", "mksh", "zsh", "fish"})
LONGEST = 10_000  # characters

_QUOTED = r"""'(?:[^'\\]|\\[^'\\])*+'|"(?:[^"\\$`]|\\[^"\\$`\n])*+\""""
_WORD = rf"(?:[\w@%+=:,./*?^\[\]-]|(?<=\w)~|{_QUOTED})++"
_REDIRECTION = r"[12]?>&[12]|(?:[12]?>>?|<)[ \t]*/dev/null"
_PART = re.compile(
    rf"[ \t\n]*+(?P<words>{_WORD}(?:[ \t]++(?:{_REDIRECTION}|{_WORD}))*+)[ \t]*+"
    r"(?:(?:&&|\|\|?)(?![ \t\n]*\Z)|;|&(?![^ \t\n])|\n|\Z)[ \t\n]*+"
)
_ITEM = re.compile(rf"{_REDIRECTION}|(?P<word>{_WORD})")
_PATTERN = re.compile(r"[*?^~\[]|^[=%]")
# Even in quotes: some of bash's builtins, such as printf and test, evaluate their arguments.
_SUBSTITUTION = re.compile(r"`|\$[({\[]")
_KEYWORDS = re.compile(
    r"if|then|el(se|if)|fi|for(each)?|while|until|do(ne)?|case|esac|select|function|coproc|repeat"
    r"|begin|end|switch|and|or|not"
)


def user_shell() -> str:
    return os.environ.get("SHELL") or "/bin/sh"


def parts_of(line: str) -> list[Words]:
    """The words of each command in it. There are none unless all of it is understood."""
    is_plain = re.sub("[\t\n]", "", line).isprintable() and not _SUBSTITUTION.search(line)
    if len(line) > LONGEST or not is_plain:
        return []
    parts, at = [], 0
    while at < len(line):
        if not (part := _PART.match(line, at)):
            return []
        words = tuple(_text(m["word"]) for m in _ITEM.finditer(part["words"]) if m["word"])
        if not words[0] or "=" in words[0] or _KEYWORDS.fullmatch(words[0]):
            return []
        parts.append(words)
        at = part.end()
    return parts


def words_of(prefix: str) -> Words:
    """Empty unless it is the plain words of one command."""
    parts = parts_of(prefix)
    return parts[0] if len(parts) == 1 and {None, "..."}.isdisjoint(parts[0]) else ()


def _text(word: str) -> str | None:
    if _PATTERN.search(re.sub(_QUOTED, "", word)):
        return None
    return re.sub(_QUOTED, lambda quoted: quoted[0][1:-1], word)
