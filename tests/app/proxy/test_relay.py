import asyncio
import json
import random

import pytest

from foldchat.app.providers.catalog import resolve
from foldchat.app.providers.replies import ModelInfo
from foldchat.app.proxy import models
from foldchat.app.proxy.relay import Refused, Relay
from foldchat.app.session.services import Flags, Services
from foldchat.folding.codecs.history import MEDIA_TOKENS
from foldchat.folding.text.tokens import count_tokens
from tests.support import agents
from tests.support.agents import text
from tests.support.core import configure
from tests.support.relaying import CLAUDE, PI, PROTOCOLS, body_of, mark, reply, send, step, talk
from tests.support.server import reply as scripted

SECRET = "The launch code is heliotrope-nine"
STORY = talk("Fix the parser", "It is fixed.", SECRET, "Understood.", "Now the lexer")
CODE = "\n".join(f"value_{n} = compute({n})" for n in range(150))


@pytest.fixture
async def start(monkeypatch):
    """Starts a relay as a new run would. A request that cannot be planned fails the test."""
    relays = []

    async def in_price_table(target, real=models.in_price_table):
        return ModelInfo() if target.model == "m" else await real(target)  # it is slow to read

    monkeypatch.setattr(models, "in_price_table", in_price_table)

    def start(may_pass=False, upstream="anthropic", **flags):
        for earlier in relays:
            earlier.close()
        services = Services.open(Flags(**{"window": 100_000} | flags))
        relay = Relay(services, resolve(upstream, None, services.settings.providers))
        relay.told, relay.may_pass = [], may_pass
        relay.watchers.append(lambda chat, notice: relay.told.append(notice))
        relays.append(relay)
        return relay

    yield start
    for relay in relays:
        relay.close()
        await relay.services.aclose()
        assert relay.may_pass or not told(relay, "passed")


def told(relay, kind):
    return [notice.text for notice in relay.told if notice.kind == kind]


def stored(relay):
    chats = relay.services.chats
    logs = {info.name: chats.log(info) for info in chats.listed()}
    events = {name: [e for action in log for e in action.events] for name, log in logs.items()}
    return {name: [e.text for e in each if hasattr(e, "role")] for name, each in events.items()}


async def with_secret_closed(relay, headers=CLAUDE):
    await send(relay, STORY, headers=headers)
    mark(relay.chats[0], "m3")


async def held(relay, items):
    count = len(told(relay, "held"))
    waiting = asyncio.create_task(send(relay, items))
    while len(told(relay, "held")) == count:
        await asyncio.sleep(0.005)
    return waiting


# What is sent


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_a_history_past_the_window_stays_valid_and_only_it_changes(start, protocol, seed):
    relay, shape, last = start(window=16_000), PROTOCOLS[protocol], []
    field = "input" if protocol == "responses" else "messages"
    for items in agents.requests(shape, seed, 30):
        sent = await send(relay, items, headers={"session-id": "s"}, protocol=protocol)
        [chat], given = relay.chats, body_of(items, protocol)
        if not chat.chat.fold_count() and not chat.chat.folds.cuts:
            assert sent == given
        assert json.loads(sent) | {field: []} == json.loads(given) | {field: []}
        agents.CHECKS[shape](now := json.loads(sent)[field])
        assert chat.last.sent <= 16_000
        if chat.chat.folds.rewritten < len(chat.chat.messages):
            assert now[: len(last)] == last
        last = now[:-2]  # the cache marker moves on
    assert chat.last.given > 16_000


async def test_the_budget_counts_tools_and_instructions(start):
    relay, items = start(window=9_000), talk("Read them all")
    tools = [{"name": "read", "description": CODE, "input_schema": {}}]
    for number in range(12):
        items += step(f"c{number}", CODE)
        sent = await send(relay, items, system=[text(CODE * 2)], tools=tools)
        assert count_tokens(sent.decode().replace("\\n", "\n")) < 9_000
        assert b"recall" not in sent and b"UNFOLD" not in sent
    assert b"no longer in your context" in sent


