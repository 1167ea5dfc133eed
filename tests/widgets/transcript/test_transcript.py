"""The transcript in an app, driven by keys and the mouse."""

import random
from contextlib import asynccontextmanager

import pytest
from textual import events
from textual.app import App
from textual.theme import BUILTIN_THEMES

from foldchat.widgets.themes import DARK, LIGHT
from foldchat.widgets.transcript import Row, Transcript
from foldchat.widgets.transcript.layout import lay_out


class Host(App):
    def __init__(self, follow):
        super().__init__()
        self.view = Transcript(follow=follow)
        self.opened, self.copied = [], []

    def compose(self):
        yield self.view

    def on_transcript_row_opened(self, message):
        self.opened.append(message.key)

    def on_transcript_copied(self, message):
        self.copied.append(message.text)

    def strips(self):
        return self.view.render_lines(self.view.outer_size.region)

    def lines(self):
        """The text on screen, without the gutter and the scrollbar."""
        return [strip.text[2:-1].rstrip() for strip in self.strips()]

    def style_of(self, text):
        return next(part.style for strip in self.strips() for part in strip if text in part.text)


@asynccontextmanager
async def showing(rows, follow=True, size=(40, 10)):
    app = Host(follow)
    app.view.set_rows(rows)
    async with app.run_test(size=size) as pilot:
        await pilot.pause()
        yield app, app.view, pilot


def message(number, body=None, kind="assistant"):
    return Row(f"m{number}", kind, ((f"m{number}", "bold"),), body or f"text {number}")


def chat(count):
    return [message(number) for number in range(count)]


def numbered(count):
    return "\n".join(f"line {number}" for number in range(count))


async def until(pilot, condition):
    for _ in range(200):
        if condition():
            return
        await pilot.pause(0.02)
    pytest.fail(f"still showing {pilot.app.lines()}")


async def drag(pilot, start, end):
    await pilot.mouse_down(offset=start)
    await pilot.hover(offset=end)
    await pilot.mouse_up(offset=end)
    await pilot.pause()


async def test_a_long_chat_opens_at_its_end_and_lays_out_only_that():
    lay_out.cache_clear()
    async with showing(chat(20_000)) as (app, _, _):
        assert app.lines()[-3:] == ["m19999", "text 19999", ""]
        assert lay_out.cache_info().misses < 10


@pytest.mark.parametrize(
    "body", ["word " * 200_000, "Some *text*.\n\n```py\nx\n```\n" * 40_000], ids=["line", "blocks"]
)
async def test_a_huge_message_lays_out_only_its_visible_blocks(body):
    lay_out.cache_clear()
    async with showing([message(1, body + "END")]) as (app, _, _):
        assert app.lines()[-2].endswith("END")
        assert lay_out.cache_info().misses < 10


async def test_keys_and_the_wheel_scroll():
    async with showing([message(1, numbered(100))], follow=False) as (app, view, pilot):
        steps = {"down": "line 0", "pagedown": "line 8", "up": "line 7", "end": "line 91"}
        for key, top in {**steps, "pageup": "line 83", "home": "m1"}.items():
            await pilot.press(key)
            assert app.lines()[0] == top
        view.post_message(events.MouseScrollDown(view, 5, 5, 0, 0, 0, False, False, False))
        await pilot.pause()
        assert app.lines()[0] == "line 1"


async def test_the_cursor_moves_by_row_stays_in_view_and_opens():
    async with showing(chat(50)) as (app, view, pilot):
        await pilot.press(*"kkkkkkkj", "enter")
        assert (view.cursor, app.opened) == ("m44", ["m44"])
        assert [strip.text[:5] for strip in app.strips() if "▌" in strip.text] == ["▌ m44", "▌ tex"]
        app.set_focus(None)
        await pilot.pause()
        assert not any("▌" in strip.text for strip in app.strips())


async def test_keys_can_be_remapped():
    async with showing(chat(5), follow=False) as (app, view, pilot):
        app.set_keymap({"transcript.next": "n"})
        await pilot.press("n", "n", "j")
        assert view.cursor == "m1"


async def test_streaming_follows_only_at_the_end():
    async with showing(chat(5)) as (app, view, pilot):
        view.set_tail(message(5, numbered(30)))
        await until(pilot, lambda: "line 29" in app.lines())
        await pilot.press("up")
        before = app.lines()
        view.set_tail(message(5, numbered(60)))
        await pilot.pause(0.15)
        assert app.lines() == before
        await pilot.press("end")
        view.set_tail(message(5, numbered(90)))
        await until(pilot, lambda: "line 89" in app.lines())


@pytest.mark.parametrize("clear_first", [True, False])
async def test_finishing_a_reply_does_not_move_the_view(clear_first):
    reply = message(5, numbered(60))
    async with showing(chat(5)) as (app, view, pilot):
        view.set_tail(reply)
        await until(pilot, lambda: "line 59" in app.lines())
        view.action_page(-1)
        before = app.lines()
        if clear_first:
            view.set_tail(None)
        view.set_rows([*chat(5), reply])
        view.set_tail(None)
        await pilot.pause(0.15)
        assert app.lines() == before


async def test_new_rows_keep_the_anchor_or_fall_back_to_the_row_above():
    rows = chat(50)
    async with showing(rows) as (app, view, _):
        view.jump_to("m20")
        view.set_rows(rows[10:])
        assert app.lines()[0] == "m20"
        view.set_rows(rows[:15] + rows[25:])
        assert (app.lines()[0], view.cursor) == ("m14", None)


