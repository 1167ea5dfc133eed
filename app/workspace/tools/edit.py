"""The tool that changes a file."""

import asyncio

from msgspec.structs import replace

from foldchat.folding.log.events import Part

from ..disk.text_file import TextFile
from ..editing import edits
from ..gate.approval import Question
from ..gate.guard import Declined, require
from .tool import Means, Tool


class EditFile(Tool):
    name = "edit_file"
    level = "edit"
    description = (
        "Replace the text old with new in a file. old must match exactly once, white space "
        "included. An empty old creates the file. The user approves each edit."
    )
    path: str
    old: str
    new: str

    @property
    def title(self) -> str:
        return f"{'edit' if self.old else 'create'} {self.path}"

    async def run(self, means: Means) -> Part:
        gate, remark = means.gate, ""

        def replaced(shown: TextFile) -> str:
            nonlocal remark
            # The model may quote a secret that it wrote itself.
            old = self.old if self.old in shown.text else gate.mask(self.old, shown.place.name)
            text, remark = edits.replaced(shown, old, self.new)
            return text

        file = await gate.open_text(self.path, means.ask, "edit")
        change = await asyncio.to_thread(edits.rewritten, file, gate, replaced)
        try:
            question = Question("edit", change.title, change.diff)
            await require(means.ask, question, "nothing was written")
        except Declined as no:
            declined = self.result(str(no), "declined", "declined", change.title)
            return replace(declined, diff=change.diff)
        await edits.write(change)
        said = f"{'Created' if file.data is None else 'Edited'} {file.place.name}: {change.size}."
        done = self.result(said + remark, change.size, title=change.title)
        return replace(done, diff=change.diff, edit=change.edit)
