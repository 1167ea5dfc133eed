import msgspec
import pytest
from textual import events
from textual.app import App
from textual.binding import Binding
from textual.widgets import Button, Static

from foldchat.app.tui.commands.completion import complete
from foldchat.app.workspace.finding.file_index import FileIndex
from foldchat.widgets.controls.completions import Completion, CompletionMenu
from foldchat.widgets.controls.composer import Composer
from foldchat.widgets.plain.typed import Paste, Typed

COMMANDS = {"pin": "Pin [b]it", "undo": "Undo", "unpin": "Unpin"}
FREE_KEYS = [f"ctrl+{letter}" for letter in "qponfgrtlby"] + ["pageup", "pagedown", "escape"]
FREE_KEYS += [f"f{number}" for number in range(1, 10)]
LOG = "".join(f"line\t{number}\n" for number in range(240))


def ids(command, prefix):
    return [Completion(each) for each in ("m11", "m10", "m1") if each.startswith(prefix)]


class Host(App):
    ENABLE_COMMAND_PALETTE = False
    BINDINGS = [Binding(key, f"note('{key}')") for key in FREE_KEYS]
    CSS = "Static { height: 1fr; }"

    def __init__(self, folder):
        super().__init__()
        files = FileIndex(folder)
        files.update()
        self.composer = Composer(lambda before: complete(before, COMMANDS, ids, files))
        self.submitted, self.noted = [], []

    def compose(self):
        yield Static()
        yield self.composer
        yield Button()

    def on_composer_submitted(self, event):
        self.submitted.append(event.draft)

    def action_note(self, key):
        self.noted.append(key)

    async def keys(self, *keys):
        """As a terminal delivers a burst: all at once. A list holds the names of keys."""
        for part in keys:
            for key in part:
                self.post_message(events.Key(key, key if len(key) == 1 else None))
        await self.pilot.pause()
        await self.pilot.pause()

    async def paste(self, text):
        self.post_message(events.Paste(text))
        await self.pilot.pause()

    @property
    def menu(self):
        return self.query_one(CompletionMenu)


