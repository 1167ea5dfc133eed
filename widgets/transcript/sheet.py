"""One text to be read before it is agreed to: as high as it needs, and marked where it goes on."""

from itertools import islice

from textual.geometry import Size

from .blocks import Row
from .viewport import Content, Position
from .widget import Transcript


class Sheet(Transcript, can_focus=False):
    DEFAULT_CSS = """
    Sheet {
        height: auto; border-top: solid $foreground 20%; border-bottom: solid $foreground 20%;
        border-title-color: $warning; border-subtitle-color: $warning;
        border-title-align: right; border-title-style: bold; border-subtitle-style: bold;
    }
    """

    def __init__(self, text: str, syntax: str, rest: str = "") -> None:
        """`rest` follows the text, and need not be read."""
        super().__init__(follow=False)
        self._rows = [Row("sheet", "task", (), text or " ", syntax, tight=bool(rest))]
        self._rows += [Row("rest", "task", (), rest, syntax)] if rest else []
        self._has_shown_end = False

    @property
    def is_read(self) -> bool:
        """Whether its end has been on screen."""
        view = self._viewport
        if self._has_shown_end or not view.visible:
            return self._has_shown_end
        return view.at_end or view.visible[-1][0] >= view.content.last(
            view.content.indexes["sheet"]
        )

    def lead_with(self, text: str) -> None:
        """Puts plain text above it."""
        others = (row for row in self._rows if row.key != "lead")
        self._rows = [Row("lead", "task", (), text, "text", tight=True), *others]
        self.set_rows(self._rows)
        self._viewport.go(Position(0))
        self.refresh(layout=True)

    def action_lines(self, count: int) -> None:
        # Not noted as it is drawn: its first layout is higher than the room that it gets.
        self._has_shown_end = self.is_read
        super().action_lines(count)

    def on_mount(self) -> None:
        self.set_rows(self._rows)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        content = Content()
        content.width = width
        content.set_rows(self._rows)
        return len(list(islice(content.forward(Position(0)), viewport.height)))

    def on_resize(self) -> None:
        self.call_later(self._redraw)

    def _redraw(self) -> None:
        super()._redraw()
        view = self._viewport
        self.border_title = "▲ more above: PgUp" if view.top != Position(0) else ""
        self.border_subtitle = "" if view.at_end else "▼ more below: PgDn"
