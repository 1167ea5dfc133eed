"""Where an edit is put back, and which text it matches."""

import random

import pytest
from msgspec import json
from msgspec.structs import replace

from foldchat.app.errors import FoldchatError
from foldchat.app.workspace.disk.places import locate
from foldchat.app.workspace.disk.text_file import TextFile, load
from foldchat.app.workspace.editing import edits
from foldchat.app.workspace.gate.gate import Gate

KEY = "sk-" + "a1" * 12


@pytest.fixture
def file(tmp_path):
    place = locate("f.py", tmp_path)
    return lambda text: TextFile(place, text.encode(), text)


@pytest.fixture
def gate(tmp_path):
    return Gate(tmp_path)


@pytest.fixture
def reverted(file, gate):
    """The text after a revert, None if it is refused, or "asks". Format 2 stored no anchor."""

    def reverted(before, after, now, has_anchor=True, has_diff=True):
        made = edits.change_to(file(before), after)
        edit = made.edit if has_anchor else replace(made.edit, anchor=None)
        try:
            back = edits.reversal(file(now), gate, edit, made.diff * has_diff)
        except FoldchatError:
            return None
        return "asks" if back.doubt else back.data.decode()

    return reverted


def function(name, timeout):
    return f"def {name}():\n    retries = 3\n    timeout = {timeout}\n    return call(timeout)\n\n"


HEAD, TAIL = "import net\n\n", "def close():\n    net.close()\n"
CONNECT, UPLOAD = function("connect", "§"), function("upload", 30)


@pytest.mark.parametrize("has_anchor", [True, False])
@pytest.mark.parametrize(
    ("template", "now"),
    [
        (CONNECT, function("connect", 60) + UPLOAD),
        (CONNECT, UPLOAD + function("connect", 60)),
        (HEAD + CONNECT + TAIL, HEAD + UPLOAD + TAIL),
        (HEAD + CONNECT + TAIL, HEAD + TAIL + UPLOAD),
        (HEAD + CONNECT + TAIL, HEAD + function("connect", 30) * 2 + TAIL),
        (HEAD + CONNECT + TAIL, HEAD + function("connect", 60) + function("connect", 30) + TAIL),
        (HEAD + CONNECT + TAIL, HEAD + function("connect", 30) + function("connect", 60) + TAIL),
        ("timeout = §\n", "timeout = 60\ntimeout = 30\n"),
        ("# in\ntimeout = §\n", "# out\ntimeout = 30\n"),
        ("# in\n\nt = §\n\nend\n", "# in\n\nt = 60\n\n# out\n\nt = 30\n\nend\n"),
        ("[in]\nport = 1\ntimeout = §\n", "[out]\nport = 1\ntimeout = 30\n"),
    ],
)
def test_the_same_lines_elsewhere_are_left_alone(reverted, template, now, has_anchor):
    before, after = (template.replace("§", value) for value in ("5", "30"))
    found = reverted(before, after, now, has_anchor)
    assert found is None or (found == "asks" and not has_anchor)


@pytest.mark.parametrize(
    ("template", "now"),
    [
        (CONNECT, HEAD + CONNECT + TAIL),
        (HEAD + CONNECT + TAIL, CONNECT),
        (HEAD + CONNECT + TAIL, HEAD + UPLOAD + CONNECT + TAIL),
        (HEAD + CONNECT + TAIL, HEAD + CONNECT + UPLOAD + TAIL),
        (HEAD + CONNECT + TAIL, HEAD + TAIL + CONNECT),
        (HEAD + CONNECT + TAIL, HEAD + CONNECT.replace("retries = 3", "retries = 9") + TAIL),
        ("def connect():\n    t = §\n", "def connect():\n    t = §\n\ndef other():\n    t = 9\n"),
        ("t = §\nrun()\n", "import net\nt = §\nrun()\n"),
    ],
)
def test_an_edit_is_put_back_after_changes_elsewhere(reverted, template, now):
    before, after = (template.replace("§", value) for value in ("5", "30"))
    assert reverted(before, after, now.replace("§", "30")) == now.replace("§", "5")


def test_an_edit_with_no_anchor_is_put_back_unasked_only_at_the_lines_of_its_diff(reverted):
    before, after = (HEAD + function("connect", value) + TAIL for value in (5, 30))
    assert reverted(before, after, after + "more\n", False) == before + "more\n"
    assert reverted(before, after, "more\n" + after, False) == "asks"
    assert reverted(before, after, after, False, has_diff=False) == "asks"


def test_a_last_line_never_runs_into_one_that_was_added(reverted):
    assert reverted("top\na", "top\nb\n", "top\nb\nc\n") is None


