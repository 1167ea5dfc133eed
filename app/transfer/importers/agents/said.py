"""What the readers share: each turns its log into `Said`s, and `chat_of` makes a chat of them.

An agent's format changes with its versions. So a reader matches only the fields that it needs, and
counts an entry that fits no pattern.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ..content import Piece
from ..markers import attribute, element, without
from ..records import Recorded, Skipped, shortened
from ..transcript import TITLE_WIDTH, Transcript

NOTES = "client notes"
UNKNOWN = "entries of unknown kinds"
ABANDONED = "messages on other branches"

# What agents send in the user's name: tagged context, and whole texts known by their start.
_CONTEXT = element(
    r"(?:system-reminder|skill|turn_aborted|state_snapshot|user_(?:shell_command|action)"
    r"|(?:environment|session|hook|goal|codex_internal)_context|user_instructions"
    r"|subagent_notification)"
)
_NOTE = re.compile(
    r"\s*(?:# AGENTS\.md instructions|Another language model started to solve this problem"
    r"|Warning: (?:apply_patch was requested|The maximum number of unified exec)"
    r"|This is the Gemini CLI\. We are setting up|System: Please continue\.\Z"
    r"|Here is (?:a summary of changes in )?the user's editor context|</?image\b[^<>]*>\Z"
    r"|<scratchpad>(?s:.*)</state_snapshot>)"
)
_AFTER_IDE_CONTEXT = re.compile(r"(?s)\A\s*# .*?\n## My request(?: for Codex)?:\s*")
_NAMED = element("(?:skill|file)")
_LINK = re.compile(r"\[([^][]+)\]\([^()]*\)")  # how an editor mentions a file
_BARE_COMMAND = re.compile(r"\s*+(?:/[\w:-]+|\[image\]|\[file\])?\s*")


class Said(NamedTuple):
    """`time` is an ISO date, or milliseconds. A result is the user's."""

    role: str
    time: object
    pieces: list[Piece]


def typed(pieces: Iterable[Piece], skipped: Skipped) -> list[Piece]:
    """A user's message without what the agent added to it."""
    kept = (_typed(piece, skipped) if isinstance(piece, str) else piece for piece in pieces)
    return [piece for piece in kept if piece != ""]


def _typed(text: str, skipped: Skipped) -> str:
    if _NOTE.match(text):
        skipped[NOTES] += 1
        return ""
    text = _NAMED.sub(_as_asked_for, without(_AFTER_IDE_CONTEXT, NOTES, text, skipped))
    return without(_CONTEXT, NOTES, text, skipped).rstrip()


def _as_asked_for(found: re.Match[str]) -> str:
    """pi puts a skill's or a file's text in the place of its name."""
    if not (name := attribute(found, "name")):
        return found[0]
    return f"/skill:{name} " if attribute(found, "location") else f"@{name} "


def chat_of(said: Iterable[Said], skipped: Skipped, folder: object, title: object) -> Recorded:
    """With no title, the first of the user's texts that says something gives one."""
    transcript = Transcript(skipped, folder if isinstance(folder, str) else "")
    title = title if isinstance(title, str) else ""
    for role, time, pieces in said:
        transcript.at(time / 1000 if isinstance(time, int | float) and 1e11 < time < 1e15 else time)
        transcript.add(role, "", pieces)
        for piece in pieces if role == "user" else ():
            if not title and isinstance(piece, str) and not _BARE_COMMAND.fullmatch(piece):
                title = shortened(_LINK.sub(r"\1", piece[:1000]), TITLE_WIDTH)
    return transcript.recorded(title)
