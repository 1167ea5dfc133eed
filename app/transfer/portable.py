"""A log without what ties it to this machine."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from foldchat.folding.log.events import Action, Edit, Edited, Event, Message, Part, Refreshed

Mask = Callable[[str, str], str]  # takes a text and the name of its file


def portable(log: Iterable[Action], mask: Mask = lambda text, name: text) -> list[Action]:
    """Its files have no origin, so a chat from outside never has one read, or written, unasked.

    An edit holds a file's real text, which goes through `mask`.
    """

    def edit(each: Edit) -> Edit:
        return replace(each.with_text(lambda text: mask(text, each.path)), origin="", anchor=None)

    def part(each: Part) -> Part:
        return replace(each, origin="", edit=each.edit and edit(each.edit))

    def event(each: Event) -> Event:
        match each:
            case Message():
                return replace(each, parts=tuple(map(part, each.parts)))
            case Refreshed():
                return replace(each, now=part(each.now))
            case Edited():
                return replace(each, edit=edit(each.edit))
        return each

    return [replace(action, events=tuple(map(event, action.events))) for action in log]
