"""Forking: a new chat that shares this one's past up to a message."""

from msgspec.structs import replace

from foldchat.folding.log.chat import Chat
from foldchat.folding.log.events import Action, Called
from foldchat.folding.log.rewinding import rewound
from foldchat.widgets.plain.typed import Paste, Typed

from ..workspace.attaching.syntax import commands_in


def fork(chat: Chat, number: int) -> tuple[list[Action], Typed]:
    """The new log. A message of the user's is left out of it and becomes the draft, to edit."""
    message = chat.message(number)
    last = number - 1 if message.role == "user" else number
    pastes = tuple(Paste(part.name, part.text) for part in message.parts if part.kind == "paste")
    outputs = tuple(
        Paste(part.name, part.text)
        for part in message.parts
        if part.kind == "output" and part.name[2:] not in commands_in(message.text)
    )
    draft = Typed(message.text, pastes, outputs) if message.role == "user" else Typed()
    past = rewound(chat, last)
    # The files are shared, so an earlier edit that was put back later is gone for the fork too.
    gone = {ref for ref in chat.reverted - past.reverted if past.has(ref)}
    reverts = {a.ref: a for a in chat.log if a.kind in ("revert", "undo_edit") and a.ref in gone}
    return [*map(unbilled, past.log), *reverts.values()], draft


def unbilled(action: Action) -> Action:
    """The calls were paid for in the original chat."""
    if not any(isinstance(event, Called) for event in action.events):
        return action
    unknown = dict.fromkeys(("input", "cached", "output", "cost", "full_cost", "hidden_cost"))
    calls = (e for e in action.events if isinstance(e, Called) and e.is_turn)
    step = (e for e in action.events if not isinstance(e, Called))  # one that a kill cut short
    return Action((*step, *(replace(call, purpose="replay", **unknown) for call in calls)))
