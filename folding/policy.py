"""The settings of the engine, and the presets. docs/folding.md describes each setting."""

from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Meta, Struct, convert
from msgspec.structs import asdict, replace

Size = Annotated[int, Meta(ge=0)]
Share = Annotated[float, Meta(ge=0, le=1)]

TEMPLATE = "{id} {title} ({status}; {range})\n{story}"
MOST_STEPS = 4


class Policy(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    fold: bool = True
    remove_repeats: bool = True
    fold_active: bool = True
    fold_others: bool = True
    tasks: bool = True
    rules: bool = True
    digests: bool = True
    keep_code: bool = True
    recall: bool = True
    notes: bool = True
    adapt: bool = True

    margin: Annotated[float, Meta(ge=0, le=0.5)] = 0.07
    trigger: Share = 0.9
    target: Share = 0.6
    working_size: Size = 80_000
    fold_to: Size = 22_000
    code_tokens: Size = 4_600
    patience: Annotated[float, Meta(ge=0)] = 1.5
    every_turns: Size = 0
    at_boundaries: bool = False
    keep_exchanges: Size = 1

    cool_down: Size = 2
    overlap: Share = 0.3

    short_turn: Size = 400
    digest_share: Share = 0.17
    template: str = TEMPLATE

    recall_tokens: Size = 800
    answer_tokens: Size = 3_000
    named_tokens: Size = 2_000
    recall_threshold: Annotated[float, Meta(ge=0)] = 1.0
    restore_tokens: Size = 8_000
    keywords: tuple[str, ...] = ()
    failures: Size = 3

    def widened(self, steps: int) -> "Policy":
        """Each step folds a quarter later, and keeps a quarter more."""
        if not (steps and self.adapt):
            return self
        sizes = ("working_size", "fold_to", "code_tokens")
        more = 1 + min(steps, MOST_STEPS) / 4
        return replace(self, **{name: int(getattr(self, name) * more) for name in sizes})


# Settings that releases had, and what to use in their place.
RETIRED = {
    "payback_turns": "patience",
    "bill_limit": "patience",
    "hold_turns": "patience",
    "long_task_turns": "fold_to",
    "small_task_exchanges": "",
    "small_task_tokens": "",
    "similarity": "",
    "half_life": "",
}

_BASELINE = Policy(
    remove_repeats=False,
    tasks=False,
    rules=False,
    digests=False,
    keep_code=False,
    recall=False,
    notes=False,
    adapt=False,
)

PRESETS = {
    "balanced": Policy(),
    "careful": Policy(
        working_size=120_000,
        fold_to=40_000,
        code_tokens=8_000,
        patience=2,
        recall_tokens=1_200,
    ),
    "eager": Policy(at_boundaries=True, working_size=12_000, fold_to=9_000, patience=0),
    "full": replace(_BASELINE, fold=False),
    "window": replace(_BASELINE, every_turns=1, keep_exchanges=6),
    "summary": replace(
        _BASELINE, every_turns=10, keep_exchanges=0, digests=True, digest_share=0.135
    ),
    "memory": replace(_BASELINE, every_turns=1, keep_exchanges=4, rules=True),
}
BASELINES = ("full", "window", "summary", "memory")

MODES: dict[str, dict[str, bool]] = {
    "auto": {},
    "full": {"fold": False, "remove_repeats": False},
    "compact": {"fold": True, "recall": False},
    "retrieve": {"fold": True, "recall": True},
}


def policy_for(preset: str, settings: Mapping[str, Any]) -> Policy:
    """Raises ValueError for an unknown preset or a bad setting."""
    if preset.lower() not in PRESETS:
        raise ValueError(f"There is no preset called {preset!r}. Choose from {', '.join(PRESETS)}.")
    for name in settings.keys() & RETIRED:
        instead = f"Use `{RETIRED[name]}`" if RETIRED[name] else "Leave it out"
        raise ValueError(f"There is no setting `{name}` any more. {instead}.")
    return convert(asdict(PRESETS[preset.lower()]) | dict(settings), Policy)


PRESET_HINTS = {
    "balanced": "folds in batches, when it pays",
    "careful": "folds later, and keeps more",
    "eager": "folds at every task boundary",
    "full": "baseline: sends everything",
    "window": "baseline: the last 6 exchanges",
    "summary": "baseline: a summary every 10 turns",
    "memory": "baseline: rules and the last 4 exchanges",
}
