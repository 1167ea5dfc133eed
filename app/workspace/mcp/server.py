"""One server's life: starting it, calling it, and saying what went wrong."""

import asyncio
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from foldchat.widgets.plain.text import one_line

from ...errors import FoldchatError
from ..commands.output import Output
from ..gate.gate import Gate
from .settings import Settings

if TYPE_CHECKING:
    from .connection import Connection

LAST_LINES, LONGEST_REASON = 2, 300
PIECE = 1 << 16
LONGEST_RESULT = 100_000  # characters: a model cannot filter it, as it can a command's output


class Server:
    """Its tools are listed once, and outlast its death: a change would cost the prompt cache."""

    def __init__(self, name: str, settings: Settings, home: Path, gate: Gate) -> None:
        self.name, self.settings, self._home, self._gate = name, settings, home, gate
        self.tools: dict[str, tuple[str, dict[str, Any]]] = {}
        self.problem = ""  # such as "did not start: …"
        self.is_told = False  # whether the user knows of a failed start
        self.settled = asyncio.Event()  # it is ready, or has failed
        self._connection: Connection | None = None
        self._stopping, self._stderr = asyncio.Event(), Output()
        # The SDK must be entered and left in one task.
        self._task = asyncio.create_task(self._live())

    async def call(self, tool: str, arguments: dict[str, Any]) -> tuple[str, bool]:
        """One that has stopped is started again first."""
        from .connection import is_hang_up

        if self.settled.is_set() and not self._connection:
            await self.close()
            self.settled.clear()
            self._stopping.clear()
            self._task = asyncio.create_task(self._live())
        await self.settled.wait()
        if not self._connection:
            raise FoldchatError(self.said(self.problem))
        try:
            async with asyncio.timeout(limit := self.settings.timeout):
                text, failed = await self._connection.call(tool, arguments)
        except TimeoutError:
            self._stop(f"gave no answer in {limit:g} s (its `timeout`)")  # it may be stuck for good
        except Exception as error:  # the SDK lets many kinds through
            if not is_hang_up(error):
                raise FoldchatError(self.said(f"refused the call: {self._why(error)}")) from None
            self._stop(self.problem or f"stopped: {self._why(error)}")
        else:
            return await asyncio.to_thread(self._plain, text), failed
        raise FoldchatError(
            f"{self.said(self.problem)} The call may have done part of its work. "
            "The next call starts the server again."
        )

    def said(self, what: str) -> str:
        return f"The MCP server {one_line(self.name)} {what.rstrip('.')}."

    async def close(self) -> None:
        if not (self.settled.is_set() or self._stopping.is_set()):
            self._task.cancel()
        self._stop(self.problem)
        await asyncio.wait([self._task])
        self.settled.set()

    def _stop(self, problem: str) -> None:
        self._connection, self.problem = None, problem
        self._stopping.set()

    async def _live(self) -> None:
        self.problem, limit = "", self.settings.start_timeout

        def give_up() -> None:
            """At once: ending a process that hangs takes a while more."""
            self._stop(f"did not start in {limit:g} s (its `start_timeout`)")
            self.settled.set()
            self._task.cancel()

        await asyncio.to_thread(import_module, f"{__package__}.connection")
        from .connection import connected

        timer = asyncio.get_running_loop().call_later(limit, give_up)
        try:
            with self._listening() as stderr:
                async with connected(self.settings, self._home, self._gate, stderr) as connection:
                    self.tools = self.tools or await connection.tools()
                    timer.cancel()
                    if self.settings.command:
                        stderr.close()  # so the pipe ends when the process does
                    self._connection = connection
                    self.settled.set()
                    await self._stopping.wait()
        except Exception as error:
            what = "stopped" if self.settled.is_set() else "did not start"
            self.problem = self.problem or f"{what}: {self._why(error)}"
        finally:
            timer.cancel()
            self._connection = None
            self.settled.set()

    @contextmanager
    def _listening(self) -> Iterator[TextIO]:
        """A pipe for its stderr."""
        loop, (near, far) = asyncio.get_running_loop(), os.pipe()
        self._stderr = heard = Output()

        def hear() -> None:
            heard.feed(data := os.read(near, PIECE))
            if not data:
                loop.remove_reader(near)
                if not self._stopping.is_set():
                    self._stop(f"stopped: {self._last_words()}")

        loop.add_reader(near, hear)
        try:
            with open(far, "w") as stderr:
                yield stderr
        finally:
            loop.remove_reader(near)
            os.close(near)

    def _why(self, error: BaseException) -> str:
        from .connection import is_hang_up

        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if is_hang_up(error) and (words := self._last_words()):
            return words
        said = self._plain(str(error)) or type(error).__name__
        return one_line(self._gate.mask(said))[:LONGEST_REASON]

    def _last_words(self) -> str:
        lines = self._gate.mask(self._stderr.printed().text()).strip().splitlines()
        return one_line(" ".join(lines[-LAST_LINES:]))[-LONGEST_REASON:]

    def _plain(self, text: str) -> str:
        """With no escape sequences, and within the size limit."""
        text, output = self._gate.without_keys(text), Output()
        if len(text) > LONGEST_RESULT:
            # Half a secret would not be known for one.
            start = self._gate.mask(text[: LONGEST_RESULT + PIECE])[:LONGEST_RESULT]
            text = f"{start}\n[... cut: the result has {len(text):,} characters. Ask for less.]"
        output.feed(text.encode(errors="replace"))
        return output.printed().text().removesuffix("\n")
