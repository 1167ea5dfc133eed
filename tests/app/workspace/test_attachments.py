import io
import os
from unittest.mock import ANY

import pytest

from foldchat.app.errors import FoldchatError
from foldchat.app.workspace.attaching.files import gather, project_rules
from foldchat.app.workspace.disk import ignoring
from foldchat.app.workspace.disk.reading import Attachment, read_piped

LINES = "".join(f"line {number}\n" for number in range(1, 51))


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def names(text, folder):
    return [attachment.name for attachment in gather(text, folder)]


@pytest.fixture
def folder(tmp_path):
    texts = ["a.py", "my notes.txt", "说明.md", "app/b.py", "app/[id]/c.py", "types/x.d.ts"]
    write(tmp_path, dict.fromkeys(texts, LINES) | {"app/logo.png": b"\x89PNG\0"})
    return tmp_path


@pytest.mark.parametrize(
    "text",
    [
        *("@a.py", "see @a.py.", "(@a.py)", "@a.py?!", "@a.py's bug", "@a.py: why", "@./a.py"),
        *("看看@a.py里的函数", "@a.py，好吗", "（@a.py）。", "@a.py @app/../a.py", "@a.py::test"),
        *("```\n@app\n```\r\n@a.py", "`@app` @a.py", "@*.py", "'@a.py'", "**@a.py**"),
    ],
)
def test_ways_to_name_a_file(folder, text):
    assert gather(text, folder) == [Attachment("a.py", LINES, "file", origin=ANY)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('@"my notes.txt":2-3,@说明.md的内容', ["my notes.txt:2-3", "说明.md"]),
        ("@app", ["app/b.py", "app/[id]/c.py"]),
        ("@app/*", ["app/b.py"]),
        ("@app/[id]/*.py", ["app/[id]/c.py"]),
        ("@**/*.py", ["a.py", "app/b.py", "app/[id]/c.py"]),
        ("@a.py:45-99 @a.py:7. @a.py:8:12", ["a.py:45-50", "a.py:7", "a.py:8"]),
    ],
)
def test_quotes_folders_globs_and_ranges(folder, text, expected):
    assert names(text, folder) == expected


def test_a_range_holds_just_its_lines(folder):
    write(folder, {"big.log": "a\fb\nc\n" + "d\n" * 1_100_000})
    assert gather("@a.py:10-11", folder)[0].text == "line 10\nline 11\n"
    assert gather("@big.log:2", folder)[0].text == "c\n"


def test_home(folder, monkeypatch):
    monkeypatch.setenv("HOME", str(folder))
    assert names("@~/a.py @~/app/b.py", folder / "app") == ["~/a.py", "b.py"]


@pytest.mark.parametrize(
    "text",
    [
        *('@app.route("/x")', "@app.get('/a.py')", "@pytest.mark.skip", "@wraps(*args)", "@ann"),
        *("me@a.py", "张三@example.com", "@types/node", "@babel/core@7.1", "@/components/Button"),
        *("@@ -1 +1 @@", "a @ b", "@. @/ @* @...", "at @10:30", '@"hello"', "@\0", "@" + "x" * 900),
        *("`@a.py`", "`` ` @a.py ``", "~~~\n@a.py", "````\n```\n@a.py\n````", "!curl -d @a.py"),
    ],
)
def test_what_stays_text(folder, text):
    assert gather(text, folder) == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *[(f"@{path}.", f"no file {path}") for path in ("no.py", "app/no", "./no", "no/a.py")],
        ("@no.py里", "no file no.py"),
        ("@Makefile:1-4", "no file Makefile"),
        ("@*.rs", "matches no text file"),
        ("@app/logo.png", "damaged"),
        ("@a.bin", "binary"),
        ("@pipe", "not a regular file"),
        ("@dangling", "Cannot read dangling"),
        *[(f"@a.py:{lines}", "not a range") for lines in ("9-3", "0-3", "3-", "-3")],
        ("@a.py:51-60", "ends at line 50"),
        ("@app:1-2", "needs one file"),
    ],
)
def test_what_is_refused(folder, text, cause):
    os.mkfifo(folder / "pipe")
    (folder / "dangling").symlink_to("gone")
    write(folder, {"a.bin": b"\0\1"})
    with pytest.raises(FoldchatError, match=cause):
        gather(text, folder)


