"""`foldchat serve` with no terminal, as a process of its own."""

import asyncio
import signal
import socket
from subprocess import DEVNULL, PIPE

import httpx
import pytest
from aiohttp import web

from foldchat.app.proxy.running import running
from tests.support.core import FOLDCHAT
from tests.support.wire import mock_upstream, streamed

KEY = "the-agents-own-credential-0123"
ASKED = {"model": "m\x1b[2J", "messages": [{"role": "user", "content": "Fix \x1b[2J\nthe parser"}]}
REPLY = {
    "choices": [{"message": {"role": "assistant", "content": "Done."}, "finish_reason": "stop"}],
    "usage": {"prompt_tokens": 1234, "completion_tokens": 2},
}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
async def test_it_prints_each_call_and_ends_cleanly_amid_a_stream(home, stop):
    async with mock_upstream() as mock, asyncio.timeout(120):
        mock.answers = [web.json_response(REPLY), streamed(b": thinking\n\n", asyncio.Event())]
        command = [*FOLDCHAT, "serve", "--upstream", mock.url, "--port", "0"]
        serve = await asyncio.create_subprocess_exec(
            *command, stdin=DEVNULL, stdout=PIPE, stderr=PIPE
        )
        try:
            greeting, [serving] = await serve.stderr.readline(), running()
            assert serving.url in greeting.decode()
            url, headers = f"{serving.url}/v1/chat/completions", {"authorization": f"Bearer {KEY}"}
            async with httpx.AsyncClient(headers=headers, timeout=None) as agent:
                assert (await agent.post(url, json=ASKED)).json() == REPLY
                line = await serve.stdout.readline()
                async with agent.stream("POST", url, json=ASKED) as reply:
                    serve.send_signal(stop)
                    with pytest.raises(httpx.TransportError):
                        await reply.aread()
            out, err = await serve.communicate()
        finally:
            if serve.returncode is None:
                serve.kill()
    assert b"1,234" in line and b"\x1b" not in line + out
    assert (serve.returncode, err, out.count(b"\n")) == (0, b"", 1)
    assert mock.seen[0].headers["authorization"] == f"Bearer {KEY}"
    assert not any(KEY.encode() in file.read_bytes() for file in home.rglob("*") if file.is_file())
    assert not list(home.glob("serving-*"))


def test_a_busy_port_and_a_bad_upstream_are_explained(cli):
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        port, upstream = one.getsockname()[1], f"http://127.0.0.1:{two.getsockname()[1]}"
        busy = cli("serve", "--upstream", upstream, "--port", port)
    assert busy.status == 1 and f"Port {port} is in use" in busy.err
    assert "--upstream takes one of openai" in cli("serve", "--upstream", "antropic").err
