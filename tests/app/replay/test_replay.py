import json

import pytest

from foldchat.app.cli.demo import recorded_session
from foldchat.app.replay.history import cold_in
from foldchat.app.replay.runs import Replayer, Reuse, Tally, lines, names
from foldchat.app.transfer.importers import Recorded, read_chats
from foldchat.app.transfer.parallel import unwatched
from foldchat.folding.budget import Limits
from foldchat.folding.log.chat import Chat
from foldchat.folding.policy import PRESETS
from foldchat.folding.text.tokens import count_tokens
from tests.support.chats import coding_chat

LINE = "total_price = sum(row.price for row in rows)"


def talk(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]


def rows(path):
    return [json.loads(row) for row in path.read_bytes().splitlines()]


def test_it_prints_the_preset_beside_the_baselines_and_creates_nothing(foldchat, saved, home):
    result = foldchat("replay", saved(coding_chat(40)), "--preset", "eager")
    table = result.out.partition("\npreset ")[2].partition("\n\n")[0].splitlines()[1:]
    assert [row.split()[0] for row in table] == ["eager", "full", "window", "summary", "memory"]
    assert table[1].split()[1:4:2] == ["100.0%", "100.0%"]
    assert "1 chat, 20 requests, a window of 128,000 tokens" in result.out
    assert "▲ fold" in result.out
    assert not home.exists()


def test_a_trace_holds_the_requests_that_were_counted(foldchat, saved, tmp_path):
    messages = [{"role": "system", "content": "Be brief."}, *coding_chat(40)]
    flags = ("--preset", "eager", "--json", "--trace", tmp_path / "new/traces")
    figures = foldchat("replay", saved(messages, "my.chat.json"), *flags).json["presets"]["eager"]
    trace = rows(tmp_path / "new/traces/my.chat.jsonl")
    assert [row["index"] for row in trace] == list(range(1, 41, 2))
    assert all(
        row["messages"][-1]["content"].endswith(messages[row["index"]]["content"]) for row in trace
    )
    assert trace[0]["task"] == "t1" and len({row["task"] for row in trace}) > 2
    sent = (message["content"] for row in trace for message in row["messages"])
    assert figures["tokens"] == sum(count_tokens(text) + 4 for text in sent)
    assert figures["sent"] < 1


def test_each_chat_of_a_file_has_its_own_trace(foldchat, saved, tmp_path):
    path = saved([talk("One", "1"), talk("Two", "2", "More")])
    data = foldchat("replay", path, "--json", "--trace", tmp_path).json
    assert [chat["turns"] for chat in data["chats"]] == [1, 2]
    assert [len(rows(tmp_path / f"chat-{n}.jsonl")) for n in (1, 2)] == [1, 2]


def test_a_trace_overwrites_neither_a_chat_nor_another_trace(foldchat, saved, tmp_path):
    path = saved(talk("One", "1"), "a.jsonl")
    assert "would overwrite" in foldchat("replay", path, "--trace", tmp_path).err
    assert json.loads(path.read_text()) == talk("One", "1")
    other = saved(talk("Two", "2"), "b/a.json")
    assert "Two chats" in foldchat("replay", path, other, "--trace", tmp_path / "t").err
    assert not (tmp_path / "t").exists()


def test_outgrowing_the_window_is_reported(foldchat, saved):
    messages = coding_chat(30) + talk("word " * 3_000, "Too long.", "Sorry")
    result = foldchat("replay", saved(messages), "--window", 2_000)
    assert result.status == 0
    assert "full outgrew the window at" in result.out
    assert "balanced outgrew the window at 1 request," in result.out


@pytest.mark.parametrize("system", ["", "Be brief. " * 400])
def test_full_history_by_addition_is_what_the_engine_sends(system):
    messages = coding_chat(31) + talk("", LINE, "again", LINE)[1:]
    replayer = Replayer(Recorded("", messages, system), Limits(window=4_000))
    played = replayer.play(Chat(), PRESETS["full"], unwatched)
    assert played == replayer.full_history()
    assert played.lines and played.names and 0 < played.too_large < played.turns


def run(pause=1):
    """A request, six reads of which the fourth takes `pause` seconds, and an answer."""
    messages, now = [{"role": "user", "content": "Read them all.", "time": 1}], 1
    for n in range(6):
        call = {"id": f"c{n}", "function": {"name": "read_file", "arguments": f'{{"path":"{n}"}}'}}
        messages.append({"role": "assistant", "tool_calls": [call], "time": now + 1})
        now += 1 + (pause if n == 3 else 1)
        text = "\n".join(f"rate_{n}_{line} = {line}" for line in range(200))
        messages.append({"role": "tool", "tool_call_id": f"c{n}", "content": text, "time": now})
    return [*messages, {"role": "assistant", "content": "Done.", "time": now + 1}]


