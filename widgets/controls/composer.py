"""Where a message is written: sending, long pastes, earlier messages and completion."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import count

from rich.cells import cell_len
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.geometry import Offset
from textual.message import Message
from textual.widgets import TextArea
from textual.widgets.text_area import Edit, EditResult, Location

from ..plain.text import inert
from ..plain.typed import Paste, Typed
from .completions import CompletionMenu, Completions

LONG_PASTE_LINES = 15
LONG_PASTE_CHARACTERS = 1500
# TextArea would turn these into newlines, so only a paste item can keep them.
_ODD_BREAKS = re.compile("[\v\f\x1c-\x1e\x85\u2028\u2029]")
# A notebook's `!pip install` must not become a command to run.
_SHELL_LINE = re.compile(r"^![^\s!=\[]", re.MULTILINE)


def _editing_keys() -> Iterator[Binding]:
    """TextArea's own keys, given ids, without those that the screen needs."""
    left_out = {"cursor_page_up", "cursor_page_down", "select_line", "select_all", "redo"}
    for binding in TextArea.BINDINGS:
        if isinstance(binding, Binding) and binding.action not in left_out:
            yield replace(binding, id="composer." + binding.action.replace("(True)", "_select"))


class Composer(TextArea, inherit_bindings=False):
    """Up and Down walk `sent`, oldest first. (`history` is TextArea's own undo stack.)"""

    BINDINGS = [
        Binding("enter", "submit", "Send", show=False, id="composer.submit"),
        Binding("ctrl+j,shift+enter", "newline", "New line", show=False, id="composer.newline"),
        Binding("tab", "accept", "Complete", show=False, id="composer.complete"),
        Binding("escape", "close_menu", "Close menu", show=False, id="composer.close_menu"),
        Binding("ctrl+shift+z,super+y", "redo", "Redo", show=False, id="composer.redo"),
        *_editing_keys(),
    ]
    COMPONENT_CLASSES = {"composer--paste"}
    DEFAULT_CSS = """
    Composer {
        height: auto;
        max-height: 12;
        min-width: 10;  /* Textual cannot wrap a placeholder into no columns */
        border: round $foreground 30%;
        background: $background;
        scrollbar-size-vertical: 1;
        &:focus { border: round $primary; }
        & > .composer--paste { color: $accent; text-style: bold; }
    }
    """

    @dataclass(eq=False, repr=False)
    class Submitted(Message):
        """The composer is empty again. What cannot be sent must be given back to it."""

        draft: Typed

    def __init__(self, complete: Callable[[str], Completions]) -> None:
        self._menu = CompletionMenu(self.action_accept)
        self._is_offering = False  # from an edit until the menu is closed
        super().__init__(highlight_cursor_line=False)
        self.cursor_blink = False
        self.sent: list[str] = []
        self.take_back: Callable[[], Typed | None] = lambda: None  # a message that still waits
        self._complete = complete
        self._word = ""  # what the menu's options would replace
        self._pastes: dict[str, Paste] = {}  # deleted ones too, since undo brings them back
        self.outputs: tuple[Paste, ...] = ()  # they outlast the text, until a message takes them
        self._steps_back = 0
        self._visited: dict[int, str] = {}  # by steps back; 0 is the unsent draft

    @property
    def draft(self) -> Typed:
        text = self.text
        pastes = tuple(paste for paste in self._pastes.values() if paste.label in text)
        return Typed(text, pastes, self.outputs)

    @draft.setter
    def draft(self, draft: Typed) -> None:
        self._pastes |= {paste.label: paste for paste in draft.pastes}
        self._steps_back, self._visited = 0, {}
        self._show(draft.text)

    def remember(self, draft: Typed) -> None:
        """Adds to what Up brings back."""
        self._pastes |= {paste.label: paste for paste in draft.pastes}
        if self.sent[-1:] != [draft.text]:
            self.sent.append(draft.text)

    def offer_again(self) -> None:
        """For when more options are known. A menu that was closed, or is in use, is left alone."""
        if self._is_offering and not (self._menu.options and self._menu.moved):
            self._offer()

    def on_mount(self) -> None:
        self.call_after_refresh(self.screen.mount, self._menu)
        # It moves whenever a line below it comes or goes.
        self.screen.screen_layout_refresh_signal.subscribe(self, lambda _: self._place_menu())

    def on_unmount(self) -> None:
        if self._menu.parent:
            self._menu.remove()

    def on_blur(self) -> None:
        self.action_close_menu()

    def watch_selection(self) -> None:
        self.action_close_menu()

    async def on_key(self, event: events.Key) -> None:
        # Textual runs a binding only once its key has bubbled up to the app, and by then later
        # letters are in the text. Running ours here keeps keys that arrive in a burst in order.
        active = None if event.is_printable else self.screen.active_bindings.get(event.key)
        if (
            active
            and active.node is self
            and await self.app.run_action(active.binding.action, self)
        ):
            event.stop().prevent_default()

    def on_paste(self, event: events.Paste) -> None:
        event.stop().prevent_default()
        self._paste(event.text)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self._menu.options) or action not in ("accept", "close_menu")

    def action_submit(self) -> None:
        if self._enter_completes():
            self.action_accept()
        elif self.text.strip():
            self.action_close_menu()
            # Emptied at once, since keys for the next message may be queued behind this one.
            draft, self.draft = self.draft, Typed()
            self.remember(draft)
            self.post_message(self.Submitted(draft))

    def action_newline(self) -> None:
        self._type("\n")

    def action_paste(self) -> None:
        self._paste(self.app.clipboard)

    def action_accept(self) -> None:
        text = self._menu.options[int(self._menu.cursor)].value
        row, column = self.cursor_location
        start = (row, column - len(self._word))
        ending = "" if text.endswith("/") else " "
        self.replace(text + ending, start, (row, column), maintain_selection_offset=False)
        if ending and start != (0, 0):  # only a folder or a command leads on to more
            self.action_close_menu()

    def action_close_menu(self) -> None:
        self._is_offering = False
        self._menu.offer([])

    def action_cursor_up(self, select: bool = False) -> None:
        at_top = self.navigator.is_first_wrapped_line(self.cursor_location)
        if select or not self._step(-1, at_top):
            super().action_cursor_up(select)

    def action_cursor_down(self, select: bool = False) -> None:
        at_bottom = self.navigator.is_last_wrapped_line(self.cursor_location)
        if select or not self._step(1, at_bottom):
            super().action_cursor_down(select)

    def edit(self, edit: Edit) -> EditResult:
        """Every change passes here. One that touches a paste's label takes all or none of it."""
        top, bottom = self._label_around(edit.top), self._label_around(edit.bottom)
        start = top[1] if edit.top == edit.bottom else top[0]
        edit.from_location, edit.to_location = start, bottom[1]
        result = super().edit(edit)
        self._offer()
        return result

    def get_line(self, line_index: int) -> Text:
        line = Text(inert(self.document[line_index]), end="", no_wrap=True)
        if self._pastes:
            style = self.get_component_rich_style("composer--paste", partial=True)
            line.highlight_words(self._pastes, style)
        return line

    def _show(self, text: str) -> None:
        self.load_text(text.replace("\r\n", "\n"))
        self.move_cursor(self.document.end)
        self.call_after_refresh(self.scroll_cursor_visible)

    def _type(self, text: str) -> None:
        self.replace(text, *self.selection, maintain_selection_offset=False)

    def _paste(self, text: str) -> None:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        lines = text.removesuffix("\n").count("\n") + 1
        long = lines > LONG_PASTE_LINES or len(text) > LONG_PASTE_CHARACTERS
        if long or _ODD_BREAKS.search(text) or (lines > 1 and _SHELL_LINE.search(text)):
            size = f"{lines:,} lines" if lines > 1 else f"{len(text):,} characters"
            taken = self.text + "".join(self._pastes)
            number = next(n for n in count(1) if f"[paste {n}:" not in taken)
            label = f"[paste {number}: {size}]"
            self._pastes[label], text = Paste(label, text), label
        self._type(text)
        self.action_close_menu()

    def _label_around(self, location: Location) -> tuple[Location, Location]:
        """The ends of the label that `location` is inside; outside one, `location` twice."""
        row, column = self.clamp_visitable(location)
        for label in self._pastes:
            reach = len(label) - 1
            start = self.document[row].find(label, max(column - reach, 0), column + reach)
            if start >= 0:
                return (row, start), (row, start + len(label))
        return location, location

    def _step(self, step: int, at_edge: bool) -> bool:
        """Move through the menu or the sent messages; False leaves the key to the cursor."""
        if self._menu.options:
            self._menu.move(step)
            return True
        if step < 0 and not self.text and (waiting := self.take_back()):
            self.draft = waiting
            return True
        back = self._steps_back - step
        if not (at_edge and 0 <= back <= len(self.sent)):
            return False
        self._visited[self._steps_back], self._steps_back = self.text, back
        self._show(self._visited[back] if back in self._visited else self.sent[-back])
        return True

    def _offer(self) -> None:
        before = self.get_text_range((0, 0), self.cursor_location)
        found = self._complete(before)
        self._is_offering, self._word = True, before[found.start :]
        self._menu.offer(found.options if self.has_focus else [])
        self._place_menu()

    def _place_menu(self) -> None:
        if self._menu.options:
            word_x = self.cursor_screen_offset.x - cell_len(self._word)
            self._menu.place(Offset(max(word_x - 2, self.region.x), self.region.y))

    def _enter_completes(self) -> bool:
        """Unasked, Enter finishes only a half-typed command or argument: `@word` may be prose.

        A word that ends in a number is whole as it stands: t4 never means t40.
        """
        texts = [option.value.lower() for option in self._menu.options]
        half_typed = self._word[:1] not in ("", "@") and self._word.lower() not in texts
        half_typed &= not self._word[-1:].isdigit()
        return bool(texts) and (self._menu.moved or half_typed)
