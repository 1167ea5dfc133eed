"""From recorded chats to chats of foldchat's own."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from hashlib import blake2b
from typing import NamedTuple

import msgspec

from foldchat.folding.library.replay import Script, past_of, script_of
from foldchat.folding.log.chat import Chat
from foldchat.folding.log.events import Action, Configured
from foldchat.folding.prompt.assembly import Setup
from foldchat.folding.text.tokens import count_tokens

from ..config import Config
from ..errors import FoldchatError
from ..session.recorded import played, postponed, setup_for
from ..store.chats import ChatInfo, Chats
from .exporting import plain_messages
from .growth import grow, holds, leads_to
from .importers.records import Recorded, characters_in
from .log_check import Damaged, checked_log
from .parallel import Step, in_parallel, unwatched
from .portable import portable, untied

SLUG_WIDTH = 40
# The settings that an export may bring. The rest choose who gets a message, or what a model may do:
# its model, its tools, and `notes`, which when off leaves each exchange to the helper model.
CARRIED = {"system", "preset", "mode", "think", "focus"}
# An import of more than either leaves each chat that is quick to plan until its first use.
HUGE_MESSAGES, HUGE_CHARACTERS = 50_000, 20_000_000
QUICK_MESSAGES, QUICK_CHARACTERS = 300, 500_000


def log_of(recorded: Recorded, setup: Setup, step: Step = unwatched) -> list[Action]:
    """An export's own log, or else what the engine decides at each turn but the most distant."""
    if recorded.log is not None:
        return _without_choices(_own_log(recorded))
    script = with_progress(script_of(recorded.messages, setup.count), step)
    past = past_of(list(map(characters_in, recorded.messages)))
    return played(recorded.system, script, setup, past)


def with_progress(script: Script, step: Step) -> Script:
    for role, draft in script:
        yield role, draft
        step(sum(len(part.text) for part in draft.parts))


def with_steps(recorded: Recorded) -> Recorded:
    """An export spells its steps out in `messages`. Its log has them whole."""
    if recorded.log is None or not any("[tool: " in m["content"] for m in recorded.messages):
        return recorded
    messages = [
        {"role": message.role, "content": message.text, "parts": message.parts[1:]}
        if message.is_step
        else plain
        for message, plain in zip(Chat(_own_log(recorded)).messages, recorded.messages, strict=True)
    ]
    return replace(recorded, messages=messages)


def _own_log(recorded: Recorded) -> list[Action]:
    try:
        log = untied(checked_log(recorded.log or []))
        if plain_messages(Chat(log)) != recorded.messages:
            raise Damaged("its `messages` differ from those in its log")
    except Damaged as error:
        raise FoldchatError(
            f"The export was edited or is damaged ({error}). Export the chat again, or delete "
            "its `format` line to read its messages alone."
        ) from None
    return log


def _without_choices(log: list[Action]) -> list[Action]:
    """The last action is no decision, so no undo brings the author's choices back."""
    named = {e.name for action in log for e in action.events if isinstance(e, Configured)}
    held = sorted(named - CARRIED)
    return [*log, Action(tuple(Configured(name, None) for name in held))] if held else log


class _NewChat(NamedTuple):
    recorded: Recorded
    name: str
    fingerprint: str


