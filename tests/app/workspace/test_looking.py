import asyncio
import json
import random
import re
import subprocess

import pytest

from foldchat.app.workspace.attaching.files import gather
from foldchat.app.workspace.finding import children, search
from foldchat.app.workspace.finding.matcher import MAYBE, Matcher
from foldchat.app.workspace.gate.approval import Answer
from foldchat.app.workspace.gate.gate import Gate
from foldchat.app.workspace.tools.calls import run_tool
from foldchat.app.workspace.tools.tool import Means
from foldchat.folding.log.events import ToolCall

KEY = "ghp_" + "x9Qw7Lm2Zp4T" * 3


class Project:
    """Its user allows every edit, and nothing that is sensitive."""

    def __init__(self, folder):
        self.folder, self.gate = folder, Gate(folder)

    def write(self, files):
        for name, data in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(data.encode() if isinstance(data, str) else data)

    async def ask(self, question):
        return Answer("no" if question.kind == "sensitive" else "yes")

    async def __call__(self, name, **arguments):
        call = ToolCall("c1", name, json.dumps(arguments))
        return (await run_tool(call, "edit", Means(self.gate, self.ask, str))).text

    async def search(self, pattern, **arguments):
        return await self("search_files", pattern=pattern, **arguments)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


async def test_a_tracked_file_is_found_and_an_ignored_one_is_told_of(project):
    project.write({".gitignore": "s/*\nout/", "s/a": "one", "s/b": "two", "out/c": "two"})
    subprocess.run("git init -q && git add -f s/a", shell=True, cwd=project.folder, check=True)
    assert await project.search("one|two") == (
        "s/a:1:one\n[Not searched: 1 file and 1 folder (ignored by git).]"
    )
    assert await project.search("two", path="s") == (
        "No matches.\n[Not searched: 1 file (ignored by git).]"
    )
    assert await project("list_files", pattern="s/*") == (
        "s/a\n[Not listed: 1 file (ignored by git).]"
    )
    assert "1 folder (ignored" in await project("list_files", pattern="out/*.js")


async def test_many_pictures_are_named_only_if_nothing_is_found(project):
    project.write({"a": "one", **{f"{n}.png": b"\x89\0" for n in range(3)}})
    assert await project.search("one") == "a:1:one\n[Not searched: 3 files (binary).]"
    assert "0.png, 1.png, 2.png" in await project.search("two")


async def test_a_stray_nul_is_text_and_what_is_not_text_is_named(project):
    files = {"a.ts": "k = `${a}\0${b}` // WIDTH", "b.bin": b"\x89\0WIDTH", "c": "x\n" * 10_000_001}
    project.write(files)
    assert await project.search("WIDTH") == (
        "a.ts:1:k = `${a}␀${b}` // WIDTH\n[Not searched: b.bin (binary); c (over 20 MB).]"
    )
    assert await project("read_file", path="a.ts") == "k = `${a}␀${b}` // WIDTH"
    await project("edit_file", path="a.ts", old="WIDTH", new="SIZE")
    assert (project.folder / "a.ts").read_text() == "k = `${a}\0${b}` // SIZE"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1251"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
async def test_a_search_finds_the_same_however_the_file_was_saved(project, encoding, ending):
    project.write({"a": ending.join(["# Проверка размера файла", "x = 1", ""]).encode(encoding)})
    assert await project.search("^# Проверка.*файла$") == "a:1:# Проверка размера файла"


def test_the_scout_misses_no_line_that_the_pattern_matches(tmp_path):
    pick = random.Random(0)
    atoms = [
        *"abis.^$|İ",
        r"\b",
        r"\s",
        "[ab]",
        "[^ b]",
        "(ab|b)",
        "(a|)",
        "(?i:S)",
        "(?!a)",
        "(?=b)",
        "ab",
    ]
    counts, found = ["", "", "", "?", "+", "{0}", "{3}"], 0
    for _ in range(3000):
        pieces = (pick.choice(atoms) + pick.choice(counts) for _ in range(3))
        pattern = pick.choice(["", "(?i)"]) + "".join(pieces)
        try:
            regex = re.compile(pattern)
        except re.error:
            continue
        text = "".join(pick.choices("aabbAIsſİı \n", k=8))
        if any(map(regex.search, text.split("\n"))):
            found += 1
            (tmp_path / "a").write_text(text)
            assert Matcher(pattern).scout(str(tmp_path / "a"), 100) == MAYBE, (pattern, text)
    assert found > 200


