"""Changing a file: working out the change, writing it, and putting it back.

`edit_file`, `write_file`, `/apply` and every undo write through `write`.
"""

import asyncio
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import islice
from typing import NamedTuple

from foldchat.folding.log.events import Edit

from ...errors import FoldchatError
from ...writing import replacing
from ..disk.places import locate, origin_of, parent_of, read_bytes
from ..disk.reading import unix
from ..disk.text_file import MAX_FILE_BYTES, TextFile, lines_of, marked, parsed, shared_ends
from ..gate.gate import Gate
from ..gate.masks import masks_in
from . import anchors
from .lookalikes import near_matches

CONTEXT = 3
MOST_PLACES = 5


class Rewrite(NamedTuple):
    """Not yet written. `data` is the file's new content, or None to remove it."""

    file: TextFile
    data: bytes | None
    edit: Edit
    diff: str
    added: int
    removed: int
    doubt: str = ""  # why the user must see a reversal before it is written
    folders: int = 0  # that go with the file if it is removed, and they are then empty

    @property
    def title(self) -> str:
        verb = "create" if self.file.data is None else "edit"
        return f"{verb} {self.file.place.name}"

    @property
    def after(self) -> TextFile:
        """The file once this is written."""
        file, data = self.file, self.data
        if data is None:
            return TextFile(file.place, None)
        with suppress(FoldchatError):
            return parsed(file.place, data)
        return file._replace(data=data, raw=file.decoded(data))

    @property
    def size(self) -> str:
        return f"+{self.added} −{self.removed}"


def rewritten(file: TextFile, gate: Gate, change: Callable[[TextFile], str]) -> Rewrite:
    """`change` gets the file as a model sees it, with its secrets masked, and gives the new text.

    So a match tells the model nothing of a secret, and no mask is ever written.
    """
    name = file.place.name
    text = change(file._replace(raw=gate.mask(file.text, name)))
    return _keyless(change_to(file, gate.unmask(text, file.text, name)), gate)


def _keyless(rewrite: Rewrite, gate: Gate) -> Rewrite:
    """Its edit will be stored."""
    return rewrite._replace(edit=rewrite.edit.with_text(gate.without_keys))


def replaced(file: TextFile, old: str, new: str, *, everywhere: bool = False) -> tuple[str, str]:
    """The file's text with its one `old` replaced, or each, and a remark on what was matched.

    An empty `old` is for a new or empty file.
    """
    name, text, old, new = file.place.name, file.text, unix(old), unix(new)
    if not old:
        if text:
            raise FoldchatError(f"{name} exists already. Give the text to replace as `old`.")
        return new, ""
    if file.data is None:
        raise FoldchatError(f"There is no file {name}. To create it, leave `old` empty.")
    if everywhere and (count := text.count(old)):
        return text.replace(old, new), f" Replaced {count} match{'es' * (count > 1)}."
    starts = list(islice(_starts(text, old), MOST_PLACES + 1))
    near = [] if starts else list(islice(near_matches(text, old), MOST_PLACES + 1))
    starts = starts or [match.start for match in near]
    if not starts:
        is_near = "".join(old.split()) in "".join(text.split())
        hint = "It differs only in white space. " if is_near else ""
        raise FoldchatError(f"No match for `old` in {name}. {hint}Read the file and quote it.")
    differences = near[0].differences if near else ""
    remark = differences and f" The file has {differences}."
    if len(starts) > 1:
        lines = ", ".join(str(text.count("\n", 0, at) + 1) for at in starts[:MOST_PLACES])
        more = " and more" if len(starts) > MOST_PLACES else ""
        exactly = " quote it exactly and" if near else ""
        raise FoldchatError(
            f"`old` matches more than once in {name}, at lines {lines}{more}. Include the lines "
            f"around it, so that it matches exactly once, or{exactly} set `all: true` to replace "
            f"every match.{remark}"
        )
    remark += " Replaced 1 match." * everywhere
    return near[0].replaced(text, new) if near else text.replace(old, new), remark


def _starts(text: str, piece: str) -> Iterator[int]:
    """Matches that overlap count too."""
    at = -1
    while (at := text.find(piece, at + 1)) >= 0:
        yield at


def change_to(file: TextFile, text: str) -> Rewrite:
    """Lines that stay keep their endings, and new lines take that of the lines they replace."""
    if file.data is not None and text == file.text:
        raise FoldchatError(f"That would leave {file.place.name} as it is.")
    if text.count("\0") > file.text.count("\0"):
        raise FoldchatError(f"A NUL character would make {file.place.name} a binary file.")
    before, wanted = lines_of(marked(file.raw)), lines_of(text)
    after: list[str] = []
    for tag, start, end, first, last in _Comparison(lines_of(file.text), wanted).get_opcodes():
        if tag == "equal":
            after += before[start:end]
            continue
        for offset, line in enumerate(wanted[first:last]):
            after.append(line.replace("\n", _ending(before, min(start + offset, end - 1))))
    for at in range(1, len(after)):
        if after[at] == "\n" and after[at - 1].endswith("\r"):  # they would read as one ending
            after[at] = "\r\n"
    return _change(file, lines_of(file.unmarked("".join(after))))


