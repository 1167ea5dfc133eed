"""A stored chat whose history a client holds."""

import json

import pytest
from msgspec.structs import replace

from foldchat.app.store.database import StoreError
from foldchat.app.transfer.exporting import exported
from foldchat.app.transfer.log_check import checked_log
from foldchat.folding.log.events import Action
from foldchat.folding.planning import manual
from tests.folding.test_conversation import TOKENS, said, wander
from tests.support.core import stored
from tests.support.talk import text_of

TALK = [said(("user", "assistant")[n % 2], f"This is line {n + 1}.") for n in range(7)]


def forward(session, history):
    """A request that is paid for."""
    request = session.request(session.sync(history))
    call = session.send(request.plan)
    session.log_request(request.packet, "reply")
    session.keep(Action((replace(call, input=100, cost=0.5),)))
    return request


@pytest.mark.parametrize("seed", range(3))
async def test_every_change_of_the_history_survives_a_reopen(open_session, seed):
    def reopened(session):
        again = open_session(window=TOKENS)
        assert again.chat.log == session.chat.log
        assert again.services.chats.get("work").messages == len(session.chat.messages)
        return again

    chat = wander(open_session(window=TOKENS), seed, 6, reopened).chat
    assert checked_log(json.loads(exported("", chat, "json"))["log"]) == chat.log


async def test_a_reopened_chat_knows_what_it_sent(open_session):
    first = forward(open_session(), TALK[:3])
    session = open_session()
    assert session.sent == first.plan.prompt
    assert forward(session, TALK[:5]).call.expected_cached > first.call.estimate
    assert not session.chat.folds.rewritten
    session.do(manual.close(session.chat, "m2", session.setup))
    session = open_session()
    assert b"line 2" not in forward(session, TALK).body and session.chat.folds.rewritten == 7


async def test_a_rewind_keeps_the_bill_and_the_requests(open_session):
    session = open_session()
    sent = [forward(session, TALK[:end]) for end in (1, 3, 5, 7)]
    session.do(manual.pin(session.chat, "m2"))
    session.rewind(4)
    assert session.sent == sent[1].plan.prompt
    session = open_session()
    assert session.sent == sent[1].plan.prompt and session.chat.marks == {"m2": "pinned"}
    purposes, listed = ["reply", "reply", "rewound", "rewound"], session.requests.listed()
    assert [(call.purpose, call.cost) for call in session.chat.calls] == [
        (purpose, 0.5) for purpose in purposes
    ]
    assert [each.purpose for each in listed] == purposes
    assert [session.requests.read(each)[1] for each in listed] == [each.body for each in sent]


async def test_a_message_that_holds_a_key_is_not_taken_for_an_edit(open_session, monkeypatch):
    monkeypatch.setenv("FOLDCHAT_API_KEY", key := "sk-" + "a1B2c3D4" * 5)
    history = [said("user", f"My password hint and {key}"), *TALK[1:]]
    session = open_session()
    forward(session, history)
    session.do(manual.close(session.chat, "m1", session.setup))
    again = open_session()
    assert again.sync(history) is None and again.chat.log == session.chat.log
    assert "hint" not in text_of(again.plan(None))


async def test_a_sync_is_stored_whole_or_not_at_all(open_session):
    session = open_session()
    forward(session, TALK)
    before, rows = list(session.chat.log), session.file.database.rows
    rows("PRAGMA max_page_count = 1")
    with pytest.raises(StoreError, match="Not saved"):
        session.sync([TALK[0], said("assistant", "long " * 20_000)])
    assert stored(session).log == before
    rows("PRAGMA max_page_count = 1000000")
    session.save()
    assert stored(session).log == session.chat.log and len(session.chat.messages) == 2
