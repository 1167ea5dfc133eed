"""Putting a mask in the place of each secret in a text."""

import re
from collections.abc import Iterator
from hashlib import blake2b

from msgspec import Struct, field

from .names import has_secret_name
from .passwords import is_random, is_secret, passwords_in, speaks_of_a_secret
from .secret_files import entries_in
from .tokens import Span, private_keys_in, tokens_in

MASK = re.compile(r"\[secret:[0-9a-f]{8}\]")
MOST_KNOWN = 500  # each is looked for in every text
_LONGEST_VALUE = 2_100  # with its name
_LINE = re.compile(r"(?m)^(?:[\w./~-]+:(?:\d+:)?)?[ \t]*+(.*\S)")  # perhaps as grep prints it
_BLOCK = re.compile(rf"({MASK.pattern})(?:(?:\s|\\n)+{MASK.pattern})*")
# Where a secret of several words may start: at an open quote, or after its name.
_OPEN_VALUE = re.compile(r"""[\s=:,(]\\?(["'`])(?!.*\1)|(?i:pass|pw|psk|secret)\w* *(?:=|:(?!:))""")
_PROGRESS = re.compile(r"[FEsxX]*+\.[.FEsxX]*|[\d.]{1,5}%\W*|\W*")


def masks_in(text: str) -> list[str]:
    return list(dict.fromkeys(MASK.findall(text)))


def masked_note(text: str) -> str:
    """Such as "2 secrets masked", or "" if there are none. The lines of a key count as one."""
    count = len(set(_BLOCK.findall(text)))
    return f"{count} secret{'s' * (count > 1)} masked" if count else ""


class Masker(Struct):
    """What the gate knows, as plain data. Threads share it, so loops go over copies."""

    salt: bytes = b""
    allows_secrets: bool = False
    keys: set[str] = field(default_factory=set)
    """foldchat's own, which nothing releases."""
    known: dict[str, int] = field(default_factory=dict)
    """Texts that end in a secret wherever they stand, each with the offset at which it starts."""
    lines: set[str] = field(default_factory=set)
    """Of secret files. Each may be a plain word, so it is masked only as a line of its own."""
    released: set[str] = field(default_factory=set)
    unignored: dict[str, bool] = field(default_factory=dict)
    """Paths that git ignored until the model changed that, and folders in them that are allowed."""
    values: dict[str, str] = field(default_factory=dict)
    """What each mask stands for."""
    places: dict[str, str] = field(default_factory=dict)
    """For each mask of a likely secret, the text before it, by which the user knows it."""

    def mask(self, text: str, name: str = "") -> str:
        """Every line stays a line, and a text that is masked already stays as it is."""
        text = self.without_keys(text)
        return text if self.allows_secrets else self.covered(text, self._spans(text, name))

    def settled(self, text: str) -> str:
        """Without an end that may be the start of a secret, as half of one is not known for one."""
        text = _without_open_word(text)
        start = max(text.rfind("\n") + 1, len(text) - _LONGEST_VALUE)
        if value := _OPEN_VALUE.search(text, start):
            text = _without_open_word(text[: value.end()])
        known = (*self.keys, *self.known, *self.lines)
        starts = (each[: gap.end()] for each in known for gap in re.finditer(r"\s+", each))
        return text.removesuffix(max(filter(text.endswith, starts), key=len, default=""))

    def covered(self, text: str, spans: list[Span]) -> str:
        pieces, done = [], 0
        for start, end in spans:
            if (value := text[start:end]) not in self.released:
                pieces += [between := text[done:start], mask := self.mask_of(value)]
                self.places.setdefault(mask, between[-50:].rpartition("\n")[2])
                done = end
        return "".join([*pieces, text[done:]])

    def without_keys(self, text: str) -> str:
        for key in sorted(self.keys, key=len, reverse=True):
            if key in text:
                text = text.replace(key, self.mask_of(key))
        return text

    def mask_of(self, value: str) -> str:
        """The salt keeps whoever reads a mask from testing guesses against it."""
        digest = blake2b(value.encode(errors="replace"), digest_size=4, key=self.salt)
        self.values[mask := f"[secret:{digest.hexdigest()}]"] = value
        return mask

    def learn(self, text: str, path: str) -> None:
        """In a file such as .env, a value that may be a plain word is known only by its name."""
        for name, start, at, end in entries_in(text) if has_secret_name(path) else ():
            value = text[at:end]
            is_long = len(value) >= (8 if value.isalpha() or value.isdigit() else 6)
            is_named = is_secret(name, value) or speaks_of_a_secret(name)
            if is_long and (is_named or (len(value) > 11 and is_random(value))):
                self.know(value)
            elif name:
                self.know(text[start:end], at - start)
            else:
                self.lines.add(value)
        self._found(text)

    def know(self, text: str, offset: int = 0) -> None:
        if len(self.known) < 4 * MOST_KNOWN:
            self.known[text] = offset

    def withholds(self, name: str) -> bool:
        """Whether a listing or a search passes over this file, named from the working folder."""
        return has_secret_name(name) or self.was_ignored(name)

    def was_ignored(self, name: str) -> bool:
        while name and self.unignored and name not in self.unignored:
            name = name.rpartition("/")[0]
        return self.unignored.get(name, False)

    def _spans(self, text: str, name: str) -> list[Span]:
        """In order. Those that overlap are joined, and the masks in the text are left out."""
        found = self._found(text)
        if has_secret_name(name):
            self.learn(text, name)
            found += [(at, end) for _, _, at, end in entries_in(text)]
        joined: list[Span] = []
        for start, end in sorted([*found, *self._known_in(text)]):
            if joined and start < joined[-1][1]:
                start, before = joined.pop()
                end = max(end, before)
            joined.append((start, end))
        return [span for span in joined if not _touches_mask(text, *span)]

    def _found(self, text: str) -> list[Span]:
        """A value that no ordinary text would hold is masked from now on, wherever it stands."""
        spans = [*tokens_in(text), *private_keys_in(text), *passwords_in(text)]
        spans = [span for span in spans if not _touches_mask(text, *span)]
        for start, end in spans:
            if end - start >= 8 and len(self.known) < MOST_KNOWN and is_random(text[start:end]):
                self.know(text[start:end])
        return spans

    def _known_in(self, text: str) -> Iterator[Span]:
        for known, offset in list(self.known.items()):
            end = 0
            while (at := text.find(known, end)) >= 0:
                end = at + len(known)
                if not (offset and text[end : end + 1].isalnum()):
                    yield at + offset, end
        for line in _LINE.finditer(text) if self.lines else ():
            yield from (line.span(group) for group in (0, 1) if line[group] in self.lines)


def _without_open_word(text: str) -> str:
    word = text[max(map(text.rfind, " \t\n")) + 1 :]
    return text if _PROGRESS.fullmatch(word) else text.removesuffix(word)


def _touches_mask(text: str, start: int, end: int) -> bool:
    reach = len("[secret:00000000]") - 1
    return bool(MASK.search(text, max(0, start - reach), end + reach))
