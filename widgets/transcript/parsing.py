"""Finding the blocks of a row's Markdown, line by line.

A full parser takes seconds over a long message and cannot resume as a reply grows, so markdown-it
is left the inline syntax of the blocks on screen. Unlike CommonMark, this keeps line breaks, reads
HTML as text, and forgives the loose indentation that models write.
"""

from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from foldchat.folding.text.fences import FENCE, closes
from foldchat.folding.text.patterns import lazy

from .blocks import BULLETS, LINE_WEIGHT, QUOTE_MARK, Block, Row, split_block
from .wrapping import TAB

# Neither a crontab's "* * * * *", nor ">= 3", nor Python's ">>> " is Markdown.
_RULE = lazy(r" *(?!(?:\* ){4}\*\s*$)([-*_])(?: *\1){2,}+\s*$")
_OPENER = lazy(r" *(?:(>)(?![=&]|>> ) ?|([-+]|\*(?! \*[ /])|[0-9]{1,9}[.)])(?:\t| {1,4}(?! )| |$))")
_QUOTE = lazy(r"[ \t]*> ?")
_CHECKBOX = lazy(r"\[([ xX])\] ")
_DEEPEST = 12
MOST_LINES = 50_000
"""What follows this many lines is left as plain text, so that no message stalls the screen.
A fence that has begun is always read to its end, or its copy would be cut short."""

_HEADING = lazy(r" {0,3}(#{1,6})(?:[ \t]+|$)")
_UNDERLINE = lazy(r" {0,3}(?:(={3,})|-{3,})\s*$")
_TABLE_RULE = lazy(r"(?=.*\|) *\|?(?: *+:?-++:? *+(?:\||$))++\s*$")
_INTERRUPTION = lazy(
    "|".join([r"\s*$", _RULE.pattern, _HEADING.pattern, FENCE.pattern, _OPENER.pattern])
)
_OPENS_FORMULA = lazy(r"(?:[^$]*\$\$|.*\\\[|\$\$ ?\\[^$]*|\\\[ ?\\(?!.*\\\]).*)$")
_TABLE_SIZE = 6_000


class Container(NamedTuple):
    indent: int  # how far a list item's lines are indented in the source. Zero for a quote.
    lead: str
    hang: str


Containers = tuple[Container, ...]


def _stay_in(containers: Containers, line: str) -> tuple[Containers, str]:
    """The open containers that a line stays in, and the rest of it."""
    for depth, container in enumerate(containers):
        line = _untabbed(line)
        if not container.indent and (quote := _QUOTE.match(line)):
            line = line[quote.end() :]
        elif container.indent and not line[: container.indent].strip():
            line = line[container.indent :]
        elif container.indent and _indent_of(line) >= 2 and _OPENER.match(line, 2):
            # Models often nest under "1. " with two spaces, which is one too few.
            if not line.lstrip()[0].isdigit():
                return containers[: depth + 1], line.lstrip()
            return containers[:depth], line
        else:
            return containers[:depth], line
    return containers, _untabbed(line)


def _open_containers(containers: Containers, line: str) -> tuple[Containers, str]:
    """The containers after those that a line opens, and the rest of it."""
    while len(containers) < _DEEPEST and (found := _OPENER.match(line)) and not _RULE.match(line):
        line = line[found.end() :]
        if found[1]:
            containers += (Container(0, QUOTE_MARK, QUOTE_MARK),)
            continue
        depth = sum(container.indent > 0 for container in containers)
        # A plus may be a diff's, or mark an advantage.
        marker = BULLETS[depth % len(BULLETS)] if found[2] in "-*" else found[2]
        if box := _CHECKBOX.match(line):
            marker, line = "☐" if box[1] == " " else "☑", line[box.end() :]
        indent = max(found.end(), found.end(2) + 1)
        containers += (Container(indent, f"{marker} ", " " * (len(marker) + 1)),)
    return containers, line


def _untabbed(line: str) -> str:
    return " " * _indent_of(line) + line.lstrip(" \t") if "\t" in line else line


@dataclass(frozen=True)
class CodeBlock:
    language: str
    code: str  # the lines between the fences, with no final newline
    lines: range = field(default=range(0), compare=False)  # of the message, fences included


def _indent_of(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip(" \t"))].expandtabs(TAB))


def _read_fence(lines: list[str], start: int, quotes: int) -> tuple[CodeBlock, int]:
    """Read the fence that opens on a line, inside so many quotes. Also gives the line after it."""
    opening = FENCE.search(lines[start])
    assert opening
    fence, language = opening[1], next(iter(opening[2].split()), "")
    before = _unquote(lines[start][: opening.start(1)], quotes, lists=True) or ""
    margin = len(before.expandtabs(TAB))
    code, depth, end = [], 1, start + 1
    while end < len(lines) and (line := _unquote(lines[end], quotes)) is not None:
        end += 1
        if fence in line and (inner := FENCE.match(line)) and _indent_of(line) < margin + 4:
            if closes(inner, fence):
                depth -= 1
            # Models nest fences of one length when they quote a Markdown file.
            elif inner[1] == fence and language.lower() in ("md", "markdown"):
                depth += 1
            if not depth:
                break
        code.append(_dedent(line, margin) if margin else line)
    return CodeBlock(language, "\n".join(code)), end


