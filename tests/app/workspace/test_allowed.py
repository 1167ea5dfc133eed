"""Which commands run unasked, and which prefix is offered."""

import random
import shutil
import subprocess

import pytest

from foldchat.app.store.database import Database
from foldchat.app.store.projects import ProjectNotes
from foldchat.app.workspace.gate.allowed import Allowed
from foldchat.app.workspace.gate.grammar import parts_of


@pytest.fixture
def allowing(tmp_path, monkeypatch):
    monkeypatch.setenv("SHELL", "/bin/sh")
    database = Database(None)
    yield lambda *prefixes: Allowed(lambda: prefixes, ProjectNotes(database, tmp_path), tmp_path)
    database.close()


def lines(text):
    return [line.strip().replace("␊", "\n") for line in text.strip().split("\n")]


COVERED = r"""
    pytest
    pytest -q tests/*.py -k 'a and not b' "x; y|z" naïve.py::test[1] 'a\|b' HEAD~1
    git   'status' --short
    pytest 2>&1 | git status >/dev/null && pytest 2> /dev/null || pytest; pytest & pytest &
    ␊pytest &&␊git status␊␊
"""
ASKED = r"""
    pytest2
    pytest2>&1
    ./pytest
    pytes?
    git
    git statuses
    git -c a=b status
    'git status'
    git stat*
    pytest; rm x
    pytest && rm x
    pytest || rm x
    pytest | rm x
    pytest & rm x
    pytest␊rm x
    pytest #'␊rm x␊#'
    pytest \'; rm x; \'
    pytest 'a\' b '; rm x; '
    pytest $(pytest)
    pytest `pytest`
    pytest "$HOME"
    pytest 'a[$(rm x)]'
    pytest <(pytest)
    pytest ~/x
    pytest {a,b}
    pytest > out
    pytest >> out
    pytest 2>out
    pytest >&out
    pytest >&1x
    pytest >/dev/null.txt
    pytest >/dev/null/../x
    pytest &>/dev/null rm x
    pytest <<EOF
    A=1 pytest
    (pytest)
    pytest 'open
    pytest &&
    pytest ;; pytest
    pytest config/.env
    pytest .env*
    pytest --rootdir=id_rsa
"""


@pytest.mark.parametrize("command", lines(COVERED))
def test_whole_words_of_every_part_are_enough(allowing, command):
    assert allowing("pytest", " git  status ").covers(command)


@pytest.mark.parametrize("command", [*lines(ASKED), "", " ", "pytest\r", "pytest\xa0x"])
def test_all_else_asks(allowing, command):
    assert not allowing("pytest", "git status").covers(command)


@pytest.mark.parametrize("prefix", ["", " ", "*", "''", "rm *", "rm; ls", "A=1", "if", "ls ..."])
def test_an_entry_that_is_not_plain_words_allows_nothing(allowing, prefix):
    assert not any(map(allowing(prefix).covers, ["rm *", "ls", "A=1 rm x", "if rm x"]))


def test_a_shell_with_another_grammar_always_asks(allowing, monkeypatch):
    monkeypatch.setenv("SHELL", "/bin/tcsh")
    assert not allowing("pytest").covers("pytest") and not allowing().offer("pytest")


OFFERS = """
    pytest tests -q → pytest
    git status --short → git status
    npm test -- -u → npm test
    npm run build → npm run build
    make docs → make docs
    python3.12 -m pytest -x → python3.12 -m pytest
    python manage.py test shop → python manage.py test
    python check.py --all → python check.py
    .venv/bin/pytest → .venv/bin/pytest
    ./gradlew test → ./gradlew test
    ./scripts/ci.sh -v → ./scripts/ci.sh
    uv run pytest → uv run pytest
    timeout 60 cargo test → timeout N cargo test
    git -C sub status -s → git -C sub status
    git --no-pager diff → git --no-pager diff
    uv run --frozen pytest → uv run --frozen pytest
    cd web && npm test 2>&1 | tail -5; npm test → cd web, npm test, tail
"""
NO_OFFER = """
    bash -c ls, sh, /bin/sh test, python, python -c 1, python -m, python -m timeit, node -e 1,
    python /tmp/x.py, python ../x.py, python manage.py shell, sudo pytest, SUDO test, env pytest,
    xargs test, git, git -C /x status, git -C status, git -C x push,
    git push, git config a b, npm, npm run, npm install x, npx,
    uv run, uv run bash, timeout 5 sh, make, make -f x, rm build, find test, awk 1, docker run x,
    curl localhost, unknown, unknown -x test, cd .., cd /, pytest; rm x, pytest > out, A=1 pytest
"""


