"""The proxy's screen: every conversation in a line, and the chosen one as a chat is shown."""

import asyncio
import time

from textual.app import ComposeResult
from textual.timer import Timer

from foldchat.folding.prompt.assembly import assemble
from foldchat.folding.prompt.segments import Prompt
from foldchat.folding.prompt.status import Status
from foldchat.widgets.controls.bars import Bar
from foldchat.widgets.controls.listing import Listing
from foldchat.widgets.controls.spans import Paragraph, Spans
from foldchat.widgets.plain.text import one_line
from foldchat.widgets.plain.typed import Typed, joined
from foldchat.widgets.transcript import Row, Transcript
from foldchat.widgets.views.conversations import Conversations
from foldchat.widgets.views.labels import DOT, dotted
from foldchat.widgets.views.meter import Gauge, Meter
from foldchat.widgets.views.panes import WIDE

from ...errors import FoldchatError
from ...proxy.agent_chat import AgentChat, Held, Sizes
from ...proxy.relay import Notice, Relay
from ...proxy.upstream import Upstream
from ...session.session import Request, Session
from ..chat.base import SessionScreen
from ..chat.keys import bindings_for
from ..commands.table import COMMANDS, key_of, own_name, usage_of
from . import guide, overview
from .commands import SERVING, UNATTACHED
from .notices import Notices

# A call waits while the screen is drawn, so that is done seldom, and while the model thinks.
SHORTEST_REST = 0.2  # seconds between two redraws
REST_PER_WORK = 10  # or so many times as long as the last one took
SOON, AFTER_REPLY = 0.03, 0.4  # a reply is followed at once by the agent's next call, if any
_FOOTER = ("inspect", "next", "palette", "tasks", "timeline", "find", "quit", "help")
_NOT_A_CHAT = "Only commands work here, and / lists them. Write to the model in your agent."


