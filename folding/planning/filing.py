"""Filing a new message before it is sent: a first guess at its task and its rules.

The reply's hidden lines may correct both; see notes.py.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile

from msgspec.structs import replace

from ..log.chat import Chat
from ..log.events import (
    Action,
    Event,
    Kind,
    Message,
    Recalled,
    Renamed,
    Rule,
    Settled,
    Stage,
    Switched,
)
from ..log.ids import message_ref, rule_ref, task_ref
from ..log.messages import Draft
from ..policy import Policy
from ..prompt.assembly import Setup
from ..prompt.digests import sent_title, standing_rules
from ..selection.repeats import supersede
from ..selection.search import likeliest_messages, term_weights
from ..tagging import (
    PastTurn,
    Tag,
    find_rules,
    is_filler,
    is_stand_in,
    refers_back,
    tag,
    title,
    withdrawn,
)

COMPARED_EXCHANGES = 12
REMEMBERED_EXCHANGES = 120  # for a message that refers back
_ARRANGING: set[Kind] = {"open", "switch", "rename", "move", "merge", "split", "focus"}


@dataclass(frozen=True)
class Filing:
    actions: tuple[Action, ...]
    returned: str = ""  # the reason, if the user went back to a task in so many words


def file_draft(chat: Chat, draft: Draft, setup: Setup) -> Filing:
    policy, message = setup.policy, draft.message(chat.messages.next_id, "user")
    model_files = setup.asks_notes and len(chat.messages) in chat.folds.notes
    found = Tag("stay") if draft.steers else _tag(chat, message, policy, model_files)
    changes = list(rule_changes(chat, message)) if policy.rules else []
    stage = _stage(chat, message, found, changes)
    actions = [
        *(() if draft.steers else _moves(chat, message, found, stage)),
        Action((replace(message, stage=stage, failed=found.failed),)),
    ]
    if found.closes and chat.tasks[chat.tasks.current].state != "closed":
        closed = Settled(chat.tasks.current, "closed")
        actions.append(Action((closed,), "close", "a closing word", task_ref(closed.task)))
    actions += changes
    if policy.remove_repeats and (older := tuple(supersede(chat, message))):
        named = ", ".join(message_ref(cut.message, cut.part) for cut in older)
        first = message_ref(older[0].message)
        actions.append(Action(older, "supersede", "a newer copy is attached", first, (named,)))
    if setup.asks_notes and not draft.steers and (told := _arrangements(chat, message)):
        actions.append(Action((told,)))
    return Filing(tuple(actions), found.reason if found.explicit and found.move != "new" else "")


def _tag(chat: Chat, message: Message, policy: Policy, model_files: bool) -> Tag:
    """While the model files its own work, a doubtful guess would only have to be taken back.

    After its `done` the next message is as likely to go on as not, so it is weighed like any other.
    """
    reaches_far = policy.tasks and refers_back(message.content)
    depth = REMEMBERED_EXCHANGES if reaches_far else COMPARED_EXCHANGES
    past = _past_turns(chat, depth) if policy.tasks else []
    if not past:
        return Tag("stay")
    current = chat.tasks[chat.tasks.current]
    is_aside = current.parent and current.by != "user"
    found = tag(
        message.content,
        past,
        _older(chat, message) if reaches_far else {},
        closed=current.state == "closed" and not model_files,
        overlap_floor=policy.overlap,
        only_if_sure=model_files and current.state != "closed",
        aside_from=current.parent if is_aside else None,
    )
    if chat.tasks.chosen or chat.focus:
        return replace(found, move="stay", closes=False, explicit=False)
    return replace(found, move="stay") if found.task == current.id else found


def _past_turns(chat: Chat, depth: int) -> list[PastTurn]:
    def text(message: Message) -> str:
        return message.content if chat.is_intact([message.id]) else ""

    past: list[PastTurn] = []
    for request, replies in islice(chat.messages.exchanges(), depth):
        # The tagger takes the last exchange's task for the current one, even after a move.
        task = chat.task_of(request.id) if past else chat.tasks.current
        reply = next(filter(None, map(text, reversed(replies))), "")
        past.append(PastTurn(task, text(request), reply))
    return past[::-1]


def _older(chat: Chat, message: Message) -> dict[int, str]:
    """Tasks that a back-reference may mean, although the recent exchanges do not show it."""
    numbers = [*chat.folds.live, *chat.folds.digested]
    if len(numbers) < len(chat.messages):
        numbers += likeliest_messages(chat, term_weights(chat, message.text[:200]))
    return {task: sent_title(chat, task) for task in sorted(chat.tasks.group(numbers))}


def rule_changes(chat: Chat, message: Message) -> Iterator[Action]:
    """The rules that a message plainly withdraws, and those that it plainly states."""
    ref, stated = message_ref(message.id), find_rules(message.text)
    rules = [rule for rule in standing_rules(chat) if rule.kind == "rule"]
    spoken = [rule for rule in rules if rule.source]
    places, successor = withdrawn(message.text, [rule.text for rule in spoken])
    gone = [spoken[place] for place in places]
    for rule in gone:
        events = tuple(Rule(number, "") for number in chat.rules.with_older(rule))
        yield Action(events, "withdraw", "you withdrew it", ref, (rule_ref(rule.id),))
    known = {rule.key or rule.text: rule for rule in rules if rule not in gone}
    number = chat.rules.last_id
    for found in stated or ([successor] if successor else []):
        old = known.get(found.key or found.text)
        if old and old.text == found.text:
            continue
        number += 1
        # A rule that is at the front and no longer holds gives way at once, whatever that costs.
        waiting = all(rule.waiting for rule in (*gone, *filter(None, [old])))
        rule = Rule(number, found.text, source=message.id, key=found.key, waiting=waiting)
        ids = (rule_ref(number), rule_ref(old.id)) if old else (rule_ref(number),)
        yield Action((rule,), "replace_rule" if old else "add_rule", rule.text, ref, ids)


def _stage(chat: Chat, message: Message, found: Tag, changes: Sequence[Action]) -> Stage:
    rules = (event for action in changes for event in action.events if isinstance(event, Rule))
    if sum(len(rule.text) for rule in rules) > 0.8 * len(message.text):
        return "rule"
    if found.move in ("new", "subtask"):
        return "opening"
    if found.closes and found.move == "stay":
        return "conclusion"
    if found.move != "stay" or message.steers or is_filler(message.text):
        return "work"
    return "opening" if _is_unopened(chat) or _has_better_title(chat, message) else "work"


def _is_unopened(chat: Chat) -> bool:
    """Whether the current task holds nothing yet but rules and greetings."""
    task = chat.tasks.get(chat.tasks.current)
    if task is None or not task.title:
        return True
    first = chat.message(task.sources[0]) if len(task.sources) == 1 else None
    return first is not None and first.stage != "opening" and len(chat.messages) - first.id < 8


def _moves(chat: Chat, message: Message, found: Tag, stage: Stage) -> Iterable[Action]:
    def decision(kind: Kind, why: str, task: int, *events: Event) -> Action:
        return Action(events, kind, why, message_ref(message.id), (task_ref(task),))

    if not chat.tasks.current:
        yield Action((Switched(1, _title(message), message.id),))
        return
    current = chat.tasks[chat.tasks.current]
    if found.move == "return" and found.task:
        yield decision("return", found.reason, found.task, chat.tasks[found.task].resumed())
    elif found.move != "stay":
        parent = (current.parent or current.id) if found.move == "subtask" else 0
        number, name = chat.tasks.last_id + 1 if parent else chat.tasks.free_id(), _title(message)
        events: list[Event] = [Switched(number, name, message.id, parent)]
        if number in chat.tasks:
            events.append(Renamed(number, name, (message.id,)))
        yield decision("open", found.reason, number, *events)
    else:
        if stage == "opening" or not current.title:
            yield Action((Renamed(current.id, _title(message), (message.id,)),))
        if current.state != "active" and not (found.closes or is_filler(message.text)):
            yield decision("reopen", "you went on with it", current.id, Switched(current.id))


def _title(message: Message) -> str:
    return title(message.text or message.parts[-1].name or message.parts[-1].summary)


def _has_better_title(chat: Chat, message: Message) -> bool:
    task = chat.tasks[chat.tasks.current]
    is_guess = len(task.sources) == 1
    return is_guess and is_stand_in(task.title) and not is_stand_in(_title(message))


def _arrangements(chat: Chat, message: Message) -> Recalled | None:
    """Tells the model what the user has done to the tasks since their last message."""
    last = next(chat.messages.exchanges(), None)
    numbered = zip(reversed(range(len(chat.log))), reversed(chat.log), strict=True)
    since = takewhile(lambda entry: not (last and entry[1].adds(last.request.id)), numbered)
    touched = {
        ref.number
        for number, action in since
        if action.by == "user" and action.kind in _ARRANGING and number not in chat.undone
        for ref in action.refs()
        if ref.kind == "t" and ref.number in chat.tasks
    }
    current, said, sources = chat.tasks.current, [], list[int]()
    for task in sorted(touched):
        name = sent_title(chat, task)
        sources += chat.tasks[task].sources if name else ()
        if task == current:
            said.append(
                f'the current task is titled "{name}"' if name else "a new task starts here"
            )
        elif name and task in chat.tasks.of_messages:
            said.append(f'an earlier task is titled "{name}"')
    if not said:
        return None
    text = f"[For your hidden line, as the user has set it: {'; '.join(said)}.]"
    return Recalled(
        message.id, (), "tells the model how you arranged the tasks", text, sources=tuple(sources)
    )
