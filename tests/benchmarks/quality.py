"""Score folding on recorded chats: python -m tests.benchmarks.quality DATA SCORER

DATA holds conversations/NAME.json (with `messages`), labels.jsonl, notes/NAME.jsonl (the hidden
`lines` of the reply at each `index`) and probes/NAME.jsonl (a question to `ask` at the chat's end,
and the `evidence` that its request must hold), and questions/NAME.jsonl (harder ones, in the same
form). SCORER is a script that takes the conversations, a folder of traces, --labels and --noted,
and prints its figures as JSON.

--write puts the table under its <!-- presets --> mark in docs/measurements.md.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import fmean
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
COLUMNS = {
    "sent": "sent",
    "whole": "bill",
    "worst_whole": "worst bill",
    "lines": "lines",
    "names": "names",
    "found": "found",
    "harder": "found, harder",
    "recalled": "tokens recalled",
    "rules": "rules",
    "switch_f1": "switch F1",
    "returns_f1": "returns F1",
}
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


RUNS = (
    Run("balanced", noted=True),
    Run("balanced"),
    Run("careful", noted=True),
    Run("balanced", SMALL, noted=True),
    *(Run(name) for name in BASELINES if name != "full"),
)


class Played(NamedTuple):
    own: Tally
    full: Tally
    found: dict[str, list[bool]]
    recalled: int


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
    return Played(own, replayer.full_history(), found, recalled)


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
    return (own | scored) | {
        **{key: fmean(hit for chat in chats for hit in chat.found.get(key, ())) for key in ASKED},
        "recalled": sum(chat.recalled for chat in chats),
    }


def row(cells):
    return f"| {' | '.join(cells)} |\n"


def cell(value):
    return f"{value:,}" if isinstance(value, int) else f"{value:.3f}"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("scorer", type=Path, metavar="SCORER")
    parser.add_argument("--write", action="store_true", help="update docs/measurements.md")
    parser.add_argument("--switches", action="store_true", help="also turn off each part in turn")
    args = parser.parse_args()
    switched = [Run("balanced", off=key) for key in SWITCHES] if args.switches else []
    table = row(["", *COLUMNS.values()]) + row(["---", *["---:"] * len(COLUMNS)])
    print(table, end="")
    with tempfile.TemporaryDirectory() as noted:
        write_noted(args.data, Path(noted))
        for run in (*RUNS, *switched):
            scores = score(args.data, args.scorer, Path(noted), run)
            table += (line := row([run.label, *(cell(scores[key]) for key in COLUMNS)]))
            print(line, end="", flush=True)
    if args.write:
        page = PAGE.read_text(encoding="utf-8")
        PAGE.write_text(re.sub(r"(?<=<!-- presets -->\n\n)(\|.*\n)*", table, page), "utf-8")


if __name__ == "__main__":
    main()
