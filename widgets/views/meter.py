"""The budget bar: the next prompt by section, beside the full history and the fold line."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from foldchat.folding.budget import Limits
from foldchat.folding.log.events import Called
from foldchat.folding.prompt.segments import Prompt, Section

from ..controls.spans import Span, Spans, SpanWidget, spread, width_of
from ..plain.text import short
from .labels import DOT, SECTIONS

_SPARKS = "▁▂▃▄▅▆▇█"
_SHORTEST_BAR = 12
_LETTERS = dict(zip(SECTIONS, "TSRPDCH↩M", strict=True))  # for a terminal with no colour


class Gauge(NamedTuple):
    """In the model's tokens. `accounts` are phrases on usage and cost, most important first."""

    sections: Mapping[Section, int]
    tokens: int
    budget: int
    full: int
    trigger: int
    calls: Sequence[Called] = ()
    saved: float | None = None  # so far, as a share of full history's whole bill
    accounts: Sequence[str] = ()

    @classmethod
    def of(cls, prompt: Prompt, limits: Limits, budget: int, full: int, trigger: int) -> "Gauge":
        sections = {name: round(n * limits.ratio) for name, n in prompt.sections().items()}
        return cls(sections, limits.estimate(prompt.tokens), budget, full, min(trigger, budget))


class Meter(SpanWidget):
    DEFAULT_CSS = "Meter { height: 2; padding: 0 1; }"

    gauge: Gauge | None = None

    def show(self, gauge: Gauge) -> None:
        self.gauge = gauge
        self.redraw()

    def lines(self, width: int, height: int) -> Sequence[Spans]:
        if not self.gauge:
            return []
        letters = self.app.no_color
        return [_figures(self.gauge, width, letters), _legend(self.gauge, width, letters)]


def _saving(share: float, is_wide: bool) -> Span:
    """A few tokens can be many times a chat that has only begun, where −900% would mislead."""
    if share < -1:
        return f"bill {1 - share:.1f}× full", "warning"
    points = round(100 * share)
    tone = "success" if points > 0 else "warning" if points else "muted"
    return f"saved {points}%{' of the bill' * is_wide}".replace("-", "−"), tone


def _figures(gauge: Gauge, width: int, letters: bool) -> Spans:
    tone = "bold error" if gauge.tokens > gauge.budget else "bold"
    is_wide = width >= 108
    full = "full history" if is_wide else "full"
    figures: Spans = ((f"~{gauge.tokens:,}", tone), (f" of {gauge.budget:,}", "muted"), DOT)
    figures += ((f"{full} ~{gauge.full:,}", "muted"),)
    if gauge.saved is not None:
        figures += (DOT, _saving(gauge.saved, is_wide))
    spare = width - width_of(figures) - 2
    spark = _sparkline(gauge.calls, min(24, (spare - _SHORTEST_BAR) // 3))
    bar = _bar(gauge, max(4, min(80, spare - width_of(spark) - 2)), letters)
    return spread((*bar, ("  ", ""), *figures), spark, width)


def _bar(gauge: Gauge, width: int, letters: bool) -> Spans:
    """A large window would leave it empty all day, so it reaches only a little past the fold line.

    Its end is labelled. What folding takes off the full history is shaded.
    """
    reach = max(gauge.trigger * 1.2 or gauge.budget, gauge.full)
    scale = max(min(gauge.budget, reach), gauge.tokens, 1)
    label = f" {short(round(scale))}"
    width = max(1, width - len(label))
    sizes = [gauge.sections.get(name, 0) for name in SECTIONS]
    share = gauge.tokens / max(1, sum(sizes))
    cells: list[Span] = []
    for name, end in zip(SECTIONS, accumulate(sizes), strict=True):
        look = (_LETTERS[name], "reverse") if letters else SECTIONS[name]
        cells += [look] * (round(end * share * width / scale) - len(cells))
    cells += [("░", "faint")] * (min(width, round(gauge.full * width / scale)) - len(cells))
    cells += [("─", "faint")] * (width - len(cells))
    if gauge.trigger and (at := int(gauge.trigger * width / scale)) < width:
        cells[at] = ("┊", "warning")
    runs = ((glyph * len(list(run)), tone) for (glyph, tone), run in groupby(cells))
    return (*runs, (label, "faint"))


def _sparkline(calls: Sequence[Called], width: int) -> Spans:
    requests = [call for call in calls[-3 * width :] if call.is_turn]
    requests = requests[-width:] if width > 0 else []
    top = max([1, *(call.estimate for call in requests)])
    return tuple(
        (_SPARKS[round(7 * call.estimate / top)], "accent" if call.folded else "primary")
        for call in requests
    )


def _legend(gauge: Gauge, width: int, letters: bool) -> Spans:
    """What does not fit is left out: the largest sections go last, and then the chat's cost."""
    sizes = {name: size for name in SECTIONS if (size := gauge.sections.get(name))}
    keys: dict[str, Spans] = {
        name: (
            (_LETTERS[name], "reverse") if letters else ("■", SECTIONS[name][1]),
            (f" {name} {short(size)}  ", "muted"),
        )
        for name, size in sizes.items()
    }
    if (framing := gauge.tokens - sum(sizes.values())) > 0:
        keys["framing"] = ((f"+ framing {short(framing)}  ", "muted"),)
    if gauge.trigger:
        keys["fold"] = (("┊", "warning"), (f" folds near {short(gauge.trigger)}  ", "muted"))
    accounts = {phrase: ((f"  {phrase}", "muted @stats"),) for phrase in gauge.accounts}
    largest = sorted(sizes, key=lambda name: -sizes[name])
    pieces, shown = keys | accounts, set()
    by_need = (*largest[:3], *gauge.accounts[:1], *largest[3:], *gauge.accounts[1:])
    for name in (*by_need, "fold", "framing"):
        if name in pieces and width_of(pieces[name]) < width:
            shown.add(name)
            width -= width_of(pieces[name])
    left, right = (
        tuple(span for name in side if name in shown for span in pieces[name])
        for side in (keys, reversed(accounts))
    )
    return (*left, (" " * width, ""), *right)
