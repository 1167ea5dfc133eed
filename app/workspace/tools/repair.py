"""Mending a call that can mean only one thing. Nothing is ever completed or guessed."""

import ast
import json
import re
import warnings
from contextlib import suppress

import msgspec
from msgspec import Raw

from .tool import Tool

Arguments = dict[str, Raw]  # raw, so that a number such as 1.10 stays as it was written

MOST_WRAPPINGS = 3
_STRING_OR_LAST_COMMA = re.compile(r'"(?:[^"\\]++|\\.)*+"?|,(?=\s*[}\]])', re.DOTALL)
_ESCAPE_OR_CONTROL = re.compile(r"(\\.)|[\x00-\x1f]", re.DOTALL)
_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL)
_WRAPPERS = ("arguments", "parameters", "args", "input")
_ALSO_CALLED = {  # by the tools that models were trained on
    "path": ("file_path", "filepath", "filePath", "filename", "file"),
    "old": ("old_string", "old_str", "old_text", "oldString"),
    "new": ("new_string", "new_str", "new_text", "newString"),
    "all": ("replace_all", "replaceAll"),
    "content": ("contents", "file_text", "text"),
    "command": ("cmd",),
}


def repaired_arguments(written: str, tool: type[Tool]) -> str:
    """Valid JSON, or else what was written. Arguments that need no repair keep their bytes."""
    with suppress(ValueError, RecursionError):
        msgspec.json.decode(written, type=tool, strict=False)
        return written
    try:
        given = _unwrapped(written, tool.name)
        for field in msgspec.structs.fields(tool):
            for other in _ALSO_CALLED.get(field.name, ()):
                if other in given and field.name not in given:
                    given[field.name] = given.pop(other)
            if field.name in given and issubclass(str, field.type):
                given[field.name] = _as_text(field.name, given)
        return msgspec.json.encode(given).decode()
    except (ValueError, RecursionError):
        return written


def valid_json(text: str) -> str:
    """Escapes the control characters in its strings, and drops a comma before a closing bracket."""

    def escaped(found: re.Match[str]) -> str:
        return found[1] or json.dumps(found[0])[1:-1]  # a wrong escape stays wrong

    return _STRING_OR_LAST_COMMA.sub(
        lambda found: "" if found[0] == "," else _ESCAPE_OR_CONTROL.sub(escaped, found[0]), text
    )


def wrapped_in(given: Arguments) -> Raw | None:
    """The arguments, if this is a whole call, with at most a name, an id and a type besides."""
    rest = list(given.keys() - {"name", "tool", "id", "type"})
    return given[rest[0]] if len(rest) == 1 and rest[0] in _WRAPPERS else None


def _unwrapped(text: str, name: str) -> Arguments:
    for _ in range(1 + MOST_WRAPPINGS):
        text = text.strip()
        if fenced := _FENCED.fullmatch(text):
            text = fenced[1]
        elif text.startswith("{'"):
            text = _from_python(text)
        elif text.startswith('"'):
            text = msgspec.json.decode(valid_json(text), type=str)
        else:
            given = msgspec.json.decode(valid_json(text), type=Arguments)
            named = given.get("name") or given.get("tool")
            if not (inner := wrapped_in(given)) or (named and msgspec.json.decode(named) != name):
                return given
            text = bytes(inner).decode()
    raise ValueError(text)


def _from_python(text: str) -> str:
    try:
        with warnings.catch_warnings(action="error"):  # an unknown escape has two readings
            return json.dumps(ast.literal_eval(text), ensure_ascii=False)
    except (SyntaxError, TypeError, MemoryError) as error:
        raise ValueError(text) from error


def _as_text(name: str, given: Arguments) -> Raw:
    """Some servers parse every value that looks like JSON, and the model cannot prevent it."""
    raw = given[name]
    value, text = msgspec.json.decode(raw), bytes(raw).decode()
    if isinstance(value, dict | list):
        # Its white space is lost, which only new text can do without. Strings may be its lines.
        may_be_lines = isinstance(value, list) and all(isinstance(each, str) for each in value)
        if name not in ("new", "content") or (
            may_be_lines and b'.json"' not in bytes(given.get("path", b""))
        ):
            return raw
        is_whole_file = name == "content" or bytes(given.get("old", b"")) == b'""'
        text = msgspec.json.format(text, indent=2) + "\n" * is_whole_file
    elif value is None or isinstance(value, str):
        return raw
    return Raw(msgspec.json.encode(text))
