"""No secret leaves by any way into a chat. The values are made up."""

import re
import sqlite3
import subprocess
import zlib
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.core import configure
from tests.support.server import reply, status, tool_call, tool_reply

ASK = ["ask", "--chat", "work", "--tools", "edit", "--yes"]
KEY, VALUE = "own-Qz81LmXw7c", "x9Qw7Lm2Zp4T"
YAML = f"db:\n  port: 5432\n  password: {VALUE}\n"


@pytest.fixture(autouse=True)
def project(home, server, tmp_path, monkeypatch):
    configure(home, server, provider='free = true\nkey_env = "TEST_KEY"')
    monkeypatch.setenv("TEST_KEY", KEY)
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    subprocess.run(["git", "init", "-q"], check=True)
    Path("db.yml").write_text(YAML)
    Path(".env").write_text("PORT=3000\nMODE=production\nDB_PASS=correcthorse\nSHOP=walrus\n")


def sent(server):
    return b"".join(request.body for request in server.requests).decode()


def readable(cell):
    try:
        return str(zlib.decompress(cell))
    except (TypeError, zlib.error):
        return str(cell)


def run(command):
    return tool_call("run_command", command=command)


def steps(cli, server, *calls, flags=()):
    server.queue(*map(tool_reply, calls), reply("Done."))
    return cli(*ASK, *flags, "Go")


def test_every_way_in_is_masked_alike_in_every_run(cli, server):
    read = tool_call("read_file", path="db.yml")
    search = tool_call("search_files", pattern="password")
    assert steps(cli, server, read, search, run("cat db.yml")).err.count("1 secret masked") == 3
    for text in ("see @db.yml", "see @db.yml:3", "!cat db.yml"):
        done = cli(*ASK, text)
        assert done.status == 0 and "1 secret masked" in done.err
    for text in ([], ["see this"]):
        assert "1 secret masked" in cli(*ASK, *text, stdin=YAML.encode()).err
    assert VALUE not in sent(server) and "port: 5432" in sent(server)
    assert len(set(re.findall(r"\[secret:\w+]", sent(server)))) == 1
    cli(*ASK, "--allow-secrets", "see @db.yml")
    assert VALUE in sent(server)


def test_the_values_of_a_secret_file_are_masked_wherever_they_turn_up(cli, server):
    Path("log.txt").write_text("cannot log in with correcthorse in production\n")
    Path("../.pgpass").write_text("db:5432:shop:ann:letmein\n")
    commands = ["grep -rn DB_PASS .", "cat log.txt", "base64 .env", "cat ../.pgpass", "cat .e*"]
    steps(cli, server, *map(run, commands))
    cli(*ASK, "!cat .env")
    assert not re.search("correcthorse|walrus|letmein|UE9SVD0z", sent(server))
    assert "PORT=3000" in sent(server) and "] in production" in sent(server)


@pytest.mark.parametrize(
    "data",
    [
        b"\xef\xbb\xbfdb_pass=correcthorse\r\n\r\n",
        b"export DB_PASS='correcthorse'  # old\n",
        'DB_PASS = "correcthorse"'.encode("utf-16"),
    ],
)
def test_a_secret_file_is_understood_however_it_was_saved(cli, server, data):
    Path(".env").write_bytes(data)
    cli(*ASK, "why?", stdin=b"denied: correcthorse")
    assert "denied: [secret:" in sent(server)


def test_a_piece_of_a_file_is_masked_as_in_the_whole(cli, server):
    body = "MIIEvQ1x" * 8
    Path("a.pem").write_text(f"-----BEGIN PRIVATE KEY-----\n{body}\n-----END PRIVATE KEY-----\n")
    for text in ("see @a.pem:2", "!tail -n 2 a.pem", "!awk '{print $2}' db.yml"):
        assert "1 secret masked" in cli("ask", text).err
    assert body not in sent(server) and VALUE not in sent(server)


@pytest.mark.parametrize("name", [".env~", ".env-prod"])
def test_a_copy_of_a_secret_file_needs_a_yes(cli, server, name):
    Path(name).write_text("OTHER=heron\n")
    calls = tool_call("read_file", path=name), tool_call("search_files", pattern="OTHER")
    assert "declined" in steps(cli, server, *calls).err and "heron" not in sent(server)


