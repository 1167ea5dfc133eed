"""The task tree: rules, then tasks with their messages and attachments."""

from functools import lru_cache

from textual.binding import Binding

from foldchat.folding.log.ids import Ref, message_ref, rule_ref, task_ref
from foldchat.folding.prompt.status import WHY_OUT, Status, TaskView

from ..controls.listing import Entry, Listing
from ..controls.spans import Spans
from ..plain.rules import holding, successor
from ..plain.steps import cut_role, name_of
from ..plain.text import one_line, plural, short
from ..transcript.wrapping import wrap
from .labels import (
    SPEAKERS,
    STANDINGS,
    STATES,
    gist,
    is_wordless,
    note_on,
    task_standing,
    title_of,
)
from .step_rows import outcome_sign

RULES = "rules"
ROOMY = 30  # rows
FEWEST_NEWEST = 3  # rows of the current task, however many other tasks there are
_NOTE_INDENT = "    "


class TaskTree(Listing):
    """▸ and ▾ only collapse a task on screen. Whether it is folded stands by its size."""

    BORDER_TITLE = "Tasks"
    EMPTY = "None yet"
    BINDINGS = [
        Binding("right", "expand(True)", "Expand", show=False, id="tree.expand"),
        Binding("left", "expand(False)", "Collapse", show=False, id="tree.collapse"),
    ]

    _status: Status

    def __init__(self) -> None:
        super().__init__()
        self._views: dict[str, TaskView] = {}
        self.expanded: dict[str, bool] = {}
        self._browsed: set[str] = set()  # the tasks that stay open while the user is here
        self._open: set[str] = set()
        self._messages = 0
        self._left_out = 0  # the current task's earlier rows, which would push the rest out of view
        # As they were wrapped for the keys: a new width is painted before `on_resize` hears of it.
        self._notes: dict[int, tuple[str, ...]] = {}

    def start(self) -> None:
        """Makes ready for another chat."""
        self.expanded, self._open, self._views = {}, set(), {}
        self.set_keys([])

    def show(self, status: Status, views: list[TaskView]) -> None:
        """A reply may move its exchange to another task, but never what the user is looking at."""
        chat, cursor, under_cursor = status.chat, self.cursor, self._views.get(self.cursor)
        has_replied = len(chat.messages) > self._messages and chat.messages[-1].role != "user"
        is_scrolled_away = has_replied and bool(self.keys) and not self.is_cursor_in_view
        is_browsed = self.has_focus or is_scrolled_away
        self._browsed = self._open if is_browsed else set()
        self._status, self._views = status, {task_ref(view.task.id): view for view in views}
        self._messages = len(chat.messages)
        if under_cursor and cursor not in self._views:
            heirs = (chat.task_of(n) for n in under_cursor.members if n <= len(chat.messages))
            cursor = task_ref(next(heirs, chat.tasks.current))
        elif self.has_focus and Ref(cursor).kind == "m" and chat.has(Ref(cursor)):
            self._browsed.add(parent := self._parent_of(cursor))
            self.expanded.pop(parent, None)
        self.set_keys_in_place(self._listed(), cursor)
        current = task_ref(chat.tasks.current)
        if not is_browsed and current in self._views:
            if members := self._views[current].members:
                last = chat.message(members[-1])
                self.go(message_ref(last.id, len(last.parts) - 1 if last.is_step else 0))
            self.go(current)

    def on_resize(self) -> None:
        if self.keys:  # notes wrap anew
            self.set_keys(self._listed())

    def action_expand(self, expanded: bool) -> None:
        parent = self._parent_of(self.cursor)
        if parent == self.cursor or not expanded:
            self.expanded[parent] = expanded
            self.set_keys(self._listed())
            self.go(parent)

    def action_open(self) -> None:
        if self.cursor == RULES or self.cursor in self._views:
            is_partial = self.keys.count(self.cursor) > 1 and self.cursor != RULES
            self.action_expand(is_partial or not self._is_expanded(self.cursor))
        else:
            super().action_open()

    def entry(self, key: str, line: int) -> Entry:
        if key in self._views:
            earlier = f"    … {plural(self._left_out, 'earlier row')}", "muted @toggle"
            return Entry((earlier,)) if line else self._task_row(key)
        if key == RULES:
            return Entry((("  the later one holds", "muted"),)) if line else self._rules()
        if (ref := Ref(key)).kind == "r":
            return self._rule(ref)
        if line:
            return Entry(((_NOTE_INDENT + self._notes[ref.number][line - 1], "accent"),))
        return self._message(ref)

    def _listed(self) -> list[str]:
        chat = self._status.chat
        self._open = set(filter(self._is_expanded, self._views))
        keys = [RULES] if chat.rules else []
        if self._is_expanded(RULES):
            if sum(rule.kind == "rule" for rule in chat.rules.values()) > 1:
                keys.append(RULES)
            keys += [rule_ref(number) for number in chat.rules]
        for key, view in self._views.items():
            keys.append(key)
            if key in self._open:
                for number in view.members:
                    is_folded = number in chat.folds.digested and not self._status.is_shown(number)
                    if view.is_folded or is_folded:
                        self._notes[number] = self._note(number)
                        keys += [message_ref(number)] * len(self._notes[number])
                    message = chat.message(number)
                    first = 1 if is_wordless(message) else 0
                    keys += [message_ref(number, n) for n in range(first, len(message.parts))]
        return self._newest(keys)

    def _newest(self, keys: list[str]) -> list[str]:
        """Unless the user has opened it, the current task shows its newest rows alone."""
        task = task_ref(self._status.chat.tasks.current)
        if task not in self._open or task in self.expanded or task in self._browsed:
            return keys
        first = keys.index(task) + 1
        end = next((i for i in range(first, len(keys)) if keys[i] in self._views), len(keys))
        over = len(keys) + 1 - self.size.height
        start = min(first + over, end - FEWEST_NEWEST)
        while first < start < end and keys[start] == keys[start - 1]:  # inside a note
            start += 1
        if start - first < 2 or not self.size.height:
            return keys
        self._left_out = len(set(keys[first:start]))
        return [*keys[:first], task, *keys[start:]]

    def _note(self, number: int) -> tuple[str, ...]:
        """The lines under a folded reply."""
        note = note_on(self._status.chat, number)
        return _wrapped(note, max(16, self.size.width - 3 - len(_NOTE_INDENT))) if note else ()

    def _is_expanded(self, key: str) -> bool:
        # In a low terminal, the current task's messages would push the other tasks out of view.
        has_room = len(self._views) <= 2 or self.app.size.height >= ROOMY
        is_current = key == task_ref(self._status.chat.tasks.current)
        return self.expanded.get(key, key in self._browsed or (has_room and is_current))

    def _parent_of(self, key: str) -> str:
        if (ref := Ref(key)).kind == "m":
            return task_ref(self._status.chat.task_of(ref.number))
        return key if key in self._views else RULES

    def _arrow(self, key: str) -> tuple[str, str]:
        return ("▾ " if self._is_expanded(key) else "▸ ", "muted @toggle")

    def _rules(self) -> Entry:
        chat = self._status.chat
        tokens = sum(self._status.tokens[rule_ref(number)] for number in chat.rules)
        left = (self._arrow(RULES), ("§ ", "warning"), (f"Rules ({len(holding(chat))})", ""))
        # A new rule is sent within its own message, until the next fold moves it to the front.
        return Entry(left, ((short(tokens) if tokens else "in chat", "muted"),))

    def _rule(self, ref: Ref) -> Entry:
        chat = self._status.chat
        rule = chat.rules[ref.number]
        name, text = (f" {ref} ", "muted"), one_line(rule.text[:300])
        if rule in holding(chat):
            return Entry((("  §", "warning"), name, (text, "")))
        later = successor(chat, rule)
        right = ((f"→ {rule_ref(later.id)}", "muted"),) if later else ()
        return Entry((("  ✕", "muted"), name, (text, "muted strike")), right)

    def _task_row(self, key: str) -> Entry:
        view = self._views[key]
        task = view.task
        weight = "bold" if task.id == self._status.chat.tasks.current else ""
        indent = ("  " if task.parent else "", "")
        name = ((f" {key} ", "muted"), (title_of(task), weight))
        words, (glyph, tone) = task_standing(self._status, view)
        size: Spans = ((f"{glyph} " if words else "", tone), (short(view.now), tone or "muted"))
        if view.now != view.full:
            size += ((f"/{short(view.full)}", "muted"),)
        return Entry((indent, self._arrow(key), STATES[task.state], *name), size)

    def _message(self, ref: Ref) -> Entry:
        message = self._status.chat.message(ref.number)
        part = message.parts[ref.part]
        standing = self._status.standing(ref.number, ref.part)
        look = "muted strike" if standing == "closed" else "muted" if standing in WHY_OUT else ""
        name = (f" {ref} ", f"{SPEAKERS[message.role][1]} {look}")
        text = name_of(part) if ref.part else gist(message)
        if part.call:  # its sign and its size say enough here
            text = text.partition(" · ")[0]
        outcome = (outcome_sign(self._status, ref), (" ", "")) if part.call else ()
        left = (
            ("  ", ""),
            STANDINGS[standing],
            name,
            *outcome,
            (text, f"{look or 'soft'} {cut_role(part) if ref.part else ''}"),
        )
        now = self._status.tokens[ref]
        cut = f"{short(now)}/" if standing == "sent" and 0 < now < part.tokens else ""
        return Entry(left, ((cut, "accent"), (short(part.tokens), "muted")))


@lru_cache(maxsize=4096)
def _wrapped(text: str, width: int) -> tuple[str, ...]:
    return tuple(line.text for line in wrap(((text, ""),), width))
