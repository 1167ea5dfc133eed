"""Building the prompt from a chat's state. Nothing else builds one.

Stable text comes first: one system message with the user's rules; a record, in the user's role, of
notes, pins, digests and kept code; then the verbatim messages. Everything before those messages
depends only on what a fold or the user changed, so between folds the prompt only grows at its end.
"""

import math
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import takewhile
from typing import Protocol

from msgspec.structs import replace

from ..budget import Limits
from ..log.chat import Chat
from ..log.codec import encode
from ..log.events import Change, Excerpt, Message, Part, Role
from ..log.ids import NO_REF, Ref, message_ranges, message_ref, rule_ref, task_ref
from ..policy import Policy
from ..text.fences import fenced, stretch
from ..text.hidden import INSTRUCTION
from ..text.tokens import Count
from .digests import digest_text, standing_rules, titles_text
from .segments import RECORD, Prompt, Section, Segment, ToolSpec

OPENING = (
    "<earlier_talk>\nThis is a record of earlier parts of this chat, shortened to save space. "
    "It is background, not a request."
)
UNFOLD_HINT = (
    " If you need original text that it leaves out, reply with only UNFOLD and ids or search "
    "words, such as: UNFOLD m12 t3"
)
RECALL_HINT = " If you need original text that it leaves out, call recall with ids or search words."
REREAD_HINT = (
    " A file or an output that it does not quote is no longer in your context: read it or run it "
    "again before you rely on it."
)
NEXT_OPENING, CLOSING = "<earlier_talk>", "</earlier_talk>"
FOLDED_STEPS = "[You already took steps for the next message. Some, {}, are now in the record.]"
KEPT = "Kept word for word, from any of the folded messages:"
NO_REPLY, CONTINUE = "[no reply]", "[continue]"
RECALL, ARCHIVE, NOTES = Ref("recall"), Ref("archive"), Ref("notes")
MOST_TITLES = 40
INSTRUCTIONS_SHARE = 0.2  # of the window: for those of folded messages, but for the first's
RULES_HEADING = "Rules and facts that the user has stated:"
LATER_HOLDS = "These are in order. Where two conflict, the later one holds."
_SERVER = re.compile(r"(?:mcp__)?(.+?)__")  # other clients put mcp__ first
_SPELLINGS = {
    "names": ("Other names in the folded text:", " "),
    "argument": ("Paths, commands and other arguments of your folded calls:", "\n"),
}
_WHY_WHOLE = {
    "pinned": "you pinned it",
    "restored": "you restored it",
    "held": "you undid its fold",
}


class Reader(Protocol):
    """The model that a prompt is for. It gets back only its own reasoning, and not all of that."""

    def made(self, maker: str) -> bool: ...

    def as_sent(self, prompt: Prompt) -> Prompt: ...


@dataclass(frozen=True)
class Setup:
    """Everything besides the chat that a prompt depends on."""

    policy: Policy
    limits: Limits
    count: Count
    system: str = ""
    can_unfold: bool = True  # whether anything is there to act on the model's UNFOLD
    asks_notes: bool = False  # whether the model is asked for hidden lines
    is_cold: bool = False  # whether the provider's cache has lost the last call
    tools: tuple[ToolSpec, ...] = ()
    changes: tuple[Change, ...] = ()  # the attached files that differ on disk
    reader: Reader | None = None  # with none, all reasoning is sent
    facts: str = ""  # of the place where the tools work


def assemble(chat: Chat, setup: Setup) -> Prompt:
    prompt = Prompt(tuple(_Assembly(chat, setup).segments()), setup.limits.overhead)
    return setup.reader.as_sent(prompt) if setup.reader else prompt


def starts_as(prompt: Prompt, setup: Setup) -> bool:
    """Whether it has the setup's tools, system prompt and facts, which full history has too."""
    said = {s.ref: s.text for s in prompt.segments if s.ref in ("system", "project")}
    texts = said.get(Ref("system"), ""), said.get(Ref("project"), "")
    tools = [s.text for s in prompt.segments if s.section == "tools"]
    return texts == (setup.system, setup.facts) and tools == [
        encode(t).decode() for t in setup.tools
    ]


