"""Matching text that a model quotes with plainer characters than the file has, or fancier ones."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple
from unicodedata import normalize

from ..disk.places import ALIKE

LONGEST = 10_000  # characters; the pattern for more is slow to compile
_ALIKE = (*ALIKE, *(char + chr(ord(char) + 0xFEE0) for char in "!(),:;?"))  # and at full width
_UNSEEN = "[\u00ad\u200b-\u200f\u2060\ufe0f\ufeff]*"
_UNIT = re.compile(r"\.\.\.|.", re.DOTALL)


class Near(NamedTuple):
    """`quoted` has the model's characters, and `found` what the file has for each, from `start`."""

    start: int
    quoted: list[str]
    found: list[str]

    @property
    def differences(self) -> str:
        pairs = dict.fromkeys(zip(self.found, self.quoted, strict=True))
        return ", ".join([f"{_spelled(a)} for {_spelled(b)}" for a, b in pairs if a != b][:6])

    def replaced(self, text: str, new: str) -> str:
        """What `new` only repeats keeps the file's own characters."""
        wanted = _UNIT.findall(new)
        pieces = (
            self.found[start:end] if tag == "equal" else wanted[first:last]
            for tag, start, end, first, last in SequenceMatcher(
                None, self.quoted, wanted
            ).get_opcodes()
        )
        end = self.start + sum(map(len, self.found))
        return text[: self.start] + "".join(map("".join, pieces)) + text[end:]


def near_matches(text: str, old: str) -> Iterator[Near]:
    quoted = _UNIT.findall(normalize("NFC", re.sub(_UNSEEN, "", old)))
    if not 0 < len(quoted) <= LONGEST or (text.isascii() and old.isascii()):
        return
    pattern = re.compile("".join(f"((?:{_forms(unit)}){_UNSEEN})" for unit in quoted))
    at = 0
    while found := pattern.search(text, at):
        yield Near(found.start(), quoted, list(found.groups()))
        at = found.start() + 1


def _forms(unit: str) -> str:
    if unit in ("...", "…"):
        return r"\.\.\.|…"
    alike = next((chars for chars in _ALIKE if unit in chars), {unit, normalize("NFD", unit)})
    return "|".join(map(re.escape, alike))


def _spelled(text: str) -> str:
    codes = " ".join(f"U+{ord(char):04X}" for char in text)
    return f"`{text}`" if text.isascii() else f"`{text}` ({codes})"
