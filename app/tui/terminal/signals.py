"""Being told to end, by `kill` or by a terminal that closes."""

import asyncio
import os
import signal
import sys
from collections.abc import Callable

LOOK_SECONDS = 0.25


class Ending:
    """Calls `leave` once: at the first SIGTERM or SIGHUP, or when the terminal has gone."""

    def __init__(self) -> None:
        self.status = 0  # as a shell reports a process that the signal ended

    def watch(self, leave: Callable[[], object]) -> None:
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
                asyncio.get_running_loop().add_signal_handler(number, self._end, number, leave)
        asyncio.get_running_loop().call_later(LOOK_SECONDS, self._look, leave)

    def _look(self, leave: Callable[[], object]) -> None:
        """No SIGHUP may come, as under `make`. Textual would read the end of input for ever."""
        if os.isatty(sys.stdin.fileno()):
            asyncio.get_running_loop().call_later(LOOK_SECONDS, self._look, leave)
        else:
            self._end(signal.SIGHUP, leave)

    def _end(self, number: int, leave: Callable[[], object]) -> None:
        if not self.status:
            self.status = 128 + number
            leave()
