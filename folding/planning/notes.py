"""Filing an exchange by its reply's hidden lines: its task, its note, and the rules that it set.

The title is the key. A known one is a return, a new one opens a task, and `done` closes it. What
the user has arranged by hand wins.
"""

from collections.abc import Iterator

from ..log.chat import Chat
from ..log.events import (
    Action,
    Event,
    Kind,
    Message,
    Moved,
    Noted,
    Renamed,
    Rule,
    Settled,
    Switched,
    Writer,
)
from ..log.ids import message_ref, rule_ref, task_ref
from ..log.messages import Exchange
from ..log.tasks import title_key
from ..policy import Policy
from ..tagging import is_continuation, may_replace, may_withdraw, rule_words, sets_something
from ..text.hidden import Hidden, RuleLine, TaskLine, read_hidden
from ..text.terms import terms

_WHO = {"model": "the model", "helper": "the helper model"}


def file_reply(chat: Chat, policy: Policy) -> list[Action]:
    """What to record once the chat's last message, a reply, has ended."""
    reply = chat.messages[-1]
    if reply.awaits_reply or not reply.hidden:
        return []
    return file_exchange(chat, reply.id, read_hidden(reply.text), policy, "model")


def file_exchange(
    chat: Chat, reply: int, lines: Hidden, policy: Policy, by: Writer
) -> list[Action]:
    exchange, actions = chat.messages.exchange_of(reply), list[Action]()
    if exchange.request.role != "user":
        return []
    if (line := lines.task) and (policy.tasks or policy.notes):
        if policy.tasks:
            actions += _placing(chat, exchange, reply, line, by)
        note = Noted(reply, exchange.request.id, line.title, line.note, line.done, by == "helper")
        actions.append(Action((note,), by=by))
    if policy.rules:
        actions += _rule_changes(chat, exchange.request, reply, lines.rules, by)
    return actions


def _placing(
    chat: Chat, exchange: Exchange, reply: int, line: TaskLine, by: Writer
) -> Iterator[Action]:
    tasks, request = chat.tasks, exchange.request
    here = tasks[chat.task_of(request.id)]
    sources = (request.id, reply)
    # The user may have chosen another task while the reply was arriving.
    is_latest = exchange.numbers[-1] == len(chat.messages)
    is_current = is_latest and tasks.current == here.id and not tasks.chosen
    target = here.id if request.id in tasks.placed else _task_called(chat, line.title, here.id)
    if target in (here.id, 0) and _awaits_title(chat, exchange, here.id):
        target = here.id
        yield Action((Renamed(here.id, line.title, sources),), by=by)
    elif target != here.id:
        kind: Kind = "return" if target and is_current else "file" if target else "open"
        target = target or tasks.free_id()
        events: list[Event] = []
        if kind == "open":
            events += [
                Switched(target, line.title, request.id),
                Renamed(target, line.title, sources),
            ]
            if not is_current:
                current = tasks[tasks.current]
                events += [
                    Switched(current.id, chosen=tasks.chosen),
                    Settled(current.id, current.state),
                ]
        elif is_current:
            events.append(tasks[target].resumed())
        first = _start_of_work(chat, request.id)
        events.append(Moved(tuple(range(first, exchange.numbers.stop)), target))
        if _was_done(chat, here.id, first):
            events.append(Settled(here.id, "closed"))  # only a guess had opened it again
        why = f"{_WHO[by]} filed it there"
        yield Action(tuple(events), kind, why, message_ref(request.id), (task_ref(target),), by=by)
    if is_current or (target != tasks.current and not _has_later(chat, target, reply)):
        was_closed = target == here.id and here.state == "closed"
        yield from _settling(target, line.done, was_closed, is_current, request, by)


def _settling(
    task: int, done: bool, was_closed: bool, is_current: bool, request: Message, by: Writer
) -> Iterator[Action]:
    if was_closed and is_current and request.stage != "conclusion":
        # If it is closed again, its cool-down starts anew.
        again = [Settled(task, "closed")] if done else []
        yield Action((Settled(task, "active"), *again), by=by)
    elif done and not was_closed:
        why = f"{_WHO[by]} marked it done"
        yield Action((Settled(task, "closed"),), "close", why, task_ref(task), by=by)


