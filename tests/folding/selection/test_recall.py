import pytest

from foldchat.folding import Folder
from foldchat.folding.budget import Limits
from foldchat.folding.log.events import Action, Part, Refreshed
from foldchat.folding.planning import manual
from foldchat.folding.planning.planner import plan
from foldchat.folding.policy import MODES
from foldchat.folding.selection.recall import DECLINED, PARTLY, look_up
from foldchat.folding.selection.search import search
from foldchat.folding.tagging import looks_back
from tests.support.talk import Talk, answer, code, text_of

ASKING = "Why is invoice0_total so high after weigh?"


def folded(**settings):
    """t1 (m1–m2) and t2 (m3–m4) are closed, and t3 is current."""
    talk = Talk(**settings)
    for name in ("invoice", "sensor"):
        talk.task(name, lines=30)
        talk.do(manual.close, f"t{talk.chat.tasks.current}")
    talk.do(manual.new_task)
    talk.say("How do I undo a git commit?", "Run `git reset`.")
    return talk


def unfolded(talk, *refs):
    planned = talk.plan(unfolding=" ".join(refs))
    for action in planned.actions:
        talk.chat.record(action)
    return planned.prompt.as_text()[-1]["content"]


def test_a_draft_recalls_the_whole_block_that_it_names_and_it_stays():
    talk = folded()
    planned = talk.say(ASKING)
    last = planned.prompt.as_text()[-1]
    assert "[m2, assistant]" in last["content"] and code("invoice0", 30) in last["content"]
    assert "sensor0_total" not in text_of(planned) and planned.mode == "retrieve"
    later = talk.say(ASKING)
    assert last in later.prompt.as_text() and text_of(later).count("def invoice0") == 1


@pytest.mark.parametrize("settings", [MODES["compact"], {"recall_threshold": 10}])
def test_recall_can_be_turned_off_or_made_stricter(settings):
    assert folded(**settings).plan(ASKING).mode == "compact"


def test_an_unrelated_draft_recalls_nothing():
    assert folded().plan("What is the capital of Australia?").mode == "compact"


@pytest.mark.parametrize(
    "asked",
    [
        "which port did we pick for the metrics exporter?",
        "remind me of the metrics port",
        "put the metrics port back to what it was",
        "监控端口之前定的是多少？",
    ],
)
def test_a_question_about_the_past_is_sent_with_its_answer(asked):
    talk = Talk(limits=Limits(window=12_000), digests=False, keep_code=False)
    talk.say(
        "Where should it listen?", "The metrics exporter listens on port 9464. 监控端口是 9464。"
    )
    talk.busy(30)
    assert "9464" not in talk.sent and "9464" in text_of(talk.plan(asked))


@pytest.mark.parametrize("asked", ["How do I set it up?", "Is that something I need to add?"])
def test_a_question_in_the_present_does_not_look_back(asked):
    assert not looks_back(asked)


def test_a_named_file_comes_back_in_its_newest_version():
    talk = Talk(keep_code=False)
    for version in ("first", "second"):
        talk.say("Change it", f"In `ledger.py`:\n{code(version, 20)}")
    talk.do(manual.close, "t1")
    sent = text_of(talk.plan("Add logging to ledger.py"))
    assert code("second", 20) in sent and "def first" not in sent


def test_the_model_may_ask_in_words():
    talk = folded()
    talk.say("is that safe?", None)
    last = unfolded(talk, "sensor0", "total")
    assert "def sensor0" in last and DECLINED not in last


def test_a_strong_match_is_recalled_however_old():
    talk = folded()
    for _ in range(30):
        talk.say("go on")
    assert code("invoice0", 30) in text_of(talk.plan(ASKING))


def test_planning_on_a_scratch_chat_leaves_no_trace_in_the_real_one():
    talk = folded()
    expected = talk.plan(ASKING).prompt
    plan(talk.plan(ASKING).after, talk.draft("go on"), talk.setup)
    assert talk.plan(ASKING).prompt == expected


def test_a_return_restores_the_task_that_it_names():
    sent = text_of(folded().plan("back to the invoice job: make it faster"))
    assert answer("invoice0", 30) in sent and "def sensor0" not in sent


def test_a_return_to_a_big_task_restores_its_end():
    talk = Talk(restore_tokens=1_000, recall_tokens=0)
    talk.task("invoice", 3)
    talk.do(manual.close, "t1")
    talk.task("sensor")
    sent = text_of(talk.say("back to the invoice job"))
    assert answer("invoice2") in sent and "def invoice0" not in sent
    assert "restored the end of t1" in talk.decisions


