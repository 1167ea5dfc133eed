"""Which stored chat a request belongs to.

A chat's fingerprint names its agent's session and its first message. Among those of one session the
history itself decides, since an agent may compact it, and pi names no session at all.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from foldchat.folding.conversation import Given
from foldchat.folding.log.chat import Chat
from foldchat.folding.log.events import (
    Action,
    Configured,
    Displaced,
    Marked,
    Part,
    Rewritten,
    Role,
    Switched,
)
from foldchat.folding.log.ids import message_ref
from foldchat.folding.log.rewinding import displaced, keys_of, rewound

from ..session.forking import unbilled
from ..session.services import Services
from ..store.chat_file import InUse
from ..store.chats import ChatInfo
from .agent_chat import AgentChat
from .incoming import Sender, digest
from .models import Models

REOPENED = 10  # of earlier runs, at the start. Others are opened when their agent calls
MOST_OPEN = 100


class Conversations:
    def __init__(self, services: Services, models: Models) -> None:
        self._services, self._store, self._models = services, services.chats, models
        self.open: list[AgentChat] = []  # newest first
        for info in reversed(self._store.matching("serve *")[:REOPENED]):
            with suppress(InUse):
                if not models.serves(self._opened(info).chat.settings.get("model", "")):
                    self.open.pop(0).file.close()  # another `serve` may be wanting it

    def of_session(self, sender: Sender, history: Sequence[Given] = ()) -> list[AgentChat]:
        """Latest first. With no session, those that begin as the history does, or else all."""
        if not (sender.session or history):
            return [chat for chat in self.open if not chat.session]
        opening = "*" if sender.session else _opening(history)
        chats = []
        for info in self._store.matching(f"serve {sender.session} {opening}"):
            with suppress(InUse):  # the conversation then goes on in a fork
                chats.append(self._opened(info))
        return chats

    def logs_of(self, sender: Sender) -> list[Chat]:
        """For their marks, so with those that another foldchat has open."""
        own = [each.chat for each in self.of_session(sender)]
        return own + self._unopened(f"serve {sender.session} *") if sender.session else own

    def nearest(self, sender: Sender, history: Sequence[Given]) -> AgentChat | None:
        """The one that the history goes on with, or else the one that shares most with it."""

        def rank(each: AgentChat) -> tuple[int, bool]:
            """The next message may be one that it only awaits. In doubt, a closed one counts."""
            alike = likeness(each.chat, history)
            goes_on = alike >= _confirmed(each.chat)
            is_closed = bool(alike) and not each.chat.is_intact([alike])
            return alike + (goes_on or is_closed), goes_on

        return max(self.of_session(sender, history), key=rank, default=None)

    def chat_for(self, sender: Sender, history: Sequence[Given]) -> AgentChat:
        near = self.nearest(sender, history)
        alike = likeness(near.chat, history) if near else 0
        if near and alike >= _confirmed(near.chat):
            return near
        if near and alike and sender.is_alone:
            self._set_aside(near, alike)
            return near
        return self._begin(sender, history, near)

    def _begin(self, sender: Sender, history: Sequence[Given], near: AgentChat | None) -> AgentChat:
        """A fork takes over its original's past. Any history keeps the marks of what it repeats."""
        others = [each.chat for each in self.open]
        if len(history) > 1:
            others += self._unopened(f"serve * {_opening(history)}")
        own = self.logs_of(sender) if sender.session else [near.chat] if near else []
        kin = own + [chat for chat in others if _overlaps(chat, history)]
        source = max(kin, key=lambda chat: likeness(chat, history), default=Chat())
        shared = likeness(source, history)
        past = rewound(source, shared) if shared else Chat()
        log = list(map(unbilled, past.log))
        if shared < _confirmed(source) and (past.marks or past.undone):
            log.append(Action((Rewritten(),)))  # its thinking may be older than the marks
        due = {key for role, parts in history[shared:] for key in keys_of(role, parts)}
        marks = Displaced({})
        for chat in kin:
            for key, each in displaced(chat, likeness(chat, history)).marks.items():
                if key in due and "closed" not in marks.marks.get(key, ()):
                    marks.marks[key] = each
        settings = {"agent": sender.agent, "session": sender.session, "parent": sender.parent}
        log.append(Action((*(Configured(name, v or None) for name, v in settings.items()), marks)))
        title = next((task.title for task in source.tasks.values()), "") if shared else ""
        if near and sender.is_alone:  # the agent has compacted it, and its summary names nothing
            title = title or near.file.title
        fingerprint = f"serve {sender.session} {_opening(history)}"
        name = self._store.next_name().replace("chat", sender.agent)
        begun = self._opened(self._store.create(name, title, log, fingerprint))
        if own and sender.is_alone:
            begun.before = own[0]
        elif len(history) > shared + 2:  # one that only begins alike parts from it step by step
            alike = (chat for chat in own + others if chat.marks and likeness(chat, history))
            begun.before = max(alike, key=lambda chat: likeness(chat, history), default=None)
        return begun

    def _unopened(self, pattern: str) -> list[Chat]:
        known = {each.file.id for each in self.open}
        stored = [info for info in self._store.matching(pattern) if info.id not in known]
        return [Chat(self._store.log(info)) for info in stored[:REOPENED]]

    def _set_aside(self, each: AgentChat, kept: int) -> None:
        """The exchanges that a rewind takes back become a chat of their own."""
        chat = each.chat
        start = chat.messages.exchange_of(kept + 1).request.id
        if all(message.role == "user" for message in chat.messages[kept:]):
            return
        title, log = f"Rewound: {each.file.title}", list[Action]()
        for number, message in enumerate(chat.messages[start - 1 :], 1):
            parts = range(len(message.parts))
            closed = tuple(message_ref(number, n) for n in parts if chat.is_closed(message.id, n))
            log.append(Action((replace(message, id=number), Marked(closed, "closed"))))
        self._store.create(
            f"{each.file.name}-rewound", title, [Action((Switched(1, title),)), *log]
        )

    def _opened(self, info: ChatInfo) -> AgentChat:
        if found := next((each for each in self.open if each.file.id == info.id), None):
            return found
        chat = AgentChat(self._services, self._store.open(info.name), self._models)
        parent = chat.chat.settings.get("parent")
        chat.parent = next((each for each in self.open if each.session == parent), None)
        self.open.insert(0, chat)
        if len(self.open) > MOST_OPEN:
            self._close_one(reversed(self.open))
        return chat

    def _close_one(self, chats: Iterable[AgentChat]) -> None:
        idle = [each for each in chats if not (each.held or each.in_flight or each.helper.busy)]
        oldest = min(idle, key=lambda each: each.used_at)
        self.open.remove(oldest)
        oldest.file.close()