async def test_a_task_opened_at_the_end_unfolds_in_place():
    task = Row("t1", "task", (("closed", ""),))
    async with showing([task, message(99)]) as (app, view, pilot):
        await pilot.click(offset=(4, 0))
        assert app.opened == ["t1"]
        view.set_rows([task._replace(head=(("open", ""),)), *chat(20), message(99)])
        assert app.lines()[0].startswith("open")


async def test_a_search_lands_on_its_line_and_is_marked_across_a_wrap():
    body = f"{numbered(200)}\n{'x' * 28} Needle Point\n{numbered(200)}"
    async with showing([message(1, body), message(2)]) as (app, view, _):
        view.highlight("needle point")
        view.jump_to("m1", query="needle point")
        assert app.lines()[2].endswith("Needle")
        assert app.style_of("Needle").reverse and app.style_of("Point").reverse
        view.highlight("")
        assert not app.style_of("Needle").reverse


async def test_a_drag_copies_across_rows_with_wraps_rejoined_and_code_exact():
    prose, code = "some words 中文 " * 4 + "end", "if x:\n\t" + "call(a,  b) " * 4 + " "
    rows = [message(1, prose, "user"), message(2, f"- item\n```py\n{code}\n```")]
    async with showing(rows, size=(40, 16)) as (app, _, pilot):
        await drag(pilot, (7, 1), (30, 14))
        assert app.copied == [f"{prose[5:]}\n\nm2\n- item\n\n{code}\n"]
        await drag(pilot, (15, 1), (7, 1))
        assert (app.copied[1], app.opened) == ("words 中文", [])


async def test_a_drag_past_the_edge_scrolls_on():
    async with showing([message(1, numbered(14))]) as (app, view, pilot):
        view.styles.margin = (3, 0, 0, 0)
        await pilot.pause()
        await pilot.mouse_down(offset=(20, 8))
        await pilot.hover(offset=(2, 0))
        await until(pilot, lambda: app.lines()[0] == "m1")
        await pilot.mouse_up(offset=(2, 0))
        await pilot.pause()
        assert app.copied == [f"m1\n{numbered(14)}"]


async def test_the_copy_button_gives_its_own_block_inside_a_border():
    body = "```\none\n```\n```go\n\ttwo  \n```"
    async with showing([message(1, body)]) as (app, view, pilot):
        view.styles.border = ("round", "red")
        await pilot.pause()
        y, text = next((y, s.text) for y, s in enumerate(app.strips()) if "2 go" in s.text)
        await pilot.click(offset=(text.index("go"), y))
        await pilot.click(offset=(text.index("copy"), y))
        assert (app.copied, app.opened) == (["\ttwo  "], [])


async def test_the_scrollbar_drags():
    async with showing(chat(1_000)) as (app, _, pilot):
        await drag(pilot, (39, 9), (39, 5))
        assert 450 < int(next(line for line in app.lines() if line.startswith("m"))[1:]) < 550
        await drag(pilot, (39, 5), (39, 0))
        assert (app.lines()[0], app.copied) == ("m0", [])


async def test_a_resize_wraps_again_and_keeps_the_place():
    async with showing([message(n, "word " * 12) for n in range(50)]) as (app, view, pilot):
        view.jump_to("m20")
        await pilot.resize_terminal(80, 12)
        await pilot.pause()
        assert app.lines()[:3] == ["m20", " ".join(["word"] * 12), ""]


async def test_outside_text_is_inert_and_a_head_is_one_line():
    head = (("[red]\x1b[2J\n" + "长" * 40, "error"),)
    async with showing([Row("m1", "note", head, "\x1b]0;x\x07\ty", "text")]) as (app, _, _):
        assert app.lines()[:2] == ["[red]␛[2J " + "长" * 12 + "…", "␛]0;x␇  y"]


async def test_colours_follow_the_theme_and_dim_rows_fade():
    async with showing([message(1), message(2)._replace(dim=True)]) as (app, _, pilot):
        for theme in (DARK, LIGHT, BUILTIN_THEMES["nord"]):
            app.register_theme(theme)
            app.theme = theme.name
            await pilot.pause()
            assert app.style_of("text 1").color.triplet.hex == theme.foreground.lower()
            assert app.style_of("text 2").color != app.style_of("text 1").color
        app.theme = "ansi-dark"
        await pilot.pause()
        assert app.style_of("text 2").dim


async def test_any_order_of_calls_fills_the_view_exactly():
    rng = random.Random(1)
    bodies = ["", "\n", numbered(40), "```py\n" + numbered(30), "中文" * 90, "a|b\n-|-\n1|2"]

    def row(number):
        kind = rng.choice(["user", "assistant", "task", "note"])
        head = rng.choice([(), (("head", ""),)])
        syntax = rng.choice(["markdown", "text", "typed", "json"])
        return Row(f"m{number}", kind, head, rng.choice(bodies), syntax, indent=rng.randrange(5))

    async with showing([]) as (app, view, pilot):
        calls = [
            lambda: view.set_rows([row(n) for n in rng.sample(range(8), rng.randrange(6))]),
            lambda: view.set_tail(rng.choice([None, row(7)])),
            lambda: view.jump_to(f"m{rng.randrange(8)}", rng.choice(["", "line 2"])),
            lambda: view.highlight(rng.choice(["", "e 1", "文中"])),
            lambda: view.action_page(rng.choice([-1, 1])),
            lambda: view.action_cursor(rng.choice([-1, 1])),
        ]
        for width, height in [(40, 10), (5, 1), (90, 30), (13, 3)]:
            await pilot.resize_terminal(width, height)
            await drag(pilot, (0, 0), (2, height - 1))
            for _ in range(150):
                rng.choice(calls)()
                widths = [sum(part.cell_length for part in strip) for strip in app.strips()]
                assert widths == [width] * height
