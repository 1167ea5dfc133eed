"""What a reply proposes to write, and the files that its own words name for that."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from foldchat.folding.text.fences import FENCE, closes, outside_fences

from ...errors import FoldchatError
from ..disk.ignoring import files_under
from ..disk.text_file import TextFile
from . import patches
from .patches import Hunk

MOST_GUESSES = 12
# Not \w: Chinese prose runs right up to a name. A name in other scripts must be set off.
_PATH = re.compile(r"[A-Za-z0-9_./~@+\[\]-]{1,300}")
_SET_OFF = re.compile(r"`([^`]{1,300})`|\*\*([^*`]{1,300})\*\*|\"([^\"]{1,300})\"")
_PLAIN_FILE = re.compile(
    r"^\.(?:env|\w+ignore)|\.(?:csv|conf|lock|mod)$"
)  # Pygments knows the rest
_LABEL = re.compile(
    r"\s*(?:#(?!!)|//|/\*|<!--|--|;|%)\s*(?:(?:file ?(?:name|path)?|path|文件名?)\s*[:：]\s*)?"
    r"(\S{1,300}?)\s*(?:\*/|-->)?\s*",
    re.IGNORECASE,
)
_TO_RUN = {"sh", "bash", "zsh", "shell", "console", "powershell", "cmd", "output"}
_SCRIPTS = (".sh", ".bash", ".zsh", ".ps1", ".bat", ".cmd", "rc")


class Block(NamedTuple):
    """A code block. `info` follows its opening fence, and `above` is the line of prose before."""

    number: int
    code: str
    info: str = ""
    above: str = ""
    is_closed: bool = True

    @property
    def language(self) -> str:
        return re.split(r"[\s:]", self.info)[0].lower()

    @classmethod
    def within(cls, lines: Sequence[str], span: range, number: int, code: str) -> "Block":
        """From the lines of a reply that it spans, fences included."""
        earlier = (lines[at] for at in reversed(range(span.start)))
        above = next((line for line in earlier if line.strip("> \t")), "")
        opening, closing = FENCE.search(lines[span.start]), FENCE.search(lines[span.stop - 1])
        if not opening:
            return cls(number, code, "", above)
        is_closed = bool(len(span) > 1 and closing and closes(closing, opening[1]))
        return cls(number, code, opening[2].strip(), above, is_closed)


class Proposal(NamedTuple):
    """`hunks` change a file. With none, the block is the whole of it."""

    block: Block
    names: tuple[str, ...]
    hunks: tuple[Hunk, ...] = ()

    def text_for(self, file: TextFile) -> str:
        if not self.block.is_closed:
            raise FoldchatError(f"Block {self.block.number} was cut short. Ask for it again.")
        if not self.hunks:
            return patches.whole(file, self._without_label(file))
        if file.data is None and self.hunks[0].side("-"):
            raise FoldchatError(f"There is no file {file.place.name} to change.")
        return patches.patched(file, self.hunks)

    def _without_label(self, file: TextFile) -> str:
        """A first line that only names the file is for the reader, unless the file has it too."""
        first, _, rest = self.block.code.partition("\n")
        label = _LABEL.fullmatch(first)
        is_label = label and Path(label[1]).name == Path(file.place.typed).name
        is_own = file.text.partition("\n")[0] == first
        return rest.lstrip("\n") if is_label and not is_own else self.block.code


def unfenced(reply: str) -> Block | None:
    """The reply as one block, if it has search-and-replace blocks outside any fence."""
    is_bare = any(map(patches.SEARCH.match, outside_fences(reply.split("\n"))))
    return Block(1, reply) if is_bare else None


def proposals(blocks: Sequence[Block], folder: Path) -> list[Proposal]:
    """In order. Changes to one file that follow each other are one proposal."""
    found: list[Proposal] = []
    for each in (proposal for block in blocks for proposal in _proposed(block, folder)):
        last = found[-1] if found else None
        is_same_block = last and last.block == each.block and not each.names
        is_same_file = last and len(each.names) == 1 and each.names == last.names
        if last and last.hunks and each.hunks and (is_same_block or is_same_file):
            found[-1] = Proposal(each.block, last.names, last.hunks + each.hunks)
        else:
            found.append(each)
    return found


def _proposed(block: Block, folder: Path) -> Iterator[Proposal]:
    label = _LABEL.fullmatch(block.code.partition("\n")[0])
    names = (
        _names(block.info.replace(":", " "), folder, is_prose=False)
        or _names(f"`{label[1]}`" if label else "", folder)
        or _names(block.above, folder)
    )
    if patches.is_diff(block.language, block.code) and not patches.SEARCH.search(block.code):
        for header, hunk in patches.diff_hunks(block.code):
            yield Proposal(block, (_unprefixed(header, folder),) if header else names, (hunk,))
    elif patches.SEARCH.search(block.code):
        for above, hunk in patches.searches(block.code):
            names = _names(above, folder) or names
            yield Proposal(block, names, (hunk,))
    elif block.language in _TO_RUN and not block.code.startswith("#!"):
        # "Then run `main.py`:" does not make the command that file's content.
        is_meant = label or len(block.info.replace(":", " ").split()) > 1
        yield Proposal(block, tuple(name for name in names if is_meant and name.endswith(_SCRIPTS)))
    else:
        yield Proposal(block, names)


def _unprefixed(header: str, folder: Path) -> str:
    return header if os.path.isfile(folder / header) else re.sub(r"^[ab]/", "", header)


def _names(line: str, folder: Path, is_prose: bool = True) -> tuple[str, ...]:
    """The files that a line names: those that exist, and what is plainly meant as a new one."""
    set_off = ["".join(groups).strip().rstrip(":：") for groups in _SET_OFF.findall(line)]
    alone = line.strip("#>*-:： \t")
    words = [word.lstrip("@").rstrip(".") for word in _PATH.findall(_SET_OFF.sub(" ", line))]
    plain = set_off + [word for word in words if "/" in word or word == alone or not is_prose]
    existing = [word for word in (*plain, alone, *words) if os.path.isfile(folder / word)]
    new = [word for word in plain if _is_file_name(word)]
    return tuple(dict.fromkeys(map(os.path.normpath, existing + new)))


def _is_file_name(word: str) -> bool:
    """As opposed to `json.loads`, and/or, or a URL."""
    from pygments.lexers import find_lexer_class_for_filename

    # Pygments would take os.path for a unit of systemd.
    if not re.fullmatch(r"(?!//)[^\s()=:*]+(?<!\.path)", word):
        return False
    is_known = _PLAIN_FILE.search(word) or find_lexer_class_for_filename(word)
    return bool(is_known or ("/" in word and Path(word).suffix))


def candidates(proposal: Proposal, reply: str, folder: Path) -> tuple[list[str], bool]:
    """The files that it may be for, and whether the first is sure."""
    named = list(proposal.names)
    if not named:
        prose = outside_fences(reply.split("\n"))
        named = [name for line in prose for name in _names(line, folder)]
    found: list[str] = []
    for name in list(dict.fromkeys(named))[:MOST_GUESSES]:
        if os.path.lexists(folder / name):
            found.append(name)
            continue
        with suppress(FoldchatError, OSError):  # "io.py" may mean src/io.py
            deeper = islice(files_under(folder, ("**", *Path(name).parts)), MOST_GUESSES)
            found += (str(path.relative_to(folder)) for path in deeper)
        if proposal.names and not (found and proposal.hunks):
            found.append(name)
    found = list(dict.fromkeys(found))
    return found, len(found) == len(proposal.names) == 1
