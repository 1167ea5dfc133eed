"""The one pipeline of a send, for the app and for `ask`: draft, plan, review, call and record.

A reply that calls tools is a step: its results are recorded, and the chat is planned again.
Whoever runs it passes in a `Listener`, which does all the asking and showing.
"""

from contextlib import suppress

from msgspec.structs import replace

from foldchat.folding.log.events import Message
from foldchat.folding.log.messages import Draft
from foldchat.folding.planning import manual
from foldchat.folding.planning.freshness import follows
from foldchat.widgets.plain.typed import Typed

from ..errors import FoldchatError
from ..providers.replies import Malformed, Outdated, Overflow
from ..session.disk import secrets_in
from ..session.session import Request, Session
from ..usage.calibration import Size
from . import drafting
from .listener import Listener, Steered
from .repeats import PAUSE_AT, Repeats
from .reply import Reply

MOST_UNFOLDS = 2  # the second is declined
MOST_STEPS = 25  # before the user is asked whether to go on
PAUSED = "The model has not finished after {} steps. Say “continue” to let it go on."
STUCK = "Paused: the same call failed {} times ({}). Tell the model what to do instead."
ONLY_UNFOLDS = (
    "The model keeps asking for folded text, and gives no answer. /restore what it needs, or "
    "reword the message."
)
TOO_LONG = "The reply was cut at the length limit. Say “go on”, or set max_output in the config."


