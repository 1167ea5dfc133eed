"""What a chat's calls add up to, and figures as plain text."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from rich.cells import cell_len

from foldchat.folding.log.chat import Chat
from foldchat.folding.log.events import Called, Part
from foldchat.widgets.plain.text import one_line, plural

from .accounts import Totals, money

GROWTH_LIMIT = 1.2
MOST_TOOLS = 3
USAGE_HEADINGS = ("input", "cached", "output", "cost")


class Activity(NamedTuple):
    """What statistics are made from: the calls, tool steps and folds of one chat or of several."""

    calls: Sequence[Called]
    steps: Sequence[Part] = ()
    folds: int = 0

    @classmethod
    def of(cls, chat: Chat) -> "Activity":
        steps = [part for message in chat.messages for part in message.parts if part.call]
        return cls(tuple(chat.calls), steps, chat.fold_count())

    @classmethod
    def joined(cls, several: Collection["Activity"]) -> "Activity":
        return cls(
            [call for each in several for call in each.calls],
            [step for each in several for step in each.steps],
            sum(each.folds for each in several),
        )


class Stats:
    """Its attributes are what `--json` prints. None is unknown, and savings are estimates."""

    def __init__(self, calls: Sequence[Called], steps: Sequence[Part] = (), folds: int = 0) -> None:
        totals, requests = Totals.of(calls), [call for call in calls if call.is_turn]
        made = [call for call in calls if call.purpose != "replay"]
        self.turns, self.calls, self.imported = len(requests), len(made), len(calls) - len(made)
        self.unreported = sum(call.input is None for call in made)
        self.unpriced = sum(call.cost is None for call in made)
        self.bill_saved_share, self.bill_parts = totals.bill_saved, totals.parts()
        self.bill_in_money = totals.is_in_money
        self.sent, self.full = totals.estimate, totals.full
        self.saved, self.saved_share = totals.saved, totals.saved_share
        self.hidden_input, self.hidden_output = totals.hidden_input, totals.hidden_output
        self.hidden_cost = totals.hidden_cost if totals.compared else None
        self.saved_cost = totals.saved_cost if totals.compared else None
        self.cost = totals.cost if totals.unpriced < totals.calls else None
        telling = Totals.of(call for call in calls if call.cached is not None)
        self.input = totals.input if any(c.input is not None for c in calls) else None
        self.cached = totals.cached if telling.calls else None
        self.output = totals.output if any(c.output is not None for c in calls) else None
        self.cache_hit_rate = share_of(telling.cached, telling.input)
        self.expected_hit_rate = share_of(sum(c.expected_cached for c in calls), totals.estimate)
        sizes = [call.input or call.estimate for call in requests]
        self.p50, self.p95 = int(_percentile(sizes, 50)), int(_percentile(sizes, 95))
        self.growth = _percentile([c.estimate / c.trigger for c in requests if c.trigger], 95)
        self.growth_warning, self.folds = self.growth > GROWTH_LIMIT, folds
        self.tool_calls = dict(Counter(part.call.name for part in steps if part.call).most_common())
        self.tool_outcomes = dict(Counter(part.outcome for part in steps if part.outcome))
        self.tool_tokens = sum(part.tokens for part in steps)

    def summary(self) -> list[tuple[str, str]]:
        saved = f"~{self.saved:,} of ~{self.full:,} tokens ({percent(self.saved_share)})"
        if self.saved < 0:
            saved = f"none so far: ~{-self.saved:,} tokens more than the full ~{self.full:,}"
        hits = f"not reported; ~{percent(self.expected_hit_rate)} expected"
        parts = ", ".join(f"{name} {share:.0%}" for name, share in self.bill_parts.items())
        every = f" (one every {self.turns / self.folds:,.1f})" if self.folds else ""
        mark = "~" if self.imported or self.unreported else ""
        return [
            ("Bill saved", self._bill()),
            ("Bill by part", parts),
            ("Input saved", saved),
            *([("Hidden lines", self._hidden())] if self.hidden_input + self.hidden_output else []),
            ("Reported", self._reported()),
            ("Cache hits", hits if self.cache_hit_rate is None else percent(self.cache_hit_rate)),
            ("Prompt size", f"P50 {mark}{self.p50:,}, P95 {mark}{self.p95:,}"),
            ("Folds", f"{self.folds:,} in {plural(self.turns, 'request')}{every}"),
            *([("Tool calls", self._tools())] if self.tool_calls else []),
        ]

    def notes(self) -> Iterator[str]:
        if self.growth_warning:
            yield (
                f"Warning: the P95 prompt is {self.growth:.2f} times the trigger line. "
                "Large pastes, restores and text that cannot fold all raise it."
            )
        if self.imported:
            yield f"Estimates (~), never billed here: {plural(self.imported, 'imported request')}."
        if self.unpriced and self.cost is not None:
            yield f"The cost leaves out {plural(self.unpriced, 'call')} with no known price."

    def _bill(self) -> str:
        prices = "" if self.bill_in_money else " at typical prices"
        paid = "" if self.cost is None else f"; spent {price(self.cost, bool(self.unreported))}"
        if round(self.bill_saved_share, 3) < 0:
            more = percent(-self.bill_saved_share)
            return f"none so far: ~{more} more than full history{prices}{paid}"
        saved = "" if self.saved_cost is None else f"; {price(self.saved_cost, is_estimate=True)}"
        return f"~{percent(self.bill_saved_share)}{prices}{saved}{paid}"

    def _hidden(self) -> str:
        cost = f", {price(self.hidden_cost, is_estimate=True)}" if self.hidden_cost else ""
        tokens = f"~{self.hidden_input:,} in + ~{self.hidden_output:,} out"
        return f"{tokens}{cost}, taken off the saving"

    def _tools(self) -> str:
        most = list(self.tool_calls.items())[:MOST_TOOLS]
        used = ", ".join(f"{one_line(name[:40])} {count:,}" for name, count in most)
        more = ", …" if len(self.tool_calls) > MOST_TOOLS else ""
        ended = "".join(f"; {count:,} {outcome}" for outcome, count in self.tool_outcomes.items())
        total = sum(self.tool_calls.values())
        return f"{total:,} ({used}{more}), ~{self.tool_tokens:,} tokens{ended}"

    def _reported(self) -> str:
        if self.input is None:
            return "no usage"
        cached = "" if self.cached is None else f" ({self.cached:,} cached)"
        calls = plural(self.calls - self.unreported, "call")
        return f"{self.input:,} input{cached} and {self.output or 0:,} output in {calls}"


def series(calls: Iterable[Called]) -> tuple[list[int], list[int], list[bool]]:
    """For the chart."""
    made = [call for call in calls if call.is_turn]
    return [c.full for c in made], [c.estimate for c in made], [c.folded for c in made]


def call_rows(calls: Iterable[Called]) -> list[tuple[str, ...]]:
    """With their headings. A call that is no request of the chat has no number."""
    rows: list[tuple[str, ...]] = [("request", "call", "full", "sent", *USAGE_HEADINGS)]
    place = 0
    for call in calls:
        place += call.is_turn
        kind = ("reread" if call.is_extra else call.purpose) + " ▲" * call.folded
        number = f"{place:,}" if call.is_turn else ""
        full = f"~{call.full:,}" if call.is_turn and not call.is_extra else ""
        rows.append((number, kind, full, f"~{call.estimate:,}", *usage_cells(call)))
    return rows


def usage_cells(usage: Called | Stats) -> tuple[str, ...]:
    tokens = ("–" if n is None else f"{n:,}" for n in (usage.input, usage.cached, usage.output))
    return (*tokens, price(usage.cost, is_estimate=None in (usage.input, usage.output)))


def price(amount: float | None, is_estimate: bool = False) -> str:
    return "unknown" if amount is None else "~" * is_estimate + money(amount)


def _percentile(values: Sequence[float], rank: int) -> float:
    """By nearest rank, so it is a size that some prompt had."""
    return sorted(values)[math.ceil(len(values) * rank / 100) - 1] if values else 0


def share_of(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def table(rows: Sequence[Sequence[str]], left: int = 1) -> list[str]:
    """The first `left` columns are text; the others are figures, and align to the right."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(column: int, cell: str) -> str:
        gap = " " * (widths[column] - cell_len(cell))
        return cell + gap if column < left else gap + cell

    return ["  ".join(padded(*cell) for cell in enumerate(row)).rstrip() for row in rows]


def percent(share: float | None) -> str:
    return "–" if share is None else f"{round(share, 3) + 0:.1%}".replace("-", "−")


def left_out(skipped: Counter[str]) -> str:
    return ", ".join(f"{kind} ({number:,})" for kind, number in skipped.most_common())
