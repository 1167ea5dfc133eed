"""The tool that runs a command."""

import asyncio
import os
import re
from pathlib import Path

from foldchat.folding.log.events import Part

from ...errors import FoldchatError
from ..commands import shell
from ..gate.approval import Question
from ..gate.guard import Declined, allow, require
from ..gate.secrets import secret_in_file
from .tool import Means, Tool, short


class RunCommand(Tool):
    name = "run_command"
    level = "edit"
    description = (
        "Run a shell command in the project's folder, with no input, for up to "
        f"{shell.MAX_SECONDS} seconds. Gives its output and exit status. The user approves each."
    )
    command: str

    @property
    def title(self) -> str:
        return self.command if self.command.strip() else self.name

    async def run(self, means: Means) -> Part:
        if not self.command.strip():
            raise FoldchatError("The command is empty.")
        question = Question("command", "run a command", self.command)
        await require(means.ask, question, "the command was not run")
        output = await shell.run(self.command, means.folder)
        status = output.text.rpartition(" ")[2].removesuffix("]")
        has_printed = "\n" in output.text
        why = output.secret or await asyncio.to_thread(self._names_a_secret, means.folder)
        if why and has_printed:
            try:
                await allow(means.ask, "send", f"the output of {short(self.command)}", why)
            except Declined as no:
                text = f"The command ran, with exit status {status}. {no}"
                return self.result(text, f"exit {status} · output withheld", "declined")
        return self.result(output.text, f"exit {status}", "" if status == "0" else "failed")

    def _names_a_secret(self, folder: Path) -> str:
        """`cat .env` may print a secret that looks like none."""
        for word in re.findall(r"[\w.~/-]+", self.command):
            path = folder / os.path.expanduser(word)
            if os.path.isfile(path) and secret_in_file(path, ""):
                return f"the command names {word}, which is likely to hold secrets"
        return ""
