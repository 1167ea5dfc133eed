"""Anthropic's Messages: calls, results and thinking are all blocks of a message's content."""

import json
from collections.abc import Iterable

from msgspec.structs import replace

from .blocks import (
    Block,
    Json,
    as_json,
    grouped,
    listed,
    read_content,
    read_result,
    speaker_of,
    write_message,
    write_text,
)

THINKING = ("thinking", "redacted_thinking")
OWN_BLOCKS = {"tool_use", "server_tool_use", "tool_result", "image", "document", *THINKING}


def read(item: Json) -> list[Block]:
    return [_known(block) for block in read_content(item, speaker_of(item))]


def _known(block: Block) -> Block:
    raw = block.raw or {}
    kind = raw.get("type")
    if kind == "tool_use":
        id, name = str(raw.get("id") or ""), str(raw.get("name") or "")
        return replace(block, kind="call", text=as_json(raw.get("input", {})), id=id, name=name)
    if kind == "tool_result":
        result = read_result(raw.get("tool_use_id"), raw.get("content"), raw)
        return replace(result, is_error=bool(raw.get("is_error")), source=block.source)
    if kind in THINKING:
        return replace(block, kind="reasoning", text=str(raw.get("thinking", "")))
    return block


def image(media_type: str, base64: str) -> Json:
    return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": base64}}


def alternating(items: Iterable[Json]) -> list[Json]:
    """What the user says after a step's results joins their message."""
    joined: list[Json] = []
    for item in items:
        if joined and joined[-1]["role"] == item["role"] == "user":
            item = item | {"content": listed(joined.pop()["content"]) + listed(item["content"])}
        joined.append(item)
    return joined


def write(blocks: Iterable[Block]) -> list[Json]:
    return [write_message(group, _spelled) for group in grouped(blocks, lambda block: False)]


def _spelled(block: Block) -> Json:
    if block.raw and not block.is_edited:
        return block.raw
    if block.kind == "call":
        call = block.raw or {"type": "tool_use", "id": block.id, "name": block.name}
        return call | {"input": json.loads(block.text)}
    if block.kind == "result":
        result = block.raw or {"type": "tool_result", "tool_use_id": block.id}
        return result | {"content": block.text}
    return write_text(block)
