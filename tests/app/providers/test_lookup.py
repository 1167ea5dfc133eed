import pytest

from foldchat.app.providers.catalog import providers, resolve
from foldchat.app.providers.facts import lookup
from foldchat.app.providers.replies import FREE, ModelInfo, Prices, ProviderError
from tests.app.providers.calls import target_at
from tests.support.server import status


def listing(*models):
    return status(200, {"data": list(models)})


async def test_warming_contacts_nothing(client, server):
    await client.warm(target_at(server.url))
    assert not server.requests and not server.other_requests


@pytest.mark.parametrize(
    "entry",
    [
        {"id": "test-model", "max_model_len": 4096},
        {"id": "test-model", "context_window": "4096"},
        {"id": "test-model", "max_input_tokens": 4096},
        {"id": "any.gguf", "meta": {"n_ctx": 4096, "n_ctx_train": 8192}},
    ],
)
async def test_the_window_comes_from_the_server(client, server, entry):
    server.routes["/v1/models"] = listing(entry)
    assert await client.describe(target_at(server.url, "vllm")) == ModelInfo(4096, "server", FREE)


async def test_lm_studio_gives_the_loaded_window(client, server):
    entry = {"id": "test-model", "max_context_length": 99_999, "loaded_context_length": 4096}
    server.routes["/api/v0/models"] = listing(entry)
    assert (await client.describe(target_at(server.url, "lmstudio"))).window == 4096


async def test_openrouter_gives_prices(client, server):
    pricing = {"prompt": "0.000003", "completion": "0.000015", "input_cache_read": "0.0000003"}
    entry = {"id": "test-model", "context_length": 200_000, "pricing": pricing}
    server.routes["/v1/models"] = listing({"id": "other", "context_length": 1}, entry)
    info = await client.describe(target_at(server.url))
    assert info == ModelInfo(200_000, "server", Prices(3, 0.3, 3, 15))


@pytest.mark.parametrize(
    ("parameters", "loaded", "trained", "window"),
    [
        ("", 4096, 131_072, 16_384),
        ("", 65_536, 131_072, 65_536),
        ("", 4096, 8192, 8192),
        ("stop x\nnum_ctx   2048", 4096, 8192, 2048),
    ],
)
async def test_ollamas_window(client, server, parameters, loaded, trained, window):
    facts = {"general.architecture": "llama", "llama.context_length": trained}
    running = {"models": [{"name": "test-model:latest", "context_length": loaded}]}
    server.routes["/api/show"] = status(200, {"parameters": parameters, "model_info": facts})
    server.routes["/api/ps"] = status(200, running)
    assert (await client.describe(target_at(server.root, "ollama"))).window == window


async def test_what_nobody_knows_is_unknown(client, server):
    server.routes["/v1/models"] = status(200, {"data": 5})
    assert await client.describe(target_at(server.url)) == ModelInfo(None, "unknown", None)


async def test_a_known_model_behind_a_gateway_has_a_window_but_no_price(client, server):
    server.routes["/v1/models"] = status(500)
    info = await client.describe(target_at(server.url, model="gpt-4o"))
    assert info == ModelInfo(128_000, "genai-prices", None)


async def test_the_table_is_read_whatever_is_in_the_working_folder(tmp_path, monkeypatch):
    (tmp_path / "genai_prices.py").write_text("raise SystemExit(1)")
    monkeypatch.chdir(tmp_path)
    info = await lookup.in_price_table(resolve("openai/gpt-4o", None, providers({})))
    assert info.prices == Prices(input=2.5, cached=1.25, cache_write=2.5, output=10)


async def test_models_are_listed_by_their_bare_names(client, server):
    server.models = ["b", "models/gemini-x", "a/b"]
    assert await client.models(target_at(server.url)) == ["a/b", "b", "gemini-x"]
    with pytest.raises(ProviderError, match=r"404.*end in /v1"):
        await client.models(target_at(server.root))


@pytest.mark.parametrize(
    "entry",
    [
        {"max_input_tokens": 200_000, "max_tokens": 64_000},
        {"context_window": 200_000, "max_output_tokens": 64_000},
        {"context_length": 200_000, "top_provider": {"max_completion_tokens": 64_000}},
    ],
)
async def test_the_output_limit_comes_from_the_server(client, server, entry):
    server.routes["/v1/models"] = listing({"id": "test-model", **entry})
    assert (await client.describe(target_at(server.url, free=True))).max_output == 64_000


async def test_gemini_is_asked_in_its_own_api(client, server, monkeypatch):
    monkeypatch.setenv("TEST_KEY", "secret-key")
    limits = {"inputTokenLimit": 1_048_576, "outputTokenLimit": 65_536}
    server.routes["/v1beta/models/gemini-pro"] = status(200, limits)
    url = f"{server.root}/v1beta/openai"
    info = await client.describe(target_at(url, "gemini", "models/gemini-pro", key_env="TEST_KEY"))
    assert (info.window, info.window_source, info.max_output) == (1_048_576, "server", 65_536)
    [asked] = server.other_requests
    assert (asked.headers["x-goog-api-key"], asked.headers["authorization"]) == ("secret-key", None)


@pytest.mark.parametrize(
    ("suffix", "window"), [(":nitro", 900), (":floor", 900), (":exacto", 900), (":free:nitro", 300)]
)
async def test_a_route_keeps_its_models_window_and_prices(client, server, suffix, window):
    pricing = {"prompt": "0.000001", "completion": "0.000002"}
    server.routes["/v1/models"] = listing(
        {"id": "a/b:free", "context_length": 300, "pricing": pricing},
        {"id": "a/b", "context_length": 900, "pricing": pricing},
    )
    info = await client.describe(target_at(server.url, "openrouter", f"a/b{suffix}"))
    assert info == ModelInfo(window, "server", Prices(1, 1, 1, 2))


@pytest.mark.parametrize(
    ("name", "is_listed"), [("b", True), ("b:nitro", True), ("a", True), ("b:free", False)]
)
async def test_an_alias_counts_as_listed(client, server, name, is_listed):
    server.models = ["a-20260101", "b"]
    offered = await client.instead_of(target_at(server.url, model=name))
    assert offered == ([] if is_listed else server.models)


async def test_a_server_with_no_list_rules_no_name_out(client, server):
    server.routes["/v1/models"] = status(404)
    assert await client.instead_of(target_at(server.url)) == []
