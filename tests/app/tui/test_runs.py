"""Whole runs in the app: real keys, real tools in a folder of the test's own, and real HTTP."""

import json
from contextlib import asynccontextmanager

import pytest

from foldchat.app.replay.history import History, script_for
from foldchat.app.session.forking import fork
from foldchat.app.transfer.exporting import exported
from foldchat.app.transfer.importers import read_chats
from foldchat.app.transfer.importing import log_of
from foldchat.folding.library.replay import Player
from foldchat.folding.log.chat import Chat
from foldchat.folding.log.events import Action, Cut, Part, Shortened, ToolCall
from foldchat.widgets.plain.steps import name_of
from tests.support.core import until
from tests.support.screen import running
from tests.support.server import reply, tool_call, tool_reply

READ = tool_reply(tool_call("read_file", path="a.py"), text="Let me look.")
LIST = tool_reply(tool_call("list_files", pattern="*.py"))


def edit(old="x = 1", new="x = 2"):
    return tool_reply(tool_call("edit_file", path="a.py", old=old, new=new))


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "project" / "a.py"
    path.parent.mkdir()
    path.write_text("x = 1\nneedle = 0\n")
    return path


@pytest.fixture
def working(ready, source):
    @asynccontextmanager
    async def start(*replies, size=(120, 40)):
        ready.queue(*replies)
        async with running(folder=source.parent, size=size) as ui:
            await ui.do("/tools edit")
            yield ui

    return start


async def answer(ui, question, key):
    await ui.sees(question)
    dialog = ui.app.screen
    await until(lambda: dialog.is_ready)
    await ui.press(key)
    await until(lambda: ui.app.screen is not dialog)


def sent(server):
    return json.loads(server.requests[-1].body)


async def test_a_run_reads_as_one_reply_and_its_steps_open(working, source):
    async with working(READ, LIST, edit(), reply("All done.")) as ui:
        await ui.enter("Set x to 2")
        await ui.sees("Make this edit?", "Let me look.", "stops the run · 2 steps so far")
        assert "x = 1" in source.read_text()
        await answer(ui, "Make this edit?", "y")
        await ui.sees("All done.", "✓ m2.1 read a.py · 2 lines", "m2.1 ✓ read", "-x = 1", "+x = 2")
        assert "x = 2" in source.read_text()
        assert ui.text.count("model m") == 1 and "needle" not in ui.text
        await ui.click("✓ m2.1 read")
        await ui.sees('read_file {"path": "a.py"}', "result · ")
        assert "needle = 0" in ui.text


async def test_a_low_screen_gives_a_question_its_rows_and_counts_the_questions(working, source):
    long = "".join(f"line{n} = {n}\n" for n in range(40))
    write = tool_call("write_file", path="b.py", content=long)
    calls = tool_call("run_command", command="true"), tool_call("list_files", pattern="*"), write
    async with working(tool_reply(*calls), size=(80, 24)) as ui:
        await ui.enter("Go")
        await ui.sees("Run this command? 1 of 2", "waiting for your answer…")
        await until(lambda: "Write a message" not in ui.text and ui.text.count("╭") == 1)
        await answer(ui, "Run this command?", "y")
        await ui.sees("Make this edit? 2 of 2", "+line11 = 11", "Stop the run")


async def test_the_models_own_edit_does_not_make_an_attachment_stale(working, source, ready):
    async with working(edit(), reply("Done."), reply("I see.")) as ui:
        await ui.enter("Set x to 2 in @a.py please")
        await answer(ui, "Make this edit?", "y")
        await ui.sees("Done.")
        assert "stale" not in json.dumps(sent(ready)) and not ui.main.session.disk.changes(ui.chat)
        source.write_text("x = 3\n")
        await ui.enter("And now?")
        await ui.sees("I see.")
        assert json.dumps(sent(ready)).count("a.py changed on disk") == 1


async def test_a_long_command_is_shown_by_its_start(working):
    command = f"echo checking {'everything ' * 8}&& test -d /usr/bin"
    run = tool_reply(tool_call("run_command", command=command))
    async with working(run, reply("Done.")) as ui:
        await ui.enter("Go")
        await answer(ui, "Run this command?", "y")
        await ui.sees("Done.", "✓ m2.1 echo checking everything", "m2.1 ✓ echo checking")
        assert "/bin" not in ui.text


