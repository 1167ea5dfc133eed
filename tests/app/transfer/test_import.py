import json
from pathlib import Path

import pytest

from foldchat.app.session.services import Services
from foldchat.app.transfer import importing, parallel
from foldchat.app.transfer.importers import Recorded
from foldchat.app.transfer.importing import log_of
from foldchat.folding.library import replay
from foldchat.folding.library.replay import Player, script_of
from foldchat.folding.log.chat import Chat
from tests.support.chats import coding_chat
from tests.support.talk import Talk, answer
from tests.support.worked import worked_chat

FORMAT_1 = Path(__file__).parent / "export-format-1.json"


def exchange(question, answer="Done."):
    return [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]


def stored():
    chats = Services.open(reading=True).chats
    return {info.name: Chat(chats.log(info)) for info in chats.listed()}


def request(foldchat, server, name):
    flags = ("--base-url", server.url, "--model", "test-model")
    return foldchat("ask", "--chat", name, "--dry-run", *flags, "and now?").json["messages"]


def test_an_imported_chat_has_tasks_and_can_be_continued(foldchat, saved, server):
    messages = [{"role": "system", "content": "Answer in rhyme."}, *coding_chat(40)]
    result = foldchat("import", saved({"title": "What's in a Name?", "messages": messages}))
    assert "whats-in-a-name  40 messages" in result.out
    assert len(stored()["whats-in-a-name"].tasks) > 2

    flags = ("--base-url", server.url, "--model", "test-model")
    assert foldchat("ask", "--chat", "whats-in-a-name", *flags, "go on").out == "ok\n"
    sent = server.requests[0].json["messages"]
    assert sent[0]["content"].startswith("Answer in rhyme.")
    assert sent[-2] == messages[-1]
    assert len(stored()["whats-in-a-name"].messages) == 42


def test_an_ordinary_chat_imports_exactly_as_it_replays():
    messages, chat, setup = coding_chat(120), Chat(), Talk().setup
    assert len(list(Player(chat, setup).play(script_of(messages, setup.count)))) == 60
    assert log_of(Recorded("", messages), setup) == chat.log


@pytest.mark.parametrize("limit", [("PLANNED_MESSAGES", 101), ("PLANNED_CHARACTERS", 30_000)])
@pytest.mark.parametrize("tagged", [101, 20_000])
def test_the_distant_past_of_a_huge_chat_is_archived_with_its_rules_and_can_be_recalled(
    foldchat, saved, server, monkeypatch, limit, tagged
):
    monkeypatch.setattr(replay, *limit)
    monkeypatch.setattr(replay, "TAGGED_MESSAGES", tagged)
    early = exchange("Always use type hints. Write zebra_quota.", answer("zebra_quota", 9))
    messages = [*early, *coding_chat(500)]
    foldchat("import", saved(messages), "--chat", "huge")
    chat = stored()["huge"]
    assert [m.text for m in chat.messages] == [m["content"] for m in messages]
    assert 1 not in chat.folds.live
    if tagged < len(messages):
        assert (chat.tasks[1].title, chat.tasks[1].state) == ("Messages 1 to 200", "archived")
    else:
        monkeypatch.setattr(replay, limit[0], 10**9)
        whole = Chat(log_of(Recorded("", messages), Talk().setup))
        assert chat.tasks.of_messages == whole.tasks.of_messages and len(chat.tasks) > 5
    assert 3 < len(chat.calls) < 51
    assert all(task.title for task in chat.tasks.values())

    flags = ("--base-url", server.url, "--model", "test-model", "--dry-run")
    asked = "what does zebra_quota_total hold in zebra_quota?"
    sent = foldchat("ask", "--chat", "huge", *flags, asked).json["messages"]
    assert "Always use type hints" in sent[0]["content"]
    assert "def zebra_quota" in sent[-1]["content"]
    exported = saved(foldchat("export", "huge", "--format", "json").json, "export.json")
    assert foldchat("import", exported).out.startswith("Already imported")


@pytest.mark.parametrize("limit", ["HUGE_MESSAGES", "HUGE_CHARACTERS"])
def test_a_huge_import_plans_each_chat_at_its_first_use_to_the_same_end(
    foldchat, saved, server, monkeypatch, limit
):
    system = {"role": "system", "content": "Answer in rhyme."}
    lined = exchange("Sort the okapi list", "Done.\n<!-- task: Okapi | open | UNSEEN -->")
    path = saved([system, *coding_chat(60), *lined])
    foldchat("import", path, "--chat", "now")
    monkeypatch.setattr(importing, limit, 10)
    foldchat("import", path, "--chat", "later")
    assert "Not counted: 1 imported chat" in foldchat("stats").err
    assert "later" in foldchat("chats", "okapi").out and not foldchat("chats", "UNSEEN").out
    log = stored()["now"].log
    assert stored()["later"].log == log
    flags = ("--base-url", server.url, "--model", "test-model")
    assert foldchat("ask", "--chat", "later", *flags, "go on").out == "ok\n"
    assert stored()["later"].log[: len(log)] == log and not foldchat("stats").err
    assert foldchat("chats").out.split()[3] == "64"


def test_importing_again_changes_nothing_unless_it_is_given_a_new_name(foldchat, saved):
    foldchat("import", saved(exchange("Sort a list")), "--chat", "mine")
    renamed = saved({"title": "Other", "messages": exchange("Sort a list")}, "renamed.json")
    for arguments in [(), ("--chat", "MINE")]:
        again = foldchat("import", renamed, *arguments)
        assert again.status == 0 and again.out.startswith("Already imported")
    assert list(stored()) == ["mine"]
    foldchat("import", renamed, "--chat", "copy")
    assert list(stored()) == ["copy", "mine"]


