"""The text of derived things: digests, archived titles and rules.

All of it is put together here from stored pieces that name their sources, so closing a message
withholds whatever came from it, and reopening it brings that back.
"""

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile

from ..effects import same_file
from ..log.chat import Chat
from ..log.events import Line, Rule, Written
from ..log.ids import Ref, message_ranges, task_ref
from ..policy import TEMPLATE, Policy

Entry = tuple[str, str]  # a line's field and its text

_SLOT = re.compile(r"\{(\w+)\}")
_WORD = re.compile(r"[a-z0-9_]+|\w")  # other scripts may have no spaces, so go by character
_FULL = re.compile(r"(?:[A-Za-z]:)?/")
_STATUS = {"active": "early part of a task in progress"}
MOST_NAMES = 12
MOST_REMEMBERED = 1_000
_remembered: dict[object, str] = {}
LONG_FOLDER = 16  # characters
MOST_RANGES = 3
ARROW = " → "  # between a call and what came of it
_LABELS = {
    **dict.fromkeys(("said", "asked", "goal"), "user"),
    **dict.fromkeys(("picked", "approach", "outcome"), "reply"),
    "failed": "tried",
    "declined": "the user declined",
    "check": "last run of",
}
_LISTED = ("changed", "read", "names")  # each of these makes one row


def standing_rules(chat: Chat) -> list[Rule]:
    """A waiting rule replaces no other yet, since that would change the front of the prompt."""
    newest = {
        (rule.key or rule.id, rule.waiting): rule
        for rule in chat.rules.values()
        if not (rule.source and chat.is_closed(rule.source))
    }
    return sorted(newest.values(), key=lambda rule: rule.id)


def sent_title(chat: Chat, task: int) -> str:
    """Once a source is partly closed, a title may say only what the user's open text does."""
    found = chat.tasks[task]
    if chat.is_intact(found.sources):
        return found.title
    first = found.sources[0]
    typed = "" if chat.is_closed(first) else chat.message(first).text.casefold()
    return next((title for title in (found.title, found.guess) if _is_from(title, typed)), "")


def _is_from(title: str, typed: str) -> bool:
    words = _WORD.findall(title.casefold())
    return bool(words) and all(word in typed for word in words)


def titles_text(chat: Chat, tasks: Iterable[int], heading: str) -> str:
    titles = [(task, sent_title(chat, task)) for task in tasks if task in chat.tasks]
    listed = "; ".join(f"{task_ref(task)} {title}" for task, title in titles if title)
    return listed and f"{heading}: {listed}"


def digest_text(chat: Chat, task: int, numbers: Sequence[int], policy: Policy) -> str:
    """The digest of a task's folded messages, given in order.

    Every pause in typing makes a plan, and few digests change between them, so they are remembered.
    """
    if not numbers:
        return ""
    folds, title, layout = chat.folds, sent_title(chat, task), policy.template
    # What is still sent decides whether a reply counts as tried, and a request as the goal.
    around = tuple(
        (n, chat.task_of(n)) for n in takewhile(lambda n: n <= numbers[-1] + 1, folds.live)
    )
    key = (chat.edition, task, title, folds.shown.get(task), tuple(numbers), around, layout)
    if (text := _remembered.get(key)) is None:
        if len(_remembered) > MOST_REMEMBERED:
            _remembered.clear()
        text = _remembered[key] = _digest_text(chat, task, numbers, policy)
    return text


