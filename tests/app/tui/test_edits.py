import json

import pytest

from foldchat.app.transfer.log_check import checked_log
from foldchat.app.tui.dialogs import approval
from foldchat.folding.log.codec import encode
from foldchat.folding.planning import manual
from tests.support.core import until
from tests.support.screen import running
from tests.support.server import reply, tool_call, tool_reply


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setattr(approval, "READING_SECONDS", 0)
    (tmp_path / "project").mkdir()
    path = tmp_path / "project/io.py"
    path.write_bytes(b"a = 1\r\nb = 1\r\n")
    return path


async def answer(ui, key, *shown):
    await ui.sees("Make this edit?", *shown)
    dialog = ui.app.screen
    await ui.press(key)
    await until(lambda: ui.app.screen is not dialog)


async def edit_twice(ui, server):
    """The edits are m2.1 and m3.1."""
    await ui.do("/tools edit")
    for name in "ab":
        call = tool_call("edit_file", path="io.py", old=f"{name} = 1", new=f"{name} = 2")
        server.queue(tool_reply(call))
    server.queue(reply("Done."))
    await ui.enter("raise both")
    await answer(ui, "y", "a = 2")
    await answer(ui, "y", "b = 2")
    await until(lambda: len(ui.chat.messages) == 4 and not ui.main.sender.is_busy)


async def test_undo_walks_back_through_a_turn_and_the_model_is_told(ready, path):
    async with running(folder=path.parent) as ui:
        await edit_twice(ui, ready)
        await ui.do("/undo")
        assert path.read_bytes() == b"a = 2\r\nb = 1\r\n"
        await ui.sees("✓ m2.1", "↶ m3.1", "· undone")
        await ui.do("/undo")
        assert path.read_bytes() == b"a = 1\r\nb = 1\r\n"
        await ui.say("and now?")
        told = ready.requests[-1].json["messages"][-1]["content"]
        assert "undid your edit of io.py in m3.1" in told and "m2.1" in told
        assert checked_log(json.loads(encode(ui.chat.log))) == ui.chat.log


async def test_revert_works_after_a_restart_and_spares_later_work(ready, path):
    async with running(folder=path.parent) as ui:
        await edit_twice(ui, ready)
    path.write_bytes(b"a = 2\r\nb = 3\r\n")
    async with running(folder=path.parent) as ui:
        await ui.enter("/revert m3.1")
        await ui.sees("has changed there since")
        await ui.press("ctrl+u")
        await ui.do("/revert m2.1")
        assert path.read_bytes() == b"a = 1\r\nb = 3\r\n"
        await ui.do("/undo")
        assert path.read_bytes() == b"a = 2\r\nb = 3\r\n"
        await ui.do("/revert m2")
        await ui.enter("/revert m2.1")
        await ui.sees("put back already")


async def test_an_edit_from_another_folder_shows_its_diff_first(ready, path):
    async with running(folder=path.parent) as ui:
        await edit_twice(ui, ready)
    moved = path.parent.rename(path.parent.with_name("moved"))
    async with running(folder=moved) as ui:
        await ui.enter("/undo")
        await answer(ui, "n", "made in another folder", "b = 1")
        await ui.sees("io.py is unchanged")
        assert (moved / "io.py").read_bytes() == b"a = 2\r\nb = 2\r\n"


async def test_apply_asks_about_each_file_and_can_be_undone(ready, path):
    text = "`io.py`:\n```py\na = 1\nb = 5\n```\n`new.py`:\n```py\nc = 1\n```\n```sh\nls\n```"
    async with running(folder=path.parent) as ui:
        await ui.say("code please", ready, text)
        await ui.enter("/apply")
        await answer(ui, "y", "edit io.py · +1 −1", "b = 5")
        await answer(ui, "n", "create new.py")
        await ui.sees("Changed io.py", "new.py is unchanged")
        assert path.read_bytes() == b"a = 1\r\nb = 5\r\n"
        assert not path.with_name("new.py").exists()
        await ui.say("thanks")
        assert "applied your code to io.py" in ready.requests[-1].json["messages"][-1]["content"]
    async with running(folder=path.parent) as ui:
        await ui.do("/revert m2")
        assert path.read_bytes() == b"a = 1\r\nb = 1\r\n"


async def test_apply_asks_which_block_and_file_and_refuses_a_fragment(ready, path):
    text = "Either\n```py\na = 3\n# rest unchanged\n```\nor\n```py\na = 4\n```"
    async with running(folder=path.parent) as ui:
        await ui.say("code please", ready, text)
        await ui.enter("/apply")
        await ui.sees("Apply which block of m2?")
        await ui.burst("down", "enter")
        await ui.sees("Which file is block 2 for?")
        await ui.enter("io.py")
        await answer(ui, "y", "a = 4")
        await until(lambda: ui.chat.log[-1].kind == "apply")
        assert path.read_bytes() == b"a = 4\r\n"
        await ui.do("/undo")
        await ui.enter("/apply m2 1")
        await ui.sees("Which file is block 1 for?")
        await ui.enter("io.py")
        await ui.sees("That is a fragment")
        assert path.read_bytes() == b"a = 1\r\nb = 1\r\n"


async def test_undo_after_a_command_says_so_and_undoes_nothing_else(ready, path):
    async with running(folder=path.parent, size=(140, 32)) as ui:
        await ui.do("/tools edit")
        ready.queue(
            tool_reply(tool_call("edit_file", path="io.py", old="a = 1", new="a = 2")),
            tool_reply(tool_call("run_command", command="echo c > c.txt")),
            reply("Done."),
        )
        await ui.enter("change them")
        await answer(ui, "y", "a = 2")
        await ui.opens("RunApproval")
        await ui.sees("echo c > c.txt")
        await ui.press("y")
        await until(lambda: len(ui.chat.messages) == 4 and not ui.main.sender.is_busy)
        await ui.do("/undo")
        await ui.sees("Put io.py back", "cannot be undone: m3.1 ran “echo c > c.txt”")
        await ui.say("go on")
        size = len(ui.chat.log)
        await ui.enter("/undo")
        await ui.sees("cannot be undone", "Nothing was undone")
        assert len(ui.chat.log) == size and ui.main.session.tools == "edit"
        await ui.do("/pin m1")
        await ui.do("/undo")
        assert not ui.chat.marks


async def test_undo_of_apply_spares_the_same_line_elsewhere(ready, path):
    path.write_text("def connect():\n    timeout = 5\n")
    async with running(folder=path.parent) as ui:
        await ui.say("more", ready, "`io.py`:\n```py\ndef connect():\n    timeout = 30\n```")
        await ui.enter("/apply")
        await answer(ui, "y", "timeout = 30")
        await ui.sees("Changed io.py")
        mine = "def connect():\n    timeout = 60\n\ndef upload():\n    timeout = 30\n"
        path.write_text(mine)
        await ui.enter("/undo")
        await ui.sees("has changed there since")
        assert path.read_text() == mine


async def test_an_id_that_is_gone_is_refused_and_never_completed_to_another(ready):
    async with running() as ui:
        await ui.say("hello")
        for _ in range(10):
            ui.main.session.do(manual.new_task(ui.chat, "More"))
        await ui.do("/merge t1 t11")
        size = len(ui.chat.log)
        for command in ("close", "pin", "restore", "focus", "digest"):
            await ui.enter(f"/{command} t99")
            await ui.sees("There is no t99")
            await ui.enter(f"/{command} t1")
            await ui.sees("There is no t1 ")
        assert len(ui.chat.log) == size