class Turn:
    def __init__(self, session: Session, listener: Listener) -> None:
        self._session, self._listener = session, listener
        self._unfolds = self._steps = 0
        self._mended: set[type[Exception]] = set()
        self._repeats = Repeats()
        self.is_finished = False  # whether the model gave a whole answer

    async def send(self, outgoing: Typed | Draft | None) -> Message | None:
        """With no message, retries the last. Returns the reply, or None if the user went back."""
        if outgoing is None:
            reply = await self.again()
        else:
            # First, so that the gate knows a key that a command gives before it reads the draft.
            await self._session.services.describe(self._session.model)
            draft = await self.drafted(outgoing)
            reply = await self.run(draft) if draft else None
        if reply and reply.cut == "length":
            self._listener.warn(TOO_LONG)
        return reply

    async def drafted(self, outgoing: Typed | Draft, *, run_commands: bool = True) -> Draft | None:
        """The message with its attachments, or None if the user holds back a secret in them."""
        services, listener = self._session.services, self._listener
        if isinstance(outgoing, Typed):
            drafted = await drafting.preview(services, outgoing)
            if drafted.commands and run_commands:
                listener.running(drafted.commands)
                drafted = await drafting.with_output(services, outgoing, drafted.commands, listener)
                listener.running(())
            if drafted.notes:
                listener.warn(" ".join(drafted.notes))
            for command in drafted.commands:
                listener.warn(f"A dry run does not run `{command}`, so its output is missing.")
            if drafted.secrets and not await listener.confirm_secrets(drafted.secrets):
                return None
            outgoing = drafted.draft
        return outgoing

    async def run(self, draft: Draft | None) -> Message | None:
        """Calls the model until it has answered. With no draft, it sends the chat as it stands."""
        session = self._session
        await session.services.describe(session.model)
        if warning := await session.start_servers(self._listener.status):
            self._listener.warn(warning)
        unfolding: str | None = None
        why = ""
        while request := await self._approved(draft, unfolding, why):
            session.fix_settings()
            first = len(session.chat.log)
            session.send(request.plan)
            self._listener.recorded()
            draft = None
            self._listener.followed(request.plan.actions)
            if request.plan.warning:
                self._listener.warn(request.plan.warning)
            session.log_request(request.packet, "reply")
            reply = Reply(session, request, self._listener, self._repeats)
            try:
                unfolding = await reply.receive()
            except Outdated as error:
                unfolding, why = None, str(error)
            except (Overflow, Malformed) as error:
                if reply.has_begun:
                    raise
                unfolding, why = None, self._mend(error, request, first)
            else:
                if unfolding is None:
                    last = session.chat.messages[-1]
                    if not (last.awaits_reply and await self._may_go_on()):
                        self.is_finished = reply.is_answer and not last.awaits_reply
                        return last
                    why = f"The results of step {self._steps} go to the model."
                    continue
                self._unfolds += 1
                if self._unfolds > MOST_UNFOLDS:
                    raise FoldchatError(ONLY_UNFOLDS)
                why = f"The model asked to unfold {unfolding or 'more'}."
            self._listener.status(why)
        return None

    async def _steer(self, typed: Typed) -> Draft | None:
        """The model is told what to do, so its failures are counted anew."""
        self._repeats, self._unfolds = Repeats(), 0
        draft = await self.drafted(typed)
        return draft and replace(draft, steers=True)

    async def _may_go_on(self) -> bool:
        """Comes after each step."""
        self._steps += 1
        self._mended.clear()  # a run grows, so it may overflow again
        if self._listener.is_steered:
            return True
        if row := self._repeats.stuck:
            self._listener.warn(STUCK.format(PAUSE_AT, row))
            return False
        if self._steps % MOST_STEPS or await self._listener.go_on(self._steps):
            return True
        self._listener.warn(PAUSED.format(self._steps))
        return False

    async def again(self) -> Message | None:
        """Asks for another reply. The last one is set aside only if another comes."""
        session, chat = self._session, self._session.chat
        number, messages = len(chat.log), len(chat.messages)
        if action := manual.retry(chat, session.setup):
            session.do(action)
        try:
            return await self.run(None)
        finally:
            if action and len(chat.messages) == messages and number not in chat.undone:
                self._take_back(number, "no other reply came")

    async def follow_disk(self) -> bool:
        """Comes before each plan. False if the user holds back a secret in a pinned file."""
        chat, disk = self._session.chat, self._session.disk
        await disk.look(chat)
        held = [change for change in disk.changes(chat) if change.secret and follows(chat, change)]
        if held and not await self._listener.confirm_secrets(secrets_in(held)):
            self._listener.warn(
                "Not sent. Mend the pinned file, or /unpin it to send the old text."
            )
            return False
        disk.allow(held)
        return True

    def _take_back(self, number: int, why: str) -> None:
        self._session.do(replace(manual.undo(self._session.chat, number), reason=why, by="engine"))

    async def _approved(
        self, draft: Draft | None, unfolding: str | None, why: str
    ) -> Request | None:
        """In a run, what the user has written meanwhile goes with the request."""
        while True:
            may_steer = not draft and self._session.chat.messages.is_in_a_run
            if may_steer and (typed := await self._listener.steering()):
                if not (draft := await self._steer(typed)):
                    return None
                why = "Your message goes with the results of the last step."
            with suppress(Steered):
                return await self._reviewed(draft, unfolding, why)

    async def _reviewed(
        self, draft: Draft | None, unfolding: str | None, why: str
    ) -> Request | None:
        session = self._session

        def planner() -> Request:
            return session.request(draft, unfolding)

        while await self.follow_disk() and (shown := await self._listener.review(planner, why)):
            await session.disk.look(session.chat)
            if session.is_current(shown):
                if shown.plan.refusal:
                    raise FoldchatError(session.refusal(shown))
                manual.last_request(shown.plan.after)  # it may have been closed in review
                return shown
            why = "The request changed while it was shown."
        return None

    def _mend(self, error: Overflow | Malformed, request: Request, first: int) -> str:
        """Removes the cause of a rejection, once for each kind, and says what was done."""
        model = request.packet.model
        folds = [first + n for n, action in enumerate(request.plan.actions) if action.folds]
        hopeless = isinstance(error, Malformed) and not folds
        if type(error) in self._mended or hopeless:
            raise error
        self._mended.add(type(error))
        if isinstance(error, Overflow):
            size = Size.of(request.plan.prompt)
            return model.overflowed(error, size, request.packet.output_limit)
        for number in reversed(folds):
            self._take_back(number, "the provider rejected the folded prompt")
        return "The provider rejected the folded prompt, so that fold was undone."
