"""What could be typed next: a command, its argument or a path. This runs on every key."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from heapq import nsmallest
from itertools import islice
from pathlib import Path

from foldchat.widgets.controls.completions import Completion, Completions

from ...workspace.attaching.syntax import AT, mention_of
from ...workspace.finding.file_index import FileIndex

MAX_OPTIONS = 100
MAX_SCANNED = 5000
FRESH_SECONDS = 3  # the files are listed at each new @, and this often while its path is typed

_PATH = re.compile(AT + r'(?:"([^"\n]*)|([^\s"`]*))\Z')
_COMMAND = re.compile(r"/([\w-]*)( (?:.* )?(\S*))?")
_LONGEST_PATH = 500


def complete(
    before: str,
    commands: Mapping[str, str],
    arguments: Callable[[str, str], Iterable[Completion]],
    files: FileIndex,
) -> Completions:
    """`arguments` gets a command's name and the word so far, and gives the options that fit."""
    if path := _PATH.search(before, max(len(before) - _LONGEST_PATH, 0)):
        paths = _paths(path[1] or path[2] or "", files)
        return Completions(path.start(), [Completion(mention_of(each)) for each in paths])
    if command := _COMMAND.fullmatch(before):
        name, word = command[1].lower(), command[3]
        if word is None:
            found = [Completion(f"/{n}", commands[n]) for n in commands if n.startswith(name)]
            return Completions(0, _best(found, before))
        if name in commands:
            return Completions(command.start(3), _best(arguments(name, word), word))
    return Completions(len(before), [])


def _best(options: Iterable[Completion], word: str) -> list[Completion]:
    return sorted(options, key=lambda option: option.text != word)[:MAX_OPTIONS]


def _paths(typed: str, files: FileIndex) -> list[str]:
    """From the whole project, unless the path is typed from `./`, or leads where none is listed."""
    files.refresh(FRESH_SECONDS if typed else 0)
    listing, folder = files.listing, files.folder
    parent = typed[: typed.rfind("/") + 1]
    if listing is None or (parent not in listing.children and _is_folder(parent, folder)):
        return _in_folder(typed, folder)
    if typed in listing.children:
        shown = (p for p in listing.children[typed] if _fits(p[len(typed) :], ""))
        return nsmallest(MAX_OPTIONS, shown, key=str.casefold)
    return listing.finder.find(typed, MAX_OPTIONS)


def _is_folder(typed: str, folder: Path) -> bool:
    return "\0" not in typed and os.path.isdir(folder / os.path.expanduser(typed))


def _in_folder(typed: str, folder: Path) -> list[str]:
    parent, slash, prefix = typed.rpartition("/")
    try:
        with os.scandir(folder / os.path.expanduser(parent + slash)) as entries:
            found = [entry for entry in islice(entries, MAX_SCANNED) if _fits(entry.name, prefix)]
    except (OSError, ValueError):
        return []
    found.sort(key=lambda entry: entry.name.casefold())
    names = (f"{e.name}/" if os.path.isdir(e) else e.name for e in found[:MAX_OPTIONS])
    return [parent + slash + name for name in names]


def _fits(name: str, prefix: str) -> bool:
    hidden = name.startswith((".", "__pycache__")) and not prefix
    return name.casefold().startswith(prefix.casefold()) and name.isprintable() and not hidden