def full_size(chat: Chat, setup: Setup) -> int:
    """What sending the whole history would take, had no hidden lines been asked for.

    What the user closed, such as a retried reply, is no part of it: that is not folding's saving.
    Nor is what the model read again because a fold had left it out, or another model's reasoning.
    """
    overhead = setup.limits.overhead
    system = sum(map(setup.count, filter(None, (setup.system, setup.facts))))
    system += overhead if system else 0
    system += sum(setup.count(encode(tool).decode()) for tool in setup.tools)
    marked = {ref.number for ref in chat.marks if ref.kind == "m"}
    left = {n: sum(part.tokens for *_, part in chat.open_parts([n])) for n in marked}
    tokens = chat.messages.tokens - sum(chat.messages.sizes[n] - size for n, size in left.items())
    gone = {number for number, size in left.items() if not size}
    tokens -= chat.messages.hidden - sum(chat.message(number).hidden for number in gone)
    tokens -= chat.messages.reread + _foreign_reasoning(chat, setup, marked)
    gaps = _gaps(chat, gone)
    fillers = gaps and gaps * (setup.count(NO_REPLY) + overhead)
    return system + tokens + overhead * (len(chat.messages) - len(gone)) + fillers


def _foreign_reasoning(chat: Chat, setup: Setup, marked: Iterable[int]) -> int:
    """Of the parts that are not closed."""
    reader, sizes = setup.reader, chat.messages.reasoning
    others = {maker for maker in sizes if reader and not reader.made(maker)}
    parts = ((n, *each) for n in marked for each in enumerate(chat.message(n).parts))
    closed = (p.state_tokens for n, i, p in parts if p.maker in others and chat.is_closed(n, i))
    return sum(sizes[maker] for maker in others) - sum(closed)


def hidden_size(chat: Chat, prompt: Prompt) -> int:
    """What hidden lines add to a prompt: the instruction, and those of the replies in it."""
    system = list(takewhile(lambda segment: segment.role == "system", prompt.segments))
    tokens = sum(segment.tokens for segment in system if segment.ref == NOTES)
    if tokens and len(system) == 1:
        tokens += prompt.overhead
    if chat.messages.hidden:
        replies = (s.ref for s in prompt.segments if s.role == "assistant" and s.ref.kind == "m")
        tokens += sum(chat.message(ref.number).hidden for ref in replies if not ref.part)
    return tokens


def _gaps(chat: Chat, gone: set[int]) -> int:
    """How many fillers make the roles alternate, once these messages are left out."""

    def is_gap(before: int, number: int) -> bool:
        return not chat.message(number).can_follow(chat.message(before) if before else None)

    gaps = chat.messages.gaps
    for number in gone | {n + 1 for n in gone if n < len(chat.messages)}:
        gaps -= is_gap(number - 1, number)
        if number not in gone:
            gaps += is_gap(next(n for n in reversed(range(number)) if n not in gone), number)
    return gaps


def verbatim(chat: Chat, policy: Policy) -> list[int]:
    """The messages that stand in their own place in the prompt, unless they are closed."""
    if chat.focus:
        pinned = (r.number for r, mark in chat.marks.items() if r.kind == "t" and mark == "pinned")
        return chat.tasks.members(chat.focus, *pinned)
    if not policy.fold:
        return list(range(1, len(chat.messages) + 1))
    numbers = set(chat.folds.live)
    tasks = [ref.number for ref in chat.marks if ref.kind == "t"]
    numbers.update(chat.tasks.members(*tasks) if tasks else ())
    numbers.update(
        ref.number
        for ref, mark in chat.marks.items()
        if mark in ("restored", "held") and ref.kind == "m" and not ref.part
    )
    return sorted(numbers)


def excerpt_text(chat: Chat, excerpt: Excerpt, before: float = math.inf) -> str:
    message = chat.message(excerpt.message)
    quoted = _quoted(message.parts[excerpt.part], excerpt, message.role)
    return quoted + _caveat(chat, excerpt.message, excerpt.part, before)


