"""The proxy's screen, with real keys, between a real client and a real upstream on loopback."""

import asyncio
import json
from contextlib import asynccontextmanager

import httpx
import pytest
from aiohttp import web

from foldchat.app.proxy.relay import Relay
from foldchat.app.proxy.server import serving
from foldchat.app.proxy.upstream import Upstream
from foldchat.app.session.services import Services
from foldchat.app.tui.app import FoldchatApp
from foldchat.app.tui.serving.screen import ServeScreen
from tests.support import agents
from tests.support.core import FOLDCHAT, prose, until
from tests.support.relaying import body_of, reply, step, talk
from tests.support.screen import Ui
from tests.support.terminal import Terminal
from tests.support.wire import mock_upstream

KEY = "sk-made-up-0123456789abcdefghij"
FIRST = talk("Write a parser", "The password is swordfish.", "Now add tests")
PATHS = {"anthropic": "messages", "openai": "chat/completions", "responses": "responses"}


class Served(Ui):
    def __init__(self, app, pilot, client, upstream):
        super().__init__(app, pilot)
        self.client, self.upstream = client, upstream

    def call(self, items, session="one", subagent="", protocol="anthropic"):
        headers = {"user-agent": "claude-cli/2.1", "x-claude-code-session-id": session}
        headers |= {"x-api-key": KEY} | ({"x-claude-code-agent-id": subagent} if subagent else {})
        path, body = f"/v1/{PATHS[protocol]}", body_of(items, protocol)
        return asyncio.create_task(self.client.post(path, content=body, headers=headers))

    async def hold(self, items, **fields):
        await self.enter("/review on")
        await self.sees("Review is on")
        return self.call(items, **fields)

    @property
    def sent(self):
        return self.upstream.seen[-1].body


@asynccontextmanager
async def served(size=(120, 36)):
    services = Services.open()
    async with mock_upstream() as mock:
        upstream = Upstream.named(mock.url, {})
        relay = Relay(services, upstream.target)
        async with (
            serving(relay, upstream, 0) as url,
            httpx.AsyncClient(base_url=url, timeout=20, verify=False) as client,
        ):
            app = FoldchatApp(services.settings, lambda: ServeScreen(relay, url, upstream))
            async with app.run_test(size=size, notifications=True) as pilot:
                await app.screen.counts_ready.wait()
                yield Served(app, pilot, client, mock)
    await services.aclose()
    assert not app.crash


async def test_it_shows_how_to_connect_and_then_the_first_agent_that_calls():
    async with served((80, 24)) as ui:
        await ui.sees("foldchat wrap claude", str(ui.client.base_url))
        await ui.press("ctrl+r", "ctrl+l", "ctrl+t", "ctrl+n")
        await ui.enter("/stats")
        await ui.sees("/stats needs a conversation")
        await ui.call(FIRST)
        await ui.sees("claude", "Now add tests", "Last call: the agent sent ~")
        assert "foldchat wrap" not in ui.text and ui.sent == body_of(FIRST)
        await ui.enter("/connect")
        await ui.sees("foldchat wrap claude")
        await ui.call(FIRST + step("a"))
        await ui.call(talk("Draw a map"), session="two")
        await until(lambda: ui.main.chosen)
        assert ui.chat.messages[0].text == "Draw a map"


async def test_typed_text_and_the_chats_own_commands_reach_no_model():
    async with served() as ui:
        await ui.call(FIRST)
        await ui.sees("Now add tests")
        await ui.enter("/retry")
        await ui.sees("/retry is only for foldchat's own chats")
        await ui.press("ctrl+p")
        await ui.opens("Picker")
        offered = {option.value for option in ui.app.screen.list.options}
        assert {"send", "pin"} <= offered and not {"retry", "model", "tools"} & offered
        await ui.press("escape")
        await ui.press("f1")
        await ui.opens("Help")
        assert "/send" in ui.app.screen._page and "/retry" not in ui.app.screen._page
        await ui.press("escape")
        await ui.enter("Hello there")
        await ui.sees("Only commands work here")
        assert ui.main.composer.text == "Hello there"
        assert len(ui.upstream.seen) == 1 and len(ui.chat.messages) == 3


