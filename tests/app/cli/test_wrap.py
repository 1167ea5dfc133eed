import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from foldchat.app.proxy.running import Serving, announced

URL = "http://127.0.0.1:3653"
NAMES = ["claude", "codex", "opencode", "pi"]
GATEWAY = "https://gateway.example.com"
OWN = {
    "claude": (".claude/settings.json", '{"env": {"ANTHROPIC_BASE_URL": "%s"}}'),
    "codex": (".codex/config.toml", 'model_provider="own"\r\n[model_providers.own]\nbase_url="%s"'),
    "opencode": (
        ".config/opencode/opencode.jsonc",
        '// mine\n{"model": "own/m", "provider": {"own": {"options": {"baseURL": "%s",},}}}',
    ),
    "pi": (".pi/agent/models.json", '{"providers": {"own": {"baseUrl": "%s"}}}'),
}


@pytest.fixture(autouse=True)
def user(tmp_path, monkeypatch):
    """A home with all four agents, each of which prints what it is given and fails."""
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC", "CLAUDE", "CODEX", "OPENCODE", "PI_", "XDG_")):
            monkeypatch.delenv(name)
    for name in NAMES:
        save(tmp_path / "bin" / name, '#!/bin/sh\nprintf "%s\\n" "$@"; /bin/cat; exit 7\n', "utf-8")
        (tmp_path / "bin" / name).chmod(0o755)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.chdir(tmp_path / "bin")
    return tmp_path


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda upstream, url=URL: stack.enter_context(announced(Serving(url, upstream, "")))


@pytest.fixture
def wrap(cli, monkeypatch):
    """The arguments and the changed variables that the agent would be started with."""

    def wrap(*arguments):
        started = []
        monkeypatch.setattr(os, "execve", lambda *given: started.extend(given))
        monkeypatch.setattr(signal, "signal", lambda *_: None)
        status, _, wrap.said = cli("wrap", *arguments)
        assert status == 0, wrap.said
        return started[1][1:], dict(started[2].items() - os.environ.items())

    return wrap


def save(path, text, encoding="utf-8-sig"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding)


def set_up(user, name, address):
    save(user / OWN[name][0], OWN[name][1] % address)


def routes(name, arguments, variables):
    if name == "claude":
        return {"anthropic": variables["ANTHROPIC_BASE_URL"]}
    if name == "codex":
        key, value = [text for text in arguments if "base_url" in text][-1].split("=")
        return {key.split(".")[1] if "." in key else key: json.loads(value)}
    if name == "opencode":
        providers = json.loads(variables["OPENCODE_CONFIG_CONTENT"])["provider"]
        return {name: each["options"]["baseURL"] for name, each in providers.items()}
    assert arguments[0] == "-e" and "FOLDCHAT_ROUTES" in Path(arguments[1]).read_text()
    return json.loads(variables["FOLDCHAT_ROUTES"])


def test_the_agent_has_its_arguments_the_terminal_and_the_exit_status(serve):
    serve("anthropic")
    arguments = ["--help", "--port", "1", "--", "two words", "", "-c"]
    start = "import sys; from foldchat.app.main import main; sys.exit(main())"
    command = [sys.executable, "-c", start, "wrap", "claude", *arguments]
    done = subprocess.run(command, input="typed", capture_output=True, text=True)
    assert (done.returncode, done.stdout.split("\n"), done.stderr) == (7, [*arguments, "typed"], "")


@pytest.mark.parametrize(
    "name, upstream, expected",
    [
        ("claude", "anthropic", {"anthropic": URL}),
        ("claude", "http://localhost:9000", {"anthropic": URL}),
        ("codex", "openai", {"openai_base_url": f"{URL}/v1"}),
        ("opencode", "anthropic", {"anthropic": f"{URL}/v1"}),
        ("opencode", "openrouter", {"openrouter": f"{URL}/api/v1"}),
        ("pi", "anthropic", {"anthropic": URL}),
        ("pi", "http://localhost:9000", {"anthropic": URL, "openai": f"{URL}/v1"}),
    ],
)
def test_an_agent_with_no_settings_is_turned_to_the_proxy(serve, wrap, name, upstream, expected):
    serve(upstream)
    arguments, variables = wrap(name, "--", "hello")
    assert routes(name, arguments, variables) == expected and arguments[-2:] == ["--", "hello"]


