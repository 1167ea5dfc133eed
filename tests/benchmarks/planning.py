"""Times the engine on long synthetic chats, in CPU time: python -m tests.benchmarks.planning"""

import argparse
import json
import time
from itertools import islice
from statistics import median, quantiles

from foldchat.folding.budget import Limits
from foldchat.folding.library.replay import Player, past_of, script_of
from foldchat.folding.log.chat import Chat
from foldchat.folding.log.events import Part, ToolCall
from foldchat.folding.log.messages import Draft
from foldchat.folding.planning import manual
from foldchat.folding.planning.planner import plan
from foldchat.folding.policy import Policy
from foldchat.folding.prompt.assembly import Setup
from foldchat.folding.prompt.status import Status
from foldchat.folding.text.tokens import count_tokens, remembering
from tests.support.chats import coding_chat, with_hidden_lines
from tests.support.runs import calls

TURNS = 500
STRETCH = 50
STEPS = 38  # in each run of tools
REPEATS = 5
QUESTION = "What was the cause of the invoice parser's KeyError again?"


def milliseconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return 1000 * (time.process_time() - start)


def turn_times(chat, messages, setup):
    player = Player(chat, setup)
    for message in messages:
        draft = Draft.of(message["content"], setup.count, message.get("parts", ()))
        if message["role"] == "user":
            yield milliseconds(player.replay, draft)
        elif player.reply(draft).is_step:
            yield milliseconds(player.replay, None)


def tool_runs(size):
    """A coding chat with a run before each reply. Remote results are short, to build it fast."""
    messages, steps = [], calls(size)
    for message in coding_chat(2 * (size // STEPS + 1)):
        for _ in range(STEPS * (message["role"] == "assistant")):
            name, arguments, result = next(steps, ("list_files", {}, ""))
            call = ToolCall(f"call_{len(messages)}", name, json.dumps(arguments))
            is_remote = len(messages) < size - 4 * TURNS
            part = Part(result[:200] if is_remote else result, kind="tool", call=call)
            messages.append({"role": "assistant", "content": "", "parts": [part]})
        messages.append(message)
    return messages[:size]


KINDS = {
    "plain": coding_chat,
    "hidden-lines": lambda size: with_hidden_lines(coding_chat(size)),
    "tools": tool_runs,
}


def operations(chat, setup):
    planned, question = plan(chat, None, setup), Draft.of(QUESTION, setup.count)

    def measured(action):
        return manual.missed(chat, manual.applied(chat, action), setup, planned.prompt)

    return {
        "open the chat": lambda: Chat(chat.log),
        "list its tasks": lambda: Status(chat, planned.prompt).tasks(),
        "plan a question about the past": lambda: plan(chat, question, setup),
        "derive the mode": lambda: planned.mode,
        "pin a task": lambda: measured(manual.pin(chat, "t1")),
        "close a task": lambda: measured(manual.close(chat, "t1", setup)),
        "undo": lambda: measured(manual.undo(chat)),
    }


def grown(size, kind, quick):
    """A chat of this size, and the timings of its next turns, which run as they are asked for."""
    count, messages = remembering(count_tokens), KINDS[kind](size + 2 * TURNS)
    setup, chat = Setup(Policy(), Limits(), count, asks_notes=kind == "hidden-lines"), Chat()
    past = past_of([len(message["content"]) for message in messages[:size]] if quick else [])
    for _ in Player(chat, setup).play(script_of(messages[:size], setup.count), past):
        pass
    return chat, setup, turn_times(chat, messages[size:], setup)


def report(size, chat, setup, times):
    p95 = quantiles(times, n=20)[-1]
    print(f"{size:,} messages")
    print(f"  plan a call: median {median(times):.1f}, p95 {p95:.1f}, worst {max(times):.1f} ms")
    for name, work in operations(chat, setup).items():
        print(f"  {name}: {median(milliseconds(work) for _ in range(REPEATS)):.1f} ms")
    return p95


def is_fast(sizes, kind, quick):
    print(kind)
    chats, setups, turns = zip(*(grown(size, kind, quick) for size in sizes), strict=True)
    # The chats take turns, so that a change in the machine's load falls on all of them alike.
    times = [[] for _ in sizes]
    for _ in range(TURNS // STRETCH):
        for own, more in zip(times, turns, strict=True):
            own.extend(islice(more, STRETCH))
    slow_turns = list(map(report, sizes, chats, setups, times))
    return all(p95 < 20 and p95 <= 2 * slow_turns[0] for p95 in slow_turns)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[2_000, 20_000], help="in messages")
    parser.add_argument("--quick", action="store_true", help="plan only the end, as an import does")
    parser.add_argument("--kind", choices=KINDS, action="append")
    args = parser.parse_args()
    verdicts = [is_fast(args.sizes, kind, args.quick) for kind in args.kind or KINDS]
    if not all(verdicts):
        raise SystemExit("Too slow: p95 must be under 20 ms, and at most double in a longer chat.")


if __name__ == "__main__":
    main()
