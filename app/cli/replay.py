"""`foldchat replay`: what folding would have done to recorded chats, and which answers survive."""

import asyncio
import math
import shutil
import sys
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from functools import partial
from pathlib import Path

import click

from foldchat.folding.budget import Limits
from foldchat.folding.policy import policy_for
from foldchat.widgets.plain.text import plural

from .. import paths
from ..config import ConfigFile
from ..errors import FoldchatError
from ..replay.answers import result_lines, summary, summary_lines
from ..replay.asking import MAY_UNFOLD, Asker, Result
from ..replay.questions import Question, read_questions
from ..replay.quiz import QUESTIONS, Quiz
from ..replay.runs import Job, compare, report, report_lines
from ..session.services import Services
from ..transfer.importers import Recorded, read_chats
from ..transfer.parallel import in_parallel
from ..turn.listener import Listener
from ..usage.accounts import TYPICAL
from ..usage.statistics import left_out
from .options import flags, model_options
from .output import notice, progress, write, write_chart, write_json

EXAMPLES = """\b
Examples:
  foldchat replay conversations.json
  foldchat replay chats/*.json --preset careful --window 32000 --json
  foldchat replay chat.json --quiz --model ollama/qwen3
  foldchat replay chat.json --questions checks.json --model ollama/qwen3
"""

_PATH = click.Path(path_type=Path)
Show = Callable[[str], None]


@click.command("replay", epilog=EXAMPLES)
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=_PATH)
@click.option("--trace", metavar="DIR", type=_PATH, help="Write each request to DIR/<stem>.jsonl.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with each chat's figures.")
@click.option(
    "--cache-prices",
    metavar="CACHED FRESH",
    type=click.FloatRange(0, 100),
    nargs=2,
    help="As multiples of the input price. The default is 0.1 1.25.",
)
@click.option("--quiz", is_flag=True, help="Have the model write questions, and compare answers.")
@click.option(
    "--count",
    metavar="N",
    type=click.IntRange(1, 100),
    help=f"With --quiz: how many questions. The default is {QUESTIONS}.",
)
@click.option("--yes", "-y", is_flag=True, help="With --quiz: accept its cost without being asked.")
@click.option("--questions", metavar="FILE", type=_PATH, help="Ask the model these questions.")
@click.option("--without", metavar="ID", help="With --questions: leave out one message, as m7.")
@model_options
def command(
    files: tuple[Path, ...],
    trace: Path | None,
    as_json: bool,
    cache_prices: tuple[float, float] | None,
    quiz: bool,
    count: int | None,
    yes: bool,
    questions: Path | None,
    without: str | None,
) -> None:
    """Compare folding with the baselines on recorded chats.

    It reads the same files as `import` and stores nothing. It assumes a window of 128,000 tokens,
    and calls no model unless you give --quiz or --questions.
    """
    if without is not None and not questions:
        raise click.UsageError("--without needs --questions.")
    if count and not quiz:
        raise click.UsageError("--count needs --quiz.")
    if quiz and questions:
        raise click.UsageError("Give --quiz or --questions, not both.")
    if (quiz or questions) and (trace or cache_prices):
        flag = "--quiz" if quiz else "--questions"
        raise click.UsageError(f"{flag} does not go with --trace or --cache-prices.")
    jobs = _jobs(files, trace)
    if not (quiz or questions):
        _compare(jobs, _limits(cache_prices), as_json)
    elif len(jobs) > 1:
        raise FoldchatError(
            f"Questions are asked of one chat, and this is {len(jobs):,}. "
            "Import the file, export one chat as JSON, and give that."
        )
    elif questions:
        asked, show = read_questions(questions), notice if as_json else write
        _put_to_model(partial(_own_questions, jobs[0].recorded, asked, without, show), as_json)
    else:
        _put_to_model(partial(_quiz, jobs[0].recorded, count or QUESTIONS, yes), as_json)


def _jobs(files: Sequence[Path], folder: Path | None) -> list[Job]:
    jobs: list[Job] = []
    skipped: Counter[str] = Counter()
    for file in dict.fromkeys(files):
        found = read_chats(file)
        skipped += found.skipped
        if found.fault:
            notice(f"Part of {file} was skipped: {found.fault}")
        for number, recorded in enumerate(found.chats, 1):
            stem = f"{file.stem}-{number}" if len(found.chats) > 1 else file.stem
            jobs.append(Job(file, recorded, folder and folder / f"{stem}.jsonl"))
    if folder:
        _check_traces(jobs)
        folder.mkdir(parents=True, exist_ok=True)
    if skipped:
        notice(f"Skipped: {left_out(skipped)}.")
    return jobs


