"""/diff, /rewind, and what the model is told of changes on disk."""

import json
from itertools import pairwise

import pytest

from foldchat.app.transfer.log_check import checked_log
from foldchat.app.tui.screens.timeline import Turns
from foldchat.folding.log.codec import encode
from foldchat.widgets.views.panes import ChatPanes
from tests.support.core import until
from tests.support.screen import running
from tests.support.server import reply, stall, tool_call, tool_reply

TEXT = "".join(f"v{n} = {n}\n" for n in range(12))
READ = tool_call("read_file", path="io.py")
NOTE = "[io.py changed on disk after you saw it"


@pytest.fixture
def path(tmp_path):
    (tmp_path / "project").mkdir()
    (path := tmp_path / "project/io.py").write_text(TEXT)
    return path


def edit(old, new):
    return tool_call("edit_file", path="io.py", old=old, new=new)


async def turn(ui, server, text, *calls):
    """One step for each call. Gives the last one's result."""
    if ui.main.session.tools != "edit":
        await ui.do("/tools edit")
    ui.main.session.allow("edit")
    ui.main.session.allow("command")
    size = len(ui.chat.messages) + len(calls) + 2
    server.queue(*map(tool_reply, calls), reply("Done."))
    await ui.enter(text)
    await until(lambda: len(ui.chat.messages) == size and not ui.main.sender.is_busy)
    return ui.chat.messages[-2].parts[-1]


async def two_turns(ui, server):
    """The user's messages are m1 and m4."""
    await turn(ui, server, "first", edit("v1 = 1", "v1 = 100"))
    new = tool_call("write_file", path="new.py", content="made = True\n")
    command = tool_call("run_command", command="echo hi")
    await turn(ui, server, "second, see @io.py please", edit("v5 = 5", "v5 = 500"), new, command)


async def test_diff_shows_what_stands_and_only_that(ready, path):
    async with running(folder=path.parent, size=(80, 24)) as ui:
        await ui.enter("/diff")
        await ui.sees("No file has a change")
        await two_turns(ui, ready)
        await ui.do("/revert m2")
        path.write_text(path.read_text().replace("v10 = 10", "mine"))
        await ui.enter("/diff")
        await ui.sees("2 files, +2 −1", "new.py · +1 −0 · new", "echo hi · m7.1", "+v5 = 500")
        assert ui.text.index("+v5 = 500") < ui.text.index("echo hi")
        assert "mine" not in ui.text and "100" not in ui.text
        await ui.press("tab", "tab")
        await ui.sees("+made = True")


async def test_rewind_after_a_restart(ready, path):
    async with running(folder=path.parent) as ui:
        await two_turns(ui, ready)
    path.write_text(path.read_text() + "mine\n")
    async with running(folder=path.parent) as ui:
        for line, error in (("m5", "/rewind m4 goes back"), ("m99", "no m99"), ("t1", "t1")):
            await ui.enter(f"/rewind {line}")
            await ui.sees("✕", error)
        await ui.enter("/rewind")
        await ui.sees("Rewind to m4?", "cannot be undone", "echo hi", "new.py · +0 −1 · removed")
        await ui.press("y")
        await ui.sees("Put back 2 files", "a fork of work at m4")
        assert ui.main.composer.text == "second, see @io.py please"
        assert path.read_text() == TEXT.replace("v1 = 1\n", "v1 = 100\n") + "mine\n"
        assert len(ui.chat.messages) == 3 and not path.with_name("new.py").exists()
        assert ui.main.session.services.chosen_chat(None, latest=True) == "work-fork"
    async with running(folder=path.parent) as ui:
        assert ui.chat.reverted == {"m5.1", "m6.1"}
        assert checked_log(json.loads(encode(ui.chat.log))) == ui.chat.log


async def test_a_slow_start_and_a_replay_survive_a_file_that_changed_on_disk(
    ready, path, monkeypatch
):
    async with running(folder=path.parent) as ui:
        await ui.say("first", ready, "One.")
        await ui.say("second, see @io.py please", ready, "Two.")
    path.write_text("mine\n")
    release = ChatPanes.release

    async def after_a_look(panes):
        session = panes.screen.session
        await session.disk.look(session.chat)
        assert session.disk.changes(session.chat)
        await release(panes)

    monkeypatch.setattr(ChatPanes, "release", after_a_look)
    async with running(folder=path.parent) as ui:
        await ui.say("third", ready, "Three.")
        await ui.sees("Three.")
        assert ui.main.session.disk.changes(ui.chat)
        replayed = await Turns.replayed(ui.main.session, "balanced", lambda _: None)
        assert len(replayed.moments) == 3


