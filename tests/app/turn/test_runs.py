"""Whole runs of tool calls, against the loopback server."""

import asyncio
import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from foldchat.app.session.forking import fork
from foldchat.app.turn.pipeline import Turn
from foldchat.app.workspace.gate.approval import Answer
from foldchat.folding.log.chat import Chat
from foldchat.folding.planning import manual
from tests.support.core import FOLDCHAT, Watcher, configure, fold_task, prose, say, stored, until
from tests.support.server import overflow, reply, stall, tokens, tool_call, tool_reply
from tests.support.validity import results

READ = tool_call("read_file", path="a.py")
EDIT = tool_call("edit_file", path="a.py", old="x = 1", new="x = 2")
TALLY = tool_call("run_command", command="echo ran >> tally")
SLEEP = tool_call("run_command", command="echo $$ > pid.new; mv pid.new pid; exec sleep 30")


class User(Watcher):
    """Gives these answers in turn, and then says yes."""

    def __init__(self, *answers, goes_on=False):
        super().__init__()
        self.answers, self.goes_on = list(answers), goes_on
        self.questions, self.offers, self.warnings = [], [], []

    async def approve(self, question):
        self.questions.append(question)
        return self.answers.pop(0) if self.answers else Answer("yes")

    async def go_on(self, steps):
        self.offers.append(steps)
        return self.goes_on

    def warn(self, text):
        self.warnings.append(text)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / "a.py").write_text("x = 1\n")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture(autouse=True)
def every_request_is_valid(server):
    yield
    for request in server.requests:
        results(request)


@pytest.fixture(params=["openai", "anthropic", "ollama", "responses"])
def in_each_protocol(request, open_session, home, server):
    configure(home, server, "window = 32000", f'free = true\nprotocol = "{request.param}"')


each_protocol = pytest.mark.usefixtures("in_each_protocol")


def calls(chat):
    return [part for message in chat.messages for part in message.parts if part.call]


def last_results(server):
    return results(server.requests[-1])


@each_protocol
async def test_a_run_reads_edits_and_runs_and_each_request_is_reviewed(open_session, server):
    session, user = open_session(tools="edit"), User()
    server.queue(
        tool_reply(READ, tool_call("list_files", pattern="*"), text="Let me look.", chunk=3),
        tool_reply(EDIT, reasoning="It is off by one.", chunk=1),
        tool_reply(tool_call("run_command", command="cat a.py; exit 3")),
        reply("Fixed."),
    )
    assert (await say(session, "Fix a.py", user)).text == "Fixed."
    read, listed, _, ran = last_results(server)
    assert "x = 1" in read and "a.py" in listed and "x = 2" in ran and "3" in ran
    assert [question.kind for question in user.questions] == ["edit", "command"]
    assert [r.body for r in user.reviewed] == [r.body for r in server.requests]
    assert "Running: cat a.py; exit 3" in user.statuses
    chat = stored(session)
    assert chat.log == session.chat.log and len(chat.calls) == 4
    assert [len(message.parts) for message in chat.messages] == [1, 3, 2, 2, 1]
    assert all(part.tokens for part in calls(chat))


@each_protocol
async def test_bad_calls_get_a_result_and_the_run_goes_on(open_session, server):
    session = open_session(tools="edit")
    bad = [
        tool_call("read_file", '{"path": "a.p'),
        tool_call("read_file", "[1]"),
        tool_call("fly", to="the moon"),
        tool_call("edit_file", path="a.py", old="absent", new=""),
    ]
    server.queue(tool_reply(*bad, EDIT, chunk=4), reply("Sorry."))
    assert (await say(session, "Go", User(Answer("no", "keep it at one")))).text == "Sorry."
    assert [part.outcome for part in calls(session.chat)] == ["failed"] * 4 + ["declined"]
    assert all(last_results(server)) and "keep it at one" in last_results(server)[-1]
    assert Path("a.py").read_text() == "x = 1\n"


@each_protocol
async def test_no_path_leaves_the_folder(open_session, server, project):
    outside = project.parent / "outside.txt"
    outside.write_text("walrus\n")
    (project / "link.txt").symlink_to(outside)
    paths = ["../outside.txt", "link.txt", str(outside)]
    reads = [tool_call("read_file", path=path) for path in paths]
    edits = [tool_call("edit_file", path=path, old="wal", new="") for path in paths]
    server.queue(tool_reply(*reads, *edits), tool_reply(tool_call("search_files", pattern="wal")))
    session = open_session(tools="edit")
    await say(session, "Go", User())
    assert all(part.outcome for part in calls(session.chat)[:6])
    assert b"walrus" not in server.requests[-1].body and outside.read_text() == "walrus\n"


