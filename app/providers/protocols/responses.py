"""OpenAI's Responses API, used with no state on the server: each request holds the history."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from foldchat.folding.codecs import responses as codec
from foldchat.folding.codecs.blocks import Block, as_json, marked

from ..replies import Reasoning, Text
from .reading import PartialCall, Reader, field_of, openai_usage, shaped, words_in
from .request import Json, Message, Request, State

_LEAST_OUTPUT = 16
_WITHOUT_REASONING = ("gpt-3", "gpt-4", "chatgpt-")
_TEXT_DELTAS = ("response.output_text.delta", "response.refusal.delta")
_REASONING_DELTAS = ("response.reasoning_summary_text.delta", "response.reasoning_text.delta")
_ENDINGS = ("completed", "incomplete", "failed", "cancelled")


def encode(request: Request) -> Json:
    sent: list[Json] = []
    for message in request.messages:
        sent += codec.write(_blocks(message))
        is_reply = sent[-1].get("role") == "assistant"  # which takes no marker
        if message.is_breakpoint and not is_reply and (marker := request.target.cache_marker):
            field = "output" if message.calls else "content"
            sent[-1] = marked(sent[-1], marker, field, "input_text")
    body: Json = {
        "input": sent,
        "max_output_tokens": max(request.max_output, _LEAST_OUTPUT),
        "store": False,
        "stream": True,
    }
    if request.tools:
        # Left out, `strict` is on, and makes every optional argument required.
        body["tools"] = [
            {"type": "function", **asdict(tool), "strict": False} for tool in request.tools
        ]
    if not request.target.model.startswith(_WITHOUT_REASONING):
        body["include"] = ["reasoning.encrypted_content"]
    return body


def _blocks(message: Message) -> Iterator[Block]:
    if not message.calls:
        state = message.state or State()
        sealed = (item for item in state.before if item.get("type") == "reasoning")
        yield from (Block("assistant", "reasoning", raw=item) for item in sealed)
        yield from message.said(codec.image, **_phase(state.message.get("phase")))
    is_said = not message.text.strip()
    for call in message.calls:
        for item in [*call.state.before, {"type": "message"}]:
            if item.get("type") == "reasoning":
                yield Block("assistant", "reasoning", raw=item)
            elif not is_said:
                is_said = True
                yield from message.said(codec.image, **_phase(item.get("phase")))
        yield call.block
    yield from message.results


def _phase(phase: str | None) -> Json:
    return {"phase": phase} if phase else {}


class _Item(Struct):
    type: str = ""
    call_id: str | None = None
    name: str | None = None
    arguments: Any = None
    content: Any = None
    phase: str | None = None
    summary: list[Json] | None = None
    encrypted_content: str | None = None

    @property
    def sealed(self) -> list[Json]:
        """Its reasoning, to be sent back. With an id, the server would look it up in vain."""
        if not (self.type == "reasoning" and self.encrypted_content):
            return []
        fields = {"summary": self.summary or [], "encrypted_content": self.encrypted_content}
        return [{"type": self.type, **fields}]


class _Response(Struct):
    status: str | None = None
    output: list[_Item] | None = None
    usage: Any = None
    incomplete_details: dict[str, Any] | None = None


class _Event(_Response):
    """From a server that answers in one piece, the event is itself the response."""

    type: str | None = None
    output_index: int | None = None
    summary_index: int | None = None
    item: _Item | None = None
    delta: Any = None
    response: _Response | None = None


class ResponsesReader(Reader):
    def __init__(self) -> None:
        super().__init__()
        self._items: dict[int, _Item] = {}
        self._latest = -1
        self._has_spoken = self._has_reasoned = False

    def read(self, chunk: Any) -> Iterator[Text | Reasoning]:
        event = shaped(chunk, _Event)
        delta = event.delta if isinstance(event.delta, str) else ""
        if event.type in _TEXT_DELTAS:
            self._has_spoken |= bool(event.delta)
            yield from words_in(event.delta)
        elif event.type in _REASONING_DELTAS:
            self._has_reasoned |= bool(event.delta)
            yield from words_in(event.delta, Reasoning)
        elif event.type == "response.reasoning_summary_part.added" and event.summary_index:
            yield Reasoning("\n\n")
        elif event.type == "response.function_call_arguments.delta":
            self.written += len(delta)
            if item := self._items.get(self._index(event)):
                item.arguments = as_json(item.arguments) + delta
        elif event.item:
            is_new = event.type == "response.output_item.added"
            if is_new and event.item.type == "message" and self._has_spoken:
                yield Text("\n\n")
            self._latest = self._index(event, is_new)
            self._items[self._latest] = event.item
            self.pieces = len(self._items)
        elif not event.type and event.status in _ENDINGS:
            yield from self._end(event, event.status)
        elif (
            event.response and (ending := (event.type or "").removeprefix("response.")) in _ENDINGS
        ):
            yield from self._end(event.response, ending)

    def end(self) -> Iterator[Text | Reasoning]:
        """Gives the words of the items that came with no deltas."""
        yield from super().end()
        for item in self._items.values():
            if item.type == "reasoning" and not self._has_reasoned:
                yield from words_in(item.summary or item.content, Reasoning)
            elif item.type == "message" and not self._has_spoken:
                yield from words_in(item.content)

    def calls(self) -> list[PartialCall]:
        calls = []
        before: list[Json] = []
        for item in self._items.values():
            before += item.sealed
            if item.type == "message" and (before or item.phase):
                before.append({"type": item.type} | _phase(item.phase))
            elif item.type == "function_call":
                arguments, state = as_json(item.arguments), State(before)
                calls.append(
                    PartialCall(item.call_id or "", item.name or "", arguments, None, state)
                )
                before = []
        return calls

    def state(self) -> State:
        """Several messages are stored as one text, which has the phase of the last."""
        items = self._items.values()
        phases = [None, *(item.phase for item in items if item.type == "message")]
        return State([each for item in items for each in item.sealed], _phase(phases[-1]))

    def _index(self, event: _Event, is_new: bool = False) -> int:
        if event.output_index is not None:
            return event.output_index
        return self._latest + 1 if is_new else self._latest

    def _end(self, response: _Response, ending: str) -> Iterator[Text | Reasoning]:
        if "incomplete" in (ending, response.status):
            ending = str(field_of(response.incomplete_details, "reason") or "length")
        self.reason = ending
        if response.output:
            self._items = dict(enumerate(response.output))
            self.pieces = len(self._items)
        self.usage = openai_usage(response.usage, "input", "output")
        return self.end()
