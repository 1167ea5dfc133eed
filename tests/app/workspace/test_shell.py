import asyncio
import os
import re
import subprocess
import sys
from functools import partial

import psutil
import pytest

from foldchat.app.errors import FoldchatError
from foldchat.app.workspace.attaching.files import gather
from foldchat.app.workspace.attaching.syntax import commands_in
from foldchat.app.workspace.commands import shell
from foldchat.app.workspace.commands.output import Output
from foldchat.app.workspace.commands.process import end_jobs
from foldchat.app.workspace.commands.shell import run
from foldchat.app.workspace.disk.reading import Attachment
from foldchat.app.workspace.gate.gate import Gate
from foldchat.app.workspace.tools.command import FOR_A_MODEL
from tests.support.core import FOLDCHAT, configure, until
from tests.support.screen import running
from tests.support.server import tool_call, tool_reply
from tests.support.terminal import Terminal

SLEEPER = "sh -c 'echo $$ > pid.new; mv pid.new pid; exec sleep 600'"


@pytest.fixture(autouse=True)
def plain_shell(monkeypatch):
    monkeypatch.setenv("SHELL", "/bin/sh")
    yield
    end_jobs()


@pytest.fixture
def gate(tmp_path):
    return Gate(tmp_path)


@pytest.fixture
def ready(home, server):
    configure(home, server)
    return server


async def sleeper(folder):
    await until((folder / "pid").exists)
    return psutil.Process(int((folder / "pid").read_text()))


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_which_lines_are_commands():
    prose = "![image](a.png)\n!= 3\n!!!\n!important;\n! [rejected]\n !ls\n!\n```\n!ls\n```\n"
    text = prose + "!echo `date` \r\nwow!no\n!./run.sh"
    assert commands_in(text) == ["echo `date`", "./run.sh"]


def test_a_preview_runs_nothing(tmp_path):
    assert gather("!touch ran\n@$(touch ran)", tmp_path) == []
    assert not (tmp_path / "ran").exists()


async def test_output_errors_and_status(gate, tmp_path):
    (tmp_path / "here").touch()
    command = r"ls; cat; test -t 1 || printf '\033[31m中\033[0m' >&2; exit 3"
    expected = Attachment(f"$ {command}", "here\n中\n[exit status 3]", "output")
    assert await run(command, gate) == expected


@pytest.mark.parametrize(("command", "status"), [("kill -9 $$", 137), ("kill 0", 143)])
async def test_a_signal_gives_the_status_that_a_shell_would(gate, command, status):
    assert (await run(f"echo hi; {command}", gate)).text == f"hi\n[exit status {status}]"


async def test_the_projects_modules_do_not_shadow_the_keepers(gate, tmp_path, monkeypatch):
    (tmp_path / "json.py").write_text("raise SystemExit(9)")
    monkeypatch.setenv("PYTHONPATH", ".")
    assert (await run("echo $PYTHONPATH", gate)).text == ".\n[exit status 0]"


async def test_a_missing_shell_is_named(gate, tmp_path, monkeypatch):
    monkeypatch.setenv("SHELL", str(tmp_path / "nosh"))
    with pytest.raises(FoldchatError, match="nosh"):
        await run("ls", gate)


@pytest.mark.parametrize("advice", [shell.FOR_A_PERSON, FOR_A_MODEL])
async def test_the_time_limit_keeps_what_was_printed(gate, monkeypatch, advice):
    def time_is_up(text):
        monkeypatch.setattr(shell, "MAX_SECONDS", 0.01)

    script = "import time; print(6 * 7, 'passed'); time.sleep(600)"  # which Python would buffer
    ran = await shell.execute(f'{sys.executable} -c "{script}"', gate, advice, time_is_up)
    assert ran.text.startswith("42 passed") and ran.text.endswith("\n[exit status 143]")
    assert "stopped at the time limit" in ran.text and advice.too_slow in ran.text


async def test_past_the_size_limit_it_runs_on_and_both_ends_are_kept(gate):
    text = (await run("seq 700000; exit 3", gate)).text
    assert text.startswith("1\n2\n") and "\n699999\n700000\n" in text and len(text) < 40_000
    assert shell.FOR_A_PERSON.too_long in text and text.endswith("\n[exit status 3]")


