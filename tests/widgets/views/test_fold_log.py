from textual.app import App

from foldchat.folding.log.chat import Chat
from foldchat.folding.log.events import Action, Kept, Shortened
from foldchat.widgets.views.panes import FoldLog

WHY = "carrying the old text has now cost more than a cache miss does"


async def test_a_folds_reason_is_given_whole_at_any_width():
    stubs = (Shortened(2, 1, ()), Shortened(2, 2, ()), Kept(()))
    async with App().run_test(size=(28, 10)) as pilot:
        await pilot.app.mount(log := FoldLog())
        log.styles.height = 10
        log.show(Chat([Action(stubs, "batch", WHY)]))
        for width, lines in ((28, 4), (90, 2)):
            await pilot.resize_terminal(width, 10)
            await pilot.pause()
            shown = " ".join(log.render_line(y).text for y in range(10))
            assert " ".join(shown.split()) == f"shortened 2 parts {WHY}"
            assert len(log.keys) == lines
