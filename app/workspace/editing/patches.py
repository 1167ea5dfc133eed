"""The three ways in which a reply changes a file: a whole file, a diff, or search and replace."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from ...errors import FoldchatError
from ..disk.text_file import TextFile
from .edits import places_of

MOST_PLACES = 200
SEARCH = re.compile(r"^[ \t]*<{5,9} ?(?:SEARCH|ORIGINAL)\b.*$", re.MULTILINE)
_DIVIDER = re.compile(r"\s*={5,9}\s*")
_REPLACE = re.compile(r"\s*>{5,9} ?(?:REPLACE|UPDATED)\b.*")
_HUNK = re.compile(r"@@(?: *-(\d{1,9}))?")
_GIT_HEADER = re.compile(r"diff -|index \w+\.\.|(?:new|deleted) file mode|(?:old|new) mode")
_COMMENT = re.compile(r"(?:^|\s)(?:#|//|\{?/\*|<!--|--|;|%|\(\*|\"\"\")+(.*)|^([\[(<*.…].*)")
_ELLIPSIS = r"(?:\.\.\.|…)"
_THINGS = (
    r"(?:code|file|content|implementation|logic|method|function|class|import|line|test|route|field"
    r"|style|rule|setting|config|component|module|script|prop|case|handler)"
)
_LEFT_OUT = re.compile(
    rf"^\W*{_ELLIPSIS}|\bunchanged\W*$|\bunchanged {_THINGS}|\bsame as (?:before|above)"
    rf"|\b(?:remains?|stays?) (?:the same|unchanged|as is)|\bas before\W*$|\bfor brevity"
    rf"|^\W*(?:the )?(?:rest|remainder) of\b|^\W*(?:no changes?|snip|omitted|truncated)\b"
    rf"|^\W*(?:(?:keep|your|the|all) )*(?:existing|previous|original|other|remaining|more) "
    rf"(?:\w+ )?{_THINGS}|{_THINGS}\w* omitted"
    r"|不变|不變|省略|其余|其餘|同上|保持原样|(?:其他|其它|原有|现有|已有|之前)的?(?:代码|方法|内容|函数)"
    r"|変更なし|既存のコード|생략|기존 코드|sin cambios|resto del? |inchangé|reste du |unverändert"
    r"|без изменений|остальной код",
    re.IGNORECASE,
)
_PLAINLY_LEFT_OUT = re.compile(r"\brest\b.{0,30}\bunchanged\b|其余.{0,8}不变", re.IGNORECASE)


@dataclass
class Hunk:
    """Each line starts with " ", "-" or "+". `near` is the line number that the model gave."""

    lines: list[str] = field(default_factory=list)
    near: int = 0
    is_search: bool = False
    final_newline: bool | None = None  # if the diff says how the file ends

    def side(self, sign: str) -> list[str]:
        return [line[1:] for line in self.lines if line[0] in (" ", sign)]


Named = tuple[str, Hunk]
"""With the text that may name its file: a diff's header, or the line above a search."""


def is_diff(language: str, code: str) -> bool:
    starts_so = re.match(r"\s*(?:diff --git |--- .*\n\+\+\+ |@@.*@@|@@\n)", code)
    return bool(starts_so) or language.lower() in ("diff", "patch", "udiff")


def searches(code: str) -> Iterator[Named]:
    above, hunk, sign = "", Hunk(), ""
    for line in code.split("\n"):
        if not sign and SEARCH.match(line):
            hunk, sign = Hunk(is_search=True), "-"
        elif sign == "-" and _DIVIDER.fullmatch(line):
            sign = "+"
        elif sign == "+" and _REPLACE.fullmatch(line):
            yield above, hunk
            above = sign = ""
        elif sign:
            hunk.lines.append(sign + line)
        elif line.strip() and not line.lstrip().startswith("```"):
            above = line
    if sign:
        raise FoldchatError("A search-and-replace block is incomplete. Ask for it again.")


