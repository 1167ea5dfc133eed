"""What a command and its parameters are, and how one is completed, asked for and run."""

import re
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple, Protocol, TypeVar

from msgspec import Struct

from foldchat.folding.log.chat import Chat
from foldchat.folding.log.ids import Ref, message_ref, rule_ref, task_ref
from foldchat.folding.planning.manual import Refused, parse
from foldchat.widgets.controls.completions import Completion, Completions
from foldchat.widgets.controls.listing import Option
from foldchat.widgets.controls.spans import Spans
from foldchat.widgets.views.labels import DOT, describe

from ...errors import FoldchatError
from ..dialogs import choose, write
from .context import Context

# Gets the context and one text for each parameter, and answers with what to tell the user.
Run = Callable[..., Awaitable[Spans | str | None]]
R = TypeVar("R", bound=Run)

ERRORS = (FoldchatError, Refused)  # shown to the user; any other is a fault of the app
# A path or a comment, such as /usr/bin or /* this */, is a message.
_LINE = re.compile(r"/([A-Za-z][\w-]*)(?:\s+(.*))?", re.DOTALL)
MOST_COMPLETIONS = 100
# What users of other clients type. Each finds our own command, and none is listed in the help.
SYNONYMS = {
    "clear": "chat",
    "resume": "chats",
    "cost": "stats",
    "context": "inspect",
    "compact": "fold",
}
ARRIVING = "the reply that is arriving"


class Parameter(Struct, frozen=True):
    """One word. An optional one is skipped if the next word does not look like its `pattern`."""

    name: str
    is_optional: bool = False
    pattern: str = ".*"

    def take(self, text: str) -> tuple[str, str]:
        """Its value, and the rest of the text."""
        word, rest = [*text.split(maxsplit=1), "", ""][:2]
        skipped = self.is_optional and not re.fullmatch(self.pattern, word, re.IGNORECASE)
        return ("", text) if skipped else (word, rest)

    def options(self, ui: Context, start: str) -> Iterator[Completion]:
        return iter(())

    def checked(self, ui: Context, value: str) -> str:
        return value

    async def ask(self, ui: Context, title: str, given: list[str]) -> str | None:
        options = [Option(text, text, hint) for text, hint in self.options(ui, "")]
        if not options:
            raise Refused("There is nothing to choose from yet.")
        return await choose(ui.app, title, options)


class Id(Parameter, frozen=True):
    kinds: str = "mt"
    pattern: str = r"[mtr]\d[\d.]*"
    takes_arriving: bool = False  # the reply that is not in the chat yet

    def options(self, ui: Context, start: str) -> Iterator[Completion]:
        chat, start = ui.session.chat, start.lower()
        typed = Ref(start)
        if self.takes_arriving and ui.arriving and ui.arriving.startswith(start):
            yield Completion(ui.arriving, ARRIVING)
        for kind in sorted(self.kinds, reverse=True):
            if start and not start.startswith(kind):
                continue
            found = (ref for ref in _newest_first(chat, kind) if ref.startswith(start))
            refs = list(islice(found, MOST_COMPLETIONS))
            if typed.kind and typed not in refs and chat.has(typed):
                refs.append(typed)
            yield from (Completion(ref, describe(chat, ref)) for ref in refs)

    def checked(self, ui: Context, value: str) -> str:
        if ui.arriving and value.lower() == ui.arriving and "m" in self.kinds:
            if self.takes_arriving:
                return ui.arriving
            raise Refused(f"{ui.arriving} is still arriving. Until it ends, it can only be pinned.")
        return parse(ui.session.chat, value, self.kinds)

    def of_row(self, chat: Chat, selected: Ref) -> str:
        """What the row under the cursor gives, if anything. For a task, a message of it will do."""
        if selected.kind == "m" and self.kinds == "t":
            return task_ref(chat.task_of(selected.number))
        return selected if selected.kind in self.kinds else ""


class Choice(Parameter, frozen=True):
    hints: Callable[[Context], Mapping[str, str]] = lambda ui: {}

    def options(self, ui: Context, start: str) -> Iterator[Completion]:
        found = self.hints(ui).items()
        return (Completion(name, hint) for name, hint in found if name.startswith(start.lower()))

    def checked(self, ui: Context, value: str) -> str:
        if value.lower() not in (names := self.hints(ui)):
            raise Refused(f"There is no {value!r}. Choose from {', '.join(names)}.")
        return value.lower()


class Text(Parameter, frozen=True):
    """The rest of the line. `initial` gets the context and the earlier arguments."""

    initial: Callable[..., str] = lambda *given: ""

    def take(self, text: str) -> tuple[str, str]:
        return text.strip(), ""

    async def ask(self, ui: Context, title: str, given: list[str]) -> str | None:
        return await write(ui.app, title, self.initial(ui, *given))


def _newest_first(chat: Chat, kind: str) -> Iterator[Ref]:
    if kind == "m":
        return (message_ref(m.id, n) for m in reversed(chat.messages) for n in range(len(m.parts)))
    if kind == "t":
        used = {*chat.tasks.of_messages, chat.tasks.current} - {0}
        return map(task_ref, sorted(used, reverse=True))
    return map(rule_ref, reversed(chat.rules))


