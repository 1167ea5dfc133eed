"""The logs of Codex, opencode, pi and Gemini CLI, in their older and newer forms."""

import json
from hashlib import sha256

import pytest

START = 1_800_000_000_000


def date(minute):
    return f"2026-01-01T10:{minute:02}:00.000Z"


def ms(minute):
    return START + minute * 60_000


def lines(*entries):
    return "".join(json.dumps(entry) + "\n" for entry in entries)


def told(reading):
    """Each text, and each step's row."""
    (chat,) = reading.chats
    rows = ([m["content"], *(p.summary for p in m.get("parts", ()))] for m in chat.messages)
    return [text for row in rows for text in row if text]


def says(role, *texts):
    content = [{"type": "input_text", "text": text} for text in texts]
    return {"type": "message", "role": role, "content": content}


def item(payload, minute=0, kind="response_item"):
    return {"timestamp": date(minute), "type": kind, "payload": payload}


def event(kind, **fields):
    return item({"type": kind, **fields}, kind="event_msg")


def call(id, command):
    arguments = json.dumps({"command": command})
    return {"type": "function_call", "call_id": id, "name": "bash", "arguments": arguments}


def output(id, text):
    return {"type": "function_call_output", "call_id": id, "output": text}


def entry(role, content, minute=0, link=None, **fields):
    message = {"role": role, "content": content, **fields}
    ids = dict(zip(("id", "parentId"), link or (), strict=False))
    return {"type": "message", "timestamp": date(minute), "message": message, **ids}


def tool_call(id, name="bash", **arguments):
    return {"type": "toolCall", "id": id, "name": name, "arguments": arguments}


def message(role, minute, *parts, **info):
    parts = [{"type": "text", "text": p} if isinstance(p, str) else p for p in parts]
    info = {"id": f"m{minute}", "role": role, "time": {"created": ms(minute)}, **info}
    return {"info": info, "parts": parts}


def tool(command, status="completed", **state):
    state = {"status": status, "input": {"command": command}, **state}
    return {"type": "tool", "tool": "bash", "callID": command, "state": state}


def record(id, kind, content, minute=0, **fields):
    return {"id": id, "timestamp": date(minute), "type": kind, "content": content, **fields}


def response(**fields):
    return {"functionResponse": {"id": "own", "name": "bash", "response": fields}}


def listed(command, status="success", **fields):
    made = {"id": command, "name": "bash", "args": {"command": command}, "status": status}
    return made | {"timestamp": date(8)} | ({"result": [response(**fields)]} if fields else {})


PI = {"type": "session", "id": "s", "cwd": "/p"}
GEMINI = {"sessionId": "s", "projectHash": sha256(b"/p").hexdigest()}
RECORDS = [
    record("0", "user", "<session_context>\nToday\n</session_context>"),
    record("1", "user", [{"text": "Fix it"}]),
    record("2", "gemini", "Looking.", 1, toolCalls=[listed("ls", output="a\nb")]),
    record("3", "gemini", "Done.", 9),
    record("4", "user", "Thanks", 19),
    {"type": "novelty"},
]
SAME_SESSION = {
    "Codex log": lines(
        item({"cwd": "/p"}, kind="session_meta"),
        item(says("developer", "Be brief")),
        item(says("user", "# AGENTS.md instructions for /p", "<next_years_tag>x</next_years_tag>")),
        item(says("user", "# Context from my IDE setup:\n\n## My request for Codex:\nFix it")),
        event("user_message", message="Fix it"),
        event("agent_message", message="Looking."),
        item(says("assistant", "Looking."), 1),
        item(call("c", "ls"), 1),
        item(output("c", json.dumps({"output": "a\nb", "metadata": {"exit_code": 0}})), 8),
        item({"message": "So far", "replacement_history": [says("user", "x")]}, kind="compacted"),
        item(says("assistant", "Done."), 9),
        item(says("user", "Thanks"), 19),
        item({}, kind="novelty"),
    ),
    "pi log": lines(
        PI,
        entry("custom", "Be brief"),
        entry("user", "Fix it"),
        entry("assistant", [{"type": "text", "text": "Looking."}, tool_call("c", command="ls")], 1),
        entry("toolResult", [{"type": "text", "text": "a\nb"}], 8, toolCallId="c"),
        {"type": "compaction", "summary": "So far"},
        entry("assistant", "Done.", 9),
        entry("user", "Thanks", 19),
        {"type": "novelty"},
    ),
    "opencode export": "Exporting session: ses_1"
    + lines(
        {
            "info": {"id": "s", "title": "New session - 2026-01-01T10:00:00.000Z"},
            "messages": [
                message("user", 0, {"type": "text", "text": "Plan", "synthetic": True}, "Fix it"),
                message(
                    "assistant",
                    1,
                    "Looking.",
                    tool("ls", output="a\nb", time={"start": ms(1), "end": ms(8)}),
                ),
                message("user", 8, {"type": "compaction"}),
                message("assistant", 8, "So far", summary=True),
                message("assistant", 9, "Done."),
                message("user", 19, "Thanks"),
                message("novelty", 20),
            ],
        }
    ),
    "Gemini CLI log": lines(GEMINI, *RECORDS),
}


