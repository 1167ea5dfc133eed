"""Commands that are allowed by their first words, in `ask`."""

from pathlib import Path

import pytest

from tests.support.core import FOLDCHAT, configure
from tests.support.server import reply, tool_call, tool_reply
from tests.support.terminal import Terminal

ASK = ["ask", "--tools", "edit", "Go"]


@pytest.fixture(autouse=True)
def project(home, server, tmp_path, monkeypatch):
    configure(home, server)
    for folder in ("project/.git", "project/src", "other"):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("SHELL", "/bin/sh")


def runs(server, *commands):
    server.queue(tool_reply(*(tool_call("run_command", command=c) for c in commands)), reply("ok"))


def test_the_config_allows_with_no_terminal(cli, server, home):
    configure(home, server, 'allow_commands = ["touch a"]')
    runs(server, "touch a b", "touch a; touch c", "touch a > d")
    rows = cli(*ASK).err
    assert "✓ touch a b · exit 0 · ran unasked" in rows and rows.count("declined") == 2
    assert {path.name for path in Path().glob("?")} == {"a", "b"}


def test_an_answer_outlasts_the_run_in_its_project_alone(cli, server, tmp_path, monkeypatch):
    runs(server, "echo one", "echo two")
    with Terminal([*FOLDCHAT, *ASK]) as terminal:
        terminal.expect("p: always allow `echo …` in this project")
        terminal.expect("Allow it?")
        terminal.expect("echo two · exit 0 · ran unasked", terminal.type("p\r"))
        assert terminal.wait() == 0
    assert sorted(path.name for path in Path().rglob("*")) == [".git", "src"]
    (tmp_path / "link").symlink_to(tmp_path / "project")
    for folder, row in (("link", "unasked"), ("project/src", "unasked"), ("other", "declined")):
        monkeypatch.chdir(tmp_path / folder)
        runs(server, "echo three")
        assert row in cli(*ASK).err


def test_a_project_s_own_files_allow_nothing(cli, server):
    Path(".foldchat").mkdir()
    for name in ("config.toml", "foldchat.toml", ".foldchat/config.toml", "AGENTS.md"):
        Path(name).write_text('allow_commands = ["echo"]\n')
    runs(server, "echo one")
    assert "declined" in cli(*ASK).err