@each_protocol
async def test_esc_kills_a_command_and_every_call_has_a_result(open_session, server):
    session = open_session(tools="edit")
    server.queue(tool_reply(READ, SLEEP, TALLY))
    turn = asyncio.create_task(say(session, "Go", User()))
    await until(Path("pid").exists)
    turn.cancel()
    await asyncio.wait([turn])
    with pytest.raises(ProcessLookupError):
        os.kill(int(Path("pid").read_text()), 0)
    assert [part.outcome for part in calls(stored(session))] == ["", "stopped", "stopped"]
    await say(session, "continue", User())
    read, slept, skipped = last_results(server)
    assert "x = 1" in read and "while this call was running" in slept and "Not run" in skipped
    assert not Path("tally").exists() and len(session.chat.calls) == 2


async def test_esc_at_a_question_runs_nothing_and_says_so(open_session, server):
    class Undecided(User):
        async def approve(self, question):
            self.questions.append(question)
            await asyncio.Event().wait()

    session, user = open_session(tools="edit"), Undecided()
    server.queue(tool_reply(EDIT))
    turn = asyncio.create_task(say(session, "Go", user))
    await until(lambda: user.questions)
    [if_killed] = calls(stored(session))
    turn.cancel()
    await asyncio.wait([turn])
    assert [part.text for part in calls(stored(session))] == [if_killed.text]
    assert "Not run" in if_killed.text and Path("a.py").read_text() == "x = 1\n"


async def test_esc_between_steps_keeps_them_and_retry_goes_on_from_there(open_session, server):
    session = open_session(tools="edit")
    server.queue(tool_reply(TALLY), stall())
    turn = asyncio.create_task(say(session, "Go", User()))
    await until(lambda: len(server.requests) == 2)
    turn.cancel()
    await asyncio.wait([turn])
    assert (await Turn(session, User()).again()).text == "ok"
    assert server.requests[-1].body == server.requests[-2].body
    assert Path("tally").read_text() == "ran\n"


