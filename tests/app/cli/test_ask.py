import json
import os
import resource
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest

from foldchat.app import paths
from foldchat.app.store.chats import Chats
from foldchat.app.store.database import Database
from foldchat.folding.log.chat import Chat
from tests.support.core import FOLDCHAT, configure, said
from tests.support.server import broken, reply, stall, status
from tests.support.terminal import Terminal

NEW = "foldchat: Started a new chat, 'work'.\n"
KEY = "sk-test-0123456789"
ESCAPES = "\x1b]0;title\x07\x1b[2J\x9b31m"


@pytest.fixture(autouse=True)
def configured(home, server, tmp_path, monkeypatch):
    configure(home, server)
    monkeypatch.chdir(tmp_path)


def history(name="work"):
    with closing(Database(paths.store_file())) as database:
        chats = Chats(database)
        return said(Chat(chats.log(chats.get(name))))


def last_sent(server):
    return server.requests[-1].json["messages"][-1]["content"]


def files(home):
    return {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}


def start(*arguments, **options):
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*FOLDCHAT, "ask", "--chat", "work", *arguments], **pipes | options)


def test_a_named_chat_goes_on_and_continue_finds_it(cli, server):
    server.queue(reply("One", chunk=1), reply("Two\n"))
    assert cli("ask", "--chat", "work", "Count") == (0, "One\n", NEW)
    assert cli("ask", "--continue", "and", "on") == (0, "Two\n", "")
    assert [text for text, _ in history()] == ["Count", "One", "and on", "Two\n"]


def test_continue_passes_over_the_chats_of_other_projects(cli, tmp_path, monkeypatch):
    def ask_in(folder, *arguments):
        (tmp_path / folder).mkdir(exist_ok=True, parents=True)
        monkeypatch.chdir(tmp_path / folder)
        assert cli("ask", *arguments)[0] == 0

    (tmp_path / "shop/.git").mkdir(parents=True)
    ask_in("shop", "--chat", "cart", "one")
    ask_in("blog", "--chat", "feed", "two")
    ask_in("shop/src", "--continue", "three")
    ask_in("blog", "--continue", "four")
    ask_in("new", "--continue", "five")
    assert [text for text, _ in history("cart")[::2]] == ["one", "three"]
    assert [text for text, _ in history("feed")[::2]] == ["two", "four", "five"]


def test_piped_input_alone_is_the_message_and_runs_nothing(cli, server, tmp_path):
    cli("ask", stdin="\ufeff!touch ran\r\n@missing.txt 中文\r\n".encode())
    assert last_sent(server) == "!touch ran\n@missing.txt 中文"
    assert not (tmp_path / "ran").exists()


def test_a_dry_run_creates_no_file_runs_no_command_and_prints_the_body(cli, server, home, tmp_path):
    assert "does not run" in cli("ask", "--dry-run", "!touch ran").err
    assert not (tmp_path / "ran").exists()
    configure(home, server, provider='free = true\ncache_key_field = "cache"')
    before, dry = files(home), cli("ask", "--dry-run", "Hello")
    assert files(home) == before and not server.requests
    cli("ask", "Hello")
    assert dry.out.encode() == server.requests[0].body + b"\n"


@pytest.mark.parametrize("name", ["work", "unknown"])
def test_a_dry_run_leaves_a_store_byte_for_byte(cli, home, name):
    cli("ask", "--chat", "work", "Hello")
    before = files(home)
    assert json.loads(cli("ask", "--chat", name, "--dry-run", "More").out)["messages"]
    assert files(home) == before


