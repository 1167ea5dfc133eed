"""Listing and searching files by a model's pattern.

The work is done in a child process. A pattern can take for ever to compile or to match, and a
thread could neither be stopped nor let the screen be drawn meanwhile.
"""

import asyncio
import os
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE

import msgspec

from ...errors import FoldchatError
from ..disk.ignoring import files_under
from ..disk.places import Place, locate, printable
from ..disk.text_file import load
from ..gate.secrets import secret_in, secret_in_file

MAX_SECONDS = 20
MOST_FILES = 1000
MOST_MATCHES = 500
MOST_NAMED = 10
LONGEST_LINE = 300
_CHOICES = re.compile(r"\{([^{}]*,[^{}]*)\}")


class Query(msgspec.Struct):
    """With a `path` it is a search there, and without one a listing."""

    folder: bytes
    pattern: str
    path: str | None = None


class Found(msgspec.Struct):
    text: str
    count: int = 0
    error: bool = False


async def find(folder: Path, pattern: str, path: str | None = None) -> Found:
    """A `path` that is sensitive must have been allowed. Nothing else sensitive is reported."""
    # -P: the user's folder may hold modules named like ours.
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", __name__, stdin=PIPE, stdout=PIPE, stderr=DEVNULL
    )
    try:
        query = msgspec.json.encode(Query(os.fsencode(folder), pattern, path))
        output, _ = await asyncio.wait_for(child.communicate(query), MAX_SECONDS)
    except TimeoutError:
        raise FoldchatError(
            f"It was stopped after {MAX_SECONDS:g} seconds. Use a simpler pattern, or fewer files."
        ) from None
    finally:
        with suppress(ProcessLookupError):
            child.kill()
        await child.wait()
    if child.returncode:
        raise FoldchatError("It could not be finished. Use a simpler pattern, or fewer files.")
    found = msgspec.json.decode(output, type=Found)
    if found.error:
        raise FoldchatError(found.text)
    return found


def _list(folder: Path, pattern: str) -> Found:
    from pathspec import GitIgnoreSpec

    try:
        wanted = GitIgnoreSpec.from_lines(_anchored(each, folder) for each in _spelled(pattern))
    except ValueError:
        raise FoldchatError(f"{pattern} is not a valid pattern. Write one like src/*.py.") from None
    paths = (path for path in _files(folder) if wanted.match_file(path.relative_to(folder)))
    listed = (path.relative_to(folder) for path in paths if not secret_in_file(path, ""))
    names = sorted(map(printable, listed), key=lambda name: name.count("/"))
    lines = sorted(names[:MOST_FILES])
    if not names:
        lines = ["No file matches. Git-ignored files, links and likely secrets are not listed."]
    if len(names) > MOST_FILES:
        lines.append(f"[{len(names) - MOST_FILES} more, deeper down. Use a narrower pattern.]")
    return Found("\n".join(lines), len(names))


def _spelled(pattern: str) -> Iterator[str]:
    """*.{c,h} is *.c and *.h."""
    if not (found := _CHOICES.search(pattern)):
        yield pattern
        return
    for choice in found[1].split(","):
        yield from _spelled(pattern[: found.start()] + choice + pattern[found.end() :])


def _anchored(pattern: str, folder: Path) -> str:
    """As a line of .gitignore would put it: a bare name matches at any depth."""
    pattern = pattern.strip() or "."
    name = locate(pattern, folder).name
    if name == ".":
        return "*"
    return f"/{name}" if "/" in pattern else f"**/{name}"


def _files(top: Path) -> Iterator[Path]:
    return files_under(top, ("**",))


def _search(top: Place, pattern: str) -> Found:
    try:
        wanted = re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise FoldchatError(f"The pattern is not a valid regular expression: {error}.") from None
    if not os.path.lexists(top.path):
        raise FoldchatError(f"There is no file or folder {top.name}.")
    lines: list[str] = []
    withheld: list[str] = []
    for name, text in _texts(top, withheld):
        for number, line in enumerate(text.removesuffix("\n").split("\n"), 1):
            if not (match := wanted.search(line)):
                continue
            if len(lines) == MOST_MATCHES:
                note = f"[Only the first {MOST_MATCHES} matches. Narrow the pattern or the path.]"
                return Found("\n".join([*lines, note]), MOST_MATCHES)
            lines.append(f"{name}:{number}:{_around(line, match.start())}")
    notes = [] if lines else ["No matches."]
    if withheld:
        names = ", ".join(withheld[:MOST_NAMED]) + (", …" if len(withheld) > MOST_NAMED else "")
        notes.append(f"[Not searched, as they may hold secrets: {names}]")
    return Found("\n".join(lines + notes), len(lines))


def _texts(top: Place, withheld: list[str]) -> Iterator[tuple[str, str]]:
    """A secret is withheld before it is searched: that it matched would tell what it holds."""
    if not top.path.is_dir():
        yield top.name, load(top).text
        return
    for path in _files(top.path):
        if secret_in_file(path, ""):
            continue
        place = top._replace(path=path)
        with suppress(FoldchatError):  # binary, too large or unreadable
            if secret_in(text := load(place).text):
                withheld.append(place.name)
            elif text:
                yield place.name, text


def _around(line: str, at: int) -> str:
    if len(line) <= LONGEST_LINE:
        return line
    start = max(0, at - LONGEST_LINE // 3)
    end = start + LONGEST_LINE
    return ("…" if start else "") + line[start:end] + ("…" if end < len(line) else "")


def _answer() -> None:
    signal.alarm(2 * MAX_SECONDS)  # ends it even if the app is killed
    query = msgspec.json.decode(sys.stdin.buffer.read(), type=Query)
    try:
        top = locate(query.path or ".", Path(os.fsdecode(query.folder)))
        found = _search(top, query.pattern) if query.path else _list(top.path, query.pattern)
    except FoldchatError as error:
        found = Found(str(error), error=True)
    sys.stdout.buffer.write(msgspec.json.encode(found))


if __name__ == "__main__":
    _answer()
