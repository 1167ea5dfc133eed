"""Bringing folded text back: what the draft is about, a whole task, or what the model asks for."""

import re
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ..log.chat import Chat
from ..log.events import Excerpt, Hit, Message, Recalled
from ..log.ids import Ref
from ..policy import Policy
from ..prompt.assembly import is_superseded, shortened
from ..tagging import is_question, looks_back, typed_words
from ..text.hidden import shown
from ..text.terms import is_file, name_term, names
from .blocks import Block, passages
from .rank import LABEL_TOKENS, NOVEL, in_order, lines_in, open_blocks
from .search import search

DECLINED = "[That text cannot be restored. Answer without it, and do not reply UNFOLD again.]"
PARTLY = "[The rest cannot be restored. Answer with this, and do not reply UNFOLD again.]"


class _Gate(NamedTuple):
    """When a kind of message recalls, and how much of what was found."""

    score: float  # the least for the best folded hit. One rare word scores about 3
    lead: float  # the least for it too, as a multiple of the best hit that is sent anyway
    weakest: float  # the least for the others, as a share of the best


_LOOKING_BACK, _QUESTION, _OTHER = _Gate(0, 0.6, 0.35), _Gate(4, 0.9, 0.7), _Gate(8, 1.4, 0.7)
OWN_TEXT = 100_000  # characters of a message in which its earlier copies are looked for
MOST_NAMES = 4
NEWEST_VERSIONS = 12  # messages in which a name's code is looked for
_DEFINES = r"\b(?:def|class|function|fn|func|interface|struct|type|const|let|var)\s+{}\b"


def recall(
    chat: Chat,
    message: Message,
    hits: Sequence[Hit],
    in_place: Collection[int],
    policy: Policy,
    room: int,
) -> tuple[Excerpt, ...]:
    """The passages that match the message, if the prompt does not hold better ones already.

    Recalled text is paid for at every turn until the next batch. So most messages get a few strong
    matches or none, while one that asks about the past gets all that may hold its answer.
    """
    if looks_back(message.text):
        gate, most = _LOOKING_BACK, policy.answer_tokens
    else:
        # A long message matches much by chance, so it has to match more.
        length = min(max(message.words.count(" "), 6), 40) / 6
        other = _OTHER._replace(score=_OTHER.score * length)
        gate, most = _QUESTION if is_question(message.text) else other, policy.recall_tokens
    # An earlier copy of the message itself matches best, and tells nothing.
    hits = [hit for hit in hits if chat.text_of(hit.excerpt) not in message.text[:OWN_TEXT]]
    folded, best_sent = _folded_hits(chat, hits, in_place)
    if gate is not _LOOKING_BACK:
        # For the work at hand, a tool gives what is true now, and its old output may not.
        folded = [hit for hit in folded if not _is_result(chat, hit)]
    least = policy.recall_threshold * max(gate.score, gate.lead * best_sent)
    if not (folded and policy.recall_tokens and folded[0].score > least):
        return ()
    good = (hit for hit in folded if hit.score >= gate.weakest * max(folded[0].score, best_sent))
    return _fitting(chat, good, min(room, most))


def _folded_hits(
    chat: Chat, hits: Sequence[Hit], in_place: Collection[int], coming: Iterable[Excerpt] = ()
) -> tuple[list[Hit], float]:
    """The hits that may be sent and are not, and the score of the best one that is."""
    present, folded, best_sent = defaultdict[int, list[Excerpt]](list), [], 0.0
    for excerpt in (*chat.folds.excerpts(), *coming):
        present[excerpt.message].append(excerpt)
    for hit in hits:
        excerpt = hit.excerpt
        number, index = excerpt.message, excerpt.part
        if chat.is_closed(number, index) or is_superseded(chat, number, index):
            continue
        cuts = chat.folds.cuts.get((number, index), ())
        if _is_result(chat, hit) and any(cut.copy for cut in cuts):
            continue  # stale: only its id brings it back
        if _is_note(chat, excerpt) and not chat.has_note(number):
            continue
        is_whole = number in in_place and shortened(chat, number, index) is None
        is_sent = is_whole or chat.mark(number, index) or _is_in_digest(chat, excerpt)
        if is_sent or any(each.holds(excerpt) for each in present[number]):
            best_sent = max(best_sent, hit.score)
        else:
            folded.append(hit)
    return folded, best_sent


