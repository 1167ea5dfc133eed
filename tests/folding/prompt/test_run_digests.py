"""A digest of a run says what came of it, and what comes back of a run says how it stands."""

import pytest

from foldchat.folding.budget import Limits
from foldchat.folding.log.events import Edit
from foldchat.folding.log.ids import Ref
from foldchat.folding.planning import file_edits, manual
from foldchat.folding.prompt.status import Status
from tests.support.runs import file_text
from tests.support.talk import Talk, noted, text_of

GOAL = "Raise every LIMIT to 2, then check all callers."
FAILED = "FAILED tests/test_io.py::test_bom - KeyError: 'id'"
FAILURE = f"collected 9 items\n{FAILED}\n== 1 failed, 8 passed ==\n[exit status 1]"


def read(path, size=3_000):
    return "read_file", {"path": path}, file_text(path[-8:-3], 0)[:size]


def edit(path):
    change = {"path": path, "old": "LIMIT = 1", "new": "LIMIT = 2"}
    return "edit_file", change, f"Edited {path}.", {"edit": Edit(*change.values())}


def run(command, result, outcome=""):
    return "run_command", {"command": command}, result, {"outcome": outcome}


def worked(*calls, **settings):
    """The calls are m2.1, m3.1 and so on."""
    talk = Talk(**settings)
    talk.say(GOAL, None)
    for call in (*calls, read("notes.txt", 9_000)):
        talk.step(call)
    talk.player.reply(talk.draft("Done."))
    return talk


def digest(talk):
    talk.do(manual.new_task)
    talk.do(manual.close, "t1")
    return talk.section("digests")


def undo(talk, step):
    talk.chat.record(file_edits.revert(talk.chat, step).action)


@pytest.mark.parametrize("is_folded_first", [False, True])
def test_an_undone_edit_is_said_to_be_undone(is_folded_first):
    talk = worked(edit("a.py"), edit("b.py"), edit("b.py"), edit("c.py"))
    if is_folded_first:
        assert "changed: a.py, b.py, c.py" in digest(talk)
    undo(talk, "m2.1")
    undo(talk, "m4.1")
    assert (
        "changed: a.py (the user undid m2.1; no change stands), "
        "b.py (the user undid m4.1; the other edits stand), c.py\n"
    ) in digest(talk)
    talk.do(manual.undo, max(n for n, a in enumerate(talk.chat.log) if a.kind == "revert"))
    assert "b.py, c.py" in talk.section("digests")


@pytest.mark.parametrize("outcome", ["failed", "declined"])
def test_an_edit_that_was_not_made_changed_nothing(outcome):
    assert "changed" not in digest(worked((*edit("a.py")[:2], "No.", {"outcome": outcome})))


def test_a_failing_line_and_the_reason_for_a_no_are_kept():
    no = "The user declined, so nothing was run. The reason given: it holds my only copy"
    text = digest(worked(run("pytest -q", FAILURE, "failed"), run("rm -r out", no, "declined")))
    assert f"last run of: pytest -q → failed: {FAILED} … 1 failed, 8 passed (m2.1)" in text
    assert "the user declined: rm -r out (m3.1) → it holds my only copy" in text


def test_a_failure_whose_status_a_pipe_hides_is_kept():
    assert FAILED in digest(worked(run("pytest | tail", FAILURE.replace("status 1", "status 0"))))


@pytest.mark.parametrize(
    ("first", "second", "is_replaced"),
    [
        ("pytest", "pip show pytest", False),
        ("pytest", "echo pytest", False),
        ("pytest", "pytest tests/test_net.py", False),
        ("pytest", "ruff check .", False),
        ("pytest -x", "python -m pytest -q", True),
        ("cd app && npm test", "cd app && npm test", True),
    ],
)
def test_only_the_same_check_replaces_a_checks_last_result(first, second, is_replaced):
    text = digest(worked(run(first, FAILURE, "failed"), run(second, "9 passed\n[exit status 0]")))
    assert (FAILED not in text) == is_replaced and "9 passed" in text


def test_a_check_does_not_vouch_for_a_later_change():
    text = digest(worked(run("pytest", "9 passed"), edit("a.py"), run("mypy", "no issues")))
    assert "9 passed (m2.1), before the last change\n" in text and "no issues (m4.1)\n" in text


def test_a_check_is_known_by_its_tally():
    said = "> vitest run\nTests  41 passed (41)\nStart at 10:02:11\nDuration 1.2s"
    assert "npm test → Tests 41 passed (41) (m2.1)" in digest(worked(run("npm test", said)))


def test_a_command_is_known_by_its_own_first_words():
    said = "Exit code: 0\nWall time: 1s\nOutput:\n[main 3f2a] Raise it\n2 files\ncreate mode 100644"
    text = digest(worked(run("git commit -a", said)))
    assert "ran: git commit -a → exit 0: [main 3f2a] Raise it … (m2.1)" in text


def test_each_file_is_named_once():
    paths = ("/home/ann/shop/src/io.py", "src/io.py", "net.py", "net.py", "lib/net.py")
    text = digest(worked(*map(read, paths), edit("src/io.py"), edit(paths[0])))
    assert text.endswith("changed: src/io.py\nread: net.py, lib/net.py, notes.txt")


