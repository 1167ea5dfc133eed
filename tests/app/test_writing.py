import os
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from foldchat.app import paths
from foldchat.app.store.chats import Chats
from foldchat.app.store.database import Database
from foldchat.app.writing import remove_dead_drafts, whole_file
from foldchat.folding.log.events import Action, Message, Part


@contextmanager
def files_limited_to(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def write(path, data):
    with whole_file(path) as file:
        file.write(data)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.mark.parametrize("link", [None, os.link, os.symlink])
@pytest.mark.parametrize("old", [b"old", b"old" * 900], ids=["short", "long"])
def test_a_file_is_written_whole_or_not_at_all_and_keeps_its_mode_and_links(folder, link, old):
    path = real = folder / "chat.md"
    real.write_bytes(old)
    real.chmod(0o640)
    if link:
        link(real, path := folder / "link.md")
    with pytest.raises(OSError) as raised, files_limited_to(1_000):
        write(path, b"new" * 2_000)
    assert raised.value.filename == str(path) and real.read_bytes() == old
    write(path, b"newer")
    assert real.read_bytes() == b"newer" and path.samefile(real)
    assert real.stat().st_mode & 0o777 == 0o640
    assert set(folder.iterdir()) == {path, real}


def test_a_new_file_that_fails_leaves_nothing(folder):
    with pytest.raises(OSError), files_limited_to(1_000):
        write(folder / "chat.md", b"new" * 2_000)
    assert not list(folder.iterdir())


def test_a_fifo_stays_one(folder):
    os.mkfifo(fifo := folder / "fifo")
    with ThreadPoolExecutor() as pool:
        read = pool.submit(fifo.read_bytes)
        write(fifo, b"through")
        assert read.result(10) == b"through" and fifo.is_fifo()


def test_an_export_goes_to_dev_stdout_and_a_failed_one_spares_the_earlier_file(home, folder):
    with closing(database := Database(paths.store_file())):
        Chats(database).create(
            "work", log=[Action((Message(1, "user", (Part("word " * 20_000),)),))]
        )
    export = [sys.executable, "-m", "foldchat.app.main", "export", "work", "--output"]
    (path := folder / "chat.md").write_text("earlier\n")
    with files_limited_to(50_000):
        failed = subprocess.run([*export, path], capture_output=True, text=True)
    assert failed.returncode == 1 and str(path) in failed.stderr
    assert path.read_text() == "earlier\n"
    with path.open("a") as output:
        subprocess.run([*export, "/dev/stdout"], stdout=output, check=True)
    assert path.read_text().startswith("earlier\n# ")


def test_extended_attributes_are_kept(folder):
    (path := folder / "tagged.txt").write_text("old")
    try:
        os.setxattr(path, "user.colour", b"red")
    except (AttributeError, OSError):
        pytest.skip("this file system has no extended attributes")
    write(path, b"new")
    assert (path.read_bytes(), os.getxattr(path, "user.colour")) == (b"new", b"red")


@pytest.mark.parametrize("is_linked", [False, True])
def test_a_private_file_is_so_even_if_it_existed(folder, is_linked):
    (path := folder / "chat.md").write_text("old")
    path.chmod(0o644)
    if is_linked:
        os.link(path, folder / "link.md")
    with whole_file(path, private=True) as file:
        file.write(b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)


WRITER = """
import pathlib, sys
from foldchat.app.writing import whole_file
with whole_file(pathlib.Path(sys.argv[1])):
    print(flush=True)
    input()
"""


def test_a_draft_is_removed_at_the_next_start_only_if_its_writer_is_dead(home, folder, cli):
    home.mkdir(exist_ok=True)
    (path := folder / "f.txt").write_text("old")
    command, pipe = [sys.executable, "-c", WRITER, path], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe) as writer:
        writer.stdout.readline()
        remove_dead_drafts()
        writer.kill()
    assert len(os.listdir(folder)) == 2
    cli("chats")
    assert os.listdir(folder) == ["f.txt"] and path.read_text() == "old"
    assert not list(home.glob("writing-*"))
