"""Another program's tool call: as a step with its result, or as text where it has none."""

import re
from collections.abc import Iterator
from itertools import takewhile
from operator import eq
from os.path import splitext
from typing import Any, NamedTuple

from foldchat.folding.codecs.blocks import as_json
from foldchat.folding.effects import outcome_of
from foldchat.folding.log.events import Outcome, Part, ToolCall
from foldchat.folding.text.fences import fenced
from foldchat.widgets.plain.text import plural

from .files import parse_value
from .records import shortened

NO_RESULT = "No result was recorded."
SUMMARY_WIDTH = 60
SUBJECT_WIDTH = 120

# The arguments that `call_text` shows. A chat is known again by that text, so they must not change.
_PATH = ("file_path", "filePath", "path", "target_file", "notebook_path")
_SUBJECT = ("pattern", *_PATH, "title", "name", "command", "query", "url", "description")
_CODE = ("content", "contents", "file_text", "code", "code_edit", "new_source")
_PATCH = ("patch", "diff")
_OLD = ("old_string", "old_str", "oldString")
_NEW = ("new_string", "new_str", "newString")


class Result(NamedTuple):
    """`id` is its call's, if the file gives one."""

    id: str
    text: str
    outcome: Outcome = ""


def tool_call(name: str, arguments: object, id: str = "") -> ToolCall:
    """`arguments` is an object, its JSON, or the bare code that an interpreter was given."""
    if not isinstance(parse_value(text := as_json(arguments)), dict):
        text = as_json({"code": text, "language": name} if text else {})
    return ToolCall(id, name or "unnamed", text)


def step_part(call: ToolCall, result: Result | None, folder: str) -> Part:
    """A call with its result, and the row that stands for them: `Read src/io.py · 212 lines`."""
    _, text, outcome = result or Result(call.id, NO_RESULT, "stopped")
    outcome, subject = outcome_of(text) or outcome, call.effects.shown
    if folder:
        prefix = folder.replace("\\", "/") + "/"
        subject = re.sub(rf"(^|, ){re.escape(prefix)}", r"\1", subject)
    diff = "" if outcome else _step_diff(call)
    if outcome:
        size = str(outcome) if result else "no result"
    elif diff:
        marks = [line[:1] for line in diff.split("\n")]
        size = f"+{marks.count('+')} −{marks.count('-')}"
    else:
        size = plural(len((call.effects.written or text).splitlines()), "line")
    what = f"{shortened(call.name, SUMMARY_WIDTH)} {shortened(subject, SUMMARY_WIDTH)}".strip()
    summary = f"{what} · {size}"
    return Part(text, kind="tool", call=call, summary=summary, outcome=outcome, diff=diff)


def _step_diff(call: ToolCall) -> str:
    if (patch := call.effects.written).startswith("*** Begin Patch"):
        return "\n".join(line for line in patch.splitlines() if line.startswith(("+", "-", " ")))
    arguments = parse_value(call.arguments) or {}
    return "\n".join(_diffs(arguments, (*_OLD, "oldText"), (*_NEW, "newText")))


def call_text(call: ToolCall) -> str:
    """One `[tool: ...]` line, then the code that the call wrote."""
    arguments = parse_value(call.arguments) or {}
    subject = shortened(_first(arguments, _SUBJECT), SUBJECT_WIDTH)
    return "\n".join([f"[tool: {call.name} {subject}".rstrip() + "]", *_written(arguments)])


def _written(arguments: dict[str, Any]) -> Iterator[str]:
    if code := _first(arguments, _CODE):
        suffix = splitext(_first(arguments, _PATH))[1]
        language = _first(arguments, ("language",)) or suffix[1:]
        yield code_block(code, language if re.fullmatch(r"[\w+#-]+", language) else "")
    command = _first(arguments, ("command",)).strip()
    if command != shortened(command, SUBJECT_WIDTH):
        yield code_block(command, "sh")
    if patch := _first(arguments, _PATCH):
        yield code_block(patch, "diff")
    yield from (code_block(diff, "diff") for diff in _diffs(arguments))


def _diffs(
    arguments: dict[str, Any], old: tuple[str, ...] = _OLD, new: tuple[str, ...] = _NEW
) -> Iterator[str]:
    edits = arguments.get("edits")
    for edit in edits if isinstance(edits, list) else [arguments]:
        if isinstance(edit, dict) and (diff := _diff(_first(edit, old), _first(edit, new))):
            yield diff


def _first(arguments: dict[str, Any], names: tuple[str, ...]) -> str:
    values = (arguments.get(name) for name in names)
    return next((value for value in values if value and isinstance(value, str)), "")


def _diff(old_text: str, new_text: str) -> str:
    """One hunk, with the shared first and last lines as context; difflib can take minutes."""
    old, new = old_text.splitlines(), new_text.splitlines()
    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    groups = (
        (" ", old[:head]),
        ("-", old[head : len(old) - tail]),
        ("+", new[head : len(new) - tail]),
        (" ", old[len(old) - tail :]),
    )
    return "\n".join(mark + line for mark, lines in groups for line in lines)


def _shared(old: list[str], new: list[str]) -> int:
    """How many lines the two start with in common."""
    return sum(takewhile(bool, map(eq, old, new)))


def code_block(code: str, language: str = "") -> str:
    return fenced(code.replace("\r\n", "\n").strip("\n"), language)
