"""When folding happens, and what each of its layers does."""

from itertools import pairwise

import pytest

from foldchat.folding.budget import Limits
from foldchat.folding.log.events import Part
from foldchat.folding.log.tasks import Task
from foldchat.folding.planning import manual
from foldchat.folding.policy import MODES, Policy
from foldchat.widgets.plain.decisions import done
from tests.support.chats import coding_chat
from tests.support.talk import Talk, answer, code, text_of

SMALL = Limits(window=6_000)
GIT = ["How do I undo my last git commit?", "what if I already pushed it?", "is that safe?"]
ONLY_REPEATS = {"fold_active": False, "fold_others": False, "every_turns": 1}


def after_a_csv_task(lines=120, preset="balanced", **settings):
    talk = Talk(preset, **settings)
    talk.say("Write a function that reads a CSV file", answer("read_csv", lines))
    return talk


def folds(talk, *said):
    return [talk.say(text).folds for text in said]


def test_a_closing_word_folds_after_the_cool_down():
    assert folds(after_a_csv_task(), "works, thanks", *GIT) == [False, False, True, False]


def test_the_cool_down_is_the_same_when_the_next_request_shares_the_message():
    said = [f"Works, thanks! {GIT[0]}", *GIT[1:]]
    assert folds(after_a_csv_task(), *said) == [False, False, True]


def test_a_long_system_prompt_does_not_delay_the_fold():
    talk = after_a_csv_task(system="Be brief and exact. " * 1_500)
    assert folds(talk, "works, thanks", *GIT[:2])[-1]


def test_a_closed_task_beside_a_large_one_folds_once_that_pays():
    talk = Talk()
    talk.task("git", lines=300)
    talk.task("csv")
    talk.say("Write step 1 of the csv job", answer("csv1", 120))
    talk.say("works, thanks")
    talk.do(manual.switch, "t1")
    assert next((n for n in range(200) if talk.say("go on").folds), 0) > 3
    assert talk.decisions[-1].startswith("folded") and "t2" in talk.decisions[-1]


def test_a_return_cancels_the_cool_down():
    talk = after_a_csv_task()
    assert not any(folds(talk, "works, thanks", GIT[0], "back to the CSV: add type hints", "go on"))
    assert talk.chat.tasks[1].state == "active"


def test_a_small_task_does_not_fold_on_a_closing_word():
    assert not any(folds(after_a_csv_task(lines=20), "works, thanks", *GIT))


def test_nothing_folds_unless_that_halves_it():
    talk = Talk()
    for text in ["Write a CSV reader", "make it faster", "make it shorter", "works, thanks"]:
        talk.say(text)
    assert not any(folds(talk, *GIT))


@pytest.mark.parametrize(("preset", "folded"), [("balanced", False), ("eager", True)])
def test_an_inferred_switch_only_suspends_unless_the_preset_is_eager(preset, folded):
    talk = after_a_csv_task(preset=preset)
    assert any(folds(talk, *GIT)) == folded
    assert talk.chat.tasks[1].state == "suspended"


def test_an_illegal_move_changes_nothing():
    assert Task(1).moved("archived", 5) == Task(1)
    assert Task(1).moved("closed", 5).moved("archived", 6) == Task(1, state="archived", since=6)


def test_between_folds_the_prompt_only_grows_at_its_end():
    plans = Talk(limits=Limits(window=12_000)).play(coding_chat(200))
    assert 3 < sum(planned.folds for planned in plans) < 25
    assert any(planned.mode == "retrieve" for planned in plans)
    for before, after in pairwise(plans):
        earlier = before.prompt.as_text()
        assert after.folds or after.prompt.as_text()[: len(earlier)] == earlier


def test_a_batch_comes_at_the_trigger_and_spares_the_last_exchange():
    talk, allowance = Talk(limits=SMALL), SMALL.input_budget(Talk().setup.policy)
    plans = [talk.say("make it faster", answer(f"step{n}", 25)) for n in range(14)]
    turn = next(n for n, planned in enumerate(plans) if planned.folds)
    assert 0.8 < plans[turn - 1].prompt.tokens / allowance <= 0.91
    assert plans[turn].prompt.tokens / allowance < talk.setup.policy.target
    assert plans[turn].prompt.as_text()[-2]["content"] == answer(f"step{turn - 1}", 25)
    assert "90% of its allowance" in plans[turn].actions[-1].reason


def first_fold(**prices):
    talk = Talk(limits=Limits(window=1_000_000, **prices))
    plans = (talk.say("make it faster", answer(f"step{n}", 150)) for n in range(50))
    return next(planned for planned in plans if planned.folds)


def test_a_huge_window_folds_by_the_prices_or_at_the_working_size():
    no_cache, usual = first_fold(cached_price=1, fresh_price=1), first_fold()
    free_cache = first_fold(cached_price=0.001)
    assert no_cache.full < usual.full < Policy().working_size < free_cache.full
    assert "cost more than a cache miss" in usual.actions[-1].reason
    assert "working size" in free_cache.actions[-1].reason


def test_the_trigger_line_moves_out_while_the_bill_defers_a_batch():
    talk = Talk()
    plans = [talk.say("make it faster", answer(f"step{n}", 400)) for n in range(20)]
    turn = next(n for n, planned in enumerate(plans) if planned.folds)
    assert plans[turn - 1].prompt.tokens > 40_000
    assert all(planned.prompt.tokens <= planned.trigger for planned in plans)
    assert plans[turn - 1].trigger < 1.3 * plans[turn].full


