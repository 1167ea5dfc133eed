import asyncio
import json
import os
import subprocess

import pytest

from foldchat.app.errors import FoldchatError
from foldchat.app.workspace.disk.places import locate
from foldchat.app.workspace.disk.text_file import load
from foldchat.app.workspace.editing import edits
from foldchat.app.workspace.gate.approval import Answer
from foldchat.app.workspace.gate.gate import Gate
from foldchat.app.workspace.tools.calls import run_tool, specs
from foldchat.app.workspace.tools.tool import Means
from foldchat.folding.log.events import ToolCall

KEY = "sk-" + "a1" * 12


class Bench:
    """A project, and a user who says yes except to the kinds of question in `refuses`."""

    def __init__(self, folder):
        self.folder, self.asked, self.refuses, self.meanwhile = folder, [], {}, lambda: None

    def put(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    async def ask(self, question):
        self.asked.append(question)
        self.meanwhile()
        is_refused = question.kind in self.refuses
        return Answer("no", self.refuses[question.kind]) if is_refused else Answer("yes")

    async def raw(self, name, arguments, level="edit"):
        call = ToolCall("c1", name, arguments)
        means = Means(Gate(self.folder), self.ask, lambda query: f"about {query}")
        part = await run_tool(call, level, means)
        assert (part.kind, part.call) == ("tool", call) and part.text and part.summary
        return part

    async def __call__(self, name, **arguments):
        return await self.raw(name, json.dumps(arguments))

    async def undo(self, part):
        file = load(locate(part.edit.path, self.folder))
        await edits.write(edits.reversal(file, Gate(self.folder), part.edit))


@pytest.fixture
def bench(tmp_path):
    (tmp_path / "project/.git").mkdir(parents=True)
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/far.txt").write_text("distant\n")
    return Bench(tmp_path / "project")


def test_each_level_offers_its_tools_with_their_arguments():
    shapes = {
        spec.name: ({n: p["type"] for n, p in spec.parameters["properties"].items()})
        for spec in specs("edit")
    }
    assert shapes == {
        "list_files": {"pattern": "string"},
        "read_file": {"path": "string", "start_line": "integer", "end_line": "integer"},
        "search_files": {"pattern": "string", "path": "string"},
        "recall": {"query": "string"},
        "edit_file": {"path": "string", "old": "string", "new": "string", "all": "boolean"},
        "write_file": {"path": "string", "content": "string"},
        "run_command": {"command": "string"},
    }
    assert specs("read") == specs("edit")[:4] and specs("off") == ()
    assert specs("read")[1].parameters["required"] == ["path"]


@pytest.mark.parametrize(
    ("name", "arguments", "why"),
    [
        ("fly", "{}", "no tool 'fly'"),
        ("run_command", '{"command": "ls"}', "/tools edit"),
        ("read_file", '{"path": "a', "not valid JSON"),
        ("read_file", '{"path": "\\ud800"}', "not valid JSON"),
        ("read_file", "", "missing required field `path`"),
        ("read_file", "[1]", "Expected `object`"),
        ("read_file", '{"path": 3}', "Expected `str`"),
        ("read_file", '{"path": "a.txt", "offset": 3}', "unknown field `offset`"),
        ("read_file", '{"path": "a.txt", "start_line": "x"}', "start_line"),
        ("read_file", '{"path": "a.txt", "start_line": 9}', "lines 1 to 1"),
        ("read_file", '{"path": "a\\u0000"}', "not a path"),
        ("read_file", '{"path": "b.txt"}', "no file b.txt"),
        ("read_file", '{"path": "a.txt/b"}', "Not a directory"),
        ("read_file", '{"path": "."}', "is a folder"),
        ("read_file", json.dumps({"path": "n" * 5000}), "too long"),
        ("search_files", '{"pattern": "("}', "not a valid regular expression"),
        ("search_files", '{"pattern": "a", "path": "gone"}', "no file or folder gone"),
        ("recall", '{"query": " "}', "empty"),
    ],
)
async def test_a_bad_call_is_told_why(bench, name, arguments, why):
    bench.put("a.txt", "a\n")
    part = await bench.raw(name, arguments, "read")
    assert part.outcome == "failed" and why in part.text


async def test_reading_whole_and_in_part(bench):
    bench.put("src/io.py", "one\r\n\ttwo\r\nthree")
    whole = await bench("read_file", path=str(bench.folder / "src/io.py"))
    assert (whole.text, whole.summary) == ("one\n\ttwo\nthree", "read src/io.py · 3 lines")
    some = await bench("read_file", path="src/io.py", start_line="2", end_line=99)
    assert some.text == "[lines 2-3 of 3]\n\ttwo\nthree"
    assert (await bench("recall", query="m3")).text == "about m3"
    assert not bench.asked


async def test_odd_files_get_a_plain_result(bench):
    os.mkfifo(bench.folder / "pipe")
    bench.put("blob", b"\x89PNG\0\0text")
    bench.put("long.log", "a line of a log\n" * 200_000)
    os.truncate(bench.put("huge", ""), 10**9)
    whys = {"pipe": "not a regular", "blob": "binary", "long.log": "start_line", "huge": "20 MB"}
    for path, why in whys.items():
        assert why in (await bench("read_file", path=path)).text
    assert "of 200000]" in (await bench("read_file", path="long.log", end_line=2)).text
    assert (await bench("search_files", pattern="text")).text.startswith("No matches.")


@pytest.mark.parametrize("way", ["../outside", "link", "absolute"])
async def test_no_tool_leaves_the_folder(bench, way):
    outside = bench.folder.parent / "outside"
    (bench.folder / "link").symlink_to(outside)
    (bench.folder / "far.txt").symlink_to(outside / "far.txt")
    way = str(outside) if way == "absolute" else way
    for part in [
        await bench("read_file", path=f"{way}/far.txt"),
        await bench("read_file", path="far.txt"),
        await bench("list_files", pattern=f"{way}/*"),
        await bench("search_files", pattern="d", path=way),
        await bench("edit_file", path=f"{way}/far.txt", old="distant", new="near"),
        await bench("edit_file", path=f"{way}/new.txt", old="", new="near"),
    ]:
        assert part.outcome == "failed" and "outside the working folder" in part.text
    assert (await bench("search_files", pattern="distant")).text.startswith("No matches.")
    assert not bench.asked and os.listdir(outside) == ["far.txt"]


@pytest.mark.parametrize(("path", "old"), [("sub/far.txt", "distant"), ("sub/new.txt", "")])
async def test_a_link_made_while_the_user_decides_is_not_followed(bench, path, old):
    outside, inner = bench.folder.parent / "outside", bench.put("sub/far.txt", "distant\n").parent
    bench.meanwhile = lambda: (inner.rename(bench.folder / "was"), inner.symlink_to(outside))
    assert (await bench("edit_file", path=path, old=old, new="near")).outcome == "failed"
    assert {p.name: p.read_text() for p in outside.iterdir()} == {"far.txt": "distant\n"}


@pytest.fixture
def private(bench):
    bench.put(".gitignore", "build/\n*.log\n")
    for name in (".env", ".git/config", "build/deep/out.txt", "src/run.log"):
        bench.put(name, "hush\n" if name == ".env" else "hush now\n")
    bench.put("src/keys.py", f"hush = '{KEY}'\n")
    bench.put("src/open.py", "x = 1\nloud = 2\n")
    (bench.folder / "alias.txt").symlink_to(".env")
    return bench


@pytest.mark.parametrize(
    "path", [".env", ".git/config", "build/deep/out.txt", "src/run.log", "alias.txt"]
)
async def test_a_sensitive_file_needs_a_yes(private, path):
    private.refuses = {"sensitive": ""}
    for part in [
        await private("read_file", path=path),
        await private("search_files", pattern="h.sh", path=path),
        await private("edit_file", path=path, old="absent", new="x"),
    ]:
        assert part.outcome == "declined" and "hush" not in repr(part)
    private.refuses, private.asked = {}, []
    assert "hush" in (await private("read_file", path=path)).text
    assert not (await private("edit_file", path=path, old="hush", new="x")).outcome
    assert [question.kind for question in private.asked] == ["sensitive", "sensitive", "edit"]


async def test_listing_and_searching_leave_out_what_is_sensitive(private):
    listed = await private("list_files", pattern="*")
    assert listed.text.split("\n")[:-1] == [".gitignore", "src/keys.py", "src/open.py"]
    for pattern in ("build/**", ".git/*", ".env"):
        assert (await private("list_files", pattern=pattern)).summary.endswith("0 files")
    found = await private("search_files", pattern="hush")
    assert "1 match" in found.summary and KEY not in found.text
    found = await private("search_files", pattern=r"lo\w+ =", path="src")
    assert found.text.startswith("src/open.py:2:loud = 2\n") and not private.asked


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("*.py", "a.py src/b.py src/deep/c.py"),
        ("src", "src/b.py src/d.js src/deep/c.py"),
        ("./src/*.{py,js}", "src/b.py src/d.js"),
        ("src/**/*.py", "src/b.py src/deep/c.py"),
        (".", "a.py src/b.py src/d.js src/deep/c.py"),
    ],
)
async def test_patterns(bench, pattern, names):
    for name in ("a.py", "src/b.py", "src/deep/c.py", "src/d.js"):
        bench.put(name, "")
    assert (await bench("list_files", pattern=pattern)).text.split() == names.split()


