"""Asking whether an edit may be made, a command run, or something sensitive sent.

It opens by itself, perhaps in the middle of a sentence. So a letter answers only if it comes alone
and there is no draft. Any other typing goes where it was meant to: into the draft. A yes to a
text whose end has not been on screen turns its page instead.
"""

import time
from collections.abc import Callable, Sequence
from typing import Any

from rich.cells import cell_len
from textual import events
from textual.app import App
from textual.binding import Binding
from textual.containers import Vertical
from textual.timer import Timer

from foldchat.widgets.controls.composer import Composer
from foldchat.widgets.controls.listing import Entry, Option, Options
from foldchat.widgets.controls.spans import Paragraph
from foldchat.widgets.plain.steps import hunks
from foldchat.widgets.plain.text import one_line, revealed, unpadded
from foldchat.widgets.transcript.sheet import Sheet

from ...workspace.gate.approval import EVERY, Answer, Question
from . import write
from .basic import Dialog

READING_SECONDS = 0.5  # a key that comes sooner was pressed before the question was seen
ALONE_SECONDS = 0.3  # a letter that another follows so soon is part of a word
LASTING_SECONDS = 0.8  # the same, for an answer that outlasts the question
DRAFT_SHOWN = 25  # characters
MARGINS = 4  # the frame and the padding
COVERED_LINES, LOWEST_CHAT = 1, 16  # the chat's keys do not work, and need not show
LOWEST_PANES = 4
_TITLES = {
    "edit": "Make this edit?",
    "command": "Run this command?",
    "sensitive": "Allow this?",
    "MCP call": "Call this tool?",
}
_SYNTAXES = {"edit": "diff", "command": "bash", "sensitive": "text", "MCP call": "json"}
_TYPING = "Letters go to your draft. Answer with ↑ ↓ and Enter."
_DRAFTED = "Enter sends your draft “{}”. ↑ ↓ and Enter answer."
_STRAY = "“{0}” went to your draft. Enter takes it as your answer."
_READ = "Not yet: this is the rest. Answer again."
_UNREAD = "Not yet: there is more to read. PgDn shows it."

Stop = Callable[[], None]


class _Answers(Options, can_focus=False):
    """The dialog takes the keys, so that it can tell an answer from typing."""

    def entry(self, key: str, line: int) -> Entry:
        option = self.options[int(key)]
        return Entry(((f"{option.side}  ", "bold primary"), (option.label, "")))


