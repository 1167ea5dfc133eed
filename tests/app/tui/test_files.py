import json

from tests.support.core import until
from tests.support.screen import running
from tests.support.server import status


def sent(server):
    return json.dumps(server.requests[-1].json["messages"])


async def test_a_stale_file_is_marked_and_one_key_refreshes_it(ready, tmp_path):
    (file := tmp_path / "a.py").write_text("old_text\n")
    async with running(folder=tmp_path) as ui:
        await ui.say("explain @a.py please")
        file.write_text("new_text\n")
        await ui.sees("a.py is stale · F5 refreshes", "tokens · stale")
        await ui.press("f5")
        await ui.sees("Refreshed a.py")
        await ui.say("and now?")
        assert "new_text" in sent(ready) and "old_text" not in sent(ready)
        await ui.do("/pin m1.1")
        file.write_text("third_text\n")
        await ui.sees("on send: refreshes a.py")
        await ui.say("and now?")
        assert "third_text" in sent(ready) and "new_text" not in sent(ready)


async def test_a_refresh_masks_a_secret_until_it_is_released(ready, tmp_path):
    (file := tmp_path / "a.py").write_text("old_text\n")
    async with running(folder=tmp_path) as ui:
        await ui.say("explain @a.py please")
        file.write_text("AKIA" + "A" * 16)
        await ui.press("f5")
        await ui.sees("Refreshed a.py", "1 secret masked")
        await ui.say("and now?")
        assert "AKIA" not in sent(ready) and "[secret:" in sent(ready)
        await ui.enter("/release all")
        await ui.sees("Released 1 value", "a.py is stale")
        await ui.do("/refresh")
        await ui.say("and now?")
        assert "AKIA" in sent(ready)
        await ui.enter("/export chat.md")
        await ui.sees("Saved")
        assert (tmp_path / "chat.md").stat().st_mode & 0o777 == 0o600
        await ui.enter("/chat other")
        await ui.sees("Started a new chat")
        await ui.say("explain @a.py please")
        assert "AKIA" not in sent(ready)


async def test_a_lone_command_waits_over_a_restart_and_an_error_for_one_message(ready):
    async with running() as ui:
        await ui.enter("!expr 6000 + 42")
        await ui.sees("6042", "goes with your next message")
        assert not ui.chat.messages
    ready.queue(status(401))
    async with running() as ui:
        await ui.sees("6042", "goes with your next message")
        await ui.enter("why?")
        await ui.sees("401", "goes with your next message")
        await ui.say("")
        await ui.say("and then?")
        assert sent(ready).count("6042") == 1
        assert "goes with your next" not in ui.text


async def test_a_lone_command_can_be_stopped_and_its_output_closed(ready):
    async with running() as ui:
        await ui.enter("!expr 6000 + 42")
        await ui.sees("6042")
        await ui.enter("/close output")
        await ui.sees("will not be sent")
        await ui.say("hello")
        assert "6042" not in sent(ready)
        await ui.enter("!sleep 100")
        await ui.sees("running: sleep 100", "Esc stops the command")
        await ui.press("escape")
        await until(lambda: ui.main.composer.text == "!sleep 100")
        assert not ui.main.composer.outputs


async def test_esc_keeps_what_the_commands_of_a_message_printed(ready, tmp_path):
    slow = "!expr 7000 + 42; test -e ran || { sleep 0.2; touch ran; sleep 100; }"
    async with running(folder=tmp_path) as ui:
        ui.main.composer.insert(text := f"Why?\n!expr 6000 + 42\n{slow}")
        await ui.press("enter")
        await until((tmp_path / "ran").exists)
        await ui.press("escape")
        await until(lambda: ui.main.composer.text == text)
        await ui.sees("6042", "7042")
        await ui.press("enter")
        await until(lambda: ready.requests)
        assert (sent(ready).count("6042"), sent(ready).count("7042")) == (1, 1)
