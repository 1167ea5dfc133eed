import asyncio

import pytest
from textual import events

from foldchat.folding.text.hidden import shown
from tests.support.chats import CSV_CHAT
from tests.support.core import configure, said, until
from tests.support.screen import running
from tests.support.server import broken, overflow, reply, stall, status, tokens


def sent(server):
    return "\n".join(message["content"] for message in server.requests[-1].json["messages"])


async def test_a_finished_task_folds_and_comes_back(ready):
    async with running() as ui:
        for text, answer in CSV_CHAT:
            await ui.say(text, ready, answer)
        await ui.sees("CSV reader ≡ ", "folded t1", "it is finished")
        assert shown(CSV_CHAT[0][1]) not in sent(ready)
        await ui.type("back to the CSV reader: read it in chunks")
        await ui.sees("on send: returns to t1 · restores t1 (+", "suspends t2")
        await ui.say("")
        assert shown(CSV_CHAT[0][1]) in sent(ready)
        await ui.sees("↺ ", "restored t1")


async def test_the_bar_follows_the_draft_and_then_reports_usage(home, server):
    configure(home, server, '[models."test-model"]\ninput_price = 100\noutput_price = 200')
    async with running(size=(140, 30)) as ui:
        await until(lambda: ui.main.preview.meter.gauge.sections)
        empty = ui.main.preview.meter.gauge.tokens
        await ui.type("word " * 50)
        await until(lambda: ui.main.preview.meter.gauge.tokens > empty + 50)
        server.queue(reply("Yes.", usage=tokens(70, 5, 30)))
        await ui.say("")
        await ui.sees("$0.0080")
        await ui.press("ctrl+r")
        await ui.opens("Inspector")
        await ui.press("4")
        await ui.sees("70 in, 30 cached, 5 out, $0.0080", "$0.0080, saved")


async def test_an_error_names_its_cause_and_keeps_the_draft(ready):
    ready.queue(status(401, {"error": {"message": "Bad key [bold]"}}))
    async with running() as ui:
        await ui.enter("hello")
        await ui.sees("401", "Bad key [bold]")
        assert ui.main.composer.text == "hello"
        await ui.say("")
        assert said(ui.chat) == [("hello", ""), ("ok", "")]
        assert (ui.main.composer.text, ui.main.notice.text) == ("", "")


async def test_a_message_over_the_budget_is_refused_and_kept(home, server):
    configure(home, server, "window = 300")
    async with running() as ui:
        ui.app.post_message(events.Paste("many words " * 400))
        await ui.enter(" why?")
        await until(lambda: ui.main.notice.text)
        assert ui.main.composer.draft.pastes[0].text == "many words " * 400
        assert not server.requests and not ui.chat.messages


async def test_escape_stops_a_reply_and_keeps_it_and_what_was_queued(ready):
    ready.queue(stall("So far"))
    async with running() as ui:
        await ui.enter("first")
        await ui.sees("So far")
        await ui.type("second\rthird")
        await ui.sees("waiting  second")
        await ui.press("escape")
        await ui.sees("stopped by you")
        assert said(ui.chat) == [("first", ""), ("So far", "stopped")]
        assert ui.main.composer.text == "second\n\nthird"


async def test_messages_typed_during_a_reply_are_sent_in_order(ready):
    ready.queue(reply("one", delay=0.02, chunk=1), reply("two"))
    async with running() as ui:
        await ui.type("first\rsecond\r")
        await until(lambda: len(ui.chat.messages) == 4)
        assert [m.text for m in ui.chat.messages] == ["first", "one", "second", "two"]


async def test_a_broken_reply_is_marked_and_can_be_retried(ready):
    ready.queue(broken("Half"), reply("Whole"))
    async with running() as ui:
        await ui.say("question")
        await ui.sees("broken off")
        await ui.say("/retry")
        assert ready.requests[1].body == ready.requests[0].body
        assert ui.chat.messages[-1].text == "Whole" and ui.chat.is_closed(2)


async def test_quitting_keeps_the_reply_so_far_and_the_draft(ready):
    ready.queue(stall("So far"))
    async with running() as ui:
        await ui.enter("first")
        await ui.sees("So far")
        await ui.type("unsent 中文")
    async with running() as ui:
        assert said(ui.chat) == [("first", ""), ("So far", "stopped")]
        assert ui.main.composer.text == "unsent 中文"
        await ui.press("up")
        assert ui.main.composer.text == "first"


async def test_quitting_does_not_overtake_what_was_typed_before_it(ready):
    draft = "typedinoneburst" * 4
    async with running() as ui:
        ui.main.composer.call_later(asyncio.sleep, 0.3)  # busy, so that the keys queue up
        for letter in draft:
            ui.app.post_message(events.Key(letter, letter))
        ui.app.post_message(events.Key("ctrl+q", None))
        await until(lambda: ui.app.return_code is not None)
    async with running() as ui:
        assert ui.main.composer.text == draft


async def test_a_command_runs_on_send_and_never_in_a_preview(ready, tmp_path):
    (tmp_path / "a.py").write_text("print(1)\n")
    async with running(folder=tmp_path) as ui:
        await ui.type("see @a.py \n!touch ran && echo made it")
        await ui.sees("a.py (+", "runs touch ran")
        await ui.press("ctrl+r")
        await ui.sees("Commands run only on send")
        await ui.press("escape")
        assert not (tmp_path / "ran").exists()
        await ui.say("")
        assert "print(1)" in sent(ready) and "made it\n" in sent(ready)
        await ui.do("/close m1.1")
        await ui.say("and now?")
        assert "print(1)" not in sent(ready) and "made it\n" in sent(ready)


