"""Shorthand for making one call and looking at what came of it."""

from dataclasses import dataclass, field

from foldchat.app.providers.body.building import build_body
from foldchat.app.providers.body.thinking import thinking
from foldchat.app.providers.catalog import providers, resolve
from foldchat.app.providers.replies import Event, ProviderError, Reasoning, Status, Text
from foldchat.folding.prompt.segments import PromptMessage, ToolSpec

PROTOCOLS = ["openai", "responses", "anthropic", "ollama"]
TOOLS = [ToolSpec("read_file", "Reads a file.", {"type": "object", "properties": {}})]


def user(text):
    return {"role": "user", "content": text}


def target_at(url, name="acme", model="test-model", **table):
    return resolve(f"{name}/{model}", None, providers({name: {"base_url": url, **table}}))


def body_for(target, messages=None, max_output=100, window=4096, think="", **options):
    options["think"] = thinking(target, think, max_output)
    messages = [PromptMessage(m["role"], m["content"]) for m in messages or [user("Hi")]]
    return build_body(target, messages, max_output=max_output, window=window, **options)


@dataclass
class Outcome:
    events: list[Event] = field(default_factory=list)
    error: ProviderError | None = None

    def _texts(self, kind):
        return [event.text for event in self.events if isinstance(event, kind)]

    text = property(lambda self: "".join(self._texts(Text)))
    reasoning = property(lambda self: "".join(self._texts(Reasoning)))
    statuses = property(lambda self: self._texts(Status))
    finished = property(lambda self: self.events[-1])


async def call(client, target, messages=None, **options):
    outcome = Outcome()
    try:
        async for event in client.stream(target, body_for(target, messages, **options)):
            outcome.events.append(event)
    except ProviderError as error:
        outcome.error = error
    return outcome
