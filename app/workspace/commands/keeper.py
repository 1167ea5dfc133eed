"""The process that stands between foldchat and one command, so that the command cannot outlive it.

It reads its order from stdin, passes the command's output on to stdout, and reports the ending on
stderr. Then it stays for as long as any background job does. When its stdin closes, it ends them
all. That one signal serves for Esc, the time limit, quitting and `kill -9`.

It leads a session, which has no terminal to prompt on, and by which the command's processes are
found: a process group would miss those that start their own, as `timeout` does.
"""

import json
import os
import select
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

import psutil

GRACE_SECONDS = 1.0  # to remove a lock file or print a summary, before being killed
LINGER_SECONDS = 0.25  # for output that comes just after the shell has gone, as through `>(tee)`
PIPE_BYTES = 1 << 20  # the most that a pipe holds


def main() -> None:
    order = json.loads(sys.stdin.buffer.readline())
    pipe, far = os.pipe()
    try:
        # In a group of its own, or its `kill 0` would reach this process.
        shell = subprocess.Popen(
            **order, stdin=subprocess.DEVNULL, stdout=far, stderr=far, process_group=0
        )
    except (OSError, ValueError) as error:
        _report(error=str(error))
        return
    os.close(far)
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: _end_all())
    stopper = threading.Thread(target=_stop_when_told, args=[stopping], daemon=True)
    stopper.start()

    _pass_on(pipe, shell)
    status = shell.wait()
    if stopping.is_set():
        stopper.join()
    _report(status=status if status >= 0 else 128 - status, jobs=[job.pid for job in _processes()])

    threading.Thread(target=_discard, args=[pipe], daemon=True).start()
    while _processes() and stopper.is_alive():
        stopper.join(1)
    if stopping.is_set():
        stopper.join()


def tend(parent: int, command: list[str]) -> None:
    """For an MCP server, which needs stdin itself: the signal is that the parent has gone."""
    signal.signal(signal.SIGTERM, lambda *_: _end_all())
    try:
        server = subprocess.Popen(command)
    except OSError as error:
        sys.exit(f"cannot run {command[0]}: {error.strerror}")
    while server.poll() is None and os.getppid() == parent:
        time.sleep(0.1)
    _end_all()
    with suppress(BrokenPipeError):
        os.write(2, f"(exit status {server.wait()})\n".encode())


def _pass_on(pipe: int, shell: "subprocess.Popen[bytes]") -> None:
    """Until the shell has gone and its output is read. A job may hold the pipe open for ever."""
    deadline, is_last = float("inf"), False
    while not is_last:
        is_last = time.monotonic() > deadline
        if shell.poll() is not None:
            deadline = min(deadline, time.monotonic() + LINGER_SECONDS)
        if select.select([pipe], [], [], 0.05)[0]:
            if not (data := os.read(pipe, PIPE_BYTES)):
                return
            with suppress(BrokenPipeError):  # foldchat has gone
                while data:
                    data = data[os.write(1, data) :]


def _report(**ending: object) -> None:
    """The end of stdout tells foldchat that the report is there."""
    with suppress(BrokenPipeError):
        os.write(2, f"\n{json.dumps(ending)}".encode())
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def _discard(pipe: int) -> None:
    """A job that prints would otherwise stall on a full pipe."""
    while os.read(pipe, PIPE_BYTES):
        pass


def _stop_when_told(stopping: threading.Event) -> None:
    os.read(0, 1)
    stopping.set()
    _end_all()


def _end_all() -> None:
    left = _processes()
    for number in (signal.SIGTERM, signal.SIGKILL, signal.SIGKILL):  # one may fork meanwhile
        for process in left:
            with suppress(psutil.Error):
                process.send_signal(number)
        deadline = time.monotonic() + GRACE_SECONDS
        while (left := _processes(left)) and time.monotonic() < deadline:
            time.sleep(0.01)


def _processes(known: list[psutil.Process] | None = None) -> list[psutil.Process]:
    """Those of this session and their children, oldest first. A daemon has left both."""
    found, session = set(known or ()), os.getpid()
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if pid not in (0, session) and os.getsid(pid) == session:
                process = psutil.Process(pid)
                if process not in found:
                    found.update([process, *process.children(recursive=True)])
    return sorted(filter(_is_alive, found), key=lambda each: (each.create_time(), each.pid))


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


if __name__ == "__main__":
    if sys.argv[1:]:
        tend(int(sys.argv[1]), sys.argv[2:])
    else:
        main()