async def test_a_stub_says_how_the_agents_own_tools_bring_the_text_back(start):
    items = talk("Read them") + step("a", CODE * 3) + step("b", CODE.upper() * 3)
    sent = await send(start(window=6_000), items)
    assert b"no longer in your context. Call the tool again" in sent and b"recall" not in sent


@pytest.mark.parametrize("is_one_step", [False, True])
async def test_pictures_in_results_are_shed_like_any_text(start, is_one_step):
    relay, items = start(window=6_000), talk("Look at the page")
    for number in range(8):
        items += step(f"c{number}", [agents.Messages.IMAGE] * (1 + 3 * is_one_step), "screenshot")
        sent = (await send(relay, items)).decode()
        assert 0 < sent.count(agents.PIXELS) * MEDIA_TOKENS < relay.chats[0].last.sent < 6_000
    assert json.loads(sent)["messages"][-1] == items[-1]


async def test_the_window_and_prices_follow_the_requests_model(start):
    relay = start(window=None)
    await send(relay, talk("Hello"), "Hi.", model="claude-haiku-4-5")
    [chat] = relay.chats
    assert chat.model.window == (200_000, "genai-prices") and chat.chat.calls[-1].cost > 0


async def test_the_preset_full_only_watches(start):
    relay, items = start(window=1_000, preset="full"), talk("Read") + step("a", CODE)
    assert await send(relay, items) == body_of(items)
    assert relay.chats[0].last.given > 1_000


async def test_closing_the_first_message_leaves_the_agents_instructions(start):
    named = "<system-reminder>\nResult of calling the Read tool: heliotrope\n</system-reminder>"
    items = talk([text(agents.REMINDER), text(named), text(SECRET)], "Understood.", "Go on")
    await send(relay := start(), items)
    mark(relay.chats[0], "m1")
    sent = await send(relay, items)
    assert b"indent with tabs" in sent and b"heliotrope" not in sent


@pytest.mark.parametrize("seed", [0, 1, 28])
@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_closing_any_message_leaves_the_instructions_beside_it(start, protocol, seed):
    relay, shape, dice = start(), PROTOCOLS[protocol], random.Random(seed)
    for items in agents.requests(shape, seed, 12):
        await send(relay, items, protocol=protocol)
        [chat] = relay.chats
        number = len(chat.chat.messages) - dice.choice([0, 0, 1])
        if number and dice.random() < 0.6:
            mark(chat, f"m{number}")
        sent = json.loads(await send(relay, items, protocol=protocol))
        agents.CHECKS[shape](history := sent.get("input") or sent["messages"])
        for words in ("with tabs", "Instruction ", "effort"):
            assert json.dumps(history).count(words) == json.dumps(items).count(words)


async def test_a_message_that_is_only_a_notification_can_be_closed(start):
    items = talk("Go", "Started.", f"<task-notification>{SECRET}</task-notification>", "Ok", "More")
    await send(relay := start(), items)
    mark(relay.chats[0], "m3")
    assert b"heliotrope" not in await send(relay, items)


@pytest.mark.parametrize("opening", [[], [text(agents.REMINDER)]])
async def test_a_system_entry_always_follows_a_message_of_the_users(start, opening):
    relay, items = start(window=9_000), talk([*opening, text("Read them all", **agents.MARKER)])
    for number in range(12):
        if number in (0, 3):
            items.append({"role": "system", "content": f"Instruction {number}."})
        items += step(f"c{number}", CODE)
        if number == 1:
            mark(relay.chats[0], "m1")
        elif number == 2:
            mark(relay.chats[0], "m1", "")
        roles = "".join(
            each["role"][0] for each in json.loads(await send(relay, items))["messages"]
        )
        assert roles[0] == "u" and "su" not in roles and "as" not in roles
    assert relay.chats[0].chat.fold_count()


@pytest.mark.parametrize("count", [1, 3])
async def test_closing_the_newest_message_leaves_something_to_answer(start, count):
    await send(relay := start(), items := STORY[:count])
    mark(relay.chats[0], f"m{count}")
    sent = json.loads(await send(relay, items))["messages"]
    assert sent == [*STORY[: count - 1], *talk(f"[m{count} omitted]")]
    assert json.loads(await send(relay, items + step("a")))["messages"] == sent + step("a")


