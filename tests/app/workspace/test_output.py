import random
import tracemalloc

import pytest

from foldchat.app.workspace.commands.output import Output

CHINESE = "错误：找不到指定的文件，请检查路径。\n"


def shown(data, chunk=1 << 16):
    output = Output()
    for start in range(0, len(data), chunk):
        output.feed(data[start : start + chunk])
    return output.printed().text()


@pytest.mark.parametrize("chunk", [2, 3, 1000])
@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        ("", ""),
        ("a\tb \r\n\n中\r\r\nc", "a\tb \n\n中\nc\n"),
        ("\r 10%\r 50%\r100%\nloss 0.31\n", "100%\nloss 0.31\n"),
        ("working\rdone", "doneing\n"),
        ("working\r\x1b[Kdone\r", "done\n"),
        ("working\x1b[2K\x1b[Gdone", "done\n"),
        ("\x1b[?25lworking\x1b[1Gdone   \x1b[?25h\n", "done   \n"),
        ("wait |\b/\b-\bok", "wait ok\n"),
        ("a 1%\nb 1%\n\x1b[2Aa 9%\n\x1b[1Bend\n", "a 9%\nb 1%\nend\n"),
        ("top\nx\ny\n\x1b[2F\x1b[Jz\n", "top\nz\n"),
        ("n=\x1b71\x1b82", "n=2\n"),
        ("first\x1b[H\x1b[2J\x1b[3Jsecond\x1bc", "first\nsecond\n"),
        ("\x1b[38:5:1mred\x1b(B\x1b[m\x07", "red\n"),
        ("\x1b]0;title\x07\x1b]8;;file:///a\x1b\\link\x1b]8;;\x1b\\", "link\n"),
        ("\x1b]1337;" + "A" * 500 + "\x1b\\after", "after\n"),
        ("\x1b]never ended\nFAILED\n", "\nFAILED\n"),
        ("got: a\0b\n", "got: a\\0b\n"),
        ("a\x1b[99999999999999A\x1b[" + "9" * 50 + "Db\x1b[", "b\n"),
    ],
)
def test_it_is_what_a_terminal_would_show(printed, expected, chunk):
    assert shown(printed.encode(), chunk) == expected


def test_other_encodings_are_read_as_files_are():
    text = shown(b"\x1b[31m" + CHINESE.encode("gbk"), 3)
    assert text == f"{CHINESE}[Not UTF-8: read as gb18030, which is a guess.]\n"
    assert shown(CHINESE.encode("utf-16"), 3) == CHINESE


def test_frames_that_were_drawn_over_do_not_count_towards_the_limit():
    frames = "".join(f"\r{'#' * 300} {n}" for n in range(10_000))
    assert shown(f"start\n{frames}\nend\n".encode()) == f"start\n{'#' * 300} 9999\nend\n"


@pytest.mark.parametrize("unit", ["line 中\n", "中", "\x1b[1mword "])
def test_text_within_the_limit_is_whole(unit):
    assert shown(unit.encode() * 50_000).rstrip("\n") == (
        unit.removeprefix("\x1b[1m") * 50_000
    ).rstrip("\n")


@pytest.mark.parametrize("unit", ["a line of 中文\n", "word ", "中"])
def test_past_the_limit_both_ends_are_kept_in_bounded_memory(unit):
    data = b"FIRST" + unit.encode() * (20_000_000 // len(unit.encode())) + b"LAST"
    tracemalloc.start()
    try:
        text = shown(data)
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()
    start, gap, end = text.partition("\n[... ")
    assert gap and start.startswith("FIRST") and start.endswith(unit.strip())
    assert end.partition("left out ...]\n")[2].startswith(unit) and end.endswith("LAST\n")


def test_no_bytes_break_it_or_leave_a_control_character():
    pieces = [b"\x1b", b"[", b"]", b"\r", b"\n", b"\0", b"\xe4", b"9", b";", b"\x1b[", b"\x1b7"]
    pieces += [bytes([letter]) for letter in b"ABCDEFGHJKmsu\b\x07"]
    for seed in range(200):
        chance = random.Random(seed)
        text = shown(b"".join(chance.choices(pieces, k=80)), chance.randint(1, 9))
        assert not set(text.encode()) & set(range(32)) - {10}