def likeness(chat: Chat, history: Sequence[Given]) -> int:
    """How many first messages are the same ones, even if a result or a reminder has changed."""
    for message, (role, parts) in zip(chat.messages, history, strict=False):
        if _gist(message.role, message.parts) != _gist(role, parts):
            return message.id - 1
    return min(len(chat.messages), len(history))


def _gist(role: Role, parts: Sequence[Part]) -> tuple[Role, list[str]]:
    return role, [part.call.id for part in parts if part.call] or parts[0].text.split()


def _opening(history: Sequence[Given]) -> str:
    return digest(_gist(*history[0]))


def _confirmed(chat: Chat) -> int:
    """All but a last reply, which the agent has not sent back yet, and may never have got."""
    return len(chat.messages) - bool(chat.messages and not chat.messages[-1].awaits_reply)


def _overlaps(chat: Chat, history: Sequence[Given]) -> bool:
    """Whether it holds a reply of this chat. Short ones recur by chance, unless in one place."""
    if likeness(chat, history) > 1:
        return True
    if not (chat.marks or chat.displaced):
        return False
    own = {said for each in chat.messages if each.role == "assistant" for said in _said(each.parts)}
    replies = (said for role, parts in history if role == "assistant" for said in _said(parts))
    return any(len(reply) > 40 and reply in own for reply in replies)


def _said(parts: Sequence[Part]) -> tuple[str, str]:
    """Without its results, which an agent may clear, and with them."""
    asked = "".join(f"{p.call.id}{p.call.arguments}" for p in parts if p.call) or parts[0].text
    return asked, asked + "".join(part.text for part in parts if part.call)
