"""OpenAI's Responses: a flat list, in which each call, result and piece of reasoning is an item."""

from collections.abc import Iterable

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

OWN_PARTS = {"input_text", "output_text", "input_image", "input_file"}
_RESULTS = ("_call_output", "_search_output")


def read(item: Json) -> list[Block]:
    kind, id = str(item.get("type") or "message"), str(item.get("call_id") or "")
    if kind == "message":
        return list(read_content(item, speaker_of(item)))
    if id and kind.endswith(_RESULTS):
        return [
            Block("user", "result", text_of(item.get("output", item.get("tools"))), id, raw=item)
        ]
    if id and kind.endswith("_call"):
        given = next((item[key] for key in ("arguments", "input", "action") if key in item), "")
        name = str(item.get("name") or kind.removesuffix("_call"))
        return [Block("assistant", "call", as_json(given), id, name, raw=item)]
    if kind == "reasoning":
        return [Block("assistant", "reasoning", text_of(item.get("summary")), raw=item)]
    # A tool that the server ran is part of a reply. Whatever else a client sends sets the model up.
    is_reply = kind.endswith(("_call", *_RESULTS))
    return [Block("assistant" if is_reply else "system", "other", as_json(item), raw=item)]


def write(blocks: Iterable[Block]) -> list[Json]:
    items = []
    for group in grouped(blocks, _is_item):
        kind = "output_text" if group[0].role == "assistant" else "input_text"
        if _is_item(group[0]):
            items.append(_item(group[0]))
        else:
            items.append(write_message(group, lambda block, kind=kind: write_text(block, kind)))  # type: ignore[misc]
    return items


def _is_item(block: Block) -> bool:
    return block.source is None and block.kind not in ("text", "media")


def _item(block: Block) -> Json:
    if block.raw:
        fields = ("output",) if block.kind == "result" else ("arguments", "input")
        # The fields of a built-in tool have shapes of their own, which no text can stand in for.
        field = next((f for f in fields if isinstance(block.raw.get(f), str | list)), None)
        return block.raw | {field: block.text} if block.is_edited and field else block.raw
    if block.kind == "result":
        return {"type": "function_call_output", "call_id": block.id, "output": block.text}
    call = {"call_id": block.id, "name": block.name, "arguments": block.text}
    return {"type": "function_call", **call}
