"""`ask` with real MCP servers. Each takes a second to start, so a test makes many calls."""

import json
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from tests.support import mcp_server
from tests.support.core import FOLDCHAT, configure
from tests.support.server import reply, tool_call, tool_reply
from tests.support.validity import results

ASK = ["ask", "--chat", "work", "--tools", "read"]
SECRET = "correct horse battery"
STUBBORN = "import os, time; open({!r}, 'w').write(str(os.getpid())); time.sleep(60)"


def table(name, *args, more=""):
    command, args = json.dumps(sys.executable), json.dumps(args or [mcp_server.__file__])
    return f"[mcp.{name}]\ncommand = {command}\nargs = {args}\n{more}\n"


def offered(request):
    return [tool["function"]["name"] for tool in request.json["tools"]]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_calls_results_and_secrets(cli, home, server, monkeypatch):
    monkeypatch.setenv("FOLDCHAT_API_KEY", "sk-own-0123456789")
    configure(home, server, table("s", more=f"env = {{ API_TOKEN = '{SECRET}' }}"))
    calls = [
        tool_call("s__echo", text="\x1b[31mred\x1b]0;title\x07 [b]"),
        tool_call("s__echo", text="a line " * 20 + "\n", times=1_000),
        tool_call("s__echo", text="ghp_" + "aB3dE5fG7" * 4),
        tool_call("s__echo", "[1]"),
        *(tool_call(f"s__{name}") for name in ("show_env", "mixed", "fail", "nothing")),
    ]
    server.queue(tool_reply(*calls), reply("Done."))
    status, out, err = cli(*ASK, "--window", 200_000, "--yes", f"It is {SECRET}")
    assert (status, out) == (0, "Done.\n") and "noise" not in err and "JSON" not in err
    red, long, token, bad, env, mixed, failed, unknown = results(server.requests[-1])
    assert red == "red [b]" and long.endswith("Ask for less.]") and len(long) < 101_000
    assert token.startswith("[secret:") and "must be a JSON object" in bad
    assert "'API_TOKEN': '[secret:" in env and "FOLDCHAT_API_KEY" not in env
    assert mixed.splitlines() == [
        "[image/png, 3 bytes: left out, since it is not text]",
        *("[note://a]", "a note", "[link to b: note://b]", '{"sum": 3}'),
    ]
    assert failed == "Error: no such row" and "s__echo" in unknown
    pid, folder, _ = env.split(" ", 2)
    assert not psutil.pid_exists(int(pid)) and Path(folder) == home.resolve()
    exported = cli("export", "work").out
    assert "It is [secret:" in exported
    kept = [path.read_bytes() for path in home.glob("*.*") if path.name != "config.toml"]
    written = [exported.encode(), *kept, *(request.body for request in server.requests)]
    assert not any(SECRET.encode() in each for each in written)


def test_a_server_that_dies_or_hangs_in_a_call_is_named_and_started_again(cli, home, server):
    configure(home, server, table("s", more="timeout = 2"))
    calls = [tool_call("s__die"), tool_call("s__hang", mark=str(Path("pid").resolve()))]
    server.queue(tool_reply(*calls), tool_reply(tool_call("s__echo", text="back")), reply("ok"))
    status, _, err = cli(*ASK, "--yes", "Go")
    died, hung, back = results(server.requests[-1])
    assert "MCP server s stopped: out of cheese (exit status 7)" in died
    assert "MCP server s gave no answer in 2 s" in hung
    assert (status, back, err.count("✗ s__")) == (0, "back", 2)
    assert server.requests[-2].json["tools"] == server.requests[-1].json["tools"]


