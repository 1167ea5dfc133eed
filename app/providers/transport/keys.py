"""A provider's key: where it is found, how it is sent, and how it is kept out of errors."""

import asyncio
import os
import re
from collections.abc import Callable

from .. import children
from ..catalog import Target
from ..replies import ProviderError
from .faults import key_advice

_COMMAND_SECONDS = 60  # long enough to unlock a password manager
_SHORTEST_SECRET = 6  # stand-ins such as "x" or "none" would blank out ordinary words


class Key:
    """A class of its own, so that a traceback that prints local variables shows no key."""

    def __init__(self, target: Target, hold: Callable[[str], None]) -> None:
        self._target, self._hold = target, hold
        self._value: str | None = None
        self._seen: set[str] = set()
        self._lock = asyncio.Lock()

    async def headers(self, path: str) -> dict[str, str]:
        async with self._lock:
            if self._value is None:
                self._value = await self._find()
        if not self._value:
            return {}
        if self._target.provider.protocol == "anthropic":
            return {"x-api-key": self._value}
        if self._target.provider.dialect == "gemini" and path.startswith("/../"):
            return {"x-goog-api-key": self._value}  # its own API takes a bearer for OAuth
        return {"authorization": f"Bearer {self._value}"}

    def forget(self) -> None:
        """After a refusal: a command may print a fresh key next time."""
        self._value = None

    def redact(self, text: str) -> str:
        for key in self._seen:
            text = re.sub("".join(map(_spellings, key)), "[key]", text, flags=re.IGNORECASE)
        return text

    async def _find(self) -> str:
        provider, name = self._target.provider, self._target.provider_name
        if provider.key_command:
            key = await self._from_command()
        else:
            key = os.environ.get(provider.key_env, "").strip()
        if not key and (provider.key_command or provider.key_env) and not provider.key_optional:
            raise ProviderError(f"There is no key for {name}. {key_advice(self._target)}")
        if not (key.isascii() and key.isprintable()):
            raise ProviderError(
                f"The key for {name} holds a line break or a character that no key has. "
                + key_advice(self._target)
            )
        if len(key) >= _SHORTEST_SECRET:
            self._seen.add(key)
            self._hold(key)
        return key

    async def _from_command(self) -> str:
        process = await children.start_shell(self._target.provider.key_command)
        printed = await children.output(process, _COMMAND_SECONDS)
        if printed is None:
            # Neither the command nor its output is quoted: either may hold the key.
            raise ProviderError(
                f"The key_command of {self._target.provider_name} failed or timed out "
                f"(status {process.returncode}). Run it in a shell to see why."
            )
        return printed.decode("utf-8-sig", "replace").strip().partition("\n")[0].strip()


def _spellings(char: str) -> str:
    """A pattern for the character as JSON, a URL or HTML may escape it."""
    if char.isalnum():
        return char
    code = ord(char)
    return rf"(?:\\?{re.escape(char)}|\\u{code:04x}|%{code:02x}|&#x{code:x};|&#{code};)"