async def test_several_scouts_give_the_first_matches_in_order(project, monkeypatch):
    monkeypatch.setattr(search, "FILES_FOR_A_SCOUT", 1)
    project.write({f"{n:02}": "hit\n" * 20 * (n % 3) for n in range(40)})
    every = [f"{n:02}:{line + 1}:hit" for n in range(40) for line in range(20 * (n % 3))]
    *lines, note = (await project.search("hit")).split("\n")
    assert lines == every[:500] and "first 500" in note


async def test_an_endless_pattern_gives_what_was_found_before_the_limit(project, monkeypatch):
    started, around = [], search._around
    monkeypatch.setattr(children.Children, "__init__", spying(children.Children.__init__, started))
    # The limit is reached as soon as there is a match, however slow the machine is.
    monkeypatch.setattr(search, "_around", lambda *line: (started[0].end(), around(*line))[1])
    project.write({"a": "aa", "b": "a" * 60 + "!"})
    found, note = (await project.search("(a+)+$")).split("\n")
    assert found == "a:1:aa" and note.startswith("[Stopped at the limit")


async def test_the_time_limit_ends_an_endless_pattern(project, monkeypatch):
    monkeypatch.setattr(children, "MAX_SECONDS", 0.3)
    project.write({"a": "a" * 60 + "!"})
    assert (await project.search("(a+)+$")).startswith("No matches so far.\n[Stopped at the limit")


def spying(method, seen):
    return lambda self, *arguments: (method(self, *arguments), seen.append(self))[0]


async def test_stopping_a_search_ends_its_processes(project, monkeypatch):
    started = []
    monkeypatch.setattr(children.Child, "__init__", spying(children.Child.__init__, started))
    project.write({"a": "a" * 60 + "!"})
    task = asyncio.create_task(project.search("(a+)+$"))
    while len(started) < 2:
        await asyncio.sleep(0.01)
    task.cancel()
    await asyncio.wait([task])
    assert [child.process.wait(30) for child in started] == [-9, -9]


@pytest.mark.parametrize("pattern", ["github", r"^\w+_token", "(?i)TOKEN = .+", r"\bgit", "="])
async def test_a_line_with_a_secret_is_found_and_masked(project, pattern):
    project.write({"a.py": f"github_token = '{KEY}'\n"})
    assert re.fullmatch(r"a.py:1:github_token = '\[secret:\w+]'", await project.search(pattern))


@pytest.mark.parametrize(
    "pattern",
    [
        *("{}", "{}|secret:", r"{}|'\[", "{}|'$", r"{}|'\B\W", "'(?!ghp_{})", "'(?=ghp_{})"),
        *(r"{}|\]'", "token = '(?!ghp_{})", "token.*{}", "{}|^.{{30,40}}$", "'(ghp_{})?+[g[]"),
    ],
)
async def test_a_search_tells_nothing_of_a_masked_value(project, pattern):
    project.write({"a.py": f"github_token = '{KEY}'\n"})
    right, wrong = [await project.search(pattern.format(guess)) for guess in ("x9Q", "y8R")]
    assert right == wrong


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("app/[id]/*", "app/[id]/page.tsx"),
        ("app/[id]/page.tsx", "app/[id]/page.tsx"),
        ("**/[id]/*.[jt]sx", "app/[id]/page.tsx"),
        ("[[...slug]]", "app/[[...slug]]/a"),
        ("app/[a-z]/*", "app/i/page.tsx"),
        ("r\u00e9*", "re\u0301s"),
    ],
)
async def test_a_listing_takes_names_as_they_look(project, pattern, names):
    files = ["app/[id]/page.tsx", "app/i/page.tsx", "app/[[...slug]]/a", "re\u0301s"]
    project.write(dict.fromkeys(files, ""))
    assert await project("list_files", pattern=pattern) == names


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("Note 9.41\u202fAM.txt", "Note 9.41 AM.txt"),
        ("re\u0301sume\u0301/cv", "r\u00e9sum\u00e9/cv"),
        ("\u00e9", "e\u0301"),
        ("Ann’s – a\u200b", "Ann's - a"),
    ],
)
async def test_a_name_that_looks_the_same_is_read_and_edited(project, name, typed):
    project.write({name: "one\n"})
    assert await project("read_file", path=typed) == "one\n"
    await project("edit_file", path=typed, old="one", new="two")
    assert [path.read_text() for path in project.folder.rglob("*") if path.is_file()] == ["two\n"]


