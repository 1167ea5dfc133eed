"""Many edits as one change to each file: what they add up to, and what takes them all back.

Both come from putting the edits back in memory, newest first, so what others changed stays out.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from foldchat.folding.log.events import Action
from foldchat.folding.planning.file_edits import Reversal

from ...errors import FoldchatError
from ..disk.places import Place, locate, origin_of
from ..disk.text_file import TextFile, load
from ..gate.gate import Gate
from . import edits
from .edits import Rewrite


class FileDiff(NamedTuple):
    """To be shown. `remark` says what is special, such as that the file is new."""

    name: str
    diff: str
    added: int
    removed: int
    remark: str = ""


class Rewind(NamedTuple):
    """What to write, what that looks like, and what to record once it is written."""

    rewrites: list[Rewrite]
    diffs: list[FileDiff]
    actions: list[Action]


def rewind(standing: Sequence[Reversal], gate: Gate) -> Rewind:
    """If any edit cannot be put back, the error names every such file."""
    found, faults = Rewind([], [], []), []
    for name, own in _by_file(standing):
        try:
            now = _loaded(name, own, gate)
            before, actions, doubt = _without(own, now, gate)
        except FoldchatError as error:
            faults.append(str(error).replace(", so it was left as it is", ""))
            continue
        found.actions.extend(actions)
        if before.data != now.data:
            rewrite = edits.between(now, before)._replace(folders=own[0].edit.folders)
            found.rewrites.append(rewrite)
            found.diffs.append(_shown([rewrite], gate, "removed" * (before.data is None) or doubt))
    if faults:
        raise FoldchatError(" ".join(faults))
    return found


def net_diffs(standing: Sequence[Reversal], gate: Gate) -> list[FileDiff]:
    """A file whose edits add up to nothing is left out."""
    found = []
    for name, own in _by_file(standing):
        try:
            now = _loaded(name, own, gate)
        except FoldchatError:
            found.append(_as_recorded(name, own, gate, "as recorded: it is not here"))
            continue
        try:
            before, _, _ = _without(own, now, gate)
        except FoldchatError:
            found.append(_as_recorded(name, own, gate, "as recorded: it has changed since"))
            continue
        if before.data != now.data:
            found.append(_shown([edits.between(before, now)], gate, "new" * (before.data is None)))
    return found


def _by_file(standing: Iterable[Reversal]) -> Iterator[tuple[str, list[Reversal]]]:
    files: dict[str, list[Reversal]] = {}
    for reversal in standing:
        files.setdefault(reversal.edit.path, []).append(reversal)
    return iter(sorted(files.items()))


def _loaded(name: str, own: Sequence[Reversal], gate: Gate) -> TextFile:
    place = locate(name, gate.folder)
    if {each.edit.origin for each in own} != {origin_of(place.path)}:
        raise FoldchatError(f"{name} was edited in another folder. Open the chat there.")
    return load(place)


def _without(
    own: Sequence[Reversal], file: TextFile, gate: Gate
) -> tuple[TextFile, list[Action], str]:
    """The file with these edits put back, the record of that, and what to check in it."""
    actions, doubt = list[Action](), ""
    for count in range(len(own), 0, -1):
        last = own[count - 1]
        try:
            rewrite = edits.reversal(file, gate, last.edit, last.diff, is_shown=True)
        except FoldchatError:
            # If they can all be made again, someone has put them back already, as git can.
            if _with(own[:count], file, gate) is None:
                raise
            return file, actions + [each.action for each in reversed(own[:count])], doubt
        file, doubt = rewrite.after, doubt or rewrite.doubt
        actions.append(last.done(rewrite.edit))
    return file, actions, doubt


def _with(own: Sequence[Reversal], file: TextFile, gate: Gate) -> TextFile | None:
    """The file with these edits made in it, if they fit."""
    with suppress(FoldchatError):
        for each in own:
            file = edits.reversal(file, gate, each.edit.reversed, is_shown=True).after
        return file
    return None


def _as_recorded(name: str, own: Sequence[Reversal], gate: Gate, remark: str) -> FileDiff:
    """From the log alone. Without the file, only the edits of a new one can be added up."""
    nothing = TextFile(Place(gate.folder, gate.folder / name, name), None)
    if own[0].edit.old is None:
        remark = f"new, {remark}"
        if made := _with(own, nothing, gate):
            return _shown([edits.between(nothing, made)], gate, remark)
    rewrites = []
    for each in own:
        old, new = (nothing._replace(data=b"", raw=t or "") for t in (each.edit.old, each.edit.new))
        rewrite = edits.between(old, new)
        rewrites.append(rewrite._replace(diff=each.diff or rewrite.diff))
    return _shown(rewrites, gate, remark)


def _shown(rewrites: Sequence[Rewrite], gate: Gate, remark: str) -> FileDiff:
    name = rewrites[0].file.place.name
    diff = "".join(each.diff.split("\n", 2)[-1] for each in rewrites)  # without the file's names
    added, removed = sum(each.added for each in rewrites), sum(each.removed for each in rewrites)
    return FileDiff(name, gate.mask(diff, name), added, removed, remark)
