"""Reasoning that a server with no parser for it leaves in the text, between a model's own marks.

Marks count only before the answer has begun. The exception is a lone closing mark: many chat
templates put the opening one in the prompt, so only the end shows that the text was reasoning.
"""

import re
from collections.abc import Iterable, Iterator

from foldchat.folding.text.fences import outside_fences

from ..replies import Reasoning, Retracted, Text

Piece = Text | Reasoning | Retracted

_NAMES = (
    "think", "thinking", "thought", "thoughts", "reason", "reasoning", "seed:think", "mm:think",
)  # fmt: skip
_FINAL = "<|channel|>final<|message|>"
_HARMONY_ENDS = ("<|end|>", "<|call|>", "<|start|>assistant", _FINAL)
# What opens reasoning, and what may close it. Letter case does not matter.
_THOUGHTS = {f"<{name}>": (f"</{name}>",) for name in _NAMES} | {
    "[think]": ("[/think]",),
    "◁think▷": ("◁/think▷",),
    "<|begin_of_thought|>": ("<|end_of_thought|>",),
    "<|start_thinking|>": ("<|end_thinking|>",),
    "<|channel>thought": ("<channel|>",),
    "<|channel|>analysis<|message|>": _HARMONY_ENDS,
    "<|channel|>commentary": _HARMONY_ENDS,
}
# What may stand before the answer, and what then stands after it.
_WRAPPERS = {
    "<|start|>assistant": (),
    _FINAL: ("<|return|>", "<|end|>"),
    "<|begin_of_solution|>": ("<|end_of_solution|>",),
    "<|start_response|>": ("<|end_response|>",),
}
_WRAPPERS_AFTER_REASONING = {"<answer>": ("</answer>",)}
_LONE_ENDS = (
    *(ends[0] for ends in _THOUGHTS.values() if ends is not _HARMONY_ENDS),
    "<|end|><|start|>assistant",
    "assistantfinal",  # harmony, from a server that drops special tokens
)

# What follows a mark that is being talked about, and what may yet grow into that.
_TALK = re.compile(
    r"[,;)]|\((?:http|#)|\.(?!\w)| (?:is|are|and|or|tags?|blocks?|tokens?|elements?"
    r"|mark(?:er)?s?|means|opens|starts|begins|closes|ends|wraps)\b"
)
_UNDECIDED = re.compile(r"\.?|\([htp]{0,3}| [a-z]{0,8}")
_QUOTES = ("`", '"', "'")
_ENDS_A_THOUGHT = re.compile(r"(?:\A|[^\s\"'`(\[{<>=|/\\*_“‘]|[.!?。] )\Z")
_MOST_MENTIONS = 20  # judging one reads all the text so far


class _Marks:
    def __init__(self, marks: Iterable[str]) -> None:
        marks = list(marks)
        starts = {mark[:length] for mark in marks for length in range(1, len(mark))}
        self.whole = re.compile("|".join(map(re.escape, marks)) or "(?!)", re.IGNORECASE | re.ASCII)
        self._starts, self._longest = starts, max(map(len, marks), default=0)

    def may_become_one(self, text: str) -> bool:
        return not text or (len(text) < self._longest and text.lower() in self._starts)

    def clear(self, text: str) -> int:
        """How much of the text cannot be the start of a mark."""
        first = max(0, len(text) - self._longest)
        return next(at for at in range(first, len(text) + 1) if self.may_become_one(text[at:]))


_LONE = _Marks(_LONE_ENDS)
_FIRST = _Marks([*_THOUGHTS, *_WRAPPERS, *_LONE_ENDS])
_NEXT = _Marks([*_THOUGHTS, *_WRAPPERS, *_LONE_ENDS, *_WRAPPERS_AFTER_REASONING])
_NONE = _Marks(())
_LONGEST_GAP = 200  # of blank text that is held back in case a mark, or the end, follows


