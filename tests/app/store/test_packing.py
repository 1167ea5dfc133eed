"""A long run takes little room, and each of its requests comes back exactly."""

import random
from pathlib import Path

from foldchat.app.store import requests
from foldchat.app.store.packing import packed, unpacked
from tests.benchmarks.steps import Patient, source
from tests.support.core import say, stored
from tests.support.server import tool_call, tool_reply


def test_any_chain_of_texts_comes_back():
    rng, text, chain = random.Random(0), "", []
    for _ in range(300):
        start, end = sorted(rng.randint(0, len(text)) for _ in range(2))
        middle = "".join(rng.choices(["a", "é", ", ", ",", " ", "\n"], k=rng.randrange(30)))
        earlier, text = text, text[:start] + middle + text[end:]
        chain.append(packed(text, earlier))
        assert unpacked(chain) == text


async def test_a_run_is_stored_in_little_more_than_its_data(
    open_session, server, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(requests, "LONGEST_CHAIN", 16)
    for number in range(40):
        Path(f"{number}.py").write_text(source(number, 2_200))
        server.queue(tool_reply(tool_call("read_file", path=f"{number}.py")))
    session = open_session(tools="read")
    await say(session, "Read them all", Patient())
    past = [session.requests.read(each)[1] for each in session.requests.listed()]
    assert past == [request.body for request in server.requests]
    assert stored(session).log == session.chat.log
    [(size,)] = session.file.database.rows(
        "SELECT sum(length(body)) FROM (SELECT body FROM actions UNION ALL "
        "SELECT body FROM segments UNION ALL SELECT envelope FROM requests)"
    )
    assert size < 2 * 40 * 2_200