def test_the_trigger_line_is_the_same_before_typing():
    talk = after_a_csv_task()
    assert talk.plan().trigger == pytest.approx(talk.plan("go on").trigger, rel=0.2)


def test_more_patience_folds_later():
    def first(patience):
        talk = Talk(patience=patience, fold_to=4_000)
        plans = (talk.say("make it faster", answer(f"step{n}", 70)) for n in range(80))
        return next(n for n, planned in enumerate(plans) if planned.folds)

    assert first(0.5) < first(2) < first(8)


@pytest.mark.parametrize(
    ("off", "whole"), [({}, set()), ({"fold_others": False}, {2}), ({"fold_active": False}, {4})]
)
def test_each_folding_layer_has_its_switch(off, whole):
    talk = Talk(every_turns=3, keep_code=False, **off)
    talk.task("csv")
    talk.task("git", 3)
    assert {2, 4} & talk.chat.folds.live.keys() == whole


def test_the_oldest_digests_are_archived_to_titles():
    talk = Talk(limits=SMALL)
    for number in range(30):
        talk.task(f"job{number}")
    assert talk.chat.tasks[1].state == "archived"
    assert "Archived tasks: t" in talk.sent and "job0 " not in talk.sent
    assert talk.plan().prompt.sections()["digests"] < 0.3 * SMALL.window / 2


@pytest.mark.parametrize("aside", ["ok but don't touch the lock file", "好，不要动锁文件"])
def test_digests_lose_lasting_wishes_last(aside):
    talk = Talk(limits=SMALL, rules=False, recall=False, keep_code=False)
    talk.task("first")
    talk.say(aside, answer("aside"))
    watched, last_seen = ("I added `job3", "goal: Write step 0 of the job3", aside), {}
    for number in range(25):
        talk.task(f"job{number}")
        digests = talk.section("digests")
        last_seen |= {text: number for text in watched if text in digests}
    reply, request, wish = map(last_seen.get, watched)
    assert reply <= request < wish == 24


def test_the_newest_version_of_folded_code_stays_and_the_old_one_goes():
    talk, old = Talk(every_turns=3), code("load", 30)
    new = old.replace("'load', 7)", "'load', 700)")
    for reply in (old, new, "It is ready.", None):
        talk.say("make it faster", reply)
    assert new in talk.section("code") and old not in talk.sent


def test_a_repeated_block_gives_way_to_its_newer_copy_until_that_is_closed():
    talk = Talk(**ONLY_REPEATS)
    for reply in (code("load"), code("load"), "Done."):
        talk.say("show it again", reply)
    assert talk.sent.count(code("load")) == 1 and "[see the newer copy in m4]" in talk.sent
    talk.do(manual.close, "m4")
    assert talk.plan().prompt.as_text()[1]["content"] == code("load")


def test_old_output_keeps_its_ends_and_its_errors():
    rows = [f"row {n} is fine" for n in range(200)]
    rows[90] = "ERROR: disk full"
    talk = Talk(**ONLY_REPEATS)
    talk.say("see the output", "I see.", Part("\n".join(rows), kind="output", name="$ make"))
    talk.say("why?")
    assert "row 50 " in talk.sent
    talk.say("and then?")
    assert all(rows[n] in talk.sent for n in (0, 90, 199)) and "row 50 " not in talk.sent


def test_echoed_requests_and_bare_acknowledgements_are_cut():
    asked = "Write a function that reads a CSV file into a list of dicts, one for each row"
    talk = Talk(**ONLY_REPEATS)
    talk.say(asked, f"> {asked}\n\nHere:\n{code('load')}")
    talk.say("ok", "Glad to hear it! Just tell me whenever there is something else I can do.")
    talk.say("make it faster")
    talk.say("make it shorter")
    assert talk.sent.count(asked) == 1 and "[acknowledged]" in talk.sent


@pytest.mark.parametrize(("settings", "copies"), [({}, 1), (MODES["full"], 2)])
def test_a_newer_attachment_supersedes_the_older(settings, copies):
    talk = Talk(**settings)
    for version in (1, 2):
        talk.say("look", "Seen.", Part(f"VERSION = {version}", kind="file", name="a.py"))
    assert talk.sent.count("VERSION") == copies and "VERSION = 2" in talk.sent
    talk.do(manual.pin, "m1.1")
    assert "VERSION = 1" in talk.sent


def test_when_folding_is_not_enough_the_oldest_unpinned_text_is_dropped():
    talk = Talk(limits=SMALL, fold_active=False)
    talk.task("csv", 2)
    talk.do(manual.pin, "m2")
    planned = talk.plan("make it faster " * 900)
    assert not planned.refusal and answer("csv0") in text_of(planned)
    assert done(planned.actions[-1]) == "dropped m1, m3–m4"


def test_pins_that_cannot_fit_are_refused_by_name():
    talk = Talk(limits=SMALL)
    talk.task("csv", lines=500)
    talk.do(manual.pin, "m2")
    assert "pins 6," in talk.plan("go on").refusal


def test_a_baseline_that_outgrows_the_window_is_refused():
    plans = Talk("full", limits=Limits(window=2_000)).play(coding_chat(30))
    assert "Choose a preset that folds" in plans[-1].refusal


def test_the_budget_is_in_the_models_own_tokens():
    limits = Limits(window=4_000, ratio=1.5, offset=200)
    talk = Talk(limits=limits)
    sizes = [limits.estimate(planned.prompt.tokens) for planned in talk.play(coding_chat(60))]
    assert max(sizes) <= limits.input_budget(talk.setup.policy)
