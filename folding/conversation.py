"""A conversation: a chat, and the few things that can happen to it.

The app, the proxy, `Folder`, replay and import all drive this one class. Messages reach it one at a
time, by `plan` and `reply`, or as a whole history, by `sync`.
"""

import dataclasses
from collections.abc import Sequence

from msgspec.structs import replace

from .log.chat import Chat
from .log.events import Action, Called, Mark, Marked, Message, Moved, Part, Rewritten, Role
from .log.ids import message_ref
from .log.messages import Draft
from .log.rewinding import rewound
from .planning.filing import file_draft
from .planning.notes import file_reply
from .planning.planner import Plan, plan
from .prompt.assembly import Setup
from .prompt.segments import Prompt
from .selection.rank import is_reread

Given = tuple[Role, Sequence[Part]]  # a message whose parts are not counted yet


class Conversation:
    def __init__(self, chat: Chat, setup: Setup) -> None:
        self.chat, self.setup = chat, setup
        self.sent = Prompt()  # the last request's
        self._is_synced = False

    def record(self, *actions: Action) -> None:
        for action in actions:
            self.chat.record(action)

    def plan(self, draft: Draft | None, unfolding: str | None = None) -> Plan:
        """Changes nothing. With no draft, it plans the chat as it stands."""
        planned = plan(self.chat, draft, self.setup, unfolding)
        if self._is_synced and (planned.folds or not planned.prompt.extends(self.sent)):
            planned.after.record(action := Action((Rewritten(),)))
            planned = dataclasses.replace(planned, actions=(*planned.actions, action))
        return planned

    def send(self, planned: Plan) -> Called:
        """Records a plan's decisions. The call that it returns is recorded once it has ended."""
        call = planned.call(self.cached, self.setup)
        # A turn that cannot fit anyway must not cost the later ones their history.
        self.record(*(a for a in planned.actions if not (planned.refusal and a.folds)))
        self.sent = planned.prompt
        return call

    def replay(self, draft: Draft | None, hidden: int = 0) -> Plan:
        """A request whose reply is written already, with so many tokens of hidden lines."""
        planned = self.plan(draft)
        self.record(Action((replace(self.send(planned), purpose="replay", hidden=hidden),)))
        return planned

    def file(self, draft: Draft) -> None:
        """Adds a message of the user's with no request."""
        self.chat.index.catch_up(self.chat.messages)
        self.record(*file_draft(self.chat, draft, self.setup).actions)

    def reply(self, draft: Draft) -> Message:
        message = draft.message(self.chat.messages.next_id, "assistant")
        self.record(placed(self.chat, message))
        self.record(*file_reply(self.chat, self.setup.policy))
        return message

    @property
    def cached(self) -> Prompt:
        """What the provider's cache holds: the last request and its reply."""
        if self.setup.is_cold or not self.sent.segments:
            return Prompt()
        last = self.chat.messages[-1]
        return self.sent.answered(last.text, last.tokens) if last.role == "assistant" else self.sent

    def shared_with(self, history: Sequence[Given]) -> int:
        """How many of the first messages are the same in both."""
        for message, (role, parts) in zip(self.chat.messages, history, strict=False):
            if message.role != role or [*map(_said, message.parts)] != [*map(_said, parts)]:
                return message.id - 1
        return min(len(self.chat.messages), len(history))

    def sync(self, history: Sequence[Given], *, replays: bool = True) -> Draft | None:
        """Takes in what is new. A new message of the user's at the end is returned, for `plan`.

        What is unchanged keeps its decisions, and a mark follows its text to wherever that now
        stands. With `replays`, each earlier request is planned too, as it would have been then.
        """
        self._is_synced, marks = True, dict[object, list[Mark]]()
        if (shared := self.shared_with(history)) < len(self.chat.messages):
            for message in self.chat.messages[shared:]:
                for index, key in enumerate(_keys(message.role, message.parts)):
                    if (mark := self.chat.mark(message.id, index)) != (
                        self.chat.mark(message.id) if index else ""
                    ):
                        marks.setdefault(key, []).append(mark)
            self.rewind(shared)
        setup, pending = self.setup, None
        self.setup = dataclasses.replace(setup, is_cold=False)  # the pause came before the last
        for number, (role, parts) in enumerate(history[shared:], shared + 1):
            draft, is_last = Draft.of_parts(parts, setup.count), number == len(history)
            keys = enumerate(_keys(role, parts) if marks else ())
            own = [
                Marked((message_ref(number, n),), marks[k].pop(0)) for n, k in keys if marks.get(k)
            ]
            if role == "assistant":
                self.reply(draft)
            elif is_last and not own:
                pending = draft
            elif replays and not own:
                self.replay(draft)
            else:
                self.file(draft)
            if own:
                self.record(Action((*own, Rewritten()), by="user"))
            if replays and self.chat.messages.is_in_a_run and role == "assistant" and not is_last:
                self.replay(None)
        self.setup = setup
        return pending

    def rewind(self, messages: int) -> None:
        """Leaves so many messages, with their decisions and marks."""
        self.chat, self.sent = Chat(rewound(self.chat, messages)), Prompt()
        if self.chat.marks:
            self.record(Action((Rewritten(),)))


def placed(chat: Chat, reply: Message) -> Action:
    """The user may have switched tasks meanwhile; a reply belongs with its request."""
    if reply.is_step and is_reread(chat, reply.parts):
        reply = replace(reply, is_reread=True)
    task = chat.task_of(reply.id - 1) if reply.id > 1 else chat.tasks.current
    return Action((reply,) if task == chat.tasks.current else (reply, Moved((reply.id,), task)))


def _said(part: Part) -> tuple[object, ...]:
    call = part.call and (part.call.id, part.call.name, part.call.arguments)
    return part.kind, part.text, call


def _keys(role: Role, parts: Sequence[Part]) -> list[object]:
    """What each part is known by. A client may clear an old result, or the text beside a call."""
    calls = [(part.call.id, part.call.name) for part in parts if part.call]
    own = ((p.call.id, p.call.name) if p.call else (p.kind, p.text) for p in parts[1:])
    return [(role, calls[0] if calls else parts[0].text), *own]