def _unquote(line: str, quotes: int, lists: bool = False) -> str | None:
    """The line without its quote marks, or None if it has too few. Bullets may stand among them."""
    for _ in range(quotes):
        if not (found := _QUOTE.search(line) if lists else _QUOTE.match(line)):
            return None
        line = line[found.end() :]
    return line


def _dedent(line: str, margin: int) -> str:
    count = min(margin, len(line) - len(line.lstrip(" \t")))
    while len(line[:count].expandtabs(TAB)) > margin:
        count -= 1
    return line[count:]


class Leaf(NamedTuple):
    """A paragraph, heading, rule, table or piece of code."""

    blocks: list[Block]
    end: int
    code: CodeBlock | None = None


class ScanState(NamedTuple):
    """All that is needed to go on scanning from a line."""

    line: int = 0
    containers: Containers = ()
    spaced: bool = False  # whether a gap is due before the next leaf
    blocks: int = 0
    codes: int = 0

    def after(self, leaf: Leaf, containers: Containers, spaced: bool) -> "ScanState":
        codes = self.codes + 1 if leaf.code else self.codes
        return ScanState(leaf.end, containers, spaced, self.blocks + len(leaf.blocks), codes)


def _scan_markdown(lines: list[str], state: ScanState) -> tuple[Leaf, ScanState]:
    """Read the next leaf, with the gap before it."""
    start, kept, spaced = state.line, state.containers, state.spaced
    while start < min(len(lines), MOST_LINES):
        kept, rest = _stay_in(kept, lines[start])
        if rest.strip():
            break
        start, spaced = start + 1, True
    else:
        return Leaf([], start), state._replace(line=start)
    indented = rest.startswith("    ") and not (FENCE.match(rest) or (kept and _OPENER.match(rest)))
    inside, rest = (kept, rest) if indented else _open_containers(kept, rest)
    outer = "".join([container.hang for container in kept])
    lead = outer + "".join([container.lead for container in inside[len(kept) :]])
    base = Block("prose", "", "", lead, "".join([container.hang for container in inside]))
    reader = _LeafReader(lines, start, inside, base, state.codes + 1)
    leaf = reader.indented_code() if indented else reader.leaf(rest)
    apart = not inside and (leaf.blocks[0].kind != "prose" or bool(leaf.blocks[0].detail))
    if state.blocks and (spaced or apart):
        leaf.blocks.insert(0, Block("gap", lead=outer))
    return leaf, state.after(leaf, inside, apart)


def _scan_typed(lines: list[str], state: ScanState) -> tuple[Leaf, ScanState]:
    """Read the next fence, or the literal lines up to it."""
    start = end = state.line
    while end < min(len(lines), MOST_LINES) and not FENCE.match(lines[end]):
        end += 1
    if end > start:
        leaf = Leaf(split_block(Block("literal", "\n".join(lines[start:end]))), end)
    else:
        leaf = _LeafReader(lines, start, (), Block("code"), state.codes + 1).leaf(lines[start])
    return leaf, state.after(leaf, (), False)


