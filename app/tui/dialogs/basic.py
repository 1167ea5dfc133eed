"""What every dialog shares, and the two simple ones: a question, and a text to write."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget

from foldchat.widgets.controls.bars import KeyBar
from foldchat.widgets.controls.completions import Completions
from foldchat.widgets.controls.composer import Composer
from foldchat.widgets.controls.listing import Option, Options
from foldchat.widgets.controls.spans import Paragraph
from foldchat.widgets.plain.text import one_line
from foldchat.widgets.plain.typed import Typed, expanded

from ...errors import FoldchatError

WORTH_ASKING = 80  # characters, before an edit is thrown away


class Dialog(ModalScreen[str | None]):
    DEFAULT_CSS = """
    Dialog { align: center top; background: $background 80%; }
    Dialog > Vertical {
        width: 100; max-width: 94%; height: auto; max-height: 88%; margin-top: 2;
        border: round $primary; border-title-style: bold; background: $background;
    }
    Dialog Paragraph { padding: 0 1; max-height: 10; }
    Dialog Input, Dialog Input:focus {
        height: 2; padding: 0 1; background: $background; background-tint: transparent;
        border: none; border-bottom: solid $foreground 20%;
    }
    Dialog Options { max-height: 55vh; }
    Dialog Composer { max-height: 55vh; }
    """
    BINDINGS = [Binding("escape", "back", "Cancel", id="dialog.cancel")]

    def __init__(self, title: str, text: str = "") -> None:
        super().__init__()
        self._title = title
        self.note = Paragraph(*([(text, "soft")] if text else []))
        self.fields: list[Widget] = []  # shown below the note

    def compose(self) -> ComposeResult:
        box = Vertical(self.note, *self.fields, KeyBar())
        box.border_title = Content(one_line(self._title))
        yield box

    def action_answer(self, value: str | None) -> None:
        if self.is_active:  # a second Enter may be queued behind the first
            self.dismiss(value)

    def action_back(self) -> None:
        self.action_answer(None)


class Choice(Dialog):
    """The cursor starts on the first answer, which is the safe one."""

    AUTO_FOCUS = "Options"

    def __init__(self, title: str, text: str, options: list[Option]) -> None:
        super().__init__(title, text)
        self._options = Options()
        self._options.show(options)
        self.fields = [self._options]

    def on_listing_opened(self) -> None:
        self.action_answer(self._options.chosen.value if self._options.chosen else None)


class Question(Choice):
    BINDINGS = [
        Binding("y", "answer('yes')", "Yes", id="dialog.yes"),
        Binding("n", "back", show=False, id="dialog.no"),
    ]

    def __init__(self, title: str, text: str, yes: str) -> None:
        super().__init__(title, text, [Option("", "No, go back"), Option("yes", f"Yes, {yes}")])


class _Field(Composer):
    BINDINGS = [Binding("enter", "submit", "OK", id="composer.submit")]


class Prompt(Dialog):
    AUTO_FOCUS = "Composer"
    BINDINGS = [Binding("ctrl+g", "edit", "Editor", id="editor")]

    def __init__(self, title: str, initial: str = "", text: str = "") -> None:
        super().__init__(title, text)
        self._initial = self._warned_of = initial
        self.composer = _Field(lambda before: Completions(0, []))
        self.fields = [self.composer]

    def on_mount(self) -> None:
        self.composer.draft = Typed(self._initial)

    def on_composer_submitted(self, event: Composer.Submitted) -> None:
        self.action_answer(expanded(event.draft))

    def action_back(self) -> None:
        text = self.composer.text
        if len(text) > WORTH_ASKING and text not in (self._initial, self._warned_of):
            self._warned_of = text
            self.note.show(("Cancel once more to discard your edit.", "warning"))
        else:
            super().action_back()

    def action_edit(self) -> None:
        from ..terminal.desktop import edit

        try:
            self.composer.draft = Typed(edit(self.app, expanded(self.composer.draft)))
        except FoldchatError as error:
            self.note.show((str(error), "error"))
