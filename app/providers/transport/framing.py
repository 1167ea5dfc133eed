"""Cuts a response's body into JSON values. The body shows its form: content types are careless."""

import codecs
import json
import re
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import Any

import httpx
from httpx_sse import EventSource

from ..protocols.limits import DEEPEST, LONGEST_EVENT, LONGEST_STREAM, Excess

DONE = "[DONE]"

_EVENT_STREAM = re.compile(r":|(data|event|id|retry):")
_DOCUMENT = ("{", "[", "null", "<")
_KEEP_ALIVE = re.compile(r"ping|keep.?alive|heartbeat|:.*", re.IGNORECASE)
_ENOUGH_TO_TELL = len("retry:")
_MOST_DIGITS = 4_000  # int() refuses a few more


class Body:
    def __init__(self, response: httpx.Response) -> None:
        self._response = response
        self._total = self._unused = 0
        self._is_over = False

    async def whole(self) -> str:
        async with aclosing(self._texts()) as texts:
            return "".join([text async for text in texts])

    async def chunks(self) -> AsyncGenerator[str, None]:
        """The data of each event, or each line of JSON, or else all of it at once."""
        async with aclosing(self._texts()) as texts:
            start = ""
            async for text in texts:
                if len(start := (start + text).lstrip()) >= _ENOUGH_TO_TELL:
                    break
            is_labelled = "event-stream" in self._response.headers.get("content-type", "").lower()
            is_events = _EVENT_STREAM.match(start) or (
                is_labelled and not start.startswith(_DOCUMENT)
            )
            cut = self._events if is_events else self._lines
            async with aclosing(cut(_after(start, texts))) as chunks:
                async for chunk in chunks:
                    self._unused = 0
                    yield chunk

    async def _texts(self) -> AsyncGenerator[str, None]:
        decoder = codecs.getincrementaldecoder("utf-8-sig")("replace")
        async for data in self._response.aiter_bytes():
            self._total += len(data)
            self._unused += len(data)
            if self._unused > LONGEST_EVENT:
                raise Excess(f"{LONGEST_EVENT // 10**6} MB without completing an event")
            if self._total > LONGEST_STREAM:
                raise Excess(f"{LONGEST_STREAM // 10**6} MB")
            yield decoder.decode(data)
        self._is_over = True

    async def _events(self, texts: AsyncIterator[str]) -> AsyncGenerator[str, None]:
        async def ended() -> AsyncIterator[bytes]:
            async for text in texts:
                yield text.encode()
            yield b"\n\n"  # some servers leave out the last blank line

        labelled = httpx.Response(
            200, headers={"content-type": "text/event-stream; charset=utf-8"}, content=ended()
        )
        async with aclosing(EventSource(labelled).aiter_sse()) as events:
            async for event in events:
                data = event.data.strip()
                if data.startswith(DONE):
                    yield DONE
                elif not data or _KEEP_ALIVE.fullmatch(event.event) or _KEEP_ALIVE.fullmatch(data):
                    yield "null"
                elif "\n" in data and _is_json(data.partition("\n")[0]):
                    for line in data.split("\n"):  # it left out the blank lines between events
                        yield line or "null"
                elif not self._is_over or _is_json(data):  # or else it broke off in this event
                    yield data

    async def _lines(self, texts: AsyncIterator[str]) -> AsyncGenerator[str, None]:
        """If the first line is no JSON by itself, the body is one document."""
        rest: list[str] = []
        has_lines: bool | None = None
        async for text in texts:
            rest.append(text)
            if has_lines is False or "\n" not in text:
                continue
            *lines, last = "".join(rest).split("\n")  # splitlines would split at U+2028
            if has_lines := has_lines or _is_json(lines[0]):
                rest = [last]
                for line in lines:
                    yield line.strip() or "null"
        last = "".join(rest)
        if last.strip() and (not has_lines or _is_json(last)):
            yield last


async def _after(start: str, texts: AsyncIterator[str]) -> AsyncIterator[str]:
    yield start
    async for text in texts:
        yield text


def parsed(text: str) -> Any:
    """Raises ValueError for what is no JSON, and Excess for what is nested too deep to work on."""
    try:
        value = _DECODER.decode(text)
    except RecursionError:
        pass
    else:
        if text.count("[") + text.count("{") <= DEEPEST or not _is_too_deep(value):
            return value
    raise Excess(f"{DEEPEST} levels of nesting in an event")


def _is_too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(DEEPEST):
        inner = (each.values() if isinstance(each, dict) else each for each in level)
        level = [item for items in inner for item in items if isinstance(item, dict | list)]
    return bool(level)


def _is_json(text: str) -> bool:
    try:
        parsed(text)
    except ValueError:
        return False
    return True


def _integer(digits: str) -> int | float:
    return int(digits) if len(digits) <= _MOST_DIGITS else float(digits)


_DECODER = json.JSONDecoder(parse_int=_integer, strict=False)
