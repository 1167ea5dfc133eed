"""What the user can do to a chat by hand. Each function returns the action to record."""

import operator
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from ..budget import Budget
from ..log.chat import Chat
from ..log.events import (
    Action,
    Configured,
    Dropped,
    Event,
    Folded,
    Kind,
    Marked,
    Message,
    Moved,
    Renamed,
    Rule,
    Settled,
    Switched,
    Undone,
    Written,
)
from ..log.ids import NO_REF, Ref, message_ref, rule_ref, task_ref
from ..log.messages import Draft
from ..prompt.assembly import Setup, assemble, verbatim
from ..prompt.segments import Prompt

NO_GAIN = "folding it would make the request larger"
_BROUGHT_BACK = ("restored", "held")
_FRAME = 20  # tokens
_KINDS = {"m": "a message id such as m3", "t": "a task id such as t1", "r": "a rule id such as r1"}


class Refused(ValueError):
    """The request makes no sense for this chat; the text says why."""


class NothingToFold(Refused):
    """No fault of the user's: the request is as small as a batch can make it."""


def parse(chat: Chat, typed: str, kinds: str) -> Ref:
    """The plain form of an id that exists and is of one of these kinds."""
    ref = Ref(typed.lower())
    if not ref.kind or ref.kind not in kinds:
        raise Refused(f"Give {' or '.join(_KINDS[kind] for kind in kinds)}.")
    if not chat.has(ref):
        raise Refused(f"There is no {ref} in this chat.")
    if ref.kind == "m":
        return message_ref(ref.number, ref.part)
    return task_ref(ref.number) if ref.kind == "t" else rule_ref(ref.number)


def applied(chat: Chat, action: Action) -> Chat:
    """A copy of the chat, with the action recorded."""
    after = chat.copy()
    after.record(action)
    return after


def missed(chat: Chat, after: Chat, setup: Setup, cached: Prompt) -> int:
    """The tokens that a change of the chat takes out of the cache, as the model counts them."""
    old, new = assemble(chat, setup), assemble(after, setup)
    left = old.shared(cached) - max(0, old.tokens - new.tokens)
    return round(max(0, left - new.shared(cached)) * setup.limits.ratio)


def pin(chat: Chat, typed: str) -> Action:
    refs = _with_subtasks(chat, typed)
    return _by_user("pin", refs[0], [Marked(refs, "pinned")])


def restore(chat: Chat, typed: str) -> Action:
    refs = _with_subtasks(chat, typed)
    return _by_user("restore", refs[0], [Marked(refs, "restored")])


def within_room(chat: Chat, restoring: Action, setup: Setup) -> Action:
    """A restore as it is, or else the newest of its messages that fit, with a reason that says so.

    Other text may fold to make room, as it would have in time, but none of it is pushed out.
    """
    before, after = assemble(chat, setup), applied(chat, restoring)
    budget = Budget.of(setup.policy, setup.limits, before.fixed)
    sent = [s for s in before.segments if s.ref.kind == "m" and s.section in ("history", "pins")]
    held = sum(s.tokens for s in sent if chat.mark(s.ref.number, s.ref.part) in _BROUGHT_BACK)
    room = max(0, budget.trigger - held - min(before.tokens - before.fixed - held, budget.target))
    needed, ref = assemble(after, setup).tokens - before.tokens, restoring.ref
    if needed <= room or chat.marks.get(ref) == "closed":
        return restoring
    ratio = setup.limits.ratio
    sizes = f"{ref} needs {needed * ratio:,.0f} tokens, and there is room for {room * ratio:,.0f}"
    tasks = (each.number for each in _with_subtasks(chat, ref) if each.kind == "t")
    members, chosen = [n for n in chat.tasks.members(*tasks) if not chat.mark(n)], []
    for number in reversed(members):
        # Each may need a stand-in before it, for the roles to alternate.
        if (size := chat.messages.sizes[number] + _FRAME) <= room:
            chosen.append(message_ref(number))
            room -= size
    if not chosen:
        raise Refused(f"{sizes}. Ask about it instead: the passages that match come back.")
    # Held, so that closing the task folds them again.
    why = f"{sizes}, so {len(chosen)} of its {len(members)} messages come back, newest first"
    return _by_user("restore", ref, [Marked(tuple(reversed(chosen)), "held")], reason=why)


