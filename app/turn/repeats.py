"""Noticing a call that keeps failing in the same way."""

import json
import re
from collections import Counter
from contextlib import suppress

from msgspec.structs import replace

from foldchat.folding.log.events import Part

TELL_AT, PAUSE_AT = 3, 5
REPEATED = (
    "[This call has now failed {} times in the same way. Do something else, or tell the user what "
    "stops you.]"
)
_VARYING = re.compile(r"\d+[.:]\d+|\d+ ?ms\b|0x[0-9a-f]+")  # durations, times and addresses


class Repeats:
    """Counts within one turn. A call counts once in a step: the model has not seen it fail yet."""

    def __init__(self) -> None:
        self._failures = Counter[tuple[str, str, str]]()
        self._in_step: set[tuple[str, str, str]] = set()
        self.stuck = ""  # the row of a call that has failed too often

    def next_step(self) -> None:
        self._in_step.clear()

    def noted(self, part: Part, acts: bool) -> Part:
        """The result, with a word to the model if it repeats. `acts`: it may change the project."""
        if not (part.outcome and part.call):
            if acts:  # what failed before is worth another try
                self._failures.clear()
            return part
        arguments = part.call.arguments
        with suppress(ValueError, RecursionError):
            arguments = json.dumps(json.loads(arguments), sort_keys=True)
        key = (part.call.name, arguments, _VARYING.sub("", part.text))
        self._failures[key] += key not in self._in_step
        self._in_step.add(key)
        if (count := self._failures[key]) >= PAUSE_AT:
            self.stuck = part.summary
        if count < TELL_AT:
            return part
        return replace(part, text=f"{part.text}\n{REPEATED.format(count)}")
