"""The third release's chats can be used as before. format_3/README.md describes the files."""

import asyncio
import os
import sqlite3
from contextlib import closing

import pytest

from foldchat.app.providers.catalog import resolve
from foldchat.app.proxy.relay import Relay
from foldchat.app.session.services import Services
from foldchat.folding.planning import file_edits
from tests.released.release import Release, past_requests, query, summary
from tests.support.relaying import send, step, talk
from tests.support.screen import running
from tests.support.server import reply, tool_call, tool_reply

RELEASE = Release(3)
EXPECTED = RELEASE.expected


@pytest.fixture
def store(home, server, open_session, tmp_path, monkeypatch):
    """The released config replaces `open_session`'s own."""
    monkeypatch.chdir(tmp_path)
    return RELEASE.install(home, server)


async def test_the_steering_message_and_the_rewind_stand(store, open_session):
    chat = open_session("orchard").chat
    assert [m.text for m in chat.messages if m.steers] == ["Leave the size of a crate alone"]
    assert [each.edit.path for each in file_edits.standing(chat)] == ["report.py"]


async def test_a_chat_goes_on_under_its_marks_and_its_projects_allowed_command(
    store, server, cli, open_session, tmp_path
):
    with closing(sqlite3.connect(store)) as connection, connection:  # this folder is the project
        connection.execute("UPDATE projects SET folder = ?", [os.fsencode(tmp_path.resolve())])
    (tmp_path / "Makefile").write_text("check clean:\n\t@touch $@\n")
    calls = [tool_call("run_command", command=f"make {goal}") for goal in ("check", "clean")]
    server.queue(tool_reply(*calls), reply("It passes."))
    result = await asyncio.to_thread(cli, "ask", "--chat", "orchard-fork", "Check it")
    assert (result.status, result.out) == (0, "It passes.\n")
    assert (tmp_path / "check").exists() and not (tmp_path / "clean").exists()

    body = server.requests[0].body
    assert b"Always count whole crates" in body and b"apples // PER_CRATE" in body
    assert b"margin is 12%" not in body
    session = open_session("orchard-fork")
    assert summary(session)["messages"][:-3] == EXPECTED["orchard-fork"]["messages"]
    sent = [request.body for request in server.requests]
    assert past_requests(session) == RELEASE.received("orchard-fork") + sent


async def test_the_app_shows_the_fork_with_its_draft(store):
    async with running("orchard-fork", size=(120, 40)) as ui:
        await ui.sees("Harvest report", "APPLES_PER_CRATE would be clearer.", "Half a thought")


async def test_an_agent_goes_on_in_its_conversation_without_what_was_closed(store, server):
    services = Services.open()
    relay = Relay(services, resolve("m", server.url, services.settings.providers))
    history = talk("Fix the pruning calendar") + step("a", "The gate code is heliotrope")
    history += talk("", "It is fixed.", "Now add tests", "They are added.", "Run them")[1:]
    sent = await send(relay, history)
    relay.close()
    await services.aclose()
    assert b"Run them" in sent and b"heliotrope" not in sent
    assert query(store, "SELECT name, messages FROM chats WHERE id > 2") == [("claude-3", 6)]
