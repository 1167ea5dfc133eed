"""Message lists in the style of OpenAI or Anthropic: one chat's messages, or several chats."""

from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from foldchat.folding.codecs import chat_completions, responses
from foldchat.folding.codecs.blocks import Block, Json

from .content import Content, Piece, as_text, content_text, joined, piece_of, pieces_of
from .files import Item, readable
from .records import Recorded, Skipped
from .transcript import Transcript

_SYSTEM_ROLES = ("system", "developer")
_TOOL_ROLES = ("tool", "function")
_USER_ROLES = ("user", "human")
_ROLES = (*_USER_ROLES, "assistant", "ai", "model", *_SYSTEM_ROLES, *_TOOL_ROLES)


class _Message(Struct):
    role: str
    content: Content = None
    refusal: str | None = None
    tool_calls: list[Json] | None = None
    function_call: Json | None = None
    tool_call_id: Any = None
    time: Any = None
    reasoning: Any = None
    reasoning_content: Any = None

    def __post_init__(self) -> None:
        self.role = self.role.strip().lower()
        if self.role not in _ROLES:
            raise ValueError(f"the role {self.role[:40]!r} is not user, assistant, system or tool")
        if self.role == "user" and self.content is None:
            raise ValueError("a user message has no `content`")


class _Chat(Struct):
    messages: list[Any]
    system: Content = None


def is_list(item: Item) -> bool:
    return isinstance(item.value, list) or item.has("messages")


def read_messages(items: list[Item], skipped: Skipped) -> list[Recorded]:
    return [_recorded(items, skipped)]


def read_chat(item: Item, skipped: Skipped) -> Recorded:
    chat = _Chat(item.value) if isinstance(item.value, list) else item.read(_Chat)
    return _recorded(item.members(chat.messages), skipped, item.text("title"), chat.system)


def _recorded(
    items: list[Item], skipped: Skipped, title: str | None = None, own_system: Content = None
) -> Recorded:
    transcript = Transcript(skipped)
    system = [content_text(own_system, skipped)]
    begun = False
    for position, message in readable(map(_as_message, items), _Message, skipped):
        transcript.at(message.time)
        if message.role in _TOOL_ROLES:
            [result] = chat_completions.read(asdict(message))
            transcript.add_exact("user", None, [piece_of(result, skipped)], position)
        elif message.role in _SYSTEM_ROLES and begun:
            skipped["system messages in mid-chat"] += 1
        elif message.role in _SYSTEM_ROLES:
            system.append(content_text(message.content, skipped))
        else:
            role = "user" if message.role in _USER_ROLES else "assistant"
            text, pieces = _text(message), _pieces(message, skipped)
            transcript.add_exact(role, text, pieces, position)
            begun = begun or text is not None
    return transcript.recorded(title, joined(*system))


def _as_message(item: Item) -> Item:
    """The Responses API lists calls, results and reasoning as items with no role."""
    if item.has("role") or item.text("type") in (None, "", "message"):
        return item
    [block] = responses.read(item.value)
    if block.kind == "reasoning":
        return Item({"role": "assistant", "content": [{"type": "reasoning"}]}, item.place)
    if block.kind == "result":
        return Item(
            {"role": "tool", "tool_call_id": block.id, "content": block.content}, item.place
        )
    if block.kind == "call":
        return Item(chat_completions.write([replace(block, raw=None)])[0], item.place)
    return item


def _calls(message: _Message) -> list[Block]:
    return [call for call in chat_completions.read_calls(asdict(message)) if call.name]


def _pieces(message: _Message, skipped: Skipped) -> list[Piece]:
    """An empty string is still a message, so that a list which alternates stays as it is."""
    skipped["reasoning blocks"] += bool(message.reasoning or message.reasoning_content)
    refusal = [message.refusal] if message.refusal else []
    calls = (piece_of(call, skipped) for call in _calls(message))
    pieces = [*pieces_of(message.content, skipped), *refusal, *calls]
    if pieces or isinstance(message.content, str):
        return pieces or [""]
    skipped["messages with no content"] += not message.content
    return []


def _text(message: _Message) -> str | None:
    """For the outline."""
    text = content_text(message.content, Skipped())
    text = joined(text, message.refusal or "", *(as_text(c, Skipped()) for c in _calls(message)))
    return text if text or isinstance(message.content, str) else None
