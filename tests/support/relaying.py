"""A made-up agent that talks to a relay, and a provider's replies in each protocol."""

import json

from foldchat.folding.log.events import Action, Marked
from foldchat.folding.log.ids import Ref

from .agents import text

PROTOCOLS = {"anthropic": "messages", "openai": "chat_completions", "responses": "responses"}
TOOLS = [{"name": "read", "description": "Reads a file.", "input_schema": {"type": "object"}}]
CLAUDE = {"user-agent": "claude-cli/2.1", "x-claude-code-session-id": "one"}
PI = {"user-agent": "pi/1.11.0"}


def body_of(items, protocol="anthropic", **fields):
    """Spaced as no encoder of ours would, to show that it is the agent's own."""
    history = {"input" if protocol == "responses" else "messages": items}
    own = {"model": "m", "max_tokens": 500, "tools": TOOLS, "unknown": {"a": [1.5]}}
    return json.dumps(own | history | fields, indent=1).encode()


def talk(*words):
    roles = ("user", "assistant")
    return [{"role": roles[n % 2], "content": each} for n, each in enumerate(words)]


def step(id, result="Fine.", name="read", **arguments):
    thinking = {"type": "thinking", "thinking": "Hmm", "signature": id}
    call = {"type": "tool_use", "id": id, "name": name, "input": arguments or {"path": f"{id}.py"}}
    answer = {"type": "tool_result", "tool_use_id": id, "content": result}
    return [
        {"role": "assistant", "content": [thinking, call]},
        {"role": "user", "content": [answer]},
    ]


def mark(chat, ref, mark="closed"):
    chat.do(Action((Marked((Ref(ref),), mark),), by="user"))


def reply(words, protocol="anthropic", is_streamed=False):
    """It reports 1,000 tokens in, 400 of them cached, and 7 out."""
    if protocol == "anthropic":
        usage = {"input_tokens": 600, "cache_read_input_tokens": 400, "output_tokens": 7}
        whole = {"type": "message", "content": [text(words)], "usage": usage}
        events = [
            {"type": "message_start", "message": {"usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": text("")},
            {"type": "content_block_delta", "index": 0, "delta": text(words, "text_delta")},
            {"type": "message_stop"},
        ]
    elif protocol == "openai":
        usage = {"prompt_tokens": 1000, "completion_tokens": 7}
        usage["prompt_tokens_details"] = {"cached_tokens": 400}
        choice = {"message": {"content": words}, "finish_reason": "stop"}
        whole = {"choices": [choice], "usage": usage}
        events = [{"choices": [{"delta": {"content": words}}]}, {"choices": [], "usage": usage}]
    else:
        usage = {"input_tokens": 1000, "output_tokens": 7}
        usage["input_tokens_details"] = {"cached_tokens": 400}
        output = [{"type": "message", "content": [text(words, "output_text")]}]
        whole = {"status": "completed", "output": output, "usage": usage}
        events = [
            {"type": "response.output_text.delta", "delta": words},
            {"type": "response.completed", "response": whole},
        ]
    lines = [json.dumps(event, ensure_ascii=False) for event in events]
    lines += ["[DONE]"] * (protocol == "openai")
    stream = "".join(f"data: {line}\r\n\r\n" for line in lines)
    return (stream if is_streamed else json.dumps(whole, indent=1)).encode()


async def send(relay, items, answer=None, headers=CLAUDE, protocol="anthropic", **fields):
    """The body that goes upstream."""
    call = await relay.prepare(protocol, headers, body_of(items, protocol, **fields))
    if answer:
        call.feed(reply(answer, protocol))
    call.finish(200)
    return call.body