def _start_of_work(chat: Chat, request: int) -> int:
    """A run that was stopped has no line of its own, so it goes with the "go on" after it."""
    while request > 1 and is_continuation(chat.message(request).text):
        first, last = chat.messages.exchange_of(request - 1).request.id, chat.message(request - 1)
        is_stopped = last.awaits_reply or (last.cut and not last.hidden)
        is_free = first not in chat.tasks.placed and chat.task_of(first) == chat.task_of(request)
        if not (is_stopped and is_free):
            break
        request = first
    return request


def _was_done(chat: Chat, task: int, request: int) -> bool:
    """Whether the task ended with the reply before this request."""
    note = chat.folds.notes.get(request - 1)
    return bool(note and note.done) and chat.task_of(request - 1) == task


def _has_later(chat: Chat, task: int, reply: int) -> bool:
    return task in chat.tasks.of_messages[reply:]


def _task_called(chat: Chat, title: str, here: int) -> int:
    """The task that a title means, or 0. A title follows its messages through moves and renames."""
    key = title_key(title)
    latest = chat.folds.titled.get(key)
    holder = chat.task_of(latest) if latest else 0
    if holder == here or title_key(chat.tasks[here].title) == key:
        return here
    named = (task.id for task in reversed(chat.tasks.values()) if title_key(task.title) == key)
    return next((task for task in named if task in chat.tasks.of_messages), holder)


def _awaits_title(chat: Chat, exchange: Exchange, task: int) -> bool:
    """Whether the task's title is only a guess. Then a title that is new means no new task."""
    found = chat.tasks[task]
    if found.title and not found.sources:
        return False  # the user's own
    # After a retry, the title is still that of the reply that was set aside.
    return found.sources[:1] == (exchange.request.id,) or len(found.sources) < 2


def _rule_changes(
    chat: Chat, request: Message, reply: int, lines: tuple[RuleLine, ...], by: Writer
) -> Iterator[Action]:
    """A line only points at the request: a rule's text is always the user's own.

    So is the wish to end one. A rule holds, whatever the line says, unless the request is about it.
    """
    ref, number = message_ref(request.id), chat.rules.last_id
    guessed = [rule for rule in chat.rules.values() if rule.source == request.id]
    earlier = [rule for rule in chat.rules.values() if 0 < rule.source < request.id]
    for line in {line.key: line for line in lines}.values():
        known = [rule for rule in earlier if rule.key == line.key]
        if not line.wording:
            subject = set(terms(line.key))
            known = known or [rule for rule in earlier if subject & set(terms(rule.text))][-1:]
            if not any(may_withdraw(request.text, _about(r), r == earlier[-1]) for r in known):
                continue
            # The words that withdrew it may have been guessed to be a rule themselves.
            overruled = [rule for rule in guessed if may_withdraw(rule.text, known[-1].text, True)]
            events = tuple(Rule(rule.id, "") for rule in (*overruled, *known))
            why = f"{_WHO[by]} says that you withdrew it"
            yield Action(events, "withdraw", why, ref, (rule_ref(known[-1].id),), by=by)
        elif text := rule_words(request.text, f"{line.key} {line.wording}"):
            overruled = [rule for rule in guessed if rule.text in text]
            if known and not _may_replace(chat, request, text, known[-1]):
                if overruled or not sets_something(text):
                    continue
                known, line = [], RuleLine("", "")  # it stands beside the other
            number += 1
            # It takes the place of a guess that is at the front already, so the cache holds.
            waiting = all(rule.waiting for rule in (*known, *overruled))
            rule = Rule(number, text, "rule", request.id, line.key, waiting, line.wording, reply)
            kind: Kind = "replace_rule" if known else "add_rule"
            ids = (rule_ref(number), *(rule_ref(old.id) for old in known[-1:]))
            if overruled:  # apart, or undoing the rule would bring back the guess of it
                yield Action(tuple(Rule(each.id, "") for each in overruled), by=by)
            yield Action((rule,), kind, text, ref, ids, by=by)
        else:
            continue
        guessed = [rule for rule in guessed if rule not in overruled]


def _may_replace(chat: Chat, request: Message, words: str, rule: Rule) -> bool:
    is_just_stated = chat.messages.exchange_of(request.id - 1).request.id == rule.source
    return may_replace(words, rule.text, is_just_stated) or may_replace(words, rule.key, False)


def _about(rule: Rule) -> str:
    return f"{rule.text}\n{rule.key}"
