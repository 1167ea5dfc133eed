"""Writing a user's file whole or not at all, so that a full disk cannot destroy the earlier one."""

import errno
import fcntl
import io
import os
import re
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from . import paths

_DRAFT, _NOTE = ".foldchat-", "writing-"
_DESCRIPTOR = r"/dev/(?:stdout|stderr|fd/\d+)|/proc/\w+/fd/\d+"


@contextmanager
def whole_file(path: Path, mode: int = 0o666, *, private: bool = False) -> Iterator[BinaryIO]:
    """`mode` is for a new file. One that exists keeps its own, and every link to it.

    A `private` file is for its owner alone, whether or not it existed.
    """
    try:
        status = _status(str(path))
        is_stream = status and not stat.S_ISREG(status.st_mode)
        target = os.path.realpath(path)
        if is_stream or re.fullmatch(_DESCRIPTOR, os.path.abspath(path)):
            with path.open("ab") as stream:  # the shell may have opened it with >>
                yield stream
        elif status and (status.st_nlink > 1 or not os.access(os.path.dirname(target), os.W_OK)):
            yield (buffer := io.BytesIO())
            if private:
                os.chmod(target, 0o600)
            _overwrite(target, buffer.getvalue())
        else:
            with replacing(Path(target), mode=mode, private=private) as draft:
                yield draft
    except OSError as error:
        error.filename = str(path)  # and not the draft, which the user never named
        raise


@contextmanager
def replacing(
    path: Path,
    folder: int | None = None,
    *,
    mode: int = 0o666,
    private: bool = False,
    check: Callable[[], None] = lambda: None,
) -> Iterator[BinaryIO]:
    """Yields a draft beside the file. It takes the file's place, unless `check` then raises.

    `path` is absolute. With `folder`, a descriptor of its parent, no link on the way is followed.
    """
    beside = path.with_name(_DRAFT + os.urandom(6).hex())
    name, draft = (str(each) if folder is None else each.name for each in (path, beside))
    status = _status(name, folder)
    if status and not os.access(name, os.W_OK, dir_fd=folder):
        raise PermissionError(errno.EACCES, "it is read-only")
    with _noted(beside):
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        handle = os.open(draft, flags, 0o600 if status or private else mode, dir_fd=folder)
        try:
            with open(handle, "wb") as output:
                yield output
                output.flush()
                if status and not private:
                    with suppress(PermissionError):
                        os.fchown(handle, status.st_uid, status.st_gid)
                    _copy_attributes(name, folder, handle)
                    with suppress(PermissionError):  # not every file system has modes
                        os.fchmod(handle, stat.S_IMODE(status.st_mode))
                os.fsync(handle)
            check()
            os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft, dir_fd=folder)


def remove_dead_drafts() -> None:
    """Those that a killed foldchat left. One that still runs holds the lock on its draft's note."""
    for note in paths.store_file().parent.glob(f"{_NOTE}*"):
        with suppress(OSError, ValueError), note.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            draft = Path(os.fsdecode(file.read()))
            if draft.name == note.name.replace(_NOTE, _DRAFT):
                draft.unlink(missing_ok=True)
            note.unlink()


@contextmanager
def _noted(draft: Path) -> Iterator[None]:
    """Leaves the draft's path beside the store while it exists, if that can be done."""
    note = paths.store_file().with_name(draft.name.replace(_DRAFT, _NOTE))
    with ExitStack() as stack:
        with suppress(OSError):
            file = stack.enter_context(note.open("xb", buffering=0))
            stack.callback(note.unlink, missing_ok=True)
            fcntl.flock(file, fcntl.LOCK_EX)
            file.write(os.fsencode(draft))
        yield


def _copy_attributes(name: str, folder: int | None, draft: int) -> None:
    """Extended attributes and access lists, as far as the user may set them."""
    with suppress(OSError), ExitStack() as stack:
        source = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        stack.callback(os.close, source)
        if sys.platform == "darwin":
            import ctypes

            ctypes.CDLL(None).fcopyfile(source, draft, None, 1 | 4)  # COPYFILE_ACL, COPYFILE_XATTR
        elif sys.platform == "linux":
            own = os.listxattr(source)
            for key in {*own, *os.listxattr(draft)}:  # a new file inherits its folder's list
                with suppress(OSError):
                    if key in own:
                        os.setxattr(draft, key, os.getxattr(source, key))
                    else:
                        os.removexattr(draft, key)


def _status(name: str, folder: int | None = None) -> os.stat_result | None:
    try:
        return os.stat(name, dir_fd=folder)
    except FileNotFoundError:
        return None


def _overwrite(name: str, data: bytes) -> None:
    """Where a rename will not do. The old bytes keep their room, so a failure can put them back."""
    with open(name, "r+b", buffering=0) as file:
        old, written = file.read(), 0
        file.seek(0)
        try:
            while written < len(data):
                written += file.write(memoryview(data)[written:])
            os.fsync(file.fileno())
        except BaseException:
            file.truncate(len(old))
            os.pwrite(file.fileno(), old[: file.tell()], 0)
            raise
        file.truncate(len(data))