async def test_closing_the_newest_step_keeps_the_cache_and_its_marker_at_the_end(start):
    def marked(steps):
        steps[-1]["content"][0] |= agents.MARKER
        return steps

    relay = start(window=9_000)
    items = talk("Read them all") + [m for n in range(9) for m in step(f"c{n}", CODE)] + step("y")
    before = json.loads(await send(relay, items + marked(step("z"))))["messages"]
    mark(relay.chats[0], "m12")
    after = json.loads(await send(relay, items + marked(step("z"))))["messages"]
    assert relay.chats[0].chat.fold_count() and after == marked(before[:-2])


async def test_half_an_emoji_is_no_obstacle(start):
    relay, items = start(), [*STORY, *step("a", "cut at \ud83d")]
    assert await send(relay, items) == body_of(items)
    mark(relay.chats[0], "m3")
    assert b"heliotrope" not in await send(relay, items)


# The record


@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_usage_and_the_last_reply_are_stored(start, protocol, is_streamed):
    relay, body = start(), body_of(talk("Hello"), protocol)
    call, answer = await relay.prepare(protocol, PI, body), reply("Grüß", protocol, is_streamed)
    for at in range(0, len(answer), 3):
        call.feed(answer[at : at + 3])
    call.finish(200)
    [chat] = (relay := start()).chats
    assert [(c.input, c.cached, c.output) for c in chat.chat.calls] == [(1000, 400, 7)]
    assert stored(relay) == {"pi-1": ["Hello", "Grüß"]}
    assert json.loads(chat.request(None).body) == json.loads(body)


async def test_what_one_chat_is_billed_does_not_skew_anothers_estimates(start):
    relay, items = start(), talk("Read") + step("a", CODE)
    await send(relay, items)
    [chat], before = relay.chats, relay.chats[0].last
    for _ in range(2):
        await send(relay, talk("word " * 400), "Billed as 1,000.", PI)
    await send(relay, items)
    assert chat.last == before and relay.chats[0].last.sent == pytest.approx(1000, abs=5)


async def test_the_commands_work_on_a_served_chat(start, cli):
    relay = start()
    await with_secret_closed(relay)
    await send(relay, STORY, "The lexer is done.")
    await send(relay, talk("Fix the parser", "It is fixed.", "Otherwise"), "Very well.")
    for name, said in (("claude-1", "Very well."), ("claude-1-rewound", "The lexer is done.")):
        assert name in (await asyncio.to_thread(cli, "chats")).out
        assert (await asyncio.to_thread(cli, "stats", name)).status == 0
        assert said in (await asyncio.to_thread(cli, "export", name)).out


async def test_a_credential_is_never_stored_and_text_that_holds_it_is_sent_as_it_came(start, home):
    relay, key = start(), "sk-ant-0123456789abcdefghij"
    headers, items = CLAUDE | {"authorization": f"Bearer {key}"}, STORY + step("a", f"KEY={key}")
    await send(relay, items, headers=headers)
    mark(chat := relay.chats[0], "m3")
    assert key.encode() in await send(relay, items, headers=headers)
    sent = b"".join(chat.requests.read(each)[1] for each in chat.requests.listed())
    assert key not in f"{sent}{chat.chat.log}{chat.request(None).body}{relay.told}"


async def test_tasks_are_named_from_the_to_do_list_and_commits(start):
    def todo(id, item):
        return step(id, name="TodoWrite", todos=[{"content": item, "status": "in_progress"}])

    commit = "git add . && git commit -qm \"$(cat <<'EOF'\nRepair the parser\n\nWhy.\nEOF\n)\""
    items = talk("Have a look") + step("a", name="Bash", command=commit) + talk("", "Done.")[1:]
    items += talk("Next, speed up the exporter module") + todo("b", "Profile it") + step("c")
    await send(relay := start(), items + todo("d", "Profile it") + todo("e", "Cache rows"))
    tasks = relay.chats[0].chat.tasks
    assert [(task.title, task.state) for task in tasks.values() if task.id != 2] == [
        ("Repair the parser", "closed"),
        ("Profile it", "closed"),
        ("Cache rows", "active"),
    ]
    assert tasks.of_messages == [1, 1, 1, 2, 3, 3, 3, 4]


