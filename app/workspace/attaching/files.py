"""Turning the mentions in a message into attached files. Files are read; nothing is run."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from ...errors import FoldchatError
from ..disk.ignoring import files_under
from ..disk.places import origin_of, printable, some
from ..disk.reading import MAX_BYTES, Attachment, NotText, TooLarge, read_file, unreadable
from ..disk.text_file import MAX_FILE_BYTES
from ..gate.names import BY_NAME, has_secret_name
from .pictures import is_image, read_image
from .syntax import Mention, mentions_in

if TYPE_CHECKING:
    from ..gate.gate import Gate

MAX_FILES = 200
MAX_IMAGES = 5
LINES_ABOVE = 200  # of a range, in which a private key may begin

_OR_AS_TEXT = "or put it in `backticks` to send it as text."
_GLOB = re.compile(r"[*?\[]")
_RANGE = re.compile(r"(\d{1,9})(?:-(\d{1,9})|:\d+)?")  # 10:5 is a compiler's line and column
# A decorator has dots too, so an extension alone marks a path only if it is a familiar one.
_FILE_NAME = re.compile(
    r"(?:^\.(?:env|gitignore)|\.(?:c|cc|cfg|conf|cpp|cs|css|csv|go|h|hpp|html|ini|ipynb|java|jpe?g|gif"
    r"|js|json|jsonl|jsx|kt|lock|log|lua|md|pdf|pem|php|png|py|pyi|rb|rs|rst|scss|sh|sql|svelte"
    r"|swift|toml|ts|tsx|txt|vue|webp|xml|ya?ml))$",
    re.IGNORECASE,
)
# A file of an npm package, such as @types/index.d.ts or @scope/ui/theme.css.
_IN_PACKAGE = re.compile(r"[a-z][\w-]*/[^*?]+\.(?:[jt]sx?|s?css|json|vue|svelte)$")
_MAYBE_A_PATH = re.compile(r"[^(]*(?:/|\.\w)[^(]*|[A-Z][a-z]+file|README|LICENSE")

Tell = Callable[[str], object]


def gather(
    text: str, folder: Path, tell: Tell = lambda note: None, gate: "Gate | None" = None
) -> list[Attachment]:
    """`tell` gets a sentence for whatever is named and not attached, or is not what it seems."""
    reader = _Reader(folder.resolve(), gate, tell)
    found: dict[str, Attachment] = {}
    size = 0
    for candidates in mentions_in(text):
        for attachment in reader.mentioned(candidates):
            if attachment.name not in found:
                found[attachment.name] = attachment
                size += len(attachment.text.encode())
            if size > MAX_BYTES or len(found) > MAX_FILES:
                limit = f"{MAX_BYTES // 10**6} MB" if size > MAX_BYTES else f"{MAX_FILES} files"
                raise FoldchatError(
                    f"@{candidates[0].path} takes the attachments over the limit of {limit}. "
                    "Name fewer files, or a range of lines."
                )
    if sum(each.kind == "image" for each in found.values()) > MAX_IMAGES:
        raise FoldchatError(f"A message takes up to {MAX_IMAGES} images. Name fewer.")
    if guessed := [f"{each.name} ({each.guess})" for each in found.values() if each.guess]:
        tell(f"Not UTF-8: {some(guessed)}.")
    return list(found.values())


def stamp_of(name: str, origin: str, folder: Path) -> tuple[int, ...] | None:
    """It differs whenever an attached file does. None if `name` leads to another file from here."""
    if not (mention := _attached_as(name, origin, folder.resolve())):
        return None
    try:
        found = os.stat(_locate(mention.path, folder.resolve()))
    except OSError:
        return ()
    return found.st_mtime_ns, found.st_ctime_ns, found.st_size, found.st_ino


def read_again(name: str, origin: str, folder: Path, gate: "Gate") -> Attachment:
    folder = folder.resolve()
    if not (mention := _attached_as(name, origin, folder)):
        raise FoldchatError(f"{name} was attached from another folder.")
    found = _Reader(folder, gate).named(_locate(mention.path, folder), mention.lines)
    if len(found.text.encode()) > MAX_BYTES:
        raise TooLarge(f"{name} is over the limit of {MAX_BYTES // 10**6} MB.")
    return found


def _attached_as(name: str, origin: str, folder: Path) -> Mention | None:
    path, _, lines = name.rpartition(":")
    readings = (Mention(name, ""), Mention(path, lines))
    return next((m for m in readings if origin_of(_locate(m.path, folder)) == origin), None)


def project_rules(folder: Path) -> Attachment | None:
    path = folder / "AGENTS.md"
    rules = _Reader(folder, None).named(path) if os.path.isfile(path) else None
    return rules if rules and rules.text.strip() else None


@dataclass
class _Reader:
    folder: Path
    gate: "Gate | None"
    tell: Tell = lambda note: None

    def mentioned(self, candidates: list[Mention]) -> Iterable[Attachment]:
        for mention in candidates:
            path = _locate(mention.path, self.folder)
            if os.path.isdir(path):
                return self._files(mention, path, ("**",))
            if os.path.lexists(path):
                self._tell_of_link(path)
                return [self.named(path, mention.lines)]
        meant = next((each for each in candidates if _plainly_a_path(each, self.folder)), None)
        if meant is None:
            if _MAYBE_A_PATH.fullmatch(typed := candidates[0].path):
                self.tell(f"@{typed} is no file here, so it attaches nothing and stays text.")
            return []
        if not _GLOB.search(meant.path):
            raise FoldchatError(f"There is no file {meant.path}. Correct the path, {_OR_AS_TEXT}")
        path = _locate(meant.path, self.folder)
        base = next(parent for parent in path.parents if os.path.isdir(parent))
        return self._files(meant, base, path.relative_to(base).parts)

    def named(self, path: Path, lines: str = "") -> Attachment:
        name, origin = self._name(path), origin_of(path)
        if is_image(path) and not lines:
            return replace(read_image(path, name), origin=origin)
        read = read_file(path, name, MAX_FILE_BYTES if lines else MAX_BYTES)
        secret = BY_NAME * (has_secret_name(path.name) or has_secret_name(os.path.realpath(path)))
        found = Attachment(name, read.text, "file", secret, origin, guess=read.guess)
        return self._range(found, lines) if lines else found

    def _range(self, file: Attachment, typed: str) -> Attachment:
        name, numbers = file.name, _RANGE.fullmatch(typed)
        first, last = (int(numbers[1]), int(numbers[2] or numbers[1])) if numbers else (0, 0)
        if not 1 <= first <= last:
            raise FoldchatError(f"{typed} is not a range of lines. Write @{name}:10-40.")
        # Not splitlines: editors do not count a form feed as the end of a line.
        lines = file.text.removesuffix("\n").split("\n")
        if first > (end := len(lines)):
            raise FoldchatError(f"{name} ends at line {end}. Start the range there or earlier.")
        last = min(last, end)
        if self.gate and not file.secret:  # what marks a secret may stand above the range
            above = max(0, first - LINES_ABOVE)
            lines[above:last] = self.gate.mask("\n".join(lines[above:last])).split("\n")
        span = f"{first}-{last}" if last > first else first
        return replace(file, name=f"{name}:{span}", text="\n".join(lines[first - 1 : last]) + "\n")

    def _files(self, mention: Mention, base: Path, glob: tuple[str, ...]) -> Iterator[Attachment]:
        if mention.lines:
            raise FoldchatError(f"A range of lines needs one file, and {mention.path} is not one.")
        self._tell_of_link(base)
        empty, left = True, dict[str, list[str]]()

        def leave_out(path: str, why: str) -> None:
            left.setdefault(why, []).append(self._name(Path(path)) + "/" * path.endswith("/"))

        try:
            for path in files_under(base, glob, left_out=leave_out):
                try:
                    if is_image(path):
                        leave_out(str(path), "an image is attached only by name")
                    elif self._was_ignored(path) and not self._was_ignored(base):
                        leave_out(str(path), "ignored by git until the model changed that")
                    else:
                        yield self.named(path)
                        empty = False
                except NotText:
                    leave_out(str(path), "binary")
                except TooLarge:
                    leave_out(str(path), f"over {MAX_BYTES // 10**6} MB")
        except OSError as error:
            raise unreadable(self._name(Path(error.filename or base)), error) from error
        if empty:
            fault = f"@{mention.path} matches no text file that .gitignore allows."
            raise FoldchatError(f"{fault} Name a file, {_OR_AS_TEXT}")
        if left:
            listed = "; ".join(f"{some(names)} ({why})" for why, names in left.items())
            self.tell(f"@{mention.path} leaves out {listed}.")

    def _was_ignored(self, path: Path) -> bool:
        return bool(self.gate and self.gate.was_ignored(self._name(path)))

    def _tell_of_link(self, path: Path) -> None:
        to = Path(os.path.realpath(path))
        if path.is_relative_to(self.folder) and not to.is_relative_to(self.folder):
            self.tell(f"{self._name(path)} leads out of the working folder, to {self._name(to)}.")

    def _name(self, path: Path) -> str:
        """The same however the path was typed, so that a newer copy is known as such."""
        home = os.path.expanduser("~")
        if path.is_relative_to(self.folder):
            return printable(path.relative_to(self.folder))
        return printable("~" / path.relative_to(home) if path.is_relative_to(home) else path)


def _plainly_a_path(mention: Mention, folder: Path) -> bool:
    """As opposed to a decorator, a person, or an npm package such as @babel/core."""
    path = mention.path
    if re.match(r"[\w.]+\(", path):
        return False
    top = re.match(r"/?[^/]+/", path)
    in_a_folder = top and top[0] != "types/" and os.path.isdir(_locate(top[0], folder))
    if not in_a_folder and not mention.lines and _IN_PACKAGE.match(path):
        return False
    ranged = "-" in mention.lines and not path[0].isdigit()
    starred = re.search(r"\*\.|/\*|\*/", path)
    return bool(in_a_folder or ranged or starred or path.endswith("/") or _FILE_NAME.search(path))


def _locate(typed: str, folder: Path) -> Path:
    return Path(os.path.normpath(folder / os.path.expanduser(typed)))
