"""The tool that runs a command."""

from foldchat.folding.log.events import Part
from foldchat.widgets.plain.steps import UNASKED

from ...errors import FoldchatError
from ..commands import shell
from ..gate.approval import Question
from ..gate.guard import require
from .tool import Means, Tool, short

FOR_A_MODEL = shell.Advice(
    too_slow=(
        "If it watches or waits for input, use an option that makes it run once. If it is a "
        "server or needs longer, start it with `COMMAND > FILE 2>&1 &` and read that file later."
    ),
    too_long="To see more, filter it with grep, or send it to a file and search that.",
)


class RunCommand(Tool):
    name = "run_command"
    level = "edit"
    description = (
        "Run a shell command in the project's folder, with no input, editor or terminal, for up to "
        f"{shell.MAX_SECONDS} seconds. Gives its output and exit status. The user watches it live, "
        "so prefer a quiet option to a pipe into tail. cd and variables do not "
        "last; a job started with `> FILE 2>&1 &` does. The user approves each."
    )
    command: str

    @property
    def title(self) -> str:
        return short(self.command, is_path=False) or self.name

    async def run(self, means: Means) -> Part:
        if not self.command.strip():
            raise FoldchatError("The command is empty.")
        means.gate.refuse_masks(self.command)
        allowed = means.gate.allowed
        if allowed and allowed.covers(self.command):
            means.remark(UNASKED)
        else:
            offer = allowed.offer(self.command) if allowed else None
            question = Question("command", "run a command", self.command, offer)
            await require(means.ask, question, "the command was not run")
        ran = await shell.execute(self.command, means.gate, FOR_A_MODEL, means.so_far)
        brief = f"stopped {ran.stopped}" if ran.stopped else f"exit {ran.status}"
        return self.result(ran.text, brief, "failed" if ran.stopped or ran.status else "")
