"""Listening on loopback, for agents and for nothing else.

HTTP has a thread of its own, so that no reply's chunk waits for a fold or for the screen.
"""

import asyncio
import errno
import gc
import logging
import re
import sys
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, closing
from functools import partial
from http.cookiejar import DefaultCookiePolicy
from typing import Any
from urllib.parse import urlsplit

from aiohttp import web

from ..errors import FoldchatError
from ..providers.transport.remote import http_client
from .errand import Errand
from .error_forms import error_response
from .exchange import Exchange
from .relay import Relay
from .running import Serving, announced
from .upstream import Upstream

ADDRESS = "127.0.0.1"
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
_LONGEST_HEADER = 2**16  # a login's token can be long
# The library's messages quote requests, with their keys, and would spoil the screen.
_SILENT = logging.Logger(__name__, logging.CRITICAL + 1)


@asynccontextmanager
async def serving(relay: Relay, upstream: Upstream, port: int) -> AsyncIterator[str]:
    """Yields the URL that it listens at. Port 0 is any free one."""
    target = urlsplit(upstream.provider.base_url)
    if target.port == port and _OWN_HOST.fullmatch(target.netloc):
        raise FoldchatError("--upstream is foldchat's own address. Give the provider's.")

    loop, listening, stopping = asyncio.get_running_loop(), Future[str](), Future[None]()

    async def serve() -> None:
        async with _listening(partial(Errand, relay, loop), upstream, port) as url:
            listening.set_result(url)
            await asyncio.wrap_future(stopping)

    sys.setswitchinterval(0.0005)  # a chunk waits this long for the interpreter, a few times
    gc.set_threshold(50_000, 3, 3)  # each request makes many objects, and few cycles
    with closing(relay), ThreadPoolExecutor(1) as thread:
        served = loop.run_in_executor(thread, asyncio.run, serve())
        try:
            ready: list[asyncio.Future[Any]] = [served, asyncio.wrap_future(listening)]
            await asyncio.wait(ready, return_when=asyncio.FIRST_COMPLETED)
            if served.done():
                served.result()  # raises why
            yield listening.result()
        finally:
            stopping.set_result(None)
            await served


@asynccontextmanager
async def _listening(
    errand: Callable[[], Errand], upstream: Upstream, port: int
) -> AsyncIterator[str]:
    async def answer(request: web.BaseRequest) -> web.StreamResponse:
        exchange = Exchange(request, errand(), upstream, http)
        if refusal := _refusal(request):
            return error_response(exchange.protocol, *refusal)
        return await exchange.run()

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", answer)
    runner = web.AppRunner(
        app,
        handler_cancellation=True,
        auto_decompress=False,
        read_bufsize=2**22,  # a whole history, without pausing the socket
        access_log=None,
        logger=_SILENT,
        max_field_size=_LONGEST_HEADER,
        max_line_size=_LONGEST_HEADER,
        shutdown_timeout=0.1,
    )
    async with AsyncExitStack() as stack:
        http = await stack.enter_async_context(http_client(upstream.provider))
        http.cookies.jar.set_policy(DefaultCookiePolicy(allowed_domains=[]))
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await _listen(runner, port)
        url = f"http://{ADDRESS}:{runner.addresses[0][1]}"
        protocol = upstream.provider.protocol if upstream.is_named else ""
        with announced(Serving(url, upstream.name, protocol)):
            yield url


async def _listen(runner: web.AppRunner, port: int) -> None:
    try:
        await web.TCPSite(runner, ADDRESS, port).start()
    except OSError as error:
        cause = "is in use" if error.errno == errno.EADDRINUSE else "is not open to you"
        raise FoldchatError(f"Port {port} {cause}. Choose another with --port.") from None


def _refusal(request: web.BaseRequest) -> tuple[int, str] | None:
    """A web page can reach loopback too, even under a name of its own that it points there."""
    headers = request.headers
    if not _OWN_HOST.fullmatch(headers.get("host", "")):
        return 403, f"It answers only to {ADDRESS} and localhost."
    if "origin" in headers or "sec-fetch-site" in headers:  # an image or a link has no Origin
        return 403, "It does not answer web pages."
    if not request.raw_path.startswith("/"):
        return 400, "It is not an HTTP proxy. Make it the agent's base URL."
    if headers.get("upgrade", "").lower() == "websocket":
        return 426, "It takes no WebSockets. Use HTTP."  # at which Codex does
    return None
