"""`Folder` on what agents send, in each protocol's shape."""

import json
from copy import deepcopy

import pytest

from foldchat.folding import Folder
from foldchat.folding.codecs import codec_of
from foldchat.folding.codecs.history import History
from tests.support.agents import AGENTS, CHECKS, MARKER, requests

each_protocol = pytest.mark.parametrize("protocol", AGENTS)
SEEDS = range(3)
THINKER = {"role": "assistant", "content": [{"type": "thinking", "signature": "next"}]}


def thoughts(items):
    """Each signature, with all that stands before its message. Markers do not count."""
    plain = json.loads(json.dumps(items).replace(", " + json.dumps(MARKER)[1:-1], ""))
    return {
        block["signature"]: plain[:at]
        for at, item in enumerate(plain)
        for block in item["content"]
        if isinstance(block, dict) and block["type"] == "thinking"
    }


@each_protocol
@pytest.mark.parametrize("seed", SEEDS)
def test_what_is_read_is_written_back_equal(protocol, seed):
    *_, items = requests(protocol, seed)
    codec, folder = codec_of(items), Folder("full", window=1_000_000)
    assert codec.__name__.endswith(protocol)
    assert codec.write(block for item in items for block in codec.read(item)) == items
    assert folder.fold(items) == items
    planned = folder._plan(history := History(items), is_cold=False)
    assert history.written(planned.after, planned.prompt) == items


@each_protocol
@pytest.mark.parametrize("seed", SEEDS)
def test_a_folded_history_is_valid_and_keeps_the_clients_instructions(protocol, seed):
    preset, window = [("balanced", 12_000), ("eager", 12_000), ("window", 32_000)][seed % 3]
    folder, has_folded, seen = Folder(preset, window=window), False, {}
    for number, items in enumerate(requests(protocol, seed)):
        given = deepcopy(items)
        folded = folder.fold(given, pause=600 * (number % 5 == 0))
        CHECKS[protocol](folded)
        assert given == items
        has_folded |= folded != items
        asked = json.dumps(items).rpartition("Now repair")[2][:24]
        for words in (asked, "with tabs", "additional_tools", "/app<", "Instruction 0", "effort"):
            assert (words in json.dumps(folded)) == (words in json.dumps(items))
        if protocol == "messages":  # thinking is bound to the request that it answered
            for signature, before in thoughts(folded).items():
                assert seen.get(signature.partition("_")[0], before) == before
            seen[f"c{number + 1}"] = thoughts([*folded, THINKER])["next"]
    assert has_folded or preset == "window"


@each_protocol
def test_call_by_call_equals_all_at_once(protocol):
    folder = Folder(window=12_000)
    for items in requests(protocol, 0):
        folded = folder.fold(items)
    assert folded == Folder(window=12_000).fold(items)