@pytest.mark.parametrize(
    ("arguments", "stdin", "cause"),
    [
        ([], b" \n", "no message"),
        ([], b"\x00\x01", "binary"),
        ([], b"x" * 2_000_001, "2 MB"),
        (["x" * 1_000], b"x" * 1_999_500, "2 MB"),
        (["--model", "nobody/x", "Hi"], b"", "no provider"),
        (["--model", "test/caf\udce9", "Hi"], b"", "not a model's name"),
        (["--model", "openai", "Hi"], b"", "OPENAI_API_KEY"),
        (["--base-url", "localhost", "Hi"], b"", "not a base URL"),
        (["--window", "1", "Hi"], b"", "--window"),
        (["--chat", ESCAPES, "Hi"], b"", "printable"),
        (["--chat", "a", "--continue", "Hi"], b"", "not both"),
        (["see @gone/file.py"], b"", "gone/file.py"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_one_line_and_sends_nothing(cli, server, home, arguments, stdin, cause):
    with (home / "config.toml").open("a") as config:
        config.write(f'[providers.openai]\nbase_url = "{server.url}"\nfree = true\n')
        config.write('key_env = "OWN_OPENAI_API_KEY"\n')
    result = cli("ask", *arguments, stdin=stdin)
    assert result.status and not result.out and not server.requests
    assert cause in result.err and result.err.count("\n") == 1


def test_a_likely_secret_needs_a_flag(cli, server, tmp_path):
    (tmp_path / ".env").write_text("PASSWORD=hunter2\n")
    assert "--allow-secrets" in cli("ask", "read @.env").err and not server.requests
    cli("ask", "--allow-secrets", "read @.env")
    assert "hunter2" in last_sent(server)


def test_bytes_that_are_not_utf8_in_an_argument_are_replaced(cli, server):
    assert cli("ask", os.fsdecode(b"caf\xe9")).status == 0
    assert last_sent(server) == "caf?"


def test_a_broken_reply_is_printed_kept_and_fails(cli, server):
    server.queue(broken("Half"))
    assert cli("ask", "--chat", "work", "Hello")[:2] == (1, "Half\n")
    assert history()[1] == ("Half", "broken")


def test_a_key_reaches_the_server_and_nothing_else(cli, server, home, monkeypatch):
    configure(home, server, provider='free = true\nkey_env = "TEST_API_KEY"')
    monkeypatch.setenv("TEST_API_KEY", KEY)
    server.queue(reply("Hi"), status(401, {"error": {"message": f"Bad key {KEY} {ESCAPES}"}}))
    shown = [cli("ask", "--chat", "work", *more, "Hello") for more in ([], [], ["--dry-run"])]
    shown.append(cli("export", "work", "--format", "json"))
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert "Bad key" in shown[1].err and "\x1b" not in shown[1].err
    assert KEY not in str(shown) and KEY.encode() not in b"".join(files(home).values())


def test_a_pipe_gets_the_exact_reply_in_any_locale(server):
    server.queue(reply(f"中文{ESCAPES}"))
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    process = start("Why?", stdin=subprocess.PIPE, env=ascii_only)
    assert process.communicate("错误\n".encode()) == (f"中文{ESCAPES}\n".encode(), NEW.encode())
    assert last_sent(server) == "Why?\n\nstdin\n```\n错误\n```"


def test_a_terminal_gets_escapes_inert(server):
    server.queue(reply(f"before{ESCAPES}after", chunk=1))
    with Terminal([*FOLDCHAT, "ask", "--chat", "work", "Hello"]) as terminal:
        assert terminal.wait() == 0
        shown = terminal.output.decode().splitlines()
        assert shown == ["before␛]0;title␇␛[2J\ufffd31mafter", NEW.strip()]


def test_a_second_writer_is_told_and_ctrl_c_keeps_the_reply(cli, server):
    server.queue(stall("Half"))
    process = start("Hello", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    assert process.stdout.read(4) == b"Half"
    assert "open in another foldchat" in cli("ask", "--chat", "work", "Me too").err
    assert cli("ask", "--chat", "other", "Me too").status == 0
    process.send_signal(signal.SIGINT)
    assert (process.communicate()[1].strip(), process.returncode) == (NEW.strip().encode(), 130)
    assert history() == [("Hello", ""), ("Half", "stopped")]


def test_a_reader_that_leaves_costs_no_text_and_no_traceback(server):
    server.queue(reply("Unread"))
    with start("Hello") as process:
        process.stdout.close()
        assert process.stderr.read() == NEW.encode()
    assert history()[1][0] == "Unread"


def test_a_reply_that_cannot_be_stored_is_printed_and_the_status_says_so(cli, server):
    cli("ask", "--chat", "work", "Hello")
    server.queue(reply(long := "word " * 100_000 + "end", chunk=100_000))
    limit = (300_000, 300_000)
    process = start("More", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit))
    printed, error = process.communicate()
    assert printed.decode() == f"{long}\n" and process.returncode == 1
    assert b"Not saved: the last reply" in error and b"disk is full" in error


def test_a_store_that_cannot_grow_is_reported_and_stays_sound(cli, server):
    cli("ask", "--chat", "work", "Hello")
    limit = (100_000, 100_000)
    process = start(
        "word " * 20_000, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    )
    error = process.communicate()[1]
    assert b"disk is full" in error and error.count(b"\n") == 1 and len(server.requests) == 1
    assert history() == [("Hello", ""), ("ok", "")]
    with closing(sqlite3.connect(paths.store_file())) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
