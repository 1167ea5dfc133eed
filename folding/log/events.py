"""What a chat's log is made of.

These types are the stored format: a field may be added with a default, but never renamed or
removed, and an event's `tag` never changes, whatever its class is called. Each event states an
outcome rather than a step, so the rest of a log still makes sense when any one action in it is
undone.
"""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct
from msgspec.structs import force_setattr, replace

from ..effects import Effects, effects_of
from ..text.fences import fenced
from ..text.hidden import shown
from .ids import NO_REF, Ref

Role = Literal["user", "assistant"]
State = Literal["active", "suspended", "closed", "archived"]
Stage = Literal["rule", "opening", "work", "conclusion"]
Ending = Literal["", "stopped", "broken", "length"]  # why a reply is incomplete
# A digest quotes what the user said or attached, picks from a reply that has no note, and says what
# came of tool calls. "names" and "argument" are kept beside the working set. The last row is in
# digests of formats 1 and 2.
Field = Literal[
    "said", "attached", "picked", "names", "argument",
    "changed", "check", "declined", "ran", "read",
    "step", "goal", "asked", "approach", "outcome", "failed", "open",
]  # fmt: skip
Outcome = Literal["", "failed", "declined", "stopped"]  # why a tool call did not succeed
Writer = Literal["model", "helper"]  # of hidden lines
# "held" is what an undone fold leaves behind: like "restored", but closing the task lifts it.
Mark = Literal["", "pinned", "closed", "restored", "held"]
# What a decision was. widgets/plain/decisions.py has the words for each.
Kind = Literal[
    "", "open", "return", "reopen", "switch", "rename", "move", "merge", "split",
    "file", "focus", "unfocus", "close", "pin", "unpin", "restore", "restore_end",
    "fold", "batch", "supersede", "recall", "unfold", "decline",
    "drop", "drop_excerpts", "drop_titles", "override", "stub", "squeeze", "keep_more", "keep_less",
    "add_rule", "add_note", "edit_rule", "replace_rule", "revoke", "withdraw",
    "apply", "revert", "undo_edit",
    "edit_digest", "write_digest", "helper_failed",
    "set", "reset", "retry", "undo", "refresh", "stale",
]  # fmt: skip

# No one call comes near these.
MOST_TOKENS = 20_000_000
MOST_COST = 10_000  # USD
_MOST_ESTIMATED = 10**12  # full history is bounded by no window


class Value(Struct, frozen=True, omit_defaults=True, gc=False):
    pass


class Opaque(Value, frozen=True):
    """What a provider wants back with a reply, such as sealed reasoning. Only `maker` gets it."""

    json: str
    maker: str = ""
    tokens: int = 0  # what it takes up in a prompt, as its maker counts


class ToolCall(Value, frozen=True):
    """A call that a model made. `arguments` is its JSON as written, which may be broken.

    `opaque` is JSON that the provider wants back with the call, such as signed thinking. It is sent
    only to the model named by `maker`.
    """

    id: str
    name: str
    arguments: str = "{}"
    opaque: str = ""
    maker: str = ""
    opaque_tokens: int = 0
    media_tokens: int = 0  # of the pictures in its result, which another client holds

    @property
    def carried(self) -> int:
        return self.opaque_tokens + self.media_tokens

    @property
    def spelled_out(self) -> str:
        return f"[tool: {self.name} {self.arguments}]"

    @property
    def effects(self) -> Effects:
        return effects_of(self.name, self.arguments)


class Image(Value, frozen=True):
    """Its bytes are kept outside the log, under their SHA-256."""

    hash: str
    media_type: str


class Anchor(Value, frozen=True):
    """Where in its file an edit was made, as checksums, so that it holds none of the file's text.

    Each side lists lines that the file had only once, nearest first, as (checksum, lines between it
    and the edit). The last of each is the file's edge.
    """

    above: tuple[tuple[int, int], ...]
    below: tuple[tuple[int, int], ...]
    headings: int  # of the blocks that it lay in
    neighbours: tuple[int, int]  # the line before it, and the line after


class Edit(Value, frozen=True):
    """What it takes to put a file back: the lines that were there, and those that replaced them.

    Both have their own line endings, and enough lines around them to occur only once. None stands
    for a file that does not exist.
    """

    path: str
    old: str | None = None
    new: str | None = None
    origin: str = ""  # a hash of the file's real path
    anchor: Anchor | None = None  # format 2 and exports have none
    folders: int = 0  # how many were made for a new file

    @property
    def reversed(self) -> "Edit":
        return replace(self, old=self.new, new=self.old)

    def with_text(self, change: Callable[[str], str]) -> "Edit":
        return replace(self, old=self.old and change(self.old), new=self.new and change(self.new))