@pytest.mark.parametrize("case", lines(OFFERS))
def test_the_offer_names_one_job_and_then_covers_the_command(allowing, case):
    command, prefixes = case.split(" → ")
    allowed = allowing()
    offer = allowed.offer(command)
    assert not allowed.covers(command)
    offer.accept()
    assert allowed.kept() == prefixes.split(", ") and allowed.covers(command)
    assert all(f"`{prefix} …`" in offer.label for prefix in allowed.kept())


@pytest.mark.parametrize("command", [each.strip() for each in NO_OFFER.split(",")])
def test_nothing_is_offered_where_anything_could_follow(allowing, command):
    assert allowing().offer(command) is None


def test_a_folder_of_the_project_or_a_time_limit_is_allowed_in_any_spelling(allowing, tmp_path):
    allowed = allowing()
    allowed.offer(f"cd {tmp_path} && cd {tmp_path}/sub && timeout 60 pytest").accept()
    assert allowed.kept() == ["cd .", "cd sub", "timeout N pytest"]
    assert allowed.covers("cd ./sub/ && timeout 2m pytest -q")
    others = [f"cd {tmp_path}/..", f"cd {tmp_path}x", "cd", "cd ''", "cd -", "timeout 60 rm"]
    assert not any(map(allowed.covers, others))


def test_only_what_is_missing_is_offered(allowing):
    assert allowing("ls").offer("ls; pytest").label == "allow `pytest …` in this project"


WORDS = ["a", "bad", "-x", "k=v", "é", "''", "'a; bad'", '"a | bad"', r"'\.'", r'"\|"', "a'\n'b"]
WORDS += ["2>&1", ">/dev/null", "2> /dev/null", ">&2", "</dev/null", "2"]
JOINS = [";", " ; ", "&&", " && ", " || ", "|", " | ", " & ", "\n", " &&\n"]
NOISE = [*" \t\n;&|<>'\"\\#$`(){}!=~%^*2", "bad", " bad ", "$(bad)", ">f", "&>", "A=1 ", "\\\n"]


def random_line(rng):
    pieces = []
    for _ in range(rng.randint(1, 3)):
        words = rng.choices(WORDS, k=rng.randint(0, 3))
        pieces += ["ok", *(piece for word in words for piece in (" ", word)), rng.choice(JOINS)]
    line = "".join(pieces[:-1])
    for _ in range(rng.randint(0, 3)):
        at = rng.randint(0, len(line))
        line = line[:at] + rng.choice(NOISE) + line[at:]
    return line


@pytest.mark.parametrize("shell", [*filter(None, map(shutil.which, ["sh", "bash", "zsh", "fish"]))])
def test_the_real_shell_runs_only_what_was_read(allowing, tmp_path, shell, count=120):
    programs, work, log = (tmp_path / name for name in ("bin", "work", "log"))
    for folder in (programs, work, log):
        folder.mkdir()
    for name in ("ok", "bad"):
        (programs / name).write_text(f'#!/bin/sh\nprintf "%s\\0" {name} "$@" > "{log}/$$"\n')
        (programs / name).chmod(0o700)
    rng, allowed, runs = random.Random(7), allowing("ok"), 0
    covered = filter(allowed.covers, iter(lambda: random_line(rng), None))
    for _, line in zip(range(count), covered, strict=False):
        environment = {"PATH": str(programs), "HOME": str(tmp_path)}
        command = [shell, "-c", f"{line}\nwait"]
        done = subprocess.run(command, cwd=work, env=environment, capture_output=True, timeout=20)
        ran = [tuple(file.read_text().split("\0")[:-1]) for file in log.iterdir()]
        read = parts_of(line)
        assert all(words[0] == "ok" for words in ran) and not any(work.iterdir()), line
        if not any(None in words for words in read):
            assert set(ran) <= set(read) and b"not found" not in done.stderr, line
            assert "||" in line or sorted(ran) == sorted(read), line
        runs += len(ran)
        for file in log.iterdir():
            file.unlink()
    assert runs > count
