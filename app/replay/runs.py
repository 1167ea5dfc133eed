"""Playing recorded chats under several presets, and comparing what each would send, cost and keep.

A line or a name counts as reused when a reply repeats it from an earlier message, other than the
request that it answers. That needs no model: it shows what a model could see, not how it answers.
"""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import astuple, dataclass
from functools import lru_cache
from itertools import pairwise, takewhile
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from click import format_filename

from foldchat.folding.budget import Limits
from foldchat.folding.library.replay import script_of
from foldchat.folding.log.chat import Chat
from foldchat.folding.log.codec import encode
from foldchat.folding.log.events import Called
from foldchat.folding.log.ids import task_ref
from foldchat.folding.planning.planner import Plan
from foldchat.folding.policy import BASELINES, PRESETS, Policy
from foldchat.folding.prompt.assembly import Setup
from foldchat.folding.text.tokens import count_tokens, remembering
from foldchat.widgets.plain.text import plural

from ..transfer.importers import Recorded
from ..transfer.importers.calls import call_text
from ..transfer.importing import with_progress, with_steps
from ..transfer.parallel import Step
from ..usage.accounts import OUTPUT_PRICE, input_bill
from ..usage.statistics import percent, share_of, table
from ..writing import whole_file
from .history import TimedPlayer, as_shown, cold_requests, uses_lines

Finder = Callable[[str], frozenset[str]]

# Anything shorter, such as `return None` or `my_id`, repeats by chance.
LINE_LENGTH, LINE_LETTERS, NAME_LENGTH = 24, 12, 6
_MARGIN = re.compile(r"^(?:\s*\d+[→\t|:])?[-+> \t]*")
_SCAFFOLDING = ("```", "@@", "[tool:")
_EXTENSIONS = "al|cs|css|ex|exs|go|html|java|js|json|jsx|md|py|rs|sh|sql|ts|tsx|vue|yaml|yml"
_FILE = rf"[\w-]{{1,80}}\.(?:{_EXTENSIONS})"
_SNAKE_CASE = r"[A-Za-z][^\W_]*(?:_[^\W_]+)+"
_CAMEL_CASE = r"[A-Za-z][a-z\d]+(?:[A-Z][a-z\d]+)+"
_NAME = re.compile(rf"\b(?:{_FILE}|{_SNAKE_CASE}|{_CAMEL_CASE})\b", re.ASCII)


def lines(text: str) -> frozenset[str]:
    """Without indentation, line numbers, or the marks of a diff or a quotation."""
    bare = (" ".join(_MARGIN.sub("", raw).split()) for raw in set(text.splitlines()))
    long = (line for line in bare if len(line) >= LINE_LENGTH and not line.startswith(_SCAFFOLDING))
    return frozenset(line for line in long if sum(map(str.isalnum, line)) >= LINE_LETTERS)


def names(text: str) -> frozenset[str]:
    return frozenset(name for name in _NAME.findall(text) if len(name) >= NAME_LENGTH)


class Reuse:
    def __init__(self, messages: Sequence[Mapping[str, Any]], find: Finder) -> None:
        self._find = lru_cache(maxsize=2048)(find)
        self._needed: dict[int, frozenset[str]] = {}
        earlier: set[str] = set()
        for index, (message, following) in enumerate(pairwise(messages)):
            results = (part.frame() for part in message.get("parts", ()))
            own = self._find("\n\n".join([message["content"], *results]))
            if (message["role"] == "user" or "parts" in message) and following["role"] != "user":
                made = (part.call for part in following.get("parts", ()))
                calls = (f"{call_text(call)}\n{call.effects.written}" for call in made)
                written = self._find("\n\n".join([following["content"], *calls]))
                self._needed[index] = (written & earlier) - own
            earlier |= own
        self.turns = sum(map(bool, self._needed.values()))  # the replies that reused something

    def kept(self, index: int, sent: Iterable[Mapping[str, str]]) -> float:
        """The share that this turn's request held. It is 0 if the reply reused nothing."""
        if not (needed := self._needed.get(index)):
            return 0
        missing = needed.difference(*(self._find(message["content"]) for message in sent))
        return 1 - len(missing) / len(needed)


_HEADINGS = ("preset", "whole bill", "tokens sent", "of full", "lines kept", "names kept", "folds")


