"""Where each coding agent sends its requests, and how to turn them to the proxy for one run.

An agent sends its key with them. So only an address that is the upstream's is replaced, unless the
upstream is on the user's own network. The agent's settings are read, and never written.
"""

import json
import os
import re
import tomllib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from ..errors import FoldchatError
from ..providers import catalog
from .upstream import Upstream

_ANTHROPIC = "https://api.anthropic.com"
_CHATGPT = "https://chatgpt.com/backend-api"
_SERVICES = {name: each.base_url for name, each in catalog.providers({}).items()}
_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.S)
_LAST_COMMA = re.compile(r'("(?:\\.|[^"\\])*")|,(?=\s*[]}])')

Settings = dict[str, Any]


class Launch(NamedTuple):
    arguments: list[str]
    environment: dict[str, str]
    notice: str = ""


class Agent(ABC):
    name: str
    setting: str  # where its user sets a provider's address
    speaks_messages = True  # Anthropic's protocol
    addresses: dict[str, str]  # by the agent's name for each provider
    chosen: str  # the provider that it will start with, if that is known

    def __init__(self, arguments: list[str]) -> None:
        self.arguments = arguments
        self.read_settings()

    @abstractmethod
    def read_settings(self) -> None: ...

    @abstractmethod
    def launch(self, routes: dict[str, str]) -> Launch:
        """With a new address for each of these providers."""

    def through(self, upstreams: Mapping[str, Upstream]) -> Launch:
        """By the first proxy, of those at these URLs, that leads where the agent would go."""
        for find in (self._own_routes, self._local_routes):
            for url, upstream in upstreams.items():
                if routes := find(url, upstream):
                    arguments, environment, _ = self.launch(routes)
                    notice = (
                        f"Only {self.name}'s {' and '.join(routes)} models go through foldchat."
                    )
                    environment |= _past_web_proxies()
                    return Launch(arguments, environment, "" if self.chosen in routes else notice)
        own = _plain(self.addresses.get(self.chosen, ""))
        own = next((name for name, url in _SERVICES.items() if own and _leads(own, url)), own)
        raise FoldchatError(
            f"{self.name} is not set up for {' or '.join(u.name for u in upstreams.values())}, "
            f"where foldchat is serving. Run `foldchat serve --upstream {own or 'URL'}`, "
            f"or give {self.name} that provider's address and key ({self.setting})."
        )

    def _own_routes(self, url: str, upstream: Upstream) -> dict[str, str]:
        return {
            name: url + urlsplit(address).path.rstrip("/")
            for name, address in self.addresses.items()
            if _leads(address, upstream.provider.base_url) or _leads(address, url)
        }

    def _local_routes(self, url: str, upstream: Upstream) -> dict[str, str]:
        """A server of the user's own stands in for the provider that the agent would use."""
        if catalog.resolve(None, upstream.provider.base_url, {}).is_hosted:
            return {}
        # Servers of OpenAI's protocols often take Anthropic's too, but not the other way round.
        if upstream.provider.protocol == "anthropic" and not self.speaks_messages:
            return {}
        names = [self.chosen] if self.chosen else ["anthropic", "openai"]
        paths = {name: urlsplit(self.addresses.get(name, "/v1")).path for name in names}
        return {name: url + "/v1" * bool(path.strip("/")) for name, path in paths.items()}

    def option(self, *names: str) -> list[tuple[int, str]]:
        """Each value that the arguments give it, after the position where that ends."""
        found = []
        for position, argument in enumerate(self.arguments, 1):
            name, equals, value = argument.partition("=")
            if argument == "--":
                break
            if name in names and equals:
                found.append((position, value))
            elif name in names and position < len(self.arguments):
                found.append((position + 1, self.arguments[position]))
        return found

    def last(self, *names: str) -> str:
        return next((value for _, value in reversed(self.option(*names))), "")


