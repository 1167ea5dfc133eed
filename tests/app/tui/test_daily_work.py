import json

from foldchat.app.session.services import Services
from tests.support.core import configure, until
from tests.support.screen import running

TWO_BLOCKS = "First:\n```py\nif a:\n\tb()\n```\nThen:\n```sh\nls -l\n```"


async def test_copying_and_saving_are_exact(ready, tmp_path):
    async with running(folder=tmp_path) as ui:
        await ui.say("code please", ready, TWO_BLOCKS)
        await ui.enter("/copy")
        await until(lambda: ui.app.clipboard == TWO_BLOCKS)
        await ui.press("ctrl+y")
        await ui.opens("Picker")
        await ui.burst("down", "enter")
        await until(lambda: ui.app.clipboard == "ls -l")
        await ui.enter("/save m2 1 new/a b.py")
        await ui.sees("Saved 2 lines")
        await ui.enter("/save 2 new/a b.py")
        await ui.sees("This file exists")
        await ui.press("enter")
        assert (tmp_path / "new/a b.py").read_text() == "if a:\n\tb()\n"
        await ui.enter("/export all.json")
        await until((tmp_path / "all.json").exists)
        assert (
            json.loads((tmp_path / "all.json").read_text())["messages"][1]["content"] == TWO_BLOCKS
        )


async def test_find_opens_the_fold_that_hides_a_match(folded):
    async with running() as ui:
        await ui.press("ctrl+f")
        await ui.opens("Picker")
        await ui.enter("CANNOT hold 0.35")
        await ui.opens("ChatScreen")
        await ui.sees("cannot hold 0.35")
        assert not ui.chat.marks


async def test_a_fork_edits_an_earlier_message_and_leaves_the_original(folded):
    async with running() as ui:
        asked = ui.chat.message(11).text
        await ui.enter("/fork m11")
        await until(lambda: ui.main.composer.text == asked)
        await ui.say(" Briefly.")
        assert ui.chat.message(11).text == f"{asked} Briefly." and len(ui.chat.messages) == 12
    async with running() as ui:
        assert ui.chat.message(11).text == asked


async def test_the_picker_searches_opens_renames_and_deletes(folded):
    async with running("other") as ui:
        await ui.say("你好，请写一个排序函数")
        await ui.type("half a thought")
        await ui.press("ctrl+o")
        await ui.opens("ChatPicker")
        await ui.enter("DictReader")
        await until(lambda: ui.main.session.file.name == "work")
        assert ui.main.composer.text == ""
        await ui.enter("/chats 排序")
        await ui.opens("ChatPicker")
        await ui.press("f2")
        await ui.opens("Prompt")
        await ui.press("ctrl+u")
        await ui.enter("sorting")
        await ui.opens("ChatPicker")
        await ui.press("enter")
        await until(lambda: ui.main.composer.text == "half a thought")
        await ui.press("ctrl+o")
        await ui.opens("ChatPicker")
        await ui.press("end", "down", "down", "f8")
        await ui.sees("Delete this chat?")
        await ui.press("y")
        chats = ui.main.session.services.chats
        await until(lambda: [chat.name for chat in chats.listed()] == ["sorting"])


async def test_a_chat_that_is_open_elsewhere_is_refused(folded):
    held = Services.open().chats.open("work")
    async with running("other") as ui:
        await ui.enter("/chat work")
        await ui.sees("open in another foldchat")
        await ui.say("still here")
    held.close()


async def test_a_digest_from_another_chat_comes_only_on_request(folded):
    async with running("other") as ui:
        await ui.say("about the CSV reader")
        assert "sku" not in folded.requests[-1].body.decode()
        await ui.enter("/borrow DictReader")
        await ui.opens("Picker")
        await ui.do("")
        await ui.say("and now?")
        assert "sku, name, price" in folded.requests[-1].json["messages"][1]["content"]