@dataclass
class Tally:
    """Sums over requests. Costs are in tokens at the input price; shares are added up."""

    turns: int = 0
    requests: int = 0
    tokens: int = 0
    cost: float = 0  # of input, and of writing hidden lines
    replies: int = 0  # the cost of the rest of the output
    lines: float = 0
    names: float = 0
    folds: int = 0
    too_large: int = 0
    hidden: int = 0  # the tokens of hidden lines that replies wrote

    def add_request(self, tokens: int, repeated: int, limits: Limits) -> None:
        """`repeated` tokens at its start are whole messages of the last request and its reply."""
        self.requests += 1
        self.tokens += tokens
        self.cost += input_bill(tokens, repeated, limits)

    @classmethod
    def pooled(cls, tallies: Iterable["Tally"]) -> "Tally":
        return cls(*map(sum, zip(*map(astuple, tallies), strict=True)))

    def figures(self, full: "Tally") -> dict[str, float | None]:
        """Beside full history. A share of nothing is None."""
        return {
            "tokens": self.tokens,
            "cost": round(self.cost),
            "reply_cost": self.replies,
            "whole": share_of(self.cost + self.replies, full.cost + full.replies),
            "sent": share_of(self.tokens, full.tokens),
            "billed": share_of(self.cost, full.cost),
            "lines": share_of(self.lines, full.lines),
            "names": share_of(self.names, full.names),
            "folds": self.folds,
            "too_large": self.too_large,
            "hidden_tokens": self.hidden,
            "hidden_billed": share_of(self.hidden * OUTPUT_PRICE, full.cost),
        }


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
    full = replayer.full_history(most=limits.input_budget(policy))
    return Outcome({preset: chosen, "full": full, **others}, chat.calls)


class Replayer:
    """Plays one chat under any policy. The chat is counted and read only once for them all.

    A policy that has no use for hidden lines is given the chat without them.
    """

    def __init__(self, recorded: Recorded, limits: Limits) -> None:
        self._cold = cold_requests(recorded)
        self._recorded = recorded = with_steps(recorded)
        self._limits, self._count = limits, remembering(count_tokens)
        plain = as_shown(recorded.messages)
        self._script = self._plain = list(script_of(recorded.messages, self._count))
        if plain != recorded.messages:
            self._plain = list(script_of(plain, self._count))
        self._hidden = sum(map(self._size, recorded.messages)) - sum(map(self._size, plain))
        replies = [message for message in plain if message["role"] == "assistant"]
        calls = (part.call.arguments for reply in replies for part in reply.get("parts", ()))
        self._replies = OUTPUT_PRICE * (
            sum(map(self._size, replies)) + sum(map(self._count, calls))
        )
        self._lines, self._names = Reuse(plain, lines), Reuse(plain, names)

    def play(self, chat: Chat, policy: Policy, step: Step, trace: Path | None = None) -> Tally:
        script, hidden = (self._script, self._hidden) if uses_lines(policy) else (self._plain, 0)
        tally = Tally(cost=hidden * OUTPUT_PRICE, replies=self._replies, hidden=hidden)
        cache: list[dict[str, str]] = []

        def add(index: int, planned: Plan) -> None:
            sent = planned.prompt.as_text()
            same = takewhile(lambda pair: pair[0] == pair[1], zip(sent, cache, strict=False))
            repeated = 0 if index in self._cold else sum(self._size(each) for each, _ in same)
            tally.add_request(sum(map(self._size, sent)), repeated, self._limits)
            tally.lines += self._lines.kept(index, sent)
            tally.names += self._names.kept(index, sent)
            tally.folds += sum(action.folds for action in planned.actions)
            tally.too_large += bool(planned.refusal)
            # A step comes back with its results, so it never equals this.
            replies = script[index + 1 : index + 2]
            cache[:] = sent + [{"role": role, "content": r.parts[0].text} for role, r in replies]

        setup = Setup(policy, self._limits, self._count, self._recorded.system)
        player = TimedPlayer(chat, setup, self._cold)
        player.tell = add
        with whole_file(trace, private=True) if trace else nullcontext() as file:
            for index, planned, task in player.play(with_progress(script, step)):
                tally.turns += 1
                if file:
                    row = {
                        "index": self._recorded.positions[index],
                        "task": task_ref(task),
                        "filed": task_ref(chat.task_of(index + 1)),
                        "messages": planned.prompt.as_text(),
                    }
                    file.write(encode(row) + b"\n")
        return tally

    def full_history(self, most: int = sys.maxsize) -> Tally:
        """By addition, since building each of its requests takes time that grows as the square.

        Of each request, only the `most` tokens that could have been sent are counted.
        """
        limits, system = self._limits, self._recorded.system
        budget = limits.input_budget(PRESETS["full"])
        tally = Tally(replies=self._replies, lines=self._lines.turns, names=self._names.turns)
        tokens = self._size({"content": system}) if system else 0
        for index, (role, draft) in enumerate(self._plain):
            texts = [f"{p.heading}\n{p.text}" if p.call else p.frame() for p in draft.parts]
            size = self._size({"content": "\n\n".join(filter(str.strip, texts))})
            tokens += size
            if role == "user" or len(draft.parts) > 1:
                sent, is_cached = min(tokens, most), tally.requests and index not in self._cold
                tally.add_request(sent, sent - size if is_cached else 0, limits)
                tally.turns += role == "user"
                tally.too_large += tokens > budget
        return tally

    def _size(self, message: Mapping[str, str]) -> int:
        return self._count(message["content"]) + self._limits.overhead


