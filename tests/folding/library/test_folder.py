import json
from copy import deepcopy

import pytest

from foldchat.folding import BudgetExceeded, Folder
from foldchat.folding.text.tokens import count_tokens
from tests.support.chats import coding_chat

SYSTEM = {"role": "system", "content": "Be brief."}
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}


def user(content):
    return {"role": "user", "content": content}


def tool_step(number, rows=40):
    ids = [f"call_{number}_{n}" for n in range(1 + number % 2)]
    function = {"name": "read", "arguments": json.dumps({"path": f"file_{number}.py"})}
    calls = [{"id": each, "type": "function", "function": function} for each in ids]
    output = "\n".join(f"value_{number} = compute({n})" for n in range(rows))
    results = [{"role": "tool", "tool_call_id": each, "content": output} for each in ids]
    return [{"role": "assistant", "content": None, "tool_calls": calls}, *results]


def size(messages):
    return sum(count_tokens(message["content"] or "") for message in messages)


def test_a_short_chat_comes_back_as_a_copy():
    messages = [SYSTEM, user("Hi") | {"name": "a"}, user([IMAGE]), *tool_step(1)]
    folded = Folder().fold(messages)
    assert folded == messages and folded[0] is not messages[0]
    assert Folder().fold([]) == []


def test_a_long_chat_is_folded_and_the_argument_is_left_alone():
    messages = [SYSTEM, *coding_chat(81)]
    given = deepcopy(messages)
    folded = Folder(window=4_000).fold(given)
    assert given == messages and size(folded) < 3_000 < size(messages)
    assert "UNFOLD" not in str(folded)
    assert folded[0] == SYSTEM and folded[-2] == messages[-2]
    assert folded[-1]["content"].endswith(messages[-1]["content"])


def test_turn_by_turn_equals_all_at_once_whatever_other_folders_do():
    messages, folder, other = coding_chat(61), Folder(window=4_000), Folder(window=2_000)
    for end in range(1, 62, 2):
        other.fold(coding_chat(end, seed=1))
        folded = folder.fold(messages[:end])
    assert folded == folder.fold(messages) == Folder(window=4_000).fold(messages)


def test_an_edit_to_the_history_is_noticed_even_in_place():
    messages, folder = [user("Always use tabs"), *coding_chat(61)[1:]], Folder(window=4_000)
    assert "Always use tabs" in folder.fold(messages)[0]["content"]
    messages[0]["content"] = "Always use spaces"
    assert "Always use tabs" not in str(folder.fold(messages))
    assert folder.fold(messages[:3]) == messages[:3]


@pytest.mark.parametrize("preset", ["balanced", "eager", "window"])
@pytest.mark.parametrize("steps_per_turn", [2, 30])
def test_a_call_is_never_parted_from_its_results(preset, steps_per_turn):
    messages, folder = [SYSTEM], Folder(preset, window=4_000)
    for number in range(30):
        if number % steps_per_turn == 0:
            messages.append(asked := user(f"Find bug {number} in the parser"))
        messages += (step := tool_step(number))
        folded, awaited = folder.fold(messages), []
        for message in folded:
            if message["role"] == "tool":
                assert message["tool_call_id"] == awaited.pop(0)
            else:
                assert not awaited
                awaited = [call["id"] for call in message.get("tool_calls", [])]
        assert folded[-len(step) :] == step and asked["content"] in str(folded)
        assert size(folded) < 3_000


def test_content_parts_survive_folding():
    last = user([{"type": "text", "text": "Back to the first task: what is this?"}, IMAGE])
    folded = Folder(window=8_000).fold([*coding_chat(100), last])
    *recalled, text, image = folded[-1]["content"]
    assert [text, image] == last["content"]
    assert "Original text from earlier" in recalled[0]["text"]


def test_what_cannot_fit_raises_and_the_folder_goes_on():
    messages, folder = coding_chat(5), Folder(window=4_000)
    with pytest.raises(BudgetExceeded, match="4,000-token window"):
        folder.fold([*messages, user("word " * 9_000)])
    assert folder.fold(messages) == messages


