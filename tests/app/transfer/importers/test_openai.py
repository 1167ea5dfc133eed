import json

import pytest

from foldchat.app.errors import FoldchatError
from foldchat.app.transfer.importers import EXPORT_VERSION, Recorded


def user(content):
    return {"role": "user", "content": content}


def reply(content, **more):
    return {"role": "assistant", "content": content, **more}


def lines(*values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values)


CLEAN = [user("\n  读 a\u2028b \r\n"), reply("<think>x</think>\n"), user(""), reply(" "), user("?")]


@pytest.mark.parametrize(
    "content",
    [CLEAN, {"messages": CLEAN}, [{"messages": CLEAN}], lines(*CLEAN), lines({"messages": CLEAN})],
)
def test_a_clean_list_is_unchanged(read, content):
    reading = read(content)
    assert reading.chats == [Recorded("读 a\u2028b", CLEAN, positions=[0, 1, 2, 3, 4])]
    assert not reading.skipped


def test_each_line_may_be_a_chat(read):
    reading = read(lines({"title": "One", "messages": [user("a")]}, [user("b")], {"messages": []}))
    assert [chat.title for chat in reading.chats] == ["One", "b"]
    assert reading.skipped == {"empty chats": 1}


def test_loose_messages_are_made_to_alternate(read, texts):
    system = {"role": "system", "content": "Be brief."}
    reading = read([system, reply("Hello"), user("a"), user("b"), system, reply(None), reply("c")])
    assert texts(reading) == ["a\n\nb", "c"]
    assert (reading.chats[0].system, reading.chats[0].positions) == ("Be brief.", [2, 6])
    assert reading.skipped == {
        "replies before the first question": 1,
        "system messages in mid-chat": 1,
        "messages with no content": 1,
    }


def test_roles_and_part_types_may_be_in_any_case(read, texts):
    parts = [{"type": "Text ", "text": "a"}]
    messages = [{"role": "User", "content": parts}, {"role": "ASSISTANT ", "content": "b"}]
    assert texts(read(messages)) == ["a", "b"]


def test_parts_that_are_not_text_are_counted(read, texts):
    parts = [{"type": "text", "text": "see"}, {"type": "image_url", "image_url": {"url": "x"}}]
    reading = read([user(parts), reply("a cat", reasoning_content="whiskers")])
    assert texts(reading) == ["see\n\n[image]", "a cat"]
    assert reading.skipped == {"images": 1, "reasoning blocks": 1}


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ({}, "[tool: act]"),
        ({"command": "ls"}, "[tool: act ls]"),
        ({"command": "cd a\nls"}, "[tool: act cd a]\n```sh\ncd a\nls\n```"),
        ({"path": "a.md", "content": "```\nx\n"}, "[tool: act a.md]\n````md\n```\nx\n````"),
        ({"path": "a", "content": "\ud83d"}, "[tool: act a]\n```\n\ufffd\n```"),
        (
            {"path": "a", "old_string": "1\n2\n3", "new_string": "1\ntwo\n3"},
            "[tool: act a]\n```diff\n 1\n-2\n+two\n 3\n```",
        ),
        (
            {"edits": [{"old_string": "x", "new_string": "x\nx"}, {"old_string": "y"}]},
            "[tool: act]\n```diff\n x\n+x\n```\n```diff\n-y\n```",
        ),
    ],
)
def test_a_tool_call_keeps_what_it_wrote(read, arguments, shown):
    call = {"function": {"name": "act", "arguments": json.dumps(arguments)}}
    result = {"role": "tool", "content": "ok"}
    reading = read([user("go"), reply(None, tool_calls=[call]), result, reply("Done.")])
    (chat,) = reading.chats
    assert chat.outline == [user("go"), reply(f"{shown}\n\nDone.")]
    (part,) = chat.messages[1]["parts"]
    assert (part.call.name, part.text, chat.messages[2]) == ("act", "ok", reply("Done."))
    assert not reading.skipped


@pytest.mark.parametrize("pieces", [["é" * 1_100_000], ["a" * 1_100_000] * 2, ["a" * 2_000_001]])
def test_a_huge_message_leaves_a_stand_in(read, texts, pieces):
    reading = read([*map(user, pieces), reply("long")])
    assert texts(reading)[0].endswith("bytes was not imported]")
    assert reading.skipped == {"messages over 2 MB": 1}


def test_foldchats_export_passes_through(read):
    export = {"format": "foldchat", "version": EXPORT_VERSION, "title": "Mine"}
    messages, log = [user("a"), user("b")], [{"type": "pin", "id": [1, None]}]
    (chat,) = read({**export, "messages": messages, "log": log}).chats
    assert (chat.title, chat.messages, chat.log) == ("Mine", messages, log)
    assert read({**export, "messages": [], "log": []}).chats[0].log == []


def test_a_newer_export_is_refused_whatever_its_shape(read):
    with pytest.raises(FoldchatError, match="newer release"):
        read({"format": "foldchat", "version": EXPORT_VERSION + 1, "messages": 3})


def test_the_items_of_responses_become_steps(read):
    items = [
        user("go"),
        {"type": "reasoning", "summary": []},
        {"type": "function_call", "call_id": "a", "name": "shell", "arguments": '{"cmd": "ls"}'},
        {"type": "custom_tool_call", "call_id": "b", "name": "exec", "input": "({cmd: 'make'})"},
        {"type": "function_call_output", "call_id": "a", "output": "x.py"},
        {"type": "custom_tool_call_output", "call_id": "b", "output": "Exit code: 2"},
    ]
    reading = read(items)
    summaries = [part.summary for part in reading.chats[0].messages[1]["parts"]]
    assert summaries == ["shell ls · 1 line", "exec make · failed"]
    assert reading.skipped == {"reasoning blocks": 1}


@pytest.mark.parametrize(
    ("time", "pauses"),
    [(1_000, {2: 400}), ("1970-01-01T00:16:40Z", {2: 400}), ("soon", {}), (1, {}), (1e15, {})],
)
def test_a_pause_runs_from_a_reply_to_the_next_request(read, time, pauses):
    step = reply(None, tool_calls=[{"function": {"name": "act"}}], time=600)
    said = [user("a") | {"time": 5}, step, {"role": "tool", "content": "ok", "time": 630}]
    assert read([*said, user("b") | {"time": time}]).chats[0].pauses == {1: 30} | pauses
