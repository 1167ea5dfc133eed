"""The options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from foldchat.folding.policy import PRESETS

from ..config import SMALLEST_WINDOW
from ..errors import FoldchatError
from ..session.services import Flags, Services

F = TypeVar("F", bound=Callable[..., Any])


def chat_names(context: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    """For shell completion, where an error has nowhere to go."""
    try:
        chats = Services.open(reading=True).chats.listed()
    except FoldchatError:
        return []
    return [chat.name for chat in chats if chat.name.startswith(start)]


def model_options(command: F) -> F:
    """Adds the model flags. They may stand before or after a command's name; see `flags`."""
    options: list[tuple[str, str, Any, str]] = [
        ("--model", "PROVIDER/MODEL", str, "The model, or with --base-url its bare name."),
        ("--base-url", "URL", str, "Any OpenAI-compatible server. Its key: FOLDCHAT_API_KEY."),
        ("--window", "TOKENS", click.IntRange(SMALLEST_WINDOW, 10**9), "The context window."),
        ("--preset", "NAME", click.Choice(PRESETS, False), f"One of {', '.join(PRESETS)}."),
    ]
    for name, metavar, kind, text in reversed(options):
        command = click.option(
            name, metavar=metavar, type=kind, help=text, expose_value=False, callback=_remember
        )(command)
    return command


def tools_option(command: F) -> F:
    return click.option(
        "--tools",
        type=click.Choice(["off", "read", "edit"], False),
        help="What the model may do in this folder: read files, or also edit and run commands.",
        expose_value=False,
        callback=_remember,
    )(command)


def chat_options(command: F) -> F:
    name = "A chat's name or title. An unknown name is created."
    chat = click.option("--chat", metavar="NAME", help=name, shell_complete=chat_names)
    latest = click.option(
        "--continue", "-c", "latest", is_flag=True, help="This project's latest chat."
    )
    return chat(latest(command))


def flags() -> Flags:
    return click.get_current_context().ensure_object(Flags)


def _remember(context: click.Context, parameter: click.Parameter, value: object) -> None:
    if value is not None and parameter.name:
        setattr(context.ensure_object(Flags), parameter.name, value)