async def test_endless_output_is_stopped(gate, monkeypatch):
    monkeypatch.setattr(shell, "MOST_PRINTED", 1000)
    assert "stopped after printing" in (await run("yes", gate)).text


async def test_what_is_reported_early_has_passed_the_gate(gate, tmp_path, monkeypatch):
    monkeypatch.setenv("FOLDCHAT_API_KEY", "own-key-of-foldchat")
    (tmp_path / "copy").write_text("own-key-of-foldchat\n")
    seen = []
    command = 'echo "key=$FOLDCHAT_API_KEY."; cat copy; echo end; sleep 600'
    task = asyncio.create_task(run(command, gate, lambda output: seen.append(output.text)))
    await until(lambda: seen and "end\n" in seen[-1])
    task.cancel()
    await asyncio.wait([task])
    assert seen[-1].startswith("key=.\n") and seen[-1].endswith("[exit status 143]")
    assert "own-key" not in repr(seen)


@pytest.mark.parametrize(
    "line",
    [
        "using ghp_«Zx81kQ0pLm3NZx81kQ0pLm3NZx81kQ0pLm3N»",
        "postgres://me:«1!7#4$9»@db/x",
        "password: «correct horse battery»",
        'define("DB_PASSWORD", "«blue moon 77»");',
        "it is «open sesame 42» here",
    ],
)
def test_no_start_of_a_secret_shows_wherever_a_read_ends(gate, monkeypatch, line):
    monkeypatch.setenv("VAULT_PASSWORD", "open sesame 42")
    before, secret, after = re.split("[«»]", line)
    for size in range(1, len(secret + after) + 1):
        (output := Output()).feed(f"{'x ' * 50}\r{before}{(secret + after)[:size]}".encode())
        mask = partial(Gate(gate.folder).mask_output, command="", is_open=True)
        shown = output.printed(is_open=True).text(mask).removesuffix("\n")
        assert before.startswith(shown) or shown.startswith(f"{before}[secret:")


@pytest.mark.parametrize("line", ["test_pass.py ..F.s", "Fetching: 45%", "Don't drop 'a b'? "])
def test_progress_and_questions_show_before_their_line_ends(gate, line):
    assert gate.mask_output(line, "", is_open=True) == line


async def test_a_long_output_is_reported_by_its_end_and_a_stop_keeps_all_but_half_a_secret(gate):
    seen, secret = [], "q7Lx92mKz04Pw"
    command = (
        f"seq 50000; echo password={secret}; seq 50000; until test -e go; do sleep 0.01; done; "
        f"printf 'again {secret} ghp_Zx8'; sleep 600"
    )
    task = asyncio.create_task(run(command, gate, lambda output: seen.append(output.text)))
    await until(lambda: seen and "\n50000\n[no exit" in seen[-1])
    (gate.folder / "go").touch()
    await until(lambda: "again [secret:" in seen[-1])
    assert max(map(len, seen)) < 21_000
    task.cancel()
    await asyncio.wait([task])
    assert seen[-1].count("\n25000\n") == 2 and not re.search(f"{secret}|Zx8", repr(seen))


async def test_git_waits_for_no_editor(gate, monkeypatch):
    monkeypatch.setenv("EDITOR", "sleep 600;")
    setup = (
        "git init -q -b main; git config user.name T; git config user.email t@example.invalid; "
        "echo 1 > a; git add a; git commit -qm base; git checkout -qb side; echo 2 > a; "
        "git commit -qam side; git checkout -q main; echo 3 > a; git commit -qam main; "
        "git checkout -q side; git rebase main; echo 4 > a; git add a; "
        "git config core.editor 'sleep 600;'; git config sequence.editor 'sleep 600;'"
    )
    subprocess.run(setup, shell=True, cwd=gate.folder, check=True, capture_output=True)
    text = (
        await run("git rebase --continue && git rebase -i main && git log --format=%s", gate)
    ).text
    assert text.endswith("side\nmain\nbase\n[exit status 0]")


