"""Claude.ai's export in parts: a manifest, and a zip for each kind of data."""

import io
import json
import zipfile

import pytest

from foldchat.app.errors import FoldchatError
from foldchat.app.transfer.importers import read_chats

LINK = "https://example.com/once"


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def conversations(title):
    memory = {"type": "injected_prompt_block", "prompt": "What Claude remembers"}
    asked = {"sender": "human", "content": [memory, {"type": "text", "text": "Hi"}]}
    messages = [asked, {"sender": "assistant", "text": "Hello"}]
    return json.dumps([{"name": title, "chat_messages": messages}])


def manifest(*names):
    files = [{"category": n.split("-")[0], "filename": n, "export_url": LINK} for n in names]
    return json.dumps({"total_files": len(files), "data_files": files}, indent=1)


@pytest.fixture
def export(tmp_path):
    parts = {
        "conversations-000.zip": zipped({"conversations.json": conversations("One")}),
        "conversations-001.zip": zipped({"conversations.json": conversations("Two")}),
        "light_metadata-000.zip": zipped({"users.json": "[]"}),
    }
    parts["manifest.json"] = (
        manifest(*parts, "projects-000.zip").replace("\n", "\r\n").encode("utf-8-sig")
    )
    for name, data in {**parts, "all.zip": zipped(parts)}.items():
        (tmp_path / name).write_bytes(data)
    return tmp_path


@pytest.mark.parametrize("given", ["manifest.json", ".", "all.zip"])
def test_every_part_is_read_from_the_manifest_the_folder_or_a_zip_of_it(export, given):
    read = read_chats(export / given)
    assert (read.format, [chat.title for chat in read.chats]) == (
        "Claude.ai export",
        ["One", "Two"],
    )
    assert [message["content"] for message in read.chats[0].messages] == ["Hi", "Hello"]
    assert read.skipped == {"client notes": 2}


def test_a_part_that_the_browser_unpacked_is_found(export):
    with zipfile.ZipFile(export / "conversations-001.zip") as archive:
        archive.extractall(export / "conversations-001")
    (export / "conversations-001.zip").unlink()
    assert len(read_chats(export / "manifest.json").chats) == 2


def test_a_missing_part_is_named_and_costs_no_other(export):
    (export / "conversations-000.zip").unlink()
    read = read_chats(export / "manifest.json")
    assert [chat.title for chat in read.chats] == ["Two"]
    assert read.skipped["unreadable files"] == 1 and "conversations-000.zip" in read.fault


def test_a_manifest_alone_says_what_to_download_and_shows_no_link(read):
    with pytest.raises(FoldchatError, match=r"conversations-000\.zip is not beside it") as caught:
        read(manifest("conversations-000.zip"))
    assert LINK not in str(caught.value)


def test_a_manifest_reads_only_its_own_folder(export):
    (export / "inner").mkdir()
    entry = {"category": "conversations", "filename": "../conversations-000.zip"}
    (export / "inner/manifest.json").write_text(json.dumps({"data_files": [entry, None, {}]}))
    with pytest.raises(FoldchatError, match="is not beside it"):
        read_chats(export / "inner/manifest.json")
