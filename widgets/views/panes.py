"""The tree, the fold log and the transcript of one chat, kept in step with each other."""

from collections.abc import Sequence
from functools import lru_cache
from textwrap import wrap

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.message import Message
from textual.widget import Widget

from foldchat.folding.log.chat import Chat
from foldchat.folding.log.events import Action
from foldchat.folding.log.ids import NO_REF, Ref, message_ref, task_ref
from foldchat.folding.planning.manual import is_spent
from foldchat.folding.prompt.status import Status, TaskView

from ..controls.listing import Entry, Listing
from ..plain.decisions import done
from ..plain.text import one_line
from ..transcript import Row, Transcript
from .labels import STATES, is_wordless, signed, title_of
from .rows import Rows, can_open, ref_of
from .task_tree import RULES, TaskTree

WIDE = 100  # columns, from which the sidebar is shown unasked
_WELCOME = (("Welcome to foldchat", "bold primary"),)


@lru_cache(maxsize=256)
def _wrapped(reason: str, width: int) -> list[str]:
    return wrap(reason, max(20, width), max_lines=4, placeholder="…") or [""]


class FoldLog(Listing):
    """Every decision, newest first. An item's key is the number of its action in the chat's log."""

    BORDER_TITLE = "Fold log"
    EMPTY = "Nothing has folded yet"

    _chat: Chat
    _decisions: Sequence[int] = ()

    def show(self, chat: Chat) -> None:
        self._chat = chat
        self._decisions = [n for n, action in enumerate(chat.log) if action.is_decision][::-1]
        self._lay_out()
        if self.keys and not self.has_focus:
            self.go(self.keys[0])

    def on_resize(self) -> None:
        self._lay_out()

    def _lay_out(self) -> None:
        self.set_keys(
            [str(n) for n in self._decisions for _ in ("", *self._why(self._chat.log[n]))]
        )

    def _why(self, action: Action) -> list[str]:
        """A fold's reason is given whole. Any other has one line."""
        return _wrapped(action.reason, self.size.width - 4) if action.folds else [action.reason]

    @property
    def ref(self) -> Ref:
        """What the decision under the cursor was about. A model may have made that id up."""
        return self._chat.log[int(self.cursor)].ref if self.cursor else NO_REF

    def entry(self, key: str, line: int) -> Entry:
        action, undone = self._chat.log[int(key)], int(key) in self._chat.undone
        over = "undone" if undone else "no longer holds" if is_spent(self._chat, action) else ""
        if line:
            why = [over] if over else self._why(action)
            return Entry(((f"  {one_line(''.join(why[line - 1 : line]))}", "muted"),))
        change, tone = signed(action.change)
        look = "muted strike" if over else ""
        return Entry(((done(action, self._chat.log), look),), ((change, look or tone),))


class _ChatTranscript(Transcript):
    # After selecting text with the mouse, what is typed next still belongs in the composer.
    FOCUS_ON_CLICK = False


