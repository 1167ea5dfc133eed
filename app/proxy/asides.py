"""Requests beside a conversation: for a title, a summary or a count. They change no chat."""

import json
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, TypeVar

from foldchat.folding.codecs.blocks import Json
from foldchat.folding.conversation import Conversation
from foldchat.folding.effects import strings_in
from foldchat.folding.log.chat import Chat
from foldchat.folding.log.events import Part

from .agent_chat import SHORTEST, AgentChat
from .conversations import likeness
from .incoming import Incoming

T = TypeVar("T")
CLOSED = "[closed]"
_IDS = ("type", "role", "id", "call_id", "tool_use_id", "tool_call_id", "name", "signature")


def body_beside(incoming: Incoming, near: AgentChat | None, chats: Iterable[Chat]) -> bytes:
    """With nothing closed. It is folded like its conversation, to fit and to find the cache."""
    items = incoming.items
    if near and likeness(near.chat, incoming.given):
        setup = replace(near.setup, system=incoming.system, tools=incoming.tools)
        scratch = Conversation(Chat(near.chat.log), setup)
        scratch.sent = near.sent
        plan = scratch.plan(scratch.sync(incoming.given, replays=False))
        if not plan.is_untouched:
            items = incoming.history.written(plan.after, plan.prompt)
    items = without_closed(items, chats)
    return incoming.body if items == incoming.items else incoming.with_history(items)


def has_closed(chat: Chat) -> bool:
    return "closed" in chat.marks.values() or any("closed" in m for m in chat.displaced.values())


def without_closed(value: T, chats: Iterable[Chat]) -> T:
    for chat in chats:
        if "closed" in chat.marks.values():
            value = _Closed(chat).out_of(value)
    return value


def begins(chat: Chat, fields: Json) -> bool:
    """Whether the chat's first message is anywhere in a request."""
    first = "".join(message.text for message in chat.messages[:1])
    return _escaped(first.partition("\n")[0]) in json.dumps(fields, ensure_ascii=False)


class _Closed:
    """Finds closed text where an agent quotes it: behind a label, escaped as JSON, or cut short."""

    def __init__(self, chat: Chat) -> None:
        closed, self._open = set[str](), set[str]()
        for message in chat.messages:
            for index, part in enumerate(message.parts):
                (closed if chat.is_closed(message.id, index) else self._open).update(_texts(part))
        self._kept = _lines(self._open)
        self._lines = sorted(line for line in _lines(closed) - self._kept if len(line) >= SHORTEST)
        spelled = {each for line in self._lines for each in (line, _escaped(line))}
        self._longest_first = sorted(spelled, key=lambda line: (-len(line), line))

    def out_of(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: each if key in _IDS else self.out_of(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(self.out_of, value))
        if not isinstance(value, str) or len(value) < SHORTEST or value in self._open:
            return value
        return "\n".join(map(self._without, value.split("\n")))

    def _without(self, line: str) -> str:
        if len(line) < SHORTEST or line.strip() in self._kept:
            return line
        for closed in self._longest_first:
            if closed in line:
                line = line.replace(closed, CLOSED)
        for said in (line.strip(), line.partition(": ")[2].strip()):
            following = self._lines[(at := bisect_left(self._lines, said)) : at + 1]
            is_a_start = len(said) >= SHORTEST and "".join(following).startswith(said)
            if is_a_start and said not in self._kept:
                return line.replace(said, CLOSED)
        return line


def _texts(part: Part) -> list[str]:
    call = part.call
    return [part.text, *([call.arguments, *strings_in(call.arguments)] if call else ())]


def _lines(texts: Iterable[str]) -> set[str]:
    return {line.strip() for text in texts for line in text.split("\n")}


def _escaped(line: str) -> str:
    return line.replace("\\", "\\\\").replace('"', '\\"').replace("\t", "\\t")
