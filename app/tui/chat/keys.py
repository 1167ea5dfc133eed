"""The main screen's keys, and the names by which the config remaps any key of the app."""

from collections.abc import Iterator, Mapping, Sequence

from textual.binding import Binding, BindingType

from foldchat.widgets.controls.composer import Composer
from foldchat.widgets.controls.listing import Listing
from foldchat.widgets.transcript import Transcript
from foldchat.widgets.views.task_tree import TaskTree

from ..app import FoldchatApp
from ..commands.table import COMMANDS, Command

_FOOTER_LETTERS = ("pin", "close", "restore", "undo", "menu", "unpin", "copy")
_ONLY_SERVING = {"send", "next"}  # the proxy's screen is too slow to import for these
_FOOTER_KEYS = ("inspect", "palette", "tasks", "chats", "timeline", "find", "new", "quit", "help")


def bindings_for(commands: Mapping[str, Command], footer: Sequence[str]) -> Iterator[Binding]:
    """`footer` names the commands whose keys are shown, most needed first."""
    yield Binding("escape", "cancel", show=False, id="cancel")
    yield Binding("ctrl+c", "interrupt", show=False, id="interrupt")
    yield Binding("tab", "next_pane", show=False)
    yield Binding("pageup", "page(-1)", show=False, id="page_up")
    yield Binding("pagedown", "page(1)", show=False, id="page_down")
    for name in dict.fromkeys((*_FOOTER_LETTERS, *commands)):
        if letter := commands[name].letter:
            shown, id = name in _FOOTER_LETTERS, commands[name].letter_id
            yield Binding(letter, f"on_selected('{name}')", name.capitalize(), shown, id=id)
    for name in dict.fromkeys((*footer, *commands)):
        if key := commands[name].key:
            label = "Commands" if name == "palette" else name.capitalize()
            yield Binding(key, f"command('{name}')", label, name in footer, id=name)


CHAT_BINDINGS: list[BindingType] = [*bindings_for(COMMANDS, _FOOTER_KEYS)]
DEMO_BINDINGS: list[BindingType] = [
    Binding("f5", "play", show=False, id="demo.play"),
    Binding("f6", "step", show=False, id="demo.step"),
]


def binding_ids() -> set[str]:
    """The names that the config's [keys] table may use."""
    from ..dialogs import basic, picker
    from ..dialogs.approval import Approval
    from ..dialogs.chats import ChatPicker
    from ..screens import help, inspector, models, stats, timeline

    owners = (
        *(FoldchatApp, Composer, Listing, TaskTree, Transcript),
        *(basic.Dialog, basic.Prompt, basic.Question, picker.Picker, picker.Query),
        *(Approval, ChatPicker, help.Help, inspector.Inspector, models.Welcome),
        *(stats.StatsScreen, timeline.Timeline),
    )
    bindings = [*CHAT_BINDINGS, *DEMO_BINDINGS, *(b for owner in owners for b in owner.BINDINGS)]
    ids = {binding.id for binding in bindings if isinstance(binding, Binding) and binding.id}
    return ids | _ONLY_SERVING
