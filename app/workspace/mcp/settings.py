"""What a server's table in the config says, and which of it is secret."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol
from urllib.parse import unquote

from ...errors import FoldchatError
from ..gate.passwords import is_random

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_SECRET_NAME = re.compile(r"(?i)key|token|secret|pass|auth(?!or\b|or_)|credential|cookie|pat$|pwd")
_PASSWORD_IN_URL = re.compile(r"://[^/:@]*:([^/]+)@")
_PAIR = re.compile(r"([\w-]+)(?:=|: )([^&]+)")


class Settings(Protocol):
    """See `McpServer` in the config."""

    @property
    def command(self) -> str: ...
    @property
    def args(self) -> list[str]: ...
    @property
    def env(self) -> dict[str, str]: ...
    @property
    def cwd(self) -> str: ...
    @property
    def url(self) -> str: ...
    @property
    def headers(self) -> dict[str, str]: ...
    @property
    def tools(self) -> list[str] | None: ...
    @property
    def timeout(self) -> float: ...
    @property
    def start_timeout(self) -> float: ...


def expanded(text: str) -> str:
    """With the value of each ${VARIABLE}."""
    for name in _VARIABLE.findall(text):
        if name not in os.environ:
            raise FoldchatError(f"the variable {name} is not set")
    return _filled(text)


def secrets_of(server: Settings) -> Iterator[str]:
    """Not every value: masking a folder or a log level would garble ordinary text."""
    for name, value in _named({**server.env, **server.headers}, [server.url, *server.args]):
        for password in _PASSWORD_IN_URL.findall(value):
            yield from (password, unquote(password))
        if "${" in value or value.startswith(("/", "~", ".", "-")) or "://" in value:
            continue
        if _SECRET_NAME.search(name):
            yield re.sub(r"(?i)^(?:bearer|basic|token) +", "", value.strip())
        elif len(value) >= 20 and value.replace("-", "_").isidentifier() and is_random(value):
            yield value


def _named(table: Mapping[str, str], words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each value, with the variable, header, option or query field that it is given for."""
    for text in (*table.values(), *words):
        yield from ((name, os.environ.get(name, "")) for name in _VARIABLE.findall(text))
        yield from _PAIR.findall(_filled(text))
    yield from ((name, _filled(value)) for name, value in table.items())
    for before, word in zip(["", *words], words, strict=False):
        yield before if re.fullmatch(r"-[\w-]+", before) else "", _filled(word)
    yield from (("", step) for step in _filled(words[0]).split("/"))


def _filled(text: str) -> str:
    return _VARIABLE.sub(lambda found: os.environ.get(found[1], found[0]), text)
