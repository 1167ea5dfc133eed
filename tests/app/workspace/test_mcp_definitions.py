import random
import re

import pytest

from foldchat.app.config import McpServer
from foldchat.app.workspace.mcp.definitions import names_for, spec_for
from foldchat.app.workspace.mcp.settings import secrets_of


def test_names_are_valid_distinct_and_changed_only_if_they_must_be():
    tools = ["get", "a.b", "a_b", "a b", "x" * 90, "x" * 91, "读", "写", "b__c", "c", ""]
    pairs = [(s, t) for s in ("a", "a__b", "my db", "my.db", "1st", "库" * 70) for t in tools]
    names = names_for(pairs)
    assert len(set(names.values())) == len(pairs) and names == names_for(reversed(pairs))
    assert all(re.fullmatch(r"(?a)(?=.*__)[A-Za-z][\w-]{0,63}", name) for name in names.values())
    assert [names["a", tool] for tool in ("get", "a_b", "b__c")] == ["a__get", "a__a_b", "a__b__c"]


@pytest.mark.parametrize(
    ("given", "plain"),
    [
        ({"anyOf": [{"type": "integer"}, {"type": "null"}], "title": "X"}, {"type": "integer"}),
        ({"type": ["string", "null"]}, {"type": "string"}),
        ({"type": "array"}, {"type": "array", "items": {}}),
        ({"const": "a"}, {"type": "string", "enum": ["a"]}),
        ({"type": "integer", "enum": [1, 2]}, {"type": "integer", "description": "One of [1, 2]."}),
        ({"$ref": "#/$defs/N"}, {"type": "object", "properties": {"next": {"type": "object"}}}),
        ({"$ref": "#/gone"}, {}),
        (True, {}),
    ],
)
def test_a_property_comes_out_plain(given, plain):
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/N"}}}
    schema = {"properties": {"x": given}, "required": ["x", "gone"], "$defs": {"N": node}}
    wanted = {"type": "object", "properties": {"x": plain}, "required": ["x"]}
    assert spec_for("a__b", "", schema).parameters == wanted


def test_alternatives_at_the_top_are_merged_and_odd_keys_are_described():
    ways = [{"properties": {key: {}}, "required": [key]} for key in ("a", "b")]
    spec = spec_for("a__b", "Finds.", {"oneOf": ways, "properties": {"$top": {}}})
    assert spec.parameters == {"type": "object", "properties": {"a": {}, "b": {}}}
    assert spec.description == "Finds.\nIt also takes $top."


def test_any_json_gives_an_object_schema():
    rng = random.Random(1)
    keys = ["type", "properties", "required", "$ref", "items", "anyOf", "allOf", "enum", "const"]

    def value(depth):
        if not depth or rng.random() < 0.2:
            return rng.choice(["object", "array", "#", "#/properties", None, 1, True])
        if rng.random() < 0.3:
            return [value(depth - 1) for _ in range(2)]
        return {key: value(depth - 1) for key in rng.sample(keys, 3)}

    for _ in range(300):
        found = spec_for("a__b", "", {key: value(4) for key in keys}).parameters
        assert found["type"] == "object"
        assert set(found.get("required", ())) <= set(found["properties"])


def test_what_is_secret_in_a_servers_table(monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "from-the-shell")
    env = {"API_KEY": "one", "DB": "postgres://me:t%40o@db/x", "LOG_LEVEL": "warning"}
    env |= {"KEY_FILE": "/etc/key", "GIT_AUTHOR_NAME": "Somebody", "X": "${MY_TOKEN}"}
    args = ["--token", "three", "--password=four", "--header", "Authorization: Bearer five", "src"]
    found = set(secrets_of(McpServer("run", args, env)))
    assert found == {"one", "t%40o", "t@o", "three", "four", "five", "from-the-shell"}
    headers = {"Authorization": "Bearer six", "Accept": "text/plain"}
    url = "https://example.com/s/aB3dE5fG7hJ9kL1mN3pQ5r/mcp?team=docs&api_key=seven"
    found = set(secrets_of(McpServer(url=url, headers=headers)))
    assert found == {"six", "seven", "aB3dE5fG7hJ9kL1mN3pQ5r"}
