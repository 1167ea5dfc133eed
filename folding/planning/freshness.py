"""What follows from files that have changed on disk since they were attached or read."""

from collections.abc import Iterator, Sequence

from ..log.chat import Chat
from ..log.events import Action, Change, Outdated, Refreshed
from ..log.ids import message_ref
from ..prompt.segments import Prompt


def follows(chat: Chat, change: Change) -> bool:
    """Whether the next request takes the new text by itself."""
    return change.now is not None and chat.mark(change.message, change.part) == "pinned"


def refresh(chat: Chat, changes: Sequence[Change], *, by_hand: bool = False) -> Action:
    events = tuple(Refreshed(c.message, c.part, c.now) for c in changes if c.now)
    names = dict.fromkeys(e.now.summary or e.now.name for e in events)  # it tells what is masked
    ref, about = message_ref(events[0].message, events[0].part), (", ".join(names),)
    if by_hand:
        return Action(events, "refresh", "by hand", ref, about, by="user")
    return Action(events, "refresh", "it is pinned, and changed on disk", ref, about)


def refresh_pins(chat: Chat, changes: Sequence[Change]) -> Iterator[Action]:
    if due := [change for change in changes if follows(chat, change) and not change.secret]:
        yield refresh(chat, due)


def mark_stale(chat: Chat, changes: Sequence[Change], prompt: Prompt) -> Iterator[Action]:
    """Tells the model once, at the end of the prompt, where that misses no cache."""
    if not (changes and chat.messages and chat.messages[-1].awaits_reply):
        return
    due = [
        change
        for change in (*stale(chat, changes, prompt), *_stale_reads(chat, changes, prompt))
        if not _is_told(chat, change) and not chat.is_closed(len(chat.messages))
    ]
    if due:
        at = len(chat.messages) + chat.messages.is_in_a_run
        ref = message_ref(due[0].message, due[0].part)
        events = tuple(Outdated(c.message, c.part, at, not (c.now or c.is_edited)) for c in due)
        yield Action(events, "stale", "the file is not as it was", ref, (_names(chat, due),))


def stale(chat: Chat, changes: Sequence[Change], prompt: Prompt) -> list[Change]:
    """The changed files of which the prompt holds old text, and no newer copy."""
    if not changes:
        return []
    sent, followed = {segment.ref for segment in prompt.segments}, set(chat.followed())
    return [
        change
        for change in changes
        if message_ref(change.message, change.part) in sent
        and chat.message(change.message).parts[change.part] != change.now
        and (change.message, change.part) in followed
    ]


def _stale_reads(chat: Chat, changes: Sequence[Change], prompt: Prompt) -> Iterator[Change]:
    """A file whose steps have all left the prompt must be read again anyway."""
    sent = (segment.ref for segment in prompt.segments if segment.ref.kind == "m")
    parts = (chat.message(ref.number).parts[ref.part] for ref in sent)
    paths = {part.seen.path for part in parts if part.seen}
    for change in changes:
        seen = chat.message(change.message).parts[change.part].seen
        if seen and seen.path in paths and not _is_undone(chat, seen.path, change.message):
            yield change


def _is_undone(chat: Chat, path: str, after: int) -> bool:
    """Whether the model is told to read it again anyway, since the user undid a step's edit."""
    later = (event for at, events in chat.edited.items() if at > after for event in events)
    return any(event.edit.path == path and event.source.part for event in later)


def _is_told(chat: Chat, change: Change) -> bool:
    """A note leaves the prompt with the message that it stands beside."""
    note = chat.folds.stale.get((change.message, change.part))
    if note and note.at == chat.messages.next_id:
        return True
    return note is not None and note.at in chat.folds.live and not chat.is_closed(note.at)


def _names(chat: Chat, changes: Sequence[Change]) -> str:
    parts = (chat.message(change.message).parts[change.part] for change in changes)
    return ", ".join(dict.fromkeys(part.seen.path if part.seen else part.name for part in parts))
