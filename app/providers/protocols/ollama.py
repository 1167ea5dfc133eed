"""Ollama's own chat API."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from ..replies import Reasoning, Text
from .reading import Reader, Words, reported, shaped
from .request import Json, Message, Request, function_tools, json_object


def encode(request: Request) -> Json:
    return {
        "messages": [sent for message in request.messages for sent in _messages(message)],
        "options": {"num_ctx": request.window, "num_predict": request.max_output},
        # With either of these on, Ollama drops what does not fit and reports success.
        "truncate": False,
        "shift": False,
        "stream": True,
        **function_tools(request.tools),
    }


def _messages(message: Message) -> Iterator[Json]:
    sent: Json = {"role": message.role, "content": message.text}
    if message.pictures:
        sent["images"] = [base64 for _, base64 in message.pictures]
    if message.calls:
        sent["tool_calls"] = [
            {"function": {"name": call.name, "arguments": json_object(call.arguments)}}
            for call in message.calls
        ]
    yield sent
    for call in message.calls:
        yield {"role": "tool", "tool_name": call.name, "content": call.result}


class _Line(Struct):
    message: Words | None = None
    done: bool | None = None
    done_reason: str | None = None
    prompt_eval_count: Any = None
    prompt_eval_cached_count: Any = None
    eval_count: Any = None


class OllamaReader(Reader):
    def read(self, chunk: Any) -> Iterator[Text | Reasoning]:
        line = shaped(chunk, _Line)
        usage = reported(line.prompt_eval_count, line.eval_count, line.prompt_eval_cached_count)
        self.usage = usage or self.usage
        if line.message:
            self.add_calls(line.message)
            yield from line.message.events()
        if line.done:
            self.reason = line.done_reason
            yield from self.end()
