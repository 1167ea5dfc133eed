import pytest

from foldchat.folding.budget import Limits
from foldchat.folding.log.events import Part, ToolCall
from foldchat.folding.planning import manual
from foldchat.folding.planning.manual import Refused
from foldchat.folding.prompt.status import Status
from tests.support.talk import Talk, answer, code, noted, text_of

SMALL = Limits(window=6_000)


@pytest.fixture
def talk():
    """t1 is m1–m4, and t2, which is current, m5–m8."""
    talk = Talk()
    talk.task("csv", 2)
    talk.task("git", 2)
    return talk


def test_closing_a_task_folds_it_at_once_and_restoring_it_brings_it_back(talk):
    whole = talk.sent
    talk.do(manual.close, "T1")
    assert "def csv0" not in talk.sent and "(closed; m1–m4)" in talk.sent
    talk.do(manual.restore, "t1")
    assert talk.sent == whole and talk.plan().mode == "full"
    talk.do(manual.close, "t1")
    assert "def csv0" not in talk.sent


def test_a_closed_message_leaves_a_stand_in_only_where_roles_need_one(talk):
    talk.do(manual.close, "m3")
    assert talk.plan().prompt.as_text()[2] == {"role": "user", "content": "[m3 omitted]"}
    talk.do(manual.close, "m4")
    assert "omitted" not in talk.sent


def test_a_part_is_closed_and_pinned_apart_from_its_message():
    talk = Talk()
    talk.say(
        "Review these", "Fine.", *(Part(f"{n} = 1", kind="file", name=f"{n}.py") for n in "ab")
    )
    talk.do(manual.close, "m1.1")
    talk.do(manual.pin, "m1.2")
    talk.do(manual.close, "t1")
    assert "a.py" not in talk.sent and "b = 1" in talk.sent
    talk.do(manual.close, "m1")
    assert "b = 1" not in talk.sent


def test_a_mark_on_a_message_beats_one_on_its_task_and_a_later_mark_an_earlier(talk):
    talk.do(manual.close, "m2")
    talk.do(manual.pin, "t1")
    assert "csv0" not in talk.sent
    talk.do(manual.pin, "m2")
    talk.do(manual.close, "t1")
    assert answer("csv0") in talk.sent and "def csv1" not in talk.sent
    talk.do(manual.unpin, "m2")
    assert "def csv0" not in talk.sent


def test_closing_a_source_withholds_its_title_and_its_digest_lines(talk):
    talk.do(manual.close, "t1")
    talk.do(manual.close, "m1")
    assert "step 0 of the csv" not in talk.sent.lower() and "step 1 of the csv" in talk.sent


def test_a_task_takes_its_subtasks_along(talk):
    talk.do(manual.new_task, "Detour", subtask=True)
    talk.say("Write the helper", answer("helper"))
    talk.do(manual.close, "t2")
    assert talk.chat.tasks[3].state == "closed" and "def helper" not in talk.sent


def test_a_task_chosen_by_hand_gets_the_next_message(talk):
    talk.do(manual.switch, "t1")
    assert talk.say("New topic: write a haiku").after.tasks.current == 1
    talk.do(manual.new_task, "Poems")
    assert talk.say("back to the git job").after.tasks.current == 3
    assert talk.chat.tasks[3].title == "Poems"


def test_a_new_title_heads_the_digest(talk):
    talk.do(manual.rename, "t1", " Sales\nreport ")
    talk.do(manual.close, "t1")
    assert "t1 Sales report (closed" in talk.sent


def test_a_request_moves_with_its_reply(talk):
    talk.do(manual.move, "m4", "t2")
    assert talk.chat.tasks.members(1) == [1, 2]


def test_a_merge_keeps_a_pin(talk):
    talk.do(manual.close, "t1")
    talk.do(manual.pin, "t2")
    talk.do(manual.merge, "t2", "t1")
    assert talk.chat.tasks.current == 1 and not talk.chat.tasks.members(2)
    assert answer("git0") in talk.section("pins")


