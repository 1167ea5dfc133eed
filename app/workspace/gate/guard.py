"""Asking the user before a tool acts, or touches something sensitive."""

import os
from pathlib import Path

from ...errors import FoldchatError
from ..disk.ignoring import is_ignored
from ..disk.places import Place
from .approval import Ask, Question
from .names import BY_NAME, has_secret_name


class Declined(FoldchatError):
    """The user said no. The text is for the model."""


async def require(ask: Ask, question: Question, so: str) -> None:
    """`so` is what follows from a no, such as "the file is unchanged"."""
    answer = await ask(question)
    if answer.verdict == "no":
        reason = f" The reason given: {answer.reason}" if answer.reason.strip() else ""
        raise Declined(f"The user declined, so {so}.{reason}")


def why_sensitive(place: Place) -> str:
    """Going by its name, both as it was typed and with links resolved. "" if it is not."""
    as_typed = Path(os.path.normpath(place.folder / os.path.expanduser(place.typed)))
    for path in dict.fromkeys((as_typed, place.path)):
        if not path.is_relative_to(place.folder):
            continue
        if ".git" in map(str.lower, path.relative_to(place.folder).parts):
            return "it is part of .git"
        if has_secret_name(path.name) and not os.path.isdir(path):
            return BY_NAME
        if is_ignored(path, place.folder):
            return "git ignores it"
    return ""
