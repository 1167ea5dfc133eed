"""The main screen: it opens a chat, and passes what the user does to commands and the sender."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING

from textual import events, getters
from textual.app import ComposeResult
from textual.screen import Screen
from textual.timer import Timer
from textual.worker import Worker

from foldchat.folding.log.chat import Chat
from foldchat.folding.log.ids import Ref
from foldchat.folding.log.messages import Draft
from foldchat.folding.prompt.assembly import Setup, assemble
from foldchat.folding.prompt.status import Status
from foldchat.widgets.controls.bars import KeyBar
from foldchat.widgets.controls.composer import Composer
from foldchat.widgets.controls.listing import Listing
from foldchat.widgets.controls.spans import Paragraph, Span, SpanWidget
from foldchat.widgets.plain.typed import Paste, Typed, expanded, joined
from foldchat.widgets.transcript import Transcript
from foldchat.widgets.views.outputs import Outputs
from foldchat.widgets.views.panes import ChatPanes

from ...errors import FoldchatError
from ...session.session import Request, Session
from ...store.chat_file import ChatFile
from ...store.database import StoreError
from ..app import FoldchatApp
from ..commands.project import opening
from ..commands.table import COMMANDS, ERRORS, completions, key_of, perform, split_line
from .keys import CHAT_BINDINGS, binding_ids
from .letters import Letters
from .preview import Preview
from .saving import RETRY_SECONDS, Saver
from .sending import Sender

if TYPE_CHECKING:
    from ...workspace.finding.file_index import FileIndex

NOTICE_SECONDS = 8
PLACEHOLDER = "Write a message, or type / for commands, @ for a file"
REMEMBERED = 400  # messages whose text Up brings back
INDEXED_AT_ONCE = 40

# Plain text: the Markdown parser would add a tenth to the start of a new chat.
GREETING = """
Chat as you always do. Your messages are grouped into tasks. A finished task is folded into a \
short digest, and comes back when you return to it.

  /inspect   shows exactly what is sent
  /pin, /close and /restore overrule it
  @path      attaches a file
  !command   attaches its output
  /help      lists every key and command
