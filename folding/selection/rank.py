"""Rank: what stays whole when the rest folds.

The newest messages always stay, and so does a request that is still being worked through. Of the
others, the *working set* stays: the tool results and blocks of code that the model is likeliest to
use next, as far as there is room. An item is spent once what stays holds its lines. That needs no
knowledge of the tool, so it works for a read, a grep, a patch and a reply alike.
"""

import re
from collections import Counter
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from ..effects import Verb
from ..log.chat import Chat
from ..log.events import Excerpt, Part
from ..log.ids import message_ref, task_ref
from ..log.index import words_of
from ..policy import Policy
from ..prompt.assembly import is_superseded
from ..tagging import is_continuation
from ..text.terms import is_file
from .blocks import Block, blocks, lines_of
from .spellings import names_of

LOOK_BACK = 80  # messages
LOOK_BACK_CALLS = 150
LABEL_TOKENS = 8
CODE_BESIDE_CALLS = 0.15  # of the room
NOVEL = 0.6  # code with less than this share of lines that no newer block holds is an old version
LONGEST_PLAN = 200  # turns
LONGEST_LIST = 4_000  # characters
MOST_INTERRUPTIONS = 8
_ITEM = re.compile(r"(?:^ *[-*•] |(?:^|(?<=\s))\(?\d{1,2}[.)、](?!\d))", re.MULTILINE)

# What an item is worth, beside a read.
_USE: dict[Verb, float] = {"read": 1, "write": 1, "instruct": 3}
OTHER_CALL = 0.25
PASTE = 0.3
EDITED = 2  # its file was changed
CLOSED = 0.5  # its task was closed, and left
HALVED_AFTER = 40  # messages since its file was last touched


class Item(NamedTuple):
    worth: float
    excerpt: Excerpt
    tokens: int
    lines: tuple[int, ...]


def spared(chat: Chat, exchanges: int) -> set[int]:
    """The unanswered message and the exchanges before it. Of their steps, only those in hand."""
    pending = bool(chat.messages) and chat.messages[-1].awaits_reply
    latest = list(islice(chat.messages.exchanges(), exchanges + pending))
    answers = (each.numbers[-1] for each in latest if not chat.message(each.numbers[-1]).is_step)
    # The two newest of a run, or the one that the user broke in after, whose results are unseen.
    steps = (message.id for message in chat.messages[-2:] if message.is_step and pending)
    said = (m.id for each in latest for m in (each.request, *each.replies) if m.role == "user")
    return {*said, *answers, *steps}


def requests_in_hand(chat: Chat) -> set[int]:
    """Requests that are still being worked through: by "continue", or as a list of steps."""
    found: set[int] = set()
    others = continued = 0  # how many later messages asked for something else, and how many did not
    chosen = 0  # the task that the user picked to go on with
    for request, _ in islice(chat.messages.exchanges(), LONGEST_PLAN):
        if chosen not in (0, chat.task_of(request.id)):
            continue
        if is_continuation(request.text) and request.content == request.text:
            continued += 1
            if request.id in chat.tasks.placed:
                chosen = chat.task_of(request.id)
            continue
        is_plan = len(request.text) < LONGEST_LIST and len(_ITEM.findall(request.text)) >= 3
        task = chat.tasks[chat.task_of(request.id)]
        is_open = task.id == chat.tasks.current and task.state != "closed"
        if (continued and not others) or (is_plan and (is_open or continued)):
            found.add(request.id)
        others += 1
        if is_plan or others > MOST_INTERRUPTIONS:
            break
    return found


def foldable(chat: Chat, policy: Policy, exchanges: int) -> list[int]:
    """A pinned message can fold, since the record then holds it whole; a pinned task cannot."""
    keep = spared(chat, exchanges) | requests_in_hand(chat)
    numbers = [number for number in chat.folds.live if number not in keep]
    if chat.marks or not (policy.fold_active and policy.fold_others):
        return [number for number in numbers if _may_fold(chat, policy, number)]
    return numbers


def _may_fold(chat: Chat, policy: Policy, number: int) -> bool:
    task = chat.task_of(number)
    if task_ref(task) in chat.marks or chat.mark(number) in ("restored", "held"):
        return False
    return policy.fold_active if task == chat.tasks.current else policy.fold_others