class ServeScreen(SessionScreen):
    DEFAULT_CSS = """
    ServeScreen > #guide { border: round $foreground 25%; padding: 0 1; }
    ServeScreen > #held { background: $warning 18%; }
    """
    BINDINGS = [*bindings_for(SERVING, _FOOTER)]

    def __init__(self, relay: Relay, url: str, upstream: Upstream) -> None:
        self._nobody = Session.scratch(relay.services)  # the session while none is chosen
        super().__init__(self._nobody)
        self.relay, self._url, self._upstream = relay, url, upstream
        self.commands, self.notices = UNATTACHED, Notices()
        self.chosen: AgentChat | None = None
        self.drawn_hold: Held | None = None
        self.composer.placeholder = "Type / for commands, such as /review on or /pin"
        self.header, self.conversations, self.meter = Bar(), Conversations(), Meter()
        self.held, self.send_line = Bar(id="held"), Paragraph(id="send-line")
        self._guide = Transcript(follow=False, id="guide")
        self._compared: Spans = ()
        self._redrawing: Timer | None = None
        self._is_stale = False  # whether the chosen chat has changed since it was drawn
        self._first: AgentChat | None = None  # a new caller, to be shown if none is chosen
        self._callers: set[int] = set()
        self._due = self._rested_at = 0.0

    def compose(self) -> ComposeResult:
        yield from (self.header, self.conversations, self._guide, self.panes, self.notice)
        yield from (self.held, self.composer, self.send_line, self.meter, self.key_bar)

    def on_mount(self) -> None:
        text = guide.connecting(self._url, self._upstream.name)
        self._guide.set_rows([Row("guide", "task", (("Connect an agent", "bold primary"),), text)])
        self.relay.watchers.append(self._heard)
        self.choose(next((chat for chat in self.relay.chats if chat.incoming), None))
        self.set_interval(0.5, self._tick)  # for the time that a request has waited
        self.work(self._warm_up)

    def on_unmount(self) -> None:
        self.relay.watchers.remove(self._heard)
        self._nobody.file.close()

    def choose(self, chat: AgentChat | None) -> None:
        self.chosen, self.session = chat, chat or self._nobody
        self.commands = SERVING if chat else UNATTACHED
        self._guide.display = not chat
        self.panes.display = self.meter.display = bool(chat)
        self.panes.start()
        told = self.notices.unseen.pop(chat, None) if chat else None
        if told:
            self.tell(*told.spans, lasting=True)
        self.show()
        self.refresh_bindings()

    def show(self) -> None:
        self._is_stale, self._compared = False, ()
        self.drawn_hold = self.chosen.held if self.chosen else None
        try:
            if self.chosen:
                self._show_chat(self.chosen)
        except Exception as error:  # ending the app would cut off every agent
            why = str(error) if isinstance(error, FoldchatError) else type(error).__name__
            self.fail(FoldchatError(f"This conversation cannot be shown as it is now: {why}"))
        self._show_overview()

    def gauge(self, request: Request | Prompt) -> Gauge:
        """Here the full history is what the agent sent."""
        gauge = super().gauge(request)
        if isinstance(request, Prompt) or not self.chosen:
            return gauge
        given = self.chosen.given_size(request.plan)
        return gauge._replace(full=request.packet.limits.estimate(given))

    async def leave(self) -> None:
        for chat in self.relay.chats:
            chat.refuse("foldchat has stopped.")

    def submit(self, draft: Typed) -> None:
        self.composer.draft = joined(draft, self.composer.draft)
        self.fail(FoldchatError(_NOT_A_CHAT))

    def no_such_command(self, name: str) -> str:
        if own_name(name) in SERVING:
            return f"/{name} needs a conversation, and none is shown."
        if own_name(name) in COMMANDS:
            return f"/{name} is only for foldchat's own chats."
        return super().no_such_command(name)

    def on_screen_resume(self) -> None:
        self._redraw_soon()

    def action_page(self, direction: int) -> None:
        (self.panes.transcript if self.chosen else self._guide).action_page(direction)

    def on_resize(self) -> None:
        self._show_header()

    def on_text_area_changed(self) -> None:
        self._show_overview()

    def on_listing_highlighted(self) -> None:
        """Only the list of conversations gets here. The panes keep their own."""
        cursor = self.conversations.cursor
        chat = next((each for each in self.relay.chats if overview.key_for(each) == cursor), None)
        if chat and chat is not self.chosen:
            self.choose(chat)

    def on_listing_opened(self) -> None:
        self.on_listing_highlighted()
        self.composer.focus()

    def on_listing_menu_asked(self, event: Listing.MenuAsked) -> None:
        if event.key.isdecimal():  # a conversation has no menu
            event.prevent_default()

    async def _warm_up(self) -> None:
        try:
            await asyncio.to_thread(self.relay.services.counter.count, "ready")
        finally:
            self.counts_ready.set()

    def _heard(self, chat: AgentChat | None, notice: Notice) -> None:
        """It runs inside the agent's call, so it only notes what is to be drawn."""
        self._is_stale |= chat is self.chosen
        if told := self.notices.add(chat, notice, is_seen=chat is self.chosen):
            self.call_later(self.tell, *told.spans, lasting=True)
        if notice.kind == "held" and not self.is_active:
            self.call_later(
                self.notify, "A request is held. Go back to see it.", severity="warning"
            )
        if chat and chat.file.id not in self._callers:
            self._callers.add(chat.file.id)
            self._first = self._first or chat
        self.call_later(self._redraw_soon, AFTER_REPLY if notice.kind == "done" else SOON)

    def _tick(self) -> None:
        if self.held.display:
            self._redraw_soon()

    def _redraw_soon(self, delay: float = SOON) -> None:
        now = time.monotonic()
        due = max(now + delay, self._rested_at)
        if self._redrawing:
            if self._due <= due:
                return
            self._redrawing.stop()
        self._due, self._redrawing = due, self.set_timer(due - now, self._redraw)

    def _redraw(self) -> None:
        self._redrawing, start = None, time.monotonic()
        if not self.is_active:
            return
        first, self._first = self._first, None
        if first and not self.chosen:
            self.choose(first)
        elif self.chosen and self.chosen not in self.relay.chats:
            self.choose(None)
        elif self._is_stale:
            self.show()
        else:
            self._show_overview()
        end = time.monotonic()
        self._rested_at = end + max(SHORTEST_REST, REST_PER_WORK * (end - start))

    def _show_chat(self, chat: AgentChat) -> None:
        request = chat.request(None)
        plan, gauge = request.plan, self.gauge(request)
        prompt = assemble(chat.chat, chat.setup) if plan.actions else plan.prompt
        # A copy, since the relay changes the chat between two redraws.
        self.panes.show(Status(chat.chat.copy(), prompt))
        self.meter.show(gauge)
        self._compared = overview.compared(chat, Sizes(gauge.full, gauge.tokens))

    def _show_overview(self) -> None:
        chats, chosen = self.relay.chats, self.chosen
        unseen = self.notices.unseen
        rows = [overview.listed(chat, chat in unseen) for chat in overview.in_order(chats)]
        self.conversations.show(rows, overview.key_for(chosen) if chosen else "")
        waiting = overview.held(chats)
        self.held.display = bool(waiting)
        if waiting:
            keys = key_of(self, "send"), key_of(self, "inspect")
            self.held.show(*overview.holding(waiting, chosen, *keys))
        usage = usage_of(self, self.composer.text)
        self.send_line.show(*(usage or self._compared))
        self._show_header()

    def _show_header(self) -> None:
        facts = []
        if (chat := self.chosen) and self.app.size.width >= WIDE:
            facts.append((one_line(chat.model.target.model), "soft"))
        if chat:
            facts.append((chat.preset, "muted @preset"))
        if self.relay.is_reviewing:
            facts.append(("review on", "bold warning @review"))
        else:
            facts.append(("review off", "muted @review"))
        route = " → ".join(
            each.partition("://")[2] or each for each in (self._url, self._upstream.name)
        )
        left = (("foldchat serve", "bold primary"), DOT, (one_line(route), "soft @connect"))
        self.header.show(left, dotted(facts))
