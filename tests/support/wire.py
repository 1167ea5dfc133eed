"""An upstream on loopback that records what it gets, and answers as a test tells it to."""

import asyncio
from contextlib import asynccontextmanager
from typing import NamedTuple

from aiohttp import web

EVENTS = {"content-type": "text/event-stream"}


class Seen(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes


class Mock:
    """`answers` holds responses, or functions from a request to one. Then it answers `{}`."""

    def __init__(self):
        self.url, self.seen, self.answers = "", [], []
        self.hung_up = asyncio.Event()

    async def answer(self, request):
        headers = {name.lower(): value for name, value in request.headers.items()}
        body = await request.content.read()
        self.seen.append(Seen(request.method, request.raw_path, headers, body))
        answer = self.answers.pop(0) if self.answers else web.json_response({})
        try:
            return await answer(request) if callable(answer) else answer
        except asyncio.CancelledError:
            self.hung_up.set()
            raise


@asynccontextmanager
async def mock_upstream():
    mock = Mock()
    server = web.Server(mock.answer, handler_cancellation=True, auto_decompress=False)
    runner = web.ServerRunner(server, shutdown_timeout=0.01)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    mock.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    try:
        yield mock
    finally:
        await runner.cleanup()


def streamed(*steps, headers=EVENTS):
    """An answer that writes each of the bytes, waits for each event, and breaks off at a None."""

    async def answer(request):
        response = web.StreamResponse(headers=headers)
        await response.prepare(request)
        for step in steps:
            if step is None:
                request.transport.close()
            else:
                await (response.write(step) if isinstance(step, bytes) else step.wait())
        return response

    return answer