class Command(NamedTuple):
    """`letter` works on the selected row, outside the composer; `key` works everywhere."""

    name: str
    group: str
    help: str
    parameters: tuple[Parameter, ...]
    run: Run
    letter: str
    key: str

    @property
    def usage(self) -> str:
        names = (f"[{p.name}]" if p.is_optional else p.name for p in self.parameters)
        return " ".join([f"/{self.name}", *names])

    @property
    def letter_id(self) -> str:
        """The name that remaps the letter. The key is remapped by the command's own name."""
        return f"row.{self.name}" if self.key else self.name

    @property
    def id_kinds(self) -> str:
        """The kinds of id that it takes as its first argument, if any."""
        first = self.parameters[0] if self.parameters else None
        return first.kinds if isinstance(first, Id) else ""

    @property
    def takes_arriving(self) -> bool:
        return any(isinstance(each, Id) and each.takes_arriving for each in self.parameters)

    def argument_for(self, ui: Context, selected: Ref) -> str:
        """The selected id, if it can be the first argument."""
        chat, first = ui.session.chat, self.parameters[0] if self.parameters else None
        if selected and selected == ui.arriving and "m" in self.id_kinds:
            return selected
        if isinstance(first, Id) and selected.kind and chat.has(selected):
            return first.of_row(chat, selected)
        return ""


COMMANDS: dict[str, Command] = {}


class Console(Context, Protocol):
    """A screen that takes commands."""

    as_message: str  # how to send a line that looks like a command, if it takes messages

    @property
    def commands(self) -> Mapping[str, Command]: ...


class Group(NamedTuple):
    """A decorator that adds a command to a table, under this title in help."""

    title: str
    table: dict[str, Command] = COMMANDS

    def __call__(
        self, name: str, help: str, *parameters: Parameter, letter: str = "", key: str = ""
    ) -> Callable[[R], R]:
        def add(run: R) -> R:
            self.table[name] = Command(name, self.title, help, parameters, run, letter, key)
            return run

        return add


def own_name(typed: str) -> str:
    return SYNONYMS.get(typed.lower(), typed.lower())


def key_of(ui: Console, name: str) -> str:
    """The key that a binding has now, as one would write it in a sentence."""
    command = ui.commands.get(name) or COMMANDS.get(name)
    default = command.key or command.letter if command else "esc"
    key = ui.session.services.settings.config.keys.get(name, default).partition(",")[0]
    return key if len(key) == 1 else key.title()


def command_tables(commands: Mapping[str, Command], remapped: Mapping[str, str]) -> Iterator[str]:
    """As Markdown, for help. docs/keys.md holds the same tables."""
    for group in dict.fromkeys(command.group for command in commands.values()):
        yield f"\n| {group} | Key | |\n|---|---|---|"
        for command in (each for each in commands.values() if each.group == group):
            bound = ((command.name, command.key), (command.letter_id, command.letter))
            keys = ", ".join(remapped.get(name, key) for name, key in bound if key)
            yield f"| `{command.usage}` | {keys.replace('question_mark', '?')} | {command.help} |"


def split_line(text: str) -> tuple[str, str] | None:
    """The name and the arguments of a slash command. None if the text is a message."""
    line = _LINE.fullmatch(text)
    return (line[1], line[2] or "") if line else None


async def perform(ui: Console, name: str, argument: str) -> Spans:
    """Asks for whatever is missing. Answers with what to tell the user."""
    from ...turn.drafting import check_size

    command, given = ui.commands[name], list[str]()
    for parameter in command.parameters:
        value, argument = parameter.take(argument)
        if not (value or parameter.is_optional):
            title = " ".join([f"/{name}", *given, parameter.name])
            if not (value := await parameter.ask(ui, title, given) or ""):
                return ()
        given.append(value and parameter.checked(ui, value))
    if argument.strip():
        raise Refused(f"That is more than “{command.usage}” takes.{ui.as_message}")
    check_size("".join(given), ())
    said = await command.run(ui, *given)
    return ((said, "soft"),) if isinstance(said, str) else said or ()


def usage_of(ui: Console, text: str) -> Spans | None:
    """A reminder for the command that is being typed. None if the text is a message."""
    if not (line := _LINE.fullmatch(text)):
        return () if text == "/" else None
    command = ui.commands.get(own_name(line[1]))
    return ((command.usage, "primary"), DOT, (command.help, "muted")) if command else ()


def completions(ui: Console, before: str) -> Completions:
    if not before.startswith("/") and "@" not in before:
        return Completions(len(before), [])
    from .completion import complete

    def arguments(name: str, start: str) -> Iterable[Completion]:
        place = len(before.removesuffix(start).split()) - 1
        parameters = ui.commands[own_name(name)].parameters[place : place + 1]
        return (option for parameter in parameters for option in parameter.options(ui, start))

    hints = {name: command.help for name, command in ui.commands.items()}
    for synonym, name in SYNONYMS.items():
        if name in hints and len(before) > len("/c"):  # sooner, they would crowd our own
            hints[synonym] = f"→ /{name}: {hints[name]}"
    return complete(before, hints, arguments, ui.files)
