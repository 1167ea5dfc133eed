"""Planning the draft while it is typed, for the header, the send line and the meter."""

import os
import time
from typing import TYPE_CHECKING

from textual.timer import Timer

from foldchat.folding.log.ids import task_ref
from foldchat.folding.prompt.segments import Prompt
from foldchat.widgets.controls.bars import Bar
from foldchat.widgets.controls.spans import Paragraph, Spans, width_of
from foldchat.widgets.plain.text import one_line, plural
from foldchat.widgets.plain.typed import Typed
from foldchat.widgets.views import send_line
from foldchat.widgets.views.labels import DOT, FOCUS, dotted
from foldchat.widgets.views.meter import Meter

from ...errors import FoldchatError
from ...workspace.attaching.syntax import commands_in, is_only_commands
from ..commands.table import key_of, usage_of
from .sending import Host, Sender

if TYPE_CHECKING:
    from ...turn.drafting import Drafted

# A plan takes a few milliseconds that a key would wait for, so it runs in a pause. In unbroken
# typing it runs just after a key has been drawn, when the next is furthest away.
PAUSE_SECONDS = 0.15
LONGEST_WAIT = 0.8
AFTER_KEY = 0.015
_PROJECT_MARKS = (
    ".git",
    "AGENTS.md",
    "pyproject.toml",
    "package.json",
    "Cargo.toml",
    "go.mod",
    "Makefile",
)
_REVIEW_OFF = ("review off", "muted @review")
_DEFAULTS = (("balanced", "muted @preset"), _REVIEW_OFF)  # they give way to the chat's title
_HEADER_GAPS, _SHORTEST_TITLE = 5, 20
_TOOLS_OFFER = (
    ("This folder is a project. ", "muted"),
    ("/tools", "primary @tools"),
    (" lets the model read it, or edit it too.", "muted"),
)


