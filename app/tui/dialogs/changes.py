"""Changes to many files, on the whole screen: a list of the files, and then each one's diff."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from textual.binding import Binding

from foldchat.folding.log.ids import Ref
from foldchat.widgets.controls.spans import Spans
from foldchat.widgets.plain.text import one_line, plural, revealed, unpadded
from foldchat.widgets.transcript import Row, Transcript
from foldchat.widgets.views.labels import DOT

from .basic import Dialog

if TYPE_CHECKING:
    from ...workspace.editing.history import FileDiff


class Changes(Dialog):
    """`ran` are the commands whose changes it cannot show, and `caveat` is the line above them."""

    AUTO_FOCUS = "Transcript"
    WARNS_FIRST = False  # a day's commands would push the files off the screen
    DEFAULT_CSS = """
    Changes > Vertical {
        width: 100%; max-width: 100%; height: 100%; max-height: 100%; margin: 0;
    }
    Changes Transcript { height: 1fr; }
    """
    BINDINGS = [
        Binding("tab", "file(1)", "Next file"),
        Binding("shift+tab", "file(-1)", show=False),
        Binding("space", "page", "Page"),
        Binding("escape", "back", "Back", id="dialog.cancel"),
    ]

    def __init__(
        self,
        title: str,
        text: str,
        files: "Sequence[FileDiff]",
        ran: Sequence[tuple[Ref, str]],
        caveat: str,
    ) -> None:
        super().__init__(title, text)
        notes, changes = [*_commands(ran, caveat)], [*_listed(files), *map(_diff, files)]
        self._rows = notes + changes if self.WARNS_FIRST else changes + notes
        starts = self._rows[:1] + notes[:1]
        self._stops = [row.key for row in self._rows if row in starts or row.body]
        self._stop = 0
        self._view = Transcript(follow=False)
        self.fields = [self._view]

    def on_mount(self) -> None:
        self._view.set_rows(self._rows)

    def on_transcript_row_opened(self, event: Transcript.RowOpened) -> None:
        event.stop()
        if (key := event.key.replace("listed ", "diff ", 1)) in self._stops:
            self.action_file(self._stops.index(key) - self._stop)

    def action_file(self, step: int) -> None:
        if self._stops:
            self._stop = (self._stop + step) % len(self._stops)
            self._view.jump_to(self._stops[self._stop])

    def action_page(self) -> None:
        self._view.action_page(1)


class Rewinding(Changes):
    WARNS_FIRST = True
    BINDINGS = [
        Binding("y", "answer('yes')", "Yes, rewind", id="dialog.yes"),
        Binding("n", "back", show=False, id="dialog.no"),
        Binding("escape", "back", "Cancel", id="dialog.cancel"),
    ]


def total(files: "Sequence[FileDiff]") -> str:
    added, removed = sum(each.added for each in files), sum(each.removed for each in files)
    return f"{plural(len(files), 'file')}, +{added} −{removed}"


def _commands(ran: Sequence[tuple[Ref, str]], caveat: str) -> Iterator[Row]:
    """Each text once, since a run repeats its tests."""
    refs: dict[str, list[Ref]] = {}
    for ref, text in ran:
        refs.setdefault(one_line(text), []).append(ref)
    if refs:
        yield Row("ran", "note", ((caveat, "warning"),), tight=True)
    for number, (text, own) in enumerate(refs.items(), 1):
        more = f" and {len(own) - 1} more" if len(own) > 1 else ""
        head = ((f"  {text}", "soft"), DOT, (f"{own[0]}{more}", "muted"))
        yield Row(f"ran {number}", "note", head, tight=number < len(refs))


def _listed(files: "Sequence[FileDiff]") -> Iterator[Row]:
    for file in files if len(files) > 1 else ():
        yield Row(f"listed {file.name}", "note", _head(file, ""), tight=file is not files[-1])


def _diff(file: "FileDiff") -> Row:
    body = unpadded(revealed(file.diff.removesuffix("\n"))) or " "
    return Row(f"diff {file.name}", "task", _head(file, "bold primary"), body, "diff")


def _head(file: "FileDiff", style: str) -> Spans:
    counts = ((f"+{file.added}", "success"), (f" −{file.removed}", "error"))
    remark = (DOT, (file.remark, "warning")) if file.remark else ()
    return ((one_line(file.name), style), DOT, *counts, *remark)