class Seen(Value, frozen=True):
    """A file as it was when the model last read or edited it."""

    path: str
    origin: str  # a hash of the file's real path
    version: str  # a hash of its text
    is_behind: bool = False  # it holds changes by others that the model has not read


class Part(Value, frozen=True):
    """The text of a message, an attachment, or a tool call with its result as the `text`.

    A call and its result are one part, so nothing can send, pin or fold one without the other. An
    "instruction" is what another client put into its history: not the user's, and never folded.
    """

    text: str
    tokens: int = 0
    kind: Literal["text", "file", "output", "paste", "tool", "image", "instruction"] = "text"
    name: str = ""
    call: ToolCall | None = None
    image: Image | None = None
    opaque: Opaque | None = None  # of a reply with no calls
    summary: str = ""  # a step in one row, such as "read src/io.py · 212 lines"
    outcome: Outcome = ""
    diff: str = ""  # what an edit changed. It is shown, and never sent
    origin: str = ""  # a hash of the real path of an attached file, by which it is followed
    edit: Edit | None = None  # only if it was written
    seen: Seen | None = None  # the file that its call read or edited
    writes: tuple[str, ...] = ()  # the files that its call changed
    sources: tuple[tuple[int, int], ...] = ()  # parts that it quotes: it is closed when one is

    @property
    def heading(self) -> str:
        return self.call.spelled_out if self.call else self.name

    @property
    def state_tokens(self) -> int:
        """Of `tokens`, those that are in no text, such as reasoning that a provider wants back."""
        return self.call.carried if self.call else self.opaque.tokens if self.opaque else 0

    @property
    def maker(self) -> str:
        return self.call.maker if self.call else self.opaque.maker if self.opaque else ""

    @property
    def is_empty(self) -> bool:
        return not (self.text or self.name or self.call)

    def frame(self, text: str | None = None) -> str:
        """The part as the model reads it in a message's text, optionally shortened."""
        text = self.text if text is None else text
        return f"{self.heading}\n{fenced(text)}" if self.heading else text

    def size(self, count: Callable[[str], int]) -> int:
        """An image cannot be counted from its text, so it keeps the size that it was given."""
        if self.kind == "image":
            return self.tokens
        return count(self.frame()) + self.state_tokens


class Message(Value, frozen=True, tag="Message"):
    """Joins whichever task is current. Counts and words are stored, so opening computes nothing."""

    id: int
    role: Role
    parts: tuple[Part, ...]
    words: str = ""  # its terms, for search
    hidden: int = 0  # the tokens of its hidden lines
    stage: Stage = "work"
    failed: bool = False
    cut: Ending = ""
    reasoning: str = ""
    is_reread: bool = False  # a step that only read again what a fold had left out
    steers: bool = False  # the user wrote it during a run, whose exchange it is part of
    terms: str = ""  # what format 1 stored in place of `words`

    @property
    def text(self) -> str:
        return self.parts[0].text

    @property
    def shown(self) -> str:
        """Its text as the user reads it: without a reply's hidden lines."""
        return shown(self.text) if self.hidden else self.text

    def as_shown(self) -> "Message":
        """For reading its parts or its content. The counts still cover the hidden lines."""
        if not self.hidden:
            return self
        first, *rest = self.parts
        return replace(self, parts=(replace(first, text=self.shown), *rest), hidden=0)

    def carrying(self, opaque: Opaque | None) -> "Message":
        if opaque is None:
            return self
        first, *rest = self.parts
        first = replace(first, opaque=opaque, tokens=first.tokens + opaque.tokens)
        return replace(self, parts=(first, *rest))

    @property
    def content(self) -> str:
        if len(self.parts) == 1:
            return self.text
        said = (part for part in self.parts if not (part.is_empty or part.kind == "instruction"))
        return "\n\n".join(part.frame() for part in said)

    @property
    def is_step(self) -> bool:
        return len(self.parts) > 1 and any(part.kind == "tool" for part in self.parts)

    @property
    def awaits_reply(self) -> bool:
        return self.role == "user" or self.is_step

    @property
    def tokens(self) -> int:
        return sum(part.tokens for part in self.parts)

    def can_follow(self, before: "Message | None") -> bool:
        """Roles alternate, except that the model goes on after the results of its calls."""
        if self.role == "assistant":
            return before is not None and before.awaits_reply
        return before is None or before.role == "assistant"


class Line(Value, frozen=True):
    """One entry of a digest. It comes from one part, and is withheld if that is closed."""

    message: int
    field: Field
    text: str
    part: int = 0