class Splitter:
    """Holds back only what may be part of a mark, so the result is the same however it is split."""

    def __init__(self) -> None:
        self.has_reasoned = False  # after which a lone closing mark is only text
        self._step = self._before
        self._held = ""
        self._is_over = self._has_marks = False
        self._ends = self._last = _NONE  # of the open thought; of the answer's wrapper
        self._previous = ""  # the thought's character before `_held`
        self._said: list[str] = []
        self._mentions = 0

    def feed(self, text: str) -> Iterator[Piece]:
        self._held += text
        while self._held:
            before = self._step, len(self._held)
            yield from self._step()
            if before == (self._step, len(self._held)):
                return

    def finish(self) -> Iterator[Piece]:
        self._is_over = True
        return self.feed("")

    def _take(self, length: int) -> str:
        taken, self._held = self._held[:length], self._held[length:]
        return taken

    def _must_wait(self, after: str) -> bool:
        return not self._is_over and bool(_UNDECIDED.fullmatch(after))

    def _before(self) -> Iterable[Piece]:
        marks, text = _NEXT if self.has_reasoned else _FIRST, self._held.lstrip()
        gap = len(self._held) - len(text)
        found = marks.whole.match(text)
        after = text[found.end() :] if found else ""
        is_open = self._must_wait(after) if found else marks.may_become_one(text)
        if is_open and not self._is_over and gap <= _LONGEST_GAP:
            return ()
        if not found or _TALK.match(after):
            if self._has_marks:  # the first line keeps its indent
                self._take(self._held.rfind("\n", 0, gap) + 1 or (gap == 1))
            self._step = self._answer
            return ()
        mark, self._held, self._has_marks = found[0].lower(), after, True
        if mark in _THOUGHTS:
            self._step, self._ends, self._previous = self._thought, _Marks(_THOUGHTS[mark]), ""
        self._wrapped(mark)
        self.has_reasoned = True
        return ()

    def _wrapped(self, mark: str) -> None:
        if ends := (_WRAPPERS | _WRAPPERS_AFTER_REASONING).get(mark):
            self._last = _Marks(ends)

    def _thought(self) -> Iterator[Piece]:
        found = self._ends.whole.search(self._held)
        if not found:
            length = len(self._held) if self._is_over else self._ends.clear(self._held)
        elif found.start():
            length = found.start()
        elif self._must_wait(after := self._held[found.end() :]):
            return
        elif _is_quoted(self._previous, after):
            length = found.end()
        else:
            self._wrapped(self._take(found.end()).lower())
            self._step = self._before
            return
        if thought := self._take(length):
            self._previous = thought[-1]
            yield Reasoning(thought)

    def _answer(self) -> Iterator[Piece]:
        if self.has_reasoned or self._mentions >= _MOST_MENTIONS:
            if text := self._take(self._before_wrapper()):
                yield Text(text)
            elif self._is_over:
                self._held = ""
            return
        found = _LONE.whole.search(self._held)
        if not found:
            length = len(self._held) if self._is_over else _LONE.clear(self._held)
        elif self._must_wait(after := self._held[found.end() :]):
            length = found.start()
        elif _ends_reasoning("".join(self._said) + self._held[: found.start()], found[0], after):
            yield Retracted()
            yield Reasoning(self._take(found.start()))
            self._take(len(found[0]))
            self._step, self.has_reasoned, self._has_marks = self._before, True, True
            return
        else:
            length = found.end()
            self._mentions += 1
        if text := self._take(length):
            self._said.append(text)
            yield Text(text)

    def _before_wrapper(self) -> int:
        """How much of what is held is not, or cannot become, the mark that ends the reply."""
        for found in self._last.whole.finditer(self._held):
            rest = self._held[found.end() : found.end() + _LONGEST_GAP]
            if len(rest) < _LONGEST_GAP and not rest.strip():
                return found.start()
        return len(self._held) if self._is_over else self._last.clear(self._held)


def _is_quoted(previous: str, after: str) -> bool:
    if previous in _QUOTES:
        return after.startswith(previous)
    return previous == " " and bool(_TALK.match(after))


def _ends_reasoning(before: str, mark: str, after: str) -> bool:
    """Whether a closing mark that nothing opened is the model's own, and not one it writes of."""
    mark, lower = mark.lower(), before.lower()
    openings = [opening for opening, ends in _THOUGHTS.items() if mark.startswith(ends[0])]
    if sum(map(lower.count, openings)) > lower.count(mark):
        return False
    *_, line = outside_fences(f"{before}.".split("\n"))
    is_quoted = not line or line.startswith((">", "    ", "\t")) or line.count("`") % 2
    if is_quoted or before.rstrip().endswith(":") or _TALK.match(after):
        return False
    return bool(_ENDS_A_THOUGHT.search(line[-3:-1]))