@pytest.mark.parametrize(
    ("said", "why"),
    [
        (["this is URGENT, fix it"], "you used a keyword from the config"),
        (["it still fails"] * 3, "3 failures in a row"),
    ],
)
def test_a_key_event_restores_the_active_task(said, why):
    talk = Talk(keywords=["urgent", ""], every_turns=4, keep_code=False)
    talk.task("invoice", 4)
    talk.say("go on")
    plans = [talk.say(text) for text in said]
    assert [answer("invoice0") in text_of(p) for p in plans] == [*[False] * (len(said) - 1), True]
    assert plans[-1].actions[-1].reason == why


def test_the_model_may_unfold_once_in_a_turn():
    talk = folded()
    assert "UNFOLD" in text_of(talk.say("is that safe?", None))
    assert answer("invoice0", 30) in unfolded(talk, "t1")
    last = unfolded(talk, "m4")
    assert DECLINED in last and "def sensor0" not in last


@pytest.mark.parametrize("ref", ["m2", "m999", "t999", "m0", "m6"])
def test_unfolding_what_is_closed_unknown_or_present_is_declined(ref):
    talk = folded()
    talk.do(manual.close, "m2")
    talk.say("is that safe?", None)
    assert unfolded(talk, ref) == f"{DECLINED}\n\nis that safe?"


def test_unfolding_past_the_budget_gives_as_much_as_fits():
    talk = Talk(limits=Limits(window=12_000))
    talk.task("invoice", 30)
    talk.do(manual.close, "t1")
    talk.say("How do I undo a git commit?", None)
    last = unfolded(talk, "t1")
    assert PARTLY in last and "def invoice29" in last and "def invoice0(" not in last
    assert not talk.plan().refusal


def test_a_part_is_found_beside_a_huge_one_which_gives_its_start():
    huge = "\n".join(f"row {number} of the ledger" for number in range(2_000))
    files = (Part(text, kind="file", name=f"{len(text)}.txt") for text in (huge, "a walrus"))
    talk = Talk()
    talk.say("Read these", "Done.", *files)

    def asked(query):
        found, lack = look_up(talk.chat, query, (), talk.setup.policy, 1_000)
        return "".join(map(talk.chat.text_of, found)), lack

    assert asked("m1.2") == ("a walrus", "")
    start, lack = asked("m1.1")
    assert huge.startswith(start) and 500 < talk.setup.count(start) < 1_000 and "budget" in lack


def test_ids_and_words_are_both_answered_and_nothing_comes_twice():
    talk = folded()
    talk.say("is that safe?", None)
    last = unfolded(talk, "m2", "sensor0", "invoice0")
    assert "def sensor0" in last and last.count("def invoice0") == 1


def test_a_refreshed_file_is_found_by_its_new_text_only():
    def file(text):
        return Part(text, kind="file", name="notes.txt", origin="here")

    talk = Talk()
    talk.say("Read this", "Done.", file("The mascot is a walrus."))
    talk.say("go on")
    assert search(talk.chat, "walrus")
    talk.chat.record(Action((Refreshed(1, 1, file("The mascot is a pelican.")),)))
    assert [hit.excerpt.message for hit in search(talk.chat, "pelican")] == [1]
    assert not talk.chat.index.holders("walrus")


def test_the_end_of_a_huge_message_is_found():
    talk = Talk()
    log = "\n".join(f"request {number} was served" for number in range(6_000))
    talk.say(f"{log}\nThe pelican ate the disk.", "Noted.")
    assert len(log) > 100_000
    assert "pelican" in talk.chat.text_of(search(talk.chat, "pelican")[0].excerpt)


def test_a_report_that_ends_in_a_question_does_not_look_back():
    report = "I ran the import again and it stopped after the third file. " * 4
    assert not looks_back(f"{report}How can we make it go on?")
    assert looks_back(f"{report}Remind me which flag skips a file.")


@pytest.mark.parametrize(
    ("asked", "is_recalled"),
    [("what did the pelican exporter print?", True), ("is the pelican exporter ready?", False)],
)
def test_old_tool_output_comes_back_only_for_a_question_about_the_past(asked, is_recalled):
    folder = Folder(window=12_000, max_output=1_000, digests=False, keep_code=False)
    call = {"id": "c", "type": "function", "function": {"name": "bash", "arguments": "{}"}}
    history = [
        {"role": "user", "content": "Start it"},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "pelican exporter ready on port 9464"},
        {"role": "assistant", "content": "It runs."},
    ]
    for number in range(30):
        history.append({"role": "user", "content": f"Write job{number}"})
        history.append({"role": "assistant", "content": answer(f"job{number}", 30)})
    sent = folder.fold([*history, {"role": "user", "content": asked}])
    assert ("9464" in str(sent)) == is_recalled
