"""What the second release wrote still opens whole. format_2/README.md describes the files."""

import asyncio
import json
import re
import shutil
from pathlib import Path

import pytest

from foldchat.folding.log.codec import encode
from foldchat.widgets.plain.decisions import done
from tests.released.test_format_1 import past_requests, query
from tests.support.screen import running
from tests.support.server import reply, tool_call, tool_reply

FILES = Path(__file__).with_name("format_2")
CONFIG = (FILES / "config.toml").read_text(encoding="utf-8")
EXPECTED = json.loads((FILES / "expected.json").read_bytes())


@pytest.fixture
def config(home, server, open_session, tmp_path, monkeypatch):
    """The released config, pointed at this test's server. It replaces `open_session`'s own."""
    text = re.sub(r"http://127\.0\.0\.1:\d+/v1", server.url, CONFIG)
    (home / "config.toml").write_text(text, encoding="utf-8")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def store(home, config):
    return shutil.copyfile(FILES / "chats.db", home / "chats.db")


def summary(session):
    """In the form of expected.json. None of it depends on what would be planned next."""
    chat = session.chat
    parts = [part for message in chat.messages for part in message.parts]
    found = {
        "title": session.file.title,
        "messages": [(m.role, m.cut, m.reasoning, m.shown, m.content) for m in chat.messages],
        "steps": [(part.summary, part.outcome, part.diff) for part in parts if part.call],
        "images": [len(session.services.images.get(p.image.hash)) for p in parts if p.image],
        "task of each": chat.tasks.of_messages,
        "tasks": [(task.id, task.title, task.state, task.parent) for task in chat.tasks.values()],
        "marks": chat.marks,
        "settings": chat.settings,
        "rules": [(rule.id, rule.kind, rule.text) for rule in chat.rules.values()],
        "unfolded": list(chat.folds.live),
        "digested": {n: [line.text for line in lines] for n, lines in chat.folds.digested.items()},
        "fold log": [
            (done(action, chat.log), action.reason, action.change, number in chat.undone)
            for number, action in enumerate(chat.log)
            if action.is_decision
        ],
        "calls": [(call.purpose, call.model, call.input, call.cost) for call in chat.calls],
    }
    return json.loads(json.dumps(found))


def received(name):
    return [path.read_bytes() for path in sorted(FILES.glob(f"received/{name}.*.json"))]


@pytest.mark.parametrize("name", EXPECTED)
async def test_each_chat_opens_as_it_was_left(store, open_session, name):
    session = open_session(name)
    assert summary(session) == EXPECTED[name]
    assert past_requests(session) == received(name) != []


async def test_the_store_becomes_format_3_and_no_field_of_its_log_is_lost(store, open_session):
    logs = "SELECT body FROM actions WHERE chat = 1 ORDER BY number"
    before = query(store, logs)
    assert query(store, "PRAGMA user_version") == [(2,)]
    read = [json.loads(encode(action)) for action in open_session("shop").chat.log]
    assert query(store, "PRAGMA user_version") == [(3,)] and query(store, logs) == before
    assert read == [json.loads(body) for (body,) in before]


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
    assert past_requests(session) == [*received("shop"), *(r.body for r in server.requests)]


async def test_the_app_shows_the_chat_without_its_hidden_lines(store):
    async with running("shop", size=(120, 40)) as ui:
        await ui.sees("Round the totals", "The logo is one red pixel.", "Half a thought")
        assert "<!--" not in ui.text and "commands allowed" not in ui.text


async def test_the_export_imports_whole_but_for_its_permissions(config, cli, open_session):
    result = await asyncio.to_thread(cli, "import", str(FILES / "export.json"), "--chat", "copy")
    assert result.status == 0
    session = open_session("copy")
    found, expected = summary(session), EXPECTED["shop"]
    assert session.tools == "off" and not session.allowed
    for name in expected.keys() - {"settings", "fold log"}:
        assert found[name] == expected[name], name
