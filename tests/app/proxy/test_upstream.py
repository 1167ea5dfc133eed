import pytest

from foldchat.app.errors import FoldchatError
from foldchat.app.providers.catalog import providers
from foldchat.app.proxy.upstream import Upstream


@pytest.mark.parametrize(
    ("name", "asked", "protocol", "sent"),
    [
        ("http://h", "/v1/messages", "anthropic", "/v1/messages"),
        ("http://h/", "/responses", "responses", "/responses"),
        ("http://h", "/api/v1/chat/completions", "openai", "/api/v1/chat/completions"),
        ("http://h", "/v1/threads/t/messages", None, "/v1/threads/t/messages"),
        ("Anthropic", "/v1/messages", "anthropic", "/v1/messages"),
        ("anthropic", "/messages", "anthropic", "/v1/messages"),
        ("anthropic", "/v1/messages/count_tokens", None, "/v1/messages/count_tokens"),
        ("anthropic", "/api/hello", None, "/api/hello"),
        ("openai", "/responses", "responses", "/v1/responses"),
        ("openai", "/v1/models", None, "/v1/models"),
        ("openrouter", "/v1/messages", "anthropic", "/api/v1/messages"),
        ("openrouter", "/api/v1/chat/completions", "openai", "/api/v1/chat/completions"),
        ("gemini", "/v1/chat/completions", "openai", "/v1beta/openai/chat/completions"),
        ("ollama", "/v1/chat/completions", "openai", "/v1/chat/completions"),
        ("http://h/anthropic", "/v1/messages", "anthropic", "/anthropic/v1/messages"),
        ("http://h/anthropic", "/anthropic/v1/messages", "anthropic", "/anthropic/v1/messages"),
        ("http://h/api/codex", "/v1/responses", "responses", "/api/codex/responses"),
        ("http://h/v1/messages", "/v1/messages", "anthropic", "/v1/messages"),
        ("http://h/v1/responses", "/v1/responses", "responses", "/v1/responses"),
        ("http://h/v1/chat/completions", "/v1/models", None, "/v1/models"),
    ],
)
def test_where_a_path_leads(name, asked, protocol, sent):
    upstream = Upstream.named(name, providers({}))
    assert upstream.folded_protocol(asked) == protocol
    assert upstream.path_for(asked, protocol or "openai") == sent


@pytest.mark.parametrize(
    "text", ["", "antropic", "local", "ftp://h", "h:80", "http://me:sk-1@h", "http://h?key=sk-1"]
)
def test_a_bad_upstream_gets_the_choices_and_is_not_quoted(text):
    with pytest.raises(FoldchatError, match="one of openai, anthropic") as caught:
        Upstream.named(text, providers({}))
    assert "sk-1" not in str(caught.value)
