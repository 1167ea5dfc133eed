"""OpenAI's Chat Completions, which most servers speak."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from foldchat.folding.codecs import chat_completions as codec
from foldchat.folding.codecs.blocks import marked

from ..replies import Reasoning, Text
from .reading import PartialCall, Reader, Words, openai_usage, shaped, words_in
from .request import Json, Message, Request, function_tools

# Gemini refuses a call with no signature. This is its word for one that another model made.
_UNSIGNED = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}
_REASONING: tuple[str, ...] = ("reasoning_content", "reasoning_details")
_STREAMED_DETAILS = {"reasoning.text": "text", "reasoning.summary": "summary"}


def encode(request: Request) -> Json:
    provider = request.target.provider
    sent: list[Json] = []
    for message in request.messages:
        sent += _messages(message, request)
        if message.is_breakpoint and (marker := request.target.cache_marker):
            sent[-1] = marked(sent[-1], marker)
    body = {"messages": sent, provider.max_tokens_field: request.max_output, "stream": True}
    if provider.stream_usage:
        body["stream_options"] = {"include_usage": True}
    return body | function_tools(request.tools)


def _messages(message: Message, request: Request) -> list[Json]:
    dialect, calls = request.target.provider.dialect, message.calls
    state = calls[0].state.message if calls else {}
    reasoning = {name: state[name] for name in _REASONING if name in state}
    if dialect == "deepseek" and request.tools and message.role == "assistant":
        reasoning = {"reasoning_content": ""} | reasoning  # it refuses a reply that lacks the field
    said = message.said(codec.image, **reasoning)
    sent = codec.write([*said, *(call.block for call in calls), *message.results])
    for n, call in enumerate(calls):
        unsigned = _UNSIGNED if dialect == "gemini" and not n else {}
        sent[0]["tool_calls"][n] = unsigned | call.state.call | sent[0]["tool_calls"][n]
    return sent


class _Delta(Words):
    reasoning_details: list[Json] | None = None  # OpenRouter


class _Choice(Struct):
    delta: _Delta | None = None
    message: _Delta | None = None  # from a server that answers in one piece
    finish_reason: str | None = None


class _Chunk(Struct):
    choices: list[_Choice | None] | None = None
    usage: Any = None


class ChatCompletionsReader(Reader):
    def __init__(self) -> None:
        super().__init__()
        self._reasoning: list[str] = []
        self._details: list[Json] = []

    def read(self, chunk: Any) -> Iterator[Text | Reasoning]:
        parsed = shaped(chunk, _Chunk)
        if parsed.usage:
            self.usage = openai_usage(parsed.usage, "prompt", "completion") or self.usage
        for choice in filter(None, (parsed.choices or [])[:1]):
            if delta := choice.delta or choice.message:
                yield from self._read_delta(delta)
            if choice.finish_reason not in (None, "", "null"):
                self.reason = choice.finish_reason
            elif choice.message and not choice.delta:
                self.reason = "stop"

    def _read_delta(self, delta: _Delta) -> Iterator[Text | Reasoning]:
        self.add_calls(delta)
        for detail in delta.reasoning_details or ():
            self._add_detail(detail)
            if not delta.thought:
                yield from words_in(detail.get("text") or detail.get("summary"), Reasoning)
        if isinstance(delta.reasoning_content, str):
            self._reasoning.append(delta.reasoning_content)
        yield from delta.events()

    def calls(self) -> list[PartialCall]:
        state = {"reasoning_content": "".join(self._reasoning), "reasoning_details": self._details}
        if self._calls:
            self._calls[0].state.message = {name: value for name, value in state.items() if value}
        return self._calls

    def _add_detail(self, detail: Json) -> None:
        """A text arrives in pieces, and the signature that ends it is of the whole."""
        last = self._details[-1] if self._details else {}
        name = _STREAMED_DETAILS.get(str(detail.get("type")))
        if name and last.get("type") == detail["type"] and not last.get("signature"):
            text = f"{last.get(name) or ''}{detail.get(name) or ''}"
            last |= {field: value for field, value in detail.items() if value} | {name: text}
        else:
            self._details.append(detail)
