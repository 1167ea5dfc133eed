"""Runs the built-in model: `python -m foldchat.app.providers.builtin.worker MODEL`.

Both ways, a line is the JSON array `[request number, value]`. In come request bodies, or null to
stop a reply. Out go OpenAI chunks, `{"status": ...}`, `{"error": ...}` for a refused request, and
`{"failed": ...}` if the model cannot be loaded. Null ends a reply. Lines about loading have the
number 0.
"""

import ctypes
import json
import os
import queue
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Any

from ..replies import ProviderError
from . import weights

_SAMPLING = ("temperature", "top_p", "top_k", "min_p", "presence_penalty", "frequency_penalty")
_PR_SET_PDEATHSIG = 1


class Worker:
    def __init__(self) -> None:
        # The engine logs to stdout, so the pipe moves to a descriptor that only `_send` knows.
        self._pipe = os.fdopen(os.dup(1), "wb", buffering=0)
        os.dup2(2, 1)
        self._requests: queue.SimpleQueue[tuple[int, Any]] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def run(self, model: str) -> None:
        try:
            runner = self._load(model)
        except ProviderError as error:
            self._send(0, {"failed": str(error)})
            return
        while True:
            number, body = self._requests.get()
            if body:
                self._answer(runner, number, body)

    def _load(self, model: str) -> Any:
        folder = weights.find(model) or weights.download(model, self._report)
        self._report(f"Loading {model}")
        os.environ["HF_HUB_OFFLINE"] = "1"
        try:
            from mistralrs import Runner, Which

            which: Any = Which.Plain(model_id=str(folder))
            return Runner(which, max_seqs=1, in_situ_quant="Q8_0", token_source="none")
        except (ImportError, ValueError, RuntimeError) as error:
            cause = str(error).strip().partition("\n")[0][:400].rstrip(".")
            raise ProviderError(f"Cannot load {model}: {cause}. Choose another model.") from None

    def _answer(self, runner: Any, number: int, body: dict[str, Any]) -> None:
        self._send(number, {"status": "Reading the prompt"})
        try:
            for chunk in _chunks(runner, body):
                if not self._requests.empty():  # any new line means that this reply is unwanted
                    return
                self._send(number, chunk)
        except (ValueError, TypeError, RuntimeError) as error:
            self._send(number, {"error": str(error)[:2000]})
        else:
            self._send(number, None)

    def _listen(self) -> None:
        for line in sys.stdin.buffer:
            self._requests.put(json.loads(line))
        os._exit(0)  # the parent is gone

    def _report(self, text: str) -> None:
        self._send(0, {"status": text})

    def _send(self, number: int, value: Any) -> None:
        self._pipe.write(json.dumps([number, value]).encode() + b"\n")


def _chunks(runner: Any, body: dict[str, Any]) -> Iterator[dict[str, Any]]:
    from mistralrs import ChatCompletionRequest

    options = {name: body[name] for name in ("messages", "max_tokens", *_SAMPLING) if name in body}
    request = ChatCompletionRequest(model="default", stream=True, **options)
    for chunk in runner.send_chat_completion_request(request):
        choice = chunk.choices[0]
        delta = {"content": choice.delta.content, "reasoning": choice.delta.reasoning_content}
        yield {
            "choices": [{"delta": delta, "finish_reason": choice.finish_reason}],
            "usage": chunk.usage and _usage(chunk.usage),
        }


def _usage(usage: Any) -> dict[str, Any]:
    cached = usage.prompt_tokens_details.cached_tokens if usage.prompt_tokens_details else 0
    return {
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.completion_tokens,
        "prompt_tokens_details": {"cached_tokens": cached},
    }


if __name__ == "__main__":
    if sys.platform == "linux":  # loading holds the GIL, so `_listen` would notice too late
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    Worker().run(sys.argv[1])
