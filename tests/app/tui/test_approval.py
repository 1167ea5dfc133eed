"""The question before an edit or a command."""

import pytest

from foldchat.app.tui.dialogs.approval import approve
from foldchat.app.workspace.gate.approval import Answer, Question
from tests.support.core import until
from tests.support.screen import running

EDIT = Question("edit", "edit a.py", "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-x = 1\n+x = 2\n")


async def asked(ui, question=EDIT):
    worker = ui.main.run_worker(approve(ui.app, question))
    await ui.opens("Approval")
    await until(lambda: ui.app.screen.is_ready)
    return worker


@pytest.mark.parametrize(
    ("keys", "verdict"),
    [
        ("y", "yes"),
        ("a", "always"),
        ("n", "no"),
        ("enter", "no"),
        ("escape", "no"),
        ("up up enter", "yes"),
    ],
)
async def test_each_answer(ready, keys, verdict):
    async with running(size=(80, 24)) as ui:
        worker = await asked(ui)
        await ui.sees("edit a.py", "-x = 1", "+x = 2")
        assert "more below" not in ui.text
        await ui.press(*keys.split())
        assert await worker.wait() == Answer(verdict)


async def test_a_reason_can_be_given_or_taken_back(ready):
    async with running() as ui:
        worker = await asked(ui)
        await ui.press("r")
        await ui.opens("Prompt")
        await ui.press("escape")
        await ui.opens("Approval")
        await until(lambda: ui.app.screen.is_ready)
        await ui.click("tell the model why")
        await ui.opens("Prompt")
        await ui.enter("keep x")
        assert await worker.wait() == Answer("no", "keep x")


@pytest.mark.parametrize(("before", "after"), [("", "and you\r"), ("", "yes\r"), ("wh", "y\r")])
async def test_typing_never_answers_and_reaches_the_draft(ready, before, after):
    async with running() as ui:
        await ui.type(before)
        worker = await asked(ui)
        await ui.type(after)
        await ui.pilot.pause(0.5)
        await ui.sees("Letters go to your draft")
        assert ui.main.composer.text == before + after.strip()
        await ui.press("up", "up", "enter")
        assert await worker.wait() == Answer("yes")


async def test_nothing_of_a_command_is_hidden_without_a_sign(ready):
    command = "echo \x1b[2K\u202eok\u200b\r\n" + "#\n" * 40 + "touch last"
    async with running(size=(80, 24)) as ui:
        await asked(ui, Question("command", "run", command))
        await ui.sees("echo ␛[2K‹U+202E›ok‹U+200B›␍", "more below", "tell the model why")
        await ui.press(*["pagedown"] * 6)
        await ui.sees("touch last", "more above")
        assert "more below" not in ui.text


async def test_something_sensitive_is_never_allowed_for_good(ready):
    async with running() as ui:
        await asked(ui, Question("sensitive", "read .env", "It may hold a secret."))
        await ui.sees("It may hold a secret.")
        await ui.press("a")
        await ui.pilot.pause(0.5)
        assert ui.top == "Approval" and "in this folder" not in ui.text


@pytest.mark.parametrize("padding", ["\n" * 60, " " * 3_000, "\t" * 900, " \t\n" * 60], ids=len)
async def test_padding_pushes_nothing_out_of_view(ready, padding):
    async with running(size=(80, 24)) as ui:
        worker = await asked(ui, Question("command", "run", f"touch HIDDEN;{padding}ls -l"))
        await ui.sees("touch HIDDEN;", "blank", "ls -l", "in this folder, until foldchat exits")
        await ui.press("y")
        assert await worker.wait() == Answer("yes")


@pytest.mark.parametrize(
    ("filler", "keys"),
    [("true\n" * 12, "a"), ("true\n" * 12, "up up enter"), ("true;" * 700, "end y")],
    ids=["always", "enter", "one line"],
)
async def test_a_yes_waits_until_all_of_a_command_was_shown(ready, filler, keys):
    async with running(size=(80, 24)) as ui:
        worker = await asked(ui, Question("command", "run", f"{filler}\ntouch last"))
        await ui.press(*keys.split())
        await ui.sees("Not yet")
        await ui.press(*["pagedown"] * 5)
        await ui.sees("touch last")
        assert ui.top == "Approval"
        await ui.press("pageup", "y")
        assert await worker.wait() == Answer("yes")


async def test_a_long_path_keeps_its_name_and_a_long_diff_can_be_skipped_to_its_end(ready):
    path = "first/" + "深い folder/" * 30 + "the_name.py"
    diff = f"--- a/{path}\n+++ b/{path}\n@@ -0,0 +1,99 @@\n" + "+x = 1\n" * 98 + "+last\n"
    async with running(size=(80, 24)) as ui:
        worker = await asked(ui, Question("edit", f"edit {path}", diff))
        await ui.sees("edit …", "edit first/", "+x = 1")
        await ui.press("y")
        await ui.sees("Not yet")
        await ui.press("end")
        await ui.sees("+last", "folder/the_name.py")
        await ui.press("y")
        assert await worker.wait() == Answer("yes")


@pytest.mark.parametrize(("last", "is_enough"), [(" kept", True), ("-gone", False)])
async def test_only_the_changes_of_a_diff_must_have_been_shown(ready, last, is_enough):
    diff = EDIT.detail + "".join(f" line {n}\n" for n in range(15)) + last + "\n"
    async with running(size=(80, 24)) as ui:
        worker = await asked(ui, Question("edit", "edit a.py", diff))
        await ui.sees("+x = 2", "more below")
        await ui.press("y")
        if not is_enough:
            await ui.sees("Not yet", "-gone")
            await ui.press("y")
        assert await worker.wait() == Answer("yes")


@pytest.mark.parametrize(("draft", "verdict"), [("y", "yes"), ("yy", "yes"), ("n", "no")])
async def test_an_answer_that_fell_into_the_draft_is_not_sent_as_a_message(ready, draft, verdict):
    async with running() as ui:
        await ui.type(draft)
        worker = ui.main.run_worker(approve(ui.app, EDIT, stop=lambda: None))
        await ui.sees("Enter takes it as your answer")
        await until(lambda: ui.app.screen.is_ready)
        await ui.press("enter")
        assert await worker.wait() == Answer(verdict)
        assert not ui.main.composer.text and not ui.chat.messages
