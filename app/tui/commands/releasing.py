"""Letting the model see what the gate holds back."""

from collections.abc import Iterator

from foldchat.widgets.controls.completions import Completion
from foldchat.widgets.plain.text import one_line, plural

from ...errors import FoldchatError
from .context import Context
from .control import sent
from .table import MOST_COMPLETIONS, Parameter


class _Held(Parameter, frozen=True):
    """A mask by its letters, a file that is no longer ignored by its name, or `all`."""

    def take(self, text: str) -> tuple[str, str]:
        return text.strip(), ""

    def options(self, ui: Context, start: str) -> Iterator[Completion]:
        gate = ui.session.services.gate
        newest = list(gate.releasable().items())[::-1][:MOST_COMPLETIONS]
        found = {_letters(mask): one_line(f"{before}…") for mask, before in newest}
        found |= dict.fromkeys(gate.unignored(), "git ignored it until the model changed that")
        found |= {"all": "every value that was masked so far"} if newest else {}
        return (Completion(name, hint) for name, hint in found.items() if name.startswith(start))

    async def ask(self, ui: Context, title: str, given: list[str]) -> str | None:
        if not any(self.options(ui, "")):
            raise FoldchatError("Nothing is masked that can be released.")
        return await super().ask(ui, title, given)


def _letters(mask: str) -> str:
    return mask.strip("[]").removeprefix("secret:")


@sent("release", "Stop masking a likely secret, until you leave this chat", _Held("SECRET"))
async def release(ui: Context, name: str) -> str:
    gate = ui.session.services.gate
    if name in gate.unignored():
        gate.release_path(name)
        return f"{name} is now read like any other file."
    masks = [mask for mask in gate.releasable() if _letters(name) in ("all", _letters(mask))]
    if not masks:
        raise FoldchatError(
            f"{name} is no mask that can be released. /release lists those that can. A provider's "
            "key never can, and after a restart its file must first be read again."
        )
    gate.release(masks)
    ui.show()
    return (
        f"Released {plural(len(masks), 'value')}. What was sent keeps its masks: /refresh an "
        "attached file, or have the model read it again."
    )