"""


class ChatScreen(Screen[None]):
    """Commands and the sender know it only as their `Context` and `Host`."""

    AUTO_FOCUS = "Composer"
    DEFAULT_CSS = """
    ChatScreen { overflow: hidden; }
    ChatScreen > Paragraph { padding: 0 1; }
    ChatScreen > #notice { max-height: 6; }
    ChatScreen > #send-line { padding: 0 2; min-height: 1; max-height: 3; }
    ChatScreen > Composer { max-height: 35vh; border-title-color: $text-primary; }
    """
    BINDINGS = CHAT_BINDINGS
    app = getters.app(FoldchatApp)

    def __init__(self, session: Session, composer: type[Composer] = Composer) -> None:
        super().__init__()
        self.session = session
        self.panes, self.notice = ChatPanes(), Paragraph(id="notice")
        self.composer = composer(partial(completions, self))
        self.composer.placeholder = PLACEHOLDER
        self.outputs, self._keys = Outputs(), KeyBar()
        self._letters = Letters(self, self.composer, self._keys)
        self.sender = Sender(self)
        self.saver = Saver(self, lambda: self.sender.unsent(self.composer.draft))
        self.preview = Preview(self, self.sender, self.notice)
        self.counts_ready = asyncio.Event()
        self.last_query = ""
        self.inspected: Request | None = None
        self._notice_timer: Timer | None = None
        self._draft_timer: Timer | None = None

    @cached_property
    def files(self) -> "FileIndex":
        from ...workspace.finding.file_index import FileIndex

        listed = partial(self.composer.call_later, self.composer.offer_again)
        return FileIndex(self.session.services.folder, listed)

    def compose(self) -> ComposeResult:
        yield from (self.preview.header, self.panes, self.outputs, self.notice, self.composer)
        yield from (self.preview.send_line, self.preview.meter, self._keys)

    def on_mount(self) -> None:
        self._open_chat()
        self.set_focus(self.composer)  # AUTO_FOCUS comes too late for keys typed during the start
        self.bindings_updated_signal.subscribe(self, lambda _: self._focus_changed())
        self.set_interval(1, self._reload_config)
        self.set_interval(1, self._look_at_disk)
        self.set_interval(RETRY_SECONDS, self.saver.retry)

    @property
    def arriving(self) -> Ref:
        return self.sender.arriving

    def pin_arriving(self, pinned: bool) -> None:
        self.sender.pin_arriving(pinned)

    def before_input(self, event: events.Event) -> None:
        self._letters.before(event)

    def show(self) -> None:
        session = self.session
        status = Status(session.chat, assemble(session.chat, session.setup))
        status.stale = {(c.message, c.part) for c in session.disk.changes(session.chat)}
        self.panes.show(status)
        self.preview.chat_changed(status.prompt)

    def tell(self, *spans: Span, lasting: bool = False) -> None:
        if self._notice_timer:
            self._notice_timer.stop()
        self.notice.show(*spans)
        if spans and not lasting:
            self._notice_timer = self.set_timer(NOTICE_SECONDS, self.tell)

    def fail(self, error: Exception) -> None:
        self.tell(("✕ ", "bold error"), (self.saver.worded(error), "error"), lasting=True)

    def work(self, job: Callable[[], Awaitable[object]], group: str = "") -> Worker[None]:
        """Runs beside the screen, in place of any other job of its group. An error is shown."""

        async def guarded() -> None:
            try:
                await job()
            except ERRORS as error:
                self.fail(error)

        return self.run_worker(guarded, group=group, exclusive=bool(group))

    async def leave(self) -> None:
        self.sender.stop()
        await self.sender.finished()
        self.save_draft()

    async def switch_to(self, file: ChatFile, *, is_new: bool = False) -> None:
        try:
            session = Session(self.session.services, file)
            session.setup  # noqa: B018  # its model may be gone from the config
        except FoldchatError:
            file.close()
            raise
        await self.leave()
        if not await self.saver.may_leave("Switch"):
            file.close()
            raise StoreError("This chat stays open.")
        self.saver.forget()
        self.sender.dismiss_helper()
        self.session.file.close()
        self.session, session.is_new = session, is_new
        self.tell()
        self._open_chat()
        self.composer.focus()

    def prepare_model(self) -> None:
        async def prepare() -> None:
            session = self.session
            await session.services.describe(session.model)
            self.plan_again()
            await session.services.client.warm(session.model.target)

        self.work(prepare, "model")

    def plan_again(self) -> None:
        self.preview.draft_changed()

    async def next_draft(self) -> Draft | None:
        if self.inspected:
            return self.inspected.draft
        try:
            drafted = await self.preview.drafted()
        except FoldchatError:  # it cannot be sent as it is, and the send line says why
            return None
        return drafted.draft if drafted else None

    def send_again(self) -> None:
        self.sender.submit(None)

    def save_draft(self) -> None:
        self._draft_timer = None
        self.saver.save()

    def keep_outputs(self, outputs: tuple[Paste, ...]) -> None:
        self.composer.outputs = outputs
        if self.is_running:
            self.save_draft()
            self.outputs.show(outputs)
            self.plan_again()

    def on_composer_submitted(self, event: Composer.Submitted) -> None:
        draft = event.draft
        self.tell()
        if not (line := split_line(expanded(draft))):
            self.sender.submit(draft)
            return
        name, argument = line[0].lower(), line[1]
        if name not in COMMANDS:
            self.fail(_no_such_command(line[0]))
            if argument:
                self.composer.draft = joined(draft, self.composer.draft)
        elif not self.sender.queue_command(name, argument):
            self.work(partial(self.run_typed, name, argument))

    async def run_typed(self, name: str, argument: str) -> None:
        try:
            if said := await perform(self, name, argument):
                self.tell(*said)
        except ERRORS as error:
            hint = " Up brings your line back." if " " in argument else ""
            raise FoldchatError(f"{error}{hint}") from None

    def on_text_area_changed(self) -> None:
        self._draft_timer = self._draft_timer or self.set_timer(0.4, self.save_draft)
        self.preview.draft_changed()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self._letters.before(event)  # Textual's pilot clicks past the app

    def on_resize(self) -> None:
        self.preview.draft_changed()

    def on_span_widget_clicked(self, event: SpanWidget.Clicked) -> None:
        self.action_command(event.name)

    def on_listing_menu_asked(self, event: Listing.MenuAsked) -> None:
        self.action_command("menu", event.key)

    def on_transcript_copied(self, event: Transcript.Copied) -> None:
        self.app.copy_to_clipboard(event.text)
        self.tell((f"Copied {len(event.text):,} characters.", "success"))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "on_selected" or self.focused is not self.composer

    def action_command(self, name: str, argument: str = "") -> None:
        async def run() -> None:
            # A key or a click that was queued behind another's dialog is dropped.
            if self.is_active and (said := await perform(self, name, argument)):
                self.tell(*said)

        if not self.sender.queue_command(name, argument):
            self.work(run)

    def action_on_selected(self, name: str) -> None:
        selected = Ref(self.panes.selected)
        self.action_command(name, COMMANDS[name].argument_for(self, selected))

    def action_cancel(self) -> None:
        if self.focused is self.composer and self.sender.is_busy:
            self.sender.stop()
        self.tell()
        self.panes.transcript.highlight("")
        self.composer.focus()

    def action_next_pane(self) -> None:
        self.panes.offer_side()
        self.focus_next()

    def action_interrupt(self) -> None:
        if self.sender.is_busy:
            self.sender.stop()
        else:
            self.tell((f"{key_of(self, 'quit')} quits.", "muted"))

    def action_page(self, direction: int) -> None:
        self.panes.transcript.page(direction)

    def _focus_changed(self) -> None:
        self.panes.place_side()
        self._letters.show_hints(key_of(self, "tasks"), key_of(self, "cancel"))

    def _open_chat(self) -> None:
        session = self.session
        for message in session.chat.messages[-REMEMBERED:]:
            if message.role == "user":
                pastes = (Paste(p.name, p.text) for p in message.parts if p.kind == "paste")
                self.composer.remember(Typed(message.text, tuple(pastes)))
        self.composer.draft = draft = session.file.draft()
        self.composer.outputs = draft.outputs
        self.outputs.show(draft.outputs)
        self.panes.start(GREETING)
        try:
            self.tell(*self._retired(), *opening(self), lasting=True)
        except FoldchatError as error:
            self.fail(error)
        self.counts_ready.clear()
        self.show()
        self.call_after_refresh(self.work, self._warm_up, "warm")

    async def _warm_up(self) -> None:
        """The slow work that follows the first paint."""
        session = self.session
        try:
            await asyncio.to_thread(session.services.counter.count, "ready")
            await asyncio.to_thread(_load_engine, session.setup)
            while not session.chat.index.catch_up(session.chat.messages, INDEXED_AT_ONCE):
                await asyncio.sleep(0.001)
        finally:
            self.counts_ready.set()
        await session.disk.look(session.chat)
        self.show()
        self._check_config_names()
        self.prepare_model()
        self.files.prepare()

    def _look_at_disk(self) -> None:
        async def look() -> None:
            if await self.session.disk.look(self.session.chat):
                self.show()

        if self.session.chat.messages.attached and not self.session.disk.is_looking:
            self.work(look)

    def _reload_config(self) -> None:
        try:
            if self.session.services.settings.reload():
                self.app.apply_settings()
                self.tell(*self._retired(), ("The config was read again.", "muted"))
                self._check_config_names()
                self.show()
                self.prepare_model()
        except FoldchatError as error:
            self.fail(error)

    def _retired(self) -> list[Span]:
        notice = self.session.services.settings.notice
        return [(f"{notice} ", "warning")] if notice else []

    def _check_config_names(self) -> None:
        """Only the app can judge the name of a theme or of a key."""
        config = self.app.settings.config
        if config.theme.lower() not in self.app.available_themes:
            self.fail(FoldchatError(f"There is no theme {config.theme!r}. /theme lists them."))
        if config.keys and (unknown := {name.lower() for name in config.keys} - binding_ids()):
            said = f"In the config's [keys], nothing is called {', '.join(sorted(unknown))}."
            self.fail(FoldchatError(f"{said} docs/keys.md lists the names."))


def _no_such_command(name: str) -> FoldchatError:
    import difflib

    near = "".join(f" Is /{n} meant?" for n in difflib.get_close_matches(name.lower(), COMMANDS, 1))
    how = "To send it as a message, put a space before it."
    return FoldchatError(f"There is no command /{name}.{near} {how}")


def _load_engine(setup: Setup) -> None:
    """Loads what the first paint did without: the pipeline, and the engine's cues and weights."""
    from foldchat.folding.library.replay import Player, script_of

    from ...turn import pipeline  # noqa: F401
    from ..commands import completion  # noqa: F401

    reply = {"role": "assistant", "content": "Here:\n```py\nparse()\n```"}
    first = {"role": "user", "content": "Write a parser in `a.py`."}
    second = {"role": "user", "content": "Works, thanks. Back to that parser: always test."}
    list(Player(Chat(), setup).play(script_of([first, reply, second, reply], setup.count)))