def test_a_split_leaves_the_current_task_as_it_was(talk):
    talk.do(manual.close, "t2")
    talk.do(manual.split, "m4")
    chat = talk.chat
    assert chat.tasks.members(3) == [3, 4] and chat.tasks[3].title == "Write step 1 of the csv job"
    assert chat.tasks.current == 2 and chat.tasks[2].state == "closed"


def test_an_edited_digest_stands_until_a_source_is_closed(talk):
    talk.do(manual.close, "t1")
    talk.do(manual.edit_digest, "t1", "We chose pandas.")
    talk.do(manual.restore, "m2")
    assert "We chose pandas." in talk.sent and "goal:" not in talk.sent
    talk.do(manual.close, "m3")
    assert "We chose pandas." not in talk.sent and "goal:" in talk.sent


def test_rules_and_notes_are_added_edited_and_revoked(talk):
    talk.do(manual.add_rule, "Use tabs")
    talk.do(manual.add_rule, "Port 8080 is taken", note=True)
    talk.do(manual.edit_rule, "r1", "Use spaces")
    system, record, *_ = talk.plan().prompt.as_text()
    assert system["content"].endswith("- Use spaces") and "Port 8080" in record["content"]
    talk.do(manual.close, "r1")
    assert "Use spaces" not in talk.sent


def test_a_chats_own_setting_is_set_cleared_and_undone(talk):
    for value in ("a/b", None):
        talk.chat.record(manual.configure("model", value))
    assert not talk.chat.settings
    talk.do(manual.undo)
    assert talk.chat.settings == {"model": "a/b"}


def test_a_retry_sends_the_last_request_again_even_from_a_fold(talk):
    talk.do(manual.close, "t2")
    talk.do(manual.retry)
    assert talk.plan().prompt.as_text()[-1]["content"] == "Write step 1 of the git job"
    assert "git1" not in talk.sent and manual.retry(talk.chat, talk.setup) is None


def missed(talk, after):
    return manual.missed(talk.chat, after, talk.setup, talk.player.cached)


def test_an_action_is_measured_in_cache(talk):
    before = talk.plan().prompt.tokens
    closed = (manual.applied(talk.chat, manual.close(talk.chat, m, None)) for m in ("m2", "m8"))
    early_miss, late_miss = (missed(talk, after) for after in closed)
    assert early_miss > before / 2 and late_miss == 0


def test_closing_what_was_never_sent_misses_no_cache(talk):
    talk.say("Look at both", None)
    reads = (Part(code(name), kind="tool", call=ToolCall(name, "cat", "{}")) for name in "ab")
    step = talk.player.reply(talk.draft("", *reads))
    closing = manual.close(talk.chat, f"m{step.id}.1", None)
    assert missed(talk, manual.applied(talk.chat, closing)) == 0


def test_undo_never_takes_back_a_message(talk):
    talk.do(manual.undo)
    talk.do(manual.undo)
    with pytest.raises(Refused, match="nothing to undo"):
        talk.do(manual.undo)
    assert len(talk.chat.messages) == 8 and list(talk.chat.tasks) == [1]
    assert manual.new_task(talk.chat).ref == "t3"


def test_an_undone_fold_holds_until_its_task_is_closed():
    talk = Talk("eager")
    talk.task("csv")
    talk.task("git")
    talk.do(manual.undo, talk.chat.log.index(next(a for a in talk.chat.log if a.change < 0)))
    talk.task("css", 2)
    assert answer("csv0") in talk.sent and "def git0" not in talk.sent
    talk.do(manual.close, "t1")
    assert "def csv0" not in talk.sent


def test_only_the_hard_budget_overrides_a_restore_and_it_says_so():
    talk = Talk(limits=SMALL)
    talk.task("csv", 2)
    talk.do(manual.restore, "t1")
    talk.task("git", 8, lines=30)
    assert answer("csv0") in talk.sent
    planned = talk.say("make it faster " * 1_000)
    assert not planned.refusal and "overrode your restore of t1" in talk.decisions
    assert "def csv0" not in text_of(planned)


