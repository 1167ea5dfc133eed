"""A chat's messages, the exchanges that they form, and a message that is not sent yet."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ..effects import same_file
from ..text.hidden import shown
from ..text.terms import terms
from ..text.tokens import Count
from .events import Hit, Message, Part, Role

MOST_WORDS = 2_000


class Draft(Struct, frozen=True):
    """`hits` are what a search of the chat found for it, if that was done ahead of the plan."""

    parts: tuple[Part, ...]
    words: str
    hidden: int = 0
    hits: tuple[Hit, ...] | None = None
    steers: bool = False  # whether it joins the run that is under way

    @classmethod
    def of(cls, text: str, count: Count, attached: Iterable[Part] = ()) -> "Draft":
        return cls.of_parts((Part(text), *attached), count)

    @classmethod
    def of_parts(cls, given: Iterable[Part], count: Count) -> "Draft":
        parts = tuple(replace(p, tokens=p.size(count), writes=_writes(p)) for p in given)
        said = (f"{p.heading}\n{p.text}" for p in parts if p.kind != "instruction")
        words = dict.fromkeys(term for text in said for term in terms(text))
        lines = parts[0].text[len(shown(parts[0].text)) :]
        return cls(parts, " ".join(islice(words, MOST_WORDS)), max(1, count(lines)) if lines else 0)

    def message(self, number: int, role: Role) -> Message:
        """Only a reply has hidden lines. From the user, the same text is just text."""
        hidden = self.hidden if role == "assistant" else 0
        return Message(number, role, self.parts, self.words, hidden, steers=self.steers)


def _writes(part: Part) -> tuple[str, ...]:
    """Our own tools say what they wrote. Of a command that failed, nobody knows."""
    if part.edit:
        return (part.edit.path,)
    return part.call.effects.writes if part.call and not part.outcome else ()


def _is_request(message: Message) -> bool:
    return message.role == "user" and not message.steers


class Exchange(NamedTuple):
    """A message of the user's, and all that the model did before their next one.

    A message that steers a run starts no exchange: it stands among the `replies`.
    """

    request: Message
    replies: list[Message]

    @property
    def numbers(self) -> range:
        return range(self.request.id, self.request.id + 1 + len(self.replies))


class Messages(list[Message]):
    """Numbered from 1. Only `add` and `refresh` change it, and keep the running sums true."""

    def __init__(self) -> None:
        self.sizes = [0]  # tokens, by message id
        self.tokens = 0
        self.hidden = 0  # the tokens of hidden lines
        self.turns = 0  # how many are the user's
        self.rounds = 0  # how many call for a reply: the user's, and the steps of a run
        self.gaps = 0  # places where the roles do not alternate
        self.files: dict[str, tuple[int, int]] = {}  # where the newest copy of each file is
        self.sources: dict[tuple[int, int], tuple[tuple[int, int], ...]] = {}  # of recalled parts
        self.attached: dict[tuple[int, int], str] = {}  # the name of each part with an origin
        self.seen: dict[str, tuple[int, int]] = {}  # the last step that read or edited each file
        # By a file's last name: the place of each call that changed it, and its path there.
        self.writes: dict[str, tuple[tuple[int, int, str], ...]] = {}
        self.instructions: dict[str, tuple[tuple[int, int], ...]] = {}  # where each stood
        self.reasoning: dict[str, int] = {}  # the tokens that only this model is sent
        self.reread = 0  # the tokens of steps that full history would not hold

    @property
    def next_id(self) -> int:
        return len(self) + 1

    @property
    def is_in_a_run(self) -> bool:
        return bool(self) and self[-1].is_step

    def add(self, message: Message) -> None:
        if not message.can_follow(self[-1] if self else None):
            self.gaps += 1
        if message.role == "user":
            self.turns += 1
            self.rounds += 1
        elif message.is_step:
            self.rounds += 1
        self.append(message)
        size = 0
        for index, part in enumerate(message.parts):
            size += part.tokens
            has_state = part.call or part.opaque
            if has_state and part.state_tokens and part.maker and not message.is_reread:
                self.reasoning[part.maker] = self.reasoning.get(part.maker, 0) + part.state_tokens
            if part.sources:
                self.sources[message.id, index] = part.sources
            if part.origin:
                self.attached[message.id, index] = part.name
            if part.seen:
                self.seen[part.seen.path] = (message.id, index)
            if part.kind == "file":
                self.files[part.name] = (message.id, index)
            elif part.kind == "instruction":
                earlier = self.instructions.get(part.text, ())
                self.instructions[part.text] = (*earlier, (message.id, index))
            for path in (part.edit.path,) if part.edit else part.writes:
                name = path.rpartition("/")[2]
                self.writes[name] = (*self.writes.get(name, ()), (message.id, index, path))
        self.sizes.append(size)
        self.tokens += size
        self.hidden += message.hidden
        self.reread += size * message.is_reread

    def writers(self, path: str, after: tuple[int, int]) -> Iterator[tuple[int, int]]:
        """The later calls that changed a file, oldest first."""
        found = self.writes.get(path.rpartition("/")[2], ())
        found = found[bisect_left(found, (after[0], after[1] + 1)) :]
        return ((number, index) for number, index, other in found if same_file(path, other))

    def refresh(self, number: int, index: int, part: Part) -> None:
        message = self[number - 1]
        parts = (*message.parts[:index], part, *message.parts[index + 1 :])
        self[number - 1] = replace(message, parts=parts)
        growth = part.tokens - message.parts[index].tokens
        self.sizes[number] += growth
        self.tokens += growth

    def exchanges(self) -> Iterator[Exchange]:
        """Newest first."""
        end = len(self)
        for message in reversed(self):
            if _is_request(message):
                yield Exchange(message, self[message.id : end])
                end = message.id - 1

    def exchange_of(self, number: int) -> Exchange:
        start, end = number, number
        while start > 1 and not _is_request(self[start - 1]):
            start -= 1
        while end < len(self) and not _is_request(self[end]):
            end += 1
        return Exchange(self[start - 1], self[start:end])
