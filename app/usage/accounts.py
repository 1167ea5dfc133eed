"""What calls cost, and what folding saved."""

from collections.abc import Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from foldchat.folding.log.events import Called

from ..providers.replies import Prices, Usage


def settled(call: Called, usage: Usage | None, prices: Prices | None, output: int) -> Called:
    """A call with its usage and cost. What is not reported rests on the estimates."""
    cost = usage.cost if usage else None
    if usage:
        call = replace(call, input=usage.input, cached=usage.cached, output=usage.output)
        output = output if usage.output is None else usage.output
    if prices is None:
        return replace(call, cost=cost)
    usage = usage or Usage(call.estimate, call.expected_cached)
    prices, full_prices = prices.at(usage.input), prices.at(usage.input + call.full - call.estimate)
    listed = _price(usage, output, prices)
    cost = listed if cost is None else cost
    # Full history may be long enough to pay a higher tier for all of the call.
    extra = _price(usage, output, full_prices) - listed + _extra_for_full_history(call, full_prices)
    for_hidden = call.hidden * prices.output / 1e6  # full history would not have asked for them
    full_cost = max(0.0, cost + extra - for_hidden)
    # Those in the input are taken to be cached as much as the rest of it.
    for_input = max(0.0, cost - output * prices.output / 1e6)
    hidden_cost = for_hidden + for_input * call.hidden_input / max(call.estimate, 1)
    return replace(call, cost=cost, full_cost=full_cost, hidden_cost=hidden_cost or None)


def overhead(call: Called) -> Called:
    """A call that full history would not have made, so all of it counts against the saving."""
    free = None if call.cost is None else 0.0
    return replace(call, full=0, full_cached=0, full_cost=free)


def _price(usage: Usage, output: int, prices: Prices) -> float:
    cached = usage.cached or 0
    plain = max(0, usage.input - cached - usage.cache_written)
    return (
        plain * prices.input
        + cached * prices.cached
        + usage.cache_written * prices.cache_write
        + output * prices.output
    ) / 1e6


def _extra_for_full_history(call: Called, prices: Prices) -> float:
    """Full history has its own cache, which is taken to hit whenever the real one did."""
    more = call.full - call.estimate
    if call.cached == 0 and call.expected_cached > 4_096:
        return more * prices.input / 1e6
    more_cached = call.full_cached - max(call.expected_cached, call.cached or 0)
    more_cached = max(more_cached, min(more, 0))  # less only by as much as it is shorter
    fresh = max(prices.input, prices.cache_write)
    return ((more - more_cached) * fresh + more_cached * prices.cached) / 1e6 if more else 0.0


@dataclass
class Totals:
    """`cost` and `saved_cost` cover the priced calls; `unpriced` counts the others."""

    calls: int = 0
    estimate: int = 0
    full: int = 0
    input: int = 0
    cached: int = 0
    output: int = 0
    cost: float = 0
    saved_cost: float = 0
    unpriced: int = 0
    hidden_input: int = 0
    hidden_output: int = 0
    hidden_cost: float = 0

    @classmethod
    def of(cls, calls: Iterable[Called]) -> "Totals":
        totals = cls()
        for call in calls:
            totals.add(call)
        return totals

    def add(self, call: Called) -> None:
        self.calls += 1
        self.estimate += call.estimate
        self.full += call.full
        self.input += call.input or 0
        self.cached += call.cached or 0
        self.output += call.output or 0
        self.cost += call.cost or 0
        self.unpriced += call.cost is None
        self.hidden_input += call.hidden_input
        self.hidden_output += call.hidden
        self.hidden_cost += call.hidden_cost or 0
        if call.cost is not None and call.full_cost is not None:
            self.saved_cost += call.full_cost - call.cost

    @property
    def hidden(self) -> int:
        return self.hidden_input + self.hidden_output

    @property
    def used(self) -> int:
        """Tokens. `estimate` holds the hidden lines that were sent, and writing them counts too."""
        return self.estimate + self.hidden_output

    @property
    def saved(self) -> int:
        return self.full - self.used

    @property
    def saved_share(self) -> float:
        return self.saved / self.full if self.full else 0.0


def money(amount: float) -> str:
    digits = 4 if 0 < abs(amount) < 0.1 else 2
    return f"{'−' if round(amount, digits) < 0 else ''}${abs(amount):.{digits}f}"