class Excerpt(Value, frozen=True):
    """Characters `start` to `end` of a part, sent verbatim although its message is folded."""

    message: int
    part: int
    start: int
    end: int

    def holds(self, other: "Excerpt") -> bool:
        is_same_part = self.message == other.message and self.part == other.part
        return is_same_part and self.start <= other.start and other.end <= self.end


class Hit(Value, frozen=True):
    """A passage that a search found."""

    excerpt: Excerpt
    tokens: int
    score: float


class Cut(Value, frozen=True):
    """A stretch that a note stands in for, unless `copy`, which made it needless, is closed."""

    start: int
    end: int
    note: str
    copy: tuple[int, int] | None = None


class Change(Value, frozen=True):
    """A file that differs on disk. With no `now`, it is gone or cannot be read.

    Of a file that a step read, the new text is not kept: `is_edited` says that there is one.
    """

    message: int
    part: int
    now: Part | None = None
    secret: str = ""  # why `now` needs the user's yes
    is_edited: bool = False


class Switched(Value, frozen=True, tag="Switched"):
    """Makes a task current, opening it if it is new. `source` is the message its title is from."""

    task: int
    title: str = ""
    source: int = 0
    parent: int = 0
    chosen: bool = False


class Settled(Value, frozen=True, tag="Settled"):
    task: int
    state: State


class Renamed(Value, frozen=True, tag="Renamed"):
    task: int
    title: str
    sources: tuple[int, ...] = ()


class Moved(Value, frozen=True, tag="Moved"):
    messages: tuple[int, ...]
    task: int


class Noted(Value, frozen=True, tag="Noted"):
    """A reply's task line. Its `text` stands in the digest while both messages are open."""

    reply: int
    request: int
    title: str
    text: str = ""
    done: bool = False
    by_helper: bool = False


class Folded(Value, frozen=True, tag="Folded"):
    """Messages give way to digest lines. The digest shows `state` until the task folds again.

    Digests with the same `page` are sent as one message. A batch starts a new page, so that the
    cache can still serve the older ones. Page 0 comes last, and is for what will soon change.
    """

    task: int
    state: State
    messages: tuple[int, ...] = ()
    lines: tuple[Line, ...] = ()
    page: int = 0


class Dropped(Value, frozen=True, tag="Dropped"):
    """Messages, and single `lines`, leave the prompt and its digests.

    `titles` are the archived tasks that it still names.
    """

    messages: tuple[int, ...]
    titles: tuple[int, ...] = ()
    lines: tuple[Line, ...] = ()


class Written(Value, frozen=True, tag="Written"):
    """A digest by the user or the helper model. It stands in for its sources once all fold."""

    sources: tuple[tuple[int, int], ...]
    text: str


class Shortened(Value, frozen=True, tag="Shortened"):
    message: int
    part: int
    cuts: tuple[Cut, ...]
    arguments: str = ""  # if set, they stand in for those of its call


class Refreshed(Value, frozen=True, tag="Refreshed"):
    """An attached file's newer text takes the place of the older."""

    message: int
    part: int
    now: Part


class Outdated(Value, frozen=True, tag="Outdated"):
    """Tells the model, ahead of the message `at`, that a file it was given or read is stale."""

    message: int
    part: int
    at: int
    gone: bool = False


class Kept(Value, frozen=True, tag="Kept"):
    """Ends a batch: this folded code and these names stay, and earlier recalls leave."""

    excerpts: tuple[Excerpt, ...]
    names: tuple[Line, ...] = ()


class Recalled(Value, frozen=True, tag="Recalled"):
    """Folded text, or a note to the model, attached to the user's message `at`."""

    at: int
    excerpts: tuple[Excerpt, ...]
    reason: str
    note: str = ""
    whole: bool = False
    asked: bool = False  # by the model
    sources: tuple[int, ...] = ()  # the note is withheld if one of these is closed


class Adapted(Value, frozen=True, tag="Adapted"):
    """From now on the engine folds later and keeps more, by so many steps."""

    steps: int


class Rewritten(Value, frozen=True, tag="Rewritten"):
    """The request changes what was sent before, so reasoning that is bound to that must go."""

    is_refused: bool = False  # the provider said so, which holds for reasoning of any kind


class Marked(Value, frozen=True, tag="Marked"):
    refs: tuple[Ref, ...]
    mark: Mark


class Displaced(Value, frozen=True, tag="Displaced"):
    """The marks of the text that a client has taken out of its history, and may bring back.

    They stand under a hash of the text, one for each time that it occurred.
    """

    marks: dict[str, tuple[Mark, ...]]