@pytest.mark.parametrize("name", SAME_SESSION)
def test_every_agent_gives_the_same_chat(read, name):
    reading = read(SAME_SESSION[name] + '{"type": "mess')
    assert reading.format == name
    assert told(reading) == ["Fix it", "Looking.", "bash ls · 2 lines", "Done.", "Thanks"]
    (chat,) = reading.chats
    assert (chat.title, chat.system, chat.pauses) == ("Fix it", "", {1: 420, 3: 600})
    assert reading.skipped["entries of unknown kinds"] == reading.skipped["unreadable lines"] == 1


def places(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@pytest.mark.parametrize("name", SAME_SESSION)
def test_a_field_of_another_type_does_not_cost_the_log(read, name):
    text = SAME_SESSION[name].removeprefix("Exporting session: ses_1")
    entries = [json.loads(line) for line in text.splitlines()]
    inner = entries[0]["messages"] if len(entries) == 1 else entries
    for holder, key in list(places(inner))[1:]:  # a file must start as JSON does
        right = holder[key]
        for holder[key] in (None, 7, "x", [[]], {"a": {}}):
            assert {"Fix it", "Thanks"} & {
                t for m in told(read(lines(*entries))) for t in m.split("\n")
            }
        holder[key] = right


def test_codex_without_an_envelope(read):
    patch = "*** Begin Patch\n*** Update File: /p/a.py\n@@\n-1\n+2\n+3\n*** End Patch"
    shell = {"type": "local_shell_call", "call_id": "a", "action": {"command": ["make"]}}
    log = lines(
        {"id": "s", "timestamp": date(0), "instructions": None},
        {"record_type": "state"},
        says("user", "<environment_context>\n<cwd>/p</cwd>\n</environment_context>"),
        says("user", "Build"),
        shell,
        output("a", json.dumps({"output": "no", "metadata": {"exit_code": 2}})),
        {"type": "custom_tool_call", "call_id": "b", "name": "apply_patch", "input": patch},
        {"type": "custom_tool_call_output", "call_id": "b", "output": "Success."},
        call("c", "rm a"),
        output("c", 'exec_command failed: Rejected("rejected by user")'),
    )
    assert told(read(log)) == [
        "Build",
        "local_shell make · failed",
        "apply_patch a.py · +2 −1",
        "bash rm a · declined",
    ]


def test_codex_rolls_back_typed_turns(read):
    own = "<my_data>1</my_data>"
    log = lines(
        item(says("user", own)),
        event("user_message", message=own),
        item(says("assistant", "One")),
        item(says("user", "Wrong")),
        item(call("c", "ls")),
        item(says("user", "<turn_aborted>\nStopped\n</turn_aborted>")),
        event("thread_rolled_back", num_turns=1),
        event("thread_name_updated", thread_name="Data"),
        item(says("user", "Right")),
    )
    assert told(reading := read(log)) == [own, "One", "Right"]
    assert reading.chats[0].title == "Data"


def test_a_title_comes_from_the_first_real_request(read):
    log = lines(PI, entry("user", "/mode"), entry("user", "Tidy [a.py](src/a.py)"))
    assert read(log).chats[0].title == "Tidy a.py"


def test_codex_with_events_alone(read):
    log = lines(event("user_message", message="Hi"), event("agent_message", message="Hello"))
    assert told(read(log)) == ["Hi", "Hello"]


def test_pi_follows_its_branch_past_a_lost_line(read):
    skill = '<skill name="tidy" location="/s">\nHow to\n</skill>\n\na.py'
    edit = tool_call("e", "edit", path="/p/a.py", edits=[{"oldText": "1", "newText": "2"}])
    log = lines(
        PI | {"version": 3},
        entry("user", skill, link=("a", None)),
        entry("assistant", "Abandoned", link=("b", "a")),
        entry("assistant", [edit, tool_call("f", command="make")], link=("c", "a")),
        entry("toolResult", "Edited", link=("d", "c"), toolCallId="e"),
        entry("toolResult", "no", link=("e", "d"), toolCallId="f", isError=True),
        entry("assistant", [tool_call("g")], link=("g", "lost"), stopReason="error"),
        entry("bashExecution", None, link=("h", "g"), command="ls"),
        {"type": "session_info", "id": "i", "parentId": "h", "name": "Tidying"},
    )
    reading = read(log)
    assert told(reading) == ["/skill:tidy a.py", "edit a.py · +1 −1", "bash make · failed", "!ls"]
    assert reading.chats[0].title == "Tidying"
    assert reading.skipped == {"messages on other branches": 1, "calls that never ran": 1}


def test_opencode_tool_states_and_undo(read):
    parts = (
        tool("a", output="no", metadata={"exit": 1}),
        tool("b", "error", error="Error: The user rejected permission to use this tool call."),
        {"type": "step-start"},
        tool("c", "error", error="Tool execution aborted"),
        tool("d", "running"),
    )
    messages = [message("user", 0, "Go"), message("assistant", 1, *parts), message("user", 2, "No")]
    reading = read({"info": {"id": "s", "revert": {"messageID": "m2"}}, "messages": messages})
    rows = ["bash a · failed", "bash b · declined", "bash c · stopped", "bash d · no result"]
    assert told(reading) == ["Go", *rows]
    assert len(reading.chats[0].messages) == 3
    assert told(read(messages)) == ["Go", *rows, "No"]


def test_opencode_version_2(read):
    state = {"status": "completed", "input": {"path": "/p/a"}, "content": [{"text": "1\n2"}]}
    step = {"type": "tool", "id": "c", "name": "read", "state": state}
    messages = [
        {"type": "system", "text": "Be brief"},
        {"type": "user", "text": "Go"},
        {"type": "assistant", "content": [step | {"time": {"created": ms(0), "completed": ms(1)}}]},
    ]
    reading = read({"info": {"id": "s", "location": {"directory": "/p"}}, "messages": messages})
    assert told(reading) == ["Go", "read a · 2 lines"]
    assert reading.chats[0].pauses == {1: 60}


def test_gemini_as_one_object(read):
    assert read(GEMINI | {"messages": RECORDS}).chats == read(lines(GEMINI, *RECORDS)).chats


def test_gemini_lines_amend_each_other(read):
    calls = [
        listed("a", output="Output: no\nExit Code: 1"),
        listed("b", "cancelled", error="[Operation Cancelled] Reason: User denied execution."),
        listed("c", "cancelled"),
        listed("d") | {"name": "read_file", "args": {"absolute_path": "/p/src/a.py"}},
    ]
    summary = record("s", "user", "<state_snapshot>So far</state_snapshot>")
    log = lines(
        GEMINI,
        record("1", "user", ["See @a", "\n--- Content from referenced files ---", "Its text"]),
        record("2", "gemini", ""),
        record("2", "gemini", "", toolCalls=calls),
        {"$patch": {"id": "2", "toolCalls": [{"id": "d", "result": [response(output="1")]}]}},
        record("3", "user", [response(output="again")]),
        record("4", "user", "Wrong"),
        record("5", "gemini", "Abandoned"),
        {"$rewindTo": "4"},
        {"$set": {"summary": "Looking at a", "messages": [summary]}},
        record("6", "user", "Right"),
    )
    reading = read(log)
    rows = ["bash a · failed", "bash b · declined", "bash c · stopped"]
    assert told(reading) == ["See @a\n\n[file]", *rows, "read_file src/a.py · 1 line", "Right"]
    assert reading.chats[0].title == "Looking at a"
    assert reading.skipped == {"messages on other branches": 2, "attached files": 1}


@pytest.mark.parametrize("is_bare", [True, False])
def test_a_gemini_checkpoint(read, is_bare):
    asks = [{"functionCall": {"name": "bash", "args": {"command": each}}} for each in "ab"]
    history = [
        {"role": "user", "parts": [{"text": "This is the Gemini CLI. We are setting up the"}]},
        {"role": "model", "parts": [{"text": "Got it. Thanks for the context!"}]},
        {"role": "user", "parts": [{"text": "Go"}, {"inlineData": {"mimeType": "image/png"}}]},
        {"role": "model", "parts": [{"text": "Hmm", "thought": True}, *asks]},
        {"role": "user", "parts": [response(output="1"), response(error="no")]},
    ]
    reading = read(history if is_bare else {"history": history})
    assert told(reading) == ["Go\n\n[image]", "bash a · 1 line", "bash b · failed"]
