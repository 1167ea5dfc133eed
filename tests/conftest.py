import gc
import io
import json
import os
import sys
from typing import NamedTuple

import pytest

from foldchat.app.cli.root import run
from foldchat.app.session.services import Flags, Services
from foldchat.app.session.session import Session
from tests.support.core import configure
from tests.support.server import Server


def pytest_collection_finish():
    """Spares the collector from going through every module and test again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch, request):
    """No test sees the user's chats, config, keys or proxies. The folder does not exist yet."""
    downloads = request.node.get_closest_marker("local_model")
    for name in list(os.environ):
        if name.endswith("_API_KEY") or (name.upper().endswith("_PROXY") and not downloads):
            monkeypatch.delenv(name)
    folder = tmp_path_factory.mktemp("user") / "foldchat"
    monkeypatch.setenv("FOLDCHAT_HOME", str(folder))
    return folder


@pytest.fixture
def server():
    with Server() as server:
        yield server


@pytest.fixture
async def open_session(home, server):
    """Opens a chat on the server as a new run would, after closing the last one's file."""
    configure(home, server)
    sessions = []

    def open_session(name="work", **flags):
        for earlier in sessions:
            earlier.file.close()
        services = Services.open(Flags(**flags))
        sessions.append(Session(services, services.chats.open(name)))
        return sessions[-1]

    yield open_session
    for session in sessions:
        session.file.close()
        await session.services.aclose()


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs a command in this process, which is much quicker than in its own."""

    def cli(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        return Result(run([str(argument) for argument in arguments]), *capsys.readouterr())

    return cli


@pytest.fixture
def foldchat(cli):
    """The same, under the name that is typed."""
    return cli
