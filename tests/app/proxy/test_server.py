"""The proxy's HTTP, between a real client and a real upstream. The relay is a stand-in."""

import asyncio
import gzip
import json
import sys
import zlib
from contextlib import AsyncExitStack
from types import SimpleNamespace

import brotli
import httpx
import pytest
from aiohttp import web

from foldchat.app.errors import FoldchatError
from foldchat.app.proxy import bodies, exchange
from foldchat.app.proxy.relay import Refused
from foldchat.app.proxy.running import running
from foldchat.app.proxy.server import serving
from foldchat.app.proxy.upstream import Upstream
from tests.support.wire import EVENTS, mock_upstream, streamed

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

BODY = b'{ "stream": true, "messages": [] }'
COMPRESS = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "br": lambda data: brotli.compress(data, quality=1),
    "zstd": zstd.compress,
}


class Relay:
    """It is also its own call."""

    def __init__(self):
        self.is_reviewing, self.released, self.finished = False, asyncio.Event(), asyncio.Event()
        self.asked, self.notices, self.fed = [], [], b""
        self.held = asyncio.Future()
        self.folded = self.mend = self.refusal = None

    async def prepare(self, protocol, headers, body, is_aside):
        self.asked.append((protocol, body))
        self.is_aside = is_aside
        if self.is_reviewing:
            self.held.set_result(asyncio.current_task())
            await self.released.wait()
        if self.refusal:
            raise Refused(self.refusal)
        self.body = self.folded or body
        return self

    def mended(self, status, body):
        self.error = status, body
        return self.mend

    def feed(self, chunk):
        self.fed += chunk

    def finish(self, status):
        self.status = status
        self.finished.set()

    def close(self):
        pass

    def notice(self, text):
        self.notices.append(text)


@pytest.fixture
async def wire():
    async with AsyncExitStack() as stack:
        mock, relay = await stack.enter_async_context(mock_upstream()), Relay()
        url = await stack.enter_async_context(serving(relay, Upstream.named(mock.url, {}), 0))
        agent = await stack.enter_async_context(httpx.AsyncClient(base_url=url, verify=False))
        agent.headers.clear()
        yield SimpleNamespace(mock=mock, relay=relay, agent=agent, url=url)


async def raw(wire, head, body=b""):
    """The status that a request gets, written as no client library would."""
    reader, writer = await asyncio.open_connection("127.0.0.1", httpx.URL(wire.url).port)
    writer.write(head.replace("\n", "\r\n").encode() + b"\r\n\r\n" + body)
    line = await asyncio.wait_for(reader.readline(), 5)
    writer.close()
    return int(line.split()[1])


async def test_a_request_goes_on_as_it_came_with_nothing_added(wire, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password mine\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("FOLDCHAT_API_KEY", "mine")
    own = {"x-api-key": "sk-agent", "anthropic-beta": "a,b", "x-folder": "café"}
    hop = {"connection": "x-hop", "x-hop": "1", "proxy-authorization": "Basic eA=="}
    headers = {name: value.encode() for name, value in (own | hop).items()}
    await wire.agent.post("/v1/messages?beta=true&q=a%2Fb+c", content=BODY, headers=headers)
    sent = own | {"host": wire.mock.url[7:], "content-length": str(len(BODY))}
    assert wire.mock.seen == [("POST", "/v1/messages?beta=true&q=a%2Fb+c", sent, BODY)]
    assert wire.relay.asked == [("anthropic", BODY)]


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("GET", "/v1/responses"),
        ("HEAD", "/"),
        ("POST", "/v1/embeddings"),
        ("DELETE", "/v1/models/a%2Fb?x=%26"),
    ],
)
async def test_all_else_is_passed_on(wire, method, path):
    assert (await wire.agent.request(method, path)).status_code == 200
    assert wire.mock.seen[0][:2] == (method, path) and not wire.relay.asked


@pytest.mark.parametrize("path", ["/v1/messages/count_tokens", "/v1/responses/compact"])
async def test_the_relay_sees_what_quotes_a_conversation(wire, path):
    await wire.agent.post(path, content=BODY)
    assert wire.relay.is_aside and wire.mock.seen[0].path == path


async def test_a_reply_keeps_its_status_and_headers_and_is_not_acted_on(wire):
    headers = [("location", "/other"), ("set-cookie", "a=1"), ("set-cookie", "b=2")]
    wire.mock.answers = [web.Response(status=307, headers=headers, body=b"moved")]
    reply = await wire.agent.post("/v1/responses", content=BODY)
    assert (reply.status_code, reply.content) == (307, b"moved")
    assert set(headers) <= set(reply.headers.multi_items())
    wire.agent.cookies.clear()
    await wire.agent.get("/v1/models")
    assert [seen.path for seen in wire.mock.seen] == ["/v1/responses", "/v1/models"]
    assert "cookie" not in wire.mock.seen[1].headers


