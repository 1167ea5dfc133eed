"""Walking a folder as git sees it. git itself says what is ignored, so the two cannot disagree.

A folder that is asked for is looked into even if git ignores it: it then stands on its own, and
only the rules inside it apply. So does a repository inside another, as in git.
Where git is not installed, the rules are read as globs.
"""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from ...errors import FoldchatError
from .git import ask_git, has_git, is_repository, root_of
from .globs import ignored_among, matches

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
    root, is_git = _root_for(top), has_git()
    pending = [("", root, _ignored_in(root, top, depth) if is_git else set[str](), depth)]
    while pending:
        prefix, root, ignored, depth = pending.pop()
        try:
            with os.scandir(f"{top}/{prefix}") as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError:
            yield prefix, NO_ACCESS
            continue
        if entries.pop(".git", None) and prefix and is_repository(top / prefix):
            root = top / prefix
            if is_git:
                ignored = {prefix + path for path in _ignored_in(root, root, depth)}
        if not is_git:
            names = [name + "/" * e.is_dir(follow_symlinks=False) for name, e in entries.items()]
            ignored = {prefix + name for name in ignored_among(root, top / prefix, names)}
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
                folders.append((f"{path}/", root, ignored, depth and depth - 1))
        pending += reversed(folders)


def files_under(
    folder: Path, glob: tuple[str, ...], *, left_out: LeftOut = lambda path, why: None
) -> Iterator[Path]:
    """The files whose path from `folder` matches the parts of `glob`, unless git ignores them."""
    for count, (path, why) in enumerate(walk(folder, None if "**" in glob else len(glob))):
        if count == MAX_SCANNED:
            raise FoldchatError(f"{folder} has over {count:,} entries. Name a smaller folder.")
        is_wanted = matches("/" + "/".join(glob), path)
        if why and (is_wanted or path[-1:] in ("", "/")):
            left_out(os.path.join(folder, path), why)
        elif is_wanted:
            yield folder / path


def _root_for(folder: Path) -> Path:
    root = root_of(folder)
    return folder if _ignores(root, folder) else root


def _ignores(root: Path, path: Path) -> bool:
    """check-ignore would take a name such as [id] for a glob when it looks for tracked files."""
    if path == root:
        return False
    if not has_git():
        way = (each for each in (path, *path.parents) if root in each.parents)
        return any(ignored_among(root, p.parent, [p.name + "/" * os.path.isdir(p)]) for p in way)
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
