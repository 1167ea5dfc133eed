import tomllib

import pytest

from foldchat.app.cli.root import run
from foldchat.app.errors import FoldchatError
from foldchat.app.tui.launch import _reported
from tests.support.screen import running


def saved(home):
    return tomllib.loads((home / "config.toml").read_text())


async def test_it_offers_a_provider_whose_key_is_set(home, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "sk-secret")
    async with running(size=(80, 24)) as ui:
        await ui.sees("DEEPSEEK_API_KEY is set", "A server URL", "The built-in model", "The demo")
        assert "sk-secret" not in ui.text and not (home / "config.toml").exists()


async def test_a_server_is_contacted_once_chosen_and_is_saved(home, server):
    async with running() as ui:
        await ui.press("enter")
        await ui.opens("Prompt")
        await ui.enter("not a url")
        await ui.sees("is not a base URL")
        await ui.press("ctrl+u")
        assert not server.other_requests
        await ui.enter(server.root.removeprefix("http://"))
        await ui.sees("server/test-model")
        await ui.press("enter")
        await ui.opens("ChatScreen")
        await ui.say("hello")
    assert saved(home) == {"model": "test-model", "base_url": server.url}
    async with running() as ui:
        assert ui.top == "ChatScreen" and len(ui.chat.messages) == 2


async def test_a_provider_with_no_key_says_which_to_set(home):
    async with running() as ui:
        await ui.burst("down", "enter")
        await ui.opens("Picker")
        await ui.enter("anthropic")
        await ui.sees("Set ANTHROPIC_API_KEY")
    assert not (home / "config.toml").exists()


async def test_the_demo_leads_back_to_the_choice(home):
    async with running() as ui:
        await ui.press("end", "enter")
        await ui.sees("scripted replies")
        await ui.press("space")
        await ui.main.sender.finished()
        await ui.press("escape")
        await ui.opens("Welcome")


def test_without_a_terminal_the_app_points_to_ask(capsys, home):
    assert run([]) == 1
    assert "foldchat ask" in capsys.readouterr().err and not home.exists()


def test_a_crash_report_holds_no_values(home):
    home.mkdir()
    key = "sk-" + "secret"
    with pytest.raises(FoldchatError) as caught:
        raise FoldchatError(key)
    said = _reported(caught.value)
    report = (home / "crash.txt").read_text()
    assert "test_first_run.py" in report and key not in report + said
