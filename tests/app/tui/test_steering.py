"""Writing to the model while its run goes on."""

import threading
from contextlib import asynccontextmanager

import pytest

from foldchat.folding.log.chat import Chat
from tests.support.core import configure, until
from tests.support.screen import running
from tests.support.server import reply, status, tool_call, tool_reply
from tests.support.talk import noted
from tests.support.validity import results

SLOW = tool_call("run_command", command="echo $((6000+42)); until [ -e go ]; do sleep .02; done")
EDIT = tool_call("edit_file", path="a.py", old="x = 1", new="x = 2")
READ = tool_call("read_file", path="a.py")
KEY = "ghp_" + "Zx81kQ0pLm3N" * 3


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "project").mkdir()
    (folder / "a.py").write_text("x = 1\n")
    return folder


@pytest.fixture
def mid_run(ready, project):
    """The app, while the first command of its first step runs. `ui.go()` lets that end."""

    @asynccontextmanager
    async def start(*replies, calls=()):
        ready.queue(tool_reply(SLOW, *calls), *replies)
        async with running(folder=project) as ui:
            await ui.do("/tools edit")
            ui.main.session.allow("command")
            ui.go = (project / "go").touch
            await ui.enter("Set x to 2 in the parser")
            await ui.sees("6042")
            yield ui
        for request in ready.requests:
            results(request)

    return start


async def ended(ui):
    await until(lambda: not ui.main.sender.is_busy)


def said(ui):
    return [(m.text, m.steers) for m in ui.chat.messages if m.role == "user"][1:]


@pytest.mark.parametrize("protocol", ["openai", "anthropic", "ollama", "responses"])
async def test_messages_follow_the_steps_results_and_no_further_change_begins(
    mid_run, ready, home, project, protocol
):
    configure(home, ready, "window = 32000", f'free = true\nprotocol = "{protocol}"')
    async with mid_run(reply("Understood."), calls=[EDIT, READ]) as ui:
        ui.main.session.allow("edit")
        await ui.type("Stop, wrong file\rUse b.py\r")
        await ui.sees("waiting 1  Stop, wrong file", "waiting 2  Use b.py")
        ui.go()
        await ui.sees("Understood.", "stopped by your message")
        assert "waiting 1" not in ui.text and (project / "a.py").read_text() == "x = 1\n"
        ran, held, read = results(ready.requests[1])
        assert "exit status 0" in ran and held.startswith("Not run") and "x = 1" in read
        body = ready.requests[1].body
        assert body.index(b"Not run") < body.index(b"Stop, wrong file\\n\\nUse b.py")


async def test_it_stays_in_the_runs_task_and_outlasts_a_fold(mid_run, ready, home, project):
    configure(home, ready, "window = 8000")
    for number in range(8):
        (project / f"{number}.txt").write_text(f"{number} a b c d e f g h\n" * 80)
    reads = (tool_reply(tool_call("read_file", path=f"{number}.txt")) for number in range(8))
    async with mid_run(*reads, reply("Done.")) as ui:
        await ui.enter("New topic: what is the capital of Peru?")
        ui.go()
        await ui.sees("Done.")
        await ended(ui)
        chat = Chat(ui.main.session.file.load())
        assert set(chat.tasks.of_messages) == {1} and "Peru" not in chat.tasks[1].title
        assert [exchange.request.id for exchange in chat.messages.exchanges()] == [1]
        assert {1, 3} <= chat.folds.live.keys() and 4 not in chat.folds.live


async def test_closing_it_withholds_the_note_that_may_quote_it(mid_run):
    async with mid_run(reply(noted("Done.", "Parser", "used b.py"))) as ui:
        await ui.enter("Use b.py")
        ui.go()
        await ended(ui)
        assert ui.chat.has_note(4)
        await ui.do("/close m3")
        assert not ui.chat.has_note(4)


async def test_if_the_run_ends_first_it_is_the_next_message(mid_run):
    last_word = threading.Event()
    async with mid_run(reply("All done now.", held=last_word), reply("Lima.")) as ui:
        ui.go()
        await ui.sees("All done")
        await ui.enter("Capital of Peru?")
        await ui.sees("takes it back")
        last_word.set()
        await ui.sees("Lima.")
        assert said(ui) == [("Capital of Peru?", False)]


