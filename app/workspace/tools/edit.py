"""The tools that change a file."""

import asyncio

from msgspec.structs import replace

from foldchat.folding.log.events import Part

from ...errors import FoldchatError
from ..disk.reading import unix
from ..disk.text_file import TextFile
from ..editing import edits
from ..gate.approval import Question
from ..gate.guard import Declined, require
from .seen import is_behind, seen_as
from .tool import Means, Tool

ALSO_CHANGED = " Other parts of it have changed on disk since you read it."


class _Change(Tool):
    level = "edit"
    path: str

    async def _made(
        self, means: Means, change: edits.Rewrite, remark: str, *, behind: bool, warning: str = ""
    ) -> Part:
        """Asks, and then writes."""
        try:
            question = Question("edit", change.title + warning, change.diff)
            await require(means.ask, question, "nothing was written")
        except Declined as no:
            declined = self.result(str(no), "declined", "declined", change.title)
            return replace(declined, diff=change.diff)
        seen = await asyncio.to_thread(lambda: seen_as(change.after, is_behind=behind))
        await edits.write(change)
        file = change.file
        said = f"{'Created' if file.data is None else 'Edited'} {file.place.name}: {change.size}."
        done = self.result(said + remark, change.size + warning, title=change.title)
        return replace(done, diff=change.diff, edit=change.edit, seen=seen)


class EditFile(_Change):
    name = "edit_file"
    description = (
        "Replace the text old with new in a file. old must match exactly once, white space "
        "included, unless all is true. An empty old creates the file. The user approves each edit."
    )
    old: str
    new: str
    all: bool | None = None

    @property
    def title(self) -> str:
        return f"{'edit' if self.old else 'create'} {self.path}"

    async def run(self, means: Means) -> Part:
        gate, remark = means.gate, ""

        def replaced(shown: TextFile) -> str:
            nonlocal remark
            # The model may quote a secret that it wrote itself.
            old = self.old if self.old in shown.text else gate.mask(self.old, shown.place.name)
            text, remark = edits.replaced(shown, old, self.new, everywhere=bool(self.all))
            return text

        file = await gate.open_text(self.path, means.ask, "edit")
        change = await asyncio.to_thread(edits.rewritten, file, gate, replaced)
        behind = await asyncio.to_thread(is_behind, file, means)
        return await self._made(means, change, remark + ALSO_CHANGED * behind, behind=behind)


class WriteFile(_Change):
    name = "write_file"
    description = (
        "Write a whole file, new or existing. Read an existing one first, and prefer edit_file "
        "for a small change. The user approves each."
    )
    content: str

    async def run(self, means: Means) -> Part:
        file = await means.gate.open_text(self.path, means.ask, "edit")
        name, text = file.place.name, unix(self.content)
        if await asyncio.to_thread(is_behind, file, means):
            raise FoldchatError(
                f"{name} has changed on disk since you read it, so nothing was written. Read all "
                "of it again, and keep those changes."
            )
        text = text.removeprefix("\ufeff") if file.bom else text
        change = await asyncio.to_thread(edits.rewritten, file, means.gate, lambda shown: text)
        is_unread = bool(file.text) and not means.seen(name)
        remark = " It replaced text that you had not read." * is_unread
        warning = " · replaces text that the model has not read" * is_unread
        return await self._made(means, change, remark, behind=False, warning=warning)
