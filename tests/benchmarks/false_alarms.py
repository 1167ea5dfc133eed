"""How often the gate masks something in other agents' tool results, and how fast it is.

    python tests/benchmarks/false_alarms.py FOLDER [--show]

FOLDER holds chats as JSON, each with `messages`. Every result with a mask is counted, so the figure
is an upper bound on false alarms; --show prints the masked values, to be read.
"""

import argparse
import json
import time
from pathlib import Path

from foldchat.app.workspace.gate.masks import Masker, masks_in


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--show", action="store_true")
    options = parser.parse_args()
    results = masked = size = seconds = 0
    for path in sorted(options.folder.glob("*.json")):
        masker, shown = Masker(), set()  # one for a chat, since it learns as it goes
        for message in json.loads(path.read_bytes())["messages"]:
            if message["role"] != "tool":
                continue
            start = time.process_time()
            text = masker.mask(message["content"])
            seconds += time.process_time() - start
            results, size = results + 1, size + len(text)
            masked += bool(masks := masks_in(text))
            for mask in set(masks) - shown if options.show else ():
                shown.add(mask)
                before = text[: text.index(mask)].rpartition("\n")[2][-60:]
                print(f"{path.stem}: {before}«{masker.values[mask][:60]}»")
    print(f"{masked} of {results:,} results have a mask ({masked / results:.2%})")
    print(f"{seconds / size * 1e9:.0f} ms of CPU for a million characters")


if __name__ == "__main__":
    main()
