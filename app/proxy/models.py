"""The upstream's models, by the names that requests give. It is never asked about them."""

import asyncio

from msgspec.structs import replace

from foldchat.folding.budget import Limits

from ..providers.catalog import Target
from ..providers.facts.lookup import in_price_table
from ..providers.replies import ASSUMED
from ..session.model import ASSUMED_HOSTED_WINDOW, Model
from ..session.services import Services
from ..usage.calibration import Size


class AgentModel(Model):
    room = 0  # what the agent asks to be kept for a reply

    @property
    def window(self) -> tuple[int, str]:
        """No agent's instructions would fit what is assumed of a small server."""
        size, source = super().window
        return ASSUMED_HOSTED_WINDOW if source == ASSUMED else size, source

    def limits_for(self, size: Size) -> Limits:
        limits = super().limits_for(size)
        return replace(limits, max_output=self.room or limits.max_output)


class Models:
    def __init__(self, services: Services, upstream: Target) -> None:
        self._services, self._upstream = services, upstream
        self._known: dict[str, AgentModel] = {}
        self._lookups: dict[str, asyncio.Task[None]] = {}

    def named(self, name: str) -> AgentModel:
        if name not in self._known:
            services, target = self._services, replace(self._upstream, model=name)
            config, store = services.settings.config, services.chats.database
            self._known[name] = AgentModel(target, config, services.flags.window, store)
        return self._known[name]

    def serves(self, full_name: str) -> bool:
        return full_name.startswith(f"{self._upstream.provider_name}/")

    async def prepare(self, name: str, room: int) -> None:
        """The price table takes a moment to read, once for each model."""
        model = self.named(name)
        model.forget_stale()
        if name not in self._lookups:
            self._lookups[name] = asyncio.create_task(self._look_up(model))
        await asyncio.shield(self._lookups[name])
        model.room = room or model.room

    async def _look_up(self, model: Model) -> None:
        if not model.is_described:
            model.described(await in_price_table(model.target))