async def test_the_tree_follows_a_long_run_and_opens_to_all_of_it(working):
    reads = [tool_call("read_file", path="a.py", start_line=1, end_line=n + 1) for n in range(30)]
    async with working(tool_reply(*reads), reply("Done.")) as ui:
        await ui.enter("Read on")
        await ui.sees("Done.", "● t1", "earlier rows", "m2.30 ✓ read a.py")
        assert len(ui.main.panes.tasks.keys) <= ui.main.panes.tasks.size.height
        await ui.press("ctrl+t", "enter")
        await ui.sees("m2.1 ✓ read a.py")
        assert "earlier rows" not in ui.text


@pytest.mark.parametrize(("size", "earlier"), [((80, 24), 0), ((120, 36), 0), ((80, 24), 10)])
async def test_a_steps_text_and_then_its_wait_show_above_the_question(working, size, earlier):
    step = tool_reply(tool_call("run_command", command="true"), text="Now the tests.")
    async with working(*[READ] * earlier, step, size=size) as ui:
        await ui.enter("Go")
        await ui.sees("Run this command?", "Now the tests.", "waiting for your answer…")
        assert ui.text.index("Now the tests.") < ui.text.index("waiting for your answer…")


async def test_a_step_is_pinned_closed_and_restored_by_id_key_and_mouse(working, ready):
    async with working(READ, reply("Seen."), reply("Fine.")) as ui:
        await ui.say("Read it")
        await ui.do("/pin m2.1")
        await ui.sees("2 lines · ★ pinned")
        ui.main.panes.transcript.focus()
        ui.main.panes.reveal("m2.1")
        await ui.press("c")
        await ui.sees("2 lines · ✕ closed")
        await ui.press("escape")
        await ui.say("And now?")
        assert b"needle" not in ready.requests[-1].body
        await ui.click("✓ m2.1 read", button=3)
        await ui.opens("Picker")
        await ui.enter("restore")
        await ui.sees("2 lines · ↺ restored")


async def test_a_shortened_result_says_so_and_shows_what_is_sent(working):
    async with working(READ, reply("Seen.")) as ui:
        await ui.say("Read it")
        cut = Cut(0, len(ui.chat.message(2).parts[1].text), "[old]")
        ui.main.session.record(Action((Shortened(2, 1, (cut,)),)))
        ui.main.show()
        await ui.click("shortened")
        await ui.sees("needle = 0", "sent instead", "[old]")


async def test_a_reason_for_a_no_reaches_the_model(working, ready, source):
    async with working(edit(), reply("Left alone.")) as ui:
        await ui.enter("Set x to 2")
        await answer(ui, "Make this edit?", "r")
        await ui.opens("Prompt")
        await ui.enter("x must stay odd")
        await ui.sees("Left alone.", "⊘ m2.1")
        assert "x must stay odd" in sent(ready)["messages"][-1]["content"]
        assert "x = 1" in source.read_text() and "+x = 2" not in ui.text


async def test_always_covers_one_kind_until_tools_are_set_again(working, source):
    command = tool_reply(tool_call("run_command", command="echo hi; exit 3"))
    async with working(
        edit(), edit("x = 2", "x = 3"), command, reply("Over."), edit("x = 3", "x = 4")
    ) as ui:
        await ui.enter("Count up")
        await answer(ui, "Make this edit?", "a")
        await answer(ui, "Run this command?", "y")
        await ui.sees("Over.", "! m4.1 echo hi; exit 3 · exit 3", "edits allowed")
        assert "x = 3" in source.read_text()
        assert "edits" not in ui.chat.settings
        await ui.enter("/tools edit")
        await ui.sees("You will be asked")
        await ui.enter("Once more")
        await ui.sees("Make this edit?")
        assert "edits allowed" not in ui.text


async def test_esc_stops_the_run_and_a_message_goes_on_from_there(working, ready, source):
    async with working(READ, edit(), reply("As you wish.")) as ui:
        await ui.enter("Set x to 2")
        await answer(ui, "Stop the run", "escape")
        await ui.sees("■ m3.1", "The run stopped at m3")
        assert "x = 1" in source.read_text() and len(ready.requests) == 2
        assert ui.main.composer.text == ""
        await ui.say("Leave it")
        await ui.sees("As you wish.")
        roles = [message["role"] for message in sent(ready)["messages"]]
        assert roles.count("tool") == 2 and roles[-1] == "user"


