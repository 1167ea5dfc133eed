"""opencode's export: messages made of parts, where a tool's part holds its result too."""

import re
from collections.abc import Iterator

from ..calls import Result, tool_call
from ..content import Piece, content_text, left_out, pieces_of
from ..files import Item
from ..records import Recorded, Skipped
from .said import ABANDONED, NOTES, UNKNOWN, Said, chat_of, typed

# Some versions print this before the JSON.
BANNER = re.compile(r"\A\s*Exporting session: ?\w*")
_UNTITLED = re.compile(r"^(?:New|Child) session - \d{4}-\S*$")
_BOOKKEEPING = ("step-start", "step-finish", "snapshot", "patch", "agent", "retry", "compaction")


def fits(item: Item) -> bool:
    return item.inner("info").has("id") and (item.has("messages") or item.has("parts"))


def read(items: list[Item], skipped: Skipped) -> list[Recorded]:
    """Its server gives a session's messages as a bare list."""
    sessions = [
        (item.inner("info"), item.each("messages")) for item in items if item.has("messages")
    ]
    return [_chat(*each, skipped) for each in sessions or [(Item({}, ""), items)]]


def _chat(session: Item, messages: list[Item], skipped: Skipped) -> Recorded:
    ids = [message.inner("info").get("id") or message.get("id") for message in messages]
    if (undone := session.inner("revert").text("messageID")) and undone in ids:
        skipped[ABANDONED] += len(ids) - ids.index(undone)
        messages = messages[: ids.index(undone)]
    said = (each for message in messages for each in _read_message(message, skipped))
    folder = session.get("directory") or session.inner("location").get("directory")
    return chat_of(said, skipped, folder, _UNTITLED.sub("", session.text("title") or ""))


def _read_message(message: Item, skipped: Skipped) -> Iterator[Said]:
    """Version 2 has no `info`, and says `type` for `role` and `content` for `parts`."""
    info = message.inner("info") if message.has("info") else message
    role, time = info.get("role") or info.get("type"), info.inner("time")
    parts = message.each("parts") or message.each("content")
    if info.get("summary") is True or role in ("synthetic", "system", "skill", "compaction"):
        skipped[NOTES] += 1
    elif role == "user":
        pieces = [
            message.text("text") or "",
            *(p for part in parts for p in _pieces(part, skipped)),
        ]
        yield Said("user", time.get("created"), typed(pieces, skipped))
    elif role == "assistant":
        steps: list[list[Item]] = [[]]  # older versions put a whole turn in one message
        for part in parts:
            steps += [[]] if part.get("type") == "step-start" else []
            steps[-1].append(part)
        for step in steps:
            yield from _read_step(step, time.get("completed") or time.get("created"), skipped)
    elif role == "shell":
        yield Said("user", time.get("created"), [f"!{message.get('command')}"])
    else:
        skipped[UNKNOWN] += 1


def _read_step(parts: list[Item], completed: object, skipped: Skipped) -> Iterator[Said]:
    """A message is completed only after its tools, so their start is when the reply had come."""
    tools = [part for part in parts if part.get("type") == "tool"]
    pieces = [piece for part in parts for piece in _pieces(part, skipped)]
    yield Said("assistant", _latest(tools, "start", "created") or completed, pieces)
    results: list[Piece] = [result for part in tools if (result := _result(part, skipped))]
    yield Said("user", _latest(tools, "end", "completed"), results)


def _latest(tools: list[Item], key: str, newer_key: str) -> float:
    times = (
        t.inner("state").inner("time").get(key) or t.inner("time").get(newer_key) for t in tools
    )
    return max((time for time in times if isinstance(time, int | float)), default=0)


def _pieces(part: Item, skipped: Skipped) -> list[Piece]:
    match part.value:
        case {"synthetic": True} | {"ignored": True}:
            skipped[NOTES] += 1
        case {"type": "tool"}:
            name = part.text("tool") or part.text("name") or ""
            return [tool_call(name, part.inner("state").get("input"), _id(part))]
        case {"type": "subtask", "prompt": str(prompt)}:
            return [prompt]
        case {"type": "file", "mime": str(mime)} if mime.startswith("image"):
            return [left_out("image", skipped)]
        case _ if part.get("type") not in _BOOKKEEPING:
            return pieces_of([part.value], skipped)
    return []


def _result(part: Item, skipped: Skipped) -> Result | None:
    state = part.inner("state")
    error = state.text("error") or state.inner("error").text("message")
    if state.get("status") not in ("completed", "error"):
        return None
    text = error or content_text(state.get("output") or state.get("content"), skipped)
    has_failed = state.get("status") == "error" or state.inner("metadata").get("exit")
    return Result(_id(part), text, "failed" if has_failed else "")


def _id(part: Item) -> str:
    return part.text("callID") or part.text("id") or ""
