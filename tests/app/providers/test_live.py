"""Against real servers, named by environment variables, as docs/development.md shows."""

import os
from contextlib import aclosing

import pytest

from foldchat.app.providers.replies import FREE, Overflow, Text
from tests.app.providers.calls import body_for, call, target_at, user

pytestmark = pytest.mark.live

SYSTEM = {"role": "system", "content": "Be brief."}
QUESTION = [SYSTEM, user("What is the capital of France?")]
SERVERS = {
    "llamacpp-openai": ("llamacpp", "openai", {"temperature": 0}),
    "llamacpp-anthropic": ("llamacpp", "anthropic", {"temperature": 0}),
    "ollama": ("ollama", "ollama", {"options": {"temperature": 0}}),
}


@pytest.fixture(params=SERVERS)
def target(request):
    name, protocol, extra = SERVERS[request.param]
    variable = f"FOLDCHAT_TEST_{name.upper()}_URL"
    url = os.environ.get(variable) or pytest.skip(f"set {variable}")
    model = os.environ.get("FOLDCHAT_TEST_MODEL", "smol")
    return target_at(url, name, model, protocol=protocol, extra_body=extra)


async def test_the_server_describes_itself(client, target):
    info = await client.describe(target)
    assert info.window >= 512 and (info.window_source, info.prices) == ("server", FREE)
    assert await client.models(target)


async def test_a_chat_and_its_cache(client, target):
    first = await call(client, target, QUESTION, max_output=12, window=512, stable=[0, 1])
    assert "Paris" in first.text, first.error
    longer = [*QUESTION, {"role": "assistant", "content": first.text}, user("And of Spain?")]
    second = await call(client, target, longer, max_output=2, window=512, stable=[0, 3])
    before, after = first.finished.usage, second.finished.usage
    assert (second.finished.reason, after.output) == ("length", 2)
    assert after.input > before.input > 10
    if target.provider_name == "llamacpp":  # Ollama does not report its cache
        assert before.input <= after.cached < after.input


@pytest.mark.parametrize("turns", [0, 40])
async def test_too_much_is_refused_and_never_truncated(client, target, turns):
    window = 512 if target.provider_name == "ollama" else (await client.describe(target)).window
    filler = user("one two " * (window // (turns or 1)))
    messages = [*[filler, {"role": "assistant", "content": "Noted."}] * turns, filler]
    error = (await call(client, target, messages, window=window)).error
    assert isinstance(error, Overflow)
    if target.provider_name == "llamacpp":
        assert error.window == window < error.prompt_tokens


async def test_a_stopped_reply_leaves_the_server_usable(client, target):
    story = body_for(target, [user("Write a long story.")], max_output=400, window=512)
    async with aclosing(client.stream(target, story)) as events:
        assert isinstance(await anext(events), Text)
    assert "Paris" in (await call(client, target, QUESTION, max_output=12, window=512)).text
