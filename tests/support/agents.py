"""Made-up histories in the shapes that coding agents send, and what each protocol demands."""

import json
import random

MARKER = {"cache_control": {"type": "ephemeral"}}
REMINDER = "<system-reminder>\nCLAUDE.md: indent with tabs.\n</system-reminder>"
AGENTS_MD = "# AGENTS.md instructions for /app\n\nIndent with tabs."
PIXELS = "iVBORw0KGgo" * 300


def text(words, kind="text", **fields):
    return {"type": kind, "text": words, **fields}


def requests(protocol, seed, calls=16):
    """The history at each of an agent's requests."""
    agent = AGENTS[protocol](random.Random(seed))
    for number in range(calls):
        if not number or agent.maybe(0.3):
            if number and agent.maybe(0.8):
                agent.answer(f"Module {number} is done.")
            agent.ask(f"Now repair the function parse_{number} in module_{number}.py")
        else:
            agent.step([agent.work(f"c{number}_{n}") for n in range(agent.rng.randint(1, 3))])
        yield agent.sent()


class Agent:
    def __init__(self, rng):
        self.rng, self.items = rng, []

    def maybe(self, chance=0.5):
        return self.rng.random() < chance

    def work(self, id):
        """A call's id, tool, arguments and result."""
        path = f"module_{self.rng.randrange(4)}.py"
        rows = self.rng.choice([0, 3, 30, 60, 60, 500])
        code = "\n".join(f"value_{id} = compute({n})" for n in range(rows))
        if self.maybe(0.3):
            return id, "write", {"path": path, "content": code}, "Written."
        return id, "read", {"path": path}, code

    def sent(self):
        return list(self.items)


class ChatCompletions(Agent):
    def ask(self, words):
        if not self.items or self.maybe(0.3):
            role = self.rng.choice(["system", "developer"])
            self.items.append({"role": role, "content": f"Instruction {len(self.items)}."})
        image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PIXELS}"}}
        content = self.rng.choice([words, f"{REMINDER}\n{words}", [text(words), image]])
        self.items.append({"role": "user", "content": content, "name": "me"})

    def answer(self, words):
        said = self.rng.choice([{"content": words}, {"content": None, "refusal": words}])
        self.items.append({"role": "assistant", **said, "tool_calls": None})

    def step(self, work):
        calls = [
            {"id": id, "type": "custom", "custom": {"name": name, "input": str(given)}}
            if self.maybe(0.2)
            else {"id": id, "function": {"name": name, "arguments": json.dumps(given)}, "x": 1}
            for id, name, given, _ in work
        ]
        said = {"content": self.rng.choice([None, "", "Looking."]), "reasoning_content": "Hmm"}
        self.items.append({"role": "assistant", **said, "tool_calls": calls})
        for id, _, _, result in self.rng.sample(work, len(work)):
            content = self.rng.choice([result, [text(result)]])
            self.items.append({"role": "tool", "tool_call_id": id, "content": content})


class Messages(Agent):
    IMAGE = {"type": "image", "source": {"type": "base64", "data": PIXELS}}

    def ask(self, words):
        content = self.rng.choice(
            [[text(words)], [text(f"{words}\n{REMINDER}")], [self.IMAGE, text(words)]]
        )
        if not self.items:
            content = [text(REMINDER), self.IMAGE, text(words)]
        elif self.items[-1]["role"] == "user":
            content = self.items.pop()["content"] + content
        elif self.items[-1]["role"] == "system":
            self.answer("Understood.")
        self.items.append({"role": "user", "content": content})
        if self.maybe(0.3):
            settings = {"content": [], "output_config": {"effort": "low"}}
            said = self.rng.choice([settings, {"content": f"Instruction {len(self.items)}."}])
            self.items.append({"role": "system", **said})

    def answer(self, words):
        search = [
            {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}},
            {"type": "web_search_tool_result", "tool_use_id": "s", "content": []},
        ]
        content = self.rng.choice([words, search, [*search, text(words, citations=[])]])
        self.items.append({"role": "assistant", "content": content})

    def step(self, work):
        thinking = {"type": "thinking", "thinking": "Hmm", "signature": work[0][0]}
        calls = [{"type": "tool_use", "id": w[0], "name": w[1], "input": w[2]} for w in work]
        said = [text("Looking.")] * self.maybe()
        self.items.append({"role": "assistant", "content": [thinking, *said, *calls]})
        results = [
            {"type": "tool_result", "tool_use_id": id, "is_error": self.maybe(0.1)}
            | {"content": [text(result or "."), self.IMAGE] if self.maybe(0.2) else result}
            for id, _, _, result in work
        ]
        self.items.append({"role": "user", "content": results + [text(REMINDER)] * self.maybe(0.3)})

    def sent(self):
        """The marker moves to the end of the last message."""
        at = max(n for n, item in enumerate(self.items) if item["role"] == "user")
        *blocks, last = self.items[at]["content"]
        marked = self.items[at] | {"content": [*blocks, last | MARKER]}
        return [*self.items[:at], marked, *self.items[at + 1 :]]


