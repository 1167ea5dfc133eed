"""What the steps of a run cost in CPU and in the store: python -m tests.benchmarks.steps"""

import asyncio
import os
import random
import tempfile
import time
from contextlib import chdir, closing
from pathlib import Path

from foldchat.app.session.services import Flags, Services
from foldchat.app.session.session import Session
from foldchat.app.turn.listener import Listener
from tests.support.core import configure, say
from tests.support.server import Server, tool_call, tool_reply


class Patient(Listener):
    async def go_on(self, steps):
        return True


def source(seed, size):
    rng, rows = random.Random(seed), []
    while size > 0:
        rows.append(f"total_{rng.randrange(10**4)} = rate(rows[{rng.randrange(999)}], {seed})\n")
        size -= len(rows[-1])
    return "".join(rows)


async def read(files, size, together):
    """Seconds of CPU, and the bytes of the store."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder), Server() as server:
        home = Path(folder, "home")
        os.environ["FOLDCHAT_HOME"] = str(home)
        configure(home, server)
        for number in range(files):
            Path(f"{number}.py").write_text(source(number, size))
        calls = [tool_call("read_file", path=f"{number}.py") for number in range(files)]
        server.queue(*([tool_reply(*calls)] if together else map(tool_reply, calls)))
        services, start = Services.open(Flags(tools="read")), time.process_time()
        with closing(services.chats.open("run")) as file:
            await say(Session(services, file), "Read them all", Patient())
        seconds = time.process_time() - start
        await services.aclose()
        return seconds, (home / "chats.db").stat().st_size


async def main():
    await read(1, 100, together=True)  # loads the vocabulary
    for files in (6, 12, 24):
        (one, _), (many, _) = [await read(files, 100_000, together) for together in (True, False)]
        print(f"{files} reads of 100 kB: {one:.1f} s of CPU in one step, {many:.1f} s one by one")
    seconds, size = await read(500, 2_200, together=False)
    print(f"500 steps that read 1.1 MB: a store of {size / 1e6:.1f} MB, {seconds:.0f} s of CPU")


if __name__ == "__main__":
    asyncio.run(main())
