"""The words for each kind of decision: once it is made, and while it is only planned."""

from collections.abc import Sequence

from foldchat.folding.log.events import Action, Dropped, Folded, Kind, Shortened
from foldchat.folding.log.ids import task_ref

from .text import one_line, plural

MOST_NAMED = 4
# The verb for what was done, the verb for what will be, and the rest. {ref} is the action's own,
# and {0} and {1} are what it is `about`.
_WORDS: dict[Kind, tuple[str, str, str]] = {
    "open": ("opened", "opens", "{0}"),
    "return": ("returned", "returns", "to {0}"),
    "reopen": ("reopened", "reopens", "{0}"),
    "switch": ("switched", "switches", "to {ref}"),
    "rename": ("renamed", "renames", "{ref}"),
    "move": ("moved", "moves", "{ref} to {0}"),
    "merge": ("merged", "merges", "{0} into {ref}"),
    "split": ("split", "splits", "{ref} from {0}"),
    "file": ("filed", "files", "{ref} under {0}"),
    "focus": ("focused", "focuses", "on {ref}"),
    "unfocus": ("ended", "ends", "the focus on {ref}"),
    "close": ("closed", "closes", "{ref}"),
    "pin": ("pinned", "pins", "{ref}"),
    "unpin": ("unpinned", "unpins", "{ref}"),
    "restore": ("restored", "restores", "{ref}"),
    "restore_end": ("restored", "restores", "the end of {ref}"),
    "fold": ("folded", "folds", "{ref}"),
    "batch": ("removed", "removes", "old code and recalled text"),
    "supersede": ("superseded", "supersedes", "{0}"),
    "refresh": ("refreshed", "refreshes", "{0}"),
    "stale": ("marked", "marks", "{0} as stale"),
    "recall": ("recalled", "recalls", "{0}"),
    "unfold": ("unfolded", "unfolds", "{0}"),
    "decline": ("declined", "declines", "{0}"),
    "drop": ("dropped", "drops", "{0}"),
    "drop_excerpts": ("dropped", "drops", "kept and recalled text"),
    "drop_titles": ("dropped", "drops", "archived titles"),
    "override": ("overrode", "overrides", "your restore of {0}"),
    "stub": ("left out", "leaves out", "the text of {0}"),
    "squeeze": ("shortened", "shortens", "{0} to fit"),
    "keep_more": ("now folds", "now folds", "later, and keeps more"),
    "keep_less": ("now folds", "now folds", "sooner again"),
    "replace_rule": ("replaced", "replaces", "rule {1} with {0}"),
    "withdraw": ("withdrew", "withdraws", "rule {0}"),
    "add_rule": ("new", "adds", "rule {0}"),
    "add_note": ("new", "adds", "note {0}"),
    "edit_rule": ("edited", "edits", "{ref}"),
    "revoke": ("revoked", "revokes", "{ref}"),
    "apply": ("applied", "applies", "{ref} to {0}"),
    "revert": ("reverted", "reverts", "{ref} in {0}"),
    "undo_edit": ("undid:", "undoes:", "the edit of {0} in {ref}"),
    "edit_digest": ("edited", "edits", "the digest of {ref}"),
    "write_digest": ("wrote", "writes", "the digest of {ref}"),
    "helper_failed": ("helper failed", "helper fails", "on {0}"),
    "set": ("set", "sets", "{0} to {1}"),
    "reset": ("set", "sets", "{0} to the default"),
    "retry": ("retried", "retries", "{ref}"),
    "undo": ("undid:", "undoes:", "{0}"),
}


def done(action: Action, log: Sequence[Action] = ()) -> str:
    """`log` is needed only to say what an undo reversed."""
    if not action.kind:
        return one_line(action.text)
    if action.undoes is not None:
        undone = log[action.undoes]
        return _worded(action, False, done(undone) if undone.undoes is None else "an undo")
    return _worded(action, False, *action.about)


def planned(action: Action) -> str:
    return _worded(action, True, *action.about)


def _worded(action: Action, is_planned: bool, *about: str) -> str:
    if action.kind == "batch" and (parts := _batch_parts(action, is_planned)):
        return "; ".join(parts)
    past, future, rest = _WORDS[action.kind]
    # An imported log may name fewer things than its kind takes.
    filled = rest.format(*about, "", "", ref=action.ref)
    return one_line(f"{future if is_planned else past} {filled}")


def _batch_parts(action: Action, is_planned: bool) -> list[str]:
    folds = [event for event in action.events if isinstance(event, Folded) and event.messages]
    named = [
        f"early {task_ref(f.task)}" if f.state == "active" else task_ref(f.task) for f in folds
    ]
    dropped = sum(len(event.messages) for event in action.events if isinstance(event, Dropped))
    parts = []
    if named:
        tasks = ", ".join(named) if len(named) <= MOST_NAMED else f"{len(named)} tasks"
        parts.append(f"{'folds' if is_planned else 'folded'} {tasks}")
    if stubs := sum(isinstance(event, Shortened) for event in action.events):
        parts.append(f"{'shortens' if is_planned else 'shortened'} {plural(stubs, 'part')}")
    if dropped:
        parts.append(f"{'archives' if is_planned else 'archived'} {plural(dropped, 'message')}")
    return parts
