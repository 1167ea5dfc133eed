"""The one runner of `!command` and `run_command`: the limits, and the result in words."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from foldchat.widgets.plain.steps import LONG_SECONDS, duration

from ...errors import FoldchatError
from ..disk.reading import MAX_BYTES, Attachment

if TYPE_CHECKING:
    from ..gate.gate import Gate
    from .process import Process

MAX_SECONDS = 300
MOST_PRINTED = 10**9  # bytes, past which the output is taken to have no end
REPORT_SECONDS = 0.25
REPORTED = 20_000  # the last characters: each report is stored, to stand after a kill
MOST_JOBS_NAMED = 5


class Advice(NamedTuple):
    """What the reader of a result can do about a limit."""

    too_slow: str
    too_long: str


FOR_A_PERSON = Advice(
    too_slow="To let it finish, end the line with `> FILE 2>&1 &`, and attach that file later.",
    too_long="For the rest, pipe it through grep or tail.",
)


class Result(NamedTuple):
    text: str  # its last line is the exit status
    status: int
    stopped: str  # why, if it met a limit


async def run(
    command: str, gate: "Gate", so_far: Callable[[Attachment], None] | None = None
) -> Attachment:
    """For a `!command`. One that fails is still attached: its errors are usually the point."""

    def attached(text: str) -> Attachment:
        return Attachment(f"$ {command}", text, "output")

    report = (lambda text: so_far(attached(text))) if so_far else None
    started = time.monotonic()
    text = (await execute(command, gate, FOR_A_PERSON, report)).text
    if (seconds := time.monotonic() - started) >= LONG_SECONDS:
        printed, newline, status = text.rpartition("\n")
        text = f"{printed}{newline}[took {duration(seconds)}]\n{status}"
    return attached(text)


async def execute(
    command: str, gate: "Gate", advice: Advice, so_far: Callable[[str], None] | None = None
) -> Result:
    """`so_far` is given the output's end as it grows, and the whole result if this is cancelled.

    It is not called until something is printed. Whatever comes out has passed the gate.
    """
    from .process import Process  # not needed at start-up

    process, checked = Process(command, gate.folder, gate.environment()), 0

    async def result(note: str, stopped: str = "") -> Result:
        printed, status = process.output.printed(is_open=bool(stopped)), process.ending.status
        mask = partial(gate.mask_output, command=command, is_open=bool(stopped))
        text = await asyncio.to_thread(printed.text, mask)
        if printed.is_cut:
            limit = f"The output is over {MAX_BYTES // 10**6} MB, so only its ends are kept."
            text += f"[{limit} {advice.too_long}]\n"
        text += f"[{note}]\n" * bool(note)
        return Result(f"{text}[exit status {status}]", status, stopped)

    def masked_end(text: str) -> str:
        """The gate reads all that is new, and enough before it to see where a long key starts."""
        nonlocal checked
        start, checked = max(0, min(checked, len(text)) - 2 * REPORTED), len(text)
        text = gate.mask_output(text[start:], command, is_open=True)
        left_out = max(len(text) - REPORTED, len(text) // 2 if start else 0)
        return "[... earlier output left out ...]\n" * bool(left_out) + text[left_out:]

    async def report() -> None:
        if so_far:
            text = await asyncio.to_thread(process.output.printed(is_open=True).text, masked_end)
            so_far(f"{text}[no exit status yet]")

    try:
        if limit := await _limit_met(process, report):
            await process.stop()
            tip = "" if process.output.size > MOST_PRINTED else f" {advice.too_slow}"
            return await result(f"The command was stopped {limit}.{tip}", limit)
        if error := process.ending.error:
            raise FoldchatError(f"Cannot run the command: {error}. Check it, and $SHELL.")
        return await result(_jobs_note(process.ending.jobs))
    except asyncio.CancelledError:
        await process.stop()
        if so_far and process.output.size:
            so_far((await result("The command was stopped before its end.", "by the user")).text)
        raise
    except Exception:
        await process.stop()
        raise


async def _limit_met(process: "Process", report: Callable[[], Awaitable[None]]) -> str:
    """Waits for the end or for a limit. Says which limit, if any."""
    started, reported = time.monotonic(), 0
    while not await process.has_ended(within=min(REPORT_SECONDS, MAX_SECONDS)):
        seconds, size = time.monotonic() - started, process.output.size
        if seconds >= MAX_SECONDS:
            return f"at the time limit of {MAX_SECONDS:g} seconds"
        if size > MOST_PRINTED:
            return f"after printing {MOST_PRINTED / 10**9:g} GB"
        if size > reported:
            reported = size
            await report()
    return ""


def _jobs_note(jobs: list[int]) -> str:
    if not jobs:
        return ""
    ids = " ".join(map(str, jobs[:MOST_JOBS_NAMED])) + " ..." * (len(jobs) > MOST_JOBS_NAMED)
    return (
        f"Still running in the background, until foldchat ends: pid {ids}. Later output is kept "
        "only if it goes to a file."
    )
