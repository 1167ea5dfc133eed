"""What an encoder is given. history.py has made it valid, so a codec only has to spell it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from foldchat.folding.codecs.blocks import Block
from foldchat.folding.codecs.blocks import Json as Json
from foldchat.folding.prompt.segments import Speaker, ToolSpec

from ..catalog import Target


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

    @property
    def block(self) -> Block:
        return Block("assistant", "call", self.arguments, self.id, self.name)


class Message(NamedTuple):
    role: Speaker
    text: str
    pictures: Sequence[tuple[str, str]] = ()  # each one's media type, and its base64
    calls: Sequence[Call] = ()
    is_breakpoint: bool = False  # the prompt is to be cached up to its end
    state: State | None = None  # of a reply with no calls

    def said(self, image: Callable[[str, str], Json], **fields: Any) -> list[Block]:
        """Its pictures as a codec spells them, and its text, in a message with those fields."""
        source = {"role": self.role, "content": "", **fields}
        pictures = [Block(self.role, "media", raw=image(*each)) for each in self.pictures]
        text = self.text if self.text.strip() or not pictures else ""
        return [*pictures, Block(self.role, "text", text, source=source)]

    @property
    def results(self) -> list[Block]:
        return [Block("user", "result", call.result, call.id) for call in self.calls]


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


def function_tools(tools: Sequence[ToolSpec]) -> Json:
    """The list of tools as Chat Completions and Ollama take it."""
    listed = [{"type": "function", "function": msgspec.structs.asdict(tool)} for tool in tools]
    return {"tools": listed} if tools else {}