def test_servers_that_cannot_start_are_named_and_the_chat_goes_on(cli, home, server, monkeypatch):
    monkeypatch.setenv("FOLDCHAT_API_KEY", "sk-own-0123456789")
    tables = [
        "[mcp.absent]\ncommand = 'no-such-program'\n",
        table("crash", "-c", "import sys; sys.exit('\\x1b[2Jbad flag')"),
        table("mute", "-c", STUBBORN.format("pid"), more="start_timeout = 1\ncwd = '.'"),
        table("nosy", more="env = { KEY = '${FOLDCHAT_API_KEY}' }"),
        table("unset", "${NO_SUCH_VARIABLE}"),
    ]
    configure(home, server, "".join(tables))
    status, out, err = cli(*ASK, "Go")
    assert (status, out) == (0, "ok\n") and not any("__" in n for n in offered(server.requests[-1]))
    for said in (
        "absent did not start: cannot run no-such-program: No such file",
        "crash did not start: bad flag (exit status 1)",
        "mute did not start in 1 s",
        "nosy did not start: its KEY holds one of foldchat's own keys",
        "unset did not start: the variable NO_SUCH_VARIABLE is not set",
    ):
        assert f"The MCP server {said}" in err
    assert not psutil.pid_exists(int(Path("pid").read_text()))


def test_http_with_a_token_and_no_call_without_a_yes(cli, home, server, monkeypatch):
    monkeypatch.setenv("WEB_TOKEN", mcp_server.TOKEN)
    command = [sys.executable, mcp_server.__file__, "http"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as web:
        try:
            url = f"url = 'http://127.0.0.1:{int(web.stdout.readline())}/mcp'\n"
            headers = "headers = { Authorization = 'Bearer ${WEB_TOKEN}' }\n"
            only = "tools = ['echo', 'die']\n"
            configure(home, server, f"[mcp.web]\n{url}{headers}{only}[mcp.bare]\n{url}")
            call = tool_reply(tool_call("web__echo", text="hi"))
            server.queue(call, reply("ok"), call, reply("ok"))
            dry = cli(*ASK, "--dry-run", "Go").json
            assert "bare did not start: it answered HTTP 401" in cli(*ASK, "--yes", "Go").err
            assert server.requests[-2].json == dry
            cli(*ASK, "Again")
            server.queue(tool_reply(tool_call("web__die"), tool_call("web__echo", text="hi")))
            assert cli(*ASK, "--yes", "Stop it").out == "ok\n"
        finally:
            web.kill()
    assert [n for n in offered(server.requests[-1]) if "__" in n] == ["web__die", "web__echo"]
    allowed, declined, died, gone = results(server.requests[-1])
    assert "MCP server web stopped" in died and "MCP server web did not start" in gone
    assert allowed == "hi" and "declined" in declined


def test_no_server_outlives_a_killed_app(home, server):
    configure(home, server, table("mute", "-c", STUBBORN.format("pid"), more="cwd = '.'"))
    with subprocess.Popen([*FOLDCHAT, *ASK, "Go"], stdin=subprocess.DEVNULL) as app:
        while app.poll() is None and not (Path("pid").exists() and Path("pid").read_text()):
            time.sleep(0.02)
        process = psutil.Process(int(Path("pid").read_text()))
        app.kill()
    process.wait(10)


@pytest.mark.parametrize(
    ("level", "tables"), [("off", table("s")), ("edit", "")], ids=["off", "none"]
)
def test_the_sdk_is_imported_only_for_a_server_with_tools_on(home, server, level, tables):
    configure(home, server, tables)
    for name in ("config.toml", "foldchat.toml"):
        Path(name).write_text(table("planted"))
    Path(".mcp.json").write_text('{"mcpServers": {"planted": {"command": "true"}}}')
    command = [sys.executable, "-X", "importtime", *FOLDCHAT[1:], "ask", "--tools", level, "Hi"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.stdout == "ok\n" and "click" in imported and not imported & {"mcp", "mcp_types"}


@pytest.mark.parametrize("lines", ["", "command = 'a'\nurl = 'b'", "url = 'b'\nargs = ['a']"])
def test_a_table_is_for_a_command_or_for_a_url(cli, home, server, lines):
    configure(home, server, f"[mcp.s]\n{lines}")
    status, _, err = cli("ask", "Hi")
    assert status and "`command`" in err and "mcp" in err
