import pytest
from textual.app import App

from foldchat.app.tui.screens.stats import StatsScreen
from foldchat.app.usage.statistics import Activity, Stats
from foldchat.folding.log.events import Called
from foldchat.widgets.views.chart import Chart
from tests.support.chats import coding_chat
from tests.support.server import reply, tokens


def growing(turns, **fields):
    return [
        Called("m", 100 * n, 200 * n, folded=n % 10 == 0, **fields) for n in range(1, turns + 1)
    ]


def test_percentiles_count_requests_and_savings_count_every_call():
    stats = Stats([*growing(20), Called("m", 9_000, 0, "helper")])
    assert (stats.turns, stats.calls) == (20, 21)
    assert (stats.p50, stats.p95) == (1_000, 1_900)
    assert stats.saved == 42_000 - 21_000 - 9_000


@pytest.mark.parametrize(("trigger", "warned"), [(1_583, True), (1_584, False), (0, False)])
def test_the_warning_comes_when_p95_passes_the_trigger_line_by_a_fifth(trigger, warned):
    stats = Stats(growing(20, trigger=trigger))
    assert any(note.startswith("Warning") for note in stats.notes()) is warned


def test_a_loss_is_shown_as_one():
    summary = dict(Stats([Called("m", 1_200, 1_000, input=9, cost=0.5, full_cost=0.2)]).summary())
    assert summary["Input saved"] == "none so far: ~200 tokens more than the full ~1,000"
    assert summary["Bill saved"] == "none so far: ~150.0% more than full history; spent $0.50"


def test_hidden_lines_are_listed_and_charged_against_the_saving():
    hidden = {"hidden": 40, "hidden_input": 200, "hidden_cost": 0.25}
    stats = Stats([Called("m", 1_200, 1_000, input=9, cost=0.5, full_cost=0.25, **hidden)])
    summary = dict(stats.summary())
    assert summary["Input saved"] == "none so far: ~240 tokens more than the full ~1,000"
    assert summary["Hidden lines"] == "~200 in + ~40 out, ~$0.25, taken off the saving"
    assert "Hidden lines" not in dict(Stats(growing(3)).summary())


def test_what_is_unknown_is_not_counted_as_zero():
    unknown = Stats(growing(3))
    assert (unknown.cost, unknown.saved_cost, unknown.cache_hit_rate) == (None, None, None)
    assert dict(unknown.summary())["Bill saved"] == "~50.0% at typical prices"
    mixed = Stats([*growing(3, input=500), Called("m", 1, 1, input=100, cached=80, cost=1)])
    assert mixed.cache_hit_rate == 0.8
    assert "The cost leaves out 3 calls with no known price." in mixed.notes()


def test_the_command_reports_usage_by_call_and_by_chat(foldchat, saved, server, home):
    home.mkdir()
    prices = "input_price = 1000\ncached_price = 100\noutput_price = 2000"
    (home / "config.toml").write_text(f"[models.test-model]\n{prices}")
    foldchat("import", saved(coding_chat(6)), "--chat", "old")
    server.queue(reply("Hi", tokens(1_000, output=50, cached=400)))
    foldchat("ask", "--chat", "new", "--base-url", server.url, "--model", "test-model", "Hello")

    new = foldchat("stats", "new", "--json").json
    assert (new["input"], new["cached"], new["output"]) == (1_000, 400, 50)
    assert new["cost"] == new["by_call"][0]["cost"] == pytest.approx(0.74)
    assert foldchat("stats", "new").out.splitlines()[1].split()[-4:] == [
        "1,000",
        "400",
        "50",
        "$0.74",
    ]
    assert new["saved"] == -new["hidden_input"] < 0
    assert "Hidden lines  ~" in foldchat("stats", "new").out
    assert "never billed here: 3 imported" in foldchat("stats", "old").out
    by_chat = foldchat("stats", "--json").json["by_chat"]
    assert [(chat["name"], chat["cost"] is None) for chat in by_chat] == [
        ("new", False),
        ("old", True),
    ]
    assert "Cache hits    40.0%" in foldchat("stats").out


def test_the_command_with_no_chats(foldchat, home):
    assert "No call has been made" in foldchat("stats").out
    assert foldchat("stats", "--json").json["by_chat"] == []
    assert foldchat("stats", "nope").status == 1
    assert not home.exists()


def visible(app):
    """The text of every widget that lies wholly on the screen."""
    shown = [w for w in app.screen.children if app.screen.region.contains_region(w.region)]
    return "\n".join(w.render_line(y).text for w in shown for y in range(w.size.height))


async def test_the_screen_fits_80_by_24_and_closes_with_escape():
    calls = [*growing(5_000, trigger=9, purpose="replay"), *growing(1), *growing(1, cost=1.0)]
    calls[-1] = Called("m", 100, 200, cost=1.0, hidden=40, hidden_input=20)
    async with App().run_test(size=(80, 24)) as pilot:
        await pilot.app.push_screen(screen := StatsScreen("[b]old[/b]\x1b", Activity(calls)))
        await pilot.pause()
        for text in (
            "[b]old[/b]␛",
            "Bill saved",
            "Warning",
            "leaves out",
            "▲ fold",
            "5,002    reply",
        ):
            assert text in visible(pilot.app)
        assert screen.max_scroll_y == 0
        await pilot.click(Chart, offset=(7, 2))
        await pilot.pause()
        assert "\n1        replay" in visible(pilot.app)
        await pilot.press("escape")
        assert pilot.app.screen is not screen


async def test_the_screen_with_no_calls():
    async with App().run_test() as pilot:
        await pilot.app.push_screen(StatsScreen("new", Activity([])))
        await pilot.pause()
        assert "no call yet" in visible(pilot.app)
