"""What the user sees of a reply's hidden lines, and of what they do."""

import json
import threading

from foldchat.widgets.plain.rules import holding
from tests.support.core import prose, until
from tests.support.screen import running
from tests.support.server import reply

LINE = "<!-- task: CSV reader | open | The zebra note. -->"


def noted(text, title, state="open", note="", rule=""):
    lines = f"<!-- task: {title} | {state} | {note} -->"
    return f"{text}\n\n{lines}" + (f"\n<!-- rule: {rule} -->" if rule else "")


def tree(ui):
    tasks = ui.main.panes.tasks
    assert ui.text
    return [" ".join(tasks.render_line(y).text.split()) for y in range(tasks.size.height)]


def row(ui, text):
    return next(line for line in tree(ui) if text in line)


def rules(ui):
    return [rule.text for rule in holding(ui.chat)]


def sent(server):
    return "\n".join(message["content"] for message in server.requests[-1].json["messages"])


async def two_tasks(ui, server):
    await ui.say("Write a CSV reader", server, noted(prose("csv"), "CSV reader", note="Uses csv."))
    await ui.say("And the build?", server, noted(prose("docker"), "Docker build", note="Slim."))


async def test_no_frame_of_a_reply_shows_them(ready, monkeypatch):
    async with running() as ui:
        transcript, tails = ui.main.panes.transcript, []
        set_tail = transcript.set_tail
        monkeypatch.setattr(transcript, "set_tail", lambda row: (tails.append(row), set_tail(row)))
        ready.queue(reply(f"Use csv.\n\n{LINE}", chunk=1, delay=0.01))
        await ui.say("Read a file")
        await ui.sees("Use csv.", "t1 CSV reader")
        bodies = [row.body for row in tails if row]
        assert "Use csv." in bodies and all(map("Use csv.".startswith, bodies))
        assert "<!" not in ui.text and "zebra" not in ui.text


async def test_only_the_inspector_and_the_json_export_have_them(ready, tmp_path):
    async with running(folder=tmp_path) as ui:
        copied = []
        ui.app.copy_to_clipboard = copied.append
        await ui.say("Read a file", ready, f"Use csv.\n\n{LINE}")
        for line in ("/copy", "/save m2 reply.txt", "/export chat.md", "/export chat.json"):
            await ui.enter(line)
        await until((tmp_path / "chat.json").exists)
        assert copied == [(tmp_path / "reply.txt").read_text()] == ["Use csv."]
        assert (tmp_path / "chat.md").read_text().endswith("Use csv.\n")
        assert LINE in json.loads((tmp_path / "chat.json").read_text())["messages"][1]["content"]
        chats = ui.main.session.services.chats
        assert not list(chats.search("zebra"))
        assert [hit.snippet for hit in chats.search("use csv")] == ["Use csv."]
        await ui.enter("/find zebra")
        await ui.sees("Nothing matches")
        await ui.press("escape", "ctrl+r")
        await ui.sees("ends with hidden lines", "not shown in the chat", LINE)


async def test_the_timeline_hides_them_under_another_preset_too(ready):
    async with running() as ui:
        await ui.say("Read a file", ready, f"Use csv.\n\n{LINE}")
        await ui.say("And then?")
        await ui.press("ctrl+l")
        await ui.opens("Timeline")
        await ui.press("end", "p")
        await ui.opens("Picker")
        await ui.enter("careful")
        await ui.sees("request 2 of 2 · careful", "Use csv.", "t1 CSV reader")
        assert "zebra" not in ui.text


async def test_the_same_text_elsewhere_is_shown_as_it_is(ready):
    async with running(size=(140, 32)) as ui:
        await ui.say(f"What is this?\n{LINE}", ready, f"It reads:\n\n{LINE}\n\nA comment.")
        await ui.sees("A comment.")
        assert ui.text.count(LINE) == 2
        assert len(list(ui.main.session.services.chats.search("zebra"))) == 2


async def test_a_task_is_marked_by_who_arranged_it(ready):
    async with running() as ui:
        await ui.say("Write a CSV reader", ready, "Done.")
        await ui.sees("active · ? guessed")
        await ui.say("Make it lazy", ready, noted("Done.", "Lazy reader"))
        await ui.sees("t1 Lazy reader · active · ◆ filed by the model")
        await ui.do("/rename t1 Mine")
        await ui.sees("t1 Mine · active · ✎ set by you")


async def test_a_wrong_guess_leaves_no_task_and_the_cursor_follows_its_exchange(ready):
    async with running(size=(100, 40)) as ui:
        await ui.say("Write a CSV reader", ready, noted("Done.", "CSV reader"))
        ready.queue(reply(noted(prose("tsv", 4), "CSV reader"), chunk=2, delay=0.01))
        await ui.enter("New topic: how do I write a Dockerfile for nginx?")
        await until(lambda: ui.chat.tasks.current == 2)
        await ui.press("ctrl+t")
        assert ui.main.panes.tasks.cursor == "t2"
        await ui.main.sender.finished()
        assert ui.main.panes.tasks.cursor == "t1"
        assert not any("t2" in line for line in tree(ui))
        assert [each.key for each in ui.main.panes.rows] == ["t1:1", "m1", "m2", "m3", "m4"]


