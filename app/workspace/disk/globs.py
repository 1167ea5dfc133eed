"""Patterns as .gitignore writes them: globs, and ignore rules where git is not installed."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from ...errors import FoldchatError
from .reading import read_file

_CLASSES = {
    "digit": "0-9",
    "xdigit": "0-9a-fA-F",
    "lower": "a-z",
    "upper": "A-Z",
    "alpha": "a-zA-Z",
    "alnum": "0-9a-zA-Z",
    "blank": " \t",
    "space": " \t",
}


@lru_cache(4096)
def glob_regexes(line: str) -> tuple[re.Pattern[str], ...]:
    """Empty if it is malformed."""
    from pathspec import GitIgnoreSpec

    line = re.sub(r"\[:(\w+):\]", lambda found: _CLASSES.get(found[1], found[0]), line)
    with suppress(ValueError, re.error):
        spec = GitIgnoreSpec.from_lines([f"{line}/*" if line.endswith("/**") else line])
        return tuple(each.regex for each in spec.patterns if each.regex)
    return ()


def matches(line: str, path: str) -> bool:
    """A match on a folder says nothing about its files."""
    found = (match for each in glob_regexes(line) for match in each.finditer(path))
    return any(match.end() == len(path) for match in found)


def ignored_among(root: Path, folder: Path, names: Sequence[str]) -> set[str]:
    """Of a folder's entries; a folder's name ends in a slash. Nothing counts as tracked."""
    ignored: set[str] = set()
    for prefix, line in _rules(root, folder):
        glob = _as_bytes(line.removeprefix("!").rstrip("/"))
        for name in names:
            is_kind = name.endswith("/") or not line.endswith("/")
            if is_kind and matches(glob, _as_bytes(prefix + name.rstrip("/"))):
                (ignored.discard if line.startswith("!") else ignored.add)(name)
    return ignored


def _as_bytes(text: str) -> str:
    """To git, ? stands for one byte."""
    return text.encode(errors="replace").decode("latin-1")


def _rules(root: Path, folder: Path) -> Iterator[tuple[str, str]]:
    """The weakest first, each with the path from where it stands to `folder`."""
    above = [each for each in (*reversed(folder.parents), folder) if each.is_relative_to(root)]
    for base, name in [(root, ".git/info/exclude"), *((each, ".gitignore") for each in above)]:
        if os.path.isfile(file := base / name):
            prefix = "".join(f"{part}/" for part in folder.relative_to(base).parts)
            with suppress(FoldchatError):  # git too passes over one that it cannot read
                lines = read_file(file, name).text.split("\n")
                yield from ((prefix, re.sub(r"(?<!\\) +$", "", line)) for line in lines)
