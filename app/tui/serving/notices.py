"""What the relay had to tell the user in this run."""

from collections import deque
from datetime import datetime
from typing import NamedTuple

from foldchat.widgets.controls.spans import Spans
from foldchat.widgets.plain.text import one_line
from foldchat.widgets.views.labels import DOT

from ...proxy.agent_chat import AgentChat
from ...proxy.relay import Notice

MOST_KEPT = 200
_LOOKS = {
    "sent": ("Warning", "warning"),
    "passed": ("Not folded", "warning"),
    "mended": ("Mended", "warning"),
    "refused": ("Refused", "error"),
    "fault": ("Failed", "error"),
}


class Told(NamedTuple):
    at: datetime
    chat: AgentChat | None
    notice: Notice

    @property
    def label(self) -> str:
        agent = f" · {one_line(self.chat.agent)}" if self.chat else ""
        return f"{self.at:%H:%M:%S} {_LOOKS[self.notice.kind][0]}{agent}"

    @property
    def spans(self) -> Spans:
        tone = _LOOKS[self.notice.kind][1]
        return (f"! {self.label}", f"bold {tone} @notices"), DOT, (one_line(self.notice.text), tone)


class Notices:
    def __init__(self) -> None:
        self.all = deque[Told](maxlen=MOST_KEPT)  # newest first
        self.unseen: dict[AgentChat, Told] = {}  # the latest of each chat that was not on screen

    def add(self, chat: AgentChat | None, notice: Notice, *, is_seen: bool) -> Told | None:
        """A call that went well is no news."""
        if not (notice.text and notice.kind in _LOOKS):
            return None
        self.all.appendleft(told := Told(datetime.now(), chat, notice))
        if chat and not is_seen:
            self.unseen[chat] = told
        return told
