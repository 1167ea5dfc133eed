import json
import random
from typing import get_args

import pytest

from foldchat.app.session.forking import fork
from foldchat.app.transfer.exporting import exported
from foldchat.app.transfer.log_check import Damaged, checked_log
from foldchat.app.usage.statistics import Stats
from foldchat.folding.log.chat import Chat
from foldchat.folding.log.codec import encode
from foldchat.folding.log.events import Kind
from foldchat.folding.log.messages import Draft
from foldchat.folding.planning.planner import plan
from foldchat.folding.prompt.status import Status
from foldchat.widgets.plain.decisions import done
from tests.support.worked import SETUP, meddle, worked_chat

ODD = [0, 1, 2, 3, 5, 9, -1, 10**6, 10**400, float("nan"), "", "m1", "t9", "m2.7", "t", [], None]


def raw(log):
    return json.loads(encode(log))


def places(value):
    """Every container in a JSON value, with each of its keys."""
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def damage(log, rng):
    # Decisions hold the ids that matter, so they are picked more often than their share.
    entry = rng.choice([a for a in log if "kind" in a] if rng.random() < 0.6 else log)
    holder, key = rng.choice(list(places(entry)))
    if (kind := rng.random()) < 0.15:
        log.remove(entry)
    elif kind < 0.25:
        log.insert(rng.randrange(len(log)), entry)
    elif kind < 0.4:
        del holder[key]
    else:
        holder[key] = rng.choice([v for v in ODD if type(v) is type(holder[key])] or ODD)


def use(log, rng):
    chat = Chat(log)
    exported("Title", chat, "md")
    Stats(chat.calls).summary()
    for _ in range(3):
        planned = plan(chat, Draft.of("back to the first task", SETUP.count), SETUP)
        Status(planned.after, planned.prompt).tasks()
        meddle(chat, rng)


@pytest.mark.parametrize("seed", range(12))
def test_whatever_foldchat_writes_is_accepted(seed):
    chat = worked_chat(50, seed)
    assert checked_log(raw(chat.log)) == chat.log
    for number in (1, 10, 31):
        log, _ = fork(chat, number)
        assert checked_log(raw(log)) == log


@pytest.mark.parametrize("ref", ["m2", "t1", "m999", "t0"])
def test_whatever_a_model_asked_to_unfold_is_accepted(ref):
    chat = worked_chat(21, seed=0)
    log = [*chat.log, *plan(chat, None, SETUP, ref).actions]
    assert {"unfold", "decline"} & {action.kind for action in log[len(chat.log) :]}
    assert checked_log(raw(log)) == log


@pytest.mark.parametrize("seed", range(2))
def test_a_damaged_log_is_refused_or_safe_to_use(seed):
    rng, sound = random.Random(seed), worked_chat(24, seed).log
    refused = 0
    for _ in range(150):
        damage(log := raw(sound), rng)
        try:
            accepted = checked_log(log)
        except Damaged:
            refused += 1
        else:
            use(accepted, rng)
    assert 30 < refused < 140


def said(number, **more):
    return {
        "events": [{"type": "Message", "id": number, "role": "user", "parts": [{"text": "a"}]}]
    } | more


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        ({"type": "Undone", "action": 0}, "undoes no earlier decision"),
        ({"type": "Marked", "refs": ["m2"], "mark": "pinned"}, "there is no m2"),
        ({"type": "Marked", "refs": ["all"], "mark": "pinned"}, "'all' is not an id"),
        ({"type": "Folded", "task": 4, "state": "closed"}, "there is no t4"),
        ({"type": "Written", "sources": [], "text": "x"}, "no sources"),
        ({"type": "Exploded"}, "Invalid value 'Exploded'"),
    ],
)
def test_the_fault_and_its_place_are_named(event, cause):
    with pytest.raises(Damaged, match=f"entry 2 of its log: .*{cause}"):
        checked_log([said(1), {"events": [event]}])


def test_a_message_cannot_be_made_undoable():
    with pytest.raises(Damaged, match="no decision"):
        checked_log([said(1, text="undo me")])


def with_part(part):
    parts = [{"text": "a"}, {"text": "", **part}]
    return [{"events": [{"type": "Message", "id": 1, "role": "user", "parts": parts}]}]


CALL = {"id": "c1", "name": "read_file", "arguments": "{broken"}
IMAGE = {"hash": "0f" * 32, "media_type": "image/png"}


@pytest.mark.parametrize(
    "part",
    [
        {"kind": "tool", "call": CALL},
        {"kind": "image", "image": IMAGE, "tokens": 1_500},
        {"kind": "image", "tokens": 1_500},
    ],
)
def test_tool_calls_and_images_are_accepted(part):
    assert raw(checked_log(with_part(part))) == with_part(part)


@pytest.mark.parametrize(
    "part",
    [
        {"kind": "tool"},
        {"call": CALL},
        {"image": IMAGE},
        {"kind": "image", "image": IMAGE, "call": CALL},
        {"kind": "image", "image": IMAGE | {"hash": "cat.png"}},
        {"kind": "image", "image": IMAGE | {"media_type": "text/html"}},
    ],
)
def test_a_part_must_fit_its_kind(part):
    with pytest.raises(Damaged, match="m1 has a broken tool call or image"):
        checked_log(with_part(part))


@pytest.mark.parametrize("kind", get_args(Kind)[1:])
def test_a_decision_fits_its_kind_and_can_be_worded_whatever_it_is_about(kind):
    pin, undo = {"events": [], "kind": "pin"}, [{"type": "Undone", "action": 1}]
    fitting, unfitting = (undo, []) if kind == "undo" else ([], undo)
    for about in ([], ["{0} {ref}"], ["a", "b", "c"]):
        log = checked_log([said(1), pin, {"events": fitting, "kind": kind, "about": about}])
        assert done(log[-1], log)
    with pytest.raises(Damaged, match="its kind does not fit"):
        checked_log([said(1), pin, {"events": unfitting, "kind": kind}])
