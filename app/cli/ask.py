"""`foldchat ask`: one turn, with the reply on stdout."""

import asyncio
import sys
import threading
from collections.abc import Sequence
from contextlib import closing, suppress

import click

from foldchat.folding.log.events import Action, Part
from foldchat.folding.log.messages import Draft
from foldchat.widgets.plain.decisions import done
from foldchat.widgets.plain.text import inert, one_line
from foldchat.widgets.plain.typed import Paste, Typed

from ..errors import FoldchatError
from ..session.project import Project
from ..session.services import Services
from ..session.session import Session
from ..turn import drafting
from ..turn.helper import Helper
from ..turn.listener import Listener
from ..turn.pipeline import Turn
from ..workspace.disk.reading import read_piped
from ..workspace.gate.approval import Answer, Question
from ..workspace.gate.masks import masks_in
from .asking import YES, approve, can_ask, typed
from .options import chat_options, flags, model_options, tools_option
from .output import notice, write

UNFINISHED = 3  # the exit status

PIPE_SECONDS = 2
WAITING_FOR_PIPE = "foldchat: waiting for the piped input to end. If there is none, add </dev/null."
NO_TERMINAL = (
    "There is no terminal to ask on. --yes allows edits, commands and MCP calls, and "
    "allow_commands in the config allows the commands that you name."
)
EXAMPLES = """\b
Examples:
  foldchat ask "what does EXDEV mean?"
  pytest 2>&1 | foldchat ask --chat bug "why does @src/io.py fail?"
  foldchat ask --chat bug --dry-run "and now?" | jq .messages
  foldchat ask --tools edit "make the failing test pass"
"""


@click.command("ask", epilog=EXAMPLES)
@click.argument("text", nargs=-1)
@chat_options
@click.option("--dry-run", is_flag=True, help="Print the request body, and change nothing.")
@click.option("--allow-secrets", is_flag=True, help="Send likely secrets unmasked.")
@tools_option
@click.option("--yes", is_flag=True, help="Allow the model's edits, commands and MCP calls.")
@model_options
def command(
    text: tuple[str, ...],
    chat: str | None,
    latest: bool,
    dry_run: bool,
    allow_secrets: bool,
    yes: bool,
) -> int:
    """Send one message and print the reply.

    Piped input is attached to TEXT, or is the message if there is no TEXT. The exit status is 3
    if the model did not finish.
    """
    piped = "" if sys.stdin is None or sys.stdin.isatty() else _piped()
    if not (" ".join(text).strip() or piped.strip()):
        raise FoldchatError('There is no message. Give one: foldchat ask "TEXT", or pipe it in.')
    services = Services.open(flags(), reading=dry_run)
    services.gate.allows_secrets = allow_secrets
    name = services.chosen_chat(chat, latest)
    if chat and name and name.casefold().split() != chat.casefold().split():
        notice(f"foldchat: Using the chat {name!r}, which has that title.")

    async def ask() -> bool:
        try:
            if not (name and services.chats.find(name)):
                services.model()  # with no usable model, fail before a chat is created
            outgoing = _outgoing(services, " ".join(text), piped)
            with closing(_Printer(allow_secrets, yes)) as printer:
                run = _print_request if dry_run else _send
                return await run(services, name, outgoing, printer, is_one_off=not (name or latest))
        finally:
            await services.aclose()

    return 0 if asyncio.run(ask()) else UNFINISHED


def _piped() -> str:
    """A pipe that a script leaves open would look like a hang."""
    timer = threading.Timer(PIPE_SECONDS, notice, [WAITING_FOR_PIPE])
    timer.start()
    try:
        return read_piped(sys.stdin.buffer, notice)
    finally:
        timer.cancel()


def _outgoing(services: Services, text: str, piped: str) -> Typed | Draft:
    if not text.strip():
        return drafting.piped(services, piped.removesuffix("\n"), notice)
    return Typed(text, (Paste("stdin", piped),) if piped.strip() else ())


