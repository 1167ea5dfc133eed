import pytest

from foldchat.widgets.transcript.highlighting import colour


@pytest.mark.parametrize(
    ("diff", "changed"),
    [
        ("-total = price * count\n+total = price * amount", ["count", "amount"]),
        ("-run(a)\n+run(a, b)", ["", ", b"]),
        ("-x = 1 \n+x = 1", [" ", ""]),
        ("-a = 1\n-b = 2\n+a = 3\n+b = 4", ["1", "2", "3", "4"]),
        ("-import os\n+return value", ["", ""]),
        ("-a = 1\n+a = 2\n+b = 3", ["", "", ""]),
        ("--- a.py\n+++ b.py", ["", ""]),
    ],
)
def test_what_changed_within_a_line_stands_out(diff, changed):
    lines = colour(diff, "diff")
    assert [line.text for line in lines] == diff.split("\n")
    marked = ["".join(text for text, role in line.spans if "changed" in role) for line in lines]
    assert marked == changed