async def test_close_and_undo_act_on_the_next_call():
    async with served() as ui:
        await ui.call(FIRST)
        await ui.sees("swordfish")
        await ui.do("/close m2")
        await ui.call(later := FIRST + step("a"))
        assert b"swordfish" not in ui.sent and b"Now add tests" in ui.sent
        await ui.do("/undo")
        await ui.call(later + step("b"))
        assert b"swordfish" in ui.sent


async def test_a_held_request_can_be_changed_and_what_is_inspected_is_what_goes():
    async with served((80, 24)) as ui:
        call = await ui.hold(FIRST)
        await ui.sees("Held for 0:0", "Ctrl+S sends it", "we will send")
        await ui.press("ctrl+r")
        await ui.opens("Inspector")
        await ui.press("up", "c")
        await until(lambda: ui.chat.is_closed(2))
        await ui.sees("Closed m2")
        shown = ui.app.screen.page.body
        assert not ui.upstream.seen
        await ui.press("enter")
        assert (await call).status_code == 200
        assert ui.sent == shown and b"swordfish" not in shown
        await until(lambda: "Held for" not in ui.text)


async def test_a_close_that_arrives_together_with_the_key_that_sends_comes_first():
    async with served() as ui:
        call = await ui.hold(FIRST)
        await ui.sees("Held for")
        await ui.burst(*"/close m2", "enter", "ctrl+s")
        await call
        assert b"swordfish" not in ui.sent


async def test_a_request_that_took_the_place_of_the_inspected_one_is_not_sent():
    async with served() as ui:
        first = await ui.hold(FIRST)
        await ui.sees("Held for")
        await ui.press("ctrl+r")
        await ui.opens("Inspector")
        second = ui.call([*FIRST[:2], *talk("Add docs instead")])
        assert (await first).status_code == 400
        await until(lambda: ui.main.chosen.held)
        await ui.press("enter")
        await ui.sees("the request changed", "Add docs instead")
        assert not ui.upstream.seen
        await ui.enter("/refuse")
        assert (await second).status_code == 400 and not ui.upstream.seen


async def test_the_key_first_shows_a_request_held_elsewhere_and_review_off_lets_all_go():
    async with served() as ui:
        await ui.call(FIRST)
        await ui.sees("Now add tests")
        calls = [await ui.hold(talk("Draw a map"), session="two")]
        await ui.sees("1 request held elsewhere", "held 0:0", "Now add tests")
        calls.append(ui.call(talk("Find the bug"), subagent="helper"))
        await ui.sees("2 requests held elsewhere")
        await ui.press("ctrl+s")
        await ui.sees("claude waits, and 1 more")
        assert ui.chat.messages[0].text == "Draw a map" and len(ui.upstream.seen) == 1
        await ui.enter("/review off")
        assert [each.status_code for each in await asyncio.gather(*calls)] == [200, 200]


async def test_quitting_sends_nothing_held_and_a_restart_lists_the_conversation():
    async with served() as ui:
        call = await ui.hold(FIRST)
        await ui.sees("Held for")
        await ui.do("/close m2")
        await ui.app.action_quit()
        assert "foldchat has stopped" in (await call).text and not ui.upstream.seen
    async with served() as ui:
        await ui.sees("foldchat wrap claude", "· claude  Write a parser")
        await ui.press("ctrl+n")
        await ui.sees("✕ closed", "Now add tests")
        await ui.press("ctrl+r")
        await ui.opens("Inspector")
        await ui.call(FIRST)
        assert b"swordfish" not in ui.sent


async def test_calls_move_neither_the_choice_nor_the_view_and_a_rewind_is_followed():
    history = talk(*(f"Part {n}. {prose('parser', 8)}" for n in range(21)))
    async with served() as ui:
        await ui.call(history)
        await ui.sees("Part 20.")
        await ui.press("pageup", "pageup")
        view = ui.main.panes.transcript._viewport
        before = view.visible[0][0]
        await ui.call(talk("Draw a map"), session="two")
        await ui.call(talk("Find the bug"), subagent="helper")
        await ui.call(history + step("a"))
        await until(lambda: ui.main.panes.rows[-1].key == "m22.1")
        await ui.sees("○ └ subagent  Find the bug", "▌○ claude")
        assert view.visible[0][0] == before
        assert ui.text.index("Draw a map") < ui.text.index("▌○ claude") < ui.text.index("Find the")

        await ui.press("ctrl+t", "end")
        await ui.call([*history[:2], *talk("Start over")])
        await ui.sees("Start over")
        await ui.press("down", "up", "ctrl+o", "down")
        await until(lambda: ui.chat.messages[0].text == "Find the bug")
        await ui.click("Draw a map")
        await until(lambda: ui.chat.messages[0].text == "Draw a map")