async def test_model_preset_system_and_window_switch_in_mid_chat(folded, home):
    folded.models.append("second")
    async with running() as ui:
        await ui.enter("/model")
        await ui.sees("test/second")
        await ui.do("seco")
        await ui.do("/preset FULL")
        await ui.do("/system Answer in French.")
        await ui.enter("/window 64k")
        await ui.sees("64,000 tokens")
    async with running() as ui:
        await ui.say("next")
        body = folded.requests[-1].json
        assert body["model"] == "second" and len(body["messages"]) == 14
        assert body["messages"][0]["content"].startswith("Answer in French.")
        assert ui.main.session.model.window[0] == 64_000


async def test_the_config_is_read_again_and_remaps_keys(ready, home):
    async with running() as ui:
        configure(home, ready, 'theme = "foldchat-light"\n[keys]\ninspect = "f9"\nnope = "f4"')
        await ui.sees("nothing is called nope", "f9 Inspect")
        assert ui.app.theme == "foldchat-light"
        await ui.press("f9")
        await ui.opens("Inspector")
        await ui.press("escape")
        configure(home, ready, "windw = 5")
        await ui.sees("is `window` meant?")
        await ui.say("it goes on")


async def test_every_screen_holds_at_80_by_24_and_through_resizes(folded):
    async with running(size=(80, 24)) as ui:
        for line, name in [
            ("/help", "Help"),
            ("/inspect", "Inspector"),
            ("/timeline", "Timeline"),
            ("/stats", "StatsScreen"),
            ("/chats", "ChatPicker"),
            ("/setup", "Welcome"),
        ]:
            await ui.enter(line)
            await ui.opens(name)
            for size in ((9, 4), (200, 60), (80, 24)):
                await ui.pilot.resize_terminal(*size)
                assert len(ui.text.split("\n")) == size[1]
            assert "esc" in ui.text.lower()
            await ui.press("escape")
            await ui.opens("ChatScreen")
        await ui.sees("Tasks", "● t2", "Write a message", "128,000 window", "f1 Help")
        await ui.pilot.resize_terminal(100, 24)
        await ui.sees("full ~")


async def test_a_name_and_a_theme_are_kept_and_the_sidebar_hides(folded):
    async with running() as ui:
        await ui.type("/name 我的 chat\r/theme foldchat-light\r/sidebar\r")
        await until(lambda: "Fold log" not in ui.text)
    async with running("我的 chat") as ui:
        assert len(ui.chat.messages) == 12 and ui.app.theme == "foldchat-light"


async def test_a_chat_outlives_its_provider_and_is_not_sent_elsewhere(folded, home):
    configure(home, folded, f'[providers.old]\nbase_url = "{folded.url}"')
    async with running() as ui:
        await ui.do("/model old/small")
        (home / "config.toml").write_text(f'base_url = "{folded.url}"\nmodel = "large"')
        await ui.sees("no provider called 'old'")
    async with running() as ui:
        await ui.sees("old/small", "poetry show", "no provider called 'old'")
        await ui.enter("next")
        await until(lambda: ui.main.composer.text == "next" and not ui.main.sender.is_busy)
        assert not folded.requests and len(ui.chat.messages) == 12
        await ui.press("ctrl+u")
        await ui.enter("/model")
        await ui.opens("Picker")
        await ui.do("server/large")
        await ui.opens("ChatScreen")
        await ui.say("next")
    assert [request.json["model"] for request in folded.requests] == ["large"]


async def test_a_config_that_loses_its_model_does_not_stop_the_app(ready, home):
    async with running() as ui:
        (home / "config.toml").write_text("")
        await ui.sees("No model is chosen")
        await ui.enter("hello")
        await until(lambda: ui.main.composer.text == "hello" and not ui.main.sender.is_busy)
        assert ui.app.crash is None


async def test_a_model_that_the_server_does_not_list_is_taken_with_a_warning(ready):
    async with running() as ui:
        await ui.enter("/model test/test-modle")
        await ui.sees("test does not list test-modle; is test-model meant?")
        assert ui.main.session.model.name == "test/test-modle"
