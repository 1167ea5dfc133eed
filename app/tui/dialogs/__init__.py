"""Dialogs: questions, texts to write and lists to choose from. Each loads when it first opens."""

from collections.abc import Sequence
from typing import Any

from textual.app import App

from foldchat.widgets.controls.listing import Option


async def write(app: App[Any], title: str, initial: str = "", text: str = "") -> str | None:
    from .basic import Prompt

    return await app.push_screen_wait(Prompt(title, initial, text))


async def confirm(app: App[Any], title: str, text: str, yes: str) -> bool:
    from .basic import Question

    return bool(await app.push_screen_wait(Question(title, text, yes)))


async def choose(
    app: App[Any], title: str, options: Sequence[Option], text: str = ""
) -> str | None:
    from .picker import Picker, matching

    return await app.push_screen_wait(Picker(title, matching(options), text=text))