def test_random_later_work_gives_the_right_text_or_none(reverted):
    """Functions are made of few lines, so that look-alikes abound. § marks the edited value."""
    common = ["retries = 3", "timeout = 30", "timeout = 5", "log(state)", "return state", "pass"]

    def text(blocks, value):
        lines = (f"def f{name}():\n" + "".join(f"    {x}\n" for x in body) for name, body in blocks)
        return "\n".join(lines).replace("§", value)

    put_back = 0
    for seed in range(1_000):
        rng = random.Random(seed)
        blocks = [(name, rng.choices(common, k=rng.randint(1, 4))) for name in range(5)]
        own = rng.choice(blocks)
        own[1][at := rng.randrange(len(own[1]))] = "timeout = §"
        before, after = text(blocks, "5"), text(blocks, "30")
        assert reverted(before, after, after) == before
        for name in range(5, 5 + rng.randint(1, 4)):
            which, place = rng.randrange(len(blocks)), rng.randrange(len(blocks))
            match rng.choice(["copy", "copy own", "move", "delete", "change", "change own"]):
                case "copy" | "copy own" as kind:
                    body = (own if kind == "copy own" else blocks[which])[1]
                    blocks.insert(place, (name, [x.replace("§", "30") for x in body]))
                case "move":
                    blocks.insert(place, blocks.pop(which))
                case "delete":
                    del blocks[which]
                case "change" if blocks[which] is not own:
                    blocks[which][1].insert(0, rng.choice(common))
                case "change own":
                    own[1][at] = rng.choice(["timeout = 60", "wait_for(it)"])
        found = reverted(before, after, text(blocks, "30"))
        assert found is None or found == text(blocks, "5") != text(blocks, "30"), seed
        put_back += found is not None
    assert put_back > 300


@pytest.mark.parametrize(
    ("text", "old", "new", "result", "told"),
    [
        ("We don’t ship “beta”.\n", 'We don\'t ship "beta".', "We ship.", "We ship.\n", "U+2019"),
        ("It’s 1 – 2…\n", "It's 1 - 2...", "It's 1 - 3...", "It’s 1 – 3…\n", "U+2013"),
        ("x = 'a'\n", "x = ‘a’", "x = ‘b’", "x = 'b'\n", "U+2018"),
        ("a\u00a0b\u200b c\n", "a b c", "a b d", "a\u00a0b\u200b d\n", "U+00A0"),
        ("cafe\u0301 1\n", "caf\u00e9 1", "caf\u00e9 2", "cafe\u0301 2\n", "U+0301"),
        ("it’s\nit's\n", "it's", "its", "it’s\nits\n", ""),
    ],
)
def test_one_near_match_is_edited_and_keeps_its_characters(file, text, old, new, result, told):
    found, remark = edits.replaced(file(text), old, new)
    assert found == result and told in remark and bool(told) == bool(remark)


def test_two_near_matches_are_refused_with_their_difference(file):
    with pytest.raises(FoldchatError, match=r"lines 1, 2.*U\+2019"):
        edits.replaced(file("it’s\nit’s\n"), "it's", "its")


def test_no_mask_is_written_and_no_key_is_stored(file, gate):
    gate.hold_key(KEY)
    text, mask = f"key = '{KEY}'  # old\n", gate.mask(KEY)
    made = edits.rewritten(file(text), gate, lambda shown: shown.text.replace("old", "new"))
    assert made.data.decode() == text.replace("old", "new") and KEY not in repr(made.edit)
    left = file(made.data.decode())
    assert edits.reversal(left, gate, made.edit).data.decode() == text
    with pytest.raises(FoldchatError):
        edits.rewritten(file("key = ''\n"), gate, lambda shown: f"key = '{mask}'\n")
    gone = edits.rewritten(file(text), gate, lambda shown: "key = ''\n")
    with pytest.raises(FoldchatError, match="was not kept"):
        edits.reversal(file("key = ''\n"), Gate(gate.folder), gone.edit)


GOOD, BAD = "# Größe prüfen, schön übermäßig\r\n".encode(), b"b = '\xe9', '\x80'\r\n"


@pytest.mark.parametrize(
    ("kept", "gone"),
    [
        (GOOD + b"a = '\xff'\r\n", BAD),
        (GOOD, BAD),
        (b"a = '\xff'\r\n", GOOD),
        (b"a = 1\n", "# crème brûlée\n".encode("cp1252")),
        (b"a = 1\n", "# 找不到指定的文件，请检查路径\n".encode("gbk")),
        (b"", "# Файл не найден\n".encode("cp1251")),
        (b"a = 1\n", "b = '\U0010feff'\n".encode()),
        ("a = 1\n".encode("utf-16"), "b = 'é'\n".encode("utf-16")[2:]),
    ],
    ids=range(8),
)
def test_putting_an_edit_back_restores_the_bytes_that_it_removed(tmp_path, gate, kept, gone):
    (path := tmp_path / "f.py").write_bytes(kept + gone)
    file = load(locate("f.py", tmp_path))
    made = edits.change_to(file, "".join(file.text.splitlines(keepends=True)[:-1]))
    for data in (kept, kept + gone, kept, kept + gone):
        assert made.data == data
        path.write_bytes(data)
        stored = json.decode(json.encode(made.edit), type=type(made.edit))
        made = edits.reversal(load(file.place), gate, stored)
