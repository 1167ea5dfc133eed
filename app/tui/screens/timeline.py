"""Time travel: a chat as it stood at each request, or as another preset would have left it."""

import asyncio
import time
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding
from textual.geometry import clamp
from textual.screen import Screen

from foldchat.folding.log.chat import Chat
from foldchat.folding.log.events import Action
from foldchat.folding.policy import PRESET_HINTS, policy_for
from foldchat.folding.prompt.assembly import Setup, assemble
from foldchat.folding.prompt.segments import Prompt
from foldchat.folding.prompt.status import Status
from foldchat.widgets.controls.bars import Bar, KeyBar
from foldchat.widgets.controls.listing import Option
from foldchat.widgets.plain.text import one_line
from foldchat.widgets.views.chart import Chart
from foldchat.widgets.views.labels import DOT
from foldchat.widgets.views.meter import Gauge, Meter, is_folded
from foldchat.widgets.views.panes import ChatPanes

from ...errors import FoldchatError
from ...replay.history import History, TimedPlayer, as_replayed, cold_in, script_for
from ...session.disk import Disk
from ...session.packet import Packet
from ...session.session import Session
from ...usage.accounts import Totals
from ...usage.statistics import series
from ..dialogs import choose
from .inspector import Inspector, Page, past_page

TURN_SECONDS = 0.7
RECORDED = "as it happened"
SLICE = 0.03  # seconds that a replay may keep keys waiting


class Turns:
    """The chat at each request: as it happened, or as a preset would have had it."""

    def __init__(self, session: Session, log: Sequence[Action], preset: str = RECORDED) -> None:
        self._session, self._history, self.preset = session, History(log), preset
        self.moments = self._history.moments()
        sent = session.requests.listed() if preset == RECORDED else []
        self._sent = {each.message: each for each in sent if each.purpose == "reply"}

    @classmethod
    async def replayed(cls, session: Session, preset: str, tell: Callable[[str], None]) -> "Turns":
        setup = as_replayed(_setup_for(session, preset), Chat())
        player, rest_at = TimedPlayer(Chat(), setup, cold_in(session.chat.log)), 0.0
        script = script_for(session.chat.messages, setup)
        for played in player.play(script):
            if time.monotonic() > rest_at:
                tell(f"replaying {preset}: {(played.position + 1) / len(script):.0%}")
                await asyncio.sleep(0.002)
                rest_at = time.monotonic() + SLICE
        return cls(session, player.chat.log, preset)

    def at(self, turn: int, history: History | None = None) -> tuple[Chat, Setup, Prompt]:
        """The prompt is the stored one if it was really sent, and is built again if not."""
        session, chat = self._session, (history or self._history).at(self.moments[turn].end)
        if self.preset == RECORDED:
            past = copy(session)  # of whichever kind it is: an agent's has a setup of its own
            past.chat, past.disk = chat, Disk(session.services)
            setup = past.setup
        else:
            setup = _setup_for(session, self.preset)
        sent = self._sent.get(len(chat.messages))
        if sent:
            return chat, setup, session.requests.prompt(sent)
        setup = as_replayed(setup, chat)
        return chat, setup, assemble(chat, setup)

    def totals(self, turn: int) -> Totals:
        """Of every call before the next turn's, so that the last turn has the whole chat's."""
        end = self.moments[turn + 1].place if turn + 1 < len(self.moments) else None
        return Totals.of(self._history.calls[:end])

    def page(self, turn: int) -> Page:
        history = History(self._history.log)  # the timeline still draws the other one's chat
        before = self.at(turn - 1, history)[2] if turn else Prompt()
        chat, setup, prompt = self.at(turn, history)
        if sent := self._sent.get(len(chat.messages)):
            return past_page(self._session, sent, history, before)
        images = self._session.services.images
        body = Packet(prompt, self._session.model, setup.limits, images=images).body
        facts = f"not really sent · ~{self.moments[turn].call.estimate:,} tokens"
        return Page(f"Request {turn + 1}, {self.preset}", facts, Status(chat, prompt), body, before)


def _setup_for(session: Session, preset: str) -> Setup:
    policy = policy_for(preset, session.services.settings.config.folding)
    setup = session.setup
    return replace(setup, policy=policy, asks_notes=setup.asks_notes and policy.notes)


