"""Filing an agent's steps: an item of its to-do list opens a task, and a commit ends one."""

import json
import re

from ..log.chat import Chat
from ..log.events import Action, Event, Moved, Renamed, Settled, Switched, ToolCall
from ..log.ids import message_ref, task_ref
from ..log.tasks import title_key

LONGEST_TITLE = 60
_COMMIT = re.compile(
    r"\bgit (?:-[Cc] \S+ )*commit (?:[^\n;&|]*? )??(?:-[a-z]*m|--message)[ =]?"
    r"""(?:"\$\(cat <<.*\n\s*(.+)|"([^"\n]+)|'([^'\n]+)|(\S+))"""
)
_ITEM_KEYS = ("content", "step", "description", "activeForm", "subject")
_CREATED = re.compile(r"Task #(\w+) created")


def file_step(chat: Chat) -> list[Action]:
    """What to record after the chat's last message, a reply. The user's own arrangement wins."""
    step = chat.messages[-1]
    here = chat.tasks[chat.task_of(step.id)]
    if here.id != chat.tasks.current or here.by == "user" or chat.focus or chat.tasks.chosen:
        return []
    events: tuple[Event, ...]
    calls = [part.call for part in step.parts if part.call and not part.outcome]
    if title := next(filter(None, (_item_begun(chat, call) for call in calls)), ""):
        if title_key(title) == title_key(here.title):
            return []
        number, parent = chat.tasks.last_id + 1, here.parent or here.id
        done: list[Event] = [Settled(here.id, "closed")] if here.parent else []
        events = (*done, Switched(number, title, step.id, parent), Moved((step.id,), number))
        why, ref = "the next item of the agent's to-do list", message_ref(step.id)
        return [Action(events, "open", why, ref, (task_ref(number),), by="model")]
    if title := next(filter(None, map(_committed, calls)), ""):
        # A title that a digest has sent stays, or the cache would be lost.
        is_sent = not all(number in chat.folds.live for number in chat.tasks.members(here.id))
        named: list[Event] = [] if is_sent or here.parent else [Renamed(here.id, title, (step.id,))]
        events = (*named, Settled(here.id, "closed"))
        return [Action(events, "close", "the agent committed it", task_ref(here.id), by="model")]
    return []


def _item_begun(chat: Chat, call: ToolCall) -> str:
    if call.effects.verb != "plan":
        return ""
    try:
        given = json.loads(call.arguments)
        items = given.get("todos") or given.get("plan") or [given]
        item = next(item for item in items if item.get("status") == "in_progress")
    except (ValueError, AttributeError, TypeError, StopIteration, RecursionError):
        return ""
    if "taskId" in item and (subject := _subject_of(chat, str(item["taskId"]))):
        return _short(subject)
    return _short(next((item[key] for key in _ITEM_KEYS if isinstance(item.get(key), str)), ""))


def _subject_of(chat: Chat, number: str) -> str:
    """Claude Code makes each item with one call, and later names it by its number."""
    for *_, part in chat.open_parts(range(len(chat.messages), 0, -1)):
        if part.call and (found := _CREATED.match(part.text)) and found[1] == number:
            return part.text.partition(": ")[2]
    return ""


def _committed(call: ToolCall) -> str:
    found = _COMMIT.search(call.effects.command)
    return _short(found[found.lastindex or 0]) if found else ""


def _short(text: str) -> str:
    line = " ".join(text.partition("\n")[0].split())
    return line if len(line) <= LONGEST_TITLE else line[:LONGEST_TITLE].rpartition(" ")[0] + "…"
