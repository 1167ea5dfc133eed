"""The child processes of one listing or search, and its time limit.

A pattern can take for ever to compile or to match, and a thread could neither be stopped nor let
the screen be drawn meanwhile. So the work in the app's thread only waits for children, and goes on
with what it has when they are ended.
"""

import asyncio
import marshal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import Any, TypeVar

from ...errors import FoldchatError

MAX_SECONDS = 20.0
ENDED = (EOFError, BrokenPipeError)
"""What talking to a child raises once it has ended."""
T = TypeVar("T")


class Child:
    """One running matcher.py."""

    def __init__(self, folder: Path, pattern: str) -> None:
        # -I: the user's folder may hold modules named like Python's own.
        command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("matcher.py"))]
        self.process = Popen(command, cwd=folder, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
        assert self.process.stdin and self.process.stdout
        self._requests, self.answers = self.process.stdin, self.process.stdout
        self._pattern: str | None = pattern

    def send(self, *request: Any) -> None:
        if self._pattern is not None:
            pattern, self._pattern = self._pattern, None
            if fault := self.ask(pattern):
                raise FoldchatError(f"The pattern is not a valid regular expression: {fault}.")
        marshal.dump(marshal.dumps(request), self._requests)  # as bytes, which are read in one go
        self._requests.flush()

    def ask(self, *request: Any) -> Any:
        self.send(*request)
        return marshal.loads(marshal.load(self.answers))

    def close(self) -> None:
        with suppress(BrokenPipeError), self.process:
            self.process.kill()


class Children:
    def __init__(self) -> None:
        self._all: list[Child] = []
        self._lock = threading.Lock()
        self.are_ended = False

    def start(self, folder: Path, pattern: str) -> Child:
        with self._lock:
            self._all.append(child := Child(folder, pattern))
            if self.are_ended:
                child.process.kill()
        return child

    def end(self) -> None:
        with self._lock:
            self.are_ended = True
            for child in self._all:
                child.process.kill()

    async def run(self, work: Callable[[], T]) -> T:
        """Does `work` in a thread, and ends the children at the time limit or a cancellation."""

        def working() -> T:
            try:
                return work()
            finally:
                for child in self._all:
                    child.close()

        limit = asyncio.get_running_loop().call_later(MAX_SECONDS, self.end)
        try:
            return await asyncio.to_thread(working)
        finally:
            limit.cancel()
            self.end()
