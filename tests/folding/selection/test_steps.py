"""Folding a run of tool steps."""

import re

import pytest

from foldchat.folding import Folder
from foldchat.folding.budget import Limits
from foldchat.folding.conversation import Conversation
from foldchat.folding.planning import manual
from foldchat.folding.prompt.assembly import excerpt_text, shortened, verbatim
from foldchat.folding.selection.recall import look_up
from tests.support.runs import (
    REQUEST,
    anthropic_step,
    blocks,
    calls,
    check_pairs,
    file_text,
    openai_step,
)
from tests.support.talk import Talk, text_of

LONG = "\n".join(f"src/io.py:{n}: value = {n}" for n in range(40))
READ = ("read_file", {"path": "src/io.py"})
MARKER = {"cache_control": {"type": "ephemeral"}}


def read(name, size=9_000):
    return "read_file", {"path": f"src/{name}.py"}, file_text(name, 0)[:size]


def until_a_batch(talk):
    """Goes on with output that nothing needs again."""
    assert any(talk.step(("bash", {"command": "./go"}, f"{n} " * 900)).folds for n in range(99))


def after(*steps):
    talk = Talk(limits=Limits(window=32_000))
    talk.say(REQUEST, None)
    for each in steps:
        talk.step(*each)
    until_a_batch(talk)
    return talk


def history_of(shape, steps):
    made = (shape(number, *call) for number, call in enumerate(calls(steps)))
    return [{"role": "user", "content": REQUEST}, *(message for pair in made for message in pair)]


def test_reads_that_were_made_together_stay_while_there_is_room():
    talk, reads = Talk(limits=Limits(window=32_000)), [read(name) for name in "abcd"]
    talk.say(REQUEST, None)
    talk.step(*reads)
    for name in "efg":
        sent = text_of(talk.step(read(name, 900)))
        assert all(text in sent for *_, text in reads)


def test_an_edit_does_not_make_its_read_stale():
    edit = ("edit_file", {"path": "src/io.py", "old": "a", "new": "b"}, "Edited.")
    assert LONG in after([(*READ, LONG)], [edit]).sent


@pytest.mark.parametrize("again", [READ, ("bash", {"command": "cat src/io.py"})])
def test_a_result_is_spent_when_a_newer_one_holds_its_lines(again):
    text = file_text("io", 0)[:2_000]
    assert after([(*READ, text)], [(*again, text)]).sent.count(text) == 1


def test_a_stub_says_how_to_get_its_text_which_comes_back_by_its_id_or_by_hand():
    huge = "read_file", {"path": "src/big.py"}, file_text("big", 0) * 3
    talk = after([(*READ, LONG), huge])
    chat, policy = talk.chat, talk.setup.policy
    assert "898 lines" in shortened(chat, 2, 2) and "again" in shortened(chat, 2, 2)
    assert '"src/big.py"' in talk.sent and huge[2] not in talk.sent
    found, lack = look_up(chat, "m2.2", verbatim(chat, policy), policy, 50_000)
    assert not lack and [huge[2] in excerpt_text(chat, each) for each in found] == [True]
    talk.do(manual.restore, "m2.2")
    assert shortened(chat, 2, 2) is None


def test_a_model_that_needs_four_files_at_once_comes_to_have_them():
    talk, reads, rereads = Talk(), [read(name) for name in "abcd"], -4
    talk.say(REQUEST, None)
    for number in range(40):
        sent = talk.sent
        lacking = [each for each in reads if each[2] not in sent]
        rereads += bool(lacking)
        talk.step(*lacking[:1] or [("run_command", {"command": "pytest"}, f"run {number} " * 700)])
    assert talk.chat.folds.batched and not lacking and rereads <= 4


def test_a_long_run_folds_early_and_keeps_its_request_its_edits_and_its_newest_step():
    talk, edited = Talk(), []
    talk.say(REQUEST, None)
    for name, arguments, result in calls(80):
        planned = talk.step((name, arguments, result))
        if name == "edit_file":
            edited.append(arguments["path"].removeprefix("src/"))
        assert REQUEST in text_of(planned) and planned.prompt.segments[-1].text == result
        assert planned.prompt.tokens < talk.setup.policy.working_size * 1.1
    sent = talk.sent
    assert all(name in sent for name in edited)
    assert "are now in the record" in sent and "apply_rate(" not in talk.section("digests")


