"""The tools that change nothing: list, read, search and recall."""

import asyncio
import os

from msgspec.structs import replace

from foldchat.folding.log.events import Part
from foldchat.widgets.plain.text import plural

from ...errors import FoldchatError
from ..disk.notebooks import without_plots
from ..disk.places import locate
from ..disk.reading import MAX_BYTES
from ..disk.text_file import TextFile, lines_of, shown
from ..finding.search import list_files, search_files
from .seen import is_behind, seen_as
from .tool import Means, Tool


class ListFiles(Tool):
    name = "list_files"
    description = (
        "List the project's files that match a glob, such as * (all), *.py (at any depth) or "
        "src/**/test_*. Obeys .gitignore."
    )
    pattern: str

    async def run(self, means: Means) -> Part:
        masker = await asyncio.to_thread(means.gate.masker)
        found = await list_files(means.folder, self.pattern, masker)
        return self.result(found.text, plural(found.total, "file"))


class ReadFile(Tool):
    name = "read_file"
    description = (
        "Read a text file, or only the lines from start_line to end_line (counted from 1). Paths "
        "are relative to the project's folder."
    )
    path: str
    start_line: int | None = None
    end_line: int | None = None

    async def run(self, means: Means) -> Part:
        file = await means.gate.open_text(self.path, means.ask, "read")
        return await asyncio.to_thread(self._excerpt, file, means)

    def _excerpt(self, file: TextFile, means: Means) -> Part:
        """The lines bear no numbers, so that any of them can be quoted as `old`."""
        name = file.place.name
        lines = lines_of(means.gate.mask(file.text, name))  # whole: a range may start in a key
        if file.data is None:
            raise FoldchatError(f"There is no file {name}. Find it with list_files.")
        if not lines:
            empty = self.result("[The file is empty.]", "empty", title=f"read {name}")
            return replace(empty, seen=seen_as(file, is_behind=False))
        first = self.start_line or 1
        last = len(lines) if self.end_line in (None, -1) else min(self.end_line or 0, len(lines))
        if not 1 <= first <= last:
            raise FoldchatError(f"That is no range of {name}, which has lines 1 to {len(lines)}.")
        text = shown("".join(lines[first - 1 : last]))
        if name.lower().endswith(".ipynb"):
            text = without_plots(text)
        if len(text.encode()) > MAX_BYTES:
            raise FoldchatError(
                f"That is over the limit of {MAX_BYTES // 10**6} MB. {name} has "
                f"{plural(len(lines), 'line')}: give start_line and end_line, or use search_files."
            )
        brief = plural(len(lines), "line")
        if is_part := last - first + 1 < len(lines):
            brief = f"lines {first}-{last} of {len(lines)}"
            text = f"[{brief}]\n{text}"
        if file.guess:
            text = f"[Not UTF-8: {file.guess}.]\n{text}"
        seen = seen_as(file, is_behind=is_part and is_behind(file, means))
        return replace(self.result(text, brief, title=f"read {name}"), seen=seen)


class SearchFiles(Tool):
    name = "search_files"
    description = (
        "Search the lines of the project's files for a Python regular expression, optionally only "
        "in the file or folder at path. Gives file:line:text."
    )
    pattern: str
    path: str | None = None

    @property
    def title(self) -> str:
        return f"search {self.pattern}" + (f" in {self.path}" if self.path else "")

    async def run(self, means: Means) -> Part:
        path = self.path or "."
        if await asyncio.to_thread(lambda: os.path.isfile(locate(path, means.folder).path)):
            place = (await means.gate.open_text(path, means.ask, "search")).place
        else:
            place, _ = await means.gate.reach(path, means.ask, "search")
        found = await search_files(place, self.pattern, await asyncio.to_thread(means.gate.masker))
        return self.result(found.text, f"{found.total} match{'' if found.total == 1 else 'es'}")


class Recall(Tool):
    name = "recall"
    description = (
        "Get back earlier text of this chat that was folded or cut, by search words or by ids such "
        "as m12 t3."
    )
    query: str

    async def run(self, means: Means) -> Part:
        if not self.query.strip():
            raise FoldchatError("The query is empty. Give words, or ids such as m12 t3.")
        if not (text := means.recall(self.query)):
            return self.result("Nothing folded matches that.", "nothing")
        return self.result(text, plural(len(text.splitlines()), "line"))
