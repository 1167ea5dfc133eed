"""A chat as it was at an earlier message, for a fork or for a history that was cut short."""

from collections.abc import Iterator, Sequence
from hashlib import blake2b

from msgspec.structs import replace

from .chat import Chat
from .events import (
    Action,
    Called,
    Configured,
    Displaced,
    Event,
    Mark,
    Marked,
    Message,
    Part,
    Role,
    Rule,
    Undone,
)
from .ids import message_ref


def rewound(chat: Chat, messages: int) -> Chat:
    """With so many messages, and all that the user has since decided about them."""
    adds = (n for n, action in enumerate(chat.log) if action.adds(messages + 1))
    end = next(adds, len(chat.log))
    is_request = messages >= len(chat.messages) or chat.message(messages + 1).role == "user"
    while is_request and end and _is_planned(chat.log[end - 1]):
        end -= 1
    past = Chat(chat.log[:end])
    if undos := [n for n in sorted(chat.undone - past.undone) if n < end]:
        past = Chat([*past.log, *(Action((Undone(n),), by="user") for n in undos)])
    past.record(Action(tuple(_still_holding(chat, past)), by="user"))
    return past


def paid_since(chat: Chat, past: Chat) -> list[Called]:
    """The later calls, which are no turns any more."""
    made = (call for call in chat.calls[len(past.calls) :] if call.purpose != "replay")
    return [replace(c, purpose="rewound", spare=0) if c.is_turn else c for c in made]


def displaced(chat: Chat, messages: int) -> Displaced:
    """The marks of all that follows so many messages, and of what had left before."""
    found: dict[str, list[Mark]] = {}
    for message in chat.messages[messages:] if chat.marks or chat.displaced else ():
        for index, key in enumerate(keys_of(message.role, message.parts)):
            mark = chat.mark(message.id, index)
            is_inherited = index and mark == chat.mark(message.id)
            found.setdefault(key, []).append("" if is_inherited else mark)
    for key, marks in chat.displaced.items():
        found.setdefault(key, []).extend(marks)
    return Displaced({key: tuple(marks) for key, marks in found.items() if any(marks)})


def regained(chat: Chat, role: Role, parts: Sequence[Part]) -> Action | None:
    """Gives the chat's next message the marks that its text had when it left."""
    waiting, events = dict(chat.displaced), list[Event]()
    for index, key in enumerate(keys_of(role, parts) if waiting else ()):
        mark, *later = waiting.pop(key, ("",))
        if mark:
            events.append(Marked((message_ref(chat.messages.next_id, index),), mark))
        if any(later):
            waiting[key] = tuple(later)
    return None if waiting == chat.displaced else Action((*events, Displaced(waiting)), by="user")


def keys_of(role: Role, parts: Sequence[Part]) -> list[str]:
    """What each part is known by. A client may clear an old result, or the text beside a call."""
    own = [(p.call.id, p.call.name) if p.call else (p.kind, p.text.split()) for p in parts]
    first = next((index for index, part in enumerate(parts) if part.call), 0)
    keys = [(role, own[first]), *own[1:]]
    return [blake2b(ascii(key).encode(), digest_size=8).hexdigest() for key in keys]


def _still_holding(chat: Chat, past: Chat) -> Iterator[Event]:
    """Later settings, marks and rules: what was closed or revoked must stay so."""
    last = len(past.messages)
    # Even one that was reset, or an undo would bring back what an import left out.
    events = (event for action in chat.log for event in action.events)
    for name in dict.fromkeys(event.name for event in events if isinstance(event, Configured)):
        yield Configured(name, chat.settings.get(name))
    for ref in sorted({*past.marks, *chat.marks}):
        if past.has(ref):
            yield Marked((ref,), chat.marks.get(ref, ""))
    yield from (Rule(number, "") for number in past.rules if number not in chat.rules)
    for rule in chat.rules.values():
        earlier = past.rules.get(rule.id)
        if max(rule.source, rule.reply) <= last and (earlier is None or earlier.text != rule.text):
            yield rule


def _is_planned(action: Action) -> bool:
    """Whether the engine decided it for the message that follows."""
    return action.by == "engine" and not any(isinstance(e, Message | Called) for e in action.events)