def _digest_text(chat: Chat, task: int, numbers: Sequence[int], policy: Policy) -> str:
    written = written_for(chat, numbers)
    covered = {number for piece in written for number, _ in piece.sources}
    entries = [entry for n in numbers if n not in covered for entry in _entries(chat, n)]
    # A written digest may say that a change was made, and cannot know that it was undone.
    undone = (ref for ref in sorted(chat.reverted) if ref.number in covered)
    entries += (("changed", path) for ref in undone for path in _paths(chat, ref))
    if not (entries or written):
        return ""
    state, span = chat.folds.shown.get(task, "suspended"), message_ranges(numbers, step=2)
    if span.count(",") >= MOST_RANGES:
        span = f"parts of {message_ranges([numbers[0], numbers[-1]], step=numbers[-1])}"
    slots = {
        "id": task_ref(task),
        "title": sent_title(chat, task),
        "status": _STATUS.get(state, state),
        "range": span,
        "story": _story(chat, task, entries, chat.tasks.of_messages.index(task) + 1 == numbers[0]),
        **(_slots(entries, brief=state == "closed") if policy.template != TEMPLATE else {}),
    }
    head, *rest = _fill(policy.template, slots) or [""]
    return "\n".join([head, *(piece.text for piece in written), *rest])


def _paths(chat: Chat, step: Ref) -> list[str]:
    part = chat.message(step.number).parts[step.part]
    return [part.edit.path] if part.edit and not chat.is_closed(step.number, step.part) else []


def subject_of(line: Line | Entry) -> str:
    """Of the lines on one subject only the newest is sent. A check's flags make no new subject."""
    field, text = (line.field, line.text) if isinstance(line, Line) else line
    if field != "check":
        return text
    return " ".join(word for word in text.partition(ARROW)[0].split() if word[0] != "-")


def story_of(chat: Chat, number: int) -> list[tuple[str, str]]:
    """What a folded message adds to its digest: each line's label and text."""
    return [(_label(field), text) for field, text in _entries(chat, number)]


def was_tried(chat: Chat, reply: int) -> bool:
    """Whether the user answered it with a complaint about the same task, now folded too."""
    answer = reply + 1
    if answer > len(chat.messages) or answer in chat.folds.live or chat.is_closed(answer):
        return False
    return chat.message(answer).failed and chat.task_of(answer) == chat.task_of(reply)


def _entries(chat: Chat, number: int) -> list[Entry]:
    note = chat.folds.notes.get(number)
    if note and note.text:
        entries = [("note", note.text)] if chat.has_note(number) else []
    else:
        lines = chat.folds.digested[number]
        entries = [(a.field, a.text) for a in lines if not chat.is_closed(number, a.part)]
    if number in chat.rules.stated:
        entries = [told for entry in entries for told in _beside_rules(chat, number, entry)]
    if entries and entries[0][0] in ("note", "picked") and was_tried(chat, number):
        return [("tried", entries[0][1])]
    return entries


def _beside_rules(chat: Chat, number: int, entry: Entry) -> list[Entry]:
    """A rule is sent once, at the front, and one that has ended must not seem to hold."""
    own = [rule.text for rule in standing_rules(chat) if rule.source == number]
    if entry[0] != "said":
        return [entry]
    if not own:
        return [("said", f"{entry[1]} [the rule in this was later changed or withdrawn]")]
    return [] if any(entry[1] == " ".join(text.split()) for text in own) else [entry]


def _label(field: str) -> str:
    return _LABELS.get(field, field)


def written_for(chat: Chat, numbers: Sequence[int]) -> list[Written]:
    """The written digests whose sources are all here and open. The widest of two wins."""
    free, found = set(numbers), []
    for piece in (chat.folds.written[number] for number in numbers if number in chat.folds.written):
        if all(n in free and not chat.is_closed(n, part) for n, part in piece.sources):
            free.difference_update(number for number, _ in piece.sources)
            found.append(piece)
    return found


def _story(chat: Chat, task: int, entries: Sequence[Entry], has_start: bool) -> str:
    """In the order of the chat, and each line once. Then what came of it: files and checks."""
    said = (entry for entry in entries if entry[0] not in (*_LISTED, "check"))
    rows = list(dict.fromkeys(f"{_label(field)}: {text}" for field, text in said))
    if has_start and rows and rows[0].startswith("user: "):
        rows[0] = "goal" + rows[0].removeprefix("user")
    changed, read, names = ([t for f, t in dict.fromkeys(entries) if f == own] for own in _LISTED)
    changed = _once(changed)
    rows += _files("changed", changed, lambda path: _standing(chat, task, path))
    checks = {subject_of(entry): at for at, entry in enumerate(entries) if entry[0] == "check"}
    edited = max((at for at, entry in enumerate(entries) if entry[0] == "changed"), default=0)
    for at in sorted(checks.values()):
        caveat = ", before the last change" if at < edited else ""
        rows.append(f"{_label('check')}: {entries[at][1]}{caveat}")
    rows += _files("read", _once([*changed, *read])[len(changed) :])
    return "\n".join([*rows, f"names: {', '.join(names)}"] if names else rows)


