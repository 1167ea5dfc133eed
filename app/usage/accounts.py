"""What calls cost, and what folding saved. Every view of the bill is added up here."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from foldchat.folding.budget import Limits
from foldchat.folding.log.events import Called

from ..providers.replies import Prices, Usage

TYPICAL = Limits()  # its cache prices stand in where a model's own are unknown
OUTPUT_PRICE = 5  # times the input price
SMALLEST_CACHED = 1_024  # providers cache no shorter prefix


def input_bill(tokens: int, repeated: int, prices: Limits = TYPICAL) -> float:
    """In tokens at the plain input price. The first `repeated` of them are in the cache."""
    cached = min(repeated, tokens) if repeated >= SMALLEST_CACHED else 0
    return cached * prices.cached_price + (tokens - cached) * prices.fresh_price


def settled(call: Called, usage: Usage | None, prices: Prices | None, output: int) -> Called:
    """A call with its usage and cost. What is not reported rests on the estimates."""
    cost = usage.cost if usage else None
    if usage:
        call = replace(call, input=usage.input, cached=usage.cached, output=usage.output)
        output = output if usage.output is None else usage.output
    call = replace(call, cost=cost, written=output)
    if prices is None:
        return call
    usage = usage or Usage(call.estimate, call.expected_cached)
    prices, full_prices = prices.at(usage.input), prices.at(usage.input + call.full - call.estimate)
    listed = _price(usage, output, prices)
    cost = listed if cost is None else cost
    for_input = max(0.0, cost - output * prices.output / 1e6)
    # Full history may be long enough to pay a higher tier for all of the call.
    extra = _price(usage, output, full_prices) - listed + _extra_for_full_history(call, full_prices)
    for_hidden = call.hidden * prices.output / 1e6  # full history would not have asked for them
    # After a reread, full history would have had this reply from the request before.
    full_cost = max(0.0, cost + (-for_input if call.is_extra else extra) - for_hidden)
    # Those in the input are taken to be cached as much as the rest of it.
    hidden_cost = for_hidden + for_input * call.hidden_input / max(call.estimate, 1)
    return replace(call, cost=cost, full_cost=full_cost, hidden_cost=hidden_cost or None)


def overhead(call: Called) -> Called:
    """A call that full history would not have made, so all of it counts against the saving."""
    return replace(call, full=0, full_cached=0, full_cost=None if call.cost is None else 0.0)


def _price(usage: Usage, output: int, prices: Prices) -> float:
    cached, written = usage.cached or 0, usage.cache_written
    plain = max(0, usage.input - cached - written)
    sent = plain * prices.input + cached * prices.cached + written * prices.cache_write
    return (sent + output * prices.output) / 1e6


def _extra_for_full_history(call: Called, prices: Prices) -> float:
    """Full history has its own cache, which is taken to hit whenever the real one did."""
    more = call.full - call.estimate
    if call.cached == 0 and call.expected_cached > 4_096:
        return more * prices.input / 1e6
    more_cached = call.full_cached - max(call.expected_cached, call.cached or 0)
    more_cached = max(more_cached, min(more, 0))  # less only by as much as it is shorter
    fresh = max(prices.input, prices.cache_write)
    return ((more - more_cached) * fresh + more_cached * prices.cached) / 1e6 if more else 0.0


class Totals(Struct):
    """Costs are in USD, over the priced calls. Bills are at typical prices, over all calls."""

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
    compared: int = 0  # the calls that have a cost for full history too
    bill: float = 0
    full_bill: float = 0
    reply_bill: float = 0  # this and the next two are parts of `bill`
    hidden_bill: float = 0
    extra_bill: float = 0  # of helper and unfold calls, and of requests that a fold caused

    @classmethod
    def of(cls, calls: Iterable[Called]) -> "Totals":
        totals = cls()
        for call in calls:
            totals.add(call)
        return totals

    def add(self, call: Called) -> None:
        self.calls += 1
        self.estimate += call.estimate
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
            self.compared += 1
        sent = input_bill(call.estimate, call.expected_cached)
        written = max(call.output or call.written, call.hidden) * OUTPUT_PRICE
        self.bill += sent + written
        if not call.is_turn:
            self.extra_bill += sent + written
            return
        reply = written - call.hidden * OUTPUT_PRICE
        self.reply_bill += reply
        self.full_bill += reply
        self.hidden_bill += written - reply
        if call.is_extra:
            self.extra_bill += sent
        else:
            self.hidden_bill += sent * call.hidden_input / max(call.estimate, 1)
            self.full += call.full
            self.full_bill += input_bill(call.full, call.full_cached)

    @property
    def is_in_money(self) -> bool:
        return self.compared == self.calls and min(self.cost, self.cost + self.saved_cost) > 0

    @property
    def bill_saved(self) -> float:
        """As a share of full history's whole bill: at the model's own prices, if all are known."""
        if self.is_in_money:
            return self.saved_cost / (self.cost + self.saved_cost)
        return 1 - self.bill / self.full_bill if self.full_bill else 0.0

    def parts(self) -> dict[str, float]:
        """The shares of the bill, at typical prices."""
        named = {
            "replies": self.reply_bill,
            "hidden lines": self.hidden_bill,
            "extra calls": self.extra_bill,
        }
        named = {"input": self.bill - sum(named.values()), **named}
        return {name: part / self.bill for name, part in named.items() if part > 0}

    @property
    def saved(self) -> int:
        """Tokens. `estimate` holds the hidden lines that were sent, and writing them counts too."""
        return self.full - self.estimate - self.hidden_output

    @property
    def saved_share(self) -> float:
        return self.saved / self.full if self.full else 0.0


def money(amount: float) -> str:
    digits = 4 if 0 < abs(amount) < 0.1 else 2
    return f"{'−' if round(amount, digits) < 0 else ''}${abs(amount):.{digits}f}"
