"""The files that one release wrote, and ways to read them back. Each folder has a README."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from foldchat.widgets.plain.decisions import done


class Release:
    def __init__(self, number):
        self.number = number
        self.files = Path(__file__).with_name(f"format_{number}")
        self.expected = json.loads((self.files / "expected.json").read_bytes())

    def __str__(self):
        return self.files.name

    def configure(self, home, server):
        """Its config, pointed at this test's server. The MCP servers at its end are left out."""
        text = (self.files / "config.toml").read_text(encoding="utf-8").partition("[mcp.")[0]
        text = re.sub(r"http://127\.0\.0\.1:\d+/v1", server.url, text)
        (home / "config.toml").write_text(text, encoding="utf-8")

    def install(self, home, server):
        """Its config, and a copy of its store."""
        self.configure(home, server)
        return shutil.copyfile(self.files / "chats.db", home / "chats.db")

    def received(self, name):
        return [path.read_bytes() for path in sorted(self.files.glob(f"received/{name}.*.json"))]


def summary(session):
    """As expected.json has it since format 2. None of it depends on what would be planned next."""
    chat = session.chat
    parts = [part for message in chat.messages for part in message.parts]
    found = {
        "title": session.file.title,
        "messages": [(m.role, m.cut, m.reasoning, m.shown, m.content) for m in chat.messages],
        "steps": [(part.summary, part.outcome, part.diff) for part in parts if part.call],
        "images": [len(session.services.images.get(p.image.hash)) for p in parts if p.image],
        "task of each": chat.tasks.of_messages,
        "tasks": [(task.id, task.title, task.state, task.parent) for task in chat.tasks.values()],
        "marks": chat.marks,
        "settings": chat.settings,
        "rules": [(rule.id, rule.kind, rule.text) for rule in chat.rules.values()],
        "unfolded": list(chat.folds.live),
        "digested": {n: [line.text for line in lines] for n, lines in chat.folds.digested.items()},
        "fold log": [
            (done(action, chat.log), action.reason, action.change, number in chat.undone)
            for number, action in enumerate(chat.log)
            if action.is_decision
        ],
        "calls": [(call.purpose, call.model, call.input, call.cost) for call in chat.calls],
    }
    return json.loads(json.dumps(found))


def past_requests(session):
    return [session.requests.read(each)[1] for each in session.requests.listed()]


def query(store, statement):
    with closing(sqlite3.connect(store)) as connection:
        return connection.execute(statement).fetchall()
