"""What every chat in one run shares: the flags, the config, the store and the connections."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct, field

from foldchat.folding.log.events import Action

from .. import paths
from ..config import ConfigFile
from ..errors import FoldchatError
from ..providers.catalog import Provider, Target, resolve
from ..store.chats import Chats
from ..store.database import Database
from ..store.images import Images
from ..store.projects import ProjectNotes, project_root
from .counter import Counter
from .model import Model

if TYPE_CHECKING:
    from ..providers.client import Client
    from ..workspace.gate.allowed import Allowed
    from ..workspace.gate.gate import Gate
    from ..workspace.mcp.servers import Servers


class Flags(Struct):
    """From the command line. They outrank a chat's own settings, which outrank the config."""

    model: str | None = None
    base_url: str | None = None
    window: int | None = None
    preset: str | None = None
    tools: str | None = None


class Services(Struct, dict=True, eq=False):
    flags: Flags
    settings: ConfigFile
    chats: Chats
    counter: Counter = field(default_factory=Counter)
    folder: Path = field(default_factory=Path)
    allowed: set[tuple[Path, str]] = set()  # each "yes to all", by folder
    is_reading: bool = False  # no file is created
    servers: "Servers | None" = None  # once a chat with tools has needed them
    _gate: "Gate | None" = None
    _models: dict[tuple[str, str], Model] = {}

    def __post_init__(self) -> None:
        self.chats.plan = self._planned
        # A new chat has no title, and must not wait for the gate to load.
        self.chats.database.scrub = lambda text: text and self.gate.without_keys(text)

    @classmethod
    def open(cls, flags: Flags | None = None, *, reading: bool = False) -> "Services":
        """With `reading`, no file is created."""
        settings = ConfigFile(paths.config_file())
        chats = Chats(Database(paths.store_file(), reading=reading))
        return cls(flags or Flags(), settings, chats, is_reading=reading)

    @classmethod
    def scratch(cls, flags: Flags) -> "Services":
        """With the user's config, and an empty store in memory."""
        return cls(flags, ConfigFile(paths.config_file()), Chats(Database(None)))

    @cached_property
    def client(self) -> "Client":
        """Imported late: the first paint needs no connection."""
        from ..providers.client import Client

        return Client(hold_key=lambda key: self.gate.hold_key(key))

    @property
    def gate(self) -> "Gate":
        """Imported late: the first paint needs none."""
        if self._gate is None or self._gate.folder != self.folder:
            from ..workspace.gate.gate import Gate
            from ..workspace.gate.memory import Memory

            store = self.chats.database.path
            memory = Memory(store.parent if store else None, reading=self.is_reading)
            self._gate = Gate(
                self.folder, self._key_names, memory, self.allowed_commands, self._server_secrets
            )
        return self._gate

    @property
    def allowed_commands(self) -> "Allowed":
        from ..workspace.gate.allowed import Allowed

        folder = self.folder.resolve()
        return Allowed(lambda: self.settings.config.allow_commands, self.project, folder)

    @property
    def project(self) -> ProjectNotes:
        return ProjectNotes(self.chats.database, project_root(self.folder))

    def project_facts(self, stored: str) -> str:
        from .facts import project_facts

        return project_facts(self.folder, stored)

    def end_releases(self) -> None:
        """A secret is released to one chat, not to the next, which may go to another provider."""
        if self._gate:
            self._gate.end_releases()

    @property
    def images(self) -> Images:
        return Images(self.chats.database)

    @property
    def save_folder(self) -> Path:
        """Where a file that the user saves under a relative name goes."""
        return self.folder

    @property
    def has_model(self) -> bool:
        config, flags = self.settings.config, self.flags
        return bool(flags.model or flags.base_url or config.model or config.base_url)

    def chosen_chat(self, name: str | None, latest: bool) -> str | None:
        """The name that --chat or --continue means. None stands for a new chat."""
        if name is not None and latest:
            raise FoldchatError("Give --chat or --continue, not both.")
        if name is None:
            return self._latest_chat() if latest else None
        found = self.chats.meant(name)
        return found.name if found else name

    def model(self, name: str | None = None) -> Model:
        """The model of that name, or else the one that the flags or the config choose."""
        return self._model(self._target(name))

    def chat_model(self, stored: str | None) -> Model:
        """A chat outlives its provider: it still opens, and is never sent elsewhere unasked."""
        name = stored or self.settings.config.model or "no model"
        provider, _, bare = name.partition("/")
        try:
            if stored and provider != "server":
                target = resolve(stored, None, self.settings.providers)
            else:
                target = self._target(stored)
        except FoldchatError as error:
            problem = f"This chat's model cannot be used. {error} In the app, /model switches."
            target = Target(provider, Provider(), bare, problem)
        return self._model(target)

    async def describe(self, model: Model) -> None:
        """Comes before every call."""
        if model.target.problem:
            raise FoldchatError(model.target.problem)
        model.forget_stale()
        if not model.is_described:
            model.described(await self.client.describe(model.target))

    async def aclose(self) -> None:
        if self.servers:
            await self.servers.aclose()
        await self.client.aclose()
        self.counter.close()
        self.chats.database.close()

    def _latest_chat(self) -> str | None:
        """One that was only used in other projects is the last choice."""
        elsewhere = set(self.project.only_elsewhere("chat"))
        latest = min(self.chats.listed(), key=lambda c: str(c.id) in elsewhere, default=None)
        return latest.name if latest else None

    def _key_names(self) -> list[str]:
        named = (provider.key_env for provider in self.settings.providers.values())
        return ["FOLDCHAT_API_KEY", *filter(None, named)]

    def _server_secrets(self) -> list[str]:
        if not (servers := self.settings.config.mcp):
            return []
        from ..workspace.mcp.settings import secrets_of

        return [secret for server in servers.values() for secret in secrets_of(server)]

    def _planned(self, log: Sequence[Action]) -> list[Action]:
        from .recorded import planned, setup_for

        return planned(log, setup_for(self.settings.config, self.counter.count))

    def _model(self, target: Target) -> Model:
        config, key = self.settings.config, (target.provider.base_url, target.name)
        old = self._models.get(key)
        if old is None or old.config is not config:
            self._models[key] = new = Model(target, config, self.flags.window, self.chats.database)
            if old:  # a changed config does not make it forget the window that the server gave
                new.facts, new.is_described = old.facts, old.is_described and old.target == target
        return self._models[key]

    def _target(self, name: str | None) -> Target:
        """A name with no known provider in it means a model on the server URL, if there is one."""
        config, flags, known = self.settings.config, self.flags, self.settings.providers
        if name is None and flags.base_url:
            return resolve(flags.model, flags.base_url, known)
        name = flags.model if name is None else name
        if name is None:
            return resolve(config.model, config.base_url, known)
        if name.partition("/")[0].lower() in known:
            return resolve(name, None, known)
        server = flags.base_url or config.base_url
        return resolve(name.removeprefix("server/") if server else name, server, known)