def diff_hunks(code: str) -> list[Named]:
    """Counts are not read at all, since models get them wrong."""
    lines, name, found = code.rstrip("\n").split("\n"), "", list[Named]()
    hunk: Hunk | None = None
    for before, line, after in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
        if line.startswith(("+++ /dev/null", "rename from ")):
            raise FoldchatError("That diff removes or renames a file, which /apply does not do.")
        if _GIT_HEADER.match(line) or (line.startswith("--- ") and after.startswith("+++ ")):
            hunk = None
        elif line.startswith("+++ ") and before.startswith("--- "):
            name = line[4:].partition("\t")[0].strip().strip('"')
        elif start := _HUNK.match(line):
            found.append((name, hunk := Hunk(near=int(start[1] or 0))))
        elif hunk and line.startswith("\\ "):
            hunk.final_newline = before.startswith("-")
        elif hunk or line.strip():
            if not hunk:
                found.append((name, hunk := Hunk()))
            # Models drop the space that starts a line of context, most often on an empty one.
            hunk.lines.append(line if line.startswith((" ", "-", "+")) else f" {line}")
    for _, each in found:
        while each.lines and each.lines[-1] == " ":
            each.lines.pop()
    return [(name, each) for name, each in found if each.lines]


def patched(file: TextFile, hunks: Sequence[Hunk]) -> str:
    """All of them or none."""
    name, text = file.place.name, file.text
    lines = text.removesuffix("\n").split("\n") if text else []
    has_final_newline, shift = text.endswith("\n") or not text, 0
    for number, hunk in enumerate(hunks, 1):
        which = f"Change {number} of {len(hunks)}" if len(hunks) > 1 else "The change"
        old, size = hunk.side("-"), len(lines)
        _refuse_fragment(name, hunk.side("+"), lines)
        if not old and lines:
            raise FoldchatError(f"{which} quotes no line of {name}, so it has no place there.")
        places = _places(lines, old)
        if not hunk.is_search and hunk.near + shift - 1 in places:
            places = [hunk.near + shift - 1]
        if len(places) == 1:
            start, end = places[0], places[0] + len(old)
            lines[start:end] = _merged(hunk, lines[start:end])
        elif not places and hunk.is_search and "\n".join(lines).count("\n".join(old)) == 1:
            lines = "\n".join(lines).replace("\n".join(old), "\n".join(hunk.side("+"))).split("\n")
        else:
            fault = "fits several places in" if places else "quotes lines that are not in"
            raise FoldchatError(f"{which} {fault} {name}. Attach @{name}, and ask again.")
        shift += len(lines) - size
        if hunk.final_newline is not None:
            has_final_newline = hunk.final_newline
    return "\n".join(lines) + ("\n" if lines and has_final_newline else "")


def _places(lines: Sequence[str], piece: Sequence[str]) -> list[int]:
    """Where it stands exactly, or else apart from the space at the ends of lines."""
    for form in (str, str.rstrip):
        if places := places_of([*map(form, piece)], [*map(form, lines)], MOST_PLACES):
            return places
    return []


def _merged(hunk: Hunk, standing: Iterable[str]) -> Iterator[str]:
    """Context is taken from the file, not from the model's copy of it."""
    own = iter(standing)
    for line in hunk.lines:
        text = line[1:] if line[0] == "+" else next(own)
        if line[0] != "-":
            yield text


def whole(file: TextFile, code: str) -> str:
    if file.text:
        _refuse_fragment(file.place.name, code.split("\n"), file.text.split("\n"))
    return code + ("\n" if file.text.endswith("\n") or not file.text else "")


def _refuse_fragment(name: str, new: Sequence[str], old: Sequence[str]) -> None:
    """A line that the file has already, beside the same neighbour, leaves nothing out."""
    new, old = (["", *filter(None, map(str.strip, side)), ""] for side in (new, old))
    had, pairs = set(old), set(pairwise(old))
    for above, line, below in zip(new, new[1:], new[2:], strict=False):
        if (above, line) in pairs or (line, below) in pairs:
            continue
        # It is also Python for an empty body, which is plausible under a new heading.
        is_stub = line == "..." and above.endswith((":", '"""')) and above not in had
        if _stands_in(line[:300]) and not is_stub:
            raise FoldchatError(
                f"That is a fragment: “{line[:60]}” stands for code that it leaves out. {name} is "
                "unchanged. Ask for the whole file, or a diff."
            )


def _stands_in(line: str) -> bool:
    if re.fullmatch(rf"[\[(]?{_ELLIPSIS}[\]),;]?", line) or _PLAINLY_LEFT_OUT.search(line):
        return True
    if not (comment := _COMMENT.search(line)):
        return False
    if comment[1] is not None:
        return bool(_LEFT_OUT.search(comment[1].strip()))
    # Without a comment's mark it must read as words: `...props,` and `[...a, b]` are code.
    return bool(_LEFT_OUT.search(re.sub(_ELLIPSIS, " ", comment[2]).strip()))
