"""Commands that change the user's files: applying a reply's code, and putting edits back."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from foldchat.folding.log.events import Action
from foldchat.folding.log.ids import Ref
from foldchat.folding.planning import file_edits
from foldchat.widgets.controls.listing import Option
from foldchat.widgets.plain.text import one_line, plural
from foldchat.widgets.transcript import CodeBlock, code_blocks

from ...errors import FoldchatError
from ..dialogs import choose, write
from .context import Context

if TYPE_CHECKING:
    from ...workspace.editing.edits import Rewrite
    from ...workspace.editing.proposals import Block, Proposal
    from ...workspace.gate.approval import Ask


async def apply_reply(ui: Context, ref: Ref, text: str, number: str) -> str | None:
    """Each file is asked about by itself. One that fails does not stop the others."""
    from ...workspace.gate.guard import Declined

    said, has_failed = [], False
    for proposal in await _chosen(ui, ref, text, number):
        try:
            if name := await _file_for(ui, proposal, text):
                said.append(await _apply(ui, ref, proposal, name))
        except Declined:
            said.append(f"{name} is unchanged.")
        except FoldchatError as error:
            said.append(str(error))
            has_failed = True
    if has_failed:
        raise FoldchatError(" ".join(said))
    return " ".join(said) or None


async def put_back(ui: Context, reversal: file_edits.Reversal) -> str:
    """Asks only about a sensitive file, or an edit whose place is not certain."""
    from ...workspace.editing import edits
    from ...workspace.gate import guard
    from ...workspace.gate.approval import Question

    edit, ask, gate = reversal.edit, _asker(ui), ui.session.services.gate
    try:
        file = await gate.open_text(edit.path, ask, "put back")
        rewrite = await asyncio.to_thread(edits.reversal, file, gate, edit, reversal.diff)
        if rewrite.doubt:
            title = f"put back {file.place.name} · {rewrite.doubt}"
            await guard.require(ask, Question("edit", title, rewrite.diff), "nothing was written")
    except guard.Declined:
        return f"{edit.path} is unchanged."
    await _write(ui, rewrite, reversal.done(rewrite.edit))
    done = f"Removed {edit.path} again" if rewrite.data is None else f"Put {edit.path} back"
    more = reversal.caveat or "The model is told with your next message."
    return f"{done}: {rewrite.size}. {more}"


def block_options(blocks: Sequence[CodeBlock]) -> list[Option]:
    sizes = (plural(block.code.count("\n") + 1, "line") for block in blocks)
    return [
        Option(str(number), f"{number} {block.language}", block.code[:200], size)
        for number, (block, size) in enumerate(zip(blocks, sizes, strict=True), 1)
    ]


def blocks_of(text: str) -> "list[Block]":
    from ...workspace.editing.proposals import Block, unfenced

    text = text.replace("\r\n", "\n")
    if bare := unfenced(text):
        return [bare]
    lines = text.split("\n")
    found = enumerate(code_blocks(text), 1)
    return [Block.within(lines, block.lines, number, block.code) for number, block in found]


async def _chosen(ui: Context, ref: Ref, text: str, number: str) -> "list[Proposal]":
    """Without a number: every block that is meant for a file, unless that is in doubt."""
    from ...workspace.editing.proposals import proposals

    blocks = await asyncio.to_thread(blocks_of, text)
    if not 1 <= int(number or 1) <= len(blocks):
        raise FoldchatError(f"{ref} has {plural(len(blocks), 'code block')}.")
    wanted = [blocks[int(number) - 1]] if number else blocks
    found = await asyncio.to_thread(proposals, wanted, ui.session.services.folder)
    if not found:
        raise FoldchatError("That diff has no changes in it.")
    if len(wanted) == 1:
        return found
    meant = [proposal for proposal in found if proposal.names or proposal.hunks]
    # Two versions of one file, such as before and after, are a choice.
    named = [name for proposal in meant for name in proposal.names]
    if meant and len(named) == len(set(named)):
        return meant
    options = block_options(code_blocks(text))
    picked = await choose(ui.app, f"Apply which block of {ref}?", options)
    return await _chosen(ui, ref, text, picked) if picked else []


async def _file_for(ui: Context, proposal: "Proposal", text: str) -> str:
    """Empty if the user gives none."""
    from ...workspace.editing.proposals import candidates

    names, is_sure = await asyncio.to_thread(candidates, proposal, text, ui.session.services.folder)
    if is_sure:
        return names[0]
    title = f"Which file is block {proposal.block.number} for?"
    options = [*(Option(name, name) for name in names), Option("", "Another file…")]
    name = await choose(ui.app, title, options) if names else ""
    if name == "":
        name = (await write(ui.app, title) or "").strip().removeprefix("@")
    return name or ""


async def _apply(ui: Context, ref: Ref, proposal: "Proposal", name: str) -> str:
    from ...workspace.editing.edits import rewritten
    from ...workspace.gate import guard
    from ...workspace.gate.approval import Question

    gate = ui.session.services.gate
    file = await gate.open_text(name, _asker(ui), "edit")
    rewrite = await asyncio.to_thread(rewritten, file, gate, proposal.text_for)
    title = f"{rewrite.title} · {rewrite.size}"
    if not proposal.hunks and rewrite.removed > rewrite.added + file.text.count("\n") / 2:
        title += " · this removes most of the file"
    await guard.require(_asker(ui), Question("edit", title, rewrite.diff), "nothing was written")
    await _write(ui, rewrite, file_edits.applied(ref, rewrite.edit))
    verb = "Created" if file.data is None else "Changed"
    return f"{verb} {one_line(file.place.name)}: {rewrite.size}."


async def _write(ui: Context, rewrite: "Rewrite", action: Action) -> None:
    from ...workspace.editing import edits

    await edits.write(rewrite)
    ui.session.keep(action)
    ui.show()


def _asker(ui: Context) -> "Ask":
    from ..dialogs.approval import approve

    return partial(approve, ui.app, can_always=False)