def unpin(chat: Chat, typed: str) -> Action:
    refs = _with_subtasks(chat, typed)
    if not (pinned := tuple(ref for ref in refs if chat.marks.get(ref) == "pinned")):
        raise Refused(f"{refs[0]} has no pin of its own.")
    return _by_user("unpin", refs[0], [Marked(pinned, "")])


def close(chat: Chat, typed: str, setup: Setup, draft: Draft | None = None) -> Action:
    """`draft` is the message that the next request will end with, if one is being written."""
    ref = parse(chat, typed, "mtr")
    if ref.kind == "r":
        revoked = chat.rules.with_older(chat.rules[ref.number])
        return _by_user("revoke", ref, (Rule(number, "") for number in revoked))
    if ref.kind == "m":
        parts = (each for each in chat.marks if each.number == ref.number and each.part)
        inner = () if ref.part else tuple(parts)
        return _by_user("close", ref, [Marked(inner, ""), Marked((ref,), "closed")])
    return _close_tasks(chat, _with_subtasks(chat, ref), setup, draft)


def _close_tasks(chat: Chat, tasks: Sequence[Ref], setup: Setup, draft: Draft | None) -> Action:
    """Does as much as it can without making the next request larger, with the draft or without.

    A digest, the record's frame and the rules that a fold promotes can outweigh a small task. So
    can the digest that comes back when a restore is lifted.
    """
    from .planner import plan  # slow to import, and the first paint needs this module

    def sizes(state: Chat) -> Iterator[int]:
        yield assemble(state, setup).tokens
        if draft:
            yield plan(state, draft, setup).prompt.tokens

    events = [event for task in tasks for event in _close_task(chat, task.number, setup)]
    unfolded = [event for event in events if not isinstance(event, Folded)]
    before, ref = list(sizes(chat)), tasks[0]
    for action in (
        _by_user("fold", ref, events, reason="you closed it"),
        _by_user("close", ref, unfolded, reason=NO_GAIN),
    ):
        if all(map(operator.le, sizes(applied(chat, action)), before)):
            return action
    return _by_user("close", ref, (e for e in events if isinstance(e, Settled)), reason=NO_GAIN)


def _close_task(chat: Chat, task: int, setup: Setup) -> Iterable[Event]:
    from ..selection.render import fold  # slow to import, and the first paint needs this module

    members = chat.tasks.members(task)
    held = [ref for ref in map(message_ref, members) if chat.marks.get(ref) == "held"]
    yield from (Marked((task_ref(task), *held), ""), Settled(task, "closed"))
    if chat.tasks[task].state != "archived" or not chat.folds.live.keys().isdisjoint(members):
        unfolded = [number for number in members if number not in chat.folds.digested]
        yield fold(chat, task, unfolded, setup, "closed")


def fold_now(chat: Chat, setup: Setup) -> Action:
    from .planner import asked_batch  # slow to import, and the first paint needs this module

    if not setup.policy.fold:
        raise Refused("Folding is off in this chat. /preset and /mode turn it on.")
    if chat.focus:
        raise Refused(f"Nothing folds while {task_ref(chat.focus)} is in focus. Try /focus off.")
    if not (action := asked_batch(chat, setup)):
        raise NothingToFold("Nothing to fold: what is left is recent, short, pinned or in use.")
    return action


def new_task(chat: Chat, name: str = "", *, subtask: bool = False) -> Action:
    current = chat.tasks.get(chat.tasks.current)
    parent = (current.parent or current.id) if subtask and current else 0
    ref = task_ref(chat.tasks.last_id + 1)
    return _by_user(
        "open", ref, [Switched(ref.number, name, 0, parent, chosen=True), *_unfocused(chat)], ref
    )


def switch(chat: Chat, typed: str) -> Action:
    ref = parse(chat, typed, "t")
    return _by_user("switch", ref, [chat.tasks[ref.number].resumed(chosen=True), *_unfocused(chat)])


