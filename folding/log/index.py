"""Which messages hold which terms."""

from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from threading import Lock

from ..text.terms import terms
from .events import Message, Noted
from .messages import MOST_WORDS, Messages


def words_of(message: Message) -> Sequence[str]:
    """A message from format 1 has none stored."""
    return message.words.split() if message.words else terms(message.content)


def _all_words(message: Message) -> Sequence[str]:
    """Only the first are stored. An attached file may have been refreshed since they were."""
    words = words_of(message)
    is_partial = len(words) >= MOST_WORDS or any(part.origin for part in message.parts)
    return terms(message.content) if is_partial else words


class Index:
    """A cache over a chat's messages, filled on demand so that opening a chat does not wait.

    Only the thread that owns the chat changes it. Another may read it, inside `reading`.
    """

    def __init__(self) -> None:
        self.lengths = [0]  # in terms, by message id
        self.total = 0
        self._held: list[Message] = []
        self._holders: defaultdict[str, list[int]] = defaultdict(list)
        self._notes = 0
        self._lock = Lock()

    def catch_up(self, messages: Messages, most: int | None = None) -> bool:
        """Takes in up to `most` new messages, and says whether that was all of them."""
        if self._holds(messages):
            return True
        with self._lock:
            self._forget_others(messages)
            for message in self._refreshed(messages):
                for term in _all_words(self._held[message.id - 1]):
                    self._holders[term].remove(message.id)
                self._held[message.id - 1] = message
                self._add(message.id, _all_words(message))
            for message in messages[len(self._held) :][:most]:
                words = _all_words(message)
                for term in words:
                    self._holders[term].append(message.id)
                self._held.append(message)
                self.lengths.append(min(len(words), MOST_WORDS))
                self.total += self.lengths[-1]
            return len(self._held) == len(messages)

    def take_notes(self, notes: dict[int, Noted]) -> None:
        """A note that the helper wrote is not in its reply's text, but finds that reply too."""
        if len(notes) != self._notes:
            with self._lock:
                for note in islice(reversed(notes.values()), max(0, len(notes) - self._notes)):
                    if note.by_helper:
                        self._add(note.reply, terms(f"{note.title} {note.text}"))
                self._notes = len(notes)

    @contextmanager
    def reading(self, messages: Messages, notes: dict[int, Noted]) -> Iterator[bool]:
        """Holds off every change. Yields whether it is of just these, and so of any use."""
        with self._lock:
            yield self._holds(messages) and len(notes) == self._notes

    def holders(self, term: str) -> Sequence[int]:
        """The newest are last."""
        return self._holders.get(term, ())

    def _holds(self, messages: Messages) -> bool:
        is_level = len(self._held) == len(messages) and self._held[-1:] == messages[-1:]
        return is_level and not self._refreshed(messages)

    def _refreshed(self, messages: Messages) -> list[Message]:
        """Those whose attached files have had their text replaced since they were taken in."""
        numbers = {number for number, _ in messages.attached if number <= len(self._held)}
        return [messages[n - 1] for n in numbers if messages[n - 1] != self._held[n - 1]]

    def _add(self, number: int, words: Iterable[str]) -> None:
        for term in words:
            if number not in self._holders[term]:
                insort(self._holders[term], number)

    def _forget_others(self, messages: Messages) -> None:
        """Copies of a chat share the index, and a scratch copy may have added a draft to it."""
        held = self._held
        while held and (len(held) > len(messages) or held[-1] != messages[len(held) - 1]):
            self.total -= self.lengths.pop()
            for term in _all_words(held.pop()):
                del self._holders[term][bisect_right(self._holders[term], len(held)) :]
