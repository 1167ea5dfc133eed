"""Allowing a command at its question, and taking that back with /allowed."""

import pytest

from tests.support.core import configure, until
from tests.support.screen import running
from tests.support.server import reply, tool_call, tool_reply


@pytest.fixture(autouse=True)
def shell(monkeypatch):
    monkeypatch.setenv("SHELL", "/bin/sh")


def run(command):
    return tool_reply(tool_call("run_command", command=command))


async def test_p_allows_until_it_is_removed(home, server, tmp_path):
    configure(home, server, 'tools = "edit"')
    server.queue(run("echo one"), run("echo" + " two" * 30), reply("Both ran."), run("echo three"))
    async with running(size=(80, 24), folder=tmp_path) as ui:
        await ui.enter("Go")
        await ui.sees("p  Always allow `echo …` in this project")
        await until(lambda: ui.app.screen.is_ready)
        below_title = ui.text.partition("Run this command?")[2].split("\n")[1]
        assert "──" not in below_title
        await ui.press("p")
        await ui.sees("Both ran.", "ran unasked: echo two two")
        await ui.enter("/allowed")
        await ui.sees("echo …", "this project")
        await ui.press("enter")
        await ui.sees("is removed")
        await ui.enter("Again")
        await ui.sees("Run this command?", "echo three")


async def test_a_command_that_esc_stopped_still_says_that_it_ran_unasked(home, server, tmp_path):
    configure(home, server, 'tools = "edit"\nallow_commands = ["sleep"]')
    server.queue(run("sleep 600"))
    async with running(folder=tmp_path) as ui:
        await ui.enter("Go")
        await ui.sees("running: sleep 600 · ")
        await ui.press("escape")
        await ui.sees("ran unasked: sleep 600 · stopped")


async def test_an_entry_of_the_config_is_removed_there(home, server):
    configure(home, server, 'allow_commands = ["pytest", "git *"]  # mine')
    async with running() as ui:
        await ui.sees("`allow_commands` ignores 'git *'.")
        await ui.enter("/allowed")
        await ui.sees("pytest …", "ignored: not plain words")
        await ui.press("enter")
        await ui.opens("Question")
        await ui.press("y")
        await ui.sees("is removed")
    assert 'allow_commands = ["git *"]  # mine' in (home / "config.toml").read_text()