def test_a_digest_is_in_order_and_leaves_a_rule_to_the_system_message():
    talk, rule = worked(run("./first", "one")), "Always use type hints"
    talk.say(rule, "OK.")
    talk.say(
        "<command-message>commit</command-message>\n<command-name>/commit</command-name>", None
    )
    talk.step(run("./second", "two"))
    talk.player.reply(talk.draft("Done."))
    for task in list(talk.chat.tasks)[1:]:
        talk.do(manual.merge, f"t{task}", "t1")
    text = digest(talk)
    places = [
        text.index(said) for said in (f"goal: {GOAL}", "./first", "user: /commit", "./second")
    ]
    assert places == sorted(places) and talk.sent.count(rule) == 1 and rule in talk.system


def test_a_long_run_keeps_its_goal_its_notes_and_its_edits_and_loses_its_reads():
    talk, edited = Talk(limits=Limits(window=8_192)), [f"src/mod{n}.py" for n in range(6)]
    talk.say(GOAL, None)
    for path in edited:
        talk.step(edit(path))
    talk.player.reply(talk.draft(noted("Raised.", "Raise the limits", "All six are now 2.")))
    for turn in range(4):
        talk.say("continue", None)
        for number in range(22):
            talk.step(read(f"lib/helpers_of_kind_{turn}/part{number}.py"))
        talk.player.reply(talk.draft("Checked."))
    sent = text_of(talk.say("Which files did you change?"))
    assert f"changed: {', '.join(edited)}" in sent and GOAL in sent and "All six are now 2." in sent
    assert "kind_0/part3.py" not in talk.section("digests")


@pytest.mark.parametrize("ref", ["m2", "m2.1"])
def test_a_restored_read_is_marked_as_old_while_a_later_edit_stands(ref):
    talk = worked(read("src/io.py"), edit("src/io.py"))
    digest(talk)
    talk.say("How do I undo a commit?")
    talk.do(manual.restore, ref)
    assert "[This text is old: io.py was edited since, first in m3.1.]" in talk.sent
    undo(talk, "m3.1")
    assert read("src/io.py")[2] in talk.sent and "is old" not in talk.sent


def test_of_a_task_that_is_larger_than_the_room_what_fits_comes_back():
    talk = Talk(limits=Limits(window=12_000))
    talk.task("csv", 20)
    talk.task("git", 4)
    talk.do(manual.close, "t1")
    had = talk.chat.folds.live.keys() | talk.chat.folds.digested.keys()
    action = manual.within_room(talk.chat, manual.restore(talk.chat, "t1"), talk.setup)
    assert "of its 40 messages come back" in action.reason
    talk.chat.record(action)
    for _ in range(2):
        sent = text_of(talk.say("go on"))
        assert "def csv19()" in sent and "def csv17()" in sent and "def csv0()" not in sent
    others = {number for number in had if talk.chat.task_of(number) != 1}
    assert others <= talk.chat.folds.live.keys() | talk.chat.folds.digested.keys()
    talk.do(manual.close, "t1")
    assert not talk.chat.marks


def test_a_restore_that_fits_is_whole_and_one_of_which_nothing_fits_is_refused():
    talk = Talk(limits=Limits(window=6_000))
    talk.task("csv", lines=600)
    talk.task("git", 2)
    talk.do(manual.close, "t1")
    whole = manual.restore(talk.chat, "m1")
    assert manual.within_room(talk.chat, whole, talk.setup) == whole
    with pytest.raises(manual.Refused, match=r"m2 needs .* tokens, and there is room for"):
        manual.within_room(talk.chat, manual.restore(talk.chat, "m2"), talk.setup)


def test_a_read_that_a_fold_keeps_is_not_called_recalled():
    talk = worked(read("src/a.py"), edit("src/a.py"), fold_to=2_500, working_size=1_000)
    talk.busy(4)
    status = Status(talk.chat, talk.plan("And the tests?").prompt)
    kept = [(each.message, each.part) for each in talk.chat.folds.kept]
    assert kept and {status.standing(*place) for place in kept} == {"kept"}


@pytest.mark.parametrize(
    ("old", "is_old"), [("LIMIT = 2", True), ("f(LIMIT = 2)", True), ("DEPTH = 1", False)]
)
def test_an_edit_is_old_only_once_its_own_lines_were_replaced(old, is_old):
    change = {"path": "src/io.py", "old": old, "new": "SIZE = 3"}
    talk = worked(edit("src/io.py"), ("edit_file", change, "Edited."))
    digest(talk)
    talk.say("How do I undo a commit?")
    talk.do(manual.restore, "m2.1")
    assert ("is old" in talk.sent) == is_old


def test_a_call_that_never_began_leaves_no_line_and_hides_no_result():
    held = run("pytest", "Not run: the user wrote to you. Make it again.", "stopped")
    text = digest(worked(run("pytest", FAILURE), held))
    assert FAILED in text and "Not run" not in text


def test_each_change_that_the_user_makes_to_a_file_is_told():
    talk = worked()
    for old, new in ("ab", "cd"):
        talk.chat.record(file_edits.applied(Ref("m3"), Edit("io.py", old, new)))
    assert text_of(talk.plan("Thanks, and now?")).count("applied your code to io.py") == 2


def test_a_check_is_named_as_it_was_typed():
    command = "pytest -k 'io and bom' ./tests/test_io.py"
    assert command in digest(worked(run(command, FAILURE)))


def test_the_files_of_a_task_that_was_closed_and_left_give_up_their_room():
    source = read("src/io.py")
    talk = worked(source, edit("src/io.py"), limits=Limits(window=32_000))
    digest(talk)
    talk.say("Now run the import for me", None)
    assert any(talk.step(run("./go", f"{n} " * 900)).folds for n in range(99))
    assert source[2] not in talk.sent
