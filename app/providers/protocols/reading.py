"""What the readers of all protocols share: a reply's words, its tool calls and its ending."""

import json
import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from foldchat.folding.codecs.blocks import as_json
from foldchat.folding.log.events import MOST_COST, MOST_TOKENS, Opaque, ToolCall

from ..replies import Finished, Reasoning, Text, Transient, Unfinished, Usage
from .limits import LONGEST_CALLS, LONGEST_REPLY, MOST_IDLE, MOST_PIECES, Excess
from .request import Json, State, json_object

T = TypeVar("T")

_WHOLE = {
    "stop", "end_turn", "completed", "complete", "stop_sequence", "eos", "eos_token", "end",
    "tool_calls", "tool_call", "tool_use", "function_call",
}  # fmt: skip
_CUT_SHORT = {
    "length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded",
}  # fmt: skip
_WITHHELD = {"content_filter", "refusal", "safety", "recitation", "prohibited_content"}
_FAILED = {"error", "abort", "aborted", "insufficient_system_resource", "failed", "cancelled"}
_LONGEST_REASON, _LONGEST_DETAILS = 40, 400
_THOUGHT_PARTS = ("thinking", "reasoning", "reasoning_text", "summary_text")


def shaped(chunk: Any, kind: type[T]) -> T:
    """Takes 1.0 or "1" for 1, as some servers write it."""
    return msgspec.convert(chunk, kind, strict=False)


