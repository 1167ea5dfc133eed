import random

import pytest

from foldchat.app.workspace.finding.fuzzy import Finder


@pytest.mark.parametrize(
    ("query", "ranked"),
    [
        ("io", ["a/very/deep/io.py", "ioctl.c", "my_io.py", "io/a.py", "radio.py", "intro.md"]),
        ("uc", ["src/UserController.ts", "much.py", "user/cache.py", "music.py"]),
        ("atcs", ["app/tui/chat/screen.py", "matches.py"]),
        ("说明", ["文档/说明.md", "文档/说一下明天.md"]),
    ],
)
def test_the_best_match_comes_first(query, ranked):
    assert Finder(["zzz", *reversed(ranked)]).find(query, 10) == ranked


def test_it_finds_exactly_the_paths_that_hold_the_letters_in_order():
    pick = random.Random(1)

    def word(most):
        return "".join(pick.choices("abAB/_.é中丮", k=pick.randint(1, most)))

    paths = {word(9) for _ in range(300)}
    finder = Finder(paths)
    for query in (word(4) for _ in range(300)):
        rests = {path: iter(path.lower()) for path in paths}
        holding = {path for path, rest in rests.items() if all(c in rest for c in query.lower())}
        assert set(finder.find(query, 1000)) == holding
