"""Which tools are offered, and making a model's call of one."""

import asyncio
from collections.abc import Collection
from contextlib import nullcontext
from functools import cache
from typing import Any

import msgspec
from msgspec.structs import replace

from foldchat.folding.log.events import Part, ToolCall
from foldchat.folding.prompt.segments import ToolSpec

from ...errors import FoldchatError
from ..gate.gate import Gate
from ..gate.guard import Declined
from ..gate.masks import masked_note
from .command import RunCommand
from .edit import EditFile, WriteFile
from .looking import ListFiles, ReadFile, Recall, SearchFiles
from .repair import repaired_arguments
from .served import ServedCall
from .tool import Means, Tool, row, short

WORTH_A_THREAD = 20_000  # characters
LEVELS = ("off", "read", "edit")
TOOLS: tuple[type[Tool], ...] = (
    ListFiles,
    ReadFile,
    SearchFiles,
    Recall,
    EditFile,
    WriteFile,
    RunCommand,
)
_TYPES = {str: "string", int: "integer", bool: "boolean"}
_NAMED = {tool.name: tool for tool in TOOLS}


@cache
def specs(level: str) -> tuple[ToolSpec, ...]:
    return tuple(ToolSpec(tool.name, tool.description, _schema(tool)) for tool in _offered(level))


async def run_tool(call: ToolCall, level: str, means: Means) -> Part:
    """The call with its result. That of a bad call says what was wrong: nothing is raised."""
    title = call.name
    try:
        tool = _parsed(call, level, means.offers)
        title = tool.title
        async with means.gate.watching() if acts(call) else nullcontext():
            part = await tool.run(means)
    except Declined as no:
        part = Part(str(no), summary=row(title, "declined"), outcome="declined")
    except (FoldchatError, OSError, ValueError) as error:
        part = Part(f"Error: {error}", summary=row(title, "failed"), outcome="failed")
    part = replace(part, kind="tool", call=call)
    if len(part.text) < WORTH_A_THREAD:  # Esc must not come between an edit and its record
        return masked(part, means.gate)
    return await asyncio.to_thread(masked, part, means.gate)


def masked(part: Part, gate: Gate) -> Part:
    """Every result passes here, also an error, which may quote a file."""
    text, summary = gate.mask(part.text), gate.without_keys(part.summary)
    if note := masked_note(text):
        summary = f"{summary} · {note}"
    return replace(part, text=text, summary=summary, diff=gate.mask(part.diff))


def repaired(call: ToolCall) -> ToolCall:
    """As it is run, stored and sent back. Only for a call that arrived whole."""
    name = call.name.removeprefix("functions.")
    if not (tool := _NAMED.get(name)):
        return replace(call, name=name) if _is_served(name) else call
    return replace(call, name=tool.name, arguments=repaired_arguments(call.arguments, tool))


def acts(call: ToolCall) -> bool:
    """Whether it may change anything."""
    return _NAMED[call.name].level == "edit" if call.name in _NAMED else _is_served(call.name)


def title_of(call: ToolCall) -> str:
    """How the row of a call starts, before it has a result."""
    try:
        return short(_parsed(call, "edit", [call.name] * _is_served(call.name)).title)
    except (FoldchatError, ValueError):
        return short(call.name)


def _is_served(name: str) -> bool:
    return "__" in name


def _offered(level: str) -> list[type[Tool]]:
    return [tool for tool in TOOLS if LEVELS.index(tool.level) <= LEVELS.index(level)]


def _schema(tool: type[Tool]) -> dict[str, Any]:
    """In the plainest form, since some servers take no anyOf or $ref."""
    fields = msgspec.structs.fields(tool)
    types = {f.name: next(n for t, n in _TYPES.items() if issubclass(t, f.type)) for f in fields}
    return {
        "type": "object",
        "properties": {name: {"type": kind} for name, kind in types.items()},
        "required": [field.name for field in fields if field.required],
    }


def _parsed(call: ToolCall, level: str, served: Collection[str]) -> Tool:
    if call.name in served:
        return ServedCall.of(call)
    offered = {tool.name: tool for tool in _offered(level)}
    if not (tool := offered.get(call.name)):
        needed = _NAMED[call.name].level if call.name in _NAMED else ""
        why = f"There is no tool {short(call.name)!r}."
        if needed:
            why = f"{call.name} is not allowed in this chat. The user can type /tools {needed}."
        listed = ", ".join([*offered, *served]) or "none"
        raise FoldchatError(f"{why} Tools that you can call: {listed}.")
    try:
        # Not strict: small models write a number as "10".
        return msgspec.json.decode(call.arguments.strip() or "{}", type=tool, strict=False)
    except msgspec.ValidationError as error:
        fault = f"The arguments are wrong: {error}"
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        fault = f"The arguments are not valid JSON: {error}"
    names = (f.name if f.required else f"{f.name} (optional)" for f in msgspec.structs.fields(tool))
    raise FoldchatError(f"{fault}. {tool.name} takes a JSON object with {', '.join(names)}.")
