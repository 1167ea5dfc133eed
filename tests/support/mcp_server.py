"""A real MCP server: on stdio, or with `http` on a loopback port, which it prints."""

import asyncio
import os
import socket
import sys
from pathlib import Path

from mcp import types
from mcp.server.mcpserver import MCPServer

TOKEN = "plain-words-as-a-token"
server = MCPServer("sample")


@server.tool()
def echo(text: str, times: int | None = None) -> str:
    """Says it again."""
    return text * (times or 1)


@server.tool(name="show.env")
def environment() -> str:
    return f"{os.getpid()} {os.getcwd()} {dict(os.environ)}"


@server.tool()
def mixed() -> types.CallToolResult:
    note = types.TextResourceContents(uri="note://a", text="a note")
    content = [
        types.ImageContent(data="AAAA", mime_type="image/png"),
        types.EmbeddedResource(resource=note),
        types.ResourceLink(name="b", uri="note://b"),
    ]
    return types.CallToolResult(content=content, structured_content={"sum": 3})


@server.tool()
def fail() -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text="no such row")], is_error=True)


@server.tool()
def die() -> str:
    print("\x1b[31mout of cheese\x1b[0m", file=sys.stderr, flush=True)
    os._exit(7)


@server.tool()
async def hang(mark: str) -> str:
    Path(mark).write_text(str(os.getpid()))
    await asyncio.sleep(60)
    return "late"


def serve_http():
    import uvicorn
    from starlette.responses import Response

    app = server.streamable_http_app()

    async def guarded(scope, receive, send):
        known = (b"authorization", f"Bearer {TOKEN}".encode()) in scope.get("headers", ())
        await (app if known or scope["type"] != "http" else Response("", 401))(scope, receive, send)

    listening = socket.create_server(("127.0.0.1", 0))
    print(listening.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(guarded, log_level="critical")).run([listening])


if __name__ == "__main__":
    if sys.argv[1:] == ["http"]:
        serve_http()
    else:
        print("noise \x1b]0;title\x07", file=sys.stderr)
        print("not JSON", flush=True)
        server.run()
