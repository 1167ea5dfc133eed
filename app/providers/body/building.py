"""The request body. These bytes are what the inspector shows and what the server receives.

history.py makes the messages valid for the model, and a module of `protocols` spells them. Here
the provider's own fields and the level of thinking are laid over the result.
"""

import json
from collections.abc import Mapping, Sequence

from foldchat.folding.prompt.segments import PromptMessage, ToolSpec

from ..catalog import Target
from ..protocols import PROTOCOLS
from ..protocols.reading import field_of
from ..protocols.request import Json, Request
from .extra_fields import extra_body, merged
from .history import sendable
from .thinking import Thinking

_GEMINI_THINKING = ("extra_body", "google", "thinking_config")


def build_body(
    target: Target,
    messages: Sequence[PromptMessage],
    *,
    max_output: int,
    window: int,
    stable: Sequence[int] = (),
    cache_key: str = "",
    tools: Sequence[ToolSpec] = (),
    images: Mapping[str, bytes] | None = None,
    think: Thinking | None = None,
) -> bytes:
    """`stable` holds the indexes of the messages at which the prompt's stable parts end.

    `images` holds the bytes of the messages' images, by hash.
    """
    provider = target.provider
    sent = sendable(target, messages, tools, stable, images or {})
    body: Json = {"model": target.model} if target.model else {}
    body |= PROTOCOLS[target.protocol].encode(Request(target, sent, tools, max_output, window))
    if cache_key and provider.cache_key_field:
        body[provider.cache_key_field] = cache_key
    think, extra = think or Thinking({}), extra_body(target)
    under, over = (extra, think.fields) if think.level else (think.fields, extra)
    body = merged(merged(body, _without_rivals(under, over)), over)
    return json.dumps(body, ensure_ascii=False, default=str).encode(errors="replace")


def _without_rivals(under: Json, over: Json) -> Json:
    """Two ways to set the thinking are refused together, so only the upper one is sent."""
    if "thinking" in over:
        return _without(under, "thinking")
    if "reasoning_effort" in over or field_of(over, *_GEMINI_THINKING):
        return _without(_without(under, "reasoning_effort"), *_GEMINI_THINKING)
    return under


def _without(fields: Json, name: str, *inner: str) -> Json:
    rest = {key: value for key, value in fields.items() if key != name}
    if inner and isinstance(fields.get(name), dict) and (left := _without(fields[name], *inner)):
        rest[name] = left
    return rest
