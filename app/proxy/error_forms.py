"""An error in the form that each protocol's clients show to their user."""

from typing import Any

import msgspec
from aiohttp import web

_KINDS = {403: "permission_error", 413: "request_too_large", 500: "api_error", 502: "api_error"}


def error_of(protocol: str, status: int, message: str) -> dict[str, Any]:
    error = {"type": _KINDS.get(status, "invalid_request_error"), "message": message}
    if protocol == "anthropic":
        return {"type": "error", "error": error}
    return {"error": error | {"param": None, "code": None}}


def error_response(protocol: str, status: int, message: str) -> web.Response:
    body = msgspec.json.encode(error_of(protocol, status, f"foldchat: {message}"))
    return web.Response(status=status, body=body, content_type="application/json")


def error_event(protocol: str, status: int, body: bytes) -> bytes:
    """For a stream that has begun. An error that is in the protocol's form keeps its fields."""
    try:
        error = msgspec.json.decode(body, type=dict[str, Any])
    except ValueError:
        error = {}
    if not isinstance(error.get("error"), dict):
        said = f"foldchat: The upstream answered {status}: {body[:500].decode(errors='replace')}"
        error = error_of(protocol, 502, said)
    name = b"event: error\n" if protocol == "anthropic" else b""
    return b"%sdata: %s\n\n" % (name, msgspec.json.encode(error))
