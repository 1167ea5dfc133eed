"""The second release's chats can be used as before. format_2/README.md describes the files."""

import asyncio
from pathlib import Path

import pytest

from tests.released.release import Release, past_requests, summary
from tests.support.screen import running
from tests.support.server import reply, tool_call, tool_reply

RELEASE = Release(2)
EXPECTED = RELEASE.expected


@pytest.fixture
def store(home, server, open_session, tmp_path, monkeypatch):
    """The released config replaces `open_session`'s own."""
    monkeypatch.chdir(tmp_path)
    return RELEASE.install(home, server)


async def test_a_chat_goes_on_and_its_stored_yes_is_not_obeyed(store, server, cli, open_session):
    assert EXPECTED["shop"]["settings"]["commands"] == "allowed"
    server.queue(tool_reply(tool_call("run_command", command="touch ran")), reply("I could not."))
    result = await asyncio.to_thread(cli, "ask", "--chat", "shop", "Run it once more")
    assert (result.status, result.out) == (0, "I could not.\n")
    assert "declined" in result.err and not Path("ran").exists()

    body = server.requests[0].body
    assert b"Always keep prices in cents" in body and "Zürich".encode() in body
    assert b"supplier margin" not in body
    session = open_session("shop")
    assert summary(session)["messages"][:-3] == EXPECTED["shop"]["messages"]
    assert past_requests(session) == [*RELEASE.received("shop"), *(r.body for r in server.requests)]


async def test_the_app_shows_the_chat_without_its_hidden_lines(store):
    async with running("shop", size=(120, 40)) as ui:
        await ui.sees("Round the totals", "The logo is one red pixel.", "Half a thought")
        assert "<!--" not in ui.text and "commands allowed" not in ui.text
