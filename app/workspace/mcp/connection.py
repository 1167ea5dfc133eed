"""Talking to one server through the SDK, which is slow to import."""

import json
import logging
import os
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any, TextIO

import httpx2
from mcp import Client, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client

from ...errors import FoldchatError
from ..commands import keeper
from ..gate.gate import Gate
from .settings import Settings, expanded

# The SDK logs what a server sent, raw, and with no handler that goes to the terminal.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


class Connection:
    def __init__(self, client: Client) -> None:
        self._client = client

    async def tools(self) -> dict[str, tuple[str, dict[str, Any]]]:
        """The description and the schema of each."""
        found: dict[str, tuple[str, dict[str, Any]]] = {}
        cursor = None
        while self._client.server_capabilities.tools:
            page = await self._client.list_tools(cursor=cursor)
            found |= {t.name: (t.description or t.title or "", t.input_schema) for t in page.tools}
            if not (cursor := page.next_cursor):
                break
        return found

    async def call(self, tool: str, arguments: dict[str, Any]) -> tuple[str, bool]:
        """The result as text, and whether it is an error."""
        result = await self._client.call_tool(tool, arguments)
        texts = list(map(_text_of, result.content))
        # A server that gives both says the same thing twice.
        has_text = any(isinstance(each, types.TextContent) for each in result.content)
        if result.structured_content is not None and not has_text:
            texts.append(json.dumps(result.structured_content, ensure_ascii=False))
        return "\n".join(texts), result.is_error


@asynccontextmanager
async def connected(
    server: Settings, home: Path, gate: Gate, stderr: TextIO
) -> AsyncIterator[Connection]:
    async def refuse(response: httpx2.Response) -> None:
        """The SDK would tell only of "an error response"."""
        if response.status_code in (401, 403) and response.request.method == "POST":
            raise FoldchatError(f"it answered HTTP {response.status_code}, so check its `headers`")

    async with AsyncExitStack() as stack:
        if server.url:
            headers = {name: expanded(value).strip() for name, value in server.headers.items()}
            http = httpx2.AsyncClient(
                headers=headers, timeout=None, event_hooks={"response": [refuse]}
            )
            await stack.enter_async_context(http)
            transport = streamable_http_client(expanded(server.url), http_client=http)
        else:
            transport = stdio_client(_process(server, home, gate), stderr)
        client = Client(transport, validate_tool_results=False)
        yield Connection(await stack.enter_async_context(client))


def is_hang_up(error: BaseException) -> bool:
    """The SDK reports a session that an HTTP server has forgotten as an invalid request."""
    return getattr(error, "code", None) in (types.CONNECTION_CLOSED, types.INVALID_REQUEST)


def _process(server: Settings, home: Path, gate: Gate) -> StdioServerParameters:
    """Not started in the project, where `npx` or `python -m` would run the project's own code."""

    def word(text: str) -> str:
        return str(gate.folder.resolve()) if text == "." else os.path.expanduser(expanded(text))

    env = {name: expanded(value) for name, value in server.env.items()}
    if own := [name for name, value in env.items() if gate.has_own_key(value)]:
        raise FoldchatError(f"its {own[0]} holds one of foldchat's own keys. Give it another key")
    kept = [keeper.__file__, str(os.getpid()), *map(word, [server.command, *server.args])]
    return StdioServerParameters(
        command=sys.executable, args=["-E", "-P", *kept], env=env, cwd=home / word(server.cwd)
    )


def _text_of(content: types.ContentBlock) -> str:
    match content:
        case types.TextContent():
            return content.text
        case types.ResourceLink():
            about = f" {content.description}" if content.description else ""
            return f"[link to {content.name}: {content.uri}]{about}"
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return f"[{resource.uri}]\n{resource.text}"
        case types.EmbeddedResource(resource=types.BlobResourceContents() as blob):
            return _left_out(str(blob.uri), blob.blob)
        case types.ImageContent() | types.AudioContent():
            return _left_out(content.mime_type, content.data)
    return ""


def _left_out(what: str, base64: str) -> str:
    return f"[{what}, {len(base64.rstrip('=')) * 3 // 4:,} bytes: left out, since it is not text]"