async def test_the_helper_model_names_a_task(start, home, server):
    configure(home, server, 'helper_model = "test/small"')
    server.default = scripted("<!-- task: Mend the parser | done | It skips comments. -->")
    await send(relay := start(), talk("Have a look"), "The parser now skips comments.")
    await asyncio.gather(*relay._helping)
    assert relay.chats[0].file.title == "Mend the parser"


# Telling conversations apart


async def test_a_subagent_a_retry_and_a_restart(start):
    await with_secret_closed(relay := start())
    await send(relay, STORY[:1], "Looked.", CLAUDE | {"x-claude-code-agent-id": "a"})
    assert relay.chats[0].parent is relay.chats[1]
    first = await send(relay, STORY, "Lost on its way.")
    relay = start()
    assert await send(relay, STORY, "Done.") == first and b"heliotrope" not in first
    assert stored(relay) == {
        "claude-1": [*(item["content"] for item in STORY), "Done."],
        "claude-2": ["Fix the parser", "Looked."],
    }


async def test_conversations_at_once_keep_to_themselves(start):
    async def run(name):
        items = talk("Read them") + [m for n in range(25) for m in step(f"{name}{n}", name)]
        for count in (1, 41, 51):
            sent = await send(relay, items[:count], headers={"session-id": name})
            assert sent == body_of(items[:count])

    relay = start()
    await asyncio.gather(*map(run, "abcdefgh"))
    results = [{m.parts[1].text for m in each.chat.messages[1:]} for each in relay.chats]
    assert sorted(map("".join, results)) == list("abcdefgh")


async def test_two_sessions_that_begin_alike_and_give_no_id(start):
    relay, other = start(), talk("Fix the parser", "It is fixed.", "Thanks", "Welcome.", "Bye")
    await with_secret_closed(relay, PI)
    for count in (1, 3, 5):
        assert await send(relay, other[:count], headers=PI) == body_of(other[:count])
        assert b"heliotrope" not in await send(relay, STORY, headers=PI)
    assert sorted(stored(relay).values()) == [[m["content"] for m in t] for t in (other, STORY)]


@pytest.mark.parametrize("is_restarted", [False, True])
@pytest.mark.parametrize(
    "headers, items",
    [
        (CLAUDE | {"x-claude-code-session-id": "fork"}, [*STORY[:4], *talk("Another way")]),
        (CLAUDE, talk("A summary of it all", "Noted.") + STORY[2:]),
        (CLAUDE, [*STORY[:2], {"role": "user", "content": [text(SECRET + "\n"), text("Go on")]}]),
        (CLAUDE, [*STORY[:2], *talk(f"Queued: {SECRET}", "Understood.", "Now the lexer")]),
    ],
    ids=["fork", "compacted", "merged", "wrapped"],
)
async def test_what_was_closed_stays_out_of_a_changed_history(start, headers, items, is_restarted):
    await with_secret_closed(relay := start())
    relay = start() if is_restarted else relay
    sent = (await send(relay, items, headers=headers)).decode()
    last = items[-1]["content"]
    assert "heliotrope" not in sent and (last if isinstance(last, str) else "Go on") in sent
    assert any("Understood." in messages for messages in stored(relay).values())
    assert b"heliotrope" not in await send(relay, STORY)


@pytest.mark.parametrize("ref", ["m2", "m2.1"])
@pytest.mark.parametrize(
    "first, later", [(CLAUDE, CLAUDE), (PI, PI), (CLAUDE, {"session-id": "fork"})]
)
async def test_a_closed_step_stays_out_when_its_call_gets_another_id(start, first, later, ref):
    def run(prefix):
        steps = step(f"{prefix}1", SECRET, path="a") + step(f"{prefix}2", "Harmless.", path="b")
        return talk("Read them") + steps

    await send(relay := start(), run("call|"), headers=first)
    mark(relay.chats[0], ref)
    twin = run("twin")[:3]
    assert await send(relay, twin, headers={"session-id": "twin"}) == body_of(twin)
    sent = await send(relay, run("call_") + step("next"), headers=later)
    assert b"heliotrope" not in sent and b"Harmless" in sent


