"""What each release wrote still opens whole. Format 1's chats have a file of their own."""

import asyncio
import json
import re
import tomllib
import zlib

import msgspec
import pytest

from foldchat.app.config import ConfigFile
from foldchat.app.store.migrations import MIGRATIONS
from foldchat.folding.log.codec import encode
from foldchat.folding.policy import RETIRED, policy_for
from tests.released.release import Release, past_requests, query, summary

FIRST, SECOND, THIRD = map(Release, (1, 2, 3))


def plain(settings, names):
    """These fields of a settings object, as TOML would give them."""
    values = json.loads(msgspec.json.encode(settings))
    return {name: values[name] for name in names}


@pytest.mark.parametrize("release", [FIRST, SECOND, THIRD], ids=str)
def test_every_setting_keeps_its_value_or_is_named_as_retired(release):
    path = release.files / "config.toml"
    written, read = tomllib.loads(path.read_text(encoding="utf-8")), ConfigFile(path)
    config, gone = read.config, {*RETIRED, "embedding_model"}
    tables = ("models", "folding", "mcp")
    simple = {n: v for n, v in written.items() if n not in {*tables, "notes", *gone}}
    assert plain(config, simple) == simple
    folding = {name: value for name, value in written["folding"].items() if name not in gone}
    assert plain(policy_for(config.preset, config.folding), folding) == folding
    dropped = set(re.findall(r"`(\w+)` is dropped", read.notice))
    assert dropped == gone & {*written, *written["folding"]}
    for name, table in written["models"].items():
        assert plain(config.for_model(name), table) == table
    for name, table in written["providers"].items():
        assert plain(read.providers[name], table) == table
    for name, table in written.get("mcp", {}).items():
        assert plain(config.mcp[name], table) == table


@pytest.mark.parametrize("release", [SECOND, THIRD], ids=str)
async def test_each_chat_opens_as_it_was_left(release, home, server, open_session):
    release.install(home, server)
    for name, expected in release.expected.items():
        session = open_session(name)
        assert summary(session) == expected
        stored, received = past_requests(session), release.received(name)
        if "agent" in expected["settings"]:  # an agent's own spacing is not stored
            stored, received = (list(map(json.loads, each)) for each in (stored, received))
        assert stored == received != []


@pytest.mark.parametrize("release", [SECOND, THIRD], ids=str)
async def test_the_store_is_brought_up_to_date_and_no_field_of_a_log_is_lost(
    release, home, server, open_session
):
    store = release.install(home, server)
    assert query(store, "PRAGMA user_version") == [(release.number,)]
    logs = "SELECT body FROM actions ORDER BY chat, number"
    before, names = query(store, logs), query(store, "SELECT name FROM chats ORDER BY id")
    read = [encode(action) for (name,) in names for action in open_session(name).chat.log]
    assert query(store, "PRAGMA user_version") == [(len(MIGRATIONS),)]
    assert query(store, logs) == before
    written = [body if body.startswith(b"{") else zlib.decompress(body) for (body,) in before]
    assert list(map(json.loads, read)) == list(map(json.loads, written))


@pytest.mark.parametrize(("release", "name"), [(SECOND, "shop"), (THIRD, "orchard")], ids=str)
async def test_the_export_imports_whole_but_for_its_permissions(
    release, name, home, server, cli, open_session
):
    release.configure(home, server)
    result = await asyncio.to_thread(cli, "import", release.files / "export.json", "--chat", "copy")
    assert result.status == 0
    session = open_session("copy")
    found, expected = summary(session), release.expected[name]
    assert session.tools == "off" and not session.allowed
    for field in expected.keys() - {"settings", "fold log"}:
        assert found[field] == expected[field], field