FRENCH = "# Le café est très chaud, et la crème brûlée déjà prête.\n"
CHINESE = "# 这个文件读取配置，然后把结果写到日志里面去。\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"a\nb\nc\n", b"a\nx\ny\nc\n"),
        (b"\xef\xbb\xbfa\r\nb\r\nc", b"\xef\xbb\xbfa\r\nx\r\ny\r\nc"),
        (b"a\nb\r\nc\nd\r", b"a\nx\r\ny\r\nc\nd\r"),
        (b"a\r\nb", b"a\r\nx\r\ny"),
        (b"a\rb\r", b"a\rx\ry\r"),
        ("a\r\nb\r\n".encode("utf-16"), "a\r\nx\r\ny\r\n".encode("utf-16")),
        (f"a\nb\n{CHINESE}".encode("gbk"), f"a\nx\ny\n{CHINESE}".encode("gbk")),
        ("a\nb\nété\n".encode("cp1252"), "a\nx\ny\nété\n".encode("cp1252")),
    ],
)
async def test_an_edit_and_its_undo_keep_the_form_of_the_file(bench, before, after):
    path = bench.put("f.txt", before)
    path.chmod(0o751)
    part = await bench("edit_file", path="f.txt", old="a\nb", new="a\nx\ny")
    assert (path.read_bytes(), part.summary) == (after, "edit f.txt · +2 −1")
    assert part.diff == bench.asked[0].detail and "\r" not in part.diff
    await bench.undo(part)
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (before, 0o751)
    assert sorted(os.listdir(bench.folder)) == [".git", "f.txt"]


