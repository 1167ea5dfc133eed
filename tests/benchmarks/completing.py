"""Times `@` completion among 50,000 files: python -m tests.benchmarks.completing

Each query is typed a letter at a time, while the files are listed again in the background, as they
are in the app. It fails if any key takes 50 ms.
"""

import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from foldchat.app.tui.commands.completion import complete
from foldchat.app.workspace.finding.file_index import FileIndex

FILES, FOLDERS, LIMIT_MS, KEY_SECONDS = 50_000, 4_000, 50, 0.03
WORDS = "user order cache client server test model view session router parser upload index config"


def make_project(top):
    """Answers with the queries."""
    pick, words = random.Random(0), WORDS.split()
    folders = ["/".join(["packages", *pick.choices(words, k=4)]) for _ in range(FOLDERS)]
    for folder in folders:
        (top / folder).mkdir(parents=True, exist_ok=True)
    for number in range(FILES):
        path = f"{pick.choice(folders)}/{'_'.join(pick.choices(words, k=2))}{number}.py"
        (top / path).touch()
    (top / ".gitignore").write_text("node_modules/\ndist/\n*.log\n*.pyc\n.env\n")
    subprocess.run(["git", "init", "-q"], cwd=top, check=True)
    return ["usrord", "pcsm", "eeeeeeeeee", "zzz", "packages/srvr/tstmdl.py", path]


def keys(index, queries):
    for query in queries:
        for end in range(len(query) + 1):
            started = time.perf_counter()
            complete(f"@{query[:end]}", {}, lambda *_: (), index)
            yield 1000 * (time.perf_counter() - started)
            time.sleep(KEY_SECONDS)


def main():
    sys.setswitchinterval(0.0005)  # as the app does
    with tempfile.TemporaryDirectory() as name:
        queries, index = make_project(Path(name)), FileIndex(Path(name))
        started, pause = time.perf_counter(), 0
        index.refresh()
        while index.listing is None:
            before = time.perf_counter()
            time.sleep(0.001)
            pause = max(pause, time.perf_counter() - before)
        print(f"listed in {time.perf_counter() - started:.1f} s, pausing {1000 * pause:.0f} ms")
        times = list(keys(index, queries))
    print(f"{len(times)} keys: median {statistics.median(times):.1f} ms, worst {max(times):.1f} ms")
    sys.exit(int(max(times) >= LIMIT_MS))


if __name__ == "__main__":
    main()
