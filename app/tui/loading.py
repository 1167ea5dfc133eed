"""Importing Textual without the parts that a start does not use, which are a tenth of its time."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

# Textual only calls what it takes from these, or else uses it in its command palette, which is off.
# Check that before raising its bound in pyproject.toml.
PUT_OFF = (
    *("textual.command", "textual.canvas", "textual.markup"),
    *("rich.markup", "rich.table", "rich.tree", "difflib", "mimetypes"),
)


class _PutOff(ModuleType):
    """Each name in it imports the real module when it is first called."""

    def __getattr__(self, name: str) -> type:
        if name.startswith("__"):
            raise AttributeError(name)

        def call(_: type, *arguments: Any, **named: Any) -> Any:
            return getattr(import_module(self.__name__), name)(*arguments, **named)

        return type(name, (), {"__new__": call})  # a class, since some are subclassed


def import_textual() -> None:
    """Whoever imports one of them afterwards gets the real one."""
    put_off = {name: _PutOff(name) for name in PUT_OFF if name not in sys.modules}
    sys.modules.update(put_off)
    import_module("textual.app")
    for name in put_off:
        del sys.modules[name]
