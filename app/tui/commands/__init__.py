"""Everything the user can ask for. A command is one decorated function in a module here.

Slash commands, keys, the palette, a row's menu, completion and help are all made from one table.
"""

# Importing these fills the table, in the order in which help lists it.
from . import control, releasing, project, mcp, replies, changes, views, chats, settings  # noqa: F401  # isort: skip
