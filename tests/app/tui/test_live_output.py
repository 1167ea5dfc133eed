"""What a command shows while it runs."""

import pytest

from foldchat.widgets.plain.steps import duration
from tests.support.core import until
from tests.support.screen import running
from tests.support.server import delta, reply, sse, tool_call, tool_reply

KEY = "ghp_" + "Zx81kQ0pLm3N" * 3
WAIT = "until [ -e {} ]; do sleep .02; done\n".format


async def start(ui, server, who):
    if who == "model":
        step = tool_reply(tool_call("run_command", command="sh job"), text="Now the job.")
        server.queue(step, reply("Over."))
        await ui.do("/tools edit")
        ui.main.session.allow("command")
    await ui.enter({"model": "Go", "alone": "!sh job", "in a message": "Why?\n!sh job"}[who])


@pytest.mark.parametrize("who", ["model", "alone", "in a message"])
async def test_the_last_lines_show_as_plain_masked_text(ready, tmp_path, who):
    (tmp_path / "job").write_text(
        "seq 7001 7020; printf '10%%\\r99%%\\n\\033[31m[bold]red\\033[0m\\n'\n"
        f"printf 'key {KEY[:20]}'\n{WAIT('more')}echo '{KEY[20:]} whole'\n{WAIT('go')}"
    )
    async with running(folder=tmp_path) as ui:
        await start(ui, ready, who)
        await ui.sees("running: sh job", "7019", "99%", "[bold]red")
        assert not any(each in ui.text for each in ("7018", "10%", "[31m", KEY[:8]))
        (tmp_path / "more").touch()
        await ui.sees(" whole")
        assert KEY[4:16] not in ui.text and ("Now the job." in ui.text) == (who == "model")
        (tmp_path / "go").touch()
        await until(lambda: not ui.main.sender.is_busy and "running:" not in ui.text)
        await until(lambda: ("7019" in ui.text) == (who == "alone"))  # after the next layout


async def test_the_time_is_told_and_the_scroll_position_is_kept(ready, tmp_path, monkeypatch):
    monkeypatch.setattr("foldchat.app.turn.step.LONG_SECONDS", 1)
    (tmp_path / "job").write_text(f"{WAIT('more')}seq 7001 7020\n{WAIT('go')}")
    async with running(folder=tmp_path) as ui:
        await ui.say("Count", ready, "\n\n".join(f"line {n}" for n in range(60)))
        await start(ui, ready, "model")
        await ui.sees("running: sh job · ")
        await ui.press("pageup")
        view = ui.main.panes.transcript._viewport
        top = view.top
        (tmp_path / "more").touch()
        await until(lambda: "7020" in view.content.rows[-1].body)
        assert view.top == top and "7020" not in ui.text
        (tmp_path / "go").touch()
        await until(lambda: not ui.main.sender.is_busy)
        summary = ui.chat.message(4).parts[1].summary
        assert view.top == top and summary.startswith("sh job · exit 0 · ") and summary[-1] == "s"


async def test_a_call_that_is_being_written_shows_its_size_and_time(ready, tmp_path, monkeypatch):
    monkeypatch.setattr("foldchat.widgets.views.rows.LONG_SECONDS", 1)

    def half_a_call(handler):
        handler.begin()
        handler.speak("Here it comes.")
        function = {"name": "write_file", "arguments": '{"content": "' + "x" * 1_221}
        handler.write(sse(delta(tool_calls=[{"index": 0, "id": "a", "function": function}])))
        handler.hold()

    async with running(folder=tmp_path) as ui:
        ready.queue(half_a_call)
        await ui.do("/tools edit")
        await ui.enter("Write it")
        await ui.sees("Here it comes.", "writing a tool call, 1,234 characters… · ")
        await ui.press("escape")
        await until(lambda: "writing a tool call" not in ui.text)


def test_a_time_in_words():
    assert [duration(each) for each in (3.9, 59, 60, 125)] == ["3s", "59s", "1m 00s", "2m 05s"]


async def test_the_calls_that_have_ended_show_while_their_step_goes_on(ready, tmp_path):
    (tmp_path / "job").write_text(WAIT("go"))
    calls = tool_call("read_file", path="job"), tool_call("run_command", command="sh job")
    ready.queue(tool_reply(*calls, text="Now the job."), reply("Over."))
    async with running(folder=tmp_path, size=(80, 24)) as ui:
        await ui.do("/tools edit")
        await ui.enter("Go")
        await ui.sees("Run this command?", "Now the job.", "✓ read job · 1 line")
        await until(lambda: ui.app.screen.is_ready)
        await ui.press("y")
        await ui.sees("Now the job.", "✓ read job · 1 line", "running: sh job")
        (tmp_path / "go").touch()
        await ui.sees("Over.")
        assert ui.text.count("read job") == 1


async def test_a_line_that_is_too_wide_keeps_its_end(ready, tmp_path):
    (tmp_path / "job").write_text(f"echo 'test_a {'.' * 90} [ 14%]'\n{WAIT('go')}")
    async with running(folder=tmp_path, size=(80, 24)) as ui:
        await start(ui, ready, "alone")
        await ui.sees("test_a ...", "...….", "[ 14%]")
        (tmp_path / "go").touch()


async def test_a_failed_call_says_why_in_its_row(ready, tmp_path):
    ready.queue(tool_reply(tool_call("read_file", path="gone.py")), reply("Over."))
    async with running(folder=tmp_path, size=(80, 24)) as ui:
        await ui.do("/tools read")
        await ui.enter("Go")
        await ui.sees("Over.", "read gone.py · failed: There is no file gone.py")