def _check_traces(jobs: Sequence[Job]) -> None:
    inputs = {_identity(job.file) for job in jobs}
    for trace, times in Counter(job.trace for job in jobs if job.trace).items():
        if times > 1:
            raise FoldchatError(f"Two chats would be traced to {trace}. Rename one of the files.")
        if trace.exists() and _identity(trace) in inputs:
            raise FoldchatError(f"The trace would overwrite the chat {trace}. Give another folder.")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _limits(prices: tuple[float, float] | None) -> Limits:
    cached, fresh = prices or (TYPICAL.cached_price, TYPICAL.fresh_price)
    if math.isnan(cached + fresh) or not fresh:
        raise click.UsageError("--cache-prices takes two numbers, the second above 0.")
    return Limits(window=flags().window or TYPICAL.window, cached_price=cached, fresh_price=fresh)


def _compare(jobs: Sequence[Job], limits: Limits, as_json: bool) -> None:
    config = ConfigFile(paths.config_file()).config
    preset = (flags().preset or config.preset).lower()
    work = partial(compare, preset, policy_for(preset, config.folding), limits)
    sizes = [job.recorded.characters for job in jobs]
    with progress(f"Replaying {plural(len(jobs), 'chat')}", sum(sizes)) as step:
        outcomes = list(in_parallel(work, jobs, sizes, step))
    data = report(jobs, outcomes, limits)
    if as_json:
        write_json(data)
        return
    if len(outcomes) == 1:
        write_chart(outcomes[0].calls)
    write("\n".join(report_lines(data)))


class _Notices(Listener):
    def status(self, text: str) -> None:
        notice(text)


def _put_to_model(prepare: Callable[[Asker], AsyncIterator[Result]], as_json: bool) -> None:
    """Prints each result as it comes. What was paid for is reported however the run ends."""
    asker = Asker(Services.scratch(flags()), _Notices())
    model, show = asker.services.model(), notice if as_json else write
    results: list[Result] = []
    is_complete = False

    async def collect(coming: AsyncIterator[Result]) -> None:
        async for result in coming:
            results.append(result)
            show(result_lines(len(results), result, shutil.get_terminal_size().columns))

    with asyncio.Runner() as runner:
        try:
            runner.run(asker.services.describe(model))
            # Outside the loop, so that Ctrl+C stops a long replay or a prompt at once.
            coming = prepare(asker)
            runner.run(collect(coming))
            is_complete = True
        finally:
            runner.run(asker.services.aclose())
            if is_complete or results or asker.calls:
                data = summary(model.name, results, asker.calls, is_complete)
                if as_json:
                    write_json(data)
                else:
                    write("\n".join(["", *summary_lines(data)]))


def _own_questions(
    recorded: Recorded, questions: Sequence[Question], without: str | None, show: Show, asker: Asker
) -> AsyncIterator[Result]:
    pair = asker.versions(recorded, without)
    calls = sum(asker.fits(version, question.text) for question in questions for version in pair)
    model, names = asker.services.model().name, " and ".join(version.name for version in pair)
    show(f"{plural(calls, 'call')} to {model}: {plural(len(questions), 'question')}, {names}.")
    if left := len(questions) * len(pair) - calls:
        show(f"Not sent, being too large for the window: {plural(left, 'request')}.")
    if without is None:
        show(MAY_UNFOLD)

    async def results() -> AsyncIterator[Result]:
        for question in questions:
            yield await asker.compare(pair, question)

    return results()


def _quiz(recorded: Recorded, count: int, yes: bool, asker: Asker) -> AsyncIterator[Result]:
    quiz = Quiz(asker, recorded, count)
    notice("\n".join(quiz.announcement()))
    if not yes:
        if sys.stdin is None or not sys.stdin.isatty():
            raise FoldchatError("Nothing was sent: there is no terminal to ask on. Add --yes.")
        if not click.confirm("Run it?", err=True):
            raise FoldchatError("Nothing was sent.")
    return quiz.results()
