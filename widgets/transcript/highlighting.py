"""Giving text its roles: emphasis and links with markdown-it, and code with Pygments."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import count, groupby, pairwise, takewhile
from typing import TYPE_CHECKING

from ..plain.text import inert
from .wrapping import Line, Span, Spans, cut, mark, source_role, split_lines

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token
    from pygments.lexer import Lexer

_SYNTAX = re.compile(r"[*_`~\[<$\\]")
_WORDS = re.compile(r"\w+|.")
_TAG_ROLES = {"strong": "bold", "em": "italic", "s": "strike", "a": "link"}
_FORMULAS = count()
# Some lexers take quadratic time over a long line, so they are shown only its two ends.
_ENDS = 200
_TOKENS_BY_ROLE = {
    "accent": "Comment.Preproc Keyword Operator.Word",
    "bold": "Generic.Heading Generic.Strong",
    "error": "Generic.Deleted Generic.Error",
    "italic": "Generic.Emph",
    "muted": "Generic.Prompt",
    "muted italic": "Comment",
    "primary": "Generic.Subheading Name.Function Name.Tag",
    "secondary": "Keyword.Type Literal.String.Escape Literal.String.Interpol "
    "Name.Attribute Name.Builtin Name.Variable",
    "success": "Comment.PreprocFile Generic.Inserted Literal.String",
    "warning": "Keyword.Constant Literal.Number "
    "Name.Class Name.Constant Name.Decorator Name.Exception",
}
_TOKEN_ROLES = {kind: role for role, kinds in _TOKENS_BY_ROLE.items() for kind in kinds.split()}
_DIFF_FILLS = {"+": "added", "-": "removed"}


@lru_cache(2048)
def inline(text: str, role: str = "") -> Spans:
    if not _SYNTAX.search(text):
        return ((inert(text), role),)
    spans = _spans(_parser().parseInline(text)[0].children or [], role)
    return tuple((inert(piece), roles) for piece, roles in spans)


@cache
def _parser() -> "MarkdownIt":
    from .markup import parser

    return parser()


def _spans(tokens: "list[Token]", role: str) -> Iterator[Span]:
    roles, link, label = [role], None, ""
    for token in tokens:
        if token.nesting > 0:
            roles.append(_TAG_ROLES[token.tag])
            if token.tag == "a":
                link, label = token, ""
        elif token.nesting < 0:
            roles.pop()
            if token.tag == "a" and link:
                yield from _address(link, label)
        elif token.type == "image":
            yield token.content or "image", "link"
            yield from _address(token, token.content)
        elif token.type == "formula":
            yield (
                token.content,
                " ".join([*roles, "formula", source_role(token.markup, next(_FORMULAS))]),
            )
        elif token.type == "code_inline":
            label += token.content
            yield token.content, " ".join([*roles, "inline-code"])
        else:
            label += token.content
            yield "\n" if token.tag == "br" else token.content, " ".join(roles)


def _address(link: "Token", label: str) -> Iterator[Span]:
    url = str(link.attrs.get("href") or link.attrs.get("src") or "")
    if title := link.attrs.get("title"):
        url += f' "{title}"'
    if url and url.removeprefix("mailto:") != label:
        yield f" ({url})", "muted"


@lru_cache(128)
def colour(code: str, language: str) -> list[Line]:
    """The lines of the code, not yet wrapped."""
    sources = code.split("\n")
    lexer = _lexer(language.lower())
    if lexer is None:
        return [Line(((source, ""),), fill="code") for source in sources]
    shown = [s[:_ENDS] + s[-_ENDS:] if len(s) > 2 * _ENDS else s for s in sources]
    tokens = lexer.get_tokens_unprocessed("\n".join(shown) + "\n")
    lines = split_lines((text, _role(str(kind))) for _, kind, text in tokens)
    lines += [()] * (len(sources) - len(lines))
    lines = [_with_middle(spans, source) for spans, source in zip(lines, sources, strict=False)]
    if "Diff" not in type(lexer).__name__:
        return [Line(spans, fill="code") for spans in lines]
    fills = [_diff_fill(source) for source in sources]
    for at, start, end in _changes_within(sources, fills):
        lines[at] = mark(lines[at], start, end, "changed")
    return [Line(spans, fill=fill) for spans, fill in zip(lines, fills, strict=True)]


def _changes_within(lines: list[str], fills: list[str]) -> Iterator[tuple[int, int, int]]:
    """Where a removed line and the one added for it differ, if they are mostly the same."""
    runs = [list(run) for _, run in groupby(range(len(lines)), fills.__getitem__)]
    for old, new in pairwise(runs):
        if (fills[old[0]], fills[new[0]], len(old)) == ("removed", "added", len(new)):
            for pair in zip(old, new, strict=True):
                was, now = (_WORDS.findall(lines[at][1:]) for at in pair)
                start = "".join(same := _same_start(was, now))
                end = "".join(_same_start(was[len(same) :][::-1], now[len(same) :][::-1]))
                if 2 * len((start + end).strip()) >= min(len(lines[at][1:].strip()) for at in pair):
                    yield from ((at, 1 + len(start), len(lines[at]) - len(end)) for at in pair)


def _same_start(one: list[str], other: list[str]) -> list[str]:
    return [
        word for word, _ in takewhile(lambda two: two[0] == two[1], zip(one, other, strict=False))
    ]


def _with_middle(spans: Spans, source: str) -> Spans:
    if len(source) > 2 * _ENDS and (start := cut(spans, 0, _ENDS)):
        spans = (*start, (source[_ENDS:-_ENDS], start[-1][1]), *cut(spans, _ENDS))
    # A few lexers drop or reorder text, and the text matters more than its colour.
    return spans if Line(spans).text == source else ((source, ""),)


def _diff_fill(line: str) -> str:
    return "code" if line.startswith(("+++ ", "--- ")) else _DIFF_FILLS.get(line[:1], "code")


@lru_cache(512)
def _role(kind: str) -> str:
    name = kind.removeprefix("Token.")
    while name and name not in _TOKEN_ROLES:
        name = name.rpartition(".")[0]
    return _TOKEN_ROLES.get(name, "")


@lru_cache(64)
def _lexer(name: str) -> "Lexer | None":
    if name in ("", "text", "txt", "plaintext"):
        return None
    from pygments.lexers import find_lexer_class, get_all_lexers

    # Pygments' own look-ups scan every installed package for plugins when a name is unknown.
    known = list(get_all_lexers(plugins=False))
    file = name.rpartition("/")[2]
    alias, suffix = name.partition(",")[0].partition(":")[0], file.rpartition(".")[2]
    titles = [title for title, aliases, _, _ in known if alias in aliases]
    titles += [title for title, _, files, _ in known if file in map(str.lower, files)]
    titles += [title for title, aliases, _, _ in known if suffix in aliases]
    titles += [title for title, _, files, _ in known if f"*.{suffix}" in files]
    found = find_lexer_class(titles[0]) if titles else None
    # Snippets of PHP seldom begin with their tag; the other lexers ignore the option.
    return found(startinline=True) if found else None