class Import:
    """Creating it finds every reason to refuse, so `run` stores either nothing or sound chats.

    With a `name`, the first chat takes it and the others are numbered from 2.
    """

    def __init__(self, chats: Chats, found: Sequence[Recorded], name: str | None) -> None:
        self._chats = chats
        self._new: list[_NewChat] = []
        self._grown: list[tuple[ChatInfo, Recorded]] = []
        self.present: list[ChatInfo] = []
        distinct = {_fingerprint(recorded): recorded for recorded in found}
        self.repeats = len(found) - len(distinct)
        for number, (fingerprint, recorded) in enumerate(distinct.items(), 1):
            wanted = name if name is None or number == 1 else f"{name}-{number}"
            mark = _opening(recorded) if recorded.is_log else fingerprint
            alike = chats.imported(mark) if recorded.is_log else []
            whole = [chat for chat in alike if holds(chats, chat, recorded)]
            older = [c for c in alike if c not in whole and leads_to(chats, c, recorded)]
            if not (copy := self._copy_of(recorded, fingerprint, wanted, whole + older)):
                self._new.append(_NewChat(recorded, wanted or _slug(recorded.title), mark))
            elif copy in older:
                self._grown.append((copy, recorded))
            else:
                self.present.append(copy)
        self.sizes = [new.recorded.characters for new in self._new]
        messages = sum(len(new.recorded.messages) for new in self._new)
        is_huge = messages > HUGE_MESSAGES or sum(self.sizes) > HUGE_CHARACTERS
        self.postponed = [is_huge and _is_quick(new.recorded) for new in self._new]

    def run(self, config: Config, step: Step) -> Iterator[ChatInfo]:
        """Stores each chat when it is ready, so an interrupted import can be run again."""
        marked = list(zip(self._new, self.postponed, strict=True))
        jobs = [new.recorded for new, waits in marked if not waits]
        sizes = [job.characters for job in jobs]
        logs = in_parallel(partial(_log_with_config, config), jobs, sizes, step)
        with closing(logs):
            for new, waits in marked:
                recorded = new.recorded
                log = postponed(recorded.system, recorded.messages) if waits else next(logs)
                step(recorded.characters if waits else 0)
                title, images = recorded.title, recorded.images
                yield self._chats.create(new.name, title, log, new.fingerprint, images)

    def update(self, config: Config) -> list[ChatInfo]:
        """Brings the chats whose logs have grown up to date."""
        return [grow(self._chats, chat, recorded, config) for chat, recorded in self._grown]

    def _copy_of(
        self, recorded: Recorded, fingerprint: str, name: str | None, akin: list[ChatInfo]
    ) -> ChatInfo | None:
        chats = self._chats
        copies = chats.imported(fingerprint) + akin
        if recorded.outline is not None:
            copies += chats.imported(_fingerprint(replace(recorded, messages=recorded.outline)))
        if not copies and any("parts" in message for message in recorded.messages):
            # A fingerprint covers the rows of steps, which another release may word differently.
            titled = (chat for chat in chats.listed() if chat.title == recorded.title)
            copies += [chat for chat in titled if _says_the_same(chats, chat, recorded)]
        if recorded.log is not None:  # the chat that it was exported from may still be here
            log, size = portable(_own_log(recorded)), len(recorded.messages)
            copies += [
                chat
                for chat in chats.listed()
                if chat.messages == size
                and (not chats.is_postponed(chat) or recorded.title in (chat.title, chat.name))
                and portable(chats.log(chat)) == log
            ]
        if name is None:
            return next(iter(copies), None)
        if (holder := chats.find(name)) and holder not in copies:
            raise FoldchatError(
                f"Another chat is called {holder.name!r}, so nothing was imported. "
                "Give another name with --chat."
            )
        return holder


def _says_the_same(chats: Chats, chat: ChatInfo, recorded: Recorded) -> bool:
    stored, scrub = Chat(chats.log(chat)), chats.database.scrub
    results = ([scrub(part.text) for part in m.get("parts", ())] for m in recorded.messages)
    return (
        stored.settings.get("system", "") == scrub(recorded.system)
        and holds(chats, chat, recorded)
        and all(
            texts == [part.text for part in message.parts[1:]]
            for texts, message in zip(results, stored.messages, strict=False)
        )
    )


def _log_with_config(config: Config, recorded: Recorded, step: Step) -> list[Action]:
    return log_of(recorded, setup_for(config, count_tokens), step)


def _is_quick(recorded: Recorded) -> bool:
    is_small = len(recorded.messages) <= QUICK_MESSAGES and recorded.characters <= QUICK_CHARACTERS
    return is_small and recorded.log is None


def _fingerprint(recorded: Recorded) -> str:
    """Of the content alone, so neither the file's name nor a new title makes another chat."""
    content = [recorded.system, recorded.messages, recorded.log]
    return blake2b(msgspec.json.encode(content, order="sorted"), digest_size=16).hexdigest()


def _opening(recorded: Recorded) -> str:
    """A log is stored under this in place of its fingerprint, since it stays as the log grows."""
    line = recorded.messages[0]["content"].partition("\n")[0]
    return blake2b(line.encode(), digest_size=16).hexdigest()


def _slug(title: str) -> str:
    slug = "-".join(re.findall(r"[^\W_]+", title.lower().replace("'", "")))
    if len(slug) > SLUG_WIDTH:
        slug = slug[: SLUG_WIDTH + 1].rpartition("-")[0] or slug[:SLUG_WIDTH]
    return slug or "imported"
