"""The chat comes first, and the meter's detail is in the inspector."""

import pytest

from foldchat.app.tui.chat.screen import ChatScreen
from foldchat.folding.budget import Limits
from foldchat.folding.log.ids import Ref
from foldchat.folding.prompt.segments import Prompt, Segment
from foldchat.widgets.views.meter import Gauge, table
from tests.support.core import configure, until
from tests.support.screen import running
from tests.support.server import reply, tool_call, tool_reply
from tests.support.talk import answer

SMALL = (80, 24)
DEEP = "src/shop/billing/accounts/receivable/monthly/reports/pdf/invoice.py"


async def chat_rows(ui):
    await ui.pilot.pause()
    return ui.main.panes.transcript.size.height


@pytest.fixture
def project(tmp_path):
    path = tmp_path / "project" / DEEP
    path.parent.mkdir(parents=True)
    path.write_text("x = 1\n")
    return tmp_path / "project"


@pytest.mark.parametrize(("columns", "shown"), [(80, "  long-model-name-5-5"), (140, "review off")])
async def test_the_header_leaves_room_for_the_title(ready, columns, shown):
    ready.models.append("long-model-name-5-5")
    async with running(size=(columns, 24)) as ui:
        await ui.do("/model test/long-model-name-5-5")
        await ui.do("/preset careful")
        await ui.enter("/name Wrapping of odd cells")
        await ui.sees("Wrapping of odd cells  ", shown)


async def test_the_chat_keeps_17_rows_while_typing_with_a_fold_due(home, server):
    configure(home, server, "[folding]\nworking_size = 1500\ncode_tokens = 100")
    async with running(size=SMALL) as ui:
        await ui.sees("of 128,000 window")
        assert await chat_rows(ui) == 18
        for number in range(12):
            await ui.type(f"Go on with part {number}\nand test it")
            await ui.sees("on send: ")
            assert await chat_rows(ui) >= 17
            if "folds" in ui.main.preview.send_line.text:
                break
            await ui.say("", server, answer(f"part{number}", 110))
        else:
            pytest.fail("no fold came due")
        await ui.type("\nwell")
        await ui.sees("well")
        await until(lambda: "f1 Help" not in ui.text)
        assert await chat_rows(ui) == 17
        await ui.say("", server, "Done.")
        await ui.sees("f1 Help")


async def test_a_run_keeps_17_rows_and_its_files_name(ready, project):
    ready.queue(tool_reply(tool_call("read_file", path=DEEP)), reply("It sets x."))
    async with running(size=SMALL, folder=project) as ui:
        await ui.do("/tools read")
        rows = set()
        await ui.enter("What does it do?")
        await until(lambda: rows.add(ui.main.panes.size.height) or "It sets x." in ui.text)
        assert min(rows) >= 17
        await ui.sees("read …/", "/invoice.py · 1 line", "● t1")
        await ui.press("ctrl+t")
        await until(lambda: ui.text.count("invoice.py") == 2)


async def test_no_saving_is_judged_until_something_has_folded(ready):
    async with running(size=SMALL) as ui:
        await ui.say("Sort a list of names", ready, "Use sorted.")
        await ui.sees("nothing folded yet")
        assert "saved" not in ui.text and "× full" not in ui.text
        tokens = ui.main.session.request(None).call.estimate
        await ui.sees(f"~{tokens:,} of")
        await ui.click("128,000")
        await ui.opens("Inspector")
        await ui.sees(f"~{tokens:,} of 128,000 window", "■ system")
        await ui.press("4")
        await ui.sees(f"~{tokens:,}", "110,847", "128,000", "× full, with nothing folded yet")
        await ui.sees("framing", "Hidden lines")


async def test_each_servers_tools_are_in_the_meter_and_its_table(ready):
    sizes = {"read_file": 50, "git__log": 700, "git__diff": 500, "time__now": 210}
    tools = (Segment(Ref(name), "tools", "system", "", n, "") for name, n in sizes.items())
    gauge = Gauge.of(Prompt(tuple(tools), 1_460), Limits(), 100_000)
    assert "`git` | 1,200 |" in table(gauge) and "`time` | 210 |" in table(gauge)
    async with running(size=SMALL) as ui:
        await ui.main.counts_ready.wait()
        await until(lambda: ui.main.preview.meter.gauge.sections)
        ui.main.preview.meter.show(gauge)
        await ui.sees("git 1.2k · time 210")


async def test_a_task_takes_one_row_of_the_tree(folded):
    async with running(size=SMALL) as ui:
        await ui.press("ctrl+t")
        await ui.sees("Fold log")
        assert ui.main.panes.tasks.keys.count("t1") == 1
        row = next(line for line in ui.text.split("\n") if "✓ t1" in line)
        assert "≡" in row and "/" in row


async def test_a_screen_that_crashes_as_it_starts_fails_the_test(ready, monkeypatch):
    monkeypatch.setattr(ChatScreen, "show", lambda self: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        async with running():
            pass


async def test_the_tree_can_be_painted_at_a_new_width_before_its_notes_wrap_anew(
    ready, monkeypatch
):
    note = "write takes sort_keys and calls dumps; the new test and nine others pass as before"
    async with running(size=(140, 40)) as ui:
        await ui.say(
            "Sort the keys", ready, f"{'Done so. ' * 200}\n<!-- task: Sort | open | {note} -->"
        )
        await ui.do("/close t1")
        tree = ui.main.panes.tasks
        tree.expanded["t1"] = True
        tree.on_resize()
        lines = tree.keys.count("m2")
        assert lines > 2
        monkeypatch.setattr(
            "foldchat.widgets.views.task_tree._wrapped", lambda text, width: (text,)
        )
        assert "before" in str(tree.entry("m2", lines - 1))


def test_a_full_history_that_would_not_fit_is_given_no_figure():
    gauge = Gauge.of(Prompt((), 0), Limits(), 29_000, 29_000)
    assert "instead | won't fit" in table(gauge)
    assert "instead | ~28,000" in table(gauge._replace(full=28_000))
