"""pi's sessions: a JSON line for each entry. From version 2 on, the entries form a tree."""

from collections.abc import Iterator

from ..accounts import branch_to
from ..calls import Result, tool_call
from ..content import Piece, content_text, pieces_of
from ..files import Item
from ..records import Recorded, Skipped
from .said import ABANDONED, NOTES, UNKNOWN, Said, chat_of, typed

_NOTES = ("compaction", "branch_summary", "custom_message")
_SETTINGS = ("session", "session_info", "model_change", "thinking_level_change", "label", "custom")


def fits(item: Item) -> bool:
    is_header = item.get("type") == "session" and item.has("cwd")
    return is_header or (item.get("type") == "message" and item.inner("message").has("role"))


def read(items: list[Item], skipped: Skipped) -> list[Recorded]:
    folder = next((item.get("cwd") for item in items if item.has("cwd")), None)
    names = [item.get("name") for item in items if item.get("type") == "session_info"]
    said = _read_entries(_current(items, skipped), skipped)
    return [chat_of(said, skipped, folder, names[-1] if names else None)]


def _current(items: list[Item], skipped: Skipped) -> list[Item]:
    """The branch of the last entry. One whose parent's line is lost follows the line before it."""
    parents: dict[str, str | None] = {}
    for item in items:
        if (id := item.text("id")) and "parentId" in item.value and id not in parents:
            parent = item.text("parentId")
            is_lost = parent is not None and parent not in parents
            parents[id] = next(reversed(parents), None) if is_lost else parent
    others = parents.keys() - branch_to(parents, None)
    skipped[ABANDONED] += sum(item.has("message") for item in items if item.text("id") in others)
    return [item for item in items if item.text("id") not in others]


def _read_entries(items: list[Item], skipped: Skipped) -> Iterator[Said]:
    answered = {item.inner("message").text("toolCallId") for item in items}
    for item in items:
        message = item.inner("message")
        time, content = item.get("timestamp") or message.get("timestamp"), message.get("content")
        match message.value:
            case {"role": "user"}:
                yield Said("user", time, typed(pieces_of(content, skipped), skipped))
            case {"role": "assistant"}:
                yield Said("assistant", time, list(_reply(message, answered, skipped)))
            case {"role": "toolResult", "toolCallId": str(id)}:
                text = content_text(content, skipped)
                result = Result(id, text, "failed" if message.get("isError") else "")
                yield Said("user", time, [result])
            case {"role": "bashExecution", "command": str(command)}:
                yield Said("user", time, [f"!{command}"])
            case {"role": _}:
                skipped[NOTES] += 1
            case _ if item.get("type") not in _SETTINGS:
                skipped[NOTES if item.get("type") in _NOTES else UNKNOWN] += 1


def _reply(message: Item, answered: set[str | None], skipped: Skipped) -> Iterator[Piece]:
    is_broken = message.get("stopReason") in ("error", "aborted")
    for part in message.each("content"):
        if part.get("type") != "toolCall":
            yield from pieces_of([part.value], skipped)
        elif is_broken and part.text("id") not in answered:
            skipped["calls that never ran"] += 1
        else:
            yield tool_call(part.text("name") or "", part.get("arguments"), part.text("id") or "")