async def _print_request(
    services: Services,
    name: str | None,
    outgoing: Typed | Draft,
    listener: Listener,
    *,
    is_one_off: bool,
) -> bool:
    chats = services.chats
    if found := chats.find(name) if name is not None else None:
        session = Session.scratch(services, chats.log(found), found.name)
    else:
        session = Session.scratch(services, name=name or chats.next_name())
        if name:
            listener.warn(f"There is no chat called {name!r}. Sending this would create it.")
    session.is_one_off = is_one_off
    _start(session, listener)
    turn = Turn(session, listener)
    draft = await turn.drafted(outgoing, run_commands=False)
    await turn.follow_disk()
    await services.describe(session.model)
    if warning := await session.start_servers():
        listener.warn(warning)
    request = session.request(draft)
    if request.plan.refusal:
        raise FoldchatError(session.refusal(request))
    if request.plan.warning:
        listener.warn(request.plan.warning)
    write(request.body.decode())
    return True


async def _send(
    services: Services,
    name: str | None,
    outgoing: Typed | Draft,
    listener: "_Printer",
    *,
    is_one_off: bool,
) -> bool:
    """Says whether the model finished."""
    is_new = name is None or not services.chats.find(name)
    with closing(services.chats.open(name)) as file:
        session = Session(services, file)
        session.is_one_off = is_one_off
        turn = Turn(session, listener)
        try:
            _start(session, listener)
            await turn.send(outgoing)
        except FoldchatError as error:
            if is_new and session.chat.messages:  # an error stays one message
                is_new, kept = False, f"Your message is kept in a new chat, {file.name!r}."
                raise FoldchatError(f"{error} {kept}") from error
            raise
        finally:
            if is_new and session.chat.messages:
                with suppress(BrokenPipeError):  # stdout's reader may have left
                    listener.close()
                listener.status(f"Started a new chat, {file.name!r}.")
            elif is_new:
                file.delete()
        listener.close()
        await Helper(session).work()
    return turn.is_finished


def _start(session: Session, listener: Listener) -> None:
    if warning := Project(session.services).start(session.chat):
        listener.warn(warning)


class _Printer(Listener):
    prints = True

    def __init__(self, allow_secrets: bool, yes: bool) -> None:
        self._allow_secrets, self._yes = allow_secrets, yes
        self._has_declined = self._has_masked = False
        self._shown = ""

    async def confirm_secrets(self, secrets: Sequence[str]) -> bool:
        found = inert("; ".join(secrets))
        if self._allow_secrets or (
            can_ask() and click.confirm(f"{found}. Attach it anyway?", err=True)
        ):
            return True
        raise FoldchatError(f"Not sent: it may be a secret ({found}). Use --allow-secrets.")

    async def approve(self, question: Question) -> Answer:
        is_sensitive = question.kind == "sensitive"
        if self._yes and not is_sensitive:
            return Answer("yes")
        if not can_ask():
            if not (is_sensitive or self._has_declined):
                self._has_declined = True
                self.warn(NO_TERMINAL)
            return Answer("no", "nobody is there to approve it", is_unattended=True)
        self.close()
        return await approve(question)

    async def go_on(self, steps: int) -> bool:
        asked = f"The model has taken {steps} steps. Go on? (y/n) "
        return can_ask() and (await typed(asked)).lower() in YES

    def calling(self, what: str) -> None:
        self.close()

    def called(self, part: Part) -> None:
        notice(f"{'✗' if part.outcome else '✓'} {one_line(part.summary)}")
        if masks_in(part.text) and not (self._allow_secrets or self._has_masked):
            self._has_masked = True
            self.warn("To send a masked value, use --allow-secrets.")

    def followed(self, actions: Sequence[Action]) -> None:
        for action in actions:
            if action.kind in ("refresh", "stale"):
                self.warn(f"{done(action)}: {action.reason}")

    def streamed(self, text: str, reasoning: str) -> None:
        if not text and self._shown:  # a step or a request to unfold has ended
            self.close()
            self._shown = ""
        elif len(text) > len(self._shown):
            new, self._shown = text[len(self._shown) :], text
            write(new, end="")

    def only_reasoned(self, reasoning: str) -> None:
        notice(reasoning.strip())

    def status(self, text: str) -> None:
        notice(f"foldchat: {text}")

    def warn(self, text: str) -> None:
        self.close()
        self.status(text)

    def close(self) -> None:
        """Ends the reply's last line."""
        if self._shown and not self._shown.endswith("\n"):
            self._shown += "\n"
            write("")
