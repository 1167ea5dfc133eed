"""Reasoning and images in a request: what goes back, how it counts, and what a refusal teaches."""

import json

import pytest
from PIL import Image

from foldchat.app.errors import FoldchatError
from foldchat.app.turn.drafting import literal
from foldchat.app.turn.listener import Listener
from foldchat.app.turn.pipeline import Turn
from foldchat.app.usage.calibration import Size
from foldchat.app.workspace.attaching.pictures import tokens_for
from foldchat.folding.log.events import Action, Configured
from foldchat.folding.planning import manual
from foldchat.widgets.plain.typed import Typed
from tests.support.core import Watcher, configure, prose, say
from tests.support.server import raw, reply, sse, status, tokens, tool_call, tool_reply

READ = tool_call("read_file", path="a.py")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "a.py").write_text("x = 1\n")
    Image.new("RGB", (2400, 1600)).save(tmp_path / "shot.png")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def speak(open_session, home, server):
    """Makes the server a service that speaks this protocol, and lists its own prices."""

    def speak(protocol, **entry):
        pricing = {"prompt": "0.000001", "completion": "0.000001"}
        model = {"id": "test-model", "context_length": 100_000, "pricing": pricing, **entry}
        server.routes["/v1/models"] = status(200, {"data": [model]})
        configure(home, server, provider=f'protocol = "{protocol}"')

    return speak


def refusal(message, code=400, **fields):
    return status(code, {"error": {"message": message, **fields}})


def charging(user, extra, *calls, output=20, **options):
    """A reply whose usage is the o200k count of the request's text, and `extra`."""

    def behave(handler):
        usage = tokens(Size.of(user.reviewed[-1].plan.prompt).text + extra, output)
        tool_reply(*calls, usage=usage, **options)(handler)

    return behave


def final_answer(text, sealed):
    message = {"type": "message", "phase": "final_answer", "content": [{"text": text}]}
    output = [{"type": "reasoning", "id": "rs_1", "encrypted_content": sealed}, message]
    usage = {"input_tokens": 1, "output_tokens": 910}
    usage["output_tokens_details"] = {"reasoning_tokens": 900}
    return raw(sse({"type": "response.completed", "response": {"output": output, "usage": usage}}))


@pytest.mark.parametrize("protocol", ["openai", "anthropic", "responses"])
async def test_reasoning_that_goes_back_is_counted_and_leaves_the_ratio(
    speak, open_session, server, protocol
):
    speak(protocol)
    session, user = open_session(tools="read"), Watcher()
    server.queue(
        charging(user, 0, READ, reasoning="A summary", output=3_010),
        charging(user, 3_000, text="Done."),
    )
    await say(session, prose("first", 100), user)
    call = session.chat.calls[-1]
    assert call.estimate == pytest.approx(call.input, rel=0.02)
    assert session.model.facts.calibration.ratio == pytest.approx(1, abs=0.02)


async def test_state_that_is_left_out_is_neither_counted_nor_shown(speak, open_session, server):
    speak("anthropic")
    session = open_session(tools="read")
    server.queue(tool_reply(READ, reasoning="Hmm", usage=tokens(1, 5_000)))
    await say(session, "Read it")
    assert session.request(None).call.estimate > 5_000
    session.do(Action((Configured("system", "Be brief."),)))
    request = session.request(None)
    assert request.call.estimate < 3_000 and b"Hmm" not in request.body
    assert not any(segment.state for segment in request.plan.prompt.segments)


@pytest.mark.parametrize(
    ("width", "height", "size"), [(960, 540, 700), (2356, 1530, 4675), (8000, 8000, 4784)]
)
def test_an_image_is_sized_as_claude_charges(width, height, size):
    assert tokens_for(width, height) == size


