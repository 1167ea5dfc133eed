"""Calls that are written as text, need repair, or keep failing; and runs that end unfinished."""

import json
from pathlib import Path

import pytest

from tests.support.core import configure
from tests.support.server import reply, tool_call, tool_reply
from tests.support.validity import results

CALL = '{"name": "run_command", "arguments": {"command": "echo ran >> tally"}}'
XML = "<function=run_command>\n<parameter=command>\necho ran >> tally\n</parameter>\n</function>"
INVOKE = (
    '<invoke name="run_command"><parameter name="command">echo ran >> tally</parameter></invoke>'
)
MISSING = tool_call("read_file", path="nope.py")


@pytest.fixture
def ask(cli, home, server, tmp_path, monkeypatch):
    configure(home, server)
    monkeypatch.chdir(tmp_path)
    Path("t.go").write_text("\treturn 1\n")

    def ask(*replies, text="Go", flags=("--tools", "edit", "--yes")):
        server.queue(*replies)
        return cli("ask", *flags, text)

    return ask


def sent_arguments(server):
    [call] = server.requests[-1].json["messages"][-2]["tool_calls"]
    return json.loads(call["function"]["arguments"])


@pytest.mark.parametrize(
    "text",
    [
        CALL,
        json.dumps(json.loads(CALL), indent=2),
        CALL.replace("arguments", "parameters"),
        f"```json\n{CALL}\n```",
        f"<tool_call>\n{CALL}\n</tool_call>",
        f"[TOOL_CALLS][{CALL}]",
        f'{{"type": "function", "function": {CALL}}}',
        f"{CALL}\n<!-- task: Count | open | x -->",
        f"<tool_call>\n{XML}\n</tool_call>",
        f"{XML}\n</tool_call>",
        '<function=run_command>{"command": "echo ran >> tally"}</function>',
        f"<function_calls>\n{INVOKE}\n</function_calls>",
    ],
)
def test_a_reply_that_is_only_a_call_is_run(ask, server, text):
    assert ask(reply(text, chunk=3), reply("Done."))[:2] == (0, "Done.\n")
    assert Path("tally").read_text() == "ran\n"
    assert sent_arguments(server) == {"command": "echo ran >> tally"}


def test_such_a_call_needs_the_usual_approval_and_tools(ask):
    assert "declined" in ask(reply(CALL), flags=("--tools", "edit")).err
    assert ask(reply(CALL), flags=())[:2] == (0, f"{CALL}\n") and not Path("tally").exists()


@pytest.mark.parametrize(
    "text",
    [
        f"I will look.\n{XML}\n</tool_call>",
        f"A call looks like this:\n```json\n{CALL}\n```",
        f"Counting.<tool_call>{CALL}</tool_call>",
        CALL[:-1],
        '[run_command(command="echo ran >> tally")]',
        '```tool_code\nprint(default_api.run_command(command="echo ran >> tally"))\n```',
        f"{CALL}\n{CALL[:-5]}",
        XML.removesuffix("</function>"),
        XML.replace("</parameter>", "<parameter=more>x</parameter>"),
        "<tool_call>run_command\n<arg_key>command</arg_key><arg_value>ls</arg_value></tool_call>",
    ],
)
def test_in_doubt_nothing_runs_and_the_model_is_told_once(ask, server, text):
    assert ask(reply(text), reply("Done.")).status == 0
    assert "Not run" in results(server.requests[-1])[0]
    status, _, error = ask(reply(text), reply(text))
    assert status == 3 and "was not run" in error and not Path("tally").exists()


@pytest.mark.parametrize(
    "text",
    [
        f"You could send `{CALL}`",
        f"Like so:\n```json\n{CALL}\n```\nThat would count.",
        f"{XML}\nis how Qwen writes it.",
        f"> {CALL}",
        'Call read_file(path="a") to see it.',
        "Qwen wraps a call in <tool_call> and `<function=run_command>`.",
        '{"name": "Ada", "arguments": {}}',
        '{"name": "recall", "value": 0.9}',
        'So:\n```\n{"name": "read_file", "arguments": {...}}\n```\nFill in the rest.',
        '{"name": "read_file", "description": "Reads.", "parameters": {"type": "object"}}',
    ],
)
def test_a_quoted_call_is_an_answer(ask, server, text):
    assert ask(reply(text, chunk=5))[:2] == (0, f"{text}\n")
    assert len(server.requests) == 1 and not Path("tally").exists()


