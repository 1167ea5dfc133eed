"""Many edits at once, as /diff and /rewind see them."""

import json
import random

import pytest

from foldchat.app.errors import FoldchatError
from foldchat.app.workspace.editing import edits, history
from foldchat.app.workspace.gate.approval import Answer
from foldchat.app.workspace.gate.gate import Gate
from foldchat.app.workspace.tools.edit import EditFile, WriteFile
from foldchat.app.workspace.tools.tool import Means
from foldchat.folding.log.chat import Chat
from foldchat.folding.log.events import Action, Message, Part
from foldchat.folding.planning import file_edits

LINES = [f"line {n}\n" for n in range(30)]
TEXT = "".join(LINES)


class Work:
    def __init__(self, folder):
        self.folder, self.chat, self.gate = folder, Chat(), Gate(folder)

    def add(self, role, *parts):
        number = self.chat.messages.next_id
        self.chat.record(Action((Message(number, role, (Part("go"), *parts)),)))
        return number

    async def run(self, tool):
        async def yes(question):
            return Answer("yes")

        self.add("assistant", await tool.run(Means(self.gate, yes, str)))

    def change(self, name, old, new):
        path = self.folder / name
        path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))

    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir()}

    def plan(self, since=1):
        return history.rewind(file_edits.standing(self.chat, since), self.gate)

    async def rewind(self, since=1):
        found = self.plan(since)
        await edits.write(*found.rewrites)
        for action in found.actions:
            self.chat.record(action)

    def diffs(self):
        found = history.net_diffs(file_edits.standing(self.chat), self.gate)
        return {each.name: each for each in found}


@pytest.fixture
def work(tmp_path):
    (folder := tmp_path / "project").mkdir()
    for name in "ab":
        (folder / name).write_text(TEXT)
    (work := Work(folder)).add("user")
    return work


@pytest.mark.parametrize("seed", range(40))
async def test_a_rewind_gives_the_files_of_that_time_with_the_users_changes(work, seed):
    dice = random.Random(seed)
    ending, encoding = dice.choice(["\n", "\r\n"]), dice.choice(["utf-8", "utf-8-sig"])
    filler = ["", "}", "x = 1", "x = 1", "é"]
    for name in "ab":
        lines = [f"own {n}" if n % 8 == 4 else dice.choice([*filler, f"l{n}"]) for n in range(32)]
        (work.folder / name).write_bytes(ending.join(lines).encode(encoding))
    points, own = {}, []
    for step in range(10):
        if not step or dice.random() < 0.3:
            points[work.add("user")] = work.files()
        name = dice.choice("aabc")
        path = work.folder / name
        lines = path.read_text("utf-8-sig").split("\n") if path.exists() else ["new", ""]
        for _ in range(dice.randint(1, 3)):
            at = dice.randrange(len(lines))
            gone = dice.randint(0, 1) * (not lines[at].startswith("own"))
            lines[at : at + gone] = [f"step {step}", dice.choice(filler)][: dice.randint(1, 2)]
        if name != "c" and dice.random() < 0.3:
            await work.run(EditFile(name, "own", "own.", all=True) if seed % 2 else
                           EditFile(name, "own 4", "top\nown 4"))  # fmt: skip
        else:
            await work.run(WriteFile(name, "\n".join(lines)))
    if seed % 4 == 0:
        own = [dice.choice("ab"), f"own {dice.choice([12, 20, 28])}", "mine"]
        work.change(*own)
    since, now = dice.choice(list(points)), work.files()
    try:
        if seed % 3 == 0:  # as a kill after the first file leaves it: with nothing recorded
            await edits.write(*work.plan(since).rewrites[:1])
        await work.rewind(since)
    except FoldchatError as error:
        assert own and f"{own[0]} has changed" in str(error) and work.files() == now
        return
    wanted = points[since]
    if own:
        wanted[own[0]] = wanted[own[0]].replace(own[1].encode(), b"mine")
    assert work.files() == wanted and not file_edits.standing(work.chat, since)


