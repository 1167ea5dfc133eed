"""Giving a conversation a whole history, again and again."""

import random

import pytest
from msgspec.structs import replace

from foldchat.folding.budget import Limits
from foldchat.folding.conversation import Conversation
from foldchat.folding.log.chat import Chat
from foldchat.folding.log.events import Action, Marked, Part, ToolCall
from foldchat.folding.log.ids import message_ref
from foldchat.folding.planning import manual
from foldchat.folding.policy import policy_for
from foldchat.folding.prompt.assembly import Setup
from tests.support.talk import text_of

TOKENS = 3_000


def rough(text):
    return len(text) // 4


def fresh(count=rough, **more):
    limits = Limits(window=TOKENS, max_output=200)
    return Conversation(Chat(), Setup(policy_for("balanced", {}), limits, count, **more))


def said(role, text):
    return role, (Part(text),)


def grown(history, messages, chance):
    """With so many more messages, each of which has a word of its own."""
    history = list(history)
    for _ in range(messages):
        word = f"word{chance.getrandbits(40):x}"
        role, parts = history[-1] if history else said("assistant", "")
        if role == "assistant" and len(parts) == 1:
            history.append(said("user", f"Please look at {word}"))
        elif chance.random() < 0.5:
            call = ToolCall(word, "Read", f'{{"file_path": "{word}.py"}}')
            result = Part("".join(f"{word}_{n} = {n}\n" for n in range(40)), kind="tool", call=call)
            history.append(("assistant", (Part(""), result)))
        else:
            history.append(said("assistant", f"It is about {word}. " * 30))
    return history


def take(conversation, history):
    """As a client's request does."""
    if draft := conversation.sync(history):
        return conversation.replay(draft)
    return conversation.plan(None)


def mark(conversation, number, part, how):
    conversation.record(Action((Marked((message_ref(number, part),), how),), by="user"))


def texts(history):
    return [[part.text for part in parts] for _, parts in history]


def wander(conversation, seed, rounds, between=lambda same: same):
    """Grows, edits and cuts a history under marks, and checks what must hold after each change."""
    chance, marks, old = random.Random(seed), {}, []
    history = grown([], 24, chance)
    for _ in range(rounds):
        before, shared = list(conversation.chat.log), conversation.shared_with(history)
        planned = take(conversation, history)
        conversation = between(conversation)
        chat = conversation.chat
        assert texts((m.role, m.parts) for m in chat.messages) == texts(history)
        last = next((n for n, action in enumerate(before) if action.adds(shared)), -1)
        assert chat.log[: last + 1] == before[: last + 1]
        assert planned.prompt.tokens < TOKENS
        for message in chat.messages:
            index, part = len(message.parts) - 1, message.parts[-1]
            key = part.call.id if part.call else part.text
            assert chat.mark(message.id, index) == marks.get(key, "")
            assert marks.get(key) != "closed" or key not in text_of(planned)

        log = list(chat.log)
        assert conversation.sync(history) is None and conversation.chat.log == log

        message = chance.choice(chat.messages)
        part, how = message.parts[-1], "closed" if "pinned" in marks.values() else "pinned"
        mark(conversation, message.id, len(message.parts) - 1, how)
        marks[part.call.id if part.call else part.text] = how
        at, move = (
            chance.randrange(len(history)),
            chance.choice(["grow", "edit", "cut", "drop", "back"]),
        )
        if move == "edit":
            role, (*rest, part) = history[at]
            edited = role, (*rest, replace(part, text=f"Edited {chance.random()}"))
            history = [*history[:at], edited, *history[at + 1 :]]
        elif move == "cut":
            old, history = history, history[: at + 1]
        elif move == "drop":
            history = [said("user", f"Summary {chance.random()}"), *history[at:]]
        else:
            history = old if move == "back" and old else grown(history, 6, chance)
    return conversation


@pytest.mark.parametrize("seed", range(12))
def test_decisions_and_marks_outlast_any_change_of_the_history(seed):
    wander(fresh(), seed, 10)


def test_message_by_message_is_the_same_as_all_at_once():
    history = grown([], 40, random.Random(1))
    history += [said("assistant", "Done."), said("user", "And now?")]
    stepwise, whole = fresh(), fresh()
    for end in range(1, len(history) + 1):
        take(stepwise, history[:end])
        if stepwise.chat.messages.is_in_a_run:
            stepwise.replay(None)
    take(whole, history)
    assert whole.chat.fold_count() > 1 and whole.chat.log == stepwise.chat.log


def test_only_what_is_new_is_counted():
    counted = []
    conversation = fresh(lambda text: counted.append(text) or rough(text))
    history = grown([], 60, random.Random(2))
    take(conversation, history)
    counted.clear()
    conversation.sync(history)
    assert counted == []
    conversation.sync([*history, said("assistant", "One."), said("user", "Two?")])
    assert counted == ["One.", "Two?"]
    counted.clear()
    conversation.sync([*history, said("assistant", "Three.")])
    assert counted == ["Three."]


def test_a_mark_stays_on_its_own_copy_of_a_repeated_message():
    conversation = fresh()
    rest = [said("assistant", "Shall I?"), said("user", "yes")] * 3
    take(conversation, [said("user", "Start"), *rest])
    mark(conversation, 5, 0, "closed")
    take(conversation, [said("user", "Begin"), *rest])
    assert conversation.chat.marks == {"m5": "closed"} and not conversation.chat.displaced


def test_a_pause_counts_only_for_the_newest_request():
    history = grown([], 30, random.Random(3))
    warm, cold = fresh(), fresh(is_cold=True)
    assert warm.sync(history) == cold.sync(history)
    assert warm.chat.log == cold.chat.log
    assert warm.cached.segments and not cold.cached.segments


def test_a_fold_that_was_undone_stays_undone_in_a_shorter_history():
    conversation = fresh()
    history = grown([], 40, random.Random(4))
    take(conversation, history)
    chat = conversation.chat
    first = next(n for n, action in enumerate(chat.log) if action.folds)
    conversation.record(manual.undo(chat, first))
    conversation.sync(history[:-3])
    assert first in conversation.chat.undone and conversation.chat.folds.rewritten == 37
