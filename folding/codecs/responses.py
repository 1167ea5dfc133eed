"""OpenAI's Responses: a flat list, in which each call, result and piece of reasoning is an item."""

from collections.abc import Iterable
from functools import partial

from .blocks import (
    Block,
    Json,
    as_json,
    grouped,
    read_content,
    read_result,
    speaker_of,
    text_of,
    write_message,
    write_text,
)

OWN_PARTS = {"input_text", "output_text", "input_image", "input_file"}
_INPUTS = ("arguments", "input", "action", "operation")
_RESULTS = ("_call_output", "_search_output")
_TEXT_FIELDS = {
    "function_call": "arguments",
    "custom_tool_call": "input",
    "function_call_output": "output",
    "custom_tool_call_output": "output",
    "local_shell_call_output": "output",
    "apply_patch_call_output": "output",
}


def read(item: Json) -> list[Block]:
    kind, id = str(item.get("type") or "message"), str(item.get("call_id") or "")
    if kind == "message":
        return list(read_content(item, speaker_of(item)))
    is_paired = id or kind in _TEXT_FIELDS
    if is_paired and kind.endswith(_RESULTS):
        output = item.get("output", item.get("tools"))
        return [read_result(id, [output] if kind == "computer_call_output" else output, item)]
    if is_paired and kind.endswith("_call"):
        given = next((item[key] for key in _INPUTS if key in item), "")
        name = str(item.get("name") or kind.removesuffix("_call"))
        return [Block("assistant", "call", as_json(given), id, name, raw=item)]
    if kind == "reasoning":
        return [Block("assistant", "reasoning", text_of(item.get("summary")), raw=item)]
    # A tool that the server ran is part of a reply. Whatever else a client sends sets the model up.
    is_reply = kind.endswith(("_call", *_RESULTS))
    return [Block("assistant" if is_reply else "system", "other", as_json(item), raw=item)]


def image(media_type: str, base64: str) -> Json:
    url = f"data:{media_type};base64,{base64}"
    return {"type": "input_image", "image_url": url, "detail": "auto"}


def write(blocks: Iterable[Block]) -> list[Json]:
    groups = grouped(blocks, _is_item)
    return [_item(group[0]) if _is_item(group[0]) else _message(group) for group in groups]


def _message(blocks: list[Block]) -> Json:
    kind = "output_text" if blocks[0].role == "assistant" else "input_text"
    return write_message(blocks, partial(write_text, kind=kind))


def _is_item(block: Block) -> bool:
    return block.source is None and block.kind not in ("text", "media")


def _item(block: Block) -> Json:
    if block.raw and block.is_edited and block.raw["type"] == "shell_call_output":
        ended = block.content[-1] if isinstance(block.content, list) and block.content else {}
        return block.raw | {"output": [{**ended, "stdout": block.text, "stderr": ""}]}
    if block.raw:
        # Other built-in tools have shapes of their own, which no text can stand in for.
        field = _TEXT_FIELDS.get(block.raw["type"])
        return block.raw | {field: block.text} if block.is_edited and field else block.raw
    if block.kind == "result":
        return {"type": "function_call_output", "call_id": block.id, "output": block.text}
    call = {"call_id": block.id, "name": block.name, "arguments": block.text}
    return {"type": "function_call", **call}
