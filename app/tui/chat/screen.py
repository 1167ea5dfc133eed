"""The main screen: it opens a chat, and passes what the user does to commands and the sender."""

import asyncio
import time
from dataclasses import replace

from textual.app import ComposeResult
from textual.timer import Timer

from foldchat.folding.log.chat import Chat
from foldchat.folding.log.ids import Ref
from foldchat.folding.log.messages import Draft
from foldchat.folding.prompt.assembly import Setup, assemble
from foldchat.folding.prompt.status import Status
from foldchat.widgets.controls.composer import Composer
from foldchat.widgets.controls.spans import Span
from foldchat.widgets.plain.typed import Paste, Typed
from foldchat.widgets.views.outputs import Outputs

from ...errors import FoldchatError
from ...session.counter import rough_count
from ...session.session import Session
from ...store.chat_file import ChatFile
from ...store.database import StoreError
from ..commands.project import opening
from ..commands.table import COMMANDS
from .base import SessionScreen
from .keys import CHAT_BINDINGS, binding_ids
from .preview import Preview
from .saving import RETRY_SECONDS, Saver
from .sending import Sender

PLACEHOLDER = "Write a message, or type / for commands, @ for a file"
REMEMBERED = 400  # messages whose text Up brings back
INDEXED_AT_ONCE, INDEXING_SECONDS = 40, 0.004  # between which keys are taken

# Plain text: the Markdown parser would add a tenth to the start of a new chat.
GREETING = """
Chat as you always do. Your messages are grouped into tasks. A finished task is folded into a \
short digest, and comes back when you return to it.

  /inspect   shows exactly what is sent
  /pin       keeps a message whole; /close leaves one out
  @path      attaches a file
  !command   attaches its output
  /help      lists every key and command
"""


class ChatScreen(SessionScreen):
    """Commands and the sender know it only as their `ChatContext` and `Host`."""

    BINDINGS = CHAT_BINDINGS
    commands = COMMANDS
    as_message = " To send it as a message, put a space before it."

    def __init__(self, session: Session, composer: type[Composer] = Composer) -> None:
        super().__init__(session, composer)
        self.composer.placeholder = PLACEHOLDER
        self.outputs = Outputs()
        self.sender = Sender(self)
        self.composer.take_back = self.sender.take_back
        self.saver = Saver(self, lambda: self.sender.unsent(self.composer.draft))
        self.preview = Preview(self, self.sender, self.notice)
        self._draft_timer: Timer | None = None

    def compose(self) -> ComposeResult:
        yield from (self.preview.header, self.panes, self.notice, self.composer)
        yield from (self.preview.send_line, self.preview.meter, self.key_bar)

    def on_mount(self) -> None:
        self.panes.is_held = bool(self.session.chat.messages)
        hidden = self.outputs, self.sender.waiting_list
        self.call_after_refresh(self.mount, *hidden, after=self.panes)
        self._open_chat()
        self.set_interval(1, self._reload_config)
        self.set_interval(1, self._look_at_disk)
        self.set_interval(RETRY_SECONDS, self.saver.retry)

    @property
    def arriving(self) -> Ref:
        return self.sender.arriving

    def pin_arriving(self, pinned: bool) -> None:
        self.sender.pin_arriving(pinned)

    def show(self) -> None:
        session = self.session
        status = Status(session.chat, assemble(session.chat, session.setup))
        status.stale = {(c.message, c.part) for c in session.disk.changes(session.chat)}
        self.panes.show(status)
        self.preview.chat_changed(status.prompt)

    def worded(self, error: Exception) -> str:
        return self.saver.worded(error)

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
        if is_new:
            session.carry_on(self.session)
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

        async def start_servers() -> None:
            offers = self.session.offers
            if warning := await self.session.start_servers():
                self.tell((warning, "warning"), lasting=True)
            if self.session.offers != offers:
                self.show()

        self.work(prepare, "model")
        self.work(start_servers, "servers")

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

    def submit(self, draft: Typed) -> None:
        self.sender.submit(draft)

    def queue_command(self, name: str, argument: str) -> bool:
        return self.sender.queue_command(name, argument)

    def on_text_area_changed(self) -> None:
        self._draft_timer = self._draft_timer or self.set_timer(0.4, self.save_draft)
        self.preview.draft_changed()

    def on_resize(self) -> None:
        self.preview.draft_changed()

    def action_cancel(self) -> None:
        if self.focused is self.composer and self.sender.is_busy:
            self.sender.stop()
        super().action_cancel()

    def action_interrupt(self) -> None:
        if self.sender.is_busy:
            self.sender.stop()
        else:
            super().action_interrupt()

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

        async def load() -> None:
            await self.panes.release()
            await asyncio.to_thread(_load_engine, session.setup)
            pause_at = 0.0
            while not session.chat.index.catch_up(session.chat.messages, INDEXED_AT_ONCE):
                if time.monotonic() > pause_at:
                    await asyncio.sleep(0.001)
                    pause_at = time.monotonic() + INDEXING_SECONDS

        try:
            await asyncio.gather(asyncio.to_thread(session.services.counter.count, "ready"), load())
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


def _load_engine(setup: Setup) -> None:
    """Loads what the first paint did without: the pipeline, and the engine's cues and weights."""
    from foldchat.folding.library.replay import Player, script_of

    from ...turn import pipeline  # noqa: F401
    from ..commands import completion  # noqa: F401

    reply = {"role": "assistant", "content": "Here:\n```py\nparse()\n```"}
    first = {"role": "user", "content": "Write a parser in `a.py`."}
    second = {"role": "user", "content": "Works, thanks. Back to that parser: always test."}
    # The changes name messages of the real chat, and the counter is still loading.
    setup = replace(setup, changes=(), count=rough_count)
    list(Player(Chat(), setup).play(script_of([first, reply, second, reply], setup.count)))