class ChatPanes(Widget):
    """Opening a message or a heading posts `Listing.MenuAsked` with its id."""

    BLANK = True  # its panes cover it
    DEFAULT_CSS = """
    ChatPanes { layout: horizontal; height: 1fr; }
    ChatPanes > Vertical { width: 32%; min-width: 32; max-width: 46; }
    ChatPanes Listing, ChatPanes Transcript {
        border: round $foreground 25%;
        border-title-color: $text-muted;
    }
    ChatPanes Listing:focus, ChatPanes Transcript:focus {
        border: round $primary;
        border-title-color: $primary;
        border-title-style: bold;
    }
    ChatPanes TaskTree { height: 2fr; }
    ChatPanes FoldLog { height: 1fr; min-height: 4; }
    ChatPanes.-alone > Transcript, ChatPanes.-alone > Transcript:focus {
        border: none;
        padding-left: 1;
    }
    """

    class TaskShown(Message):
        """The current task has changed, or the tree that shows it has come or gone."""

    def __init__(self, *, wants_side: bool | None = None) -> None:
        """Unless the sidebar is wanted or unwanted, the terminal's width decides."""
        super().__init__()
        self._wants_side, self.current_task = wants_side, ""
        self._unsent: tuple[Row, ...] = ()
        self.tasks, self.fold_log, self.transcript = TaskTree(), FoldLog(), _ChatTranscript()
        self.side = Vertical(self.tasks, self.fold_log)
        self._greeting = ""
        self.is_held = False  # the transcript stays blank until `release`
        self._filled: list[Row] | None = []
        self._opened: set[str] = set()
        self._views: list[TaskView] = []

    def compose(self) -> ComposeResult:
        self.place_side()
        yield from (self.side, self.transcript)

    def place_side(self) -> None:
        """A sidebar that is hidden still shows for as long as it has the focus."""
        is_wanted = self.app.size.width >= WIDE if self._wants_side is None else self._wants_side
        self.show_side(is_wanted or self.screen.focused in (self.tasks, self.fold_log))

    def show_side(self, shown: bool = True) -> None:
        """Until the focus next moves."""
        if self.side.display != shown:
            self.side.display = shown
            self.post_message(self.TaskShown())
        self.set_class(not shown, "-alone")

    def offer_side(self) -> None:
        """Lets Tab reach a sidebar that is hidden only for want of room."""
        if self._wants_side is None:
            self.show_side()

    def toggle_side(self) -> None:
        self._wants_side = not self.side.display
        self.show_side(self._wants_side)

    def on_resize(self) -> None:
        self.place_side()

    def show_unsent(self, *rows: Row) -> None:
        """The user's message, or the step under way, until it is stored."""
        if rows != self._unsent:
            self._unsent = rows
            self._set_rows()

    def start(self, greeting: str = "") -> None:
        """Makes ready for another chat. `greeting` stands in the transcript while it is empty."""
        self._greeting, self._opened = greeting, set()
        self.tasks.start()
        self.transcript.set_rows([])
        self.transcript.scroll_to_end()

    async def release(self) -> None:
        """Draws a transcript that was held back. Keys do not wait for its parsers to load."""
        if self.is_held:
            await self.transcript.prepare(self.rows)
            self.is_held = False
            self._set_rows()

    def show(self, status: Status) -> None:
        self.status, self._views = status, status.tasks()
        self.tasks.show(status, self._views)
        task = status.chat.tasks.get(status.chat.tasks.current)
        name = f"{STATES[task.state][0]} {task_ref(task.id)} {title_of(task)}" if task else ""
        if name != self.current_task:
            self.current_task = name
            self.post_message(self.TaskShown())
        self.fold_log.show(status.chat)
        self._fill()

    @property
    def rows(self) -> list[Row]:
        """Made when they are first needed, which is after the first paint if they are held."""
        if self._filled is None:
            self._filled = list(self._rows().all())
        return self._filled

    @property
    def selected(self) -> Ref:
        """The id under the cursor of the pane that has the focus."""
        focused = self.screen.focused
        if focused is self.fold_log:
            return self.fold_log.ref
        if focused is self.tasks:
            return NO_REF if self.tasks.cursor == RULES else Ref(self.tasks.cursor)
        return ref_of(self.transcript.cursor or "") if focused is self.transcript else NO_REF

    def reveal(self, ref: str, query: str = "") -> None:
        """Scrolls the transcript to a message or a task, opening whatever hides it."""
        key, target = ref, Ref(ref)
        if target.kind == "m":
            fold = self._rows().fold_over(target.number)
            # A step's row says enough to whoever only walks the tree.
            chat = self.status.chat
            is_brief = not query and chat.has(target) and chat.message(target.number).is_step
            attachment = ref if target.part and not is_brief else None
            if hiding := {each for each in (fold, attachment) if each} - self._opened:
                self._opened |= hiding
                self._fill()
            key = self._row_of(target, query.lower())
        else:
            key = next((row.key for row in self.rows if row.key.startswith(f"{ref}:")), "")
        self.transcript.highlight(query)
        self.transcript.jump_to(key, query)

    def on_listing_highlighted(self, event: Listing.Highlighted) -> None:
        # The cursor as it is now: by the time a message arrives, the chat may be another one.
        event.stop()
        self.reveal(self.fold_log.ref if event.listing is self.fold_log else self.tasks.cursor)

    def on_listing_opened(self, event: Listing.Opened) -> None:
        event.stop()
        if event.listing is self.fold_log:
            self.reveal(self.fold_log.ref)
        else:
            self.post_message(Listing.MenuAsked(self.tasks.cursor))

    def on_transcript_row_opened(self, event: Transcript.RowOpened) -> None:
        event.stop()
        row = next((row for row in self.rows if row.key == event.key), None)
        if row and can_open(row):
            self._opened ^= {row.key}
            self._fill()
        elif ref := ref_of(event.key):
            self.post_message(Listing.MenuAsked(ref))

    def on_transcript_menu_asked(self, event: Transcript.MenuAsked) -> None:
        event.stop()
        if ref := ref_of(event.key):
            self.post_message(Listing.MenuAsked(ref))

    def _row_of(self, ref: Ref, query: str) -> str:
        """An open step has several rows, and a message of only calls has none of its own."""
        chat = self.status.chat
        if not (chat.has(ref) and (message := chat.message(ref.number)).is_step):
            return ref
        if not ref.part:
            return message_ref(ref.number, 1) if is_wordless(message) else ref
        own = (row for row in self.rows if row.key.partition(":")[0] == ref)
        return next((row.key for row in own if query in row.body.lower()), ref)

    def _rows(self) -> Rows:
        return Rows(self.status, self._views, self._opened)

    def _fill(self) -> None:
        self._filled = None
        self._set_rows()

    def _set_rows(self) -> None:
        if self.is_held:
            return
        rows = [*self.rows, *self._unsent] if self._unsent else self.rows
        self.transcript.set_rows(rows or [Row(":", "task", _WELCOME, self._greeting, "text")])
