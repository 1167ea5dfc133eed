"""Turning o200k counts into a model's own, from the usage that it reports.

    reported = ratio * counted + per_wide * wide + offset

Tokenizers differ far more outside ASCII than inside it, so that has a term of its own: `wide` is
the prompt's bytes less its characters. `offset` is the chat template. After each call the three
move just enough to make that call exact, since the next prompt mostly repeats it. They share the
miss by how much of it each could plausibly explain, so a short prompt moves only the offset, and a
Chinese chat leaves the ratio for English alone.

Images, and reasoning that is sent back, are no text: they are sized in the model's own tokens, and
each model charges for them in its own way. So a miss that they could explain moves nothing.
"""

import math
from typing import NamedTuple

from msgspec import Struct

from foldchat.folding.prompt.segments import Prompt

# How far each of the three may be from its starting value, for a typical model.
RATIO_SPREAD, WIDE_SPREAD, OFFSET_SPREAD = 0.15, 0.3, 15
LEAST_RATIO = 0.5


class Size(NamedTuple):
    counted: int
    wide: int = 0
    images: tuple[int, ...] = ()  # these and `state` are part of `counted`
    state: int = 0
    most_state: int = 0  # what it may really take up

    @property
    def text(self) -> int:
        return max(0, self.counted - sum(self.images) - self.state)

    @classmethod
    def of(cls, prompt: Prompt) -> "Size":
        texts = (segment.text for segment in prompt.segments if not segment.text.isascii())
        return cls(
            prompt.tokens,
            sum(len(text.encode(errors="replace")) - len(text) for text in texts),
            tuple(segment.tokens for segment in prompt.segments if segment.image),
            sum(segment.state_tokens for segment in prompt.segments),
            # A step that an earlier release stored has state, and no size for it.
            sum(max(2 * s.state_tokens, len(s.state) // 2) for s in prompt.segments),
        )


class Calibration(Struct, frozen=True):
    ratio: float = 1.0
    per_wide: float = 0.0
    offset: float = 0.0
    last: Size = Size(0)

    def ratio_for(self, size: Size, most_per_image: float = math.inf) -> float:
        """For the whole of a prompt with this mix."""
        ratio = max(LEAST_RATIO, self.ratio + self.per_wide * size.wide / (size.text or 1))
        if not (size.images or size.state):
            return ratio
        images = sum(min(tokens, most_per_image) for tokens in size.images)
        return (ratio * size.text + images + size.state) / max(size.counted, 1)

    def after(self, size: Size, reported: int) -> "Calibration":
        counted, wide = size.text, size.wide
        expected = self.ratio * counted + self.per_wide * wide + self.offset
        least = 0 if size.images else reported - size.most_state
        of_text = min(max(expected, least), reported)
        # A figure this far off is a truncated prompt or a server's mistake, not a tokenizer.
        if not counted * LEAST_RATIO <= of_text <= counted * 4 + wide * 2 + 200:
            return self
        miss = of_text - expected
        step = miss / ((RATIO_SPREAD * counted) ** 2 + (WIDE_SPREAD * wide) ** 2 + OFFSET_SPREAD**2)
        return Calibration(
            self.ratio + step * RATIO_SPREAD**2 * counted,
            self.per_wide + step * WIDE_SPREAD**2 * wide,
            self.offset + step * OFFSET_SPREAD**2,
            size,
        )
