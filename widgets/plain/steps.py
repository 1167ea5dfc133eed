"""A tool call in words: in one line, and in full."""

import re

from foldchat.folding.effects import TOOLS
from foldchat.folding.log.events import Part, ToolCall

from .text import one_line

LONG_SECONDS = 3  # from which a call's time is told
_LONGEST = 160
_TAG = re.compile(r"</?[\w -]+>")

UNASKED = "ran unasked"  # in the summary of a command that is always allowed


def name_of(part: Part) -> str:
    """One line on an attachment or a step. A step of an imported chat has no summary."""
    if part.kind == "instruction":
        return one_line(f"instructions: {_TAG.sub(' ', part.text[: 2 * _LONGEST])}")[:_LONGEST]
    return one_line(part.summary or (_short_form(part.call) if part.call else part.name))


def cut_role(part: Part) -> str:
    """How its name is cut: a path keeps its end, and a command or a search its start."""
    if part.call:
        return "" if TOOLS.get(part.call.name.lower()) in ("run", "search") else "path"
    return "" if part.kind == "output" else "path"


def call_text(call: ToolCall) -> str:
    """Its arguments as they were written, since they may be broken."""
    return f"{call.name} {call.arguments}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes}m {rest:02}s" if minutes else f"{rest}s"


def hunks(diff: str) -> list[str]:
    """A diff's lines, without the two that name its file."""
    lines = diff.removesuffix("\n").split("\n") if diff else []
    is_named = len(lines) > 1 and lines[0].startswith("--- ") and lines[1].startswith("+++ ")
    return lines[2:] if is_named else lines


def _short_form(call: ToolCall) -> str:
    # JSON can spell half of a surrogate pair, which cannot be printed.
    return f"{call.name} {call.effects.shown}"[:_LONGEST].encode(errors="replace").decode()
