"""The commands on stored chats: `chats`, `stats`, `export` and `import`."""

import shlex
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import Literal

import click
from msgspec import structs
from rich.cells import cell_len

from foldchat.folding.log.chat import Chat
from foldchat.folding.log.ids import message_ref
from foldchat.widgets.plain.text import one_line, plural

from ..session.services import Services
from ..store.chats import ChatInfo, Chats
from ..usage.statistics import (
    USAGE_HEADINGS,
    Activity,
    Stats,
    call_rows,
    left_out,
    percent,
    price,
    table,
    usage_cells,
)
from ..writing import whole_file
from .options import chat_names
from .output import notice, progress, write, write_chart, write_json

MOST_LISTED = 20

STATS_EXAMPLES = """\b
Examples:
  foldchat stats
  foldchat stats parser --json | jq .bill_saved_share
"""
EXPORT_EXAMPLES = """\b
Examples:
  foldchat export parser > parser.md
  foldchat export parser --output parser.json
"""
IMPORT_EXAMPLES = """\b
Examples:
  foldchat import conversations.json
  foldchat import .aider.chat.history.md --chat parser
"""


@click.command("chats", epilog='Example: foldchat chats "retry 503"')
@click.argument("query", nargs=-1)
def chats_command(query: tuple[str, ...]) -> None:
    """List the chats, or search all their messages, folded ones too."""
    chats = Services.open(reading=True).chats
    hits = list(chats.search(" ".join(query)))
    width = min(32, max((cell_len(hit.chat.name) for hit in hits), default=0))
    for chat, found in groupby(hits, lambda hit: hit.chat):
        write(_chat_line(chat, width))
        for hit in found:
            if hit.message:
                write(f"    {message_ref(hit.message)}  {one_line(hit.snippet)}")
    if not hits:
        notice("No chat matches." if query else "There are no chats yet. Run `foldchat`.")


def _chat_line(chat: ChatInfo, width: int) -> str:
    when = f"{datetime.fromtimestamp(chat.updated):%Y-%m-%d %H:%M}"
    title = one_line(chat.title) if chat.title != chat.name else ""
    gap = " " * (width - cell_len(chat.name))
    return f"{chat.name}{gap}  {when}  {chat.messages:>5,} messages  {title}".rstrip()


@click.command("stats", epilog=STATS_EXAMPLES)
@click.argument("name", required=False, shell_complete=chat_names)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, where null means unknown.")
def stats_command(name: str | None, as_json: bool) -> None:
    """Report tokens, cost and savings: by chat, or by call for one."""
    chats = Services.open(reading=True).chats
    if name is None:
        listed = chats.listed()
        used = [info for info in listed if not chats.is_postponed(info)]
        _total_stats({info.name: _usage(chats, info) for info in used}, as_json)
        if unused := len(listed) - len(used):
            notice(f"Not counted: {plural(unused, 'imported chat')} not opened yet.")
    else:
        info = chats.chosen(name)
        _chat_stats(info.name, _usage(chats, info), as_json)


def _usage(chats: Chats, info: ChatInfo) -> Activity:
    return Activity.of(Chat(chats.log(info)))


def _chat_stats(name: str, activity: Activity, as_json: bool) -> None:
    stats, calls = Stats(*activity), activity.calls
    if as_json:
        write_json({"name": name, **vars(stats), "by_call": list(map(structs.asdict, calls))})
    elif not calls:
        write(f"{name} has made no call yet.")
    else:
        write("\n".join([*table(call_rows(calls), left=2), ""]))
        write_chart(calls)
        _write_summary(stats)


def _total_stats(usage: dict[str, Activity], as_json: bool) -> None:
    each = {name: Stats(*own) for name, own in usage.items()}
    total = Stats(*Activity.joined(usage.values()))
    if as_json:
        by_chat = [{"name": name, **vars(stats)} for name, stats in each.items()]
        write_json({**vars(total), "by_chat": by_chat})
    elif not (total.calls or total.imported):
        write("No call has been made yet. Run `foldchat`, or `foldchat import FILE`.")
    else:
        headings = ("chat", "requests", "sent", *USAGE_HEADINGS, "cost saved", "of bill")
        write("\n".join([*table([headings, *(_stats_row(*item) for item in each.items())]), ""]))
        _write_summary(total)


def _stats_row(name: str, stats: Stats) -> tuple[str, ...]:
    saved = price(stats.saved_cost, is_estimate=True), percent(stats.bill_saved_share)
    return (name, f"{stats.turns:,}", f"~{stats.sent:,}", *usage_cells(stats), *saved)


def _write_summary(stats: Stats) -> None:
    write("\n".join([*table(stats.summary(), left=2), *stats.notes()]))


@click.command("export", epilog=EXPORT_EXAMPLES)
@click.argument("name", shell_complete=chat_names)
@click.option(
    "--format",
    type=click.Choice(["md", "json"], case_sensitive=False),
    help="Markdown for reading (the default), or JSON that `import` restores whole.",
)
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write to this file. A name that ends in .json chooses that format.",
)
def export_command(name: str, format: Literal["md", "json"] | None, output: Path | None) -> None:
    """Print a chat as Markdown or JSON."""
    from ..transfer.exporting import exported

    services = Services.open(reading=True)
    chats = services.chats
    info = chats.chosen(name)
    format = format or ("json" if output and output.suffix.lower() == ".json" else "md")
    text = exported(info.title or info.name, Chat(chats.log(info)), format, services.images)
    text = services.gate.without_keys(text)  # an earlier release may have stored one
    if output:
        with whole_file(output, private=True) as file:
            file.write(text.encode())
    else:
        write(text, end="")


@click.command("import", epilog=IMPORT_EXAMPLES)
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--chat", "name", metavar="NAME", help="The name to give it.")
def import_command(file: Path, name: str | None) -> None:
    """Import chats, from other clients or from an export.

    FILE is a list of messages with role and content, or comes from ChatGPT, Claude.ai, Claude
    Code, Codex, opencode, pi, Gemini CLI, aider, SpecStory, Cursor or foldchat. Importing it twice
    makes no duplicate.
    """
    from ..transfer.importers import read_chats
    from ..transfer.importing import Import

    found = read_chats(file)
    services = Services.open()
    with closing(services.chats.database):
        job = Import(services.chats, found.chats, name)
        with progress(f"Importing {plural(len(job.sizes), 'chat')}", sum(job.sizes)) as step:
            grown = job.update(services.settings.config)
            added = list(job.run(services.settings.config, step))
    _write_list(f"Imported {plural(len(added), 'chat')} ({found.format}):", added)
    _write_list(f"Brought up to date: {plural(len(grown), 'chat')}", grown)
    present = job.present
    _write_list(f"Already imported, and left unchanged: {plural(len(present), 'chat')}", present)
    if changed := added + grown:
        if skipped := found.skipped + Counter({"repeated chats": job.repeats}):
            write(f"Skipped: {left_out(skipped)}.")
        if found.fault:
            write(f"The first fault: {found.fault}")
        write(f"Continue with: foldchat --chat {shlex.quote(changed[-1].name)}")


def _write_list(heading: str, chats: Sequence[ChatInfo]) -> None:
    rows = [(chat.name, plural(chat.messages, "message")) for chat in chats[:MOST_LISTED]]
    if rows:
        write("\n  ".join([heading, *table(rows)]))
    if len(chats) > MOST_LISTED:
        write(f"  and {len(chats) - MOST_LISTED:,} more; `foldchat chats` lists them")
