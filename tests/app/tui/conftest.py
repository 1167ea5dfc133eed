import pytest

from foldchat.app.session.services import Services
from foldchat.app.session.session import Session
from foldchat.app.transfer.importers import Recorded
from foldchat.app.transfer.importing import log_of
from tests.support.chats import CSV_CHAT
from tests.support.core import configure


@pytest.fixture
def ready(home, server):
    configure(home, server)
    return server


@pytest.fixture
def folded(ready):
    """The chat `work`, six turns long: t1, a CSV reader in m1 to m8, has folded; t2 is active."""
    messages = [
        {"role": role, "content": text}
        for turn in CSV_CHAT
        for role, text in zip(("user", "assistant"), turn, strict=True)
    ]
    services = Services.open()
    session = Session(services, services.chats.open("work"))
    session.record(*log_of(Recorded("", messages), session.setup))
    session.file.close()
    services.chats.database.close()
    return ready
