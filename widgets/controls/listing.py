"""Lists with a cursor, which ask only for the lines that are on screen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from textual import events
from textual.binding import Binding
from textual.geometry import clamp
from textual.message import Message

from ..plain.text import one_line
from .spans import Spans, SpanWidget, spread


class Entry(NamedTuple):
    left: Spans
    right: Spans = ()


class Listing(SpanWidget, can_focus=True):
    """`keys` has one key for each line. Neighbours with the same key are one item.

    A key that starts with # is a heading, on which the cursor does not rest.
    """

    BINDINGS = [
        Binding("up,k", "move(-1)", "Up", show=False, id="list.up"),
        Binding("down,j", "move(1)", "Down", show=False, id="list.down"),
        Binding("pageup", "page(-1)", "Page up", show=False, id="list.page_up"),
        Binding("pagedown", "page(1)", "Page down", show=False, id="list.page_down"),
        Binding("home", "page(-1000000)", "First", show=False, id="list.home"),
        Binding("end", "page(1000000)", "Last", show=False, id="list.end"),
        Binding("enter", "open", "Open", show=False, id="list.open"),
    ]
    EMPTY = ""
    KEEPS_CURSOR = False  # whether the cursor also shows while the focus is elsewhere
    OPENS_ON_CLICK = False  # otherwise it takes a double click, or one on a button

    @dataclass(eq=False, repr=False)
    class Highlighted(Message):
        listing: "Listing"

    @dataclass(eq=False, repr=False)
    class Opened(Message):
        listing: "Listing"

    @dataclass(eq=False, repr=False)
    class MenuAsked(Message):
        key: str

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.keys: Sequence[str] = ()
        self._index = self._top = 0
        self._steady_top = 0  # may leave lines blank at the end, rather than move the others
        self._wanted: range | None = None  # lines to bring into view, once the height is known

    def entry(self, key: str, line: int) -> Entry:
        raise NotImplementedError

    @property
    def cursor(self) -> str:
        key = self.keys[self._index] if self.keys else ""
        return "" if key.startswith("#") else key

    def set_keys(self, keys: Sequence[str]) -> None:
        """The cursor stays on its key if that is still there, and else in its place."""
        cursor, self.keys, self._steady_top = self.cursor, keys, 0
        place = clamp(self._index, 0, max(0, len(keys) - 1))
        self._index = keys.index(cursor) if cursor in keys else self._nearest(place, 1)
        if self.has_focus and self._index != place:
            self._wanted = self._item(self._index)
        self.redraw()

    def set_keys_in_place(self, keys: Sequence[str], cursor: str) -> None:
        """The cursor takes this key, on the same line. If it is not in use, the top stays."""
        holds_cursor = self.has_focus and self.is_cursor_in_view
        first = self._index if holds_cursor else self._top
        staying = set(keys)
        steady = (i for i in range(first, len(self.keys)) if self.keys[i] in staying)
        old = self._index if holds_cursor and cursor in keys else next(steady, None)
        if old is not None:
            key = cursor if old == self._index and cursor in keys else self.keys[old]
            self._top += keys.index(key) - self._item(old).start
        self.keys, self._steady_top = keys, 0 if old is None else self._top
        place = self._nearest(clamp(self._index, 0, max(0, len(keys) - 1)), 1)
        self._index = keys.index(cursor) if cursor in keys else place
        self.redraw()

    @property
    def is_cursor_in_view(self) -> bool:
        return bool(self._wanted) or self._top <= self._index < self._top + self.size.height

    def go(self, key: str) -> None:
        if key in self.keys:
            self._index = self.keys.index(key)
            self._wanted = self._item(self._index)
            self.redraw()

    def lines(self, width: int, height: int) -> Sequence[Spans]:
        if not self.keys:
            return [spread(((f" {self.EMPTY}", "muted"),), (), width)]
        if wanted := self._wanted:
            self._top = min(max(self._top, wanted.stop - height), wanted.start)
            if wanted.start == self._nearest(0, 1) and wanted.stop <= height:
                self._top = 0
            if not self.has_focus:
                self._steady_top = 0
        lowest = max(0, len(self.keys) - height, min(self._top, self._steady_top))
        self._wanted, self._top = None, clamp(self._top, 0, lowest)
        thumb = self._thumb(height)
        return [
            (
                *self._entry_line(index, width - 1),
                ("▐" if index - self._top in thumb else " ", "faint"),
            )
            for index in range(self._top, min(len(self.keys), self._top + height))
        ]

    def action_move(self, step: int) -> None:
        item = self._item(self._index)
        self._select(item.stop if step > 0 else item.start - 1, step)

    def action_page(self, pages: int) -> None:
        self._select(self._index + pages * max(1, self.size.height - 1), pages)

    def action_open(self) -> None:
        if self.cursor:
            self.post_message(self.Opened(self))

    def on_focus(self) -> None:
        self.call_later(self.redraw)

    def on_blur(self) -> None:
        self.call_later(self.redraw)

    def on_click(self, event: events.Click) -> None:
        event.stop().prevent_default()
        offset = event.get_content_offset(self)
        index = self._top + offset.y if offset is not None else len(self.keys)
        if index < len(self.keys) and not self.keys[index].startswith("#"):
            button = self.button_at(event)
            self._select(index, 1)
            if event.button == 3:
                self.post_message(self.MenuAsked(self.cursor))
            elif self.OPENS_ON_CLICK or button or event.chain > 1:
                self.action_open()

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._scroll(event, 2)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._scroll(event, -2)

    def _scroll(self, event: events.MouseEvent, lines: int) -> None:
        event.stop()
        self._top += lines
        self.redraw()

    def _select(self, index: int, step: int) -> None:
        if self.keys:
            self.go(self.keys[self._nearest(clamp(index, 0, len(self.keys) - 1), step)])
            self.post_message(self.Highlighted(self))

    def _nearest(self, index: int, step: int) -> int:
        """The first line that is no heading, looking in the direction of `step` first."""
        later, earlier = range(index, len(self.keys)), range(min(index, len(self.keys) - 1), -1, -1)
        ways = (later, earlier) if step > 0 else (earlier, later)
        return next((i for way in ways for i in way if not self.keys[i].startswith("#")), index)

    def _item(self, index: int) -> range:
        keys, start, stop = self.keys, index, index + 1
        while start and keys[start - 1] == keys[index]:
            start -= 1
        while stop < len(keys) and keys[stop] == keys[index]:
            stop += 1
        return range(start, stop)

    def _entry_line(self, index: int, width: int) -> Spans:
        key = self.keys[index]
        spans = spread(*self.entry(key, index - self._item(index).start), width - 1)
        if key != self.cursor or not (self.has_focus or self.KEEPS_CURSOR):
            return ((" ", ""), *spans)
        return (("▌", "cursor accent"), *((text, f"cursor {role}") for text, role in spans))

    def _thumb(self, height: int) -> range:
        hidden = max(len(self.keys) - height, self._top)
        if hidden <= 0:
            return range(0)
        size = max(1, height * height // (height + hidden))
        start = round((height - size) * self._top / hidden)
        return range(start, start + size)


class Option(NamedTuple):
    value: str
    label: str
    hint: str = ""
    side: str = ""
    also: str = ""  # another label that finds it, and is not shown


class Options(Listing):
    KEEPS_CURSOR = True
    OPENS_ON_CLICK = True
    EMPTY = "Nothing matches"
    BINDINGS = [Binding("enter", "open", "Choose", id="list.open")]

    options: Sequence[Option] = ()

    def show(self, options: Sequence[Option]) -> None:
        self.options = options
        self._column = min(44, max((len(o.label) for o in options if o.hint), default=0))
        self.styles.height = max(1, len(options))
        self.set_keys([str(number) for number in range(len(options))])

    @property
    def chosen(self) -> Option | None:
        return self.options[int(self.cursor)] if self.cursor else None

    def entry(self, key: str, line: int) -> Entry:
        _, label, hint, side, _ = self.options[int(key)]
        left = ((one_line(label).ljust(self._column), ""), (f"  {one_line(hint)}", "muted"))
        return Entry(left, ((one_line(side), "primary"),) if side else ())
