"""What a provider wants back with a reply is in the inspector, like all else that is sent."""

from tests.support.core import configure
from tests.support.screen import running
from tests.support.server import reply


async def test_the_inspector_shows_a_replys_sealed_reasoning(home, server):
    configure(home, server, provider='free = true\nprotocol = "responses"')
    server.queue(reply("Use csv.", reasoning="Hmm"))
    async with running() as ui:
        await ui.say("Read a file")
        await ui.type("And then?")
        await ui.press("ctrl+r")
        await ui.opens("Inspector")
        await ui.press("up")
        await ui.sees("kept for the provider", "only for test/test-model", "sealed")
