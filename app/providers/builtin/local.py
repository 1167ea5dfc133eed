"""The built-in model, as the app sees it. worker.py runs it, and describes the lines between."""

import asyncio
import json
from asyncio.subprocess import Process
from collections.abc import AsyncGenerator
from contextlib import aclosing
from importlib.util import find_spec
from typing import Any

from .. import children
from ..catalog import LOCAL_MODELS, Target
from ..protocols.chat_completions import ChatCompletionsReader
from ..replies import FREE, Event, ModelInfo, ProviderError, Status
from ..transport.faults import fault

OFFERED = [name.removeprefix("local/") for name, _ in LOCAL_MODELS]

# A CPU takes minutes over a longer prompt. Both offered models hold at least this much.
_WINDOW = 8192


class Local:
    """Keeps one model loaded, and gives it one request at a time."""

    def __init__(self) -> None:
        self._process: Process | None = None
        self._model = ""
        self._loaded = False
        self._number = 0
        self._turn = asyncio.Lock()

    async def stream(self, target: Target, body: bytes) -> AsyncGenerator[Event, None]:
        reader = ChatCompletionsReader()
        async with self._turn, aclosing(self._exchange(target.model, body)) as lines:
            async for line in lines:
                if "failed" in line:
                    raise ProviderError(line["failed"])
                if "error" in line:
                    raise fault(target, 200, json.dumps(line), {})
                if "status" in line:
                    yield Status(line["status"])
                for event in reader.feed(line):
                    yield event
        yield reader.finish(target.provider_name)

    async def aclose(self) -> None:
        process, self._process, self._loaded = self._process, None, False
        if process:
            await children.stop(process)

    async def _exchange(self, model: str, body: bytes) -> AsyncGenerator[dict[str, Any], None]:
        process = await self._running(model)
        assert process.stdin and process.stdout
        self._number += 1
        process.stdin.write(b"[%d,%s]\n" % (self._number, body))
        try:
            async for line in process.stdout:
                number, value = json.loads(line)
                self._loaded = self._loaded or number > 0
                if value is None and number == self._number:
                    return
                if number in (0, self._number):  # the rest is left from a stopped reply
                    yield value
            self._loaded = False
            raise ProviderError(
                f"The process that runs {model} stopped, perhaps for lack of memory. "
                "Try again, or choose a smaller model."
            )
        finally:
            if self._loaded:
                process.stdin.write(b"[0,null]\n")
            else:  # this is what stops a download
                await self.aclose()

    async def _running(self, model: str) -> Process:
        if self._process and self._process.returncode is None and self._model == model:
            return self._process
        if not model:
            raise ProviderError(f"Name a built-in model, such as {LOCAL_MODELS[0][0]}")
        if not (find_spec("mistralrs") and find_spec("huggingface_hub")):
            raise ProviderError(
                "The built-in model needs foldchat's `local` extra. In the checkout, run "
                "pip install '.[local]', or choose a server with --base-url."
            )
        await self.aclose()
        self._process, self._model = await children.start_module("builtin.worker", model), model
        return self._process


async def describe(target: Target) -> ModelInfo:
    """Downloads nothing, so the window of a model that is not here yet may be unknown."""
    if target.model in OFFERED:
        return ModelInfo(_WINDOW, "built-in model", FREE)
    if printed := await children.module_output("builtin.weights", target.model):
        return ModelInfo(min(int(printed), _WINDOW), "built-in model", FREE)
    return ModelInfo(prices=FREE)
