"""What the store has refused: saying so, trying again, and asking before it is left behind."""

from collections.abc import Callable
from typing import Protocol

from foldchat.widgets.controls.listing import Option
from foldchat.widgets.controls.spans import Span
from foldchat.widgets.plain.typed import Typed, expanded

from ...errors import FoldchatError
from ...store.database import StoreError
from ..commands.context import Context

RETRY_SECONDS = 2


class Host(Context, Protocol):
    def tell(self, *spans: Span, lasting: bool = False) -> None: ...

    def fail(self, error: Exception) -> None: ...


class Saver:
    """`typed` gives all that was typed and is not yet a message."""

    def __init__(self, screen: Host, typed: Callable[[], Typed]) -> None:
        self._screen, self._typed = screen, typed
        self._refused: Typed | None = None  # the draft that could not be stored

    @property
    def unsaved(self) -> str:
        """In words, what would be lost now, or "" if nothing would."""
        draft = "your draft" if self._refused and self._refused != Typed() else ""
        return " and ".join(filter(None, (self._screen.session.unsaved, draft)))

    def save(self) -> None:
        if error := self._try():
            self._screen.fail(error)

    def retry(self) -> None:
        if self.unsaved or self._refused is not None:
            self._try()

    def worded(self, error: Exception) -> str:
        if not (isinstance(error, StoreError) and self.unsaved):
            return str(error)
        return (
            f"Not saved yet: {self.unsaved}. Keep foldchat open, and it will keep trying. "
            f"{error.cause}"
        )

    async def may_leave(self, how: str) -> bool:
        """`how` is the verb for leaving. It asks only if something would be lost."""
        from ..dialogs.basic import Choice

        done = ""
        while (error := self._try()) and self.unsaved:
            options = [
                Option("", "Stay, and keep trying"),
                Option("again", "Try again now"),
                Option("export", "Export the chat to a file on another disk"),
                Option("copy", "Copy what is not saved"),
                Option("leave", f"{how} without saving"),
            ]
            text = f"Not saved: {self.unsaved}. {done or error.cause}"
            answer = await self._screen.app.push_screen_wait(Choice("Not saved", text, options))
            if answer == "leave" or not answer:
                return bool(answer)
            done = await self._rescue(answer)
        return True

    def forget(self) -> None:
        self._refused = None

    def _try(self) -> StoreError | None:
        session, draft, missing = self._screen.session, self._typed(), self.unsaved
        try:
            self._refused = None if draft == session.file.draft() else draft
            session.save()
            if self._refused is not None:
                session.file.save_draft(draft)
        except StoreError as error:
            return error
        self._refused = None
        if missing:
            self._screen.tell(("Everything is saved now.", "success"))
        return None

    async def _rescue(self, how: str) -> str:
        from ..commands.chats import export
        from ..dialogs import write

        screen, draft = self._screen, expanded(self._refused or Typed())
        try:
            if how == "copy":
                texts = [message.as_shown().content for message in screen.session.unsaved_messages]
                screen.app.copy_to_clipboard("\n\n".join(filter(None, (*texts, draft))))
                return "That is now on the clipboard."
            hint = "A name that ends in .json can be imported again."
            name = await write(screen.app, "Export to", text=hint) if how == "export" else None
            if name and (said := await export(screen, name)):
                return f"{said} An export holds no draft." if draft else said
        except FoldchatError as error:
            return str(error)
        return ""
