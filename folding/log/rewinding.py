"""A chat as it was at an earlier message, for a fork or for a history that was cut short."""

from collections.abc import Iterator

from .chat import Chat
from .events import Action, Called, Configured, Event, Marked, Message, Rule, Undone


def rewound(chat: Chat, messages: int) -> list[Action]:
    """The log of so many messages, with all that the user has since decided about them."""
    adds = (n for n, action in enumerate(chat.log) if action.adds(messages + 1))
    end = next(adds, len(chat.log))
    while end and _is_planned(chat.log[end - 1]):
        end -= 1
    log = chat.log[:end]
    undone = Chat(log).undone
    log += [Action((Undone(n),), by="user") for n in sorted(chat.undone - undone) if n < end]
    return [*log, Action(tuple(_still_holding(chat, Chat(log))), by="user")]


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
