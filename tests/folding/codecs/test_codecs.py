"""What each codec makes of a message, and whose words `History` takes them for."""

from types import SimpleNamespace

import pytest

from foldchat.folding.codecs import chat_completions, codec_of, messages, responses
from foldchat.folding.codecs.blocks import Block
from foldchat.folding.codecs.history import MEDIA_TOKENS, History
from tests.support.agents import AGENTS_MD, MARKER, PIXELS, REMINDER, text

ASKED = {"role": "user", "content": "Go"}
SDK_CALL = SimpleNamespace(id="a")


@pytest.mark.parametrize("codec", [chat_completions, messages, responses])
def test_a_step_that_is_made_here_is_read_back(codec):
    made = [
        Block("assistant", "text", "Looking."),
        Block("assistant", "call", '{"path": "é"}', "a", "read"),
        Block("user", "result", "found", "a"),
    ]
    found = [block for item in codec.write(made) for block in codec.read(item)]
    assert [Block(b.role, b.kind, b.text, b.id, b.name) for b in found] == made


@pytest.mark.parametrize(
    ("codec", "item"),
    [
        (chat_completions, {"role": "assistant", "function_call": {"name": "f", "arguments": ""}}),
        (chat_completions, {"role": "function", "name": "f", "content": {"type": "bare"}}),
        (chat_completions, {"role": "assistant", "content": None, "tool_calls": [SDK_CALL]}),
        (chat_completions, {"role": "assistant", "content": "", "tool_calls": []}),
        (messages, {"role": "user", "content": [{"type": "new", "x": 1}, text("", **MARKER)]}),
        (messages, {"role": "assistant", "content": [{"type": "redacted_thinking", "data": "x"}]}),
        (messages, {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a"}]}),
        (responses, {"type": "compaction", "encrypted_content": "x"}),
        (responses, {"type": "item_reference", "id": "x"}),
        (responses, {"role": "assistant", "content": [{"type": "refusal"}], "phase": "final"}),
    ],
)
def test_what_is_odd_or_unknown_comes_back_as_it_was(codec, item):
    assert codec.write(codec.read(item)) == [item]


def test_calls_tell_the_protocol_better_than_blocks():
    thought = {"role": "assistant", "content": [{"type": "thinking", "thinking": []}]}
    assert codec_of([ASKED, thought]) is messages
    assert codec_of([ASKED, thought, {"role": "tool", "content": "ok"}]) is chat_completions


def test_a_shortened_result_keeps_its_other_fields():
    result = {"type": "tool_result", "tool_use_id": "a", "content": "long", "is_error": True}
    [block] = messages.read({"role": "user", "content": [result | MARKER]})
    [item] = messages.write([block.saying("short")])
    assert item["content"] == [result | MARKER | {"content": "short"}]


@pytest.mark.parametrize("kind, said", [("shell_call", "short"), ("tool_search", "long")])
def test_the_output_of_a_built_in_tool_keeps_its_shape(kind, said):
    def item(stdout):
        ended = {"stdout": stdout, "stderr": "", "outcome": {"type": "exit", "exit_code": 1}}
        return {"type": f"{kind}_output", "call_id": "a", "output": [ended]}

    assert responses.write([responses.read(item("long"))[0].saying("short")]) == [item(said)]


@pytest.mark.parametrize(
    ("kind", "output", "said", "media"),
    [
        ("computer", {"type": "computer_screenshot", "url": PIXELS}, "[computer_screenshot]", 1),
        ("function", [{"type": "input_image"}, text("x" * 999)], "[input_image]\nxxx", 1),
        ("function", [{"type": "search_result", "title": "T"}], '{"type": "search_result", "t', 0),
    ],
)
def test_a_results_pictures_count_by_number_and_all_else_by_its_text(kind, output, said, media):
    call = {"type": f"{kind}_call", "call_id": "a"}
    result = {"type": f"{kind}_call_output", "call_id": "a", "output": output}
    _, (_, (_, part)) = History([ASKED, call, result]).given
    assert part.text.startswith(said) and part.state_tokens == media * MEDIA_TOKENS


@pytest.mark.parametrize(
    ("content", "typed", "kinds"),
    [
        (f"{REMINDER}\nFix it", "Fix it", ["instruction"]),
        ([text("Fix it"), text(REMINDER)], "Fix it", ["instruction"]),
        (f"Why is\n{REMINDER}\nhere?", f"Why is\n{REMINDER}\nhere?", []),
        (AGENTS_MD, "", ["instruction"]),
        ("<environment_context>\n/app\n</environment_context>", "", ["instruction"]),
        ("<task-notification>Done</task-notification>", "", ["instruction"]),
        ("[Request interrupted by user]", "", ["output"]),
    ],
)
def test_only_what_the_user_typed_is_theirs(content, typed, kinds):
    [(_, (first, *others))] = History([{"role": "user", "content": content}]).given
    assert (first.text, [part.kind for part in others]) == (typed, kinds)


def test_a_moved_marker_and_a_string_for_a_list_are_no_edit():
    listed = {"role": "user", "content": [text("Go", **MARKER)]}
    assert History([listed], messages).given == History([ASKED], messages).given
