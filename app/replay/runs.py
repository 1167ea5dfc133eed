"""Playing recorded chats under several presets, and comparing what each would send, cost and keep.

A line or a name counts as reused when a reply repeats it from an earlier message, other than the
request that it answers. That needs no model: it shows what a model could see, not how it answers.
"""

import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import astuple, dataclass
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from foldchat.folding.budget import Limits
from foldchat.folding.library.replay import Player, script_of
from foldchat.folding.log.chat import Chat
from foldchat.folding.log.codec import encode
from foldchat.folding.log.events import Called
from foldchat.folding.log.ids import task_ref
from foldchat.folding.log.messages import Draft
from foldchat.folding.planning.planner import Plan
from foldchat.folding.policy import BASELINES, PRESETS, Policy
from foldchat.folding.prompt.assembly import Setup
from foldchat.folding.text.tokens import count_tokens, remembering
from foldchat.widgets.plain.text import plural

from ..transfer.importers import Recorded
from ..transfer.importers.calls import call_text
from ..transfer.importing import with_progress, with_steps
from ..transfer.parallel import Step
from ..usage.statistics import percent, table
from ..writing import whole_file
from .history import as_shown, uses_lines

Finder = Callable[[str], frozenset[str]]

# Anything shorter, such as `return None` or `my_id`, repeats by chance.
LINE_LENGTH, LINE_LETTERS, NAME_LENGTH = 24, 12, 6
_SCAFFOLDING = ("```", "@@", "[tool:")
_EXTENSIONS = "al|cs|css|ex|exs|go|html|java|js|json|jsx|md|py|rs|sh|sql|ts|tsx|vue|yaml|yml"
_FILE = rf"[\w-]{{1,80}}\.(?:{_EXTENSIONS})"
_SNAKE_CASE = r"[A-Za-z][^\W_]*(?:_[^\W_]+)+"
_CAMEL_CASE = r"[A-Za-z][a-z\d]+(?:[A-Z][a-z\d]+)+"
_NAME = re.compile(rf"\b(?:{_FILE}|{_SNAKE_CASE}|{_CAMEL_CASE})\b", re.ASCII)


def lines(text: str) -> frozenset[str]:
    """Without indentation or the marks of a diff or a quotation."""
    found = set()
    for raw in set(text.splitlines()):
        line = " ".join(raw.lstrip("+-> \t").split())
        is_content = len(line) >= LINE_LENGTH and not line.startswith(_SCAFFOLDING)
        if is_content and sum(map(str.isalnum, line)) >= LINE_LETTERS:
            found.add(line)
    return frozenset(found)


def names(text: str) -> frozenset[str]:
    return frozenset(name for name in _NAME.findall(text) if len(name) >= NAME_LENGTH)


def _written(message: Mapping[str, Any]) -> str:
    """What the model wrote of a reply: its text, and the code in its calls."""
    calls = (call_text(part.call) for part in message.get("parts", ()))
    return "\n\n".join([message["content"], *calls])


def _spelled_out(message: Mapping[str, Any]) -> str:
    return "\n\n".join([message["content"], *(part.frame() for part in message.get("parts", ()))])


class Reuse:
    def __init__(self, messages: Sequence[Mapping[str, Any]], find: Finder) -> None:
        self._find = lru_cache(maxsize=2048)(find)
        self._needed: dict[int, frozenset[str]] = {}
        earlier: set[str] = set()
        for index, message in enumerate(messages[:-1]):
            own, following = self._find(_spelled_out(message)), messages[index + 1]
            is_request = message["role"] == "user" or "parts" in message
            if is_request and following["role"] == "assistant":
                self._needed[index] = (self._find(_written(following)) & earlier) - own
            earlier |= own

    @property
    def turns(self) -> int:
        """How many replies reused something."""
        return sum(map(bool, self._needed.values()))

    def kept(self, index: int, sent: Iterable[Mapping[str, str]]) -> float:
        """The share that this turn's request held. It is 0 if the reply reused nothing."""
        if not (needed := self._needed.get(index)):
            return 0
        missing = needed.difference(*(self._find(message["content"]) for message in sent))
        return 1 - len(missing) / len(needed)


SMALLEST_CACHED = 1_024  # providers cache no shorter prefix
OUTPUT_PRICE = 5  # times the input price
_HEADINGS = ("preset", "tokens sent", "of full", "cost", "lines kept", "names kept", "folds")
_SHARES = ("sent", "billed", "lines", "names")


