"""The known providers, their differences as data, and what a model's name points to."""

import ipaddress
import os
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from ..errors import FoldchatError

BREAKPOINT_SECONDS = 300  # how long Anthropic and Alibaba keep a prefix that a request marks
_GPT = re.compile(r"(?:openai/)?gpt-(\d)(?:\.(\d+))?(?!\d)")
_PRIVATE_NAMES = (".local", ".localhost", ".lan", ".internal", ".home.arpa", ".ts.net")

LOCAL_MODELS = (
    (
        "local/Qwen/Qwen2.5-Coder-1.5B-Instruct",
        "A small coding model that runs on a laptop's CPU (3.1 GB download)",
    ),
    (
        "local/HuggingFaceTB/SmolLM2-135M-Instruct",
        "Tiny, and only good for trying the app (270 MB download)",
    ),
)


class Provider(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Also the schema of a `[providers.NAME]` table; docs/providers.md explains each field."""

    base_url: str = ""
    protocol: Literal["openai", "responses", "anthropic", "ollama", "local"] = "openai"
    tools_protocol: Literal["", "openai", "responses"] = ""
    dialect: Literal["", "deepseek", "gemini", "openrouter", "template", "lmstudio"] = ""
    key_env: str = ""
    key_command: str = ""
    key_optional: bool = False
    default_model: str = ""
    ca_file: str = ""
    proxy: str = ""
    stall_seconds: Annotated[float, Meta(gt=0)] = 300
    free: bool = False
    extra_body: dict[str, Any] = {}
    max_tokens_field: str = "max_tokens"
    cache_key_field: str = ""
    cache_seconds: Annotated[float, Meta(ge=0)] = 0
    cache_control_models: tuple[str, ...] = ()
    stream_usage: bool = True
    models_path: str = "/models"


class Target(Struct, frozen=True):
    provider_name: str
    provider: Provider
    model: str
    problem: str = ""  # why it cannot be called
    has_tools: bool = False  # whether the request that is sent to it offers any
    needs_responses: bool = False  # it has refused Chat Completions

    @property
    def protocol(self) -> str:
        if self.needs_responses and self.provider.protocol == "openai":
            return "responses"
        return (self.has_tools and self.provider.tools_protocol) or self.provider.protocol

    @property
    def name(self) -> str:
        return f"{self.provider_name}/{self.model}"

    @property
    def gpt_version(self) -> tuple[int, int]:
        """(0, 0) for any other model."""
        found = _GPT.match(self.model)
        return (int(found[1]), int(found[2] or 0)) if found else (0, 0)

    @property
    def is_hosted(self) -> bool:
        """Whether it is a service, and not a machine that may have little memory."""
        provider = self.provider
        needs_key = bool(provider.key_env or provider.key_command) and not provider.key_optional
        is_service = bool(_BUILT_IN.get(self.provider_name, Provider()).key_env)
        return not provider.free and (needs_key or is_service or _is_public(provider.base_url))

    @property
    def cache_marker(self) -> dict[str, Any]:
        """What marks the end of a prefix that is to be cached. Empty if the model takes none."""
        is_new_gpt = self.gpt_version >= (5, 6)
        if is_new_gpt and self.provider_name == "openai":
            return {"prompt_cache_breakpoint": {"mode": "explicit"}}
        is_translated = is_new_gpt and self.provider.dialect == "openrouter"
        is_listed = self.model.startswith(self.provider.cache_control_models)
        takes_it = self.protocol == "anthropic" or (
            self.protocol == "openai" and (is_translated or is_listed)
        )
        return {"cache_control": {"type": "ephemeral"}} if takes_it else {}

    @property
    def cache_seconds(self) -> float:
        """The pause after which its cache is taken to have expired, or 0 if that is unknown."""
        has_breakpoints = self.model.startswith(self.provider.cache_control_models)
        return self.provider.cache_seconds or (BREAKPOINT_SECONDS if has_breakpoints else 0)


# A CPU can take many minutes over a long prompt, and sends nothing meanwhile.
_OWN_HARDWARE: dict[str, Any] = {"free": True, "stall_seconds": 900}

_BUILT_IN = {
    "openai": Provider(
        base_url="https://api.openai.com/v1",
        tools_protocol="responses",  # its newest models take tools nowhere else
        key_env="OPENAI_API_KEY",
        default_model="gpt-6.2-sol",
        max_tokens_field="max_completion_tokens",
        cache_key_field="prompt_cache_key",
        cache_seconds=3_600,  # it promises 30 minutes, and may keep a prefix for longer
    ),
    "anthropic": Provider(
        base_url="https://api.anthropic.com/v1",
        protocol="anthropic",
        key_env="ANTHROPIC_API_KEY",
        default_model="claude-sonnet-5-5",
        cache_seconds=BREAKPOINT_SECONDS,
        models_path="/models?limit=1000",
    ),
    "deepseek": Provider(
        base_url="https://api.deepseek.com",
        dialect="deepseek",
        key_env="DEEPSEEK_API_KEY",
        default_model="deepseek-flash",
    ),
    "openrouter": Provider(
        base_url="https://openrouter.ai/api/v1",
        dialect="openrouter",
        key_env="OPENROUTER_API_KEY",
        default_model="anthropic/claude-sonnet-5.5",
        cache_key_field="session_id",
        cache_control_models=("anthropic/", "~anthropic/", "qwen/", "deepseek/deepseek-v3.2"),
        # Left on, this drops middle messages from small windows without saying so.
        extra_body={"plugins": [{"id": "context-compression", "enabled": False}]},
    ),
    "gemini": Provider(
        base_url="https://generativelanguage.googleapis.com/v1beta/openai",
        dialect="gemini",
        key_env="GEMINI_API_KEY",
        default_model="gemini-3.8-flash",
    ),
    "ollama": Provider(base_url="http://localhost:11434", protocol="ollama", **_OWN_HARDWARE),
    "lmstudio": Provider(
        base_url="http://localhost:1234/v1",
        dialect="lmstudio",
        models_path="/../api/v0/models",
        **_OWN_HARDWARE,
    ),
    "vllm": Provider(base_url="http://localhost:8000/v1", dialect="template", **_OWN_HARDWARE),
    "llamacpp": Provider(base_url="http://localhost:8080/v1", dialect="template", **_OWN_HARDWARE),
    "local": Provider(protocol="local", **_OWN_HARDWARE),
}

# The inspector accounts for these, so a config may not replace them behind its back.
_RESERVED_FIELDS = {"model", "messages", "system", "stream"}
_RESERVED_IN_RESPONSES = {"input", "instructions", "previous_response_id", "conversation"}


def providers(configured: Mapping[str, Mapping[str, Any]]) -> dict[str, Provider]:
    """The built-in providers, with the user's tables laid over them."""
    found = dict(_BUILT_IN)
    for name, table in configured.items():
        try:
            found[name.lower()] = _configured(name.lower(), table)
        except (msgspec.ValidationError, FoldchatError) as error:
            raise FoldchatError(f"In config.toml, correct [providers.{name}]: {error}") from None
    return found


def resolve(model: str | None, base_url: str | None, providers: Mapping[str, Provider]) -> Target:
    """A provider's name alone stands for its default model, which may be ""."""
    model = (model or "").strip()
    if not model.isprintable():
        raise FoldchatError(f"{model!r} is not a model's name. Use --model PROVIDER/MODEL.")
    if base_url:
        server = Provider(base_url=_url(base_url), key_env="FOLDCHAT_API_KEY", key_optional=True)
        return Target("server", server, model)
    name, _, bare = model.partition("/")
    if (provider := providers.get(name.lower())) is None:
        cause = f"There is no provider called {name!r}" if model else "No model is chosen"
        raise FoldchatError(
            f"{cause}. Use --model PROVIDER/MODEL with one of {', '.join(providers)}, "
            "or --base-url URL for another server."
        )
    return Target(name.lower(), provider, bare or provider.default_model)


def with_keys(providers: Mapping[str, Provider]) -> list[str]:
    return [name for name, p in providers.items() if os.environ.get(p.key_env, "").strip()]


def _configured(name: str, table: Mapping[str, Any]) -> Provider:
    if not name or "/" in name or name == "server":
        raise FoldchatError("a provider's name cannot be empty, hold a slash, or be 'server'.")
    given = msgspec.convert(table, Provider)
    base = _BUILT_IN.get(name, Provider())
    fields = {field: getattr(given, field) for field in table}
    fields["extra_body"] = base.extra_body | given.extra_body
    if "protocol" in fields:
        fields.setdefault("tools_protocol", "")
    if fields.get("protocol", base.protocol) != "local":
        fields["base_url"] = _url(fields.get("base_url", base.base_url))
        if fields["base_url"] != base.base_url:
            fields.setdefault("key_env", "")
    provider = msgspec.structs.replace(base, **fields)
    _check_key(provider)
    _check_extra_body(provider)
    return provider


def _check_key(provider: Provider) -> None:
    if provider.key_env and not provider.key_env.isidentifier():
        raise FoldchatError("key_env takes the name of a variable, never the key itself.")
    for owner in _BUILT_IN.values():
        borrowed = owner.key_env and owner.key_env == provider.key_env
        if borrowed and urlsplit(owner.base_url)[:2] != urlsplit(provider.base_url)[:2]:
            raise FoldchatError(
                f"{owner.key_env} is only ever sent to {owner.base_url}. "
                "Put this server's key in another variable, and name that in key_env."
            )


def _check_extra_body(provider: Provider) -> None:
    speaks_responses = "responses" in (provider.protocol, provider.tools_protocol)
    own = _RESERVED_IN_RESPONSES if speaks_responses else set()
    if reserved := sorted((_RESERVED_FIELDS | own) & provider.extra_body.keys()):
        raise FoldchatError(f"extra_body cannot set {', '.join(reserved)}.")


def _is_public(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_global
    except ValueError:
        return "." in host and not host.endswith(_PRIVATE_NAMES)


def _url(text: str) -> str:
    """The URL is shown and saved, so one that could hold a secret is refused, unquoted."""
    url = text.strip().rstrip("/").removesuffix("/chat/completions")
    if any(mark in url for mark in "?#") or "@" in "/".join(url.split("/")[:3]):
        raise FoldchatError(
            "The base URL cannot hold a password or a query. "
            "Give the key in FOLDCHAT_API_KEY, or with key_env in the provider's table."
        )
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or " " in url or not url.isprintable():
        cause = f"{url!r} is not a base URL" if url else "base_url is missing"
        raise FoldchatError(f"{cause}. Write one like http://localhost:8080/v1")
    return url