async def test_chunks_arrive_at_once_and_hanging_up_ends_the_call(wire):
    wire.mock.answers = [streamed(b"data: 1\n\n", asyncio.Event())]
    async with wire.agent.stream("POST", "/v1/messages", content=BODY) as reply:
        assert await anext(reply.aiter_raw()) == b"data: 1\n\n"
    await asyncio.wait_for(wire.mock.hung_up.wait(), 5)
    await asyncio.wait_for(wire.relay.finished.wait(), 5)
    assert wire.relay.status is None


async def test_a_fault_in_recording_spares_the_reply(wire):
    wire.relay.feed = wire.relay.finish = lambda _: 1 / 0
    wire.mock.answers = [streamed(b"data: 1\n\n")]
    assert (await wire.agent.post("/v1/messages", content=BODY)).content == b"data: 1\n\n"
    assert "could not be recorded" in wire.relay.notices[0]


async def test_hanging_up_before_the_reply_ends_the_call(wire):
    async def think(request):
        asking.cancel()
        await asyncio.Event().wait()

    wire.mock.answers = [think]
    asking = asyncio.create_task(wire.agent.post("/v1/messages", content=BODY))
    await asyncio.wait_for(wire.mock.hung_up.wait(), 5)


@pytest.mark.parametrize("encoding", COMPRESS)
async def test_compressed_bodies_are_read_and_pass_unchanged(wire, encoding):
    text = b"data: {}\n\n" * 300_000
    packed, header = COMPRESS[encoding](text), {"content-encoding": encoding}
    wire.mock.answers = [streamed(packed[:9], packed[9:], headers=EVENTS | header)]
    async with wire.agent.stream("POST", "/v1/responses", content=packed, headers=header) as reply:
        assert b"".join([chunk async for chunk in reply.aiter_raw()]) == packed
    assert wire.mock.seen[0].body == packed
    assert wire.relay.asked[0][1] == text and wire.relay.fed == text

    wire.relay.folded = b"folded"
    await wire.agent.post("/v1/responses", content=packed, headers=header)
    assert wire.mock.seen[1].body == b"folded"
    assert "content-encoding" not in wire.mock.seen[1].headers


@pytest.mark.parametrize("encoding", [*COMPRESS, "unheard-of"])
async def test_a_body_that_cannot_be_decompressed_is_left_to_the_relay(wire, encoding):
    await wire.agent.post("/v1/messages", content=BODY, headers={"content-encoding": encoding})
    assert wire.relay.asked[0][1] == wire.mock.seen[0].body == BODY


async def test_too_large_a_body_gets_413_however_it_comes(wire, monkeypatch):
    assert (
        await raw(wire, f"POST /v1/files HTTP/1.1\nHost: localhost\nContent-Length: {2**28}") == 413
    )
    monkeypatch.setattr(bodies, "LARGEST_BODY", 2**20)
    large = b" " * 2**21

    async def chunked():
        yield large

    packed = [(pack(large), {"content-encoding": name}) for name, pack in COMPRESS.items()]
    for content, headers in [(large, {}), (chunked(), {}), *packed]:
        reply = await wire.agent.post("/v1/messages", content=content, headers=headers)
        assert (reply.status_code, reply.json()["error"]["type"]) == (413, "request_too_large")
    assert not wire.mock.seen


async def test_a_stream_that_breaks_does_not_end_cleanly(wire):
    wire.mock.answers = [streamed(b"data: 1\n\n", None)]
    got = b""
    with pytest.raises(httpx.RemoteProtocolError):
        async with wire.agent.stream("POST", "/v1/messages", content=BODY) as reply:
            async for chunk in reply.aiter_raw():
                got += chunk
    await asyncio.wait_for(wire.relay.finished.wait(), 5)
    assert got == b"data: 1\n\n" and wire.relay.status is None
    assert "broke" in wire.relay.notices[0]


@pytest.mark.parametrize("path", ["/v1/messages", "/v1/responses", "/v1/chat/completions"])
async def test_errors_have_the_protocols_form(wire, path):
    async def drop(request):
        request.transport.close()
        return web.Response()

    wire.mock.answers = [drop]
    broken = await wire.agent.post(path, content=BODY)
    wire.relay.refusal = "Something is closed."
    refused = await wire.agent.post(path, content=BODY)
    assert (broken.status_code, refused.status_code) == (502, 400)
    assert refused.json()["error"]["message"] == "foldchat: Something is closed."
    assert broken.json()["error"]["type"] == "api_error"
    assert (broken.json().get("type") == "error") == (path == "/v1/messages")
    assert len(wire.mock.seen) == 1