def finished_tasks(chat: Chat, policy: Policy) -> set[int]:
    """Of those that are not wholly folded."""
    live = chat.tasks.group(chat.folds.live)
    return {task for task, own in live.items() if _is_finished(chat, policy, task, own)}


def _is_finished(chat: Chat, policy: Policy, task: int, numbers: Sequence[int]) -> bool:
    """Closed, and left. Work that only the model calls done is often taken up again."""
    if task == chat.tasks.current or policy.at_boundaries:
        return task != chat.tasks.current
    found = chat.tasks[task]
    if found.state != "closed" or chat.messages.turns - found.since < policy.cool_down:
        return False
    is_agreed = any(chat.message(number).stage == "conclusion" for number in numbers)
    return is_agreed or not any(note.done for n in numbers if (note := chat.folds.notes.get(n)))


def working_set(
    chat: Chat, policy: Policy, staying: Collection[int], code_room: int, room: int
) -> list[Item]:
    """Code takes up to `code_room`, and the rest of `room` is for tool calls."""
    sent = lines_in(chat, staying)
    calls = list(_calls(chat, staying, finished_tasks(chat, policy)))
    if calls:
        code_room = min(code_room, int(room * CODE_BESIDE_CALLS))
    code = _best(_code(chat, staying, set(sent)), sent, code_room)
    return code + _best(calls, sent, room - sum(item.tokens for item in code))


def _best(items: Iterable[Item], sent: set[int], room: int) -> list[Item]:
    chosen = []
    for item in sorted(items, key=lambda item: -item.worth):
        if item.tokens <= room and not (item.lines and sent.issuperset(item.lines)):
            chosen.append(item)
            sent.update(item.lines)
            room -= item.tokens
    return chosen


def _calls(chat: Chat, staying: Collection[int], finished: Container[int]) -> Iterator[Item]:
    """The strongest sign of use is that the call's file was touched lately, however old the call.

    The next is that the file was edited. An edit does not make a read stale: the next edit of that
    file is made from that read.
    """
    now, touched, seen = len(chat.messages), dict[str, int](), set[int]()
    for number in sorted(_sources(chat, LOOK_BACK_CALLS), reverse=True):
        if (message := chat.message(number)).role == "user":
            touched = dict.fromkeys(filter(is_file, names_of(message.parts[0])), number) | touched
        for _, index, part in chat.open_parts([number]) if message.is_step else ():
            if not part.call:
                continue
            effects = part.call.effects
            files = [path.rpartition("/")[2] for path in effects.files]
            touched = dict.fromkeys(files, number) | touched
            lines, is_void = _lines_of_call(part), effects.verb == "write" and bool(part.outcome)
            if is_void or message_ref(number, index) in chat.reverted:
                continue
            fresh = sum(line not in seen for line in lines) / len(lines) if lines else 0.1
            seen.update(lines)
            if number in staying or chat.mark(number, index):
                continue
            last_touch = max([number, *map(touched.__getitem__, files)])
            if is_left := _is_left(chat, last_touch):
                # What only the model calls done is often taken up again: its files last one fold.
                is_over = chat.task_of(last_touch) in finished or last_touch not in chat.folds.live
                if is_over or effects.verb not in _USE:
                    continue
            # A large result is likelier to hold the next line, so size counts little against it.
            worth = _USE.get(effects.verb, OTHER_CALL) * (fresh + 0.02) ** 0.5 / part.tokens**0.3
            worth /= 1 + (now - last_touch) / HALVED_AFTER
            worth *= EDITED if any(name in chat.messages.writes for name in files) else 1
            excerpt = Excerpt(number, index, 0, len(part.text))
            yield Item(worth * (CLOSED if is_left else 1), excerpt, _size(part), lines)


def _size(part: Part) -> int:
    """Of a change, only the new text is quoted."""
    if not (part.call and (written := part.call.effects.written)):
        return part.tokens + LABEL_TOKENS
    share = len(written) / (len(part.call.arguments) + len(part.text))
    return int((part.tokens - part.call.opaque_tokens) * share) + 4 * LABEL_TOKENS


@lru_cache(maxsize=1024)
def _lines_of_call(part: Part) -> tuple[int, ...]:
    return lines_of((part.call and part.call.effects.written) or part.text)