def _caveat(chat: Chat, number: int, index: int, before: float) -> str:
    """Says so if a call's text may no longer be what its file holds, as of the message `before`."""
    part = chat.message(number).parts[index]
    if not part.call or part.outcome:
        return ""
    if message_ref(number, index) in chat.reverted:
        return "\n[The user undid this edit.]"
    effects = part.call.effects
    for path in effects.writes if effects.written else effects.reads:
        for ref in chat.writers(path, (number, index)):
            if ref.number >= before:
                break
            edit = chat.message(ref.number).parts[ref.part].call
            if ref not in chat.reverted and (not edit or edit.effects.outdates(effects)):
                name = path.rpartition("/")[2]
                return f"\n[This text is old: {name} was edited since, first in {ref}.]"
    return ""


@lru_cache(maxsize=512)
def _quoted(part: Part, excerpt: Excerpt, role: Role) -> str:
    label = f"[{message_ref(excerpt.message, excerpt.part)}, {role}]"
    start, end = excerpt.start, excerpt.end
    if part.call and part.call.effects.written and not part.outcome:
        effects = part.call.effects
        heading = f"[tool: {part.call.name}] put this into {', '.join(effects.writes)}:"
        return _contained(f"{label}\n{heading}\n{fenced(effects.written)}")
    text = part.text[start:end] if part.heading else stretch(part.text, start, end)
    return _contained(f"{label}\n{part.frame(text)}")


def shortened(chat: Chat, number: int, index: int) -> str | None:
    """A part's text after its cuts, or None if none applies."""
    if (number, index) not in chat.folds.cuts or chat.mark(number, index):
        return None
    cuts = [c for c in chat.folds.cuts[number, index] if not (c.copy and chat.is_closed(*c.copy))]
    text = chat.message(number).parts[index].text
    for cut in reversed(cuts):
        text = text[: cut.start] + cut.note + text[cut.end :]
    return text if cuts or (number, index) in chat.folds.arguments else None


def is_superseded(chat: Chat, number: int, index: int) -> bool:
    if (number, index) not in chat.folds.cuts:
        return False
    kind = chat.message(number).parts[index].kind
    is_replaced = any(cut.copy for cut in chat.folds.cuts[number, index])
    return kind == "file" and is_replaced and shortened(chat, number, index) is not None


def _contained(text: str) -> str:
    """Quoted text must not be able to end the record that it stands in."""
    return text.replace(CLOSING, "<\\/earlier_talk>")