@pytest.mark.parametrize("shape", [openai_step, anthropic_step])
def test_folder_returns_the_shape_that_it_was_given(shape):
    history = [
        {"role": "user", "content": "Always use tabs."},
        {"role": "assistant", "content": "OK"},
    ]
    history += history_of(shape, 30)
    folded = Folder(window=16_000).fold(history)
    check_pairs(folded)
    assert folded[-2:] == history[-2:] and len(str(folded)) < len(str(history)) / 3
    assert folded[0]["role"] == ("system" if shape is openai_step else "user")
    assert "Always use tabs." in str(folded[0])


def test_a_huge_anthropic_result_is_cut_and_the_words_beside_it_stay():
    history = history_of(anthropic_step, 2) + anthropic_step(9, *READ, "word\n" * 44_000)
    history[-1]["content"].append({"type": "text", "text": "Stop after this file."})
    folded = Folder(window=16_000).fold(history)
    check_pairs(folded)
    assert "left out to fit" in blocks(folded[-1], "tool_result")[0]["content"]
    assert blocks(folded[-1], "text")[-1]["text"].endswith("Stop after this file.")


def test_moving_a_cache_marker_refolds_nothing_and_the_marker_is_sent(monkeypatch):
    history, folder = history_of(anthropic_step, 20), Folder(window=16_000)
    history[0]["content"] = [{"type": "text", "text": REQUEST} | MARKER]
    folder.fold(history)
    history[0]["content"] = REQUEST
    history[-1]["content"][0] |= MARKER
    monkeypatch.setattr(Conversation, "rewind", lambda *_: pytest.fail("it was folded afresh"))
    folded = folder.fold(history)
    assert folded[-1] == history[-1] and str(folded).count("cache_control") == 1


def test_thinking_from_before_a_fold_is_left_out():
    history = history_of(anthropic_step, 20)
    for message in history[1::2]:
        message["content"].insert(0, {"type": "thinking", "thinking": "Hm.", "signature": "s"})
    folded = Folder(window=16_000).fold(history)
    has = [bool(blocks(m, "thinking")) for m in folded if blocks(m, "tool_use")]
    assert has == sorted(has) and has[-1] and not has[0]


def test_a_cut_names_the_lines_that_it_takes():
    text = "".join(f"row {n}\n" for n in range(1, 20_000))
    folded = Folder(window=16_000).fold(
        history_of(anthropic_step, 1) + anthropic_step(9, *READ, text)
    )
    sent = blocks(folded[-1], "tool_result")[0]["content"]
    found = re.search(r"row (\d+)\n\[… lines (\d+)-(\d+) of .*\]\n+row (\d+)", sent)
    before, first, last, after = map(int, found.groups())
    assert (first, last) == (before + 1, after - 1)


def test_a_fold_by_hand_takes_every_finished_step_of_a_short_chat_and_keeps_the_file_in_hand():
    talk, small = Talk(), read("io", 1_500)
    edit = ("edit_file", {"path": "src/io.py", "old": "a", "new": "b"}, "Edited.")
    talk.say(REQUEST, None)
    for call in (read("a"), small, edit, read("b"), ("run_command", {"command": "ls"}, LONG)):
        talk.step(call)
    talk.player.reply(talk.draft("Refunds now round down."))
    before = talk.plan().prompt.tokens
    talk.do(manual.fold_now)
    after = talk.plan().prompt
    assert after.tokens < before / 3 and not any(segment.call for segment in after.segments)
    assert all(text in talk.sent for text in (REQUEST, "Refunds now round down.", small[2]))
    with pytest.raises(manual.NothingToFold):
        talk.do(manual.fold_now)


def test_a_fold_by_hand_in_mid_run_leaves_the_two_newest_steps():
    talk = Talk()
    talk.say(REQUEST, None)
    for name in "abcde":
        talk.step(read(name))
    talk.do(manual.fold_now)
    assert list(talk.chat.folds.live) == [1, 5, 6]