def _is_result(chat: Chat, hit: Hit) -> bool:
    return chat.message(hit.excerpt.message).parts[hit.excerpt.part].call is not None


def _is_note(chat: Chat, excerpt: Excerpt) -> bool:
    message = chat.message(excerpt.message)
    return bool(message.hidden) and not excerpt.part and excerpt.end == len(message.text)


def _is_in_digest(chat: Chat, excerpt: Excerpt) -> bool:
    if (lines := chat.folds.digested.get(excerpt.message)) is None:
        return False
    text = " ".join(chat.text_of(excerpt).split())
    return _is_note(chat, excerpt) or any(text in line.text for line in lines)


def _fitting(chat: Chat, hits: Iterable[Hit], room: int) -> tuple[Excerpt, ...]:
    """The best that fit, each text once, with neighbours joined."""
    found, seen = [], set[str]()
    for hit in hits:
        text = chat.text_of(hit.excerpt)
        if hit.tokens + LABEL_TOKENS <= room and text not in seen:
            found.append(hit.excerpt)
            seen.add(text)
            room -= hit.tokens + LABEL_TOKENS
    joined: list[Excerpt] = []
    for excerpt in in_order(found):
        last = joined[-1] if joined else None
        is_same_part = last and (last.message, last.part) == (excerpt.message, excerpt.part)
        if last and is_same_part and excerpt.start - last.end < 4:
            joined[-1] = replace(last, end=excerpt.end)
        else:
            joined.append(excerpt)
    return tuple(joined)


def named_code(
    chat: Chat, message: Message, in_place: Collection[int], room: int
) -> tuple[Excerpt, ...]:
    """The newest version of each file or symbol that the user names, if it is folded and fits."""
    attached = {part.name.rpartition("/")[2] for part in message.parts}
    wanted = [name for name in names(typed_words(message.text)) if name not in attached]
    found, seen = [], None
    for name in wanted[:MOST_NAMES]:
        number, index, block = next(_versions(chat, name, message.id), (0, 0, None))
        if not block or number in in_place or chat.mark(number, index):
            continue
        seen = seen or lines_in(chat, in_place) | _excerpt_lines(chat)
        is_new = len(set(block.lines) - seen) >= max(1, NOVEL * len(block.lines))
        if is_new and block.tokens + LABEL_TOKENS <= room:
            found.append(block.excerpt(number, index))
            seen.update(block.lines)
            room -= block.tokens + LABEL_TOKENS
    return in_order(found)


def _versions(chat: Chat, name: str, before: int) -> Iterator[tuple[int, int, Block]]:
    """The blocks of code that are a file of this name, or define it, newest first."""
    holders = [n for n in chat.index.holders(name_term(name))[-NEWEST_VERSIONS:] if n < before]
    for number in reversed(holders):
        for _, index, block in reversed(list(open_blocks(chat, [number]))):
            if not block.code:
                continue
            if is_file(name):
                top = "\n".join(block.text[:400].split("\n")[:3])
                is_it = name in top or name in chat.message(number).parts[index].heading[:300]
            else:
                is_it = re.search(_DEFINES.format(re.escape(name)), block.text) is not None
            if is_it:
                yield number, index, block


def _excerpt_lines(chat: Chat) -> set[int]:
    return {
        line
        for excerpt in chat.folds.excerpts()
        for number, index, block in open_blocks(chat, [excerpt.message])
        if excerpt.holds(block.excerpt(number, index))
        for line in block.lines
    }


