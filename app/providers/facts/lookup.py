"""Looking up a server's models, their windows and prices."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote

import msgspec
from msgspec import Struct

from ..body.thinking import LEVELS
from ..catalog import Target
from ..protocols.reading import field_of
from ..replies import ASSUMED, FREE, Feature, ModelInfo, ProviderError
from ..transport.faults import unexpected
from .prices import from_table, listed_prices

if TYPE_CHECKING:
    from ..transport.remote import Remote

T = TypeVar("T")

_LOOKUP_SECONDS = 10

# Ollama allocates whatever window a request names, and a model's maximum can exhaust memory.
_OLLAMA_WINDOW = 16_384
# LM Studio loads a model with this window unless it is set otherwise, and says so only afterwards.
_LM_STUDIO_WINDOW = 4_096
# These choose a route on OpenRouter. Others, such as `:free`, name a model of their own.
_ROUTING = re.compile(r":(nitro|floor|exacto|online)(?=:|$)")
_SNAPSHOT = re.compile(r"(-\d{8}|-latest|:latest)$")


class _Meta(Struct):
    n_ctx: int | None = None


class _TopProvider(Struct):
    max_completion_tokens: int | None = None


class _GeminiModel(Struct, rename="camel"):
    input_token_limit: int
    output_token_limit: int | None = None
    thinking: bool | None = None


class _Architecture(Struct):
    input_modalities: list[str] | None = None


class _Model(Struct):
    """An entry in a list of models, with each name that some server gives the window."""

    id: str = ""
    name: str | None = None
    owned_by: str | None = None
    max_model_len: int | None = None  # vLLM
    context_length: int | None = None  # OpenRouter, Ollama
    context_window: int | None = None  # DeepSeek
    max_input_tokens: int | None = None  # Anthropic
    loaded_context_length: int | None = None  # LM Studio
    max_context_length: int | None = None  # LM Studio: what the model was trained for
    max_tokens: int | None = None  # Anthropic
    max_output_tokens: int | None = None  # DeepSeek
    max_completion_tokens: int | None = None  # Groq
    top_provider: _TopProvider | None = None  # OpenRouter
    meta: _Meta | None = None  # llama.cpp
    pricing: Any = None  # OpenRouter
    architecture: _Architecture | str | None = None  # OpenRouter
    supported_parameters: list[str] | None = None  # OpenRouter
    reasoning: Any = None  # OpenRouter
    capabilities: Any = None  # Anthropic

    def _supports(self, *path: str) -> Any:
        return field_of(self.capabilities, *path, "supported")

    @property
    def thinking(self) -> tuple[str, ...] | None:
        if isinstance(types := field_of(self.capabilities, "thinking", "types"), dict):
            return tuple(kind for kind in types if self._supports("thinking", "types", kind))
        if not isinstance(self.reasoning, dict):
            return None
        efforts = self.reasoning.get("supported_efforts")
        levels = [each for each in LEVELS[1:] if not isinstance(efforts, list) or each in efforts]
        return tuple(levels if self.reasoning.get("mandatory") else ("off", *levels))

    @property
    def lacks(self) -> tuple[Feature, ...]:
        if not isinstance(self.architecture, _Architecture):
            names: dict[Feature, str] = {"images": "image_input", "thinking": "thinking"}
            return tuple(each for each, name in names.items() if self._supports(name) is False)
        return _lacking(self.architecture.input_modalities, {"images": "image"}) + _lacking(
            self.supported_parameters, {"tools": "tools", "thinking": "reasoning"}
        )

    @property
    def max_output(self) -> int | None:
        limit = (
            self.max_output_tokens
            or self.max_completion_tokens
            or (self.top_provider.max_completion_tokens if self.top_provider else None)
            # Alone, this is some servers' name for the window.
            or (self.max_tokens if self.max_input_tokens else None)
        )
        return limit if limit and limit > 0 else None

    @property
    def window(self) -> int | None:
        return (
            self.max_model_len
            or self.context_length
            or self.context_window
            or self.max_input_tokens
            or self.loaded_context_length
            or (self.meta.n_ctx if self.meta else None)
        )


class _Listing(Struct):
    data: list[_Model]


class _OllamaListing(Struct):
    models: list[_Model]


class _OllamaModel(Struct):
    parameters: str = ""
    model_info: dict[str, Any] = {}
    capabilities: list[str] | None = None


def _lacking(listed: list[str] | None, names: dict[Feature, str]) -> tuple[Feature, ...]:
    return tuple(feature for feature, name in names.items() if listed and name not in listed)


async def models(remote: "Remote", target: Target) -> list[str]:
    return sorted({_bare(model.id) for model in await _listing(remote, target) if model.id})


async def describe(remote: "Remote", target: Target) -> ModelInfo:
    if target.provider.protocol == "ollama":
        return await _describe_ollama(remote, target)
    if target.provider.dialect == "gemini":
        with suppress(ProviderError):
            return await _describe_gemini(remote, target)
    if (model := _find(await _listing(remote, target), target.model)) is None:
        return ModelInfo()
    window, source = model.window, "server" if model.window else "unknown"
    if not window and target.provider.dialect == "lmstudio":
        window = min(_LM_STUDIO_WINDOW, model.max_context_length or _LM_STUDIO_WINDOW)
        source = ASSUMED
    prices = FREE if model.owned_by == "llamacpp" else listed_prices(model.pricing)
    return ModelInfo(window, source, prices, model.lacks, model.max_output, model.thinking)


async def instead_of(remote: "Remote", target: Target) -> list[str]:
    """The models that the server lists, if the target is not one of them."""
    listing = await _listing(remote, target)
    return [] if _find(listing, target.model) else [_bare(m.id) for m in listing if m.id]


def _find(listing: list[_Model], name: str) -> _Model | None:
    for spelling in (_bare, _plain):
        if found := next((m for m in listing if spelling(m.id) == spelling(name)), None):
            return found
    serves_any_name = len(listing) == 1 and (not name or listing[0].meta)  # as llama.cpp does
    return listing[0] if serves_any_name else None


def _plain(name: str) -> str:
    """Without what a server lets one add or leave out: a route, a date, or `latest`."""
    return _SNAPSHOT.sub("", _ROUTING.sub("", _bare(name)))


async def _describe_gemini(remote: "Remote", target: Target) -> ModelInfo:
    """Only its own API gives the limits."""
    path = f"/../models/{quote(_bare(target.model), safe='')}"
    model = await _ask(remote, target, path, _GeminiModel)
    lacks: tuple[Feature, ...] = ("thinking",) if model.thinking is False else ()
    return ModelInfo(model.input_token_limit, "server", None, lacks, model.output_token_limit)


async def _ask(
    remote: "Remote", target: Target, path: str, shape: type[T], payload: Any = None
) -> T:
    answer = await remote.fetch(target, path, payload, seconds=_LOOKUP_SECONDS)
    try:
        return msgspec.convert(answer, shape, strict=False)
    except msgspec.ValidationError as error:
        raise unexpected(target, str(error)) from None


async def _listing(remote: "Remote", target: Target) -> list[_Model]:
    if target.provider.protocol == "ollama":
        tags = await _ask(remote, target, "/api/tags", _OllamaListing)
        return [_Model(name) for name in sorted(m.name for m in tags.models if m.name)]
    shape: Any = _Listing | list[_Model]
    listing = await _ask(remote, target, target.provider.models_path, shape)
    return listing.data if isinstance(listing, _Listing) else list(listing)


def _bare(model: str) -> str:
    """Gemini lists `models/NAME`, and takes either form."""
    return model.removeprefix("models/") if model.startswith("models/gem") else model


async def _describe_ollama(remote: "Remote", target: Target) -> ModelInfo:
    """Each request sets the window, so this chooses one: the user's, where they show a wish."""
    shown = await _ask(remote, target, "/api/show", _OllamaModel, {"model": target.model})
    trained = shown.model_info.get(f"{shown.model_info.get('general.architecture')}.context_length")
    if own := re.search(r"^num_ctx\s+(\d+)", shown.parameters, re.MULTILINE):
        window = int(own[1])
    else:
        running = await _ask(remote, target, "/api/ps", _OllamaListing)
        names = (target.model, f"{target.model}:latest")
        window = max([_OLLAMA_WINDOW, *(m.window or 0 for m in running.models if m.name in names)])
    window = min(window, trained) if isinstance(trained, int) else window
    lacks = _lacking(
        shown.capabilities, {"tools": "tools", "images": "vision", "thinking": "thinking"}
    )
    return ModelInfo(window, "server", lacks=lacks)


async def in_price_table(target: Target) -> ModelInfo:
    return await from_table(target.provider.base_url, _ROUTING.sub("", _bare(target.model)))
