"""How each message and task stands in a prompt, for the tree, the transcript and the inspector."""

from collections import Counter
from typing import Literal

from msgspec import Struct

from ..log.chat import Chat
from ..log.ids import message_ref
from ..log.tasks import Task
from .segments import Prompt

Standing = Literal[
    "sent", "pinned", "restored", "kept", "recalled", "folded", "archived", "aside", "closed"
]

WHY_OUT: dict[Standing, str] = {
    "folded": "folded into its task's digest",
    "archived": "archived: only recall or a restore brings it back",
    "aside": "you focused on another task",
    "closed": "you closed it",
}


class TaskView(Struct, frozen=True):
    task: Task
    members: list[int]
    now: int
    full: int
    whole: int  # how many of its messages are sent whole, or closed by hand

    @property
    def is_folded(self) -> bool:
        return bool(self.members) and not self.whole


class Status:
    def __init__(self, chat: Chat, prompt: Prompt) -> None:
        self.chat, self.prompt = chat, prompt
        self.stale: set[tuple[int, int]] = set()  # the attached files that differ on disk
        self.tokens: Counter[str] = Counter()
        self._task_tokens: Counter[int] = Counter()
        self._whole: set[int] = set()
        self._parts: dict[str, Standing] = {}  # those that are sent, whole or as an excerpt
        for segment in prompt.segments:
            self.tokens[segment.ref] += segment.tokens
            kind, number = segment.ref.kind, segment.ref.number
            if kind == "t":
                self._task_tokens[number] += segment.tokens
            elif kind == "m" and number <= len(chat.messages):
                self._task_tokens[chat.task_of(number)] += segment.tokens
                if segment.section in ("code", "recalled"):
                    is_kept = segment.section == "code"
                    self._parts.setdefault(segment.ref, "kept" if is_kept else "recalled")
                else:
                    self._parts[segment.ref] = "sent"
                    if segment.section != "system":  # instructions outlast their message
                        self._whole.add(number)

    def standing(self, number: int, part: int = 0) -> Standing:
        mark = self.chat.mark(number, part)
        sent = self._parts.get(message_ref(number, part))
        if number in self._whole and not part and not self.chat.message(number).text.strip():
            sent = "sent"  # it has no text of its own, as a step may not
        if not sent and mark != "closed" and self.chat.focus not in (0, self.chat.task_of(number)):
            return "aside"
        if mark:
            return "restored" if mark == "held" else mark
        if sent or number in self.chat.folds.live:
            return sent or "sent"
        return "folded" if number in self.chat.folds.digested else "archived"

    def is_shown(self, number: int) -> bool:
        """Whether a message is outside every fold: sent whole, or closed where it stands."""
        return number in self._whole or number in self.chat.folds.live

    def tasks(self) -> list[TaskView]:
        """In order, each followed by its subtasks. A task that was merged away is left out."""
        chat = self.chat
        groups = chat.tasks.group(range(1, len(chat.messages) + 1))
        whole = Counter(map(chat.task_of, self._whole | chat.folds.live.keys()))
        views = [
            TaskView(
                task,
                members := groups.get(task.id, []),
                self._task_tokens[task.id],
                sum(map(chat.messages.sizes.__getitem__, members)),
                whole[task.id],
            )
            for task in chat.tasks.values()
            if task.id in groups or task.id == chat.tasks.current
        ]
        return sorted(views, key=lambda view: (view.task.parent or view.task.id, view.task.id))
