"""The command line's root, which opens the app; its handling of errors; and shell completion."""

import gc
import os
import sys
from contextlib import suppress

import click

from foldchat.widgets.plain.text import inert

from ..errors import FoldchatError
from ..writing import remove_dead_drafts
from .options import chat_options, flags, model_options, tools_option

# The module in this package that holds each command, and its name there.
COMMANDS = {
    "ask": "ask:command",
    "demo": "demo:command",
    "chats": "chats:chats_command",
    "stats": "chats:stats_command",
    "import": "chats:import_command",
    "export": "chats:export_command",
    "replay": "replay:command",
    "serve": "serve:command",
    "wrap": "wrap:command",
    "completion": "root:completion_command",
}

EXAMPLES = """\b
Examples:
  foldchat                              open a new chat
  foldchat --continue                   reopen this project's latest
  foldchat --model ollama/qwen3         chat with a model of your own
  foldchat --tools edit                 let the model read, edit and run
  foldchat demo                         watch folding, with no key
  git diff | foldchat ask "review it"   one turn, on stdout
  foldchat serve --upstream anthropic   fold what a coding agent sends
  foldchat replay conversations.json    see what folding would save you
"""
COMPLETION_EXAMPLES = """\b
Add one of these to your shell's start-up file:
  eval "$(foldchat completion bash)"
  eval "$(foldchat completion zsh)"
  foldchat completion fish | source
"""


class Root(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        from pkgutil import resolve_name

        gc.enable()
        command: click.Command = resolve_name(f"{__package__}.{COMMANDS[cmd_name]}")
        return command


@click.group(
    cls=Root,
    invoke_without_command=True,
    epilog=EXAMPLES,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@chat_options
@tools_option
@model_options
@click.version_option(package_name="foldchat", message="foldchat %(version)s")
@click.pass_context
def root(context: click.Context, chat: str | None, latest: bool) -> None:
    """Chat with a model in the terminal, fold finished tasks, and see exactly what is sent."""
    remove_dead_drafts()
    if context.invoked_subcommand is None:
        from ..tui.launch import open_chat

        open_chat(flags(), chat, latest)
    elif chat is not None or latest:
        raise click.UsageError(f"Put --chat or --continue after `{context.invoked_subcommand}`.")
    elif context.invoked_subcommand in ("ask", "import", "replay"):  # the app tells it on screen
        _tell_of_retired_settings()


def _tell_of_retired_settings() -> None:
    from .. import paths
    from ..config import ConfigFile

    with suppress(FoldchatError):  # the command reports a broken file, and its --help needs none
        if notice := ConfigFile(paths.config_file()).notice:
            print(f"foldchat: {inert(notice)}", file=sys.stderr)


def run(arguments: list[str] | None = None) -> int:
    """Every error becomes one plain message on stderr and an exit status."""
    try:
        return root.main(arguments, "foldchat", standalone_mode=False) or 0
    except click.Abort:
        return 130
    except click.ClickException as error:
        return _fail(f"{error.format_message()} See `foldchat --help`.", error.exit_code)
    except FoldchatError as error:
        return _fail(str(error))
    except OSError as error:
        place = f": {error.filename}" if error.filename else ""
        return _fail(f"{error.strerror or error}{place}")
    except Exception as error:
        if os.environ.get("FOLDCHAT_DEBUG"):
            raise
        return _fail(
            f"an unexpected {type(error).__name__} stopped it. What was saved is safe. "
            "To report it, run the command again with FOLDCHAT_DEBUG=1."
        )


def _fail(message: str, status: int = 1) -> int:
    print(f"foldchat: {inert(message)}", file=sys.stderr)
    return status


@click.command("completion", epilog=COMPLETION_EXAMPLES)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion_command(context: click.Context, shell: str) -> None:
    """Print the completion script for a shell."""
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer
    click.echo(
        completer(context.find_root().command, {}, "foldchat", "_FOLDCHAT_COMPLETE").source()
    )