@pytest.mark.parametrize("ref", ["m2", "m2.1"])
@pytest.mark.parametrize("headers", [CLAUDE, PI])
async def test_a_pin_stays_when_its_call_gets_another_id(start, headers, ref):
    def run(prefix):
        steps = (step(f"{prefix}{n}", f"Result {n}", path=str(n)) for n in range(3))
        return talk("Read them") + [item for each in steps for item in each]

    await send(relay := start(), run("call|"), headers=headers)
    mark(relay.chats[0], ref, "pinned")
    await send(relay, run("call_") + step("next"), headers=headers)
    chat = relay.chats[0].chat
    assert chat.marks == {ref: "pinned"} and chat.message(2).parts[1].call.id == "call_0"


async def test_a_closed_reply_stays_out_when_it_comes_back_in_pieces(start):
    await send(relay := start(), talk("What is the code?"), SECRET)
    mark(relay.chats[0], "m2")
    items = talk("What is the code?", [text(SECRET[:-2]), text(SECRET[-2:])], "Go on")
    assert b"heliotrope" not in await send(relay, items)


async def test_conversations_that_share_a_cache_key_are_not_taken_for_rewinds(start):
    relay = start()
    talks = [talk("Hello", "Hi.", word, "Yes.", "More", "Well.", "Bye") for word in "xy"]
    for count in (3, 5, 7):
        for items in talks:
            await send(relay, items[:count], headers={}, prompt_cache_key="app")
    assert sorted(stored(relay).values()) == [[m["content"] for m in t] for t in talks]


async def test_a_first_message_that_was_closed_stays_out_when_it_is_joined_to_the_next(start):
    await send(relay := start(), talk(SECRET), headers=(headers := {"session-id": "s"}))
    mark(relay.chats[0], "m1")
    joined = talk([text(SECRET), text("Go on")], "Yes?", "Fix it")
    assert b"heliotrope" not in await send(relay, joined, headers=headers)


async def test_a_chat_that_is_open_elsewhere_goes_on_in_a_fork(start):
    await with_secret_closed(relay := start())
    relay.close()
    elsewhere, relay = relay.services.chats.open("claude-1"), start()
    assert b"heliotrope" not in await send(
        relay, talk(f"A title for {SECRET}"), max_tokens=1, tools=[]
    )
    assert b"heliotrope" not in await send(relay, STORY)
    elsewhere.close()


async def test_a_title_request_ahead_of_the_first_turn_begins_no_chat(start):
    relay, system = start(), "You are naming a coding session so the user can pick it out."
    await send(relay, talk("<session>Hi</session>"), headers=CLAUDE, tools=[], system=system)
    assert not relay.chats


async def test_a_compacted_history_keeps_its_title(start):
    relay = start()
    await send(relay, talk("Explain the parser"), headers=CLAUDE)
    await send(relay, talk("What did we do so far?"), headers=CLAUDE)
    assert [chat.file.title for chat in relay.chats] == ["Explain the parser"] * 2


@pytest.mark.parametrize("id", ["call_0123456789abcdef", "c1"])
async def test_a_compacted_history_with_no_id_keeps_its_marks(start, id):
    relay, read = start(), step(id, SECRET, path="docs/the_plans.md")
    await send(relay, talk("Read the plans") + read, headers=PI)
    mark(relay.chats[0], "m2")
    assert b"heliotrope" not in await send(
        start(), talk("A summary") + read + step("b"), headers=PI
    )


