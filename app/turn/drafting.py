"""From what the user typed to the engine's draft: pastes, files and command output."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from foldchat.folding.log.chat import Chat
from foldchat.folding.log.events import Hit, Part
from foldchat.folding.log.messages import Draft
from foldchat.folding.selection.search import search
from foldchat.widgets.plain.typed import Typed

from ..errors import FoldchatError
from ..session.disk import part_of, through_gate
from ..session.services import Services
from ..workspace.attaching.files import gather
from ..workspace.attaching.syntax import commands_in
from ..workspace.commands.shell import run
from ..workspace.disk.places import some
from ..workspace.disk.reading import MAX_BYTES, Attachment
from ..workspace.gate.masks import masked_note, masks_in
from .listener import Listener

_OWN_KEY = "The message holds a provider's key, which is masked."
_RELEASE = "To send a value, use /release, or --allow-secrets with ask."


@dataclass(frozen=True)
class Drafted:
    """`commands` have not been run, so their output is not in the draft yet."""

    draft: Draft
    commands: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # what is masked, or named and not attached


async def preview(services: Services, typed: Typed) -> Drafted:
    """Reads files, but runs nothing."""
    drafted = await asyncio.to_thread(_drafted, services, typed, ())
    return replace(drafted, commands=tuple(commands_in(typed.text)))


async def with_output(
    services: Services, typed: Typed, commands: Sequence[str], listener: Listener
) -> Drafted:
    """Runs the commands that `preview` found. If that is stopped, what they printed is kept."""
    outputs: dict[str, Attachment] = {}

    def note(output: Attachment) -> None:
        outputs[output.name] = output
        listener.printed(output.text)

    try:
        for command in commands:
            note(await run(command, services.gate, note))
    except asyncio.CancelledError:
        for output in outputs.values():
            listener.keep_output(output)
        raise
    earlier = tuple(each for each in typed.outputs if each.label not in outputs)
    typed = structs.replace(typed, outputs=earlier)
    return await asyncio.to_thread(_drafted, services, typed, [*outputs.values()])


def literal(services: Services, text: str, parts: Sequence[Part] = ()) -> Draft:
    """Text that is not the user's typing, in which @ and ! mean nothing."""
    check_size(text, parts)
    parts = [structs.replace(p, text=_valid(p.text), name=_valid(p.name)) for p in parts]
    return Draft.of(services.gate.without_keys(_valid(text)), services.counter.count, parts)


def piped(services: Services, text: str, tell: Callable[[str], object]) -> Draft:
    """Piped input that is the whole message."""
    if note := masked_note(text := services.gate.mask(text)):
        tell(f"The piped input · {note}. {_RELEASE}")
    return literal(services, text)


def check_size(text: str, parts: Sequence[Part]) -> None:
    size = sum(len(each.encode(errors="replace")) for each in (text, *(p.text for p in parts)))
    if size > MAX_BYTES:
        raise FoldchatError(
            f"This message is {size:,} bytes, and the limit is 2 MB. Send a smaller part."
        )


def _valid(text: str) -> str:
    """Arguments and paths can hold bytes that are not UTF-8, which no store or server takes."""
    return text.encode(errors="replace").decode()


def _drafted(services: Services, typed: Typed, outputs: Sequence[Attachment]) -> Drafted:
    pastes = [Part(paste.text, kind="paste", name=paste.label) for paste in typed.pastes]
    check_size(typed.text, pastes)
    notes: list[str] = []
    earlier = (Attachment(output.label, output.text, "output") for output in typed.outputs)
    files = gather(typed.text, services.folder, notes.append, services.gate)
    found = [*files, *earlier, *outputs]
    parts = [through_gate(services, paste) for paste in pastes]
    parts += (part_of(services, each) for each in found)
    draft = literal(services, typed.text, parts)
    if masks_in(draft.parts[0].text) != masks_in(typed.text):
        notes.append(_OWN_KEY)
    if masked := [part.summary for part in parts if part.summary]:
        notes.append(f"{some(masked)}. {_RELEASE}")
    asked = (each for each in found if each.secret and not services.gate.allows_secrets)
    secrets = tuple(f"{each.name}: {each.secret}" for each in asked)
    return Drafted(draft, secrets=secrets, notes=tuple(notes))


async def searched(chat: Chat, draft: Draft) -> Draft:
    """With what a search finds for it. In a thread, so that no key waits for that."""
    if len(chat.folds.live) == len(chat.messages):
        return draft
    chat.index.catch_up(chat.messages)
    chat.index.take_notes(chat.folds.notes)
    size = len(chat.log)
    hits = await asyncio.to_thread(_search_copy, chat.copy(), draft.parts[0].text)
    # If the chat went on meanwhile, the plan searches for itself, as it does on send.
    return structs.replace(draft, hits=hits) if len(chat.log) == size else draft


def _search_copy(chat: Chat, query: str) -> tuple[Hit, ...] | None:
    with chat.index.reading(chat.messages, chat.folds.notes) as is_current:
        return search(chat, query) if is_current else None