def _ending(lines: Sequence[str], index: int) -> str:
    """Of this line, or of the one above if it is the last and has none."""
    near = lines[max(0, index - 1) : max(0, index) + 1]
    endings = (line[len(line.rstrip("\r\n")) :] for line in reversed(near))
    return next(filter(None, endings), "\n")


def reversal(
    file: TextFile, gate: Gate, edit: Edit, diff: str = "", *, is_shown: bool = False
) -> Rewrite:
    """What puts an edit back where it was made. Other parts of the file may have changed since.

    `diff` is the edit's own. It is all that tells the place of one that has no anchor. A renamed
    function looks like a copy in place of the first, so it counts only if the result `is_shown`.
    """
    if not (edit.origin or edit.old or edit.new):
        raise FoldchatError(f"This chat's export left out the text of that edit of {edit.path}.")
    edit, doubt = edit.with_text(gate.with_keys), ""
    lines, old, new = lines_of(file.raw), lines_of(edit.old or ""), lines_of(edit.new or "")
    if edit.old is None or not edit.new:
        start = 0 if (None if file.data is None else file.raw) == edit.new else None
    elif edit.anchor:
        start = anchors.find(edit.anchor, lines, new, old)
        if start is None:
            pieces = [op[1:] for op in _Comparison(new, old).get_opcodes() if op[0] != "equal"]
            merged, is_sure = anchors.merged(edit.anchor, lines, new, old, pieces) or (None, False)
            if merged is not None and (is_sure or is_shown):
                start, new, old = 0, lines, merged
                doubt = "" if is_sure else "check it: its function or section has changed"
    else:
        places, shifts = places_of(new, lines), _shifts(diff, lines_of(file.text))
        start = places[0] if len(places) == 1 and None not in shifts else None
        doubt = "" if shifts == {0} else "check that this is where the edit was made"
    if start is not None:
        lines[start : start + len(new)] = old
    # A last line with no ending would run into whatever has been added after it.
    if start is None or any(not line.endswith(("\n", "\r")) for line in lines[:-1]):
        raise FoldchatError(f"{edit.path} has changed there since, so it was left as it is.")
    if set(masks_in(edit.old or "")) - set(masks_in(file.raw)):
        raise FoldchatError(f"The old text of {edit.path} held a secret that was not kept.")
    rewrite = _change(file, None if edit.old is None else lines)
    if rewrite.edit.origin != edit.origin:
        doubt = "the edit was made in another folder"
    return _keyless(rewrite, gate)._replace(doubt=doubt, folders=edit.folders)


def _shifts(diff: str, lines: Sequence[str]) -> set[int | None]:
    """How far each hunk has moved, with its context. None for one that is gone, or there twice."""
    shifts, bare = set[int | None](), [line.removesuffix("\n") for line in lines]
    for first, hunk in re.findall(r"(?m)^@@ \S+ \+(\d{1,9}),\d+ @@\n((?:[-+ \\].*\n)*)", diff):
        places = places_of([line[1:] for line in hunk.split("\n") if line[:1] in ("+", " ")], bare)
        shifts.add(places[0] + 1 - int(first) if len(places) == 1 else None)
    return shifts


def places_of(piece: Sequence[str], lines: Sequence[str], most: int = 2) -> list[int]:
    """Where these whole lines stand. Searching a string is quick even if all lines are alike."""
    text, wanted = ("\0".join(["", *each, ""]) for each in (lines, piece))
    return [text.count("\0", 0, at) for at in islice(_starts(text, wanted), most)]


def _record(file: TextFile, after: list[str] | None, data: bytes | None) -> Edit:
    before, lines = lines_of(file.raw), after or []
    # A reversal reads the file as it is then: with its last "é" gone, cp1252 reads as UTF-8.
    with suppress(FoldchatError, UnicodeError):
        if file.data is not None and data is not None:
            later = parsed(file.place, data)
            before, lines = lines_of(later.decoded(file.data)), lines_of(later.raw)
    start, old, new = _differing(before, lines)
    was, now = None if file.data is None else "".join(old), None if after is None else "".join(new)
    anchor = anchors.anchor_of(lines, start, new, old) if was and now else None
    missing = sum(not os.path.lexists(folder) for folder in file.place.path.parents)
    return Edit(file.place.name, was, now, origin_of(file.place.path), anchor, missing)


def _differing(before: list[str], lines: list[str]) -> tuple[int, list[str], list[str]]:
    """Where they differ, and how: with enough lines around it to be found again in either."""
    head, tail = shared_ends(before, lines)
    margin = 0
    while True:
        start, rest = max(0, head - margin), max(0, tail - margin)
        old, new = before[start : len(before) - rest], lines[start : len(lines) - rest]
        if not (start or rest) or (
            old and new and len(places_of(old, before)) == len(places_of(new, lines)) == 1
        ):
            return start, old, new
        margin = margin * 2 or 1


