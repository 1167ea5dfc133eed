"""What the user is asked before a tool acts, and what they may answer."""

from collections.abc import Awaitable, Callable
from typing import Literal, NamedTuple


class Question(NamedTuple):
    """`detail` is an edit's diff, a command's text, or why a file or an output is sensitive."""

    kind: Literal["edit", "command", "sensitive"]
    title: str
    detail: str


class Answer(NamedTuple):
    """With "always", this kind is allowed for the whole chat. A sensitive question never is."""

    verdict: Literal["yes", "no", "always"]
    reason: str = ""  # with a no, for the model


Ask = Callable[[Question], Awaitable[Answer]]
