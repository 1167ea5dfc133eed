"""Finding standing rules, preferences and facts. They are kept for good, so doubt means no."""

import re
from collections.abc import Iterator
from functools import lru_cache

from msgspec import Struct

from ..text.terms import terms
from . import cues
from .prose import HEAD, clauses, is_filler, sentences, typed

LONGEST_RULE = 160
LONGEST_TYPED = 1000
MOST_QUOTED = 500
KEYED = ("language", "indentation", "version", "my")


class StatedRule(Struct, frozen=True):
    """A standing rule in the user's words. A later rule with the same non-empty key replaces it."""

    text: str
    key: str = ""


def own_sentences(text: str) -> list[str]:
    # Past a cut there is no telling whether a line is inside a fence, so the tail is not read.
    head = text[:HEAD]
    found = sentences(typed(head))
    if found and len(text) > HEAD and head.rstrip().endswith(found[-1]):
        found.pop()
    # Long prose is usually a pasted document, whose instructions are not the user's.
    return found if sum(map(len, found)) <= LONGEST_TYPED else found[:3]


def _request_starts(sentence: str) -> Iterator[re.Match[str]]:
    """The commas and conjunctions of a sentence after which a request begins."""
    for comma in re.finditer(r"[,，]\s*| (?=and |so )", sentence[:LONGEST_RULE]):
        found = cues.find("request", cues.plain(sentence[comma.end() :][:40]))
        if found and found.start() == 0:
            yield comma


def _rule_in(sentence: str) -> StatedRule | None:
    if len(sentence) > LONGEST_RULE or sentence.endswith((":", "：")):
        return None
    said = clauses(sentence)
    for cue in (*KEYED, "rule", "fact"):
        if found := cues.find(cue, said):
            if cues.find("not_a_rule", said):
                return None
            subject = f"{cue} {cues.quote(found)}" if found.lastindex else cue
            return StatedRule(sentence.rstrip(";；"), subject if cue in KEYED else "")
    return None


def split_rule(sentence: str) -> tuple[StatedRule | None, str]:
    """The rule that a sentence starts with, if any, and the rest of the sentence."""
    for end in [*(comma.start() for comma in _request_starts(sentence)), len(sentence)]:
        if rule := _rule_in(sentence[:end]):
            return rule, sentence[end:].lstrip(",， ")
    return None, sentence


def find_rules(text: str) -> list[StatedRule]:
    """The standing rules, preferences and facts that a message states, in its own words."""
    found = (split_rule(sentence)[0] for sentence in own_sentences(text))
    return list(dict.fromkeys(filter(None, found)))


def rule_words(text: str, wording: str) -> str:
    """The user's own sentences that a model's wording of a rule points at. None if it fits none."""
    own, wanted = own_sentences(text), set(terms(cues.simplified(wording)))
    shared = {s: len(wanted.intersection(terms(cues.simplified(s)))) for s in own}
    most = max(shared.values(), default=0)
    chosen = [s for s in own if shared[s] and (2 * shared[s] > most or sounds_lasting(s))]
    if not chosen and len(text) <= MOST_QUOTED:
        chosen = [s for s in own if sounds_lasting(s) or _rule_in(s)]
    while sum(map(len, chosen)) > MOST_QUOTED:
        chosen.remove(min(chosen, key=lambda s: shared[s] / len(s)))
    return " ".join(chosen)


@lru_cache(maxsize=512)
def sounds_lasting(text: str) -> bool:
    """Whether a short message may hold a rule that `find_rules` is too strict to take."""
    return cues.find("lasting", cues.plain(text)) is not None


def has_no_topic(text: str) -> bool:
    """Whether a message holds nothing but rules, greetings and acknowledgements."""
    return len(text) <= 3 * LONGEST_RULE and _has_no_topic(text)


@lru_cache(maxsize=256)
def _has_no_topic(text: str) -> bool:
    return all(is_filler(split_rule(sentence)[1]) for sentence in sentences(text.splitlines()))
