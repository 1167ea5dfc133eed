"""What the calls of our tools and of other agents' are taken to do."""

import json

import pytest

from foldchat.folding.effects import effects_of, outcome_of, same_file

PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-old\n+new\n*** End Patch"


def of(name, given):
    return effects_of(name, given if isinstance(given, str) else json.dumps(given))


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("Read", {"file_path": "a.py"}),
        ("read", {"filePath": "./a.py"}),
        ("read_file", {"path": "a.py"}),
        ("str_replace_editor", {"command": "view", "path": "a.py"}),
        ("Bash", {"command": "cat a.py 2>/dev/null | head -n 20"}),
        ("exec_command", {"cmd": "sed -n '1,80p' a.py"}),
        ("shell_command", {"command": "nl -ba a.py"}),
        ("shell", {"command": ["bash", "-lc", "cd src && cat a.py"]}),
        ("shell", {"commands": ["pwd", "cat a.py"]}),
        ("exec", 'text(await tools.exec_command({cmd: "cat \\"a.py\\""}))'),
        ("exec", "await tools.exec_command({workdir: '/app', cmd: 'cat a.py'})"),
        ("exec", {"command": "cat a.py"}),
        ("exec", {"code": "await tools.exec_command({cmd: `cat a.py`})"}),
    ],
)
def test_a_read(name, given):
    effects = of(name, given)
    assert (effects.verb, effects.reads, effects.writes) == ("read", ("a.py",), ())


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("Edit", {"file_path": "a.py", "old_string": "old", "new_string": "new"}),
        ("edit", {"filePath": "a.py", "oldString": "old", "newString": "new"}),
        ("edit", {"path": "a.py", "edits": [{"oldText": "old", "newText": "new"}]}),
        ("edit_file", {"path": "a.py", "old": "old", "new": "new"}),
        ("Write", {"file_path": "a.py", "content": "new"}),
        ("apply_patch", PATCH),
        ("apply_patch", {"input": PATCH.replace("\n", "\r\n")}),
        ("apply_patch", {"type": "update_file", "path": "a.py", "diff": "+new"}),
        ("shell", {"command": ["apply_patch", PATCH]}),
        ("bash", {"command": f"apply_patch <<'EOF'\n{PATCH}\nEOF"}),
        ("bash", {"command": "cat > a.py <<'EOF'\nnew; pytest\nEOF"}),
        ("exec", f"await tools.apply_patch({json.dumps(PATCH)})"),
        ("exec", f"const patch = {json.dumps(PATCH)};\nawait tools.apply_patch(patch)"),
        ("exec", f"await tools.apply_patch(`{PATCH}`)"),
    ],
)
def test_a_write(name, given):
    effects = of(name, given)
    assert (effects.verb, effects.writes) == ("write", ("a.py",)) and "new" in effects.written


@pytest.mark.parametrize(
    ("command", "verb"),
    [
        ("cd app && CI=1 uv run pytest -q 2>&1 | tail", "check"),
        ("npm run build", "check"),
        ("pip show pytest", "run"),
        ("echo 'cargo test'", "run"),
        ("grep -rn pytest .", "search"),
        ("git status", "search"),
        ("git commit -m 'make test pass'", "run"),
        ("sed -i 's/a/b/' a.py", "write"),
    ],
)
def test_a_command_is_known_by_its_program_and_shown_whole(command, verb):
    effects = of("run_command", {"command": command})
    assert (effects.verb, effects.shown) == (verb, command)


def test_a_check_is_named_with_whatever_else_printed_its_output():
    effects = of("bash", {"command": "cd app && go build -o x . && ./x explain | head"})
    assert (effects.verb, effects.subject) == ("check", "go build -o x . && ./x explain")


def test_an_edit_in_place_writes_every_file():
    assert of("bash", {"command": "sed -i 's/a/b/' a.py b.py"}).writes == ("a.py", "b.py")


@pytest.mark.parametrize("name", ["Read", "edit", "bash", "exec", "grep", "mcp__read_mail"])
@pytest.mark.parametrize(
    "given", ["", "{", "[1]", "null", {"path": 1, "command": [], "edits": [1]}]
)
def test_broken_arguments_touch_no_file(name, given):
    assert not of(name, given).files


@pytest.mark.parametrize(
    ("result", "outcome"),
    [
        ("The user doesn't want to proceed with this tool use.", "declined"),
        ("[Request interrupted by user for tool use]", "stopped"),
        ("<tool_use_error>String not found</tool_use_error>", "failed"),
        ("Exit code 1\nboom", "failed"),
        ("Wall time: 1s\nProcess exited with code 0\nOutput:\nError: expected", ""),
        ("boom\n\nCommand exited with code 2", "failed"),
        (json.dumps(json.dumps({"exit_code": 2})), "failed"),
        ("1\tErrors are logged", ""),
    ],
)
def test_an_outcome_is_read_from_the_result(result, outcome):
    assert outcome_of(result) == outcome


def test_a_file_may_be_named_in_full_or_from_the_project():
    assert same_file("/app/src/a.py", "src/a.py") and not same_file("data.py", "a.py")