class Preview:
    def __init__(self, screen: Host, sender: Sender, notice: Paragraph) -> None:
        self._screen, self._sender, self._notice = screen, sender, notice
        self.header, self.send_line, self.meter = Bar(), Paragraph(id="send-line"), Meter()
        self._timer: Timer | None = None
        self._due = 0.0
        self._title = ""

    def chat_changed(self, prompt: Prompt) -> None:
        """Shows the chat's own prompt if there is no plan yet, and plans at once."""
        screen, session = self._screen, self._screen.session
        self._title = session.file.title
        if self.meter.gauge is None or not screen.counts_ready.is_set():
            self.meter.show(screen.gauge(prompt))
        self._show_header()
        self._schedule(0.001)

    def draft_changed(self) -> None:
        self._due = self._due or time.monotonic() + LONGEST_WAIT
        self._schedule(PAUSE_SECONDS if time.monotonic() < self._due else AFTER_KEY)

    def _schedule(self, delay: float) -> None:
        if self._timer:
            self._timer.stop()
        self._timer = self.meter.set_timer(
            delay, lambda: self._screen.work(self._update, "preview")
        )

    async def _update(self) -> None:
        self._due = 0
        await self._screen.counts_ready.wait()
        try:
            said = await self._plan()
        except FoldchatError as error:
            said = ((str(error), "warning"),)
        is_told = len(said) == 1 and said[0][0] in self._notice.text
        self.send_line.show(*(() if is_told else said))
        self._show_header()

    async def drafted(self) -> "Drafted | None":
        """What is typed, if Enter would send it to the model now."""
        from ...turn import drafting

        typed = self._screen.composer.draft
        if (
            not typed.text.strip()
            or _usage(self._screen, typed) is not None
            or self._sender.is_busy
        ):
            return None
        return await drafting.preview(self._screen.session.services, typed)

    async def _plan(self) -> Spans:
        from ...turn import drafting

        screen, session = self._screen, self._screen.session
        usage, drafted = _usage(screen, screen.composer.draft), await self.drafted()
        draft = await drafting.searched(session.chat, drafted.draft) if drafted else None
        request = session.request(draft)
        plan = request.plan
        self.meter.show(screen.gauge(request))
        if usage is not None:
            return usage
        if self._sender.is_busy:
            return self._while_busy()
        if plan.refusal:
            return ((session.refusal(request), "error"),)
        changes = session.disk.changes(session.chat)
        disk = send_line.on_disk(plan, changes, key_of(screen, "refresh"), is_idle=not drafted)
        if drafted:
            said = send_line.on_send(session.chat, plan, drafted.commands)
            notes = tuple((f"\n{note}", "warning") for note in drafted.notes)
            return (*said, *((DOT, *disk) if disk else ()), *notes)
        if not session.chat.log and self._may_want_tools():
            return _TOOLS_OFFER
        return disk or send_line.waiting(session.chat, session.policy)

    def _may_want_tools(self) -> bool:
        session, services = self._screen.session, self._screen.session.services
        is_undecided = session.tools == "off" and not services.flags.tools
        return is_undecided and any(os.path.exists(services.folder / n) for n in _PROJECT_MARKS)

    def _while_busy(self) -> Spans:
        has_tools = self._screen.session.tools != "off" and not self._sender.is_running_command
        queue = "Enter sends with the next step" if has_tools else "Enter queues your next one"
        steps = send_line.steps_so_far(self._screen.session.chat)
        what = "the run" if has_tools else "the reply"
        what += f" · {plural(steps, 'step')} so far" * bool(steps)
        what = "the command" if self._sender.is_running_command else what
        return ((f"{key_of(self._screen, 'cancel')} stops {what} · {queue}", "muted"),)

    def _show_header(self) -> None:
        screen, session = self._screen, self._screen.session
        helper, review = self._sender.helper, session.services.settings.config.review
        name = one_line(self._title or session.file.name)
        provider, *rest = one_line(session.model.name).split("/")
        facts = [("/".join([provider, *rest[-1:]]), "soft @model")]
        if session.model.window[1] == "assumed":
            facts.append(("window guessed", "warning @window"))
        facts.append((session.preset, "muted @preset"))
        mode = session.chat.settings.get("mode", "") if session.policy.fold else "folding off"
        mode = "preparing" if helper and helper.busy else mode
        if session.chat.focus:
            facts.append(
                (f"{FOCUS[0]} focus {task_ref(session.chat.focus)}", "bold primary @focus")
            )
        else:
            facts.append((mode, "muted @mode"))
        is_turned_off = session.chat.settings.get("notes") == "off"
        if is_turned_off or (session.policy.notes and not session.model.writes_notes):
            facts.append(("notes off", "muted @notes"))
        if session.tools != "off":
            tone = "warning" if session.tools == "edit" else "secondary"
            facts.append((f"tools {session.tools}", f"{tone} @tools"))
            if allowed := [f"{kind}s" for kind in session.allowed]:
                facts.append(
                    (f"{'all' if allowed[1:] else allowed[0]} allowed", "bold warning @tools")
                )
        else:
            facts.append(("tools off", "muted @tools"))
        facts.append(("review on", "warning @review") if review else _REVIEW_OFF)
        left: Spans = (("foldchat", "bold primary"), DOT, (name, "bold @chats"))
        room = screen.app.size.width - width_of(left) - _HEADER_GAPS
        if width_of(dotted(facts)) > room:
            facts = [fact for fact in facts if fact not in _DEFAULTS]
        if width_of(dotted(facts)) > room + max(0, len(name) - _SHORTEST_TITLE):
            facts[0] = ([provider, *rest][-1], "soft @model")
        self.header.show(left, dotted(facts))


def _usage(screen: Host, typed: Typed) -> Spans | None:
    """What Enter does with a line that calls no model."""
    if is_only_commands(typed.text) and not typed.pastes:
        return send_line.runs_alone(commands_in(typed.text))
    return usage_of(screen, typed.text)
