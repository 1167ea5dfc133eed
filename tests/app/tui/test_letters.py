"""Where typed letters go, and how a small terminal is shared."""

import pytest
from textual import events

from tests.support.core import until
from tests.support.screen import running

WORDS = "close it, just keep zero"  # nearly every letter is a command


@pytest.mark.parametrize("by_keyboard_first", [False, True])
@pytest.mark.parametrize("place", ["✓ t1", "opened t2", "Two habits"])
async def test_after_a_click_letters_go_to_the_message(folded, place, by_keyboard_first):
    async with running(size=(120, 50)) as ui:
        before = len(ui.chat.log)
        if by_keyboard_first:
            await ui.press("ctrl+t")
            await ui.sees("Letters act on the selected row", "p Pin")
        await ui.click(place)
        if ui.app.focused is not ui.main.composer:
            await ui.sees("Typing goes here", "Pin  Close")
        await ui.type(WORDS)
        await until(lambda: ui.main.composer.text == WORDS)
        assert len(ui.chat.log) == before and ui.top == "ChatScreen"
        await until(lambda: "Typing goes here" not in ui.text)


async def test_the_trees_key_turns_letters_into_commands_after_a_click(folded):
    async with running() as ui:
        await ui.click("✓ t1")
        await ui.press("ctrl+t")
        await ui.sees("Letters act on the selected row")
        await ui.press("p")
        await until(lambda: ui.chat.marks == {"t1": "pinned"})
        assert ui.main.composer.text == ""


async def test_what_is_no_command_goes_to_the_message_from_the_tree(folded):
    async with running() as ui:
        await ui.press("tab")
        await ui.type("读 close")
        await ui.press("tab")
        ui.app.post_message(events.Paste(" pasted"))
        await until(lambda: ui.main.composer.text == "读 close pasted")


@pytest.mark.parametrize("way_in", ["ctrl+t", "tab", "click"])
async def test_a_small_terminal_is_mostly_transcript_and_the_tree_is_a_key_away(folded, way_in):
    async with running(size=(80, 24)) as ui:
        await ui.do("/close t1")
        await ui.press("escape")
        await ui.sees("● t2", "^t Tasks")
        assert ui.main.panes.transcript.size.area > 0.6 * 80 * 24
        await (ui.click("Tasks") if way_in == "click" else ui.press(way_in))
        await ui.sees("Fold log", "Typing goes here" if way_in == "click" else "Letters act")
        await ui.press("escape")
        await until(lambda: "Fold log" not in ui.text)


async def test_the_sidebar_follows_the_width_until_the_user_chooses(folded):
    async with running(size=(120, 24)) as ui:
        await ui.sees("Fold log")
        await ui.pilot.resize_terminal(80, 24)
        await until(lambda: "Fold log" not in ui.text)
        await ui.press("ctrl+b")
        await ui.type("words")
        await ui.pilot.resize_terminal(70, 24)
        await ui.sees("Fold log", "words")
