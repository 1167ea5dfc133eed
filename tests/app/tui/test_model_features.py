"""Setting how hard a model thinks, and going on after it refuses an image."""

from base64 import b64decode

from tests.support.core import configure, until
from tests.support.screen import running
from tests.support.server import status

PNG = b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


async def test_a_chats_level_of_thinking_outranks_the_configs(ready, home):
    configure(home, ready, 'think = "low"', 'free = true\ndialect = "gemini"')
    async with running() as ui:
        await ui.do("/think high")
        await ui.say("One")
        await ui.do("/think default")
        await ui.say("Two")
        ready.models.append("gemini-3.8-flash")
        await ui.do("/model test/gemini-3.8-flash")
        await until(lambda: "gemini" in ui.main.notice.text)
        await ui.do("/think off")
        await ui.sees("cannot stop thinking")
    sent = [request.json["extra_body"]["google"]["thinking_config"] for request in ready.requests]
    assert [each["thinking_level"] for each in sent] == ["high", "low"]


async def test_a_chat_goes_on_once_a_refused_image_is_closed(ready, tmp_path):
    (tmp_path / "shot.png").write_bytes(PNG)
    ready.queue(status(400, {"error": "this model does not support image input"}))
    async with running(folder=tmp_path) as ui:
        await ui.do("See @shot.png please")
        await ui.sees("/close", "m1.1")
        await until(lambda: not ui.main.sender.is_busy)
        assert ui.main.composer.text == ""
        await ui.do("/close m1.1")
        await ui.say("/retry")
        assert ui.chat.messages[-1].text == "ok"
    assert [b"image_url" in request.body for request in ready.requests] == [True, False]