class Claude(Agent):
    name, setting = "claude", "ANTHROPIC_BASE_URL"

    def read_settings(self) -> None:
        files = [_folder("CLAUDE_CONFIG_DIR", ".claude") / "settings.json"]
        files += _in_project(".claude/settings.json", ".claude/settings.local.json")
        given = self.last("--settings")
        given = given if given.lstrip().startswith("{") else _text(Path(given))
        saved = _table(_merged([*map(_file, files), _json(given)]), "env")
        self.is_saved, variables = self.setting in saved, os.environ | saved
        for cloud in ("BEDROCK", "VERTEX", "FOUNDRY"):
            if str(variables.get(name := f"CLAUDE_CODE_USE_{cloud}")).lower() in ("1", "true"):
                raise FoldchatError(f"With {name} set, claude cannot go through foldchat.")
        self.chosen = "anthropic"
        self.addresses = {self.chosen: str(variables.get(self.setting) or _ANTHROPIC)}

    def launch(self, routes: dict[str, str]) -> Launch:
        variables = {self.setting: routes[self.chosen]}
        if not self.is_saved:
            return Launch(self.arguments, variables)
        # Its settings files outrank the environment, and only one --settings outranks them.
        if self.option("--settings"):
            raise FoldchatError(
                f"claude's settings hold {self.setting}, which wrap cannot replace beside your "
                "--settings. Set it in the environment instead."
            )
        return Launch(["--settings", json.dumps({"env": variables}), *self.arguments], variables)


class Codex(Agent):
    name, setting, speaks_messages = "codex", "model_provider in its config.toml", False

    def read_settings(self) -> None:
        home = _folder("CODEX_HOME", ".codex")
        names = ["config.toml", f"{self.last('-p', '--profile')}.config.toml"]
        layers = [_file(Path("/etc/codex/config.toml")), *(_file(home / name) for name in names)]
        for _, text in self.option("-c", "--config"):
            key, _, value = text.partition("=")
            layers.append(_toml(text) or _toml(f"{key}={json.dumps(value)}"))
        settings = _merged(layers)
        self.chosen = str(settings.get("model_provider", "openai"))
        if "--oss" in self.arguments or self.chosen in ("ollama", "lmstudio"):
            raise FoldchatError(
                "codex's built-in local providers cannot go through foldchat. "
                "Give the server a [model_providers.NAME] table of its own in codex's config.toml."
            )
        address = _table(settings, "model_providers", self.chosen).get("base_url")
        if self.chosen == "openai":
            address = settings.get("openai_base_url")
        has_login = _file(home / "auth.json").get("tokens") and "CODEX_API_KEY" not in os.environ
        usual = f"{_CHATGPT}/codex" if has_login else _SERVICES["openai"]
        self.addresses = {self.chosen: str(address or usual)}

    def launch(self, routes: dict[str, str]) -> Launch:
        is_built_in = self.chosen == "openai"
        key = "openai_base_url" if is_built_in else f"model_providers.{self.chosen}.base_url"
        ours = ["-c", f"{key}={json.dumps(routes[self.chosen])}"]
        at = max(
            (end for end, text in self.option("-c", "--config") if "base_url" in text), default=0
        )
        return Launch([*self.arguments[:at], *ours, *self.arguments[at:]], {})  # the last one holds


class Opencode(Agent):
    name, setting = "opencode", "options.baseURL in opencode.json"

    def read_settings(self) -> None:
        names = ("opencode.json", "opencode.jsonc")
        home = _folder("XDG_CONFIG_HOME", ".config") / "opencode"
        files = [home / name for name in ("config.json", *names)]
        files.append(Path(os.environ.get("OPENCODE_CONFIG", "")))
        files += _in_project(*names, *(f".opencode/{name}" for name in names))
        files += [_folder("OPENCODE_CONFIG_DIR", ".opencode") / name for name in names]
        self.inline = _json(text := os.environ.get("OPENCODE_CONFIG_CONTENT", ""))
        if text.strip("{} \n") and not self.inline:
            raise FoldchatError("OPENCODE_CONFIG_CONTENT is not JSON, so wrap cannot add to it.")
        settings = _merged([*map(_file, files), self.inline])
        known = ("anthropic", "openai", "openrouter", "deepseek", "lmstudio")
        self.addresses = {name: _SERVICES[name] for name in known}
        for name in _table(settings, "provider"):
            provider = _table(settings, "provider", name)
            if address := _table(provider, "options").get("baseURL") or provider.get("api"):
                self.addresses[name] = re.sub(
                    r"\{env:(\w+)\}", lambda found: os.environ.get(found[1], ""), str(address)
                )
        self.chosen = str(self.last("-m", "--model") or settings.get("model", "")).split("/")[0]

    def launch(self, routes: dict[str, str]) -> Launch:
        ours = {"provider": {name: {"options": {"baseURL": url}} for name, url in routes.items()}}
        content = json.dumps(_merged([self.inline, ours]))
        return Launch(self.arguments, {"OPENCODE_CONFIG_CONTENT": content})


