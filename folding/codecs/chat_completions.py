"""OpenAI's Chat Completions: calls are a field of a message, and each result is a message."""

from collections.abc import Iterable, Iterator, Mapping

from .blocks import (
    Block,
    Json,
    as_json,
    grouped,
    read_content,
    read_result,
    speaker_of,
    write_message,
    write_text,
)

_BESIDE_CONTENT = ("reasoning_content", "reasoning", "refusal")


def read(item: Json) -> list[Block]:
    if item.get("role") in ("tool", "function"):
        return [read_result(item.get("tool_call_id"), item.get("content"), item)]
    role = speaker_of(item)
    beside = (item[field] for field in _BESIDE_CONTENT if item.get(field))
    others = (Block(role, "other", as_json(each), source=item) for each in beside)
    return [*read_content(item, role), *others, *read_calls(item)]


def read_calls(item: Json) -> Iterator[Block]:
    older = item.get("function_call")
    calls = item.get("tool_calls") or ([{"function": older}] if older else [])
    if not isinstance(calls, list | tuple):
        raise ValueError("its tool calls must be a list")
    for call in calls:
        # A caller may have appended its SDK's objects as they came.
        given = call if isinstance(call, Mapping) else {"function": {"arguments": str(call)}}
        function = given.get("function") or given.get("custom") or {}
        if not isinstance(function, Mapping):
            function = {"arguments": str(function)}
        text = as_json(function.get("arguments", function.get("input")))
        id, name = str(given.get("id") or ""), str(function.get("name") or "")
        yield Block("assistant", "call", text, id, name, raw=call, source=item)


def image(media_type: str, base64: str) -> Json:
    return {"type": "image_url", "image_url": {"url": f"data:{media_type};base64,{base64}"}}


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
    if not (block.is_edited and block.name):  # an SDK's object has none, and is left as it is
        return block.raw
    kind, field = ("custom", "input") if block.raw.get("custom") else ("function", "arguments")
    return block.raw | {kind: {**block.raw[kind], field: block.text}}
