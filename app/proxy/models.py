"""The upstream's models, by the names that requests give. It is never asked about them."""

import asyncio

from msgspec.structs import replace

from foldchat.folding.budget import Limits

from ..providers.catalog import Target
from ..providers.facts.lookup import in_price_table
from ..providers.replies import ASSUMED, ModelInfo
from ..session.model import ASSUMED_HOSTED_WINDOW, Model
from ..session.services import Services
from ..usage.calibration import Calibration, Size


class AgentModel(Model):
    room = 0  # what the agent asks to be kept for a reply
    squeezed = 0  # the window while a request that had too many bytes is planned again

    @property
    def window(self) -> tuple[int, str]:
        """No agent's instructions would fit what is assumed of a small server."""
        size, source = super().window
        return self.squeezed or (ASSUMED_HOSTED_WINDOW if source == ASSUMED else size), source

    def take(self, listed: ModelInfo, room: int) -> None:
        """Comes before each call."""
        self.room = room or self.room
        self.forget_stale()
        if listed != self.facts.info and (listed.window or listed.prices):
            self.described(listed)
            self.save()

    def limits_for(self, size: Size) -> Limits:
        limits = super().limits_for(size)
        return replace(limits, max_output=self.room or limits.max_output)


class Models:
    def __init__(self, services: Services, upstream: Target) -> None:
        self._services, self._upstream = services, upstream
        self._lookups: dict[str, asyncio.Task[ModelInfo]] = {}

    def new(self, name: str) -> AgentModel:
        """For one chat. Each has its own tools and text, and so its own calibration."""
        services, target = self._services, replace(self._upstream, model=name)
        config, store = services.settings.config, services.chats.database
        model = AgentModel(target, config, services.flags.window, store)
        model.facts = replace(model.facts, calibration=Calibration())
        return model

    def full_name(self, name: str) -> str:
        return f"{self._upstream.provider_name}/{name}"

    def serves(self, full_name: str) -> bool:
        return full_name.startswith(self.full_name(""))

    async def listed(self, name: str) -> ModelInfo:
        """The price table takes a moment to read, once for each model."""
        if name not in self._lookups:
            target = replace(self._upstream, model=name)
            self._lookups[name] = asyncio.create_task(in_price_table(target))
        return await asyncio.shield(self._lookups[name])
