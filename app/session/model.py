"""A model in use, and what is known of its window, prices and tokenizer."""

import math
import time
from collections.abc import Sequence

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from foldchat.folding.budget import Limits
from foldchat.folding.prompt.segments import Prompt

from ..config import SMALLEST_WINDOW, Config
from ..providers.body.thinking import Thinking, thinking
from ..providers.catalog import Target
from ..providers.facts import published
from ..providers.replies import ASSUMED, Feature, ModelInfo, Overflow, OverOutput, OverRate, Prices
from ..store.database import Database
from ..usage.calibration import Calibration, Size

# A service refuses what is too large, which teaches the window. A small server may just cut it.
ASSUMED_WINDOW, ASSUMED_HOSTED_WINDOW = 8_192, 128_000
USUAL_ROOM = 8_192  # kept for a reply
# Enough to think at length. Services hold the whole limit against credit and rate limits.
LONGEST_REPLY, ASSUMED_LONGEST_REPLY = 64_000, 32_000
# How long a looked-up price, or what a refusal taught of a model, is trusted.
FRESH_SECONDS = 3_600
MOST_MISSED_NOTES = 3
MOST_REFUSED_STATES = 2_000
OWN_HARDWARE_IMAGE = 1_600  # tokens at most: open models scale an image down further than Claude


class Facts(Struct, frozen=True):
    info: ModelInfo = ModelInfo()
    described_at: float = 0
    learned_window: int | None = None
    learned_at: float = 0
    # The account's limits, or the server's, which say nothing of the model's window.
    learned_rate: int | None = None
    learned_output: int | None = None
    # Stored under a new name: what earlier releases stored was skewed by images and reasoning.
    calibration: Calibration = field(default=Calibration(), name="text_calibration")
    needs_responses: bool = False
    refused_levels: tuple[str, ...] = ()  # of thinking; "" is the request to show it
    refused_states: tuple[str, ...] = ()  # as fingerprints
    missed_notes: int = 0  # the replies in a row that were asked for a hidden line and had none
    starts_in_thought: bool = False  # its last reply began with reasoning that no mark opened


