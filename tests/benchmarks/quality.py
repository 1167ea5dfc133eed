"""Score folding on recorded chats, and say which of its targets are met.

    python -m tests.benchmarks.quality DATA SCORER             the targets
    python -m tests.benchmarks.quality DATA SCORER --write     also every table of the docs

DATA holds conversations/NAME.json (with `messages`), labels.jsonl, notes/NAME.jsonl (the hidden
`lines` of the reply at each `index`) and probes/NAME.jsonl (a question to `ask` at the chat's end,
and the `evidence` that its request must hold), and questions/NAME.jsonl (harder ones, in the same
form). SCORER is a script that takes the conversations, a folder of traces, --labels and --noted,
and prints its figures as JSON.

--write puts each table under its <!-- name --> mark in docs/measurements.md, if it has one.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from operator import ge, le
from pathlib import Path
from statistics import fmean, mean, median
from typing import NamedTuple

from foldchat.app.replay.runs import Replayer, Tally
from foldchat.app.transfer.importers import read_chats
from foldchat.app.transfer.parallel import unwatched
from foldchat.folding.budget import Limits
from foldchat.folding.log.chat import Chat
from foldchat.folding.log.messages import Draft
from foldchat.folding.planning.planner import plan
from foldchat.folding.policy import BASELINES, policy_for
from foldchat.folding.prompt.assembly import Setup
from foldchat.folding.text.tokens import count_tokens, remembering

PAGE = Path(__file__).parents[2] / "docs/measurements.md"
SMALL = 16_000
ASKED = {"found": "probes", "harder": "questions"}
HEADINGS = {
    "median_sent": "sent, median chat",
    "median_bill": "median chat",
    "worst_bill": "worst bill",
    "harder": "found, harder questions",
    "recalled": "tokens recalled",
    "short_bill": "short replies",
    "hidden_billed": "writing the lines",
    "short_hidden": "the same, short replies",
    "switch_f1": "switch F1",
    "returns_f1": "returns F1",
    "too_large": "too large",
}
QUALITY = ("sent", "whole", "lines", "names", "found", "switch_f1", "returns_f1", "rules")
RECALL = (*ASKED, "recalled")
BILLS = ("billed", "median_bill", "worst_bill", "short_bill", "hidden_billed", "short_hidden")
SIZES = ("sent", "median_sent", "billed", "worst_bill")
KEPT = (*SIZES, "lines", "names", "found", "rules", "too_large")
SWITCHES = {
    "remove_repeats": "removing repeats",
    "fold_active": "folding early in the active task",
    "fold_others": "folding other tasks",
    "tasks": "knowledge of tasks",
    "digests": "digests",
    "keep_code": "kept code and names",
    "recall": "recall",
    "rules": "rules",
}


class Run(NamedTuple):
    preset: str
    window: int = 128_000
    noted: bool = False
    off: str = ""

    @property
    def label(self):
        if self.off:
            return f"without {SWITCHES[self.off]} (`{self.off}`)"
        window = f", window of {self.window:,}" if self.window == SMALL else ""
        return f"`{self.preset}`{' with hidden lines' if self.noted else ''}{window}"


PLAIN, NOTED, CAREFUL = Run("balanced"), Run("balanced", noted=True), Run("careful", noted=True)
SMALL_RUNS, SLIDING = (NOTED._replace(window=SMALL), Run("balanced", SMALL)), Run("window", SMALL)
MAIN = (NOTED, PLAIN, CAREFUL, *SMALL_RUNS, SLIDING)
TARGET_TABLES = {"targets": (MAIN, QUALITY), "bills": (MAIN, BILLS), "recall": (MAIN, RECALL)}
OTHER_TABLES = {
    "baselines": ([PLAIN, *(Run(name) for name in BASELINES if name != "full")], KEPT),
}
SWITCH_TABLES = {"switches": ([PLAIN, *(Run("balanced", off=key) for key in SWITCHES)], KEPT)}
AT_MOST = {
    NOTED: {"sent": 0.38, "billed": 0.68},
    PLAIN: {"sent": 0.37, "billed": 0.60},
    CAREFUL: {"billed": 0.80},
}
ALWAYS = {"lines": 0.89, "names": 0.99, "rules": 0.9}
AT_LEAST = {
    NOTED: ALWAYS | {"found": 0.95, "switch_f1": 0.77, "returns_f1": 0.52},
    PLAIN: ALWAYS | {"found": 0.86, "switch_f1": 0.58},
    CAREFUL: {"lines": 0.95, "found": 0.98},
}


class Played(NamedTuple):
    own: Tally
    full: Tally
    found: dict[str, list[bool]]
    recalled: int
    reply_tokens: float


def read_rows(path):
    return [json.loads(row) for row in path.read_bytes().splitlines()]


def write_noted(data, folder):
    for path in (data / "conversations").glob("*.json"):
        messages = json.loads(path.read_bytes())["messages"]
        ends = {row["index"]: row["lines"] for row in read_rows(data / f"notes/{path.stem}.jsonl")}
        for index, lines in ends.items():
            messages[index]["content"] = "\n".join([messages[index]["content"], "", *lines])
        (folder / path.name).write_text(json.dumps({"messages": messages}), encoding="utf-8")


def play(path, data, run, trace):
    """The probes are planned at the end of the chat as this run left it. No model is called."""
    policy = policy_for(run.preset, {run.off: False} if run.off else {})
    limits, chat = Limits(window=run.window), Chat()
    replayer = Replayer(read_chats(path).chats[0], limits)
    own = replayer.play(chat, policy, unwatched, trace)
    setup = Setup(policy, limits, remembering(count_tokens), asks_notes=run.noted)

    def is_found(probe):
        prompt = plan(chat, Draft.of(probe["ask"], setup.count), setup).prompt
        request = "\n".join(message["content"] for message in prompt.as_text()).lower()
        return all(evidence.lower() in request for evidence in probe["evidence"])

    files = {key: data / folder / f"{path.stem}.jsonl" for key, folder in ASKED.items()}
    found = {key: [*map(is_found, read_rows(at))] for key, at in files.items() if at.exists()}
    recalled = sum(action.change for action in chat.log if action.kind == "recall")
    replies = mean(m.tokens - m.hidden for m in chat.messages if m.role == "assistant")
    return Played(own, replayer.full_history(), found, recalled, replies)


def pooled(chats):
    own = Tally.pooled(chat.own for chat in chats)
    return own.figures(Tally.pooled(chat.full for chat in chats))


def score(data, scorer, noted, run):
    plain = data / "conversations"
    with tempfile.TemporaryDirectory() as traces:
        chats = [
            play(path, data, run, Path(traces, f"{path.stem}.jsonl"))
            for path in sorted((noted if run.noted else plain).glob("*.json"))
        ]
        command = [sys.executable, scorer, plain, traces, "--labels", data / "labels.jsonl"]
        scored = json.loads(subprocess.check_output(command + ["--noted", noted] * run.noted))
    own = pooled(chats)
    for key in ("sent", "billed", "whole", "lines", "names"):
        if abs(own[key] - scored[key]) > 0.001:
            print(f"{run.label}: replay gives {key} {own[key]:.3f}, the scorer {scored[key]:.3f}")
    short = pooled(sorted(chats, key=lambda chat: chat.reply_tokens)[: max(1, len(chats) // 4)])
    return (own | scored) | {
        **{key: fmean(hit for chat in chats for hit in chat.found.get(key, ())) for key in ASKED},
        "recalled": sum(chat.recalled for chat in chats),
        "median_bill": median(chat.own.cost / chat.full.cost for chat in chats),
        "short_bill": short["billed"],
        "short_hidden": short["hidden_billed"],
    }


def markdown(runs, columns, scores):
    def cell(value):
        return f"{value:,}" if isinstance(value, int) else f"{value:.3f}"

    rows = [["", *(HEADINGS.get(key, key) for key in columns)], ["---", *["---:"] * len(columns)]]
    rows += [[run.label, *(cell(scores[run][key]) for key in columns)] for run in runs]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def write_table(name, text):
    page = PAGE.read_text(encoding="utf-8")
    PAGE.write_text(re.sub(rf"<!-- {name} -->\n\n(\|.*\n)*", text, page), encoding="utf-8")


def targets(scores):
    """Whether each is met, and its words."""
    for bounds, holds, sign in ((AT_MOST, le, "≤"), (AT_LEAST, ge, "≥")):
        for run, wanted in bounds.items():
            for key, bound in wanted.items():
                value = scores[run][key]
                yield holds(value, bound), f"{run.label}: {key} {value:.3f}, target {sign} {bound}"
    for run in SMALL_RUNS:
        for key in ("lines", "found"):
            value, bound = scores[run][key], scores[SLIDING][key]
            yield value > bound, f"{run.label}: {key} {value:.3f}, target > `window`'s {bound:.3f}"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("scorer", type=Path, metavar="SCORER")
    parser.add_argument("--write", action="store_true", help="update docs/measurements.md")
    parser.add_argument("--switches", action="store_true", help="also turn off each part in turn")
    args = parser.parse_args()
    tables = TARGET_TABLES | (OTHER_TABLES if args.write else {})
    tables |= SWITCH_TABLES if args.switches else {}
    scores = {}
    with tempfile.TemporaryDirectory() as noted:
        write_noted(args.data, Path(noted))
        for name, (runs, columns) in tables.items():
            for run in runs:
                if run not in scores:
                    print(f"Playing {run.label}", file=sys.stderr)
                    scores[run] = score(args.data, args.scorer, Path(noted), run)
            text = f"<!-- {name} -->\n\n{markdown(runs, columns, scores)}"
            print(text)
            if args.write:
                write_table(name, text)
    print("short replies: the quarter of the chats whose replies are shortest on average.\n")
    verdicts = sorted(targets(scores), reverse=True)
    for is_met, words in verdicts:
        print(f"{'met   ' if is_met else 'MISSED'}  {words}")
    print(f"\n{sum(is_met for is_met, _ in verdicts)} of {len(verdicts)} targets are met.")


if __name__ == "__main__":
    main()
