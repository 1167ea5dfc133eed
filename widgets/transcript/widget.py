"""The transcript's widget: its rows, drawing, keys and mouse."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from textual import events
from textual.binding import Binding
from textual.geometry import Region, clamp
from textual.message import Message
from textual.reactive import var
from textual.strip import Strip
from textual.timer import Timer
from textual.widget import Widget

from .blocks import Row
from .painting import Painter, Palette
from .selection import Pointer, first_match
from .viewport import Position, Viewport

_REDRAW_SECONDS = 1 / 15
_CONTEXT_LINES = 2


class Transcript(Widget, can_focus=True):
    """Rows of Markdown, text and code, fast at any length."""

    ALLOW_SELECT = False  # Textual's selection knows only the lines on screen.
    BINDINGS = [
        Binding("up", "lines(-1)", "Scroll up", show=False, id="transcript.up"),
        Binding("down", "lines(1)", "Scroll down", show=False, id="transcript.down"),
        Binding("k", "cursor(-1)", "Previous", show=False, id="transcript.previous"),
        Binding("j", "cursor(1)", "Next", show=False, id="transcript.next"),
        Binding("pageup", "page(-1)", "Page up", show=False, id="transcript.page_up"),
        Binding("pagedown", "page(1)", "Page down", show=False, id="transcript.page_down"),
        Binding("home", "first", "Start", show=False, id="transcript.home"),
        Binding("end", "last", "End", show=False, id="transcript.end"),
        Binding("enter", "open", "Open", show=False, id="transcript.open"),
    ]
    DEFAULT_CSS = "Transcript { width: 1fr; height: 1fr; }"

    @dataclass(eq=False, repr=False)
    class RowOpened(Message):
        key: str

    @dataclass(eq=False, repr=False)
    class MenuAsked(Message):
        key: str

    @dataclass(eq=False, repr=False)
    class Copied(Message):
        text: str

    cursor: var[str | None] = var(None, init=False)  # the key of the highlighted row

    def __init__(self, *, follow: bool = True, id: str | None = None) -> None:
        super().__init__(id=id)
        self.auto_links = False
        self._viewport = Viewport(follow)
        self._pointer = Pointer(self._viewport)
        self._painter: Painter | None = None
        self._strips: list[Strip] | None = None
        self._query = ""
        self._opened: Row | None = None
        self._tail: Row | None = None
        self._tail_due = False
        self._tail_timer: Timer | None = None
        self._drag_timer: Timer | None = None

    @property
    def cursor_in_view(self) -> str:
        """The cursor's key, unless the reader has scrolled on and forgotten it."""
        return "" if self._visible_cursor() is None else self.cursor or ""

    def set_rows(self, rows: Sequence[Row]) -> None:
        """Replace the rows. The view stays on the same line of the same key, or at the end."""
        opened, self._opened = self._opened, None
        # A row that unfolds when it is opened should not be pushed off the top.
        self._update(rows, hold=opened is not None and opened not in rows)

    async def prepare(self, rows: Sequence[Row]) -> None:
        """Lays out the last of these rows in a thread, which loads the parsers that they need."""
        view = Viewport(follow=True)
        view.resize(*self.size)
        await asyncio.to_thread(view.update, rows, None)

    def set_tail(self, row: Row | None) -> None:
        """Set the live last row. It is drawn with the next frame, however often it is set."""
        self._tail, self._tail_due = row, True
        if not self.is_running:
            self._update(None)
        elif self._tail_timer is None:
            self._tail_timer = self.set_interval(_REDRAW_SECONDS, self._show_tail)

    def scroll_to_end(self) -> None:
        self._viewport.go_to_end()
        self._redraw()

    def highlight(self, query: str) -> None:
        """Mark the query wherever it shows, in any letter case."""
        self._query = query
        self._redraw()

    def jump_to(self, key: str, query: str = "") -> None:
        """Show a row, or its first line that matches, and give it the cursor."""
        view = self._viewport
        if (row := view.content.indexes.get(key)) is None:
            return
        top = Position(row)
        if query:
            match = first_match(view.content, row, query)
            if view.content.back(match, view.height // 2) > top:
                top = view.content.back(match, min(_CONTEXT_LINES, view.height // 2))
        view.go(top)
        self.cursor = key
        self._redraw()

    def action_lines(self, count: int) -> None:
        self._viewport.scroll(count)
        self._redraw()

    def action_page(self, direction: int) -> None:
        self.action_lines(direction * max(1, self._viewport.height - _CONTEXT_LINES))

    def action_cursor(self, step: int) -> None:
        """Move by a row. From a cursor that is off the screen, start with a row that is on it."""
        view = self._viewport
        if (row := self._visible_cursor()) is not None:
            self._select_row(clamp(row + step, 0, len(view.content.rows) - 1))
        elif view.visible:
            self._select_row(view.visible[0 if step > 0 else -1][0].row)

    def action_first(self) -> None:
        if rows := self._viewport.content.rows:
            self.jump_to(rows[0].key)

    def action_last(self) -> None:
        if rows := self._viewport.content.rows:
            self.cursor = rows[-1].key
            self.scroll_to_end()

    def action_open(self) -> None:
        content = self._viewport.content
        if self.cursor in content.indexes:
            row = content.rows[content.indexes[self.cursor]]
            self._opened = None if self._tail and self._tail.key == row.key else row
            self.post_message(self.RowOpened(self.cursor))

    def on_focus(self) -> None:
        view = self._viewport
        if view.visible and self._visible_cursor() is None:
            self.cursor = view.content.rows[view.visible[-1 if view.at_end else 0][0].row].key

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        event.stop()
        self.action_lines(-round(self.app.scroll_sensitivity_y))

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        event.stop()
        self.action_lines(round(self.app.scroll_sensitivity_y))

    def on_mouse_down(self, event: events.MouseDown) -> None:
        view, offset = self._viewport, event.get_content_offset(self)
        if event.button == 3 and offset is not None and offset.y < len(view.visible):
            self.post_message(self.MenuAsked(view.content.rows[view.visible[offset.y][0].row].key))
        elif event.button == 1 and offset is not None:
            self.capture_mouse()
            self._pointer.press(offset)
            self._drag_timer = self._drag_timer or self.set_interval(_REDRAW_SECONDS, self._drag_on)
            self._redraw()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._drag_timer:
            self._pointer.move(event.get_content_offset_capture(self))
            self._redraw()

    def on_mouse_up(self, event: events.MouseUp) -> None:
        if not self._drag_timer:
            return
        pointer, offset = self._pointer, event.get_content_offset_capture(self)
        pointer.move(offset)
        if clicked := self._end_drag():
            self._click(clicked, offset.x)
        elif pointer.selection and (text := pointer.selection.text(self._viewport.content)):
            self._copy(text)
        self.release_mouse()

    def on_mouse_release(self) -> None:
        """A screen that opens in mid-drag takes the mouse, and the button's release with it."""
        if self.app.mouse_captured is not self:
            self._end_drag()

    def watch_cursor(self) -> None:
        self._redraw()

    def on_resize(self) -> None:
        self._fit()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._strips = None
        self.refresh()

    def render_lines(self, crop: Region) -> list[Strip]:
        self._fit()
        if self._strips is None:
            self._strips = self._draw()
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        strips = self._strips or []
        return strips[y] if y < len(strips) else Strip.blank(self.size.width)

    def _visible_cursor(self) -> int | None:
        view = self._viewport
        row = view.content.indexes.get(self.cursor or "")
        return row if any(at.row == row for at, _ in view.visible) else None

    def _select_row(self, row: int) -> None:
        self._viewport.reveal(row)
        self.cursor = self._viewport.content.rows[row].key
        self._redraw()

    def _drag_on(self) -> None:
        self._pointer.scroll_past_edge()
        self._redraw()

    def _end_drag(self) -> Position | None:
        if self._drag_timer:
            self._drag_timer.stop()
        self._drag_timer = None
        clicked = self._pointer.release()
        self._redraw()
        return clicked

    def _click(self, at: Position, x: int) -> None:
        content = self._viewport.content
        self.cursor = content.rows[at.row].key
        if content.block(at).kind == "head":
            self.action_open()
        elif (code := self._pointer.code_to_copy(at, x)) is not None:
            self._copy(code)

    def _copy(self, text: str) -> None:
        self.app.copy_to_clipboard(text)
        self.post_message(self.Copied(text))

    def _fit(self) -> None:
        view = self._viewport
        if self.size and self.size != (view.content.width, view.height):
            if self.size.width != view.content.width:
                self._pointer.forget()
            view.resize(*self.size)
            self._strips = None

    def _update(self, rows: Sequence[Row] | None, hold: bool = False) -> None:
        view, content = self._viewport, self._viewport.content
        held = [(at, content.rows[at.row].key) for at in self._pointer.held_positions()]
        view.update(rows, self._tail, hold)
        if any(content.indexes.get(key) != at.row or content.clamp(at) != at for at, key in held):
            self._pointer.forget()
        if self.cursor not in content.indexes:
            self.cursor = None
        self._redraw()

    def _show_tail(self) -> None:
        if self._tail_due:
            self._tail_due = False
            self._update(None)
        elif self._tail_timer:
            self._tail_timer.stop()
            self._tail_timer = None

    def _redraw(self) -> None:
        """Repaint the lines that have changed."""
        if self._strips is None:
            self.refresh()
            return
        before, self._strips = self._strips, self._draw()
        pairs = enumerate(zip(before, self._strips, strict=True))
        if changed := [y for y, (old, new) in pairs if old is not new]:
            width = self._viewport.content.width
            self.refresh(Region(0, changed[0], width, changed[-1] - changed[0] + 1))

    def _draw(self) -> list[Strip]:
        palette = Palette.from_theme(self.app.theme_variables, self.background_colors[1])
        width, painter = self._viewport.content.width, self._painter
        if painter is None or (painter.palette, painter.width) != (palette, width):
            painter = self._painter = Painter(palette, width)
        cursor = self.cursor if self.has_focus else None
        thumb = "faint" if self._pointer.grip is None else "primary"
        return painter.draw(self._viewport, cursor, self._query, self._pointer.selection, thumb)