@pytest.mark.parametrize(("text", "encoding"), [(FRENCH, "cp1252"), (CHINESE, "gbk")])
async def test_a_guessed_encoding_is_said_to_be_one(bench, text, encoding):
    bench.put("f.py", text.encode(encoding))
    note, _, read = (await bench("read_file", path="f.py")).text.partition("\n")
    assert "guess" in note and read == text


@pytest.mark.parametrize(
    ("old", "why"),
    [("z", "No match"), ("b  c", "white space"), ("aa", "lines 1, 1"), ("", "exists already")],
)
async def test_old_must_match_exactly_once(bench, old, why):
    path = bench.put("f.txt", "aaa\nb c\n")
    part = await bench("edit_file", path="f.txt", old=old, new="x")
    assert part.outcome == "failed" and why in part.text
    assert path.read_text() == "aaa\nb c\n" and not bench.asked


async def test_creating_and_undoing_it(bench):
    part = await bench("edit_file", path="new/deep/f.py", old="", new="x = 1\n")
    assert (bench.folder / "new/deep/f.py").read_text() == "x = 1\n"
    assert part.summary == "create new/deep/f.py · +1 −0"
    await bench.undo(part)
    assert not (bench.folder / "new/deep/f.py").exists()


@pytest.mark.parametrize(("name", "old"), [("f.txt", "a"), ("new.txt", "")])
async def test_a_file_that_changed_since_its_diff_is_not_written(bench, name, old):
    bench.put("f.txt", "a\n")
    bench.meanwhile = lambda: bench.put(name, "a\nmine\n")
    part = await bench("edit_file", path=name, old=old, new="b")
    assert "changed since" in part.text and not part.edit
    assert (bench.folder / name).read_text() == "a\nmine\n"


async def test_an_undo_spares_later_work(bench):
    path = bench.put("f.txt", "a\nsame\nb\nc\nd\ne\n")
    part = await bench("edit_file", path="f.txt", old="c", new="same")
    path.write_text("a\nsame\nb\nmine\nd\ne\n")
    with pytest.raises(FoldchatError, match="changed there since"):
        await bench.undo(part)
    path.write_text("top\na\nsame\nb\nsame\nd\nend\n")
    await bench.undo(part)
    assert path.read_text() == "top\na\nsame\nb\nc\nd\nend\n"


