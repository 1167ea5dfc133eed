"""What every reader returns."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Unreadable(Exception):
    """Why a file, or one item of it, cannot be read. `read_chats` adds the file's name."""


class Skipped(Counter[str]):
    """Counts what was left out, under plural nouns. `fault` is the first cause of unreadability."""

    fault = ""

    @contextmanager
    def if_unreadable(self, noun: str) -> Iterator[None]:
        """Leaves the block at a fault, so that one odd item does not cost the others."""
        try:
            yield
        except Unreadable as error:
            self[f"unreadable {noun}"] += 1
            self.fault = self.fault or str(error)


@dataclass(frozen=True)
class Recorded:
    """One chat. Each message has a `role` and `content`, and a step has its tool `parts` too.

    Unless it comes with a log, it starts with the user, and only a step is followed by a reply.
    """

    title: str
    messages: list[dict[str, Any]]
    system: str = ""
    log: list[Any] | None = None
    # Each message's index in the file's own list; 0, 1, 2... for formats that have no such list.
    positions: list[int] = field(default_factory=list)
    images: dict[str, bytes] = field(default_factory=dict)  # by hash
    # The messages as format 1 read them, if that differs. Its imports are known by them.
    outline: list[dict[str, Any]] | None = None
    # By message, the seconds from the last reply until it, or its last result, had come.
    pauses: dict[int, float] = field(default_factory=dict)
    is_log: bool = False  # an agent's, which may have grown since it was last imported

    @property
    def characters(self) -> int:
        return sum(map(characters_in, self.messages))


class RecordedFile(NamedTuple):
    """`fault` says where the first unreadable item is, and what is wrong with it."""

    format: str
    chats: list[Recorded]
    skipped: Counter[str]
    fault: str = ""


def characters_in(message: Mapping[str, Any]) -> int:
    return len(message["content"]) + sum(len(part.text) for part in message.get("parts", ()))


def shortened(text: str, width: int) -> str:
    """The start of the text's first line."""
    line = text.strip().partition("\n")[0].rstrip()
    return line if len(line) <= width else line[: width - 1].rstrip() + "…"