def test_a_result_larger_than_the_window_is_cut_to_fit_and_says_so():
    result = Folder(window=4_000).fold([*coding_chat(5), *tool_step(0, rows=2_000)])[-1]
    assert result["role"] == "tool" and "left out to fit the window" in result["content"]


@pytest.mark.parametrize(
    ("message", "why"),
    [
        ("hello", "known role"),
        ({"role": "robot"}, "known role"),
        ({"role": "tool", "content": "42"}, "follows no tool call"),
        (user(42), "string or a list"),
        (user(["text"]), "string or a list"),
        ({"role": "assistant", "tool_calls": 3}, "tool calls must be a list"),
        ({"type": "function_call_output", "call_id": "a"}, "follows no tool call"),
        (user([{"type": "tool_result", "tool_use_id": "a"}]), "follows no tool call"),
    ],
)
def test_a_malformed_message_is_refused_every_time(message, why):
    folder = Folder()
    for _ in range(2):
        with pytest.raises(ValueError, match=why):
            folder.fold([message])


@pytest.mark.parametrize(
    ("options", "why"),
    [({"preset": "x"}, "no preset"), ({"trigger": 2}, "trigger"), ({"triger": 1}, "triger")],
)
def test_a_bad_setting_is_named(options, why):
    with pytest.raises(ValueError, match=why):
        Folder(**options)


@pytest.mark.parametrize(
    ("messages", "pause", "why"),
    [
        (None, 0, "must be a list, not NoneType"),
        ("Hi", 0, "must be a list, not str"),
        ({"messages": []}, 0, "must be a list, not dict"),
        ([], "5", "number of seconds"),
        ([], float("nan"), "number of seconds"),
    ],
)
def test_a_bad_argument_is_named(messages, pause, why):
    with pytest.raises(ValueError, match=why):
        Folder().fold(messages, pause=pause)


def test_any_iterable_will_do():
    assert Folder().fold(iter(coding_chat(3))) == coding_chat(3)


def test_a_fold_comes_sooner_once_the_cache_has_expired():
    def first_fold(pause):
        messages, folder = [user("Find the bug")], Folder()
        for number in range(99):
            messages += tool_step(number, rows=200)
            if folder.fold(messages, pause=pause) != messages:
                return number

    assert first_fold(301) < first_fold(300)


def test_joined_system_messages_keep_their_marker_and_fields():
    marked = {"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}
    lead = [{"role": "system", "content": [marked], "name": "a"}, SYSTEM | {"role": "developer"}]
    messages = [*lead, user("Always use tabs"), *coding_chat(61)[1:]]
    first, second, *_ = Folder(window=4_000).fold(messages)
    assert (first["role"], first["name"], second["role"]) == ("system", "a", "user")
    assert first["content"][0] == marked and "Always use tabs" in first["content"][2]["text"]


def test_with_anthropics_blocks_the_rules_lead_the_first_message():
    image = {"type": "image", "source": {}}
    messages = [user("Always use tabs"), *coding_chat(60)[1:], user([image])]
    first = Folder(window=4_000).fold(messages)[0]
    assert first["role"] == "user" and first["content"].startswith("Rules and facts")


def test_hidden_lines_are_asked_for_from_the_first_call():
    system, asked = Folder(notes=True).fold([SYSTEM, user("Hi")])
    assert system["content"].startswith("Be brief.\n\n") and "<!-- task:" in system["content"]
    assert asked == user("Hi")


def test_a_system_message_in_mid_chat_is_always_sent_and_the_latest_stands_last():
    messages = coding_chat(81)
    for at, mode in ((30, "Plan only."), (20, "You may edit."), (10, "Plan only.")):
        messages.insert(at, {"role": "system", "content": mode})
    folded = Folder(window=4_000).fold(messages)
    modes = [each["content"] for each in folded if each["role"] == "system"]
    assert modes[-2:] == ["You may edit.", "Plan only."]
