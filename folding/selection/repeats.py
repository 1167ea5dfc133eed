"""Removing what a later message repeats, and trimming old output."""

import re
from collections.abc import Collection, Iterator, Sequence

from ..log.chat import Chat
from ..log.events import Cut, Message, Shortened
from ..log.ids import message_ref
from ..tagging import is_filler
from .blocks import Block, blocks

REPEATED = 0.8
SMALLEST = 40
LOG_ENDS = 6
_TELLING = re.compile(r"error|exception|fail|fatal|warn|错误|錯誤", re.IGNORECASE)


def supersede(chat: Chat, message: Message) -> Iterator[Shortened]:
    """Cuts the older copy of each file that a new message attaches."""
    for index, part in enumerate(message.parts):
        if part.kind == "file" and (older := chat.messages.files.get(part.name)):
            size = len(chat.message(older[0]).parts[older[1]].text)
            note = f"[superseded by {message_ref(message.id, index)}]"
            yield Shortened(*older, (Cut(0, size, note, (message.id, index)),))


def shorten(chat: Chat, numbers: Sequence[int], spared: Collection[int]) -> list[Shortened]:
    """Cuts for messages that stay verbatim. Going newest first keeps the newest of each thing."""
    holder: dict[int, tuple[int, int]] = {}
    found = []
    for number, index, part in reversed(list(chat.open_parts(numbers))):
        if (number, index) in chat.folds.cuts or part.kind in ("image", "tool", "instruction"):
            continue
        cuts: list[Cut] = []
        for block in blocks(part):
            exempt = number in spared or chat.mark(number, index)
            if cut := None if exempt else _cut(chat, number, index, block, holder):
                cuts.append(cut)
        for block in blocks(part) if not cuts else ():
            holder.update(dict.fromkeys(block.lines, (number, index)))
        if cuts:
            found.append(Shortened(number, index, tuple(cuts)))
    return found


def _cut(
    chat: Chat, number: int, index: int, block: Block, holder: dict[int, tuple[int, int]]
) -> Cut | None:
    message = chat.message(number)
    is_output = message.parts[index].kind == "output" or block.is_log
    if message.role == "assistant" and number > 1 and not block.code:
        asked = chat.message(number - 1).text
        if block.end - block.start > SMALLEST and block.text.strip("> \n") in asked:
            return Cut(block.start, block.end, "[repeats the request]", (number - 1, 0))
        if 10 < message.tokens < SMALLEST and is_filler(asked) and not message.text.count("`"):
            return Cut(block.start, block.end, "[acknowledged]")
    if block.tokens < SMALLEST or not (block.code or is_output):
        return None
    copies = [holder[line] for line in block.lines if line in holder]
    newer = max(set(copies), key=copies.count, default=None)
    if newer and copies.count(newer) >= REPEATED * len(block.lines):
        return Cut(block.start, block.end, f"[see the newer copy in {message_ref(*newer)}]", newer)
    return _trimmed(block) if is_output else None


def _trimmed(block: Block) -> Cut | None:
    rows = block.text.split("\n")
    middle = rows[LOG_ENDS:-LOG_ENDS]
    telling = list(dict.fromkeys(row for row in middle if _TELLING.search(row)))[:LOG_ENDS]
    if len(middle) < 4 * LOG_ENDS:
        return None
    gap = f"[{len(middle) - len(telling)} lines of old output left out]"
    return Cut(
        block.start, block.end, "\n".join([*rows[:LOG_ENDS], *telling, gap, *rows[-LOG_ENDS:]])
    )
