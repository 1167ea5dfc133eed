"""The inspector's views of a request: its segments, and what changed since the one before."""

import difflib
from collections.abc import Collection, Iterator, Sequence

import msgspec

from foldchat.folding.budget import Limits
from foldchat.folding.log.events import Action, Part
from foldchat.folding.log.ids import Ref, message_ref
from foldchat.folding.prompt.segments import Prompt, Segment
from foldchat.folding.prompt.status import WHY_OUT, Status
from foldchat.folding.text.hidden import shown

from ..controls.listing import Entry, Listing
from ..controls.spans import Span, Spans, spread
from ..plain.decisions import planned
from ..plain.steps import call_text, cut_role, name_of
from ..plain.text import one_line, plural
from ..transcript import Row
from .labels import DOT, SECTIONS, SPEAKERS, STANDINGS, gist, is_wordless, signed


class SegmentList(Listing):
    """A key says where an item stands in the list, and then, after a colon, gives its id."""

    KEEPS_CURSOR = True

    def show(self, status: Status, decisions: Sequence[Action], limits: Limits) -> None:
        ref = self.ref
        self._status, self._limits = status, limits
        segments = status.prompt.segments
        whole = {s.ref for s in segments if s.section not in ("code", "recalled")}
        self._decided = {f"d{n}:{action.ref}": action for n, action in enumerate(decisions)}
        self._sent = {f"s{n}:{segment.ref}": segment for n, segment in enumerate(segments)}
        self._left_out = {
            f"o:{each}": each
            for message in reversed(status.chat.messages)
            for index in range(1 if is_wordless(message) else 0, len(message.parts))
            if (each := message_ref(message.id, index)) not in whole
        }
        groups: dict[str, Collection[str]] = {
            "#Decided on send": self._decided,
            "#Sent, in this order": self._sent,
            "#Left out": self._left_out,
        }
        self.set_keys([key for name, keys in groups.items() if keys for key in (name, *keys)])
        # What was just closed or restored has moved to another group, and the cursor follows it.
        if ref and ref != self.ref:
            self.go(next((key for key in self.keys if key.endswith(f":{ref}")), ""))

    def go_to_newest(self) -> None:
        self.go(next((key for key in reversed(self.keys) if key in self._sent), ""))

    @property
    def ref(self) -> Ref:
        return Ref(self.cursor.partition(":")[2])

    def detail(self) -> list[Row]:
        """The text under the cursor."""
        if not (key := self.cursor):
            return []
        ref = self.ref
        head = ((ref, "bold"), DOT) if ref else ()
        if action := self._decided.get(key):
            return [Row(key, "task", ((planned(action), "bold"),), action.reason, "text")]
        if segment := self._sent.get(key):
            row = Row(key, "task", (*head, (segment.reason, "muted")), segment.text, "text")
            if segment.section == "tools":
                return [row._replace(body=msgspec.json.format(segment.text), syntax="json")]
            return self._in_pieces(row, segment)
        part = self._status.chat.message(ref.number).parts[ref.part]
        why = (f"not sent: {self._why_out(ref)}", "muted")
        return self._in_pieces(Row(key, "task", (*head, why), part.text, "text", dim=True), part)

    def _in_pieces(self, row: Row, source: Segment | Part) -> list[Row]:
        """What goes in a field of its own in the request gets a row of its own."""

        def piece(name: str, facts: str, body: str = "") -> Row:
            head = ((name, "bold accent"), DOT, (one_line(facts), "muted"))
            return row._replace(key=f"{row.key}:{name}", head=head, body=body)

        if call := source.call:
            rows = [row._replace(body=call_text(call)), piece("result", call.id, row.body)]
            kept = [piece("kept for the provider", f"only for {call.maker}", call.opaque)]
            return rows + kept if call.opaque else rows
        if image := source.image:
            return [row, piece("image", image.media_type, f"SHA-256 {image.hash}")]
        rows = self._with_lines_apart(row, self.ref)
        if opaque := source.opaque:
            rows.append(piece("kept for the provider", f"only for {opaque.maker}", opaque.json))
        return rows

    def _with_lines_apart(self, row: Row, ref: Ref) -> list[Row]:
        """A reply's hidden lines get a row of their own."""
        chat = self._status.chat
        is_message = ref.kind == "m" and not ref.part and chat.has(ref)
        tokens = chat.message(ref.number).hidden if is_message else 0
        text = shown(row.body) if tokens else row.body
        if not (lines := row.body[len(text) :].strip()):
            return [row]
        size = plural(round(tokens * self._limits.ratio), "token")
        head = (("hidden lines", "bold accent"), DOT, (f"{size}, not shown in the chat", "muted"))
        return [
            row._replace(head=(*row.head, DOT, ("ends with hidden lines", "accent")), body=text),
            Row(f"{row.key}:hidden", "task", head, lines, "text", row.dim),
        ]

    def entry(self, key: str, line: int) -> Entry:
        if action := self._decided.get(key):
            left = ((f"  {planned(action)}", ""), DOT, (one_line(action.reason), "muted"))
            return Entry(left, (signed(action.change),))
        if segment := self._sent.get(key):
            glyph = ("■", SECTIONS[segment.section][1] if segment.section in SECTIONS else "faint")
            text = self._part_name(segment.ref) or one_line(_whole(segment)[:300])
            role = "tool" if segment.call else "" if segment.section == "tools" else segment.role
            who = "client" if self._is_instruction(segment.ref) else role
            return self._row(glyph, segment.ref, who, segment.reason, text, segment.tokens)
        if ref := self._left_out.get(key):
            message = self._status.chat.message(ref.number)
            part = message.parts[ref.part]
            glyph = STANDINGS[self._status.standing(ref.number, ref.part)]
            text = name_of(part) or gist(message)
            role = "tool" if part.call else message.role
            return self._row(glyph, ref, role, self._why_out(ref), text, part.tokens)
        return Entry(((key.removeprefix("#"), "bold primary"),))

    def _row(self, glyph: Span, ref: str, role: str, why: str, text: str, tokens: int) -> Entry:
        tone = SPEAKERS[role][1] if role in SPEAKERS else "muted"
        left: Spans = (glyph, (f" {ref:<7} ", "bold"), (role.ljust(17 - max(7, len(ref))), tone))
        left += spread(((one_line(why), ""),), (), min(40, self.size.width // 3))
        step = Ref(ref)
        cut = cut_role(self._status.chat.message(step.number).parts[step.part]) if step.part else ""
        left += (("  ", ""), (text, f"muted {cut}"))
        return Entry(left, ((f"{round(tokens * self._limits.ratio):>7,}", ""),))

    def _part_name(self, ref: Ref) -> str:
        """Of a step or an attachment."""
        chat = self._status.chat
        is_part = ref.kind == "m" and ref.part and chat.has(ref)
        return name_of(chat.message(ref.number).parts[ref.part]) if is_part else ""

    def _is_instruction(self, ref: Ref) -> bool:
        chat = self._status.chat
        parts = chat.message(ref.number).parts if ref.kind == "m" and chat.has(ref) else ()
        return bool(parts) and parts[ref.part].kind == "instruction"

    def _why_out(self, ref: Ref) -> str:
        standing = self._status.standing(ref.number, ref.part)
        if standing in ("kept", "recalled"):
            return "folded; some or all is quoted above"
        return WHY_OUT.get(standing, "not in this request")


def changes(before: Prompt, after: Prompt, limits: Limits) -> list[Row]:
    """A summary, a line for each difference, and then the new and changed text."""
    sizes = (before.tokens, after.tokens, after.shared(before))
    old, new, shared = (limits.estimate(size) if size else 0 for size in sizes)
    summary = (
        f"~{old:,} → ~{new:,} tokens. The first ~{shared:,} are the same as in the request "
        "before. A cache can serve only such an unchanged start."
    )
    found = list(enumerate(_differences(before.segments, after.segments)))
    texts = [Row(f"text{n}", "note", head, body, "diff") for n, (head, body) in found if body]
    return [
        Row("summary", "note", (), summary if before.segments else "This is the first request."),
        *(Row(f"line{number}", "task", head) for number, (head, _) in found),
        Row("gap", "task", (), "\n**The new and changed text**" if texts else ""),
        *texts,
    ]


def _whole(segment: Segment) -> str:
    return f"{call_text(segment.call)}\n{segment.text}" if segment.call else segment.text


def _as_sent(segment: Segment) -> object:
    return segment.role, segment.text, segment.call, segment.image


def _differences(old: Sequence[Segment], new: Sequence[Segment]) -> Iterator[tuple[Spans, str]]:
    old_texts, new_texts = ({_as_sent(s) for s in each} for each in (old, new))
    gone = [segment for segment in old if _as_sent(segment) not in new_texts]
    come = [segment for segment in new if _as_sent(segment) not in old_texts]
    places = {(segment.ref, segment.section) for segment in come}
    earlier = {(s.ref, s.section): s for s in gone if s.ref and (s.ref, s.section) in places}
    for segment in gone:
        if earlier.get((segment.ref, segment.section)) is not segment:
            yield _head("left", "error", segment, -segment.tokens), ""
    for segment in come:
        if was := earlier.pop((segment.ref, segment.section), None):
            lines = difflib.unified_diff(_whole(was).split("\n"), _whole(segment).split("\n"), n=1)
            body = "\n".join(line.rstrip("\n") for line in list(lines)[2:])
            yield _head("changed", "warning", segment, segment.tokens - was.tokens), body
        else:
            body = "\n".join(f"+{line}" for line in _whole(segment).split("\n"))
            yield _head("new", "success", segment, segment.tokens), body


def _head(what: str, tone: str, segment: Segment, change: int) -> Spans:
    name = (f" {segment.ref or 'filler'} ", "bold")
    return ((what, tone), name, (f"({segment.section}) ", "muted"), signed(change))
