"""Each protocol's list of messages as blocks, and back. Nothing else knows their shapes.

What a codec does not understand stays in a block's `raw` and `source`, and is written back as it
came.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

from . import chat_completions, messages, responses
from .blocks import Block, Json


class Codec(Protocol):
    def read(self, item: Json) -> list[Block]:
        """Raises ValueError for what is no message of this protocol."""

    def write(self, blocks: Iterable[Block]) -> list[Json]: ...


def codec_of(items: Sequence[Mapping[str, Any]]) -> Codec:
    """Going by their shape. Plain text is the same in all three."""
    mappings = [item for item in items if isinstance(item, Mapping)]
    if any(item.get("role") in ("tool", "function") or item.get("tool_calls") for item in mappings):
        return chat_completions  # some of its servers have blocks that are named as Anthropic's
    for item in mappings:
        content = item.get("content")
        parts = content if isinstance(content, list | tuple) else ()
        kinds = {str(part.get("type")) for part in parts if isinstance(part, Mapping)}
        if kinds & messages.OWN_BLOCKS:
            return messages
        if kinds & responses.OWN_PARTS or ("type" in item and "role" not in item):
            return responses
    return chat_completions
