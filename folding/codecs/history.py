"""Another program's history as the engine's messages, and a planned prompt in that program's shape.

A reply and the results of its calls make one message, so no fold can part them. What a client puts
into the history by itself, such as a project's instructions, is a part of the message beside it.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from msgspec.structs import replace

from ..effects import outcome_of
from ..log.chat import Chat
from ..log.events import Opaque, Part, Role, ToolCall
from ..prompt.assembly import CONTINUE, NO_REPLY
from ..prompt.segments import RECORD, Prompt, Segment
from . import Codec, codec_of, messages
from .blocks import Block, Json, as_json, media_in

# Providers charge for an image or a sound by rules of their own; this is a typical size.
MEDIA_TOKENS = 800
MARKER = "cache_control"
_TAGS = (
    "system-reminder|environment_context|user_instructions|INSTRUCTIONS|skill|task-notification"
    "|subagent_notification|session_context"
)
_TAGGED = re.compile(rf"(?ms)^<({_TAGS})>.*?</\1>\s*")
_INSTRUCTION = re.compile(
    r"\s*(?:# AGENTS\.md instructions|Base directory for this skill:"
    r"|This session is being continued from a previous conversation"
    r"|Another language model started to solve this problem)"
)
_NOTICE = re.compile(
    r"\s*(?:\[Request interrupted|<(?:turn_aborted|local-command-\w+|bash-std\w+|ide_\w+)>"
    r"|<system-reminder>\s*(?:Called|Result of calling) the \w+ tool)"  # a file that the user named
)


@dataclass
class Entry:
    """One of the engine's messages. Each block has the index of the part that it belongs to."""

    role: Role
    parts: list[Part] = field(default_factory=lambda: [Part("")])
    blocks: list[tuple[int, Block]] = field(default_factory=list)
    source: Json | None = None  # the message that holds the user's words
    is_answered: bool = False  # whether results have come
    unanswered: dict[str, list[int]] = field(default_factory=dict)  # its calls' parts, by id
    carried: int = 0  # the tokens of what is in no part's text, such as reasoning

    def add(self, block: Block, part: Part | None = None) -> None:
        if part:
            self.parts.append(part)
        self.blocks.append((len(self.parts) - 1 if part else 0, block))

    def say(self, block: Block) -> None:
        if block.kind == "call":
            call = ToolCall(block.id, block.name, block.text)
            self.unanswered.setdefault(block.id, []).append(len(self.parts))
            self.add(block, Part("", kind="tool", call=call))
        elif block.kind == "media":
            self.add(block, Part(f"[{(block.raw or {}).get('type')}]", MEDIA_TOKENS, "image"))
        else:
            self.add(block)
            if block.kind != "text":
                self.carried += _size(block)
            elif block.text:
                self.parts[0] = Part("\n".join(filter(None, [self.parts[0].text, block.text])))

    def answer(self, block: Block) -> None:
        if not self.unanswered.get(block.id):
            self.unanswered[block.id] = [len(self.parts)]
            self.parts.append(Part("", kind="tool", call=ToolCall(block.id, "")))
        index = self.unanswered[block.id].pop(0)
        outcome = outcome_of(block.text) or ("failed" if block.is_error else "")
        call, media = self.parts[index].call, MEDIA_TOKENS * media_in(block.content)
        if media and (block.raw or {}).get("type") == "computer_call_output":
            self.carried += media  # no text may stand in for it
        elif media and call:
            call = replace(call, media_tokens=media)
        self.parts[index] = Part(block.text, kind="tool", call=call, outcome=outcome)
        self.blocks.append((index, block))
        self.is_answered = True

    def counted(self) -> tuple[Part, ...]:
        """With the size of what it carries besides, on a part that is sure to be sent."""
        parts = list(self.parts)
        index = next((n for n, part in enumerate(parts) if part.call), 0)
        if not (index or parts[0].text) and any(b.kind == "other" for _, b in self.blocks):
            parts[0] = Part("[no text]")  # or it would be left out as empty
        if self.carried and (call := parts[index].call):
            parts[index] = replace(parts[index], call=replace(call, opaque_tokens=self.carried))
        elif self.carried:
            parts[0] = replace(parts[0], opaque=Opaque("", tokens=self.carried))
        return tuple(parts)