async def test_refiling_moves_neither_the_cursor_nor_what_is_being_read(ready):
    async with running(size=(100, 32)) as ui:
        for number in range(9):
            await ui.say(f"Part {number}", ready, noted(prose("a"), f"Job {number}"))
        ending = threading.Event()
        ready.queue(reply(noted("The whole answer.", "Job 0"), held=ending))
        await ui.enter("More")
        await ui.sees("The whole answer.")
        await ui.press("ctrl+t", "up", "down", "down")

        def view():
            cursor = next((y, line.rstrip("▐")) for y, line in enumerate(tree(ui)) if "▌" in line)
            return cursor, ui.main.panes.transcript.render_line(0).text

        await until(lambda: "you m17" in view()[1])  # the transcript follows the cursor
        before = view()
        assert ui.main.sender.is_busy and "m17" in before[0][1]
        ending.set()
        await ui.main.sender.finished()
        await ui.press()
        assert ui.chat.task_of(19) == 1 and view() == before


async def test_a_folded_task_opens_to_its_notes_and_a_closed_message_takes_its_own(ready):
    async with running(size=(120, 50)) as ui:
        await ui.say("Write a reader", ready, noted(prose("a"), "Reader", note="First zebra."))
        await ui.say("It crashes", ready, noted(prose("b"), "Reader", note="Second okapi."))
        await ui.say("And the build?", ready, noted("Done.", "Docker build"))
        await ui.do("/close t1")
        await ui.press("ctrl+t", "home", "right")
        await until(lambda: "Second okapi." in tree(ui))
        notes = [line for line in tree(ui) if "zebra" in line or "okapi" in line]
        assert notes == ["First zebra.", "Second okapi."]
        await ui.click("Reader · ≡ folded")
        await ui.sees("notes · written by the model", "m2  First zebra.", "m4  Second okapi.")
        await ui.press("escape")
        await ui.do("/close m1")
        await ui.sees("okapi")
        assert "zebra" not in ui.text


async def test_rule_changes_are_announced_and_undone_one_by_one(ready):
    tabs, spaces = "From now on, always indent with tabs.", "Make that four spaces."
    async with running(size=(120, 40)) as ui:
        await ui.say(tabs, ready, noted("OK.", "Style", rule="indentation | Tabs."))
        await ui.sees("New rule r2: From now on", "/undo takes it back")
        await ui.say(spaces, ready, noted("OK.", "Style", rule="indentation | Four spaces."))
        await ui.sees("Replaced rule r2 with r3", "Rules (1)")
        await ui.press("ctrl+t", "home", "right", "escape")
        assert row(ui, "r2").startswith("✕") and row(ui, "r2").endswith("→ r3")
        assert row(ui, "§ r3") and row(ui, "the later one holds")
        await ui.say("Indent as you like.", ready, noted("OK.", "Style", rule="indentation | none"))
        await ui.sees("Withdrew rule r3")
        assert rules(ui) == []
        for left in ([spaces], [tabs], []):
            await ui.do("/undo")
            assert rules(ui) == left
        await ui.enter("/undo")
        await ui.sees("There is nothing to undo.")


async def test_undo_after_a_reply_takes_back_its_filing_and_keeps_the_reply(ready):
    async with running() as ui:
        await two_tasks(ui, ready)
        assert ui.chat.tasks.of_messages == [1, 1, 2, 2]
        await ui.do("/undo")
        await ui.sees("Undid: opened t2")
        assert ui.chat.tasks.of_messages == [1, 1, 1, 1] and ui.chat.tasks[1].state == "active"
        assert not any("t2" in line for line in tree(ui))


async def test_a_chat_of_short_replies_shows_its_loss(ready):
    async with running(size=(80, 24)) as ui:
        await ui.say("Is it so?", ready, noted("Yes.", "A question"))
        await ui.enter("/stats")
        await ui.sees("Bill saved    none so far", "taken off the saving")


async def test_focus_sends_one_task_until_it_is_ended(ready):
    async with running() as ui:
        await two_tasks(ui, ready)
        await ui.do("/focus t1")
        await ui.sees("◎ focus t1")
        assert "◎" in row(ui, "t1") and "◌" in row(ui, "t2")
        await ui.say("Go on")
        assert "csv work" in sent(ready) and "docker work" not in sent(ready)
        assert "Docker build" in sent(ready)
        await ui.do("/focus OFF")
        await ui.enter("/focus off")
        await ui.sees("No task is in focus.")
        await ui.press("ctrl+t", "end", "o")
        await until(lambda: ui.chat.focus == 2)
        await ui.press("o")
        await until(lambda: not ui.chat.focus)
        assert "◌" not in ui.text


async def test_notes_can_be_turned_off_and_a_silent_model_asked_again(ready):
    async with running() as ui:
        await ui.do("/notes off")
        await ui.say("One")
        await ui.sees("notes off")
        assert "hidden line" not in sent(ready)
        await ui.do("/notes on")
        for text in ("Two", "Three", "Four"):
            await ui.say(text)
            assert "hidden line" in sent(ready)
        await ui.sees("no longer asked", "notes off")
        await ui.do("/notes on")
    async with running() as ui:
        await ui.say("Five")
        assert "hidden line" in sent(ready)