def test_a_search_tells_nothing_of_a_masked_value(cli, server):
    guesses = (tool_call("search_files", pattern=f"password: {start}") for start in ("x9", "y9"))
    steps(cli, server, *guesses)
    right, wrong = (
        m["content"] for m in server.requests[-1].json["messages"] if m["role"] == "tool"
    )
    assert right == wrong


def test_no_mask_is_written_into_a_file(cli, server):
    Path("db.yml").write_text(YAML.replace(VALUE, "sunshine"))
    cli(*ASK, "see @db.yml")
    mask = re.findall(r"\[secret:\w+]", sent(server))[0]
    done = steps(
        cli,
        server,
        tool_call("edit_file", path="db.yml", old=f"password: {mask}", new=f"phrase: {mask}"),
        tool_call("edit_file", path="copy.txt", old="", new=mask),
        tool_call("edit_file", path="db.yml", old="5432", new="[secret:00000000]"),
        run(f"echo '{mask}' > copy.txt"),
        tool_call("read_file", path="db.yml"),
    )
    assert done.err.count("✗") == 3 and not Path("copy.txt").exists()
    assert Path("db.yml").read_text() == YAML.replace(f"password: {VALUE}", "phrase: sunshine")
    assert "sunshine" not in sent(server) + cli("export", "work", "--format", "json").out


@pytest.mark.parametrize("source", ["variable", "command"])
def test_the_providers_key_is_in_no_request_store_or_export(cli, server, home, monkeypatch, source):
    Path("notes.txt").write_text(f"one {KEY}\ntwo\n")
    if source == "command":
        configure(home, server, provider=f'free = true\nkey_command = "echo {KEY}"')
        monkeypatch.delenv("TEST_KEY")
    else:
        monkeypatch.setenv("COPY", f"Bearer {KEY}")
        steps(cli, server, run("echo $TEST_KEY $COPY | rev"))
    edit = tool_call("edit_file", path="notes.txt", old="one", new="first")
    steps(cli, server, run("cat notes.txt"), edit, flags=["--allow-secrets"])
    assert Path("notes.txt").read_text() == f"first {KEY}\ntwo\n"
    server.queue(reply(f"You sent {KEY}"), status(400, f"no such key: {KEY}"))
    cli(*ASK, "--allow-secrets", f"is {KEY} in @notes.txt?", stdin=KEY.encode())
    assert KEY not in cli(*ASK, "again").err
    Path("chat.json").touch(0o644)
    for name in ("chat.json", "chat.md"):
        cli("export", "work", "-o", name)
        assert Path(name).stat().st_mode & 0o777 == 0o600 and KEY not in Path(name).read_text()
    assert KEY not in sent(server) and KEY[::-1] not in sent(server)
    with closing(sqlite3.connect(home / "chats.db")) as store:
        tables = store.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        rows = [row for (name,) in tables for row in store.execute(f"SELECT * FROM {name}")]
    stored = "".join(readable(cell) for row in rows for cell in row)
    assert "notes.txt" in stored and KEY not in stored


@pytest.mark.parametrize("stand_in", ["anything", "not-needed", "lm-studio", "sk-no-key-required"])
def test_a_stand_in_for_a_key_is_left_in_the_text(cli, server, monkeypatch, stand_in):
    monkeypatch.setenv("TEST_KEY", stand_in)
    cli(*ASK, f"Is {stand_in} right?")
    assert stand_in in sent(server)


@pytest.mark.parametrize(
    "change",
    [
        tool_call("edit_file", path=".gitignore", old="diary.txt\nprivate/\n", new="\n"),
        run("rm .gitignore"),
        run("git add -f diary.txt private"),
    ],
)
def test_an_ignored_file_stays_sensitive_when_the_model_changes_the_rules(cli, server, change):
    Path(".gitignore").write_text("diary.txt\nprivate/\n")
    Path("private").mkdir()
    for name in ("diary.txt", "private/a.txt"):
        Path(name).write_text("dear heron\n")
    Path(".env").unlink()
    looks = [tool_call("read_file", path=name) for name in ("diary.txt", "private/a.txt")]
    looks.append(tool_call("search_files", pattern="dear"))
    assert steps(cli, server, change, *looks).err.count("· declined") == 2
    assert steps(cli, server, *looks).err.count("· declined") == 2
    assert "leaves out" in cli(*ASK, "see @./").err and "heron" not in sent(server)