def field_of(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def figure(value: Any, most: float) -> float | None:
    """One that makes no sense counts as not reported."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if 0 <= number <= most and not isinstance(value, bool) else None


def tokens(value: Any, most: int = MOST_TOKENS) -> int | None:
    number = figure(value, most)
    return int(number) if number is not None and number.is_integer() else None


def _cost_in(usage: Any) -> float | None:
    """With the user's own upstream key, OpenRouter's `cost` is its fee alone."""
    cost = figure(field_of(usage, "cost"), MOST_COST)
    if field_of(usage, "is_byok") is not True:
        return cost
    upstream = figure(field_of(usage, "cost_details", "upstream_inference_cost"), MOST_COST)
    return None if upstream is None else upstream + (cost or 0)


def reported(
    prompt: Any,
    output: Any,
    cached: Any = None,
    written: Any = None,
    cost: Any = None,
    reasoning: Any = None,
) -> Usage | None:
    """A server's figures, as far as they make sense. The others mean little with no prompt."""
    if not (size := tokens(prompt)):
        return None
    return Usage(
        size,
        tokens(cached, size),
        tokens(written, size) or 0,
        tokens(output),
        figure(cost, MOST_COST),
        tokens(reasoning, tokens(output) or 0),
    )


def openai_usage(given: Any, sent: str, received: str) -> Usage | None:
    """Chat Completions and Responses differ in their words for what was sent and received."""
    prompt = tokens(field_of(given, f"{sent}_tokens")) or 0
    output = tokens(field_of(given, f"{received}_tokens"))
    # Gemini counts its thinking in the total alone.
    if (rest := (tokens(field_of(given, "total_tokens")) or 0) - prompt) > (output or 0):
        output = rest
    cached = field_of(given, f"{sent}_tokens_details", "cached_tokens")
    return reported(
        prompt,
        output,
        field_of(given, "prompt_cache_hit_tokens") if cached is None else cached,
        field_of(given, f"{sent}_tokens_details", "cache_write_tokens"),
        _cost_in(given),
        field_of(given, f"{received}_tokens_details", "reasoning_tokens"),
    )


def words_in(content: Any, kind: type[Text | Reasoning] = Text) -> Iterator[Text | Reasoning]:
    """Content is a string, a part or a list of parts. A part with no words is passed over."""
    if isinstance(content, str):
        if content:
            yield kind(content)
    elif isinstance(content, list):
        for part in content:
            yield from words_in(part, kind)
    elif isinstance(content, dict):
        is_thought = content.get("type") in _THOUGHT_PARTS or content.get("thought") is True
        yield from words_in(content.get("thinking") or content.get("reasoning"), Reasoning)
        text = content.get("text") or content.get("refusal")
        yield from words_in(text, Reasoning if is_thought else kind)


class Function(Struct):
    index: int | None = None  # Ollama's place for it
    name: str | None = None
    arguments: Any = None


class CallPiece(Struct):
    index: int | None = None
    id: str | None = None
    function: Function | None = None
    extra_content: Json | None = None  # Gemini's thought signature


class Words(Struct):
    """A piece of a reply, under each name that some server gives it."""

    content: Any = None
    text: Any = None
    refusal: Any = None
    reasoning_content: Any = None
    reasoning: Any = None
    reasoning_text: Any = None
    thinking: Any = None
    tool_calls: list[CallPiece | None] | None = None

    @property
    def thought(self) -> Any:
        return self.reasoning_content or self.reasoning or self.reasoning_text or self.thinking

    def events(self) -> Iterator[Text | Reasoning]:
        yield from words_in(self.thought, Reasoning)
        yield from words_in(self.content or self.text or self.refusal)


@dataclass
class PartialCall:
    id: str = ""
    name: str = ""
    arguments: str = ""
    index: int | None = None
    state: State = field(default_factory=State)


class Reader:
    """`feed` raises msgspec.ValidationError for a chunk that is not of its protocol."""

    def __init__(self) -> None:
        self.reason: str | None = None
        self.details = ""  # what the server adds to its reason
        self.usage: Usage | None = None
        self.is_over = False  # the server has said that nothing follows
        self.has_excess = False
        self.written = 0  # characters of tool calls
        self.pieces = 0  # calls, blocks or items
        self._spoken = self._idle = 0
        self._calls: list[PartialCall] = []

    def read(self, chunk: Any) -> Iterator[Text | Reasoning]:
        raise NotImplementedError

    def calls(self) -> list[PartialCall]:
        return self._calls

    def state(self) -> State:
        """What is to go back with a reply that has no calls."""
        return State()

    def feed(self, chunk: Any) -> Iterator[Text | Reasoning]:
        """Reads a chunk, within the limits of a reply."""
        before = self._spoken + self.written
        yield from self._limited(self.read(chunk) if chunk else iter(()))
        self._idle = self._idle + 1 if self._spoken + self.written == before else 0
        if self._idle > MOST_IDLE:
            raise Excess(f"{MOST_IDLE:,} empty events in a row")
        self._allow(self.written, LONGEST_CALLS, "characters of tool calls")
        self._allow(self.pieces, MOST_PIECES, "tool calls or blocks")

    def end(self) -> Iterator[Text | Reasoning]:
        """The server has marked the end, so the reply is whole even with no reason given."""
        self.reason, self.is_over = self.reason or "stop", True
        return iter(())

    def add_calls(self, words: Words) -> None:
        for piece in filter(None, words.tool_calls or ()):
            self.written += _add_piece(self._calls, piece)
            self._allow(len(self._calls), MOST_PIECES, "tool calls or blocks")

    def _limited(self, events: Iterator[Text | Reasoning]) -> Iterator[Text | Reasoning]:
        for event in events:
            room = LONGEST_REPLY - self._spoken
            self._spoken += len(event.text)
            if text := event.text[:room]:
                yield type(event)(text)
            self._allow(self._spoken, LONGEST_REPLY, "characters")

    def _allow(self, amount: int, most: int, of_what: str) -> None:
        if amount > most:
            self.has_excess = True
            raise Excess(f"{most:,} {of_what}")

    def finish(self, who: str) -> Finished:
        reason = (self.reason or "").lower().partition(":")[0]
        named = _storable(" ".join(reason.split()))[:_LONGEST_REASON]
        if not reason or reason in _FAILED:
            why = f" ({named})" if reason else ""
            message = f"The reply from {who} broke off before its end{why}. Try again."
            raise Transient(message, "broken stream")
        if reason not in _WHOLE | _CUT_SHORT:
            advice = "Reword the message" if reason in _WITHHELD else "Try again"
            details = _storable(" ".join(self.details.split()))[:_LONGEST_DETAILS].rstrip(".")
            why = f"({named}): {details}" if details else f"({named})"
            message = f"{who} stopped the reply {why}. {advice}, or try another model."
            raise Unfinished(message, self.usage)
        calls, is_cut = self.calls(), reason in _CUT_SHORT
        size = sum(len(call.arguments) for call in calls)  # they may have come whole
        self._allow(size, LONGEST_CALLS, "characters of tool calls")
        if calls and is_cut:
            # Some servers close the JSON of a call that was cut off. Half an edit must not run.
            calls[-1].arguments = calls[-1].arguments.rstrip().rstrip("}") or "{"
        state = "" if calls or is_cut else _stored(self.state())
        return Finished(
            "length" if is_cut else "stop",
            self.usage,
            tuple(_finished(calls)),
            Opaque(state) if state else None,
        )


def _add_piece(calls: list[PartialCall], piece: CallPiece) -> int:
    """An index or an id may be missing, or be the same for every call, so neither is trusted.

    Returns the length of the piece's arguments.
    """
    function = piece.function or Function()
    index = function.index if piece.index is None else piece.index
    new = PartialCall(piece.id or "", function.name or "", as_json(function.arguments), index)
    if index is None:
        earlier = [call for call in calls if call.id == piece.id] or calls
    else:
        earlier = [call for call in calls if call.index == index]
    if not earlier or _starts_another(earlier[-1], new):
        call = new
        calls.append(call)
    else:
        call = earlier[-1]
        call.id, call.name = call.id or new.id, call.name or new.name
        is_stand_in = call.arguments == "{}" and new.arguments.strip()
        call.arguments = new.arguments if is_stand_in else call.arguments + new.arguments
    if piece.extra_content:
        call.state.call = {"extra_content": piece.extra_content}
    return len(new.arguments)


def _starts_another(call: PartialCall, piece: PartialCall) -> bool:
    if not (piece.name and call.name):
        return False
    if piece.name != call.name or (piece.id and call.id and piece.id != call.id):
        return True
    # The same name again: some servers repeat it with every piece.
    is_whole = call.arguments.rstrip().endswith("}") and json_object(call.arguments) is not None
    return is_whole and bool(piece.arguments.strip() or piece.index is None)


def _finished(calls: list[PartialCall]) -> Iterator[ToolCall]:
    taken = {""}
    for call in calls:
        call_id = _storable(call.id)
        if call_id in taken:
            call_id = f"call_{secrets.token_hex(8)}"
        taken.add(call_id)
        arguments = _storable(call.arguments) if call.arguments.strip() else "{}"
        yield ToolCall(call_id, _storable(call.name), arguments, _stored(call.state))


def _stored(state: State) -> str:
    fields = msgspec.to_builtins(state)
    return _storable(json.dumps(fields, ensure_ascii=False)) if fields else ""


def _storable(text: str) -> str:
    """Joins a surrogate pair that JSON escapes split over chunks, and replaces half of one."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