def _size(block: Block) -> int:
    """Sealed reasoning is base64 of its text."""
    raw = block.raw or {}
    sealed = raw.get("encrypted_content") or raw.get("signature") or raw.get("data") or ""
    return max(len(block.text) // 4, len(str(sealed)) // 6) or len(str(raw)) // 4


class History:
    """Raises ValueError for a list that is no history.

    `is_merged` is for a client that makes one message of the user's turns that got no reply.
    """

    def __init__(
        self,
        items: Sequence[Mapping[str, Any]],
        codec: Codec | None = None,
        *,
        is_merged: bool = False,
    ) -> None:
        self.codec, self._is_merged = codec or codec_of(items), is_merged
        self.lead: list[Block] = []  # the instructions before the first message
        self.entries: list[Entry] = []
        self._waiting: list[tuple[Block, Part]] = []  # for the user's next message
        self._called: set[str] = set()
        self._wholes: dict[int, Block] = {}  # the text that each piece was cut from, by its id
        for position, item in enumerate(items):
            try:
                if not isinstance(item, Mapping):
                    raise ValueError("it is not a mapping with a known role")
                for block in self.codec.read(dict(item)):
                    self.add(block)
            except ValueError as error:
                raise ValueError(f"Message {position} cannot be read: {error}.") from None
        if self._waiting:
            self._begin("user")

    @property
    def system(self) -> str:
        return "\n\n".join(block.text for block in self.lead if block.text)

    @property
    def given(self) -> list[tuple[Role, tuple[Part, ...]]]:
        return [(entry.role, entry.counted()) for entry in self.entries]

    def add(self, whole: Block) -> None:
        if whole.role == "system" and not (self.entries or self._waiting):
            self.lead.append(whole)
            return
        for block, part in _sorted_out(whole):
            if block is not whole:
                self._wholes[id(block)] = whole
            last = self.entries[-1] if self.entries else None
            if part and last and (last.role == "user" or last.unanswered):
                last.add(block, part)
            elif part:
                self._waiting.append((block, part))
            elif block.kind == "result":
                is_late = last and block.id in self._called and block.id not in last.unanswered
                if not last or last.role == "user" or self._waiting or is_late:
                    raise ValueError("it is a tool result, but follows no tool call")
                last.answer(block)
            else:
                self._entry_for(block).say(block)
                if block.kind == "call":
                    self._called.add(block.id)

    def _entry_for(self, block: Block) -> Entry:
        last = self.entries[-1] if self.entries else None
        if block.role == "user":
            is_next = last and self._is_merged and block.kind == "text" and last.parts[0].text
            if is_next or not (last and last.source is block.source):
                last = self._begin("user")
                last.source = block.source
            return last
        if self._waiting:
            last = self._begin("user")
        is_open = last and last.role == "assistant" and not last.is_answered
        return last if last and is_open else self._begin("assistant")

    def _begin(self, role: Role) -> Entry:
        self.entries.append(entry := Entry(role))
        for block, part in self._waiting:
            entry.add(block, part)
        self._waiting = []
        return entry

    def written(self, chat: Chat, prompt: Prompt, *, joins_system: bool = False) -> list[Json]:
        """The prompt of a chat that holds this history, as the client would have sent it.

        What the engine adds to the instructions, such as the user's rules, leads the first message.
        With `joins_system` it makes one message with them instead.
        """
        added = [s.text for s in prompt.segments if _is_added(s)]
        lead, blocks = self.lead, list(self._rejoined(self._blocks(chat, prompt)))
        if joins_system and (added or len(lead) > 1):
            lead = _as_one([*lead, *(Block("system", "text", text) for text in added)])
        elif added:
            blocks.insert(0, Block("user", "text", "\n\n".join(added)))
        asked = [n for n, entry in enumerate(self.entries, 1) if entry.role == "user"]
        if asked and chat.is_closed(asked[-1]) and (not blocks or blocks[-1].role == "assistant"):
            blocks.append(Block("user", "text", f"[m{asked[-1]} omitted]"))  # as before a reply
        # Anthropic takes a system entry only between a user's message and the reply.
        if self.codec is messages and any(s.is_moved for s in prompt.segments):
            turns = groupby(blocks, lambda block: block.role == "assistant")
            blocks = [b for _, turn in turns for b in sorted(turn, key=_is_system)]
        elif blocks and _is_system(blocks[-1]) and not _is_system(self.entries[-1].blocks[-1][1]):
            blocks.append(Block("user", "text", CONTINUE))  # what followed it is closed
        first = next((n for n, b in enumerate(blocks) if b.role == "assistant"), len(blocks))
        is_moved = any(s.is_moved and s.section == "system" for s in prompt.segments)
        if is_moved or 1 not in chat.folds.live:
            blocks[:first] = sorted(blocks[:first], key=_is_system)
        if first and all(map(_is_system, blocks[:first])):
            blocks.insert(0, Block("user", "text", CONTINUE))
        return self.codec.write([*lead, *self._with_markers(blocks)])

    def _rejoined(self, blocks: Iterator[Block]) -> Iterator[Block]:
        """A text is whole again wherever all its pieces still stand together."""
        for whole, group in groupby(blocks, lambda block: self._wholes.get(id(block))):
            pieces = list(group)
            is_whole = whole and whole.text == "".join(piece.text for piece in pieces)
            yield from [whole] if whole and is_whole else pieces

    def _blocks(self, chat: Chat, prompt: Prompt) -> Iterator[Block]:
        said = (s for s in prompt.segments if s.role != "system" and (s.ref or s.text != NO_REPLY))
        new_turn = self._new_turn(chat)
        for number, group in groupby(
            said, lambda s: 0 if s.is_moved or not s.ref else s.ref.number
        ):
            segments = list(group)
            if number and segments[0].ref.kind == "m":
                if number > chat.folds.rewritten:
                    yield from new_turn
                    new_turn = []
                yield from self._in_place(chat, number, segments)
                continue
            for segment in segments:
                yield from self._moved(chat, segment)
        yield from new_turn

    def _new_turn(self, chat: Chat) -> list[Block]:
        """Older Anthropic models refuse a run of tools that has lost the thinking at its start.

        Once one has, a run ends wherever its past was changed, and the model thinks afresh.
        """
        past = self.entries[: chat.folds.rewritten] if chat.folds.refused else []
        blocks = (block for entry in past for _, block in entry.blocks)
        if any(b.kind == "reasoning" and b.source for b in blocks) and past[-1].is_answered:
            return [Block("assistant", "text", NO_REPLY), Block("user", "text", CONTINUE)]
        return []

    def _in_place(self, chat: Chat, number: int, segments: list[Segment]) -> Iterator[Block]:
        entry, sent = self.entries[number - 1], {s.ref.part: s for s in segments}
        is_cut = 0 in sent and entry.parts[0].text not in ("", sent[0].text)
        has_spoken = False
        is_parted = any(  # reasoning stands or falls with all its calls
            block.kind == "call" and chat.is_closed(number, index) for index, block in entry.blocks
        ) and any(block.kind == "reasoning" for _, block in entry.blocks)
        is_refused = number <= chat.folds.refused
        for index, block in _unreasoned(entry) if is_parted or is_refused else entry.blocks:
            segment = sent.get(index)
            if chat.is_closed(number, index):
                continue
            if block.kind == "reasoning" and block.source and number <= chat.folds.rewritten:
                continue  # Anthropic binds thinking to all that stood before it, which has changed
            if segment and segment.call:
                yield block.saying(segment.call.arguments if block.kind == "call" else segment.text)
            elif segment and block.kind == "text" and index and block.text:
                yield block.saying(segment.text)
            elif is_cut and block.kind == "text" and not index:
                yield from [] if has_spoken else [block.saying(sent[0].text)]
                has_spoken = True
            else:
                yield block

    def _moved(self, chat: Chat, segment: Segment) -> Iterator[Block]:
        """The engine's own text, and what of a folded message cannot be quoted as text."""
        number, index = segment.ref.number, segment.ref.part
        kind = chat.message(number).parts[index].kind if segment.ref.kind == "m" else ""
        if kind != "instruction":
            yield Block(segment.role, "text", segment.text, name=RECORD * (segment.ref == RECORD))
        if kind == "instruction" or (kind == "image" and segment.section in ("pins", "history")):
            yield from (block for at, block in self.entries[number - 1].blocks if at == index)

    def _with_markers(self, blocks: list[Block]) -> list[Block]:
        """A cache marker whose block is not sent goes to the end of what stands for it."""
        sent = {id(block.raw) for block in blocks}
        records = [n for n, block in enumerate(blocks) if block.name == RECORD and not block.raw]
        last = [n for n, block in enumerate(blocks) if not _is_system(block)][-1:]
        moved: dict[int, Json] = {}
        for entry in self.entries:
            for _, block in entry.blocks:
                if isinstance(raw := block.raw, dict) and MARKER in raw:
                    # They are parts with or without one, or the cached text would change.
                    moved = moved or {n: {} for n in records}
                    ends = last if entry is self.entries[-1] else records[-1:]
                    moved |= {n: {MARKER: raw[MARKER]} for n in ends if id(raw) not in sent}
        for n, marker in moved.items():
            block = blocks[n]
            if block.kind == "text" and block.text:
                raw = block.raw or {"type": "text", "text": block.text}
                blocks[n] = replace(block, raw=raw | marker)
            elif block.raw and block.raw.get("type") == "tool_result":
                blocks[n] = replace(block, raw=block.raw | marker)
        return blocks


def _unreasoned(entry: Entry) -> Iterator[tuple[int, Block]]:
    """Without its sealed reasoning, or the ids by which OpenAI would miss that."""
    sources: dict[int, Json] = {}
    for index, block in entry.blocks:
        if block.role == "assistant" and block.source:
            bound = ("reasoning_details", "id")
            source = {key: value for key, value in block.source.items() if key not in bound}
            block = replace(block, source=sources.setdefault(id(block.source), source))
        elif block.kind == "call" and block.raw:
            block = replace(block, raw={k: value for k, value in block.raw.items() if k != "id"})
        if block.kind != "reasoning":
            yield index, block


def _is_system(block: Block) -> bool:
    return block.role == "system"


def _is_added(segment: Segment) -> bool:
    return segment.role == "system" and segment.section != "tools" and segment.ref != "system"


def _as_one(blocks: list[Block]) -> list[Block]:
    """One message, with the fields of all. Where they differ, the first one's hold."""
    sources = [block.source for block in blocks if block.source]
    source = {key: value for each in reversed(sources) for key, value in each.items()} or None
    return [replace(block, source=None if n else source) for n, block in enumerate(blocks)]


def _sorted_out(block: Block) -> Iterator[tuple[Block, Part | None]]:
    """With a part of its own for each piece that the client wrote, and not the user."""
    if block.role == "system":
        text = block.text or as_json(block.source)  # an empty message may carry settings
        yield block, Part(text, kind="instruction", summary="instructions")
    elif block.role == "assistant" or block.kind != "text":
        yield block, None
    elif _NOTICE.match(block.text):
        yield block, Part(block.text, kind="output", summary="a notice")
    else:
        pieces = [(block.text, True)] if _INSTRUCTION.match(block.text) else _pieces(block.text)
        for position, (text, is_instruction) in enumerate(pieces, 1):
            piece = block.saying(text)
            if position < len(pieces) and piece.raw:  # its marker and other fields stand once
                piece = replace(piece, raw={"type": piece.raw["type"]})
            part = Part(text, kind="instruction", summary="instructions")
            yield piece, part if is_instruction else None


def _pieces(text: str) -> list[tuple[str, bool]]:
    """Tagged instructions at either end of a text. Amid the user's words they are a quotation."""
    if not (text.startswith("<") or text.rstrip().endswith(">")):
        return [(text, False)]
    spans, start, end = [found.span() for found in _TAGGED.finditer(text)], 0, len(text)
    before, after = list[tuple[str, bool]](), list[tuple[str, bool]]()
    for first, last in spans:
        if not text[start:first].strip():
            before, start = [*before, (text[start:last], True)], last
    for first, last in reversed(spans):
        if last == end and first >= start:
            after, end = [(text[first:last], True), *after], first
    return [*before, *([(text[start:end], False)] if start < end else []), *after]
