"""What every reply passes through on its way out: retries, checks, batching, and reasoning."""

import asyncio
import codecs
import itertools
import math
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing

from ..replies import (
    Busy,
    Calling,
    Event,
    Finished,
    NoAnswer,
    Outdated,
    ProviderError,
    Reasoning,
    Retracted,
    Status,
    Text,
    Transient,
)
from .inline_reasoning import Splitter

Events = AsyncGenerator[Event, None]

_RETRIES = 3
_LONGEST_WAIT = 60
_PAUSE = 0.03


async def retried(
    attempt: Callable[[], Events], first_wait: float, is_current: Callable[[], bool]
) -> Events:
    """Once an answer has begun, a second attempt would repeat or contradict it.

    Reasoning may start over, but only if the server gave up: a dropped call may still be billed.
    """
    has_reasoned = False
    for retry in itertools.count(1):
        seen: set[type[Event]] = set()
        try:
            async with aclosing(attempt()) as events:
                async for event in events:
                    seen.add(type(event))
                    yield event
            return
        except Transient as error:
            is_too_late = Text in seen or (Reasoning in seen and not isinstance(error, Busy))
            if is_too_late or retry > _RETRIES:
                raise
            wait = first_wait * 2 ** (retry - 1) if error.wait is None else max(0, error.wait)
            if wait > _LONGEST_WAIT:
                raise ProviderError(f"{error} It asks for a wait of {wait:,.0f} s.") from None
            if Reasoning in seen:
                has_reasoned = True
                yield Reasoning("\n\n")
            yield Status(f"{error.label}, retry {retry} of {_RETRIES} in {math.ceil(wait)} s")
        await asyncio.sleep(wait)
        if not is_current():
            if has_reasoned:  # which is kept as a broken reply, so no other can follow unasked
                raise ProviderError("The chat changed during the wait. Use /retry to send it.")
            raise Outdated("The chat changed during the wait, so the request was made anew.")


async def checked(events: Events, who: str) -> Events:
    """Refuses an empty reply, and joins a surrogate pair that JSON escapes split over chunks."""
    decoder = codecs.getincrementaldecoder("utf-16-le")("replace")
    answered = reasoned = False
    async with aclosing(events):
        async for event in events:
            if isinstance(event, Text | Reasoning):
                text = decoder.decode(event.text.encode("utf-16-le", "surrogatepass"))
                answered = answered or (isinstance(event, Text) and bool(text.strip()))
                reasoned = reasoned or (isinstance(event, Reasoning) and bool(text.strip()))
                event = type(event)(text)
            elif isinstance(event, Retracted):
                answered, reasoned = False, reasoned or answered
            elif isinstance(event, Finished) and not (answered or event.calls):
                raise NoAnswer(_why_empty(who, event, reasoned), event.usage)
            yield event


def _why_empty(who: str, finished: Finished, reasoned: bool) -> str:
    if finished.reason == "length":
        only = ", so the reply is only reasoning" if reasoned else ""
        return (
            f"{who} reached the output limit before it began its answer{only}. "
            "Allow more output, or ask for less reasoning."
        )
    sent = "only reasoning, and no answer" if reasoned else "an empty reply"
    return f"{who} sent {sent}. Try again, or reword the message."


async def batched(events: Events, patience: float) -> Events:
    """Joins the text that arrives together. Raises TimeoutError after `patience` with no event.

    Waking for every token of a fast stream costs more than drawing it. A pump task moves events to
    `pending`, which is emptied whenever the pump has to wait. So an empty `pending` means that the
    socket ran dry, and the pump pauses to let it fill.
    """
    pending: list[Event] = []
    arrived = asyncio.Event()

    async def pump() -> None:
        async with aclosing(events):
            async for event in events:
                if not pending and isinstance(event, Text | Reasoning):
                    await asyncio.sleep(_PAUSE)
                pending.append(event)
                arrived.set()

    task = asyncio.create_task(pump())
    task.add_done_callback(lambda _: arrived.set())
    try:
        while pending or not task.done():
            async with asyncio.timeout(patience):
                await arrived.wait()
            arrived.clear()
            batch, pending[:] = pending[:], []
            for event in _joined(batch):
                yield event
        task.result()
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


def _joined(batch: list[Event]) -> Iterator[Event]:
    if Retracted() in batch:  # text that has not gone out yet need never go out as text
        at = batch.index(Retracted())
        thoughts = (Reasoning(e.text) if isinstance(e, Text) else e for e in batch[:at])
        batch = [Retracted(), *thoughts, *batch[at + 1 :]]
    for kind, run in itertools.groupby(batch, type):
        if kind is Text or kind is Reasoning:
            yield kind("".join(e.text for e in run if isinstance(e, Text | Reasoning)))
        elif kind is Calling:
            yield list(run)[-1]
        else:
            yield from run


async def set_apart(events: Events) -> Events:
    """Takes out of the text the reasoning that a server left in it."""
    splitter = Splitter()
    try:
        async with aclosing(events):
            async for event in events:
                if isinstance(event, Text):
                    for piece in splitter.feed(event.text):
                        yield piece
                    continue
                if isinstance(event, Finished):
                    for piece in splitter.finish():
                        yield piece
                splitter.has_reasoned |= isinstance(event, Reasoning)
                yield event
    except ProviderError:
        for piece in splitter.finish():
            yield piece
        raise
