"""The main screen, with the story in place of the user and the model, and a caption on top."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from textual import events
from textual.app import ComposeResult
from textual.containers import VerticalGroup
from textual.screen import Screen

from foldchat.folding.log.ids import message_ref
from foldchat.folding.log.messages import Draft
from foldchat.folding.planning import manual
from foldchat.widgets.controls.bars import Bar
from foldchat.widgets.controls.composer import Composer
from foldchat.widgets.controls.spans import Paragraph, Spans, SpanWidget
from foldchat.widgets.plain.typed import Typed
from foldchat.widgets.views.labels import DOT

from ...replay import demo_story as story
from ...replay.demo import ScriptedClient, demo_session, figures
from ...replay.demo_project import write_project
from ...session.services import Services
from ..dialogs.approval import Approval
from ..screens.inspector import Inspector
from .keys import DEMO_BINDINGS
from .screen import ChatScreen

TICK, STEP_SECONDS, WORD_SECONDS = 0.02, 0.15, 0.3
_KEYS = {"space": "play", "right": "step", "enter": "step", "escape": "leave"}


class _DemoComposer(Composer):
    """Until the user writes in it, its keys drive the demo."""

    async def on_key(self, event: events.Key) -> None:
        demo = self.screen
        assert isinstance(demo, DemoScreen)
        if self.text in ("", demo.proposed) and event.key in _KEYS:
            event.stop().prevent_default()
            demo.action_command(_KEYS[event.key])
        elif event.is_printable:
            demo.set_pace(playing=False)
            if self.text == demo.proposed:
                self.draft = Typed("")


class _Caption(VerticalGroup):
    """On a screen that the story opens, it takes the focus, so that the same keys work there."""

    DEFAULT_CSS = """
    _Caption { dock: top; height: auto; background: $accent 22%; }
    _Caption > Paragraph { min-height: 2; padding: 0 1; }
    """

    def __init__(self, demo: "DemoScreen") -> None:
        self.bar, self.words, self._demo = Bar(), Paragraph(), demo
        self._is_choosing = False
        super().__init__(self.bar, self.words)

    def on_key(self, event: events.Key) -> None:
        bound = self._demo.active_bindings.get(event.key)
        action = _KEYS.get(event.key, bound.binding.action if bound else "")
        self._is_choosing |= event.key in ("up", "down")  # then Enter is the user's answer
        if action in _KEYS.values() and not (self._is_choosing and event.key == "enter"):
            event.stop().prevent_default()
            self._demo.action_command(action)
        elif event.key == "left":  # in review it would turn back, and Right could not return
            event.stop().prevent_default()

    def on_span_widget_clicked(self, event: SpanWidget.Clicked) -> None:
        event.stop()
        self._demo.action_command(event.name)


class _OffScriptError(Exception):
    """The user stopped the run or declined a step, or a tool did not do as the script expects."""


class DemoScreen(ChatScreen):
    BINDINGS = DEMO_BINDINGS

    def __init__(self, real: Services, *, can_leave: bool = False, playing: bool = True) -> None:
        self.client, self._folder = ScriptedClient(), TemporaryDirectory(prefix="foldchat-demo-")
        write_project(folder := Path(self._folder.name).resolve())
        super().__init__(demo_session(real, self.client, folder), _DemoComposer)
        self.session.do(manual.configure("tools", "edit"))
        self.playing, self._can_leave = playing, can_leave
        self.told: list[str] = []  # the captions so far, as the story has them
        self.proposed = ""  # the story's draft
        self.is_over = self._is_skipping = self._has_folded = False
        self._captions, self._words = [_Caption(self)], Spans()

    def compose(self) -> ComposeResult:
        yield self._captions[0]
        yield from super().compose()

    def on_mount(self) -> None:
        self.work(self._tell_story, "demo")

    def on_unmount(self) -> None:
        self._folder.cleanup()

    def set_pace(self, *, playing: bool, skipping: bool = False) -> None:
        """Skipping lasts until the next caption."""
        self.playing, self._is_skipping = playing, skipping
        self._draw()

    def action_command(self, name: str, argument: str = "") -> None:
        if name in _KEYS.values():
            getattr(self, f"action_{name}")()
        else:
            super().action_command(name, argument)

    def action_play(self) -> None:
        self.set_pace(playing=not self.playing)

    def action_step(self) -> None:
        self.set_pace(playing=False, skipping=True)

    def action_leave(self) -> None:
        async def leave() -> None:
            await self.leave()
            while not self.is_active:
                await self.app.pop_screen()
            self.dismiss() if self._can_leave else self.app.exit()

        self.work(leave, "demo")

    async def _tell_story(self) -> None:
        try:
            for turn in story.STORY:
                await self._ask(turn)
                for step in turn.steps:
                    await self._answer(step)
            ending = story.ENDING
        except _OffScriptError:
            await self.leave()
            ending = story.STOPPED
        self.is_over, self.client.is_scripted = True, False
        self._caption(ending)

    async def _ask(self, turn: story.Turn) -> None:
        self.proposed = turn.request
        if not self.composer.text:
            self.composer.draft = Typed(turn.request)
        await (self._say(turn.caption) if turn.caption else self._wait(1))
        await self.counts_ready.wait()
        await self.sender.finished()  # with a message of the user's own
        if self.composer.text == turn.request:
            self.composer.draft = Typed("")
        self.proposed, self.client.is_scripted = "", True
        self.sender.submit(Draft.of(turn.request, self.session.setup.count))
        await self._run_on(story.Step())

    async def _answer(self, step: story.Step) -> None:
        await self._wait(STEP_SECONDS)
        if not (self.client.reply and self.client.is_waiting):
            raise _OffScriptError
        if step.is_reviewed:
            self.session.services.settings.save(review=True)
        self.client.reply.set_result(step)
        await self._run_on(step)
        replies = [m for m in self.session.chat.messages if m.role == "assistant"]
        outcomes = [part.outcome for reply in replies[-1:] for part in reply.parts if part.outcome]
        if outcomes != ["failed"] * step.fails:
            raise _OffScriptError
        if step.after:
            await self._say(step.after)

    async def _run_on(self, step: story.Step) -> None:
        """Answers what the run asks, until it needs the model's next reply or has ended."""
        while self.sender.is_busy and not self.client.is_waiting:
            screen = self.app.screen if self.app.screen.is_mounted else self
            if isinstance(screen, Approval):
                if step.asking:
                    screen.action_move(-1)  # from "no" to the answer that the demo gives
                    await self._say(step.asking, screen)
                await self._wait(STEP_SECONDS, lambda: screen.is_active)  # noqa: B023
                screen.action_answer("always")
            elif isinstance(screen, Inspector) and screen.check_action("send", ()):
                if step.is_reviewed:
                    await self._review(screen)
                screen.action_send()
            await asyncio.sleep(TICK)
        chat = self.session.chat
        if not self._has_folded and (fold := next((a for a in chat.log if a.folds), None)):
            self._has_folded = True
            sent = self.session.requests.listed()[-1].estimate
            await self._say(story.FOLDED, before=f"~{sent - fold.change:,}", sent=f"~{sent:,}")

    async def _review(self, screen: Inspector) -> None:
        self.session.services.settings.save(review=False)
        last = self.session.chat.messages[-1]
        results = [message_ref(last.id, n) for n, part in enumerate(last.parts) if part.call]
        screen.set_timer(0.2, lambda: screen.segments.go(screen.segments.cursor))  # back into view
        await self._say(story.REVIEW, screen)
        for name, ref, text in (
            ("close", results[-1], story.CLOSED),
            ("pin", results[0], story.PINNED),
        ):
            if screen.is_active:
                screen.segments.go(next((k for k in screen.segments.keys if k.endswith(ref)), ""))
                await screen.action_act(name)
                screen.segments.go(screen.segments.cursor)  # it has moved, perhaps out of view
                request = screen.page.request
                await self._say(text, screen, sent=f"~{request.call.estimate if request else 0:,}")

    async def _say(self, text: str, over: Screen[Any] | None = None, **known: str) -> None:
        """Shows a caption for as long as it takes to read, or until the user closes its screen."""
        if over and not over.query(_Caption):
            self._captions[1:] = [caption := _Caption(self)]
            caption.can_focus = True
            await over.mount(caption)
            caption.focus()
        self._caption(text, **known)
        self._is_skipping = False
        await self._wait(WORD_SECONDS * len(text.split()), lambda: not over or over.is_attached)

    async def _wait(self, seconds: float, still: Callable[[], bool] = lambda: True) -> None:
        """The clock stands while the demo is paused, or the user is on a screen of their own."""
        while seconds > 0 and still() and not self._is_skipping:
            await asyncio.sleep(TICK)
            screen = self.app.screen
            if self.playing and (isinstance(screen, Approval) or screen.query(_Caption)):
                seconds -= TICK

    def _caption(self, text: str, **known: str) -> None:
        self.told.append(text)
        pieces = text.format_map(figures(self.session.chat.calls) | known).split("*")
        self._words = tuple((piece, "bold" * (n % 2)) for n, piece in enumerate(pieces))
        self._draw()

    def _draw(self) -> None:
        keys = [("Space", "pause" if self.playing else "play", "play"), ("→", "step", "step")]
        right: Spans = ()
        for key, label, name in [*([] if self.is_over else keys), ("Esc", "leave", "leave")]:
            right += (DOT, (key, f"bold primary @{name}"), (f" {label}", f"soft @{name}"))
        place = "the end" if self.is_over else f"{len(self.told)} of {story.CAPTIONS}"
        left = ((f"Demo, {place}", "bold accent"), DOT, ("scripted replies", "soft"))
        for caption in self._captions:
            caption.bar.show(left, right[1:])
            caption.words.show(*self._words)
