"""`foldchat serve`: stand between a coding agent and its provider."""

import asyncio
import gc
import signal
import sys
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, aclosing, suppress
from functools import partial
from typing import TYPE_CHECKING

import click

from foldchat.folding.policy import PRESETS
from foldchat.widgets.plain.text import one_line

from ..config import SMALLEST_WINDOW
from ..proxy.upstream import Upstream
from ..session.counter import ChildCounter
from ..session.services import Services
from .options import flags
from .output import notice, write

if TYPE_CHECKING:
    from ..proxy.agent_chat import AgentChat
    from ..proxy.relay import Notice, Relay

PORT = 3653  # "fold" on a phone's keys
EXAMPLES = """\b
Examples:
  foldchat serve --upstream anthropic               then: foldchat wrap claude
  foldchat serve --upstream openai --preset full    watch, and fold nothing
  foldchat serve --upstream http://localhost:8080 --window 32000
"""


@click.command("serve", epilog=EXAMPLES)
@click.option(
    "--upstream",
    "name",
    metavar="PROVIDER|URL",
    required=True,
    help="Where requests go: a provider, or the base URL that the agent would be given.",
)
@click.option(
    "--port",
    metavar="N",
    type=click.IntRange(0, 65535),
    default=PORT,
    help=f"The port on 127.0.0.1: {PORT} unless given, and any free one for 0.",
)
@click.option(
    "--window",
    metavar="TOKENS",
    type=click.IntRange(SMALLEST_WINDOW, 10**9),
    help="The context window.",
)
@click.option(
    "--preset",
    metavar="NAME",
    type=click.Choice(PRESETS, False),
    help=f"One of {', '.join(PRESETS)}.",
)
def command(name: str, port: int, window: int | None, preset: str | None) -> None:
    """See, edit and fold what a coding agent sends.

    On a terminal it opens the app. Otherwise it prints a line for each call.
    """
    from ..proxy.relay import Relay
    from ..proxy.server import serving

    given = flags()
    given.window, given.preset = window or given.window, preset or given.preset
    services = Services.open(given)
    upstream = Upstream.named(name, services.settings.providers)
    relay = Relay(services, upstream.target)
    if sys.stdin and sys.stdin.isatty() and sys.stdout.isatty():
        from ..tui.launch import inspect

        services.counter = ChildCounter()
        inspect(relay, upstream, port)
    else:
        asyncio.run(_print_calls(relay, partial(serving, relay, upstream, port), upstream.name))


async def _print_calls(
    relay: "Relay", serving: Callable[[], AbstractAsyncContextManager[str]], upstream: str
) -> None:
    stopped = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopped.set)
    relay.watchers.append(_print)
    relay.services.counter.count("ready")  # so that no call waits for the vocabulary
    gc.freeze()  # nor for a collection to go through all that was imported
    async with aclosing(relay.services), serving() as url:
        notice(f"Serving on {url}, for {upstream}. Start an agent with `foldchat wrap AGENT`.")
        await stopped.wait()


def _print(chat: "AgentChat | None", said: "Notice") -> None:
    """A call's line goes to stdout, and what else there is to say to stderr."""
    whose = f"{chat.file.name}: " if chat else ""
    line = one_line(f"{time.strftime('%H:%M:%S')} {whose}{said.text}")
    if said.text:
        with suppress(OSError):  # the agents go on when the reader has left
            (write if said.kind in ("done", "passed", "refused") else notice)(line)
