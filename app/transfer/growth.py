"""An agent's log that is imported again: its chat gains the new messages, and keeps its marks."""

from collections.abc import Sequence
from contextlib import closing

from msgspec.structs import replace

from foldchat.folding.library.replay import Player, script_of
from foldchat.folding.log.chat import Chat
from foldchat.folding.log.events import Message, Part
from foldchat.folding.text.tokens import count_tokens

from ..config import Config
from ..session.recorded import setup_for
from ..store.chats import ChatInfo, Chats
from .importers.calls import NO_RESULT
from .importers.records import Recorded

# Of a message: its text, its calls, and how many of those have a result.
_Shape = tuple[str, list[str], int]


def holds(chats: Chats, chat: ChatInfo, recorded: Recorded) -> bool:
    """Whether the chat has all that the log has."""
    stored, logged = _shapes(chats, chat, recorded)
    return _begins(logged, stored)


def leads_to(chats: Chats, chat: ChatInfo, recorded: Recorded) -> bool:
    return _begins(*_shapes(chats, chat, recorded))


def grow(chats: Chats, chat: ChatInfo, recorded: Recorded, config: Config) -> ChatInfo:
    """The last message is taken again, since the log may have ended in the middle of it."""
    with closing(chats.open(chat.name)) as file:
        log = file.load()
        before = Chat(log)
        count = len(before.messages)
        preset = before.settings.get("preset", config.preset)
        setup = setup_for(replace(config, preset=preset), count_tokens)
        script = iter(script_of(recorded.messages[count - 1 :], setup.count))
        role, draft = next(script)
        at = next(n for n, action in enumerate(log) if action.adds(count))
        last = draft.message(count, role)
        events = (last if isinstance(e, Message) and e.id == count else e for e in log[at].events)
        log[at] = replace(log[at], events=tuple(events))
        player = Player(Chat(log), setup)
        for _ in player.play(script):
            pass
        file.rewind(log[:at])
        file.save(player.chat.log)
    return chats.get(chat.name)


def _shapes(chats: Chats, chat: ChatInfo, recorded: Recorded) -> tuple[list[_Shape], list[_Shape]]:
    def shape(text: str, parts: Sequence[Part]) -> _Shape:
        scrub = chats.database.scrub  # the store has no keys, and a log may
        calls = [scrub(part.call.arguments) for part in parts if part.call]
        return scrub(text), calls, sum(part.text != NO_RESULT for part in parts)

    stored = [shape(m.text, m.parts[1:]) for m in Chat(chats.log(chat)).messages]
    return stored, [shape(m["content"], m.get("parts", ())) for m in recorded.messages]


def _begins(short: list[_Shape], long: list[_Shape]) -> bool:
    if not 0 < len(short) <= len(long):
        return False
    (text, calls, results), (more_text, more_calls, more_results) = short[-1], long[len(short) - 1]
    return (
        all(one[:2] == other[:2] for one, other in zip(short[:-1], long, strict=False))
        and more_text.startswith(text)
        and more_calls[: len(calls)] == calls
        and more_results >= results
    )
