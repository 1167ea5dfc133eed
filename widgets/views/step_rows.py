"""A step as rows of a transcript: one line and an edit's diff, or opened, its call and result."""

from collections.abc import Iterator, Sequence

from foldchat.folding.log.events import Part
from foldchat.folding.log.ids import Ref
from foldchat.folding.prompt.assembly import shortened
from foldchat.folding.prompt.status import WHY_OUT, Status

from ..controls.spans import Span, Spans
from ..plain.steps import UNASKED, call_text, cut_role, duration, hunks, name_of
from ..plain.text import inert, one_line, plural
from ..transcript import Row
from ..transcript.layout import text_width
from ..transcript.wrapping import Line, cells, shorten
from .labels import DOT, OUTCOMES, STANDINGS

MOST_DIFF_LINES = 12  # while the step is shut
LIVE_LINES, LIVE_END = 5, 14
_ERROR = "Error: "
UNDONE: Span = ("↶", "warning")


def outcome_sign(status: Status, step: Ref) -> Span:
    if step in status.chat.reverted:
        return UNDONE
    return OUTCOMES[status.chat.message(step.number).parts[step.part].outcome]


def step_rows(status: Status, ref: Ref, arrow: Span, is_open: bool, indent: int) -> Iterator[Row]:
    part, standing = (
        status.chat.message(ref.number).parts[ref.part],
        status.standing(ref.number, ref.part),
    )
    is_short = standing == "sent" and 0 < status.tokens[ref] < part.tokens

    def row(key: str, head: Spans, body: str = "", syntax: str = "text") -> Row:
        return Row(key, "assistant", head, body, syntax, standing in WHY_OUT, indent, tight=True)

    def detail(name: str, facts: str, body: str, syntax: str = "plaintext") -> Row:
        head = ((f"  {name}", "italic muted"), *((DOT, (facts, "muted")) if facts else ()))
        return row(f"{ref}:{name}", head, body, syntax)

    name, glyph = name_of(part), outcome_sign(status, ref)
    before, mark, after = name.rpartition(f" · {UNASKED}")
    lead = f"{UNASKED}: " if mark else ""
    title, dot, facts = (before + after).partition(" · ")  # apart, so only the title gives way
    head: Spans = (arrow, glyph, (f" {ref} {lead}", "muted"), (title, f"soft {cut_role(part)}"))
    head += ((dot + facts, "soft"),) if dot else ()
    if facts == "failed" and part.text.startswith(_ERROR):
        head += ((f": {one_line(part.text[len(_ERROR) : 200])}", "muted"),)
    if part.outcome in ("declined", "stopped") and part.outcome not in name:
        head += (DOT, (part.outcome, glyph[1]))
    if glyph == UNDONE:
        head += (DOT, ("undone", glyph[1]))
    if standing != "sent":
        head += (DOT, (f"{STANDINGS[standing][0]} {standing}", STANDINGS[standing][1]))
    elif is_short:
        head += (DOT, ("shortened", "accent"))
    stands = not part.outcome and glyph != UNDONE
    lines = hunks(part.diff) if is_open else _first_changes(part.diff) if stands else []
    yield row(ref, head, "\n".join(lines), "diff")
    if is_open and part.call:
        yield detail("call", "", call_text(part.call))
        yield detail("result", f"{plural(part.tokens, 'token')} with the call", part.text)
        if is_short and (text := shortened(status.chat, ref.number, ref.part)) is not None:
            yield detail("sent instead", plural(status.tokens[ref], "token"), text)


def called_row(index: int, part: Part) -> Row:
    """A call that has ended, in a step that has not."""
    title, dot, facts = name_of(part).partition(" · ")
    head: Spans = (("  ", ""), OUTCOMES[part.outcome], (" ", ""), (title, f"soft {cut_role(part)}"))
    return Row(f":called{index}", "assistant", (*head, (dot + facts, "soft")), tight=True)


def last_lines(result: str) -> list[str]:
    """Of a command's output, without blank ones and without the status that ends it."""
    lines = result.rsplit("\n", 10 * LIVE_LINES)[-10 * LIVE_LINES : -1]
    return [inert(line[:1000]).expandtabs() for line in lines if line.strip()][-LIVE_LINES:]


def running_row(what: str, seconds: float, lines: Sequence[str], width: int) -> Row:
    """A long line is cut: wrapped, it would change the row's height. Its end may tell progress."""
    head: Spans = (("running: ", "muted italic"), (one_line(what), "soft"))
    if seconds >= 1:
        head += (DOT, (duration(seconds), "accent"))
    row = Row(":running", "assistant", head, syntax="text", dim=True)
    room = text_width(row, width - 1) - 2  # less the scrollbar and the indent
    return row._replace(body="\n".join(f"  {_both_ends(line, room)}" for line in lines))


def _both_ends(line: str, room: int) -> str:
    end = line[-LIVE_END:] if cells(line) > room > 4 * LIVE_END else ""
    return Line(shorten(((line, ""),), room - cells(end))).text + end


def _first_changes(diff: str) -> list[str]:
    lines = [line for line in hunks(diff)[1:] if not line.startswith(" ")]
    if len(lines) > MOST_DIFF_LINES + 1:
        lines[MOST_DIFF_LINES:] = [f"… {len(lines) - MOST_DIFF_LINES:,} more lines"]
    return lines
