"""What a model with tools is told of the place where it works."""

import json
import os
import platform
import re
from contextlib import suppress
from datetime import date
from pathlib import Path

from foldchat.widgets.plain.text import revealed

from ..workspace.gate.grammar import user_shell

LONGEST_LINE = 1_000  # bytes, of a file in .git


def project_facts(folder: Path, stored: str = "") -> str:
    """The stored ones while the place is the same: a new date or branch would miss the cache."""
    folder, system = folder.resolve(), platform.system().replace("Darwin", "macOS")
    place = (
        f"Working folder: {_quoted(str(folder))}\n"
        f"System: {system}. Shell: {_quoted(os.path.basename(user_shell()))}\n"
    )
    if stored.startswith(place):
        return stored
    return f"{place}When this chat began here: date {date.today()}{_branch(folder)}"


def _branch(folder: Path) -> str:
    """Read without git, since it is asked for at each keystroke until the first send."""
    markers = (each / ".git" for each in (folder, *folder.parents))
    if not (git := next(filter(os.path.exists, markers), None)):
        return ""
    if linked := _after("gitdir: ", git):  # a worktree, or a submodule
        git = git.parent / linked
    if re.fullmatch(r"[0-9a-f]{40,64}", commit := _after("", git / "HEAD")):
        return f", on no git branch: HEAD is detached at {commit[:10]}"
    name = _after("ref: refs/heads/", git / "HEAD")
    # A reftable keeps the real one elsewhere.
    return "" if name in ("", ".invalid") else f", git branch {_quoted(name)}"


def _after(start: str, path: Path) -> str:
    with suppress(OSError):
        if os.path.isfile(path):
            with path.open("rb") as file:
                line = os.fsdecode(file.readline(LONGEST_LINE)).rstrip("\r\n")
            return line.removeprefix(start) if line.startswith(start) else ""
    return ""


def _quoted(name: str) -> str:
    text = os.fsencode(name).decode(errors="backslashreplace")
    return revealed(json.dumps(text, ensure_ascii=False))
