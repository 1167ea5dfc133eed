"""Made-up agents that call the real proxy, and a made-up provider that answers them."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count

import httpx
from aiohttp import web

MODEL = "claude-sonnet-4-5"
PROJECT = "<system-reminder>\nCLAUDE.md\n" + "Run the tests before you finish.\n" * 150
PROJECT += "</system-reminder>"
TOOLS = [{"name": name, "input_schema": {"type": "object"}} for name in ("Read", "Edit", "Bash")]
IDS = count(1)


@asynccontextmanager
async def provider() -> AsyncIterator[str]:
    """It answers with the reply that the agent's script has next."""

    async def answer(request: web.Request) -> web.Response:
        content = json.loads(request.headers["x-reply"])
        return web.json_response({"type": "message", "content": content, "stop_reason": "end_turn"})

    app = web.Application(client_max_size=2**24)
    app.router.add_post("/v1/messages", answer)
    await (runner := web.AppRunner(app)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


def text(words: str) -> dict:
    return {"type": "text", "text": words}


def source(path: str, functions: int) -> str:
    name = path.rpartition("/")[2].removesuffix(".py")
    return "\n".join(
        f"def {name}_{n}(rows, limit={n}):\n    return [row for row in rows if row.size < limit]\n"
        for n in range(functions)
    )


class Agent:
    def __init__(self, url: str, name: str, session: str, subagent: str = "") -> None:
        self.url, self.history = url, list[dict]()
        header = "x-claude-code-session-id" if name == "claude" else "x-opencode-session-id"
        self.headers = {"user-agent": f"{name}/1.0", header: session}
        self.headers |= {"x-claude-code-agent-id": subagent} if subagent else {}

    def ask(self, words: str) -> None:
        content = [text(words)] if self.history else [text(PROJECT), text(words)]
        self.history.append({"role": "user", "content": content})

    async def say(self, *content: dict) -> None:
        body = {"model": MODEL, "max_tokens": 8000, "tools": TOOLS, "messages": self.history}
        body["system"] = "You are a coding agent. " * 400
        headers = self.headers | {"x-reply": json.dumps(content)}
        async with httpx.AsyncClient(trust_env=False, verify=False, timeout=None) as client:
            await client.post(f"{self.url}/v1/messages", json=body, headers=headers)
        self.history.append({"role": "assistant", "content": list(content)})

    async def use(self, tool: str, result: str, said: str = "", **given: str) -> None:
        id = f"toolu_{next(IDS)}"
        call = {"type": "tool_use", "id": id, "name": tool, "input": given}
        await self.say(*([text(said)] if said else []), call)
        answer = {"type": "tool_result", "tool_use_id": id, "content": result}
        self.history.append({"role": "user", "content": [answer]})

    async def begin(self, request: str, *paths: str) -> None:
        self.ask(request)
        for path in paths:
            await self.use("Read", source(path, 70 + 9 * len(path)), file_path=path)

    async def work(self, request: str, outcome: str, *paths: str) -> None:
        await self.begin(request, *paths)
        change = {"old_string": "row.size < limit", "new_string": "row.size <= limit"}
        await self.use("Edit", "Updated.", file_path=paths[0], **change)
        await self.use("Bash", "42 passed in 0.8s", command="pytest -q")
        await self.say(text(outcome))


async def working_day(url: str) -> Agent:
    """Answers with the agent that is about to call."""
    other = Agent(url, "opencode", "docs")
    await other.work("Document the export formats", "Both are in the manual.", "docs/export.py")
    main = Agent(url, "claude", "shop")
    await main.work(
        "Fix the CSV import for quoted commas",
        "Quoted commas now stay in their field. All 42 tests pass.",
        *("shop/importer.py", "shop/dialects.py", "tests/test_importer.py"),
    )
    await main.work(
        "Thanks. Next, add paging to the orders API",
        "`GET /orders` takes `page` and `per_page`, with 50 orders by default.",
        *("shop/orders.py", "shop/routes.py", "tests/test_orders.py"),
    )
    await main.work(
        "Good. Now cache the exchange rates",
        "Rates are cached for an hour, and a failed refresh keeps the last ones.",
        *("shop/rates.py", "shop/settings.py"),
    )
    await main.work(
        "New task: retry the payment webhook",
        "A failed webhook is tried five times, with longer pauses between them.",
        *("shop/webhooks.py", "shop/queue.py", "shop/payments.py", "tests/test_webhooks.py"),
    )
    await main.work(
        "Great. Next, speed up the product search",
        "The search uses the new index, and no longer loads every product.",
        *("shop/search.py", "shop/products.py", "tests/test_search.py"),
    )
    helper = Agent(url, "claude", "shop", "search")
    await helper.work("Find where totals are rounded", "In two places.", "shop/money.py")
    await main.begin("New task: invoice totals are a cent off", "shop/invoice.py")
    said = "Each line is rounded before the sum. I will round once, at the end."
    change = {"old_string": "sum(round(x, 2) for x in lines)", "new_string": "round(sum(lines), 2)"}
    await main.use("Edit", "Updated.", said, file_path="shop/invoice.py", **change)
    await main.use("Bash", "9 passed in 0.2s", command="pytest -q tests/test_invoice.py")
    return main
