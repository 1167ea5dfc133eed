"""Folding for other programs: a list of messages in, the list to send out."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import replace
from math import isnan
from typing import Any

from ..budget import Limits
from ..codecs import chat_completions
from ..codecs import messages as anthropic
from ..codecs.history import History
from ..conversation import Conversation
from ..log.chat import Chat
from ..planning.planner import Plan
from ..policy import policy_for
from ..prompt.assembly import Setup
from ..text.tokens import count_tokens, remembering

CACHE_SECONDS = 300


class BudgetExceeded(ValueError):
    """What must be sent cannot fit the window. The text names the sizes."""


class Folder:
    """Folds one chat. Give `fold` the whole history each time; it works only on what is new.

    `settings` are those of the config file's `[folding]` table.
    """

    def __init__(
        self,
        preset: str = "balanced",
        *,
        window: int = 128_000,
        max_output: int = 8_192,
        **settings: Any,
    ) -> None:
        policy, limits = policy_for(preset, settings), Limits(window=window, max_output=max_output)
        count, asks = remembering(count_tokens), bool(settings.get("notes"))
        setup = Setup(policy, limits, count, can_unfold=False, asks_notes=asks)
        self._conversation = Conversation(Chat(), setup)
        self._last: tuple[object, Plan] | None = None

    def fold(
        self, messages: Iterable[Mapping[str, Any]], *, pause: float = 0
    ) -> list[dict[str, Any]]:
        """The messages to send in place of these, which are left unchanged.

        `pause` is the seconds since the last call. Once the provider's cache has expired, a fold
        costs nothing.
        """
        if isinstance(messages, str | Mapping) or not isinstance(messages, Iterable):
            raise ValueError(f"`messages` must be a list, not {type(messages).__name__}.")
        if not isinstance(pause, int | float) or isnan(pause):
            raise ValueError(f"`pause` must be a number of seconds, not {pause!r}.")
        history = History(messages := list(messages))
        planned = self._plan(history, is_cold=pause > CACHE_SECONDS)
        if planned.refusal:
            raise BudgetExceeded(planned.refusal)
        if planned.is_untouched and not self._conversation.setup.asks_notes:
            return [deepcopy(dict(message)) for message in messages]
        # Anthropic takes its system prompt apart from the list, so none is added there.
        codec = history.codec
        joins = codec is chat_completions or (codec is anthropic and bool(history.lead))
        return deepcopy(history.written(planned.after, planned.prompt, joins_system=joins))

    def _plan(self, history: History, *, is_cold: bool) -> Plan:
        conversation = self._conversation
        conversation.setup = replace(conversation.setup, system=history.system, is_cold=is_cold)
        draft = conversation.sync(history.given)
        if not draft and self._last and self._last[0] == self._state():
            return self._last[1]  # the same request again
        is_request = draft or conversation.chat.messages.is_in_a_run
        planned = conversation.replay(draft) if is_request else conversation.plan(None)
        self._last = self._state(), planned
        return planned

    def _state(self) -> object:
        chat = self._conversation.chat
        return chat, len(chat.log), self._conversation.setup.system
