"""The demo: a scripted model and a store in memory, around the real engine."""

import asyncio
import json
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from importlib.resources import files
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from foldchat.folding.log.events import Called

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
from .demo_run import ToolRun

WINDOW = 16_000
# The script is a short chat, which the default sizes would leave almost alone. Its window is larger
# because digests take a share of that, and the first task's must last until the final question.
SCRIPT_SIZES = {"working_size": 5_000, "code_tokens": 600}
SCRIPT_WINDOW = 32_000
PRICES = Prices(input=3, cached=0.3, cache_write=3, output=15)  # an example
MODEL = Target("demo", Provider(), "scripted")
UNSCRIPTED = (
    "The demo's replies are scripted, and this message is not in the script. The engine did tag "
    "and plan it for real: `/inspect` shows what a model would have been sent."
)
PIECE, PIECE_SECONDS = 36, 0.03


def script() -> list[tuple[str, str]]:
    """Each message of the user's, with its reply."""
    recorded = json.loads((files(__package__) / "data/demo.json").read_bytes())
    texts = [message["content"] for message in recorded["messages"]]
    return list(zip(texts[::2], texts[1::2], strict=True))


def recap(calls: Sequence[Called]) -> list[tuple[str, str]]:
    """What folding saved and what it cost, from the totals that the meter shows."""
    totals, last = Totals.of(calls), calls[-1]
    misses = sum(now.expected_cached < before.estimate for before, now in pairwise(calls))
    missed = "1 cache miss" if misses == 1 else f"{misses} cache misses"
    share = percent(totals.saved_share)
    paid, full = money(totals.cost), money(totals.cost + totals.saved_cost)
    verdict = ": too short a chat to pay" if totals.saved_cost < 0 else ""
    return [
        ("Last request", f"~{last.estimate:,} tokens, where full history is ~{last.full:,}"),
        (
            "All input",
            f"~{totals.full - totals.saved:,} tokens, not ~{totals.full:,}: {share} less",
        ),
        (
            "It took",
            f"~{totals.hidden_input + totals.hidden_output:,} tokens of hidden lines, and {missed}",
        ),
        ("Whole bill", f"~{paid} against ~{full} at example prices{verdict}"),
    ]


class ScriptedClient(Client):
    """Contacts nothing. With `hurried`, the rest of a reply comes at once."""

    def __init__(self, turns: Sequence[tuple[str, str]]) -> None:
        super().__init__()
        self.turns, self.hurried = turns, False
        self.run: ToolRun | None = None

    async def warm(self, target: Target) -> None:
        pass

    async def describe(self, target: Target) -> ModelInfo:
        return ModelInfo(WINDOW, "the demo", PRICES)

    async def models(self, target: Target) -> list[str]:
        return [MODEL.model]

    async def stream(
        self, target: Target, body: bytes, is_current: Callable[[], bool] = lambda: True
    ) -> AsyncGenerator[Event, None]:
        asked = json.loads(body)["messages"][-1]["content"]
        reply = next((said for text, said in self.turns if asked.endswith(text)), UNSCRIPTED)
        reply, calls = (self.run and self.run.reply()) or (reply, ())
        for start in range(0, len(reply), PIECE):
            if not self.hurried:
                await asyncio.sleep(PIECE_SECONDS)
            yield Text(reply[start : start + PIECE])
        yield Finished("stop", calls=calls)


class _DemoConfig(ConfigFile):
    """Of the user's settings, only the theme and keys. Changes last until the demo ends."""

    def __init__(self, real: ConfigFile, sizes: Mapping[str, int]) -> None:
        self.path, self.providers, self.notice = real.path, {}, ""
        theme, keys = real.config.theme, real.config.keys
        self.config = Config(theme=theme, keys=keys, max_output=2_000, folding=dict(sizes))

    def reload(self) -> bool:
        return False

    def save(self, *table: str, **values: str | int | None) -> None:
        given = {name: value for name, value in values.items() if value is not None}
        self.config = replace(self.config, **given)


class _DemoServices(Services):
    started_in = Path()

    @property
    def save_folder(self) -> Path:
        """The tool run moves `folder` to one that is deleted when the demo ends."""
        return self.started_in

    def _target(self, name: str | None) -> Target:
        return MODEL


def demo_session(real: Services, client: ScriptedClient) -> Session:
    """A client with no script is for a recorded chat, which keeps its preset's sizes."""
    window, sizes = (SCRIPT_WINDOW, SCRIPT_SIZES) if client.turns else (WINDOW, {})
    flags = Flags(window=real.flags.window or window, preset=real.flags.preset)
    settings, chats = _DemoConfig(real.settings, sizes), Chats(Database(None))
    services = _DemoServices(flags, settings, chats, real.counter, real.folder)
    services.client, services.started_in = client, real.folder
    # Not a scratch session: commands such as /rename look for the chat in the services' store.
    return Session(services, chats.open(chats.create("demo", "The demo").name))
