"""The meter: the next request beside the model's window, in a line and as a table."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from foldchat.folding.budget import Limits
from foldchat.folding.log.events import Called
from foldchat.folding.prompt.segments import Prompt, Section

from ..controls.spans import Span, Spans, SpanWidget, spread, width_of
from ..plain.text import one_line, short
from .labels import DOT, SECTIONS

_SPARKS = "▁▂▃▄▅▆▇█"
_SHORTEST_BAR, _LONGEST_BAR = 10, 44
_SHORTEST_SPARK = 6  # fewer cells would look like a stray block
_LETTERS = dict(zip(SECTIONS, "TSRPDCH↩M", strict=True))  # for a terminal with no colour


class Gauge(NamedTuple):
    """In the model's tokens. Of a past request, only the first three are known."""

    sections: Mapping[Section, int]
    servers: Mapping[str, int]  # what each MCP server's tools take of "tools", largest first
    tokens: int
    window: int
    budget: int
    full: int
    trigger: int
    calls: Sequence[Called] = ()
    saved: float | None = None  # so far, as a share of full history's whole bill
    has_folded: bool = False  # whether any request has been sent folded
    cost: str = ""
    accounts: Sequence[tuple[str, str]] = ()  # named figures of usage and cost

    @classmethod
    def of(
        cls, prompt: Prompt, limits: Limits, budget: int = 0, full: int = 0, trigger: int = 0
    ) -> "Gauge":
        sections = {name: round(n * limits.ratio) for name, n in prompt.sections().items()}
        sizes = Counter[str]()
        for tool in (segment for segment in prompt.segments if segment.section == "tools"):
            server, _, name = tool.ref.removeprefix("mcp__").partition("__")
            if name:
                sizes[one_line(server)] += tool.tokens
        servers = {name: round(n * limits.ratio) for name, n in sizes.most_common()}
        tokens, window = limits.estimate(prompt.tokens), limits.window if budget else 0
        return cls(sections, servers, tokens, window, budget, full, min(trigger, budget))


class Meter(SpanWidget):
    """One line, and with `has_legend` a second that names the bar's colours."""

    DEFAULT_CSS = "Meter { height: 1; padding: 0 1; } Meter.-legend { height: 2; }"

    gauge: Gauge | None = None

    def __init__(self, *, has_legend: bool = False) -> None:
        super().__init__()
        self.set_class(has_legend, "-legend")

    def show(self, gauge: Gauge) -> None:
        self.gauge = gauge
        self.redraw()

    def lines(self, width: int, height: int) -> Sequence[Spans]:
        if not self.gauge:
            return []
        letters = self.app.no_color
        line = tuple(
            (text, role if "@" in role else f"{role} @inspect")
            for text, role in _figures(self.gauge, width, letters)
        )
        return [line, _legend(self.gauge, width, letters)] if height > 1 else [line]


def is_folded(call: Called) -> bool:
    """By a batch, or by hand."""
    return call.folded or call.full > call.estimate


def table(gauge: Gauge) -> str:
    """Every figure that the line has no room for, as Markdown."""
    rows = [("This request", "Tokens"), ("---", "---:")]
    for name in SECTIONS:
        if size := gauge.sections.get(name):
            rows.append((name, f"{size:,}"))
        if name == "tools":
            rows += [(f"└ from `{server}`", f"{n:,}") for server, n in gauge.servers.items()]
    if (framing := gauge.tokens - sum(gauge.sections.get(name, 0) for name in SECTIONS)) > 0:
        rows.append(("framing", f"{framing:,}"))
    rows.append(("**In all**", f"**~{gauge.tokens:,}**"))
    if gauge.window:
        rows.append(("With the full history instead", _full(gauge)))
        if gauge.trigger:
            rows.append(("The next fold comes near", f"~{gauge.trigger:,}"))
        rows.append(("Room, less the reply and a margin", f"{gauge.budget:,}"))
        rows.append(("The model's window", f"{gauge.window:,}"))
    lines = [f"| {name} | {figure} |" for name, figure in rows]
    if gauge.saved is not None:
        lines += ["", "| This chat | |", "|---|---|"]
        why = "" if gauge.has_folded else ", with nothing folded yet"
        lines.append(f"| Against full history | {_saving(gauge.saved, True)[0]}{why} |")
        lines += [f"| {name} | {figure} |" for name, figure in gauge.accounts]
    return "\n".join(lines)


