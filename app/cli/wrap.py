"""`foldchat wrap`: become a coding agent that calls the running `serve`."""

import os
import shutil
import signal

import click

from .. import paths
from ..config import ConfigFile
from ..errors import FoldchatError
from ..proxy.running import running
from ..proxy.upstream import Upstream
from ..proxy.wrapping import AGENTS
from .output import notice

EXAMPLES = """\b
Examples:
  foldchat wrap claude --continue
  foldchat wrap codex exec "fix the failing test"
  foldchat wrap --port 4000 pi
"""


@click.command("wrap", epilog=EXAMPLES, context_settings={"allow_interspersed_args": False})
@click.option("--port", type=click.IntRange(1, 65535), metavar="N", help="Which serve, of several.")
@click.argument("name", metavar="AGENT", type=click.Choice(list(AGENTS), False))
@click.argument("arguments", metavar="[ARGS]...", nargs=-1, type=click.UNPROCESSED)
def command(port: int | None, name: str, arguments: tuple[str, ...]) -> None:
    """Run claude, codex, opencode or pi through `foldchat serve`.

    All that follows AGENT is the agent's own. None of its files is changed.
    """
    serving = [each for each in running() if not port or each.url.endswith(f":{port}")]
    if not serving:
        upstream = "openai" if name == "codex" else "anthropic"
        place, option = (f" on port {port}", f" --port {port}") if port else ("", "")
        raise FoldchatError(
            f"Nothing is serving{place}. In another terminal, run "
            f"`foldchat serve --upstream {upstream}{option}`, or name the provider that you use."
        )
    if not (program := shutil.which(name)):
        raise FoldchatError(f"There is no `{name}` on your PATH. Install it first.")
    providers = ConfigFile(paths.config_file()).providers
    upstreams = {each.url: Upstream.named(each.upstream, providers) for each in serving}
    launch = AGENTS[name](list(arguments)).through(upstreams)
    if launch.notice:
        notice(f"foldchat: {launch.notice}")
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, which is inherited
        signal.signal(number, signal.SIG_DFL)
    os.execve(program, [program, *launch.arguments], os.environ | launch.environment)
