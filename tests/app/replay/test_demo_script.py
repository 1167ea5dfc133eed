from foldchat.app.replay.demo import ScriptedClient, demo_session, recap, script
from foldchat.app.usage.accounts import Totals, money
from foldchat.folding.text.hidden import read_hidden, shown
from tests.support.core import Watcher, say


def test_every_reply_has_a_hidden_line():
    assert all(read_hidden(reply).task and shown(reply) for _, reply in script())


async def test_the_last_question_is_answered_from_the_fold_of_the_first_task(open_session):
    client, watcher = ScriptedClient(script()), Watcher()
    client.hurried = True
    session = demo_session(open_session().services, client)
    for text, _ in script():
        await say(session, text, watcher)
    chat, segments = session.chat, watcher.reviewed[-1].plan.prompt.segments

    first = chat.tasks.members(1)
    assert first[:8] == list(range(1, 9)) and len(first) == 16  # with the return to it
    assert not set(first) & {s.ref.number for s in segments if s.section == "history"}
    digest = next(segment.text for segment in segments if segment.ref == "t1")
    for evidence in ("byte order mark", 'delimiter=";"', "utf-8-sig"):
        assert evidence in digest and evidence in chat.messages[-1].shown

    system = "\n".join(segment.text for segment in segments if segment.role == "system")
    assert "use structlog" in system and "instead of print" not in system

    totals, told = Totals.of(chat.calls), " ".join(text for _, text in recap(chat.calls))
    assert totals.saved_share > 0.3 and money(totals.cost) in told
    assert f"~{totals.hidden_input + totals.hidden_output:,} tokens of hidden lines" in told
