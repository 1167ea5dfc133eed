"""Forking: a new chat that shares this one's past up to a message."""

from collections.abc import Iterator

from msgspec.structs import replace

from foldchat.folding.log.chat import Chat
from foldchat.folding.log.events import (
    Action,
    Called,
    Configured,
    Event,
    Marked,
    Message,
    Rule,
    Undone,
)
from foldchat.widgets.plain.typed import Paste, Typed

from ..workspace import commands_in


def fork(chat: Chat, number: int) -> tuple[list[Action], Typed]:
    """The new log. A message of the user's is left out of it and becomes the draft, to edit."""
    message = chat.message(number)
    last = number - 1 if message.role == "user" else number
    end = next((n for n, action in enumerate(chat.log) if action.adds(last + 1)), len(chat.log))
    while end and _is_planned(chat.log[end - 1]):
        end -= 1
    log = [_unbilled(action) for action in chat.log[:end]]
    undone = Chat(log).undone
    log += [Action((Undone(n),), by="user") for n in sorted(chat.undone - undone) if n < end]
    pastes = tuple(Paste(part.name, part.text) for part in message.parts if part.kind == "paste")
    outputs = tuple(
        Paste(part.name, part.text)
        for part in message.parts
        if part.kind == "output" and part.name[2:] not in commands_in(message.text)
    )
    draft = Typed(message.text, pastes, outputs) if message.role == "user" else Typed()
    return [*log, Action(tuple(_still_holding(chat, Chat(log))), by="user")], draft


def _still_holding(chat: Chat, past: Chat) -> Iterator[Event]:
    """Later settings, marks and rules: a fork must not reopen what was closed or revoked."""
    last = len(past.messages)
    # Even one that was reset, or an undo in the fork would bring back what an import left out.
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


def _unbilled(action: Action) -> Action:
    """The calls were paid for in the original chat."""
    if not any(isinstance(event, Called) for event in action.events):
        return action
    unknown = dict.fromkeys(("input", "cached", "output", "cost", "full_cost", "hidden_cost"))
    calls = (e for e in action.events if isinstance(e, Called) and e.is_turn)
    step = (e for e in action.events if not isinstance(e, Called))  # one that a kill cut short
    return Action((*step, *(replace(call, purpose="replay", **unknown) for call in calls)))
