"""One request of an agent: through the relay to the upstream, and the reply back as it arrives."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress

import httpx
import msgspec
from aiohttp import web

from .bodies import LARGEST_BODY, Decoder, TooLarge, read_body
from .errand import Errand
from .error_forms import error_event, error_response
from .relay import Refused
from .upstream import ASIDE, Upstream, end_to_end

# Claude Code, opencode and pi give up after 300 s of silence. Keep-alives begin no earlier than
# they must, because they commit the status: after one, an error can only be an event.
SILENT_SECONDS, KEEP_ALIVE_SECONDS = 240.0, 15.0
_TIMEOUTS = httpx.Timeout(None, connect=15).as_dict()  # a model may think for as long as it likes
_FAULTS = (httpx.HTTPError, ssl.SSLError)
_LONGEST_ERROR = 2**20


class _Streaming(msgspec.Struct):
    stream: bool = False


class _Redirected(Exception):
    """The agent would follow with its own request, which holds what the user closed."""


class Exchange:
    def __init__(
        self, request: web.BaseRequest, relay: Errand, upstream: Upstream, http: httpx.AsyncClient
    ) -> None:
        self.request, self.relay, self.upstream, self.http = request, relay, upstream, http
        path, self.is_aside = ASIDE.subn("", request.path)
        folded = upstream.folded_protocol(path)
        self.is_folded = bool(folded) and request.method == "POST"
        is_anthropic = "anthropic-version" in request.headers or "/v1/messages" in request.path
        self.protocol = folded or ("anthropic" if is_anthropic else "openai")
        self.response = web.StreamResponse()
        self._is_kept_alive = False
        self._reply: httpx.Response | None = None
        self._status: int | None = None  # None while a reply is unfinished

    async def run(self) -> web.StreamResponse:
        """It is cancelled when the agent hangs up."""
        try:
            await self._pass_back(await self._pass_on(*await read_body(self.request)))
        except TooLarge:
            await self._fail(413, f"The request is larger than {LARGEST_BODY // 2**20} MiB.")
        except Refused as error:
            await self._fail(400, str(error), is_told=True)
        except _Redirected:
            await self._fail(502, "The upstream has moved. Give --upstream its new address.")
        except _FAULTS as error:
            await self._fail(502, f"The call to {self.upstream.name} failed: {_cause(error)}.")
        except ConnectionError:
            pass  # the agent has hung up
        except Exception as error:
            await self._fail(500, f"A fault of its own ({type(error).__name__}) stopped the call.")
        finally:
            self.relay.finish(self._status)
            if self._reply:
                await asyncio.shield(self._reply.aclose())
        return self.response

    async def _pass_on(self, raw: bytes, body: bytes) -> AsyncIterator[bytes]:
        if not self.is_folded:
            return (await self._send(raw)).aiter_raw()
        with self._keeping_alive(body):
            headers = {name.lower(): value for name, value in self.request.headers.items()}
            made = await self.relay.prepare(self.protocol, headers, body, bool(self.is_aside))
            reply = await (self._send(raw) if made == body else self._send(made, is_new=True))
            chunks = reply.aiter_raw()
            if not reply.is_error:
                return chunks
            start = await _start_of(chunks)
            if mended := await self.relay.mended(reply.status_code, _decoded(reply, start)):
                await reply.aclose()
                return (await self._send(mended, is_new=True)).aiter_raw()
            return _chained(start, chunks)

    async def _send(self, body: bytes, *, is_new: bool = False) -> httpx.Response:
        """The request is built by hand, so the client adds no header or cookie to it."""
        asked = self.request.rel_url
        path = self.upstream.path_for(asked.raw_path, self.protocol)
        url = httpx.URL(self.upstream.provider.base_url).copy_with(
            path=path, query=_bytes(asked.raw_query_string) or None
        )
        stale = ["host", "content-length", "expect", *(["content-encoding"] if is_new else [])]
        kept = end_to_end(self.request.headers.items(), *stale)
        request = httpx.Request(
            self.request.method,
            url,
            headers=[(_bytes(name), _bytes(value)) for name, value in kept],
            content=body,
            extensions={"timeout": _TIMEOUTS},
        )
        self._reply = await self.http.send(request, stream=True)
        if is_new and self._reply.has_redirect_location:
            raise _Redirected
        return self._reply

    async def _pass_back(self, chunks: AsyncIterator[bytes]) -> None:
        reply, response = self._reply, self.response
        assert reply
        self._status = None if reply.is_success else reply.status_code
        if not self._is_kept_alive:
            response.set_status(reply.status_code, reply.reason_phrase or None)
            encoding = reply.headers.encoding
            named = [(n.decode(encoding), v.decode(encoding)) for n, v in reply.headers.raw]
            response.headers.extend(end_to_end(named))
            await response.prepare(self.request)
        elif not reply.is_success:
            body = _decoded(reply, await _start_of(chunks))
            await response.write(error_event(self.protocol, reply.status_code, body))
            return
        decoder = Decoder(reply.headers.get("content-encoding", ""))
        async for chunk in chunks:
            for piece in decoder.pieces(chunk) if self.is_folded else ():
                self.relay.feed(piece)
                if self._is_kept_alive:  # the headers that went out promised no compression
                    await response.write(piece)
            if reply.num_bytes_downloaded == response.content_length:
                self.relay.finish(reply.status_code)  # with this chunk, the agent moves on
            if not self._is_kept_alive:
                await response.write(chunk)
            elif decoder.has_failed:
                raise httpx.DecodingError("")
        self._status = reply.status_code

    async def _fail(self, status: int, message: str, *, is_told: bool = False) -> None:
        if not is_told:
            self.relay.notice(message)
        error = error_response(self.protocol, status, message)
        if not self.response.prepared:
            self.response, self._status = error, status
        elif self._is_kept_alive and not self._reply:
            assert isinstance(error.body, bytes)
            self._status = status
            with suppress(ConnectionError):
                await self.response.write(error_event(self.protocol, status, error.body))
        elif self.request.transport:
            self.request.transport.close()  # a clean end would pass for a whole reply

    @contextmanager
    def _keeping_alive(self, body: bytes) -> Iterator[None]:
        task = asyncio.create_task(self._keep_alive(body))
        try:
            yield
        finally:
            task.cancel()

    async def _keep_alive(self, body: bytes) -> None:
        # Codex is the other way round: it bears silence, and gives up on a stream of comments.
        if self.protocol == "responses":
            return
        await asyncio.sleep(SILENT_SECONDS)
        with suppress(ValueError, ConnectionError):
            if self.relay.is_reviewing and msgspec.json.decode(body, type=_Streaming).stream:
                self._is_kept_alive = True
                self.response.content_type = "text/event-stream"
                await self.response.prepare(self.request)
                while True:
                    await self.response.write(b": held by foldchat\n\n")
                    await asyncio.sleep(KEEP_ALIVE_SECONDS)


async def _start_of(chunks: AsyncIterator[bytes]) -> bytes:
    start = b""
    while len(start) < _LONGEST_ERROR and (chunk := await anext(chunks, b"")):
        start += chunk
    return start


async def _chained(start: bytes, rest: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    yield start
    async for chunk in rest:
        yield chunk


def _decoded(reply: httpx.Response, start: bytes) -> bytes:
    return next(Decoder(reply.headers.get("content-encoding", "")).pieces(start), b"")


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _cause(error: Exception) -> str:
    """Only a failure to connect is quoted. Other errors may quote a header, and so a key."""
    if isinstance(error, httpx.ConnectTimeout):
        return "it did not accept a connection in time"
    if isinstance(error, httpx.ConnectError | httpx.ProxyError):
        return f"cannot connect ({str(error).rstrip('.')})"
    return "the connection broke before the reply ended"
