import pytest

from foldchat.widgets.transcript.wrapping import Line, cells, shorten

STEP = "read src/shop/billing/invoice.py · 12 lines"


def cut(text, width):
    return Line(shorten(((text, "soft path"),), width)).text


@pytest.mark.parametrize(
    ("text", "width", "shown"),
    [
        (STEP, 43, STEP),
        (STEP, 36, "read …/billing/invoice.py · 12 lines"),
        ("search one|two|three|four in app/invoice.py", 28, "search one|two|th…invoice.py"),
        (STEP, 20, "read …/invoice.py ·…"),
        (STEP, 12, "…invoice.py…"),
        ("read invoice.py · 12 lines", 12, "…invoice.py…"),
        (r"C:\work\shop\Makefile", 12, r"…\Makefile"),
        ("edit a/my notes/old work/b.py", 16, "edit …/b.py"),
        ("run the tests again", 10, "run the t…"),
    ],
)
def test_folders_go_first(text, width, shown):
    assert cut(text, width) == shown


@pytest.mark.parametrize("text", [STEP, "/invoice.py", "edit 文档/读取/invoice.py:10-40 · +1"])
def test_the_name_stays_wherever_it_fits(text):
    for width in range(1, 50):
        assert cells(shown := cut(text, width)) <= width
        assert width < 11 or "invoice.py" in shown