@pytest.mark.parametrize("charged", [300, 4_784, 14_000])
async def test_no_charge_for_an_image_moves_the_ratio(speak, open_session, server, charged):
    speak("anthropic")
    session, user = open_session(), Watcher()
    server.queue(charging(user, charged, text="A black square."))
    await Turn(session, user).send(Typed(f"{prose('first')} @shot.png"))
    assert 4_784 < session.chat.calls[-1].estimate < 6_000
    assert open_session("other").model.limits_for(Size(50_000)).estimate(50_000) == 50_000


async def test_a_ratio_that_a_release_stored_is_learned_anew(speak, open_session, server):
    speak("openai")
    body = {"calibration": {"ratio": 3.4, "per_wide": 0, "offset": 2, "last": [9, 0]}}
    with open_session().services.chats.database.transaction() as connection:
        row = f"{server.url} test-model", json.dumps(body | {"missed_notes": 2}).encode()
        connection.execute("REPLACE INTO models VALUES (?, ?)", row)
    session = open_session(window=16_000)
    assert session.model.facts.missed_notes == 2
    assert (await say(session, prose("long", 700))).text == "ok"


@pytest.mark.parametrize(
    "refused",
    [
        refusal("Request exceeds the maximum size", 413, type="request_too_large"),
        status(413, "<html><title>413 Request Entity Too Large</title></html>"),
        refusal("Request payload size exceeds the limit: 20971520 bytes."),
    ],
)
async def test_too_many_bytes_names_the_images_and_teaches_no_window(
    speak, open_session, server, refused
):
    speak("anthropic")
    session = open_session()
    server.queue(refused)
    with pytest.raises(FoldchatError, match=r"too many bytes.*m1\.1"):
        await Turn(session, Listener()).send(Typed("See @shot.png"))
    assert len(server.requests) == 1 and session.model.limits.window == 100_000


@pytest.mark.parametrize(
    ("protocol", "state", "said"),
    [
        ("anthropic", b"signed", "messages.1.content.0: Invalid `signature` in `thinking` block"),
        ("responses", b"sealed", "The encrypted content gAAA could not be verified."),
        ("openai", b"Hmm", "Corrupted thought signature."),
    ],
)
async def test_refused_state_is_left_out_for_good(
    speak, open_session, server, protocol, state, said
):
    speak(protocol)
    server.queue(tool_reply(READ, reasoning="Hmm"), refusal(said), reply("Done."))
    user = Watcher()
    assert (await say(open_session(tools="read"), "Read it", user)).text == "Done."
    server.queue(tool_reply(READ, reasoning="Hmm, anew"))
    await say(open_session(), "Again", user)
    assert [each.body.count(state) for each in server.requests] == [0, 1, 0, 0, 1]
    assert [each.body for each in server.requests] == [each.body for each in user.reviewed]


async def test_a_second_refusal_of_state_is_reported(speak, open_session, server):
    speak("anthropic")
    server.queue(tool_reply(READ, reasoning="Hmm"))
    server.default = refusal("Invalid `signature` in `thinking` block")
    with pytest.raises(FoldchatError, match="signature"):
        await say(open_session(tools="read"), "Read it")
    assert len(server.requests) == 3


async def test_a_final_reply_goes_back_with_its_phase_and_reasoning(speak, open_session, server):
    speak("responses")
    sealed = "sealed" * 50
    server.queue(final_answer("First.", sealed))
    await say(open_session(), "One")
    session = open_session()
    await say(session, "Two")
    assert server.requests[-1].json["input"][-3:-1] == [
        {"type": "reasoning", "summary": [], "encrypted_content": sealed},
        {"role": "assistant", "content": "First.", "phase": "final_answer"},
    ]
    first, second = session.chat.calls
    assert 900 < second.estimate - first.estimate < 950
    assert session.requests.read(session.requests.last_turn())[1] == server.requests[-1].body
    envelopes = session.file.database.rows("SELECT envelope FROM requests")
    assert not any(b"sealed" in envelope for (envelope,) in envelopes)


