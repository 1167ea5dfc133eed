"""Commands that decide what is sent: marks, tasks, digests and rules."""

from collections.abc import Callable, Iterator
from functools import partial

from foldchat.folding.log.chat import Chat
from foldchat.folding.log.events import Action
from foldchat.folding.log.ids import Ref, task_ref
from foldchat.folding.planning import file_edits, freshness, manual
from foldchat.folding.prompt.digests import digest_text
from foldchat.widgets.controls.completions import Completion
from foldchat.widgets.controls.listing import Option
from foldchat.widgets.controls.spans import Spans
from foldchat.widgets.plain.decisions import done
from foldchat.widgets.views.labels import DOT, signed

from ...errors import FoldchatError
from ...session.disk import secrets_in
from ..dialogs import confirm
from .context import Context
from .edits import put_back
from .table import ARRIVING, Group, Id, Parameter, Text

RECENT_CHATS = 5

sent, tasks, rules = Group("What is sent"), Group("Tasks"), Group("Rules and memory")
TASK, MESSAGE, TO = Id("TASK", kinds="t"), Id("MESSAGE", kinds="m"), Id("TO", kinds="t")


class _TaskOrOff(Id, frozen=True):
    """On the row of the task that is in focus, the key ends the focus."""

    def options(self, ui: Context, start: str) -> Iterator[Completion]:
        if ui.session.chat.focus and "off".startswith(start.lower()):
            yield Completion("off", "send the whole chat again")
        yield from super().options(ui, start)

    def checked(self, ui: Context, value: str) -> str:
        return "off" if value.lower() == "off" else super().checked(ui, value)

    def of_row(self, chat: Chat, selected: Ref) -> str:
        task = super().of_row(chat, selected)
        return "off" if chat.focus and task == task_ref(chat.focus) else task


class _IdOrOutput(Id, frozen=True):
    """Also takes "output": that of the commands which wait for the next message."""

    def options(self, ui: Context, start: str) -> Iterator[Completion]:
        if ui.composer.outputs and "output".startswith(start.lower()):
            yield Completion("output", "leave it out of your next message")
        yield from super().options(ui, start)

    def checked(self, ui: Context, value: str) -> str:
        return "output" if value.lower() == "output" else super().checked(ui, value)


async def record(ui: Context, make: Callable[[], Action]) -> Spans:
    """Records an action, and says what it changes in tokens and costs in cache."""
    await ui.counts_ready.wait()
    draft = await ui.next_draft()
    action, missed = ui.session.do(make(), draft)
    ui.show()
    text = done(action, ui.session.chat.log)
    said: Spans = ((text[:1].upper() + text[1:], "bold"),)
    if action.reason == manual.NO_GAIN:
        said += (DOT, (f"left as it is sent: {action.reason}", "muted"))
    if action.change:
        said += (DOT, signed(action.change), (" tokens", "muted"))
    return (*said, DOT, (f"~{missed:,} cached tokens are sent fresh", "muted")) if missed else said


def _add(
    group: Group, name: str, make: Callable[..., Action], help: str, *wants: Parameter, **keys: str
) -> None:
    """Adds a command that only records the action that `make` builds from its arguments."""

    @group(name, help, *wants, **keys)
    async def run(ui: Context, *given: str) -> Spans:
        return await record(ui, lambda: make(ui.session.chat, *given))


def _digest(ui: Context, ref: Ref) -> str:
    """Without its first line, which names the task and is always added."""
    chat, task = ui.session.chat, ref.number
    manual.edit_digest(chat, ref, "")  # refuses a task that has none, before anything is typed
    text = digest_text(chat, task, manual.digested(chat, task), ui.session.policy)
    return text.partition("\n")[2]


@sent("pin", "Always send it whole", Id("ID", takes_arriving=True), letter="p")
async def pin(ui: Context, ref: Ref) -> Spans:
    if ref == ui.arriving:
        ui.pin_arriving(True)
        return ((f"Pinned {ref}", "bold"), DOT, (ARRIVING, "muted"))
    return await record(ui, lambda: manual.pin(ui.session.chat, ref))


@sent("unpin", "Let it fold again", Id("ID", takes_arriving=True), letter="u")
async def unpin(ui: Context, ref: Ref) -> Spans:
    if ref == ui.arriving:
        ui.pin_arriving(False)
        return ((f"Unpinned {ref}", "bold"), DOT, (ARRIVING, "muted"))
    return await record(ui, lambda: manual.unpin(ui.session.chat, ref))


@sent(
    "close",
    "Fold a task, leave out a message, revoke a rule",
    _IdOrOutput("ID", kinds="mtr"),
    letter="c",
)
async def close(ui: Context, ref: Ref) -> Spans:
    if ref == "output":
        if not ui.composer.outputs:
            raise FoldchatError("No command's output is waiting.")
        ui.keep_outputs(())
        return (("The output will not be sent.", "soft"),)
    await ui.counts_ready.wait()
    draft = await ui.next_draft()
    return await record(ui, lambda: manual.close(ui.session.chat, ref, ui.session.setup, draft))