async def test_a_change_between_the_places_of_one_edit_is_kept_and_not_claimed(work):
    await work.run(WriteFile("a", TEXT.replace("line 2\n", "two\n").replace("line 25", "x")))
    await work.run(EditFile("a", "two", "2"))
    work.change("a", "line 12\n", "mine\nand more\n")
    (diff,) = work.diffs().values()
    assert (diff.added, diff.removed) == (2, 2) and "mine" not in diff.diff
    assert "two" not in diff.diff
    await work.rewind()
    assert work.files()["a"].decode() == TEXT.replace("line 12\n", "mine\nand more\n")
    assert not work.diffs()


CODE = """import a

class Net:
    def send(self):
        a.open()
        a.wait(5)
        a.go()
"""


@pytest.mark.parametrize(
    ("mine", "is_doubtful"),
    [
        ({"send(self)": "send(self, data)"}, True),
        ({"class Net": "class Link"}, True),
        ({"import a": "import a, b", "a.go()\n": "a.go()\n        a.shut()\n"}, False),
    ],
)
async def test_what_git_would_merge_is_put_back(work, mine, is_doubtful):
    (path := work.folder / "a").write_text(wanted := CODE)
    await work.run(EditFile("a", "wait(5)", "wait(30)"))
    for old, new in mine.items():
        work.change("a", old, new)
        wanted = wanted.replace(old, new)
    assert ("check it" in work.plan().diffs[0].remark) == is_doubtful
    await work.rewind()
    assert path.read_text() == wanted


@pytest.mark.parametrize("order", [1, -1])
async def test_a_copy_of_the_edit_is_never_taken_for_it(work, order):
    (path := work.folder / "a").write_text(CODE)
    await work.run(EditFile("a", "wait(5)", "wait(30)"))
    top, method = path.read_text().split("Net:\n")
    both = [method.replace("30", "60"), method.replace("send", "fetch")][::order]
    path.write_text("".join([top, "Net:\n", *both]))
    with pytest.raises(FoldchatError, match="a has changed"):
        work.plan()


async def test_the_folders_that_the_chat_made_go_unless_they_hold_more(work):
    (work.folder / "was").mkdir()
    for name in ("new/a", "new/deep/er/b", "was/in/c", "used/in/d"):
        await work.run(WriteFile(name, "made\n"))
    (work.folder / "used/mine").touch()
    await work.rewind()
    left = {str(path.relative_to(work.folder)) for path in work.folder.rglob("*")}
    assert left == {"a", "b", "was", "used", "used/mine"}


async def test_a_conflict_names_each_file_and_the_diff_is_then_as_recorded(work):
    await work.run(EditFile("a", "line 5", "five"))
    await work.run(EditFile("b", "line 5", "five"))
    await work.run(WriteFile("c", "made\n"))
    await work.run(EditFile("c", "made", "better"))
    work.change("b", "five", "mine")
    work.change("c", "better\n", "better\nmine\n")
    with pytest.raises(FoldchatError, match=r"^b has changed there since. c has changed"):
        work.plan()
    diffs = work.diffs()
    assert "mine" not in json.dumps(diffs) and "+five" in diffs["b"].diff
    assert diffs["c"][1:4] == ("@@ -0,0 +1,1 @@\n+better\n", 1, 0)
    assert diffs["c"].remark.startswith("new") and "changed since" in diffs["b"].remark


async def test_what_was_put_back_by_other_means_is_no_conflict(work):
    await work.run(EditFile("a", "line 5", "five"))
    await work.run(EditFile("a", "five", "5"))
    await work.run(WriteFile("c", "made\n"))
    (work.folder / "a").write_text(TEXT)
    (work.folder / "c").unlink()
    assert not work.diffs() and not work.plan().rewrites
    await work.rewind()
    assert len(work.chat.reverted) == 3


@pytest.mark.parametrize("is_late", [False, True])
async def test_a_change_before_or_during_the_writing_leaves_nothing_half_done(
    work, monkeypatch, is_late
):
    for name in "ab":
        await work.run(EditFile(name, "line 5", "five"))
    found, edited, write = work.plan(), work.files()["a"], edits._write

    def meddle(change):
        write(change)
        work.change("b", "line 20", "mine")

    if is_late:
        monkeypatch.setattr(edits, "_write", meddle)
    else:
        work.change("b", "line 20", "mine")
    with pytest.raises(FoldchatError, match="b changed since its diff was shown"):
        await edits.write(*found.rewrites)
    assert work.files()["a"] == edited and b"mine" in work.files()["b"]
