import random
import subprocess
import sys
from itertools import permutations

import pytest
from rich.cells import cell_len

from foldchat.folding.tagging import PastTurn, find_rules, is_filler, tag, title
from tests.support.talk import Talk

CSV = (
    "Write a function that reads a CSV file into a list of dicts",
    "Use `csv.DictReader`:\n```python\ndef read_rows(path):\n    with open(path) as file:\n"
    "        return list(csv.DictReader(file))\n```\nEach row is keyed by the header.",
)
GIT = ("How do I undo my last git commit?", "Run `git reset --soft HEAD~1`; edits stay staged.")
# An opening, its reply, and follow-ups. No two topics of one language have anything in common.
ENGLISH = [
    (*CSV, ["add type hints", "can you make it skip blank lines?", "what about semicolons?",
            "write a test for it", "now add error handling", "How do I read the CSV lazily?"]),
    (*GIT, ["what if I already pushed?", "what does --soft do?", "and the last three?",
            "why not revert?", "is that safe?"]),
    ("What's the capital of Australia?", "Canberra.",
     ["how many people live there?", "and New Zealand?", "why not Sydney?", "tell me more"]),
    ("write a haiku about autumn", "Red leaves drift and fall\nover a quiet pond\nthe year exhales",
     ["make it sadder", "another one", "give me another", "translate it into French", "shorter"]),
    ("how do i center a div in css", "Give the parent `display: grid; place-items: center`.",
     ["with flexbox?", "only vertically", "does that work in Safari?", "show me an example"]),
    ("Explain the difference between TCP and UDP", "TCP is ordered and reliable. UDP is neither.",
     ["which is faster?", "which one do games use?", "can you explain in more detail?",
      "I don't understand", "give me an analogy"]),
    ("I need a Dockerfile for a Node app", "```\nFROM node:22\nCOPY . .\nRUN npm ci\n```",
     ["use alpine instead", "also expose port 3000", "the image is huge", "how do I run it?"]),
    ("Can you recommend a good pasta recipe for dinner?", "Try cacio e pepe: pecorino and pepper.",
     ["I don't have pecorino", "how long does it take?", "something vegan please"]),
    ("My postgres query is slow on a big orders table", "Add an index on the filtered column.",
     ["how do I create the index?", "it's still slow", "what are the downsides?"]),
    ("Implement binary search in Rust", "```rust\nfn find(xs: &[i32], x: i32) -> usize { 0 }\n```",
     ["what's the time complexity?", "write some unit tests", "now in Go", "make it generic"]),
]  # fmt: skip
CHINESE = [
    ("帮我写一个读取CSV文件的函数", "可以用 `csv.DictReader` 读取，每一行是一个字典。",
     ["加上类型注解", "能跳过空行吗", "如果分隔符是分号呢", "给它写个测试", "再加上错误处理"]),
    ("git 怎么撤销上一次提交？", "运行 `git reset --soft HEAD~1`，改动会留在暂存区。",
     ["如果已经推送了怎么办", "--soft 是什么意思", "为什么不用 revert", "这样安全吗"]),
    ("澳大利亚的首都是哪里？", "堪培拉。", ["那里有多少人口", "新西兰呢？", "详细说说"]),
    ("寫一首關於秋天的詩", "楓葉落滿山，秋水映長天。", ["再悲傷一點", "改成七言", "再來一首"]),
    ("解释一下TCP和UDP的区别", "TCP 可靠且有序，UDP 不保证送达。",
     ["哪个更快？", "举个例子", "没看懂"]),
    ("推荐几个周末爬山的地方", "香山和百望山都不错。",
     ["有没有近一点的", "怎么去？", "门票多少钱"]),
    ("用Rust实现二分查找", "```rust\nfn find() {}\n```", ["时间复杂度是多少", "写几个单元测试"]),
]  # fmt: skip
ONE = [PastTurn(1, *CSV)]
TWO = [PastTurn(1, *CSV), PastTurn(2, *GIT)]
TRACEBACK = (
    'Traceback (most recent call last):\n  File "shop.py", line 3, in <module>\n'
    "    charge(basket)\nKeyError: 'voucher'"
)


def play(turns):
    """Drive the tagger as the engine does, and give every tag with the task it led to."""
    past, tags, closed = [], [], False
    for text, reply in turns:
        found = tag(text, past, closed=closed)
        fresh = max((each.task for each in past), default=0) + 1
        task = past[-1].task if found.move == "stay" else found.task or fresh
        closed = found.closes and found.move == "stay"
        past.append(PastTurn(task, text, reply))
        tags.append(found)
    return [each.task for each in past], tags