@pytest.mark.parametrize(
    ("key", "seen", "calls"), [("y", "At last.", 26), ("n", "run stopped", 25)]
)
async def test_a_long_run_offers_to_go_on(working, ready, key, seen, calls):
    async with working(*[READ] * 25, reply("At last.")) as ui:
        await ui.enter("Keep looking")
        await answer(ui, "has taken 25 steps", key)
        await ui.sees(seen)
        assert len(ready.requests) == calls


async def test_review_stops_before_every_call_and_shows_tools_calls_and_results(working, ready):
    async with working(READ, reply("Seen.")) as ui:
        await ui.enter("/review on")
        await ui.sees("review on")
        await ui.enter("Read it")
        await ui.sees("Review", "search_files")
        await ui.press("enter")
        await ui.sees("results of step 1", 'read_file {"path": "a.py"}', "result · call_", "needle")
        body = ui.app.screen.page.body
        assert len(ready.requests) == 1
        await ui.press("enter")
        await ui.sees("Seen.")
        assert ready.requests[-1].body == body


async def test_a_project_offers_tools_and_the_picker_sets_them(ready, source):
    (source.parent / "pyproject.toml").touch()
    async with running(folder=source.parent) as ui:
        await ui.sees("This folder is a project", "tools off")
        await ui.click("/tools")
        await ui.sees("misses the cache", "once you agree")
        await ui.press("down", "enter")
        await ui.sees("tools read")
        await until(lambda: "This folder is a project" not in ui.text)
        await ui.say("Hello", ready, "Hi.")
        assert "edit_file" not in [tool["function"]["name"] for tool in sent(ready)["tools"]]


async def test_search_statistics_and_the_timeline_carry_steps(working):
    async with working(READ, LIST, reply("Seen.")) as ui:
        await ui.say("Read it")
        assert [hit.message for hit in ui.main.session.services.chats.search("needle")] == [2]
        await ui.enter("/find *.py")
        await ui.sees("m3.1 step")
        await ui.press("enter")
        await ui.sees('list_files {"pattern": "*.py"}', "result · ")
        await ui.enter("/stats")
        await ui.sees("2 (read_file 1, list_files 1)")
        await ui.press("escape", "ctrl+l")
        await ui.sees("request 3 of 3", "✓ m3.1")
        await ui.press("p")
        await ui.opens("Picker")
        await ui.enter("full")
        await ui.sees("request 3 of 3 · full", "✓ m3.1")


async def test_exports_forks_and_replays_carry_steps(working, tmp_path):
    async with working(READ, edit(), reply("Done.")) as ui:
        await ui.enter("Set x to 2")
        await answer(ui, "Make this edit?", "y")
        await ui.sees("Done.")
        await ui.main.sender.finished()
        chat, setup = ui.chat, ui.main.session.setup
        text = exported("T", chat, "md")
        assert "**Step (m2.1)** read a.py" in text and "needle = 0" in text and "```diff" in text
        (path := tmp_path / "chat.json").write_text(exported("T", chat, "json"))
        [recorded] = read_chats(path).chats
        steps = [(p.call, p.text, p.diff) for m in chat.messages for p in m.parts]
        imported = Chat(log_of(recorded, setup)).messages
        assert [(p.call, p.text, p.diff) for m in imported for p in m.parts] == steps
        forked = Chat(fork(chat, 3)[0])
        assert forked.messages == chat.messages[:3] and forked.settings["tools"] == "edit"

        player = Player(Chat(), setup)
        list(player.play(script_for(chat.messages, setup)))
        assert [m.parts for m in player.chat.messages] == [m.parts for m in chat.messages]
        for log in (chat.log, player.chat.log, fork(chat, 4)[0]):
            history = History(log)
            assert [len(history.at(m.end).messages) for m in history.moments()] == [1, 2, 3]


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ('{"timeout": 5, "note": "x", "command": "ls\\n-l"}', "Bash ls -l"),
        ('{"command": "\\ud83d\\u001b"}', "Bash ?␛"),
        ('{"broken', 'Bash {"broken'),
        ("{}", "Bash"),
    ],
)
def test_a_step_with_no_summary_is_named_by_its_call(arguments, name):
    assert name_of(Part("", kind="tool", call=ToolCall("1", "Bash", arguments))) == name
