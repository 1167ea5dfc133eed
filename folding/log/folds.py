"""What folding has left of a chat, and the rules that stand beside it."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from .events import (
    Cut,
    Dropped,
    Excerpt,
    Folded,
    Kept,
    Line,
    Noted,
    Outdated,
    Recalled,
    Rule,
    Shortened,
    State,
    Value,
    Written,
)
from .tasks import title_key

JUST_FOLDED = 6  # rounds


class Caution(Value, frozen=True):
    """How far the thresholds have adapted, and the evidence for the next step."""

    steps: int = 0
    regrets: int = 0  # how often what was just folded has been asked back
    calm: int = 0  # the batches since that last happened


class Folds:
    """What the prompt is built from. Budgets bound all but the notes, however long it grows.

    A message is `live` (sent in its place) or `digested`, never both. If neither, it is archived.
    """

    def __init__(self) -> None:
        self.live: dict[int, None] = {}  # an ordered set
        self.digested: dict[int, tuple[Line, ...]] = {}
        self.shown: dict[int, State] = {}  # the state that each task's digest gives
        self.pages: dict[int, int] = {}  # the page that each task's digest is on
        self.written: dict[int, Written] = {}  # by the first message that each stands in for
        self.titles: tuple[int, ...] = ()  # the archived tasks that the prompt still names
        self.cuts: dict[tuple[int, int], tuple[Cut, ...]] = {}
        self.arguments: dict[tuple[int, int], str] = {}  # of the calls that are stubs
        self.stale: dict[tuple[int, int], Outdated] = {}
        self.kept: tuple[Excerpt, ...] = ()
        self.names: tuple[Line, ...] = ()
        self.recalls: dict[int, tuple[Recalled, ...]] = {}  # by the message that they precede
        self.batched = 0  # the newest message at the last batch
        self.restored = 0  # the round of the last automatic restore
        self.carried = 0  # what a fold would have dropped, summed over the calls since the last
        self.rewritten = 0  # the newest message when a request last changed the past
        self.refused = 0  # the newest message when a provider last refused its own reasoning
        self.folded = -JUST_FOLDED - 1  # the round of the last fold that the engine chose
        self.is_unsent = False  # whether something has folded since the last turn
        self.notes: dict[int, Noted] = {}  # by reply
        self.waiting: dict[int, Noted] = {}  # notes that would change a digest, until the next fold
        self.titled: dict[str, int] = {}  # the latest reply that gave each title
        self.caution = Caution()

    def excerpts(self) -> list[Excerpt]:
        """All the folded text that is kept or recalled."""
        recalls = (recall for found in self.recalls.values() for recall in found)
        return [*self.kept, *(excerpt for recall in recalls for excerpt in recall.excerpts)]

    def fold(self, event: Folded, task_of: Callable[[int], int]) -> None:
        self._take_out(event.messages)
        self.digested.update(dict.fromkeys(event.messages, ()))
        for line in event.lines:
            self.digested[line.message] += (line,)
        self.shown[event.task], self.pages[event.task] = event.state, event.page
        if event.state == "closed":
            self._forget(lambda number, _: task_of(number) == event.task)

    def note(self, event: Noted) -> None:
        is_late = event.by_helper and event.reply in self.digested
        (self.waiting if is_late else self.notes)[event.reply] = event
        key = title_key(event.title)
        self.titled[key] = max(event.reply, self.titled.get(key, 0))

    def drop(self, event: Dropped) -> None:
        self._take_out(event.messages)
        self.titles = event.titles
        for line in event.lines:
            if lines := self.digested.get(line.message):
                self.digested[line.message] = tuple(each for each in lines if each != line)

    def shorten(self, event: Shortened) -> None:
        self.cuts[event.message, event.part] = event.cuts
        if event.arguments:
            self.arguments[event.message, event.part] = event.arguments

    def keep(self, event: Kept, now: int) -> None:
        self.kept, self.names = event.excerpts, event.names
        self.recalls, self.carried, self.batched = {}, 0, now
        self.caution = replace(self.caution, calm=self.caution.calm + 1)

    def recall(self, event: Recalled, now: int) -> None:
        self.recalls[event.at] = (*self.recalls.get(event.at, ()), event)
        if event.whole:
            self.restored = now
        if event.asked and event.excerpts:
            self.regret(now)

    def refresh(self, place: tuple[int, int]) -> None:
        """Drops whatever was taken from a part's older text."""
        self.cuts.pop(place, None)
        self.stale.pop(place, None)
        self._forget(lambda number, part: (number, part) == place)
        if lines := self.digested.get(place[0]):
            self.digested[place[0]] = tuple(line for line in lines if line.part != place[1])

    def regret(self, now: int, *, undone: bool = False) -> None:
        """Folded text was asked back by the user or the model."""
        if undone or now - self.folded <= JUST_FOLDED:
            self.caution = Caution(self.caution.steps, self.caution.regrets + 1)

    def _take_out(self, numbers: Iterable[int]) -> None:
        if self.waiting:  # a new table, since a plan's copy shares the old one
            self.notes, self.waiting = self.notes | self.waiting, {}
        for number in numbers:
            self.live.pop(number, None)
            self.digested.pop(number, None)
            self.recalls.pop(number, None)

    def _forget(self, is_gone: Callable[[int, int], bool]) -> None:
        """Drops the code, names and recalled text that came from some parts."""

        def staying(excerpts: Iterable[Excerpt]) -> tuple[Excerpt, ...]:
            return tuple(each for each in excerpts if not is_gone(each.message, each.part))

        self.kept = staying(self.kept)
        self.names = tuple(name for name in self.names if not is_gone(name.message, name.part))
        self.recalls = {
            at: tuple(replace(recall, excerpts=staying(recall.excerpts)) for recall in recalls)
            for at, recalls in self.recalls.items()
        }


class Rules(dict[int, Rule]):
    """The rules and notes that have not been revoked, by id."""

    last_id = 0  # the highest ever given out, even if that was undone
    leaving: tuple[int, ...] = ()  # revoked, but at the front of the prompt until the next fold
    stated: frozenset[int] = frozenset()  # the messages that ever stated one

    def put(self, rule: Rule) -> None:
        if rule.source:
            self.stated |= {rule.source}
        if rule.text:
            self[rule.id] = rule
        elif rule.waiting and rule.id in self and not self[rule.id].waiting:
            self.leaving += (rule.id,)
        else:
            self.pop(rule.id, None)

    def with_older(self, rule: Rule) -> list[int]:
        """Its id and those of the values that it replaced, which would come back without it."""
        older = (r.id for r in self.values() if rule.key and r.key == rule.key and r.id < rule.id)
        return [*older, rule.id]

    def promote(self) -> None:
        """A fold changes the prompt's front anyway, so waiting rules move there at no cost."""
        for number in self.leaving:
            self.pop(number, None)
        self.leaving = ()
        for rule in reversed(self.values()):
            if rule.waiting:
                self[rule.id] = replace(rule, waiting=False)