@pytest.mark.parametrize(
    "headers, items, fields",
    [
        (CLAUDE, talk(f"Name this chat: {SECRET}"), {"tools": []}),
        (CLAUDE, [*STORY[:4], *talk("CRITICAL: Respond with TEXT ONLY. Summarise.")], {}),
        (CLAUDE | {"x-codex-turn-metadata": '{"request_kind":"compaction"}'}, STORY, {}),
        (
            {"thread-id": "new", "x-codex-turn-metadata": '{"thread_source":"thread_title"}'},
            talk(f"Write a title.\n\nUser prompt:\n{SECRET}"),
            {},
        ),
        (
            PI,
            talk(f"<conversation>\n[User]: {SECRET[:-3]}\n[truncated]\n</conversation>"),
            {"tools": [], "system": "You are a context summarization assistant."},
        ),
    ],
    ids=["title", "claude", "codex", "thread", "pi"],
)
async def test_a_side_request_changes_no_chat_and_holds_nothing_closed(
    start, headers, items, fields
):
    await send(relay := start(), STORY, headers=headers if headers is PI else CLAUDE)
    assert await send(relay, items, "Hm.", headers, **fields) == body_of(items, **fields)
    mark(relay.chats[0], "m3")
    before, relay = stored(relay), start()
    assert b"heliotrope" not in await send(relay, items, "Hm.", headers, **fields)
    assert stored(relay) == before


async def test_a_count_leaves_out_what_was_closed(start):
    await with_secret_closed(relay := start())
    call = await relay.prepare("anthropic", CLAUDE, body_of(STORY), is_aside=True)
    assert b"heliotrope" not in call.body and b"lexer" in call.body


# When it goes wrong


@pytest.mark.parametrize(
    "body",
    [
        b"\xff not JSON",
        body_of([*STORY, {"role": "wizard"}]),
        body_of(STORY, previous_response_id="r"),
        body_of([*STORY[:4], *talk(CODE * 9)]),
    ],
    ids=["bytes", "role", "previous", "size"],
)
@pytest.mark.parametrize("headers", [CLAUDE, PI], ids=["id", "none"])
async def test_what_cannot_be_folded_passes_unless_something_is_closed(start, body, headers):
    relay = start(may_pass=True, window=4_000)
    await send(relay, STORY[:3], headers=headers)
    assert (await relay.prepare("anthropic", headers, body)).body == body
    assert len(told(relay, "passed")) == 1
    mark(relay.chats[0], "m3")
    with pytest.raises(Refused, match="closed"):
        await relay.prepare("anthropic", headers, body)
    other = body_of([*talk("Something else"), {"role": "wizard"}])
    assert (await relay.prepare("anthropic", PI, other)).body == other


async def test_refused_thinking_is_left_out_from_then_on(start):
    await with_secret_closed(relay := start())
    await send(relay, STORY)
    call = await relay.prepare("anthropic", CLAUDE, body_of(STORY + step("a")))
    error = b'{"error": {"message": "Invalid `signature` in `thinking` block"}}'
    assert b"Hmm" in call.body and call.mended(400, b"No such model") is None
    mended = json.loads(call.mended(400, error))["messages"]
    later = json.loads(await send(start(), STORY + step("a") + step("b")))["messages"]
    assert "Hmm" not in str(mended) and later == mended + step("b")


async def test_a_model_that_wants_thinking_at_the_start_of_a_run_gets_a_new_turn(start):
    def opens_with_thinking(body):
        run = []
        for item in json.loads(body)["messages"]:
            if item["role"] == "assistant":
                run.append(item)
            elif "tool_result" not in str(item):
                run = []
        return not run or "signature" in str(run[0])

    await with_secret_closed(relay := start())
    call = await relay.prepare("anthropic", CLAUDE, body_of(items := STORY + step("a")))
    assert not opens_with_thinking(call.body)
    error = b"messages.3.content.0.type: Expected `thinking` or `redacted_thinking`, but found"
    assert opens_with_thinking(call.mended(400, error))
    for number in range(2, 5):
        mark(relay.chats[0], f"m{number + 3}")
        sent = await send(relay, items := items + step(f"c{number}"))
        assert opens_with_thinking(sent) and sent.count(b"[continue]") == 1


