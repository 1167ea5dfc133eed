import pytest

from foldchat.app.errors import FoldchatError
from foldchat.app.providers.replies import Prices, Usage
from foldchat.app.turn.listener import Listener
from foldchat.app.turn.pipeline import Turn
from foldchat.app.usage.accounts import Totals, money, overhead, settled
from foldchat.app.usage.calibration import Calibration, Size
from foldchat.folding.log.events import Called
from foldchat.folding.planning import manual
from tests.support.core import configure, prose, say
from tests.support.server import reply, status, tokens

PRICES = Prices(input=10, cached=1, cache_write=12.5, output=50)


async def test_a_call_is_priced_from_its_reported_usage(open_session, server, home):
    configure(home, server, "[models.test-model]\ninput_price=2\noutput_price=8\ncached_price=0.5")
    server.queue(reply("Hi", tokens(1_000, 100, cached=400)))
    await say(open_session(), "Hello")
    totals = Totals.of(open_session().chat.calls)
    assert (totals.input, totals.cached, totals.output) == (1_000, 400, 100)
    assert totals.cost == pytest.approx((600 * 2 + 400 * 0.5 + 100 * 8) / 1e6)
    assert totals.saved == -totals.hidden_input < 0
    assert totals.saved_cost == pytest.approx(totals.saved * 0.5 / 1e6)


async def test_short_replies_lose_exactly_what_their_hidden_lines_take(open_session, server, home):
    configure(home, server, "[models.test-model]\ninput_price=2\noutput_price=8")
    session = open_session()
    for _ in range(3):
        server.queue(reply("Yes.\n\n<!-- task: Small questions | open | It is so. -->"))
        await say(session, "Is it so?")
    calls, line = session.chat.calls, session.chat.messages[-1].hidden
    totals = Totals.of(calls)
    assert [call.hidden_input - calls[0].hidden_input for call in calls] == [0, line, 2 * line]
    assert totals.hidden_output == 3 * line > 0
    assert totals.saved == -totals.hidden_input - totals.hidden_output
    assert totals.hidden_cost == pytest.approx((totals.hidden_input * 2 + 3 * line * 8) / 1e6)
    assert totals.saved_cost == pytest.approx(-totals.hidden_cost)


async def test_an_unknown_price_and_window_stay_unknown(open_session, server, home):
    configure(home, server, provider="")
    server.window, session = None, open_session()
    server.queue(reply("Hi", tokens(20)))
    await say(session, "Hello")
    assert (session.chat.calls[0].cost, Totals.of(session.chat.calls).unpriced) == (None, 1)
    assert session.model.window == (8_192, "assumed")


def test_a_fold_that_misses_the_cache_saves_tokens_and_loses_money():
    fold = Called("m", estimate=5_000, full=20_000, full_cached=19_900)
    totals = Totals.of([settled(fold, Usage(5_000, 0, 5_000, 0), PRICES, 0)])
    assert totals.saved_share == 0.75
    assert totals.saved_cost == pytest.approx((19_900 * 1 + 100 * 12.5 - 5_000 * 12.5) / 1e6)
    assert money(totals.saved_cost) == "−$0.0413"


@pytest.mark.parametrize("expected", [4_900, 0])
def test_a_later_turn_saves_the_cached_price_of_what_was_folded(expected):
    call = Called("m", 5_000, 20_000, expected_cached=expected, full_cached=19_900)
    totals = Totals.of([settled(call, Usage(5_000, 4_900, 100, 0), PRICES, 0)])
    assert totals.saved_cost == pytest.approx(15_000 * 1 / 1e6)


def test_where_the_cache_never_hits_full_history_gets_none_either():
    call = Called("m", 5_000, 20_000, expected_cached=4_900, full_cached=19_900)
    assert settled(call, Usage(5_000, 0), PRICES, 0).full_cost == pytest.approx(20_000 * 10 / 1e6)


def test_a_helper_call_counts_against_the_saving():
    totals = Totals.of([overhead(settled(Called("m", 1_000, 0), Usage(1_000), PRICES, 0))])
    assert totals.saved_cost == -totals.cost == -0.01