@pytest.mark.parametrize("name", NAMES)
def test_a_provider_of_the_users_own_is_found_and_no_file_changes(serve, wrap, user, name):
    serve(f"{GATEWAY}/team")
    set_up(user, name, f"{GATEWAY}/team/v1/")
    before = {path: path.stat().st_mtime_ns for path in user.rglob("*")}
    assert list(routes(name, *wrap(name)).values()) == [f"{URL}/team/v1"]
    assert {path: path.stat().st_mtime_ns for path in user.rglob("*")} == before


@pytest.mark.parametrize("name", NAMES)
def test_a_key_is_never_led_to_another_service(serve, cli, user, name):
    serve(GATEWAY)
    set_up(user, name, "https://me:SECRET@gateway.example.com.example.org/v1?key=SECRET")
    status, _, said = cli("wrap", name)
    assert status == 1 and f"not set up for {GATEWAY}" in said and "SECRET" not in said


def test_the_error_names_the_upstream_that_fits(serve, cli, user):
    serve("openai")
    assert "`foldchat serve --upstream anthropic`" in cli("wrap", "claude").err
    save(user / ".codex/auth.json", '{"tokens": {"access_token": "x"}}')
    assert "--upstream https://chatgpt.com/backend-api/codex`" in cli("wrap", "codex").err


def test_codex_is_not_led_to_a_local_server_of_anthropics_protocol(serve, cli, home):
    table = '[providers.mine]\nbase_url = "http://localhost:9000"\nprotocol = "anthropic"'
    save(home / "config.toml", table)
    serve("mine")
    assert "codex is not set up for mine" in cli("wrap", "codex").err


def test_each_agent_finds_its_own_serve(serve, wrap):
    serve("anthropic")
    serve("openai", other := "http://127.0.0.1:4000")
    assert routes("claude", *wrap("claude")) == {"anthropic": URL}
    assert routes("codex", *wrap("codex")) == {"openai_base_url": f"{other}/v1"}
    assert routes("pi", *wrap("--port", 3653, "pi")) == {"anthropic": URL}


def test_claudes_saved_address_is_outranked(serve, wrap, user):
    serve(GATEWAY)
    set_up(user, "claude", GATEWAY)
    flag, settings, *rest = wrap("claude", "-c")[0]
    assert (flag, rest) == ("--settings", ["-c"])
    assert json.loads(settings) == {"env": {"ANTHROPIC_BASE_URL": URL}}


def test_codex_follows_its_profile_and_overrides(serve, wrap, user):
    serve(GATEWAY)
    save(user / ".codex/work.config.toml", 'model_provider = "own"')
    given = ["exec", "-p", "work", "-c", f"model_providers.own.base_url={GATEWAY}/v1", "hello"]
    assert routes("codex", *wrap("codex", *given)) == {"own": f"{URL}/v1"}


def test_opencode_keeps_its_inline_settings_and_tells_what_goes_past(serve, wrap, monkeypatch):
    serve("anthropic")
    monkeypatch.setenv("OPENCODE_CONFIG_CONTENT", '{"model": "openai/gpt"}')
    assert json.loads(wrap("opencode")[1]["OPENCODE_CONFIG_CONTENT"])["model"] == "openai/gpt"
    assert "Only opencode's anthropic models" in wrap.said
    wrap("opencode", "--model=anthropic/claude")
    assert not wrap.said


def test_a_command_of_pi_stays_first(serve, wrap):
    serve("anthropic")
    assert wrap("pi", "install", "x")[0] == ["install", "x"]


def test_a_web_proxy_is_not_asked_for_loopback(serve, wrap, monkeypatch):
    serve("anthropic")
    monkeypatch.setenv("HTTP_PROXY", "http://proxy.example.com")
    monkeypatch.setenv("NO_PROXY", ".lan")
    assert wrap("claude")[1]["NO_PROXY"] == ".lan,127.0.0.1"


def test_what_is_missing_is_named(serve, cli, user, monkeypatch):
    assert "`foldchat serve --upstream openai`" in cli("wrap", "codex").err
    serve("anthropic")
    assert "'claude', 'codex', 'opencode', 'pi'" in cli("wrap", "aider").err
    assert "Nothing is serving on port 9" in cli("wrap", "--port", 9, "pi").err
    (user / "bin/pi").unlink()
    assert "no `pi` on your PATH" in cli("wrap", "pi").err
    monkeypatch.setenv("CLAUDE_CODE_USE_BEDROCK", "1")
    assert "CLAUDE_CODE_USE_BEDROCK" in cli("wrap", "claude").err
