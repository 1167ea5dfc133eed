"""OpenAI's Chat Completions: calls are a field of a message, and each result is a message."""

from collections.abc import Iterable, Mapping

from .blocks import (
    Block,
    Json,
    as_json,
    grouped,
    read_content,
    speaker_of,
    text_of,
    write_message,
    write_text,
)


def read(item: Json) -> list[Block]:
    if item.get("role") in ("tool", "function"):
        text, id = text_of(item.get("content")), str(item.get("tool_call_id") or "")
        return [Block("user", "result", text, id, raw=item)]
    blocks = list(read_content(item, speaker_of(item)))
    if isinstance(reasoning := item.get("reasoning_content"), str) and reasoning:
        blocks.append(Block("assistant", "other", reasoning, source=item))
    older = item.get("function_call")
    for call in item.get("tool_calls") or ([{"function": older}] if older else []):
        # A caller may have appended its SDK's objects as they came.
        given = call if isinstance(call, Mapping) else {"function": {"arguments": str(call)}}
        function = given.get("function") or given.get("custom") or {}
        if not isinstance(function, Mapping):
            raise ValueError("a tool call has no function")
        text = as_json(function.get("arguments", function.get("input", "")))
        id, name = str(given.get("id", "")), str(function.get("name", ""))
        blocks.append(Block("assistant", "call", text, id, name, raw=call, source=item))
    return blocks


def write(blocks: Iterable[Block]) -> list[Json]:
    return [_item(group) for group in grouped(blocks, lambda block: block.kind == "result")]


def _item(blocks: list[Block]) -> Json:
    first = blocks[0]
    if first.kind == "result":
        if first.raw and not first.is_edited:
            return first.raw
        return (first.raw or {"role": "tool", "tool_call_id": first.id}) | {"content": first.text}
    said = [b for b in blocks if b.kind == "text" or (b.raw and b.kind != "call")]
    message = write_message(said or [Block(first.role, "text", source=first.source)], write_text)
    calls = [_call(block) for block in blocks if block.kind == "call"]
    field = "function_call" if message.get("function_call") else "tool_calls"
    if calls:
        return message | {field: calls if field == "tool_calls" else calls[0]["function"]}
    return {key: value for key, value in message.items() if key != field or not value}


def _call(block: Block) -> Json:
    if block.raw is None:
        function = {"name": block.name, "arguments": block.text}
        return {"id": block.id, "type": "function", "function": function}
    if not (block.is_edited and isinstance(block.raw, dict)):
        return block.raw
    kind, field = ("custom", "input") if "custom" in block.raw else ("function", "arguments")
    return block.raw | {kind: {**block.raw[kind], field: block.text}}
