"""Free folds, adapting thresholds, focus, and what a fold must leave whole."""

from dataclasses import replace

import pytest

from foldchat.folding.budget import Limits
from foldchat.folding.planning import manual
from foldchat.folding.planning.planner import plan
from tests.support.talk import Talk, answer, code, noted, text_of

STEPS = "Do these, one in each reply:\n" + "\n".join(
    f"{n}. Change the {thing} so that it keeps its owner, and explain why it did not before."
    for n, thing in enumerate(("cart", "mail", "coupon", "list", "refund", "log", "tax", "menu"), 1)
)


def test_a_fold_is_free_once_the_cache_has_expired():
    talk = Talk()
    talk.busy(10)
    assert not talk.plan("go on").folds
    cold = plan(talk.chat, talk.draft("go on"), replace(talk.setup, is_cold=True))
    assert cold.folds and "cache is lost" in cold.actions[-1].reason


def until_a_batch(talk):
    while True:
        talk.busy(1, start=talk.chat.messages.turns)
        if talk.chat.calls[-1].folded:
            return


def test_thresholds_move_out_when_folds_are_restored_and_drift_back():
    talk = Talk()
    until_a_batch(talk)
    for ref in ("m2", "m4"):
        talk.do(manual.restore, ref)
    talk.say("go on")
    assert talk.decisions[-1] == "now folds later, and keeps more"
    for _ in range(4):
        until_a_batch(talk)
    assert "now folds sooner again" in talk.decisions and not talk.chat.folds.caution.steps


def test_focus_sends_rules_pins_and_one_task_and_of_the_others_their_titles():
    talk = Talk()
    talk.say("Always use type hints", noted("OK.", "Style"))
    for name in ("invoice", "sensor", "coupon"):
        talk.say(f"Write the {name} job", noted(answer(name), f"The {name} work", "A note."))
    talk.do(manual.close, "t2")
    talk.do(manual.pin, "m8")
    talk.do(manual.focus, "t2")
    sent = text_of(talk.say("what did sensor_total do?", noted("Sums.", "The sensor work")))
    assert answer("invoice") in sent and answer("coupon") in sent and "def sensor" not in sent
    assert "The sensor work" in sent and "Always use type hints" in talk.system
    assert talk.chat.task_of(9) == 2
    talk.do(manual.focus, "off")
    assert answer("sensor") in talk.sent


@pytest.mark.parametrize("word", ["continue", "ok, next step", "继续"])
@pytest.mark.parametrize("has_lines", [True, False])
def test_a_request_of_many_steps_is_sent_whole_while_it_is_worked_on(word, has_lines):
    talk = Talk(limits=Limits(window=8_000))
    talk.busy(4)
    for n, text in enumerate([STEPS, *[word] * 7]):
        reply = answer(f"step{n}", 150)
        planned = talk.say(text, noted(reply, f"Step {n}", "", "done") if has_lines else reply)
        assert STEPS in text_of(planned)
    assert sum(call.folded for call in talk.chat.calls) > 1


def test_an_exchange_larger_than_the_budget_leaves_a_digest_and_as_much_of_itself_as_fits():
    talk = Talk(limits=Limits(window=4_000))
    talk.say("Write an INI parser for the Orchid project", answer("ini", 10))
    talk.say(f"Refactor this.\n{code('old', 200)}", answer("new", 400))
    planned = talk.plan("Explain it.")
    sent, budget = text_of(planned), talk.setup.limits.input_budget(talk.setup.policy)
    assert "Orchid" in sent and "def new()" in sent and "Refactor this." in sent
    assert 0.8 * budget < planned.prompt.tokens <= budget
    assert "too large for the window" in planned.warning
