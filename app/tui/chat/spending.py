"""Usage and cost, for the meter and the inspector."""

from collections.abc import Iterator, Sequence

from foldchat.folding.log.events import Called
from foldchat.widgets.views.meter import Gauge, is_folded

from ...usage.accounts import Totals, money


class Spending:
    """It keeps its sums, since it is drawn during typing."""

    def __init__(self) -> None:
        self._totals = Totals()
        self._last: Called | None = None
        self._has_folded = False

    def added_to(self, gauge: Gauge, calls: Sequence[Called]) -> Gauge:
        done = self._totals.calls
        if done > len(calls) or (done and calls[done - 1] is not self._last):
            self._totals, self._has_folded, done = Totals(), False, 0
        for call in calls[done:]:
            self._totals.add(call)
            self._has_folded |= is_folded(call)
        if not calls:
            return gauge
        last = self._last = calls[-1]
        totals = self._totals
        is_real = last.purpose != "replay"
        return gauge._replace(
            calls=calls,
            saved=totals.bill_saved,
            has_folded=self._has_folded,
            cost=money(totals.cost) if is_real and totals.cost else "",
            accounts=[*_hidden(totals), *(_spent(totals, last) if is_real else ())],
        )


def _hidden(totals: Totals) -> Iterator[tuple[str, str]]:
    if share := totals.parts().get("hidden lines"):
        yield "Hidden lines", f"took {share:.0%} of the bill"


def _spent(totals: Totals, last: Called) -> Iterator[tuple[str, str]]:
    if last.cost is None:
        yield "Cost", "price unknown"
    elif totals.cost:
        yield "Cost", f"{money(totals.cost)}, saved {money(totals.saved_cost)}"
    if last.input is not None:
        cached = "" if last.cached is None else f", {last.cached:,} cached"
        cost = f", {money(last.cost)}" if last.cost else ""
        yield "Last call", f"{last.input:,} in{cached}, {last.output or 0:,} out{cost}"
