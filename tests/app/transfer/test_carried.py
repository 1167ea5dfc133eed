"""What an export may bring to another machine."""

from foldchat.app.session.forking import fork
from foldchat.app.session.services import Services
from foldchat.app.transfer.exporting import exported
from foldchat.folding.log.chat import Chat
from foldchat.folding.log.events import Action, Edit, Message, Part, ToolCall
from foldchat.folding.log.ids import Ref
from foldchat.folding.planning import file_edits, manual
from tests.support.talk import Talk

CHOICES = {"model": "cloud/x", "tools": "edit", "commands": "allowed", "notes": "off", "new": "1"}


def imported(foldchat, tmp_path, chat):
    (path := tmp_path / "theirs.json").write_text(exported("Theirs", chat, "json"))
    assert foldchat("import", path, "--chat", "theirs").status == 0
    chats = Services.open(reading=True).chats
    return Chat(chats.log(chats.find("theirs")))


def settings_while_undoing(chat):
    while any(manual.can_undo(chat, number) for number in range(len(chat.log))):
        yield dict(chat.settings)
        chat.record(manual.undo(chat))
    yield chat.settings


def test_no_undo_or_fork_brings_back_what_the_author_chose(foldchat, tmp_path):
    talk = Talk()
    for name, value in (CHOICES | {"system": "Be brief."}).items():
        talk.chat.record(manual.configure(name, value))
    talk.say("hello")
    talk.chat.record(manual.configure("model", None))
    talk.say("again")
    talk.chat.record(manual.configure("model", "cloud/y"))
    chat = imported(foldchat, tmp_path, talk.chat)
    assert chat.settings == {"system": "Be brief."}
    for each in (*(Chat(fork(chat, number)[0]) for number in range(1, 5)), chat):
        assert not any(CHOICES.keys() & found.keys() for found in settings_while_undoing(each))


def test_an_imported_edit_belongs_to_no_file_here(foldchat, tmp_path, monkeypatch):
    chat = Chat([Action((Message(1, "user", (Part("hi"),)),))])
    chat.record(file_edits.applied(Ref("m1"), Edit("a.py", "theirs\n", "mine\n", "guessed")))
    monkeypatch.setattr("foldchat.app.transfer.exporting.portable", list)
    assert file_edits.revert(imported(foldchat, tmp_path, chat)).edit.origin == ""


def test_an_export_holds_no_more_of_a_file_than_the_diff_of_its_edit(foldchat, tmp_path):
    def step(old, shown):
        edit, diff = Edit("a.py", f"{old}\r\n", "b\r\n"), f"@@ -1,1 +1,1 @@\n-{shown}\n+b\n"
        return Part("Edited.", kind="tool", call=ToolCall("c", "edit_file"), diff=diff, edit=edit)

    steps = (Part(""), step("plain", "plain"), step("HUSH", "[secret:1a2b3c4d]"))
    chat = Chat([Action((Message(1, "user", (Part("hi"),)), Message(2, "assistant", steps)))])
    chat.record(file_edits.applied(Ref("m2"), Edit("a.py", "HUSH\n", "b\n")))
    assert "HUSH" not in exported("", chat, "json")
    assert file_edits.revert(imported(foldchat, tmp_path, chat), "m2.1").edit.old == "plain\r\n"
