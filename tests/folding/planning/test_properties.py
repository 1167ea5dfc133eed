"""Random chats under random manual actions: what must hold after every step."""

import random
from contextlib import suppress

import pytest

from foldchat.folding.budget import Limits
from foldchat.folding.log.chat import Chat
from foldchat.folding.log.codec import decoder, encode
from foldchat.folding.log.events import Action, Part
from foldchat.folding.planning import manual
from foldchat.folding.planning.planner import plan
from foldchat.folding.policy import PRESETS
from foldchat.folding.prompt.assembly import assemble
from foldchat.folding.prompt.digests import digest_text
from foldchat.folding.prompt.status import Status
from foldchat.folding.text.hidden import unfold_request
from tests.support.chats import coding_chat
from tests.support.talk import Talk, code, noted, text_of

STEPS = 90


def marker(number, part=0):
    """Shaped as an identifier, so that titles, names and recall all pick it up."""
    return f"mark_{number}_{part}_end"


class Walk(Talk):
    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        preset = rng.choice(["balanced", "eager", "eager", *PRESETS])
        limits = Limits(window=rng.choice([1_500, 3_000, 8_000]))
        off = rng.choice([{}, {}, {}, {"fold_active": False}, {"fold_others": False}])
        super().__init__(preset, limits=limits, system=rng.choice(["", "Be brief."]), **off)
        self.writes_notes = seed % 2
        self.script = iter(coding_chat(2 * STEPS, seed))

    def turn(self):
        rng, number = self.rng, len(self.chat.messages) + 1
        asked, reply = next(self.script)["content"], next(self.script)["content"]
        own = marker(number)
        text = rng.choice(
            [f"{asked} {own}", f"{own} {asked}", f"Always use {own}", "thanks", f"{own} " * 200]
        )
        file = Part(f"{marker(number, 1)} = 1\n{code('shared', 8)}", 0, "file", rng.choice("ab"))
        if not self.send(self.draft(text, *[file] * (rng.random() < 0.25))):
            return
        if rng.random() < 0.3:
            self.send(None, unfold_request(f"UNFOLD {self.ref('mt')}"))
        if rng.random() < 0.9:
            own = marker(number + 1)
            reply = f"I added `{own}`.\n{reply.replace('limit', own, 2)}"
            if self.writes_notes and rng.random() < 0.8:
                title = rng.choice(["One job", "Another job", f"Job {own}"])
                rules = rng.choice([[], [], [f"k{rng.randrange(2)} | Use {own}"], ["k0 | none"]])
                note = f"Made {own}."
                reply = noted(reply, title, note, rng.choice(["open", "done"]), *rules)
            self.player.reply(self.draft(reply))

    def send(self, draft, unfolding=None):
        before = list(self.chat.log), assemble(self.chat, self.setup)
        planned = plan(self.chat, draft, self.setup, unfolding)
        assert (self.chat.log, assemble(self.chat, self.setup)) == before
        check(planned, self.setup)
        if planned.refusal:
            return False
        for action in planned.actions:
            self.record(action, try_undo=action.folds)
        assert assemble(self.chat, self.setup) == planned.prompt
        assert planned.prompt.as_text()[-1]["role"] == "user"
        return True

    def record(self, action, try_undo):
        before = try_undo and assemble(self.chat, self.setup).messages()
        self.chat.record(action)
        if try_undo:
            twin = self.chat.copy()
            undo = manual.undo(twin, len(twin.log) - 1)
            # What holds an undone fold open also lifts the cuts in it, so that is left out.
            twin.record(Action(undo.events[:1]))
            assert assemble(twin, self.setup).messages() == before

    def ref(self, kinds):
        rng, chat = self.rng, self.chat
        kind = rng.choice(kinds)
        most = {"m": len(chat.messages), "t": chat.tasks.last_id, "r": chat.rules.last_id}[kind]
        part = ".1" * (kind == "m" and rng.random() < 0.2)
        return f"{kind}{rng.randint(1, most + 1)}{part}"

    def act(self):
        rng, chat, ref, setup = self.rng, self.chat, self.ref, self.setup
        task = rng.choice([1, *chat.tasks])
        actions = [
            *[lambda: manual.close(chat, ref("mmmttr"), setup)] * 5,
            lambda: manual.pin(chat, ref("mmmt")),
            lambda: manual.unpin(chat, rng.choice(["m1", *chat.marks])),
            lambda: manual.restore(chat, ref("mt")),
            lambda: manual.new_task(chat, subtask=rng.random() < 0.5),
            lambda: manual.switch(chat, ref("t")),
            lambda: manual.focus(chat, rng.choice([ref("t"), "off"])),
            lambda: manual.rename(chat, ref("t"), "A title"),
            lambda: manual.move(chat, ref("m"), ref("t")),
            lambda: manual.merge(chat, ref("t"), ref("t")),
            lambda: manual.split(chat, ref("m")),
            lambda: manual.edit_digest(chat, f"t{task}", self.digest_body(task)),
            lambda: manual.add_rule(chat, "A note", note=True),
            lambda: manual.retry(chat, setup),
            lambda: manual.fold_now(chat, setup),
            lambda: manual.undo(chat),
            lambda: manual.undo(chat, rng.randrange(len(chat.log) + 1)),
        ]
        with suppress(manual.Refused):
            if action := rng.choice(actions)():
                self.record(action, try_undo=True)

    def digest_body(self, task):
        numbers = manual.digested(self.chat, task)
        return digest_text(self.chat, task, numbers, self.setup.policy).partition("\n")[2]


def check(planned, setup):
    chat, sent = planned.after, text_of(planned)
    for message in chat.messages:
        for index, part in enumerate(message.parts):
            mark = chat.mark(message.id, index)
            assert mark != "pinned" or part.text in sent
            assert mark != "closed" or marker(message.id, index) not in sent.lower()
    roles = [message["role"] for message in planned.prompt.as_text()]
    roles = roles[roles[:1] == ["system"] :]
    assert roles == [("user", "assistant")[n % 2] for n in range(len(roles))]
    said = [s.ref for s in planned.prompt.segments if s.section in ("history", "pins", "message")]
    assert len(said) == len(set(said))
    assert planned.refusal or planned.prompt.tokens <= setup.limits.input_budget(setup.policy)
    assert planned.refusal or setup.count(sent) + setup.limits.reserved < setup.limits.window
    views = Status(chat, planned.prompt).tasks()
    assert sum(len(view.members) for view in views) == len(chat.messages)


@pytest.mark.parametrize("seed", range(30))
def test_the_promises_hold_after_every_step(seed):
    walk = Walk(seed)
    for _ in range(STEPS):
        walk.rng.choice([walk.turn, walk.act])()
        check(walk.plan(), walk.setup)
    log = decoder(list[Action]).decode(encode(walk.chat.log))
    draft = walk.draft("Why does the invoice parser skip the owner?")
    assert plan(Chat(log), draft, walk.setup).prompt == plan(walk.chat, draft, walk.setup).prompt