def _code(chat: Chat, staying: Collection[int], seen: set[int]) -> Iterator[Item]:
    """Replies mostly reuse the newest version of code, so a line counts for its newest block.

    A line is likely if it is recent, was written out before, and belongs to the work in hand.
    """
    found = [e for e in open_blocks(chat, sorted(_sources(chat, LOOK_BACK))) if e[2].code]
    times = Counter(line for _, _, block in found for line in block.lines)
    topic = {term for message in chat.messages[-3:] for term in words_of(message)}
    for number, index, block in reversed(found):
        fresh = [line for line in block.lines if line not in seen]
        if not fresh or len(fresh) < NOVEL * len(block.lines) or chat.mark(number, index):
            continue
        if chat.message(number).parts[index].kind == "output" and len(block.lines) < 3:
            continue
        seen.update(fresh)
        message, tokens = chat.message(number), block.tokens + LABEL_TOKENS
        # The small bonus for length favours whole files over the fragments quoted from them.
        worth = sum(times[line] for line in fresh) / tokens * len(block.lines) ** 0.2
        worth *= _recency(chat, number) * (
            0.05 + len(topic & block.terms) / (len(block.terms) + 10)
        )
        is_paste = message.role == "user" and not any(p.kind == "file" for p in message.parts)
        if number not in staying:
            worth *= (CLOSED if _is_left(chat, number) else 1) * (PASTE if is_paste else 1)
            yield Item(worth, block.excerpt(number, index), tokens, block.lines)


def _sources(chat: Chat, look_back: int) -> set[int]:
    """A fold misses the cache anyway, so it may bring back what an earlier one left out."""
    recent = range(max(1, len(chat.messages) - look_back), len(chat.messages) + 1)
    return {*recent, *(excerpt.message for excerpt in chat.folds.excerpts())}


def _recency(chat: Chat, number: int) -> float:
    return float((2 + (len(chat.messages) - number) / 2) ** -1.5)


def _is_left(chat: Chat, number: int) -> bool:
    """Whether its task was closed, and the user has moved on."""
    task = chat.tasks[chat.task_of(number)]
    return task.state == "closed" and task.id != chat.tasks.current


def open_blocks(chat: Chat, numbers: Iterable[int]) -> Iterator[tuple[int, int, Block]]:
    """Of what the user and the model wrote or attached."""
    for number, index, part in chat.open_parts(numbers):
        if not (part.call or part.kind == "instruction" or is_superseded(chat, number, index)):
            for block in blocks(part):
                yield number, index, block


def lines_in(chat: Chat, numbers: Collection[int]) -> set[int]:
    calls = (p for n, i, p in chat.open_parts(numbers) if p.call and (n, i) not in chat.folds.cuts)
    lines = {line for _, _, block in open_blocks(chat, numbers) for line in block.lines}
    return lines.union(*map(_lines_of_call, calls))


def is_reread(chat: Chat, parts: Iterable[Part]) -> bool:
    """Whether a new step only reads again what a fold has left out."""
    calls = [part for part in parts if part.call]
    if not (calls and all(p.call and p.call.effects.verb == "read" for p in calls)):
        return False
    if len(chat.folds.live) == len(chat.messages) and not chat.folds.cuts:
        return False
    files = {path for part in calls if part.call for path in part.call.effects.reads}
    wanted = {line for part in calls for line in _lines_of_call(part)}
    kept = {(excerpt.message, excerpt.part) for excerpt in chat.folds.excerpts()}
    sent, gone = set[int](), set[int]()
    for number, index, part in chat.open_parts(_sources(chat, LOOK_BACK_CALLS)):
        if part.call and not files.isdisjoint(part.call.effects.files):
            is_whole = number in chat.folds.live and (number, index) not in chat.folds.cuts
            is_sent = is_whole or (number, index) in kept or chat.mark(number, index)
            (sent if is_sent else gone).update(_lines_of_call(part))
    return bool(wanted) and wanted <= gone | sent and 2 * len(wanted & sent) < len(wanted)


def in_order(excerpts: Iterable[Excerpt]) -> tuple[Excerpt, ...]:
    return tuple(sorted(excerpts, key=lambda e: (e.message, e.part, e.start)))