@pytest.fixture
def host(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/something.py").touch()
    return Host(tmp_path)


def running(test):
    """Textual needs the app and the test in one task, which a fixture cannot give."""

    async def wrapper(host):
        async with host.run_test() as host.pilot:
            await test(host, host.composer)

    return wrapper


@running
async def test_enter_submits_and_up_brings_the_text_back(app, composer):
    await app.pilot.press("enter", "a", "ctrl+j", "b", "shift+enter", "中", "enter")
    assert app.submitted == [Typed("a\nb\n中")]
    assert composer.text == ""
    await app.pilot.press("up")
    assert composer.text == "a\nb\n中"


@running
async def test_a_burst_keeps_its_order_and_what_follows_enter(app, composer):
    await app.keys("ab", ["backspace", "ctrl+j"], "c", ["enter"], "d", ["enter"], "next")
    assert app.submitted == [Typed("a\nc"), Typed("d")]
    assert composer.text == "next"


@running
async def test_a_short_paste_is_exact_and_never_submits(app, composer):
    await app.paste("\tif 中文:\r\t\t👩‍💻\r\n")
    assert composer.draft == Typed("\tif 中文:\n\t\t👩‍💻\n")
    assert app.submitted == []


@running
async def test_long_pastes_and_odd_line_breaks_become_items(app, composer):
    for text in (LOG.replace("\n", "\r"), "x" * 1501, "a\fb\u2028"):
        await app.paste(text)
    assert composer.draft.pastes == (
        Paste("[paste 1: 240 lines]", LOG),
        Paste("[paste 2: 1,501 characters]", "x" * 1501),
        Paste("[paste 3: 4 characters]", "a\fb\u2028"),
    )


@running
async def test_a_label_is_edited_as_one_and_undo_brings_its_text_back(app, composer):
    draft = Typed("a [paste 1: 240 lines]", (Paste("[paste 1: 240 lines]", LOG),))
    for keys in (["backspace"], ["ctrl+w"], ["left", "left", "delete"]):
        composer.draft = draft
        await app.keys(keys)
        assert composer.draft == Typed("a ")
        await app.keys(["ctrl+z"])
        assert composer.draft == draft
    composer.draft = draft
    await app.keys(["left", "left"], "xy")
    assert composer.draft == Typed(draft.text + "xy", draft.pastes)


@running
async def test_a_stored_draft_comes_back_and_new_pastes_get_new_labels(app, composer):
    await app.paste(LOG)
    stored = msgspec.json.encode(composer.draft)
    composer.draft = Typed()
    composer.draft = msgspec.json.decode(stored, type=Typed)
    await app.paste(LOG.upper())
    assert [paste.text for paste in composer.draft.pastes] == [LOG, LOG.upper()]


@running
async def test_escapes_are_kept_but_drawn_inert(app, composer):
    composer.draft = Typed("\x1b[2J")
    await app.paste("\x9b[b]\x07")
    assert composer.text == "\x1b[2J\x9b[b]\x07"
    assert composer.render_line(0).text.strip() == "␛[2J\ufffd[b]␇"


@running
async def test_up_and_down_walk_sent_messages_and_keep_the_draft(app, composer):
    composer.sent = ["one\ntwo", "/un"]
    await app.paste(LOG)
    draft, seen = composer.draft, []
    for key in ["up"] * 4 + ["down"] * 4:
        await app.keys([key])
        seen.append(composer.text)
    assert seen == ["/un", *["one\ntwo"] * 4, "/un", draft.text, draft.text]
    assert composer.draft == draft


@running
async def test_it_grows_to_ten_lines_and_shows_the_cursor(app, composer):
    for lines, height in [(1, 1), (4, 4), (30, 10), (1, 1)]:
        composer.draft = Typed("\n".join(map(str, range(lines))))
        await app.keys()
        assert composer.size.height == height
        assert composer.render_line(height - 1).text.strip() == str(lines - 1)


@running
async def test_enter_completes_only_what_is_half_typed_or_chosen(app, composer):
    for keys, text, sent in [
        (["/pin m1"], "/pin m1", True),
        (["/undo"], "/undo", True),
        (["/pin "], "/pin ", True),
        (["ask @src/some"], "ask @src/some", True),
        (["/und"], "/undo ", False),
        (["/pin m1", ["down"]], "/pin m11 ", False),
        (["ask @src/some", ["down"]], "ask @src/something.py ", False),
    ]:
        composer.draft, app.submitted = Typed(), []
        await app.keys(*keys, ["enter"])
        assert (composer.text, app.submitted) == (("", [Typed(text)]) if sent else (text, []))


@running
async def test_the_menu_floats_above_and_follows_keys_and_clicks(app, composer):
    region = composer.region
    await app.keys("/")
    assert (composer.region, app.focused) == (region, composer)
    assert app.menu.region.bottom == region.y
    assert "Pin [b]it" in app.menu.render_line(0).text
    await app.pilot.click(CompletionMenu, offset=(4, 3))
    assert (composer.text, app.focused) == ("/unpin ", composer)
    await app.keys(["up", "tab"], "@s", ["tab", "tab"])
    assert composer.text == "/unpin m1 @src/something.py "
    assert not app.menu.display


@running
async def test_escape_and_tab_pass_on_once_the_menu_is_closed(app, composer):
    await app.keys("/", ["escape"])
    assert (app.menu.display, app.noted) == (False, [])
    await app.keys(["escape", "tab"])
    assert app.noted == ["escape"]
    assert isinstance(app.focused, Button)


@running
async def test_moving_the_cursor_closes_the_menu(app, composer):
    await app.keys("/un", ["left", "enter"])
    assert app.submitted == [Typed("/un")]


@running
async def test_the_screen_keeps_its_keys(app, composer):
    await app.keys(FREE_KEYS)
    assert app.noted == FREE_KEYS


@running
async def test_keys_can_be_remapped(app, composer):
    app.set_keymap({"composer.submit": "ctrl+s", "composer.delete_left": "ctrl+h"})
    await app.keys("a", ["enter"], "bc", ["ctrl+h", "ctrl+s"])
    assert app.submitted == [Typed("a\nb")]
