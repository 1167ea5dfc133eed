"""A prompt: the segments that it is joined from, and the messages that they make."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from operator import attrgetter
from typing import Any, Literal

import msgspec

from ..log.events import Image, Opaque, ToolCall, Value
from ..log.ids import NO_REF, Ref

Section = Literal[
    "tools", "system", "rules", "pins", "digests", "code", "history", "recalled", "message", "frame"
]  # fmt: skip
Speaker = Literal["system", "user", "assistant"]
FIXED: frozenset[Section] = frozenset({"tools", "system", "rules", "pins", "message"})
RECORD = Ref("record")
_AS_SENT = attrgetter("role", "text", "call", "image")


class Segment(Value, frozen=True):
    """Stored with each sent request. With a `call`, `text` is that call's result."""

    ref: Ref
    section: Section
    role: Speaker
    text: str
    tokens: int
    reason: str
    call: ToolCall | None = None
    image: Image | None = None
    opaque: Opaque | None = None
    is_moved: bool = False  # it comes from a message, but does not stand in that message's place

    @property
    def state(self) -> str:
        """What its provider wants back with it."""
        return self.call.opaque if self.call else self.opaque.json if self.opaque else ""

    @property
    def state_tokens(self) -> int:
        return self.call.carried if self.call else self.opaque.tokens if self.opaque else 0

    def starts_message(self, before: "Segment") -> bool:
        """A step's results end its message, although the model speaks next too."""
        if self.role != before.role:
            return True
        return before.call is not None and self.ref.number != before.ref.number


class ToolSpec(Value, frozen=True):
    """A tool that the model may call. `parameters` is a JSON Schema."""

    name: str
    description: str
    parameters: dict[str, Any]


class Step(Value, frozen=True):
    call: ToolCall
    result: str


class PromptMessage(Value, frozen=True):
    """The one shape that every protocol's encoder is given."""

    role: Speaker
    text: str
    images: tuple[Image, ...] = ()
    steps: tuple[Step, ...] = ()
    opaque: Opaque | None = None


class Prompt(Value, frozen=True):
    """`overhead` is what a chat template adds to each message."""

    segments: tuple[Segment, ...] = ()
    overhead: int = 0

    def groups(self) -> list[list[Segment]]:
        """The segments of each message."""
        groups: list[list[Segment]] = []
        for segment in self.segments:
            if segment.section == "tools":
                continue
            if not groups or segment.starts_message(groups[-1][-1]):
                groups.append([])
            groups[-1].append(segment)
        return groups

    def tools(self) -> list[ToolSpec]:
        """They stand first, as they do in the prefix that a provider caches."""
        first = takewhile(lambda segment: segment.section == "tools", self.segments)
        return [msgspec.json.decode(segment.text, type=ToolSpec) for segment in first]

    def messages(self) -> list[PromptMessage]:
        return [
            PromptMessage(
                group[0].role,
                "\n\n".join(s.text for s in group if not s.call),
                tuple(s.image for s in group if s.image),
                tuple(Step(s.call, s.text) for s in group if s.call),
                group[0].opaque,
            )
            for group in self.groups()
        ]

    def as_text(self) -> list[dict[str, str]]:
        """Each message's role, and all its text as `content`: for traces and measurements."""
        return [
            {"role": group[0].role, "content": "\n\n".join(map(_spelled_out, group))}
            for group in self.groups()
        ]

    @property
    def tokens(self) -> int:
        return self._size(self.segments)

    @property
    def fixed(self) -> int:
        return self._size([segment for segment in self.segments if segment.section in FIXED])

    def sections(self) -> Counter[Section]:
        sizes: Counter[Section] = Counter()
        for segment in self.segments:
            sizes[segment.section] += segment.tokens
        sizes["frame"] += self.tokens - sizes.total()
        return sizes

    def stable(self) -> list[int]:
        """The messages that end its stable parts: the system message, the record, the last."""
        firsts = [group[0] for group in self.groups()]
        return [
            index
            for index, first in enumerate(firsts)
            if first.role == "system" or first.ref == RECORD or index == len(firsts) - 1
        ]

    def shared(self, earlier: "Prompt") -> int:
        """The tokens at its start that repeat `earlier`, which is what a prefix cache can serve."""
        same = 0
        for old, new in zip(earlier.segments, self.segments, strict=False):
            if _AS_SENT(old) != _AS_SENT(new):
                break
            same += 1
        return self._size(self.segments[:same])

    def extends(self, earlier: "Prompt") -> bool:
        """Whether its history is that of `earlier`, with more at the end."""
        old, new = (
            [_AS_SENT(s) for s in prompt.segments if s.section != "tools" and s.ref != "system"]
            for prompt in (earlier, self)
        )
        return old == new[: len(old)]

    def answered(self, reply: str, tokens: int) -> "Prompt":
        """With the model's reply, which a provider caches along with the prompt."""
        last = Segment(NO_REF, "history", "assistant", reply, tokens, "")
        return Prompt((*self.segments, last), self.overhead)

    def _size(self, segments: Sequence[Segment]) -> int:
        total, role = 0, ""
        for segment in segments:
            total += segment.tokens
            if segment.role != role:
                total, role = total + self.overhead, segment.role
        return total


def _spelled_out(segment: Segment) -> str:
    return f"{segment.call.spelled_out}\n{segment.text}" if segment.call else segment.text