@dataclass
class Tally:
    """Sums over turns. `cost` is in tokens at the plain price; `lines` and `names` add shares."""

    turns: int = 0
    tokens: int = 0
    cost: float = 0
    lines: float = 0
    names: float = 0
    folds: int = 0
    too_large: int = 0
    hidden: int = 0  # the tokens of hidden lines that replies wrote

    def add_hidden(self, tokens: int) -> None:
        """They are the only output that is billed, since the rest is the same for every preset."""
        self.hidden += tokens
        self.cost += tokens * OUTPUT_PRICE

    def add_request(self, tokens: int, repeated: int, limits: Limits) -> None:
        """`repeated` tokens at its start are whole messages of the last request and its reply."""
        cached = repeated if repeated >= SMALLEST_CACHED else 0
        self.tokens += tokens
        self.cost += cached * limits.cached_price + (tokens - cached) * limits.fresh_price

    @classmethod
    def pooled(cls, tallies: Iterable["Tally"]) -> "Tally":
        return cls(*map(sum, zip(*map(astuple, tallies), strict=True)))

    def figures(self, full: "Tally") -> dict[str, float | None]:
        """Beside full history. A share of nothing is None."""
        return {
            "tokens": self.tokens,
            "cost": round(self.cost),
            "sent": _share(self.tokens, full.tokens),
            "billed": _share(self.cost, full.cost),
            "lines": _share(self.lines, full.lines),
            "names": _share(self.names, full.names),
            "folds": self.folds,
            "too_large": self.too_large,
            "hidden_tokens": self.hidden,
            "hidden_billed": _share(self.hidden * OUTPUT_PRICE, full.cost),
        }


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


class Job(NamedTuple):
    file: Path
    recorded: Recorded
    trace: Path | None = None


class Outcome(NamedTuple):
    """The chosen preset comes first in `tallies`, and `calls` are its own."""

    tallies: dict[str, Tally]
    calls: list[Called]


def compare(preset: str, policy: Policy, limits: Limits, job: Job, step: Step) -> Outcome:
    replayer, chat = Replayer(job.recorded, limits), Chat()
    baselines = [name for name in BASELINES if name not in (preset, "full")]

    def part_step(characters: float) -> None:
        step(characters / (1 + len(baselines)))

    chosen = replayer.play(chat, policy, part_step, job.trace)
    others = {name: replayer.play(Chat(), PRESETS[name], part_step) for name in baselines}
    return Outcome({preset: chosen, "full": replayer.full_history(), **others}, chat.calls)


class _Recorder(Player):
    """Keeps the plan of every request: the user's, and the one after each step."""

    def __init__(self, chat: Chat, setup: Setup) -> None:
        super().__init__(chat, setup)
        self.plans: deque[tuple[int, Plan]] = deque()  # by the index of the last message sent

    def replay(self, draft: Draft | None, hidden: int = 0) -> Plan:
        planned = super().replay(draft, hidden)
        self.plans.append((len(self.chat.messages) - 1, planned))
        return planned


class Replayer:
    """Plays one chat under any policy. The chat is counted and read only once for them all.

    A policy that has no use for hidden lines is given the chat without them.
    """

    def __init__(self, recorded: Recorded, limits: Limits) -> None:
        recorded = with_steps(recorded)
        self._recorded, self._limits = recorded, limits
        self._count = remembering(count_tokens)
        plain = as_shown(recorded.messages)
        self._script = self._plain = list(script_of(recorded.messages, self._count))
        if plain != recorded.messages:
            self._plain = list(script_of(plain, self._count))
        self._hidden = sum(map(self._size, recorded.messages)) - sum(map(self._size, plain))
        self._lines, self._names = Reuse(plain, lines), Reuse(plain, names)

    def play(self, chat: Chat, policy: Policy, step: Step, trace: Path | None = None) -> Tally:
        recorded, tally = self._recorded, Tally()
        player = _Recorder(chat, Setup(policy, self._limits, self._count, recorded.system))
        script = self._script if uses_lines(policy) else self._plain
        tally.add_hidden(self._hidden if uses_lines(policy) else 0)
        cache: list[dict[str, str]] = []
        with whole_file(trace, private=True) if trace else nullcontext() as file:
            for index, planned, task in player.play(with_progress(script, step)):
                tally.turns += 1
                while player.plans:
                    last, each = player.plans.popleft()
                    cache = self._add_request(tally, last, each, cache) + [
                        {"role": role, "content": reply.parts[0].text}
                        for role, reply in script[last + 1 : last + 2]
                        if len(reply.parts) == 1  # a step comes back with results, which are new
                    ]
                if file:
                    row = {
                        "index": recorded.positions[index],
                        "task": task_ref(task),
                        "filed": task_ref(chat.task_of(index + 1)),
                        "messages": planned.prompt.as_text(),
                    }
                    file.write(encode(row) + b"\n")
        return tally

    def _add_request(
        self, tally: Tally, index: int, planned: Plan, cache: list[dict[str, str]]
    ) -> list[dict[str, str]]:
        """Answers with what was sent."""
        sent = planned.prompt.as_text()
        same = takewhile(lambda pair: pair[0] == pair[1], zip(sent, cache, strict=False))
        repeated = sum(self._size(message) for message, _ in same)
        tally.add_request(sum(map(self._size, sent)), repeated, self._limits)
        tally.lines += self._lines.kept(index, sent)
        tally.names += self._names.kept(index, sent)
        tally.folds += sum(action.folds for action in planned.actions)
        tally.too_large += bool(planned.refusal)
        return sent

    def full_history(self) -> Tally:
        """By addition, since building each of its requests takes time that grows as the square."""
        limits, system = self._limits, self._recorded.system
        budget = limits.input_budget(PRESETS["full"])
        tally = Tally(lines=self._lines.turns, names=self._names.turns)
        tokens = self._size({"content": system}) if system else 0
        for role, draft in self._plain:
            is_step = len(draft.parts) > 1
            size = draft.parts[0].tokens
            if is_step:
                size = self._count(draft.message(0, role).content)
            before, tokens = tokens, tokens + size + limits.overhead
            if role == "user" or is_step:
                tally.add_request(tokens, before if tally.turns else 0, limits)
                tally.turns += role == "user"
                tally.too_large += tokens > budget
        return tally

    def _size(self, message: Mapping[str, str]) -> int:
        return self._count(message["content"]) + self._limits.overhead


