"""Walking a folder as git sees it. git itself says what is ignored, so the two cannot disagree.

A folder that is asked for is looked into even if git ignores it: it then stands on its own, and
only the rules inside it apply. So does a repository inside another, as in git.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from ...errors import FoldchatError
from .git import NEEDS_GIT, ask_git, has_git, is_repository, root_of

MAX_SCANNED = 20_000
IGNORED, SPECIAL, NO_ACCESS = "ignored by git", "a link or special file", "unreadable"
LeftOut = Callable[[str, str], object]
"""Gets a path, and why it was passed over."""


def is_ignored(path: Path, folder: Path) -> bool:
    """Whether git ignores a path inside `folder`, which need not exist."""
    root, reached = _root_for(folder), folder
    for part in path.relative_to(folder).parts:
        if part == ".git":
            return True
        if reached != folder and is_repository(reached):
            if _ignores(root, reached):
                return True
            root = reached
        reached /= part
        if os.path.islink(reached):  # git does not look behind one
            break
    return _ignores(root, reached)


def walk(top: Path, depth: int | None = None) -> Iterator[tuple[str, str]]:
    """Each file's path from `top`, in order, and why it is passed over, if it is.

    A folder that is passed over is given as one path, which ends in a slash.
    """
    pending = [("", _ignored_in(_root_for(top), top, depth), depth)]
    while pending:
        prefix, ignored, depth = pending.pop()
        try:
            with os.scandir(f"{top}/{prefix}") as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError:
            yield prefix, NO_ACCESS
            continue
        if entries.pop(".git", None) and prefix and is_repository(inner := top / prefix):
            ignored = {prefix + path for path in _ignored_in(inner, inner, depth)}
        elif ".gitignore" in entries and not has_git():
            raise FoldchatError(NEEDS_GIT)
        folders = []
        for name in sorted(entries):
            path, entry = prefix + name, entries[name]
            if entry.is_file(follow_symlinks=False):
                yield path, IGNORED if path in ignored else ""
            elif not entry.is_dir(follow_symlinks=False):
                yield path, IGNORED if path in ignored else SPECIAL
            elif depth == 1:
                continue
            elif f"{path}/" in ignored:
                yield f"{path}/", IGNORED
            else:
                folders.append((f"{path}/", ignored, depth and depth - 1))
        pending += reversed(folders)


def ignored_under(folder: Path) -> list[str]:
    """Paths from `folder`. An ignored folder is one path, with no slash at its end."""
    return [path.removesuffix("/") for path, why in walk(folder) if why == IGNORED]


def files_under(
    folder: Path, glob: tuple[str, ...], *, left_out: LeftOut = lambda path, why: None
) -> Iterator[Path]:
    """The files whose path from `folder` matches the parts of `glob`, unless git ignores them."""
    wanted = [re.compile(each) for each in glob_regexes("/" + "/".join(glob))]
    for count, (path, why) in enumerate(walk(folder, None if "**" in glob else len(glob))):
        if count == MAX_SCANNED:
            raise FoldchatError(f"{folder} has over {count:,} entries. Name a smaller folder.")
        # As in a shell, and not as in git, a match on a folder says nothing about its files.
        is_wanted = any(
            match.end() == len(path) for each in wanted for match in each.finditer(path)
        )
        if why and (is_wanted or path[-1:] in ("", "/")):
            left_out(os.path.join(folder, path), why)
        elif is_wanted:
            yield folder / path


def glob_regexes(line: str) -> list[str]:
    """For a glob that is written as a line of .gitignore. Empty if it is malformed."""
    from pathspec import GitIgnoreSpec

    with suppress(ValueError, re.error):
        spec = GitIgnoreSpec.from_lines([f"{line}/*" if line.endswith("/**") else line])
        return [each.regex.pattern for each in spec.patterns if each.regex]
    return []


def _root_for(folder: Path) -> Path:
    root = root_of(folder)
    return folder if _ignores(root, folder) else root


def _ignores(root: Path, path: Path) -> bool:
    """check-ignore would take a name such as [id] for a glob when it looks for tracked files."""
    if path == root:
        return False
    name = f"./{path.relative_to(root)}"
    return bool(
        ask_git(root, root, "check-ignore", "--no-index", "-z", "--stdin", given=name)
        and not ask_git(root, root, "--literal-pathspecs", "ls-files", "-z", name)
    )


def _ignored_in(root: Path, folder: Path, depth: int | None) -> set[str]:
    """Paths from `folder`. What lies deeper than `depth` is not looked at."""
    levels = len(folder.relative_to(root).parts)
    deeper = [f"--exclude=/{'*/' * (levels + depth)}"] if depth else []
    paths = ask_git(
        root, folder, "ls-files", "-z", "-oi", "--exclude-standard", "--directory", *deeper
    )
    # git also names a folder that merely holds nothing but ignored files.
    return set(paths) - {path[: path.rfind("/", 0, -1) + 1] for path in paths}
