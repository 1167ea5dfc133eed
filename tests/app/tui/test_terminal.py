"""The real process, in a pseudo-terminal."""

import os
import re
import select
import signal
import subprocess
import time

import pytest

from tests.support.core import FOLDCHAT, said
from tests.support.screen import running
from tests.support.server import delta, reply, sse, stall
from tests.support.terminal import PATIENCE, Terminal

RAW_MODE = "\x1b[?2004h"


def test_keys_typed_during_the_start_arrive_and_a_reply_cannot_drive_the_terminal(ready):
    ready.queue(reply("\x1b]0;owned\x07 \x1b[2J Finale"))
    with Terminal(FOLDCHAT) as terminal:
        terminal.expect(RAW_MODE)
        terminal.expect("Finale", terminal.type("early words\r"))
        terminal.type("\x11")
        assert terminal.wait() == 0
    assert ready.requests[0].json["messages"][-1]["content"] == "early words"
    assert b"\x1b]0;owned" not in terminal.output and b"Traceback" not in terminal.output


def test_no_color_leaves_only_greys(folded):
    environment = {"NO_COLOR": "1", "COLORTERM": "truecolor"}
    with Terminal([*FOLDCHAT, "--continue"], env=environment) as terminal:
        terminal.expect("┊")
    colours = re.findall(rb"[34]8;2;(\d+);(\d+);(\d+)", terminal.output)
    assert colours and all(red == green == blue for red, green, blue in colours)


def test_text_that_an_input_method_commits_at_once_is_sent_exactly(ready):
    text = "读取这个文件，\u3000ありがとう 👩\u200d💻 می\u200cروم é\u00a0? \U0001fae8"
    with Terminal(FOLDCHAT) as terminal:
        terminal.expect(RAW_MODE)
        ready.queue(reply("Finale"))
        terminal.expect("Finale", terminal.type(f"{text}\r"))
    assert ready.requests[0].json["messages"][-1]["content"] == text


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
async def test_a_signal_restores_the_terminal_and_keeps_the_reply_and_the_draft(ready, number):
    ready.queue(stall("Halfway"))
    with Terminal([*FOLDCHAT, "--chat", "work"]) as terminal:
        terminal.expect(RAW_MODE)
        terminal.expect("Halfway", terminal.type("first\r"))
        terminal.expect("Ж", terminal.type("unsent Ж"))
        before = len(terminal.output)
        terminal.process.send_signal(number)
        assert terminal.wait() == 128 + number
    for mode in (b"1049", b"1000", b"1003", b"2004"):  # the screen, the mouse and pastes
        assert b"\x1b[?%sl" % mode in terminal.output[before:]
    async with running() as ui:
        assert said(ui.chat) == [("first", ""), ("Halfway", "stopped")]
        assert ui.main.composer.text == "unsent Ж"


def endless(handler):
    handler.begin()
    while True:  # until the app hangs up
        handler.write(sse(delta(content="Halfway ")))
        time.sleep(0.02)


@pytest.mark.parametrize("is_told", [True, False], ids=["SIGHUP", "no signal"])
async def test_the_app_ends_and_keeps_the_reply_when_its_terminal_has_closed(ready, is_told):
    ready.queue(endless)
    near, far = os.openpty()
    command, seen = [*FOLDCHAT, "--chat", "work"], b""
    process = subprocess.Popen(command, stdin=far, stdout=far, stderr=far, start_new_session=True)
    os.close(far)
    try:
        for wanted, keys in ((RAW_MODE, "first\r"), ("Halfway", "unsent Ж"), ("Ж", "")):
            while wanted.encode() not in seen:
                assert select.select([near], [], [], PATIENCE)[0]
                seen += os.read(near, 1 << 16)
            os.write(near, keys.encode())
        os.close(near)  # the reply goes on being drawn, to nowhere
        if is_told:
            process.send_signal(signal.SIGHUP)
        assert process.wait(PATIENCE) == 128 + signal.SIGHUP
    finally:
        process.kill()
        process.wait()
    async with running() as ui:
        assert ui.chat.messages[-1].cut == "stopped" and ui.main.composer.text == "unsent Ж"