class Pi(Agent):
    name, setting = "pi", "baseUrl in its models.json"
    # These call no model, and are known only as the first argument.
    COMMANDS = ("install", "remove", "uninstall", "update", "list", "config", "auth", "mcp")

    def read_settings(self) -> None:
        home = _folder("PI_CODING_AGENT_DIR", ".pi/agent")
        home = Path(self.last("--agent-dir") or home).expanduser()
        self.addresses = {name: _SERVICES[name] for name in ("openai", "openrouter", "deepseek")}
        self.addresses["anthropic"] = _ANTHROPIC
        models = _file(home / "models.json")
        for name in _table(models, "providers"):
            if address := _table(models, "providers", name).get("baseUrl"):
                self.addresses[name] = str(address)
        settings = _merged([_file(home / "settings.json"), _file(Path(".pi/settings.json"))])
        named = self.last("--provider") or self.last("--model").rpartition("/")[0].split("/")[0]
        self.chosen = named or str(settings.get("defaultProvider", ""))

    def launch(self, routes: dict[str, str]) -> Launch:
        rest = self.arguments[max((end for end, _ in self.option("--agent-dir")), default=0) :]
        if {*self.arguments[:1], *rest[:1]} & {*self.COMMANDS}:
            return Launch(self.arguments, {})
        extension = str(Path(__file__).with_name("data") / "foldchat.js")
        return Launch(["-e", extension, *self.arguments], {"FOLDCHAT_ROUTES": json.dumps(routes)})


AGENTS: dict[str, type[Agent]] = {agent.name: agent for agent in (Claude, Codex, Opencode, Pi)}


def _leads(address: str, base: str) -> bool:
    """Whether an agent's address is on the server at `base`, and under its path."""
    own, theirs = (
        _plain(url).lower().replace("//localhost", "//127.0.0.1").removesuffix("/v1") + "/"
        for url in (address, base)
    )
    return bool(base) and own.startswith(theirs)


def _plain(address: str) -> str:
    """Without a password or a query, which may hold a key."""
    return re.sub(r"(?<=//)[^/]*@|[?#].*", "", address.strip()).rstrip("/")


def _past_web_proxies() -> dict[str, str]:
    """Some agents would send even a loopback request to HTTP_PROXY."""
    if not any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in os.environ):
        return {}
    given = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    hosts = given if given == "*" else ",".join(filter(None, [given, "127.0.0.1"]))
    return {"no_proxy": hosts, "NO_PROXY": hosts}


def _folder(variable: str, in_home: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / in_home).expanduser()


def _in_project(*names: str) -> list[Path]:
    """From the top of the repository down to this folder."""
    folders = [Path.cwd(), *Path.cwd().parents]
    top = next((n for n, folder in enumerate(folders) if os.path.exists(folder / ".git")), 0)
    return [folder / name for folder in folders[top::-1] for name in names]


# What cannot be read counts as empty: the agent is about to say what is wrong with it.
def _file(path: Path) -> Settings:
    return (_toml if path.suffix == ".toml" else _json)(_text(path))


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text("utf-8-sig", "replace")
    return ""


def _toml(text: str) -> Settings:
    with suppress(ValueError):
        return tomllib.loads(text)
    return {}


def _json(text: str) -> Settings:
    with suppress(ValueError):
        return _table(json.loads(_LAST_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text))))
    return {}


def _table(value: object, *keys: str) -> Settings:
    for key in keys:
        value = _table(value).get(key)
    return value if isinstance(value, dict) else {}


def _merged(layers: Iterable[Settings]) -> Settings:
    merged: Settings = {}
    for layer in layers:
        for key, value in layer.items():
            merged[key] = _merged([_table(merged, key), value]) if _table(value) else value
    return merged
