"""What a message brings along: files named with `@`, and the output of `!` commands."""

from .attaching.files import gather, project_rules
from .attaching.syntax import commands_in
from .commands.shell import run
from .disk.reading import Attachment, read_piped

__all__ = ["Attachment", "commands_in", "gather", "project_rules", "read_piped", "run"]
