import subprocess

import pytest

from foldchat.app.tui.commands.completion import MAX_OPTIONS, complete
from foldchat.app.workspace.attaching.files import gather
from foldchat.app.workspace.finding.file_index import FileIndex
from foldchat.widgets.controls.completions import Completion
from tests.support.core import until
from tests.support.screen import running


def ids(command, prefix):
    return (Completion(f"m{n}") for n in range(2000, 0, -1) if f"m{n}".startswith(prefix))


def offered(before, folder):
    files = FileIndex(folder)
    files.update()
    start, options = complete(before, {"pin": "", "unpin": "", "undo": ""}, ids, files)
    return [before[:start] + option.text for option in options]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "my docs").mkdir()
    for name in ("README.md", ".env", "my docs/a b.txt", "e\x1bvil"):
        (tmp_path / name).write_text("text")
    return tmp_path


@pytest.mark.parametrize(
    ("before", "expected"),
    [
        ("/UN", ["/unpin", "/undo"]),
        ("/pin m3 m2000", ["/pin m3 m2000"]),
        ("see\n@read", ["see\n@README.md"]),
        ("看@R", ["看@README.md"]),
        ("@", ['@"my docs/', "@README.md"]),
        ("@.e", ["@.env"]),
        ("@mdab", ['@"my docs/a b.txt"']),
        ("@./R", ["@./README.md"]),
        ("@~/R", ["@~/README.md"]),
        ('@"my docs/a ', ['@"my docs/a b.txt"']),
        *[(text, []) for text in ("a /un", "/no ", "/pin\nm", "me@R", "@no/", "@\0/", "@R ")],
    ],
)
def test_what_is_offered(folder, monkeypatch, before, expected):
    monkeypatch.setenv("HOME", str(folder))
    assert offered(before, folder) == expected


def test_an_exact_match_comes_first_however_many_there_are(folder):
    options = offered("/pin m1", folder)
    assert (options[0], len(options)) == ("/pin m1", MAX_OPTIONS)


@pytest.mark.parametrize("name", ["a b", "a,b", "a:1", "a（1）", "(a)", "[id].tsx", "it's"])
def test_a_completed_path_attaches_that_file(tmp_path, name):
    (tmp_path / name).write_text("text")
    [text] = offered("@", tmp_path)
    assert [each.name for each in gather(text, tmp_path)] == [name]


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("text")


@pytest.mark.parametrize("has_git", [False, True])
def test_ignored_files_are_offered_only_by_their_folder(tmp_path, has_git):
    write(tmp_path, "src/deep/main.py", "build/main.o", "src/main.log", "lib/inner/main.c")
    (tmp_path / ".gitignore").write_text("build/\n*.log\n")
    for repository in (tmp_path, tmp_path / "lib/inner") if has_git else ():
        subprocess.run(["git", "init", "-q", repository], check=True)
    assert offered("@main", tmp_path) == ["@lib/inner/main.c", "@src/deep/main.py"]
    assert offered("@src/", tmp_path) == ["@src/deep/"]
    assert offered("@build/", tmp_path) == ["@build/main.o"]
    assert offered("@../bu", tmp_path / "src") == ["@../build/"]


async def test_the_menu_gains_a_new_file_without_another_key(ready, tmp_path):
    write(tmp_path / "p", "src/net/upload_retry.py")
    async with running(folder=tmp_path / "p") as ui:
        await ui.type("see @upre")
        await ui.sees("@src/net/upload_retry.py")
        await ui.press("tab")
        write(tmp_path / "p", "docs/new page.md")
        await ui.type("@newp")
        await ui.sees('@"docs/new page.md"')
        await ui.press("tab")
        assert ui.main.composer.text == 'see @src/net/upload_retry.py @"docs/new page.md" '


def test_a_deleted_file_that_git_still_tracks_is_not_offered(tmp_path):
    write(tmp_path, "old.py", "older.py")
    subprocess.run("git init -q && git add .", shell=True, cwd=tmp_path, check=True)
    (tmp_path / "old.py").unlink()
    assert offered("@old", tmp_path) == ["@older.py"]


async def test_the_menu_stays_above_the_composer_when_that_moves(ready, folder):
    async with running(folder=folder, size=(100, 30)) as ui:
        await ui.type("See @READ")
        await ui.sees("@README.md")
        composer, before = ui.main.composer, ui.main.composer.region.y
        ui.main.key_bar.styles.height = 3
        await until(lambda: composer._menu.region.bottom == composer.region.y < before)