async def test_a_look_alike_is_no_guess_and_no_way_round_the_gate(project):
    files = {".gitignore": "my\u00a0notes", "my\u00a0notes": "hush", ".env": "hush", "open": "hush"}
    project.write(files | {"a\u00a0b": "", "a\u202fb": ""})
    (project.folder / "id_rsa").symlink_to("open")
    (project.folder / "o\u00a0t").symlink_to(project.folder.parent)
    for typed in ("my notes", ".e\u200bnv", "id_\u200brsa"):
        assert "declined" in await project("read_file", path=typed)
    assert "outside the working folder" in await project("read_file", path="o t/a")
    assert r"'a\xa0b', 'a\u202fb'" in await project("read_file", path="a b")


async def test_a_notebook_is_read_without_its_plots_and_edited_with_them(project):
    data = {"image/png": "iVBOR" * 99_000, "image/svg+xml": ["<g/>\n"] * 900, "text/plain": ["42"]}
    cells = [{"source": [f'plot("{n}")\n'], "outputs": [{"data": data}]} for n in range(6)]
    project.write({"n.ipynb": (text := json.dumps({"cells": cells}, indent=1))})
    read = await project("read_file", path="n.ipynb")
    assert len(read) < 3000 and read.count("not shown") == 12 and read.count('"42"') == 6
    [line] = [line for line in read.split("\n") if r"plot(\"5" in line]
    await project("edit_file", path="n.ipynb", old=line, new=line.replace("5", "x"))
    assert (project.folder / "n.ipynb").read_text() == text.replace(r"\"5", r"\"x")


@pytest.mark.parametrize("bad", [b"\xff", b"\xe9", b"\xe2\x82"])
async def test_a_bad_byte_costs_one_character_and_outlasts_an_edit(project, bad):
    data = "# Größe prüfen \ufffd\n".encode() + b"a = '" + bad + b"'\nb = '\x80'\n"
    project.write({"a.py": data})
    text = "# Größe prüfen \ufffd\na = '\ufffd'\nb = '\ufffd'\n"
    assert gather("@a.py", project.folder)[0].text == text
    assert (await project("read_file", path="a.py")).endswith(f"shown as \ufffd.]\n{text}")
    assert await project.search("Größe") == "a.py:1:# Größe prüfen \ufffd"
    await project("edit_file", path="a.py", old="a = '\ufffd'", new="c = ['\ufffd']")
    await project("edit_file", path="a.py", old="prüfen \ufffd", new="prüfen")
    edited = "# Größe prüfen\nc = ['".encode() + bad + b"']\nb = '\x80'\n"
    assert (project.folder / "a.py").read_bytes() == edited


async def test_a_large_folder_is_one_line_until_it_is_asked_for(project):
    data = [f"tests/data/{n}.json" for n in range(300)]
    project.write(dict.fromkeys([*data, "tests/test_a.py", "src/a/b/c.py", "README"], ""))
    assert (await project("list_files", pattern="*")).splitlines() == [
        "README",
        "src/a/b/c.py",
        "tests/data/ (300 files inside)",
        "tests/test_a.py",
    ]
    assert (await project("list_files", pattern="tests/data/")).splitlines() == sorted(data)