class Model:
    def __init__(self, target: Target, config: Config, window: int | None, store: Database) -> None:
        self.target, self.config, self._store = target, config, store
        self._key = f"{target.provider.base_url} {target.model}"
        self._settings = config.for_model(target.model, self.name)
        self._set_window = window or self._settings.window or config.window
        self._max_output = self._settings.max_output or config.max_output
        rows = store.rows("SELECT body FROM models WHERE key = ?", (self._key,))
        with store.failures():
            self.facts = msgspec.json.decode(rows[0][0], type=Facts) if rows else Facts()
        self.forget_stale()
        # A server may have been restarted with another window, so only the table is remembered.
        recent = time.time() - self.facts.described_at < FRESH_SECONDS
        self.is_described = recent and self.facts.info.window_source == "genai-prices"

    @property
    def name(self) -> str:
        return self.target.name.removesuffix("/")

    @property
    def window(self) -> tuple[int, str]:
        """Its size, and where that comes from."""
        facts = self.facts
        if facts.learned_window and facts.learned_window < (self._set_window or 10**12):
            return facts.learned_window, "learned from a refusal"
        if self._set_window:
            return self._set_window, "your setting"
        if facts.info.window:
            return facts.info.window, facts.info.window_source
        return ASSUMED_HOSTED_WINDOW if self.target.is_hosted else ASSUMED_WINDOW, ASSUMED

    @property
    def prices(self) -> Prices | None:
        given = self._settings
        if given.input_price is None or given.output_price is None:
            return self.facts.info.prices
        cached, write = (
            given.input_price if price is None else price
            for price in (given.cached_price, given.cache_write_price)
        )
        return Prices(given.input_price, cached, write, given.output_price)

    @property
    def limits(self) -> Limits:
        """For a prompt like the last one. A request's own are in its packet."""
        return self.limits_for(self.facts.calibration.last)

    def limits_for(self, size: Size) -> Limits:
        calibration, prices = self.facts.calibration, self.prices
        most_per_image = OWN_HARDWARE_IMAGE if self.target.provider.free else math.inf
        window = min(self.window[0], self.facts.learned_rate or self.window[0])
        room, longest = self._output(window)
        limits = Limits(
            window=window,
            max_output=room,
            longest_reply=longest,
            max_input=published.max_input(self.target, self.facts.info.window or window),
            ratio=calibration.ratio_for(size, most_per_image),
            offset=round(calibration.offset),
        )
        if not prices:
            return limits
        if not prices.input:
            return replace(limits, cached_price=1, fresh_price=1)
        fresh = max(prices.cache_write, prices.input) / prices.input
        return replace(limits, cached_price=prices.cached / prices.input, fresh_price=fresh)

    def _output(self, window: int) -> tuple[int, int]:
        """The room to keep for a reply, and how long one may be if the prompt leaves more."""
        facts = self.facts
        if self._max_output or self.target.protocol == "local":
            room = self._max_output or USUAL_ROOM
            return room, min(room, window // 4)
        known = facts.learned_output or facts.info.max_output or published.max_output(self.target)
        longest = min(known or ASSUMED_LONGEST_REPLY, LONGEST_REPLY)
        if facts.learned_window or facts.learned_rate:  # the estimate has been wrong once
            longest = min(longest, window // 4)
        room = max(USUAL_ROOM, min(window // 8, ASSUMED_LONGEST_REPLY)) if known else USUAL_ROOM
        return min(room, longest), longest

    def target_for(self, has_tools: bool) -> Target:
        return replace(self.target, has_tools=has_tools, needs_responses=self.facts.needs_responses)

    def made(self, maker: str) -> bool:
        return maker == self.target.name

    def as_sent(self, prompt: Prompt) -> Prompt:
        """Without the reasoning that it would not be given, so that no plan makes room for that."""
        if not any(segment.state for segment in prompt.segments):
            return prompt
        from ..providers.body.history import with_valid_state

        target = self.target_for(bool(prompt.tools()))
        return with_valid_state(prompt, target, set(self.facts.refused_states))

    def thinking(self, level: str, has_tools: bool = False, room: int = 0) -> Thinking:
        target, facts = self.target_for(has_tools), self.facts
        return thinking(
            target, level, room or self.limits.reserved, facts.info, facts.refused_levels
        )

    def described(self, info: ModelInfo) -> None:
        is_known = info.window is not None or info.prices is not None
        self.is_described = is_known and info.window_source != ASSUMED
        if is_known:
            same = info.window == self.facts.info.window
            learned = self.facts.learned_window if same else None
            self.facts = replace(
                self.facts, info=info, described_at=time.time(), learned_window=learned
            )

    def calibrate(self, size: Size, reported: int) -> None:
        calibration = self.facts.calibration.after(size, reported)
        self.facts = replace(self.facts, calibration=calibration)

    def overflowed(self, error: Overflow, size: Size, output_limit: int) -> str:
        """Learns enough from a refusal that the same request is not made again, and says what.

        Raises the error if there is nothing to learn.
        """
        if isinstance(error, OverOutput):
            most = error.window if error.window and error.window < output_limit else USUAL_ROOM
            if self._max_output or not SMALLEST_WINDOW <= most < output_limit:
                raise error
            self.learn(learned_output=most)
            return f"The server refused the output limit. Asking for at most {most:,}."
        if error.prompt_tokens:
            self.calibrate(size, error.prompt_tokens)
        limits = self.limits_for(size)
        prompt = limits.estimate(size.counted)
        if error.window and error.window < prompt + output_limit:
            most = max(SMALLEST_WINDOW, error.window)
        else:  # with no size named, or one that it should have fitted, all we know is: less
            most = max(SMALLEST_WINDOW, (prompt + limits.reserved) * 3 // 4)
        if isinstance(error, OverRate):
            self.learn(learned_rate=most)
            return f"The request is over the account's rate limit. Folding to {most:,} for now."
        self.learn(learned_window=most)
        return f"The model refused the size. Folding to a window of {self.window[0]:,}."

    def refused_states(self, fingerprints: Sequence[str]) -> None:
        known = (*self.facts.refused_states[-MOST_REFUSED_STATES:], *fingerprints)
        self.facts = replace(self.facts, refused_states=known)
        self.save()

    def learn(self, **learned: object) -> None:
        """Facts that a refusal taught, which are trusted for `FRESH_SECONDS`."""
        self.facts = replace(self.facts, learned_at=time.time(), **learned)
        self.save()

    def forget_stale(self) -> None:
        if time.time() - self.facts.learned_at > FRESH_SECONDS:
            self.forget_refusals()

    def lacks(self, feature: Feature) -> bool:
        """Whether it is known to lack it. The built-in model takes nothing but text."""
        return self.target.protocol == "local" or feature in self.facts.info.lacks

    @property
    def writes_notes(self) -> bool:
        return self.facts.missed_notes < MOST_MISSED_NOTES

    def noted(self, had_line: bool) -> None:
        self.facts = replace(
            self.facts, missed_notes=0 if had_line else self.facts.missed_notes + 1
        )

    def began(self, in_thought: bool) -> None:
        self.facts = replace(self.facts, starts_in_thought=in_thought)

    def forget_refusals(self) -> None:
        self.facts = replace(
            self.facts,
            learned_window=None,
            learned_rate=None,
            learned_output=None,
            needs_responses=False,
            refused_levels=(),
        )

    def save(self) -> None:
        body = msgspec.json.encode(self.facts)
        self._store.write("REPLACE INTO models VALUES (?, ?)", (self._key, body))
