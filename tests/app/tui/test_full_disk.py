import pytest

from foldchat.folding.log.chat import Chat
from tests.support.core import until
from tests.support.screen import running
from tests.support.server import reply

LONG = "Many words. " * 3_000 + "The end."


def fill_disk(ui, full=True):
    ui.main.session.file.database.rows(f"PRAGMA max_page_count = {1 if full else 10**6}")


def stored(ui):
    return [message.text for message in Chat(ui.main.session.file.load()).messages]


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr("foldchat.app.tui.chat.screen.RETRY_SECONDS", 0.1)


async def lose_a_reply(ui, server):
    server.queue(reply(LONG, chunk=20_000))
    fill_disk(ui)
    await ui.enter("Hello")
    await ui.sees("Not saved yet: the last reply", "The end.")


async def test_a_reply_is_saved_by_itself_once_there_is_room(ready):
    async with running() as ui:
        await lose_a_reply(ui, ready)
        fill_disk(ui, False)
        await ui.sees("Everything is saved now")
        assert stored(ui) == ["Hello", LONG]
    assert not ui.app.unsaved


async def test_quitting_asks_first_and_offers_an_export_and_a_copy(ready, tmp_path, monkeypatch):
    async with running() as ui:
        monkeypatch.setattr(ui.app, "copy_to_clipboard", (copied := []).append)
        await lose_a_reply(ui, ready)
        await ui.press("ctrl+q")
        await ui.sees("Quit without saving")
        await ui.press("ctrl+q", "enter")
        await ui.opens("ChatScreen")
        await ui.press("ctrl+q")
        await ui.opens("Choice")
        await ui.press("down", "down", "enter")
        await ui.opens("Prompt")
        await ui.enter(str(tmp_path / "rescued.md"))
        await ui.sees("lines to")
        assert LONG in (tmp_path / "rescued.md").read_text()
        await ui.press("down", "down", "down", "enter")
        await ui.sees("on the clipboard")
        assert copied == [LONG]
        await ui.burst("down", "down", "down", "down", "enter")
        await until(lambda: ui.app.return_code is not None)
    assert ui.app.unsaved == "the last reply"


async def test_switching_chats_asks_first_and_saves_if_it_can(ready):
    async with running() as ui:
        ui.main.session.services.chats.create("other")
        await lose_a_reply(ui, ready)
        await ui.enter("/chat other")
        await ui.sees("Switch without saving")
        # A draft that fails to save may replace the notice before it is drawn.
        failed, fail = [], ui.main.fail
        ui.main.fail = lambda error: (failed.append(str(error)), fail(error))
        await ui.press("escape")
        await until(lambda: any("This chat stays open" in said for said in failed))
        first = ui.main.session.file
        assert first.name == "work"
        await ui.enter("/chat other")
        await ui.opens("Choice")
        fill_disk(ui, False)
        await ui.press("down", "enter")
        await until(lambda: ui.main.session.file.name == "other")
        assert Chat(first.load()).messages[-1].text == LONG


async def test_a_draft_that_cannot_be_stored_is_not_left_in_silence(ready):
    async with running() as ui:
        fill_disk(ui)
        ui.main.composer.insert("word " * 3_000)
        await ui.press("ctrl+q")
        await ui.sees("Not saved: your draft")
        await ui.press("escape")
        fill_disk(ui, False)
        await ui.sees("Everything is saved now")
        assert ui.main.session.file.draft().text == "word " * 3_000
