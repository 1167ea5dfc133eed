"""Noticing that the files which a chat has attached or read have changed. Each costs one stat."""

import asyncio
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from foldchat.folding.log.chat import Chat
from foldchat.folding.log.events import Change, Image, Part, Seen

from ..errors import FoldchatError
from ..workspace.disk.reading import Attachment
from .services import Services


def part_of(services: Services, found: Attachment) -> Part:
    """Only an image is counted yet. Its bytes wait in memory until the part is recorded.

    A file such as .env is not masked: it goes whole or not at all, as the user answers.
    """
    part = Part(found.text, kind=found.kind, name=found.name, origin=found.origin)
    part = through_gate(services, part, is_whole=bool(found.secret))
    if picture := found.picture:
        image = Image(services.images.put(picture.data), picture.media_type)
        frame = services.counter.count(part.frame())
        return replace(part, image=image, tokens=picture.tokens + frame)
    return part


def through_gate(services: Services, part: Part, *, is_whole: bool = False) -> Part:
    """If anything was masked, its summary says so."""
    from ..workspace.gate.masks import masked_note

    gate = services.gate
    text = gate.without_keys(part.text) if is_whole else gate.mask(part.text)
    name, note = gate.without_keys(part.name), masked_note(text)
    return replace(part, text=text, name=name, summary=f"{name} · {note}" if note else "")


def last_seen(chat: Chat, step: Sequence[Part], path: str) -> Seen | None:
    """What the model knew of a file when it wrote a step. That step's reads have not reached it."""
    from ..workspace.disk.text_file import version_of

    own = [part.seen for part in step if part.edit and part.seen and part.seen.path == path]
    if own:
        return own[-1]
    places = (chat.messages.seen.get(path), chat.messages.files.get(path))
    if not (place := max(filter(None, places), default=None)):
        return None
    part = chat.message(place[0]).parts[place[1]]
    return part.seen or Seen(path, part.origin, version_of(part.text))


def _is_taken_over(chat: Chat, attached: tuple[int, int]) -> bool:
    """Whether the model has read or edited the file since. Then that step is what is compared."""
    name = chat.message(attached[0]).parts[attached[1]].name
    step = chat.messages.seen.get(name.partition(":")[0])
    return bool(step and step > attached) and chat.mark(*attached) != "pinned"


class _Seen(NamedTuple):
    """What was found when `part` was last compared with a file that had this `stamp`."""

    part: Part
    stamp: object
    change: Change | None = None
    found: Attachment | None = None


class Disk:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._seen: dict[tuple[int, int], _Seen] = {}
        self._lock = asyncio.Lock()

    @property
    def is_looking(self) -> bool:
        return self._lock.locked()

    def changes(self, chat: Chat) -> tuple[Change, ...]:
        """As of the last look."""
        return tuple(
            change
            for seen in self._seen.values()
            if (change := seen.change)
            and chat.message(change.message).parts[change.part] == seen.part
        )

    async def look(self, chat: Chat) -> bool:
        """Says whether it found anything new. It works in a thread, so no key waits for it."""
        async with self._lock:
            read = (place for place in chat.messages.seen.values() if not chat.is_closed(*place))
            attached = (place for place in chat.followed() if not _is_taken_over(chat, place))
            parts = {(n, i): chat.message(n).parts[i] for n, i in (*attached, *read)}
            before = self.changes(chat)
            self._seen = await asyncio.to_thread(self._compare_all, parts) if parts else {}
            return self.changes(chat) != before

    def allow(self, changes: list[Change]) -> None:
        """The user has said yes to the secrets in these versions of the files."""
        for change in changes:
            place = (change.message, change.part)
            if (seen := self._seen.get(place)) and seen.change == change:
                self._seen[place] = seen._replace(change=replace(change, secret=""))

    def _compare_all(self, parts: dict[tuple[int, int], Part]) -> dict[tuple[int, int], _Seen]:
        return {place: self._compare(place, part) for place, part in parts.items()}

    def _compare(self, place: tuple[int, int], part: Part) -> _Seen:
        from ..workspace.attaching.files import read_again, stamp_of

        if part.seen:
            return self._compare_read(place, part, part.seen)
        services = self._services
        stamp = stamp_of(part.name, part.origin, services.folder)
        if stamp is None:  # here the name means another file, which the user never attached
            return _Seen(part, stamp)
        stamp += (services.gate.releases,)
        if (seen := self._seen.get(place)) and (seen.part, seen.stamp) == (part, stamp):
            if seen.found and seen.found.picture:  # later drafts may have crowded it out
                services.images.put(seen.found.picture.data)
            return seen
        try:
            found = read_again(part.name, part.origin, services.folder, services.gate)
        except FoldchatError:
            return _Seen(part, stamp, Change(*place))
        now = replace(part_of(services, found), name=part.name)
        # The text on disk may have been sent unmasked in an earlier run.
        if part.text in (now.text, found.text) and now.image == part.image:
            return _Seen(part, stamp)
        now = replace(now, tokens=now.size(services.counter.count))
        return _Seen(part, stamp, Change(*place, now, found.secret), found)

    def _compare_read(self, place: tuple[int, int], part: Part, read: Seen) -> _Seen:
        from ..workspace.disk.places import locate, origin_of
        from ..workspace.disk.text_file import load, version_of

        folder, stamp = self._services.folder, None
        with suppress(OSError, ValueError):
            status = os.stat(folder / read.path)
            stamp = status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
        if (seen := self._seen.get(place)) and (seen.part, seen.stamp) == (part, stamp):
            return seen
        try:
            found = locate(read.path, folder)
            if origin_of(found.path) != read.origin:  # the chat was opened in another folder
                return _Seen(part, stamp)
            file = load(found)
        except FoldchatError:
            return _Seen(part, stamp, Change(*place))
        if file.data is not None and version_of(file.text) == read.version:
            return _Seen(part, stamp)
        return _Seen(part, stamp, Change(*place, is_edited=file.data is not None))


def secrets_in(changes: list[Change]) -> list[str]:
    return list(dict.fromkeys(f"{c.now.name}: {c.secret}" for c in changes if c.now and c.secret))