def test_a_name_that_another_chat_holds_is_refused(foldchat, saved):
    foldchat("import", saved(exchange("One")), "--chat", "work-2")
    result = foldchat("import", saved([exchange("Two"), exchange("Three")]), "--chat", "work")
    assert result.status == 1 and "Another chat is called 'work-2'" in result.err
    assert list(stored()) == ["work-2"]


def test_chats_get_readable_names_and_what_is_skipped_is_counted(foldchat, saved):
    long = "Please refactor the importer so that it streams rows"
    tool = {"role": "tool", "content": "42"}
    chats = [exchange("读取 CSV 文件"), exchange("?!"), exchange(long), exchange(long, "No.")]
    result = foldchat("import", saved([*chats, [*chats[0], tool]]))
    slug = "please-refactor-the-importer-so-that-it"
    assert set(stored()) == {"读取-csv-文件", "imported", slug, f"{slug}-2"}
    assert "Skipped: tool results without a call (1), repeated chats (1)." in result.out


def test_a_grown_file_adds_only_its_new_chats(foldchat, saved):
    foldchat("import", saved([exchange("One"), exchange("Two")]))
    result = foldchat("import", saved([exchange("One"), exchange("Two"), exchange("Three")]))
    assert "Imported 1 chat" in result.out and "unchanged: 2 chats" in result.out


def test_a_file_that_cannot_be_read_imports_nothing(foldchat, saved, home):
    result = foldchat("import", saved(json.dumps(exchange("One")) + "\n[{"))
    assert result.status == 1 and "invalid JSON at line 2" in result.err
    assert not home.exists()


def test_workers_give_the_same_chats_and_progress_is_shown(foldchat, saved, monkeypatch):
    path = saved([coding_chat(20, seed) for seed in range(3)])
    monkeypatch.setattr("foldchat.app.cli.output.QUIET_SECONDS", 3_600)  # however slow the machine
    assert foldchat("import", path, "--chat", "here").err == ""
    monkeypatch.setattr(parallel, "CHARACTERS_PER_WORKER", 1)
    monkeypatch.setattr("foldchat.app.cli.output.QUIET_SECONDS", 0)
    assert foldchat("import", path, "--chat", "there").err.startswith("Importing 3 chats: ")
    chats = stored()
    for end in ("", "-2", "-3"):
        assert chats[f"here{end}"].log == chats[f"there{end}"].log


def test_an_export_comes_back_whole(foldchat, tmp_path, server):
    original, path = worked_chat(40, seed=3), tmp_path / "out.json"
    assert original.marks and original.folds.digested
    Services.open().chats.create("first", "A title", original.log)
    foldchat("export", "first", "--output", path)
    assert foldchat("import", path).out.startswith("Already imported")

    foldchat("import", path, "--chat", "second")
    assert stored()["second"].log == original.log
    assert request(foldchat, server, "second") == request(foldchat, server, "first")
    assert foldchat("export", "second", "--format", "JSON").out == path.read_text("utf-8")


def test_an_export_of_format_1_is_still_read(foldchat, server):
    assert foldchat("import", FORMAT_1, "--chat", "old").status == 0
    sent = "\n".join(message["content"] for message in request(foldchat, server, "old"))
    assert "The project uses Python 3.11" in sent
    assert "t1 Read a CSV (closed; m1–m4)" in sent
    assert "Save it as UTF-8." in sent  # pinned, in the folded task
    assert "import csv" not in sent  # folded
    assert "hunter2" not in sent  # closed


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda export: export["messages"][0].update(content="Hi"), "`messages` differ"),
        (lambda export: export["log"].pop(1), "of its log"),
    ],
)
def test_an_edited_export_is_refused_with_its_whole_file(foldchat, saved, edit, cause):
    sound, edited = (json.loads(FORMAT_1.read_bytes()) for _ in range(2))
    edit(edited)
    result = foldchat("import", saved([sound, edited]))
    assert result.status == 1 and cause in result.err
    assert not stored()
    del edited["format"]
    assert foldchat("import", saved(edited)).status == 0


def test_json_holds_the_messages_exactly(foldchat, saved):
    messages = exchange("  tabs\tand \x1b[2J\r\n", "好的 \U0001f600\n")
    foldchat("import", saved(messages), "--chat", "c")
    assert foldchat("export", "c", "--format", "json").json["messages"] == messages


def test_markdown_shows_tasks_and_marks(foldchat):
    foldchat("import", FORMAT_1, "--chat", "old")
    text = foldchat("export", "old").out
    assert text.startswith("# Reader\n")
    assert "## t1 Read a CSV (closed)\n\n### You (m1)" in text
    assert "### Model (m4, pinned)\n\nSave it as UTF-8." in text
    assert "### You (m5, closed: not sent to the model)" in text


def test_markdown_closes_a_fence_that_a_reply_left_open(foldchat, saved):
    messages = exchange("Code?", "````py\nx = 1") + exchange("More?", "```\ny\n```")
    foldchat("import", saved(messages), "--chat", "c")
    text = foldchat("export", "c").out
    assert "````py\nx = 1\n````\n" in text and text.endswith("```\ny\n```\n")


def test_exporting_an_unknown_chat_creates_nothing(foldchat, home):
    result = foldchat("export", "nope")
    assert result.status == 1 and "no chat called 'nope'" in result.err
    assert not home.exists()
