"""The one gate that all text from a file or a command passes before it can leave the machine."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from pathlib import Path

from ...errors import FoldchatError
from ..disk.places import Place
from ..disk.text_file import TextFile, load
from . import guard
from .approval import Ask
from .masks import MASK, Masker, masks_in


class Gate:
    def __init__(
        self, folder: Path, key_names: Callable[[], Iterable[str]] = lambda: ["FOLDCHAT_API_KEY"]
    ) -> None:
        self.folder, self._key_names = folder, key_names
        self.allows_secrets = False
        self._masker = Masker(os.urandom(16))

    def masker(self) -> Masker:
        for name in self._key_names():
            self.hold_key(os.environ.get(name, "").strip())
        return self._masker

    def mask(self, text: str, name: str = "") -> str:
        return self.masker().mask(text, name)

    def mask_output(self, text: str, command: str) -> str:
        return self.mask(text)

    def unmask(self, text: str, original: str, name: str = "") -> str:
        own = masks_in(self.mask(original, name))
        if unknown := [mask for mask in masks_in(text) if mask not in own]:
            raise FoldchatError(f"{unknown[0]} stands for no secret in this file.")
        return MASK.sub(lambda found: self._masker.values.get(found[0], found[0]), text)

    def refuse_masks(self, text: str) -> None:
        if masks := masks_in(text):
            raise FoldchatError(f"{masks[0]} is a mask, not the secret's value.")

    def hold_key(self, key: str) -> None:
        if len(key) >= 8:
            self._masker.keys.add(key)

    def without_keys(self, text: str) -> str:
        for key in self.masker().keys:
            text = text.replace(key, self._masker.mask_of(key))
        return text

    def with_keys(self, text: str) -> str:
        for key in self.masker().keys:
            text = text.replace(self._masker.mask_of(key), key)
        return text

    def environment(self) -> dict[str, str]:
        names = set(self._key_names())
        return {name: value for name, value in os.environ.items() if name not in names}

    async def reach(self, typed: str, ask: Ask, verb: str) -> Place:
        return (await guard.reach(typed, self.folder, ask, verb))[0]

    async def open_text(self, typed: str, ask: Ask, verb: str) -> TextFile:
        return await asyncio.to_thread(load, await self.reach(typed, ask, verb))

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        yield