def _full(gauge: Gauge) -> str:
    """It is counted only as far as it could be sent, so from there on the figure stands still."""
    return "won't fit" if gauge.full == gauge.budget else f"~{gauge.full:,}"


def _saving(share: float, is_wide: bool) -> Span:
    """A few tokens can be many times a chat that has only begun, where −900% would mislead."""
    if share < -1:
        return f"bill {1 - share:.1f}× full", "muted @stats"
    points = round(100 * share)
    text = f"saved {points}%{' of the bill' * is_wide}"
    if points < 0:  # a fold costs a cache miss at once, and pays it back over the next calls
        text = f"bill +{-points}% so far"
    return text, f"{'success' if points > 0 else 'muted'} @stats"


def _facts(gauge: Gauge, is_wide: bool) -> Iterator[Span]:
    """Most needed first. Until a request is sent folded, there is no saving to judge."""
    is_smaller = gauge.full > gauge.tokens
    # Beside a history that would not fit, the saving is only a floor, and one below 0 says nothing.
    is_void = gauge.full == gauge.budget and (gauge.saved or 0) < 0
    if gauge.saved is not None and gauge.has_folded and not is_void:
        yield _saving(gauge.saved, is_wide)
    yield from ((f"{name} {short(size)}", "muted") for name, size in gauge.servers.items())
    if gauge.cost:
        yield gauge.cost, "muted @stats"
    if is_smaller or gauge.has_folded:
        yield f"{'full history' if is_wide else 'full'} {_full(gauge)}", "muted"
    elif not gauge.sections.get("digests"):
        yield "nothing folded yet", "muted"


def _figures(gauge: Gauge, width: int, letters: bool) -> Spans:
    tone = "bold error" if gauge.tokens > gauge.budget else "bold"
    figures: Spans = ((f" ~{gauge.tokens:,}", tone), (f" of {gauge.window:,} window", "muted"))
    if gauge.trigger:
        figures = ((f"folds near {short(gauge.trigger)} ", "warning"), *figures)
    for fact in _facts(gauge, width >= 108):
        if width_of((*figures, DOT, fact)) + _SHORTEST_BAR + 1 <= width:
            figures += (DOT, fact)
    spare = width - width_of(figures) - 1
    spark = _sparkline(gauge.calls, min(24, (spare - 3 * _SHORTEST_BAR) // 2))
    room = spare - (width_of(spark) + 2 if spark else 0)
    bar = _bar(gauge, max(4, min(_LONGEST_BAR, room)), letters)
    return spread((*bar, (" ", ""), *figures), spark, width)


def _bar(gauge: Gauge, width: int, letters: bool) -> Spans:
    """A large window would leave it empty all day, so it reaches only a little past the fold line.

    That line is labelled. What folding takes off the full history is shaded.
    """
    reach = max(gauge.trigger * 1.2 or gauge.budget, gauge.full)
    scale = max(min(gauge.budget, reach), gauge.tokens, 1)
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
    return tuple((glyph * len(list(run)), tone) for (glyph, tone), run in groupby(cells))


def _sparkline(calls: Sequence[Called], width: int) -> Spans:
    requests = [call for call in calls[-3 * width :] if call.is_turn]
    requests = requests[-width:] if min(width, len(requests)) >= _SHORTEST_SPARK else []
    top = max([1, *(call.estimate for call in requests)])
    return tuple(
        (_SPARKS[round(7 * call.estimate / top)], "accent" if call.folded else "primary")
        for call in requests
    )


def _legend(gauge: Gauge, width: int, letters: bool) -> Spans:
    """What does not fit is left out, and the largest sections go last."""
    sizes = {name: size for name in SECTIONS if (size := gauge.sections.get(name))}
    keys: dict[str, Spans] = {
        name: (
            (_LETTERS[name], "reverse") if letters else ("■", SECTIONS[name][1]),
            (f" {name} {short(size)}  ", "muted"),
        )
        for name, size in sizes.items()
    }
    shown = set[str]()
    for name in sorted(sizes, key=lambda name: -sizes[name]):
        if width_of(keys[name]) <= width:
            shown.add(name)
            width -= width_of(keys[name])
    return tuple(span for name in keys if name in shown for span in keys[name])
