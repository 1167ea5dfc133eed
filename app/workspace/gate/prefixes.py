"""The first words of a command that a careful user would allow for good.

They must name one job, such as testing or building. None is chosen where the words that follow
could name any program, or where the job is to delete, install or send something.
"""

import os
import re
from itertools import takewhile

from .grammar import SHELLS, Words


def _any_of(names: str) -> re.Pattern[str]:
    return re.compile("|".join(names.split()))


_ONE_JOB = _any_of(
    r"""pytest py\.test unittest mypy pyright ruff black isort flake pylint lint-imports jest vitest
    mocha tsc eslint prettier rspec rubocop phpunit phpstan ctest gofmt rustfmt shellcheck
    ls pwd echo true wc head tail cat grep diff cut tr jq which stat du"""
)
_JOBS = _any_of(
    """test tests build check lint fmt format vet clippy typecheck compile verify validate bench doc
    status diff log logs show blame add commit ls-files rev-parse list ps freeze outdated"""
)
_INTERPRETERS = _any_of(" ".join(SHELLS) + " python pypy py node ruby perl php lua rscript tsx")
# The word after one of these is a program, a file or a host, even if it reads like a job.
_NEVER = _any_of(
    r"""sudo doas su pkexec env xargs parallel nohup nice ionice setsid stdbuf chroot flock watch
    strace time timeout busybox t?csh pwsh eval exec command builtin source \. trap alias export set
    unset declare typeset read printf test let hash enable pushd find fd rg [gmn]?awk g?sed sort
    uniq tee tar zip rm rmdir mv cp ln dd shred truncate touch mkdir install chmod chown p?kill
    killall curl wget ssh scp rsync nc open xdg-open n?vim? emacs less man tmux screen script"""
)
# What follows these is a command of its own, or the name of one of the project's tasks.
_LAUNCHER = re.compile(r"((uv|poetry|pdm|pipenv|hatch|pixi) run|(bundle|pnpm) exec|npx|timeout N) ")
_TASK = re.compile(r"((npm|pnpm|yarn|bun) run|deno task|make|just|rake) \w[\w:.-]* ")
_SCRIPT = re.compile(r"\w[\w./-]*\.(py|[cm]?js|ts|sh|rb|pl|php|lua|R)")


def prefix_of(words: Words) -> Words:
    """Empty if there is no safe one."""
    plain = [word for word in takewhile(bool, words) if word]
    kept = [at for at in range(len(plain)) if not _is_option(plain, at)]
    length = _length([plain[at] for at in kept])
    return words[: length and kept[length - 1] + 1]


def _is_option(words: list[str], at: int) -> bool:
    """One that may stand before the job's name, and leaves the job as it is."""
    if words[:2] == ["git", "-C"] and at in (1, 2):
        return len(words) > 2 and _is_inside(words[2])
    return at > 0 and words[at] in ("--no-pager", "--frozen", "--locked", "--no-sync")


def _length(words: list[str]) -> int:
    if not words or words[0].startswith("-"):
        return 0
    name = re.sub(r"(?<=[a-z])[\d.]+$", "", os.path.basename(words[0]).lower())  # python3.12
    second = words[1] if len(words) > 1 else ""
    line = " ".join([name, *(word.replace(" ", "\0") for word in words[1:3]), ""])
    if launcher := _LAUNCHER.match(line):
        return _after(len(launcher[0].split()), words)
    if task := _TASK.match(line):
        return len(task[0].split())
    if _INTERPRETERS.fullmatch(name):
        if second == "-m" and name.startswith("py"):
            return _after(2, words)
        return _after(1, words) if _is_script(second) else 0
    if name == "cd":
        return 2 if len(words) == 2 and _is_inside(second) else 0
    if _ONE_JOB.fullmatch(name):
        return 1
    if _NEVER.fullmatch(name) and not re.fullmatch(r"(\.|bin|scripts?)/test", words[0]):
        return 0
    if _JOBS.fullmatch(second):
        return 2
    # A script with subcommands, such as manage.py, may have one that runs anything.
    return int(_is_script(words[0]) and not re.fullmatch(r"[a-z][\w:-]*", second))


def _after(skipped: int, words: list[str]) -> int:
    return (rest := _length(words[skipped:])) and skipped + rest


def _is_script(path: str) -> bool:
    is_own = re.match(r"(\./)?(scripts?|bin|tools)/[^/]+$|\./[^/]+$", path)
    return _is_inside(path) and bool(is_own or _SCRIPT.fullmatch(path.removeprefix("./")))


def _is_inside(path: str) -> bool:
    return not path.startswith(("/", "-", "+")) and ".." not in path.split("/")
