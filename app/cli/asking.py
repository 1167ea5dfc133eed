"""Questions on the terminal, for `ask`."""

import asyncio
import os
import sys
import termios

from foldchat.widgets.plain.text import revealed, unpadded

from ..workspace.gate.approval import EVERY, Answer, Question
from .output import notice

LONGEST_ANSWER = 4096  # bytes: a terminal's line
YES = ("y", "yes")
_FOR_GOOD = ("a", "always", "p")


def can_ask() -> bool:
    """A question that goes to a redirected stderr would wait unseen."""
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


async def typed(question: str) -> str:
    """One line from the terminal. Ctrl+C only cancels the turn's task, so this must not block."""
    loop, ready, terminal = asyncio.get_running_loop(), asyncio.Event(), sys.stdin.fileno()
    termios.tcflush(terminal, termios.TCIFLUSH)  # what was typed earlier is no answer to this
    print(question, end="", file=sys.stderr, flush=True)
    loop.add_reader(terminal, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(terminal)
    line = os.read(terminal, LONGEST_ANSWER)
    return line.decode(errors="replace").strip() if line else "n"  # the input has ended


async def approve(question: Question) -> Answer:
    """What is higher than the terminal comes in pages, and only the last one takes a yes."""
    from rich.cells import chop_cells

    columns, height = os.get_terminal_size(sys.stderr.fileno())
    columns, height = max(columns or 80, 4), height or 24
    asked = "Allow it? (y: yes, n: no, or say why not) "
    if can_always := question.kind != "sensitive":
        asked = f"a: yes to {EVERY.format(question.kind)}\n{asked}"
    if offer := question.offer:
        asked = f"p: always {offer.label}\n{asked}"
    text = f"{question.heading}\n{unpadded(revealed(question.detail)).rstrip()}".expandtabs(4)
    rows = [row for line in text.split("\n") for row in chop_cells(line, columns) or [""]]
    page = max(1, height - 2 - len(asked) // columns - asked.count("\n"))
    notice("")
    for start in range(0, len(rows), page):
        notice("\n".join(rows[start : start + page]))
        if (left := len(rows) - start - page) > 0:
            said = await typed(f"-- {left:,} more to read (Enter: show, n: no, or say why not) ")
            if said.lower() not in ("", *YES, *_FOR_GOOD):
                return _no(said)
    said = await typed(f"\n{asked}")
    if offer and said.lower() == "p":
        offer.accept()
        return Answer("yes")
    if said.lower() in YES:
        return Answer("yes")
    return Answer("always") if can_always and said.lower() in ("a", "always") else _no(said)


def _no(said: str) -> Answer:
    return Answer("no", "" if said.lower() in ("n", "no", *_FOR_GOOD) else said)
