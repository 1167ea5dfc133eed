"""A prompt on its way to a model."""

from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from foldchat.folding.budget import Limits
from foldchat.folding.prompt.segments import Prompt

from ..providers.body.thinking import Thinking
from ..providers.catalog import Target
from ..providers.replies import (
    Finished,
    NeedsResponses,
    Outdated,
    ProviderError,
    Reasoning,
    StateRefused,
    Text,
    TooManyBytes,
    Unsupported,
)
from ..store.images import Images
from .counter import rough_count
from .model import Model

if TYPE_CHECKING:
    from ..providers.client import Client
    from ..providers.transport.flow import Events


@dataclass(frozen=True)
class Packet:
    """A prompt, addressed to a model."""

    prompt: Prompt
    model: Model
    limits: Limits
    cache_key: str = ""
    think: str = ""
    images: Images | None = None  # where the bytes of the prompt's images are
    without_keys: Callable[[str], str] = str

    @cached_property
    def target(self) -> Target:
        return self.model.target_for(bool(self.prompt.tools()))

    @cached_property
    def _thinking(self) -> Thinking:
        return self.model.thinking(self.think, self.target.has_tools, self.limits.reserved)

    @property
    def output_limit(self) -> int:
        return self.limits.output_limit(self.prompt.tokens)

    @cached_property
    def body(self) -> bytes:
        from ..providers.body.building import build_body

        body = build_body(
            self.target,
            self.prompt.messages(),
            max_output=self.output_limit,
            window=self.limits.window,
            stable=self.prompt.stable(),
            cache_key=self.cache_key,
            tools=self.prompt.tools(),
            images=self._pictures,
            think=self._thinking,
        )
        return self.without_keys(body.decode()).encode()

    async def stream(self, client: "Client", is_current: Callable[[], bool]) -> "Events":
        """A refusal that the next request can avoid is raised as `Outdated`."""
        from ..providers.body.history import signed

        said = {Text: "", Reasoning: ""}
        try:
            self._check()
            async with aclosing(client.stream(self.target, self.body, is_current)) as events:
                async for event in events:
                    if isinstance(event, Text | Reasoning):
                        said[type(event)] += event.text
                    elif isinstance(event, Finished) and (event.calls or event.opaque):
                        messages, tools = self.prompt.messages(), self.prompt.tools()
                        tokens = self._reasoning_tokens(event, said[Text], said[Reasoning])
                        event = signed(event, self.target, messages, tools, tokens)
                    yield event
        except ProviderError as error:
            if not any(said.values()) and (change := self._learn(error)):
                raise Outdated(change) from None
            lacks_images = isinstance(error, Unsupported) and error.feature == "images"
            refs = " ".join(segment.ref for segment in self.prompt.segments if segment.image)
            if refs and (lacks_images or isinstance(error, TooManyBytes)):
                error.args = (f"{error} Images in this request: {refs}",)
            raise

    def _reasoning_tokens(self, finished: Finished, text: str, reasoning: str) -> int:
        """What is shown may be only a summary, so all the output that is not seen counts."""
        usage = finished.usage
        if usage and usage.reasoning is not None:
            return usage.reasoning
        seen = rough_count(text + "".join(call.name + call.arguments for call in finished.calls))
        unseen = (usage.output or 0 if usage else 0) - round(seen * self.limits.ratio)
        return max(unseen, rough_count(reasoning))

    def _learn(self, error: ProviderError) -> str:
        """Says what the next request does otherwise, if anything. No lesson comes twice."""
        from ..providers.body.history import fingerprints

        model, facts = self.model, self.model.facts
        if isinstance(error, NeedsResponses) and not facts.needs_responses:
            model.learn(needs_responses=True)
            return "This model needs the Responses API, so the request goes there."
        if isinstance(error, StateRefused) and (
            new := [each for each in fingerprints(self.prompt) if each not in facts.refused_states]
        ):
            model.refused_states(new)
            return "The provider refused the model's earlier reasoning, so that is left out."
        if isinstance(error, Unsupported) and error.feature == "thinking":
            fields, _, level = self._thinking
            was_our_choice = self.think == "off" or not level
            if fields and was_our_choice and level not in facts.refused_levels:
                model.learn(refused_levels=(*facts.refused_levels, level))
                caveat = model.thinking(self.think, self.target.has_tools).caveat
                return f"Thinking was refused: {caveat or 'it is no longer asked to show it'}."
        return ""

    @cached_property
    def _pictures(self) -> dict[str, bytes]:
        """One that is missing stops the send, and not the inspector."""
        hashes = (segment.image.hash for segment in self.prompt.segments if segment.image)
        return {key: data for key in hashes if self.images and (data := self.images.find(key))}

    def _check(self) -> None:
        """Refuses beforehand what is known to fail, or to be ignored without a word."""
        from ..providers.transport.faults import unsupported

        if self.target.has_tools and self.model.lacks("tools"):
            raise unsupported(self.target, "tools")
        for image in (segment.image for segment in self.prompt.segments if segment.image):
            if self.model.lacks("images"):
                raise unsupported(self.target, "images")
            if self.images and image.hash not in self._pictures:
                self.images.get(image.hash)  # raises, with the way out
