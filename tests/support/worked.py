"""Chats that a user has worked on by hand, so that their logs hold every kind of event."""

import random
from contextlib import suppress

from foldchat.folding.budget import Limits
from foldchat.folding.library.replay import Player
from foldchat.folding.log.chat import Chat
from foldchat.folding.log.events import Part
from foldchat.folding.log.messages import Draft
from foldchat.folding.planning import manual
from foldchat.folding.policy import PRESETS
from foldchat.folding.prompt.assembly import Setup
from foldchat.folding.text.tokens import count_tokens, remembering
from tests.support.chats import coding_chat

SETUP = Setup(PRESETS["eager"], Limits(window=3_000), remembering(count_tokens))


def worked_chat(messages, seed):
    rng, chat = random.Random(seed), Chat()
    player = Player(chat, SETUP)
    for message in coding_chat(messages, seed):
        if message["role"] == "assistant":
            player.reply(Draft.of(message["content"], SETUP.count))
        else:
            file = Part(f"LIMIT = {rng.random()}\n" * 8, kind="file", name="settings.py")
            player.replay(Draft.of(message["content"], SETUP.count, [file] * (rng.random() < 0.3)))
        meddle(chat, rng)
    return chat


def meddle(chat, rng):
    """One manual action, chosen at random."""
    message = f"m{rng.randint(1, len(chat.messages) or 1)}"
    task, other = (f"t{rng.randint(1, chat.tasks.last_id or 1)}" for _ in range(2))
    either = rng.choice([message, f"{message}.1", task])
    act = rng.choice(
        [
            lambda: manual.pin(chat, either),
            lambda: manual.restore(chat, either),
            lambda: manual.close(chat, either, SETUP),
            lambda: manual.close(chat, task, SETUP),
            lambda: manual.close(chat, "r1", SETUP),
            lambda: manual.new_task(chat, "By hand", subtask=rng.random() < 0.5),
            lambda: manual.switch(chat, task),
            lambda: manual.rename(chat, task, "Renamed"),
            lambda: manual.move(chat, message, task),
            lambda: manual.merge(chat, task, other),
            lambda: manual.split(chat, message),
            lambda: manual.edit_digest(chat, task, "It was written and tested."),
            lambda: manual.add_rule(chat, "Use type hints."),
            lambda: manual.configure("system", "Be brief."),
            lambda: manual.undo(chat),
            lambda: manual.undo(chat, rng.randrange(len(chat.log) or 1)),
        ]
    )
    with suppress(manual.Refused):
        chat.record(act())