def test_the_saving_is_of_the_whole_bill():
    call = Called("m", 10_000, 30_000, expected_cached=8_000, full_cached=28_000, hidden=100)
    helper = Called("m", 400, 0, "helper")

    def totals(prices):
        own = settled(call, Usage(10_000, 8_000, 2_000, 1_100), prices, 0)
        return Totals.of([own, overhead(settled(helper, Usage(400, 0, 400, 20), prices, 0))])

    bill, full = 800 + 2_500 + 5_500 + 500 + 100, 2_800 + 2_500 + 5_000
    typical, priced = totals(None), totals(PRICES)  # those prices are in the typical proportions
    assert (typical.is_in_money, priced.is_in_money) == (False, True)
    assert typical.bill_saved == pytest.approx(1 - bill / full) == priced.bill_saved
    parts = {"input": 3_300, "replies": 5_000, "hidden lines": 500, "extra calls": 600}
    assert typical.parts() == pytest.approx({name: n / bill for name, n in parts.items()})


@pytest.mark.parametrize("prices", [PRICES, None])
def test_a_request_that_a_fold_caused_is_a_loss(prices):
    call = Called("m", 5_000, 90_000, expected_cached=4_000, full_cached=89_000, is_extra=True)
    totals = Totals.of([settled(call, Usage(5_000, 4_000, 1_000, 330), prices, 0)])
    assert (totals.full, totals.saved) == (0, -5_000)
    assert totals.bill_saved == pytest.approx(-1)  # its input costs as much as its reply


async def test_history_that_could_not_have_been_sent_is_no_saving(open_session, server):
    session = open_session(window=4_000)
    for number in range(12):
        server.queue(reply(prose(f"topic{number}", 60)))
        await say(session, f"Go on with part {number}")
    budget = session.setup.limits.input_budget(session.policy)
    assert session.chat.messages.tokens > 2 * budget
    assert max(call.full for call in session.chat.calls) == budget
    assert Totals.of(session.chat.calls).full <= 12 * budget


def test_a_cost_that_the_server_reports_is_taken_as_it_is():
    assert settled(Called("m", 10, 10), Usage(10, cost=0.5), None, 0).cost == 0.5


class Tokenizer(Listener):
    """Has the server count 20% more than o200k, a token for each Chinese character, and 12."""

    def __init__(self, server):
        self.server = server

    async def review(self, planner, why):
        request = planner()
        chinese = sum(char > "\u2e80" for char in request.body.decode())
        size = round(request.plan.prompt.tokens * 1.2) + chinese + 12
        self.server.queue(reply("Noted.", tokens(size)))
        return request


async def test_the_estimate_follows_a_tokenizer_across_runs_and_languages(
    open_session, server, home
):
    configure(home, server, "[folding]\nnotes = false")
    english, chinese = prose("long", 10), "请把订单文件分批读取，并且显示进度。" * 10
    turns = [("a", english)] * 3 + [("b", chinese)] * 3 + [("c", english * 9), ("a", chinese * 9)]
    errors = []
    for name, text in turns:
        session = open_session(name)
        await say(session, text, Tokenizer(server))
        errors.append(abs(session.chat.calls[-1].estimate / session.chat.calls[-1].input - 1))
    assert min(errors[0], errors[3]) > 0.2
    assert max(errors[2], *errors[5:]) < 0.05


def test_short_prompts_do_not_pass_a_template_off_as_a_ratio():
    calibration = Calibration()
    for _ in range(20):
        calibration = calibration.after(Size(20), 85)
    assert calibration.ratio < 1.15 and calibration.offset > 60


@pytest.mark.parametrize("reported", [0, 100, 10**6])
def test_an_impossible_figure_is_ignored(reported):
    assert Calibration().after(Size(1_000), reported) == Calibration()


async def test_retries_and_failed_sends_are_neither_a_saving_nor_a_loss(open_session, server):
    session = open_session()
    server.queue(reply(prose("first")), reply("Shorter."), status(400, "no"))
    await say(session, "A question")
    session.do(manual.retry(session.chat, session.setup))
    await Turn(session, Listener()).run(None)
    with pytest.raises(FoldchatError):
        await say(session, "This one fails")
    await say(session, "Another")
    assert len(session.chat.calls) == 3
    assert all(call.full == call.estimate - call.hidden_input for call in session.chat.calls)