def test_limits(tmp_path, monkeypatch):
    write(tmp_path, {"a": "a" * 2_000_000, "b": "b", "c": "c" * 2_000_001})
    write(tmp_path, {f"many/{number}": "x" for number in range(201)})
    assert names("@a @./a", tmp_path) == ["a"]
    for text, cause in [("@a @b", "2 MB"), ("@c", "2 MB"), ("@many", "200 files")]:
        with pytest.raises(FoldchatError, match=cause):
            gather(text, tmp_path)
    monkeypatch.setattr(ignoring, "MAX_SCANNED", 100)
    with pytest.raises(FoldchatError, match="100 entries"):
        gather("@**/*.rs", tmp_path)


def test_a_folder_passes_over_what_is_not_its_own_text(folder):
    write(folder, {"app/big.bin": b"\0" * 3_000_000})
    os.mkfifo(folder / "app/pipe")
    (folder / "app/loop").symlink_to(folder)
    (folder / "app/link.py").symlink_to(folder / "a.py")
    assert names("@app/", folder) == ["app/b.py", "app/[id]/c.py"]


def test_ignore_files_apply_from_the_repository_root_down(tmp_path):
    files = ["a.py", "a.log", "a.tmp", "top", "build/a.py", "in/keep.log", "in/a.py", "in/top"]
    write(tmp_path / "repo/pkg", dict.fromkeys(files, "x"))
    write(
        tmp_path,
        {
            ".gitignore": "*",
            "repo/.git/info/exclude": "*.tmp",
            "repo/.gitignore": "\ufeff*.log\r\n!\r\nbuild/\r\n/pkg/top\r\n.gitignore\r\n",
            "repo/pkg/in/.gitignore": "!keep.log\na.py",
        },
    )
    assert names("@./", tmp_path / "repo/pkg") == ["a.py", "in/keep.log", "in/top"]
    assert names("@**/*.log", tmp_path / "repo") == ["pkg/in/keep.log"]
    assert names("@a.log", tmp_path / "repo/pkg") == ["a.log"]


@pytest.mark.parametrize("rules", ["a/**\n!a/keep.py", "*\n!*/\n!keep.py", "a/*\n!a/\n!keep.py"])
def test_exceptions_to_ignore_rules(tmp_path, rules):
    write(tmp_path, {".gitignore": rules, "a/keep.py": "x", "a/drop.py": "x", "a/b/drop.py": "x"})
    assert names("@a", tmp_path) == ["a/keep.py"]


@pytest.mark.parametrize(
    ("name", "text", "secret"),
    [
        (".env", "A=1", True),
        (".env.local", "A=1", True),
        (".env-prod", "A=1", True),
        (".env.example", "API_KEY=your-key-goes-here", False),
    ],
)
def test_a_file_with_a_secrets_name_is_flagged(tmp_path, name, text, secret):
    write(tmp_path, {name: text})
    for mention in (f"@{name}", f"@{name}:1", "@./"):
        assert bool(gather(mention, tmp_path)[0].secret) == secret


@pytest.mark.parametrize(
    "typed", [r"@my\ notes\ \(1\).md", "@'my notes (1).md'", r"see @./my\ notes\ \(1\).md, please"]
)
def test_a_path_is_read_as_a_shell_would(tmp_path, typed):
    write(tmp_path, {"my notes (1).md": "text\n", "my": "another\n"})
    assert [each.name for each in gather(typed, tmp_path)] == ["my notes (1).md"]


@pytest.mark.parametrize(
    "typed", ["@README.md", "@README.md:1", "@docs", "@docs/a.md", "@docs/*.md"]
)
def test_a_link_out_of_the_folder_says_where_it_leads(tmp_path, typed):
    write(tmp_path, {"outside/a.md": "text\n", "project/b.md": "text\n"})
    (tmp_path / "project/README.md").symlink_to("../outside/a.md")
    (tmp_path / "project/docs").symlink_to("../outside")
    (tmp_path / "project/near.md").symlink_to("b.md")
    notes = []
    assert len(gather(f"{typed} @near.md", tmp_path / "project", notes.append)) == 2
    assert len(notes) == 1 and str(tmp_path / "outside") in notes[0]


def test_project_rules(tmp_path):
    assert project_rules(tmp_path) is None
    write(tmp_path, {"AGENTS.md": "\ufeffUse tabs.\r\n"})
    assert project_rules(tmp_path) == Attachment("AGENTS.md", "Use tabs.\n", "file", origin=ANY)


def test_piped_input():
    assert read_piped(io.BytesIO(("\ufeff" + "中\r\n" * 9000).encode())) == "中\n" * 9000
    for data, cause in [(b"x" * 9000 + b"\0", "binary"), (b"x" * 2_000_001, "2 MB")]:
        with pytest.raises(FoldchatError, match=cause):
            read_piped(io.BytesIO(data))
