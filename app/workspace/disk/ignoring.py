"""Walking a folder as git sees it."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ...errors import FoldchatError

MAX_SCANNED = 20_000
LeftOut = Callable[[str, str], object]
"""Gets a path, and why it was passed over."""


class _Pattern(NamedTuple):
    regex: re.Pattern[str]
    ignores: bool

    def matches(self, path: str) -> bool:
        """To its end: as in git, a match on a folder above says nothing about this entry."""
        return any(match.end() == len(path) for match in self.regex.finditer(path))


Rules = list[tuple[str, _Pattern]]
"""Strongest first, each with the folder that it starts from."""


def is_ignored(path: Path, folder: Path) -> bool:
    """Whether git ignores a path inside `folder`, or any folder on the way down to it."""
    rules = _rules_above(folder)
    for part in path.relative_to(folder).parts:
        rules = _rules_in(folder) + rules
        folder /= part
        is_folder = folder != path or os.path.isdir(path)
        if _ignored(f"{folder}/" if is_folder else str(folder), rules):
            return True
    return False


def files_under(
    folder: Path,
    glob: tuple[str, ...],
    *,
    is_thorough: bool = False,
    left_out: LeftOut = lambda path, why: None,
) -> Iterator[Path]:
    """The files whose path from `folder` matches the parts of `glob`, unless git ignores them.

    A thorough walk takes any number of entries, and passes over folders that it may not read.
    """
    wanted = list(_patterns(["/" + "/".join(glob)]))
    depth = MAX_SCANNED if "**" in glob else len(glob)
    start = len(os.path.join(folder, ""))
    for path, why in _walk(folder, depth, is_thorough):
        is_wanted = any(pattern.matches(path[start:]) for pattern in wanted)
        if why and (is_wanted or path.endswith("/")):
            left_out(path, why)
        elif is_wanted:
            yield Path(path)


def _walk(top: Path, depth: int, is_thorough: bool) -> Iterator[tuple[str, str]]:
    """Each path, and why it is passed over, if it is. Links may loop, or leave the project."""
    budget = 10**9 if is_thorough else MAX_SCANNED
    pending = [(top, _rules_above(top), depth)]
    while pending:
        folder, rules, depth = pending.pop()
        if is_thorough and not os.access(folder, os.R_OK | os.X_OK):
            continue
        with os.scandir(folder) as listing:
            entries = sorted(islice(listing, budget + 1), key=lambda entry: entry.name)
        if (budget := budget - len(entries)) < 0:
            raise FoldchatError(f"{top} has over {MAX_SCANNED:,} entries. Name a smaller folder.")
        rules = _rules_in(folder) + rules
        inner = []
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            if entry.name == ".git" or (is_folder and depth <= 1):
                continue
            if _ignored(path := entry.path + "/" * is_folder, rules):
                yield path, "ignored by git"
            elif is_folder:
                inner.append((Path(entry), rules, depth - 1))
            else:
                yield path, "" if entry.is_file(follow_symlinks=False) else "a link or special file"
        pending += reversed(inner)


def _ignored(path: str, rules: Rules) -> bool:
    if path.endswith(("/.git", "/.git/")):
        return True
    return next((rule.ignores for base, rule in rules if rule.matches(path[len(base) :])), False)


def _rules_above(folder: Path) -> Rules:
    """Up to the root of the repository, if there is one."""
    rules: Rules = []
    while not os.path.exists(folder / ".git") and folder != folder.parent:
        folder = folder.parent
        rules += _rules_in(folder)
    return rules


def _rules_in(folder: Path) -> Rules:
    files = [folder / ".git/info/exclude", folder / ".gitignore"]
    texts = [file.read_text("utf-8-sig", "replace") for file in files if os.path.isfile(file)]
    base = os.path.join(folder, "")
    return [(base, rule) for rule in _patterns("\n".join(texts).splitlines())][::-1]


def _patterns(lines: list[str]) -> Iterator[_Pattern]:
    from pathspec import GitIgnoreSpec

    for line in lines:
        with suppress(ValueError):  # git passes over a malformed pattern too
            # a/** means what is in a, but pathspec would match the folder itself.
            pattern = f"{line}/*" if line.endswith("/**") else line
            for each in GitIgnoreSpec.from_lines([pattern]).patterns:
                if each.regex:
                    yield _Pattern(each.regex, bool(each.include))
