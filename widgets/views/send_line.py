"""What sending the draft will do, what is waiting to fold, and what a turn did to the rules."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING

from foldchat.folding.log.chat import Chat
from foldchat.folding.log.events import Change
from foldchat.folding.log.ids import message_ref, task_ref
from foldchat.folding.planning.freshness import stale
from foldchat.folding.planning.manual import is_spent
from foldchat.folding.policy import Policy

from ..controls.spans import Span, Spans
from ..plain.decisions import done, planned
from ..plain.steps import cut_role
from ..plain.text import one_line
from ..transcript.wrapping import shorten
from .labels import DOT, signed

if TYPE_CHECKING:
    from foldchat.folding.planning.planner import Plan

_MOST_NAMED, _LONGEST_NAME = 3, 44
_WORTH_A_WORD = 200  # tokens: a smaller task gains little or nothing from a fold
_ON_RULES = ("add_rule", "replace_rule", "withdraw")


def on_send(chat: Chat, plan: "Plan", commands: Sequence[str]) -> Spans:
    effects = [*_attachments(plan, commands), *_decisions(chat, plan)]
    if len(plan.after.messages) == len(chat.messages):
        effects.insert(0, ((f"asks again for a reply to {message_ref(len(chat.messages))}", ""),))
    if not effects:
        continues = f"continues {task_ref(plan.after.tasks.current)}"
        effects = [((continues if chat.tasks.current else f"opens {task_ref(1)}", ""),)]
    spans: list[Span] = [("on send: ", "muted")]
    for effect in effects:
        spans += [*effect, DOT]
    return tuple(spans[:-1])


def runs_alone(commands: Sequence[str]) -> Spans:
    named = shorten(((one_line("; ".join(commands)), "bold warning"),), _LONGEST_NAME)
    return (("on send: ", "muted"), ("runs ", "warning"), *named, DOT, ("calls no model", "muted"))


def on_disk(plan: "Plan", changes: Sequence[Change], key: str, *, is_idle: bool) -> Spans:
    """The attached files that have changed. Beside a draft, `on_send` names what is decided."""
    chat, spans = plan.after, list[Span]()
    for action in plan.actions if is_idle else ():
        if action.kind == "refresh":
            spans += [("on send: ", "muted"), (planned(action), ""), DOT]
    outdated = stale(chat, changes, plan.prompt)
    marks_now = not is_idle and any(action.kind == "stale" for action in plan.actions)
    for change in [] if marks_now else outdated[:_MOST_NAMED]:
        name = one_line(chat.message(change.message).parts[change.part].name)
        state = "is stale" if change.now else "is gone or unreadable"
        secret = ", and may now hold a secret" if change.secret else ""
        spans += [(f"{name} {state}{secret}", "warning"), DOT]
    if len(outdated) > _MOST_NAMED and not marks_now:
        spans += [(f"{len(outdated) - _MOST_NAMED} more", "warning"), DOT]
    if any(change.now for change in outdated):
        spans += [(f"{key} refreshes", "primary @refresh"), DOT]
    return tuple(spans[:-1])


def waiting(chat: Chat, policy: Policy) -> Spans:
    """Why tasks that the user has left are still sent whole."""
    last = chat.messages[-1] if chat.messages else None
    if last and (last.role == "user" or last.cut == "broken") and not chat.is_closed(last.id):
        problem = "has no reply" if last.role == "user" else "broke off"
        return ((f"{message_ref(last.id)} {problem}. ", "warning"), ("/retry", "primary @retry"))
    if last and last.is_step and not chat.is_closed(last.id):
        said = f"The run stopped at {message_ref(last.id)}. Say what to do next, or "
        return ((said, "muted"), ("/retry", "primary @retry"), (" to go on", "muted"))
    if chat.focus:
        alone = f"Only {task_ref(chat.focus)} is sent, with rules, pins and the other titles. "
        return ((alone, "muted"), ("/focus off", "primary @focus"))
    if not (policy.fold and policy.fold_others and policy.tasks):
        return ()
    left = []
    for number, members in chat.tasks.group(n for n in chat.folds.live if not chat.mark(n)).items():
        task = chat.tasks[number]
        least = _WORTH_A_WORD if task.state == "closed" else 1
        if task.state != "active" and sum(chat.messages.sizes[n] for n in members) >= least:
            left.append(task_ref(number))
    if not left:
        return ()
    named = ", ".join(left) if len(left) <= _MOST_NAMED else f"{len(left)} tasks"
    said = f"{named} will fold once that pays"
    return ((said, "muted"), DOT, ("/fold", "primary @fold"), (" folds now", "muted"))


def steps_so_far(chat: Chat) -> int:
    return len(list(takewhile(lambda message: message.is_step, reversed(chat.messages))))


def rule_changes(chat: Chat, since: int) -> Spans:
    """What a turn did to the rules, from this action of the log on, and how to take it back."""
    decisions = [
        action
        for number, action in enumerate(chat.log[since:], since)
        if action.is_decision and number not in chat.undone and not is_spent(chat, action)
    ]
    changes = [action for action in decisions if action.kind in _ON_RULES and action.by != "user"]
    if not changes:
        return ()
    spans: list[Span] = [("§ ", "warning")]
    for action in changes:
        said = "" if action.kind == "withdraw" else f": {one_line(action.reason)}"
        spans += [(done(action).capitalize(), "bold"), *shorten(((said, "soft"),), 60), DOT]
    if decisions[-1] is changes[-1]:
        return (*spans, ("/undo", "primary @undo"), (" takes it back", "muted"))
    return (*spans, ("the fold log can undo it", "muted"))


def _attachments(plan: "Plan", commands: Sequence[str]) -> Iterator[Spans]:
    parts = plan.after.messages[-1].parts[1:]
    for part in parts[:_MOST_NAMED]:
        name = shorten(((one_line(part.name), f"primary {cut_role(part)}"),), _LONGEST_NAME)
        yield (*name, (f" (+{part.tokens:,})", "muted"))
    if rest := parts[_MOST_NAMED:]:
        yield ((f"{len(rest)} more (+{sum(part.tokens for part in rest):,})", "muted"),)
    for command in commands:
        yield (("runs ", "warning"), (one_line(command), "bold warning"))


def _decisions(chat: Chat, plan: "Plan") -> Iterator[Spans]:
    for action in plan.actions:
        if action.is_decision:
            change, tone = signed(action.change)
            yield ((planned(action), ""), (f" ({change})" if change else "", tone))
    left = plan.after.tasks.get(chat.tasks.current)
    if left and left.state == "suspended":
        yield ((f"suspends {task_ref(left.id)}", ""),)
