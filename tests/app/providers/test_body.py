"""A tool call has one shape in the engine, and each protocol spells it in its own way."""

import json

import pytest

from foldchat.app.providers.body.building import build_body
from foldchat.folding.log.events import ToolCall
from foldchat.folding.prompt.segments import PromptMessage, Step
from tests.app.providers.calls import TOOLS, target_at

CALL = ToolCall("c1", "read_file", '{"path": "a.py"}')
MESSAGES = [PromptMessage("user", "Hi"), PromptMessage("assistant", "", steps=(Step(CALL, "x"),))]
SPELLINGS = {
    "openai": [
        {
            "role": "assistant",
            "content": "",
            "tool_calls": [
                {
                    "id": "c1",
                    "type": "function",
                    "function": {"name": "read_file", "arguments": CALL.arguments},
                }
            ],
        },
        {"role": "tool", "tool_call_id": "c1", "content": "x"},
    ],
    "anthropic": [
        {
            "role": "assistant",
            "content": [
                {"type": "tool_use", "id": "c1", "name": "read_file", "input": {"path": "a.py"}}
            ],
        },
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "x"}]},
    ],
    "responses": [
        {
            "type": "function_call",
            "call_id": "c1",
            "name": "read_file",
            "arguments": CALL.arguments,
        },
        {"type": "function_call_output", "call_id": "c1", "output": "x"},
    ],
    "ollama": [
        {
            "role": "assistant",
            "content": "",
            "tool_calls": [{"function": {"name": "read_file", "arguments": {"path": "a.py"}}}],
        },
        {"role": "tool", "tool_name": "read_file", "content": "x"},
    ],
}


@pytest.mark.parametrize("protocol", SPELLINGS)
def test_a_call_is_followed_by_its_result(protocol):
    target = target_at("http://127.0.0.1:1/v1", protocol=protocol)
    body = json.loads(build_body(target, MESSAGES, max_output=10, window=999, tools=TOOLS))
    assert body.get("messages", body.get("input"))[1:] == SPELLINGS[protocol]
