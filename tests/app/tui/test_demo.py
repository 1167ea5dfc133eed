from foldchat.app.cli.demo import recorded_session
from foldchat.app.replay.demo import UNSCRIPTED, recap, script
from foldchat.app.transfer.importers import Recorded
from foldchat.app.tui.chat.demo import DemoScreen
from foldchat.app.tui.screens.timeline import Timeline
from tests.support.chats import coding_chat
from tests.support.core import until
from tests.support.screen import running


async def test_stepping_through_the_demo_folds_restores_and_stores_nothing(tmp_path):
    def first(services):
        return DemoScreen(services, playing=False)

    async with running(folder=tmp_path, first=first) as ui:
        await ui.press(*["right"] * (len(script()) + 2))
        for question in ("Make this edit?", "Run this command?"):
            await ui.sees(question)
            await until(lambda: ui.app.screen.is_ready)
            await ui.press("y")
        await ui.sees("the end", "the test passes")
        await ui.main.sender.finished()
        folder = ui.main.session.services.folder
        assert "digits" in (folder / "prices.py").read_text() and "foldchat-demo-" in folder.name
        assert len(script()) >= 25
        texts = [text for turn in script() for text in turn]
        assert [m.text for m in ui.chat.messages[: len(texts)]] == texts
        kinds = {action.kind for action in ui.chat.log}
        assert {"fold", "restore", "recall"} <= kinds
        assert ui.main.session.services.chats.database.path is None
        await ui.sees(*(text for _, text in recap(ui.chat.calls)), "foldchat demo FILE")
        assert "<!--" not in ui.text
        await ui.enter("/export demo.md")
        await ui.sees("Saved")
    assert not folder.exists()
    assert "the test passes" in (tmp_path / "demo.md").read_text()


async def test_the_demo_plays_until_the_user_takes_over():
    async with running(first=DemoScreen) as ui:
        await until(lambda: ui.chat.messages)
        ui.main.client.hurried = True
        await ui.do("/pin m1")
        await until(lambda: ui.chat.marks == {"m1": "pinned"} and not ui.main.sender.is_busy)
        assert not ui.main.playing
        await ui.say("my own words")
        assert ui.chat.messages[-1].text == UNSCRIPTED
        await ui.press("space")
        await until(lambda: script()[1][0] in [m.text for m in ui.chat.messages])


async def test_the_timeline_shows_each_turn_as_it_was_and_changes_nothing(folded):
    async with running(size=(120, 40)) as ui:
        await ui.say("one more on poetry")
        await ui.do("/restore t1")
        stored = ui.main.session.file.load()
        await ui.press("ctrl+l")
        await ui.sees("request 7 of 7", "≡ folded")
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
        await ui.sees("request 6 of 7 · full", "saved 0% of the bill")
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
    texts = [text for turn in script()[:6] for text in turn]
    messages = [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]

    def first(services):
        return Timeline(recorded_session(services, Recorded("Mine", messages)), alone=True)

    async with running(first=first, size=(120, 40)) as ui:
        await ui.sees("Mine")
        await ui.press("end")
        await ui.sees("request 6 of 6", "Poetry setup")
        assert "<!--" not in ui.text
