"""An envelope is a request's body with a slot for each text that is stored elsewhere.

It is made from the finished body, so it holds for every protocol. A slot is named by its text's
hash, so it stays the same from one request to the next. Formats 1 and 2 numbered them.
"""

import json
import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from hashlib import blake2b
from typing import Any

import msgspec

from foldchat.folding.prompt.segments import Prompt

from .images import Images

_MARK = "\ue000"  # a slot is a name between two of these; two with no name stand for one
_SLOT = re.compile(f"{_MARK}([0-9a-f]*){_MARK}")
_WORTH_A_SEARCH = 40
_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_ITEMS = msgspec.json.Decoder(list[msgspec.Raw])


def stored_texts(prompt: Prompt, images: Images) -> list[str]:
    """Numbered slots count in this list, so its order is part of the stored format."""
    messages = prompt.messages()
    texts = [text for m in messages for text in (m.text, *(step.result for step in m.steps))]
    for message in messages:
        texts += (b64encode(images.find(image.hash) or b"").decode() for image in message.images)
        for call in (step.call for step in message.steps):
            texts += (call.arguments, *_strings_in(call.arguments), *_strings_in(call.opaque))
        if message.opaque:
            texts += _strings_in(message.opaque.json)
    return texts


class Emptier:
    """Remembers the pieces of the last body, since the next one mostly repeats them."""

    def __init__(self) -> None:
        self._last: dict[bytes, tuple[str, set[str]]] = {}  # each emptied, and the texts it lost

    def emptied(self, body: str, texts: Sequence[str]) -> str:
        stored, last, self._last = set(filter(None, texts)), self._last, {}

        def piece(raw: msgspec.Raw) -> str:
            found = last.get(key := bytes(raw))
            is_valid = found and found[1] <= stored
            self._last[key] = found if found and is_valid else _emptied(json.loads(key), stored)
            return self._last[key][0]

        def field(raw: msgspec.Raw) -> str:
            if memoryview(raw)[0] != ord("["):
                return piece(raw)
            return f"[{', '.join(map(piece, _ITEMS.decode(raw)))}]"

        fields = _FIELDS.decode(body).items()
        return f"{{{', '.join(f'{_emptied(key, set())[0]}: {field(raw)}' for key, raw in fields)}}}"


def _emptied(value: Any, stored: set[str]) -> tuple[str, set[str]]:
    taken: dict[str, str] = {}  # by its name

    def slot(text: str) -> str:
        taken[name := _name(text)] = text
        return f"{_MARK}{name}{_MARK}"

    def slotted(text: str) -> str:
        if text in stored:
            return slot(text)
        # One may stand inside a longer string, as an image does in its URL.
        long = (each for each in stored if _WORTH_A_SEARCH <= len(each) < len(text))
        inner = [each for each in long if each in text] if len(text) > _WORTH_A_SEARCH else []
        text = text.replace(_MARK, _MARK * 2)
        for each in sorted(inner, key=lambda each: (-len(each), each)):
            if _MARK not in each and each in text:
                text = text.replace(each, slot(each))
        return text

    def walk(value: Any) -> Any:
        if isinstance(value, dict):
            return {key.replace(_MARK, _MARK * 2): walk(each) for key, each in value.items()}
        if isinstance(value, list):
            return [walk(each) for each in value]
        return slotted(value) if isinstance(value, str) else value

    return json.dumps(walk(value), ensure_ascii=False), set(taken.values())


def filled(envelope: str, texts: Sequence[str]) -> bytes:
    named = {name: text for number, text in enumerate(texts) for name in (str(number), _name(text))}

    def text(slot: re.Match[str]) -> str:
        return json.dumps(named.get(slot[1], ""), ensure_ascii=False)[1:-1] if slot[1] else _MARK

    return _SLOT.sub(text, envelope).encode(errors="replace")


def _name(text: str) -> str:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()


@lru_cache(maxsize=4096)
def _strings_in(text: str) -> tuple[str, ...]:
    with suppress(ValueError, RecursionError):
        return tuple(_strings(json.loads(text)))
    return ()


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)
