"""Finding calls that a model wrote into its text, as when its server fails to parse them."""

import json
import re
import secrets
from typing import NamedTuple

import msgspec

from foldchat.folding.log.events import ToolCall

from .calls import TOOLS
from .repair import Arguments, valid_json, wrapped_in

_NAME = r"(?P<name>[\w.-]{1,64})"
_NAMES = "|".join(tool.name for tool in TOOLS)
_KNOWN = rf"(?P<known>{_NAMES})"
# Marks that only a call has, outside quotes; a reply that starts as a call in Python; or a line
# that starts JSON with a tool's name.
_START = re.compile(
    r"(?<![`'\"])(?:<function=[\w.-]+>|<invoke name=\"|<tool_call>\s*(?:[{\[]|\w+\s*<arg_key>)"
    r"|\[TOOL_CALLS\]\s*(?:\[|\w+[\[{])|<\|python_tag\|>\s*\{)"
    rf"|\A\s*(?:```tool_code\s*)?\[?(?:print\(default_api\.)?(?:{_NAMES})\(\w+="
    r"|^[ \t]*+(?:\[\s*+)?\{(?:[^\[\]]{0,120}?[\s,{])?"
    rf"\"(?:name|tool)\":\s*\"(?:functions\.)?{_KNOWN}\"(?!,\s*\"description\")",
    re.MULTILINE,
)
_FRAME = re.compile(
    r"(?:[\s;]|</?(?:tool_calls?|function_calls?|tools)>|\[TOOL_CALLS\]|<\|python_tag\|>"
    r"|`{3,}(?:json|xml|tool_call|tool_code|tool)?)*+"
)
_FUNCTION = re.compile(rf"<function={_NAME}>|<invoke name=\"(?P<invoked>[\w.-]{{1,64}})\">")
_PARAMETER = re.compile(
    r"\s*<parameter(?:=(\w+)>\n?(.*?)\n?| name=\"(\w+)\">(.*?))</parameter>", re.DOTALL
)
_FUNCTION_END = re.compile(r"\s*</(?:function|invoke)>")
_FIELDS = "|".join(field for tool in TOOLS for field in tool.__struct_fields__)
_ARGUMENT = re.compile(rf'"(?:arg|param|(?:input|{_FIELDS})":)')
_PROSE_AFTER_FENCE = re.compile(r"\n```\s+\S")
_JSON = json.JSONDecoder(strict=False)
_UNDECIDED = 60  # characters, within which the start of a call shows


class Written(NamedTuple):
    """`is_all` means that they are whole, and that the text holds nothing else."""

    calls: list[ToolCall]
    is_all: bool
    is_last: bool  # no prose follows them


def written_calls(text: str) -> Written | None:
    start = _START.search(text)
    if not start or (start["known"] and not _ARGUMENT.search(text, start.start())):
        return None  # data may have {"name": "recall"} too
    calls: list[ToolCall] = []
    at = start.start()
    while (at := _past_frame(text, at)) < len(text):
        try:
            found, at = _calls_at(text, at)
        except (ValueError, RecursionError):
            break
        calls += found
    if not calls:
        if not (known := re.search(_KNOWN, text[start.start() :])):
            return None
        calls = [_call(known[0], "{}")]
        return Written(calls, False, not _PROSE_AFTER_FENCE.search(text, at))
    if _START.match(text, at) or text.startswith("{", at):  # a later one is broken
        return Written(calls, False, not _PROSE_AFTER_FENCE.search(text, at))
    is_last = at == len(text)
    return Written(calls, is_last and _past_frame(text, 0) >= start.start(), is_last)


def may_be_a_call(start: str) -> bool:
    """Whether a reply that begins so may prove to be nothing but calls."""
    at, first = _past_frame(start, 0), _START.search(start, 0, 10 * _UNDECIDED)
    if first and first.start() <= at:
        return True
    return len(start) - at < _UNDECIDED and start.lstrip().startswith(("{", "[", "<", "`"))


def _past_frame(text: str, at: int) -> int:
    found = _FRAME.match(text, at)
    return found.end() if found else at


def _calls_at(text: str, at: int) -> tuple[list[ToolCall], int]:
    """With where they end."""
    if not (function := _FUNCTION.match(text, at)):
        written, at = _json_at(text, at)
        values = msgspec.json.decode(written, type=Arguments | list[Arguments])
        return [_from_json(each) for each in (values if isinstance(values, list) else [values])], at
    at, given = function.end(), {}
    while parameter := _PARAMETER.match(text, at):
        name, value = (each for each in parameter.groups() if each is not None)
        if name in given or "<parameter" in value:  # an end mark is missing, or is part of a value
            raise ValueError(name)
        given[name], at = value, parameter.end()
    arguments = json.dumps(given, ensure_ascii=False)
    if not given and text.startswith("{", at):
        arguments, at = _json_at(text, at)
    if not (end := _FUNCTION_END.match(text, at)):
        raise ValueError(text[at:])
    return [_call(function["name"] or function["invoked"], arguments)], end.end()


def _json_at(text: str, at: int) -> tuple[str, int]:
    end = _JSON.raw_decode(text, at)[1]
    return valid_json(text[at:end]), end


def _from_json(given: Arguments) -> ToolCall:
    if "function" in given:
        given = msgspec.json.decode(given["function"], type=Arguments)
    name, arguments = given.get("name") or given.get("tool"), wrapped_in(given)
    if not (name and arguments):
        raise ValueError(given)
    return _call(msgspec.json.decode(name, type=str), bytes(arguments).decode())


def _call(name: str, arguments: str) -> ToolCall:
    return ToolCall(secrets.token_hex(5)[:9], name, arguments)  # Mistral takes only nine characters
