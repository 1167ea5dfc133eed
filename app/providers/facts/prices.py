"""A model's prices in all their tiers, from OpenRouter's list or from the genai-prices table."""

import sys
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec.structs import replace

from .. import children
from ..replies import ModelInfo, Prices

_LISTED = ("prompt", "input_cache_read", "input_cache_write", "completion")
_IN_TABLE = ("input_mtok", "cache_read_mtok", "cache_write_mtok", "output_mtok")
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def listed_prices(pricing: Any, now: datetime | None = None) -> Prices | None:
    """Of the overrides that apply to a call, the later ones win."""

    def rates(prompt: int) -> list[Any]:
        given = dict(pricing)
        for override in overrides:
            given |= override if prompt > (override.get("min_prompt_tokens") or 0) else {}
        return [None if given.get(name) is None else float(given[name]) * 1e6 for name in _LISTED]

    try:
        when = now or datetime.now(UTC)
        overrides = [each for each in pricing.get("overrides") or () if _holds_at(each, when)]
        prices = _tiered(rates, (int(each.get("min_prompt_tokens") or 0) for each in overrides))
    except (AttributeError, TypeError, ValueError, OverflowError):
        return None
    return prices if prices.are_sound else None  # a router's price is -1


def _holds_at(override: Any, now: datetime) -> bool:
    """Times are numbers such as 1030, and a span may pass midnight."""
    start, end = override.get("utc_start") or 0, override.get("utc_end") or 2400
    clock = now.hour * 100 + now.minute
    is_in_span = start <= clock < end if start < end else not end <= clock < start
    return is_in_span and _DAYS[now.weekday()] in (override.get("utc_days") or _DAYS)


def _tiered(rates: Callable[[int], Sequence[Any]], starts: Iterable[int]) -> Prices:
    """`rates` gives those for a prompt's size. A cache with no price costs what input does."""

    def prices(prompt: int) -> Prices:
        plain, cached, written, output = rates(prompt)
        given = plain, *(plain if rate is None else rate for rate in (cached, written)), output
        plain, cached, written, output = (round(float(rate), 6) for rate in given)
        return Prices(plain, cached, written, output)

    tiers = tuple((start, prices(start + 1)) for start in sorted(set(starts) - {0}))
    return replace(prices(1), tiers=tiers)


async def from_table(base_url: str, name: str) -> ModelInfo:
    """genai-prices is slow to import and large, so a child process reads it and exits."""
    printed = await children.module_output("facts.prices", base_url, name)
    return msgspec.json.decode(printed, type=ModelInfo) if printed else ModelInfo()


def _in_table(base_url: str, name: str) -> ModelInfo:
    """Behind an unknown URL a known model keeps its window, but its price is anyone's guess."""
    from genai_prices.data_snapshot import get_snapshot

    for url in (base_url, None):
        try:
            _, model = get_snapshot().find_provider_model(name, None, None, url)
        except LookupError:
            continue
        prices = _table_prices(model.get_prices(datetime.now(UTC))) if url else None
        window = model.context_window
        return ModelInfo(window, "genai-prices" if window else "unknown", prices)
    return ModelInfo()


def _table_prices(entry: Any) -> Prices | None:
    """Each rate is a number, or has a `base` and `tiers`."""
    given: list[Any] = [getattr(entry, kind, None) for kind in _IN_TABLE]
    if given[0] is None or given[-1] is None:
        return None

    def at(rate: Any, prompt: int) -> Any:
        passed = [tier.price for tier in getattr(rate, "tiers", ()) if prompt > tier.start]
        return passed[-1] if passed else getattr(rate, "base", rate)

    starts = (tier.start for rate in given for tier in getattr(rate, "tiers", ()))
    return _tiered(lambda prompt: [at(rate, prompt) for rate in given], starts)


if __name__ == "__main__":
    sys.stdout.buffer.write(msgspec.json.encode(_in_table(*sys.argv[1:])))
