"""Reading a reply beside its stream. Whatever goes wrong here, the agent still gets all of it."""

from contextlib import suppress
from typing import Any

from foldchat.folding.log.events import Part, ToolCall

from ..providers.protocols import PROTOCOLS
from ..providers.protocols.limits import LONGEST_EVENT, Excess
from ..providers.protocols.reading import field_of
from ..providers.replies import ProviderError, Reasoning, Text, Usage
from .incoming import fields_in


class Overheard:
    def __init__(self, protocol: str) -> None:
        self._reader = PROTOCOLS[protocol].reader()
        self._rest = bytearray()  # of a stream, the line that has not ended; or else all of it
        self._is_stream = False
        self._said: list[Text | Reasoning] = []
        self._custom: dict[str, ToolCall] = {}  # calls of a kind that foldchat never offers

    @property
    def usage(self) -> Usage | None:
        return self._reader.usage

    def feed(self, chunk: bytes) -> None:
        if len(self._rest) < LONGEST_EVENT:
            self._rest += chunk
        self._is_stream = (
            self._is_stream or self._rest[:64].lstrip()[:1].isalpha() or self._rest[:1] == b":"
        )
        if self._is_stream and b"\n" in chunk:
            *lines, self._rest = self._rest.split(b"\n")
            for line in lines:
                if line.startswith(b"data:"):
                    self._read(line[5:])

    def reply(self) -> list[Part]:
        """Its text, then its calls. None of it, unless it has come to its end."""
        self._read(self._rest.removeprefix(b"data:"))
        try:
            calls = (*self._reader.finish("").calls, *self._custom.values())
        except (ProviderError, Excess):
            return []
        text = "".join(each.text for each in self._said if isinstance(each, Text))
        parts = [Part(text), *(Part("", kind="tool", call=_plain(call)) for call in calls)]
        return parts if text.strip() or calls else []

    def _read(self, data: bytearray) -> None:
        event = fields_in(bytes(data))
        with suppress(ValueError, RecursionError, Excess, ProviderError):
            is_done = data.strip() == b"[DONE]"
            self._said += self._reader.end() if is_done else self._reader.feed(event)
        output: Any = field_of(event, "response", "output") or event.get("output")
        for item in output if isinstance(output, list) else [event.get("item")]:
            if field_of(item, "type") == "custom_tool_call":
                id, name, text = (str(field_of(item, key)) for key in ("call_id", "name", "input"))
                self._custom[id] = ToolCall(id, name, text)


def _plain(call: ToolCall) -> ToolCall:
    return ToolCall(call.id, call.name, call.arguments)
