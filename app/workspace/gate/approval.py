"""What the user is asked before a tool acts, and what they may answer."""

from collections.abc import Awaitable, Callable
from typing import Literal, NamedTuple

from foldchat.widgets.plain.text import revealed

EVERY = "every {} in this folder, until foldchat exits"  # what "always" allows


class Offer(NamedTuple):
    """One more answer: a yes, after `accept` has stored what `label` says."""

    label: str
    accept: Callable[[], None]


class Question(NamedTuple):
    """`detail` is an edit's diff, a command's text, or why a file or an output is sensitive."""

    kind: Literal["edit", "command", "MCP call", "sensitive"]
    title: str
    detail: str
    offer: Offer | None = None
    place: str = ""  # such as "2 of 7", in a step with several edits or commands

    @property
    def heading(self) -> str:
        """The title, safe to draw, on one line."""
        return revealed(self.title).replace("\n", "␊").replace("\t", "␉")


class Answer(NamedTuple):
    """With "always", no more of this kind is asked. A sensitive question always is."""

    verdict: Literal["yes", "no", "always"]
    reason: str = ""  # with a no, for the model
    is_unattended: bool = False  # nobody could be asked, so the reason is no user's


Ask = Callable[[Question], Awaitable[Answer]]
