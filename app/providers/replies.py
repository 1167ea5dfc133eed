"""What a provider gives back: stream events, facts about a model, and errors."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import force_setattr

from foldchat.folding.log.events import MOST_COST, MOST_TOKENS, Opaque, ToolCall

from ..errors import FoldchatError


class Usage(Struct, frozen=True):
    input: int  # the whole prompt, cached or not
    cached: int | None = None  # None: the server does not say
    cache_written: int = 0
    output: int | None = 0  # reasoning included
    cost: float | None = None  # USD, only where the server itself reports it
    reasoning: int | None = None  # of the output


class Text(Struct, frozen=True):
    text: str


class Reasoning(Struct, frozen=True):
    text: str


class Calling(Struct, frozen=True):
    """The model is writing tool calls. They come whole, with `Finished`."""

    characters: int


class Retracted(Struct, frozen=True):
    """All the `Text` so far has turned out to be reasoning."""


class Status(Struct, frozen=True):
    """Progress to show while no text arrives. Each one replaces the last."""

    text: str


class Finished(Struct, frozen=True):
    reason: Literal["stop", "length"]
    usage: Usage | None = None
    calls: tuple[ToolCall, ...] = ()
    opaque: Opaque | None = None  # only with no calls, which carry their own


Event = Text | Reasoning | Calling | Retracted | Status | Finished


class Prices(Struct, frozen=True):
    """USD per million tokens."""

    input: float
    cached: float
    cache_write: float
    output: float
    # A prompt of more than so many tokens pays these for the whole call. In rising order.
    tiers: "tuple[tuple[int, Prices], ...]" = ()

    def at(self, prompt: int) -> "Prices":
        return next((tier for start, tier in reversed(self.tiers) if prompt > start), self)

    @property
    def are_sound(self) -> bool:
        rates = self.input, self.cached, self.cache_write, self.output
        return all(0 <= r <= MOST_COST for r in rates) and all(t.are_sound for _, t in self.tiers)


FREE = Prices(0.0, 0.0, 0.0, 0.0)


Feature = Literal["tools", "images", "thinking"]


ASSUMED = "assumed"  # as a window's source: nobody has said


class ModelInfo(Struct, frozen=True):
    """None always means unknown. A model on the user's own hardware has the prices `FREE`."""

    window: int | None = None
    window_source: str = "unknown"
    prices: Prices | None = None
    lacks: tuple[Feature, ...] = ()  # only what its server says that it lacks
    max_output: int | None = None  # thinking included
    # The ways to think that its server lists: Anthropic's types, or elsewhere our levels.
    thinking: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        """A figure that makes no sense is unknown, whether it was just listed or is stored."""
        for name in ("window", "max_output"):
            if not 0 < (getattr(self, name) or 1) <= MOST_TOKENS:
                force_setattr(self, name, None)
        if self.prices and not self.prices.are_sound:
            force_setattr(self, "prices", None)


class ProviderError(FoldchatError):
    """A call failed. Its text holds no key."""


class Transient(ProviderError):
    """Sending the same bytes again may work, after `wait` seconds if the server named a time."""

    def __init__(self, message: str, label: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.label = label
        self.wait = wait


class Busy(Transient):
    """The server itself gave up on the call, as at a rate limit or an overload."""


class Unfinished(ProviderError):
    """The model worked, so the call is billed, but it gave no whole answer."""

    def __init__(self, message: str, usage: Usage | None = None) -> None:
        super().__init__(message)
        self.usage = usage
        self.unseen = 0  # characters of tool calls that it wrote, which no event carried


class NoAnswer(Unfinished):
    """The reply ended with nothing but reasoning, if that."""


class Outdated(ProviderError):
    """What the request was made from changed while it waited for a retry, so it was not sent."""


class Overflow(ProviderError):
    """The request does not fit the model's window."""

    def __init__(
        self, message: str, window: int | None = None, prompt_tokens: int | None = None
    ) -> None:
        super().__init__(message)
        self.window = window
        self.prompt_tokens = prompt_tokens


class OverRate(Overflow):
    """The request alone is more than the account may use in a minute. `window` is that much."""


class OverOutput(Overflow):
    """The output limit is more than the server allows. `window` is the most that it does."""


class Malformed(ProviderError):
    """The server rejects the shape of the messages, such as the order of their roles."""


class StateRefused(Malformed):
    """The server rejects reasoning that was sent back to it."""


class NeedsResponses(ProviderError):
    """The model takes this request only through the Responses API."""


class TooManyBytes(ProviderError):
    """The body is larger than the server takes, which says nothing of the model's window."""


class Unsupported(ProviderError):
    """The model, or its server, lacks a feature that the request uses."""

    def __init__(self, message: str, feature: Feature) -> None:
        super().__init__(message)
        self.feature = feature
