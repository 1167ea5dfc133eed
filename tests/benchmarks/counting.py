"""Sets estimates against a real llama.cpp server: python -m tests.benchmarks.counting URL

The chats run one after another on one store, so each starts with the calibration that the one
before left. Each chat is folded before its last three turns. Then each first turn is sent from a
new store, which knows nothing of the model. Start the server afresh for each run, or it will serve
these prompts from the last run's cache.
"""

import argparse
import asyncio
import inspect
import os
import shlex
import statistics
import tempfile
from contextlib import asynccontextmanager
from pathlib import Path
from pydoc_data.topics import topics

from foldchat.app.session.services import Flags, Services
from foldchat.app.session.session import Session
from foldchat.app.turn.drafting import literal
from foldchat.app.turn.listener import Listener
from foldchat.app.turn.pipeline import Turn
from foldchat.folding.planning import manual

TURNS, FOLD_AT, SETTLED_AT, REPLY, TOLERANCE = 9, 7, 4, 48, 0.05
CONFIG = "max_output = {}\n[providers.llamacpp]\nbase_url = '{}'\nextra_body.temperature = 0\n"

CHINESE = [
    "我在写一个导入订单的脚本，文件有两百万行，一次读进内存就会崩溃。有没有办法分批读取，同时显示进度？",
    "分批以后速度还是很慢，我怀疑是每一行都单独写数据库造成的。请告诉我怎样改成批量写入，以及每批多大比较合适。",
    "有些行的日期是空的，还有些金额带着千位分隔符。这些脏数据应该直接跳过，还是记录下来以后人工处理？",
    "如果导入到一半断电了，重新运行会产生重复的订单。我希望脚本可以安全地重复执行，应该怎么设计唯一键？",
    "同事说可以用多进程加速，但是数据库只允许一个写入者。这种情况下多进程还有意义吗？请说明理由。",
    "请把上面讨论的内容整理成一份简短的检查清单，方便我明天照着修改代码，并且标出最容易出错的地方。",
    "换个问题：线上服务的日志每天增长十几个吉字节，磁盘经常被写满。怎样配置日志轮转，才不会丢失正在写入的内容？",
    "旧日志需要保留三十天，压缩以后上传到对象存储。上传失败的时候应该重试几次，间隔多久比较合理？",
    "最后，我想在磁盘使用率超过百分之八十的时候收到提醒，但是不希望半夜被同一条告警反复吵醒。",
]


def english():
    paragraphs = [" ".join(p.split()) for p in topics["execmodel"].split("\n\n")]
    return [f"Explain this simply: {p}" for p in paragraphs if 200 < len(p) < 700]


def code():
    functions = inspect.getmembers(shlex, inspect.isfunction)
    functions += inspect.getmembers(tempfile, inspect.isfunction)
    sources = (inspect.getsource(function) for _, function in functions)
    return [f"Review this:\n```python\n{s}```" for s in sources if 250 < len(s) < 1_200]


async def chat(services, texts):
    session = Session(services, services.chats.open())
    for number, text in enumerate(texts[:TURNS], 1):
        if number == FOLD_AT:
            for task in list(session.chat.tasks):
                session.do(manual.close(session.chat, f"t{task}", session.setup))
            session.do(manual.new_task(session.chat))
        await Turn(session, Listener()).run(literal(services, text))
    return [call for call in session.chat.calls if call.purpose == "reply"]


def report(name, calls):
    print(f"{name}\n  turn  estimate  reported   error  cached: predicted  reported")
    errors = [call.estimate / call.input - 1 for call in calls]
    for number, (call, error) in enumerate(zip(calls, errors, strict=True), 1):
        print(
            f"  {number:4}{call.estimate:10}{call.input:10}{error:8.1%}"
            f"{call.expected_cached:19}{call.cached:10}{'  folded' * (number == FOLD_AT)}"
        )
    settled = [abs(error) for error in errors[SETTLED_AT - 1 :]]
    gaps = [abs(call.expected_cached - call.cached) for call in calls[SETTLED_AT - 1 :]]
    print(
        f"  after three replies: median error {statistics.median(settled):.1%}, "
        f"worst {max(settled):.1%}; cached tokens off by a median of "
        f"{statistics.median(gaps):.0f}, at most {max(gaps)}"
    )
    # A reply that is tokenized anew may differ from the tokens that were generated, and miss.
    return max(settled) <= TOLERANCE and max(gaps) <= REPLY + 16


@asynccontextmanager
async def new_store(url):
    with tempfile.TemporaryDirectory() as home:
        os.environ["FOLDCHAT_HOME"] = home
        Path(home, "config.toml").write_text(CONFIG.format(REPLY, url))
        services = Services.open(Flags(model="llamacpp"))
        try:
            yield services
        finally:
            await services.aclose()


async def measure(url):
    chats = {"English": english(), "Chinese": CHINESE, "code": code()}
    async with new_store(url) as services:
        passed = [report(name, await chat(services, texts)) for name, texts in chats.items()]
    for name, texts in chats.items():
        async with new_store(url) as services:
            [call] = await chat(services, texts[:1])
        print(f"{name}, the very first estimate: {call.estimate / call.input - 1:.1%}")
    return all(passed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", help="such as http://127.0.0.1:8080/v1")
    if not asyncio.run(measure(parser.parse_args().url)):
        raise SystemExit("An estimate is off by over 5%, or the cache by more than a reply.")


if __name__ == "__main__":
    main()
