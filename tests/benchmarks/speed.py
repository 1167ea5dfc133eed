"""Drives the real app in a terminal, beside a bare Textual app: python -m tests.benchmarks.speed

Linux only, since it reads /proc. Run it on an idle machine.
"""

import argparse
import os
import random
import signal
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median, quantiles

from foldchat.app.session.services import Services
from foldchat.app.session.session import Session
from foldchat.app.transfer.importers import Recorded
from foldchat.app.transfer.importing import log_of
from foldchat.folding.text.tokens import count_tokens
from tests.support.chats import coding_chat
from tests.support.core import FOLDCHAT, configure
from tests.support.server import Server, delta, sse
from tests.support.terminal import Terminal

FLOOR = """
from textual.app import App
from textual.widgets import TextArea
class Floor(App):
    def compose(self): yield TextArea()
Floor().run()
"""
STARTS = 4  # in each round: the floor alone varies twofold
LAST_WORD = "Finis"  # of each stored chat
PLANNED = "on send"  # the line under the composer, once a draft can be sent
RAW_MODE = "\x1b[?2004h"  # before this, the terminal itself would echo
PAGE_UP, PAGE_DOWN, CLEAR = "\x1b[5~", "\x1b[6~", "\x15"


def store_chats(sizes):
    services = Services.open()
    for size in sizes:
        session = Session(services, services.chats.open(f"m{size}"))
        messages = coding_chat(size)
        messages[-1]["content"] += f"\n\n{LAST_WORD}"
        session.record(*log_of(Recorded("", messages), session.setup))
        session.file.close()


@contextmanager
def started(chat):
    """Yields the terminal, and the seconds until typing echoed. No chat means the floor."""
    command = [*FOLDCHAT, "--chat", chat] if chat else [sys.executable, "-P", "-c", FLOOR]
    with Terminal(command) as terminal:
        terminal.expect(RAW_MODE)
        yield terminal, terminal.expect("ʘ", terminal.type("ʘ")) - terminal.started
        terminal.type(CLEAR)
        time.sleep(0.6)  # so that the next run finds no draft
        # Left to end by themselves, its children would slow the next start.
        for pid in family(terminal.process.pid):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
    time.sleep(0.2)


def echoes(terminal, seconds, between=lambda: None):
    """Types new letters at a person's uneven pace, and returns the milliseconds that each took."""
    rng, times, end = random.Random(1), [], time.monotonic() + seconds
    for code in range(0x410, 0x480):
        if time.monotonic() > end:
            break
        between()
        at = time.monotonic()
        times.append(1000 * (terminal.expect(chr(code), terminal.type(chr(code))) - at))
        time.sleep(rng.uniform(0.04, 0.2))
    terminal.type(CLEAR)
    time.sleep(0.3)
    return times


def family(pid):
    children = Path(f"/proc/{pid}/task").glob("*/children")
    return [
        pid,
        *(each for path in children for c in path.read_text().split() for each in family(int(c))),
    ]


def cpu_seconds(terminal):
    stats = (Path(f"/proc/{pid}/stat").read_text() for pid in family(terminal.process.pid))
    ticks = sum(int(field) for stat in stats for field in stat.rpartition(")")[2].split()[11:13])
    return ticks / os.sysconf("SC_CLK_TCK")


def megabytes(terminal):
    stats = (Path(f"/proc/{pid}/statm").read_text() for pid in family(terminal.process.pid))
    return sum(int(stat.split()[1]) for stat in stats) * os.sysconf("SC_PAGE_SIZE") / 1e6


