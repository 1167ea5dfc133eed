import pytest

from foldchat.app.errors import FoldchatError
from foldchat.app.tui.commands.edits import blocks_of
from foldchat.app.workspace.disk.places import locate
from foldchat.app.workspace.disk.text_file import load
from foldchat.app.workspace.editing.edits import change_to
from foldchat.app.workspace.editing.proposals import candidates, proposals

OLD = "import os\n\ndef a():\n    return 1\n\ndef b():\n    return 1\n"
NEW = OLD.replace("b():\n    return 1", "b():\n    return 2")
SWAP = "<<<<<<< SEARCH\ndef b():\n    return 1\n=======\ndef b():\n    return 2\n>>>>>>> REPLACE\n"
HEAD = "--- a/src/io.py\n+++ b/src/io.py\n"
HUNK = " def b():\n-    return 1\n+    return 2\n"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/io.py").write_text(OLD)
    (tmp_path / "main.py").write_text("go()\n")
    return tmp_path


def written(reply, folder):
    """What each file would hold, for the files that the reply names beyond doubt."""
    files = {}
    for proposal in proposals(blocks_of(reply), folder):
        names, is_sure = candidates(proposal, reply, folder)
        if is_sure:
            file = load(locate(names[0], folder))
            files[names[0]] = change_to(file, proposal.text_for(file)).data.decode()
    return files


@pytest.mark.parametrize(
    "reply",
    [
        f"```python src/io.py\n{NEW}```",
        f"```python:src/io.py\n{NEW}```",
        f'```py title="src/io.py"\n{NEW}```',
        f"```src/io.py\n{NEW}```",
        f"### src/io.py\n\n```python\n{NEW}```",
        f"**`src/io.py`**:\n```python\n{NEW}```",
        f"Here is src/io.py, which now avoids `os.path`:\n\n```python\n{NEW}```",
        f"修改src/io.py如下：\n```python\n{NEW}```",
        f"```python\n# src/io.py\n{NEW}```",
        f"```python\n# File: ./src/io.py\n\n{NEW}```\nRun `main.py`:\n```sh\npython main.py\n```",
        f"1. In `src/io.py`:\n\n   ```python\n   {NEW.replace(chr(10), chr(10) + '   ')}```",
        f"```diff\n{HEAD}@@ -6,2 +6,2 @@\n{HUNK}```",
        f"```\ndiff --git a/io.py b/io.py\nindex 1..2\n{HEAD}@@ -90,7 +1,1 @@\n\n{HUNK}\n```",
        f"```diff\n{HEAD}@@ ... @@\n{HUNK.lstrip()}```".replace("\n", "\r\n"),
        f"```diff\n{HEAD}@@ -7 +7 @@\n-    return 1\n+    return 2\n```",
        f"In `src/io.py`:\n```diff\n{HUNK}```",
        f"src/io.py\n```python\n{SWAP}```",
        f"```python\nsrc/io.py\n{SWAP}```",
        f"Change it so.\n\nsrc/io.py\n{SWAP}\nDone.",
    ],
)
def test_each_way_of_saying_it_gives_the_same_file(folder, reply):
    assert written(reply, folder) == {"src/io.py": NEW}


def test_several_changes_and_files(folder):
    first = "<<<<<<< SEARCH\nos\n=======\nsys\n>>>>>>> REPLACE\n"
    reply = (
        f"src/io.py\n```\n{first}```\nsrc/io.py\n```\n{SWAP}```\n"
        "```diff\n--- main.py\n+++ main.py\n@@ -1 +1 @@\n-go()\n+stop()\n"
        "\\ No newline at end of file\n--- /dev/null\n+++ b/new/x.py\n@@ -0,0 +1 @@\n+x = 1\n```"
    )
    assert written(reply, folder) == {
        "src/io.py": NEW.replace("os", "sys"),
        "main.py": "stop()",
        "new/x.py": "x = 1\n",
    }


@pytest.mark.parametrize(
    ("above", "offered"),
    [
        ("In `io.py`:", ["src/io.py", "io.py"]),
        ("Move it from main.py to src/io.py:", ["src/io.py", "main.py"]),
        ("Create `util.py`, for `main.py` to use:", ["main.py", "util.py"]),
        ("I looked at main.py.\n\nLike so:", ["main.py"]),
        ("Use `json.loads`:", []),
        ("改成这样：", []),
    ],
)
def test_a_doubtful_file_is_asked_about(folder, above, offered):
    reply = f"{above}\n```python\nx = 1\n```"
    (proposal,) = proposals(blocks_of(reply), folder)
    assert candidates(proposal, reply, folder) == (offered, False)


@pytest.mark.parametrize(
    "line",
    [
        "# rest unchanged",
        "rest unchanged",
        "# ... existing code ...",
        "// 其余不变",
        "# 其他代码保持原样",
        "/* The rest of the file stays the same */",
        "<!-- existing content -->",
        "{/* ... */}",
        "# (other methods omitted for brevity)",
        "# Keep existing imports",
        "[previous code here]",
        "... existing code ...",
        "def a(): pass  # same as before",
        "...",
        "def a():\n    ...",
    ],
)
def test_a_fragment_never_overwrites_a_file(folder, line):
    with pytest.raises(FoldchatError, match="fragment"):
        written(f"src/io.py\n```\nimport os\n{line}\ndef b():\n    return 2\n```", folder)
    with pytest.raises(FoldchatError, match="fragment"):
        written(f"src/io.py\n```\n{SWAP.replace('    return 2', line)}```", folder)


@pytest.mark.parametrize(
    "code",
    [
        "class P(Protocol):\n    def f(self):\n        ...",
        "x = {\n  ...rest,\n}",
        "[...items, last]",
        'print("Loading...")  # wait for it...',
        "unchanged = old == new",
    ],
)
def test_real_code_is_no_fragment(folder, code):
    assert written(f"main.py\n```\n{code}\n```", folder) == {"main.py": code + "\n"}


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (f"src/io.py\n```python\n{NEW[:30]}", "cut short"),
        (f"src/io.py\n```\n{SWAP[:40]}\n```", "incomplete"),
        (f"```diff\n{HEAD}@@ -1 +1 @@\n-    return 1\n+    return 2\n```", "several places"),
        (f"```diff\n{HEAD}@@\n{HUNK}@@\n-gone\n+here\n```", "Change 2 of 2 quotes lines that"),
        (f"```diff\n{HEAD}@@ -3,0 +4 @@\n+x\n```", "quotes no line"),
        ("```diff\n--- a/main.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-go()\n```", "removes"),
        (f"../up.py\n```\n{NEW}```", "outside the working folder"),
        (f"src/io.py\n```\n{OLD}```", "as it is"),
    ],
)
def test_what_cannot_be_applied_says_why(folder, reply, why):
    with pytest.raises(FoldchatError, match=why):
        written(reply, folder)
