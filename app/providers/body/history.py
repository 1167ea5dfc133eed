"""Makes a prompt's messages valid for one model, whichever model or log their steps came from."""

import re
from base64 import b64encode
from collections.abc import Collection, Mapping, Sequence
from hashlib import blake2b

import msgspec
from msgspec.structs import replace

from foldchat.folding.log.events import Opaque, ToolCall
from foldchat.folding.prompt.segments import Prompt, PromptMessage, Segment, Step, ToolSpec
from foldchat.folding.text.fences import fenced

from ..catalog import Target
from ..protocols.request import Call, Message, State, json_object
from ..replies import Finished

_MAX_BREAKPOINTS = 4
_ID_FOR_ALL = re.compile(r"[A-Za-z0-9_-]{1,40}")
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")
_LONGEST_NAME = 64


def sendable(
    target: Target,
    messages: Sequence[PromptMessage],
    tools: Sequence[ToolSpec],
    stable: Sequence[int],
    images: Mapping[str, bytes],
) -> list[Message]:
    history, breakpoints = _History(target, tools), _breakpoints(messages, stable)
    sent = [
        history.add(message)._replace(
            pictures=[
                (image.media_type, b64encode(images[image.hash]).decode())
                for image in message.images
                if image.hash in images
            ],
            is_breakpoint=index in breakpoints,
        )
        for index, message in enumerate(messages)
    ]
    return sent if tools else _without_calls(sent, messages)


def signed(
    finished: Finished,
    target: Target,
    messages: Sequence[PromptMessage],
    tools: Sequence[ToolSpec],
    tokens: int,
) -> Finished:
    """A reply to `messages`, marked with who made it, after what, and its reasoning's size."""
    history = _History(target, tools)
    for message in messages:
        history.add(message)
    if opaque := finished.opaque:
        size = tokens if _state(opaque.json).before else 0
        return replace(finished, opaque=Opaque(history.bound(opaque.json), target.name, size))
    calls: list[ToolCall] = []
    for call in finished.calls:
        if call.opaque and history.binds_calls:
            call = replace(call, opaque=history.bound(call.opaque, calls))
        if history.state_of(call.opaque, target.name) != State():
            call, tokens = replace(call, opaque_tokens=tokens), 0
        calls.append(replace(call, maker=target.name))
    return replace(finished, calls=tuple(calls))


def fingerprints(prompt: Prompt) -> list[str]:
    """One for each state in it."""
    return [_fingerprint(segment) for segment in prompt.segments if segment.state]


def with_valid_state(prompt: Prompt, target: Target, refused: Collection[str]) -> Prompt:
    """Without the state that would not be sent, so that it is neither shown nor counted."""
    tools = prompt.tools()
    history, segments = _History(target, tools), list(prompt.segments[: len(tools)])
    for group in prompt.groups():
        group = [_bare(s) if s.state and _fingerprint(s) in refused else s for s in group]
        [message] = Prompt(tuple(group)).messages()
        sent = history.add(message)
        states = (call.state for call in sent.calls)
        for segment in group:
            if (next(states) if segment.call else sent.state) in (None, State()):
                segment = _bare(segment)
            elif segment.opaque and sent.state and not sent.state.before:
                phase = Opaque(msgspec.json.encode(sent.state).decode(), target.name)
                segment = replace(_bare(segment), opaque=phase)
            segments.append(segment)
    return replace(prompt, segments=tuple(segments))


def _fingerprint(segment: Segment) -> str:
    return blake2b(_bytes(segment.state), digest_size=6).hexdigest()


def _bare(segment: Segment) -> Segment:
    if not segment.state:
        return segment
    call = segment.call and replace(segment.call, opaque="", opaque_tokens=0)
    tokens = max(0, segment.tokens - segment.state_tokens)
    return replace(segment, tokens=tokens, call=call, opaque=None)


