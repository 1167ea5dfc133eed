"""What an encoder is given. history.py has made it valid, so an encoder only has to spell it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from foldchat.folding.prompt.segments import ToolSpec

from ..catalog import Target

Json = dict[str, Any]


class State(Struct, omit_defaults=True):
    """What a provider wants back with a call or a reply. It is stored as their `opaque`."""

    # The blocks or items of the reply since the call before it. One stands for the reply's text.
    before: list[Json] = []
    message: Json = {}  # fields of the assistant's message
    call: Json = {}  # fields of the call
    prefix: str = ""  # a hash of all that came before it


class Call(NamedTuple):
    id: str
    name: str
    arguments: str  # always a JSON object
    result: str
    state: State


class Picture(NamedTuple):
    media_type: str
    base64: str

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"


class Message(NamedTuple):
    role: str
    text: str
    pictures: Sequence[Picture] = ()
    calls: Sequence[Call] = ()
    is_breakpoint: bool = False  # the prompt is to be cached up to its end
    state: State | None = None  # of a reply with no calls


class Request(NamedTuple):
    target: Target
    messages: Sequence[Message]
    tools: Sequence[ToolSpec]
    max_output: int
    window: int


def json_object(text: str) -> Json | None:
    try:
        return msgspec.json.decode(text, type=Json)
    except (ValueError, RecursionError):
        return None


def with_breakpoint(message: Json, target: Target) -> Json:
    """A marker goes on a block, so plain text becomes one."""
    if not (marker := target.cache_marker):
        return message
    is_responses = target.protocol == "responses"
    field = "content" if "content" in message else "output"  # a tool's result, in Responses
    content, kind = message[field], "input_text" if is_responses else "text"
    *blocks, last = [{"type": kind, "text": content}] if isinstance(content, str) else content
    return message | {field: [*blocks, last | marker]}


def function_tools(tools: Sequence[ToolSpec]) -> Json:
    """The list of tools as Chat Completions and Ollama take it."""
    listed = [{"type": "function", "function": msgspec.structs.asdict(tool)} for tool in tools]
    return {"tools": listed} if tools else {}
