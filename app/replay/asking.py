"""Putting questions to a model at the end of a recorded chat, whole and reduced."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from foldchat.folding.log.chat import Chat
from foldchat.folding.log.events import Action, Called, Configured, Marked
from foldchat.folding.log.messages import Draft
from foldchat.folding.planning import manual

from ..errors import FoldchatError
from ..providers.replies import Overflow, OverOutput
from ..session.services import Services
from ..session.session import Request, Session
from ..transfer.importers import Recorded
from ..transfer.importing import log_of
from ..turn.listener import Listener
from ..turn.pipeline import MOST_UNFOLDS, Turn
from .history import as_replayed, as_shown, uses_lines, without_lines
from .questions import Question

FULL = "full history"
MAY_UNFOLD = f"A folded question takes up to {MOST_UNFOLDS} more if the model asks to unfold."


@dataclass(frozen=True)
class Answer:
    """`text` and `found` are None when the request did not fit the window.

    The text is empty if the model only ever asked to unfold.
    """

    tokens: int
    text: str | None = None
    found: bool | None = None
    unfolds: int = 0


class Result(NamedTuple):
    """Full history comes first in `answers`. Only a quiz has a verdict, and a judge of it."""

    question: Question
    answers: dict[str, Answer]
    agree: bool | None = None
    judge: str | None = None


class Version(NamedTuple):
    """The chat, whole or reduced."""

    name: str
    chat: Chat

    @classmethod
    def briefed(cls, brief: str) -> "Version":
        """An empty chat, for a call that is about the chat and no part of it."""
        return cls("brief", Chat([Action(_sending_all(brief))]))


@dataclass
class Asker:
    """Each message goes to a fresh copy of a version, so none sees another. It keeps the calls."""

    services: Services
    listener: Listener
    calls: list[Called] = field(default_factory=list)

    def preview(self, version: Version, text: str) -> Request:
        with self._copy(version) as session:
            return session.request(Draft.of(text, session.setup.count))

    def fits(self, version: Version, text: str) -> bool:
        return not self.preview(version, text).plan.refusal

    async def compare(self, pair: tuple[Version, Version], question: Question) -> Result:
        return Result(question, {each.name: await self.ask(each, question) for each in pair})

    async def ask(self, version: Version, question: Question) -> Answer:
        request, first = self.preview(version, question.text), len(self.calls)
        text = None if request.plan.refusal else await self.say(version, question.text)
        if text is None:
            return Answer(request.call.estimate)
        last, unfolds = self.calls[-1], _unfolds(self.calls[first:])
        return Answer(last.input or last.estimate, text, question.is_met_by(text), unfolds)

    async def say(self, version: Version, text: str) -> str | None:
        """The reply, through the pipeline of a live chat. None if the request was too large."""
        with self._copy(version) as session:
            draft, first = Draft.of(text, session.setup.count), len(session.chat.calls)
            try:
                reply = await Turn(session, self.listener).run(draft)
            except FoldchatError as error:
                if _unfolds(session.chat.calls[first:]) > MOST_UNFOLDS:
                    return ""
                is_too_large = isinstance(error, Overflow) and not isinstance(error, OverOutput)
                if is_too_large or not self.fits(version, text):
                    return None
                raise
            finally:
                self.calls += session.chat.calls[first:]
        return reply.shown if reply else None

    def versions(self, recorded: Recorded, without: str | None = None) -> tuple[Version, Version]:
        """Full history, and beside it the folded chat, or full history less one message."""
        blank = Session.scratch(self.services)
        blank.may_use_tools = False
        with closing(blank.file.database):
            setup, preset = as_replayed(blank.setup, blank.chat), blank.preset
        if recorded.log is None and not uses_lines(setup.policy):
            recorded = replace(recorded, messages=as_shown(recorded.messages))
        folded = Chat(log_of(recorded, setup))
        # An export's own choices give way to the model and the preset that are being tested.
        folded.record(Action(tuple(Configured(n, None) for n in ("model", "preset", "mode"))))
        full = Version(FULL, self._unfolded(folded))
        if without is None:
            return full, Version(preset, folded)
        less = self._unfolded(folded)
        try:
            manual.parse(less, without, "m")
        except manual.Refused as error:
            raise FoldchatError(f"Cannot leave out {without!r}. {error}") from None
        less.record(manual.close(less, without, setup))
        return full, Version(f"without {without.lower()}", less)

    def _unfolded(self, chat: Chat) -> Chat:
        """Every message and no decision, except that a closed message is still never sent."""
        messages = (without_lines(each, self.services.counter.count) for each in chat.messages)
        marks = (Marked((ref,), mark) for ref, mark in chat.marks.items() if ref.kind == "m")
        return Chat([Action((*messages, *marks, *_sending_all(chat.settings.get("system"))))])

    @contextmanager
    def _copy(self, version: Version) -> Iterator[Session]:
        session = Session.scratch(self.services, version.chat.log)
        session.may_use_tools = False
        session.is_one_off = True
        session.chosen.add("preset")  # full history stays so, whatever --preset says
        with closing(session.file.database):
            yield session


def _sending_all(system: str | None) -> tuple[Configured, ...]:
    return Configured("system", system), Configured("preset", "full"), Configured("mode", "full")


def _unfolds(calls: list[Called]) -> int:
    return sum(call.purpose == "unfold" for call in calls)
