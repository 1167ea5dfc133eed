"""Outside text made safe to draw, and counts in words."""

import re

# Control characters would drive the terminal and direction overrides would disguise code, so each
# becomes a visible stand-in. One character maps to one, which keeps offsets valid.
_STAND_INS = {
    **{code: 0x2400 + code for code in range(0x20) if chr(code) not in "\n\t"},
    0x7F: 0x2421,
    **dict.fromkeys(range(0x80, 0xA0), 0xFFFD),
    **dict.fromkeys([*range(0x202A, 0x202F), *range(0x2066, 0x206A)], 0xFFFD),
    **dict.fromkeys((0x2028, 0x2029), ord(" ")),
}
_BLANK_LETTERS = "\u034f\u115f\u1160\u2800\u3164\uffa0"  # "printable", and drawn as nothing
_MOST_BLANK_LINES, _MOST_SPACES = 2, 48


def inert(text: str) -> str:
    return text.replace("\r\n", "\n").translate(_STAND_INS)


def revealed(text: str) -> str:
    """For text that is to be approved: each character that has no shape of its own is named."""
    names = {ord(c): _name_of(c) for c in set(text) if not c.isprintable() or c in _BLANK_LETTERS}
    return text.translate(names)


def unpadded(text: str) -> str:
    """For revealed text: white space that could push the rest out of view is counted instead."""

    def counted(run: re.Match[str]) -> str:
        if (lines := run[0].count("\n") - 1) > _MOST_BLANK_LINES:
            run_end = run[0].rpartition("\n")[2]
            return f"\n‹{lines:,} blank lines›\n{unpadded(run_end)}"
        return "\n".join(map(_counted_spaces, run[0].split("\n")))

    return re.sub(r"[ \t\n]{4,}", counted, text)


def _counted_spaces(blank: str) -> str:
    return blank if len(blank.expandtabs(4)) <= _MOST_SPACES else f" ‹{len(blank):,} blanks› "


def _name_of(character: str) -> str:
    if character.isascii():
        return character.translate(_STAND_INS)
    return f"‹U+{ord(character):04X}›"


def one_line(text: str) -> str:
    return inert(" ".join(text.split()))


def short(count: int) -> str:
    if count < 1_000:
        return str(count)
    size, unit = (count / 1e3, "k") if count < 999_500 else (count / 1e6, "M")
    return f"{size:.1f}{unit}" if size < 9.95 else f"{size:.0f}{unit}"


def plural(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
