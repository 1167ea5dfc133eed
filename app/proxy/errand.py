"""One request's dealings with the relay, which lives on another thread than HTTP does."""

import asyncio
from collections.abc import Callable, Coroutine, Mapping
from typing import Any, TypeVar

from .relay import Call, Relay

T = TypeVar("T")


class Errand:
    """The relay's `loop` does these in the order in which they are asked for."""

    def __init__(self, relay: Relay, loop: asyncio.AbstractEventLoop) -> None:
        self._relay, self._loop = relay, loop
        self._call: Call | None = None

    @property
    def is_reviewing(self) -> bool:
        return self._relay.is_reviewing

    async def prepare(
        self, protocol: str, headers: Mapping[str, str], body: bytes, is_aside: bool
    ) -> bytes:
        async def prepared() -> bytes:
            self._call = await self._relay.prepare(protocol, headers, body, is_aside=is_aside)
            return self._call.body

        return await self._ask(prepared())

    async def mended(self, status: int, error: bytes) -> bytes | None:
        async def mended() -> bytes | None:
            return self._call.mended(status, error) if self._call else None

        return await self._ask(mended())

    def feed(self, chunk: bytes) -> None:
        self._loop.call_soon_threadsafe(self._record, lambda call: call.feed(chunk))

    def finish(self, status: int | None) -> None:
        """Only the first counts."""

        def finish(call: Call) -> None:
            self._call = None
            call.finish(status)

        self._loop.call_soon_threadsafe(self._record, finish)

    def notice(self, text: str) -> None:
        self._loop.call_soon_threadsafe(self._relay.notice, text)

    async def _ask(self, work: Coroutine[Any, Any, T]) -> T:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._loop))

    def _record(self, step: Callable[[Call], None]) -> None:
        try:
            if self._call:
                step(self._call)
        except Exception as error:  # the loop would print it over the screen
            self._relay.notice(f"A reply could not be recorded ({type(error).__name__}).")
