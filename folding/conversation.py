"""A conversation: a chat, and the few things that can happen to it.

The app, the proxy, `Folder`, replay and import all drive this one class. Messages reach it one at a
time, by `send` and `reply`, or as a whole history, by `sync`.

The planner is imported late, since a screen shows a chat before it plans anything.
"""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from .log.chat import Chat
from .log.events import Action, Called, Message, Moved, Part, Rewritten, Role, Settled
from .log.messages import Draft
from .log.rewinding import displaced, paid_since, regained, rewound
from .prompt.assembly import Setup
from .prompt.segments import Prompt

if TYPE_CHECKING:
    from .planning.planner import Plan

Given = tuple[Role, Sequence[Part]]  # a message whose parts are not counted yet


class Conversation:
    sent = Prompt()  # the last request's
    _is_synced = False  # whether a client holds the history
    _is_behind = False  # whether it is taking in the past

    def __init__(self, chat: Chat, setup: Setup) -> None:
        self.chat, self.setup = chat, setup

    def record(self, *actions: Action) -> None:
        for action in actions:
            self.chat.record(action)

    def plan(self, draft: Draft | None, unfolding: str | None = None) -> "Plan":
        """Changes nothing. With no draft, it plans the chat as it stands."""
        return self._plan(self.chat, draft, self._now, unfolding)

    def send(self, planned: "Plan") -> Called:
        """Records a plan's decisions. The call that it returns is recorded once it has ended."""
        call = planned.call(self.cached, self._now)
        # A turn that cannot fit anyway must not cost the later ones their history.
        self.record(*(a for a in planned.actions if not (planned.refusal and a.folds)))
        self.sent = planned.prompt
        return call

    def replay(self, draft: Draft | None, hidden: int = 0) -> "Plan":
        """A request whose reply is written already, with so many tokens of hidden lines."""
        planned = self.plan(draft)
        self.record(Action((replace(self.send(planned), purpose="replay", hidden=hidden),)))
        return planned

    def add(self, draft: Draft) -> None:
        """Adds a message of the user's with no request."""
        from .planning.filing import file_draft

        self.chat.index.catch_up(self.chat.messages)
        self.record(*file_draft(self.chat, draft, self.setup).actions)

    def reply(self, draft: Draft) -> Message:
        """One that is written already. A recording's model saw no fold, so it reread nothing."""
        message = draft.message(self.chat.messages.next_id, "assistant")
        if self._is_synced:
            self.receive(message)
        else:
            self._file(message)
        return message

    def receive(self, reply: Message, call: Called | None = None) -> None:
        """Records the reply to what was sent, and the call that made it."""
        from .selection.rank import is_reread

        is_again = reply.is_step and is_reread(self.chat, reply.parts)
        self._file(replace(reply, is_reread=is_again), *([Action((call,))] if call else []))

    @property
    def cached(self) -> Prompt:
        """What the provider's cache holds: the last request and its reply."""
        if self._now.is_cold or not self.sent.segments:
            return Prompt()
        last = self.chat.messages[-1]
        return self.sent.answered(last.text, last.tokens) if last.role == "assistant" else self.sent

    def shared_with(self, history: Sequence[Given]) -> int:
        """How many of the first messages are the same in both."""
        for message, (role, parts) in zip(self.chat.messages, history, strict=False):
            is_alike = message.role == role and len(message.parts) == len(parts)
            if not (is_alike and all(map(_says_the_same, message.parts, parts))):
                return message.id - 1
        return min(len(self.chat.messages), len(history))

    def sync(self, history: Sequence[Given], *, replays: bool = True) -> Draft | None:
        """Takes in what is new. A new message of the user's at the end is returned, for `plan`.

        What is unchanged keeps its decisions, and a mark follows its text to wherever that now
        stands. With `replays`, each earlier request is planned too, as it would have been then.
        """
        if (shared := self.shared_with(history)) < len(self.chat.messages):
            self.rewind(shared)
        self._is_synced = self._is_behind = True
        try:
            for number, (role, parts) in enumerate(history[shared:], shared + 1):
                draft, is_last = Draft.of_parts(parts, self.setup.count), number == len(history)
                marks = regained(self.chat, role, parts)
                if role == "assistant":
                    self.reply(draft)
                elif marks or not (replays or is_last):
                    self.add(draft)  # a plan would not know yet that it is closed
                elif is_last:
                    return draft
                else:
                    self.replay(draft)
                if marks:
                    self.record(marks)
                if replays and self.chat.messages.is_in_a_run and not is_last:
                    self.replay(None)
        finally:
            self._is_behind = False
        return None

    def rewind(self, messages: int) -> None:
        """Leaves so many messages, with their decisions and marks. The bill stays whole."""
        old, self.chat = self.chat, rewound(self.chat, messages)
        self.chat.index = old.index
        self.chat.index.catch_up(self.chat.messages, 0)  # it forgets what was cut
        self.sent = self._sent_by(messages)
        may_differ = not self.sent.segments and (self.chat.marks or self.chat.undone)
        self.record(Action((*paid_since(old, self.chat), displaced(old, messages))))
        if may_differ:
            self.record(Action((Rewritten(),)))

    def _file(self, reply: Message, *beside: Action) -> None:
        from .planning.notes import file_reply

        self.record(placed(self.chat, reply), *beside)
        self.record(*file_reply(self.chat, self.setup.policy))

    def _sent_by(self, messages: int) -> Prompt:
        """The last request with at most so many messages, if that is still known."""
        return Prompt()

    @property
    def _now(self) -> Setup:
        """A pause comes before the newest request, and not before those that are replayed."""
        setup = self.setup
        return dataclasses.replace(setup, is_cold=False) if self._is_behind else setup

    def _plan(self, chat: Chat, draft: Draft | None, setup: Setup, unfolding: str | None) -> "Plan":
        from .planning.planner import plan

        planned = plan(chat, draft, setup, unfolding)
        is_changed = self._is_synced and not planned.is_untouched
        if is_changed and (planned.folds or not planned.prompt.extends(self.sent)):
            planned.after.record(action := Action((Rewritten(),)))
            planned = dataclasses.replace(planned, actions=(*planned.actions, action))
        return planned


def placed(chat: Chat, reply: Message) -> Action:
    """The user may have switched tasks meanwhile; a reply belongs with its request."""
    task = chat.task_of(reply.id - 1) if reply.id > 1 else chat.tasks.current
    if task != chat.tasks.current:
        return Action((reply, Moved((reply.id,), task)))
    # A bare "yes" leaves a closed task closed, unless it sets off a run.
    asked = chat.messages[-1] if reply.is_step and chat.messages else None
    reopens = asked and asked.role == "user" and asked.stage != "conclusion"
    is_closed = reopens and chat.tasks[task].state == "closed"
    return Action((reply, Settled(task, "active")) if is_closed else (reply,))


def _says_the_same(old: Part, new: Part) -> bool:
    """Clients drop old reasoning, which is no edit."""
    calls = [p.call and (p.call.id, p.call.name, p.call.arguments) for p in (old, new)]
    return old.text == new.text and old.kind == new.kind and calls[0] == calls[1]
