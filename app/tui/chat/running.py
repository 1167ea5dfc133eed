"""The transcript's last row while a tool or a command runs: its time and its last lines."""

import time

from textual.timer import Timer

from foldchat.widgets.transcript import Transcript
from foldchat.widgets.views.step_rows import last_lines, running_row


class Running:
    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self._clock: Timer | None = None
        self._what, self._started = "", 0.0
        self._lines: list[str] = []

    def start(self, what: str) -> None:
        self.end()
        self._what, self._started, self._lines = what, time.monotonic(), []
        self._clock = self._transcript.set_interval(1, self._draw)
        self._draw()

    def printed(self, text: str) -> None:
        """The row never gets shorter, or the chat above it would jump."""
        if self._clock:
            lines = last_lines(text)
            self._lines = lines + [" "] * (len(self._lines) - len(lines))
            self._draw()

    def end(self) -> None:
        """Leaves the row to whatever takes its place."""
        if self._clock:
            self._clock.stop()
            self._clock = None

    def _draw(self) -> None:
        seconds, width = time.monotonic() - self._started, self._transcript.size.width
        self._transcript.set_tail(running_row(self._what, seconds, self._lines, width))