def focus(chat: Chat, typed: str) -> Action:
    """Sends rules, pins and one task, and of the others only their titles. "off" ends that."""
    if typed.lower() == "off":
        if not chat.focus:
            raise Refused("No task is in focus.")
        return _by_user("unfocus", task_ref(chat.focus), _unfocused(chat))
    ref = parse(chat, typed, "t")
    _refuse_gone(chat, ref)
    return _by_user("focus", ref, [chat.tasks[ref.number].resumed(), Configured("focus", str(ref))])


def _unfocused(chat: Chat) -> list[Event]:
    return [Configured("focus", None)] if "focus" in chat.settings else []


def rename(chat: Chat, typed: str, name: str) -> Action:
    ref = parse(chat, typed, "t")
    _refuse_gone(chat, ref)
    if not name.strip():
        raise Refused(f"Give the new title: /rename {ref} TITLE")
    return _by_user("rename", ref, [Renamed(ref.number, " ".join(name.split()))])


def move(chat: Chat, typed: str, to: str) -> Action:
    """A request and its reply move together."""
    number, task = parse(chat, typed, "m").number, parse(chat, to, "t")
    moved = Moved(tuple(chat.messages.exchange_of(number).numbers), task.number)
    return _by_user("move", message_ref(number), [moved], task)


def merge(chat: Chat, typed: str, into: str) -> Action:
    gone, kept = parse(chat, typed, "t"), parse(chat, into, "t")
    if gone == kept:
        raise Refused("Name two different tasks: /merge t2 t1")
    _refuse_gone(chat, gone)
    events: list[Event] = [Moved(tuple(chat.tasks.members(gone.number)), kept.number)]
    if (mark := chat.marks.get(gone)) and chat.marks.get(kept) != "pinned":
        events += [Marked((gone,), ""), Marked((kept,), mark)]
    if gone.number == chat.tasks.current:
        events.append(chat.tasks[kept.number].resumed())
    return _by_user("merge", kept, events, gone)


def split(chat: Chat, typed: str) -> Action:
    """The rest of a task, from this message's exchange on, becomes a new one."""
    from ..tagging import title

    first = chat.messages.exchange_of(parse(chat, typed, "m").number).request
    old, new = task_ref(chat.task_of(first.id)), task_ref(chat.tasks.last_id + 1)
    members = chat.tasks.members(old.number)
    if first.id == members[0]:
        raise Refused(f"{message_ref(first.id)} already starts {old}. Split at a later message.")
    events: list[Event] = [
        Switched(new.number, title(first.text), first.id),
        Moved(tuple(n for n in members if n >= first.id), new.number),
    ]
    if mark := chat.marks.get(old):
        events.append(Marked((new,), mark))
    if old.number != chat.tasks.current:
        current, chosen = chat.tasks[chat.tasks.current], chat.tasks.chosen
        events += [Switched(current.id, chosen=chosen), Settled(current.id, current.state)]
    return _by_user("split", new, events, old)


def digested(chat: Chat, task: int) -> list[int]:
    return sorted(number for number in chat.folds.digested if chat.task_of(number) == task)


def edit_digest(chat: Chat, typed: str, text: str) -> Action:
    ref = parse(chat, typed, "t")
    _refuse_gone(chat, ref)
    sources = tuple((n, index) for n, index, _ in chat.open_parts(digested(chat, ref.number)))
    if not sources:
        if chat.tasks[ref.number].state == "closed":
            raise Refused(f"{ref} has no digest: it is still sent whole.")
        raise Refused(f"{ref} has no digest. Close it first: /close {ref}")
    return _by_user("edit_digest", ref, [Written(sources, text.strip())])


def add_rule(chat: Chat, text: str, *, note: bool = False) -> Action:
    if not text.strip():
        raise Refused(f"Give its text: /{'note' if note else 'rule'} TEXT")
    ref = rule_ref(chat.rules.last_id + 1)
    rule = Rule(ref.number, text.strip(), "note" if note else "rule")
    return _by_user("add_note" if note else "add_rule", ref, [rule], ref)


