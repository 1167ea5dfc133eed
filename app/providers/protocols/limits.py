"""Where a reply that does not end is stopped. Each limit is far beyond any model's output."""

from ..replies import Unfinished

LONGEST_REPLY = 4_000_000  # characters of answer and reasoning
LONGEST_CALLS = 1_000_000  # characters of the arguments of a reply's tool calls
MOST_PIECES = 1_000  # tool calls, blocks or items in a reply
MOST_IDLE = 50_000  # events in a row that add nothing
LONGEST_EVENT = 16_000_000  # bytes
LONGEST_STREAM = 256_000_000  # bytes
DEEPEST = 100  # levels of JSON
LAST_WORD_SECONDS = 10  # that the usage may take to follow the finish reason


class Excess(Unfinished):
    def __init__(self, limit: str) -> None:
        super().__init__(
            f"The server sent more than {limit}, which is foldchat's limit, so the reply was "
            "stopped there. Try again, or choose another model."
        )
