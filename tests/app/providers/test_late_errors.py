"""What a server says after its 200: a rate limit, an overload, or a refusal."""

import pytest

from foldchat.app.providers.transport.faults import fault
from tests.app.providers.calls import call, target_at
from tests.support.server import delta, raw, reply, sse

LIMITED = "Rate limit exceeded. Reduce the prompt length or max_tokens."
OVERLOADED = sse({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}})


def block(kind, text):
    return sse({"type": "content_block_start", "content_block": {"type": kind, kind: text}})


@pytest.mark.parametrize(
    ("protocol", "event"),
    [
        ("anthropic", {"type": "error", "error": {"type": "rate_limit_error", "message": LIMITED}}),
        ("responses", {"type": "error", "code": "too_many_requests", "message": "Wait"}),
        ("responses", {"type": "response.failed", "response": {"error": {"code": "slow_down"}}}),
        ("responses", {"type": "error", "error": {"code": "no_capacity", "message": "Wait"}}),
        ("openai", {"error": {"code": "429", "message": "Wait"}}),
        ("openai", {"error": {"status": "RESOURCE_EXHAUSTED", "message": "Wait"}}),
        ("ollama", {"error": "server busy, please try again"}),
    ],
)
async def test_a_limit_or_an_overload_is_retried(client, server, protocol, event):
    server.queue(raw(sse(event)), reply("Hello"))
    outcome = await call(
        client,
        target_at(server.url.removesuffix("/v1" * (protocol == "ollama")), protocol=protocol),
    )
    assert (outcome.text, outcome.error, len(outcome.statuses)) == ("Hello", None, 1)


async def test_reasoning_starts_over_and_an_answer_does_not(client, server):
    target = target_at(server.url, protocol="anthropic")
    server.queue(raw(block("thinking", "Hm"), OVERLOADED), reply("Hello", reasoning="Hmm"))
    outcome = await call(client, target)
    assert (outcome.reasoning, outcome.text, outcome.error) == ("Hm\n\nHmm", "Hello", None)
    server.queue(raw(block("text", "Hel"), OVERLOADED))
    outcome = await call(client, target)
    assert outcome.text == "Hel" and "Overloaded" in str(outcome.error)


@pytest.mark.parametrize(("said", "wait"), [("11.5s", 11.5), ("20ms", 0.02), ("3 seconds", 3)])
def test_the_wait_is_read_from_the_words(server, said, wait):
    body = f"Rate limit reached. Please try again in {said}."
    assert fault(target_at(server.url), 200, body, {}).wait == wait


async def test_a_spent_quota_is_not_retried(client, server):
    error = {"code": "insufficient_quota", "message": "See the page on rate limits."}
    server.queue(raw(sse(delta()), sse({"error": error})))
    assert "Add credit" in str((await call(client, target_at(server.url))).error)
    assert len(server.requests) == 1


@pytest.mark.parametrize("is_streamed", [True, False])
async def test_a_refusal_gives_its_details(client, server, is_streamed):
    details = {"type": "refusal", "category": "cyber", "explanation": "It looks like\nmalware."}
    stop = {"stop_reason": "refusal", "stop_details": details}
    event = {"type": "message_delta", "delta": stop} if is_streamed else {"type": "message", **stop}
    server.queue(raw(sse(event)))
    outcome = await call(client, target_at(server.url, protocol="anthropic"))
    assert "(refusal): cyber. It looks like malware. Reword" in str(outcome.error)
