"""The transcript's last rows, for what is not stored yet: a message, a reply, a call that runs."""

import time
from collections.abc import Callable

from textual.timer import Timer

from foldchat.folding.log.events import Part
from foldchat.folding.log.ids import NO_REF
from foldchat.folding.log.messages import Messages
from foldchat.widgets.transcript import Row
from foldchat.widgets.views.panes import ChatPanes
from foldchat.widgets.views.rows import CALLING, reply_row, unsent_row
from foldchat.widgets.views.step_rows import called_row, last_lines, running_row


class Arriving:
    """`is_stored` says whether the message that is being answered is in the chat yet."""

    def __init__(
        self, panes: ChatPanes, messages: Callable[[], Messages], is_stored: Callable[[], bool]
    ) -> None:
        self._panes, self._messages, self._is_stored = panes, messages, is_stored
        self.pinned = NO_REF  # a reply that was pinned before it was stored
        self._unsent = 0  # the number that the user's message will have, while it has none
        self._said = ""  # the reply so far, which stays on screen while its calls are made
        self._called: list[Row] = []  # and so do those that have ended
        self._is_calling = False
        self._lines: list[str] = []
        self._tail: Callable[[float], Row] | None = None  # given its age in seconds
        self._since = 0.0
        self._clock: Timer | None = None

    def message(self, text: str | None) -> None:
        """The user's. Counting and planning come before it is stored, and are slow at first."""
        messages = self._messages()
        last = messages[-1] if messages else None
        is_retry = last and last.role == "user" and last.text == text
        rows = [] if text is None or is_retry else [unsent_row(messages.next_id, text)]
        self._unsent, self._is_calling = messages.next_id if rows else 0, False
        self._panes.show_unsent(*rows)

    def waiting(self, why: str = "", doing: str = "") -> None:
        self._reply(lambda seconds: self._reply_row("", "", why, doing, 0 if doing else seconds))

    def streamed(self, text: str, reasoning: str) -> None:
        self._said, self._called, since = text, [], self._since
        self._reply(lambda seconds: self._reply_row(text, reasoning, "", "", seconds), since)

    def writing_call(self, characters: int) -> None:
        doing = f"writing a tool call, {characters:,} characters"
        self._reply(lambda age: self._reply_row(self._said, "", "", doing, age), self._since)

    def calling(self, what: str) -> None:
        self._show_said()
        self.running(what)

    def asking(self) -> None:
        self._show_said()
        head = (("waiting for your answer…", "muted italic"),)
        self._start(lambda _: Row(":doing", "assistant", head))

    def running(self, what: str) -> None:
        transcript, self._lines = self._panes.transcript, []
        self._start(lambda seconds: running_row(what, seconds, self._lines, transcript.size.width))

    def printed(self, text: str) -> None:
        """The row never gets shorter, or the chat above it would jump."""
        lines = last_lines(text)
        self._lines = lines + [" "] * (len(self._lines) - len(lines))
        self._draw()

    def called(self, part: Part) -> None:
        self._called.append(called_row(len(self._called), part))

    def recorded(self) -> None:
        self._said, self._called = "", []
        self.message(None)
        self.waiting()

    def redraw(self) -> None:
        if self._is_calling:
            self._show_said()
        self._draw()

    def stop_clock(self) -> None:
        if self._clock:
            self._clock.stop()
        self._clock = self._tail = None

    def clear(self) -> None:
        self.stop_clock()
        self._panes.transcript.set_tail(None)

    def _reply(self, row: Callable[[float], Row], since: float = 0) -> None:
        if self._is_calling:
            self.message(None)
        self._start(row, since)

    def _start(self, row: Callable[[float], Row], since: float = 0) -> None:
        if not (since and self._clock):
            self.stop_clock()
            self._since = time.monotonic()
            self._clock = self._panes.transcript.set_interval(1, self._draw)
        self._tail = row
        self._draw()

    def _draw(self) -> None:
        if self._tail:
            self._panes.transcript.set_tail(self._tail(time.monotonic() - self._since))

    def _show_said(self) -> None:
        """The reply so far stands still above the row of the call that runs."""
        row = self._reply_row(self._said, "", "", CALLING, 0)._replace(tight=True)
        self._is_calling = True
        self._panes.show_unsent(*([row] if row.head or row.body else []), *self._called)

    def _reply_row(self, text: str, reasoning: str, why: str, doing: str, seconds: float) -> Row:
        messages = self._messages()
        number = (self._unsent or len(messages)) + 1
        in_run, is_pinned = self._is_stored() and messages[-1].is_step, self.pinned.number == number
        return reply_row(number, text, reasoning, why, doing, seconds, in_run, is_pinned)
