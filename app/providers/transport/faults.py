"""Turns what a server says about a failure into an error that names the cause and the next step.

Services agree on little: a status may be missing (an error inside a 200) or misleading (Gemini's
400 for a bad key, llama.cpp's 500 for a template's complaint), so the words are read as well.
"""

import html
import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from ..catalog import Target
from ..replies import (
    Busy,
    Feature,
    Malformed,
    NeedsResponses,
    Overflow,
    OverOutput,
    OverRate,
    ProviderError,
    StateRefused,
    TooManyBytes,
    Unsupported,
)

_LONGEST_QUOTE = 400


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_OVERFLOW = _any_of(
    r"context[_ ](length|size|window|limit)",
    r"(prompt|input) is too long",
    r"cannot truncate prompt|range of input length",
    r"exceeds the maximum number of tokens",
    r"maximum (model|prompt|sequence) length",
    r"input tokens exceed|greater than max_model_len",
    r"prompt sequence length",
    r"tokens \+ .max_new_tokens. must be",
)
_WINDOW = _any_of(
    r"maximum (?:context|model|prompt|sequence) length (?:is|of) (\d+)",
    r"context (?:length|size|window) (?:is only |of only |of |is |\()(\d+)",
    r"> (\d+) maximum",
    r"context limit: \d+ \+ \d+ > (\d+)",
    r"tokens allowed \(?(\d+)",
    r"(?:configured limit of|sequence length is greater than) (\d+)",
    r"(?:n_ctx|max_model_len(?:=max_total_tokens)?)\W+(\d+)",
    r"input length should be \[1, (\d+)",
    r"tokens \+ .max_new_tokens. must be <= (\d+)",
)
_PROMPT = _any_of(
    r"(\d+) (?:in the messages|of text input|input tokens)",
    r"(?:resulted in|too long:|context limit:|keep the first) (\d+)",
    r"(?:request|token count) \((\d+)",
    r"n_(?:prompt_tokens|keep)\W+(\d+)",
)
# vLLM stops counting at the first token too many.
_LOWER_BOUND = _any_of(r"(?:at least|more than|upper bound for) \d[\d,]*")
_OVER_RATE = _any_of(r"request too large.*(tokens per|\bTPM\b)")
_RATE = _any_of(r"\blimit:? (\d+)")
_OUTPUT_FIELD = _any_of(r"max_?(completion_|output_?|new_)?tokens")
_TOO_MUCH = _any_of(
    r"too (large|big|high)|at most|exceed|range|maximum|afford",
    r"less than|<=|(?<!must be )(greater|larger) than",
)
_MOST_OUTPUT = _any_of(
    r"(?:at most|or equal to|<=|only afford|maximum value of|model limit of)\W+(\d+)",
    r"\[1, ?(\d+)\]",
    r"> (\d+), which is the maximum",
)
_SHAPE = _any_of(
    r"roles? must alternate",
    r"\bsystem (role|message|prompt|instruction)",
    r"developer instruction",
    r"\b(first|last|final) message",
    r"\b(successive|consecutive) (user|assistant)",
    r"must (start|begin|end) with",
    r"\bmessages[.\[:]",
    r"jinja|chat template|TemplateError",
)
_LACKS: dict[Feature, re.Pattern[str]] = {
    "tools": _any_of(
        r"(not|that) support (tool|function)",
        r"(tools?|function)\W*( use| calling| calls)? (is |are )?not supported",
        r"tools param requires --jinja|unsupported param\w*\W+tools",
        r"--enable-auto-tool-choice",
    ),
    "images": _any_of(
        r"(not|that) support (image|vision|multimodal)",
        r"image(s|.input|_url)? (is|are) (not|only) supported",
        r"not a multimodal model|unknown variant .image_url|required for image input",
    ),
    "thinking": _any_of(
        r"not support (thinking|reasoning)|reasoning is mandatory",
        r"reasoning[._](effort|summar)|reasoning summaries|thinking\.type|think value",
        r"thinking[ _](level|budget|config)|thinking is not (enabled|supported)",
        r"only works in thinking|'none' is not supported|reasoning\W+is not supported",
    ),
}
_WITHOUT: dict[Feature, str] = {
    "tools": "cannot use tools here. Turn them off with /tools off or --tools off",
    "images": "takes no images. Use /close on the image and then /retry",
    "thinking": "does not take this level of thinking. Try another, or /think default",
}
_BAD_KEY = _any_of(r"api.key.(not.valid|invalid|expired)", r"valid api key", "authentication_error")
_NO_CREDIT = _any_of(
    "insufficient_quota", "credit balance", r"spend(ing)?.(limit|cap)", "usage limits"
)
# An error inside a stream has no status, so its words stand for one.
_LIMITED = _any_of("rate.?limit", "too.many.requests", "slow.down", "resource.exhausted", "throttl")
_OVERLOADED = _any_of("overload", "capacity", r"\bbusy\b", "high demand")
_SERVER_FAILED = _any_of("server.error", "api_error", "internal.error", "unavailable", "timeout")
_RETRY_DELAY = _any_of(r'(?:retryDelay"\s*:\s*"|try again in )(\d+(?:\.\d+)?) ?(ms|s)')
_BYTES = _any_of(r"(payload|body) size exceeds|(payload|entity) too large")
_TOKENS = _any_of(r"\btokens\b")
_STATE = _any_of(
    r"encrypted.content|thought.signature|reasoning.details",
    r"thinking\W+blocks?|redacted_thinking|thinking\.signature|of type\W+reasoning",
)
_NEEDS_RESPONSES = _any_of(r"v1/responses|not a chat model|use the responses api")


