"""One `extra_body` serves both of OpenAI's APIs."""

import pytest
from msgspec.structs import replace

from foldchat.app.providers.body.extra_fields import extra_body
from foldchat.app.providers.catalog import providers, resolve

SCHEMA = {"name": "answer", "schema": {"type": "object"}}
CHAT = {
    "reasoning_effort": "high",
    "max_completion_tokens": 500,
    "response_format": {"type": "json_schema", "json_schema": SCHEMA},
    "verbosity": "low",
    "service_tier": "flex",
}
RESPONSES = {
    "reasoning": {"effort": "high"},
    "max_output_tokens": 500,
    "text": {"verbosity": "low", "format": {"type": "json_schema", **SCHEMA}},
    "service_tier": "flex",
}


def without_and_with_tools(given, **table):
    target = resolve("openai", None, providers({"openai": {"extra_body": given, **table}}))
    return [extra_body(replace(target, has_tools=has)) for has in (False, True)]


@pytest.mark.parametrize("given", [CHAT, RESPONSES])
def test_either_spelling_reaches_each_api_in_its_own(given):
    assert without_and_with_tools(given) == [CHAT, RESPONSES]


def test_a_field_goes_only_to_the_api_that_has_it():
    chat, responses = {"seed": 1}, {"reasoning": {"summary": "auto"}}
    assert without_and_with_tools(chat | responses) == [chat, responses]


def test_a_provider_with_one_protocol_gets_the_fields_as_written():
    assert without_and_with_tools(RESPONSES, protocol="openai") == [RESPONSES, RESPONSES]