def test_a_run_has_a_request_before_each_reply_and_a_long_pause_empties_the_cache(foldchat, saved):
    flags = ("--json", "--preset", "careful")
    warm, cold = (foldchat("replay", saved(run(pause)), *flags).json for pause in (200, 400))
    assert (warm["turns"], warm["requests"]) == (1, 7)
    assert warm["presets"]["careful"]["whole"] == 1  # it leaves so short a run alone
    assert "7 requests" in foldchat("replay", saved(run())).out
    for name in ("full", "careful"):
        assert cold["presets"][name]["tokens"] == warm["presets"][name]["tokens"]
        assert cold["presets"][name]["cost"] > 1.3 * warm["presets"][name]["cost"]


def test_the_timeline_of_a_file_has_its_pauses(saved, open_session):
    recorded = read_chats(saved(run(400))).chats[0]
    chat = recorded_session(open_session().services, recorded).chat
    assert cold_in(chat.log) == {0, 4}
    assert not any(call.hidden_input for call in chat.calls)


def test_the_whole_bill_has_the_replies_and_agrees_with_stats(foldchat, saved):
    messages = coding_chat(80)
    presets = foldchat("replay", saved(messages), "--json").json["presets"]
    own, full = presets["balanced"], presets["full"]
    replies = 5 * sum(count_tokens(message["content"]) + 4 for message in messages[1::2])
    assert own["folds"] and own["reply_cost"] == full["reply_cost"] == replies
    assert own["whole"] == pytest.approx((own["cost"] + replies) / (full["cost"] + replies), 1e-4)
    foldchat("import", saved(messages))
    stats = foldchat("stats", "--json").json
    assert stats["bill_saved_share"] == pytest.approx(1 - own["whole"], abs=0.02)


def test_full_history_counts_only_what_could_have_been_sent(foldchat, saved):
    data = foldchat("replay", saved(coding_chat(80)), "--window", 2_000, "--json").json
    assert data["presets"]["full"]["tokens"] < 2_000 * data["requests"]


def test_the_cache_serves_only_a_long_repeated_start():
    tally = Tally()
    tally.add_request(2_000, 1_000, Limits())
    assert tally.cost == 2_500
    tally.add_request(3_000, 2_000, Limits())
    assert tally.cost == 2_500 + 200 + 1_250


def test_a_sliding_window_costs_more_unless_there_is_no_cache(foldchat, saved):
    path = saved(coding_chat(40))
    assert foldchat("replay", path, "--json").json["presets"]["window"]["billed"] > 1
    window = foldchat("replay", path, "--json", "--cache-prices", 1, 1).json["presets"]["window"]
    assert window["billed"] == window["sent"] < window["whole"] < 1


def test_reuse_is_what_a_reply_took_from_before_its_request():
    other = "return parse_header(first_line, strict=True)"
    messages = talk("Sum", f"{LINE}\nx = 1", "Parse", other, "Both", f"+   {LINE}\n{other}\nx = 1")
    reuse = Reuse(messages, lines)
    assert reuse.turns == 1
    assert [reuse.kept(4, messages[start:5]) for start in (0, 2, 4)] == [1, 0.5, 0]
    assert Reuse(talk("Sum", LINE, LINE, LINE), lines).turns == 0
    assert lines(f"    12→{LINE}\n13\t  {LINE}") == {LINE}
    assert names("see main.py, readRows, MAX_ROWS, a_b and plain") == {
        "main.py",
        "readRows",
        "MAX_ROWS",
    }


def test_the_config_sets_the_preset_and_leaves_the_baselines(foldchat, saved, home):
    home.mkdir()
    (home / "config.toml").write_text('preset = "eager"\n[folding]\nfold = false\n')
    presets = foldchat("replay", saved(coding_chat(40)), "--json").json["presets"]
    assert presets["eager"]["folds"] == 0 < presets["window"]["folds"]


def test_an_export_of_an_empty_chat_replays(foldchat, saved):
    path = saved({"format": "foldchat", "version": 1, "messages": [], "log": []})
    assert "0 requests" in foldchat("replay", path).out


def test_a_file_name_that_is_not_utf_8_is_reported(foldchat, saved):
    try:
        path = saved(talk("One", "1"), "caf\udce9.json")
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    assert foldchat("replay", path, "--json").json["chats"][0]["file"].endswith("caf\ufffd.json")
