"""One provider over HTTP. `Client` imports this in a thread, since that is slow."""

import asyncio
import ipaddress
import json
import os
import ssl
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from contextlib import aclosing, asynccontextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

import httpx
import msgspec
import truststore

from ..catalog import Provider, Target
from ..protocols import PROTOCOLS
from ..protocols.limits import LAST_WORD_SECONDS
from ..protocols.reading import Reader
from ..replies import Calling, Event, ProviderError, Reasoning, Text, Transient, Unfinished
from .faults import fault, stalled, unexpected
from .framing import DONE, Body, parsed
from .keys import Key

_CONNECT_SECONDS = 10
_LONGEST_ERROR = 64_000
_CALL_PROGRESS = 200  # characters


class Remote:
    def __init__(self, target: Target, hold_key: Callable[[str], None]) -> None:
        self._key = Key(target, hold_key)
        self._http = http_client(target.provider)

    async def stream(self, target: Target, body: bytes) -> AsyncGenerator[Event, None]:
        path, _, reader_type = PROTOCOLS[target.protocol]
        reader, told = reader_type(), 0
        try:
            async with (
                self._request(target, path, body, target.provider.stall_seconds) as response,
                aclosing(Body(response).chunks()) as chunks,
            ):
                while not reader.is_over and (chunk := await _next(chunks, reader)):
                    for event in self._read(target, reader, chunk):
                        yield event
                    if reader.written >= told + _CALL_PROGRESS:
                        yield Calling(told := reader.written)
        except (Transient, Unfinished) as error:
            if reader.reason is None or reader.has_excess:
                if isinstance(error, Unfinished):
                    error.unseen = reader.written
                raise
            # The reply is whole, and only its usage is lost.
        yield reader.finish(target.provider_name)

    async def fetch(self, target: Target, path: str, payload: Any = None, *, seconds: float) -> Any:
        """The JSON at `path`, which is POSTed to if there is a payload."""
        body = None if payload is None else json.dumps(payload).encode()
        async with self._request(target, path, body, seconds) as response:
            text = await Body(response).whole()
        return self._decode(target, text)

    async def aclose(self) -> None:
        await self._http.aclose()

    @asynccontextmanager
    async def _request(
        self, target: Target, path: str, body: bytes | None, seconds: float
    ) -> AsyncIterator[httpx.Response]:
        try:
            async with self._http.stream(
                "GET" if body is None else "POST",
                target.provider.base_url + path,
                content=body,
                headers=await self._key.headers(path),
                timeout=httpx.Timeout(seconds, connect=_CONNECT_SECONDS),
            ) as response:
                if response.status_code in (401, 403):
                    self._key.forget()
                if not response.is_success:
                    text = self._key.redact(await _start_of(response))
                    raise fault(target, response.status_code, text, response.headers)
                yield response
        except (httpx.HTTPError, httpx.InvalidURL, ssl.SSLError, UnicodeError) as error:
            # The cause is dropped because it holds the request, and so the key.
            raise _unreachable(target, error, self._key.redact(str(error)), seconds) from None

    def _read(self, target: Target, reader: Reader, chunk: str) -> Iterator[Text | Reasoning]:
        try:
            yield from reader.end() if chunk == DONE else reader.feed(self._decode(target, chunk))
        except msgspec.ValidationError:
            raise self._foreign(target, chunk) from None

    def _decode(self, target: Target, text: str) -> Any:
        try:
            value = parsed(text)
        except ValueError:
            raise self._foreign(target, text) from None
        first = value[0] if isinstance(value, list) and value else value
        if not isinstance(first, dict):
            return value
        if isinstance(failed := first.get("response"), dict) and failed.get("error"):
            # The rest of a failed response repeats the request, whose words would mislead.
            first = {"error": failed["error"]}
            text = json.dumps(first)
        if first.get("error") or "error" in (first.get("object"), first.get("type")):
            raise fault(target, 200, self._key.redact(text)[:_LONGEST_ERROR], {})
        return value

    def _foreign(self, target: Target, text: str) -> ProviderError:
        return unexpected(target, self._key.redact(text)[:_LONGEST_ERROR])


async def _next(chunks: AsyncIterator[str], reader: Reader) -> str:
    """Empty at the end. Once the reply is whole, a server that does not close is not waited for."""
    if reader.reason is None:
        return await anext(chunks, "")
    with suppress(TimeoutError):
        async with asyncio.timeout(LAST_WORD_SECONDS):
            return await anext(chunks, "")
    return ""


async def _start_of(response: httpx.Response) -> str:
    """An error's body, as far as it can be read: the status matters more than the words."""
    text = ""
    with suppress(httpx.HTTPError):
        async for piece in response.aiter_text():
            text += piece
            if len(text) > _LONGEST_ERROR:
                break
    return text


def _unreachable(target: Target, error: Exception, detail: str, seconds: float) -> ProviderError:
    url = target.provider.base_url
    if isinstance(error, httpx.ReadTimeout | httpx.WriteTimeout):
        return stalled(target, seconds)
    if isinstance(error, httpx.ReadError | httpx.WriteError | httpx.RemoteProtocolError):
        message = f"The connection to {url} dropped before the reply ended. Try again."
        return Transient(message, "connection dropped")
    if "CERTIFICATE_VERIFY_FAILED" in detail or "certificate" in detail:
        advice = "If you trust its issuer, set ca_file in the provider's table, or SSL_CERT_FILE."
    elif isinstance(error, httpx.ProxyError):
        advice = "The proxy refused; check its address and password."
    else:
        advice = "Check the URL, that the server is running, and any proxy."
    return ProviderError(f"Cannot connect to {url}: {detail.rstrip('.') or 'timed out'}. {advice}")


def http_client(provider: Provider) -> httpx.AsyncClient:
    headers = {"content-type": "application/json", "user-agent": "foldchat"}
    if provider.protocol == "anthropic":
        headers["anthropic-version"] = "2026-10-21"
    certificates = _certificates(provider.ca_file)
    try:
        return httpx.AsyncClient(
            headers=headers,
            verify=certificates,
            proxy=provider.proxy or None,
            # The environment's proxy cannot reach this machine's servers, and should not see them.
            trust_env=not _on_this_machine(provider.base_url),
            follow_redirects=False,
        )
    except ImportError:
        raise ProviderError("A SOCKS proxy needs one more package: pip install socksio") from None
    except (ValueError, httpx.InvalidURL):
        raise ProviderError(
            "The proxy's URL is not valid. Write proxy in config.toml, or HTTPS_PROXY, "
            "HTTP_PROXY and ALL_PROXY, like http://host:3128"
        ) from None


def _certificates(ca_file: str) -> ssl.SSLContext:
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if ca_file:
            context.load_verify_locations(os.path.expanduser(ca_file))
    except OSError as error:
        raise ProviderError(
            f"Cannot read the ca_file {ca_file}: {error.strerror}. Give the path of a PEM file."
        ) from None
    return context


def _on_this_machine(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
