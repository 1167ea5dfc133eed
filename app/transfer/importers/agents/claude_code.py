"""Claude Code's logs: a JSON line for each block of a reply, among lines of bookkeeping."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from ..calls import Result
from ..content import Content, Piece, content_text, pieces_of
from ..files import Item, readable
from ..markers import element, without
from ..records import Recorded, Skipped
from ..transcript import Transcript

_SPEAKERS = ("user", "assistant")
_COMMAND_NAME = element("command-name")
_COMMAND_ARGUMENTS = element("command-args")
_NOTE = element(r"(?:system-reminder|task-notification|ide_\w+|local-command-\w+)")
_SHELL = re.compile(r"<bash-input>(.*)</bash-input>", re.DOTALL)
_OTHER_NOTE = element(
    r"(?:bash-std(?:out|err)|[\w-]+-hook|teammate-message|agent-message|mcp-[\w-]+-update)"
)
# Anywhere else in a line, a tag is more likely to be talked about than to be the client's.
_LAST_REMINDER = re.compile(r"<system-reminder>(?:[^<]|<(?!/?system-reminder>))*+</[\w-]+>\s*\Z")
_WRAPPER = element(r"(?:tool_use_error|persisted-output|user-memory-input|pasted_content)")
# Older logs hold a prompt that was typed in mid-turn only as a note to the model.
_RELAYED = re.compile(
    r"\s*The user sent (?:the following|a new) message[^\n]*:\n(.*?)"
    r"(?:\n\n(?:Please address this message|IMPORTANT: After completing)[^\n]*)?\n?\Z",
    re.DOTALL,
)


class _Message(Struct):
    content: Content = None


class _Attachment(Struct, rename="camel"):
    type: str = ""
    command_mode: str | None = "prompt"
    prompt: Content = None


class _Entry(Struct, rename="camel"):
    type: str = ""
    uuid: str | None = None
    parent_uuid: str | None = None
    message: _Message | str | None = None
    attachment: _Attachment | None = None
    cwd: Any = None
    timestamp: Any = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None
    custom_title: str | None = None
    ai_title: str | None = None

    @property
    def content(self) -> Content:
        if self.attachment and self.is_queued:
            return self.attachment.prompt
        return self.message.content if isinstance(self.message, _Message) else self.message

    @property
    def is_queued(self) -> bool:
        """A prompt that was typed while the model worked."""
        found = self.attachment
        return bool(found and found.type == "queued_command" and found.command_mode == "prompt")

    @property
    def is_note(self) -> bool:
        return bool(self.is_meta or self.is_compact_summary or self.is_api_error_message)

    @property
    def is_prompt(self) -> bool:
        """Typed by the user; tool results travel as user messages too."""
        parts = self.content if isinstance(self.content, list) else []
        results = any(
            isinstance(part, dict) and part.get("type") == "tool_result" for part in parts
        )
        return self.type == "user" and not (results or self.is_note or self.is_sidechain)


def fits(item: Item) -> bool:
    return item.get("type") in _SPEAKERS and item.has("message")


def read(items: list[Item], skipped: Skipped) -> list[Recorded]:
    # A resumed log repeats lines under the same id.
    lines = (entry for _, entry in readable(items, _Entry, skipped))
    entries = list({entry.uuid or n: entry for n, entry in enumerate(lines)}.values())
    messages = [entry for entry in entries if entry.type in _SPEAKERS or entry.is_queued]
    odd = (e for e in entries if e.type not in _SPEAKERS and isinstance(e.message, _Message))
    skipped["unreadable messages"] += sum(1 for entry in odd if entry.content)
    # A subagent's own log has nothing but side messages.
    has_main = not all(entry.is_sidechain for entry in messages if not entry.is_queued)
    abandoned = _abandoned(entries)
    transcript = Transcript(skipped, next((e.cwd for e in entries if isinstance(e.cwd, str)), ""))
    for entry in messages:
        if entry.is_sidechain and has_main:
            skipped["subagent messages"] += 1
        elif entry.uuid in abandoned:
            skipped["messages on other branches"] += 1
        elif entry.is_note:
            skipped["client notes"] += 1
        else:
            _add(transcript, entry, skipped)
    return [transcript.recorded(_title(entries))]


def _add(transcript: Transcript, entry: _Entry, skipped: Skipped) -> None:
    transcript.at(entry.timestamp)
    text = "" if entry.is_queued else content_text(entry.content, Skipped())
    pieces = pieces_of(entry.content, skipped)
    if entry.type == "assistant":
        transcript.add("assistant", text, pieces)
    else:
        kept = [each for piece in pieces for each in _cleaned(piece, skipped)]
        transcript.add("user", _typed(text, Skipped()), kept)


def _cleaned(piece: Piece, skipped: Skipped) -> Iterator[Piece]:
    """A piece of a user's line without the client's notes, then any prompts that they relayed."""
    if not isinstance(piece, str | Result):
        yield piece
        return
    text = piece if isinstance(piece, str) else piece.text
    notes = (_RELAYED.match(note["body"]) for note in _NOTE.finditer(text))
    relayed = [found[1] for found in notes if found]
    for note in (_NOTE, _LAST_REMINDER):
        text = without(note, "client notes", text, skipped)
    skipped["client notes"] -= len(relayed)
    text = _WRAPPER.sub(lambda found: found["body"].strip("\n") + "\n", text).rstrip()
    if isinstance(piece, str):
        yield _typed(without(_OTHER_NOTE, "client notes", text, skipped).rstrip(), skipped)
    else:
        yield piece._replace(text=text)
    yield from relayed


def _abandoned(entries: list[_Entry]) -> set[str]:
    """Prompts that a rewind replaced, and all that followed from them.

    Walking up from the last line would lose more: parallel tool calls fork the tree too, and
    compaction cuts it.
    """
    newest = {entry.parent_uuid: entry for entry in entries if entry.is_prompt}
    abandoned: set[str] = set()
    for entry in entries:
        replaced = entry.parent_uuid and entry.is_prompt and newest[entry.parent_uuid] is not entry
        if entry.uuid and (replaced or entry.parent_uuid in abandoned):
            abandoned.add(entry.uuid)
    return abandoned


def _typed(text: str, skipped: Skipped) -> str:
    """What the user typed, without the tags and notes that the client adds."""
    if text.startswith("<command-") and (name := _COMMAND_NAME.search(text)):
        arguments = _COMMAND_ARGUMENTS.search(text)
        return f"{name['body']} {arguments['body'] if arguments else ''}"
    if shell := _SHELL.fullmatch(text):
        return f"!{shell[1]}"
    if text.startswith(("[Request interrupted by user", "<bash-stdout>")):
        skipped["client notes"] += 1
        return ""
    return without(_NOTE, "client notes", text, skipped)


def _title(entries: list[_Entry]) -> str | None:
    titles = [entry.ai_title for entry in entries] + [entry.custom_title for entry in entries]
    return next(filter(None, reversed(titles)), None)
