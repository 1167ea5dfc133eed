import asyncio
import socket
from contextlib import aclosing

import pytest

from foldchat.app.providers.replies import Finished, Malformed, Overflow, Status, Text
from tests.app.providers.calls import body_for, call, target_at
from tests.support.server import broken, delta, raw, reply, sse, stall, status

PAGE = "<!doctype html><html><head><title>Bad &amp; gateway</title></head><body>…</body></html>"


def error(message, **fields):
    return {"error": {"message": message, **fields}}


@pytest.mark.parametrize(
    ("behaviour", "words"),
    [
        (status(401, error("No")), "401: No. Set key_env"),
        (status(400, [error("API key not valid")]), "not valid. Set key_env"),
        (status(402, error("Empty")), "Add credit"),
        (status(429, error("Quota", code="insufficient_quota")), "Add credit"),
        (status(429, error("Slow"), {"Retry-After": 3600}), "3,600 s"),
        (status(404, error("No model")), "'test-model'. Check the base URL"),
        (status(404, PAGE), "404: a web page (Bad & gateway)."),
        (status(400, {"detail": "Bad seed"}), "400: Bad seed."),
        (status(400, error("x" * 100_000)), "x…"),
        (status(200, PAGE), "other than a reply: a web page"),
        (status(200, error("Nope")), "an error: Nope"),
        (raw(sse(error("Nope", code=402))), "402: Nope. Add credit"),
        (raw(b"data: {oops\n\n"), "other than a reply"),
        (raw(sse({"choices": 5})), "other than a reply"),
        (reply(" \n"), "empty reply"),
        (reply("", reasoning="hm", finish="length"), "output limit before"),
        (reply("So", finish="content_filter"), "stopped the reply (content_filter)"),
    ],
)
async def test_a_lasting_fault_is_explained_and_not_retried(client, server, behaviour, words):
    server.queue(behaviour)
    outcome = await call(client, target_at(server.url))
    assert words in str(outcome.error) and len(str(outcome.error)) < 700
    assert not isinstance(outcome.error, Overflow | Malformed)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("behaviour", "label"),
    [
        *[(status(code, error("Busy")), str(code)) for code in (408, 429, 500, 503, 529)],
        (status(429, error("Too many input tokens exceed the rate limit")), "429"),
        (status(502, PAGE), "502"),
        (broken(), "connection dropped"),
        (raw(b": keep-alive\n\n"), "broken stream"),
        (raw(sse(error("Overloaded", type="overloaded_error"))), "an error"),
    ],
)
async def test_a_passing_fault_is_retried_visibly(client, server, behaviour, label):
    server.queue(behaviour)
    outcome = await call(client, target_at(server.url))
    assert outcome.events == [Status(f"{label}, retry 1 of 3 in 0 s"), Text("ok"), Finished("stop")]
    assert server.requests[0].body == server.requests[1].body


async def test_retries_are_bounded(client, server):
    server.default = status(503, error("Down"))
    outcome = await call(client, target_at(server.url))
    assert "503: Down" in str(outcome.error)
    assert (len(outcome.statuses), len(server.requests)) == (3, 4)


@pytest.mark.parametrize(
    ("behaviour", "wait"),
    [
        (status(429, "", {"Retry-After": 50}), 50),
        (status(429, "", {"Retry-After": 9, "retry-after-ms": 7500}), 8),
        (status(429, "", {"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}), 0),
        (status(429, "", {"Retry-After": "soon"}), 0),
        (status(429, [error("Slow", details=[{"retryDelay": "31s"}])]), 31),
    ],
)
async def test_the_servers_wait_is_shown_and_can_be_left(client, server, behaviour, wait):
    server.queue(behaviour)
    target = target_at(server.url)
    async with aclosing(client.stream(target, body_for(target))) as events:
        assert await anext(events) == Status(f"429, retry 1 of 3 in {wait} s")


@pytest.mark.parametrize(
    ("behaviour", "words"),
    [
        (broken("half"), "dropped"),
        (stall("half"), "stalled"),
        (raw(sse(delta(content="half")), sse(error("Overloaded", code=529))), "Overloaded"),
        (raw(sse(delta("error", content="half"))), "broke off"),
    ],
)
async def test_text_is_kept_and_never_sent_for_twice(client, server, behaviour, words):
    server.queue(behaviour)
    outcome = await call(client, target_at(server.url, stall_seconds=0.5))
    assert outcome.text == "half" and words in str(outcome.error)
    assert len(server.requests) == 1


async def test_a_drop_after_the_finish_loses_only_the_usage(client, server):
    def finish_then_drop(handler):
        handler.begin()
        handler.write(sse(delta("stop", content="all")))
        handler.drop()

    server.queue(finish_then_drop)
    assert (await call(client, target_at(server.url))).events == [Text("all"), Finished("stop")]


@pytest.mark.parametrize("behaviour", [stall(), raw(*[b": ping\n\n"] * 3000, delay=0.01)])
async def test_silence_and_endless_keep_alives_both_stall(client, server, behaviour):
    server.queue(behaviour)
    assert "stalled" in str((await call(client, target_at(server.url, stall_seconds=0.15))).error)


async def test_a_refused_connection_names_the_url(client):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unlistening.getsockname()[1]}/v1"
        outcome = await call(client, target_at(url))
    assert f"Cannot connect to {url}" in str(outcome.error) and not outcome.statuses


async def test_cancelling_hangs_up_and_leaves_no_task(client, server):
    server.queue(stall("half"))
    target, spoke = target_at(server.url), asyncio.Event()

    async def read():
        async for _ in client.stream(target, body_for(target)):
            spoke.set()

    before, task = asyncio.all_tasks(), asyncio.create_task(read())
    await spoke.wait()
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled() and server.hung_up.wait(5)
    assert (await call(client, target)).text == "ok"
    await asyncio.sleep(0.01)
    assert asyncio.all_tasks() == before


@pytest.mark.parametrize(
    ("code", "message", "window", "prompt"),
    [
        (400, "maximum context length is 8192 tokens. Your messages resulted in 9000", 8192, 9000),
        (
            400,
            "maximum context length is 8192. You requested 9100 (9000 in the messages",
            8192,
            9000,
        ),
        (400, "Input tokens exceed the configured limit of 272,000 tokens", 272_000, None),
        (400, "prompt is too long: 9000 tokens > 8192 maximum", 8192, 9000),
        (400, "input length and `max_tokens` exceed context limit: 900 + 200 > 1000", 1000, 900),
        (400, "token count (90) exceeds the maximum number of tokens allowed (80)", 80, 90),
        (400, "request (6520 tokens) exceeds the available context size (4096 tokens)", 4096, 6520),
        (200, "greater than the context length (n_keep: 9000 >= n_ctx: 4096)", 4096, 9000),
        (400, "the input length exceeds the context length", None, None),
        (413, "Request body too large for this model. Max size: 8000 tokens", None, None),
    ],
)
async def test_an_overflow_gives_what_numbers_it_has(client, server, code, message, window, prompt):
    server.queue(status(code, error(message)))
    found = (await call(client, target_at(server.url))).error
    assert isinstance(found, Overflow)
    assert (found.window, found.prompt_tokens) == (window, prompt)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (400, "System role not supported"),
        (400, "messages.1: content must be non-empty"),
        (500, "Jinja Exception: Conversation roles must alternate user/assistant"),
    ],
)
async def test_a_rejected_shape_is_told_apart(client, server, code, message):
    server.queue(status(code, error(message)))
    assert isinstance((await call(client, target_at(server.url))).error, Malformed)
    assert len(server.requests) == 1
