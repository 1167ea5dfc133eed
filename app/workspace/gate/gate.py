"""The one gate that all text from a file or a command passes before it can leave the machine."""

import asyncio
import os
import re
import threading
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from ...errors import FoldchatError
from ..disk.ignoring import IGNORED, walk
from ..disk.places import Place, locate
from ..disk.reading import read_file
from ..disk.text_file import TextFile, load
from .allowed import Allowed
from .approval import Ask, Question
from .guard import require, why_sensitive
from .masks import MASK, Masker, masks_in
from .memory import Memory
from .names import BY_NAME, has_secret_name
from .passwords import is_secret
from .secret_files import secret_files

LARGEST_LEARNT = 100_000
# What people give a local server that wants some key. Masking it would garble ordinary text.
_STAND_IN = re.compile(
    r"[a-z]{0,11}|(?:[_ -]|sk|not?|key|api|needed|required|used|lm|studio|llama|cpp|local|dummy"
    r"|none|empty|placeholder|x)+",
    re.IGNORECASE,
)
_DUMPS = re.compile(r"\b(?:base32|base64|xxd|od|hexdump|rev)\b")


class Gate:
    def __init__(
        self,
        folder: Path,
        key_names: Callable[[], Iterable[str]] = lambda: ["FOLDCHAT_API_KEY"],
        memory: Memory | None = None,
        allowed: Allowed | None = None,
        server_secrets: Callable[[], Iterable[str]] = tuple,
    ) -> None:
        self.folder, self._key_names, self.allowed = folder, key_names, allowed
        self._server_secrets, self._own_keys = server_secrets, set[str]()
        self._memory = memory or Memory()
        self._masker = Masker(self._memory.salt)
        self._stamps: dict[str, object] | None = None  # of the files that were learnt from
        self._learning = threading.Lock()
        self._comparing: threading.Thread | None = None
        root = folder.resolve()
        inside = (path for path in self._memory.unignored() if path.is_relative_to(root))
        self._masker.unignored = {str(path.relative_to(root)): True for path in inside}

    @property
    def allows_secrets(self) -> bool:
        return self._masker.allows_secrets

    @allows_secrets.setter
    def allows_secrets(self, allows: bool) -> None:
        self._masker.allows_secrets = allows

    # Likely secrets

    def mask(self, text: str, name: str = "") -> str:
        """`name` is that of the file, if the text is one's."""
        self._learn()
        return self._kept(self._masker.mask(text, name)) if text else text

    def mask_output(self, text: str, command: str, *, is_open: bool = False) -> str:
        """First reads the files that the command names: `cut` may drop what marks a secret.

        The text is open if the command still runs, or was stopped.
        """
        words = {*re.findall(r"[\w.~/-]+", command.replace("$HOME", "~"))}
        printed = filter(has_secret_name, set(re.findall(r"(?m)^([\w./~-]{1,300}):", text)))
        self._learn(str(self.folder / os.path.expanduser(path)) for path in (*words, *printed))
        text = self._masker.settled(text) if is_open else text
        if any(map(has_secret_name, words)) and _DUMPS.search(command) and not self.allows_secrets:
            lines = [line.span() for line in re.finditer(r".{8,}", self.without_keys(text))]
            text = self._masker.covered(self.without_keys(text), lines)
        return self.mask(text)

    def masker(self) -> Masker:
        """Up to date, for work on many files."""
        self._learn()
        if self._comparing:
            self._comparing.join()
        return self._masker

    def unmask(self, text: str, original: str, name: str = "") -> str:
        """A file's new text with its real values. No other file's secret can be moved into it."""
        if not (masks := masks_in(text)):
            return text
        own, values = masks_in(self.mask(original, name)), self._masker.values
        for mask in masks:
            is_released = values.get(mask) in self._masker.released and values[mask] in original
            if not (mask in own or is_released):
                raise FoldchatError(
                    f"{mask} is a mask that stands for no secret in {name or 'that file'}, so "
                    "nothing was written. Leave it out, or have the user put the value in."
                )
        real = MASK.sub(lambda found: found[0] if found[0] in original else values[found[0]], text)
        for mask in set(masks) - set(masks_in(self.mask(real, name))):
            self._masker.know(values[mask])  # the edit took away the name that marked it
        return real

    def refuse_masks(self, text: str) -> None:
        if masks := masks_in(text):
            raise FoldchatError(
                f"{masks[0]} is a mask, not the secret's value. Have the command read the value "
                "from where it is kept, or change the file with edit_file."
            )

    def releasable(self) -> dict[str, str]:
        """The masks that were put in so far, each with the text that stood before it."""
        masker = self._masker
        found = list(masker.places.items())
        return {mask: place for mask, place in found if masker.values[mask] not in masker.released}

    def release(self, masks: Iterable[str]) -> None:
        self._masker.released.update(
            self._masker.values[m] for m in self.releasable().keys() & masks
        )

    def end_releases(self) -> None:
        self._masker.released.clear()

    @property
    def releases(self) -> int:
        """It grows when a text that was masked may no longer be."""
        return len(self._masker.released)

    # foldchat's own keys

    def hold_key(self, key: str) -> None:
        if len(key) >= 8 and not _STAND_IN.fullmatch(key):
            self._masker.keys.add(key)
            self._own_keys.add(key)

    def has_own_key(self, text: str) -> bool:
        self._hold_keys()
        return any(key in text for key in list(self._own_keys))

    def without_keys(self, text: str) -> str:
        self._hold_keys()
        clean = self._masker.without_keys(text)
        return text if clean is text else self._kept(clean)

    def with_keys(self, text: str) -> str:
        self._hold_keys()
        for key in list(self._masker.keys):
            text = text.replace(self._masker.mask_of(key), key)
        return text

    def environment(self) -> dict[str, str]:
        """For a command. A copy of a key under another name is left out too."""
        names, found = set(self._key_names()), os.environ.items()
        return {n: value for n, value in found if n not in names and not self.has_own_key(value)}

    # Files that need a yes

    async def open_text(self, typed: str, ask: Ask, verb: str) -> TextFile:
        """With its real text. A yes to reading a file such as .env releases the values in it."""
        place, why = await self.reach(typed, ask, verb)
        file = await asyncio.to_thread(load, place)
        if why == BY_NAME and verb in ("read", "search"):
            self.release(masks_in(await asyncio.to_thread(self.mask, file.text, place.name)))
        return file

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        """Around what the model does: a file that git ignored before it stays sensitive."""
        await asyncio.to_thread(self.masker)  # the last comparison has ended
        before = await asyncio.to_thread(self._ignored)
        try:
            yield
        finally:
            if before:  # not awaited, since Esc must not come between an edit and its record
                self._comparing = threading.Thread(target=self._compare, args=[before])
                self._comparing.start()

    def was_ignored(self, name: str) -> bool:
        if self._comparing:
            self._comparing.join()
        return self._masker.was_ignored(name)

    def unignored(self) -> list[str]:
        return sorted(name for name, holds in self.masker().unignored.items() if holds)

    def release_path(self, name: str) -> None:
        """For good: the user wants it out of .gitignore."""
        del self._masker.unignored[name]
        self._memory.change_unignored(remove=[self.folder.resolve() / name])

    async def reach(self, typed: str, ask: Ask, verb: str) -> tuple[Place, str]:
        """Asks before anything is known of a sensitive file: even "no match" would tell of it."""

        def look() -> tuple[Place, str]:
            place = locate(typed, self.folder)
            was_ignored = self.was_ignored(place.name)
            earlier = "git ignored it until the model changed that" * was_ignored
            return place, why_sensitive(place) or earlier

        place, why = await asyncio.to_thread(look)
        if why:
            question = Question("sensitive", f"{verb} {place.name}", f"{why[0].upper()}{why[1:]}.")
            await require(ask, question, f"{place.name} is withheld: {why}")
            if self._masker.was_ignored(place.name) and os.path.isdir(place.path):
                self._masker.unignored[place.name] = False
        return place, why

    def _ignored(self) -> set[str]:
        with suppress(FoldchatError):  # if git fails, no file can be read either
            return {path.rstrip("/") for path, why in walk(self.folder.resolve()) if why == IGNORED}
        return set()

    def _compare(self, before: set[str]) -> None:
        root, still = self.folder.resolve(), Masker(unignored=dict.fromkeys(self._ignored(), True))
        lost = [p for p in before if not still.was_ignored(p) and os.path.lexists(root / p)]
        if lost:
            self._masker.unignored.update(dict.fromkeys(lost, True))
            self._memory.change_unignored(add=(root / path for path in lost))

    def _hold_keys(self) -> None:
        for name in self._key_names():
            self.hold_key(os.environ.get(name, "").strip())
        # An MCP server's are never released either, but a command keeps its variables.
        self._masker.keys.update(each for each in self._server_secrets() if len(each) >= 8)

    def _learn(self, more: Iterable[str] = ()) -> None:
        """Takes in the values of the project's secret files, and at first the environment's."""
        self._hold_keys()
        with self._learning:
            if is_first := self._stamps is None:
                for name, value in os.environ.items():
                    if len(value) >= 8 and is_secret(name, value):
                        self._masker.know(value)
            stamps = self._stamps = self._stamps or {}
            near = secret_files(self.folder.resolve(), is_deep=is_first)
            for path in [*near, *filter(has_secret_name, stamps), *more]:
                with suppress(OSError, ValueError, FoldchatError):
                    status = os.stat(path)
                    if stamps.get(path) != (stamp := (status.st_ctime_ns, status.st_size)):
                        stamps[path] = stamp
                        self._masker.learn(read_file(Path(path), path, LARGEST_LEARNT).text, path)

    def _kept(self, masked: str) -> str:
        if "[secret:" in masked:
            self._memory.keep_salt()
        return masked
