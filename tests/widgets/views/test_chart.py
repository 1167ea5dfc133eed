import pytest
from textual.app import App

from foldchat.widgets.plain.plot import GUTTER, chart
from foldchat.widgets.views.chart import Chart


def text(lines):
    return ["".join(run for run, _ in line) for line in lines]


def test_sent_full_and_folds_differ_by_glyph():
    lines = chart([100, 200, 400], [100, 200, 50], [False, False, True], 9, 5)
    assert text(lines) == [" 400 ┤  ░", "     │  ░", "     │ █░", "     │██▄", "   0 └──▲"]
    assert {tone for line in lines for _, tone in line} == {"axis", "sent", "full", "fold"}


@pytest.mark.parametrize("turns", [0, 1, 2, 37, 74, 75, 10_000])
@pytest.mark.parametrize(
    ("width", "height"), [(0, 0), (3, 1), (7, 2), (20, 6), (80, 12), (300, 40)]
)
def test_it_keeps_to_its_size(turns, width, height):
    sizes = [n * 997 for n in range(turns)]
    lines = text(chart(sizes, sizes, [True] * turns, width, height, cursor=turns - 1))
    assert len(lines) == height and all(len(line) <= width for line in lines)


def test_one_peak_and_one_fold_show_among_ten_thousand_turns():
    sent = [900 if n == 7_777 else 1 for n in range(10_000)]
    lines = text(chart(sent, sent, [n == 7_778 for n in range(10_000)], 80, 10))
    assert lines[1].count("█") == 1 and lines[1].index("█") == lines[-2].index("▲")
    assert lines[-1].split()[:3] == ["call", "1", "2,000"]


class Scrubber(App):
    def __init__(self, turns):
        super().__init__()
        self.series, self.picked = ([9] * turns, [3] * turns, [False] * turns), []

    def compose(self):
        yield Chart()

    def on_mount(self):
        self.query_one(Chart).show(*self.series)

    def on_chart_picked(self, picked):
        self.picked.append(picked.turn)
        self.query_one(Chart).show(*self.series, cursor=picked.turn)


async def test_a_drag_picks_each_turn_that_it_crosses_and_a_hover_none():
    async with Scrubber(5).run_test() as pilot:
        await pilot.mouse_down(Chart, offset=(GUTTER + 9, 3))
        for x in (GUTTER + 10, GUTTER + 17, 79, 0):
            await pilot.hover(Chart, offset=(x, 3))
        await pilot.mouse_up(Chart, offset=(0, 3))
        await pilot.hover(Chart, offset=(GUTTER + 9, 3))
        assert pilot.app.picked == [1, 2, 4, 0]
        assert pilot.app.query_one(Chart).render_line(1).text.index("┃") == GUTTER + 3


@pytest.mark.parametrize(("turns", "picked"), [(0, []), (10_000, [9_999])])
async def test_a_click_at_the_right_edge_picks_the_last_turn(turns, picked):
    async with Scrubber(turns).run_test() as pilot:
        await pilot.click(Chart, offset=(79, 3))
        assert pilot.app.picked == picked
