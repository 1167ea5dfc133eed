"""Choosing a model, at the first run or later. Nothing is contacted until it is chosen."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.util import find_spec
from typing import Any

from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.screen import Screen

from foldchat.widgets.controls.bars import KeyBar
from foldchat.widgets.controls.listing import Option, Options
from foldchat.widgets.controls.spans import Paragraph

from ...errors import FoldchatError
from ...providers.catalog import LOCAL_MODELS, Target, resolve, with_keys
from ...session.services import Services
from ..dialogs import choose, write
from ..dialogs.picker import Picker, Search, matching

URL_HELP = (
    "Any OpenAI-compatible server, such as http://localhost:8080/v1. "
    "If it needs a key, set FOLDCHAT_API_KEY before you start foldchat."
)
_BARE_ADDRESS = re.compile(r"(localhost|[0-9.]+):[0-9]+(/\S*)?")
NO_EXTRA = 'The built-in model is not installed. In the checkout, run: pip install ".[local]"'

Opener = Callable[[], Screen[Any]]


class Welcome(Screen[bool]):
    """Saves the choice. Then it opens `then()`, or if there is none, closes itself."""

    AUTO_FOCUS = "Options"
    DEFAULT_CSS = """
    Welcome { align: center middle; }
    Welcome > Vertical { width: 78; max-width: 100%; height: auto; padding: 1 2; }
    Welcome Options { margin: 1 0; max-height: 40vh; }
    Welcome > KeyBar { dock: bottom; }
    """
    BINDINGS = [Binding("escape", "dismiss(False)", "Back", id="welcome.back")]

    def __init__(
        self, services: Services, then: Opener | None = None, demo: Opener | None = None
    ) -> None:
        super().__init__()
        self._services, self._then, self._demo = services, then, demo
        self._options = Options()
        self._note = Paragraph(("Your choice is saved, and /setup changes it. ", "muted"))

    def compose(self) -> ComposeResult:
        about = Paragraph(
            ("foldchat\n", "bold primary"),
            ("A chat that folds finished tasks, and shows exactly what is sent.\n\n", "soft"),
            ("Where should replies come from?", "bold"),
        )
        yield from (Vertical(about, self._options, self._note), KeyBar())

    def on_mount(self) -> None:
        self._options.show(list(self._offered()))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "dismiss" or self._then is None

    def on_listing_opened(self) -> None:
        if (option := self._options.chosen) and self.is_active:
            self.run_worker(self._set_up(option.value), exclusive=True)

    def _offered(self) -> Iterator[Option]:
        providers = self._services.settings.providers
        for name in with_keys(providers):
            yield Option(name, name, f"{providers[name].key_env} is set")
        yield Option("/url", "A server URL", "anything that speaks the OpenAI protocol")
        yield Option("/provider", "Another provider", "Ollama, LM Studio, llama.cpp, vLLM, hosted")
        yield Option("/local", "The built-in model", "no key and no server; one download")
        if self._demo:
            yield Option("/demo", "The demo", "watch a scripted chat fold; needs nothing")

    async def _set_up(self, choice: str) -> None:
        if choice == "/demo" and self._demo:
            self.app.push_screen(self._demo())
            return
        try:
            chosen = await (self._server() if choice == "/url" else self._provider(choice))
            if chosen:
                self._services.settings.save(model=chosen[0], base_url=chosen[1])
                if self._then:
                    self.app.push_screen(self._then())
                else:
                    self.dismiss(True)
        except FoldchatError as error:
            self._note.show((str(error), "error"))

    async def _server(self) -> tuple[str, str] | None:
        url, text = "", URL_HELP
        while url := await write(self.app, "The server's URL", url, text) or "":
            if _BARE_ADDRESS.fullmatch(url.strip()):
                url = f"http://{url.strip()}" + ("" if "/" in url else "/v1")
            try:
                target = resolve("", url, {})
            except FoldchatError as error:
                text = str(error)
                continue
            if name := await pick_model(self.app, self._services, target, others=False):
                return name.removeprefix("server/"), target.provider.base_url
        return None

    async def _provider(self, name: str) -> tuple[str, None] | None:
        providers = self._services.settings.providers
        if name == "/local":
            if not find_spec("mistralrs"):
                raise FoldchatError(NO_EXTRA)
            options = [Option(each, each.rpartition("/")[2], hint) for each, hint in LOCAL_MODELS]
            model = await choose(self.app, "The built-in model", options)
            return (model, None) if model else None
        if name == "/provider":
            options = [
                Option(each, each, f"needs {p.key_env}" if p.key_env else p.base_url)
                for each, p in providers.items()
                if p.protocol != "local"
            ]
            name = await choose(self.app, "Provider", options) or ""
        if not name:
            return None
        target, provider = resolve(name, None, providers), providers[name]
        needs_key = provider.key_env and not (provider.key_command or provider.key_optional)
        if needs_key and name not in with_keys(providers):
            raise FoldchatError(f"Set {provider.key_env} to your key, then start foldchat again.")
        model = await pick_model(self.app, self._services, target, others=False)
        return (model, None) if model else None


async def pick_model(
    app: App[Any], services: Services, target: Target, *, others: bool
) -> str | None:
    """Answers PROVIDER/MODEL. Only the target's own server is asked for its list."""
    prefix = f"{target.provider_name}/"
    rest = list(_other_providers(services, target)) if others else []

    def search_in(names: Sequence[str]) -> Search:
        hints = dict(LOCAL_MODELS)
        ours = dict.fromkeys(prefix + name for name in (target.model, *names) if name)
        options = [Option(name, name, hints.get(name, "")) for name in ours] + rest

        def search(query: str) -> Iterable[Option]:
            yield from matching(options)(query)
            name = query.strip()
            if name.partition("/")[0].lower() not in services.settings.providers:
                name = prefix + name.removeprefix(prefix)
            if query.strip() and name not in ours:
                yield Option(name, name, "as you typed it")

        return search

    async def offered() -> Search:
        return search_in(await services.client.models(target))

    prompt = "Type to filter, or any model's name"
    return await app.push_screen_wait(Picker("Model", search_in(()), prompt=prompt, more=offered))


def _other_providers(services: Services, target: Target) -> Iterable[Option]:
    providers = services.settings.providers
    keyed = with_keys(providers)
    for name, provider in providers.items():
        if name != target.provider_name and (name in keyed or not provider.key_env):
            yield Option(name, f"{name}/…", provider.base_url or "the built-in model")