@pytest.mark.parametrize("protocol", ["responses", "openai"])
async def test_refused_reasoning_is_left_out_in_the_other_protocols(start, protocol):
    function = {"name": "read", "arguments": "{}"}
    sealed = {"type": "reasoning", "encrypted_content": "sealed"}
    items = [
        *STORY,
        sealed,
        {"type": "function_call", "id": "sealed", "call_id": "a", **function},
        {"type": "function_call_output", "call_id": "a", "output": "Fine."},
    ]
    if protocol == "openai":
        calls = {"tool_calls": [{"id": "a", "function": function}], "reasoning_details": [sealed]}
        result = {"role": "tool", "tool_call_id": "a", "content": "Fine."}
        items = [*STORY, {"role": "assistant", "content": None, **calls}, result]
    await with_secret_closed(relay := start())
    call = await relay.prepare(protocol, CLAUDE, body_of(items, protocol))
    assert b"sealed" in call.body
    mended = call.mended(400, b'{"error": {"code": "invalid_encrypted_content"}}')
    assert b"sealed" not in mended and b"Fine." in mended
    assert await send(relay, items, protocol=protocol) == mended


async def test_reasoning_goes_when_one_of_its_calls_is_closed(start):
    call = {"type": "function_call", "id": "bound", "name": "read", "arguments": "{}"}
    items = [*talk("Read both"), {"type": "reasoning", "id": "bound", "summary": [text(SECRET)]}]
    items += [call | {"call_id": id} for id in "ab"]
    items += [{"type": "function_call_output", "call_id": id, "output": id * 9} for id in "ab"]
    await send(relay := start(), items, protocol="responses")
    mark(relay.chats[0], "m2.1")
    sent = await send(relay, items, protocol="responses")
    assert b"bound" not in sent and b"aaa" not in sent and b"bbb" in sent


async def test_a_rewind_with_no_id_leaves_out_thinking_that_saw_what_is_now_closed(start):
    items = STORY + step("a")
    await send(relay := start(), items + step("b"), headers=PI)
    mark(relay.chats[0], "m3")
    await send(relay, items + step("b") + step("c"), headers=PI)
    assert b"Hmm" not in await send(relay, items, headers=PI)


async def test_a_refused_size_is_mended_from_then_on(start):
    items = talk("Read them all") + [m for n in range(12) for m in step(f"c{n}", CODE)]
    call = await start().prepare("anthropic", CLAUDE, body_of(items))
    assert call.body == body_of(items)
    mended = call.mended(400, b"prompt is too long: 13000 tokens > 8000 maximum")
    later = await send(start(), items + step("z"))
    assert max(count_tokens(each.decode()) for each in (mended, later)) < 8_000


async def test_too_many_bytes_are_mended_and_leave_the_window_as_it_was(start):
    items = talk("Read them all") + [m for n in range(12) for m in step(f"c{n}", CODE)]
    call = await (relay := start()).prepare("anthropic", CLAUDE, body_of(items))
    mended = call.mended(413, b'{"error": {"type": "request_too_large"}}')
    later = json.loads(await send(relay, items + step("z")))["messages"]
    assert len(mended) < len(body_of(items)) * 0.7 and later[:-2] == json.loads(mended)["messages"]
    assert relay.chats[0].model.window[0] == 100_000


# Review


async def test_a_held_request_goes_as_it_was_inspected(start):
    (relay := start()).is_reviewing = True
    waiting = await held(relay, STORY)
    [chat] = relay.chats
    assert chat.request(None).body == body_of(STORY)
    mark(chat, "m3")
    inspected = chat.request(None).body
    chat.release()
    assert await waiting == inspected and b"heliotrope" not in inspected
    assert await send(relay, STORY) == inspected  # as after the provider's 529


@pytest.mark.parametrize("is_released_meanwhile", [False, True])
async def test_a_resent_request_is_the_same_one(start, is_released_meanwhile):
    (relay := start()).is_reviewing = True
    (await held(relay, STORY)).cancel()
    [chat] = relay.chats
    mark(chat, "m3")
    again = asyncio.create_task(send(relay, STORY))
    await asyncio.sleep(0 if is_released_meanwhile else 0.05)
    chat.release()
    assert b"heliotrope" not in await again
    assert len(told(relay, "held")) == len(chat.requests.listed()) == 1


async def test_a_request_is_refused_by_the_user_or_for_a_later_one(start):
    (relay := start()).is_reviewing = True
    first, second = await held(relay, STORY[:3]), await held(relay, STORY)
    relay.chats[0].refuse()
    for waiting, why in ((first, "later request"), (second, "did not let")):
        with pytest.raises(Refused, match=why):
            await waiting
