"""Usage and cost, for the budget bar."""

from collections.abc import Iterator, Sequence

from foldchat.folding.log.events import Called
from foldchat.widgets.views.meter import Gauge

from ...usage.accounts import Totals, money


class Spending:
    """It keeps its sums, since it is drawn during typing."""

    def __init__(self) -> None:
        self._totals = Totals()
        self._last: Called | None = None

    def added_to(self, gauge: Gauge, calls: Sequence[Called]) -> Gauge:
        done = self._totals.calls
        if done > len(calls) or (done and calls[done - 1] is not self._last):
            self._totals, done = Totals(), 0
        for call in calls[done:]:
            self._totals.add(call)
        if not calls:
            return gauge
        last = self._last = calls[-1]
        totals = self._totals
        phrases = [] if last.purpose == "replay" else list(_phrases(totals, last))
        if hidden := totals.parts().get("hidden lines"):
            # Where they outweigh the saving, they are what the user needs to know first.
            place = 1 if totals.bill_saved >= 0 and last.cost else 0
            phrases.insert(place, f"hidden lines took {hidden:.0%}")
        return gauge._replace(calls=calls, saved=totals.bill_saved, accounts=phrases)


def _phrases(totals: Totals, last: Called) -> Iterator[str]:
    if last.cost is None:
        yield "price unknown"
    elif totals.cost:
        yield f"chat {money(totals.cost)}, saved {money(totals.saved_cost)}"
    if last.input is not None:
        cached = "" if last.cached is None else f", {last.cached:,} cached"
        cost = f", {money(last.cost)}" if last.cost else ""
        yield f"last call {last.input:,} in{cached}, {last.output or 0:,} out{cost}"