@pytest.mark.parametrize("topics", [ENGLISH, CHINESE], ids=["en", "zh"])
def test_an_unrelated_request_opens_a_task_on_the_second_turn(topics):
    missed = {
        second[0]
        for first, second in permutations(topics, 2)
        if tag(second[0], [PastTurn(1, *first[:2])]).move != "new"
    }
    assert not missed


@pytest.mark.parametrize(("opening", "reply", "follow_ups"), ENGLISH + CHINESE)
def test_a_follow_up_stays(opening, reply, follow_ups):
    past = [PastTurn(1, opening, reply)]
    assert [text for text in follow_ups if tag(text, past).move != "stay"] == []


def test_a_short_question_about_what_was_said_opens_no_task():
    assert tag("what was the cause again?", [PastTurn(1, *GIT)]).move == "stay"


CSV_CASES = {
    "en": [
        ("The project uses Python 3.11 and poetry", "Noted: Python 3.11, managed with poetry."),
        CSV,
        ("It raises UnicodeDecodeError on files from Excel", 'Pass `encoding="utf-8-sig"`.'),
        ("works, thanks", "You're welcome!"),
        ("How do I add a dev dependency with poetry?", "Run `poetry add --group dev pytest`."),
        ("and how do I remove one?", "Run `poetry remove pytest`."),
        ("Should I commit the lock file?", "Yes, commit poetry.lock."),
        ("How do I make poetry keep the virtualenv in the project?", "Set virtualenvs.in-project."),
        ("back to that CSV, read it in chunks", ""),
    ],
    "zh": [
        ("项目使用 Python 3.11 和 poetry", "好的，Python 3.11，用 poetry 管理依赖。"),
        CHINESE[0][:2],
        ("读取中文文件时报 UnicodeDecodeError", '加上 `encoding="utf-8-sig"`。'),
        ("可以了，谢谢", "不客气！"),
        ("poetry 怎么添加开发依赖？", "运行 `poetry add --group dev pytest`。"),
        ("那怎么删除呢？", "运行 `poetry remove pytest`。"),
        ("lock 文件要提交吗？", "要提交 poetry.lock。"),
        ("怎么让 poetry 把虚拟环境放在项目里？", "设置 virtualenvs.in-project。"),
        ("回到刚才那个CSV，改成分块读取", ""),
    ],
    "zh-hant": [
        ("這個專案使用 Python 3.11 和 poetry", "好的。"),
        ("幫我寫一個讀取CSV檔案的函式", "可以用 `csv.DictReader`。"),
        ("中文會變成亂碼", '加上 `encoding="utf-8-sig"`。'),
        ("可以了，謝謝", "不客氣！"),
        ("poetry 怎麼新增開發依賴？", "執行 `poetry add --group dev pytest`。"),
        ("那怎麼刪除呢？", "執行 `poetry remove pytest`。"),
        ("lock 檔案要提交嗎？", "要。"),
        ("怎麼更新所有依賴？", "執行 `poetry update`。"),
        ("回到剛才那個CSV，改成分塊讀取", ""),
    ],
}


@pytest.mark.parametrize("joiner", [None, ". ", ", ", "\r\n"])
@pytest.mark.parametrize("language", CSV_CASES)
def test_the_csv_chat_has_one_rule_two_tasks_and_a_return(language, joiner):
    turns = rule, request, *rest = CSV_CASES[language]
    if joiner:
        turns = [(rule[0] + joiner + request[0], request[1]), *rest]
    tasks, tags = play(turns)
    assert tasks == [1] * (len(turns) - 5) + [2, 2, 2, 2, 1]
    assert [found.closes for found in tags].index(True) == len(turns) - 6
    assert [found.explicit for found in tags] == [False] * (len(turns) - 1) + [True]
    assert [found.text.rstrip(".") for text, _ in turns for found in find_rules(text)] == [rule[0]]


@pytest.mark.parametrize("thanks", [True, False])
@pytest.mark.parametrize("together", [True, False])
def test_the_csv_chat_with_replies_that_mention_poetry(thanks, together):
    advice = "\nInstall it with `poetry add chardet`, then use `poetry run python main.py`. " * 20
    rule, *rest = [(text, reply + advice) for text, reply in CSV_CASES["en"]]
    turns = [(f"{rule[0]}. {rest[0][0]}", rest[0][1]), *rest[1:]] if together else [rule, *rest]
    if not thanks:
        turns[-6:-4] = [(f"works, thanks. {turns[-5][0]}", turns[-5][1])]
    assert play(turns)[0] == [1] * (len(turns) - 5) + [2, 2, 2, 2, 1]


def test_greetings_are_no_topic_to_leave():
    assert play([("hi!", "Hello."), ("请用中文回答", "好的。"), CSV, GIT])[0] == [1, 1, 1, 2]