class Rule(Value, frozen=True, tag="Rule"):
    """Sets a rule, or a note for the record; with no text, revokes it.

    A later rule with the same `key` replaces it. One that is `waiting` still stands in the verbatim
    messages, and moves to the front of the prompt with the next fold. A revocation can wait too.
    """

    id: int
    text: str
    kind: Literal["rule", "note"] = "rule"
    source: int = 0
    key: str = ""
    waiting: bool = False
    wording: str = ""  # the model's, from `reply`. It never enters the system message
    reply: int = 0


class Configured(Value, frozen=True, tag="Configured"):
    """A setting of this chat alone, such as its model. No value gives back the default."""

    name: str
    value: str | None


_ESTIMATES = (
    "estimate", "full", "trigger", "expected_cached", "full_cached", "hidden", "hidden_input", "at",
    "spare", "written",
)  # fmt: skip


class Called(Value, frozen=True, tag="Called"):
    """One model call. Reported figures are None when the provider gave none."""

    model: str
    estimate: int
    full: int
    purpose: Literal["reply", "unfold", "helper", "replay", "rewound"] = "reply"
    folded: bool = False
    trigger: int = 0
    expected_cached: int = 0
    full_cached: int = 0
    input: int | None = None
    cached: int | None = None
    output: int | None = None
    cost: float | None = None
    full_cost: float | None = None
    written: int = 0  # about how many tokens its reply took, reported or not
    hidden: int = 0  # the tokens of output that were hidden lines
    hidden_input: int = 0  # of `estimate`: the instruction for them, and earlier ones sent again
    hidden_cost: float | None = None  # of both
    spare: int = 0  # of the prompt, what a fold would have dropped, in the engine's tokens
    is_extra: bool = False  # it follows a reread, so full history would not have needed it
    at: float = 0  # when it ended, in seconds since 1970

    def __post_init__(self) -> None:
        """A stored figure that makes no sense is read as not reported, as is a cost made of it."""
        is_sound = True
        for name in ("input", "cached", "output"):
            most = self.input if name == "cached" and self.input else MOST_TOKENS
            if not 0 <= (getattr(self, name) or 0) <= most:
                force_setattr(self, name, None)
                is_sound = False
        if not (is_sound and 0 <= (self.cost or 0) <= MOST_COST):
            for name in ("cost", "full_cost", "hidden_cost"):
                force_setattr(self, name, None)
        for name in ("full_cost", "hidden_cost"):
            if not 0 <= (getattr(self, name) or 0) < _MOST_ESTIMATED:
                force_setattr(self, name, None)
        for name in _ESTIMATES:
            if not 0 <= getattr(self, name) < _MOST_ESTIMATED:
                force_setattr(self, name, 0)

    @property
    def is_turn(self) -> bool:
        return self.purpose in ("reply", "replay")


class Edited(Value, frozen=True, tag="Edited"):
    """The user applied the code of `source` to a file, or put back its edit.

    `note` tells the model, ahead of the next message, unless `source` is closed.
    """

    edit: Edit
    source: Ref
    note: str


class Undone(Value, frozen=True, tag="Undone"):
    action: int


Event = (
    Message
    | Switched
    | Settled
    | Renamed
    | Moved
    | Noted
    | Adapted
    | Folded
    | Dropped
    | Written
    | Shortened
    | Refreshed
    | Outdated
    | Kept
    | Recalled
    | Rewritten
    | Marked
    | Displaced
    | Rule
    | Configured
    | Called
    | Edited
    | Undone
)


class Action(Value, frozen=True):
    """One entry of the log. One with a `kind` is a decision: it is shown, and can be undone.

    `ref` is what it links to, and `about` holds any other ids or values that its words need.
    `reason` is only ever shown.
    """

    events: tuple[Event, ...]
    kind: Kind = ""
    reason: str = ""
    ref: Ref = NO_REF
    about: tuple[str, ...] = ()
    change: int = 0
    by: Literal["engine", "user", "model", "helper"] = "engine"
    text: str = ""  # format 1 stored a decision's words in place of its kind

    @property
    def is_decision(self) -> bool:
        return bool(self.kind or self.text)

    @property
    def undoes(self) -> int | None:
        first = self.events[0] if self.events else None
        return first.action if type(first) is Undone else None

    @property
    def folds(self) -> bool:
        return any(isinstance(event, Folded | Dropped | Kept) for event in self.events)

    def refs(self) -> list[Ref]:
        """Every id that it names."""
        return [ref for ref in (self.ref, *map(Ref, self.about)) if ref.kind]

    def adds(self, message: int) -> bool:
        return any(isinstance(event, Message) and event.id == message for event in self.events)