def edit_rule(chat: Chat, typed: str, text: str) -> Action:
    ref = parse(chat, typed, "r")
    edited = replace(chat.rules[ref.number], text=text.strip(), waiting=False)
    return _by_user("edit_rule", ref, [edited])


def configure(name: str, value: str | None) -> Action:
    if value is None:
        return _by_user("reset", NO_REF, [Configured(name, None)], name)
    return _by_user("set", NO_REF, [Configured(name, value)], name, " ".join(value.split())[:40])


def last_request(chat: Chat) -> Message:
    """The message that a reply would answer. Refuses if there is none to send."""
    if not (last := next(chat.messages.exchanges(), None)):
        raise Refused("There is nothing to retry yet.")
    if chat.is_closed(last.request.id):
        ref = message_ref(last.request.id)
        raise Refused(f"{ref} is closed, so nothing was sent. To ask it: /restore {ref}, /retry")
    return last.request


def retry(chat: Chat, setup: Setup) -> Action | None:
    """Sets the last reply aside, and makes sure that its request can be sent.

    Steps stay: what they did is done, and a model that did not know would do it again.
    """
    asked, replies = chat.messages.exchange_of(last_request(chat).id)
    ref, events = message_ref(asked.id), []
    answers = (reply for reply in replies if not reply.awaits_reply)
    if standing := tuple(message_ref(m.id) for m in answers if not chat.is_closed(m.id)):
        events.append(Marked(standing, "closed"))
    if asked.id not in verbatim(chat, setup.policy):
        events.append(Marked((ref,), "held"))
    return _by_user("retry", ref, events, reason="you asked for another reply") if events else None


def undo(chat: Chat, number: int | None = None) -> Action:
    """Reverses one decision, by default the latest. An automatic fold then stays undone."""
    if number is None:
        number = next((n for n in reversed(range(len(chat.log))) if can_undo(chat, n)), -1)
    if not (0 <= number < len(chat.log) and chat.log[number].is_decision) or number in chat.undone:
        raise Refused("There is nothing to undo.")
    action = chat.log[number]
    events: list[Event] = [Undone(number)]
    if action.by == "engine" and (taken := _taken_from_view(chat, number)):
        events.append(Marked(tuple(message_ref(n) for n in taken if not chat.mark(n)), "held"))
    return _by_user("undo", action.ref, events)


def can_undo(chat: Chat, number: int) -> bool:
    action = chat.log[number]
    is_undo = action.undoes is not None or action.kind == "undo_edit"
    stands = number not in chat.undone and not is_undo
    return stands and action.is_decision and bool(action.events) and not is_spent(chat, action)


def is_spent(chat: Chat, action: Action) -> bool:
    """Whether it set a rule that has gone since, such as a guess that a rule line overruled."""
    rules = (event for event in action.events if isinstance(event, Rule) and event.text)
    return any(rule.id not in chat.rules for rule in rules)


def _taken_from_view(chat: Chat, number: int) -> list[int]:
    """The messages that were verbatim before an action, and not after it."""
    events = chat.log[number].events
    taken = {n for e in events if isinstance(e, Folded | Dropped) for n in e.messages}
    if not taken:
        return []
    without = Chat([*chat.log, Action((Undone(number),))])
    folded = {n for e in events if isinstance(e, Folded) for n in e.messages}
    return sorted(folded | (taken & without.folds.live.keys()))


def _with_subtasks(chat: Chat, typed: str) -> tuple[Ref, ...]:
    ref = parse(chat, typed, "mt")
    if ref.kind == "m":
        return (ref,)
    subtasks = [task_ref(task.id) for task in chat.tasks.values() if task.parent == ref.number]
    if not subtasks:
        _refuse_gone(chat, ref)
    return (ref, *subtasks)


def _refuse_gone(chat: Chat, task: Ref) -> None:
    """A task that lost its messages keeps its id, but is listed nowhere."""
    if task.number != chat.tasks.current and task.number not in chat.tasks.of_messages:
        raise Refused(f"There is no {task} in this chat any more: it has no messages.")


def _by_user(
    kind: Kind, ref: Ref, events: Iterable[Event], *about: str, reason: str = "by hand"
) -> Action:
    return Action(tuple(events), kind, reason, ref, about, by="user")
