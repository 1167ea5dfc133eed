"""Prices that depend on the size of the prompt, or on the time."""

from datetime import UTC, datetime

import msgspec
import pytest

from foldchat.app.providers.facts.prices import from_table, listed_prices
from foldchat.app.providers.replies import ModelInfo, Prices, Usage
from foldchat.app.usage.accounts import settled
from foldchat.folding.log.events import Called

BASE = {"prompt": "0.000001", "completion": "0.000004"}
TIERED = Prices(1, 1, 1, 4, ((200_000, Prices(2, 2, 2, 4)),))


def test_a_listed_tier_changes_only_the_rates_that_it_names():
    prices = listed_prices(BASE | {"overrides": [{"min_prompt_tokens": 2e5, "prompt": "0.000002"}]})
    stored = msgspec.json.encode(ModelInfo(prices=prices))
    assert msgspec.json.decode(stored, type=ModelInfo).prices == TIERED


@pytest.mark.parametrize(("hour", "price"), [(23, 0.5), (3, 0.5), (4, 1), (12, 1)])
def test_a_price_for_the_night_holds_only_then(hour, price):
    night = {"utc_start": 2200, "utc_end": 400, "prompt": "0.0000005"}
    now = datetime(2026, 1, 1, hour, tzinfo=UTC)
    assert listed_prices(BASE | {"overrides": [night]}, now).input == price


async def test_the_table_gives_its_tiers():
    info = await from_table("https://api.openai.com/v1", "gpt-5.4")
    assert info.prices.at(1_000).input == info.prices.input < info.prices.at(500_000).input


@pytest.mark.parametrize(
    ("sent", "full", "cost", "full_cost"),
    [(200_000, 200_000, 0.2, 0.2), (300_000, 300_000, 0.6, 0.6), (100_000, 300_000, 0.1, 0.6)],
)
def test_a_call_and_full_history_each_pay_their_own_tier(sent, full, cost, full_cost):
    call = settled(Called("m", sent, full), Usage(sent), TIERED, 0)
    assert (call.cost, call.full_cost) == pytest.approx((cost, full_cost))
