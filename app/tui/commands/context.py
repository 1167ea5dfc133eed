"""What a command may use. It is the first argument of every command."""

import asyncio
from typing import TYPE_CHECKING, Protocol

from foldchat.folding.log.ids import Ref
from foldchat.folding.log.messages import Draft
from foldchat.folding.prompt.segments import Prompt
from foldchat.widgets.controls.composer import Composer
from foldchat.widgets.plain.typed import Paste
from foldchat.widgets.views.meter import Gauge
from foldchat.widgets.views.panes import ChatPanes

from ...session.session import Request, Session
from ...store.chat_file import ChatFile
from ..app import FoldchatApp

if TYPE_CHECKING:
    from ...workspace.finding.file_index import FileIndex


class Context(Protocol):
    session: Session
    composer: Composer
    panes: ChatPanes
    counts_ready: asyncio.Event  # set once token counts are exact
    last_query: str  # of /find
    inspected: Request | None  # while a key of the inspector runs a command

    @property
    def app(self) -> FoldchatApp: ...

    @property
    def files(self) -> "FileIndex": ...

    @property
    def is_active(self) -> bool:
        """Whether no dialog or other screen covers the chat."""

    @property
    def arriving(self) -> Ref:
        """The id that the reply under way will have, if there is one."""

    def pin_arriving(self, pinned: bool) -> None:
        """The pin is recorded with that reply, however it ends."""

    def show(self) -> None:
        """Draws the chat as it now stands."""

    def gauge(self, request: Request | Prompt) -> Gauge:
        """Its figures and the chat's. A bare prompt stands in until a request can be planned."""

    async def next_draft(self) -> Draft | None:
        """The message that ends the next request, as the inspector or the meter has it."""

    def keep_outputs(self, outputs: tuple[Paste, ...]) -> None:
        """Shows and stores the command output that waits for the next message."""

    async def leave(self) -> None:
        """Stops the reply. What has arrived of it is kept, and so is all that is not yet sent."""


class ChatContext(Context, Protocol):
    """For the commands that only a chat of the user's own has."""

    def save_draft(self) -> None:
        """Stores all that was typed and is not yet sent."""

    def send_again(self) -> None:
        """Asks for another reply to the last message."""

    def prepare_model(self) -> None:
        """In the background, asks for the model's window and prices, and connects."""

    async def switch_to(self, file: ChatFile, *, is_new: bool = False) -> None:
        """Closes this chat and shows another. If that cannot be opened, this one stays."""