@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize(
    "text",
    ["go on", "继续", "繼續", "", "  \n", "?", TRACEBACK, f"```\n{TRACEBACK}\n```",
     "it still fails", "还是不行", "can you add type hints to it?", "Always use tabs.",
     "2026-01-02 10:00:01 ERROR payment gateway timed out\n2026-01-02 10:00:02 INFO retrying"],
)  # fmt: skip
def test_continuations_complaints_and_bare_logs_open_nothing(text, closed):
    found = tag(text, TWO, closed=closed, overlap_floor=1)
    assert (found.move, found.closes) == ("stay", False)


def test_after_a_close_even_a_related_request_opens_a_task():
    text = "Write a function that saves a list of dicts to a CSV file"
    assert tag(text, ONE).move == "stay"
    assert tag(text, ONE, closed=True).move == "new"
    assert tag("review this\n```\n" + "x = 1\n" * 50 + "```", ONE, closed=True).move == "new"


@pytest.mark.parametrize(
    ("text", "move", "closes", "failed"),
    [
        ("works, thanks", "stay", True, False),
        ("Thank you so much!", "stay", True, False),
        ("The encoding is fixed now, thanks", "stay", True, False),
        ("All six pass. Works, thanks!", "stay", True, False),
        ("All six pass, thanks", "stay", True, False),
        ("I ran the import on the big file. That fixed it, thank you", "stay", True, False),
        ("六个用例都跑了一遍。可以了，谢谢", "stay", True, False),
        ("make sure it works, thanks", "stay", False, False),
        ("問題解決了，謝謝", "stay", True, False),
        ("thanks! How do I center a div?", "new", True, False),
        ("谢谢。帮我写一首关于秋天的诗", "new", True, False),
        ("Works, thanks. Next: the approval dialog is too tall", "new", True, False),
        ("that works. Now lets get the site deployed", "new", True, False),
        ("Works, thanks. Next: make it faster", "stay", False, False),
        ("thanks, can you also make it skip blank rows?", "stay", False, False),
        ("add type hints, thanks", "stay", False, False),
        ("perfect, go on", "stay", False, False),
        ("works?", "stay", False, False),
        ("it works, but only on small files", "stay", False, False),
        ("thanks but it still fails", "stay", False, True),
        ("thanks, that didn’t work", "stay", False, True),
        ("谢谢，但还是报错", "stay", False, True),
        ("```\nthanks\nstill fails\n```", "stay", False, False),
    ],
)
def test_closing_words_and_failures(text, move, closes, failed):
    found = tag(text, ONE)
    assert (found.move, found.closes, found.failed) == (move, closes, failed)


def test_accepting_an_offer_closes_nothing():
    assert not tag("yes, thanks", [PastTurn(1, CSV[0], "Would you like tests too?")]).closes
    assert tag("yes, thanks", [PastTurn(1, CSV[0], "Did that fix it?")]).closes


THREE = [*TWO, PastTurn(3, *ENGLISH[4][:2])]


@pytest.mark.parametrize(
    ("text", "task"),
    [
        ("back to that CSV, read it in chunks", 1),
        ("OK, let's go BACK TO the git thing", 2),
        ("Going back to the DictReader: can it skip rows?", 1),
        ("about the CSV function you wrote earlier, make it lazy", 1),
        ("back to the first question", 1),
        ("back to the previous topic", 2),
        ("back to t1", 1),
        ("回到刚才的话题", 2),
        ("回到剛才的 git 問題", 2),
        ("继续之前的CSV", 1),
    ],
)
def test_a_back_reference_finds_its_task(text, task):
    found = tag(text, THREE)
    assert (found.move, found.task, found.explicit) == ("return", task, True)
    assert found.reason.startswith("you said")


@pytest.mark.parametrize(
    "text",
    ["convert the table back to CSV", "go back to the previous version", "back to the div",
     "go back to using git", "back to the kubernetes cluster", "back to t9",
     "```\n# back to the CSV\n```", "回到CSV页面后按钮不见了"],
)  # fmt: skip
def test_other_uses_of_back_restore_nothing(text):
    assert not tag(text, THREE).explicit


def test_a_back_reference_reaches_renamed_and_closed_tasks():
    assert tag("back to the invoice export", [PastTurn(9, *GIT)], {4: "Invoice export"}).task == 4
    assert tag("back to the CSV", ONE, closed=True).explicit


def test_naming_an_earlier_subject_returns_without_a_restore():
    found = tag("The CSV function should skip rows that have no header", THREE)
    assert (found.move, found.task, found.explicit) == ("return", 1, False)


