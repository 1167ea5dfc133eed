"""Where a typed letter goes: into the message, or to a command on the selected row."""

from textual import events
from textual.content import Content
from textual.screen import Screen

from foldchat.widgets.controls.bars import KeyBar
from foldchat.widgets.controls.composer import Composer


class Letters:
    """A letter is a command only in a pane that was entered by keyboard, with no click since."""

    def __init__(self, screen: Screen[None], composer: Composer, keys: KeyBar) -> None:
        self._screen, self._composer, self._keys = screen, composer, keys
        self._has_clicked = False

    def before(self, event: events.Event) -> None:
        """Sees input before any widget does, so that keys in a burst stay in order."""
        if isinstance(event, events.MouseDown):
            # The footer must not change between the press and the release of a click on it.
            is_on_keys = self._keys.region.contains_point(event.screen_offset)
            self._set_clicked(self._has_clicked or self._is_writing or not is_on_keys)
        elif isinstance(event, events.Paste):
            self._write()
        elif isinstance(event, events.Key):
            self._key(event)

    def show_hints(self, task: str, tasks_key: str, cancel_key: str) -> None:
        """`task` is the one that a message would continue, if no tree shows it."""
        if self._is_writing:
            hint = task
        elif self._has_clicked:
            hint = f"Typing goes here · {tasks_key} for the letter keys"
        else:
            hint = f"Letters act on the selected row · {cancel_key} to write"
        self._composer.border_title = Content(hint)
        self._keys.show_letters(not self._has_clicked)

    @property
    def _is_writing(self) -> bool:
        return self._screen.focused is self._composer

    def _key(self, event: events.Key) -> None:
        if self._is_writing:
            self._set_clicked(False)
            return
        active = self._screen.active_bindings.get(event.key)
        if event.is_printable or event.key == "backspace":
            if self._has_clicked or not active:
                self._write()
        elif event.key in ("tab", "shift+tab"):
            self._set_clicked(False)
        elif self._has_clicked and active and active.binding.id == "tasks":
            self._write()  # from where that key enters the tree, rather than leaves it

    def _write(self) -> None:
        self._screen.set_focus(self._composer)
        self._set_clicked(False)

    def _set_clicked(self, has_clicked: bool) -> None:
        if has_clicked != self._has_clicked:
            self._has_clicked = has_clicked
            self._screen.refresh_bindings()