async def test_a_likely_secret_asks_first(ready, tmp_path):
    (tmp_path / ".env").write_text("TOKEN=abc\n")
    async with running(folder=tmp_path) as ui:
        await ui.enter("read @.env please")
        await ui.sees("This may be a secret")
        await ui.press("enter")
        await until(lambda: ui.main.composer.text == "read @.env please")
        assert not ready.requests
        await ui.enter("")
        await ui.opens("Question")
        await ui.press("down")
        await ui.say("")
        assert "TOKEN=abc" in sent(ready)


async def test_reasoning_is_collapsed_and_outside_text_is_inert(ready):
    ready.queue(reply("a \x1b[31m [bold]b[/] c", reasoning="private thoughts"))
    async with running() as ui:
        await ui.say("[red]title[/red] please")
        await ui.sees("␛[31m [bold]b[/] c", "▸ reasoning", "[red]title[/red]")
        assert "private" not in ui.text and "\x1b" not in ui.text
        await ui.click("▸ reasoning")
        await ui.sees("private thoughts")


async def test_a_path_is_a_message_and_an_unknown_command_is_not(ready):
    async with running() as ui:
        await ui.enter("/inspcet")
        await ui.sees("There is no command /inspcet. Is /inspect meant?")
        await ui.say("/usr/bin/env is missing")
        assert [m.text for m in ui.chat.messages] == ["/usr/bin/env is missing", "ok"]


async def test_a_pasted_shell_line_stays_text_even_through_the_editor(ready, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "foldchat.app.tui.terminal.desktop.edit", lambda app, text: f"{text} edited"
    )
    async with running(folder=tmp_path) as ui:
        ui.app.post_message(events.Paste("import os\n!touch ran\n"))
        await ui.press("ctrl+g")
        await ui.sees("edited")
        await ui.say("")
        assert "!touch ran" in sent(ready) and not (tmp_path / "ran").exists()


async def test_a_new_task_waits_behind_the_messages_typed_before_it(ready):
    ready.queue(reply("one", delay=0.05, chunk=1))
    async with running() as ui:
        await ui.type("first\rgo on\r/new tea\rwhich tea?\r")
        await until(lambda: len(ui.chat.messages) == 6)
        assert (ui.chat.tasks.of_messages, ui.chat.tasks[2].title) == ([1, 1, 1, 1, 2, 2], "tea")


async def test_a_window_that_the_user_gives_replaces_a_learned_one(ready):
    ready.queue(overflow(4_096, 30))
    async with running() as ui:
        await ui.say("hello")
        await ui.enter("/window 32k")
        await ui.sees("is 32,000 tokens")
    async with running() as ui:
        assert ui.main.session.model.window == (32_000, "your setting")


@pytest.mark.parametrize(("review", "opened"), [("true", "Inspector"), ("false", "Question")])
async def test_a_screen_that_opens_by_itself_waits_for_a_pause(
    home, server, tmp_path, review, opened
):
    configure(home, server, f"review = {review}")
    (tmp_path / ".env").write_text("TOKEN=abc\n")
    first = "hello" if opened == "Inspector" else "read @.env now"
    async with running(folder=tmp_path) as ui:
        await ui.type(f"{first}\rso ")
        await ui.sees("It opens when", "pause.")
        await ui.type("why close")
        await ui.opens(opened)
        assert ui.main.composer.text == "so why close"
        assert not server.requests


async def test_a_message_shows_at_once_while_the_app_is_still_starting(ready):
    async with running() as ui:
        ui.main.counts_ready.clear()
        await ui.enter("early words")
        await ui.sees("you m1", "model m2 · waiting…")
        assert ui.text.index("early words") < ui.text.index("waiting…") and not ui.chat.messages
        await ui.press("escape")
        await ui.sees("Welcome to foldchat")
        assert ui.main.composer.text == "early words" and "you m1" not in ui.text
        await ui.press("enter")
        ui.main.counts_ready.set()
        await ui.sees("model m2 · 1 token")
        assert ui.text.count("you m1") == 1


@pytest.mark.parametrize("keys", [[*"/pin m2", "enter"], ["shift+tab", "end", "p", "escape"]])
async def test_a_reply_is_pinned_while_it_streams(ready, keys):
    ready.queue(stall("So far"))
    async with running() as ui:
        await ui.enter("first")
        await ui.sees("So far")
        await ui.press(*keys)
        await ui.sees("writing… · ★ pinned", "So far")
        await ui.enter("/close m2 ")
        await ui.sees("m2 is still arriving")
        await ui.press("escape")
        await until(lambda: not ui.main.sender.is_busy)
        assert ui.chat.marks == {"m2": "pinned"}


async def test_a_pin_on_a_reply_that_never_came_is_forgotten(ready):
    ready.queue(stall())
    async with running() as ui:
        await ui.enter("first")
        await until(lambda: ready.requests)
        await ui.enter("/pin m2")
        await ui.sees("★ pinned")
        await ui.press("escape")
        await until(lambda: ui.main.composer.text == "first")
        await ui.say("")
        assert ui.chat.marks == {}