class _Assembly:
    def __init__(self, chat: Chat, setup: Setup) -> None:
        self.chat, self.setup = chat, setup
        self.order = verbatim(chat, setup.policy)
        self.in_place = set(self.order)
        # In focus, the message that states a waiting rule may be left out.
        self.rules = [rule for rule in standing_rules(chat) if not rule.waiting or chat.focus]

    def segments(self) -> Iterator[Segment]:
        yield from self._system()
        yield from self._instructions()
        first, *later = self._pages()
        pages = [[*self._notes(), *self._pins(), *self._titles(), *first], *later]
        can_unfold = self.setup.policy.recall and self.setup.can_unfold
        hint = RECALL_HINT if self.setup.tools else UNFOLD_HINT
        opening = OPENING + (hint if can_unfold else "")
        if any(self.chat.message(number).is_step for number in self.chat.folds.digested):
            opening += REREAD_HINT
        for page in filter(None, pages):
            yield self._user(RECORD, "frame", opening, "marks folded text as a record")
            yield from page
            yield self._user(RECORD, "frame", CLOSING, "ends the record")
            yield self._filler("assistant", "Noted.")
            opening = NEXT_OPENING
        yield from self._conversation()

    def _system(self) -> Iterator[Segment]:
        count, system = self.setup.count, self.setup.system
        for tool in self.setup.tools:
            text = encode(tool).decode()
            server = _SERVER.match(tool.name)
            why = f"a tool of the MCP server {server[1]}" if server else "a tool"
            yield Segment(Ref(tool.name), "tools", "system", text, count(text), why)
        if system:
            yield Segment(
                Ref("system"), "system", "system", system, count(system), "the system prompt"
            )
        if facts := self.setup.facts:
            why = "the project's facts, taken once for this chat"
            yield Segment(Ref("project"), "system", "system", facts, count(facts), why)
        if self.setup.asks_notes:
            why = "asks for the hidden lines"
            yield Segment(NOTES, "system", "system", INSTRUCTION, count(INSTRUCTION), why)
        # One sentence may have stated two rules.
        rules = {rule.text: rule for rule in self.rules if rule.kind == "rule"}.values()
        heading = f"{RULES_HEADING}\n"
        if len(rules) > 1:
            heading = f"{RULES_HEADING}\n({LATER_HOLDS})\n"
        for rule in rules:
            text, heading = f"{heading}- {rule.text}", ""
            why = f"you stated it in {message_ref(rule.source)}" if rule.source else "you added it"
            yield Segment(rule_ref(rule.id), "rules", "system", text, count(text), why)

    def _instructions(self) -> Iterator[Segment]:
        """A client's own outlast their messages. Of too many, the first and the latest stay.

        One that was repeated stands where it last did, since it may overrule those between.
        """
        chat, room = self.chat, self.setup.limits.window * INSTRUCTIONS_SHARE
        latest, found = [], []
        for places in chat.messages.instructions.values():
            folded = (p for p in reversed(places) if p[0] not in self.in_place)
            if place := next((p for p in folded if not chat.is_closed(*p)), None):
                latest.append((place, places[0][0] == 1))
        for (number, index), is_first in sorted(latest, reverse=True):
            part = chat.message(number).parts[index]
            room -= part.tokens
            if room >= 0 or is_first:
                ref, why = message_ref(number, index), "the client's own instructions"
                found.append(
                    Segment(ref, "system", "user", part.text, part.tokens, why, is_moved=True)
                )
        return reversed(found)

    def _notes(self) -> Iterator[Segment]:
        for rule in self.rules:
            if rule.kind == "note":
                text = _contained(f"[note]\n{rule.text}")
                yield self._user(rule_ref(rule.id), "pins", text, "a note that you keep")
        folded = (rule for rule in self.rules if rule.wording and rule.reply not in self.in_place)
        keys = (rule.key for rule in folded if self.chat.is_intact((rule.source, rule.reply)))
        if listed := ", ".join(dict.fromkeys(keys)):
            text = _contained(f"[the keys of your rule lines so far] {listed}")
            yield self._user(Ref("keys"), "rules", text, "so that the model can replace a rule")

    def _pins(self) -> Iterator[Segment]:
        marked = {ref.number for ref in self.chat.marks if ref.kind == "m"}
        for number, index, part in self.chat.open_parts(sorted(marked - self.in_place)):
            mark = self.chat.mark(number, index)
            is_wanted = mark == "pinned" or (mark and not self.chat.focus)
            if is_wanted and part.kind != "instruction":
                ref = message_ref(number, index)
                label = f"[{ref}, {self.chat.message(number).role}]\n"
                old = _caveat(self.chat, number, index, math.inf)
                text, tokens = label + _contained(part.frame()) + old, self.setup.count(label + old)
                section: Section = "pins" if mark == "pinned" else "history"
                tokens, why = tokens + part.tokens - part.state_tokens, _WHY_WHOLE[mark]
                yield Segment(
                    ref, section, "user", text, tokens, why, image=part.image, is_moved=True
                )

    @cached_property
    def _digested(self) -> dict[int, list[int]]:
        """Restoring a part of a task leaves its digest as it is, which the user may have edited."""
        chat = self.chat
        if chat.focus or not self.setup.policy.fold:
            return {}
        groups = chat.tasks.group(sorted(chat.folds.digested))
        return {task: own for task, own in groups.items() if not self.in_place.issuperset(own)}

    def _titles(self) -> Iterator[Segment]:
        chat = self.chat
        if chat.focus:
            others = sorted(set(chat.tasks.of_messages) - {chat.focus})[-MOST_TITLES:]
            if titles := titles_text(chat, others, "Other tasks"):
                yield self._user(ARCHIVE, "digests", _contained(titles), "you focused on one task")
        elif self.setup.policy.fold:
            archived = [task for task in chat.folds.titles if task not in self._digested]
            if titles := titles_text(chat, archived, "Archived tasks"):
                yield self._user(ARCHIVE, "digests", _contained(titles), "titles of archived tasks")

    def _pages(self) -> list[list[Segment]]:
        """The tasks in order, and then the working set. Those that folded together share a page."""
        chat, groups, pages, last = self.chat, self._digested, list[list[Segment]](), -1
        for task in sorted(groups):
            if text := digest_text(chat, task, groups[task], self.setup.policy):
                kind = "conclusion" if chat.folds.shown.get(task) == "closed" else "summary"
                why = f"the {kind} of {len(groups[task])} folded messages"
                if last != (last := chat.folds.pages.get(task, 0)):
                    pages.append([])
                pages[-1].append(self._user(task_ref(task), "digests", _contained(text), why))
        pages += [[]] if last else []
        pages[-1] += self._code()
        return pages

    def _code(self) -> Iterator[Segment]:
        chat = self.chat
        if chat.focus:
            return
        why = "in the working set: the model is likely to use it next"
        if kept := list(self._excerpts(chat.folds.kept, "code", why, chat.folds.batched + 1)):
            yield self._user(NO_REF, "frame", KEPT, "sets the working set apart from the digests")
            yield from kept
        spelled = [line for line in chat.folds.names if not chat.is_closed(line.message, line.part)]
        for field, (heading, gap) in _SPELLINGS.items() if self.setup.policy.fold else ():
            if texts := [line.text for line in spelled if line.field == field]:
                text, why = gap.join([heading, *texts]), "so that the model spells them as before"
                yield self._user(Ref(field), "code", _contained(text), why)

    def _excerpts(
        self, found: Iterable[Excerpt], section: Section, why: str, before: int
    ) -> Iterator[Segment]:
        """Later edits than `before` stand in the history, and must not change what is cached."""
        chat = self.chat
        for excerpt in found:
            place = (excerpt.message, excerpt.part)
            # Any mark either withholds the part or already sends it whole.
            is_whole = excerpt.message in self.in_place and shortened(chat, *place) is None
            if not (is_whole or chat.mark(*place) or is_superseded(chat, *place)):
                text, ref = excerpt_text(chat, excerpt, before), message_ref(*place)
                yield Segment(
                    ref, section, "user", text, self.setup.count(text), why, is_moved=True
                )

    def _conversation(self) -> Iterator[Segment]:
        chat, expected = self.chat, {"user"}
        said = [(m, parts) for m in map(chat.message, self.order) if (parts := self._parts(m))]
        left = self._left_behind()
        for position, (message, parts) in enumerate(said, 1):
            if message.role not in expected:
                yield self._stand_in(message)
            while left and left[0].ref.number < message.id and message.role == "assistant":
                yield left.pop(0)
            if message.id in chat.folds.recalls:
                yield from self._recalled(message.id)
            if chat.folds.stale:
                yield from self._stale(message.id)
            if message.id in chat.edited:
                yield from self._edited(message.id)
            if position < len(said) and message.role == "user":
                yield from self._folded_steps(message)
            is_current = position == len(said) and message.role == "user"
            for index, part in parts:
                yield self._part(message, index, part, is_current)
            expected = {"assistant"} if message.role == "user" else {"user"}
            if any(part.call for _, part in parts):
                expected.add("assistant")
        if said and said[-1][0].awaits_reply and "assistant" not in expected:
            yield self._filler("user", CONTINUE)  # all the calls of the last step are closed
        elif left and "assistant" not in expected:
            yield self._filler("user", f"[{message_ref(left[-1].ref.number)} omitted]")
        yield from left
        if said and said[-1][0].awaits_reply:  # as on a retry
            yield from self._stale(chat.messages.next_id)
            yield from self._edited(chat.messages.next_id)

    def _left_behind(self) -> list[Segment]:
        """A client's instructions beside closed messages. They wait for the user's next turn."""
        chat, why = self.chat, "the client's own instructions"
        numbers = {n for places in chat.messages.instructions.values() for n, _ in places}
        closed = filter(chat.is_closed, sorted(numbers & self.in_place) if chat.marks else ())
        return [
            Segment(message_ref(n, i), "history", "user", p.text, p.tokens, why, is_moved=True)
            for n, i, p in chat.open_parts(closed)
            if p.kind == "instruction"
        ]

    def _edited(self, number: int) -> Iterator[Segment]:
        for event in self.chat.edited.get(number, ()):
            if not self.chat.is_closed(event.source.number, event.source.part):
                yield self._user(NO_REF, "frame", event.note, "you changed this file")

    def _folded_steps(self, request: Message) -> Iterator[Segment]:
        """The record stands before the request, so the model may take its steps for older work."""
        if request.steers or self._is_followed(request.id):
            return
        replies = self.chat.messages.exchange_of(request.id).replies
        gone = [reply.id for reply in replies if reply.is_step and reply.id not in self.in_place]
        if gone and any(reply.id in self.in_place for reply in replies):
            text = FOLDED_STEPS.format(f"among {message_ranges([gone[0], gone[-1]], gone[-1])}")
            yield self._user(RECALL, "frame", text, "says that some of the run's steps are folded")

    def _is_followed(self, number: int) -> bool:
        """Whether all that came after a message stands in its place."""
        return self.order[-1] - number == len(self.order) - 1 - bisect_left(self.order, number)

    def _parts(self, message: Message) -> list[tuple[int, Part]]:
        return [
            (index, part)
            for index, part in enumerate(message.parts)
            if (part.name or part.call or part.text.strip())
            and not self.chat.is_closed(message.id, index)
            and not (part.kind == "instruction" and self.chat.is_closed(message.id))
        ]

    def _part(self, message: Message, index: int, part: Part, is_current: bool) -> Segment:
        ref, mark = message_ref(message.id, index), self.chat.mark(message.id, index)
        short = shortened(self.chat, message.id, index)
        section: Section = "message" if is_current else "pins" if mark == "pinned" else "history"
        why = "your message" if is_current else _WHY_WHOLE.get(mark, "not folded")
        if short is not None and (self.setup.policy.remove_repeats or self.setup.policy.fold):
            arguments = self.chat.folds.arguments.get((message.id, index))
            call = replace(part.call, arguments=arguments) if part.call and arguments else part.call
            call = replace(call, media_tokens=0) if call and short != part.text else call
            part = replace(part, text=short, call=call)
            part = replace(part, tokens=part.size(self.setup.count))
            section, why = "history", "shortened: outside the working set, a repeat, or too large"
        elif part.call and not (is_current or self._is_followed(message.id)):
            old = _caveat(
                self.chat, message.id, index, self.chat.folds.batched + 1 if not mark else math.inf
            )
            part = replace(part, text=part.text + old, tokens=part.tokens + len(old) // 3)
        text = part.text if part.call else part.frame()
        carried = part.call, part.image, part.opaque
        return Segment(ref, section, message.role, text, part.tokens, why, *carried)

    def _recalled(self, number: int) -> Iterator[Segment]:
        for recall in self.chat.folds.recalls[number]:
            excerpts = recall.excerpts if recall.asked or not self.chat.focus else ()
            if found := list(self._excerpts(excerpts, "recalled", recall.reason, number)):
                opening = "<earlier_talk>\nOriginal text from earlier in this chat, as background:"
                yield self._user(RECALL, "frame", opening, "marks recalled text as a record")
                yield from found
                yield self._user(RECALL, "frame", CLOSING, "ends the recalled text")
            if recall.note and self.chat.is_intact(recall.sources):
                yield self._user(RECALL, "frame", recall.note, recall.reason)

    def _stale(self, number: int) -> Iterator[Segment]:
        for place, note in self.chat.folds.stale.items():
            if note.at == number and not self.chat.is_closed(*place):
                part = self.chat.message(note.message).parts[note.part]
                name, how = (
                    (part.seen.path, "you saw it") if part.seen else (part.name, "it was attached")
                )
                since = "was removed or became unreadable" if note.gone else "changed on disk"
                text = f"[{name} {since} after {how}, so that copy is stale]"
                yield self._user(Ref("stale"), "frame", text, "says that a file has changed")

    def _stand_in(self, following: Message) -> Segment:
        role: Role = "user" if following.role == "assistant" else "assistant"
        number = following.id - 1
        while number and self.chat.is_closed(number) and self.chat.message(number).role != role:
            number -= 1
        if not number or self.chat.message(number).role != role:
            return self._filler(role, NO_REPLY if role == "assistant" else CONTINUE)
        return self._filler(role, f"[{message_ref(number)} omitted]")

    def _filler(self, role: Role, text: str) -> Segment:
        return Segment(NO_REF, "frame", role, text, self.setup.count(text), "roles must alternate")

    def _user(self, ref: Ref, section: Section, text: str, why: str) -> Segment:
        return Segment(ref, section, "user", text, self.setup.count(text), why)
