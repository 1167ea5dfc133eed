"""Files such as .env, whose name says that any value in them may be a secret."""

import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..disk.git import repository_of
from .names import has_secret_name
from .passwords import is_ordinary

MOST_ENTRIES = 5000
_ENTRY = re.compile(
    r"""^[ \t#]*(?:export[ ]|-[ ])?["']?(?P<name>[\w.@/:-]{1,200}?)["']?
        [ \t]*(?:=(?!=|$)|:[ \t])[ \t]*
        (?:"(?P<double>(?:\\.|[^"\\\n])*)"|'(?P<single>[^'\n]*)'|(?P<bare>(?:(?![ ]\#)[^\r\n])*))
      | ^[ \t]*(?P<line>(?![\w.]+(?<![A-Za-z0-9]{40})[=:][ \t]*\r?$)[^\s\#;\[{}\]-][^\r\n]{3,})""",
    re.MULTILINE | re.VERBOSE,
)
_HARMLESS = re.compile(r"[\d.:]{0,5}$|[\d.]{7,15}(?<=\.\d)$|\w+://[\w.:-]+/?$|[\[{|>]")
_NOT_OURS = {".git", "node_modules", ".venv", "venv", "__pycache__", "target", "vendor"}


def entries_in(text: str) -> Iterator[tuple[str, int, int, int]]:
    """Each name, where it starts, and the span of its value. A line with no name is all value."""
    for found in _ENTRY.finditer(text):
        group = found.lastgroup or ""
        at, value = found.start(group), found[group].rstrip().rstrip("," * (group == "bare"))
        is_url = "://" in value and "$" not in value
        if not (_HARMLESS.match(value) or (is_ordinary(value) and not is_url)):
            start = found.start("name") if found["name"] else at
            yield found["name"] or "", start, at, at + len(value)


def secret_files(folder: Path, *, is_deep: bool) -> Iterator[str]:
    """Nearest first. A deep look takes in the folders below, and those above in the repository."""
    pending, count = deque([str(folder)]), 0
    while pending and count < MOST_ENTRIES:
        with suppress(OSError), os.scandir(pending.popleft()) as entries:
            for entry in entries:
                count += 1
                if entry.is_dir(follow_symlinks=False):
                    if is_deep and entry.name not in _NOT_OURS:
                        pending.append(entry.path)
                elif has_secret_name(entry.name):
                    yield entry.path
    if is_deep and (root := repository_of(folder)):
        for above in folder.parents:
            if above.is_relative_to(root):
                yield from secret_files(above, is_deep=False)
