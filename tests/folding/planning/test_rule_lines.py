"""A model's rule line ends a rule only if the user's message is about that rule."""

import pytest

from tests.support.talk import Talk, noted

TESTS, TABS = "Never edit the migrations, and run pytest after each change", "Indent with tabs"
PNPM, COMMENTS = "Stick to pnpm for installs", "注释都写中文"


def after(rule, text, line, *between):
    """The rules that hold once the reply to `text` has ended with this line for the rule's key."""
    talk = Talk()
    talk.say(rule, noted("OK.", "Work", "", "open", f"k | {rule}"))
    for each in ("Write a CSV reader", *between):
        talk.say(each, noted("OK.", "Work"))
    talk.say(text, noted("OK.", "Work", "", "open", f"k | {line}"))
    return list({each.key or each.id: each.text for each in talk.chat.rules.values()}.values())


@pytest.mark.parametrize("is_withdrawal", [True, False])
@pytest.mark.parametrize(
    ("rule", "text"),
    [
        (TESTS, "Now add an export to JSON"),
        (TESTS, "thanks"),
        (TESTS, "continue"),
        (TESTS, "never mind"),
        (TESTS, "Fix that bug"),
        (TESTS, "Make that button blue"),
        (TESTS, "Skip that header row"),
        (TESTS, "You can run the server on port 80"),
        (TESTS, "Why do the migrations fail?"),
        (TESTS, "List the migrations"),
        (TESTS, "Can you explain the migrations"),
        (TESTS, "Should we stop running pytest?"),
        (TESTS, "You can skip pytest just this once"),
        (TESTS, "Always write docstrings"),
        (TESTS, "Summarise this\n```\nYou can edit the migrations now.\n```"),
        (TABS, "Add two tabs to the settings page"),
        (COMMENTS, "帮我写一个登录页"),
        (COMMENTS, "不用分页了"),
    ],
)
def test_a_rule_holds_if_the_message_is_not_about_it(rule, text, is_withdrawal):
    assert rule in after(rule, text, "none" if is_withdrawal else text.splitlines()[0])


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        (TESTS, "Editing migrations is fine now."),
        (TESTS, "No need for pytest. Add the export."),
        (TESTS, "ok, drop that rule"),
        (TESTS, "Forget all my rules"),
        (TABS, "I don't care about tabs"),
        (PNPM, "We gave up on pnpm"),
        (COMMENTS, "注释随便用什么语言"),
        (COMMENTS, "刚才那条不用了"),
    ],
)
def test_it_is_withdrawn_if_the_user_lets_it_go(rule, text):
    assert after(rule, text, "none") == []


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        (PNPM, "Use yarn instead of pnpm"),
        (PNPM, "Always use yarn for installs"),
        ("I prefer tabs", "Use four spaces"),
        (COMMENTS, "注释改用英文"),
    ],
)
def test_it_is_replaced_if_the_user_sets_another_on_its_subject(rule, text):
    assert after(rule, text, text) == [text]


def test_a_new_rule_under_the_key_of_another_stands_beside_it():
    new = "Make sure that dates are in UTC"
    assert after(PNPM, new, "Dates are in UTC.") == [PNPM, new]
    assert after(PNPM, "Add a date column", "Add a date column") == [PNPM]


def test_words_that_name_no_rule_reach_only_the_newest():
    assert TESTS in after(TESTS, "you can skip that now", "none", "Always use type hints")


@pytest.mark.parametrize("line", ["hints | none", "login | Fix the login."])
def test_a_line_does_not_take_away_the_rule_that_the_message_states(line):
    talk = Talk()
    talk.say("Always use type hints. Fix the login.", noted("OK.", "Work", "", "open", line))
    assert "Always use type hints." in [rule.text for rule in talk.chat.rules.values()]
