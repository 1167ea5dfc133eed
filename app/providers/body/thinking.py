"""How hard a model is to think, in each provider's terms.

What a model can do comes from its provider's list of models, and from what it has refused. Its name
is only a first guess, for a list that does not say.
"""

from collections.abc import Collection
from typing import Any, NamedTuple

from foldchat.folding.text.patterns import lazy

from ..catalog import Target
from ..replies import ModelInfo

LEVELS = ("off", "low", "medium", "high")

_CLAUDE_WITH_BUDGET = lazy(r"claude-(3|[a-z]+-4(-[015])?(-\d{8}|-latest)?$)")
_CLAUDE_THINKING_UNASKED = lazy(r"claude-(fable|mythos|[a-z]+-[5-9]\b)")
_ALWAYS_THINKING = lazy(
    r"claude-(opus-5-5|fable|mythos)|gpt-(6-astra|6\.2-sol|oss)|gemini-(?!2\.5-flash)"
)
_GEMINI_THINKING = lazy(r"(models/)?gemini-(?!1\.|2\.0)")
_ADAPTIVE = {"type": "adaptive", "display": "summarized"}
_SHARE_OF_OUTPUT = {"low": 0.25, "medium": 0.5, "high": 0.75}
_GEMINI_BUDGETS = {"low": 1_024, "medium": 8_192, "high": 24_576}
_LEAST_BUDGET = 1_024
_NO_CONTROL = "this model has no such control, so nothing is sent"


class Thinking(NamedTuple):
    fields: dict[str, Any]  # for the request's body
    caveat: str = ""  # for the user, where the model cannot do quite what was asked
    level: str = ""  # the one that is asked for, which outranks the user's own fields


def thinking(
    target: Target,
    level: str,
    room: int,
    info: ModelInfo | None = None,
    refused: Collection[str] = (),
) -> Thinking:
    """`level` is one of LEVELS. Anything else leaves the choice to the provider.

    A budget is a share of the `room` kept for the reply. The output limit would not do: it varies
    with the prompt, and a changed budget misses the cache.
    """
    info = info or ModelInfo()
    has_none = target.protocol == "local" or target.provider.dialect == "lmstudio"
    if has_none or "thinking" in info.lacks:
        return Thinking({}, _NO_CONTROL if level in LEVELS else "")
    if level not in LEVELS:
        return Thinking({} if "" in refused else _shown_by_default(target, info.thinking))
    taken = [
        each for each in _levels(target, info.thinking) if each != "off" or "off" not in refused
    ]
    if not taken or (level == "off" and "low" in refused):
        return Thinking({}, _NO_CONTROL)
    sent = next((each for each in LEVELS[LEVELS.index(level) :] if each in taken), taken[-1])
    fields, caveat, _ = _spelled(target, sent, room, info.thinking)
    if sent != level:
        cannot = "cannot stop thinking" if level == "off" else f"does not take {level}"
        caveat = f"this model {cannot}, so it is asked for {sent}"
    return Thinking(fields, caveat, sent if fields else "")


def _levels(target: Target, listed: tuple[str, ...] | None) -> Collection[str]:
    if listed is None:
        is_template = target.provider.dialect == "template"  # which refuses nothing
        can_stop = is_template or not _ALWAYS_THINKING.search(target.model)
    elif target.protocol == "anthropic":
        can_stop = "disabled" in listed or "between_tools" in listed
    else:
        return [each for each in LEVELS if each in listed]
    return LEVELS if can_stop else LEVELS[1:]


def _shown_by_default(target: Target, listed: tuple[str, ...] | None) -> dict[str, Any]:
    """Newer Claude and Gemini models think and bill unasked, but show it only on request."""
    if target.protocol == "anthropic":
        is_hidden = _CLAUDE_THINKING_UNASKED.match(target.model)  # no list says which do
        return (
            {"thinking": _ADAPTIVE} if is_hidden and "adaptive" in (listed or ["adaptive"]) else {}
        )
    is_gemini = target.provider.dialect == "gemini" and _GEMINI_THINKING.match(target.model)
    return _gemini() if is_gemini else {}


def _spelled(target: Target, level: str, room: int, listed: tuple[str, ...] | None) -> Thinking:
    is_on = level != "off"
    effort = level if is_on else "none"
    match target.protocol, target.provider.dialect:
        case "anthropic", _:
            return _claude(listed or _claude_types(target.model), level, room)
        case "responses", _:
            summary = {"summary": "auto"} if is_on else {}
            return Thinking({"reasoning": {"effort": effort, **summary}})
        case "ollama", _:
            return Thinking({"think": is_on and level})
        case _, "deepseek":
            switch = {"thinking": {"type": "enabled" if is_on else "disabled"}}
            return Thinking({**switch, "reasoning_effort": level} if is_on else switch)
        case _, "openrouter":
            return Thinking({"reasoning": {"effort": effort}})
        case _, "template":
            given = {"enable_thinking": is_on} | ({"reasoning_effort": level} if is_on else {})
            caveat = "the model's chat template decides what comes of it"
            return Thinking({"chat_template_kwargs": given}, caveat)
        case _, "gemini" if is_on and "gemini-2.5" in target.model:
            return Thinking(_gemini(thinking_budget=_GEMINI_BUDGETS[level]))
        case _, "gemini" if is_on:
            return Thinking(_gemini(thinking_level=level))
        case _:
            return Thinking({"reasoning_effort": effort})


def _gemini(**level: Any) -> dict[str, Any]:
    """It refuses `reasoning_effort` beside this, so the level goes in here too."""
    return {"extra_body": {"google": {"thinking_config": {"include_thoughts": True, **level}}}}


def _claude_types(model: str) -> tuple[str, ...]:
    off = "between_tools" if model.startswith("claude-sonnet-5-") else "disabled"
    return off, "enabled" if _CLAUDE_WITH_BUDGET.match(model) else "adaptive"


def _claude(types: tuple[str, ...], level: str, room: int) -> Thinking:
    if level == "off":
        return Thinking(
            {"thinking": {"type": "disabled" if "disabled" in types else "between_tools"}}
        )
    if "adaptive" in types:
        return Thinking({"thinking": _ADAPTIVE, "output_config": {"effort": level}})
    if room <= _LEAST_BUDGET:
        return Thinking({}, f"nothing is sent until max_output is over {_LEAST_BUDGET:,}")
    budget = max(_LEAST_BUDGET, int(room * _SHARE_OF_OUTPUT[level]))
    return Thinking({"thinking": {"type": "enabled", "budget_tokens": budget}})
