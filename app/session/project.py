"""What a project's new chats start with: its AGENTS.md, and the rules that were kept for it."""

import os
from hashlib import blake2b
from typing import Literal, NamedTuple

from msgspec.structs import replace

from foldchat.folding.log.chat import Chat
from foldchat.folding.log.events import Action, Rule
from foldchat.folding.planning import manual

from ..errors import FoldchatError
from ..store.projects import project_root
from .services import Services

AGENTS = "AGENTS.md"
# A rule's key says that it came from a project. A later rule with the same key replaces it.
_KEY = "project:"
AGENTS_KEY = _KEY + AGENTS
_ANYWAY = "In the app, /agents once sends it anyway."


class Kept(NamedTuple):
    kind: Literal["rule", "note"]
    text: str

    @property
    def key(self) -> str:
        return _KEY + blake2b(self.text.encode(), digest_size=6).hexdigest()


class Project:
    """The repository around the working folder, or else that folder alone."""

    def __init__(self, services: Services) -> None:
        folder = services.folder.resolve()
        self.root, above = project_root(folder), [folder, *folder.parents]
        inside = above[: above.index(self.root) + 1]
        self._agents = next((p / AGENTS for p in inside if os.path.isfile(p / AGENTS)), None)
        self._services = services
        self._notes = services.project

    @property
    def kept(self) -> list[Kept]:
        return [Kept(kind, text) for kind in ("rule", "note") for text in self._notes.texts(kind)]

    def keep(self, kept: Kept) -> None:
        self._notes.add(*kept)

    def unkeep(self, kept: Kept) -> None:
        self._notes.remove(*kept)

    @property
    def uses_agents(self) -> bool:
        return self._notes.texts("agents") == ["yes"]

    def answer(self, *, uses_agents: bool) -> None:
        self._notes.set("agents", "yes" if uses_agents else "no")

    def offer_agents(self) -> bool:
        """True only once. No answer counts as a no."""
        if is_due := bool(self._agents and not self._notes.texts("agents")):
            self.answer(uses_agents=False)
        return is_due

    def agents_text(self, *, unasked: bool = False) -> str:
        """Of the nearest AGENTS.md. The file may have changed since the yes, as by a pull."""
        from ..workspace.attaching.files import project_rules

        found = project_rules(self._agents.parent) if self._agents else None
        if not (found and self._agents):
            return ""
        if unasked and found.secret:
            raise FoldchatError(f"It may be a secret: {found.secret}. {_ANYWAY}")
        if unasked and not self._agents.resolve().is_relative_to(self.root):
            raise FoldchatError(f"It links out of the project. {_ANYWAY}")
        gate, text = self._services.gate, found.text.strip()
        return gate.without_keys(text) if found.secret else gate.mask(text)

    def start(self, chat: Chat) -> str:
        """Gives a chat with no message the project's rules. Answers with a warning, if any.

        They are stored with its next action, so a chat that is only opened stays blank, and can be
        taken up in another project.
        """
        if chat.messages:
            return ""
        wanted, warning = {kept.key: kept for kept in self.kept}, ""
        try:
            if self.uses_agents and (text := self.agents_text(unasked=True)):
                wanted, warning = {AGENTS_KEY: Kept("rule", text), **wanted}, masked_warning(text)
        except FoldchatError as error:
            warning = f"This chat starts without {AGENTS}. {error}"
        for rule in list(chat.rules.values()):
            if rule.key.startswith(_KEY) and wanted.get(rule.key) != (rule.kind, rule.text):
                chat.record(Action((Rule(rule.id, ""),)))
        for key, kept in wanted.items():
            if all(rule.text != kept.text for rule in chat.rules.values()):
                why = f"from {AGENTS}" if key == AGENTS_KEY else "kept for this project"
                chat.record(replace(keyed_rule(chat, kept, key), reason=why))
        return warning


def masked_warning(text: str) -> str:
    from ..workspace.gate.masks import masked_note

    return f"{AGENTS} · {note}." if (note := masked_note(text)) else ""


def keyed_rule(chat: Chat, kept: Kept, key: str) -> Action:
    action = manual.add_rule(chat, kept.text, note=kept.kind == "note")
    events = (replace(e, key=key) if isinstance(e, Rule) else e for e in action.events)
    return replace(action, events=tuple(events))
