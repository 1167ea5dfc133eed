"""Cache markers: which models get them, and on which messages."""

import json

import pytest
from msgspec.structs import replace

from foldchat.app.providers.body.building import build_body
from foldchat.app.providers.catalog import providers, resolve
from foldchat.folding.log.events import ToolCall
from foldchat.folding.log.ids import NO_REF
from foldchat.folding.prompt.segments import RECORD, Prompt, PromptMessage, Segment, Step
from tests.app.providers.calls import TOOLS

PAGES = ["oldest page", "older page", "newest settled page", "changing page"]


def paged_prompt():
    said = [(NO_REF, "system", "system")]
    for page in PAGES:
        said += [(RECORD, "user", page), (NO_REF, "assistant", "Noted.")]
    said += [(NO_REF, "user", "question"), (NO_REF, "assistant", "answer"), (NO_REF, "user", "end")]
    return Prompt(tuple(Segment(ref, "frame", role, text, 1, "") for ref, role, text in said))


def marked(model, messages, stable, tools, marker):
    target = replace(resolve(model, None, providers({})), has_tools=bool(tools))
    body = build_body(target, messages, max_output=99, window=999, stable=stable, tools=tools)
    found = []
    json.loads(body, object_hook=lambda block: found.append(block) or block)
    return [block["text"] for block in found if marker in block]


@pytest.mark.parametrize("tools", [(), TOOLS])
@pytest.mark.parametrize(
    ("model", "marker"),
    [
        ("anthropic", "cache_control"),
        ("openrouter", "cache_control"),
        ("openrouter/qwen/qwen3-coder-plus:nitro", "cache_control"),
        ("openrouter/openai/gpt-6-sol", "cache_control"),
        ("openai", "prompt_cache_breakpoint"),
        ("openai/gpt-5.6-luna", "prompt_cache_breakpoint"),
        ("openai/gpt-5.5", None),
        ("openai/gpt-4o", None),
        ("vllm/gpt-6-sol", None),
    ],
)
def test_markers_stand_on_the_system_the_last_pages_and_the_end(model, marker, tools):
    prompt = paged_prompt()
    for name in ("cache_control", "prompt_cache_breakpoint"):
        texts = marked(model, prompt.messages(), prompt.stable(), tools, name)
        assert texts == (["system", *PAGES[-2:], "end"] if name == marker else [])


def test_in_responses_a_steps_marker_is_on_its_result():
    step = Step(ToolCall("c1", "read_file", "{}"), "result")
    messages = [PromptMessage("user", "Hi"), PromptMessage("assistant", "Look", steps=(step,))]
    assert marked("openai", messages, [1], TOOLS, "prompt_cache_breakpoint") == ["result"]
