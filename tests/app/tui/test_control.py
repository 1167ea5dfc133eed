import random

import pytest

from tests.support.chats import CSV_CHAT
from tests.support.core import configure, prose, until
from tests.support.screen import running
from tests.support.server import reply

ORIGINAL = CSV_CHAT[0][1]


def next_prompt(ui):
    return "\n".join(segment.text for segment in ui.main.session.request(None).plan.prompt.segments)


async def test_marks_apply_at_once_and_survive_a_restart_with_their_undo(folded):
    async with running() as ui:
        await ui.do("/restore t1")
        await ui.sees("Restored t1 · +")
        assert ORIGINAL in next_prompt(ui)
        await ui.type("/close T1\r/pin m2\r/close m10\r")
        await until(lambda: ui.chat.marks == {"m2": "pinned", "m10": "closed"})
        before = next_prompt(ui)
    async with running() as ui:
        assert next_prompt(ui) == before
        await ui.sees("✕ m10")
        await ui.do("/undo")
        await ui.do("/unpin m2")
        assert not ui.chat.marks and ORIGINAL not in next_prompt(ui)


async def test_keys_act_on_the_row_under_the_cursor(folded):
    async with running() as ui:
        await ui.press("ctrl+t", "down", "p")
        await until(lambda: ui.chat.marks == {"m9": "pinned"})
        await ui.press("up", "up", "r")
        await until(lambda: ui.chat.marks.get("t1") == "restored")
        await ui.press("z")
        await until(lambda: "t1" not in ui.chat.marks)
        await ui.press("e")
        await ui.opens("Prompt")
        await ui.press("ctrl+u")
        await ui.do("Reader")
        assert ui.chat.tasks[1].title == "Reader"
        await ui.press("escape")
        await ui.type("p")
        assert ui.main.composer.text == "p"


async def test_the_mouse_alone_opens_a_fold_and_pins(folded):
    async with running(size=(120, 40)) as ui:
        await ui.click("✓ t1")
        await ui.click("folded 1,")
        await ui.click("digest · sent in their place")
        await ui.sees("notes · written by the model", "goal:")
        await ui.click("Pin  ")
        await until(lambda: ui.chat.marks == {"t1": "pinned"})
        await ui.click("m11 Sh", button=3)
        await ui.click("Fold a task, leave")
        await until(lambda: ui.chat.is_closed(11))


async def test_the_palette_asks_for_what_a_command_needs(folded):
    async with running() as ui:
        await ui.press("ctrl+p")
        await ui.opens("Picker")
        await ui.enter("restore")
        await ui.sees("/restore ID")
        await ui.do("t1")
        assert ui.chat.marks == {"t1": "restored"}


async def test_a_restore_that_does_not_fit_asks_first(ready, home):
    configure(home, ready, "window = 8000")
    async with running() as ui:
        for number in range(8):
            ready.queue(reply(prose(f"job{number}", 80)))
            await ui.say("go on")
        await ui.do("/new")
        await ui.do("/close t1")
        await ui.enter("/restore t1")
        await ui.sees("Not all of t1 fits", "16 messages")
        await ui.press("escape")
        assert not ui.chat.marks
        await ui.enter("/restore t1")
        await ui.sees("Not all of t1 fits")
        await ui.press("y")
        await ui.sees("Restored t1 · +")
        assert "job7" in next_prompt(ui) and "Step 9 of the job0" not in next_prompt(ui)


async def test_the_log_jumps_to_a_decision_and_undoes_that_one(folded):
    async with running(size=(120, 40)) as ui:
        await ui.do("/pin m10")
        await ui.click("folded t1")
        assert ui.main.panes.transcript.cursor == "t1:fold1"
        await ui.click("Undo  ")
        await until(lambda: ORIGINAL in next_prompt(ui))
        assert ui.chat.marks["m10"] == "pinned"
        await ui.sees("undone")


async def test_tasks_can_be_rearranged(folded):
    async with running() as ui:
        await ui.do("/split m11")
        assert ui.chat.tasks.members(3) == [11, 12]
        await ui.do("/move m9 t3")
        await ui.do("/merge t3 t1")
        assert set(ui.chat.tasks.of_messages) == {1}
        await ui.do("/new Write the docs")
        await ui.say("Start with the install steps.")
        assert ui.chat.tasks[ui.chat.task_of(13)].title == "Write the docs"


async def test_digests_and_rules_can_be_edited(folded, tmp_path):
    (tmp_path / "AGENTS.md").write_text("Indent with tabs.\n")
    async with running(folder=tmp_path) as ui:
        await ui.enter("/digest t1")
        await ui.opens("Prompt")
        await ui.do(" MY ADDITION")
        for line in ("/agents", "/note port 8123", "/reword r1 Use uv."):
            await ui.do(line)
        await ui.say("next")
        system, record = (m["content"] for m in folded.requests[-1].json["messages"][:2])
        assert "Use uv." in system and "Indent with tabs." in system
        assert "MY ADDITION" in record and "port 8123" in record and "goal:" in record


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("/pin m99", "There is no m99"),
        ("/pin 7", "Give a message id"),
        ("/pin m1 m2", "“/pin ID” takes. To send it as a message"),
        ("/digest t2 words", "t2 has no digest"),
        ("/preset zz", "Choose from balanced"),
        ("/copy m2 9", "m2 has"),
        ("/window tiny", "Give a number"),
        ("/model nobody/x", "There is no provider"),
        ("/save m2 1 config.toml/x.py", "Cannot save"),
    ],
)
async def test_a_bad_command_says_why_and_changes_nothing(folded, line, error):
    async with running() as ui:
        before = list(ui.chat.log)
        await ui.enter(line)
        await ui.sees(error)
        assert ui.chat.log == before


@pytest.mark.parametrize("seed", range(3))
async def test_random_keys_never_crash_it_or_lose_a_message(folded, seed):
    rng = random.Random(seed)
    keys = [*"pcruznwemgsdybi?123/", "space", "tab", "ctrl+t", "ctrl+p", "ctrl+l", "ctrl+f"]
    keys += ["enter", "escape", "up", "down", "left", "right", "home", "end"] * 3
    async with running() as ui:
        before = list(ui.chat.messages)
        await ui.burst("ctrl+t")
        await ui.burst("m", "m", "enter", "enter")
        for _ in range(30):
            await ui.burst(*rng.choices(keys, k=rng.randint(1, 4)))
        assert ui.app.crash is None and ui.chat.messages[: len(before)] == before


async def test_subtasks_switches_rules_and_modes_shape_the_request(folded):
    async with running() as ui:
        await ui.do("/subtask A side step")
        assert ui.chat.tasks[3].parent == 2
        await ui.do("/switch t2")
        await ui.do("/rule Use tabs.")
        await ui.do("/mode full")
        await ui.sees("folding off")
        assert ORIGINAL in next_prompt(ui)
        await ui.do("/mode auto")
        await ui.say("next")
        assert "Use tabs." in folded.requests[-1].json["messages"][0]["content"]
        assert ORIGINAL not in next_prompt(ui) and ui.chat.task_of(13) == 2