def fault(target: Target, status: int, body: str, headers: Mapping[str, str]) -> ProviderError:
    """`body` must have had the key removed. An error inside a stream has the status 200."""
    error = _error_in(body)
    if status == 200 and re.fullmatch("[45][0-9][0-9]", code := str(error.get("code"))):
        status = int(code)
    label = "an error" if status == 200 else str(status)
    if status == 200 and not _OVERFLOW.search(body):
        status = 429 if _LIMITED.search(body) else 503 if _OVERLOADED.search(body) else 200
    quote = _quote(error, body)
    said = f"{target.provider_name} answered {label}{': ' if quote else ''}{quote}."
    if status == 401 or _BAD_KEY.search(body):
        return ProviderError(f"{said} {key_advice(target)}")
    if _OVER_RATE.search(body) or (status == 429 and "request too large" in body.lower()):
        advice = "Close or unpin something, or raise the account's rate limit."
        return OverRate(f"{said} {advice}", _number(_RATE, body))
    if status in (200, 400, 402, 422) and _refuses_output(quote):
        advice = "Add credit to the account, or set" if status == 402 else "Set"
        message = f"{said} {advice} a smaller max_output in the config."
        return OverOutput(message, _number(_MOST_OUTPUT, quote))
    if status == 402 or _NO_CREDIT.search(body):
        return ProviderError(f"{said} Add credit to the account, or choose another model.")
    if status in (200, 400, 404) and target.protocol == "openai" and _NEEDS_RESPONSES.search(quote):
        return NeedsResponses(f'{said} Set protocol = "responses" in the provider\'s table.')
    if status in (200, 400, 422) and _STATE.search(f"{quote} {error.get('code')}"):
        return StateRefused(f"{said} Try /retry, or choose another model.")
    for feature, words in _LACKS.items():
        if status in (200, 400, 404, 422, 500, 501) and words.search(quote):
            return Unsupported(f"{said} {unsupported(target, feature)}", feature)
    is_overflow = _OVERFLOW.search(body) or (status == 413 and _TOKENS.search(quote))
    if not is_overflow and (status == 413 or (status in (200, 400) and _BYTES.search(quote))):
        advice = "The request has too many bytes. /close something large, and then /retry."
        return TooManyBytes(f"{said} {advice}")
    if status in (200, 400, 413, 422, 500) and is_overflow:
        message = f"{said} Close or unpin something, or set a smaller --window."
        return Overflow(
            message, _number(_WINDOW, body), _number(_PROMPT, _LOWER_BOUND.sub("", body))
        )
    if status in (200, 400, 422, 500) and _SHAPE.search(body):
        return Malformed(f"{said} The model does not accept messages in this form; try another.")
    if _passing(status, body):
        if headers.get("x-should-retry", "").lower() == "false":
            return ProviderError(f"{said} It says that sending the same again will not help.")
        return Busy(f"{said} Try again later.", label, _wait(headers, body))
    return ProviderError(f"{said} {_advice(target, status)}")


