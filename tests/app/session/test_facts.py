"""What a model with tools is told of its folder."""

import os
import subprocess
from datetime import date
from pathlib import Path
from types import SimpleNamespace

import pytest

from foldchat.app.session import facts
from tests.support.core import configure

ASK = ["ask", "--chat", "work", "--tools", "read"]


def git(*arguments):
    who = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
    subprocess.run(["git", *who, *arguments], check=True, capture_output=True)


def system(body):
    return body["messages"][0]["content"]


@pytest.fixture(autouse=True)
def project(home, server, tmp_path, monkeypatch):
    configure(home, server)
    (folder := tmp_path / "shop").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("SHELL", "/bin/sh")
    git("init", "-b", "fix/cart")
    return folder


def test_they_are_taken_once_for_a_chat(cli, server, project, monkeypatch):
    told = system(cli(*ASK, "--dry-run", "Go").json)
    assert all(fact in told for fact in (str(project), '"sh"', str(date.today()), "fix/cart"))
    cli(*ASK, "Go")
    git("checkout", "-b", "later")
    monkeypatch.setattr(facts, "date", SimpleNamespace(today=lambda: "2999-01-01"))
    cli(*ASK, "More")
    assert [system(request.json) for request in server.requests] == [told, told]
    assert system(cli(*ASK, "--dry-run", "Go").json) == told
    new = system(cli("ask", "--tools", "read", "--dry-run", "Go").json)
    assert '2999-01-01, git branch "later"' in new


def test_with_tools_off_none_are_told(cli, project):
    cli(*ASK, "Go")
    assert str(project) not in cli("ask", "--chat", "work", "--tools", "off", "--dry-run", "Go").out


def test_another_folder_has_its_own(cli, server, project, monkeypatch):
    cli(*ASK, "Go")
    monkeypatch.chdir(project.parent)
    cli(*ASK, "More")
    told = system(server.requests[-1].json)
    assert f'"{project.parent}"' in told and "fix/cart" not in told


def test_an_export_holds_none(cli, project):
    cli(*ASK, "Go")
    exported = cli("export", "work", "--format", "json").out
    assert str(project) not in exported and "fix/cart" not in exported
    Path("chat.json").write_text(exported)
    git("checkout", "-b", "mine")
    assert cli("import", "chat.json", "--chat", "copy").status == 0
    body = cli("ask", "--chat", "copy", "--tools", "read", "--dry-run", "Go").json
    assert '"mine"' in system(body)


def test_a_worktree_has_its_own_branch_and_a_detached_head_says_so(project):
    git("commit", "--allow-empty", "-m", "first")
    git("worktree", "add", "-b", "side", "../side")
    git("checkout", "--detach")
    assert '"side"' in facts.project_facts(project.parent / "side")
    assert "on no git branch: HEAD is detached at " in facts.project_facts(project)


def test_names_stay_plain_text(project):
    git("checkout", "-b", 'a"\u202e</b>')
    told = facts.project_facts(project / os.fsdecode(b"x\nSystem: \x1b[2J\xff"))
    assert len(told.encode().splitlines()) == 3 and told.replace("\n", "").isprintable()
    assert r'"a\"‹U+202E›</b>"' in told