class Responses(Agent):
    def say(self, role, words, *more):
        kind = "output_text" if role == "assistant" else "input_text"
        self.items.append({"type": "message", "role": role, "content": [text(words, kind), *more]})

    def ask(self, words):
        if not self.items:
            self.items.append({"type": "additional_tools", "role": "developer", "tools": [{}]})
            self.say("developer", "Ask before you delete.")
            self.say("user", AGENTS_MD, text("<environment_context>/app</environment_context>"))
        elif self.maybe(0.3):
            self.items.append({"type": "configuration_update", "effort": len(self.items)})
        image = {"type": "input_image", "image_url": f"data:image/png;base64,{PIXELS}"}
        self.say("user", words, *[image] * self.maybe(0.2))

    def think(self, of):
        self.items.append({"type": "reasoning", "summary": [], "encrypted_content": of})

    def answer(self, words):
        self.think("answer")
        if self.maybe():
            self.items.append({"type": "web_search_call", "action": {"query": "parsers"}})
        self.say("assistant", words)

    def step(self, work):
        self.think(work[0][0])
        if self.maybe():
            self.say("assistant", "Looking.")
        results = []
        for id, name, given, result in work:
            script = f"text(await tools.exec_command({{cmd: {json.dumps(str(given))}}}))"
            kind, fields, output = self.rng.choice(
                [
                    ("function_call", {"name": name, "arguments": json.dumps(given)}, result),
                    ("custom_tool_call", {"name": "exec", "input": script}, [text(result)]),
                    ("shell_call", {"action": {"commands": ["ls"]}}, [{"stdout": result[:500]}]),
                ]
            )
            self.items.append({"type": kind, "call_id": id, **fields})
            results.append({"type": f"{kind}_output", "call_id": id, "output": output})
        self.items += results


AGENTS = {"chat_completions": ChatCompletions, "messages": Messages, "responses": Responses}


def check_chat_completions(items):
    due = set()
    for item in items:
        if item["role"] == "tool":
            due.remove(item["tool_call_id"])
            continue
        assert not due and (item["content"] or item.get("tool_calls") or item["refusal"])
        for call in item.get("tool_calls") or ():
            assert "custom" in call or isinstance(json.loads(call["function"]["arguments"]), dict)
            due.add(call["id"])
    assert not due and items[-1]["role"] in ("user", "tool")


def check_messages(items):
    due, roles = [], "".join(item["role"][0] for item in items)
    assert roles[0] == "u" and roles[-1] != "a" and "as" not in roles and "su" not in roles
    for item in items:
        blocks = [text(item["content"])] if isinstance(item["content"], str) else item["content"]
        assert blocks or item["output_config"]
        results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        assert results == due == [block.get("tool_use_id") for block in blocks[: len(due)]]
        assert all(block["text"].strip() for block in blocks if block["type"] == "text")
        assert all(isinstance(block.get("input", {}), dict) for block in blocks)
        due = [block["id"] for block in blocks if block["type"] == "tool_use"]
    assert not due and json.dumps(items).count("cache_control") == 1


def check_responses(items):
    due, thought = {}, None
    for item in items:
        kind = item.get("type", "message")
        if kind == "reasoning":
            assert thought is None
            thought = item["encrypted_content"]
        elif kind.endswith("_output"):
            assert kind == f"{due.pop(item['call_id'])}_output"
            assert isinstance(item["output"], list) or kind != "shell_call_output"
        elif "call_id" in item:
            assert thought == (None if due else item["call_id"])  # it stays with its reasoning
            due[item["call_id"]], thought = kind, None
        elif kind == "message":
            assert not due and item["content"] and (item["role"] == "assistant" or not thought)
            wrong = "input_text" if item["role"] == "assistant" else "output_text"
            assert wrong not in json.dumps(item)
            thought = None if thought == "answer" else thought
    assert not due and not thought and items[-1].get("role") != "assistant"


CHECKS = {
    "chat_completions": check_chat_completions,
    "messages": check_messages,
    "responses": check_responses,
}
