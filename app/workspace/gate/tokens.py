"""Finding the secrets that have a shape of their own: services' tokens, and private keys."""

import json
import re
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from pathlib import Path

Span = tuple[int, int]

# Wider than the table's rules, which go by exact lengths: many servers issue keys in these forms.
_WIDER = {
    "sk-": r"sk-(?=[\w-]{0,60}\d)[\w-]{20}",
    "sk_live_": r"sk_live_\w{20}",
    "AKIA": r"AKIA[A-Z0-9]{16}\b",
    "AIza": r"AIza[\w-]{35}",
    "github_pat_": r"github_pat_\w{30}",
    **{f"gh{kind}_": r"gh._[A-Za-z0-9]{30}" for kind in "pousr"},
    "hf_": r"hf_[A-Za-z0-9]{34}",
    "xox": r"xox[abpr]-\d[\w-]{20}",
    "eyJ": r"eyJ[\w-]{10,4000}\.eyJ[\w-]{10,8000}\.[\w-]{10}",
}
_LONGEST = 20_000  # what a rule may look at, so that a hostile text costs little
_REST = re.compile(r"[\w-]*", re.ASCII)
_LONG_RUN = re.compile(r"[\w-]{300,}", re.ASCII)
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY[A-Z ]{0,8}-----|Private-Lines: \d"
)
_KEY_END = re.compile(r"-----END|-----BEGIN|Private-MAC")
_KEY_LINE = re.compile(r"(?:\\[nr])?([A-Za-z0-9+/]{16,}={0,2}|[A-Za-z0-9+/]{2,}={1,2}(?![\w\"']))")


def tokens_in(text: str) -> Iterator[Span]:
    starts, rules = _rules()
    end = 0
    for start in starts.finditer(text):
        at = start.start()
        if at < end:
            continue
        for pattern in rules[start[0]]:
            if found := re.match(pattern, text[at : at + _LONGEST], re.ASCII):
                stop = at + found.end(1 if found.re.groups and found.start(1) == 0 else 0)
                end = stop + len(_REST.findall(text, stop, stop + _LONGEST)[0])
                yield at, end
                break
        else:
            if run := _LONG_RUN.match(text, at):  # such as base64, where each start would cost
                end = run.end()


def private_keys_in(text: str) -> Iterator[Span]:
    """Each line of a key apart, so that line numbers stay as they are."""
    for begin in _PRIVATE_KEY.finditer(text):
        at = begin.end()
        end = _KEY_END.search(text, at, at + _LONGEST)
        for line in _KEY_LINE.finditer(text, at, end.start() if end else at + _LONGEST):
            # Code that only names the header goes on with words, not with base64.
            if line.start() - at > 200 or (at == begin.end() and len(line[1]) < 16):
                break
            if not line[1].isalpha() or text[line.start() - 1] == "\n" or line[0][0] == "\\":
                at = line.end()
                yield line.span(1)


@cache
def _rules() -> tuple[re.Pattern[str], dict[str, list[str]]]:
    """One search for the letters that tokens start with. A rule is compiled when they are met."""
    table = json.loads((Path(__file__).parent / "data/tokens.json").read_bytes())
    pairs = [(start, pattern) for starts, pattern in table.values() for start in starts]
    rules: dict[str, list[str]] = {}
    for start, pattern in [*pairs, *_WIDER.items()]:
        rules.setdefault(start, []).append(pattern)
    for start in sorted(rules, key=len):  # the longest start is the one that the search gives
        shorter = next((start[:n] for n in range(len(start) - 1, 0, -1) if start[:n] in rules), "")
        rules[start] += rules.get(shorter, [])
    branches = (
        rf"{first}(?<![A-Za-z0-9].)(?:{'|'.join(re.escape(each[1:]) for each in group)})"
        for first, group in groupby(sorted(rules, reverse=True), lambda start: start[0])
    )
    return re.compile("|".join(branches)), rules