def _once(paths: Iterable[str]) -> list[str]:
    """A file may be named in full in one call, and from the project's folder in another."""
    found, by_name = [], dict[str, list[str]]()
    for path in paths:
        alike = by_name.setdefault(posixpath.basename(path), [])
        if not any(_is_alias(path, other) for other in alike):
            alike.append(path)
            found.append(path)
    return found


def _is_alias(one: str, other: str) -> bool:
    """Two relative paths name two files, even where one ends in the other."""
    return one == other or (same_file(one, other) and bool(_FULL.match(max(one, other, key=len))))


def _files(
    label: str, paths: Sequence[str], note: Callable[[str], str] = lambda path: ""
) -> list[str]:
    """The folder that most of them share is said once."""
    if not paths:
        return []
    shared = posixpath.commonprefix([path for path in paths if path.startswith(paths[-1][:8])])
    folder = shared[: shared.rfind("/") + 1]
    inside = [path for path in paths if path.startswith(folder)]
    if len(inside) < 2 or len(folder) < LONG_FOLDER:
        return [f"{label}: {', '.join(path + note(path) for path in paths)}"]
    row = f"{label} in {folder}: {', '.join(p.removeprefix(folder) + note(p) for p in inside)}"
    return [row, *_files(label, [path for path in paths if path not in inside], note)]


def _standing(chat: Chat, task: int, path: str) -> str:
    """Nothing if every change of the file in this task stands."""
    if not chat.reverted:
        return ""
    own = [ref for ref in chat.writers(path) if chat.task_of(ref.number) == task]
    if not (undone := ", ".join(ref for ref in own if ref in chat.reverted)):
        return ""
    others = "no change stands" if chat.reverted.issuperset(own) else "the other edits stand"
    return f" (the user undid {undone}; {others})"


def _slots(entries: Sequence[Entry], brief: bool) -> dict[str, str]:
    """The same lines by kind, for a template of the user's own."""

    def texts(*fields: str) -> list[str]:
        return [text for field, text in entries if field in fields]

    # A task has one goal and one last word; the others are steps on the way.
    goal, *later = texts("goal", "said") or [""]
    *earlier, outcome = texts("outcome", "note", "picked") or [""]
    asked = [text for field, text in entries if field == "asked" or text in later]
    steps = [
        text
        for field, text in entries
        if field in ("approach", "step", "ran", "check") or text in earlier
    ]
    names = list(dict.fromkeys(reversed(texts("names", "attached", "changed"))))
    return {
        "goal": goal,
        "asked": _listed(asked),
        "approach": "" if brief else _listed(steps[-3:]),
        "failed": "" if brief else _listed(texts("failed", "tried", "declined")[-3:]),
        "open": "" if brief else _listed(texts("open")[-1:]),
        "outcome": outcome,
        "names": ", ".join(reversed(names[: MOST_NAMES // 2 if brief else MOST_NAMES])),
    }


def _listed(items: Sequence[str]) -> str:
    unique = list(dict.fromkeys(items))
    return unique[0] if len(unique) == 1 else "".join(f"\n- {item}" for item in unique)


def _fill(template: str, slots: dict[str, str]) -> list[str]:
    """The template's rows, without those whose slots are all empty."""
    return [
        _SLOT.sub(lambda slot: slots.get(slot[1], slot[0]), row).replace(": \n", ":\n")
        for row in template.split("\n")
        if not (used := _SLOT.findall(row)) or any(slots.get(name, name) for name in used)
    ]