async def test_an_edit_among_identical_lines_and_odd_endings(bench):
    path = bench.put("same.txt", "x\n" * 20_000 + "y\n" + "x\n" * 20_000)
    await bench.undo(await bench("edit_file", path="same.txt", old="y", new="x"))
    assert path.read_text().index("y") == 40_000
    bench.put("odd.txt", "a\rb\n")
    await bench("edit_file", path="odd.txt", old="b", new="")
    assert (await bench("read_file", path="odd.txt")).text == "a\n\n"


async def test_the_diff_is_one_that_git_takes(bench):
    before = "".join(f"line {n}\n" for n in range(30)) + "end"
    path = bench.put("f.txt", before)
    after = before.replace("line 2\n", "").replace("end", "finish\n")
    diff = edits.change_to(load(locate("f.txt", bench.folder)), after).diff
    subprocess.run(["git", "apply"], input=diff, text=True, cwd=bench.folder, check=True)
    assert path.read_text() == after and diff.count("@@ -") == 2


async def test_a_write_that_is_cancelled_still_reports_itself(bench):
    path, parts = bench.put("f.txt", "a\n"), []

    async def step():
        await edits.write(edits.change_to(load(locate("f.txt", bench.folder)), "b\n"))
        parts.append("written")
        await asyncio.Event().wait()

    task = asyncio.create_task(step())
    await asyncio.sleep(0)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert (parts, path.read_text()) == (["written"], "b\n")


async def test_a_no_reaches_the_model_with_its_reason(bench):
    bench.refuses = {"edit": "use tabs", "command": ""}
    edit = await bench("edit_file", path="f.txt", old="", new="x")
    ran = await bench("run_command", command="touch f.txt")
    assert edit.outcome == ran.outcome == "declined" and "use tabs" in edit.text
    assert edit.diff and not edit.edit and not (bench.folder / "f.txt").exists()


async def test_a_command_gives_its_output_and_status(bench):
    part = await bench("run_command", command="echo hi; exit 1")
    assert (part.text, part.summary) == ("hi\n[exit status 1]", "echo hi; exit 1 · exit 1")
    assert bench.asked[0].detail == "echo hi; exit 1"


@pytest.mark.parametrize("command", ["cat src/keys.py", "cat .env"])
async def test_a_secret_in_output_is_masked_with_no_question(private, command):
    private.refuses = {"sensitive": ""}
    part = await private("run_command", command=command)
    assert "exit status 0" in part.text and part.summary.endswith("1 secret masked")
    assert KEY not in part.text and "hush\n" not in part.text


async def test_all_replaces_every_match_and_says_how_many(bench):
    path = bench.put("a.py", "x = 1\r\ny = x\r\nz = x\r\n")
    assert "`all: true`" in (await bench("edit_file", path="a.py", old="x", new="w")).text
    part = await bench("edit_file", path="a.py", old="x", new="w", all=True)
    assert "Replaced 3 matches" in part.text
    assert path.read_bytes() == b"w = 1\r\ny = w\r\nz = w\r\n"
    assert "No match" in (await bench("edit_file", path="a.py", old="x", new="w", all=True)).text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
async def test_write_file_keeps_how_a_file_is_saved_and_can_be_put_back(bench, encoding):
    path = bench.put("a.sh", before := "café = 1\r\nthé = 2\r\n".encode(encoding))
    path.chmod(0o750)
    part = await bench("write_file", path="a.sh", content="café = 3\nthé = 2\nmore\n")
    assert path.read_bytes() == "café = 3\r\nthé = 2\r\nmore\r\n".encode(encoding)
    assert path.stat().st_mode & 0o777 == 0o750 and "has not read" in bench.asked[0].title
    await bench.undo(part)
    assert path.read_bytes() == before


async def test_write_file_has_the_guards_of_an_edit(bench):
    path, env = bench.put("a.py", "a = 1\n"), bench.put(".env", "A=1\n")
    bench.refuses["sensitive"] = ""
    assert "outside" in (await bench("write_file", path="../outside/far.txt", content="")).text
    assert (await bench("write_file", path=".env", content="")).outcome == "declined"
    mask = Gate(bench.folder).mask(f'key = "{KEY}"\n')
    assert "is a mask" in (await bench("write_file", path="a.py", content=mask)).text
    bench.meanwhile = lambda: path.write_text("mine\n")
    assert "changed since" in (await bench("write_file", path="a.py", content="b\n")).text
    assert (path.read_text(), env.read_text()) == ("mine\n", "A=1\n")
    assert "Created d/e.py" in (await bench("write_file", path="d/e.py", content="")).text
