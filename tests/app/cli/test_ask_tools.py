import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from foldchat.app import paths
from foldchat.app.session.forking import fork
from foldchat.app.store.chats import Chats
from foldchat.app.store.database import Database
from foldchat.folding.log.chat import Chat
from tests.support.core import FOLDCHAT, configure
from tests.support.server import reply, tool_call, tool_reply
from tests.support.terminal import Terminal
from tests.support.validity import results

EDIT = tool_call("edit_file", path="a.py", old="x = 1", new="x = 2")
TALLY = tool_call("run_command", command="echo ran >> tally")
ASK = ["ask", "--chat", "work", "--tools", "edit"]


@pytest.fixture(autouse=True)
def project(home, server, tmp_path, monkeypatch):
    configure(home, server)
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    Path("a.py").write_text("x = 1\n")


def test_replies_go_to_stdout_and_steps_to_stderr(cli, server):
    read = tool_call("read_file", path="a.py")
    server.queue(tool_reply(read, text="Let me look."), tool_reply(EDIT, TALLY), reply("Fixed."))
    status, out, err = cli(*ASK, "--yes", "Fix it")
    assert (status, out) == (0, "Let me look.\nFixed.\n")
    *steps, created = err.splitlines()
    assert [row[0] for row in steps] == ["✓"] * 3 and "a.py" in err and "a new chat" in created
    assert Path("a.py").read_text() == "x = 2\n"


def test_with_no_terminal_it_declines_and_yes_lasts_for_one_run(cli, server):
    server.queue(tool_reply(TALLY), reply("ok"), tool_reply(EDIT, TALLY), reply("I could not."))
    cli(*ASK, "--yes", "Go")
    status, out, err = cli("ask", "--chat", "work", "Again")
    assert (status, out) == (0, "I could not.\n") and err.count("--yes") == 1
    assert Path("a.py").read_text() == "x = 1\n" and Path("tally").read_text() == "ran\n"


def test_yes_allows_no_secret_and_no_other_folder(cli, server):
    Path(".env").write_text("PASSWORD=walrus\n")
    Path("../outside.txt").write_text("walrus\n")
    server.queue(tool_reply(*(tool_call("read_file", path=p) for p in (".env", "../outside.txt"))))
    assert cli(*ASK, "--yes", "Go").err.count("✗") == 2
    assert b"walrus" not in server.requests[-1].body


def test_a_dry_run_shows_the_tools_that_are_then_sent(cli, server):
    body = cli("--tools", "read", "ask", "--chat", "work", "--dry-run", "Go").json
    names = {tool["function"]["name"] for tool in body["tools"]}
    assert names == {"list_files", "read_file", "search_files", "recall"}
    cli("ask", "--chat", "work", "--tools", "read", "Go")
    assert server.requests[-1].json == body
    assert "tools" not in cli("ask", "--dry-run", "Go").json


def test_with_tools_off_their_code_is_not_loaded():
    command = [sys.executable, "-X", "importtime", *FOLDCHAT[1:], "ask", "Hello"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.stdout == "ok\n" and "app.turn.reply" in done.stderr
    assert "workspace.tools" not in done.stderr


def test_a_terminal_is_asked_and_the_question_cannot_drive_it(server):
    sly = tool_call("run_command", command="echo \x1b[2Jran >> tally")
    server.queue(tool_reply(EDIT), tool_reply(sly, TALLY), reply("Finished."))
    with Terminal([*FOLDCHAT, *ASK, "Go"]) as terminal:
        terminal.expect("+x = 2")
        terminal.expect("Allow it?")
        terminal.expect("Allow it?", terminal.type("use 3\r"))
        terminal.type("a\r")
        assert terminal.wait() == 0 and b"\x1b[2J" not in terminal.output
    assert "use 3" in results(server.requests[1])[0]
    assert Path("a.py").read_text() == "x = 1\n" and Path("tally").read_text().count("ran") == 2


def test_ctrl_c_at_a_question_stops_the_run(cli, server):
    server.queue(tool_reply(TALLY))
    with Terminal([*FOLDCHAT, *ASK, "Go"]) as terminal:
        terminal.expect("Allow it?")
        terminal.process.send_signal(signal.SIGINT)
        assert terminal.wait() == 130
    cli(*ASK, "continue")
    assert "Not run" in results(server.requests[-1])[0] and not Path("tally").exists()


def test_an_imported_chat_brings_no_tools_and_no_approvals(cli, server, home, monkeypatch):
    server.queue(tool_reply(TALLY))
    with Terminal([*FOLDCHAT, *ASK, "Go"]) as terminal:
        terminal.expect("Allow it?")
        terminal.type("a\r")
        assert terminal.wait() == 0
    Path("chat.json").write_text(cli("export", "work", "--format", "json").out)
    monkeypatch.setenv("FOLDCHAT_HOME", str(home.parent / "other"))
    configure(home.parent / "other", server, 'tools = "edit"')
    assert cli("import", "chat.json", "--chat", "work").status == 0
    assert "tools" not in cli("ask", "--chat", "work", "--dry-run", "Go").json
    with closing(Database(paths.store_file())) as database:
        chats = Chats(database)
        imported = Chat(chats.log(chats.get("work")))
    assert not Chat(fork(imported, 2)[0]).settings
    server.queue(tool_reply(TALLY))
    assert "✗" in cli(*ASK, "Go").err and Path("tally").read_text() == "ran\n"


def test_a_yes_to_all_does_not_follow_the_chat_into_another_run(cli, server, monkeypatch):
    server.queue(tool_reply(TALLY), reply("ok"), tool_reply(TALLY))
    with Terminal([*FOLDCHAT, *ASK, "Go"]) as terminal:
        terminal.expect("every command in this folder, until foldchat exits")
        terminal.expect("Allow it?")
        terminal.type("a\r")
        assert terminal.wait() == 0
    monkeypatch.chdir("..")
    assert "declined" in cli("ask", "--continue", "go").err and not Path("tally").exists()


def test_all_that_will_run_is_on_the_screen_before_a_yes_counts(server):
    padded = "touch HIDDEN;" + "\n" * 60 + " " * 2_000 + "ls \u202e\r"
    long = "touch first\n" + "true;" * 400 + "\ntouch last"
    server.queue(tool_reply(*(tool_call("run_command", command=c) for c in (padded, long, long))))
    with Terminal([*FOLDCHAT, *ASK, "Go"], columns=80, rows=24) as terminal:
        terminal.expect("Allow it?")
        shown = "touch HIDDEN;\r\n‹59 blank lines›\r\n ‹2,000 blanks› ls ‹U+202E›␍"
        assert shown in terminal.output.decode()
        terminal.expect("more to read", start := terminal.type("n\r"))
        page = terminal.output[start:].decode().partition("run a command")[2].split("\r\n")
        assert len(page) <= 24 and max(map(len, page)) <= 80 and page[1] == "touch first"
        terminal.expect("Allow it?", terminal.type("y\r"))
        assert b"touch last" in terminal.output and not Path("first").exists()
        terminal.expect("more to read", terminal.type("y\r"))
        terminal.type("too long\r")
        assert terminal.wait() == 0
    assert Path("last").exists() and not Path("HIDDEN").exists()
    assert "too long" in results(server.requests[-1])[2]
