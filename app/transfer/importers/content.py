"""What a recorded message holds: texts, tool calls, their results, and parts that are left out."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from foldchat.folding.codecs import messages
from foldchat.folding.codecs.blocks import Block, is_typed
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


# OpenAI and Anthropic both give a string or typed parts.
Content = str | list[Any] | dict[str, Any] | None
Piece = str | ToolCall | Result


def pieces_of(content: Content, skipped: Skipped) -> list[Piece]:
    pieces = (piece_of(block, skipped) for block in _blocks(content, skipped))
    return [piece for piece in pieces if piece != ""]


def content_text(content: Content, skipped: Skipped) -> str:
    """With each call as a line, and without results."""
    return joined(*(as_text(block, skipped) for block in _blocks(content, skipped)))


def piece_of(block: Block, skipped: Skipped) -> Piece:
    if block.kind == "call":
        return tool_call(block.name, block.text, block.id)
    if block.kind == "result":
        text = content_text(block.content, skipped) if is_typed(block.content) else block.text
        return Result(block.id, text, "failed" if block.is_error else "")
    return as_text(block, skipped)


def as_text(block: Block, skipped: Skipped) -> str:
    if block.kind == "call":
        return call_text(tool_call(block.name, block.text))
    return block.text if block.kind == "text" else left_out((block.raw or {})["type"], skipped)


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


def _blocks(content: Content, skipped: Skipped) -> Iterator[Block]:
    """A file may hold what no provider would take, so each part is tidied and read by itself."""
    for value in content if isinstance(content, list) else [content]:
        if isinstance(value, str | None):
            yield Block("user", "text", value or "")
            continue
        with skipped.if_unreadable("parts"):
            part = Item(value, "a part of a message").read(_Part)
            # A tool that the server ran is a step like any other.
            kind = re.sub(r".*(?=tool_(?:use|result)$)", "", part.type.strip().lower())
            tidy = value | {"type": kind, "text": part.text or ""}
            yield from messages.read({"role": "user", "content": [tidy]})
