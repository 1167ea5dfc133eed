"""Servers that are nearly compatible, that report nonsense, or that never stop."""

import json
from contextlib import suppress

import pytest

from foldchat.app.providers.protocols import reading
from foldchat.app.providers.replies import Finished, Usage
from foldchat.app.providers.transport import framing, remote
from tests.app.providers.calls import PROTOCOLS, call, target_at
from tests.support import dialects
from tests.support.server import delta, raw, sse, status, tokens

DONE = b"data: [DONE]\n\n"
every_protocol = pytest.mark.parametrize("protocol", PROTOCOLS)


def chunks(protocol, text="It is 5.", calls=(), reasoning="", size=None, usage=None):
    dialect = getattr(dialects, "chat_completions" if protocol == "openai" else protocol)
    return list(dialect(dialects.Script(text, list(calls), reasoning, size, usage, "stop")))


def wire(protocol, values):
    form = "{}\n" if protocol == "ollama" else "data: {}\n\n"
    return "".join(form.format(json.dumps(value)) for value in values).encode()


def up_to(values, marker):
    """The chunks before the first that holds the marker, and that one."""
    at = next(n for n, value in enumerate(values) if marker in json.dumps(value))
    return values[:at], values[at]


def endless(start, piece):
    def behave(handler):
        handler.begin()
        handler.write(start or b"\n")
        with suppress(OSError):
            for _ in range(100_000):
                handler.write(piece)
        handler.drop()

    return behave


@pytest.fixture
def ask(client, server):
    async def ask(protocol, behaviour, **table):
        server.queue(behaviour)
        return await call(client, target_at(server.url, protocol=protocol, **table))

    return ask


@every_protocol
async def test_careless_framing(ask, protocol):
    values = chunks(protocol, "é 5", size=1)
    body = wire(protocol, values)
    padded = [each for value in values for each in (None, {}, [], "", {"error": None}, value)]
    kinds = ("text/plain; charset=latin-1", "application/json", "", "Text/Event-Stream")
    bodies = (
        b"\xef\xbb\xbf" + body,
        body.rstrip(),
        body.replace(b"\n", b"\r\n"),
        body.replace(b"\n\n", b"\n"),
        wire(protocol, padded),
        b"event: ping\ndata: 12:00\n\ndata:\n\n" + wire("openai", values),
    )
    behaviours = [
        *(raw(body.replace(b"\\u00e9", "é".encode()), content_type=kind) for kind in kinds),
        *map(raw, bodies),
    ]
    for behaviour in behaviours:
        outcome = await ask(protocol, behaviour)
        assert (outcome.text, outcome.error) == ("é 5", None)


@every_protocol
async def test_done_ends_a_reply_that_has_no_finish_reason(ask, protocol):
    before, text = up_to(chunks(protocol), "It is 5.")
    outcome = await ask(protocol, raw(wire("openai", [*before, text]), DONE))
    assert (outcome.text, outcome.finished.reason) == ("It is 5.", "stop")


@every_protocol
async def test_an_event_that_is_cut_in_half_is_a_broken_reply(ask, protocol):
    before, text = up_to(chunks(protocol), "It is 5.")
    outcome = await ask(protocol, raw(wire(protocol, [*before, text, text])[:-9]))
    assert outcome.text == "It is 5." and "broke off" in str(outcome.error)


