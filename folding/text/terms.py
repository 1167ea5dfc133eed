"""The terms of a text: what search ranks by, and what tagging compares.

A term is a word's stem, a number, two neighbouring Chinese characters, or a file name or
identifier with a # before it. Every message passes through here, so the text is split by
`bytes.translate`, and the patterns see each distinct word only once.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import chain
from operator import add, itemgetter
from pathlib import Path

from .patterns import lazy

READ = 4_000_000  # characters: as much as the largest windows hold, and a bound on the work
STEM_LENGTH = 6

_GAPS = bytes(c if c > 127 or chr(c).isalnum() or c in b"_.-" else 32 for c in range(256))
_WORD = lazy(r"[A-Za-z0-9_]+(?:[.-][A-Za-z0-9_]+)*")
_FILE = lazy(
    r"[\w.-]+\.(?:pyi?|[cm]?[jt]sx?|vue|svelte|cs|java|kt|swift|[hc](?:pp)?|rb|php|exs?|heex|go|rs"
    r"|html|s?css|json|ya?ml|toml|xml|ini|csv|sql|md|txt|sh)"
)
_COMPOUND = lazy(r"[a-z0-9][A-Z][a-z]|[A-Za-z0-9]_[A-Za-z0-9]")
# These two are compiled at first use: their wide ranges would slow every start.
_UNSPACED = "[\u3040-\u30ff\u4e00-\u9fff]{2,}"
# Latin words split where their case changes, numbers, and words of other scripts that use spaces.
_PIECE = r"[A-ZÀ-Þ]?[a-zß-öø-ɏ]{2,}|[A-Z]{2,}(?![a-z])|\d{2,}|[\u0370-\u1fff\uac00-\ud7af]{2,}"
_ENDINGS = ("ing", "ies", "ied", "ers", "er", "ed", "es", "s", "e", "y")
_TERMS = itemgetter(1)


def terms(text: str) -> tuple[str, ...]:
    """Distinct, in order of appearance. `readCsv` and `read_csv` both give read and csv."""
    return tuple(
        dict.fromkeys(chain.from_iterable(map(_TERMS, map(_read, dict.fromkeys(_split(text))))))
    )


def names(text: str) -> Counter[str]:
    """File names and compound identifiers, with how often each occurs."""
    found = Counter[str]()
    for run, times in Counter(_split(text)).items():
        for name in _read(run)[0]:
            found[name] += times
    return found


def name_term(name: str) -> str:
    return f"#{name.lower()}"


def is_file(name: str) -> bool:
    return "." in name and _FILE.fullmatch(name) is not None


def _split(text: str) -> list[bytes]:
    return text[:READ].encode(errors="replace").translate(_GAPS).split()


@lru_cache(maxsize=32_768)
def _read(run: bytes) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The names and the terms of a run of word characters."""
    text = run.decode()
    named = tuple(_names_in(text))
    words = [word.lower() for word in re.findall(_PIECE, text)]
    for characters in re.findall(_UNSPACED, text):
        words += map(add, characters, characters[1:])
    stems = (_stem(word) for word in words if word not in common_words())
    return named, (*map(name_term, named), *stems)


def _names_in(text: str) -> Iterator[str]:
    for word in _WORD.findall(text):
        if not 4 < len(word) < 80:
            continue
        if is_file(word):
            yield word
        else:
            yield from filter(_COMPOUND.search, word.replace("-", ".").split("."))


def _stem(word: str) -> str:
    if word.isdigit():
        return word[:20]
    for ending in _ENDINGS:
        if word.endswith(ending) and len(word) - len(ending) >= 3:
            return word.removesuffix(ending)[:STEM_LENGTH]
    return word[:STEM_LENGTH]


@cache
def common_words() -> frozenset[str]:
    path = Path(__file__).parent / "data/common_words.txt"
    return frozenset(path.read_text(encoding="utf-8").split())
