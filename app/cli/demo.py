"""`foldchat demo`: watch folding, on a scripted chat or on one of your own."""

from pathlib import Path

import click

from foldchat.folding.budget import Limits
from foldchat.folding.log.chat import Chat
from foldchat.folding.log.events import Action, Configured

from ..errors import FoldchatError
from ..replay.demo import ScriptedClient, demo_session
from ..replay.history import as_replayed, cold_requests
from ..replay.runs import Replayer
from ..session.counter import ChildCounter
from ..session.services import Services
from ..session.session import Session
from ..transfer.importers import Recorded, read_chats
from ..transfer.importing import log_of
from ..tui.launch import need_terminal, run
from .options import flags, model_options
from .output import notice, progress

EXAMPLES = """\b
Examples:
  foldchat demo
  foldchat demo conversations.json --chat "upload retries"
"""


@click.command("demo", epilog=EXAMPLES)
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option("--chat", metavar="WORDS", help="Of several chats in FILE, the one with this title.")
@model_options
def command(file: Path | None, chat: str | None) -> None:
    """Watch folding in a two-minute story, or on a chat of yours.

    With FILE, it opens that chat's timeline. It needs no key and no network, and stores nothing.
    """
    recorded = _chosen(read_chats(file).chats, chat or "") if file else None
    need_terminal()
    services = Services.open(flags(), reading=True)
    if recorded is None:
        from ..tui.chat.demo import DemoScreen

        services.counter = ChildCounter()
        run(services, lambda: DemoScreen(services))
    else:
        from ..tui.screens.timeline import Timeline

        session = recorded_session(services, recorded)
        run(services, lambda: Timeline(session, alone=True))


def recorded_session(services: Services, recorded: Recorded) -> Session:
    services.flags.window = services.flags.window or Limits().window
    demo = demo_session(services, ScriptedClient(), services.folder)
    with progress("Replaying", recorded.characters) as step:
        if cold_requests(recorded):  # an import plans without the clock
            chat = Chat([Action((Configured("system", recorded.system or None),))])
            Replayer(recorded, demo.setup.limits).play(chat, demo.policy, step)
            log = chat.log
        else:
            log = log_of(recorded, as_replayed(demo.setup, Chat()), step)
    return Session.scratch(demo.services, log, "recorded", recorded.title)


def _chosen(chats: list[Recorded], words: str) -> Recorded:
    """The longest, since it has the most to fold."""
    fitting = [chat for chat in chats if words.casefold() in chat.title.casefold()]
    if not fitting:
        raise FoldchatError(f"No chat in that file has {words!r} in its title.")
    exact = [chat for chat in fitting if words and words.casefold() == chat.title.casefold()]
    fitting = exact or fitting
    chosen = max(fitting, key=lambda chat: len(chat.messages))
    if len(fitting) > 1:
        notice(f"Showing the longest of {len(fitting):,} chats. --chat WORDS chooses another.")
    return chosen