@pytest.mark.parametrize(
    ("action", "arguments", "why"),
    [
        (manual.pin, ["m9"], "There is no m9"),
        (manual.pin, ["m0"], "There is no m0"),
        (manual.pin, ["m1.1"], "There is no m1.1"),
        (manual.pin, ["r1"], "Give a message id"),
        (manual.close, ["t1.1"], "Give a message id"),
        (manual.restore, ["m" + "9" * 5_000], "Give a message id"),
        (manual.unpin, ["m1"], "no pin"),
        (manual.rename, ["t1", " "], "Give the new title"),
        (manual.move, ["m1", "t7"], "There is no t7"),
        (manual.merge, ["t1", "t1"], "two different tasks"),
        (manual.split, ["m2"], "already starts t1"),
        (manual.edit_digest, ["t1", "text"], "has no digest"),
        (manual.add_rule, [""], "Give its text"),
        (manual.undo, [10_000], "nothing to undo"),
    ],
)
def test_a_senseless_request_is_refused_with_its_cause(talk, action, arguments, why):
    with pytest.raises(Refused, match=why):
        talk.do(action, *arguments)


def test_a_task_too_small_to_gain_from_a_fold_is_only_closed():
    talk = Talk()
    talk.say("What is 2 + 2?", "4.")
    whole = talk.sent
    talk.do(manual.close, "t1")
    assert talk.sent == whole and talk.chat.tasks[1].state == "closed"
    assert talk.decisions == ["closed t1"]


@pytest.mark.parametrize("lines", [0, 2, 5, 8, 12, 20, 60])
@pytest.mark.parametrize("has_rule", [False, True])
def test_closing_a_task_never_makes_the_request_larger(lines, has_rule):
    talk = Talk()
    talk.task("csv", 1, lines)
    talk.task("git", 3, 0)
    if has_rule:
        talk.say("From now on, always use tabs.")
        assert talk.chat.rules[1].waiting
    for step in ("close t1", "close t2", "restore t1", "close t1", "pin t2", "close t2"):
        name, ref = step.split()
        before = talk.plan().prompt.tokens
        talk.do(getattr(manual, name), ref)
        assert name != "close" or talk.plan().prompt.tokens <= before
    assert (1 in talk.chat.folds.digested) or lines < 60


@pytest.mark.parametrize("lines", range(4))
def test_a_closed_task_folds_by_itself_only_if_the_request_shrinks(lines):
    talk = Talk()
    talk.task("csv", 3, lines)
    talk.say("Always use tabs in every file that you write. " * 2 + "Never " + "use spaces " * 20)
    talk.say("works, thanks")
    talk.task("git", 4)
    assert sum(action.change for action in talk.chat.log if action.folds) <= 0


@pytest.mark.parametrize("reply", [answer("fix"), noted(answer("fix"), "Walrus prices", "Fixed.")])
def test_closing_an_attachment_leaves_the_title_that_was_typed(reply):
    talk = Talk()
    talk.say("Fix the invoice rounding", reply, Part("walrus = 1", kind="file", name="a.py"))
    talk.do(manual.close, "t1")
    talk.do(manual.close, "m1.1")
    assert "t1 Fix the invoice rounding (closed" in talk.sent
    assert "walrus" not in talk.sent.lower()
    talk.do(manual.close, "m1")
    assert "invoice" not in talk.sent


def test_a_title_that_came_from_an_attachment_goes_with_it():
    talk = Talk()
    talk.say("", answer("fix"), Part("x = 1", kind="file", name="walrus notes"))
    talk.do(manual.close, "t1")
    talk.do(manual.close, "m1.1")
    assert "walrus" not in talk.sent.lower()


def test_only_the_part_that_is_quoted_stands_as_recalled():
    talk = Talk(keep_code=False)
    files = (Part(code(f"{n}_rates"), kind="file", name=f"{n}.py") for n in ("tax", "ship"))
    talk.say("Review these", "Fine.", *files)
    talk.do(manual.close, "t1")
    talk.task("git")
    talk.say("Rename `tax_rates`")
    status = Status(talk.chat, talk.plan().prompt)
    assert [status.standing(1, part) for part in range(3)] == ["folded", "recalled", "folded"]
