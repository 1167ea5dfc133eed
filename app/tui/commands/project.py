"""Commands on what is kept for this project: its rules, and the commands that run unasked."""

from collections.abc import Iterator

from msgspec.structs import replace

from foldchat.folding.log.events import Action
from foldchat.folding.log.ids import Ref, rule_ref
from foldchat.folding.planning import manual
from foldchat.widgets.controls.completions import Completion
from foldchat.widgets.controls.listing import Option
from foldchat.widgets.controls.spans import Spans
from foldchat.widgets.plain.text import one_line, plural
from foldchat.widgets.views.labels import DOT

from ...errors import FoldchatError
from ...session.project import AGENTS, AGENTS_KEY, Kept, Project, keyed_rule, masked_warning
from ..dialogs import choose, confirm
from .context import Context
from .control import record
from .table import Choice, Group, Id, Parameter

command = Group("This project")

_USES = {"once": "in this chat only", "off": "new chats start without it"}
_OFFER: Spans = (
    (f"This project has an {AGENTS}. ", "soft"),
    ("/agents", "bold primary @agents"),
    (" starts this chat and its new ones with it.", "soft"),
)


def opening(ui: Context) -> Spans:
    """Gives a new chat the project's rules. Answers with what to tell the user."""
    ui.session.services.end_releases()
    created = f"Started a new chat, {ui.session.file.name!r}. "
    return (*([(created, "soft")] if ui.session.is_new else []), *_started(ui))


def _started(ui: Context) -> Spans:
    services, chat = ui.session.services, ui.session.chat
    if services.chats.database.path is None:  # the demo belongs to no project
        return ()
    project = Project(services)
    if warning := project.start(chat):
        return ((warning, "warning"),)
    if project.offer_agents():
        return _OFFER
    keys = {rule.key for rule in chat.rules.values()} if not chat.messages else set()
    count = sum(kept.key in keys for kept in project.kept)
    started = [AGENTS] * (AGENTS_KEY in keys) + [plural(count, "kept rule")] * bool(count)
    return ((f"This chat starts with {' and '.join(started)}.", "muted"),) if started else ()


@command(
    "agents",
    "Start this chat and new ones with AGENTS.md; or `once`, or `off`",
    Choice("HOW", is_optional=True, hints=lambda ui: _USES),
)
async def agents(ui: Context, how: str) -> Spans | str:
    project, chat = Project(ui.session.services), ui.session.chat
    old = next((rule for rule in chat.rules.values() if rule.key == AGENTS_KEY), None)
    if how == "off":
        project.answer(uses_agents=False)
        here = f" /close {rule_ref(old.id)} takes it out of this one." if old else ""
        return f"New chats here start without {AGENTS}.{here}"
    if not (text := project.agents_text(unasked=not how)):
        raise FoldchatError(f"This project has no {AGENTS}, or it is empty.")
    if not how:
        project.answer(uses_agents=True)
    if any(rule.text == text for rule in chat.rules.values()):
        said: Spans = ((f"{AGENTS} is a rule of this chat already", "soft"),)
    elif old:
        said = await record(ui, lambda: manual.edit_rule(chat, rule_ref(old.id), text))
    else:
        key = "" if how else AGENTS_KEY
        said = await record(ui, lambda: keyed_rule(chat, Kept("rule", text), key))
    if warning := masked_warning(text):
        said = (*said, DOT, (warning, "warning"))
    return said if how else (*said, DOT, ("new chats here start with it", "soft"))


@command("keep", "Start this project's new chats with a rule or a note", Id("RULE", kinds="r"))
async def keep(ui: Context, ref: Ref) -> str:
    project, rule = Project(ui.session.services), ui.session.chat.rules[ref.number]
    if rule.key == AGENTS_KEY:
        raise FoldchatError(f"{ref} is {AGENTS}. /agents keeps it, and follows the file.")
    project.keep(kept := Kept(rule.kind, rule.text))
    if not ui.session.chat.messages:  # it may yet be taken up as another project's new chat
        ui.session.record(Action((replace(rule, key=kept.key),)))
    return f"New chats in {project.root.name} start with {ref}. /unkeep ends that."


class _KeptRule(Parameter, frozen=True):
    """By its id in this chat, or by its number in the project's list if the chat lacks it."""

    def options(self, ui: Context, start: str) -> Iterator[Completion]:
        found = _kept(ui).items()
        return (Completion(name, k.text) for name, k in found if name.startswith(start.lower()))

    def checked(self, ui: Context, value: str) -> str:
        if value.lower() not in _kept(ui):
            raise FoldchatError(f"{value} is not kept for this project. /unkeep lists what is.")
        return value.lower()

    async def ask(self, ui: Context, title: str, given: list[str]) -> str | None:
        if not _kept(ui):
            raise FoldchatError("No rule is kept for this project. /keep RULE keeps one.")
        return await super().ask(ui, title, given)


def _kept(ui: Context) -> dict[str, Kept]:
    ids = {rule.text: rule_ref(rule.id) for rule in ui.session.chat.rules.values()}
    numbered = enumerate(Project(ui.session.services).kept, 1)
    return {ids.get(kept.text, str(number)): kept for number, kept in numbered}


@command("unkeep", "Start new chats without a rule that was kept", _KeptRule("RULE"))
async def unkeep(ui: Context, name: str) -> str:
    project = Project(ui.session.services)
    project.unkeep(_kept(ui)[name])
    here = f" /close {name} takes it out of this one." if Ref(name).kind else ""
    return f"New chats in {project.root.name} start without it.{here}"


@command("allowed", "List the commands that run unasked, and remove one")
async def allowed(ui: Context) -> str:
    from ...workspace.gate.grammar import words_of

    commands = ui.session.services.allowed_commands
    kept, configured = commands.kept(), commands.configured()
    places = [(prefix, "this project") for prefix in kept] + [
        (prefix, "your config" if words_of(prefix) else "your config; ignored: not plain words")
        for prefix in configured
    ]
    if not places:
        return "No command is always allowed here. At a command's question, p allows its kind."
    options = [
        Option(str(number), f"{one_line(prefix)} …", place)
        for number, (prefix, place) in enumerate(places)
    ]
    text = "These run unasked. Choose one to be asked about it again."
    if not (chosen := await choose(ui.app, "Allowed commands", options, text)):
        return ""
    prefix = places[int(chosen)][0]
    named = f"`{one_line(prefix)} …`"
    if prefix in configured:
        text = f"{named} is in your config, which holds for every project."
        if not await confirm(ui.app, "Remove it?", text, "remove it there"):
            return ""
        others = [each for each in commands.configured() if each != prefix]
        ui.session.services.settings.save(allow_commands=others)
    commands.remove(prefix)
    return f"{named} is removed from the allowed commands."
