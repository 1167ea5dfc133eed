"""A call of an MCP server's tool."""

import json
from typing import Any

import msgspec

from foldchat.folding.log.events import Part, ToolCall
from foldchat.widgets.plain.text import plural

from ...errors import FoldchatError
from ..gate.approval import Question
from ..gate.guard import require
from .tool import Means, Tool


class ServedCall(Tool):
    called: str
    arguments: dict[str, Any]

    @classmethod
    def of(cls, call: ToolCall) -> "ServedCall":
        try:
            given = msgspec.json.decode(call.arguments.strip() or "{}", type=dict[str, Any])
        except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
            raise FoldchatError(f"The arguments must be a JSON object: {error}.") from None
        return cls(call.name, given)

    @property
    def title(self) -> str:
        plain = (value for value in self.arguments.values() if isinstance(value, str | int | float))
        return " ".join([self.called, *map(str, plain)])

    async def run(self, means: Means) -> Part:
        server, tool, _ = means.offers[self.called]
        shown = json.dumps(self.arguments, indent=2, ensure_ascii=False)
        means.gate.refuse_masks(shown)
        question = Question("MCP call", f"{tool}, of the MCP server {server.name}", shown)
        await require(means.ask, question, "the tool was not called")
        text, failed = await server.call(tool, self.arguments)
        if failed:
            return self.result(f"Error: {text}", "failed", "failed")
        return self.result(text or "[no output]", plural(len(text.splitlines()), "line"))
