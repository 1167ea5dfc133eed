"""What a terminal would show of a command's output, in bounded memory.

The last lines can still be drawn over, as a progress bar does. Older ones have scrolled away, and
only count towards the size limit then. Unlike a terminal, this wraps no line, and keeps what
`clear` would wipe.
"""

import codecs
import re
from collections.abc import Callable
from copy import copy

from ..disk.decoding import Decoded, decode
from ..disk.reading import MAX_BYTES

END_BYTES = 16_000  # kept of each end past the size limit: few enough to fit most windows
ROWS, COLUMNS = 200, 10_000  # how far back the cursor can go
LONGEST_JUMP = 200  # to the right. A program asks for 999 columns to reach the edge

_STRING = r"\x1b[\]PX^_][^\x07\x1b\n]*"  # a title, a link or an image
_UNFINISHED = re.compile(rf"(?:{_STRING}\x1b?|\x1b\[[0-?]*[ -/]*|\x1b[ -/]*)\Z")
_COLOUR = re.compile(r"\x1b\[[0-9;:]*m")
_CONTROL = re.compile(
    rf"{_STRING}(?:\x07|\x1b\\)?|\x1b\[(?P<count>[0-?]*)[ -/]*(?P<verb>[@-~])|\x1b[ -/]*[0-~]"
    r"|[\x01-\x08\x0b-\x1f\x7f]"
)
_PLAIN = bytes(range(32, 127)) + bytes(range(128, 256)) + b"\t\n"
_SAME_AS = {"\r": "G", "\b": "D", "\x1b7": "s", "\x1b8": "u", "\x1bM": "A"}


class Output:
    def __init__(self) -> None:
        self.size = 0  # bytes printed
        # The encoding shows only in the whole, so bytes that are not UTF-8 are carried until then.
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self._held = ""  # a sequence whose end has yet to come
        self._scrolled = Printed()
        self._rows = [""]
        self._row = self._column = 0
        self._saved = (0, 0)

    def feed(self, data: bytes) -> None:
        if not self.size and data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            self._decoder = codecs.getincrementaldecoder("utf-16")("replace")
        self.size += len(data)
        text, self._held = self._held + self._decoder.decode(data), ""
        if _bytes(text).translate(None, _PLAIN):
            self._draw(text)
        else:  # most output, and far quicker to tell than by a pattern
            self._write(text)
        self._scroll()

    def printed(self, *, is_open: bool = False) -> "Printed":
        """A copy of all so far, which a thread may read while more comes.

        What is open ends where more would come: at the cursor, if that is within a line.
        """
        printed, rows = copy(self._scrolled), self._rows
        if is_open and self._column:
            rows = [*rows[: self._row], rows[self._row][: self._column]]
        elif is_open and rows[-1]:
            rows = [*rows, ""]
        printed.add("\n".join(rows))
        return printed

    def _draw(self, text: str) -> None:
        if unfinished := _UNFINISHED.search(text):
            text, held = text[: unfinished.start()], unfinished[0]
            self._held = held if len(held) < 100 else held[:2] + held[-1]
        text = _COLOUR.sub("", text).replace("\r\n", "\n").replace("\0", r"\0")
        at = 0
        for control in _CONTROL.finditer(text):
            self._write(text[at : control.start()])
            count = (control["count"] or "0")[:9]
            if count.isdigit() or control["verb"] in ("H", "f"):
                verb = control["verb"] or _SAME_AS.get(control[0], "")
                self._obey(verb, int(count) if count.isdigit() else 0)
            at = control.end()
        self._write(text[at:])

    def _obey(self, verb: str, count: int) -> None:
        row, column, steps = self._row, self._column, max(count, 1)
        line = self._rows[row]
        match verb:
            case "A" | "F":
                row, column = row - steps, column if verb == "A" else 0
            case "B" | "E":
                row, column = row + steps, column if verb == "B" else 0
            case "C":
                column += min(steps, LONGEST_JUMP)
            case "D":
                column -= steps
            case "G":
                column = min(steps, LONGEST_JUMP) - 1
            case "H" | "f":  # a place on a screen, of which there is none: a new line stands for it
                self._rows += [""] if self._rows[-1] else []
                row, column = len(self._rows), 0
            case "J" if not count:
                self._rows[row:] = [line[:column]]
            case "K":
                erased = (line[:column], " " * (column + 1) + line[column + 1 :], "")
                self._rows[row] = erased[min(count, 2)]
            case "s":
                self._saved = row, column
            case "u":
                row, column = self._saved
        self._row, self._column = max(0, min(row, len(self._rows) - 1)), max(0, column)

    def _write(self, text: str) -> None:
        rows = self._rows
        while text:
            line, newline, text = text.partition("\n")
            if line:
                old, end = rows[self._row], self._column + len(line)
                rows[self._row] = old[: self._column].ljust(self._column) + line + old[end:]
                self._column = end
            if newline:
                self._row, self._column = self._row + 1, 0
            if self._row == len(rows):
                rows += text.rsplit("\n", ROWS)  # what is about to scroll away need not be split
                self._row, self._column = len(rows) - 1, len(rows[-1])
                return

    def _scroll(self) -> None:
        rows = self._rows
        gone = max(0, len(rows) - ROWS)
        if self._column > COLUMNS:
            gone = self._row
        if gone:
            self._scrolled.add("\n".join(rows[:gone]) + "\n")
            del rows[:gone]
            self._row = max(0, self._row - gone)
            self._saved = self._saved[0] - gone, self._saved[1]
        if (extra := self._column - COLUMNS) > 0:
            self._scrolled.add(rows[0][:extra])
            rows[0], self._column = rows[0][extra:], COLUMNS


class Printed:
    """Text that is whole up to the size limit, and past it loses its middle."""

    def __init__(self) -> None:
        self.size = 0
        self._start = self._end = b""

    def add(self, text: str) -> None:
        data = _bytes(text)
        self.size += len(data)
        if self.size <= MAX_BYTES:
            self._start += data
        elif self.is_cut:
            self._end = (self._end + data)[-END_BYTES:]
        else:
            whole = self._start + data
            self._start, self._end = whole[:END_BYTES], whole[-END_BYTES:]

    @property
    def is_cut(self) -> bool:
        return bool(self._end)

    def text(self, mask: Callable[[str], str] = str) -> str:
        """Decoded as a file is, in whole lines."""
        data = self._kept()
        found = decode(data) or Decoded(data.decode(errors="replace"), "utf_8")
        text = mask(found.text)
        text += "\n" * (text[-1:] not in ("", "\n"))
        return f"{text}[Not UTF-8: {found.guess}.]\n" if found.guess else text

    def _kept(self) -> bytes:
        if not self.is_cut:
            return self._start
        # Between lines, or else words: half a secret would not be known for one.
        start, end = self._start, self._end
        start = start.rpartition(b"\n")[0] or start.rpartition(b" ")[0] or _characters(start)
        end = end.partition(b"\n")[2] or end.partition(b" ")[2] or _characters(end)
        left_out = self.size - len(start) - len(end)
        return start + f"\n[... {left_out:,} bytes left out ...]\n".encode() + end


def _characters(data: bytes) -> bytes:
    """Without the halves that a cut has left."""
    return data.decode(errors="ignore").encode()


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
