"""Putting a recording's loose texts, calls and results into the shape of a chat."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from foldchat.folding.log.events import Part, ToolCall

from ...workspace.disk.reading import MAX_BYTES
from .calls import Result, step_part
from .content import Piece
from .records import Recorded, Skipped, shortened

TITLE_WIDTH = 60
_LATEST = 1e11  # seconds. A larger time is in some other unit

_PORTABLE_ID = re.compile(r"[\w-]{1,40}", re.ASCII)  # what every provider takes back


class Transcript:
    """Collects one chat, and beside it the outline by which format 1 knew the same chat.

    `text` is a message as format 1 read it: its calls as lines, with no results, and with the
    markers that it missed. That reading must not change. `pieces`, if given, are what is kept.
    """

    def __init__(self, skipped: Skipped, folder: str = "") -> None:
        """Summaries give paths from `folder`, where the recorded agent worked."""
        self._kept, self._outline = _Turns(skipped, folder), _Turns(Skipped())

    def at(self, time: object) -> None:
        """Sets when the next messages were written: in seconds, or as an ISO date."""
        with suppress(ValueError, OverflowError, OSError):
            time = datetime.fromisoformat(time).timestamp() if isinstance(time, str) else time
        self._kept.now = time if isinstance(time, int | float) and 0 < time < _LATEST else None

    def add(self, role: str, text: str, pieces: Iterable[Piece] | None = None) -> None:
        """Adds a message without its surrounding blank lines, unless nothing else is left."""
        self._outline.add(role, _trimmed([text]))
        self._kept.add(role, _trimmed([text] if pieces is None else pieces))

    def add_exact(self, role: str, text: str | None, pieces: list[Piece], position: int) -> None:
        """With no `text`, format 1 left the message out."""
        self._outline.add(role, [] if text is None else [text], position)
        self._kept.add(role, pieces, position)

    def recorded(self, title: str | None = None, system: str = "") -> Recorded:
        messages, outline = self._kept.messages(), self._outline.messages()
        opening = shortened(messages[0]["content"], TITLE_WIDTH) if messages else ""
        return Recorded(
            title=" ".join((title or "").split()) or opening or "Untitled",
            messages=messages,
            system=self._kept.within_limit(system),
            positions=[turn.position for turn in self._kept.turns],
            outline=None if outline == messages else outline,
            pauses=self._kept.pauses,
        )


def _trimmed(pieces: Iterable[Piece]) -> list[Piece]:
    bare = (piece.rstrip().lstrip("\n") if isinstance(piece, str) else piece for piece in pieces)
    return [piece for piece in bare if piece != ""]


@dataclass
class _Call:
    call: ToolCall
    recorded_id: str
    result: Result | None = None


@dataclass
class _Turn:
    role: str
    position: int
    texts: list[str] = field(default_factory=list)
    calls: list[_Call] = field(default_factory=list)
    is_answered: bool = False


class _Turns:
    """Neighbours with the same role are joined, except that a result ends its step."""

    def __init__(self, skipped: Skipped, folder: str = "") -> None:
        self.turns: list[_Turn] = []
        self.pauses: dict[int, float] = {}
        self.now: float | None = None
        self._replied: float | None = None
        self._skipped, self._folder = skipped, folder
        self._step = _Turn("assistant", 0)  # the newest turn with calls
        self._by_id: dict[str, _Call] = {}
        self._ids: set[str] = set()

    def add(self, role: str, pieces: Iterable[Piece], position: int | None = None) -> None:
        is_early = False
        for piece in pieces:
            speaker = "assistant" if isinstance(piece, ToolCall) else role
            if isinstance(piece, Result):
                self._answer(piece)
            elif not self.turns and speaker != "user":
                is_early = True
            elif isinstance(piece, ToolCall):
                self._call(self._turn(speaker, position), piece)
            else:
                texts = self._turn(speaker, position).texts
                texts += [self.within_limit(piece)] if piece else []
            if speaker == "assistant" and not isinstance(piece, Result):
                self._replied = self.now
            elif self.now and self._replied and self.now >= self._replied and self.turns:
                self.pauses[len(self.turns) - 1] = self.now - self._replied
        self._skipped["replies before the first question"] += is_early

    def messages(self) -> list[dict[str, Any]]:
        return [
            {"role": turn.role, "content": self.within_limit("\n\n".join(turn.texts))}
            | ({"parts": tuple(map(self._part, turn.calls))} if turn.calls else {})
            for turn in self.turns
        ]

    def within_limit(self, text: str) -> str:
        size = len(text.encode())
        if size <= MAX_BYTES:
            return text
        self._skipped["messages over 2 MB"] += 1
        return f"[a message of {size:,} bytes was not imported]"

    def _turn(self, role: str, position: int | None) -> _Turn:
        last = self.turns[-1] if self.turns else None
        if last is None or last.role != role or last.is_answered:
            self.turns.append(_Turn(role, len(self.turns) if position is None else position))
        return self.turns[-1]

    def _call(self, turn: _Turn, call: ToolCall) -> None:
        id, number = call.id, len(self._ids)
        while id in self._ids or not _PORTABLE_ID.fullmatch(id):
            number += 1
            id = f"call_{number}"
        self._ids.add(id)
        self._step = turn
        turn.calls.append(_Call(replace(call, id=id), call.id))
        self._by_id[call.id] = turn.calls[-1]

    def _answer(self, result: Result) -> None:
        """Where ids are missing or repeated, results come in the order of their calls."""
        fitting = (each for each in self._step.calls if result.id in ("", each.recorded_id))
        found = next((each for each in fitting if not each.result), self._by_id.get(result.id))
        if found is None or found.result:
            self._skipped["tool results without a call"] += 1
            return
        found.result = result._replace(text=self.within_limit(result.text))
        self.turns[-1].is_answered = bool(self.turns[-1].calls)

    def _part(self, each: _Call) -> Part:
        return step_part(each.call, each.result, self._folder)
