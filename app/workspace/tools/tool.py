"""What every tool is given, and gives back."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import ClassVar, NamedTuple

import msgspec

from foldchat.folding.log.events import Outcome, Part, Seen
from foldchat.widgets.plain.text import one_line

from ..gate.approval import Ask
from ..gate.gate import Gate
from ..mcp.servers import Offer

LONGEST_TITLE = 80


class Means(NamedTuple):
    """A slow tool gives `so_far` its result so far, masked. That stands if it is stopped.

    Each such report is stored, so a few in a second are enough.
    """

    gate: Gate
    ask: Ask
    recall: Callable[[str], str]
    so_far: Callable[[str], None] = lambda text: None
    seen: Callable[[str], Seen | None] = lambda path: None  # how the model last knew a file
    offers: Mapping[str, Offer] = {}  # the tools of MCP servers
    remark: Callable[[str], None] = lambda text: None  # for its row, however the call ends

    @property
    def folder(self) -> Path:
        return self.gate.folder


class Tool(msgspec.Struct, forbid_unknown_fields=True):
    name: ClassVar[str]
    level: ClassVar[str] = "read"
    description: ClassVar[str]  # sent with every request, so it is kept short

    @property
    def title(self) -> str:
        """How its row starts: the verb of its name, and its first argument."""
        return f"{self.name.partition('_')[0]} {getattr(self, self.__struct_fields__[0])}"

    async def run(self, means: Means) -> Part:
        raise NotImplementedError

    def result(self, text: str, brief: str, outcome: Outcome = "", title: str = "") -> Part:
        return Part(text, summary=row(title or self.title, brief), outcome=outcome)


def row(title: str, brief: str) -> str:
    return f"{short(title)} · {brief}"


def short(text: str, *, is_path: bool = True) -> str:
    text = one_line(text)
    if len(text) <= LONGEST_TITLE:
        return text
    _, slash, name = text.rpartition("/")
    end = slash + name if is_path and slash and len(name) < LONGEST_TITLE // 2 else ""
    return f"{text[: LONGEST_TITLE - 1 - len(end)]}…{end}"