def unsupported(target: Target, feature: Feature) -> Unsupported:
    who = "The built-in model" if target.protocol == "local" else target.model or "This model"
    return Unsupported(f"{who} {_WITHOUT[feature]}, or choose another model.", feature)


def unexpected(target: Target, body: str) -> ProviderError:
    """For a success whose body is not of the protocol."""
    return ProviderError(
        f"{target.provider_name} sent something other than a reply: "
        f"{_quote({}, body) or 'nothing'}. {_url_advice(target)}"
    )


def stalled(target: Target, seconds: float) -> ProviderError:
    """Not retried: the server may still be working on the request, and billing for it."""
    return ProviderError(
        f"{target.provider_name} stalled: it sent no text for {seconds:g} s. "
        "Try again, or raise stall_seconds in the provider's table in config.toml."
    )


def key_advice(target: Target) -> str:
    provider, table = target.provider, f"[providers.{target.provider_name}] in config.toml"
    if provider.key_command:
        return f"Check the key that key_command prints, under {table}."
    if provider.key_env:
        return f"Set {provider.key_env} to a valid key."
    return f"Set key_env or key_command under {table}."


def _url_advice(target: Target) -> str:
    ending = "" if target.provider.protocol == "ollama" else " (most end in /v1)"
    return f"Check the base URL, {target.provider.base_url}{ending}."


def _advice(target: Target, status: int) -> str:
    if 300 <= status < 400:
        return f"Redirects are not followed, to keep the key safe. {_url_advice(target)}"
    if status == 403:
        return f"Check that the account may use this model. {key_advice(target)}"
    if status in (404, 405):
        return f"Check the model's name, {target.model!r}. {_url_advice(target)}"
    if status == 407:
        return "Put the proxy's user name and password in its URL."
    return "Check the model's name and the provider's settings, or choose another model."


def _refuses_output(quote: str) -> bool:
    """A limit that is too large only beside the prompt is an overflow of the window."""
    is_too_much = _OUTPUT_FIELD.search(quote) and _TOO_MUCH.search(quote)
    return bool(is_too_much and not _OVERFLOW.search(quote))


def _passing(status: int, body: str) -> bool:
    if status == 200:
        return bool(_SERVER_FAILED.search(body))
    return status in (408, 409, 429) or (status >= 500 and status != 501)


def _error_in(body: str) -> dict[str, Any]:
    try:
        found = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    if isinstance(found, list) and found:
        found = found[0]
    if isinstance(found, dict):
        found = found.get("error") or found
    return found if isinstance(found, dict) else {"message": found}


def _quote(error: Mapping[str, Any], body: str) -> str:
    text = str(error.get("message") or error.get("detail") or body)
    if isinstance(metadata := error.get("metadata"), dict) and metadata.get("raw"):
        text += f": {metadata['raw']}"  # OpenRouter keeps the real cause here
    if text.lstrip().startswith("<"):
        title = re.search(r"<(?:title|h1)\b[^<>]*>([^<]+)", text, re.IGNORECASE)
        text = f"a web page ({html.unescape(title[1]).strip()})" if title else "a web page"
    text = " ".join(text.encode(errors="replace").decode().split()).rstrip(".")
    return text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…"


def _number(pattern: re.Pattern[str], body: str) -> int | None:
    found = pattern.search(re.sub(r"(?<=\d),(?=\d{3})", "", body.replace("\\u003e", ">")))
    return int(found[found.lastindex or 0]) or None if found else None


def _wait(headers: Mapping[str, str], body: str) -> float | None:
    after = headers.get("retry-after", "")
    try:
        if "retry-after-ms" in headers:
            return float(headers["retry-after-ms"]) / 1000
        if after[:1].isdigit():
            return float(after)
        if delay := _RETRY_DELAY.search(body):
            return float(delay[1]) / (1000 if delay[2].lower() == "ms" else 1)
        return (
            parsedate_to_datetime(after).replace(tzinfo=UTC) - datetime.now(UTC)
        ).total_seconds()
    except ValueError:
        return None
