"""A level of thinking, in each provider's terms."""

import json

import pytest

from foldchat.app.providers.body.thinking import thinking
from foldchat.app.providers.catalog import providers, resolve
from tests.app.providers.calls import body_for, target_at
from tests.support.server import status

ADAPTIVE = {"type": "adaptive", "display": "summarized"}


def gemini(**level):
    return {"extra_body": {"google": {"thinking_config": {"include_thoughts": True, **level}}}}


@pytest.mark.parametrize(
    ("model", "level", "fields"),
    [
        ("openai/gpt-6-sol", "off", {"reasoning_effort": "none"}),
        ("openai/gpt-6.2-sol", "off", {"reasoning_effort": "low"}),
        ("anthropic", "low", {"thinking": ADAPTIVE, "output_config": {"effort": "low"}}),
        ("anthropic", "off", {"thinking": {"type": "between_tools"}}),
        ("anthropic/claude-haiku-5-5", "off", {"thinking": {"type": "disabled"}}),
        ("anthropic/claude-opus-5-5", "off", {"output_config": {"effort": "low"}}),
        (
            "anthropic/claude-haiku-4-5",
            "high",
            {"thinking": {"type": "enabled", "budget_tokens": 3000}},
        ),
        ("deepseek", "off", {"thinking": {"type": "disabled"}}),
        ("gemini", "off", gemini(thinking_level="low")),
        ("gemini/gemini-2.5-pro", "medium", gemini(thinking_budget=8192)),
        ("openrouter", "high", {"reasoning": {"effort": "high"}}),
        ("ollama/qwen3", "off", {"think": False}),
        ("ollama/qwen3", "medium", {"think": "medium"}),
        ("llamacpp", "off", {"chat_template_kwargs": {"enable_thinking": False}}),
        ("local/x", "high", {}),
    ],
)
def test_a_level_adds_only_its_own_fields(model, level, fields):
    target = resolve(model, None, providers({}))
    unset = json.loads(body_for(target, max_output=4000))
    assert json.loads(body_for(target, max_output=4000, think=level)) == unset | fields
    assert fields.keys() & unset.keys() <= {"thinking", "extra_body"}


@pytest.mark.parametrize(
    ("model", "sent"),
    [
        ("claude-sonnet-5-5", ADAPTIVE),
        ("claude-opus-5", ADAPTIVE),
        ("claude-fable-5", ADAPTIVE),
        ("claude-opus-4-7", None),
        ("claude-haiku-4-5", None),
        ("claude-3-5-haiku-latest", None),
    ],
)
def test_claude_is_asked_to_show_thinking_only_where_it_thinks_anyway(model, sent):
    target = resolve(f"anthropic/{model}", None, providers({}))
    assert json.loads(body_for(target)).get("thinking") == sent


def test_the_users_own_thinking_replaces_the_default_whole():
    table = {"anthropic": {"extra_body": {"thinking": {"type": "disabled"}}}}
    target = resolve("anthropic", None, providers(table))
    assert json.loads(body_for(target))["thinking"] == {"type": "disabled"}


@pytest.mark.parametrize("model", ["local/x", "lmstudio/x", "gemini", "anthropic/claude-opus-5-5"])
def test_what_cannot_be_done_is_said(model):
    assert thinking(resolve(model, None, providers({})), "off", 4000).caveat


def test_a_level_outranks_extra_body():
    table = {"anthropic": {"extra_body": {"thinking": {"type": "enabled", "budget_tokens": 2000}}}}
    target = resolve("anthropic", None, providers(table))
    assert json.loads(body_for(target, think="high"))["thinking"] == ADAPTIVE


@pytest.mark.parametrize(("thinks", "sent"), [(True, gemini()["extra_body"]), (False, None)])
async def test_gemini_is_asked_for_the_thoughts_that_it_lists(client, server, thinks, sent):
    listed = {"inputTokenLimit": 9999, "thinking": thinks}
    server.routes["/models/gemini-9"] = status(200, listed)
    target = target_at(server.url, "gemini", "gemini-9", free=True)
    info = await client.describe(target)
    assert thinking(target, "", 4000, info).fields.get("extra_body") == sent


@pytest.mark.parametrize(("level", "sent"), [("", "reasoning_effort"), ("high", "extra_body")])
def test_gemini_never_gets_both_of_its_controls(level, sent):
    table = {"gemini": {"extra_body": {"reasoning_effort": "low"}}}
    body = json.loads(body_for(resolve("gemini", None, providers(table)), think=level))
    assert body.keys() & {"reasoning_effort", "extra_body"} == {sent}
