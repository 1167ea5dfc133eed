"""Codex's rollouts: items of the Responses API, which newer versions put in an envelope."""

import re
from collections.abc import Iterator

from foldchat.folding.codecs import responses
from foldchat.folding.codecs.blocks import Json, as_json

from ..calls import Result, tool_call
from ..content import Piece, piece_of, pieces_of
from ..files import Item, parse_value
from ..records import Recorded, Skipped
from .said import ABANDONED, NOTES, UNKNOWN, Said, chat_of, typed

_ENVELOPES = ("session_meta", "response_item", "event_msg", "turn_context")
_EVENTS = {"user_message": "user", "agent_message": "assistant"}
# Codex has added such a tag with many a version.
_TAGGED = re.compile(r"(?s)\s*<([a-z]+(?:[_ ][a-z]+)+)\b[^<>]*>.*</\1>\s*")
_REJECTED = re.compile(r"[^\n]{0,400}rejected by user")
_CWD = re.compile(r"(?:<cwd>|Current working directory: )([^<\n]+)")


def fits(item: Item) -> bool:
    match item.value:
        case {"type": kind, "payload": dict()}:
            return kind in _ENVELOPES
        case {"record_type": "state"} | {"id": _, "timestamp": _, "instructions": _}:
            return True
    return False


def read(items: list[Item], skipped: Skipped) -> list[Recorded]:
    """Events repeat the items for the screen, so their messages count only in a log with none."""
    has_items = any(item.get("type") in ("response_item", "message") for item in items)
    events = [item.inner("payload") for item in items if item.get("type") == "event_msg"]
    prompts = {event.text("message") for event in events if event.get("type") == "user_message"}
    shown = (e.inner("item") for e in events if e.inner("item").get("type") == "UserMessage")
    prompts |= {part.text("text") for message in shown for part in message.each("content")}
    turns: list[list[Said]] = [[]]
    folder = title = None
    for item in items:
        time = item.get("timestamp")
        match item.value:
            case {"type": "session_meta" | "turn_context"}:
                folder = folder or item.inner("payload").text("cwd")
            case {"payload": {"type": "thread_name_updated", "thread_name": title}}:
                pass
            case {"payload": {"type": "thread_rolled_back", "num_turns": int(count)}}:
                for _ in range(min(count, len(turns) - 1)):
                    skipped[ABANDONED] += len(turns.pop())
            case {"type": "event_msg", "payload": {"type": str(kind), "message": str(text)}} if (
                kind in _EVENTS and not has_items
            ):
                _add(turns, Said(_EVENTS[kind], time, typed([text], skipped)))
            case {"type": "event_msg" | "world_state" | "token_usage_record"}:
                pass
            case {"record_type": _} | {"id": _, "instructions": _}:
                pass
            case {"type": "compacted"}:
                skipped[NOTES] += 1
            case {"type": "response_item", "payload": dict(entry)} | dict(entry):
                if not folder and (found := _CWD.search(as_json(entry.get("content")))):
                    folder = found[1].partition("\\n")[0]
                for role, pieces in _read_item(entry, prompts, skipped):
                    _add(turns, Said(role, time, pieces))
            case _:
                skipped[UNKNOWN] += 1
    return [chat_of((said for turn in turns for said in turn), skipped, folder, title)]


def _add(turns: list[list[Said]], said: Said) -> None:
    if said.role == "user" and any(isinstance(piece, str) for piece in said.pieces):
        turns.append([])
    turns[-1] += [said] if said.pieces else []


def _read_item(
    entry: Json, prompts: set[str | None], skipped: Skipped
) -> Iterator[tuple[str, list[Piece]]]:
    match entry:
        case {"role": "user", "content": content}:
            pieces = pieces_of(content, skipped)
            own = [p for p in pieces if p in prompts or not _TAGGED.fullmatch(str(p))]
            skipped[NOTES] += len(pieces) - len(own)
            yield "user", typed(own, skipped)
        case {"role": "assistant", "content": content}:
            yield "assistant", pieces_of(content, skipped)
        case {"role": "developer" | "system"} | {"type": "compaction" | "compaction_summary"}:
            skipped[NOTES] += 1
        case {"type": "reasoning"}:
            skipped["reasoning blocks"] += 1
        case {"type": "web_search_call"}:
            call = tool_call("web_search", entry.get("action"), "search")
            yield "assistant", [call, Result(call.id, "The provider kept the results.")]
        case {"type": str(kind), "call_id": str()} if kind.endswith(("_call", "_output")):
            [block] = responses.read(entry)
            piece = piece_of(block, skipped)
            yield block.role, [_unwrapped(piece) if isinstance(piece, Result) else piece]
        case {"type": "ghost_snapshot"}:
            pass
        case _:
            skipped[UNKNOWN] += 1


def _unwrapped(result: Result) -> Result:
    match parse_value(result.text):
        case {"output": str(text), "metadata": {"exit_code": status}}:
            return Result(result.id, text, "failed" if status else "")
        case {"content": str(text), "success": success}:
            return _unwrapped(Result(result.id, text, "failed" if success is False else ""))
    return result._replace(outcome="declined") if _REJECTED.match(result.text) else result