@sent("fold", "Fold now, without waiting for the next batch")
async def fold(ui: Context) -> Spans | str:
    await ui.counts_ready.wait()
    try:
        return await record(ui, lambda: manual.fold_now(ui.session.chat, ui.session.setup))
    except manual.NothingToFold as answer:
        return str(answer)


@sent("restore", "Send its original text again", Id("ID"), letter="r")
async def restore(ui: Context, ref: Ref) -> Spans:
    def fitting() -> Action:
        chat = ui.session.chat
        return manual.within_room(chat, manual.restore(chat, ref), ui.session.setup)

    await ui.counts_ready.wait()
    if (action := fitting()) != manual.restore(ui.session.chat, ref):
        title = f"Not all of {ref} fits"
        if not await confirm(ui.app, title, f"{action.reason}.", "restore those"):
            return ()
    return await record(ui, fitting)


@sent("refresh", "Take the new text of files that have changed", key="f5")
async def refresh(ui: Context) -> Spans:
    await ui.counts_ready.wait()
    chat, disk = ui.session.chat, ui.session.disk
    await disk.look(chat)
    if not (changes := [change for change in disk.changes(chat) if change.now]):
        raise FoldchatError("No file that was attached from this folder has a newer text.")
    found = "\n".join(secrets_in(changes)[:8])
    if found and not await confirm(ui.app, "This may be a secret", found, "refresh it anyway"):
        return ()
    return await record(ui, lambda: freshness.refresh(chat, changes, by_hand=True))


@sent("undo", "Undo the last decision or edit, or the one selected in the log", letter="z")
async def undo(ui: Context) -> Spans | str:
    log = ui.panes.fold_log
    number = int(log.cursor) if ui.is_active and log.has_focus and log.cursor else None
    is_running = bool(ui.arriving) and ui.session.tools == "edit"
    found = file_edits.undo(ui.session.chat, number, is_running=is_running)
    if isinstance(found, file_edits.Reversal):
        await ui.leave()  # a run would go on as if its edit stood. Stopping may record one more
        if isinstance(found := file_edits.undo(ui.session.chat, number), file_edits.Reversal):
            return await put_back(ui, found)
    return await record(ui, lambda: manual.undo(ui.session.chat, number))


TITLE, DIGEST = Text("TITLE", is_optional=True), Text("TEXT", initial=_digest)
OLD_TITLE = Text("TITLE", initial=lambda ui, ref: ui.session.chat.tasks[ref.number].title)
OLD_RULE = Text("TEXT", initial=lambda ui, ref: ui.session.chat.rules[ref.number].text)
FOCUSED = _TaskOrOff("TASK", kinds="t")
_new_subtask = partial(manual.new_task, subtask=True)
_add_note = partial(manual.add_rule, note=True)

_add(tasks, "new", manual.new_task, "Start a new task", TITLE, letter="n", key="ctrl+n")
_add(tasks, "subtask", _new_subtask, "Start a subtask of this one", TITLE)
_add(tasks, "switch", manual.switch, "Go on with an earlier task", TASK, letter="w")
_add(tasks, "focus", manual.focus, "Send only this task, until `/focus off`", FOCUSED, letter="o")
_add(tasks, "rename", manual.rename, "Rename a task", TASK, OLD_TITLE, letter="e")
_add(
    tasks, "move", manual.move, "Move a message, with its reply, to a task", MESSAGE, TO, letter="m"
)
_add(tasks, "merge", manual.merge, "Merge a task into another", TASK, TO, letter="g")
_add(tasks, "split", manual.split, "Split a task at a message", MESSAGE, letter="s")
_add(tasks, "digest", manual.edit_digest, "Edit a folded task's digest", TASK, DIGEST, letter="d")

_add(rules, "rule", manual.add_rule, "Add a rule, sent with the system prompt", Text("TEXT"))
_add(rules, "note", _add_note, "Pin a note that is never summarised", Text("TEXT"))
_add(rules, "reword", manual.edit_rule, "Edit a rule or a note", Id("RULE", kinds="r"), OLD_RULE)


@rules("borrow", "Bring in a task's digest from another chat", Text("WORDS", is_optional=True))
async def borrow(ui: Context, query: str) -> Spans | None:
    from ...session.borrowing import Lender

    await ui.counts_ready.wait()
    lender = Lender(ui.session)

    def search(words: str) -> Iterator[Option | None]:
        for number, info in enumerate(lender.lenders()):
            yield None
            if words.strip() or number < RECENT_CHATS:
                for digest in lender.digests(info, words):
                    yield Option(digest.note, digest.title, digest.gist, digest.chat)

    from ..dialogs.picker import Picker

    picker = Picker("Digests of other chats", search, query=query, prompt="Search other chats")
    if note := await ui.app.push_screen_wait(picker):
        return await record(ui, lambda: _add_note(ui.session.chat, note))
    return None