def report(jobs: Sequence[Job], outcomes: Sequence[Outcome], limits: Limits) -> dict[str, Any]:
    """What `--json` prints."""
    chats: list[dict[str, Any]] = [
        {"file": format_filename(job.file), "title": job.recorded.title, **_figures(each.tallies)}
        for job, each in zip(jobs, outcomes, strict=True)
    ]
    names = list(outcomes[0].tallies)
    pooled = _figures({name: Tally.pooled(o.tallies[name] for o in outcomes) for name in names})
    for name, figures in pooled["presets"].items():
        each = [chat["presets"][name] for chat in chats if chat["turns"]]
        figures["median_sent"] = median(chat["sent"] for chat in each) if each else None
        for key, share in (("worst_bill", "billed"), ("worst_whole", "whole")):
            figures[key] = max(filter(None, (chat[share] for chat in each)), default=None)
    return {
        "preset": names[0],
        "window": limits.window,
        "cached_price": limits.cached_price,
        "fresh_price": limits.fresh_price,
        **pooled,
        "chats": chats,
    }


def _figures(tallies: Mapping[str, Tally]) -> dict[str, Any]:
    full = tallies["full"]
    presets = {name: tally.figures(full) for name, tally in tallies.items()}
    return {"turns": full.turns, "requests": full.requests, "presets": presets}


def report_lines(data: Mapping[str, Any]) -> Iterator[str]:
    presets, chats = data["presets"], data["chats"]
    sizes = f"{plural(len(chats), 'chat')}, {plural(data['requests'], 'request')}"
    yield f"{sizes}, a window of {data['window']:,} tokens\n"
    rows: list[Sequence[str]] = [_HEADINGS]
    for name, row in presets.items():
        whole, *shares = (percent(row[key]) for key in ("whole", "sent", "lines", "names"))
        rows.append((name, whole, f"{row['tokens']:,}", *shares, f"{row['folds']:,}"))
    yield from [*table(rows), ""]
    if len(chats) > 1:
        chosen = presets[data["preset"]]
        sent, worst = percent(chosen["median_sent"]), percent(chosen["worst_whole"])
        yield f"{data['preset']} sent {sent} in the median chat, and its worst bill was {worst}."
    for name, row in presets.items():
        if hidden := row["hidden_tokens"]:
            yield f"The bill of {name} includes writing {hidden:,} tokens of hidden lines."
        if row["too_large"]:
            counted = "up to the window" if name == "full" else "as if sent"
            requests = plural(row["too_large"], "request")
            yield f"{name} outgrew the window at {requests}, counted {counted}."
    yield (
        f"whole bill: beside full history's, if cached input costs {data['cached_price']:g}, "
        f"other input {data['fresh_price']:g}, replies {OUTPUT_PRICE}."
    )
    yield "kept: of the lines and names that replies reused from earlier, the share sent."
    if data["requests"] > data["turns"]:
        yield "The calls are the recorded ones: a live model may read folded text again, at a cost."
