"""What the model knows of a file, so that it never writes over changes that it has not read."""

from foldchat.folding.log.events import Seen

from ..disk.places import origin_of
from ..disk.text_file import TextFile, version_of
from .tool import Means


def is_behind(file: TextFile, means: Means) -> bool:
    """Whether the file has changed since the model last knew it. Not if it never did."""
    if not (file.text and (seen := means.seen(file.place.name))):
        return False
    if seen.is_behind or seen.version == version_of(file.text):
        return seen.is_behind
    return seen.version != version_of(means.gate.mask(file.text, file.place.name))  # as attached


def seen_as(file: TextFile, *, is_behind: bool) -> Seen:
    return Seen(file.place.name, origin_of(file.place.path), version_of(file.text), is_behind)
