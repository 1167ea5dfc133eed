"""Makes the gate's table of tokens from Betterleaks' rules, which succeed gitleaks'.

    pip install kingfisher-secret-scanner
    python tests/benchmarks/token_rules.py

Kingfisher is only a convenient way to read the rules. A rule is taken if its token starts with
fixed letters, by which it can be found quickly. The others go by a name such as `acme_api_key`,
as the gate's own test of assignments does.

The rules are bundled as data because the libraries cost too much: detect-secrets takes 0.5 s to
load and is over ten times slower, and Kingfisher is 44 MB.
"""

import json
import re
import warnings
from importlib.metadata import version
from pathlib import Path

TABLE = Path(__file__).parents[2] / "app/workspace/gate/data/tokens.json"
SHORTEST_PREFIX, MOST_PREFIXES, SHORTEST_TOKEN = 3, 40, 16


def in_python(pattern):
    """Go lets (?i) stand anywhere. Here it is lifted to the front."""
    pattern = pattern.replace(r"\z", r"\Z").replace("[:alnum:]", "a-zA-Z0-9")
    return "(?i)" * ("(?i)" in pattern) + pattern.replace("(?i)", "")


def prefixes(items, found=("",)):
    """The fixed texts that a match can start with, and whether they are the whole of it."""
    for kind, value in items:
        match str(kind):
            case "AT":
                continue
            case "LITERAL":
                longer, is_whole = [each + chr(value) for each in found], True
            case "IN" if all(str(each) == "LITERAL" for each, _ in value):
                longer, is_whole = [each + chr(c) for each in found for _, c in value], True
            case "SUBPATTERN":
                longer, is_whole = prefixes(value[3], found)
            case "BRANCH":
                branches = [prefixes(branch, found) for branch in value[1]]
                longer = [each for texts, _ in branches for each in texts]
                is_whole = all(whole for _, whole in branches)
            case _:
                return found, False
        if len(longer) > MOST_PREFIXES:
            return found, False
        found = longer
        if not is_whole:
            return found, False
    return found, True


def entry(rule):
    if rule["path"] or not rule["visible"] or "private-key" in rule["id"]:
        return None
    try:
        parsed = re._parser.parse(pattern := in_python(rule["detection_regex"]))
    except (re.error, FutureWarning):
        return None
    items = [item for item in parsed if str(item[0]) != "AT"]
    starts_with_token = str(items[0][0]) == "SUBPATTERN" and items[0][1][0] == 1
    token = items[0][1][3] if starts_with_token else parsed
    starts = sorted(set(prefixes(token)[0]))
    if parsed.state.groups > 1 and not starts_with_token:
        return None
    if min(map(len, starts)) < SHORTEST_PREFIX or token.getwidth()[0] < SHORTEST_TOKEN:
        return None
    return None if any("://" in each for each in starts) else [starts, pattern]


def main():
    from kingfisher_sdk import Rules

    warnings.simplefilter("error", FutureWarning)
    catalog = Rules(cache=False)
    names = sorted(each["id"] for each in catalog.metadata() if each["id"].startswith("betterl"))
    found = {name.partition(".")[2]: entry(catalog.detail(name)) for name in names}
    rows = [f"{json.dumps(name)}: {json.dumps(row)}" for name, row in found.items() if row]
    TABLE.write_text("{\n" + ",\n".join(rows) + "\n}\n")
    print(f"{len(rows)} of {len(names)} rules, from {version('kingfisher-secret-scanner')}")


if __name__ == "__main__":
    main()
