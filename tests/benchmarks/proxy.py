"""What `foldchat serve` adds to a call: python -m tests.benchmarks.proxy [--cliff PROGRAM]

The agent and the upstream are in this process and share a clock. Each proxy has its own process.
A conversation on Messages starts at 180,000 tokens, and grows by one tool step at every call.
"""

import argparse
import asyncio
import json
import os
import socket
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import cache

import aiohttp
import msgspec
import psutil
from aiohttp import web

from foldchat.folding.text.tokens import count_tokens
from tests.support.core import FOLDCHAT
from tests.support.runs import REQUEST, anthropic_step, calls
from tests.support.terminal import Terminal
from tests.support.wire import EVENTS, mock_upstream

TOKENS, CALLS, CHUNKS, CHUNK_SECONDS = 180_000, 40, 20, 0.01
SERVE = [*FOLDCHAT, "serve", "--window", "200000"]
WORD = " next"
TOOLS = ("read_file", "edit_file", "run_command", "search_files", *map("tool_{}".format, range(16)))
FIELDS = {  # about as large as Claude Code's instructions and tools
    "model": "claude-sonnet-5-5",
    "max_tokens": 8000,
    "stream": True,
    "system": REQUEST * 150,
    "tools": [{"name": name, "description": REQUEST * 30, "input_schema": {}} for name in TOOLS],
}


@cache
def conversation(seed):
    """Each call's body, with the tool call that answers it."""
    messages, tokens, made = [{"role": "user", "content": f"{REQUEST} ({seed})"}], 0, []
    for number, (name, arguments, result) in enumerate(calls(10**4, seed)):
        result = f"{result}\n{seed}.{number}"  # so that no text's count can be used again
        reply, results = anthropic_step(f"{seed}_{number}", name, arguments, result)
        if tokens < TOKENS:
            tokens += count_tokens(result) + count_tokens(str(arguments))
        elif len(made) <= CALLS:
            made.append((msgspec.json.encode(FIELDS | {"messages": messages}), reply["content"][0]))
        else:
            return made
        reply["content"].insert(0, {"type": "text", "text": WORD * CHUNKS})
        messages += [reply, results]


def event(kind, **fields):
    data = msgspec.json.encode({"type": kind} | fields)
    return b"event: %s\ndata: %s\n\n" % (kind.encode(), data)


def opening():
    block = {"type": "text", "text": ""}
    start = event("message_start", message={"role": "assistant", "usage": {}})
    return start + event("content_block_start", index=0, content_block=block)


def ending(use):
    arguments = {"type": "input_json_delta", "partial_json": json.dumps(use["input"])}
    events = [
        event("content_block_stop", index=0),
        event("content_block_start", index=1, content_block=use | {"input": {}}),
        event("content_block_delta", index=1, delta=arguments),
        event("content_block_stop", index=1),
        event("message_delta", delta={"stop_reason": "tool_use"}, usage={"output_tokens": 99}),
        event("message_stop"),
    ]
    return b"".join(events)


async def answer(request):
    """Its headers say when the request had arrived, and each chunk says when it left."""
    response = web.StreamResponse(headers=EVENTS | {"x-arrived": str(time.monotonic())})
    await response.prepare(request)
    await response.write(opening())
    for _ in range(CHUNKS):
        await asyncio.sleep(CHUNK_SECONDS)
        delta, left = {"type": "text_delta", "text": WORD}, f"<{time.monotonic()}>"
        await response.write(event("content_block_delta", index=0, delta=delta, left=left))
    seed, number = int(request.query["seed"]), int(request.query["call"])
    await response.write(ending(conversation(seed)[number][1]))
    return response


async def converse(url, seed, times, pause):
    headers = {"content-type": "application/json", "x-claude-code-session-id": f"run-{seed}"}
    async with aiohttp.ClientSession(headers=headers) as agent:
        for number, (body, _) in enumerate(conversation(seed)):
            start, query = time.monotonic(), {"seed": seed, "call": number}
            async with agent.post(f"{url}/v1/messages", params=query, data=body) as reply:
                assert reply.status == 200, await reply.text()
                times["call" if number else "first"].append(
                    float(reply.headers["x-arrived"]) - start
                )
                async for line in reply.content:
                    if number and (left := line.partition(b"<")[2].partition(b">")[0]):
                        times["chunk"].append(time.monotonic() - float(left))
            await asyncio.sleep(pause)


@asynccontextmanager
async def started(command, on_screen):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [*command, "--port", str(port)]
    with tempfile.TemporaryDirectory() as home, ExitStack() as stack:
        env = os.environ | {"FOLDCHAT_HOME": home, "HOME": home}
        if on_screen:
            process = stack.enter_context(Terminal(command, env=env)).process
        else:
            nowhere = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
            process = stack.enter_context(subprocess.Popen(command, env=env, **nowhere))
            stack.callback(process.terminate)
        while True:
            assert process.poll() is None, f"{command} ended"
            await asyncio.sleep(0.2)
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
        await asyncio.sleep(3)  # as long as a user takes to start the agent
        yield f"http://127.0.0.1:{port}", psutil.Process(process.pid)


def worked(process):
    return sum(process.cpu_times()[:2]) if process else 0


async def measure(name, mock, url, process=None):
    for seeds in ([0], range(1, 9)):
        times, mock.answers = defaultdict(list), [answer] * len(seeds) * (CALLS + 1)
        before = worked(process)
        # The pause stands for the agent's tool. It differs, so the eight do not march in step.
        await asyncio.gather(*(converse(url, seed, times, 0.03 * (1 + seed)) for seed in seeds))
        cells = [f"{max(times['first']) * 1000:.0f}"]
        for kind in ("call", "chunk"):
            cuts = statistics.quantiles(times[kind], n=20)
            cells.append(f"{cuts[9] * 1000:.1f} / {cuts[18] * 1000:.1f}")
        cells.append(f"{(worked(process) - before) / len(mock.seen) * 1000:.0f}")
        cells += [f"{len(mock.seen[-1].body) / 1000:.0f}", f"{os.getloadavg()[0]:.1f}"]
        print(f"| {name} | {len(seeds)} | {' | '.join(cells)} |", flush=True)
        mock.seen.clear()


async def run(cliff, only):
    for seed in range(9):
        conversation(seed)
    print("In ms: until the upstream has a call, and the agent a chunk, as p50 / p95.\n")
    print("| through | at once | first call | call | chunk | CPU a call | last call's kB | load |")
    print("|---" * 8 + "|")
    async with mock_upstream() as mock:
        await measure("nothing", mock, mock.url)
        serve = [*SERVE, "--upstream", mock.url]
        proxies = {"foldchat": serve, "foldchat, on screen": serve}
        if cliff:
            both = ["--anthropic-upstream", mock.url, "--openai-upstream", mock.url]
            proxies["CliffCompaction"] = [cliff, "serve", "--threshold", "100000", *both]
        for name, command in proxies.items():
            if only in (None, name):
                async with started(command, name.endswith("screen")) as proxy:
                    await measure(name, mock, *proxy)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cliff", metavar="PROGRAM", help="CliffCompaction's `cliff`")
    parser.add_argument("--only", metavar="NAME", help="one row's name")
    asyncio.run(run(**vars(parser.parse_args())))


if __name__ == "__main__":
    main()
