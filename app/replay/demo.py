"""The demo: a scripted model and a store in memory, around the real engine."""

import asyncio
import json
from collections.abc import AsyncGenerator, Callable, Sequence
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from foldchat.folding.log.events import Called, ToolCall

from ..config import Config, ConfigFile
from ..providers.catalog import Provider, Target
from ..providers.client import Client
from ..providers.replies import Event, Finished, ModelInfo, Prices, Text
from ..session.services import Flags, Services
from ..session.session import Session
from ..store.chats import Chats
from ..store.database import Database
from ..usage.accounts import Totals, money
from ..usage.statistics import percent
from .demo_story import Step

WINDOW = 200_000
PRICES = Prices(input=3, cached=0.3, cache_write=3, output=15)  # an example
MODEL = Target("demo", Provider(), "scripted")
UNSCRIPTED = (
    "The demo's replies are scripted, and this message is not in the script. The engine did tag "
    "and plan it for real: `/inspect` shows what a model would have been sent."
)
PIECE, PIECE_SECONDS = 24, 0.03


def figures(calls: Sequence[Called]) -> dict[str, str]:
    """What a caption may quote, from the totals that the meter shows."""
    if not calls:
        return {}
    totals = Totals.of(calls)
    return {
        "sent": f"~{calls[-1].estimate:,}",
        "full": f"~{calls[-1].full:,}",
        "calls": str(totals.calls),
        "saved": percent(totals.bill_saved),
        "paid": money(totals.cost),
        "unfolded": money(totals.cost + totals.saved_cost),
    }


class ScriptedClient(Client):
    """Contacts nothing. While it `is_scripted`, a request waits to be given its `reply`."""

    def __init__(self) -> None:
        super().__init__()
        self.is_scripted = False
        self.reply: asyncio.Future[Step] | None = None
        self._ids = count(1)

    @property
    def is_waiting(self) -> bool:
        return self.reply is not None and not self.reply.done()

    async def warm(self, target: Target) -> None:
        pass

    async def describe(self, target: Target) -> ModelInfo:
        return ModelInfo(WINDOW, "the demo", PRICES)

    async def models(self, target: Target) -> list[str]:
        return [MODEL.model]

    async def stream(
        self, target: Target, body: bytes, is_current: Callable[[], bool] = lambda: True
    ) -> AsyncGenerator[Event, None]:
        step = Step(UNSCRIPTED)
        if self.is_scripted:
            self.reply = asyncio.get_running_loop().create_future()
            step = await self.reply
            self.is_scripted = bool(step.calls)
        for start in range(0, len(step.text), PIECE):
            await asyncio.sleep(PIECE_SECONDS)
            yield Text(step.text[start : start + PIECE])
        calls = (ToolCall(f"call_{next(self._ids)}", n, json.dumps(a)) for n, a in step.calls)
        yield Finished("stop", calls=tuple(calls))


class _DemoConfig(ConfigFile):
    """Of the user's settings, only the theme and keys. Changes last until the demo ends."""

    def __init__(self, real: ConfigFile) -> None:
        self.path, self.providers, self.notice = real.path, {}, ""
        theme, keys = real.config.theme, real.config.keys
        self.config = Config(theme=theme, keys=keys, max_output=2_000)

    def reload(self) -> bool:
        return False

    def save(self, *table: str, **values: str | int | list[str] | None) -> None:
        given = {name: value for name, value in values.items() if value is not None}
        self.config = replace(self.config, **given)


class _DemoServices(Services):
    started_in = Path()

    @property
    def save_folder(self) -> Path:
        """The story's `folder` is deleted when the demo ends."""
        return self.started_in

    def _target(self, name: str | None) -> Target:
        return MODEL


def demo_session(real: Services, client: ScriptedClient, folder: Path) -> Session:
    flags = Flags(window=real.flags.window, preset=real.flags.preset)
    settings, chats = _DemoConfig(real.settings), Chats(Database(None))
    services = _DemoServices(flags, settings, chats, real.counter, folder)
    services.client, services.started_in = client, real.folder
    # Not a scratch session: commands such as /rename look for the chat in the services' store.
    return Session(services, chats.open(chats.create("demo", "The demo").name))
