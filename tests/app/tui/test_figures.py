"""One quantity has one figure, in every view that shows it."""

import asyncio
import json
import random
import re
import subprocess

import pytest

from foldchat.folding.log.ids import message_ref
from foldchat.folding.log.messages import Draft
from foldchat.widgets.views.labels import signed
from tests.support.core import FOLDCHAT, configure, until
from tests.support.screen import running
from tests.support.server import reply, tokens, tool_call, tool_reply
from tests.support.talk import answer, code, noted

TOPICS = ("invoice", "upload", "parser", "mailer")


def figure(pattern, text):
    found = re.search(pattern, text)
    assert found, f"{pattern} not in:\n{text}"
    return float(found[1].replace(",", "").replace("−", "-"))


def next_request(ui):
    session, text = ui.main.session, ui.main.composer.text
    return session.request(Draft.of(text, session.setup.count) if text else None)


async def bar_shows_the_next_request(ui):
    await ui.sees(f"~{next_request(ui).call.estimate:,} of")


async def act(ui, name, ref):
    """As a key in the tree does, which leaves the draft alone. Returns the real change."""
    before, logged = next_request(ui).call.estimate, len(ui.chat.log)
    ui.main.action_command(name, ref)
    await until(lambda: len(ui.chat.log) > logged)
    await bar_shows_the_next_request(ui)
    change = next_request(ui).call.estimate - before
    told = re.search(r"([+−][\d,]+) tokens", ui.main.notice.text)
    assert (told[1] if told else "") == signed(change)[0]
    assert ui.main.panes.fold_log.entry(str(logged), 0).right[0][0] == signed(change)[0]
    return change


def check_glyphs(ui):
    status = ui.main.panes.status
    sent = {segment.ref for segment in status.prompt.segments}
    for message in ui.chat.messages:
        for index, part in enumerate(message.parts):
            is_shown_as_sent = status.standing(message.id, index) in (
                "sent",
                "kept",
                "recalled",
                "pinned",
            )
            if not part.is_empty and status.standing(message.id, index) != "restored":
                assert is_shown_as_sent == (message_ref(message.id, index) in sent)


async def check_totals(ui):
    await bar_shows_the_next_request(ui)
    command = [*FOLDCHAT, "stats", "work", "--json"]  # the app holds this process's stdout
    stats = json.loads(await asyncio.to_thread(subprocess.check_output, command))
    points = round(100 * stats["bill_saved_share"])
    saved = f"saved {points}% of the bill" if points >= 0 else f"bill +{-points}% so far"
    if stats["bill_saved_share"] < -1:
        saved = f"bill {1 - stats['bill_saved_share']:.1f}× full"
    await ui.sees(saved)
    log = ui.main.panes.fold_log
    lines = [log.entry(key, 0).left[0] for key in dict.fromkeys(log.keys)]
    folds = [
        text
        for text, look in lines
        if not look and re.match("folded|archived|removed|shortened", text)
    ]
    assert stats["folds"] == len(folds)
    await ui.press("ctrl+l")
    await ui.opens("Timeline")
    await ui.sees(saved, f"request {stats['turns']} of {stats['turns']}")
    await ui.press("escape")
    await ui.opens("ChatScreen")
    await ui.enter("/stats")
    await ui.opens("StatsScreen")
    assert figure(r"Input saved +~(\S+)", ui.text) == stats["saved"]
    assert figure(r"Folds +(\d+)", ui.text) == stats["folds"]
    await ui.press("escape")
    await ui.opens("ChatScreen")


@pytest.fixture
def project(home, server, tmp_path):
    configure(home, server, "[folding]\nworking_size = 4000\ncode_tokens = 300")
    for topic in TOPICS:
        (tmp_path / f"{topic}.py").write_text(
            code(f"{topic}_rates").strip("`").removeprefix("python")
        )
    return tmp_path


async def test_closing_what_the_draft_recalls_announces_all_that_leaves(project, server):
    async with running(folder=project, size=(140, 40)) as ui:
        await ui.say("Review the invoice rounding in @invoice.py", server, "It rounds well.")
        await ui.do("/new Poems")
        await ui.say("Write a poem", server, "Roses are red.")
        await ui.do("/close t1")
        await ui.type("What does `invoice_rates` in invoice.py add up?")
        await ui.sees("recalls m1")
        assert await act(ui, "close", "m1.1") < -500


async def test_the_inspector_announces_the_change_of_the_request_under_review(project, server):
    async with running(folder=project, size=(140, 40)) as ui:
        await ui.say("Review the invoice rounding in @invoice.py", server, "It rounds well.")
        await ui.do("/new Poems")
        await ui.say("Write a poem", server, "Roses are red.")
        await ui.do("/close t1")
        await ui.enter("/review on")
        await ui.sees("review on")
        await ui.enter("What does `invoice_rates` in invoice.py add up?")
        await ui.opens("Inspector")
        inspector = ui.app.screen
        before = inspector.page.request.call.estimate
        listing = inspector.query_one("SegmentList")
        listing.go(next(key for key in listing.keys if key.endswith(":m1.1")))
        await ui.press("c")
        await until(lambda: inspector.page.request.call.estimate != before)
        await ui.sees(f"{signed(inspector.page.request.call.estimate - before)[0]} tokens")


@pytest.mark.parametrize("seed", range(2))
async def test_every_view_gives_the_same_figures(project, server, seed):
    rng = random.Random(seed)
    async with running(folder=project, size=(140, 40)) as ui:
        await ui.do("/tools read")
        for number, topic in enumerate(rng.sample(TOPICS, len(TOPICS))):
            await ui.do(f"/new The {topic}")
            if number == 1:
                server.queue(tool_reply(tool_call("read_file", path=f"{topic}.py")))
            for step in range(2):
                text = noted(
                    answer(f"{topic}{step}", rng.randint(70, 110)), f"The {topic}", "Did it."
                )
                # The model counts more than the engine, so that the two kinds of token differ.
                usage = tokens(round(next_request(ui).plan.prompt.tokens * 1.3) + 900)
                server.queue(reply(text, usage))
                await ui.say(f"Do step {step} of the {topic}" + f" in @{topic}.py" * (not step))
            if number == 0:  # the others are left for a batch
                assert await act(ui, "close", f"t{ui.chat.tasks.current}") <= 0
            check_glyphs(ui)
        server.queue(reply("UNFOLD m2"), reply("It adds weights."))
        await ui.say("And the first job?")
        for topic in rng.sample(TOPICS, 2):
            await ui.type(f"What did `{topic}_rates` in {topic}.py do earlier?")
            await bar_shows_the_next_request(ui)
            number, index = rng.choice(list(ui.chat.messages.files.values()))
            await act(ui, rng.choice(["close", "pin"]), message_ref(number, index))
            await ui.say("", server, "It adds weights.")
            check_glyphs(ui)
        await check_totals(ui)
        assert await act(ui, "close", f"t{ui.chat.tasks.current}") <= 0
        await check_totals(ui)
        await act(ui, "undo", "")
        await check_totals(ui)
        assert {"batch", "fold", "recall"} <= {action.kind for action in ui.chat.log}
        assert any(call.purpose == "unfold" for call in ui.chat.calls)
        assert any(message.is_step for message in ui.chat.messages)
        assert ui.main.session.setup.limits.ratio > 1.05
