"""A running command: starting it under its keeper, reading its output, and stopping it."""

import asyncio
import atexit
import json
import os
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE, Popen, TimeoutExpired

import msgspec

from ...errors import FoldchatError
from .output import Output

STOP_SECONDS = 5  # what runs as another user cannot be killed, and is not waited for
READ_SECONDS = 0.002  # the longest that a key should wait for output to be drawn
SMALLEST_READ, LARGEST_READ = 1 << 10, 1 << 16

# Nobody is there to answer an editor, a pager or a prompt.
_UNATTENDED = {
    "TERM": "dumb",
    # These take the message or plan that git proposes, so a rebase or merge goes on.
    **dict.fromkeys(["GIT_EDITOR", "GIT_SEQUENCE_EDITOR"], "true"),
    **dict.fromkeys(["EDITOR", "VISUAL", "HGEDITOR", "SVN_EDITOR", "KUBE_EDITOR"], "false"),
    **dict.fromkeys(["PAGER", "GIT_PAGER", "GH_PAGER", "MANPAGER", "AWS_PAGER"], "cat"),
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",  # which also turns off core.askPass
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
    "GPG_TTY": "",  # or a passphrase would be asked for on top of the app
    "DEBIAN_FRONTEND": "noninteractive",
    "PYTHONUNBUFFERED": "1",  # or what a stopped script had printed would die with it
}

_keepers: list[Popen[bytes]] = []  # that may still have a job


class Ending(msgspec.Struct):
    status: int = 137  # killed, unless the keeper has said otherwise
    jobs: list[int] = []  # the ids of the processes that live on
    error: str = ""  # why it could not start


class Process:
    """`output` grows while it runs. Whoever starts it must wait for its end, or `stop` it."""

    def __init__(self, command: str, folder: Path, environment: Mapping[str, str]) -> None:
        self.output, self.ending = Output(), Ending()
        self._loop, self._ended = asyncio.get_running_loop(), asyncio.Event()
        order = {
            "args": [environment.get("SHELL") or "/bin/sh", "-c", command],
            "cwd": os.path.abspath(folder),
            "env": {**environment, **_UNATTENDED},
        }
        self._keeper = keeper = _start_keeper(environment)
        assert keeper.stdin and keeper.stdout and keeper.stderr
        self._orders, self._printed, self._report = keeper.stdin, keeper.stdout, keeper.stderr
        # Not as arguments, where the command's own `pkill -f` would find them.
        with suppress(BrokenPipeError):  # the report says why
            self._orders.write(f"{json.dumps(order)}\n".encode())
            self._orders.flush()
        self._size, self._busy = SMALLEST_READ, 0.0
        self._listen()

    async def has_ended(self, within: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(within):
                await self._ended.wait()
        return self._ended.is_set()

    async def stop(self) -> None:
        """With all that it started."""
        _release(self._keeper)
        try:
            await self.has_ended(STOP_SECONDS)
        finally:
            self._close()

    def _listen(self) -> None:
        if not self._ended.is_set():
            self._loop.add_reader(self._printed, self._read)

    def _draw(self, data: bytes) -> None:
        """A key takes many rounds of the event loop, so a flood must not be drawn in each."""
        started = time.monotonic()
        self.output.feed(data)
        spent = time.monotonic() - started
        fitting = self._size // 2 if spent > READ_SECONDS else 2 * len(data)
        self._size = max(SMALLEST_READ, min(fitting, LARGEST_READ))
        self._busy += spent
        if self._busy > READ_SECONDS and not self._orders.closed:  # once stopped, little is left
            self._loop.remove_reader(self._printed)
            self._loop.call_later(self._busy, self._listen)
            self._busy = 0.0

    def _read(self) -> None:
        if data := os.read(self._printed.fileno(), self._size):
            self._draw(data)
            return
        if report := os.read(self._report.fileno(), 1 << 20).strip().rpartition(b"\n")[2]:
            try:
                self.ending = msgspec.json.decode(report, type=Ending)
            except msgspec.DecodeError:  # the last line of a traceback
                self.ending = Ending(error=report.decode(errors="replace"))
        self._close()

    def _close(self) -> None:
        if not self._ended.is_set():
            self._ended.set()
            self._loop.remove_reader(self._printed)
            self._printed.close()
            self._report.close()


@atexit.register
def end_jobs() -> None:
    """Ends all that commands have left in the background."""
    for keeper in _keepers:
        _release(keeper)
    while _keepers:
        with suppress(TimeoutExpired):
            _keepers.pop().wait(STOP_SECONDS)


def _start_keeper(environment: Mapping[str, str]) -> Popen[bytes]:
    for done in [keeper for keeper in _keepers if keeper.poll() is not None]:
        _release(done)
        _keepers.remove(done)
    try:
        # Started away from the project, whose modules must not shadow those that it imports.
        keeper = Popen(
            [sys.executable, "-P", Path(__file__).with_name("keeper.py")],
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            cwd="/",
            env=environment,
            start_new_session=True,
        )
    except OSError as error:
        raise FoldchatError(f"Cannot start a command: {error.strerror}.") from error
    _keepers.append(keeper)
    return keeper


def _release(keeper: Popen[bytes]) -> None:
    assert keeper.stdin
    with suppress(BrokenPipeError):
        keeper.stdin.close()
