import json
import subprocess
from contextlib import closing

import pytest
from PIL import Image

from foldchat.app import paths
from foldchat.app.session.forking import fork
from foldchat.app.session.services import Services
from foldchat.app.session.session import Session
from foldchat.app.store.database import Database
from foldchat.folding.planning import manual
from tests.support.core import FOLDCHAT, configure
from tests.support.server import reply, tool_call, tool_reply

ASK = ("ask", "--chat", "work")


@pytest.fixture(autouse=True)
def file(home, server, tmp_path, monkeypatch):
    configure(home, server)
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    (path := tmp_path / "project/a.py").write_text("old_text = 1\n")
    return path


def do(make, name="work"):
    services = Services.open()
    with closing(services.chats.database), closing(services.chats.open(name)) as file:
        session = Session(services, file)
        if action := make(session):
            session.do(action)
        return session


def pin(ref="m1.1"):
    do(lambda session: manual.pin(session.chat, ref))


def sent(server):
    return json.dumps(server.requests[-1].json["messages"])


def stored_images():
    with closing(Database(paths.store_file())) as database:
        return [body for (body,) in database.rows("SELECT body FROM images")]


@pytest.mark.parametrize("mention", ["@a.py", "@a.py:1"])
def test_a_pinned_file_follows_the_disk_and_past_requests_keep_their_bytes(
    cli, server, file, mention
):
    cli(*ASK, mention)
    pin()
    file.write_text("new_text = 1\n")
    assert "new_text" in cli(*ASK, "--dry-run", "and now?")[1]
    assert "refreshed a.py" in cli(*ASK, "and now?")[2]
    assert "new_text" in sent(server) and "old_text" not in sent(server)
    assert "refreshed" not in cli(*ASK, "again")[2]
    past = []
    do(lambda session: past.append(session.requests.read(session.requests.listed()[0])[1]))
    assert b"old_text" in past[0]


def test_a_pinned_file_follows_an_edit_in_mid_run(cli, server):
    cli(*ASK, "--tools", "edit", "@a.py")
    pin()
    edit = tool_call("edit_file", path="a.py", old="= 1", new="= 2")
    server.queue(tool_reply(edit), reply("Done."))
    assert cli(*ASK, "--tools", "edit", "--yes", "make it 2")[0] == 0
    first = next(m for m in server.requests[-1].json["messages"] if m["role"] == "user")
    assert "old_text = 2" in first["content"] and "old_text = 1" not in first["content"]


@pytest.mark.parametrize("is_gone", [False, True])
def test_the_model_is_told_of_a_stale_file_once_and_the_prompt_only_grows(
    cli, server, file, is_gone
):
    cli(*ASK, "@a.py")
    file.unlink() if is_gone else file.write_text("new_text = 1\n")
    for text in ("and now?", "again"):
        before = server.requests[-1].json["messages"]
        cli(*ASK, text)
        assert server.requests[-1].json["messages"][: len(before)] == before
        assert sent(server).count("copy is stale") == 1 and "new_text" not in sent(server)


def test_a_new_secret_in_a_pinned_file_is_masked(cli, server, file):
    cli(*ASK, "@a.py")
    pin()
    key = "AKIA" + "A" * 16
    file.write_text(f"key = '{key}'\n")
    code, _, error = cli(*ASK, "and now?")
    assert not code and "1 secret masked" in error and key not in sent(server)
    cli(*ASK, "--allow-secrets", "and now?")
    assert key in sent(server)


@pytest.mark.parametrize("how", ["other folder", "link", "import"])
def test_a_file_that_was_not_attached_here_is_not_read(cli, server, file, monkeypatch, how):
    cli(*ASK, "@a.py")
    pin()
    (other := file.parent.parent / "a.py").write_text("new_text = 1\n")
    if how == "other folder":
        monkeypatch.chdir(other.parent)
    elif how == "link":
        file.unlink()
        file.symlink_to(other)
    else:
        cli("export", "work", "--output", "chat.json")
        do(lambda session: session.file.delete())
        assert cli("import", "chat.json", "--chat", "work")[0] == 0
        file.write_text("new_text = 1\n")
    assert cli(*ASK, "and now?")[0] == 0
    assert "old_text" in sent(server) and "new_text" not in sent(server)


def test_a_refreshed_chat_can_be_exported_and_imported(cli, server, file):
    cli(*ASK, "@a.py")
    file.write_text("stale_text = 1\n")
    cli(*ASK, "so?")
    pin()
    cli(*ASK, "and now?")
    cli("export", "work", "--output", "chat.json")
    assert cli("import", "chat.json", "--chat", "copy")[0] == 0
    assert "stale_text" in cli("ask", "--chat", "copy", "--dry-run", "well?")[1]


@pytest.mark.parametrize("suffix", ["png", "jpg", "gif", "webp"])
def test_an_image_is_stored_on_send_and_deleted_with_its_last_chat(cli, file, suffix):
    Image.new("RGB", (750, 400)).save(shot := file.with_name(f"shot.{suffix}"))
    assert cli(*ASK, "--dry-run", f"@{shot.name}")[0] == 0
    assert stored_images() == []
    assert cli(*ASK, f"@{shot.name}")[0] == 0
    part = do(lambda session: None).chat.message(1).parts[1]
    assert part.image.media_type == Image.open(shot).get_format_mimetype()
    assert 400 < part.tokens < 430

    def branch(session):
        session.services.chats.create("fork", "", fork(session.chat, 2)[0])
        session.file.delete()

    do(branch)
    assert stored_images() == [shot.read_bytes()]
    cli("export", "fork", "--output", "chat.json")
    do(lambda session: session.file.delete(), "fork")
    assert stored_images() == []
    assert cli("import", "chat.json")[0] == 0
    assert stored_images() == [shot.read_bytes()]


def test_a_folded_image_is_sent_again_when_pinned_or_restored(cli):
    def images_after(make):
        counts = []
        do(make)
        do(lambda s: counts.extend(len(m.images) for m in s.request(None).plan.prompt.messages()))
        return sum(counts)

    Image.new("RGB", (800, 800)).save("shot.png")
    cli(*ASK, "what is wrong in @shot.png")
    assert images_after(lambda session: manual.new_task(session.chat, "Other")) == 1
    assert images_after(lambda session: manual.close(session.chat, "t1", session.setup)) == 0
    assert images_after(lambda session: manual.pin(session.chat, "m1.1")) == 1
    assert images_after(lambda session: manual.close(session.chat, "m1.1", session.setup)) == 0
    assert images_after(lambda session: manual.restore(session.chat, "m1.1")) == 1


@pytest.mark.parametrize(
    ("write", "said"),
    [
        (lambda path: path.write_bytes(b"\x89PNG\r\n"), "is damaged"),
        (lambda path: path.write_bytes(bytes(3_750_001)), "limit of 3.75 MB"),
        (lambda path: Image.new("1", (8001, 1)).save(path), "8,000 pixels"),
    ],
)
def test_a_bad_image_is_refused(cli, file, write, said):
    write(file.with_name("shot.png"))
    code, _, error = cli(*ASK, "@shot.png")
    assert code and said in error


def test_ask_says_that_it_waits_for_a_pipe():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*FOLDCHAT, *ASK, "--dry-run", "why?"], **pipes) as process:
        assert b"waiting for the piped input" in process.stderr.readline()
        assert b"late" in process.communicate(b"late")[0]
