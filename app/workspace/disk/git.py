"""Asking git about a folder's files, in or outside a repository, so that it runs nothing else."""

import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from ...errors import FoldchatError

MAX_SECONDS = 20
# A repository's config may come from a stranger. The commands used here can start only two of the
# programs that it names: a file monitor, and a transport, to fetch what a partial clone lacks.
_GIT = ("git", "-c", "core.fsmonitor=false")
_NO_TRANSPORT = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
_FATAL = 128


def ask_git(root: Path, folder: Path, *arguments: str, given: str = "") -> list[str]:
    """What a command prints in `folder`, split at NULs. `given` is its input."""
    command = ("-C", str(folder), f"--work-tree={root}")
    done = _run(f"--git-dir={root / '.git'}", *command, *arguments, given=given)
    if done.returncode == _FATAL:  # no repository, or a broken one: the rules still hold
        with TemporaryDirectory() as empty:
            _make_repository(Path(empty), root)
            done = _run(f"--git-dir={empty}", *command, *arguments, given=given)
    if done.returncode not in (0, 1):
        cause = done.stderr.decode(errors="replace").strip()
        raise FoldchatError(f"git cannot tell which files it ignores: {cause}")
    return os.fsdecode(done.stdout).split("\0")[:-1]


def repository_of(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if os.path.exists(each / ".git")), None)


def root_of(folder: Path) -> Path:
    """Of its repository. Outside one, the highest folder whose .gitignore may apply."""
    ruled = (each for each in reversed(folder.parents) if os.path.isfile(each / ".gitignore"))
    return repository_of(folder) or next(ruled, folder)


def is_repository(folder: Path) -> bool:
    if not os.path.exists(marker := folder / ".git"):
        return False
    return not (has_git() and _run("rev-parse", "--resolve-git-dir", str(marker)).returncode)


def has_git() -> bool:
    return bool(shutil.which("git"))


def _make_repository(empty: Path, root: Path) -> None:
    (empty / "objects").mkdir()
    (empty / "refs").mkdir()
    (empty / "HEAD").write_text("ref: refs/heads/main\n")
    if os.path.isdir(info := root / ".git/info"):
        (empty / "info").symlink_to(info)


def _run(*arguments: str, given: str = "") -> subprocess.CompletedProcess[bytes]:
    # A hook that starts foldchat sets GIT_INDEX_FILE and the like, for its own repository.
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith("GIT_CONFIG")
    }
    try:
        return subprocess.run(
            [*_GIT, *arguments],
            env=kept | _NO_TRANSPORT,
            input=os.fsencode(given),
            capture_output=True,
            timeout=MAX_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise FoldchatError(
            f"git took over {MAX_SECONDS} seconds to tell what it ignores. Name a smaller folder."
        ) from None
