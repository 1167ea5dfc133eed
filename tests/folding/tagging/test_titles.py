import pytest

from foldchat.folding.tagging import is_stand_in, title
from tests.support.talk import Talk

TRACEBACK = (
    'Traceback (most recent call last):\n  File "shop.py", line 3, in <module>\n'
    "    charge(basket)\nKeyError: 'voucher'"
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ok so can you please read a CSV file?", "Read a CSV file"),
        ("The project uses Python 3.11 and poetry. Write a CSV reader", "Write a CSV reader"),
        ("Thanks! How do I center a div?", "Center a div"),
        ("read_rows crashes on empty files", "read_rows crashes on empty files"),
        ("I'd like to add a dark theme, because the white one hurts my eyes", "Add a dark theme"),
        ("你好，請幫我寫一個讀取CSV的函式，謝謝", "寫一個讀取CSV的函式"),
        (f"```\n{TRACEBACK}\n```", "KeyError: 'voucher'"),
        ("\ufeffhello\r\n", "Hello"),
        (" \n", ""),
    ],
)
def test_titles(text, expected):
    assert title(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<user_query>\nAdd a dark theme\n</user_query>", "Add a dark theme"),
        ("<info>\nOS: mac\n</info>\n<user_query>Fix the menu</user_query>", "Fix the menu"),
        ("<environment_context>\ncwd is /app\n</environment_context>\nAdd a menu", "Add a menu"),
        (f"the checkout does not load\n{TRACEBACK}", "The checkout does not load"),
        (f"{TRACEBACK}\nfix the voucher lookup", "Fix the voucher lookup"),
        ("When I reload, the cart is empty", "The cart is empty"),
        ("when I save the settings page the saved models disappear", "The saved models disappear"),
        ("In the admin page, add a search box", "Add a search box"),
        ("Add a sidebar that will let us pick between the saved reports", "Add a sidebar"),
        ("Add a couple of metrics to the players table", "Add metrics to players table"),
        ("@src/ui/menu.py 修改菜单的颜色", "修改菜单的颜色"),
        ("点击保存按钮时，列表没有刷新", "列表没有刷新"),
    ],
)
def test_a_title_is_a_whole_phrase_of_the_users_own(text, expected):
    assert title(text) == expected
    assert not is_stand_in(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<environment_context>\n<cwd>/app</cwd>\n</environment_context>", "Pasted text"),
        ("<user_query>", "Pasted text"),
        ("https://example.com/docs/page?id=3", "Pasted link"),
        ("src/app/dashboard/page.tsx", "Pasted path"),
        ("C:\\work\\shop\\main.py", "Pasted path"),
        ("    at render (src/app.js:10:5)", "Pasted text"),
        ("TypeError: Cannot read properties of undefined (reading 'map')", "Pasted TypeError"),
        ("npm ERR! build failed\nA complete log can be found below", "Pasted error"),
        ("```\nx = 1\n```", "Pasted text"),
        ("when I click on the", "“when I click on the”"),
        ("look around", "“look around”"),
        ("have a look at it, we will work on that here", "“have a look at it, we will work on…”"),
        ("ok", "“ok”"),
        ("?", "Untitled"),
    ],
)
def test_a_message_with_nothing_usable_gets_a_stand_in(text, expected):
    assert title(text) == expected
    assert is_stand_in(expected)


def test_a_stand_in_gives_way_to_the_next_usable_message():
    talk, titles = Talk(), []
    for text in ["https://example.com/a", "ok", "make it load faster", "also cache it"]:
        talk.say(text)
        titles.append(talk.chat.tasks[1].title)
    assert titles == ["Pasted link", "Pasted link", "Make it load faster", "Make it load faster"]
