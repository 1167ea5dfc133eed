"""Reading chats that programs recorded. A format is recognised by the file's content."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from ...errors import FoldchatError
from ...workspace.disk.decoding import Decoded
from . import accounts, manifest, markdown, openai
from .agents import claude_code, codex, gemini, opencode, pi
from .files import Item, check_size, parse_items, read_texts
from .records import Recorded, RecordedFile, Skipped, Unreadable

__all__ = ["EXPORT_VERSION", "Recorded", "read_chats"]

EXPORT_VERSION = 3

_JsonReader = Callable[[list[Item], Skipped], list[Recorded]]
_TextReader = Callable[[str, Skipped], list[Recorded]]


class _Header(Struct):
    version: Annotated[int, Meta(ge=1)]


class _Message(Struct):
    role: Literal["user", "assistant"]
    content: str


class _Export(Struct):
    messages: list[_Message]
    log: list[Any]
    title: str = ""
    system: str = ""
    images: dict[str, bytes] = {}


def _read_export(item: Item, skipped: Skipped) -> Recorded:
    """foldchat's own export, whose log restores the chat whole."""
    # The version is checked alone first, because a later one may have another shape.
    if (version := item.read(_Header).version) > EXPORT_VERSION:
        raise Unreadable(
            f"it is from a newer release of foldchat (export version {version}; this release "
            f"reads up to {EXPORT_VERSION}). Upgrade foldchat."
        )
    export = item.read(_Export)
    messages = [{"role": message.role, "content": message.content} for message in export.messages]
    if any(sha256(data).hexdigest() != key for key, data in export.images.items()):
        raise Unreadable("an image in it is damaged. Export the chat again.")
    positions = list(range(len(messages)))
    return Recorded(export.title, messages, export.system, export.log, positions, export.images)


def _each(read_chat: Callable[[Item, Skipped], Recorded]) -> _JsonReader:
    """For a format in which every item is a whole chat."""

    def read(items: list[Item], skipped: Skipped) -> list[Recorded]:
        chats = []
        for item in items:
            with skipped.if_unreadable("chats"):
                chats.append(read_chat(item, skipped))
        return chats

    return read


def _log(read: _JsonReader) -> _JsonReader:
    return lambda items, skipped: [replace(chat, is_log=True) for chat in read(items, skipped)]


# The first format that fits any item wins.
_JSON_FORMATS: tuple[tuple[str, Callable[[Item], bool], _JsonReader], ...] = (
    ("foldchat export", lambda item: item.get("format") == "foldchat", _each(_read_export)),
    ("ChatGPT export", lambda item: item.has("mapping"), _each(accounts.read_chatgpt)),
    ("Claude.ai export", lambda item: item.has("chat_messages"), _each(accounts.read_claude)),
    ("Claude Code log", claude_code.fits, _log(claude_code.read)),
    ("Codex log", codex.fits, _log(codex.read)),
    ("opencode export", opencode.fits, _log(opencode.read)),
    ("pi log", pi.fits, _log(pi.read)),
    ("Gemini CLI log", gemini.fits, _log(gemini.read)),
    ("OpenAI-style messages", lambda item: item.has("role"), openai.read_messages),
    ("OpenAI-style messages", openai.is_list, _each(openai.read_chat)),
)
# The format whose mark comes first wins, since one chat may quote another.
_TEXT_FORMATS: tuple[tuple[str, re.Pattern[str], _TextReader], ...] = (
    ("aider history", markdown.AIDER_START, markdown.read_aider),
    ("SpecStory history", markdown.SPECSTORY_SPEAKER, markdown.read_specstory),
    ("Cursor export", markdown.CURSOR_MARK, markdown.read_cursor),
)
# JSON behind a comment or in a code fence is claimed too, so that the error names that line.
_JSON_START = re.compile(r"\s*(?:(?://|```).*\n\s*)?[\[{]")
_NO_MESSAGES = "it holds no messages from a user. Check that it is the right file."
_UNKNOWN = (
    "its format is not one that foldchat knows. Give a list of messages with `role` and "
    "`content`, or a chat from ChatGPT, Claude.ai, Claude Code, Codex, opencode, pi, "
    "Gemini CLI, aider, SpecStory, Cursor or foldchat."
)


def read_chats(path: Path) -> RecordedFile:
    """All that can be read of the file. If that is nothing, a FoldchatError says why."""
    name = ""
    found: list[Recorded] = []
    skipped = Skipped()
    try:
        for file in _files(path, skipped):
            text = opencode.BANNER.sub("", file.text)
            read = _read_json if _JSON_START.match(text) else _read_text
            with skipped.if_unreadable("files"):
                name, chats = read(text, skipped)
                name += f", {file.guess}" if file.guess else ""
                found += chats
        chats = [chat for chat in found if chat.messages or chat.log is not None]
        if not chats:
            raise Unreadable(skipped.fault or _NO_MESSAGES)
    except Unreadable as error:
        raise FoldchatError(f"Cannot read {path}: {error}") from error
    skipped["empty chats"] += len(found) - len(chats)
    return RecordedFile(name, chats, +skipped, skipped.fault)


def _files(path: Path, skipped: Skipped) -> Iterator[Decoded]:
    """The limit is on all the parts together, since all their chats are held at once."""
    size = 0
    for given in read_texts(path):
        for file in manifest.followed(given, path.parent, skipped):
            size += len(file.text)
            check_size(size)
            yield file


def _read_json(text: str, skipped: Skipped) -> tuple[str, list[Recorded]]:
    items = parse_items(text, skipped)
    for name, fits, read in _JSON_FORMATS:
        if any(map(fits, items)):
            return name, read(items, skipped)
    raise Unreadable(_UNKNOWN if items else _NO_MESSAGES)


def _read_text(text: str, skipped: Skipped) -> tuple[str, list[Recorded]]:
    marks = {
        found.start(): (name, read)
        for name, mark, read in _TEXT_FORMATS
        if (found := mark.search(text))
    }
    if not marks:
        raise Unreadable(_UNKNOWN if text.strip() else _NO_MESSAGES)
    name, read = marks[min(marks)]
    return name, read(text, skipped)
