"""The commands that run unasked. Only the user's config and the user's answers allow one."""

import os
import re
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from .approval import Offer
from .grammar import SHELLS, Words, parts_of, user_shell, words_of
from .names import has_secret_name
from .prefixes import prefix_of

LONGEST_OFFER = 58  # characters: all that it allows must show in 80 columns
_KIND = "command"


class Notes(Protocol):
    def texts(self, kind: str) -> list[str]: ...

    def add(self, kind: str, text: str) -> None: ...

    def remove(self, kind: str, text: str) -> None: ...


class Allowed:
    """Both lists are read for each command, so a removal holds at once in every open chat."""

    def __init__(
        self, configured: Callable[[], Sequence[str]], project: Notes, folder: Path
    ) -> None:
        self.configured, self._project, self._folder = configured, project, folder

    def kept(self) -> list[str]:
        return self._project.texts(_KIND)

    def remove(self, prefix: str) -> None:
        self._project.remove(_KIND, prefix)

    def covers(self, command: str) -> bool:
        return bool(parts := _parts(command)) and not self._lacking(parts)

    def offer(self, command: str) -> Offer | None:
        """Only if the same command would then run unasked."""
        prefixes = list(dict.fromkeys(map(prefix_of, self._lacking(_parts(command)))))
        texts = [shlex.join(word or "" for word in prefix) for prefix in prefixes]
        listed = ", ".join(f"`{text} …`" for text in texts)
        is_whole = all(prefixes) and list(map(words_of, texts)) == prefixes
        if not (texts and is_whole and len(listed) <= LONGEST_OFFER):
            return None

        def accept() -> None:
            for text in texts:
                self._project.add(_KIND, text)

        return Offer(f"allow {listed} in this project", accept)

    def _lacking(self, parts: list[Words]) -> list[Words]:
        entries = filter(None, map(words_of, (*self.configured(), *self.kept())))
        prefixes, parts = list(map(self._plain, entries)), list(map(self._plain, parts))
        return [part for part in parts if not any(part[: len(p)] == p for p in prefixes)]

    def _plain(self, words: Words) -> Words:
        """One spelling for what models write in many ways."""
        match words:
            case ("timeout", str(limit), *rest) if re.fullmatch(r"\d+[smh]?", limit):
                return ("timeout", "N", *rest)
            case ("cd", str(to)) if re.match(r"[\w./]", to) and ".." not in to.split("/"):
                if (path := self._folder / to).is_relative_to(self._folder):
                    name = str(path.relative_to(self._folder))
                    return ("cd", name) if re.match(r"[\w.]", name) else words
        return words


def _parts(command: str) -> list[Words]:
    """None of a command that always asks."""
    parts = parts_of(command) if os.path.basename(user_shell()) in SHELLS else []
    named = [*re.split(r"[\s:=]", command), *(word or "" for part in parts for word in part)]
    return [] if any(map(has_secret_name, named)) else parts
