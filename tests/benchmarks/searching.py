"""Times search_files and list_files against git grep: python -m tests.benchmarks.searching [FILES]

The files are 60 lines each of this project's own source, and the disk's cache is warm. Each figure
is the best of three, or of fewer if they are slow. A listing is compared with git grep for a rare
word. It fails if a tool takes over five times as long as `git grep -nE`.
"""

import asyncio
import json
import random
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from foldchat.app.workspace.gate.gate import Gate
from foldchat.app.workspace.tools.calls import run_tool
from foldchat.app.workspace.tools.tool import Means
from foldchat.folding.log.events import ToolCall

MOST_TIMES, LINES = 5, 60
RULES = "".join(f"*.x{n}\nbuild{n}/\n**/cache{n}/*.tmp\n/out{n}*\n" for n in range(25))
RARE = "needle_in_the_hay"
SEARCHES = {
    "rare word": RARE,
    "common word": "return",
    "rare, any case": f"(?i){RARE}",
    "rare pattern": r"\w+_(hay|straw)\(",
    "rare, of common words": r"return [0-9]{7}",
    "rare, with no word": r"[A-Z]{5}[0-9]{5}",
    "common pattern": r"def \w+\(",
}


def make_project(top, files):
    pick = random.Random(0)
    sources = sorted((Path(__file__).parents[2] / "folding").rglob("*.py"))
    lines = [line for path in sources for line in path.read_text().splitlines(keepends=True)]
    for number in range(files):
        path = top / f"p{number // 1000}/m{number // 20}/f{number}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        start = pick.randrange(len(lines) - LINES)
        rare = f"{RARE}(ABCDE12345); return 1234567\n" if number % (files // 5) == 7 else ""
        path.write_text("".join(lines[start : start + LINES]) + rare)
    subprocess.run("git init -q && git add .", shell=True, cwd=top, check=True)


def best(work):
    times = []
    while len(times) < 3 and sum(times) < 2:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def by_git(top, pattern):
    flags = "-nEi" if pattern.startswith("(?i)") else "-nE"
    subprocess.check_output(["git", "grep", flags, pattern.removeprefix("(?i)")], cwd=top)


def by_tool(top, name, pattern):
    call = ToolCall("c1", name, json.dumps({"pattern": pattern}))
    part = asyncio.run(run_tool(call, "read", Means(Gate(top), None, None)))
    has_found = ".py" in part.text or "files inside" in part.text  # a large folder is summed up
    assert has_found and "[Stopped" not in part.text, part.text


def ratios(top):
    cases = [(label, "search_files", each, each) for label, each in SEARCHES.items()]
    cases += [(f"list {glob}", "list_files", glob, RARE) for glob in ("*", "f7.py")]
    for label, name, pattern, grep in cases:
        git, ours = best(partial(by_git, top, grep)), best(partial(by_tool, top, name, pattern))
        print(f"  {label:22} {ours:5.2f} s, git grep {git:5.2f} s: {ours / git:.1f}", flush=True)
        yield ours / git


def main():
    found = []
    for files in map(int, sys.argv[1:] or (10_000, 100_000)):
        with tempfile.TemporaryDirectory() as name:
            make_project(top := Path(name), files)
            for rules in ("", RULES):
                (top / ".gitignore").write_text(rules)
                print(f"{files:,} files, {len(rules.split())} ignore rules")
                found += ratios(top)
    sys.exit(int(max(found) > MOST_TIMES))


if __name__ == "__main__":
    main()
