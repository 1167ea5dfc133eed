"""An agent's request as it arrives: whose it is, what it is for, and the history in it."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

import msgspec

from foldchat.folding.codecs import Codec, chat_completions, messages, responses
from foldchat.folding.codecs.blocks import Json, text_of
from foldchat.folding.codecs.history import History
from foldchat.folding.conversation import Given
from foldchat.folding.prompt.segments import ToolSpec

from ..providers.protocols.reading import field_of, tokens

_SHAPES: dict[str, tuple[Codec, str]] = {
    "anthropic": (messages, "messages"),
    "openai": (chat_completions, "messages"),
    "responses": (responses, "input"),
}
_AGENT = re.compile(r"\b(claude|codex|opencode|pi)(?![a-z])")
_SESSION_HEADERS = (
    "x-claude-code-session-id", "thread-id", "x-opencode-session-id", "session-id", "session_id",
)  # fmt: skip
_OUTPUT_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
# How the agents ask for something beside the conversation: at its end, or in place of instructions.
_ASIDE = re.compile(
    r"\s*(?:CRITICAL: Respond with TEXT ONLY|Your task is to create a detailed summary of"
    r"|You are performing a CONTEXT CHECKPOINT COMPACTION|\[SUGGESTION MODE)"
)
_CODEX_ASIDE = re.compile(r'"request_kind":\s*"(?!turn")|"thread_source":\s*"thread_title"')
_CHORE = re.compile(
    r"title generator|Generate a [^.\n]{0,60}title|context summarization assistant"
    r"|tasked with summarizing conversations|new conversation topic|naming a coding session"
    r"|Act as an expert (?:software developer|code analyst)"  # aider, which reorders its history
)
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Sender:
    agent: str
    session: str = ""  # a hash of the id that it gives its conversation, if it gives one
    parent: str = ""  # a subagent's: its parent's session
    is_alone: bool = False  # in its session. Many conversations may share a key for the cache

    @classmethod
    def of(cls, headers: Mapping[str, str], body: Json) -> "Sender":
        named = _AGENT.search(f"{headers.get('originator', '')} {headers.get('user-agent', '')}")
        ids = (*map(headers.get, _SESSION_HEADERS), body.get("prompt_cache_key"))
        session = next((each for each in ids if isinstance(each, str) and each), "")
        parent = headers.get("x-parent-session-id") or headers.get("x-codex-parent-thread-id", "")
        if subagent := headers.get("x-claude-code-agent-id"):
            session, parent = f"{session} {subagent}", session
        session, parent = (digest(id) if id else "" for id in (session, parent))
        return cls(named[1] if named else "agent", session, parent, any(ids[:-1]))


class Incoming:
    """Raises ValueError for a body that holds no history."""

    def __init__(self, protocol: str, body: bytes, fields: Json, sender: Sender) -> None:
        self.protocol, self.body, self.fields = protocol, body, fields
        codec, self._field = _SHAPES[protocol]
        items = fields.get(self._field)
        if fields.get("previous_response_id") or fields.get("conversation"):
            raise ValueError("the provider holds its history")
        if isinstance(items, str) and protocol == "responses":
            items = [{"role": "user", "content": items}]
        if not isinstance(items, list):
            raise ValueError(f"it has no list of `{self._field}`")
        self.items: list[Json] = items
        self.history = History(items, codec, is_merged=sender.agent == "claude")
        self.given: Sequence[Given] = self.history.given
        if not self.given:
            raise ValueError("it has no message")
        self.model = str(fields.get("model") or "")
        self.room = next(filter(None, (tokens(fields.get(name)) for name in _OUTPUT_LIMITS)), 0)
        apart = text_of(fields.get("system") or fields.get("instructions"))
        self.system = "\n\n".join(filter(None, [apart, self.history.system]))
        listed = fields.get("tools")
        self.tools = tuple(map(_tool, listed if isinstance(listed, list) else ()))

    @property
    def has_tools(self) -> bool:
        """Codex lists its own in the history."""
        return bool(self.tools) or any(block.kind == "other" for block in self.history.lead)

    def is_aside(self, headers: Mapping[str, str]) -> bool:
        """Whether it asks for a title, a summary or the like, and is no turn of a conversation."""
        is_marked = _CODEX_ASIDE.search(headers.get("x-codex-turn-metadata", ""))
        last = self.history.entries[-1]
        said = (
            block.text for _, block in last.blocks if (block.role, block.kind) == ("user", "text")
        )
        is_chore = not self.has_tools and (self.room == 1 or _CHORE.search(self.system))
        return bool(is_marked or is_chore or any(map(_ASIDE.match, said)))

    @property
    def storable(self) -> bytes:
        """The body, without any half of an emoji."""
        return msgspec.json.encode(self.fields)

    def with_history(self, items: list[Json]) -> bytes:
        return msgspec.json.encode(self.fields | {self._field: items})


def fields_in(body: bytes) -> Json:
    """Empty for what is no JSON object."""
    try:
        try:
            fields = msgspec.json.decode(body)
        except msgspec.DecodeError:  # JavaScript cuts a text amid an emoji, and sends the half
            whole = json.dumps(json.loads(body), ensure_ascii=False)
            fields = msgspec.json.decode(_SURROGATE.sub("\ufffd", whole))
    except (ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}


def digest(value: object) -> str:
    return blake2b(ascii(value).encode(), digest_size=8).hexdigest()


def _tool(given: Any) -> ToolSpec:
    """For counting and showing. The agent's own definition is what is sent."""
    tool = field_of(given, "function") or given
    tool = dict(tool) if isinstance(tool, dict) else {"name": tool}
    name, about = tool.pop("name", tool.get("type", "")), tool.pop("description", "")
    schema = tool.get("input_schema") or tool.get("parameters")
    return ToolSpec(str(name), str(about), schema if isinstance(schema, dict) else tool)
