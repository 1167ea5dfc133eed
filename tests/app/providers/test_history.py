"""Past steps give a valid request for any model, and state goes back only where it is taken."""

import json
import re

import pytest

from foldchat.app.providers.body.building import build_body
from foldchat.app.providers.body.history import signed
from foldchat.folding.log.events import ToolCall
from foldchat.folding.prompt.segments import PromptMessage, Step
from tests.app.providers.calls import PROTOCOLS, TOOLS, call, target_at
from tests.support.server import delta, raw, sse, tool_call, tool_reply

URL = "http://127.0.0.1:1/v1"
ASKED = PromptMessage("user", "Hi")


def step(*calls, text=""):
    return PromptMessage("assistant", text, steps=tuple(Step(each, "result") for each in calls))


def body(target, *messages, tools=TOOLS):
    return json.loads(build_body(target, messages, max_output=99, window=999, tools=tools))


async def answered(client, server, target, behaviour, *messages, text=""):
    server.queue(behaviour)
    finished = (await call(client, target)).finished
    return step(*signed(finished, target, messages, TOOLS, 0).calls, text=text)


def thoughtful(thought, text=""):
    return tool_reply(tool_call("read_file"), reasoning=thought, text=text, chunk=2)


@pytest.mark.parametrize(
    ("protocol", "state"),
    [
        ("openai", '"reasoning_content": "Hmm"'),
        (
            "anthropic",
            '[{"type": "thinking", "thinking": "Hmm", "signature": "signed"}, {"type": "text"',
        ),
        ("responses", '"encrypted_content": "sealed"}, {"role": "assistant", "content": "So"}'),
    ],
)
async def test_state_goes_back_to_its_maker_alone(client, server, protocol, state):
    target = target_at(server.url, protocol=protocol)
    made = await answered(client, server, target, thoughtful("Hmm", "So"), ASKED, text="So")
    assert state in json.dumps(body(target, ASKED, made))
    other = target_at(server.url, model="other", protocol=protocol)
    assert "Hmm" not in json.dumps(body(other, ASKED, made))


async def test_claudes_thinking_is_left_out_once_the_past_has_changed(client, server):
    target, folded = target_at(server.url, protocol="anthropic"), PromptMessage("user", "Digest")
    first = await answered(client, server, target, thoughtful("T1"), ASKED)
    second = await answered(client, server, target, thoughtful("T2"), ASKED, first)
    third = await answered(client, server, target, thoughtful("T3"), folded, first, second)

    def thoughts(*messages, **options):
        return re.findall(r"T\d", json.dumps(body(target, *messages, **options)))

    assert thoughts(ASKED, first, second) == ["T1", "T2"]
    assert thoughts(folded, first, second, third) == ["T3"]
    assert thoughts(ASKED, second) == []
    assert thoughts(ASKED, first, second, tools=TOOLS * 2) == []


async def test_signatures_of_gemini_and_openrouter_go_back_whole(client, server):
    signature = {"google": {"thought_signature": "abc"}}
    made = {"id": "c", "function": {"name": "read_file"}, "extra_content": signature}
    pieces = [{"text": "Hm"}, {"text": "m"}, {"signature": "s"}]
    details = [sse(delta(reasoning_details=[{"type": "reasoning.text", **p}])) for p in pieces]
    target = target_at(server.url, model="anthropic/claude-x")
    behaviour = raw(*details, sse(delta("stop", tool_calls=[made])))
    done = await answered(client, server, target, behaviour, ASKED)
    sent = body(target, ASKED, done)["messages"][1]
    assert sent["tool_calls"][0]["extra_content"] == signature
    assert sent["reasoning_details"] == [
        {"type": "reasoning.text", "text": "Hmm", "signature": "s"}
    ]
    assert "reasoning_details" not in body(target, PromptMessage("user", "x"), done)["messages"][1]


def test_another_models_call_gets_the_stand_ins_that_a_provider_demands():
    foreign = step(ToolCall("c", "read_file"))
    gemini = body(target_at(URL, "gemini"), ASKED, foreign)["messages"][1]
    assert "skip" in gemini["tool_calls"][0]["extra_content"]["google"]["thought_signature"]
    assert (
        body(target_at(URL, "deepseek"), ASKED, foreign)["messages"][1]["reasoning_content"] == ""
    )


@pytest.mark.parametrize("protocol", ["openai", "responses", "anthropic"])
def test_foreign_ids_names_and_arguments_are_made_valid(protocol):
    target = target_at(URL, protocol=protocol)
    odd = [ToolCall(id, "mcp.read", '{"a": NaN') for id in ("", "a:0", "x" * 99, "c", "c")]
    odd.append(ToolCall("c", "", "[1]", opaque='{"before": 3', maker=target.name))
    text = json.dumps(body(target, ASKED, step(*odd[:4]), step(*odd[4:])))
    ids = re.findall(r'"(?:\w+_)?id": "(.*?)"', text)
    assert len(set(ids)) == len(odd) and all(ids.count(each) == 2 for each in ids)
    assert all(re.fullmatch(r"\w{1,40}", each) for each in ids)
    assert not re.search(r'NaN|\[1\]|mcp\.read|"name": ""', text)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_with_tools_off_steps_are_told_in_words(protocol):
    done = step(ToolCall("c", "read_file", '{"path": "a"}'), text="So")
    sent = body(target_at(URL, protocol=protocol), ASKED, done, ASKED, tools=())
    assert sent.get("messages", sent.get("input"))[1:] == [
        {"role": "assistant", "content": 'So\n\n[tool: read_file {"path": "a"}]'},
        {"role": "user", "content": "[result of read_file]\n```\nresult\n```\n\nHi"},
    ]
