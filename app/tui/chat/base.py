"""What the chat's screen and the proxy's share: the panes, a line for commands, and the keys."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING

from textual import events, getters, on
from textual.timer import Timer
from textual.worker import Worker

from foldchat.folding.log.ids import NO_REF, Ref
from foldchat.folding.log.messages import Draft
from foldchat.folding.prompt.assembly import full_size
from foldchat.folding.prompt.segments import Prompt
from foldchat.widgets.controls.bars import KeyBar
from foldchat.widgets.controls.composer import Composer
from foldchat.widgets.controls.listing import Listing
from foldchat.widgets.controls.spans import Paragraph, Span, SpanWidget
from foldchat.widgets.plain.typed import Paste, Typed, expanded, joined
from foldchat.widgets.textual_private import LeanScreen
from foldchat.widgets.transcript import Transcript
from foldchat.widgets.views.meter import Gauge
from foldchat.widgets.views.panes import ChatPanes
from foldchat.widgets.views.task_tree import ROOMY

from ...errors import FoldchatError
from ...session.session import Request, Session
from ..app import FoldchatApp
from ..commands.table import ERRORS, Command, completions, key_of, own_name, perform, split_line
from .letters import Letters
from .spending import Spending

if TYPE_CHECKING:
    from ...workspace.finding.file_index import FileIndex

NOTICE_SECONDS = 8
CHAT_ROWS = 17  # while the user writes, the keys at the foot give way to keep so many


class SessionScreen(LeanScreen):
    """Commands know it only as their `Context`. By itself it sends nothing to any model."""

    AUTO_FOCUS = "Composer"
    VERTICAL_BREAKPOINTS = [(0, "-low"), (ROOMY, "-tall")]
    DEFAULT_CSS = """
    SessionScreen { overflow: hidden; }
    SessionScreen > Paragraph { padding: 0 1; }
    SessionScreen > #notice { max-height: 6; }
    SessionScreen > #send-line { padding: 0 2; min-height: 1; max-height: 3; }
    SessionScreen > Composer { max-height: 35vh; border-title-color: $text-primary; }
    SessionScreen.-low > Composer, SessionScreen.-low > Composer:focus {
        border-left: blank;
        border-right: blank;
        border-bottom: none;
    }
    """
    BLANK = True  # its widgets cover it
    SCOPED_CSS = False  # or it would not reach a subclass
    app = getters.app(FoldchatApp)
    commands: Mapping[str, Command]
    as_message = ""

    def __init__(self, session: Session, composer: type[Composer] = Composer) -> None:
        super().__init__()
        self.session = session
        self.panes, self.notice, self.key_bar = ChatPanes(), Paragraph(id="notice"), KeyBar()
        self.composer = composer(partial(completions, self))
        self._letters = Letters(self, self.composer, self.key_bar)
        self.counts_ready = asyncio.Event()
        self._spending = Spending()
        self.last_query = ""
        self.inspected: Request | None = None
        self._notice_timer: Timer | None = None

    def show(self) -> None:
        raise NotImplementedError

    async def leave(self) -> None:
        raise NotImplementedError

    def submit(self, draft: Typed) -> None:
        """Takes what was entered and is no command."""
        raise NotImplementedError

    def no_such_command(self, name: str) -> str:
        import difflib

        near = difflib.get_close_matches(name.lower(), self.commands, 1)
        return f"There is no command /{name}." + "".join(f" Is /{each} meant?" for each in near)

    def queue_command(self, name: str, argument: str) -> bool:
        """Says whether the command was put off until later."""
        return False

    @property
    def arriving(self) -> Ref:
        return NO_REF

    def pin_arriving(self, pinned: bool) -> None:
        pass

    def gauge(self, request: Request | Prompt) -> Gauge:
        chat = self.session.chat
        if isinstance(request, Prompt):
            setup = self.session.setup
            full = setup.limits.estimate(full_size(chat, setup))
            gauge = Gauge.of(request, setup.limits, setup.limits.input_budget(setup.policy), full)
        else:
            call, limits = request.call, request.packet.limits
            # It is foretold from how the chat has grown, which a new one does not show.
            trigger = call.trigger if self.session.policy.fold and chat.calls else 0
            gauge = Gauge.of(request.plan.prompt, limits, request.budget, call.full, trigger)
        return self._spending.added_to(gauge, chat.calls)

    async def next_draft(self) -> Draft | None:
        return self.inspected.draft if self.inspected else None

    def keep_outputs(self, outputs: tuple[Paste, ...]) -> None:
        self.composer.outputs = outputs

    @cached_property
    def files(self) -> "FileIndex":
        from ...workspace.finding.file_index import FileIndex

        listed = partial(self.composer.call_later, self.composer.offer_again)
        return FileIndex(self.session.services.folder, listed)

    def on_compose(self) -> None:
        # Textual would set these later, and then style the widgets again.
        self.composer.set_reactive(Composer.has_focus, True)
        self.add_class("-low" if self.app.size.height < ROOMY else "-tall", update=False)

    @on(events.ScreenResume)
    def _resumed(self, event: events.ScreenResume) -> None:
        event.refresh_styles &= self.stack_updates > 0  # at first, the styles are new

    def on_mount(self) -> None:
        self.set_focus(self.composer)  # AUTO_FOCUS comes too late for keys typed during the start
        self.bindings_updated_signal.subscribe(self, lambda _: self._focus_changed())
        self.screen_layout_refresh_signal.subscribe(self, lambda _: self._laid_out())

    def before_input(self, event: events.Event) -> None:
        self._letters.before(event)

    def tell(self, *spans: Span, lasting: bool = False) -> None:
        if self._notice_timer:
            self._notice_timer.stop()
        self.notice.show(*spans)
        if spans and not lasting:
            self._notice_timer = self.set_timer(NOTICE_SECONDS, self.tell)

    def fail(self, error: Exception) -> None:
        self.tell(("✕ ", "bold error"), (self.worded(error), "error"), lasting=True)

    def worded(self, error: Exception) -> str:
        return str(error)

    def work(self, job: Callable[[], Awaitable[object]], group: str = "") -> Worker[None]:
        """Runs beside the screen, in place of any other job of its group. An error is shown."""

        async def guarded() -> None:
            try:
                await job()
            except ERRORS as error:
                self.fail(error)

        return self.run_worker(guarded, group=group, exclusive=bool(group))

    def on_composer_submitted(self, event: Composer.Submitted) -> None:
        draft = event.draft
        self.tell()
        if not (line := split_line(expanded(draft))):
            self.submit(draft)
            return
        name, argument = own_name(line[0]), line[1]
        if name not in self.commands:
            self.fail(FoldchatError(self.no_such_command(line[0]) + self.as_message))
            if argument:
                self.composer.draft = joined(draft, self.composer.draft)
        elif not self.queue_command(name, argument):
            self.work(partial(self.run_typed, name, argument))

    async def run_typed(self, name: str, argument: str) -> None:
        try:
            if said := await perform(self, name, argument):
                self.tell(*said)
        except ERRORS as error:
            hint = " Up brings your line back." if " " in argument else ""
            raise FoldchatError(f"{error}{hint}") from None

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self._letters.before(event)  # Textual's pilot clicks past the app

    def on_span_widget_clicked(self, event: SpanWidget.Clicked) -> None:
        self.action_command(event.name)

    def on_listing_menu_asked(self, event: Listing.MenuAsked) -> None:
        self.action_command("menu", event.key)

    def on_transcript_copied(self, event: Transcript.Copied) -> None:
        self.tell((f"Copied {len(event.text):,} characters.", "success"))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("command", "on_selected") and parameters[0] not in self.commands:
            return False
        return action != "on_selected" or self.focused is not self.composer

    def action_command(self, name: str, argument: str = "") -> None:
        async def run() -> None:
            # A key or a click that was queued behind another's dialog is dropped.
            if self.is_active and (said := await perform(self, name, argument)):
                self.tell(*said)

        if name in self.commands and not self.queue_command(name, argument):
            self.work(run)

    def action_on_selected(self, name: str) -> None:
        selected = Ref(self.panes.selected)
        self.action_command(name, self.commands[name].argument_for(self, selected))

    def action_cancel(self) -> None:
        self.tell()
        self.panes.transcript.highlight("")
        self.composer.focus()

    def action_next_pane(self) -> None:
        self.panes.offer_side()
        self.focus_next()

    def action_interrupt(self) -> None:
        self.tell((f"{key_of(self, 'quit')} quits.", "muted"))

    def action_page(self, direction: int) -> None:
        self.panes.transcript.action_page(direction)

    def _focus_changed(self) -> None:
        self.panes.place_side()
        self._show_hints()

    def _show_hints(self) -> None:
        task = "" if self.panes.side.display else self.panes.current_task
        self._letters.show_hints(task, key_of(self, "tasks"), key_of(self, "cancel"))

    def on_chat_panes_task_shown(self) -> None:
        self._show_hints()

    def on_text_area_changed(self) -> None:
        self._laid_out()

    def _laid_out(self) -> None:
        rows = self.panes.size.height - (not self.key_bar.display)
        is_writing = self.composer.has_focus and bool(self.composer.text)
        self.key_bar.display = rows >= CHAT_ROWS or not is_writing