async def test_rewind_does_nothing_if_it_cannot_do_all(ready, path):
    async with running(folder=path.parent) as ui:
        await two_turns(ui, ready)
        edited = path.read_text()
        await ui.enter("/rewind m1")
        await ui.opens("Rewinding")
        path.with_name("new.py").write_text("mine\n")
        await ui.press("y")
        await ui.sees("new.py changed since its diff was shown")
        await ui.enter("/rewind m1")
        await ui.sees("Nothing was rewound. new.py has changed")
        assert path.read_text() == edited and not ui.chat.reverted
        assert len(list(ui.main.session.services.chats.listed())) == 1
    async with running(folder=path.parent.rename(path.parent.with_name("moved"))) as ui:
        await ui.enter("/rewind m1")
        await ui.sees("io.py was edited in another folder")


async def test_rewind_waits_for_a_run_and_its_fork_knows_of_a_later_revert(ready, path):
    async with running(folder=path.parent) as ui:
        await two_turns(ui, ready)
        await ui.do("/revert m2")
        ready.queue(stall("Hm"))
        await ui.enter("third")
        await ui.sees("Hm")
        await ui.enter("/rewind m4")
        await ui.sees("A run is under way")
        await ui.press("escape")
        await until(lambda: not ui.main.sender.is_busy)
        await ui.enter("/rewind m4")
        await ui.opens("Rewinding")
        await ui.press("y")
        await ui.sees("a fork of work")
        assert ui.chat.reverted == {"m2.1"} and path.read_text() == TEXT


async def test_plain_rewind_takes_the_selected_row_and_undo_makes_the_edits_again(ready, path):
    async with running(folder=path.parent) as ui:
        await two_turns(ui, ready)
        await ui.say("more", ready, "`b.py`:\n```py\nb = 1\n```")
        await ui.enter("/apply")
        await ui.sees("Make this edit?")
        await until(lambda: ui.app.screen.is_ready)
        await ui.press("y")
        await ui.sees("Created b.py")
        edited = {each.name: each.read_text() for each in path.parent.iterdir()}
        ui.main.panes.reveal("m2")
        await ui.enter("/rewind")
        await ui.sees("Rewind to m1?", "3 files")
        await ui.press("y")
        await ui.sees("a fork of work")
        assert [each.read_text() for each in path.parent.iterdir()] == [TEXT]
    async with running(folder=path.parent) as ui:
        for _ in range(3):
            await ui.do("/undo")
        del edited["b.py"]
        assert {each.name: each.read_text() for each in path.parent.iterdir()} == edited


async def test_the_model_is_told_once_of_a_change_and_the_prompt_only_grows(ready, path):
    command = tool_call("run_command", command="echo more >> io.py")
    async with running(folder=path.parent) as ui:
        await turn(ui, ready, "look", READ, edit("v2 = 2", "v2 = 3"), command, READ)
        await turn(ui, ready, "and?")
    path.write_text("mine\n")
    async with running(folder=path.parent) as ui:
        await turn(ui, ready, "now?")
        await turn(ui, ready, "again?")
        assert checked_log(json.loads(encode(ui.chat.log))) == ui.chat.log
    sent = [request.json["messages"][1:] for request in ready.requests]
    assert [json.dumps(each).count(NOTE) for each in sent] == [0, 0, 0, 1, 1, 1, 2, 2]
    for before, after in pairwise(sent):
        assert after[: len(before)] == before


@pytest.mark.parametrize("first", [("see @io.py now",), ("look", READ)])
async def test_write_file_never_covers_a_change_that_the_model_has_not_read(ready, path, first):
    write = tool_call("write_file", path="io.py", content="all new\n")
    some = tool_call("read_file", path="io.py", start_line=1, end_line=2)
    async with running(folder=path.parent) as ui:
        await turn(ui, ready, *first)
        path.write_text(TEXT + "mine\n")
        result = await turn(ui, ready, "write", edit("v2 = 2", "v2 = 3"), some, write)
        assert "changed on disk since you read it" in result.text and "mine" in path.read_text()
        await turn(ui, ready, "again", READ, edit("v3 = 3", "v3 = 4"), write)
        assert path.read_text() == "all new\n"