class _LeafReader(NamedTuple):
    """Reads the one leaf that starts on a line."""

    lines: list[str]
    start: int
    inside: Containers
    base: Block
    number: int

    def leaf(self, first: str) -> Leaf:
        if FENCE.match(first):
            return self._code(*_read_fence(self.lines, self.start, self._quotes()))
        if _RULE.match(first):
            return Leaf([self.base._replace(kind="rule")], self.start + 1)
        if heading := _HEADING.match(first):
            title = first[heading.end() :].strip()
            bare = title.rstrip("#")
            title = bare.rstrip() if bare.endswith(" ") else title
            return self._prose(title, f"h{min(len(heading[1]), 3)}", self.start + 1)
        if self._starts_table(first, self.start):
            return self._table(first)
        return self._paragraph(first)

    def indented_code(self) -> Leaf:
        code: list[str] = []
        quotes, end, margin = self._quotes(), self.start, 4
        for container in reversed(self.inside):
            if not container.indent:
                break
            margin += container.indent
        while (rest := self._inner(end)) is not None and not rest[:4].strip():
            code.append(_dedent(_unquote(self.lines[end], quotes) or "", margin))
            end += 1
        while len(code) > 1 and not code[-1].strip():
            code.pop()
        return self._code(CodeBlock("", "\n".join(code)), self.start + len(code))

    def _paragraph(self, first: str) -> Leaf:
        text, end = [first.strip()], self.start + 1
        in_formula = bool(_OPENS_FORMULA.match(text[0]))
        while end < min(len(self.lines), MOST_LINES):
            kept, rest = _stay_in(self.inside, self.lines[end])
            # A formula's lines may start with a minus, or be a lone "=".
            if in_formula and rest.strip() and not FENCE.match(rest):
                in_formula = "$$" not in rest and "\\]" not in rest
            elif len(kept) == len(self.inside) and (underline := _UNDERLINE.match(rest)):
                return self._prose("\n".join(text), "h1" if underline[1] else "h2", end + 1)
            elif _INTERRUPTION.match(rest) or self._starts_table(rest, end):
                break
            else:
                in_formula = bool(_OPENS_FORMULA.match(rest.strip()))
            text.append(rest.strip())
            end += 1
        return self._prose("\n".join(text), "", end)

    def _table(self, header: str) -> Leaf:
        """A long table becomes several, each under the header."""
        top = f"{header}\n{self._inner(self.start + 1)}"
        tables, end = [top], self.start + 2
        while (row := self._inner(end)) and _is_table_row(row) and not _INTERRUPTION.match(row):
            if len(tables[-1]) > _TABLE_SIZE:
                tables.append(top)
            tables[-1] += f"\n{row}"
            end += 1
        blocks = [self.base._replace(kind="table", text=tables[0])]
        for text in tables[1:]:
            block = self.base._replace(kind="table", text=text, lead=self.base.hang)
            blocks += [Block("gap", lead=block.hang), block]
        return Leaf(blocks, end)

    def _starts_table(self, line: str, index: int) -> bool:
        if not _is_table_row(line):
            return False
        rule = self._inner(index + 1) or ""
        return _is_table_row(rule) and bool(_TABLE_RULE.match(rule))

    def _prose(self, text: str, role: str, end: int) -> Leaf:
        return Leaf(split_block(Block("prose", text, role, self.base.lead, self.base.hang)), end)

    def _code(self, code: CodeBlock, end: int) -> Leaf:
        lead, hang = self.base.lead, self.base.hang
        code = CodeBlock(code.language, code.code, range(self.start, end))
        bar = Block("bar", "", code.language, lead, hang, number=self.number)
        return Leaf(
            [bar, *split_block(Block("code", code.code, code.language, hang, hang))], end, code
        )

    def _inner(self, index: int) -> str | None:
        """The rest of a line, if there is one and it stays in the leaf's containers."""
        if index >= len(self.lines) or index > MOST_LINES:
            return None
        kept, rest = _stay_in(self.inside, self.lines[index])
        return rest if len(kept) == len(self.inside) else None

    def _quotes(self) -> int:
        return sum(not container.indent for container in self.inside)


def _is_table_row(line: str) -> bool:
    return "|" in line and len(line) < _TABLE_SIZE // 2


class Document:
    def __init__(self, row: Row) -> None:
        self.row = row
        self.blocks: list[Block] = []
        self.codes: list[CodeBlock] = []
        self._body: list[Block] = []
        self._resume = ScanState()
        self._offsets: list[int] = []
        self._read()
        self._add_head_and_gap()

    def update(self, row: Row) -> None:
        old, self.row = self.row, row
        if row == old:
            return
        if row.syntax != old.syntax or not row.body.startswith(old.body):
            self._resume = ScanState()
        if (row.body, row.syntax) != (old.body, old.syntax):
            self._read()
        self._add_head_and_gap()

    @property
    def offsets(self) -> list[int]:
        """The weight before each block, and then that of all."""
        if not self._offsets:
            weights = [len(block.text) + LINE_WEIGHT for block in self.blocks]
            self._offsets = list(accumulate(weights, initial=0))
        return self._offsets

    def _add_head_and_gap(self) -> None:
        head = [Block("head")] if self.row.head else []
        foot = [Block("foot")] if self.row.foot else []
        is_tight = self.row.tight or self.row.kind == "task"
        gap = [] if is_tight and (head or self._body) else [Block("gap")]
        self.blocks, self._offsets = head + self._body + foot + gap, []

    def _read(self) -> None:
        text, syntax = self.row.body.replace("\r\n", "\n").removesuffix("\n"), self.row.syntax
        del self._body[self._resume.blocks :], self.codes[self._resume.codes :]
        if text and syntax in ("markdown", "typed"):
            self._scan(text.removeprefix("\ufeff"))
        elif text and syntax == "text":
            self._body = split_block(Block("literal", text))
        elif text:
            self._body = split_block(Block("code", text, syntax))

    def _scan(self, text: str) -> None:
        lines = text.split("\n")
        scan = _scan_markdown if self.row.syntax == "markdown" else _scan_typed
        states = [self._resume]
        while states[-1].line < min(len(lines), MOST_LINES):
            leaf, state = scan(lines, states[-1])
            self._body += leaf.blocks
            if leaf.code:
                self.codes.append(leaf.code)
            states = [*states[-3:], state]
        # An unfinished line may yet turn out to belong to a leaf before its own.
        self._resume = states[0]
        if rest := lines[states[-1].line :]:
            self._body += split_block(Block("literal", "\n".join(rest)))


def code_blocks(markdown: str) -> list[CodeBlock]:
    """The code in a message, in the order of the numbers that the transcript draws."""
    return Document(Row("", "assistant", (), markdown)).codes
