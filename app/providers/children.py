"""Child processes, kept off the terminal, which belongs to the app."""

import asyncio
import contextlib
import os
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from typing import Any

_DETACHED: dict[str, Any] = {"stdout": PIPE, "start_new_session": True}


async def start_shell(command: str) -> Process:
    return await asyncio.create_subprocess_shell(
        command, stdin=DEVNULL, stderr=DEVNULL, **_DETACHED
    )


async def start_module(name: str, *arguments: str) -> Process:
    # -P keeps the working folder, a user's project, from shadowing the modules we import.
    command = [sys.executable, "-P", "-m", f"{__package__}.{name}", *arguments]
    return await asyncio.create_subprocess_exec(*command, stdin=PIPE, stderr=DEVNULL, **_DETACHED)


async def module_output(name: str, *arguments: str) -> bytes | None:
    try:
        return await output(await start_module(name, *arguments), seconds=30)
    except (OSError, ValueError):
        return None


async def output(process: Process, seconds: float) -> bytes | None:
    """What the process prints, or None if it fails or takes too long."""
    try:
        async with asyncio.timeout(seconds):
            printed, _ = await process.communicate()
    except TimeoutError:
        return None
    finally:
        await stop(process)
    return printed if process.returncode == 0 else None


async def stop(process: Process) -> None:
    if process.returncode is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    await process.wait()
