"""What a recorded message holds: texts, tool calls, their results, and parts that are left out."""

import json
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from foldchat.folding.log.events import ToolCall

from .calls import Result, call_text, tool_call
from .files import Item
from .records import Skipped

# A word in a part's type, what such parts are counted as, and what stands in for one.
_LEFT_OUT = (
    ("result", "tool results", ""),
    ("thinking", "reasoning blocks", ""),
    ("reasoning", "reasoning blocks", ""),
    ("injected", "client notes", ""),
    ("image", "images", "[image]"),
    ("audio", "audio clips", "[audio]"),
    ("file", "attached files", "[file]"),
    ("document", "attached files", "[file]"),
)


class _Part(Struct):
    type: str = "text"
    text: str | None = None
    name: str | None = None
    id: Any = None
    input: Any = None
    tool_use_id: Any = None
    content: Any = None
    is_error: Any = None


# OpenAI and Anthropic both give a string or typed parts.
Content = str | list[Any] | dict[str, Any] | None
Piece = str | ToolCall | Result


def pieces_of(content: Content, skipped: Skipped) -> list[Piece]:
    pieces = (_piece(part, skipped) for part in _parts(content, skipped))
    return [piece for piece in pieces if piece != ""]


def content_text(content: Content, skipped: Skipped) -> str:
    """With each call as a line, and without results."""
    return joined(*(_as_text(part, skipped) for part in _parts(content, skipped)))


def result_of(id: Any, content: Any, skipped: Skipped, *, is_error: bool = False) -> Result:
    """A result is text, typed parts, or any other JSON."""
    is_typed = isinstance(content, list) and all(map(_is_plain_part, content))
    if is_typed or isinstance(content, str | None):
        text = content_text(content, skipped)
    else:
        text = json.dumps(content, ensure_ascii=False)
    return Result(str(id or ""), text, "failed" if is_error else "")


def joined(*texts: str) -> str:
    return "\n\n".join(text for text in texts if text)


def left_out(kind: str, skipped: Skipped) -> str:
    """Count a part that is not text, and give its stand-in."""
    for word, noun, stand_in in _LEFT_OUT:
        if word in kind:
            skipped[noun] += 1
            return stand_in
    skipped["parts of other kinds"] += 1
    return ""


def _is_plain_part(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("type"), str)


def _parts(content: Content, skipped: Skipped) -> Iterator[_Part]:
    for value in content if isinstance(content, list) else [content]:
        if isinstance(value, str | None):
            yield _Part(text=value)
            continue
        with skipped.if_unreadable("parts"):
            yield Item(value, "a part of a message").read(_Part)


def _piece(part: _Part, skipped: Skipped) -> Piece:
    kind = part.type.strip().lower()
    if kind.endswith("tool_use"):
        return tool_call(part.name or "unnamed", part.input, part.id)
    if kind.endswith("tool_result"):
        return result_of(part.tool_use_id, part.content, skipped, is_error=bool(part.is_error))
    return _as_text(part, skipped)


def _as_text(part: _Part, skipped: Skipped) -> str:
    kind = part.type.strip().lower()
    if kind in ("text", "input_text", "output_text"):
        return part.text or ""
    if kind.endswith("tool_use"):
        return call_text(tool_call(part.name or "unnamed", part.input, part.id))
    return left_out(kind, skipped)