async def test_git_waits_for_no_password(gate, tmp_path, monkeypatch):
    (tmp_path / "ask").write_text("#!/bin/sh\necho asked\n")
    (tmp_path / "ask").chmod(0o700)
    monkeypatch.setenv("GIT_ASKPASS", str(tmp_path / "ask"))
    command = "echo url=https://example.invalid | git -c credential.helper= credential fill"
    assert (await run(command, gate)).text.endswith("[exit status 128]")


async def test_a_job_lives_and_may_print_until_the_app_ends(gate, tmp_path):
    job = f"until test -e go; do sleep 0.01; done; seq 100000 && {SLEEPER}"
    text = (await run(f"({job}) & echo hi", gate)).text
    assert text.startswith("hi\n[Still running in the background") and text.endswith("status 0]")
    await run("touch go", gate)
    process = await sleeper(tmp_path)
    assert not is_gone(process)
    end_jobs()
    assert is_gone(process)


@pytest.mark.parametrize(
    "command",
    [
        f"{SLEEPER} & wait",
        f"trap '' TERM; {SLEEPER}",
        f'({sys.executable} -c "import os, sys; os.setpgid(0, 0); os.execvp(sys.argv[1], '
        f'sys.argv[1:])" {SLEEPER} &); sleep 600',
        f'{sys.executable} -c "import os, sys; os.setsid(); os.execvp(sys.argv[1], '
        f'sys.argv[1:])" {SLEEPER} & wait',
    ],
    ids=["job", "deaf", "own-group", "own-session"],
)
async def test_stopping_ends_all_that_it_started(gate, tmp_path, command):
    task = asyncio.create_task(run(command, gate))
    process = await sleeper(tmp_path)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert is_gone(process)


async def test_stopping_it_as_it_starts_leaves_nothing(gate, tmp_path):
    os.mkfifo(tmp_path / "alive")
    task = asyncio.create_task(run("(sleep 20; echo survived) > alive & wait", gate))
    await asyncio.sleep(0)
    task.cancel()
    await asyncio.wait([task])
    with open(os.open(tmp_path / "alive", os.O_RDONLY | os.O_NONBLOCK), "rb") as alive:
        assert task.cancelled() and alive.read() == b""


@pytest.mark.parametrize(
    "commands", [[SLEEPER], [f"nohup {SLEEPER} > log 2>&1 &", "touch next; sleep 600"]]
)
async def test_nothing_outlives_a_killed_foldchat(ready, tmp_path, commands):
    ready.queue(*(tool_reply(tool_call("run_command", command=each)) for each in commands))
    with Terminal([*FOLDCHAT, "ask", "--tools", "edit", "--yes", "go"], cwd=tmp_path):
        process = await sleeper(tmp_path)
        await until(lambda: len(commands) == 1 or (tmp_path / "next").exists())
        assert not is_gone(process)
    await until(lambda: is_gone(process))


async def test_esc_keeps_what_a_step_had_printed(ready, tmp_path):
    command = f'echo "FAILED case_$((6*7))"; {SLEEPER}'
    ready.queue(tool_reply(tool_call("run_command", command=command)))
    async with running(folder=tmp_path) as ui:
        await ui.do("/tools edit")
        await ui.enter("Run the tests")
        await ui.opens("RunApproval")
        await until(lambda: ui.app.screen.is_ready)
        await ui.press("y")
        await sleeper(tmp_path)
        await ui.press("escape")
        await until(lambda: not ui.main.sender.is_busy)
        assert ui.chat.messages[-1].parts[-1].outcome == "stopped"
        await ui.press("ctrl+u")
        await ui.say("What failed?", ready, "That one.")
    assert "FAILED case_42" in str(ready.requests[-1].json)


async def test_esc_keeps_what_a_lone_command_had_printed(ready, tmp_path):
    async with running(folder=tmp_path) as ui:
        await ui.enter('!echo "case_$((6*7))"; sleep 600')
        await ui.sees("case_42")
        await ui.press("escape")
        await ui.sees("case_42", "was stopped", "[exit status 143]")