async def test_no_room_is_made_for_another_models_reasoning(speak, open_session, server):
    speak("responses")
    session = open_session()
    session.do(manual.configure("notes", "off"))
    server.queue(*(final_answer(f"Answer {n}.", "sealed") for n in range(5)))
    for n in range(5):
        await say(session, f"Question {n}")
    session.do(manual.pin(session.chat, "m2"))
    session.do(manual.close(session.chat, "m10", session.setup))
    own = session.request(literal(session.services, "More"))
    assert own.call.estimate > 3_600 and own.call.full > 3_600
    other = open_session(model="test/other", window=2_000)
    request = other.request(literal(other.services, "More"))
    assert not request.plan.folds and not request.plan.refusal and b"sealed" not in request.body
    assert 0 < request.call.full <= request.call.estimate < 900


async def test_sealed_reasoning_leaves_with_a_message_that_it_saw(speak, open_session, server):
    speak("responses")
    session = open_session()
    server.queue(reply("Noted."), final_answer("Second.", "sealed"))
    await say(session, "Private")
    await say(session, "Two")
    session.do(manual.close(session.chat, "m1", session.setup))
    request = session.request(None)
    assert b"sealed" not in request.body and b"final_answer" in request.body
    assert request.call.estimate < 900


async def test_a_model_with_only_responses_is_sent_there(speak, open_session, server):
    speak("openai")
    server.queue(refusal("This model is only supported in v1/responses.", 404))
    assert (await say(open_session(), "One")).text == "ok"
    await say(open_session(), "Two")
    paths = [each.path for each in server.requests]
    assert paths == ["/v1/chat/completions", "/v1/responses", "/v1/responses"]


def thinks(session, level):
    session.do(Action((Configured("think", level),)))
    return session


@pytest.mark.parametrize(
    ("types", "sent"),
    [
        (["adaptive"], {"output_config": {"effort": "low"}}),
        (["adaptive", "between_tools"], {"thinking": {"type": "between_tools"}}),
        (["enabled", "disabled"], {"thinking": {"type": "disabled"}}),
    ],
)
async def test_off_is_what_anthropics_list_allows(speak, open_session, server, types, sent):
    kinds = ("adaptive", "between_tools", "disabled", "enabled")
    listed = {kind: {"supported": kind in types} for kind in kinds}
    speak("anthropic", capabilities={"thinking": {"supported": True, "types": listed}})
    await say(thinks(open_session(), "off"), "Hi")
    assert server.requests[0].json.items() >= sent.items()


@pytest.mark.parametrize(
    ("listed", "sent"),
    [
        ({"mandatory": False}, "none"),
        ({"mandatory": True, "supported_efforts": None}, "low"),
        ({"mandatory": True, "supported_efforts": ["xhigh", "high"]}, "high"),
    ],
)
async def test_off_is_what_openrouters_list_allows(speak, open_session, server, listed, sent):
    speak("openai", reasoning=listed)
    session = thinks(open_session(), "off")
    await say(session, "Hi")
    assert server.requests[0].json["reasoning_effort"] == sent
    assert (sent in session.model.thinking("off").caveat) == listed["mandatory"]


@pytest.mark.parametrize("sent", [["none", "low", "low"], ["none", "low", None, None]])
async def test_a_refused_off_becomes_low_and_then_nothing(speak, open_session, server, sent):
    speak("openai")
    server.queue(*[refusal("Unsupported value: 'reasoning_effort'")] * (len(sent) - 2))
    await say(thinks(open_session(), "off"), "One")
    await say(open_session(), "Two")
    assert [each.json.get("reasoning_effort") for each in server.requests] == sent


async def test_a_refusal_of_another_level_is_reported(speak, open_session, server):
    speak("openai")
    server.queue(refusal("Unsupported value: 'reasoning_effort'"))
    with pytest.raises(FoldchatError, match="/think default"):
        await say(thinks(open_session(), "high"), "One")
