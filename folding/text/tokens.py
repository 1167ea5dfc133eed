"""Counting tokens with the o200k vocabulary that ships in data/, so it needs no network."""

from binascii import a2b_base64
from collections.abc import Callable
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tiktoken import Encoding

Count = Callable[[str], int]

# tiktoken panics on a very long run of one kind of character, so text is counted in chunks.
CHUNK = 16_000

_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_SUFFIX = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_O200K_SPLIT = (
    rf"{_LEAD}{_UPPER}*{_LOWER}+{_SUFFIX}|{_LEAD}{_UPPER}+{_LOWER}*{_SUFFIX}|\p{{N}}{{1,3}}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


@cache
def _encoding() -> "Encoding":
    from tiktoken import Encoding

    words = (Path(__file__).parent / "data/o200k_base.tiktoken").read_bytes().split()
    ranks = dict(zip(map(a2b_base64, words[::2]), map(int, words[1::2]), strict=True))
    return Encoding("o200k_base", pat_str=_O200K_SPLIT, mergeable_ranks=ranks, special_tokens={})


def count_tokens(text: str) -> int:
    encode = _encoding().encode_ordinary
    return sum(len(encode(text[start : start + CHUNK])) for start in range(0, len(text), CHUNK))


def remembering(count: Count) -> Count:
    """Every plan counts the same digests and excerpts again, so callers keep recent counts."""
    return lru_cache(maxsize=2048)(count)