def report(jobs: Sequence[Job], outcomes: Sequence[Outcome], limits: Limits) -> dict[str, Any]:
    """What `--json` prints."""
    chats: list[dict[str, Any]] = [
        {"file": _shown(job.file), "title": job.recorded.title, **_figures(outcome.tallies)}
        for job, outcome in zip(jobs, outcomes, strict=True)
    ]
    names = list(outcomes[0].tallies)
    pooled = _figures({name: Tally.pooled(o.tallies[name] for o in outcomes) for name in names})
    for name, figures in pooled["presets"].items():
        each = [chat["presets"][name] for chat in chats if chat["turns"]]
        figures["median_sent"] = median(chat["sent"] for chat in each) if each else None
        figures["worst_bill"] = max(filter(None, (chat["billed"] for chat in each)), default=None)
    return {
        "preset": names[0],
        "window": limits.window,
        "cached_price": limits.cached_price,
        "fresh_price": limits.fresh_price,
        **pooled,
        "chats": chats,
    }


def _shown(path: Path) -> str:
    """A file's name need not be UTF-8, and JSON must be."""
    return os.fsencode(path).decode(errors="replace")


def _figures(tallies: Mapping[str, Tally]) -> dict[str, Any]:
    full = tallies["full"]
    return {"turns": full.turns, "presets": {n: t.figures(full) for n, t in tallies.items()}}


def report_lines(data: Mapping[str, Any]) -> Iterator[str]:
    chats, turns = plural(len(data["chats"]), "chat"), plural(data["turns"], "turn")
    yield f"{chats}, {turns}, a window of {data['window']:,} tokens\n"
    rows = [
        (name, f"{row['tokens']:,}", *(percent(row[key]) for key in _SHARES), f"{row['folds']:,}")
        for name, row in data["presets"].items()
    ]
    yield from table([_HEADINGS, *rows])
    yield ""
    if len(data["chats"]) > 1:
        chosen = data["presets"][data["preset"]]
        sent, cost = percent(chosen["median_sent"]), percent(chosen["worst_bill"])
        yield f"{data['preset']} sent {sent} in the median chat, and its worst cost was {cost}."
    for name, row in data["presets"].items():
        if row["hidden_tokens"]:
            yield from _hidden_cost(name, data)
        if row["too_large"]:
            turns = plural(row["too_large"], "turn")
            yield f"{name} outgrew the window at {turns}, counted here as if sent."
    yield (
        f"cost: of input, beside full history, if cached tokens cost {data['cached_price']:g} "
        f"and others {data['fresh_price']:g}."
    )
    yield "kept: of the lines and names that replies reused from earlier, the share sent."


def _hidden_cost(name: str, data: Mapping[str, Any]) -> Iterator[str]:
    row = data["presets"][name]
    most = max(chat["presets"][name]["hidden_billed"] or 0 for chat in data["chats"])
    worst = f", and {percent(most)} in the worst chat" if len(data["chats"]) > 1 else ""
    yield (
        f"The cost of {name} includes writing {row['hidden_tokens']:,} tokens of hidden lines, "
        f"at {OUTPUT_PRICE} times the input price."
    )
    yield f"That is {percent(row['hidden_billed'])} of full history's cost{worst}."
    yield "Full history and the baselines are counted without those lines."
