"""What users of other clients type finds our own command, and /compact folds now."""

import pytest

from foldchat.app.tui.commands.table import COMMANDS, SYNONYMS
from tests.app.tui.test_serving import served
from tests.support.core import prose, until
from tests.support.relaying import talk
from tests.support.screen import running


async def test_completion_and_the_palette_find_each_and_the_help_lists_none(ready):
    async with running() as ui:
        for synonym, name in SYNONYMS.items():
            await ui.type(f"/{synonym[:3]}")
            await ui.sees(f"→ /{name}: {COMMANDS[name].help[:20]}")
            await ui.press("ctrl+u", "ctrl+p")
            await ui.opens("Picker")
            await ui.type(synonym)
            await until(lambda n=name: ui.app.screen.list.options[0].value == n)
            await ui.press("escape")
            await ui.opens("ChatScreen")
        await ui.press("f1")
        await ui.opens("Help")
        assert not [each for each in SYNONYMS if f"/{each}" in ui.app.screen._page]


@pytest.mark.parametrize(
    ("line", "screen"),
    [("/resume", "ChatPicker"), ("/COST", "StatsScreen"), ("/context", "Inspector")],
)
async def test_enter_runs_our_command(ready, line, screen):
    async with running() as ui:
        await ui.enter(line)
        await ui.opens(screen)


async def test_clear_opens_a_new_chat_and_keeps_the_old_one(folded):
    async with running() as ui:
        await ui.enter("/clear")
        await until(lambda: not ui.chat.messages)
        await ui.enter("/chat work")
        await until(lambda: ui.chat.messages)


async def test_clear_goes_on_with_the_model_and_the_tools(ready):
    async with running() as ui:
        await ui.do("/tools read")
        await ui.do("/preset careful")
        await ui.say("Hello", ready, "Hi")
        for _ in range(2):
            left = ui.main.session
            await ui.enter("/clear")
            await until(lambda left=left: ui.main.session is not left)
        session = ui.main.session
        assert (session.tools, session.preset) == ("read", "careful")
        assert not ui.chat.settings  # the next start may take this chat up, in any folder
        await ui.do("/preset balanced")
        await ui.say("Again", ready, "Hi")
        assert (ui.chat.settings["tools"], ui.chat.settings["preset"]) == ("read", "balanced")


async def test_compact_folds_now_and_can_be_undone(ready):
    async with running() as ui:
        await ui.enter("/compact")
        await ui.sees("Nothing to fold")
        for number in range(5):
            await ui.say(f"Go on with part {number}", ready, prose(f"part{number}"))
        await ui.do("/pin m2")
        before = ui.main.session.request(None)
        await ui.do("/compact")
        await ui.sees("Folded early t1", "you asked for it")
        after = ui.main.session.request(None)
        assert ui.chat.log[-1].change == after.call.estimate - before.call.estimate < 0
        assert "m2" in {segment.ref for segment in after.plan.prompt.segments}
        logged = len(ui.chat.log)
        await ui.enter("/compact")
        await ui.sees("Nothing to fold")
        assert len(ui.chat.log) == logged
        await ui.do("/undo")
        assert ui.main.session.request(None).body == before.body


async def test_compact_folds_an_agents_next_call():
    turns = [text for n in range(5) for text in (f"Go on with part {n}", prose(f"part{n}"))]
    async with served() as ui:
        await ui.call(items := talk(*turns, "And the rest"))
        await ui.sees("And the rest")
        whole = len(ui.sent)
        await ui.do("/compact")
        await ui.sees("you asked for it")
        await ui.call(items)
        assert len(ui.sent) < 0.8 * whole
        await ui.enter("/clear")
        await ui.sees("/clear is only for foldchat's own chats")