@pytest.mark.parametrize(
    ("text", "move"),
    [
        ("before that, how do I install Python?", "subtask"),
        ("Side question: what is a BOM?", "subtask"),
        ("在这之前，先帮我装一下环境", "subtask"),
        ("strip the BOM before that", "stay"),
        ("New topic: CSV files in Excel", "new"),
        ("换个话题，CSV 是谁发明的", "new"),
    ],
)
def test_announcements(text, move):
    assert tag(text, ONE).move == move


def test_the_overlap_floor_shifts_the_decision():
    assert tag(GIT[0], ONE).move == "new"
    assert tag(GIT[0], ONE, overlap_floor=0).move == "stay"
    related = "Write a function that saves a list of dicts to a CSV file"
    assert tag(related, ONE, overlap_floor=0.9).move == "new"


def test_words_are_found_on_either_side_of_a_huge_attachment():
    attached = "```text\n" + "thanks, back to the div\n" * 80_000 + "```"
    for text in (f"back to the CSV\n{attached}", f"{attached}\nback to the CSV"):
        assert tag(text, THREE).task == 1


@pytest.mark.parametrize(
    ("text", "move"),
    [
        (GIT[0], "new"),
        ("New topic: CSV files in Excel", "new"),
        ("side question: what is a BOM?", "subtask"),
        ("the login page needs a dark theme and a bigger logo on phones", "stay"),
        ("How do I read the CSV lazily?", "stay"),
    ],
)
def test_only_if_sure_a_message_stays_unless_it_plainly_leaves(text, move):
    assert tag(text, ONE, only_if_sure=True).move == move


def test_only_if_sure_a_return_has_to_be_said():
    alike = "The CSV function should skip rows that have no header"
    assert tag(alike, THREE, only_if_sure=True).move == "stay"
    assert tag("back to the CSV", THREE, only_if_sure=True).task == 1


ASIDE = [*ONE, PastTurn(2, "Side question: what is a BOM?", "A byte order mark, U+FEFF.")]


@pytest.mark.parametrize(
    ("text", "move", "task"),
    [
        ("why does it exist?", "stay", None),
        ("does UTF-16 need a BOM?", "stay", None),
        ("thanks", "stay", None),
        ("ok, continue", "return", 1),
        ("继续", "return", 1),
        ("add type hints", "return", 1),
        ("make read_rows skip blank rows", "return", 1),
        ("thanks. Can the CSV reader skip the header too?", "return", 1),
        (GIT[0], "new", None),
    ],
)
def test_a_side_question_keeps_only_what_is_about_it(text, move, task):
    found = tag(text, ASIDE, aside_from=1)
    assert (found.move, found.task, found.explicit) == (move, task, False)


def test_the_work_after_a_side_question_is_filed_apart_from_it():
    talk, tasks = Talk(), []
    for turn in [CSV, (ASIDE[1].user, ASIDE[1].reply), ("add type hints", "Added."), GIT]:
        talk.say(*turn)
        tasks.append(talk.chat.tasks.current)
    assert tasks == [1, 2, 1, 3]


def test_a_side_question_that_was_not_announced_ends_too():
    turns = [CSV, ENGLISH[2][:2], ("make read_rows skip blank rows", ""), ("add type hints", "")]
    assert play(turns)[0] == [1, 2, 1, 1]


def test_a_long_detour_is_a_task_like_any_other():
    past = [*ASIDE, *[PastTurn(2, "tell me more", "More on the BOM.")] * 3]
    assert tag("go on", past, aside_from=1).move == "stay"


def test_fillers():
    fillers = ["ok", "OK.", "go on", "works, thanks", "继续", "好的，謝謝！", "yes please", "👍"]
    others = [
        "no",
        "2",
        "ok, use tabs",
        "not good",
        "不好",
        "still fails",
        "right?",
        "👎",
        "Go 1.22",
    ]
    assert [text for text in fillers + others if is_filler(text)] == fillers


def test_any_text_gives_a_legal_answer():
    rng = random.Random(1)
    pieces = [*"\n\r\t ,.?`\0\x1b回到好ﷺİ😀\ud800", "```", "back to ", "thanks", "csv", "t2", "ok "]
    texts = ["".join(rng.choices(pieces, k=rng.randrange(60))) for _ in range(300)]
    for text in texts + [piece * (2_000_000 // len(piece)) for piece in pieces]:
        found = tag(text, [*TWO, PastTurn(3, text, text)])
        assert found.task in ((1, 2) if found.move == "return" else (None,))
        assert found.reason
        assert cell_len(title(text)) <= 40
        assert title(text).isprintable()
        assert all(rule.text in text for rule in find_rules(text))


def test_importing_reads_no_data():
    code = "import sys, foldchat.folding.tagging.tagger; sys.exit('tomllib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
