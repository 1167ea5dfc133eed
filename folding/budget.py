"""How much room a prompt has, and when folding is due."""

from msgspec import Struct

from .policy import Policy

# A server may refuse a prompt and a limit that together pass its window, and its count of the
# prompt can be well above the estimate.
_COUNT_SLACK, _TEMPLATE_SLACK = 1.5, 256


class Limits(Struct, frozen=True, kw_only=True):
    """What is known of the model.

    The engine counts in o200k tokens. `ratio` and `offset` turn those into the model's own, and the
    two prices are multiples of its plain input price.
    """

    window: int = 128_000
    max_output: int = 8_192  # the room that is kept for the reply
    longest_reply: int = 0  # how far past that room a reply may go, where the prompt leaves more
    max_input: int | None = None  # for a model that caps its input below its window
    overhead: int = 4
    ratio: float = 1.0
    offset: int = 0
    cached_price: float = 0.1
    fresh_price: float = 1.25

    @property
    def has_cache_prices(self) -> bool:
        """Whether a cache miss costs anything. If not, no fold waits for the sake of price."""
        return self.cached_price < self.fresh_price

    @property
    def reserved(self) -> int:
        """Room for the reply, which may not crowd the prompt out of a small window."""
        return max(1, min(self.max_output, self.window // 4))

    def estimate(self, tokens: int) -> int:
        return max(0, round(tokens * self.ratio) + self.offset)

    def output_limit(self, tokens: int) -> int:
        """The limit to send with a prompt of this size. Thinking counts against it."""
        left = self.window - int(self.estimate(tokens) * _COUNT_SLACK) - _TEMPLATE_SLACK
        return max(self.reserved, min(self.longest_reply, left))

    def input_budget(self, policy: Policy) -> int:
        """In the model's tokens."""
        usable = 1 - policy.margin
        budget = max(0, int(self.window * usable) - self.reserved)
        return min(budget, int(self.max_input * usable)) if self.max_input else budget


class Budget(Struct, frozen=True):
    """In the engine's tokens. `fixed` never folds; the other sizes are for history."""

    total: int
    fixed: int
    trigger: int
    target: int

    @classmethod
    def of(cls, policy: Policy, limits: Limits, fixed: int) -> "Budget":
        total = int((limits.input_budget(policy) - limits.offset) / limits.ratio)
        allowance = max(0, total - fixed)
        return cls(
            total,
            fixed,
            trigger=int(allowance * policy.trigger),
            target=min(int(allowance * policy.target), policy.fold_to),
        )
