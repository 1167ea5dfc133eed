"""Putting a mask in the place of each secret in a text."""

import re
from hashlib import blake2b

from msgspec import Struct, field

from .secrets import has_secret_name, is_distinctive, secrets_in

MASK = re.compile(r"\[secret:[0-9a-f]{8}\]")


def masks_in(text: str) -> list[str]:
    return list(dict.fromkeys(MASK.findall(text)))


def masked_note(text: str) -> str:
    """For a step's row: "2 secrets masked", or "" if there are none."""
    count = len(masks_in(text))
    return f"{count} secret{'s' * (count > 1)} masked" if count else ""


class Masker(Struct):
    """What the gate knows, as plain data, so that a child process can be given a copy."""

    salt: bytes = b""
    keys: set[str] = field(default_factory=set)
    known: set[str] = field(default_factory=set)
    released: set[str] = field(default_factory=set)
    unignored: set[str] = field(default_factory=set)
    values: dict[str, str] = field(default_factory=dict)

    def mask(self, text: str, name: str = "") -> str:
        """Every line stays a line, and a text that is masked already stays as it is."""
        for start, end in sorted(secrets_in(text, name), reverse=True):
            if is_distinctive(value := text[start:end]):
                self.known.add(value)
        for value in self.keys | (self.known - self.released):
            text = text.replace(value, self.mask_of(value))
        return text

    def mask_of(self, value: str) -> str:
        digest = blake2b(value.encode(errors="replace"), digest_size=4, key=self.salt)
        self.values[mask := f"[secret:{digest.hexdigest()}]"] = value
        return mask

    def withholds(self, name: str) -> bool:
        """Whether a listing or a search passes over this file, named from the working folder."""
        return has_secret_name(name) or self.was_ignored(name)

    def was_ignored(self, name: str) -> bool:
        return any(name == each or name.startswith(f"{each}/") for each in self.unignored)
