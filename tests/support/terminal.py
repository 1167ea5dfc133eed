"""A real process in a real pseudo-terminal.

with Terminal(FOLDCHAT) as terminal:
    terminal.expect("Tasks")
    terminal.type("Hello\r")
    shown_at = terminal.expect("the reply")

`output` is the raw bytes, escapes and all, so wait for a word that is drawn in one style.
"""

import fcntl
import os
import struct
import subprocess
import termios
import threading
import time
from bisect import bisect_left
from contextlib import suppress

PATIENCE = 120  # seconds. Only a hang comes near it, however slow the machine


class Terminal:
    def __init__(self, command, *, env=None, cwd=None, columns=120, rows=40):
        self.output = bytearray()
        self._ends, self._times = [], []  # of each read
        self._changed, self._open = threading.Condition(), True
        self._fd, far = os.openpty()
        fcntl.ioctl(far, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        size = {"TERM": "xterm-256color", "COLUMNS": str(columns), "LINES": str(rows)}
        self.started = time.monotonic()
        self.process = subprocess.Popen(
            command,
            stdin=far,
            stdout=far,
            stderr=far,
            cwd=cwd,
            env=os.environ | size | (env or {}),
            start_new_session=True,
        )
        os.close(far)
        # Always read, or a full terminal would block the process.
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        os.close(self._fd)

    def type(self, keys):
        """Returns how much had been written before, for `expect`'s `after`."""
        before = len(self.output)
        os.write(self._fd, keys.encode())
        return before

    def expect(self, text, after=0, timeout=PATIENCE):
        """Waits for `text` to be written, and returns when that was, by `time.monotonic`."""
        wanted = text.encode()
        with self._changed:
            self._changed.wait_for(
                lambda: self.output.find(wanted, after) >= 0 or not self._open, timeout
            )
            at = self.output.find(wanted, after)
            assert at >= 0, f"{text!r} never came; the end was {bytes(self.output[-600:])!r}"
            return self._times[bisect_left(self._ends, at + len(wanted))]

    def wait(self, timeout=PATIENCE):
        """The exit status, once all the output is in."""
        status = self.process.wait(timeout)
        self._reader.join(timeout)
        return status

    def kill(self):
        """`kill -9`."""
        self.process.kill()
        self.wait()

    def _read(self):
        with suppress(OSError):  # how Linux says that the process has gone
            while data := os.read(self._fd, 1 << 16):
                with self._changed:
                    self.output += data
                    self._ends.append(len(self.output))
                    self._times.append(time.monotonic())
                    self._changed.notify_all()
        with self._changed:
            self._open = False
            self._changed.notify_all()