PARTS = [
    {"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]},
    {"type": "reference", "reference_ids": [1]},
    {"type": "text", "text": "5"},
]
WHOLE = {
    "openai": {"choices": [{"message": {"content": PARTS}}]},
    "responses": {"status": "completed", "output": [{"type": "message", "content": PARTS}]},
    "anthropic": {"type": "message", "content": PARTS},
    "ollama": {"message": {"content": PARTS}, "done": True, "done_reason": None},
}


@every_protocol
async def test_one_document_whose_content_is_parts(ask, protocol):
    outcome = await ask(protocol, status(200, "\n\n" + json.dumps(WHOLE[protocol], indent=1)))
    assert (outcome.reasoning, outcome.text, outcome.error) == ("hm", "5", None)


def ending_in(protocol, reason):
    body = wire(protocol, chunks(protocol, "So", [("c", "read_file", "{}")], usage=tokens(9, 2)))
    old, new = {
        "openai": ('_reason": "tool_calls"', f'_reason": "{reason}"'),
        "anthropic": ('_reason": "tool_use"', f'_reason": "{reason}"'),
        "ollama": ('_reason": "stop"', f'_reason": "{reason}"'),
        "responses": (
            '"status": "completed"',
            f'"status": "incomplete", "incomplete_details": {{"reason": "{reason}"}}',
        ),
    }[protocol]
    return raw(body.replace(old.encode(), new.encode()))


@every_protocol
@pytest.mark.parametrize("reason", ["aborted", "repetition", "brand_new"])
async def test_an_unknown_finish_reason_cuts_the_reply_and_runs_no_call(ask, protocol, reason):
    outcome = await ask(protocol, ending_in(protocol, reason))
    assert outcome.text == "So" and f"({reason})" in str(outcome.error)
    assert not isinstance(outcome.finished, Finished)


@pytest.mark.parametrize("reason", ["eos", "eos_token", "STOP", "stop_sequence"])
async def test_other_words_for_a_whole_reply(ask, reason):
    assert (await ask("openai", raw(sse(delta(reason, content="a"))))).finished.reason == "stop"


@every_protocol
async def test_a_figure_that_makes_no_sense_is_not_reported(ask, protocol):
    body = wire(protocol, chunks(protocol, usage=tokens(777, 888)))

    async def usage(prompt, output):
        sent = body.replace(b"777", prompt).replace(b"888", output)
        outcome = await ask(protocol, raw(sent))
        assert (outcome.text, outcome.error) == ("It is 5.", None)
        return outcome.finished.usage and (
            outcome.finished.usage.input,
            outcome.finished.usage.output,
        )

    assert await usage(b"30.0", b'"4"') == (30, 4)
    for odd in (b"-500", b"1000000000000", b"NaN", b"1e999", b"true", b"2.5", b"[]", b"9" * 5000):
        assert await usage(odd, b"4") is None
        assert await usage(b"30", odd) == (30, None)


async def test_nonsense_beside_a_sound_count(ask):
    usage = tokens(30, 4, cached=31) | {"cost": -1, "total_tokens": 10**12}
    outcome = await ask("openai", raw(sse(delta("stop", content="a") | {"usage": usage})))
    assert outcome.finished.usage == Usage(30, None, 0, 4, None)


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(framing, "LONGEST_EVENT", 10**6)
    for name in ("LONGEST_REPLY", "LONGEST_CALLS", "MOST_IDLE"):
        monkeypatch.setattr(reading, name, 500)


@every_protocol
@pytest.mark.parametrize("field", ["text", "reasoning"])
async def test_endless_words_are_kept_up_to_the_limit(ask, small_limits, protocol, field):
    before, piece = up_to(chunks(protocol, **{"text": "", field: "again, "}), "again")
    outcome = await ask(protocol, endless(wire(protocol, before), wire(protocol, [piece])))
    assert getattr(outcome, field) == ("again, " * 100)[:500]
    assert "more than 500 characters" in str(outcome.error)


@every_protocol
async def test_endless_arguments(ask, small_limits, protocol):
    before, piece = up_to(chunks(protocol, "So", [("c", "read_file", "again, ")]), "again")
    outcome = await ask(protocol, endless(wire(protocol, before), wire(protocol, [piece])))
    assert outcome.text == "So" and "500 characters of tool calls" in str(outcome.error)


@every_protocol
async def test_endless_nothing_and_endless_nesting(ask, server, small_limits, protocol):
    before, text = up_to(chunks(protocol), "It is 5.")
    start, prefix = wire(protocol, [*before, text]), b"" if protocol == "ollama" else b"data: "
    cases = [
        (endless(start + prefix, b"x" * 9000), "without completing an event"),
        (endless(start, wire(protocol, [{}] * 50)), "empty events"),
        (endless(start, b"\n" * 50 if protocol == "ollama" else b": hold on\n\n" * 900), "limit"),
        (raw(start, prefix + b"[" * 5000 + b"\n\n"), "100 levels"),
        (raw(start, prefix + b'{"a":' * 500 + b"1" + b"}" * 500 + b"\n\n"), "100 levels"),
    ]
    for behaviour, words in cases:
        outcome = await ask(protocol, behaviour)
        assert outcome.text == "It is 5." and words in str(outcome.error)
    assert len(server.requests) == len(cases)


async def test_an_error_that_is_nested_without_end(ask):
    assert "answered 400" in str((await ask("openai", status(400, "[" * 5000))).error)


@every_protocol
async def test_a_whole_reply_does_not_wait_for_the_server_to_close(ask, monkeypatch, protocol):
    def never_closes(handler):
        handler.begin()
        handler.write(wire(protocol, chunks(protocol)))
        handler.hold()

    monkeypatch.setattr(remote, "LAST_WORD_SECONDS", 0.05)
    outcome = await ask(protocol, never_closes, stall_seconds=5)
    assert (outcome.text, outcome.error) == ("It is 5.", None)


@pytest.mark.parametrize(("window", "price"), [(-500, "inf"), (10**12, "nan"), (-1, "1e9")])
async def test_nonsense_in_the_list_of_models(client, server, window, price):
    listed = {"id": "odd", "context_length": window, "pricing": {"prompt": 0, "completion": price}}
    server.routes["/v1/models"] = status(200, {"data": [listed]})
    info = await client.describe(target_at(server.url, model="odd"))
    assert info.window != window and info.prices is None
