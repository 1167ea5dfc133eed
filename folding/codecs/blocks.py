"""The one form that every codec reads into and writes from, and what the codecs share."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

Json = dict[str, Any]
Speaker = Literal["system", "user", "assistant"]
SPEAKERS: dict[str, Speaker] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
}
_TEXT_PARTS = ("text", "input_text", "output_text")
_MEDIUM = re.compile("image|audio|screenshot|document|input_file")


class Block(Struct, frozen=True, gc=False):
    """One thing in a history. `text` is its words, a call's arguments or a result.

    A result is the user's. A block that is made here, and not read, has no `raw` or `source`.
    """

    role: Speaker
    kind: Literal["text", "call", "result", "reasoning", "media", "other"]
    text: str = ""
    id: str = ""  # of the call
    name: str = ""  # of the tool
    is_error: bool = False
    content: Any = None  # of a result, as it was given
    raw: Json | None = None  # the block as it was read, unless it was a bare string
    source: Json | None = None  # the message that held it
    is_edited: bool = False  # whether `text` is no longer what `raw` says

    def saying(self, text: str) -> "Block":
        return self if text == self.text else replace(self, text=text, is_edited=True)


def speaker_of(message: Json) -> Speaker:
    if (role := SPEAKERS.get(str(message.get("role")))) is None:
        raise ValueError("it has no known role")
    return role


def parts_of(content: object) -> Sequence[Json]:
    """Of a list. A string has none."""
    if content is None or isinstance(content, str):
        return ()
    if not (isinstance(content, list | tuple) and all(isinstance(each, dict) for each in content)):
        raise ValueError("its content must be a string or a list of content parts")
    return content


def is_text(part: Json) -> bool:
    return part.get("type") in _TEXT_PARTS and isinstance(part.get("text"), str)


def read_result(id: object, content: object, raw: Json) -> Block:
    return Block("user", "result", text_of(content), str(id or ""), content=content, raw=raw)


def text_of(content: object) -> str:
    """A result's content, which some clients give as bare JSON."""
    return "\n".join(map(_words, parts_of(content))) if is_typed(content) else as_json(content)


def _words(part: Json) -> str:
    if is_text(part):
        return str(part["text"])
    return f"[{part['type']}]" if _is_medium(part) else as_json(part)


def media_in(content: object) -> int:
    return sum(map(_is_medium, parts_of(content))) if is_typed(content) else 0


def is_typed(content: object) -> bool:
    """Whether it is a list of content parts."""
    return isinstance(content, list | tuple) and all(
        isinstance(part, dict) and isinstance(part.get("type"), str) for part in content
    )


def _is_medium(part: Json) -> bool:
    return bool(_MEDIUM.search(part["type"]))


def as_json(value: object) -> str:
    if isinstance(value, str | None):
        return value or ""
    return json.dumps(value, ensure_ascii=False, default=str)


def read_content(message: Json, role: Speaker) -> Iterator[Block]:
    """Its text, and each other part as a medium. An empty message still gives a block."""
    content = message.get("content")
    if not (parts := parts_of(content)):
        yield Block(role, "text", content if isinstance(content, str) else "", source=message)
    for part in parts:
        if is_text(part):
            yield Block(role, "text", part["text"], raw=part, source=message)
        else:
            yield Block(role, "media" if role == "user" else "other", raw=part, source=message)


def write_text(block: Block, kind: str = "text") -> Json:
    """Or any block that is only carried along."""
    if block.raw and not block.is_edited:
        return block.raw
    return (block.raw or {"type": kind}) | {"text": block.text}


def write_message(blocks: Sequence[Block], spell: Callable[[Block], Json]) -> Json:
    """The content stays a string wherever it was one, and can be."""
    new = {"role": blocks[0].role, "content": ""}
    source = next((block.source for block in blocks if block.source), new)
    said = [block for block in blocks if block.text or block.raw or block.kind != "text"]
    if not said:
        return source if not source.get("content") else source | {"content": ""}
    if any(block.raw or block.kind != "text" for block in said):
        return source | {"content": [spell(block) for block in said]}
    text = said[0].text
    for before, block in pairwise(said):
        is_same_string = block.source and block.source is before.source  # it has its own spacing
        text += block.text if is_same_string else f"\n\n{block.text}"
    return source | {"content": text}


def listed(content: str | list[Json], kind: str = "text") -> list[Json]:
    return [{"type": kind, "text": content}] if isinstance(content, str) else content


def marked(item: Json, marker: Json, field: str = "content", kind: str = "text") -> Json:
    """With a cache marker at its end. A marker goes on a part, so plain text becomes one."""
    *parts, last = listed(item[field], kind)
    return item | {field: [*parts, last | marker]}


def grouped(blocks: Iterable[Block], is_item: Callable[[Block], bool]) -> list[list[Block]]:
    """The blocks of each message. Those that are made here join a neighbour of the same role."""
    groups: list[list[Block]] = []
    for block in blocks:
        last = groups[-1] if groups else None
        if not last or last[-1].role != block.role or is_item(block) or is_item(last[-1]):
            groups.append([block])
        elif block.source is None or all(
            each.source is block.source for each in last if each.source
        ):
            last.append(block)
        else:
            groups.append([])
            while last[-1].source is None:  # they introduce the message that follows
                groups[-1].insert(0, last.pop())
            groups[-1].append(block)
    return groups
