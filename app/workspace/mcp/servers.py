"""All the servers of one run, and the tools that they offer together."""

import asyncio
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from foldchat.folding.prompt.segments import ToolSpec

from ..gate.gate import Gate
from .definitions import names_for, spec_for
from .server import Server
from .settings import Settings

MOST_TOOLS = 120  # with our own, within the 128 that OpenAI takes


class Offer(NamedTuple):
    server: Server
    tool: str  # the server's own name for it
    spec: ToolSpec


class Servers:
    """`home` is the folder that they start in."""

    def __init__(self, home: Path) -> None:
        self.named: dict[str, Server] = {}
        self.offers: dict[str, Offer] = {}  # by the name that the model calls
        self._home, self._offering = home, list[Server]()
        self._leaving: list[asyncio.Task[None]] = []

    async def start(
        self, wanted: Mapping[str, Settings], gate: Gate, status: Callable[[str], None]
    ) -> list[str]:
        """Follows the config, and waits for each server. Answers with what is newly wrong."""
        for name in [n for n, server in self.named.items() if server.settings != wanted.get(n)]:
            self.drop(name)
        for name in sorted(wanted.keys() - self.named.keys()):
            self.named[name] = Server(name, wanted[name], self._home, gate)
        while slow := [server for server in self.named.values() if not server.settled.is_set()]:
            status(slow[0].said("is starting"))
            await slow[0].settled.wait()
        servers = [server for _, server in sorted(self.named.items())]
        if servers != self._offering:
            self._offering, self.offers = servers, _offers(servers)
        news = [server for server in servers if not server.is_told]
        for server in news:
            server.is_told = True
        return [server.said(fault) for server in news if (fault := self.fault(server))]

    def of(self, server: Server) -> list[ToolSpec]:
        return [offer.spec for offer in self.offers.values() if offer.server is server]

    def fault(self, server: Server) -> str:
        if server.problem:
            return server.problem
        if unknown := [name for name in server.settings.tools or () if name not in server.tools]:
            return f"has no tool {unknown[0]!r}"
        if over := len(_chosen(server)) - len(self.of(server)):
            return f"has {over} tools past the limit of {MOST_TOOLS}. Choose some with `tools`"
        return ""

    def drop(self, name: str) -> None:
        """The next `start` starts it anew, if the config still has it."""
        self._leaving.append(asyncio.create_task(self.named.pop(name).close()))

    async def aclose(self) -> None:
        for name in list(self.named):
            self.drop(name)
        await asyncio.gather(*self._leaving)


def _chosen(server: Server) -> list[str]:
    only = server.settings.tools
    return sorted(tool for tool in server.tools if only is None or tool in only)


def _offers(servers: list[Server]) -> dict[str, Offer]:
    """In an order that depends on neither who started first, nor how each lists its tools."""
    found = [(server, tool) for server in servers for tool in _chosen(server)][:MOST_TOOLS]
    names = names_for((server.name, tool) for server, tool in found)
    named = ((names[server.name, tool], server, tool) for server, tool in found)
    return {name: Offer(s, tool, spec_for(name, *s.tools[tool])) for name, s, tool in named}
