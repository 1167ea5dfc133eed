"""Commands that show something, and change nothing."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from foldchat.folding.log.events import Part
from foldchat.folding.log.ids import NO_REF, Ref, message_ref
from foldchat.widgets.controls.listing import Option
from foldchat.widgets.controls.spans import Spans
from foldchat.widgets.plain.steps import call_text
from foldchat.widgets.views.labels import SPEAKERS, describe

from ...session.session import Request
from ..dialogs import choose
from .context import Context
from .table import (
    ARRIVING,
    ERRORS,
    SYNONYMS,
    Console,
    Group,
    Id,
    Text,
    command_tables,
    key_of,
    perform,
    usage_of,
)

if TYPE_CHECKING:
    from ..screens.inspector import Inspector

command = Group("Views")
_ANY_ID = Id("ID", kinds="mtr", takes_arriving=True)
_IN_DRAFT = "That is part of your draft, which is not in the chat yet. Go back to change it."


@command("inspect", "Show the next request, and past ones", letter="i", key="ctrl+r")
async def inspect(ui: Console) -> None:
    from ...turn import drafting
    from ...workspace.attaching.syntax import is_only_commands

    await ui.counts_ready.wait()
    session, typed = ui.session, ui.composer.draft
    await session.services.describe(session.model)
    await session.disk.look(session.chat)
    failed = await session.start_servers()
    draft, warnings = None, [failed] if failed else []
    if is_only_commands(typed.text):
        warnings.append("A command alone calls no model. Its output goes with your next message.")
    elif typed.text.strip() and usage_of(ui, typed.text) is None:
        drafted = await drafting.preview(session.services, typed)
        draft = await drafting.searched(session.chat, drafted.draft)
        if drafted.commands:
            warnings.append("Commands run only on send. With /review on, you see their output.")
    if ui.is_active:
        ui.app.push_screen(inspector(ui, lambda: session.request(draft), " ".join(warnings)))


def inspector(
    ui: Console, planner: Callable[[], Request], warning: str = "", review: str | None = None
) -> "Inspector":
    """The inspector for the open chat, in which the keys run commands."""
    from ..screens.inspector import Inspector, chat_pages

    async def act(name: str, ref: Ref) -> Spans:
        if name == "undo":
            ref = NO_REF
        elif not ref.kind:
            return (("Choose a message, an attachment, a digest or a rule.", "warning"),)
        elif ref.kind == "m" and ref.number > len(ui.session.chat.messages):
            return ((_IN_DRAFT, "warning"),)
        try:
            ui.inspected = planner()
            return await perform(ui, name, ref)
        except ERRORS as error:
            return ((str(error), "error"),)
        finally:
            ui.inspected = None

    return Inspector(*chat_pages(ui.session, planner, ui.gauge, warning), act=act, review=review)


@command("timeline", "Step through the requests, and compare presets", key="ctrl+l")
async def timeline(ui: Context) -> None:
    from ..screens.timeline import Timeline

    await ui.counts_ready.wait()
    ui.app.push_screen(Timeline(ui.session))


@command("stats", "Tokens, cost and cache, for each call and in all")
async def stats(ui: Context) -> None:
    from ...usage.statistics import Activity
    from ..screens.stats import StatsScreen

    file, chat = ui.session.file, ui.session.chat
    ui.app.push_screen(StatsScreen(file.title or file.name, Activity.of(chat)))


@command("find", "Find in this chat, folded text too", Text("TEXT", is_optional=True), key="ctrl+f")
async def find(ui: Context, query: str) -> None:
    def search(text: str) -> Iterator[Option]:
        ui.last_query, wanted = text.strip(), text.strip().lower()
        for message in reversed(ui.session.chat.messages) if wanted else ():
            if not any(wanted in _searched(part).lower() for part in message.parts):
                continue  # taking the hidden lines off every reply would be slow
            for index, part in enumerate(message.as_shown().parts):
                if (at := (found := _searched(part)).lower().find(wanted)) >= 0:
                    ref = message_ref(message.id, index)
                    snippet = ("…" if at > 20 else "") + found[max(0, at - 20) : at + 120]
                    whose = "step" if part.call else SPEAKERS[message.role][0]
                    yield Option(ref, f"{ref} {whose}", snippet)

    from ..dialogs.picker import Picker

    picker = Picker("Find", search, query=query or ui.last_query, prompt="Text to find")
    if ref := await ui.app.push_screen_wait(picker):
        ui.panes.reveal(ref, ui.last_query)


def _searched(part: Part) -> str:
    if not part.call:
        return part.text
    return "\n".join((part.summary, call_text(part.call), part.text, part.diff))


@command("tasks", "Move to the task tree, or back", key="ctrl+t")
async def tasks(ui: Context) -> None:
    ui.panes.show_side()
    screen, tree = ui.panes.screen, ui.panes.tasks
    screen.set_focus(ui.composer if screen.focused is tree else tree)


@command("sidebar", "Hide or show the tree and the log", key="ctrl+b")
async def sidebar(ui: Context) -> None:
    ui.panes.toggle_side()
    ui.panes.screen.set_focus(ui.composer)


@command("menu", "All that can be done with it", _ANY_ID, letter="space")
async def menu(ui: Console, ref: Ref) -> Spans:
    options = [
        Option(c.name, c.name.capitalize(), c.help, c.letter)
        for c in ui.commands.values()
        if ref.kind in c.id_kinds and c.name != "menu" and (ref != ui.arriving or c.takes_arriving)
    ]
    about = ARRIVING if ref == ui.arriving else describe(ui.session.chat, ref)
    name = await choose(ui.app, f"{ref} {about[:60]}", options)
    return await perform(ui, name, ui.commands[name].argument_for(ui, ref)) if name else ()


@command("palette", "Search all commands", key="ctrl+p")
async def palette(ui: Console) -> Spans:
    selected = Ref(ui.panes.selected)
    also = {name: f"/{synonym}" for synonym, name in SYNONYMS.items()}
    options = [
        Option(
            c.name, f"/{c.name}", c.help, key_of(ui, c.name) if c.key else "", also.get(c.name, "")
        )
        for c in ui.commands.values()
        if c.name != "palette"
    ]
    if not (name := await choose(ui.app, "Commands", options)):
        return ()
    return await perform(ui, name, ui.commands[name].argument_for(ui, selected))


@command("help", "List the keys and commands", letter="question_mark", key="f1")
async def help(ui: Console) -> None:
    from ..screens.help import WRITING, Help

    keys = ui.app.settings.config.keys
    ui.app.push_screen(Help(keys, WRITING, command_tables(ui.commands, keys)))
