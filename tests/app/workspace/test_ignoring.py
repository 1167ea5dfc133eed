import os
import random
import subprocess

import pytest

from foldchat.app.workspace.disk.ignoring import files_under, is_ignored, walk

FOLDERS = ["a", "b", "[id]", "c d"]
NAMES = ["x.log", "y.py", "7", "i", "*.py", ":z", "é", "#n", "!w"]
PIECES = [*FOLDERS, *NAMES, "*", "**", "?", "*.log", "[[:digit:]]", "[!a]", r"\[id\]", r"\#n", "["]


@pytest.fixture(autouse=True)
def own_config(tmp_path, monkeypatch):
    (tmp_path / "config").write_text(f"[core]\nexcludesFile = {tmp_path}/global\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))


def git(folder, *arguments):
    user = ["-c", "user.name=T", "-c", "user.email=t@example.invalid"]
    return subprocess.check_output(["git", "--literal-pathspecs", *user, *arguments], cwd=folder)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def kept(folder):
    """The walk and `is_ignored` must agree on every file."""
    walked = {path for path, why in walk(folder) if not why}
    files = [path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts]
    assert walked == {str(f.relative_to(folder)) for f in files if not is_ignored(f, folder)}
    return walked


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 20))))
def test_it_agrees_with_git(tmp_path, monkeypatch, seed):
    pick, top = random.Random(seed), tmp_path / "p"

    def somewhere(name):
        return "/".join([*pick.choices(FOLDERS, k=pick.randint(0, 3)), name])

    def rules():
        lines = ("/".join(pick.choices(PIECES, k=pick.choice([1, 1, 1, 2, 3]))) for _ in range(4))
        starts, ends = ["", "", "", "!", "/"], ["\n", "\n", "/\n", " \n", "\r\n"]
        return "".join(pick.choice(starts) + line + pick.choice(ends) for line in lines)

    files = {somewhere(pick.choice(NAMES)): "" for _ in range(16)}
    write(top, files | {name: rules() for name in (".gitignore", somewhere(".gitignore"))})
    by_rules = kept(top)
    with monkeypatch.context() as no_git:
        no_git.setenv("PATH", "")
        assert kept(top) == by_rules
    write(tmp_path, {"global": rules()})
    outside = kept(top)

    def by_git():
        listed = git(top, "ls-files", "-zco", "--exclude-standard")
        return set(listed.decode().split("\0")[:-1])

    git(top, "init", "-q")
    assert outside == by_git()
    write(top, {".git/info/exclude": rules()})
    git(top, "add", "-f", *pick.sample(sorted(files), 3))
    assert kept(top) == (expected := by_git())
    for inner in (top / name for name in FOLDERS):
        if inner.exists() and not is_ignored(inner, top):
            walked = {f"{inner.name}/{path}" for path, why in walk(inner) if not why}
            assert walked == {path for path in expected if path.startswith(f"{inner.name}/")}
    shallow = {str(path.relative_to(top)) for path in files_under(top, ("*", "*"))}
    assert shallow == {path for path in expected if path.count("/") == 1}


def test_a_worktree_obeys_the_excludes_of_its_repository(tmp_path):
    main = write(tmp_path / "main", {"a": ""})
    for command in ("init -q", "add .", "commit -qm a", "worktree add -q ../side"):
        git(main, *command.split())
    write(tmp_path, {"main/.git/info/exclude": "mine", "side/mine": ""})
    assert kept(tmp_path / "side") == {"a"}


@pytest.mark.parametrize("is_submodule", [False, True])
def test_a_repository_inside_another_has_its_own_rules(tmp_path, is_submodule):
    files = ["in.d/a.log", "in.d/b.tmp", "vendor/c", "d.log"]
    rules = {".gitignore": "*.log\nvendor/", "in.d/.gitignore": "*.tmp"}
    top = write(tmp_path / "p", dict.fromkeys(files, "") | rules)
    for folder in (top, top / "in.d", top / "vendor"):
        git(folder, "init", "-q")
    if is_submodule:
        git(top / "in.d", "commit", "-qm", "a", "--allow-empty")
        git(top, "submodule", "-q", "add", "./in.d", "in.d")
        git(top, "submodule", "-q", "absorbgitdirs")
    assert kept(top) - {".gitmodules"} == {".gitignore", "in.d/.gitignore", "in.d/a.log"}


def test_an_ignored_folder_that_is_asked_for_stands_on_its_own(tmp_path):
    home = write(tmp_path / "home", {".gitignore": "*", "p/.gitignore": "b", "p/a": "", "p/b": ""})
    git(home, "init", "-q")
    assert (kept(home), kept(home / "p")) == (set(), {".gitignore", "a"})


def test_the_rules_hold_in_a_broken_repository_and_behind_a_link(tmp_path):
    top = write(tmp_path / "p", {".gitignore": "b\nlink", "a": "", "b": ""})
    git(top, "init", "-q")
    write(top, {".git/index": "broken"})
    assert kept(top) == {".gitignore", "a"}
    (top / "link").symlink_to(".")
    assert is_ignored(top / "link/a", top)


def test_a_repository_gets_no_program_run(tmp_path):
    top, ran = write(tmp_path / "p", {"a": "", "in/.gitignore": "b", "in/b": ""}), tmp_path / "ran"
    write(tmp_path, {"program": f"#!/bin/sh\ntouch {ran}\nexit 1"})
    (tmp_path / "program").chmod(0o755)
    for command in ("init -q", "add .", "update-index --skip-worktree in/.gitignore"):
        git(top, *command.split())
    # The rules are now only in an object that a partial clone would fetch.
    blob = git(top, "rev-parse", ":in/.gitignore").decode().strip()
    (top / ".git/objects" / blob[:2] / blob[2:]).unlink()
    (top / "in/.gitignore").unlink()
    git(top, "config", "remote.origin.url", str(tmp_path))
    git(top, "config", "remote.origin.promisor", "true")
    for key in ("remote.origin.uploadpack", "core.pager", "core.fsmonitor"):
        git(top, "config", key, str(tmp_path / "program"))
    assert "a" in kept(top) and not ran.exists()


def test_without_git_the_rules_of_each_repository_hold(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    files = dict.fromkeys(["a", "b", "f1", "in/a", "in/b"], "") | {"in/.git/info/exclude": "b"}
    top = write(tmp_path / "p", files | {".gitignore": "\ufeffa\r\nf[[:digit:]]\r\n"})
    assert kept(top) == {".gitignore", "b", "in/a"}