@each_protocol
async def test_a_kill_in_a_step_is_charged_and_repeats_nothing(open_session, server):
    server.queue(tool_reply(TALLY, SLEEP, EDIT, text="Starting.", usage=tokens(900, 40)))
    command = [*FOLDCHAT, "ask", "--chat", "work", "--tools", "edit", "--yes", "Go"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as process:
        try:
            await until(Path("pid").exists)
        finally:
            process.kill()
    with suppress(ProcessLookupError, ValueError):  # it may have been ended already
        os.kill(int(Path("pid").read_text()), signal.SIGKILL)
    session, user = open_session(), User()
    assert [(call.input, call.output) for call in session.chat.calls] == [(900, 40)]
    assert Chat(fork(session.chat, 2)[0]).messages == session.chat.messages
    await say(session, "continue", user)
    _, unknown, skipped = last_results(server)
    assert "may or may not have run" in unknown and "Not run" in skipped
    assert Path("tally").read_text() == "ran\n" and not user.questions
    assert stored(session).log == session.chat.log and len(session.chat.messages) == 4


@each_protocol
async def test_a_turn_stops_after_25_steps_and_can_be_continued(open_session, server):
    session, user = open_session(tools="read"), User()
    server.default = tool_reply(READ)
    await say(session, "Go", user)
    assert len(server.requests) == 25 and user.offers == [25] and "continue" in user.warnings[-1]
    server.queue(reply("Done."))
    assert (await say(session, "continue")).text == "Done."


async def test_a_run_goes_on_past_its_limit_if_the_user_agrees(open_session, server):
    session, user = open_session(tools="read"), User(goes_on=True)
    server.queue(*[tool_reply(READ)] * 27, reply("Done."))
    assert (await say(session, "Go", user)).text == "Done." and user.offers == [25]


async def test_always_holds_for_one_kind_in_this_folder_and_this_run(open_session, server, project):
    async def asked(session, *answers):
        user = User(*answers)
        server.queue(tool_reply(TALLY, TALLY), reply("ok"))
        await say(session, "Go", user)
        return len(user.questions)

    session = open_session(tools="edit")
    assert await asked(session, Answer("always")) == 1
    assert await asked(session) == 0 and session.allowed == ["command"]
    session.services.folder = project.parent
    assert await asked(session) == 2
    assert await asked(open_session()) == 2


async def test_a_secret_is_asked_about_every_time(open_session, server):
    Path(".env").write_text("PASSWORD=walrus\n")
    secret, user = tool_call("read_file", path=".env"), User(Answer("always"), Answer("no"))
    session = open_session(tools="edit")
    server.queue(tool_reply(secret, secret))
    await say(session, "Go", user)
    assert ["walrus" in text for text in last_results(server)] == [True, False]


async def test_a_chat_keeps_the_level_that_it_began_with(open_session, home, server):
    await say(open_session("plain"), "Hello")
    configure(home, server, 'tools = "read"')
    await say(open_session("reading"), "Hello")
    configure(home, server, 'tools = "edit"')
    assert [open_session(name).tools for name in ("plain", "reading", "new")] == [
        "off", "read", "edit"
    ]  # fmt: skip
    assert open_session("reading", tools="off").setup.tools == ()


@pytest.mark.parametrize("level", ["off", "read"])
async def test_a_call_above_the_level_is_not_made(open_session, server, level):
    session = open_session(tools=level)
    server.queue(tool_reply(EDIT, TALLY))
    await say(session, "Go", User())
    assert [part.outcome for part in calls(session.chat)] == ["failed", "failed"]
    assert Path("a.py").read_text() == "x = 1\n" and not Path("tally").exists()


@each_protocol
async def test_retry_replaces_the_answer_and_keeps_the_steps(open_session, server):
    session = open_session(tools="edit")
    server.queue(tool_reply(TALLY), reply("First."), reply("Second."))
    await say(session, "Go", User(Answer("always")))
    assert (await Turn(session, User()).again()).text == "Second."
    assert server.requests[-1].body == server.requests[-2].body
    assert Path("tally").read_text() == "ran\n"


@each_protocol
@pytest.mark.parametrize("closed", ["m2", "m2.1"])
async def test_a_step_that_is_closed_in_review_is_not_sent(open_session, server, closed):
    session = open_session(tools="read")

    class Closer(User):
        async def review(self, planner, why):
            if len(session.chat.messages) == 2:
                session.do(manual.close(session.chat, closed, session.setup))
            return planner()

    server.queue(tool_reply(READ, text="Let me look."))
    await say(session, "Go", Closer())
    assert len(server.requests) == 2 and b"x = 1" not in server.requests[-1].body


async def test_recalled_text_is_withheld_once_its_source_is_closed(open_session, server):
    session = open_session(tools="read")
    buried = f"{prose('early')} We meet the walrus at noon. {prose('late')}"
    await fold_task(session, server, "Plan the day", buried)
    server.queue(tool_reply(tool_call("recall", query="m2")), reply("At noon."))
    await say(session, "Go on")
    assert "walrus" in last_results(server)[0]
    session.do(manual.pin(session.chat, "m4.1"))
    session.do(manual.close(session.chat, "m2", session.setup))
    server.queue(tool_reply(tool_call("recall", query="m2 m4 walrus")))
    await say(session, "Again")
    assert b"meet the walrus" not in server.requests[-1].body
    assert "closed" in last_results(server)[-1]
    session.do(manual.restore(session.chat, "m2"))
    assert not session.chat.is_closed(4, 1)


async def test_steps_are_no_strike_against_notes_and_hide_their_lines(open_session, server):
    session, user = open_session(tools="read"), User()
    early = tool_reply(READ, text="Looking.\n<!-- task: Too early | open | x -->", chunk=2)
    last = reply("Done.\n<!-- task: Read the file | done | It sets x. -->")
    server.queue(early, *[tool_reply(READ)] * 4, last)
    await say(session, "Go", user)
    assert session.model.writes_notes and not user.warnings
    assert not any("<" in text for text in user.texts)
    assert [task.title for task in session.chat.tasks.values()] == ["Read the file"]


async def test_an_overflow_in_a_run_folds_and_goes_on(open_session, server):
    for number in range(6):
        Path(f"{number}.txt").write_text(prose(f"file{number}", 100).replace(". ", ".\n"))
    reads = [tool_reply(tool_call("read_file", path=f"{number}.txt")) for number in range(6)]
    session, user = open_session(tools="read"), User()
    server.queue(*reads[:5], overflow(6_000, 8_000), reads[5], reply("Done."))
    assert (await say(session, "Read them all", user)).text == "Done."
    assert len(calls(session.chat)) == 6 and user.reviewed[-1].call.estimate < 6_000
    assert b"Read them all" in server.requests[-1].body and "file5" in last_results(server)[-1]


async def test_signed_thinking_goes_back_through_a_run(open_session, home, server):
    configure(home, server, "window = 32000", 'free = true\nprotocol = "anthropic"')
    server.queue(tool_reply(READ, READ, reasoning="First"), tool_reply(READ, reasoning="Second"))
    await say(open_session(tools="read"), "Read it")
    replies = server.requests[-1].json["messages"][1::2]
    assert [each["content"][0]["thinking"] for each in replies] == ["First", "Second"]


async def test_a_kill_would_leave_what_a_command_has_printed(open_session, server):
    session = open_session(tools="edit")
    server.queue(tool_reply(READ, tool_call("run_command", command="echo $((6*7)); sleep 30")))
    turn = asyncio.create_task(say(session, "Go", User()))
    await until(lambda: any(part.text.startswith("42\n") for part in calls(stored(session))))
    read, ran = calls(stored(session))
    turn.cancel()
    await asyncio.wait([turn])
    assert read.text == "x = 1\n" and ran.outcome == "stopped" and "shut down" in ran.text