def originals(
    chat: Chat, numbers: Iterable[int], room: int, skipped: Container[tuple[int, int]] = ()
) -> tuple[tuple[Excerpt, ...], Excerpt | None]:
    """The newest parts of these messages that fit, whole, and the first that does not."""
    present, found = set(chat.folds.excerpts()), list[Excerpt]()
    for number, index, part in chat.open_parts(sorted(numbers, reverse=True)):
        # A note falls with its exchange, and is in the digest otherwise.
        text = shown(part.text) if chat.message(number).hidden and not index else part.text
        excerpt = Excerpt(number, index, 0, len(text))
        is_sent = excerpt in present or chat.mark(number, index)
        if is_sent or (number, index) in skipped or is_superseded(chat, number, index):
            continue
        room -= part.tokens + LABEL_TOKENS
        if room < 0:
            return in_order(found), excerpt
        if not part.is_empty:
            found.append(excerpt)
    return in_order(found), None


def look_up(
    chat: Chat, query: str, in_place: Collection[int], policy: Policy, room: int
) -> tuple[tuple[Excerpt, ...], str]:
    """What the model gets for ids and words, and why anything that it asked for is missing."""
    refs = [ref for ref in map(Ref, query.lower().split()) if ref.kind in ("m", "t")]
    words = " ".join(word for word in query.split() if not Ref(word.lower()).kind)
    numbers = {ref.number for ref in refs if ref.kind == "m" and chat.has(ref)}
    has_closed = any(map(chat.is_closed, numbers))
    parts = {(ref.number, ref.part) for ref in refs if ref.part and chat.has(ref)}
    others = {(n, index) for n, _ in parts for index in range(len(chat.message(n).parts))} - parts
    numbers.update(chat.tasks.members(*(ref.number for ref in refs if ref.kind == "t")))
    cut = {number for number, index in chat.folds.cuts if shortened(chat, number, index)}
    found, too_large = originals(chat, numbers - (set(in_place) - cut), room, others)
    if words:
        room -= sum(chat.message(e.message).parts[e.part].tokens + LABEL_TOKENS for e in found)
        hits = _folded_hits(chat, search(chat, words), in_place, found)[0]
        best = (hit for hit in hits if hit.score >= _LOOKING_BACK.weakest * hits[0].score)
        found = in_order([*found, *_fitting(chat, best, min(room, policy.answer_tokens))])
    if too_large:
        return found or _head(chat, too_large, room), "more than the budget holds"
    if has_closed:
        return found, "text that you closed"
    return found, "" if found else "nothing that is folded"


def _head(chat: Chat, whole: Excerpt, room: int) -> tuple[Excerpt, ...]:
    """As much of its start as fits. The passages' sizes are estimates, so a tenth is left free."""
    end, room = 0, room * 9 // 10 - LABEL_TOKENS
    for passage in passages(chat.message(whole.message).parts[whole.part]):
        if (room := room - passage.tokens) < 0:
            break
        end = min(passage.end, whole.end)
    return (replace(whole, end=end),) if end else ()


def unfold(
    chat: Chat, query: str, in_place: Collection[int], policy: Policy, room: int
) -> Recalled:
    """The answer to an UNFOLD. With no ids and no words, the user's message is the query."""
    request = next(chat.messages.exchanges()).request
    if any(earlier.asked for earlier in chat.folds.recalls.get(request.id, ())):
        found, why = tuple[Excerpt, ...](), "the model already asked once in this turn"
        return Recalled(request.id, found, why, DECLINED, asked=True)
    found, lack = look_up(chat, query or request.text, in_place, policy, room)
    why = f"the model asked for {'it' if found else lack}"
    note = (PARTLY if found else DECLINED) if lack else ""
    return Recalled(request.id, found, why, note, whole=bool(found), asked=True)
