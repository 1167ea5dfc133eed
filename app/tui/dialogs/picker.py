"""The dialog for choosing from a list that is searched as the user types."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial

from textual.binding import Binding
from textual.widgets import Input

from foldchat.widgets.controls.listing import Option, Options

from ...errors import FoldchatError
from .basic import Dialog

MOST_OPTIONS = 1_000
SLICE = 0.02  # seconds that a search may keep keys waiting

# A slow search yields None now and then, where it may be paused or abandoned.
Search = Callable[[str], Iterable[Option | None]]


def matching(options: Sequence[Option]) -> Callable[[str], Iterable[Option]]:
    """Those that hold every word. A match in the label comes first."""

    def search(query: str) -> Iterable[Option]:
        words = query.casefold().split()

        def holds(*texts: str) -> bool:
            return all(word in " ".join(texts).casefold() for word in words)

        found = (o for o in options if holds(o.label, o.also, o.hint))
        return sorted(found, key=lambda o: (not holds(o.label), not holds(o.also)))

    return search


class Query(Input):
    BINDINGS = [Binding("enter", "submit", "Choose", id="picker.choose")]


class Picker(Dialog):
    """`more` gives a wider search, once something slow has answered."""

    AUTO_FOCUS = "Input"
    BINDINGS = [
        Binding("up", "list('move(-1)')", show=False, id="picker.up"),
        Binding("down", "list('move(1)')", show=False, id="picker.down"),
        Binding("pageup", "list('page(-1)')", show=False, id="picker.page_up"),
        Binding("pagedown", "list('page(1)')", show=False, id="picker.page_down"),
    ]

    def __init__(
        self,
        title: str,
        search: Search,
        *,
        text: str = "",
        query: str = "",
        prompt: str = "Type to filter",
        more: Callable[[], Awaitable[Search]] | None = None,
    ) -> None:
        super().__init__(title, text)
        self.search, self._more = search, more
        self.input, self.list = Query(query, prompt), Options()
        self.input.cursor_blink = self.list.can_focus = False
        self._searched: str | None = None
        self.fields = [self.input, self.list]

    async def on_mount(self) -> None:
        await self.fill()
        if self._more:
            self._start(partial(self._widen, self._more), "more")

    async def fill(self, after: float = 0) -> None:
        await asyncio.sleep(after)
        query, options, rest_at = self.input.value, list[Option](), time.monotonic() + SLICE
        try:
            for option in self.search(query):
                if option:
                    options.append(option)
                if len(options) == MOST_OPTIONS:
                    break
                if time.monotonic() > rest_at:
                    await asyncio.sleep(0.002)
                    rest_at = time.monotonic() + SLICE
        except FoldchatError as error:
            self.note.show((str(error), "error"))
        self.list.show(options)
        if query != self._searched:
            self.list.go("0")
        self._searched = query

    def on_input_changed(self) -> None:
        self.workers.cancel_group(self, "search")
        if self.input.value != self._searched:
            self._start(partial(self.fill, 0.05), "search")

    def on_listing_opened(self) -> None:
        self.action_answer(self.list.chosen.value if self.list.chosen else None)

    async def action_list(self, action: str) -> None:
        await self.list.run_action(action)

    def _start(self, job: Callable[[], Awaitable[None]], group: str) -> None:
        """Given a coroutine, a worker that is cancelled before it starts would leave a warning."""
        self.run_worker(job, group=group)

    async def on_input_submitted(self) -> None:
        if self.input.value != self._searched:
            self.workers.cancel_group(self, "search")
            await self.fill()
        self.list.action_open()

    async def _widen(self, more: Callable[[], Awaitable[Search]]) -> None:
        try:
            self.search = await more()
        except FoldchatError as error:
            self.note.show((str(error), "warning"))
        await self.fill()
