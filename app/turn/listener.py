"""What a turn asks of, and tells, whoever runs it."""

from collections.abc import Callable, Sequence

from foldchat.folding.log.events import Action, Part
from foldchat.widgets.plain.typed import Typed

from ..session.session import Request
from ..workspace.disk.reading import Attachment
from ..workspace.gate.approval import Answer, Question


class Steered(Exception):
    """Raised in place of an answer, if the user has written to the model instead."""


class Listener:
    """This one shows nothing, approves every request, and allows no secret, edit or command."""

    prints = False  # whether text that it has shown cannot be taken back

    @property
    def is_steered(self) -> bool:
        """Whether a message of the user's waits for the run's next step."""
        return False

    async def steering(self) -> Typed | None:
        """Comes after each step. Hands over what the user has written meanwhile."""
        return None

    async def confirm_secrets(self, secrets: Sequence[str]) -> bool:
        """Whether to send attachments that look like secrets. Each is named, with the reason."""
        return False

    async def approve(self, question: Question) -> Answer:
        """Whether a tool may do what it is about to."""
        return Answer("no")

    async def go_on(self, steps: int) -> bool:
        """Whether a run that has reached its limit of steps may take as many again."""
        return False

    async def review(self, planner: Callable[[], Request], why: str) -> Request | None:
        """Returns the request to send, or None to go back. `why` explains a second request."""
        return planner()

    def running(self, commands: Sequence[str]) -> None:
        """The `!commands` that the message waits for. None, once they have ended."""

    def keep_output(self, output: Attachment) -> None:
        """What a `!command` printed for a message that is not sent."""

    def calling(self, what: str) -> None:
        """A tool starts, or goes on once it is approved. `what` is how its row will start."""
        self.status(f"Running: {what}")

    def printed(self, text: str) -> None:
        """All that the running command has printed, masked. Its last line is its status."""

    def called(self, part: Part) -> None:
        """A tool has ended. Its step is `recorded` once all the calls in it have."""

    def recorded(self) -> None:
        """The chat has changed: the user's message, or a step, is safely stored."""

    def followed(self, actions: Sequence[Action]) -> None:
        """What was decided for this request, such as to take a pinned file's new text."""

    def streamed(self, text: str, reasoning: str) -> None:
        """All of the reply so far, without hidden lines. It starts anew with each call."""

    def writing_call(self, characters: int) -> None:
        """How much of its tool calls the model has written so far."""

    def only_reasoned(self, reasoning: str) -> None:
        """The reply has ended, and this is all that it holds. An error that says so follows."""

    def status(self, text: str) -> None:
        """What the turn is waiting for. Each one replaces the last."""

    def warn(self, text: str) -> None:
        """Something that the user should still know once the turn has ended."""
