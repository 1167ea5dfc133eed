"""What is remembered about a project. Nothing is written into the project itself."""

import os
from pathlib import Path

from .database import Database

_INSERT = "INSERT OR IGNORE INTO projects (folder, kind, text) VALUES (?, ?, ?)"
_OF_KIND = "FROM projects WHERE folder = ? AND kind = ?"


def project_root(folder: Path) -> Path:
    """The repository around a folder, or else that folder alone. Links are resolved."""
    folder, home = folder.resolve(), Path(os.path.expanduser("~")).resolve()
    # A home folder that is under git holds many projects.
    above = (each for each in (folder, *folder.parents) if each != home)
    return next((each for each in above if os.path.exists(each / ".git")), folder)


class ProjectNotes:
    """Texts of several kinds, each kind in the order in which they were added."""

    def __init__(self, database: Database, folder: Path) -> None:
        self._database, self._folder = database, os.fsencode(folder)

    def texts(self, kind: str) -> list[str]:
        rows = self._database.rows(f"SELECT text {_OF_KIND} ORDER BY id", (self._folder, kind))
        return [text for (text,) in rows]

    def only_elsewhere(self, kind: str) -> list[str]:
        """Those that other projects have, and this one has not."""
        query = f"SELECT text FROM projects WHERE kind = ? EXCEPT SELECT text {_OF_KIND}"
        return [text for (text,) in self._database.rows(query, (kind, self._folder, kind))]

    def add(self, kind: str, text: str) -> None:
        self._database.write(_INSERT, (self._folder, kind, text))

    def set(self, kind: str, text: str) -> None:
        """In place of any other of its kind."""
        with self._database.transaction() as connection:
            connection.execute(f"DELETE {_OF_KIND}", (self._folder, kind))
            connection.execute(_INSERT, (self._folder, kind, text))

    def remove(self, kind: str, text: str) -> None:
        self._database.write(f"DELETE {_OF_KIND} AND text = ?", (self._folder, kind, text))