class Approval(Dialog):
    """An option's `side` is its letter. The cursor starts on "no". Esc calls `stop`."""

    AUTO_FOCUS = ""
    DEFAULT_CSS = """
    Approval { align: center bottom; background: $background 25%; }
    Approval > Vertical { width: 100%; max-width: 100%; max-height: 100%; margin: 0; }
    Approval Paragraph { max-height: 3; }
    Approval Sheet.first { border-top: blank; }
    """
    BINDINGS = [
        Binding("up", "move(-1)", show=False, id="approval.up"),
        Binding("down", "move(1)", show=False, id="approval.down"),
        Binding("enter", "choose", "Choose", id="approval.choose"),
        Binding("pageup", "page(-1)", show=False, id="approval.page_up"),
        Binding("pagedown", "page(1)", show=False, id="approval.page_down"),
        Binding("end", "end", show=False, id="approval.end"),
    ]

    def __init__(
        self,
        title: str,
        text: str,
        sheet: Sheet | None,
        options: Sequence[Option],
        stop: Stop | None,
    ) -> None:
        super().__init__(title, text)
        self._sheet, self._stop, self._heading = sheet, stop, text
        self._may_skip = title.startswith(_TITLES["edit"])  # an edit can be put back
        self._answers, self._hint = _Answers(), Paragraph()
        self._answers.show(options)
        self._answers.go(str([option.value for option in options].index("no")))
        self._letters = {option.side: option.value for option in options}
        self._below = self.app.screen
        self._composer = next(iter(self._below.query(Composer)), None)
        self._is_typing = bool(self._composer and self._composer.text)
        self._held: tuple[str, Timer] | None = None  # a letter that may yet prove to be alone
        self._opened = time.monotonic()
        if sheet and not text:  # the frame is the rule above it
            sheet.add_class("first")
        self.fields = [*([sheet] if sheet else []), self._answers, self._hint]

    @property
    def is_ready(self) -> bool:
        return time.monotonic() - self._opened > READING_SECONDS

    @property
    def _message(self) -> str:
        """The draft, if Enter would send it to the run that asks."""
        text = self._composer.text if self._composer and self._stop else ""
        return "" if text.startswith(("/", "!")) else one_line(text)

    @property
    def _stray(self) -> str:
        """The answer whose letter is all of the draft: it was pressed too soon, or twice."""
        typed = set(self._message)
        return self._letters.get(typed.pop(), "") if len(typed) == 1 else ""

    def on_mount(self) -> None:
        self._opened = time.monotonic()
        self._set_typing(self._is_typing)

    def on_resize(self) -> None:
        if self._sheet:  # the rest: the frame, the keys, the heading and the hint
            self._sheet.styles.max_height = max(3, self.size.height - len(self._letters) - 5)
            if cell_len(self.note.text) > (width := self.size.width - MARGINS):
                self._sheet.lead_with(self._heading)
                self.note.show((_both_ends(self._heading, width), "soft"))
        self.call_after_refresh(self._make_room)

    def on_unmount(self) -> None:
        # The next question of a step may have opened, and made its own room, already.
        if not any(
            isinstance(each, Approval) and each is not self for each in self.app.screen_stack
        ):
            self._below.styles.padding = 0

    def _make_room(self) -> None:
        """Lifts the chat above the question, since its last lines say why it is asked."""
        if self.is_active:
            room = self.size.height - self.query_one(Vertical).outer_size.height
            height = room + COVERED_LINES
            if height < LOWEST_CHAT and self._composer:  # no room for the composer, so none of it
                height = max(room, LOWEST_PANES) + self._below.size.height - self._composer.region.y
            lift = self.size.height - height
            self._below.styles.padding = (0, 0, max(0, lift), 0)

    def on_key(self, event: events.Key) -> None:
        if event.key == "backspace" and self._composer:
            self._type("")
            self._composer.action_delete_left()
            self._set_typing(True)
        elif event.is_printable and (letter := event.character):
            event.stop().prevent_default()
            if letter in self._letters and self.is_ready and not (self._is_typing or self._held):
                value = self._letters[letter]
                self._answers.go(str(list(self._letters).index(letter)))
                wait = LASTING_SECONDS if value in ("offer", "always") else ALONE_SECONDS
                timer = self.set_timer(wait, lambda: self.action_answer(value))
                self._held = letter, timer
            else:
                self._type(letter)

    def on_paste(self, event: events.Paste) -> None:
        self._type(event.text)

    def on_listing_opened(self) -> None:
        if self._answers.chosen and self.is_ready:
            self.action_answer(self._answers.chosen.value)

    def action_answer(self, value: str | None) -> None:
        if value in ("yes", "offer", "always") and self._sheet and not self._sheet.is_read:
            self._held = None
            self._answers.go(str(list(self._letters.values()).index("no")))
            self.action_page(1)
            hint = _READ if self._sheet.is_read else _UNREAD + " End skips it." * self._may_skip
            self._hint.show((hint, "warning"))
        else:
            super().action_answer(value)

    def action_move(self, step: int) -> None:
        self._set_typing(False)
        self._answers.action_move(step)

    def action_choose(self) -> None:
        if not self._is_typing:
            self._answers.action_open()
        elif self._composer and (value := self._stray):
            if self.is_ready:
                self._composer.clear()
                self._set_typing(False)
                self.action_answer(value)
        elif self._composer and self._message:
            self._composer.action_submit()  # a run withdraws its question for a new message

    def action_page(self, direction: int) -> None:
        if self._sheet:
            self._sheet.action_page(direction)
            self._set_typing(self._is_typing)

    def action_end(self) -> None:
        if self._sheet and self._may_skip:
            self._sheet.scroll_to_end()
            self._set_typing(self._is_typing)

    def action_back(self) -> None:
        if self._stop and self.is_active:
            self._stop()
        super().action_back()

    def _type(self, text: str) -> None:
        if self._held:
            (letter, timer), self._held = self._held, None
            timer.stop()
            text = letter + text
        if self._composer:
            self._composer.insert(text)
        self._answers.go(str(list(self._letters.values()).index("no")))
        self._set_typing(True)

    def _set_typing(self, is_typing: bool) -> None:
        self._is_typing = is_typing
        end = self._message
        end = f"…{end[-DRAFT_SHOWN:]}" if len(end) > DRAFT_SHOWN else end
        hint = _DRAFTED.format(end) if end else _TYPING
        if self._stray:
            hint = _STRAY.format(end[-1])
        self._hint.show(*([(hint, "warning")] if is_typing else []))


