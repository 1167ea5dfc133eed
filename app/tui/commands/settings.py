"""Commands that change a setting: of this chat, or in the config."""

import asyncio
from contextlib import suppress

from foldchat.folding.planning import manual
from foldchat.folding.policy import PRESET_HINTS
from foldchat.widgets.controls.listing import Option
from foldchat.widgets.controls.spans import Spans
from foldchat.widgets.plain.text import one_line
from foldchat.widgets.views.labels import DOT

from ...config import SMALLEST_WINDOW
from ...errors import FoldchatError
from ...providers.catalog import Target
from ..dialogs import choose
from .context import ChatContext, Context
from .control import record
from .table import Choice, Group, Parameter, Text

command = Group("Settings")

LISTING_SECONDS = 3
MODE_HINTS = {
    "auto": "as the preset decides",
    "full": "fold nothing",
    "compact": "fold, and recall nothing",
    "retrieve": "fold, and recall what is needed",
}
NOTES_HINTS = {
    "on": "the model files each exchange, and notes its result",
    "off": "tasks are guessed, and digests are picked sentences",
}
TOOLS_HINTS = {
    "off": "plain chat: the model sees only what you send",
    "read": "it lists, reads and searches this folder's files",
    "edit": "it also edits files and runs commands, once you agree",
}
THINK_HINTS = {
    "off": "answer at once",
    "low": "think briefly",
    "medium": "think a while",
    "high": "think hard: slower, and more tokens",
    "default": "as the config or the provider decides",
}
SYSTEM_PROMPT = Text("TEXT", initial=lambda ui: ui.session.system)
LEVEL = Choice("LEVEL", is_optional=True, hints=lambda ui: TOOLS_HINTS)
ON_OR_OFF = Choice("SWITCH", is_optional=True, hints=lambda ui: {"on": "", "off": ""})


@command("model", "Switch this chat's model", Parameter("NAME", is_optional=True))
async def model(ui: ChatContext, name: str) -> Spans:
    from ..screens.models import pick_model

    services = ui.session.services
    target = services.model(name).target if name else ui.session.model.target
    if target.problem:  # its provider is gone, so the default's models are offered
        target = services.chat_model(None).target
    while not name or name.lower().rstrip("/") in services.settings.providers:
        name = await pick_model(ui.app, services, target, others=not name) or ""
        if not name:
            return ()
        target = services.model(name).target
    said = await _use_model(ui, target.name)
    warning = await _unlisted(ui, target)
    return (*said, DOT, (warning, "warning")) if warning else said


@command("tools", "Choose what the model may do in this folder", LEVEL)
async def tools(ui: ChatContext, level: str) -> Spans | str:
    now = ui.session.tools
    if not level:
        options = [
            Option(name, name, hint, "now" * (name == now)) for name, hint in TOOLS_HINTS.items()
        ]
        text = "Tools stand first in the prompt, so a change misses the cache once."
        if ui.session.allowed:
            text += " Choose any level to be asked again before each edit and command."
        level = await choose(ui.app, "Tools", options, text) or ""
    if not level:
        return ()
    asks_again = " You will be asked before each edit and command." * bool(ui.session.allowed)
    ui.session.services.allowed.clear()
    if level == now:
        ui.show()
        return f"Tools stay at {now}.{asks_again}"
    said = await _set(ui, "tools", level)
    ui.prepare_model()  # and the MCP servers
    return (*said, DOT, (TOOLS_HINTS[level], "muted"))


@command("preset", "Switch how this chat folds", Choice("NAME", hints=lambda ui: PRESET_HINTS))
async def preset(ui: Context, name: str) -> Spans:
    return await _set(ui, "preset", name)


@command("mode", "Force a mode of folding", Choice("NAME", hints=lambda ui: MODE_HINTS))
async def mode(ui: Context, name: str) -> Spans:
    return await _set(ui, "mode", None if name == "auto" else name)


@command("think", "Set how hard the model thinks", Choice("LEVEL", hints=lambda ui: THINK_HINTS))
async def think(ui: Context, level: str) -> Spans:
    said = await _set(ui, "think", None if level == "default" else level)
    caveat = ui.session.model.thinking(ui.session.think).caveat
    return (*said, DOT, (caveat, "muted")) if caveat else said


@command("notes", "Ask for hidden lines, or stop", Choice("SWITCH", hints=lambda ui: NOTES_HINTS))
async def notes(ui: Context, switch: str) -> Spans:
    if switch == "on":
        ui.session.model.noted(True)  # forgives the replies that had none
        ui.session.model.save()
    return await _set(ui, "notes", switch)


@command("system", "Set this chat's system prompt, or `none`, or `default`", SYSTEM_PROMPT)
async def system(ui: Context, text: str) -> Spans:
    return await _set(ui, "system", {"none": "", "default": None}.get(text.lower(), text))


@command("review", "Inspect every request before it is sent", ON_OR_OFF)
async def review(ui: Context, switch: str) -> str:
    settings = ui.session.services.settings
    is_on = switch == "on" if switch else not settings.config.review
    settings.save(review=is_on)
    ui.show()
    return "Review is on: you see each request first." if is_on else "Review is off."


@command("window", "Tell this model's context window, in tokens", Text("TOKENS"))
async def window(ui: Context, size: str) -> str:
    digits = size.lower().replace(",", "").replace("_", "").replace("k", "000")
    if not (digits.isdecimal() and len(digits) < 10 and int(digits) >= SMALLEST_WINDOW):
        raise FoldchatError(f"Give a number of tokens from {SMALLEST_WINDOW} up, such as 32768.")
    session = ui.session
    session.services.flags.window = None
    session.services.settings.save("models", session.model.name, window=int(digits))
    session.model.forget_refusals()
    session.model.save()
    ui.show()
    return f"The window of {session.model.name} is {int(digits):,} tokens."


def _themes(ui: Context) -> dict[str, str]:
    themes = ui.app.available_themes
    return {name: "dark" if themes[name].dark else "light" for name in ui.app.themes()}


@command("theme", "Choose the colours", Choice("NAME", hints=_themes))
async def theme(ui: Context, name: str) -> None:
    ui.app.theme = name
    ui.session.services.settings.save(theme=name)


@command("setup", "Choose the provider and model for new chats")
async def setup(ui: ChatContext) -> str | None:
    from ..screens.models import Welcome

    services = ui.session.services
    if not await ui.app.push_screen_wait(Welcome(services)):
        return None
    services.flags.model = services.flags.base_url = None
    await _use_model(ui, None)
    return f"This chat and new ones use {ui.session.model.name}."


async def _unlisted(ui: Context, target: Target) -> str:
    """Only a warning, since a server may serve more than it lists."""
    import difflib

    offered: list[str] = []
    with suppress(TimeoutError):
        async with asyncio.timeout(LISTING_SECONDS):
            offered = await ui.session.services.client.instead_of(target)
    if not offered:
        return ""
    near = difflib.get_close_matches(target.model, offered, 1)
    hint = f"is {near[0]} meant?" if near else "/model shows what it does"
    return one_line(f"{target.provider_name} does not list {target.model}; {hint}")


async def _use_model(ui: ChatContext, name: str | None) -> Spans:
    said = await _set(ui, "model", name)
    ui.prepare_model()
    return said


async def _set(ui: Context, name: str, value: str | None) -> Spans:
    return await record(ui, lambda: manual.configure(name, value))
