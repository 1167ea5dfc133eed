"""Listing and searching files by a model's pattern, and saying what was passed over."""

import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from foldchat.widgets.plain.text import plural

from ...errors import FoldchatError
from ..disk.globs import glob_regexes
from ..disk.ignoring import IGNORED, NO_ACCESS, walk
from ..disk.places import Place, locate, look_of, printable, some
from ..disk.text_file import MAX_FILE_BYTES, load, shown
from ..gate.masks import MASK, Masker
from ..gate.names import has_secret_name
from . import children, matcher
from .children import ENDED, Children

MOST_FILES, SHORT_LIST = 1000, 200
MOST_MATCHES = 500
MOST_NAMED = 5
MOST_CHOICES = 256
LONGEST_LINE = 300
MOST_SCOUTS, FILES_FOR_A_SCOUT = 8, 1000
_CHOICES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_BRACKETS = re.compile(r"(?<!\\)\[+[^]/]+\]+")
_SECRET = "likely to be secret"
_WHY = {
    matcher.BINARY: "binary",
    matcher.TOO_LARGE: f"over {MAX_FILE_BYTES // 10**6} MB",
    matcher.UNREADABLE: NO_ACCESS,
}


class Found(NamedTuple):
    text: str
    total: int


async def list_files(folder: Path, pattern: str, masker: Masker) -> Found:
    job = _Job(masker)
    return await job.children.run(lambda: job.listing(locate(".", folder), pattern))


async def search_files(top: Place, pattern: str, masker: Masker) -> Found:
    """If `top` is sensitive, it must have been allowed. Nothing else sensitive is searched."""
    job = _Job(masker)
    return await job.children.run(lambda: job.search(top, pattern))


