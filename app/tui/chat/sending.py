"""Running turns from the main screen, one after another, and losing nothing that was typed."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from msgspec.structs import replace
from textual.worker import Worker

from foldchat.folding.log.events import Part
from foldchat.folding.log.ids import NO_REF, Ref, message_ref
from foldchat.folding.log.messages import Draft
from foldchat.folding.planning import manual
from foldchat.widgets.controls.spans import Span, Spans
from foldchat.widgets.plain.typed import Paste, Typed, joined
from foldchat.widgets.views.send_line import rule_changes
from foldchat.widgets.views.waiting import Waiting

from ...providers.replies import Unsupported
from ...session.session import Request
from ...turn.listener import Listener, Steered
from ...workspace.attaching.syntax import commands_in, is_only_commands
from ...workspace.disk.reading import Attachment
from ...workspace.gate.approval import Answer, Question
from ..commands.context import ChatContext
from ..commands.table import Console, split_line
from ..commands.views import inspector
from ..dialogs import confirm
from .arriving import Arriving

if TYPE_CHECKING:
    from ...turn.helper import Helper

# What the user typed; a ready draft, from a script; or None, to ask for the last reply again.
Outgoing = Typed | Draft | None
T = TypeVar("T")

TYPING_PAUSE = 1.5
# These choose the task of the next message typed, so they must not overtake earlier ones.
_IN_ORDER = ("new", "subtask", "switch", "focus")


class Host(ChatContext, Console, Protocol):
    """What the sender and the preview use of the main screen, beyond what a command may."""

    @property
    def is_running(self) -> bool: ...

    def tell(self, *spans: Span) -> None: ...

    def plan_again(self) -> None: ...

    def work(self, job: Callable[[], Awaitable[object]], group: str = "") -> Worker[None]: ...

    async def run_typed(self, name: str, argument: str) -> None: ...


class Sender(Listener):
    def __init__(self, screen: Host) -> None:
        self._screen = screen
        self.waiting: list[Outgoing] = []
        self.waiting_list = Waiting()
        self._arriving = Arriving(
            screen.panes, lambda: screen.session.chat.messages, lambda: self._is_stored
        )
        self._entered = asyncio.Event()
        self.helper: Helper | None = None
        self._current: Outgoing = None
        self._warning: Spans = ()
        self._is_stored = self._is_stopping = False
        self._task: asyncio.Task[None] | None = None
        self._idle = asyncio.Event()
        self._idle.set()
        self._helping: Worker[None] | None = None

    @property
    def is_busy(self) -> bool:
        return not self._idle.is_set()

    @property
    def is_running_command(self) -> bool:
        return isinstance(self._current, Typed) and is_only_commands(self._current.text)

    @property
    def arriving(self) -> Ref:
        is_called = self.is_busy and self._is_stored
        return message_ref(self._screen.session.chat.messages.next_id) if is_called else NO_REF

    @property
    def is_steered(self) -> bool:
        return not all(map(_runs_alone, self._for_this_run()))

    async def steering(self) -> Typed | None:
        """Messages in a row go as one, with the output of any `!command` entered before them."""
        while self.is_steered and _runs_alone(first := self._for_this_run()[0]):
            self._take(1, first)
            await self._run_alone(commands_in(first.text))
            self._current, self._is_stored = None, True
        if not (said := list(takewhile(lambda each: not _runs_alone(each), self._for_this_run()))):
            return None
        typed = replace(joined(*said), outputs=self._screen.composer.outputs)
        self._take(len(said), typed)
        self._show_unsent(typed)
        self._arriving.waiting()
        return typed

    def take_back(self) -> Typed | None:
        """The newest of what waits."""
        if not (self.waiting and isinstance(last := self.waiting[-1], Typed)):
            return None
        self.waiting.pop()
        self._show_waiting()
        return last

    def pin_arriving(self, pinned: bool) -> None:
        self._arriving.pinned = self.arriving if pinned else NO_REF
        self._arriving.redraw()

    def queue_command(self, name: str, argument: str) -> bool:
        """Queues it if it must wait for a message that is not in the chat yet. Says whether."""
        if name in _IN_ORDER and self.is_busy and (self.waiting or not self._is_stored):
            self.submit(Typed(f"/{name} {argument}".strip()))
            return True
        return False

    def submit(self, outgoing: Outgoing) -> None:
        self.waiting.append(outgoing)
        if self.is_busy:
            self._entered.set()
            self._show_waiting()
        else:
            self._idle.clear()
            self._is_stopping = False
            self._screen.work(self._send_all)
        self._screen.panes.transcript.scroll_to_end()
        self._screen.save_draft()
        self._screen.plan_again()

    def unsent(self, typing: Typed) -> Typed:
        """All that was typed and is not yet a stored message."""
        pending = self.waiting if self._is_stored else [self._current, *self.waiting]
        return joined(*(each for each in pending if isinstance(each, Typed)), typing)

    def stop(self) -> None:
        """A task that is cancelled before it starts would not give its draft back."""
        self._is_stopping = True
        if self._task:
            self._task.cancel()

    async def finished(self) -> None:
        await self._idle.wait()

    def dismiss_helper(self) -> None:
        if self._helping:
            self._helping.cancel()
        self.helper = None

    async def confirm_secrets(self, secrets: Sequence[str]) -> bool:
        await self._wait_for_pause("Not sent yet: it may hold a secret.")
        found = "\n".join(secrets[:8])
        return await confirm(self._screen.app, "This may be a secret", found, "send it anyway")

    async def approve(self, question: Question) -> Answer:
        from ..dialogs.approval import approve

        async def ask() -> Answer:
            await self._wait_for_pause("A step waits for your answer.")
            self._arriving.asking()
            return await approve(self._screen.app, question, stop=self.stop)

        return await self._unless_steered(ask())

    async def go_on(self, steps: int) -> bool:
        from ..dialogs.approval import go_on

        async def ask() -> bool:
            await self._wait_for_pause("The run waits for your answer.")
            self._arriving.waiting(doing="waiting for your answer")
            return await go_on(self._screen.app, steps, self.stop)

        try:
            return await self._unless_steered(ask())
        except Steered:
            return True

    async def review(self, planner: Callable[[], Request], why: str) -> Request | None:
        screen = self._screen
        if not screen.session.services.settings.config.review:
            return planner()
        await self._wait_for_pause("The next request waits for your review.")
        if self._is_stored and screen.session.chat.messages.is_in_a_run and self.is_steered:
            raise Steered
        self._arriving.clear()
        return await screen.app.push_screen_wait(inspector(screen, planner, review=why))

    def running(self, commands: Sequence[str]) -> None:
        if commands:
            self._arriving.running("; ".join(commands))
        else:
            self._arriving.waiting()

    def warn(self, text: str) -> None:
        self._warning = ((f"{text}\n", "warning"),)
        self._screen.tell((text, "warning"))

    def recorded(self) -> None:
        self._is_stored = True
        self._record_pin()
        if isinstance(self._current, Typed) and self._current.outputs:
            self._screen.keep_outputs(())
        self._screen.save_draft()
        self._arriving.recorded()  # first, or the text that was streamed would show twice
        self._screen.show()

    def streamed(self, text: str, reasoning: str) -> None:
        self._arriving.streamed(text, reasoning)

    def writing_call(self, characters: int) -> None:
        self._arriving.writing_call(characters)

    def calling(self, what: str) -> None:
        self._arriving.calling(what)

    def called(self, part: Part) -> None:
        self._arriving.called(part)

    def printed(self, text: str) -> None:
        self._arriving.printed(text)

    def status(self, text: str) -> None:
        self._arriving.waiting(text)

    def _for_this_run(self) -> list[Typed]:
        """What waits, up to where the user has chosen another task."""
        chat, found = self._screen.session.chat, list[Typed]()
        if chat.tasks.chosen or chat.tasks.of_messages[-1:] != [chat.tasks.current]:
            return found
        for each in self.waiting:
            if not isinstance(each, Typed) or _queued_command(each):
                break
            found.append(each)
        return found

    def _take(self, count: int, outgoing: Outgoing) -> None:
        del self.waiting[:count]
        self._current, self._is_stored = outgoing, False
        self._show_waiting()

    def _show_waiting(self) -> None:
        self.waiting_list.show([each.text for each in self.waiting if isinstance(each, Typed)])

    async def _unless_steered(self, asking: Coroutine[Any, Any, T]) -> T:
        """A question is withdrawn for a message, which the model should read first."""
        answer = asyncio.create_task(asking)
        answer.add_done_callback(lambda _: self._entered.set())
        try:
            while not (self.is_steered or answer.done()):
                self._entered.clear()
                await self._entered.wait()
            if self.is_steered:
                raise Steered
            return answer.result()
        finally:
            answer.cancel()

    async def _wait_for_pause(self, why: str) -> None:
        """A screen that opens by itself would take typed letters for keys."""
        screen, seen = self._screen, ""
        while not screen.is_active or screen.composer.text not in ("", seen):
            seen = screen.composer.text
            self.status(f"{why} It opens when you pause.")
            await asyncio.sleep(TYPING_PAUSE)

    def _show_unsent(self, outgoing: Outgoing) -> None:
        if isinstance(outgoing, Draft):
            self._arriving.message(outgoing.parts[0].text)
        else:
            self._arriving.message(None if outgoing is None else outgoing.text)

    def _record_pin(self) -> None:
        session = self._screen.session
        if self._arriving.pinned and session.chat.has(self._arriving.pinned):
            pinned, self._arriving.pinned = self._arriving.pinned, NO_REF
            session.do(manual.pin(session.chat, pinned))

    async def _send_all(self) -> None:
        screen, self._task = self._screen, asyncio.current_task()
        try:
            while self.waiting and not self._is_stopping:
                self._take(1, self.waiting[0])
                if not await self._send(self._current):
                    break
        finally:
            # A message that got no reply comes back too. Sent unchanged, it is a retry.
            messages = screen.session.chat.messages
            if self._is_stored and messages[-1].role == "user":
                self._is_stored = False
                if isinstance(self._current, Typed):
                    screen.keep_outputs(self._current.outputs)
            unsent = self.unsent(screen.composer.draft)
            self._current, self.waiting, self._task = None, [], None
            self._idle.set()
            self._arriving.stop_clock()
            if screen.is_running:
                self._show_waiting()
                if unsent != screen.composer.draft:
                    screen.composer.draft = unsent
                self._show_unsent(None)
                screen.show()
                self._arriving.clear()
        if not (self.helper and self.helper.busy):
            self._helping = screen.work(self._let_helper_work)

    async def _send(self, outgoing: Outgoing) -> bool:
        """Says whether the queue may go on."""
        screen = self._screen
        if isinstance(outgoing, Typed) and (line := _queued_command(outgoing)):
            await screen.run_typed(*line)
            self._current = None
            return True
        if isinstance(outgoing, Typed):
            if _runs_alone(outgoing):
                return await self._run_alone(commands_in(outgoing.text))
            outgoing = self._current = replace(outgoing, outputs=screen.composer.outputs)
        self._show_unsent(outgoing)
        self._arriving.waiting()
        await screen.counts_ready.wait()
        from ...turn.pipeline import Turn  # loaded by now, in a thread

        first, self._warning = len(screen.session.chat.log), ()
        try:
            reply = await Turn(screen.session, self).send(outgoing)
        except Unsupported:
            if self._is_stored:  # the way on is a command, which needs the composer empty
                self._current = None
            raise
        finally:
            self._record_pin()
            self._arriving.pinned = NO_REF
        if changes := rule_changes(screen.session.chat, first):
            screen.tell(*self._warning, *changes)
        return reply is not None

    async def _run_alone(self, commands: Sequence[str]) -> bool:
        """No model is called. A command that is run again replaces its waiting output."""
        from ...workspace.commands.shell import run

        screen = self._screen

        def so_far(output: Attachment) -> None:
            self.printed(output.text)
            screen.composer.outputs = self._outputs_with(output)
            screen.save_draft()

        for done, command in enumerate(commands, 1):
            self._arriving.running(command)
            try:
                so_far(await run(command, screen.session.services.gate, so_far))
            finally:
                screen.keep_outputs(screen.composer.outputs)
            self._current = Typed("\n".join(f"!{each}" for each in commands[done:]))
        return True

    def keep_output(self, output: Attachment) -> None:
        self._screen.keep_outputs(self._outputs_with(output))

    def _outputs_with(self, output: Attachment) -> tuple[Paste, ...]:
        others = (each for each in self._screen.composer.outputs if each.label != output.name)
        return (*others, Paste(output.name, output.text))

    async def _let_helper_work(self) -> None:
        screen, session = self._screen, self._screen.session
        if session.services.settings.config.helper_model:
            from ...turn.helper import Helper

            self.helper = self.helper or Helper(session)
            screen.plan_again()
            await self.helper.work()
            screen.show()


def _runs_alone(typed: Typed) -> bool:
    return is_only_commands(typed.text) and not typed.pastes


def _queued_command(typed: Typed) -> tuple[str, str] | None:
    line = split_line(typed.text)
    return line if line and line[0] in _IN_ORDER else None
