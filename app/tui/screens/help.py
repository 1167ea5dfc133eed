"""Help: the keys as they are mapped now, and every command."""

from collections.abc import Iterable, Mapping

from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import Screen

from foldchat.widgets.controls.bars import Bar, KeyBar
from foldchat.widgets.transcript import Row, Transcript
from foldchat.widgets.views.labels import DOT

INTRODUCTION = """\
Messages are `m1`, `m2`, …, attachments `m3.1`, tasks `t1` and rules `r1`. Folding changes only \
what is sent, never what is stored, and every step can be undone.

| In the tree | |
|---|---|
| ● ‖ ✓ □ | A task is active, suspended, closed or archived |
| ≡ | Folded: a digest is sent in its place. Expand it for the model's notes |
| ◎ ◌ | In focus; set aside, so that only its title is sent |
| ★ ↺ ↩ • ✕ | Pinned, restored, recalled, kept through a fold, closed |
| ✓ ! ⊘ ■ ↶ | A step succeeded, failed, was declined, was stopped, was undone |
| § ✕ | A rule that holds; one that no longer does. → names the rule that replaced it |
| ▸ ▾ | Collapsed or expanded, on screen only |
| 96/2.1k | Tokens sent now, and in full |

The meter under your message is the next request, and ┊ is where the next fold is due. The \
inspector's Budget tab has its figures.
"""
WRITING = """\
| Writing | |
|---|---|
| Enter | Send, or run a command. During a run, the message goes with the next step |
| Ctrl+J, Shift+Enter | New line |
| Up, Down | Earlier messages |
| `@path`, `@path:10-40`, `@folder/`, `@*.py` | Attach files |
| `!command` on a line of its own | Run it on send, and attach its output |
| Esc | Stop the reply, or go back |
| Tab, Shift+Tab | Move between the composer, the tree, the log and the transcript |
| PgUp, PgDn | Scroll the transcript. Drag with the mouse to copy |

A single-letter key acts on the row under the cursor, once Ctrl+T or Tab has taken you to the \
tree, the log or the transcript. After a click, letters go to your message.
"""


class Help(Screen[None]):
    DEFAULT_CSS = "Help Transcript { border: round $primary; }"
    BINDINGS = [Binding("escape,f1,q", "dismiss", "Back", id="help.back")]

    def __init__(self, keys: Mapping[str, str], guide: str, commands: Iterable[str]) -> None:
        """`keys` are those that the config remaps; the others are Markdown."""
        super().__init__()
        remapped = [f"Your config sets `{name}` to {key}.  " for name, key in keys.items()]
        self._page = "\n".join([*remapped, "", INTRODUCTION, guide, *commands]).strip()

    def compose(self) -> ComposeResult:
        bar, text = Bar(), Transcript(follow=False)
        bar.show((("foldchat", "bold primary"), DOT, ("Help", "bold")), (("↑↓ scroll", "muted"),))
        text.set_rows([Row("help", "task", (), self._page)])
        yield from (bar, text, KeyBar())
