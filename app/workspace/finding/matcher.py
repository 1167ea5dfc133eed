"""The program that runs a model's pattern, in a child process that can be ended.

It is run by its path, and imports nothing of ours, so that it starts in a few milliseconds.
Requests and answers are in marshal's format. The first request is the pattern.

A search has two stages. `scout` reads every file, and says only whether it may match. The app masks
the secrets in those that may, and `hits` finds the lines in the masked text. A hit is always one
that the scout finds whatever the secret is, or else its coming or not would give the secret away.
"""

import marshal
import os
import re
import resource
import signal
import sys
from collections.abc import Iterator
from itertools import chain
from re import _compiler, _parser  # type: ignore[attr-defined]

NO, MAYBE, BINARY, TOO_LARGE, UNREADABLE = b"-", b"?", b"b", b"l", b"u"
CPU_SECONDS = 60  # ends it even if the app is killed
SECONDS_FOR_A_FILE = 1
START_BYTES = 65536
LONGEST_RUN = 100
_WIDE = (b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")  # UTF-16 and UTF-32
_SECRET_WORDS = ("pass", "pwd", "secret", "token", "key", "auth", "credential", "://")
_ALSO_ASCII = {"İ": "i", "ı": "i", "ſ": "s"}  # to re.IGNORECASE, but not to str.lower

Needles = list[tuple[str, ...]]
"""A matching line holds one text of each tuple."""


class Matcher:
    def __init__(self, pattern: str) -> None:
        self.regex = re.compile(pattern)
        self.folds = bool(re.search(r"\(\?[a-zA-Z]*i", pattern))
        items = _parser.parse(pattern)
        self.runs = list(_runs(items))
        found = sorted(_needles(items), key=_worth, reverse=True)
        self.needles = [tuple(map(self._folded, each)) for each in found]
        self.secret_words = [word for word in _SECRET_WORDS if word in pattern.lower()]
        self.looks_around = bool(re.search(r"\(\?(<?[=!]|>)|[*+?}]\+", pattern))
        self.looks_at_edges = bool(re.search(r"\$|\\[bBZz]", pattern))

    def scout(self, path: str, limit: int) -> bytes:
        try:
            data = _read(path, limit)
        except OSError:
            return UNREADABLE
        if data is None:
            return TOO_LARGE
        if data.startswith(_WIDE):
            return MAYBE
        try:
            text = data.decode()
        except UnicodeDecodeError:  # the app guesses the encoding, in which ASCII stays ASCII
            if b"\0" in data:
                return BINARY
            return MAYBE if self._has_needles(data.decode("ascii", "replace")) else NO
        if "\0" in text and _is_binary(data):
            return BINARY
        return MAYBE if self._has_needles(text) and self._may_match(text) else NO

    def hits(self, lines: list[str], mask: str, most: int) -> list[tuple[int, int]]:
        """The index of each line that matches, and where in it. A `most` of 0 is no limit."""
        found = []
        for index, line in enumerate(lines):
            is_masked = mask and re.search(mask, line)
            if match := self._beside_masks(line, mask) if is_masked else self.regex.search(line):
                found.append((index, match.start()))
                if len(found) == most:
                    break
        return found

    def _beside_masks(self, line: str, mask: str) -> re.Match[str] | None:
        public = re.sub(mask, "\n", line)
        if self._names_a_secret(public) and self._has_needles(public):  # as password=.+ does
            return self.regex.search(line)
        if self.looks_around:
            return None
        edges = [at for each in re.finditer(mask, line) for at in each.span()]
        for start, end in zip([0, *edges[1::2]], [*edges[::2], len(line)], strict=True):
            match = self.regex.search(line, start, end)
            if match and not (self.looks_at_edges and set(match.span()) & set(edges)):
                return match
        return None

    def _may_match(self, text: str) -> bool:
        if self._names_a_secret(text):
            return True
        if any(run not in text.encode("ascii", "replace").translate(to) for to, run in self.runs):
            return False
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        text = text.removeprefix("\ufeff")
        lines = text.split("\n")
        if self.needles and not self.folds:
            lines = [line for needle in self.needles[0] for line in lines if needle in line]
        signal.setitimer(signal.ITIMER_REAL, SECONDS_FOR_A_FILE)
        try:
            found = any(map(self.regex.search, lines))
            signal.setitimer(signal.ITIMER_REAL, 0)
        except TimeoutError:  # it may be a secret that makes it slow
            return True
        return found

    def _names_a_secret(self, text: str) -> bool:
        return any(word in text.lower() for word in self.secret_words)

    def _has_needles(self, text: str) -> bool:
        holds = self._folded(text).__contains__
        return all(any(map(holds, each)) for each in self.needles)

    def _folded(self, text: str) -> str:
        if not self.folds:
            return text
        for letter, plain in () if text.isascii() else _ALSO_ASCII.items():
            text = text.replace(letter, plain)
        return text.lower()


def _needles(items: _parser.SubPattern) -> Iterator[tuple[str, ...]]:
    """Looking for plain text is many times faster than a pattern, and rules out most files."""
    run = ""
    for kind, value in chain(items, [(None, items)]):  # the last ends the run
        if kind is _parser.LITERAL and " " <= chr(value) <= "~":
            run += chr(value)
            continue
        if run:
            yield (run,)
        run = ""
        if kind is _parser.SUBPATTERN or (
            kind in (_parser.MAX_REPEAT, _parser.MIN_REPEAT) and value[0]
        ):
            yield from _needles(value[-1])
        elif kind is _parser.BRANCH:
            best = [max(_needles(branch), key=_worth, default=()) for branch in value[1]]
            if all(best):
                yield sum(best, ())


def _runs(items: _parser.SubPattern) -> Iterator[tuple[bytes, bytes]]:
    """[0-9]{9} needs nine digits in a row, which is plain text once a table has made them alike."""
    for kind, value in items:
        is_long = kind is _parser.MAX_REPEAT and value[0] > 2
        if is_long and [each for each, _ in value[2]] == [_parser.IN]:
            holds = _compiler.compile(value[2], items.state.flags).match
            # A character that is not ASCII comes as "?", and may be of the class.
            table = bytes(c == "?" or bool(holds(c)) for c in map(chr, range(256)))
            yield table, b"\1" * min(value[0], LONGEST_RUN)


def _worth(needles: tuple[str, ...]) -> int:
    return min(map(len, needles))


def _read(path: str, limit: int) -> bytes | None:
    """None if it is too large. Only the start of a file that is plainly binary."""
    file = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        data = os.read(file, START_BYTES)
        if len(data) < START_BYTES or _is_binary(data):
            return data
        return None if os.fstat(file).st_size > limit else data + os.read(file, limit)
    finally:
        os.close(file)


def _is_binary(data: bytes) -> bool:
    return data.count(0) * 10 > len(data)


def _interrupt(*_: object) -> None:
    raise TimeoutError


def _serve() -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_CPU)
    if hard == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    signal.signal(signal.SIGALRM, _interrupt)
    requests, answers = sys.stdin.buffer, sys.stdout.buffer

    def request() -> tuple:  # type: ignore[type-arg]
        return marshal.loads(marshal.load(requests))  # type: ignore[no-any-return]

    def answer(value: str | list[tuple[int, int]]) -> None:
        marshal.dump(marshal.dumps(value), answers)
        answers.flush()

    (pattern,) = request()
    try:
        matcher = Matcher(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        return answer(str(error))
    answer("")
    while True:
        kind, *arguments = request()
        if kind == "hits":
            answer(matcher.hits(*arguments))
            continue
        paths, limit = arguments
        for path in paths:
            answers.write(verdict := matcher.scout(path, limit))
            if verdict == MAYBE:
                answers.flush()
        answers.flush()


if __name__ == "__main__":
    _serve()
