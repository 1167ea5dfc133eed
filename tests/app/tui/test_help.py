import re
from pathlib import Path

from foldchat.app.tui.chat.keys import binding_ids
from foldchat.app.tui.commands.table import COMMANDS, command_tables
from foldchat.app.tui.serving.commands import SERVING
from foldchat.app.tui.serving.screen import ServeScreen

KEYS = (Path(__file__).parents[3] / "docs/keys.md").read_text(encoding="utf-8")


def test_the_manual_has_the_apps_own_table_of_commands():
    assert "\n".join(command_tables(COMMANDS, {})) in KEYS


def test_the_manual_has_the_proxys_commands_and_their_keys_can_be_remapped():
    own = {name: command for name, command in SERVING.items() if command.group == "Agents"}
    assert "\n".join(command_tables(own, {})) in KEYS
    assert {binding.id for binding in ServeScreen.BINDINGS} - {None} <= binding_ids()


def test_the_manual_names_every_key_that_can_be_remapped():
    def is_named(name):
        group, _, rest = name.partition(".")
        row = next((line for line in KEYS.split("\n") if line.startswith(f"| `{group}.`")), "")
        return f"`{name}`" in KEYS or f"`/{name}" in KEYS or f"`{rest}`" in row

    assert [name for name in binding_ids() if not is_named(name)] == []


def test_the_manual_has_one_row_for_each_command():
    rows = re.findall(r"^\| `/(\w+)", KEYS.partition("## In `foldchat serve`")[0], re.MULTILINE)
    assert sorted(rows) == sorted(COMMANDS)