def between(file: TextFile, later: TextFile) -> Rewrite:
    """What turns one version of a file into another, byte for byte."""
    after = None if later.data is None else lines_of(later.raw)
    return _described(file, after, later.data)


def _change(file: TextFile, after: list[str] | None) -> Rewrite:
    return _described(file, after, None if after is None else file.encoded("".join(after)))


def _described(file: TextFile, after: list[str] | None, data: bytes | None) -> Rewrite:
    name, before, lines = file.place.name, lines_of(file.raw), after or []
    hunks = [*map(marked, _hunks([*map(unix, before)], [*map(unix, lines)]))]
    source = "/dev/null" if file.data is None else f"a/{name}"
    target = "/dev/null" if after is None else f"b/{name}"
    diff = "".join([f"--- {source}\n+++ {target}\n", *hunks])
    added, removed = (sum(line[0] == sign for line in hunks) for sign in "+-")
    return Rewrite(file, data, _record(file, after, data), diff, added, removed)


class _Comparison(SequenceMatcher[str]):
    """Compares only what lies between the first difference and the last.

    That is quick in a large file, and keeps a small edit small among lines that repeat.
    """

    def __init__(self, a: Sequence[str], b: Sequence[str]) -> None:
        self.head, self.tail = shared_ends(a, b)
        self.ends = len(a) - self.tail, len(b) - self.tail
        super().__init__(None, a[self.head : self.ends[0]], b[self.head : self.ends[1]])

    def get_opcodes(self) -> list[tuple[str, int, int, int, int]]:  # type: ignore[override]
        head, tail, (a, b) = self.head, self.tail, self.ends
        middle = [
            (tag, start + head, end + head, first + head, last + head)
            for tag, start, end, first, last in super().get_opcodes()
        ]
        return [("equal", 0, head, 0, head), *middle, ("equal", a, a + tail, b, b + tail)]


def _hunks(before: Sequence[str], after: Sequence[str]) -> Iterator[str]:
    def span(start: int, end: int) -> str:
        return f"{start + (end > start)},{end - start}"

    def marked(sign: str, lines: Sequence[str]) -> Iterator[str]:
        for line in lines:
            yield sign + line + ("" if line.endswith("\n") else "\n\\ No newline at end of file\n")

    for group in _Comparison(before, after).get_grouped_opcodes(CONTEXT):
        yield f"@@ -{span(group[0][1], group[-1][2])} +{span(group[0][3], group[-1][4])} @@\n"
        for tag, start, end, first, last in group:
            yield from marked(" " if tag == "equal" else "-", before[start:end])
            yield from marked("+", () if tag == "equal" else after[first:last])


async def write(*changes: Rewrite) -> None:
    """All or none, each to a file of its own.

    A cancellation takes effect at the caller's next wait, so that it can record the edits.
    """
    writing = asyncio.get_running_loop().run_in_executor(None, _write_all, changes)
    interrupted = None
    while not writing.done():
        try:
            await asyncio.wait([writing])
        except asyncio.CancelledError:
            interrupted = asyncio.current_task()
    if interrupted:
        interrupted.uncancel()
        interrupted.cancel()
    writing.result()


def _write_all(changes: Sequence[Rewrite]) -> None:
    for change in changes[1:]:
        _check_unchanged(change.file)
    written: list[Rewrite] = []
    try:
        # Removals come last: a file that is made again has lost its mode.
        for change in sorted(changes, key=lambda change: change.data is None):
            _write(change)
            written.append(change)
    except FoldchatError as error:
        for change in list(written):
            with suppress(FoldchatError):
                _write(between(change.after, change.file))
                written.remove(change)
        if names := ", ".join(change.file.place.name for change in written):
            cause = str(error).removesuffix(" Nothing was written.")
            raise FoldchatError(f"{cause} Already written, and left so: {names}.") from error
        raise
    made = (
        each.file.place._replace(path=folder)
        for each in changes
        for folder in each.file.place.path.parents[: each.folders * (each.data is None)]
        if each.file.place.folder in folder.parents
    )
    for place in sorted(made, reverse=True):  # the deepest first
        with suppress(OSError), parent_of(place) as parent:
            os.rmdir(place.path.name, dir_fd=parent)


def _write(change: Rewrite) -> None:
    file, place = change.file, change.file.place
    _check_unchanged(file)
    try:
        with parent_of(place, create=file.data is None) as parent:
            if change.data is None:
                os.unlink(place.path.name, dir_fd=parent)
                return
            # It is checked again, since flushing to the disk takes a while.
            with replacing(place.path, parent, check=lambda: _check_unchanged(file)) as draft:
                draft.write(change.data)
    except OSError as error:
        raise FoldchatError(f"Cannot write {place.name}: {error.strerror}.") from error


def _check_unchanged(file: TextFile) -> None:
    place = file.place
    if locate(place.typed, place.folder) != place or read_bytes(place, MAX_FILE_BYTES) != file.data:
        raise FoldchatError(f"{place.name} changed since its diff was shown. Nothing was written.")
