import pytest

from foldchat.app.cli.demo import recorded_session
from foldchat.app.replay import demo_story as story
from foldchat.app.replay.demo import UNSCRIPTED
from foldchat.app.transfer.importers import Recorded
from foldchat.app.tui.chat.demo import DemoScreen
from foldchat.app.tui.screens.timeline import Timeline
from foldchat.app.usage.accounts import Totals, money
from foldchat.folding.policy import Policy
from tests.support.chats import CSV_CHAT, coding_chat
from tests.support.core import until
from tests.support.screen import running


def paused(services):
    return DemoScreen(services, playing=False)


async def step(ui, *seen):
    told = len(ui.main.told)
    await ui.press("right")
    await until(lambda: len(ui.main.told) > told)
    await ui.sees(*seen)


async def test_the_story_holds_each_beat_ends_in_a_saving_and_leaves_nothing(tmp_path):
    (project := tmp_path / "mine").mkdir()
    async with running(size=(80, 24), folder=project, first=paused) as ui:
        session, chat = ui.main.session, ui.chat
        folder = session.services.folder
        assert session.policy == Policy()
        await ui.sees("replies are scripted", "Ridge averaged")
        await step(ui, "Run this command?", "yes to all")
        await step(ui, "It fails", "exit 1")
        await step(ui, "Make this edit?", "behind its diff", "-    return values")
        assert "-999" not in (folder / "readings.py").read_text()
        await step(ui, "The test passes", "exit 0")
        assert "-999" in (folder / "readings.py").read_text()
        await step(ui, "A new subject", "folds t1")
        await step(ui, "folded the finished task")
        assert [a.by for a in chat.log if a.folds] == ["engine"]
        await step(ui, "A third task")
        await step(ui, "Review", "/review on")
        await step(ui, "closes it")
        await step(ui, "pins it")
        marked = {mark: chat.message(r.number).parts[r.part].text for r, mark in chat.marks.items()}
        assert "heartbeat" in marked["closed"] and "# The logs" in marked["pinned"]
        await step(ui, "back to the first task", "returns to t1", "restores")
        await step(ui, "up again")
        assert chat.tasks.current == 1
        await step(ui, "the end", "of the whole bill", "Next: foldchat", "what was sent.")
        totals = Totals.of(chat.calls)
        assert totals.is_in_money and totals.bill_saved > 0.25
        await ui.sees(money(totals.cost), money(totals.cost + totals.saved_cost))
        assert len(ui.main.told) == story.CAPTIONS + 1
        await ui.enter("/export demo.md")
        await until((project / "demo.md").exists)
    assert not folder.exists()
    assert session.services.chats.database.path is None
    assert [path.name for path in project.iterdir()] == ["demo.md"]


async def test_the_demo_plays_until_the_user_writes_and_then_goes_on():
    async with running(first=DemoScreen) as ui:
        await ui.sees("Space pause", "Ridge averaged")
        await ui.say("my own words")
        assert [m.text for m in ui.chat.messages] == ["my own words", UNSCRIPTED]
        await ui.sees("Space play")
        await step(ui, "Run this command?")


@pytest.mark.parametrize("key", ["n", "escape"])
async def test_a_no_ends_the_story_and_escape_leaves_it(key):
    async with running(first=paused) as ui:
        folder = ui.main.session.services.folder
        await step(ui, "Run this command?")
        await until(lambda: ui.app.screen.is_ready)
        await ui.press(key)
        if key == "n":
            await ui.sees("the story ends here")
        else:
            await until(lambda: ui.app._exit)
    assert not folder.exists()


async def test_the_timeline_shows_each_turn_as_it_was_and_changes_nothing(folded):
    async with running(size=(120, 40)) as ui:
        await ui.say("one more on poetry")
        await ui.do("/restore t1")
        stored = ui.main.session.file.load()
        await ui.press("ctrl+l")
        await ui.sees("request 7 of 7", "≡ ", "folded t1")
        await ui.press("i")
        await ui.opens("Inspector")
        assert ui.app.screen.page.body == folded.requests[-1].body
        await ui.press("escape")
        await ui.opens("Timeline")
        await ui.press("home")
        await ui.sees("request 1 of 7")
        assert "t2" not in ui.text
        await ui.press("f")
        await ui.sees("request 6 of 7", "folded t1")
        await ui.press("p")
        await ui.opens("Picker")
        await ui.enter("full")
        await ui.sees("request 6 of 7 · full", "nothing folded yet")
        assert ui.main.session.file.load() == stored == ui.chat.log


async def test_a_recorded_chat_plays_and_can_be_scrubbed():
    def first(services):
        recorded = Recorded("Mine", coding_chat(60))
        return Timeline(recorded_session(services, recorded), alone=True)

    async with running(first=first) as ui:
        await ui.sees("Mine", "▶ request 2 of 30")
        await ui.pilot.click("Chart", offset=(97, 3))
        await ui.sees("‖ request 30 of 30")
        await ui.press("i")
        await ui.sees("not really sent")


async def test_a_recorded_chat_is_filed_by_its_hidden_lines():
    texts = [text for turn in CSV_CHAT for text in turn]
    messages = [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]

    def first(services):
        return Timeline(recorded_session(services, Recorded("Mine", messages)), alone=True)

    async with running(first=first, size=(120, 40)) as ui:
        await ui.sees("Mine")
        await ui.press("end")
        await ui.sees("request 6 of 6", "Poetry setup")
        assert "<!--" not in ui.text
