"""A log without what ties it to this machine."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from foldchat.folding.log.events import (
    Action,
    Configured,
    Edit,
    Edited,
    Event,
    Message,
    Part,
    Refreshed,
)


def portable(log: Iterable[Action]) -> list[Action]:
    """For an export. An edit has its file's real text, which stays only if its diff shows it."""
    return untied(log, _as_far_as_shown)


def untied(
    log: Iterable[Action], trimmed: Callable[[Edit, str], Edit] = lambda edit, diff: edit
) -> list[Action]:
    """Its files have no origin, so a chat from outside never has one read, or written, unasked."""

    def edit(each: Edit, diff: str = "") -> Edit:
        return replace(trimmed(each, diff), origin="", anchor=None)

    def part(each: Part) -> Part:
        return replace(each, origin="", seen=None, edit=each.edit and edit(each.edit, each.diff))

    def event(each: Event) -> Event:
        match each:
            case Message():
                return replace(each, parts=tuple(map(part, each.parts)))
            case Refreshed():
                return replace(each, now=part(each.now))
            case Configured(name="facts"):  # they name the author's folder
                return replace(each, value=None)
            case Edited():
                return replace(each, edit=edit(each.edit))
        return each

    return [replace(action, events=tuple(map(event, action.events))) for action in log]


def _as_far_as_shown(edit: Edit, diff: str) -> Edit:
    """The diff has its secrets masked."""
    shown = {line[1:] for line in diff.splitlines()}
    lines = (line for text in (edit.old, edit.new) for line in (text or "").splitlines())
    return edit if shown.issuperset(lines) else edit.with_text(lambda text: "")
