"""Running a `!command` and capturing what it prints."""

import asyncio
import os
import re
import signal
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, STDOUT

from ...errors import FoldchatError
from ..disk.reading import MAX_BYTES, Attachment, NotText
from ..gate.secrets import secret_in

MAX_SECONDS = 300

_COLOURS = re.compile(r"\x1b\[[\d;]*[mK]")


class _Capture(asyncio.SubprocessProtocol):
    def __init__(self) -> None:
        self.output = bytearray()
        self.ended = asyncio.Event()
        self.drained = asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        assert isinstance(data, bytes)
        if len(self.output) <= MAX_BYTES:
            self.output += data
        if len(self.output) > MAX_BYTES:
            self.ended.set()

    def process_exited(self) -> None:
        self.ended.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set()


async def run(command: str, folder: Path, seconds: float = MAX_SECONDS) -> Attachment:
    """A command that fails is still attached: its errors are usually the point."""
    try:
        output, status = await _capture(command, folder, seconds)
    except TimeoutError as error:
        raise FoldchatError(
            f"!{command} was stopped after {seconds:g} seconds. Run it in another terminal, save "
            "its output, and attach that file."
        ) from error
    except (OSError, ValueError) as error:
        raise FoldchatError(f"Cannot run !{command}: {error}. Check it, and $SHELL.") from error
    if len(output) > MAX_BYTES:
        raise FoldchatError(
            f"!{command} printed over {MAX_BYTES // 10**6} MB. Pipe it through tail or grep."
        )
    if b"\0" in output:
        raise NotText(f"The output of !{command}")
    text = _COLOURS.sub("", output.decode(errors="replace")).replace("\r\n", "\n")
    if text and not text.endswith("\n"):
        text += "\n"
    secret = await asyncio.to_thread(secret_in, text)
    return Attachment(f"$ {command}", f"{text}[exit status {status}]", "output", secret)


async def _capture(command: str, folder: Path, seconds: float) -> tuple[bytearray, int | None]:
    start = asyncio.get_running_loop().subprocess_exec(
        _Capture,
        *(os.environ.get("SHELL") or "/bin/sh", "-c", command),
        cwd=folder,
        stdin=DEVNULL,
        stderr=STDOUT,
        start_new_session=True,  # no terminal to prompt on, and one group to kill
    )
    # Shielded: cancelled in mid-start, asyncio would kill only the shell and wait for its children.
    starting = asyncio.create_task(start)
    try:
        process, capture = await asyncio.shield(starting)
        async with asyncio.timeout(seconds):
            await capture.ended.wait()
    finally:
        process, capture = await starting
        # Also after a normal exit: a job left in the background would hold the pipe open.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.get_pid(), signal.SIGKILL)
        with suppress(TimeoutError):  # a daemon that left the group may never close it
            await asyncio.wait_for(capture.drained.wait(), 1)
        process.close()
    return capture.output, process.get_returncode()
