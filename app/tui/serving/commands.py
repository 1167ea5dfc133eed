"""The commands of the proxy's screen: those of the chat that apply to an agent's, and its own."""

from typing import Protocol

from foldchat.widgets.controls.listing import Option
from foldchat.widgets.controls.spans import Spans
from foldchat.widgets.views.conversations import Conversations

from ...errors import FoldchatError
from ...proxy.agent_chat import AgentChat, Held
from ...proxy.relay import Relay
from ..commands import views
from ..commands.settings import ON_OR_OFF
from ..commands.table import COMMANDS, Command, Console, Group, command_tables, key_of
from ..dialogs import choose
from . import guide, overview
from .notices import Notices

_SHARED = """
    pin unpin close fold restore undo  focus rename move merge split digest  copy export
    inspect timeline stats find tasks sidebar menu palette help  preset theme quit
"""
_NOT_YET_SENT = "The agent's next call will add its new messages to this."
_HELD = "This request is held. Change it if you like; Enter sends it."


class Serving(Console, Protocol):
    relay: Relay
    chosen: AgentChat | None
    drawn_hold: Held | None  # of the chosen one, when it was last drawn
    conversations: Conversations
    notices: Notices

    def choose(self, chat: AgentChat | None) -> None:
        """With None, it shows how to connect an agent."""


_OWN: dict[str, Command] = {}
command = Group("Agents", _OWN)


@command("review", "Hold each request until you let it go, or stop", ON_OR_OFF)
async def review(ui: Serving, switch: str) -> str:
    ui.relay.is_reviewing = is_on = switch == "on" if switch else not ui.relay.is_reviewing
    ui.show()
    if is_on:
        return f"Review is on: each request waits until {key_of(ui, 'send')} sends it."
    return "Review is off: requests go on at once."


@command("send", "Let the held request go, or go to one that is held", key="ctrl+s")
async def send(ui: Serving) -> str | None:
    """It sends only what is on screen."""
    if ui.chosen and ui.chosen.held:
        if ui.chosen.held is not ui.drawn_hold:
            ui.show()
            return None
        ui.chosen.release()
        return "Sent."
    if not (waiting := overview.held(ui.relay.chats)):
        hint = "" if ui.relay.is_reviewing else " /review on holds each one."
        raise FoldchatError(f"No request is held.{hint}")
    ui.choose(waiting[0])
    return None


@command("refuse", "Send nothing, and answer the held request with an error")
async def refuse(ui: Serving) -> str:
    if not (ui.chosen and ui.chosen.held):
        raise FoldchatError("No request of this conversation is held.")
    ui.chosen.refuse()
    return "Not sent. The agent was told so."


@command("next", "Show the next conversation", key="ctrl+n")
async def next_(ui: Serving) -> None:
    if not (chats := overview.in_order(ui.relay.chats)):
        raise FoldchatError("No agent has called yet.")
    ui.choose(chats[(chats.index(ui.chosen) + 1) % len(chats) if ui.chosen in chats else 0])


@command("chats", "Move to the list of conversations, or back", key="ctrl+o")
async def chats(ui: Serving) -> None:
    listing = ui.conversations
    if not listing.display:
        raise FoldchatError("No agent has called yet.")
    listing.screen.set_focus(ui.composer if listing.has_focus else listing)


@command("notices", "List what was refused, mended or not folded, and what failed")
async def notices(ui: Serving) -> Spans | str:
    if not (found := list(ui.notices.all)):
        return "There are no notices."
    options = [Option(str(n), told.label, told.notice.text) for n, told in enumerate(found)]
    if not (number := await choose(ui.app, "Notices", options)):
        return ()
    told = found[int(number)]
    if told.chat in ui.relay.chats:
        ui.choose(told.chat)
    return told.spans


@command("connect", "Show how to connect an agent")
async def connect(ui: Serving) -> None:
    ui.choose(None)


async def _inspect(ui: Serving) -> None:
    if not (chat := ui.chosen):
        return
    seen, incoming = chat.held, chat.incoming
    warning, why = ("", _HELD) if seen else (_NOT_YET_SENT, None)
    screen = views.inspector(ui, lambda: chat.request(None), warning, why)
    if not (request := await ui.app.push_screen_wait(screen)):
        return
    if chat.held is not seen or chat.incoming is not incoming or not chat.is_current(request):
        raise FoldchatError("Not sent: the request changed while you read it. Look at it again.")
    chat.release()


async def _help(ui: Serving) -> None:
    from ..screens.help import Help

    keys = ui.app.settings.config.keys
    ui.app.push_screen(Help(keys, guide.HELP, command_tables(SERVING, keys)))


SERVING = _OWN | {name: COMMANDS[name] for name in _SHARED.split()}
SERVING |= {
    "undo": COMMANDS["undo"]._replace(
        help="Undo the last decision, or the one selected in the log"
    ),
    "export": COMMANDS["export"]._replace(group="Messages"),
    "inspect": COMMANDS["inspect"]._replace(run=_inspect),
    "help": COMMANDS["help"]._replace(run=_help),
    "quit": COMMANDS["quit"]._replace(group="Settings", help="Stop serving, and send nothing held"),
}
UNATTACHED = {name: SERVING[name] for name in (*_OWN, "palette", "help", "theme", "quit")}
