"""The words, glyphs and tones for the engine's states. Each has a glyph as well as a colour."""

from foldchat.folding.log.chat import Chat
from foldchat.folding.log.events import Message, Outcome, State
from foldchat.folding.log.ids import Ref, task_ref
from foldchat.folding.log.tasks import Origin, Task
from foldchat.folding.prompt.segments import Section
from foldchat.folding.prompt.status import Standing, Status, TaskView

from ..controls.spans import Span
from ..plain.rules import successor
from ..plain.steps import name_of
from ..plain.text import one_line

STATES: dict[State, Span] = {
    "active": ("●", "success"),
    "suspended": ("‖", "warning"),
    "closed": ("✓", "secondary"),
    "archived": ("□", "muted"),
}
STANDINGS: dict[Standing, Span] = {
    "sent": (" ", ""),
    "pinned": ("★", "warning"),
    "restored": ("↺", "success"),
    "kept": ("•", "success"),
    "recalled": ("↩", "success"),
    "folded": ("≡", "accent"),
    "archived": ("□", "muted"),
    "aside": ("◌", "muted"),
    "closed": ("✕", "error"),
}
ORIGINS: dict[Origin, tuple[Span, str]] = {
    "guess": (("?", "muted"), "guessed"),
    "model": (("◆", "secondary"), "filed by the model"),
    "user": (("✎", "primary"), "set by you"),
}
OUTCOMES: dict[Outcome, Span] = {
    "": ("✓", "success"),
    "failed": ("!", "bold error"),
    "declined": ("⊘", "warning"),
    "stopped": ("■", "warning"),
}
FOCUS: Span = ("◎", "primary")
SECTIONS: dict[Section, Span] = {
    "tools": ("█", "error muted"),
    "system": ("▓", "muted"),
    "rules": ("█", "warning"),
    "pins": ("▓", "warning"),
    "digests": ("█", "accent"),
    "code": ("▓", "secondary"),
    "history": ("█", "primary"),
    "recalled": ("▓", "success"),
    "message": ("█", "foreground"),
}
SPEAKERS = {"user": ("you", "primary"), "assistant": ("model", "secondary")}
DOT: Span = (" · ", "faint")


def dotted(facts: list[Span]) -> tuple[Span, ...]:
    """With a dot between them, and without the empty ones."""
    return tuple(span for fact in facts if fact[0] for span in (DOT, fact))[1:]


def signed(change: int) -> Span:
    if not change:
        return ("", "")
    return (f"+{change:,}", "warning") if change > 0 else (f"−{-change:,}", "success")


def title_of(task: Task) -> str:
    return one_line(task.title) or "Untitled"


def gist(message: Message) -> str:
    return one_line(message.shown[:300]) or name_of(message.parts[-1])


def is_wordless(message: Message) -> bool:
    """Whether it is only tool calls. Their rows then stand for it."""
    return message.is_step and not message.shown.strip()


def is_from_agent(message: Message) -> bool:
    """Whether an agent wrote all of it, though it stands in the user's place."""
    rest = message.parts[1:]
    is_added = bool(rest) and all(part.kind == "instruction" for part in rest)
    return is_added and not message.text.strip()


def note_on(chat: Chat, reply: int) -> str:
    """What the model noted of an exchange, unless either message is closed."""
    return one_line(chat.folds.notes[reply].text) if chat.has_note(reply) else ""


def describe(chat: Chat, key: str) -> str:
    """A few words on a message, part, task or rule that exists."""
    ref = Ref(key)
    if ref.kind == "t":
        return title_of(chat.tasks[ref.number])
    if ref.kind == "r":
        rule = chat.rules[ref.number]
        return ("replaced: " if successor(chat, rule) else "") + one_line(rule.text[:300])
    message = chat.message(ref.number)
    if ref.part:
        return name_of(message.parts[ref.part])
    return f"{SPEAKERS[message.role][0]}: {gist(message)}"


def task_standing(status: Status, view: TaskView) -> tuple[str, Span]:
    """How a task is sent, in words and as a glyph. No words if it is simply sent whole."""
    mark = status.chat.marks.get(task_ref(view.task.id))
    if status.chat.focus == view.task.id:
        return "in focus", FOCUS
    if status.chat.focus and mark != "pinned":
        return "set aside", STANDINGS["aside"]
    if mark == "pinned" or mark == "restored":
        return mark, STANDINGS[mark]
    if view.whole == len(view.members):
        return "", STANDINGS["sent"]
    if view.task.id in restored_tasks(status.chat):
        return "restored", STANDINGS["restored"]
    return "folded" if view.is_folded else "part folded", STANDINGS["folded"]


def restored_tasks(chat: Chat) -> set[int]:
    """Those whose originals came back by themselves, and stay until the next batch."""
    recalls = (recall for found in chat.folds.recalls.values() for recall in found if recall.whole)
    excerpts = (excerpt for recall in recalls for excerpt in recall.excerpts)
    return {chat.task_of(e.message) for e in excerpts if not chat.is_closed(e.message, e.part)}
