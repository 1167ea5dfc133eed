"""Guessing from a message alone: its task, a title, its rules, and what kind of message it is."""

from .prose import is_complaint, is_continuation, is_filler, is_question, looks_back, typed_words
from .references import refers_back
from .rules import find_rules, rule_words, sounds_lasting
from .signals import PastTurn
from .tagger import Tag, tag
from .titles import is_stand_in, title
from .withdrawals import may_replace, may_withdraw, sets_something, withdrawn

__all__ = [
    "PastTurn", "Tag", "find_rules", "is_complaint", "is_continuation", "is_filler", "is_question",
    "is_stand_in", "looks_back", "may_replace", "may_withdraw", "refers_back", "rule_words",
    "sets_something", "sounds_lasting", "tag", "title", "typed_words", "withdrawn",
]  # fmt: skip
