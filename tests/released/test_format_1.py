"""What the first release wrote still opens whole. format_1/README.md describes the files."""

import asyncio
import json
import re

import pytest

from foldchat.app.transfer.importers import EXPORT_VERSION
from foldchat.folding.prompt.assembly import assemble
from foldchat.widgets.plain.decisions import done
from tests.released.release import Release, past_requests, query
from tests.support.screen import running
from tests.support.server import reply

RELEASE = Release(1)
FILES, EXPECTED = RELEASE.files, RELEASE.expected
for each in EXPECTED.values():
    each["digests"].sort()  # that release sent them in the order of their folds
IMPORTED = EXPECTED["stock"] | {"settings": {}}  # an import never brings its model


@pytest.fixture
def store(home, server, open_session):
    """The released config replaces `open_session`'s own."""
    return RELEASE.install(home, server)


def summary(session):
    """In the form of expected.json."""
    chat = session.chat
    segments = assemble(chat, session.setup).segments
    found = {
        "title": session.file.title,
        "messages": [(m.role, m.cut, m.reasoning, m.content) for m in chat.messages],
        "task of each": chat.tasks.of_messages,
        "tasks": [(task.id, task.title, task.state, task.parent) for task in chat.tasks.values()],
        "marks": chat.marks,
        "settings": chat.settings,
        "rules": [(rule.id, rule.kind, rule.text) for rule in chat.rules.values()],
        "unfolded": list(chat.folds.live),
        "digests": [segment.text for segment in segments if re.fullmatch(r"t\d+", segment.ref)],
        "fold log": [
            (done(action, chat.log), action.reason, action.change, number in chat.undone)
            for number, action in enumerate(chat.log)
            if action.is_decision
        ],
        "calls": [(call.purpose, call.model, call.input, call.cost) for call in chat.calls],
    }
    return json.loads(json.dumps(found))


@pytest.mark.parametrize("name", EXPECTED)
async def test_each_chat_opens_as_it_was_left(store, open_session, name):
    assert summary(open_session(name)) == EXPECTED[name]


async def test_the_drafts_are_kept(store, open_session):
    draft = open_session("stock").file.draft()
    assert draft.text == "Half a thought about [paste 1: 2 lines]"
    assert [paste.text for paste in draft.pastes] == ["sku,price\nA1,9.50"]
    assert open_session("stock-fork").file.draft().text == "Add a dry run option to it"


@pytest.mark.parametrize(("name", "count"), [("stock", 17), ("stock-fork", 1)])
async def test_past_requests_are_the_bytes_that_the_server_got(store, open_session, name, count):
    sent = past_requests(open_session(name))
    assert len(sent) == count
    assert sent == RELEASE.received(name)


async def test_the_store_becomes_format_3_and_its_logs_are_not_rewritten(store, open_session):
    logs = "SELECT chat, number, body FROM actions ORDER BY chat, number"
    before = query(store, logs)
    assert query(store, "PRAGMA user_version") == [(1,)]
    open_session("stock")
    assert query(store, "PRAGMA user_version") == [(3,)]
    assert query(store, logs) == before


async def test_a_chat_goes_on_under_its_marks_and_rules(store, server, cli, open_session):
    server.queue(reply("On every push."))
    result = await asyncio.to_thread(cli, "ask", "--chat", "stock", "When does the workflow run?")
    assert (result.status, result.out) == (0, "On every push.\n")

    body = server.requests[0].body
    for kept in ("Always use type hints", "Zürich", "write an uploader for the warehouse API"):
        assert kept.encode() in body
    for closed in ("Use tabs", "503 Service Unavailable", "mail_output"):
        assert closed.encode() not in body

    session = open_session("stock")
    *earlier, asked, answered = summary(session)["messages"]
    assert earlier == EXPECTED["stock"]["messages"]
    assert (asked[-1], answered[-1]) == ("When does the workflow run?", "On every push.")
    assert past_requests(session) == [
        *RELEASE.received("stock"),
        *(r.body for r in server.requests),
    ]


async def test_the_app_shows_the_chat_under_the_remapped_keys(store):
    async with running("stock", size=(120, 40)) as ui:
        await ui.sees("CSV reader", "Only if you publish from it.", "Half a thought")
        await ui.sees("retired settings")
        await ui.press("f9")
        await ui.opens("Inspector")


@pytest.mark.parametrize("file", ["messages.json", "export.json"])
def test_importing_what_is_already_there_makes_no_duplicate(store, cli, file):
    result = cli("import", str(FILES / file))
    assert result.status == 0
    assert "Already imported" in result.out
    assert {name for (name,) in query(store, "SELECT name FROM chats")} == set(EXPECTED)


async def test_the_export_imports_whole(home, server, cli, open_session):
    RELEASE.configure(home, server)
    result = await asyncio.to_thread(cli, "import", str(FILES / "export.json"), "--chat", "copy")
    assert result.status == 0 and result.err.count("\n") == 1 and "retired settings" in result.err
    assert summary(open_session("copy")) == IMPORTED


async def test_an_old_chat_survives_an_export_in_the_new_format(store, cli, open_session, tmp_path):
    path = tmp_path / "stock.json"
    assert cli("export", "stock", "--output", str(path)).status == 0
    assert json.loads(path.read_bytes())["version"] == EXPORT_VERSION == 3
    assert (await asyncio.to_thread(cli, "import", str(path), "--chat", "copy")).status == 0
    assert summary(open_session("copy")) == IMPORTED
