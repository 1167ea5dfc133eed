"""Events and segments as JSON. msgspec needs to be told that an id is stored as its text."""

from functools import lru_cache
from typing import Any, TypeVar

import msgspec

from .ids import Ref

T = TypeVar("T")


def encode(value: object) -> bytes:
    return _ENCODER.encode(value)


def decoder(kind: type[T]) -> "msgspec.json.Decoder[T]":
    return msgspec.json.Decoder(kind, dec_hook=_to_ref)


def convert(value: Any, kind: type[T]) -> T:
    """From JSON that is already parsed."""
    return msgspec.convert(value, kind, dec_hook=_to_ref)


def _to_text(value: object) -> str:
    if not isinstance(value, Ref):
        raise NotImplementedError(f"{type(value).__name__} has no JSON form")
    return str(value)


def _to_ref(kind: type, value: object) -> Ref:
    if not isinstance(value, str):
        raise TypeError("Expected an id")
    return _ref(value)


_ref = lru_cache(maxsize=4096)(Ref)
_ENCODER = msgspec.json.Encoder(enc_hook=_to_text)