def test_a_call_that_is_repeated_from_a_file_or_the_user_is_not_run(ask):
    Path("call.json").write_text(json.dumps(json.loads(CALL), indent=1))
    read = tool_reply(tool_call("read_file", path="call.json"))
    assert "was not run" in ask(read, reply(f"```json\n{CALL}\n```"), text="Print call.json").err
    assert ask(reply(CALL), text=f"Repeat this: {CALL}")[:2] == (0, f"{CALL}\n")
    assert not Path("tally").exists()


EDIT = {"path": "t.go", "old": "\treturn 1", "new": "\treturn 2"}


@pytest.mark.parametrize(
    "written",
    [
        json.dumps(json.dumps(EDIT)),
        json.dumps(EDIT).replace("\\t", "\t"),
        json.dumps(json.dumps(EDIT).replace("\\t", "\t")),
        json.dumps(EDIT)[:-1] + ",\n}",
        f"```json\n{json.dumps(EDIT)}\n```",
        json.dumps({"name": "edit_file", "arguments": EDIT}),
        repr(EDIT),
        json.dumps(
            dict(zip(["file_path", "old_string", "new_string"], EDIT.values(), strict=True))
        ),
    ],
)
def test_arguments_with_one_meaning_are_repaired_and_sent_back_so(ask, server, written):
    ask(tool_reply(tool_call("edit_file", written)))
    assert Path("t.go").read_text() == "\treturn 2\n" and sent_arguments(server) == EDIT


@pytest.mark.parametrize(
    ("name", "new", "text"),
    [
        ("a.json", '{"é": {"v": 1.10}}', '{\n  "é": {\n    "v": 1.10\n  }\n}\n'),
        ("a.json", '["x"]', '[\n  "x"\n]\n'),
        ("VERSION", "3.10", "3.10"),
        ("a.txt", '"a,}\n"', "a,}\n"),
    ],
)
def test_a_value_that_the_server_parsed_is_text_again(ask, server, name, new, text):
    ask(tool_reply(tool_call("edit_file", f'{{"path": "{name}", "old": "", "new": {new}}}')))
    assert Path(name).read_text() == text == sent_arguments(server)["new"]


@pytest.mark.parametrize(
    "written",
    [
        json.dumps(EDIT)[:-1],
        json.dumps(EDIT)[:-4],
        json.dumps(json.dumps(EDIT)[:-1]),
        json.dumps(EDIT) * 2,
        json.dumps(EDIT | {"new": None}),
        json.dumps(EDIT | {"new": ["a", "b"]}),
        json.dumps({"name": "read_file", "arguments": EDIT}),
        json.dumps(EDIT).replace("2", "\\d"),
        repr(EDIT).replace("2", "\\d"),
        json.dumps(EDIT).replace("2", "2 \\\n"),
        "[" * 5_000,
        json.dumps(EDIT | {"new_string": "other"}),
    ],
    ids=range(12),
)
def test_nothing_is_completed_or_guessed(ask, written):
    assert "✗" in ask(tool_reply(tool_call("edit_file", written))).err
    assert Path("t.go").read_text() == "\treturn 1\n"


def test_a_call_at_the_length_limit_never_runs(ask):
    ask(tool_reply(tool_call("edit_file", json.dumps(json.dumps(EDIT))), finish="length"))
    assert ask(reply(CALL, finish="length")).status == 3
    assert Path("t.go").read_text() == "\treturn 1\n" and not Path("tally").exists()


@pytest.mark.parametrize("between", [[], [tool_reply(tool_call("read_file", path="t.go"))]])
def test_a_call_that_keeps_failing_is_pointed_out_and_then_pauses_the_run(ask, server, between):
    status, _, error = ask(*[*between, tool_reply(MISSING)] * 9)
    assert status == 3 and "failed 5 times" in error
    assert len(server.requests) == 5 * (1 + len(between))
    told = ["in the same way" in text for text in results(server.requests[-1]) if "nope" in text]
    assert told == [False, False, True, True]


def test_a_test_may_fail_again_after_each_edit(ask, server):
    fails = tool_call("run_command", command="exit 1")
    edits = (tool_call("edit_file", path="t.go", old=f"{n}", new=f"{n + 1}") for n in range(1, 7))
    assert ask(*(tool_reply(edit, fails) for edit in edits)).status == 0
    assert b"in the same way" not in server.requests[-1].body


def test_a_run_that_reaches_its_limit_or_gives_no_answer_is_unfinished(ask, server):
    assert ask(reply("<!-- task: Count | open | x -->")).status == 3
    server.default = tool_reply(tool_call("read_file", path="t.go"))
    assert ask().status == 3