class _History:
    """Follows a prompt from its start, to know which ids are taken and which state still holds."""

    def __init__(self, target: Target, tools: Sequence[ToolSpec]) -> None:
        self._target, self._has_tools = target, bool(tools)
        self._ids: set[str] = set()
        # Claude refuses its own thinking once anything before it has changed, as a fold does.
        is_claude = target.protocol == "anthropic" or "claude" in target.model.lower()
        self.binds_calls = is_claude and bool(tools)
        self._hash = blake2b(msgspec.json.encode(tools), digest_size=12)

    def add(self, message: PromptMessage) -> Message:
        made = [step.call for step in message.steps]
        calls = [self._call(step, made[:position]) for position, step in enumerate(message.steps)]
        state = self._reply_state(message.opaque)
        if self.binds_calls or self._target.protocol == "responses":
            self._hash.update(_bytes(message.role, message.text, message.images, calls))
        return Message(message.role, message.text, calls=calls, state=state)

    def bound(self, opaque: str, earlier: Sequence[ToolCall] = ()) -> str:
        return msgspec.json.encode(replace(_state(opaque), prefix=self._prefix(earlier))).decode()

    def state_of(self, opaque: str, maker: str) -> State:
        """What the model is to get of a call's state."""
        if not (self._has_tools and maker == self._target.name):
            return State()
        state = _state(opaque)
        if self._target.provider.free:  # the user's own hardware has little room, and does without
            state = replace(state, message={})
        return state

    def _reply_state(self, opaque: Opaque | None) -> State | None:
        """Sealed reasoning may quote what has since been closed or folded, so it leaves then."""
        if not (opaque and opaque.maker == self._target.name):
            return None
        if self._target.protocol != "responses":
            return None
        state = _state(opaque.json)
        return state if state.prefix == self._prefix(()) else State(message=state.message)

    def _prefix(self, earlier: Sequence[ToolCall]) -> str:
        """A hash of the prompt so far, and of the earlier calls of the same reply."""
        so_far = self._hash.copy()
        so_far.update(_bytes(*((call.id, call.name, call.arguments) for call in earlier)))
        return so_far.hexdigest()

    def _call(self, step: Step, earlier: Sequence[ToolCall]) -> Call:
        call = step.call
        state = self.state_of(call.opaque, call.maker)
        if self.binds_calls and state.prefix != self._prefix(earlier):
            state = State()
        # Servers parse the arguments of past calls. A broken call's result says what was wrong.
        arguments = "{}" if json_object(call.arguments) is None else call.arguments
        name = _NOT_IN_A_NAME.sub("_", call.name)[:_LONGEST_NAME] or "unnamed"
        is_own = call.maker == self._target.name
        return Call(self._id(call.id, is_own), name, arguments, step.result, state)

    def _id(self, given: str, is_own: bool) -> str:
        """The same prompt always gets the same ids, or the cache would be missed."""
        is_valid = bool(given if is_own else _ID_FOR_ALL.fullmatch(given))
        while not is_valid or given in self._ids:
            given, is_valid = blake2b(_bytes(given, len(self._ids))).hexdigest()[:9], True
        self._ids.add(given)
        return given


def _bytes(*values: object) -> bytes:
    return ascii(values).encode()


def _state(opaque: str) -> State:
    try:
        return msgspec.json.decode(opaque or "{}", type=State)
    except (ValueError, RecursionError):
        return State()


def _without_calls(sent: Sequence[Message], messages: Sequence[PromptMessage]) -> list[Message]:
    """With no tools in a request, a server may refuse a call, so steps are told in words."""
    told: list[Message] = []
    for message, original in zip(sent, messages, strict=True):
        if steps := original.steps:
            said = [message.text, *(step.call.spelled_out for step in steps)]
            results = [f"[result of {step.call.name}]\n{fenced(step.result)}" for step in steps]
            told.append(Message(message.role, "\n\n".join(filter(str.strip, said))))
            message = Message("user", "\n\n".join(results), is_breakpoint=message.is_breakpoint)
        elif told and told[-1].role == message.role == "user":
            before = told.pop()
            message = message._replace(
                text=f"{before.text}\n\n{message.text}",
                is_breakpoint=before.is_breakpoint or message.is_breakpoint,
            )
        told.append(message)
    return told


def _breakpoints(messages: Sequence[PromptMessage], stable: Sequence[int]) -> list[int]:
    """Blank text takes none. Of too many, the first and the latest save the most."""
    ends = [
        index
        for index, message in enumerate(messages)
        if index in stable and (message.steps[-1].result if message.steps else message.text).strip()
    ]
    return ends[:1] + ends[1:][1 - _MAX_BREAKPOINTS :]