async def test_up_takes_a_waiting_message_back(mid_run, ready):
    async with mid_run(reply("Done.")) as ui:
        await ui.type("keep this\rnot this\r")
        await ui.sees("not this", "↑ takes it back")
        await ui.press("up")
        assert ui.main.composer.text == "not this"
        ui.go()
        await ended(ui)
        assert said(ui) == [("keep this", True)] and b"not this" not in ready.requests[-1].body


async def test_a_waiting_message_is_in_the_stored_draft_and_esc_gives_it_back(mid_run, ready):
    async with mid_run() as ui:
        await ui.enter("Use b.py")
        await until(lambda: ui.main.session.file.draft().text == "Use b.py")
        await ui.press("escape")
        await ended(ui)
        assert ui.main.composer.text == "Use b.py" and len(ready.requests) == 1
        assert "takes it back" not in ui.text


async def test_after_an_error_it_comes_back_and_is_not_stored_twice(mid_run):
    async with mid_run(status(401, "no"), reply("Fine.")) as ui:
        await ui.enter("Use b.py")
        ui.go()
        await ended(ui)
        assert ui.main.composer.text == "Use b.py"
        await ui.press("enter")
        await ui.sees("Fine.")
        assert said(ui) == [("Use b.py", True)]


async def test_it_is_reviewed_even_if_it_was_still_being_typed(mid_run, ready):
    async with mid_run() as ui:
        await ui.enter("/review on")
        await ui.sees("review on")
        await ui.type("Use b.py")
        ui.go()
        await ui.sees("waits for your review")
        await ui.press("enter")
        await ui.opens("Inspector")
        await ui.sees("Your message goes with")
        await ui.press("escape")
        await ended(ui)
        assert ui.main.composer.text == "Use b.py" and len(ready.requests) == 1 and not said(ui)


async def test_what_it_attaches_passes_the_gate(mid_run, ready, project):
    (project / "b.py").write_text(f'token = "{KEY}"\nwalrus = 1\n')
    async with mid_run(reply("Seen.")) as ui:
        await ui.type("!expr 7000 + 42\rSee @b.py too\r")
        ui.go()
        await ui.sees("Seen.")
        body = ready.requests[1].body
        assert b"walrus" in body and b"7042" in body and KEY.encode() not in body


async def test_a_message_for_a_new_task_waits_for_the_runs_end(mid_run):
    async with mid_run(reply("Done."), reply("Lima.")) as ui:
        await ui.do("/new Peru")
        await ui.enter("Its capital?")
        ui.go()
        await ui.sees("Done.", "Lima.")
        assert said(ui) == [("Its capital?", False)] and ui.chat.task_of(4) == 2


async def test_a_message_typed_at_a_question_withdraws_it(mid_run, project):
    async with mid_run(reply("Understood."), calls=[EDIT]) as ui:
        ui.go()
        await ui.sees("Make this edit?")
        await until(lambda: ui.app.screen.is_ready)
        await ui.enter("yes but not a.py")
        await ui.sees("Understood.")
        assert ui.top == "ChatScreen" and (project / "a.py").read_text() == "x = 1\n"
        assert said(ui) == [("yes but not a.py", True)]


async def test_a_no_with_a_reason_holds_back_the_rest_of_the_step(ready, project):
    commit = tool_call("run_command", command="touch committed")
    ready.queue(tool_reply(EDIT, commit, READ), reply("Sorry."))
    async with running(folder=project) as ui:
        await ui.do("/tools edit")
        ui.main.session.allow("command")
        await ui.enter("Set x to 2")
        await ui.opens("RunApproval")
        await until(lambda: ui.app.screen.is_ready)
        await ui.press("r")
        await ui.opens("Prompt")
        await ui.enter("wrong file")
        await ui.sees("Sorry.")
        outcomes = [part.outcome for part in ui.chat.message(2).parts[1:]]
        assert outcomes == ["declined", "stopped", ""] and not (project / "committed").exists()