async def test_an_agents_instructions_take_one_line_until_opened():
    rules = "<system-reminder>\nIndent with tabs.\n" + "More.\n" * 500 + "</system-reminder>"
    async with served() as ui:
        await ui.call(talk([agents.text(rules), agents.text("Write a parser")]))
        await ui.sees("▸ m1.1 instructions: Indent with tabs.")
        assert "<system-reminder>" not in ui.text
        await ui.click("▸ m1.1")
        await ui.sees("<system-reminder>")
        await ui.call(talk("Draw a map", "Done.", rules), session="two")
        await ui.press("ctrl+n")
        await ui.sees("agent m3")


async def test_notices_are_shown_and_the_agents_key_never_is():
    async with served() as ui:
        await ui.call(FIRST + step("a", f"KEY={KEY}"))
        await ui.click("▸ ✓ m4.1")
        await ui.sees("KEY=")
        assert KEY not in ui.text and KEY.encode() in ui.sent
        await ui.press("ctrl+r")
        await ui.opens("Inspector")
        assert KEY.encode() not in ui.app.screen.page.body
        await ui.press("escape")
        await ui.client.post("/v1/messages", json={"messages": "[b]odd"})
        await ui.sees("Not folded", "went on unchanged")
        ui.upstream.answers.append(web.json_response({"error": {"message": KEY}}, status=401))
        await ui.call(talk("Draw a map"), session="two")
        await ui.sees("Failed · claude", "401", "! Draw a map")
        assert KEY not in ui.text
        await ui.enter("/notices")
        await ui.opens("Picker")
        await ui.sees("Not folded")
        await ui.press("enter")
        await until(lambda: ui.chat.messages[0].text == "Draw a map")


@pytest.mark.parametrize(
    ("protocol", "shape"),
    [("anthropic", "messages"), ("openai", "chat_completions"), ("responses", "responses")],
)
async def test_the_views_work_on_each_protocol(protocol, shape):
    async with served() as ui:
        for items in agents.requests(shape, seed=3, calls=6):
            ui.upstream.answers.append(web.Response(body=reply("", protocol)))
            await ui.call(items, protocol=protocol)
        await ui.sees("Last call")
        await ui.press("ctrl+r")
        await ui.opens("Inspector")
        await ui.press("2", "3", "left")
        assert json.loads(ui.app.screen.page.body) == json.loads(ui.sent)
        await ui.press("escape", "ctrl+l")
        await ui.sees("request 6 of 6", f"of {ui.main.meter.gauge.window:,}")
        await ui.press("escape")
        await ui.enter("/stats")
        await ui.opens("StatsScreen")


async def test_busy_conversations_that_are_not_chosen_are_not_drawn(monkeypatch):
    async with served() as ui:
        await ui.call(FIRST)
        await ui.sees("Last call", "▌○ claude")
        await until(lambda: not (ui.main._redrawing or ui.main._is_stale))
        drawn = []
        monkeypatch.setattr(ui.main.panes, "show", drawn.append)
        await asyncio.gather(*(ui.call(talk(f"Job {n}"), session=f"s{n}") for n in range(7)))
        await until(lambda: len(ui.main.conversations.keys) == 8)
        assert not drawn and "▌○ claude  Write a parser" in ui.text


async def test_a_conversation_that_cannot_be_planned_does_not_end_the_proxy(monkeypatch):
    async with served() as ui:
        await ui.call(FIRST)
        await ui.sees("Last call")
        monkeypatch.setattr(ui.main.chosen, "request", lambda *_: 1 / 0)
        await ui.call(later := FIRST + step("a"))
        await ui.sees("cannot be shown")
        assert ui.sent == body_of(later)


def test_serve_opens_the_app_on_a_terminal(server):
    with Terminal([*FOLDCHAT, "serve", "--upstream", server.root, "--port", "0"]) as terminal:
        terminal.expect("Connect an agent")
        terminal.type("\x11")
        assert terminal.wait() == 0