class RunApproval(Approval):
    BINDINGS = [Binding("escape", "back", "Stop the run", id="dialog.cancel")]


def _both_ends(heading: str, width: int) -> str:
    """Its first word, and as much of its end as fits: that is where a file's name stands."""
    start, end = f"{heading.partition(' ')[0][:10]} …", heading[-width:]
    while end and cell_len(start + end) > width:
        end = end[1:]
    return start + end


def _after_changes(diff: str) -> tuple[str, str]:
    """Up to its last change, and the unchanged lines that follow."""
    lines = diff.split("\n")
    end = len(lines)
    while end and lines[end - 1][:1] in ("", " "):
        end -= 1
    return "\n".join(lines[:end]), "\n".join(lines[end:]).rstrip()


async def approve(
    app: App[Any], question: Question, can_always: bool = True, *, stop: Stop | None = None
) -> Answer:
    """Esc is a no. In a run, it calls `stop` too, and a no may give the model a reason."""
    kind = question.kind
    options = [Option("yes", "Yes", side="y")]
    if offer := question.offer:
        options.append(Option("offer", f"Always {offer.label}", side="p"))
    if can_always and kind != "sensitive":
        options.append(Option("always", f"Yes, and to {EVERY.format(kind)}", side="a"))
    options.append(Option("no", "No", side="n"))
    if stop or can_always:
        options.append(Option("why", "No, and tell the model why", side="r"))
    title = f"{_TITLES[kind]} {question.place}".strip()
    heading = "" if kind == "command" else question.heading
    is_one_file = kind == "edit" and question.detail.count("\n+++ ") == 1  # the title names it
    detail = "\n".join(hunks(question.detail)) if is_one_file else question.detail
    text, rest = unpadded(revealed(detail)), ""
    if kind == "edit":
        text, rest = _after_changes(text)
    while True:
        sheet = Sheet(text, _SYNTAXES[kind], rest)
        dialog = (RunApproval if stop else Approval)(title, heading, sheet, options, stop)
        chosen = await _ask(app, dialog)
        if offer and chosen == "offer":
            offer.accept()
            return Answer("yes")
        if chosen != "why":
            return Answer("yes" if chosen == "yes" else "always" if chosen == "always" else "no")
        if (reason := await write(app, "Why not?", text="The model reads this.")) is not None:
            return Answer("no", reason.strip())


async def go_on(app: App[Any], steps: int, stop: Stop) -> bool:
    options = [Option("yes", "Yes, go on", side="y"), Option("no", "No, stop here", side="n")]
    text = f"The model has taken {steps} steps, and has not finished."
    return await _ask(app, RunApproval("Go on?", text, None, options, stop)) == "yes"


async def _ask(app: App[Any], dialog: Approval) -> str | None:
    try:
        return await app.push_screen_wait(dialog)
    finally:
        dialog.action_answer(None)  # a question must not outlive the run that asked it
