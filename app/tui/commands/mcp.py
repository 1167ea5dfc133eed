"""The command that lists the MCP servers."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from foldchat.folding.log.codec import encode
from foldchat.widgets.controls.listing import Option
from foldchat.widgets.plain.text import one_line, plural, short

from ...session.session import Session
from ..dialogs import choose
from .context import ChatContext
from .table import Group

if TYPE_CHECKING:
    from ...workspace.mcp.servers import Servers

command = Group("This project")


@command("mcp", "List the MCP servers, their tools and what they cost")
async def mcp(ui: ChatContext) -> str:
    session, settings = ui.session, ui.session.services.settings
    if not settings.config.mcp:
        return f"There is no MCP server. Add one as [mcp.NAME] in {settings.path}."
    if session.tools == "off":
        names = one_line(", ".join(settings.config.mcp))
        return f"Tools are off, so no MCP server is used. /tools read starts {names}."
    await ui.counts_ready.wait()
    if not (servers := session.services.servers):
        return "The MCP servers are starting."
    faults = (s.said(fault) for s in servers.named.values() if (fault := servers.fault(s)))
    text = "\n".join([*faults, "Tokens are for each request. Enter restarts that server."])
    chosen = await choose(ui.app, "MCP servers", list(_rows(session, servers)), text)
    if (name := (chosen or "").partition("\n")[0]) not in servers.named:
        return ""
    servers.drop(name)
    ui.prepare_model()
    return f"Restarting {one_line(name)}."


def _rows(session: Session, servers: "Servers") -> Iterator[Option]:
    """The servers come first, so that all of them are in view."""
    setup, tools = session.setup, list[Option]()
    for name, server in sorted(servers.named.items()):
        specs = servers.of(server)
        sizes = [round(setup.count(encode(spec).decode()) * setup.limits.ratio) for spec in specs]
        state = "failed" if server.problem else "ready" if server.settled.is_set() else "starting"
        facts = f"{state} · {plural(len(specs), 'tool')}"
        yield Option(name, one_line(name), facts, f"{short(sum(sizes))} tokens")
        for spec, size in zip(specs, sizes, strict=True):
            about = one_line(spec.description)
            tools.append(Option(f"{name}\n{spec.name}", spec.name, about, short(size)))
    yield from tools