def long_reply(last_word, sent_at):
    """4,000 tokens of Markdown with code, as 4,000 events over 4 seconds."""
    text = ""
    for message in coding_chat(200, seed=7)[1::2]:
        if count_tokens(text) < 4_000:
            text += f"## Step\n\n{message['content']}\n\n- **one** thing\n- and `another`\n\n"

    def behave(handler):
        handler.begin()
        start = time.monotonic()
        for n in range(4_000):
            time.sleep(max(0, start + n / 1_000 - time.monotonic()))
            piece = text[n * len(text) // 4_000 : (n + 1) * len(text) // 4_000]
            handler.write(sse(delta(content=piece)))
        handler.write(sse(delta(content=last_word)))
        sent_at.append(time.monotonic())
        handler.write(sse(delta("stop")) + b"data: [DONE]\n\n")
        handler.write(b"")

    return behave


def drawing(terminal, server):
    sent_at, before = [], cpu_seconds(terminal)
    last_word = f"End{len(server.requests)}x"  # an earlier round's reply is still on screen
    server.queue(long_reply(last_word, sent_at))
    shown_at = terminal.expect(last_word, terminal.type("go on\r"))
    time.sleep(1)
    return shown_at - sent_at[0], cpu_seconds(terminal) - before


def starts(note, sizes):
    """Typing is of little use until the chat shows and can be sent, so those are timed too."""
    with started("") as (_, seconds):
        note("start: the floor, s", seconds)
    for size in (0, *sizes):
        name = f"{size:,} messages" if size else "a new chat"
        with started(f"m{size}" if size else f"new-{time.monotonic()}") as (terminal, seconds):
            note(f"start: {name}, s", seconds)
            shown_at = terminal.expect(LAST_WORD if size else "Welcome")
            note(f"transcript shown: {name}, s", shown_at - terminal.started)
            note(f"ready to send: {name}, s", terminal.expect(PLANNED) - terminal.started)


def in_use(server, note, long, longest):
    with started("") as (terminal, _):
        time.sleep(1)
        note("echo: the floor", *echoes(terminal, 6))
    with started(f"new-{time.monotonic()}") as (terminal, _):
        note("echo: just after the start", *echoes(terminal, 3))
    with started(f"m{long}") as (terminal, _):
        terminal.type(CLEAR)
        time.sleep(4)
        lag, cpu = drawing(terminal, server)
        note("reply: drawn after its last token, s", lag)
        note("reply: CPU, s", cpu)
        before = cpu_seconds(terminal)
        time.sleep(5)
        note("idle CPU, %", (cpu_seconds(terminal) - before) * 20)
        note(f"memory with {long:,} messages, MB", megabytes(terminal))
    with started(f"m{longest}") as (terminal, _):
        note(f"echo: just after opening {longest:,} messages", *echoes(terminal, 4))
        note(f"echo: holding {longest:,} messages", *echoes(terminal, 6))

        def scroll():
            terminal.type(PAGE_UP)
            time.sleep(0.02)

        note("echo: scrolling them", *echoes(terminal, 6, scroll))
        server.queue(long_reply("End", []))
        terminal.expect("writing", terminal.type("go on\r"))
        note("echo: while a reply streams there", *echoes(terminal, 3.6))
        time.sleep(1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--starts", action="store_true", help="time only the starts")
    parser.add_argument("--sizes", type=int, nargs=2, default=(2_000, 20_000), metavar="MESSAGES")
    options, found = parser.parse_args(), {}

    def note(name, *values):
        found.setdefault(name, []).extend(values)

    with tempfile.TemporaryDirectory() as home, Server() as server:
        os.environ["FOLDCHAT_HOME"] = home
        configure(Path(home), server, provider="")
        store_chats(options.sizes)
        # Both apps get their bytecode cached, by a first start that is not counted.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.setdefault("PYTHONPYCACHEPREFIX", f"{home}/bytecode")
        starts(lambda *_: None, options.sizes)
        # The starts come first, since using a chat pushes its last word off the screen.
        for _ in range(options.rounds * STARTS):
            starts(note, options.sizes)
        for _ in range(0 if options.starts else options.rounds):
            in_use(server, note, *options.sizes)
    floors = {}
    for name, values in sorted(found.items(), key=lambda item: item[0].partition(":")[0]):
        kind = name.partition(":")[0]
        figure = quantiles(values, n=20)[-1] if kind == "echo" else median(values)
        times = f"{figure / floors.setdefault(kind, figure):.2f} x" * (kind in ("start", "echo"))
        unit = f"ms p95, worst {max(values):.0f}" * (kind == "echo")
        print(f"{name:<44}{figure:8.2f} {unit:<20}{times}")


if __name__ == "__main__":
    main()
