"""Reading compressed bodies, with a bound on the memory that they take."""

import asyncio
from collections.abc import Callable, Iterator
from functools import partial

from aiohttp import compression_utils as compression
from aiohttp import web

LARGEST_BODY = 128 * 2**20
_PIECE = 2**20
_DECOMPRESSORS: dict[str, Callable[[], compression.DecompressionBaseHandler]] = {
    "gzip": partial(compression.ZLibDecompressor, "gzip"),
    "deflate": compression.ZLibDecompressor,
    "br": compression.BrotliDecompressor,
    "zstd": compression.ZSTDDecompressor,
}


class TooLarge(Exception):
    pass


class Decoder:
    """One body, chunk by chunk. It yields nothing more once the body proves unreadable."""

    def __init__(self, encoding: str) -> None:
        encoding = encoding.strip().lower()
        self.is_plain = encoding in ("", "identity")
        self._decompressor = _DECOMPRESSORS[encoding]() if encoding in _DECOMPRESSORS else None

    @property
    def has_failed(self) -> bool:
        return not self.is_plain and self._decompressor is None

    def pieces(self, chunk: bytes) -> Iterator[bytes]:
        if self.is_plain:
            yield chunk
        while self._decompressor:
            try:
                piece = self._decompressor.decompress_sync(chunk, _PIECE)
            except Exception:  # each library has errors of its own
                self._decompressor = None
                return
            if not piece:
                return
            yield piece
            chunk = b""

    def whole(self, body: bytes) -> bytes:
        """The body as it came, if it is unreadable."""
        pieces, size = [], 0
        for start in range(0, len(body), _PIECE):  # zlib copies its unread input at each step
            for piece in self.pieces(body[start : start + _PIECE]):
                pieces.append(piece)
                if (size := size + len(piece)) > LARGEST_BODY:
                    raise TooLarge
        return body if self.has_failed else b"".join(pieces)


async def read_body(request: web.BaseRequest) -> tuple[bytes, bytes]:
    """As it came, and decompressed."""
    if (request.content_length or 0) > LARGEST_BODY:
        raise TooLarge
    chunks, size = [], 0
    async for chunk in request.content.iter_any():
        chunks.append(chunk)
        if (size := size + len(chunk)) > LARGEST_BODY:
            raise TooLarge
    raw = b"".join(chunks)
    chunks.clear()
    decoder = Decoder(request.headers.get("content-encoding", ""))
    return raw, raw if decoder.is_plain else await asyncio.to_thread(decoder.whole, raw)
