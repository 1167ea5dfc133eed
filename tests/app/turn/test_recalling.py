"""The model's recall of a task that is a large part of the window."""

from tests.support.core import fold_task, prose, say
from tests.support.server import reply, tool_call, tool_reply
from tests.support.validity import results


async def test_a_recall_may_take_all_the_room_that_is_free(open_session, server):
    session = open_session(tools="read", window=16_000)
    lines = [f"Line {n} tells of item {n * 7919}." for n in range(450)]
    await fold_task(session, server, "Plan the day", "\n".join([prose("early"), *lines]))
    server.queue(tool_reply(tool_call("recall", query="t1")), reply("So."))
    await say(session, "Go on")
    recalled = results(server.requests[-1])[-1]
    assert [line for line in lines if line not in recalled] == []
