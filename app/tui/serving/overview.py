"""The relay's chats in words: their list, the last call, and what is held."""

import time
from collections.abc import Iterator, Sequence
from datetime import datetime

from foldchat.widgets.controls.spans import Spans
from foldchat.widgets.plain.text import one_line, plural
from foldchat.widgets.views.conversations import HELD, Conversation, State, less_by
from foldchat.widgets.views.labels import DOT, gist

from ...proxy.agent_chat import AgentChat, Sizes

_DAY = 24 * 3600


def key_for(chat: AgentChat) -> str:
    return str(chat.file.id)


def in_order(chats: Sequence[AgentChat]) -> list[AgentChat]:
    """Newest first, with subagents under their parent in the order of their starts."""

    def family(chat: AgentChat) -> Iterator[AgentChat]:
        yield chat
        for child in (each for each in reversed(chats) if each.parent is chat):
            yield from family(child)

    return [each for chat in chats if chat.parent not in chats for each in family(chat)]


def held(chats: Sequence[AgentChat]) -> list[AgentChat]:
    """The one that has waited longest comes first."""
    waiting = {chat: chat.held.since for chat in chats if chat.held}
    return sorted(waiting, key=waiting.__getitem__)


def listed(chat: AgentChat, has_notice: bool) -> Conversation:
    state: State
    if chat.held:
        state, when = "held", f"held {_waited(chat)}"
    elif chat.in_flight:
        state, when = "calling", "calling"
    else:
        state, when = "idle" if chat.incoming else "earlier", _last_called(chat)
    theirs, ours = _sizes(chat) or (0, 0)
    title = chat.file.title or "".join(map(gist, chat.chat.messages[:1]))
    is_subagent = chat.parent is not None
    return Conversation(
        key_for(chat), chat.agent, title, state, when, theirs, ours, is_subagent, has_notice
    )


def compared(chat: AgentChat, planned: Sizes) -> Spans:
    """Of the call that is held, which is `planned` so, or else of the last one."""
    if not (sizes := planned if chat.held else _sizes(chat)):
        return ()
    which, verb = ("This call", "will send") if chat.held else ("Last call", "sent")
    theirs = (f"{which}: the agent sent ", "muted"), (f"~{sizes.given:,}", "bold")
    ours = (f" tokens, we {verb} ", "muted"), (f"~{sizes.sent:,}", "bold")
    less = less_by(*sizes)
    return (*theirs, *ours, *((DOT, less) if less[0] else ()))


def holding(
    waiting: Sequence[AgentChat], chosen: AgentChat | None, send_key: str, inspect_key: str
) -> tuple[Spans, Spans]:
    """The two ends of the line that shows while any request is held."""
    if chosen not in waiting or chosen is None:
        what = f" {plural(len(waiting), 'request')} held elsewhere, for {_waited(waiting[0])}"
        return (HELD, (what, HELD[1])), ((send_key, "bold primary @send"), (" goes there", "@send"))
    more = f", and {len(waiting) - 1} more" if len(waiting) > 1 else ""
    left = (HELD, (f" Held for {_waited(chosen)}", HELD[1]), DOT)
    send = (send_key, "bold primary @send"), (" sends it", "bold @send")
    inspect = (inspect_key, "bold primary @inspect"), (" shows it", "@inspect")
    return (*left, (f"{one_line(chosen.agent)} waits{more}", "")), (*send, DOT, *inspect)


def _sizes(chat: AgentChat) -> Sizes | None:
    stored = (Sizes(c.full, c.estimate) for c in reversed(chat.chat.calls) if c.purpose == "reply")
    return chat.last or next(stored, None)


def _waited(chat: AgentChat) -> str:
    minutes, seconds = divmod(int(time.monotonic() - chat.held.since) if chat.held else 0, 60)
    return f"{minutes}:{seconds:02}"


def _last_called(chat: AgentChat) -> str:
    if not (at := next((call.at for call in reversed(chat.chat.calls) if call.at), 0)):
        return ""
    return datetime.fromtimestamp(at).strftime("%H:%M" if time.time() - at < _DAY else "%d %b")