class Timeline(Screen[None]):
    """It only reads the session. With `alone`, there is no chat to go back to."""

    AUTO_FOCUS = ""
    DEFAULT_CSS = """
    Timeline { overflow: hidden; }
    Timeline Chart { height: 30%; min-height: 7; max-height: 14; margin: 0 1; }
    Timeline Meter.-legend { height: 3; border-top: solid $foreground 15%; }
    """
    BINDINGS = [
        Binding("space", "play", "Play/pause", id="timeline.play"),
        Binding("left", "step(-1)", "Earlier", id="timeline.earlier"),
        Binding("right", "step(1)", "Later", id="timeline.later"),
        Binding("p", "preset", "Preset", id="timeline.preset"),
        Binding("i,ctrl+r", "inspect", "Request", id="timeline.inspect"),
        Binding("f", "fold", "Next fold", id="timeline.fold"),
        Binding("shift+left", "step(-10)", show=False, id="timeline.much_earlier"),
        Binding("shift+right", "step(10)", show=False, id="timeline.much_later"),
        Binding("home", "step(-1000000)", show=False, id="timeline.first"),
        Binding("end", "step(1000000)", show=False, id="timeline.last"),
        Binding("escape", "back", "Back", id="timeline.back"),
    ]

    def __init__(self, session: Session, *, alone: bool = False) -> None:
        super().__init__()
        self._session, self._alone = session, alone
        self.turns = self._recorded = Turns(session, list(session.chat.log))
        if not self.turns.moments:
            raise FoldchatError("The timeline starts with the first reply. There is none yet.")
        self.turn, self.playing = (0 if alone else len(self.turns.moments) - 1), alone
        self.header, self.chart, self.meter = Bar(), Chart(), Meter(has_legend=True)
        self._total = Bar()
        self.panes = ChatPanes(wants_side=True)

    def compose(self) -> ComposeResult:
        yield from (self.header, self.panes, self.chart, self.meter, self._total, KeyBar())

    def on_mount(self) -> None:
        self._ticker = self.set_interval(TURN_SECONDS, self._tick, pause=not self.playing)
        self._show()

    def on_screen_suspend(self) -> None:
        self._set_playing(False)

    def on_chart_picked(self, event: Chart.Picked) -> None:
        self.action_step(event.turn - self.turn)

    def action_play(self) -> None:
        if not self.playing and self.turn == len(self.turns.moments) - 1:
            self._go(0)
        self._set_playing(not self.playing)

    def action_step(self, turns: int) -> None:
        self._set_playing(False)
        self._go(self.turn + turns)

    def action_fold(self) -> None:
        folds = [turn for turn, moment in enumerate(self.turns.moments) if moment.call.folded]
        later = [turn for turn in folds if turn > self.turn] or folds or [self.turn]
        self.action_step(later[0] - self.turn)

    def action_inspect(self) -> None:
        self.app.push_screen(Inspector(self.turns.page, len(self.turns.moments), start=self.turn))

    def action_back(self) -> None:
        if self._alone:
            self.app.exit()
        else:
            self.dismiss()

    def _tick(self) -> None:
        self._go(self.turn + 1)
        self._set_playing(self.turn < len(self.turns.moments) - 1)

    def _set_playing(self, playing: bool) -> None:
        self.playing = playing
        if playing:
            self._ticker.resume()
        else:
            self._ticker.pause()
        self._show_header()

    def _go(self, turn: int) -> None:
        self.turn = clamp(turn, 0, len(self.turns.moments) - 1)
        self._show()

    @work(group="preset", exclusive=True)
    async def action_preset(self) -> None:
        hints = {RECORDED: "with what you pinned, closed and restored", **PRESET_HINTS}
        options = [Option(name, name, hint) for name, hint in hints.items()]
        text = "What would another preset have sent? Nothing stored changes."
        if not (preset := await choose(self.app, "Preset", options, text)):
            return
        if preset == RECORDED:
            self.turns = self._recorded
        else:
            self.turns = await Turns.replayed(self._session, preset, self._show_header)
        self.panes.start()
        self._go(self.turn)

    def _show(self) -> None:
        calls = [moment.call for moment in self.turns.moments]
        call, (chat, setup, prompt) = calls[self.turn], self.turns.at(self.turn)
        self.panes.show(Status(chat, prompt))
        self.panes.transcript.scroll_to_end()
        self.chart.show(*series(calls), self.turn)
        totals = self.turns.totals(self.turn)
        budget, trigger = setup.limits.input_budget(setup.policy), call.trigger * setup.policy.fold
        gauge = Gauge.of(prompt, setup.limits, budget, call.full, trigger)
        has_folded = any(map(is_folded, calls[: self.turn + 1]))
        self.meter.show(
            gauge._replace(tokens=call.estimate, saved=totals.bill_saved, has_folded=has_folded)
        )
        self._total.show(((f"sent so far ~{totals.estimate:,} of ~{totals.full:,}", "muted"),))
        self._show_header()

    def _show_header(self, doing: str = "") -> None:
        title = one_line(self._session.file.title or self._session.file.name)
        mark = "▶" if self.playing else "‖"
        place = f"{mark} request {self.turn + 1:,} of {len(self.turns.moments):,}"
        tone = "muted" if self.turns.preset == RECORDED and not doing else "bold warning"
        right = ((place, "bold"), DOT, (doing or self.turns.preset, tone))
        self.header.show((("Timeline", "bold primary"), DOT, (title, "bold")), right)
