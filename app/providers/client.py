"""The one door to every model. Nothing is imported, built or contacted until it is needed."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from typing import TYPE_CHECKING

from msgspec.structs import replace

from .builtin import local
from .catalog import Provider, Target
from .facts import lookup
from .replies import FREE, Event, ModelInfo, ProviderError
from .transport import flow
from .transport.faults import stalled

if TYPE_CHECKING:
    from .transport.remote import Remote

# Keep-alives show that a server is there, but must not hold a call open for ever.
_KEEP_ALIVE_FACTOR = 3
_OLLAMA_HOSTED = (":cloud", "-cloud")


class Client:
    def __init__(
        self, first_wait: float = 1.0, hold_key: Callable[[str], None] = lambda key: None
    ) -> None:
        """Retries wait `first_wait` seconds, then double it, unless the server names a time.

        `hold_key` is given each key as it is found.
        """
        self._first_wait, self._hold_key = first_wait, hold_key
        self._remotes: list[tuple[Provider, Remote]] = []
        self._local = local.Local()
        self._building = asyncio.Lock()

    async def warm(self, target: Target) -> None:
        """Does the slow part of a first call ahead of time. Any failure is left for that call."""
        with suppress(ProviderError):
            await self._backend(target)

    async def stream(
        self, target: Target, body: bytes, is_current: Callable[[], bool] = lambda: True
    ) -> AsyncGenerator[Event, None]:
        """Sends `body` unchanged. Ends with `Finished`, or raises a `ProviderError`."""
        backend = await self._backend(target)
        events = flow.retried(lambda: backend.stream(target, body), self._first_wait, is_current)
        events = flow.checked(flow.set_apart(events), target.provider_name)
        patience = target.provider.stall_seconds * _KEEP_ALIVE_FACTOR
        try:
            async with aclosing(flow.batched(events, patience)) as batches:
                async for event in batches:
                    yield event
        except TimeoutError:
            raise stalled(target, patience) from None

    async def describe(self, target: Target) -> ModelInfo:
        """Asks the server, then the price table. What neither knows is None."""
        if target.provider.protocol == "local":
            return await local.describe(target)
        info = ModelInfo()
        with suppress(ProviderError):
            info = await lookup.describe(await self._remote(target), target)
        if target.provider.free and not target.model.endswith(_OLLAMA_HOSTED):
            return replace(info, prices=FREE)
        if info.window and info.prices:
            return info
        listed = await lookup.in_price_table(target)
        if not info.window:
            info = replace(info, window=listed.window, window_source=listed.window_source)
        return replace(info, prices=info.prices or listed.prices)

    async def instead_of(self, target: Target) -> list[str]:
        """What the server offers, if it lists models and the target is not among them."""
        if target.provider.protocol != "local":
            with suppress(ProviderError):
                return await lookup.instead_of(await self._remote(target), target)
        return []

    async def models(self, target: Target) -> list[str]:
        """The bare names that the target's provider offers."""
        if target.provider.protocol == "local":
            return list(local.OFFERED)
        return await lookup.models(await self._remote(target), target)

    async def aclose(self) -> None:
        await self._local.aclose()
        while self._remotes:
            await self._remotes.pop()[1].aclose()

    async def _backend(self, target: Target) -> "Remote | local.Local":
        return self._local if target.provider.protocol == "local" else await self._remote(target)

    async def _remote(self, target: Target) -> "Remote":
        if target.problem:
            raise ProviderError(target.problem)
        async with self._building:
            for provider, remote in self._remotes:
                if provider == target.provider:
                    return remote
            remote = await asyncio.to_thread(_build_remote, target, self._hold_key)
            self._remotes.append((target.provider, remote))
            return remote


def _build_remote(target: Target, hold_key: Callable[[str], None]) -> "Remote":
    from .transport.remote import Remote

    return Remote(target, hold_key)