class _Job:
    def __init__(self, masker: Masker) -> None:
        self.masker, self.children = masker, Children()
        self.left_out: dict[str, list[str]] = defaultdict(list)
        self.is_cut_short = False

    def listing(self, top: Place, pattern: str) -> Found:
        entries = dict(self._walk(top))
        paths = [*entries]
        globs = [_as_line(each, top.folder, paths) for each in _choices_in(pattern)]
        regexes = [each.pattern for glob in globs for each in glob_regexes(glob)]
        if not regexes:
            raise FoldchatError(f"{pattern} is not a valid pattern. Write one like src/*.py.")
        wanted = "|".join(re.sub(r"\(\?P<\w+>", "(?:", each) for each in regexes)
        try:
            child = self.children.start(top.folder, f"(?s){wanted}")
            hits = {index for index, _ in child.ask("hits", [*map(look_of, paths)], "", 0)}
        except ENDED:
            hits, self.is_cut_short = set(), True
        names: list[str] = []
        for index, (path, why) in enumerate(entries.items()):
            if index in hits or (why and any(_may_reach(glob, path) for glob in globs)):
                why = why or (_SECRET if self.masker.withholds(path) else "")
                (self.left_out[why] if why else names).append(path)
        lines = _outline(names) if names else ["No file matches."]
        if len(lines) > MOST_FILES:
            lines[MOST_FILES:] = [f"[{len(lines) - MOST_FILES} more. Use a narrower pattern.]"]
        return Found("\n".join([*lines, *self._notes("listed", len(names))]), len(names))

    def search(self, top: Place, pattern: str) -> Found:
        if not os.path.lexists(top.path):
            raise FoldchatError(f"There is no file or folder {top.name}.")
        lines: list[str] = []
        try:
            for line in islice(self._matches(top, pattern), MOST_MATCHES + 1):
                lines.append(line)
        except ENDED:
            self.is_cut_short = True
        total = min(len(lines), MOST_MATCHES)
        if len(lines) > total:
            lines[-1] = f"[Only the first {MOST_MATCHES} matches. Narrow the pattern or the path.]"
        nothing = "No matches so far." if self.is_cut_short else "No matches."
        return Found("\n".join([*(lines or [nothing]), *self._notes("searched", total)]), total)

    def _matches(self, top: Place, pattern: str) -> Iterator[str]:
        child = self.children.start(top.folder, pattern)
        is_folder = top.path.is_dir()
        for path in self._candidates(top, pattern) if is_folder else [top.path]:
            name = (place := top._replace(path=path)).name
            try:
                text = self.masker.mask(load(place).text, name)
            except FoldchatError:
                if not is_folder:
                    raise
                self.left_out[_WHY[matcher.BINARY]].append(name)
                continue
            lines = text.removesuffix("\n").split("\n") if text else []
            mask = MASK.pattern if MASK.search(text) else ""
            for index, at in child.ask("hits", lines, mask, MOST_MATCHES + 1):
                yield f"{name}:{index + 1}:{_around(lines[index], at)}"

    def _candidates(self, top: Place, pattern: str) -> Iterator[Path]:
        """The files that may match, in order. Each scout gives one byte for each of its files."""
        paths: list[str] = []
        withholds = has_secret_name if self.masker.was_ignored(top.name) else self.masker.withholds
        for path, why in self._walk(top):
            why = why or (_SECRET if withholds(path) else "")
            (self.left_out[why] if why else paths).append(path)
        count = min(os.cpu_count() or 1, MOST_SCOUTS, 1 + len(paths) // FILES_FOR_A_SCOUT)
        scouts = [self.children.start(top.folder, pattern) for _ in range(count)]
        for first, scout in enumerate(scouts):
            scout.send("scout", paths[first::count], MAX_FILE_BYTES)
        for path, scout in zip(paths, cycle(scouts)):
            if (verdict := scout.answers.read(1)) == matcher.NO:
                continue
            if not verdict or self.children.are_ended:
                raise EOFError
            if verdict == matcher.MAYBE:
                yield top.folder / path
            else:
                self.left_out[_WHY[verdict]].append(path)

    def _walk(self, top: Place) -> Iterator[tuple[str, str]]:
        """Paths from the working folder. Half of the time is kept for matching them."""
        end = time.monotonic() + children.MAX_SECONDS / 2
        prefix = "" if top.path == top.folder else f"{top.path.relative_to(top.folder)}/"
        for path, why in walk(top.path):
            yield prefix + path, why
            if time.monotonic() > end or self.children.are_ended:
                self.is_cut_short = True
                return

    def _notes(self, verb: str, found: int) -> Iterator[str]:
        left_out = self.left_out.items()
        if kinds := [f"{_some(paths, why, found)} ({why})" for why, paths in left_out]:
            yield f"[Not {verb}: {'; '.join(kinds)}.]"
        if self.is_cut_short:
            yield (
                f"[Stopped at the limit of {children.MAX_SECONDS:g} seconds, so there may be more. "
                "Use a simpler pattern, or fewer files.]"
            )


def _outline(names: list[str]) -> list[str]:
    """Folders are opened from the top while the list stays short. The rest have a line each."""

    def inside(folder: str, paths: list[str]) -> dict[str, list[str]]:
        entries = defaultdict(list)
        for path in paths:
            entries[path[: path.find("/", len(folder)) + 1] or path].append(path)
        return entries

    entries = inside("", names)
    level = [*entries]
    while level:
        folders, level = [name for name in level if name.endswith("/")], []
        for folder in sorted(folders, key=lambda name: len(entries[name])):
            found = inside(folder, entries[folder])
            if 1 in (len(entries), len(found)) or len(entries) + len(found) - 1 <= SHORT_LIST:
                del entries[folder]
                entries |= found
                level += found
    return sorted(
        printable(name) + (f" ({len(paths)} files inside)" if name.endswith("/") else "")
        for name, paths in entries.items()
    )


def _some(paths: list[str], why: str, found: int) -> str:
    """Some names are private. Beside results, a project's every picture would only be noise."""
    if why in (IGNORED, _SECRET) or (found and paths[2:]):
        folders = sum(path.endswith("/") for path in paths)
        counts = {"file": len(paths) - folders, "folder": folders}
        return " and ".join(plural(count, noun) for noun, count in counts.items() if count)
    return some([printable(path or ".") for path in paths], MOST_NAMED)


def _choices_in(pattern: str) -> list[str]:
    """*.{c,h} is *.c and *.h."""
    if not (found := _CHOICES.search(pattern)):
        return [pattern]
    spelled: list[str] = []
    for choice in found[1].split(","):
        spelled += _choices_in(pattern[: found.start()] + choice + pattern[found.end() :])
        if len(spelled) > MOST_CHOICES:
            raise FoldchatError(f"The pattern has over {MOST_CHOICES} choices. Use fewer.")
    return spelled


def _as_line(glob: str, folder: Path, paths: list[str]) -> str:
    """As a line of .gitignore would put it: a bare name matches at any depth."""

    def literal_if_a_name(found: re.Match[str]) -> str:
        is_name = any(found[0] in path for path in paths)  # as in app/[id]/page.tsx
        return re.sub(r"[][]", r"\\\g<0>", found[0]) if is_name else found[0]

    glob = glob.strip() or "."
    name = _BRACKETS.sub(literal_if_a_name, locate(glob, folder).name)
    return "*" if name == "." else look_of(f"/{name}" if "/" in glob else f"**/{name}")


def _may_reach(glob: str, path: str) -> bool:
    """Whether `path` is a folder in which the glob could match something."""
    fixed = re.split(r"[*?[\\]", glob.removeprefix("/"))[0]
    return path[-1:] in ("", "/") and (path.startswith(fixed) or fixed.startswith(path))


def _around(line: str, at: int) -> str:
    start = max(0, at - LONGEST_LINE // 3) if len(line) > LONGEST_LINE else 0
    end = start + LONGEST_LINE
    return ("…" if start else "") + shown(line[start:end]) + ("…" if end < len(line) else "")
