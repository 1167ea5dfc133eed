"""An envelope is a request's body with a slot for each text that is stored elsewhere.

It is made from the finished body, so it holds for every protocol. A slot is named by its text's
hash, so it stays the same from one request to the next. Formats 1 and 2 numbered them.
"""

import json
import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import blake2b
from typing import Any

from foldchat.folding.prompt.segments import Prompt

from .images import Images

_MARK = "\ue000"  # a slot is a name between two of these; two with no name stand for one
_SLOT = re.compile(f"{_MARK}([0-9a-f]*){_MARK}")
_WORTH_A_SEARCH = 40


def stored_texts(prompt: Prompt, images: Images) -> list[str]:
    """Numbered slots count in this list, so its order is part of the stored format."""
    messages = prompt.messages()
    texts = [text for m in messages for text in (m.text, *(step.result for step in m.steps))]
    for message in messages:
        texts += (b64encode(images.find(image.hash) or b"").decode() for image in message.images)
        for call in (step.call for step in message.steps):
            texts.append(call.arguments)
            for value in (call.arguments, call.opaque):
                with suppress(ValueError, RecursionError):
                    texts += _strings(json.loads(value))
        if message.opaque:
            with suppress(ValueError, RecursionError):
                texts += _strings(json.loads(message.opaque.json))
    return texts


def emptied(body: str, texts: Sequence[str]) -> str:
    slots = {text: f"{_MARK}{_name(text)}{_MARK}" for text in texts if text}
    value = json.loads(body)
    whole = set(_strings(value))
    # These may stand inside a longer string, as an image does in its URL.
    inner = [t for t in slots if t not in whole and len(t) >= _WORTH_A_SEARCH and _MARK not in t]
    inner.sort(key=len, reverse=True)

    def slotted(text: str) -> str:
        if text in slots:
            return slots[text]
        text = text.replace(_MARK, _MARK * 2)
        for piece in inner if len(text) >= _WORTH_A_SEARCH else ():
            text = text.replace(piece, slots[piece])
        return text

    def walk(value: Any) -> Any:
        if isinstance(value, dict):
            return {key.replace(_MARK, _MARK * 2): walk(each) for key, each in value.items()}
        if isinstance(value, list):
            return [walk(each) for each in value]
        return slotted(value) if isinstance(value, str) else value

    return json.dumps(walk(value), ensure_ascii=False)


def filled(envelope: str, texts: Sequence[str]) -> bytes:
    named = {name: text for number, text in enumerate(texts) for name in (str(number), _name(text))}

    def text(slot: re.Match[str]) -> str:
        return json.dumps(named.get(slot[1], ""), ensure_ascii=False)[1:-1] if slot[1] else _MARK

    return _SLOT.sub(text, envelope).encode(errors="replace")


def _name(text: str) -> str:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)
