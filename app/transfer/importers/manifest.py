"""The manifest of a Claude.ai export, which holds no chats and names the zips that do.

Its links need the user's login and work only once, so they are neither followed nor shown.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from ...workspace.disk.decoding import Decoded
from .files import Item, parse_value, read_texts
from .records import Skipped, Unreadable, shortened

_LONGEST_MANIFEST = 1_000_000
_WITH_CHATS = re.compile(r"conversations|.*batch-\d+\.zip", re.IGNORECASE)


def followed(file: Decoded, folder: Path, skipped: Skipped) -> Iterator[Decoded]:
    """The file itself, or for a manifest the conversations in the zips that lie beside it."""
    may_be_one = len(file.text) <= _LONGEST_MANIFEST and '"data_files"' in file.text
    entries = Item(parse_value(file.text), "").get("data_files") if may_be_one else None
    if not isinstance(entries, list):
        yield file
        return
    names = dict.fromkeys(filter(None, (_name(Item(entry, "")) for entry in entries)))
    if not names:
        raise Unreadable("it is the manifest of a Claude.ai export, and lists no conversations.")
    for name in names:
        with skipped.if_unreadable("files"):
            yield from _read(folder, name)


def _name(entry: Item) -> str:
    """Of a zip with chats. A manifest cannot point outside its folder."""
    name = PureWindowsPath(entry.text("filename") or "").name
    has_chats = _WITH_CHATS.match(entry.text("category") or name) or _WITH_CHATS.match(name)
    return name if has_chats and name.isprintable() and name != ".." else ""


def _read(folder: Path, name: str) -> Iterator[Decoded]:
    # Some browsers unpack a download, into a folder of its name.
    found = [path for path in (folder / name, folder / Path(name).stem) if os.path.exists(path)]
    if not found:
        raise Unreadable(
            f"it is the manifest of a Claude.ai export, and {shortened(name, 80)} is not beside "
            "it. Download that from its export_url in the manifest, in a browser that is logged in."
        )
    try:
        yield from read_texts(found[0])
    except Unreadable as error:
        raise Unreadable(f"{name}: {error}") from error
