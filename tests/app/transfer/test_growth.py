import json
from contextlib import closing

from foldchat.app.session.services import Services
from foldchat.folding.planning import manual
from tests.app.transfer.importers.test_agents import SAME_SESSION, call, item, lines, output, says
from tests.app.transfer.test_import import stored

LOG = SAME_SESSION["Codex log"].splitlines(keepends=True)


def contents(chat):
    return [[(part.text, part.summary) for part in message.parts] for message in chat.messages]


def test_a_growing_log_stays_one_chat(foldchat, saved):
    for end in range(4, len(LOG) + 1):
        assert foldchat("import", saved("".join(LOG[:end]))).status == 0
    assert "Already imported" in foldchat("import", saved("".join(LOG[:8]))).out
    assert list(stored()) == ["fix-it"]
    foldchat("import", saved("".join(LOG)), "--chat", "whole")
    assert contents(stored()["fix-it"]) == contents(stored()["whole"])
    assert "model" not in stored()["whole"].settings
    exported = json.loads(foldchat("export", "fix-it", "--format", "json").out)
    assert foldchat("import", saved(exported), "--chat", "again").status == 0


def test_a_chat_keeps_its_marks_as_it_grows(foldchat, saved):
    foldchat("import", saved("".join(LOG[:8])))
    with closing(Services.open().chats.open("fix-it")) as file:
        file.save([*file.load(), manual.configure("preset", "full")])
        assert "open in another" in foldchat("import", saved("".join(LOG))).err
    assert "Brought up to date: 1 chat\n  fix-it  4" in foldchat("import", saved("".join(LOG))).out
    assert stored()["fix-it"].settings["preset"] == "full"


def test_another_session_with_the_same_start_is_another_chat(foldchat, saved):
    for reply in ("One", "Two", "One"):
        foldchat("import", saved(lines(item(says("user", "Go")), item(says("assistant", reply)))))
    assert sorted(stored()) == ["go", "go-2"]


def test_steps_that_a_release_worded_differently_are_no_new_chat(foldchat, saved, monkeypatch):
    path = saved([says("user", "Go"), call("c", "ls -l"), output("c", "a")])
    with monkeypatch.context() as patch:
        patch.setattr("foldchat.app.transfer.importers.calls.SUMMARY_WIDTH", 3)
        foldchat("import", path)
    assert "Already imported" in foldchat("import", path).out
    other = saved([says("user", "Go"), call("c", "ls -l"), output("c", "b")])
    assert "Imported 1 chat" in foldchat("import", other).out
