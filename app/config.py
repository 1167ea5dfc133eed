"""The config file. docs/config.md describes each setting."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from foldchat.folding.policy import RETIRED, Policy, policy_for

from .errors import FoldchatError
from .providers.catalog import Provider, providers
from .writing import whole_file

SMALLEST_WINDOW = 256
Window = Annotated[int, Meta(ge=SMALLEST_WINDOW, le=10**9)]
Price = Annotated[float, Meta(ge=0, le=10**6)]
Seconds = Annotated[float, Meta(gt=0, le=10**6)]


class ModelSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """Prices are in USD per million tokens."""

    window: Window | None = None
    max_output: Annotated[int, Meta(ge=1)] | None = None
    input_price: Price | None = None
    output_price: Price | None = None
    cached_price: Price | None = None
    cache_write_price: Price | None = None

    def __post_init__(self) -> None:
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("input_price and output_price go together")


class McpServer(Struct, frozen=True, forbid_unknown_fields=True):
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = {}
    tools: list[str] | None = None
    timeout: Seconds = 120
    start_timeout: Seconds = 20

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.url):
            raise ValueError("an MCP server needs either `command` or `url`")
        if (self.args or self.env or self.cwd) if self.url else self.headers:
            raise ValueError("`args`, `env` and `cwd` go with `command`, and `headers` with `url`")


class Config(Struct, frozen=True, forbid_unknown_fields=True):
    model: str = ""
    base_url: str = ""
    window: Window | None = None
    max_output: Annotated[int, Meta(ge=1)] | None = None
    system: str = "You are a careful, concise programming assistant."
    preset: str = "balanced"
    review: bool = False
    tools: Literal["off", "read", "edit"] = "off"
    allow_commands: list[str] = []
    think: Literal["", "off", "low", "medium", "high"] = ""
    helper_model: str = ""
    theme: str = "foldchat-dark"
    folding: dict[str, Any] = {}
    keys: dict[str, str] = {}
    models: dict[str, ModelSettings] = {}
    providers: dict[str, dict[str, Any]] = {}
    mcp: dict[str, McpServer] = {}

    def for_model(self, *names: str) -> ModelSettings:
        """One model may have a table under each of its names. Field by field, the later wins."""
        tables = (msgspec.structs.asdict(self.models[n]) for n in names if n in self.models)
        return ModelSettings(**{k: v for t in tables for k, v in t.items() if v is not None})


class ConfigFile:
    """Holds the last valid contents, so a typo in a running app costs a message and no more.

    `notice` tells the user of what in it is retired or ignored.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._stamp = self._changed_at()
        self.config, self.providers, self.notice = self._read()

    def reload(self) -> bool:
        """Reads the file again if it has changed, and says whether it had."""
        stamp, self._stamp = self._stamp, self._changed_at()
        if stamp != self._stamp:
            self.config, self.providers, self.notice = self._read()
        return stamp != self._stamp

    def save(self, *path: str, **values: str | int | bool | list[str] | None) -> None:
        """Sets or removes settings in the table at `path`, and keeps the comments and layout."""
        import tomlkit

        self._read()  # a file with a mistake in it is left for the user to correct
        try:
            document = tomlkit.parse(self._text())
            _update(document, path, values)
            self.path.resolve().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with whole_file(self.path, 0o600) as file:
                file.write(tomlkit.dumps(document).encode())
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise FoldchatError(f"Could not save the setting in {self.path}: {cause}.") from None
        self.reload()

    def _changed_at(self) -> tuple[int, int] | None:
        try:
            status = self.path.stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size

    def _text(self) -> str:
        try:
            return self.path.read_text(encoding="utf-8-sig")
        except (FileNotFoundError, NotADirectoryError):
            return ""

    def _read(self) -> tuple[Config, dict[str, Provider], str]:
        try:
            retired = _migrate(settings := tomllib.loads(self._text()))
            config = msgspec.convert(settings, Config)
            policy_for(config.preset, config.folding)
        except UnicodeDecodeError:
            raise FoldchatError(f"{self.path} is not UTF-8 text. Save it as UTF-8.") from None
        except (OSError, ValueError) as error:
            raise FoldchatError(
                f"Cannot use {self.path}: {_explained(error)}. Correct it, or remove the file."
            ) from None
        said = [f"{self.path} holds retired settings: {'; '.join(retired)}."] * bool(retired)
        if config.allow_commands:
            from .workspace.gate.grammar import words_of

            if bad := [repr(each) for each in config.allow_commands if not words_of(each)]:
                example = "Give one command's first words, such as 'git status'."
                said.append(f"`allow_commands` ignores {', '.join(bad)}. {example}")
        return config, providers(config.providers), " ".join(said)


def _migrate(settings: dict[str, Any]) -> list[str]:
    """Takes out the retired settings, and says what became of each. The file stays as it is."""
    folding, said = settings.setdefault("folding", {}), list[str]()
    if not isinstance(folding, dict):
        return said
    if "notes" in settings:
        folding.setdefault("notes", settings.pop("notes"))
        said.append("`notes` is read as `[folding] notes` (move it there)")
    for table, retired in ((settings, {"embedding_model": ""}), (folding, RETIRED)):
        for name in [name for name in table if name in retired]:
            del table[name]
            instead = f"use `{retired[name]}`" if retired[name] else "remove it"
            said.append(f"`{name}` is dropped ({instead})")
    return said


def _update(table: Any, path: tuple[str, ...], values: dict[str, Any]) -> None:
    if not path:
        for name, value in values.items():
            if value is None:
                table.pop(name, None)
            else:
                table[name] = value
    elif path[0] in table:
        _update(table[path[0]], path[1:], values)
    else:
        # Filled first: tomlkit loses later changes to a table added among scattered siblings.
        fresh: dict[str, Any] = {}
        _update(fresh, path[1:], values)
        table[path[0]] = fresh


def _explained(error: Exception) -> str:
    import difflib

    text = str(error).replace("`$.", "`").rstrip(".")
    unknown = re.search(r"unknown field `(.*?)`", text)
    if not unknown:
        return text
    kinds = (Config, Policy, ModelSettings, McpServer)
    known = [name for kind in kinds for name in kind.__struct_fields__]
    near = difflib.get_close_matches(unknown[1].lower(), known, 1)
    if near == [unknown[1]]:
        return f"`{unknown[1]}` is in the wrong table"
    return f"there is no setting `{unknown[1]}`" + (f" (is `{near[0]}` meant?)" if near else "")