@pytest.mark.parametrize(("mend", "sent"), [(None, [BODY]), (b"mended", [BODY, b"mended"])])
async def test_a_mended_request_is_tried_once(wire, mend, sent):
    wire.relay.mend = mend
    wire.mock.answers = [
        web.Response(status=400, body=gzip.compress(text), headers={"content-encoding": "gzip"})
        for text in (b"first", b"second")
    ]
    reply = await wire.agent.post("/v1/messages", content=BODY)
    assert [seen.body for seen in wire.mock.seen] == sent
    assert wire.relay.error == (400, b"first")
    assert (reply.status_code, reply.content) == (400, b"second" if mend else b"first")


async def test_the_agent_is_not_told_to_send_a_changed_request_elsewhere(wire):
    wire.relay.folded = b"folded"
    wire.mock.answers = [web.Response(status=307, headers={"location": f"{wire.mock.url}/new"})]
    reply = await wire.agent.post("/v1/messages", content=BODY)
    assert reply.status_code == 502 and "location" not in reply.headers
    assert [seen.body for seen in wire.mock.seen] == [b"folded"]


async def test_a_held_request_is_not_sent_once_its_agent_has_hung_up(wire):
    wire.relay.is_reviewing = True
    asking = asyncio.create_task(wire.agent.post("/v1/messages", content=BODY))
    waiting = await wire.relay.held
    asking.cancel()
    await asyncio.wait([waiting], timeout=5)
    assert waiting.cancelled() and not wire.mock.seen


@pytest.mark.parametrize("ending", ["reply", "error", "page", "refusal"])
async def test_a_long_hold_is_kept_alive_and_ends_in_the_stream(wire, monkeypatch, ending):
    monkeypatch.setattr(exchange, "SILENT_SECONDS", 0)
    busy = {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}
    packed = EVENTS | {"content-encoding": "gzip"}
    wire.mock.answers = {
        "reply": [streamed(gzip.compress(b'data: {"type": "done"}\n\n'), headers=packed)],
        "error": [web.Response(status=529, text=json.dumps(busy, indent=2))],
        "page": [web.Response(status=503, text="<h1>Down</h1>\n\n")],
    }.get(ending, [])
    wire.relay.is_reviewing, wire.relay.refusal = True, ending == "refusal" and "No."
    async with wire.agent.stream("POST", "/v1/messages", content=BODY) as reply:
        lines = reply.aiter_lines()
        assert (await anext(lines)).startswith(":") and not wire.mock.seen
        wire.relay.released.set()
        [data] = [json.loads(line[6:]) async for line in lines if line.startswith("data: ")]
    assert data["type"] == ("done" if ending == "reply" else "error")
    assert {"error": "Busy", "page": "Down", "refusal": "No."}.get(ending, "") in str(data)


@pytest.mark.parametrize(("path", "body"), [("/v1/responses", BODY), ("/v1/messages", b"{}")])
async def test_other_holds_are_silent_and_keep_the_status(wire, monkeypatch, path, body):
    monkeypatch.setattr(exchange, "SILENT_SECONDS", 0)
    wire.relay.is_reviewing, wire.mock.answers = True, [web.Response(status=429)]
    asyncio.get_running_loop().call_later(0.05, wire.relay.released.set)
    assert (await wire.agent.post(path, content=body)).status_code == 429


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ("Host: LOCALHOST:1", 200),
        ("Host: example.test", 403),
        ("Host: 127.0.0.1.example.test", 403),
        ("Host: localhost\nOrigin: http://localhost:3000", 403),
        ("Host: localhost\nOrigin: null", 403),
        ("Host: localhost\nSec-Fetch-Site: cross-site", 403),
        ("Host: localhost\nConnection: Upgrade\nUpgrade: websocket", 426),
    ],
)
async def test_only_agents_are_answered(wire, headers, status):
    assert await raw(wire, f"GET /v1/responses HTTP/1.1\n{headers}") == status
    assert bool(wire.mock.seen) == (status == 200)


async def test_no_request_line_reaches_another_server(wire, capfd):
    async with mock_upstream() as other:
        place = other.url[7:]
        for target in (f"GET {other.url}/x", f"CONNECT {place}", f"GET @{place}/x"):
            assert await raw(wire, f"{target} HTTP/1.1\nHost: localhost") >= 400
        assert await raw(wire, f"GET //{place}/x HTTP/1.1\nHost: localhost") == 200
    assert not other.seen and [seen.path for seen in wire.mock.seen] == [f"//{place}/x"]
    assert capfd.readouterr() == ("", "")


async def test_a_busy_port_is_named_and_only_a_live_server_is_found(wire, home):
    port = httpx.URL(wire.url).port
    with pytest.raises(FoldchatError, match=f"Port {port} is in use"):
        await serving(Relay(), Upstream.named(wire.mock.url, {}), port).__aenter__()
    with pytest.raises(FoldchatError, match="own address"):
        await serving(Relay(), Upstream.named(wire.url, {}), port).__aenter__()
    [note] = home.glob("serving-*")
    (home / "serving-1.json").write_bytes(note.read_bytes())
    assert [each.url for each in running()] == [wire.url]
    assert note.stat().st_mode & 0o077 == 0
