"""Gemini CLI's recordings, as one object or as lines that amend each other, and its checkpoints."""

import re
from collections.abc import Iterator
from hashlib import sha256
from pathlib import PurePosixPath

from foldchat.folding.codecs.blocks import as_json
from foldchat.folding.log.events import Outcome

from ..calls import Result, tool_call
from ..content import Piece, joined, left_out
from ..files import Item
from ..records import Recorded, Skipped
from .said import ABANDONED, NOTES, UNKNOWN, Said, chat_of, typed

_LISTS = ("messages", "clientHistory", "history")
_REFERENCED = re.compile(r"(?s)\s*--- Content from referenced files ---.*")
_THANKS = re.compile(r"Got it\. Thanks for the (?:additional )?context!")
_DECLINED = re.compile(r"User (?:denied|did not allow)|denied by policy")
_EXIT_CODE = re.compile(r"(?m)^Exit Code: -?[1-9]")


def fits(item: Item) -> bool:
    is_recording = item.has("sessionId") and (item.has("projectHash") or item.has("startTime"))
    turns = [item, *item.each("history"), *item.each("clientHistory")]
    is_checkpoint = any(_is_turn(turn) and not turn.has("content") for turn in turns)
    return is_recording or is_checkpoint or item.get("type") == "gemini"


def _is_turn(item: Item) -> bool:
    return item.get("role") in ("user", "model") and item.has("parts")


def read(items: list[Item], skipped: Skipped) -> list[Recorded]:
    messages = _current(items, skipped)
    headers = [header for item in items for header in (item.inner("$set"), item)]
    title = next((each.get("summary") for each in reversed(headers) if each.has("summary")), None)
    folder = _folder(messages, items[0].get("projectHash"))
    return [chat_of(_read_messages(messages, skipped), skipped, folder, title)]


def _current(items: list[Item], skipped: Skipped) -> list[Item]:
    """A message is written again whenever it changes. What a compression took out is kept."""
    found: dict[object, Item] = {}
    is_compressed = False
    for item in items:
        patch, before = item.inner("$patch"), len(found)
        whole = next(filter(None, map(item.each, _LISTS)), item.inner("$set").each("messages"))
        texts = (part.text("text") or "" for each in (item, *whole) for part in _parts(each))
        is_compressed = is_compressed or any("</state_snapshot>" in text for text in texts)
        if whole and not (found and is_compressed):
            found = {each.text("id") or each.place: each for each in whole}
        elif (first := item.text("$rewindTo")) in found:
            found = {id: found[id] for id in list(found)[: list(found).index(first)]}
        elif patch.value:
            for update in (patch, *patch.each("updates")):
                if (id := update.text("id")) in found:
                    found[id] = _patched(found[id], update)
            for removed in () if is_compressed else patch.each("removeIds"):
                found.pop(str(removed.value), None)
        elif item.has("type") or item.has("role"):
            found[item.text("id") or item.place] = item
        elif not any(map(item.has, ("sessionId", "$set", "$rewindTo"))):
            skipped[UNKNOWN] += 1
        skipped[ABANDONED] += max(0, before - len(found))
    return list(found.values())


def _patched(message: Item, update: Item) -> Item:
    calls: dict[str | None, dict[str, object]] = {}
    for call in (*message.each("toolCalls"), *update.each("toolCalls")):
        if call.has("id"):
            calls.setdefault(call.text("id"), {}).update(call.value)
    return Item(message.value | update.value | {"toolCalls": [*calls.values()]}, message.place)


def _folder(messages: list[Item], project_hash: object) -> str | None:
    """A recording names its folder only by a hash."""
    arguments = (call.inner("args") for message in messages for call in message.each("toolCalls"))
    paths = {each.text("file_path") or each.text("absolute_path") or "" for each in arguments}
    folders = {str(folder) for path in paths for folder in PurePosixPath(path[:500]).parents}
    return next((f for f in folders if sha256(f.encode()).hexdigest() == project_hash), None)


def _read_messages(messages: list[Item], skipped: Skipped) -> Iterator[Said]:
    """Calls and results are in `toolCalls`, among the parts, or in both."""
    listed: list[Item] = []  # the last reply's `toolCalls`
    for message in messages:
        role, time = message.get("type") or message.get("role"), message.get("timestamp")
        if role == "user":
            pieces = list(_pieces(message, any(c.has("result") for c in listed), skipped))
            yield Said("user", time, typed(pieces, skipped))
        elif role in ("gemini", "model"):
            listed = message.each("toolCalls")
            skipped["reasoning blocks"] += len(message.each("thoughts"))
            pieces = [*_pieces(message, bool(listed), skipped), *map(_call, listed)]
            yield Said("assistant", time, pieces)
            for call in listed:
                if call.has("result") or call.get("status") in ("error", "cancelled"):
                    yield Said("user", call.get("timestamp"), [_listed_result(call, skipped)])
        else:
            skipped[NOTES if role in ("info", "warning", "error") else UNKNOWN] += 1


def _parts(message: Item, *keys: str) -> list[Item]:
    """They come as a list or alone, and a text may be a bare string."""
    parts = next(
        filter(None, map(message.each, keys or ("displayContent", "content", "parts"))), []
    )
    return [Item({"text": p.value}, p.place) if isinstance(p.value, str) else p for p in parts]


def _pieces(message: Item, are_tools_listed: bool, skipped: Skipped) -> Iterator[Piece]:
    for part in _parts(message):
        if part.has("functionCall") or part.has("functionResponse"):
            if not are_tools_listed:
                # A checkpoint's calls may have no id, so results are paired by their order.
                call = part.inner("functionCall")
                yield _call(call) if call.value else _result("", [part], "", skipped)
        elif _THANKS.fullmatch(text := _text(part, skipped)):
            skipped[NOTES] += 1
        elif found := _REFERENCED.search(text):
            yield joined(text[: found.start()], left_out("file", skipped))
            return
        else:
            yield text


def _text(part: Item, skipped: Skipped) -> str:
    if part.get("thought"):
        return left_out("reasoning", skipped)
    if medium := part.inner("inlineData").text("mimeType") or part.inner("fileData").text(
        "mimeType"
    ):
        return left_out(f"{medium} file", skipped)
    response = part.inner("functionResponse").inner("response")
    found = (part.get("text"), response.get("error"), response.get("output"), response.value)
    return as_json(next((each for each in found if each is not None), ""))


def _call(call: Item) -> Piece:
    return tool_call(call.text("name") or "", call.get("args"), call.text("id") or "")


def _listed_result(call: Item, skipped: Skipped) -> Result:
    parts = _parts(call, "result") or [Item({"text": call.text("resultDisplay")}, call.place)]
    return _result(call.text("id") or "", parts, call.get("status"), skipped)


def _result(id: str, parts: list[Item], status: object, skipped: Skipped) -> Result:
    text = joined(*(_text(part, skipped) for part in parts))
    has_error = any(p.inner("functionResponse").inner("response").has("error") for p in parts)
    outcome: Outcome = ""
    if status == "cancelled" or text.startswith("[Operation Cancelled]"):
        outcome = "stopped"
    elif status == "error" or has_error or _EXIT_CODE.search(text[-200:]):
        outcome = "failed"
    return Result(id, text, "declined" if outcome and _DECLINED.search(text[:200]) else outcome)
