"""What the gate must still know after a restart. It holds no secret of the user's."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ...writing import whole_file


class Memory:
    """Two small files, which are written only once there is a need. With no folder, none is."""

    def __init__(self, folder: Path | None = None, *, reading: bool = False) -> None:
        self._folder, self._is_reading = folder, reading
        self._is_salt_kept = len(salt := self._read("salt")) == 16
        self.salt = salt if self._is_salt_kept else os.urandom(16)

    def keep_salt(self) -> None:
        """A mask then stays the same from run to run, so the provider's cache holds."""
        if not self._is_salt_kept:
            self._is_salt_kept = True
            self._write("salt", self.salt)

    def unignored(self) -> set[Path]:
        return {Path(os.fsdecode(path)) for path in self._read("unignored").split(b"\0") if path}

    def change_unignored(self, add: Iterable[Path] = (), remove: Iterable[Path] = ()) -> None:
        paths = self.unignored().union(add).difference(remove)
        self._write("unignored", b"\0".join(os.fsencode(p) for p in paths if os.path.lexists(p)))

    def _read(self, name: str) -> bytes:
        with suppress(OSError):
            return (self._folder / name).read_bytes() if self._folder else b""
        return b""

    def _write(self, name: str, data: bytes) -> None:
        """If it fails, all still holds for this run."""
        if self._folder and not self._is_reading:
            with suppress(OSError), whole_file(self._folder / name, private=True) as file:
                file.write(data)
