"""Anthropic's Messages."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct

from foldchat.folding.codecs import messages as codec
from foldchat.folding.codecs.blocks import Block, as_json, marked

from ..replies import Reasoning, Text
from .reading import PartialCall, Reader, Words, field_of, reported, shaped, tokens
from .request import Json, Message, Request, State

_COUNTS = (
    "input_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
    "output_tokens",
)
_TEXT = {"type": "text"}  # in a call's state: where the reply's text stood


def encode(request: Request) -> Json:
    sent: list[Json] = []
    for message in request.messages:
        sent += codec.write(_blocks(message))
        if message.is_breakpoint and (marker := request.target.cache_marker):
            sent[-1] = marked(sent[-1], marker)
    sent = codec.alternating(sent)
    body = {"system": sent.pop(0)["content"]} if sent and sent[0]["role"] == "system" else {}
    body |= {"messages": sent, "max_tokens": request.max_output, "stream": True}
    if request.tools:
        body["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in request.tools
        ]
    return body


def _blocks(message: Message) -> Iterator[Block]:
    """A step's text, thinking and calls go back in the order in which they came."""
    said = [] if message.calls and not message.text.strip() else message.said(codec.image)
    is_placed = any(_TEXT in call.state.before for call in message.calls)
    for call in message.calls:
        for block in call.state.before if is_placed else [*call.state.before, _TEXT]:
            if block == _TEXT:
                yield from said
                said = []
            elif block.get("type") in codec.THINKING:
                yield Block("assistant", "reasoning", raw=block)
        yield call.block
    yield from said + message.results


class _Piece(Words):
    """The start of a block, or a delta."""

    type: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    partial_json: str | None = None
    signature: str | None = None
    data: str | None = None
    stop_reason: str | None = None
    stop_details: Any = None


class _Event(Struct):
    """From a server that answers in one piece, the event is itself the message."""

    type: str | None = None
    index: int | None = None
    message: "_Event | None" = None
    content: list[_Piece] | str | None = None
    stop_reason: str | None = None
    stop_details: Any = None
    content_block: _Piece | None = None
    delta: _Piece | None = None
    usage: Any = None


@dataclass
class _Block:
    start: _Piece
    streamed: list[str] = field(default_factory=list)  # its thinking, or its call's arguments
    signature: list[str] = field(default_factory=list)


class AnthropicReader(Reader):
    def __init__(self) -> None:
        super().__init__()
        self._counts: Json = {}
        self._blocks: list[_Block] = []
        self._by_index: dict[int | None, _Block] = {}

    def read(self, chunk: Any) -> Iterator[Text | Reasoning]:
        event = shaped(chunk, _Event)
        if isinstance(usage := (event.message or event).usage, dict):
            self._count(usage)
        is_whole = event.type == "message"
        if is_whole and isinstance(event.content, str):
            yield Text(event.content)
        elif is_whole and isinstance(event.content, list):
            for start in event.content:
                yield from self._open(start, None)
        if event.content_block:
            yield from self._open(event.content_block, event.index)
        if event.delta:
            yield from self._add(event.delta, event.index)
        self.reason = event.stop_reason or self.reason
        if details := (event.delta or event).stop_details:
            said = (field_of(details, name) for name in ("category", "explanation"))
            self.details = ". ".join(each for each in said if isinstance(each, str))
        if is_whole or event.type == "message_stop":
            yield from self.end()

    def _open(self, start: _Piece, index: int | None) -> Iterator[Text | Reasoning]:
        self._blocks.append(_Block(start))
        self._by_index[index] = self._by_index[None] = self._blocks[-1]
        self.pieces += 1
        return self._add(start, index)

    def _add(self, piece: _Piece, index: int | None) -> Iterator[Text | Reasoning]:
        self.reason = piece.stop_reason or self.reason
        self.written += len(piece.partial_json or "")
        if block := self._by_index.get(index):
            thinking = piece.thinking if isinstance(piece.thinking, str) else ""
            block.streamed.append(thinking or piece.partial_json or "")
            block.signature.append(piece.signature or "")
        if not (piece.type or "").endswith("_result"):  # of a tool that the server ran
            yield from piece.events()

    def calls(self) -> list[PartialCall]:
        calls = []
        before: list[Json] = []
        for block in self._blocks:
            start, streamed = block.start, "".join(block.streamed)
            if start.type == "thinking":
                thought = {"thinking": streamed, "signature": "".join(block.signature)}
                before.append({"type": start.type, **thought})
            elif start.type == "redacted_thinking":
                before.append({"type": start.type, "data": start.data})
            elif start.type == "text":
                before.append(_TEXT)
            elif start.type == "tool_use":
                arguments = streamed or as_json(start.input)
                state = State([] if before == [_TEXT] else before)
                calls.append(PartialCall(start.id or "", start.name or "", arguments, state=state))
                before = []
        return calls

    def _count(self, usage: Json) -> None:
        """The counts are cumulative, but a later event need not repeat them all."""
        counts = self._counts
        counts |= {name: usage[name] for name in _COUNTS if usage.get(name) is not None}
        fresh, read, written, output = (tokens(counts.get(name)) for name in _COUNTS)
        prompt = None if fresh is None else fresh + (read or 0) + (written or 0)
        thinking = field_of(usage, "output_tokens_details", "thinking_tokens")
        self.usage = reported(prompt, output, read, written, reasoning=thinking)
