"""Driving the engine as the app does, for the tests beside this file."""

import json

from foldchat.folding.budget import Limits
from foldchat.folding.library.replay import Player
from foldchat.folding.log.chat import Chat
from foldchat.folding.log.events import Part, ToolCall
from foldchat.folding.log.messages import Draft
from foldchat.folding.planning import manual
from foldchat.folding.planning.planner import plan
from foldchat.folding.policy import policy_for
from foldchat.folding.prompt.assembly import Setup
from foldchat.folding.text.tokens import count_tokens, remembering
from foldchat.widgets.plain.decisions import done
from tests.support.chats import JOBS


def code(name, lines=60):
    """A fenced block of about 12 tokens a line, which shares no line with another name's."""
    body = "".join(f"    {name}_total += weigh({name!r}, {n})\n" for n in range(lines))
    return f"```python\ndef {name}():\n{body}```"


def answer(name, lines=60):
    return f"I added `{name}` to the module.\n\n{code(name, lines)}"


def noted(reply, title, note="", state="open", *rules):
    """A reply that ends in hidden lines. Each rule is "KEY | wording"."""
    lines = [f"<!-- task: {title} | {state} | {note} -->", *(f"<!-- rule: {r} -->" for r in rules)]
    return "\n".join([reply, "", *lines])


def text_of(planned):
    return "\n".join(message["content"] for message in planned.prompt.as_text())


class Talk:
    def __init__(self, preset="balanced", *, limits=None, count=None, system="", **settings):
        policy = policy_for(preset, settings)
        count = count or remembering(count_tokens)
        self.chat = Chat()
        self.player = Player(self.chat, Setup(policy, limits or Limits(), count, system))

    @property
    def setup(self):
        return self.player.setup

    def draft(self, text, *attached):
        return Draft.of(text, self.setup.count, attached)

    def plan(self, text=None, unfolding=None):
        draft = None if text is None else self.draft(text)
        return plan(self.chat, draft, self.setup, unfolding)

    def say(self, text, reply="Done.", *attached):
        planned = self.player.replay(self.draft(text, *attached))
        if reply is not None:
            self.player.reply(self.draft(reply))
        return planned

    def step(self, *calls):
        """Each call is a name, arguments, a result, and perhaps more fields of its part."""
        number, parts = len(self.chat.messages) + 1, []
        for index, (name, arguments, result, *more) in enumerate(calls):
            call = ToolCall(f"c{number}_{index}", name, json.dumps(arguments))
            parts.append(Part(result, kind="tool", call=call, **dict(*more)))
        self.player.reply(self.draft("", *parts))
        return self.player.replay(None)

    def task(self, name, exchanges=1, lines=60):
        """Opens a task by hand. Its replies define name0, name1 and so on."""
        self.do(manual.new_task)
        for step in range(exchanges):
            self.say(f"Write step {step} of the {name} job", answer(f"{name}{step}", lines))

    def do(self, action, *arguments, **options):
        if action in (manual.close, manual.retry, manual.fold_now):
            arguments = (*arguments, self.setup)
        self.chat.record(action(self.chat, *arguments, **options))

    def play(self, messages):
        pairs = zip(messages[::2], messages[1::2], strict=True)
        return [self.say(asked["content"], reply["content"]) for asked, reply in pairs]

    def busy(self, turns, lines=120, start=0):
        """Unrelated work with hidden lines, a task every four turns."""
        for n in range(start, start + turns):
            job = f"{JOBS[n // 4 % len(JOBS)]} {n // 4}"
            reply = noted(answer(f"busy{n}", lines), f"The {job}", f"Added busy{n} to the {job}.")
            self.say(f"Extend the {job} with part {n}", reply)

    @property
    def system(self):
        return "".join(s.text for s in self.plan().prompt.segments if s.role == "system")

    @property
    def sent(self):
        return text_of(self.plan())

    @property
    def decisions(self):
        return [done(action, self.chat.log) for action in self.chat.log if action.is_decision]

    def section(self, name):
        return "\n".join(s.text for s in self.plan().prompt.segments if s.section == name)
