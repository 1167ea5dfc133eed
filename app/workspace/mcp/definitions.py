"""A server's tools, in a form that every provider takes. One odd tool would fail each request.

A schema may come out looser than it was. The server still checks each call.
"""

import re
from collections.abc import Iterable
from hashlib import blake2b
from typing import Any

from foldchat.folding.prompt.segments import ToolSpec

LONGEST_NAME, LONGEST_DESCRIPTION = 64, 1024
DEEPEST, MOST_NODES = 8, 500  # of a schema, whose references may go round in circles
_TYPES = ("object", "array", "string", "integer", "number", "boolean")
_BOUNDS = ("minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength")
_PROPERTY = re.compile(r"[A-Za-z0-9_.-]{1,64}")

Schema = dict[str, Any]


def prefix_of(server: str) -> str:
    """What stands before the `__` in the names of its tools."""
    name = re.sub(r"[^A-Za-z0-9-]+", "_", server).strip("_")[:40].rstrip("_")
    return name if name[:1].isalpha() else f"s{name}"


def names_for(tools: Iterable[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """For each (server, tool). Of two that clash, one that needed no change keeps its name."""
    wanted = {(s, t): f"{prefix_of(s)}__{re.sub(r'[^A-Za-z0-9_-]', '_', t)}" for s, t in tools}
    taken: dict[str, tuple[str, str]] = {}
    for pair in sorted(wanted, key=lambda pair: (wanted[pair] != "__".join(pair), pair)):
        if (name := wanted[pair]) in taken or len(name) > LONGEST_NAME:
            digest = blake2b(repr(pair).encode(), digest_size=3).hexdigest()
            name = f"{name[: LONGEST_NAME - 7]}_{digest}"
        taken[name] = pair
    return {pair: name for name, pair in taken.items()}


def spec_for(name: str, description: str, schema: Schema) -> ToolSpec:
    plain = _Plainer(schema).plain({**schema, "type": "object", "description": ""}, ())
    parameters = {"type": "object", "properties": {}}
    parameters |= {key: plain[key] for key in ("properties", "required") if key in plain}
    said = _cut("\n".join([description, plain.get("description", "")]))
    return ToolSpec(name, said or name, parameters)


class _Plainer:
    def __init__(self, root: Schema) -> None:
        self._root, self._left = root, MOST_NODES

    def plain(self, given: Any, above: tuple[object, ...]) -> Schema:
        """`above` has an item for each level: its reference, if it was one."""
        self._left -= 1
        if not isinstance(given, dict) or len(above) > DEEPEST or self._left < 0:
            return {}
        inside = (*above, reference := given.get("$ref"))
        if isinstance(reference, str):
            if reference in above:
                return {"type": "object"}
            rest = {key: value for key, value in given.items() if key != "$ref"}
            return self.plain(self._target(reference) | rest, inside)
        kinds = [kind for kind in _TYPES if kind in (_listed(given, "type") or [given.get("type")])]
        found: Schema = {"type": kinds[0]} if len(kinds) == 1 else {}
        found |= {key: given[key] for key in _BOUNDS if type(given.get(key)) in (int, float)}
        choices = [given["const"]] if "const" in given else _listed(given, "enum")
        notes = [_cut(given.get("description"))]
        if choices and all(isinstance(choice, str) and choice for choice in choices):
            found |= {"type": found.get("type", "string"), "enum": choices}
        elif choices:
            notes.append(f"One of {choices}.")
        notes += [f"{k}: {given[k]}" for k in ("format", "pattern", "default") if given.get(k)]
        if isinstance(properties := given.get("properties"), dict):
            named = {k: self.plain(v, inside) for k, v in properties.items()}
            if odd := [key for key in named if not _PROPERTY.fullmatch(key)]:
                notes.append(f"It also takes {', '.join(odd)}.")
            found.setdefault("type", "object")
            found["properties"] = {key: value for key, value in named.items() if key not in odd}
            found["required"] = _listed(given, "required")
        if notes := list(filter(None, notes)):
            found["description"] = _cut("\n".join(notes))
        for part in _listed(given, "allOf"):
            found = _merged(self.plain(part, inside), found)
        either = [*_listed(given, "anyOf"), *_listed(given, "oneOf")]
        ways = [way for each in either if (way := self.plain(each, inside)).get("type")]
        if len(ways) == 1 or found.get("type") == "object":
            for way in ways:
                found = _merged(way if len(ways) == 1 else way | {"required": []}, found)
        elif ways and "type" not in found:
            found["anyOf"] = ways
        if found.get("type") == "array" and "items" not in found:
            found["items"] = self.plain(given.get("items"), inside)
        needed = found.pop("required", [])
        if needed := [key for key in found.get("properties", ()) if key in needed]:
            found["required"] = needed
        return found

    def _target(self, reference: str) -> Schema:
        found: Any = self._root if reference.startswith("#") else {}
        for step in reference.split("/")[1:]:
            found = found.get(step) if isinstance(found, dict) else None
        return found if isinstance(found, dict) else {}


def _merged(under: Schema, over: Schema) -> Schema:
    found = under | over
    if "properties" in found:
        found["properties"] = under.get("properties", {}) | over.get("properties", {})
        found["required"] = [*under.get("required", ()), *over.get("required", ())]
    return found


def _listed(schema: Schema, key: str) -> list[Any]:
    return found if isinstance(found := schema.get(key), list) else []


def _cut(description: object) -> str:
    text = description.strip() if isinstance(description, str) else ""
    return text if len(text) <= LONGEST_DESCRIPTION else f"{text[: LONGEST_DESCRIPTION - 1]}…"
