"""What a start loads before its first paint. tests/benchmarks/speed.py has the times."""

import sys

import pytest

from foldchat.app.session.services import Services
from foldchat.app.session.session import Session
from foldchat.folding.log.events import Action, Message, Part
from tests.support.core import configure
from tests.support.terminal import Terminal

PROBE = """
import sys
from foldchat.app.main import main
from foldchat.app.tui.chat.screen import ChatScreen

async def probe(screen, warm_up=ChatScreen._warm_up):
    with open("modules", "w") as file:
        print(*sys.modules, file=file)
    await warm_up(screen)

ChatScreen._warm_up = probe
main()
"""
THEIRS = {"httpx", "tiktoken", "mcp", "pydantic", "h11", "markdown_it", "pygments.lexers.python"}
OURS = {
    *("app.proxy", "app.replay", "app.transfer", "app.providers.client", "app.turn.pipeline"),
    *("app.workspace.mcp", "app.workspace.tools", "app.workspace.attaching.files"),
    *("app.workspace.gate.gate", "app.tui.dialogs.basic", "app.tui.screens", "app.tui.serving"),
    *("folding.tagging", "folding.planning.planner", "folding.codecs"),
}


@pytest.mark.parametrize("flags", [["--chat", "work"], []])
def test_slow_modules_load_after_the_first_paint_and_early_keys_are_kept(
    home, server, tmp_path, flags
):
    configure(home, server)
    services = Services.open()
    session = Session(services, services.chats.open("work"))
    texts = {"user": "Write it.", "assistant": "**Finished**\n```python\nparse()\n```"}
    said = (Message(n, role, (Part(texts[role]),)) for n, role in enumerate(texts, 1))
    session.record(Action(tuple(said)))
    session.file.close()
    services.chats.database.close()

    with Terminal([sys.executable, "-P", "-c", PROBE, *flags], cwd=tmp_path) as terminal:
        terminal.expect("\x1b[?2004h")  # from here on the app reads the keys
        terminal.expect("ʘ", terminal.type("ʘ"))
        terminal.expect("on send")
    loaded = set((tmp_path / "modules").read_text().split())
    assert "foldchat.app.session" in loaded
    assert not loaded & (THEIRS | {f"foldchat.{name}" for name in OURS})
