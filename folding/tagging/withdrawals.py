"""Finding the standing rules that a message plainly takes back. Doubt means no."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from . import cues
from .prose import clauses, words_of
from .rules import LONGEST_TYPED, StatedRule, find_rules, own_sentences, sounds_lasting


def withdrawn(text: str, rules: Sequence[str]) -> tuple[list[int], StatedRule | None]:
    """The places of the rules that a message takes back, and what it puts in their place."""
    own = own_sentences(text) if rules and len(text) <= LONGEST_TYPED else []
    general = [each for each in own if not cues.find("limited", clauses(each))]
    places = {place for each in general for place in _taken_back(clauses(each), rules)}
    if not places:
        return [], None
    following = [each for each in general if cues.find("successor", clauses(each))]
    return sorted(places), StatedRule(following[0]) if following else None


def may_withdraw(text: str, rule: str, is_newest: bool) -> bool:
    """Whether a message lets go of something that may be this rule.

    This is looser than `withdrawn`, since it only backs a model that says so too.
    """
    for sentence in _statements(text):
        said = clauses(sentence)
        if cues.find("relaxing", said) and _shares_subject(sentence, rule):
            return True
        for clause in said.splitlines():
            rest = cues.without("relaxing", clause)
            if rest != clause and cues.find("unnamed", rest):
                is_all = re.search(r"\brules\b|所有|全部", rest)
                if is_all or (is_newest and re.search(r"\b(?:that|this|rule)\b|[这那条]", rest)):
                    return True
    return False


def may_replace(text: str, rule: str, is_just_stated: bool) -> bool:
    """Whether a message says what holds from now on, on the subject of this rule."""
    kinds = {stated.key for stated in find_rules(rule) if stated.key}
    for sentence in _statements(text):
        if is_just_stated and cues.find("amending", clauses(sentence)):
            return True
        as_rules = (*find_rules(sentence), *find_rules(f"From now on, {sentence}"))
        is_same_kind = any(stated.key in kinds for stated in as_rules)
        if sets_something(sentence) and (is_same_kind or _shares_subject(sentence, rule)):
            return True
    return False


def sets_something(text: str) -> bool:
    """Whether it sounds like more than a request of the moment."""
    is_cued = any(cues.find(cue, clauses(text)) for cue in ("changing", "relaxing", "successor"))
    return is_cued or sounds_lasting(text) or bool(find_rules(text))


def _statements(text: str) -> list[str]:
    return [each for each in own_sentences(text) if not cues.find("exception", clauses(each))]


def _shares_subject(sentence: str, rule: str) -> bool:
    """Words that any rule or withdrawal may use do not count."""

    def subject(text: str) -> set[str]:
        said = clauses(text)
        for cue in ("henceforth", "relaxing", "about_rules", "forbidding", "any_subject"):
            said = cues.without(cue, said)
        return set(words_of(said))

    return bool(subject(sentence) & subject(rule))


def _taken_back(said: str, rules: Sequence[str]) -> Iterator[int]:
    """To stop using eval repeats a rule that forbids eval, and ends one that asks for it."""
    whole = list(map(_rule_clauses, rules))
    for clause in said.splitlines():
        if found := cues.find("dismissal", clause):
            subject = clause[found.end() :]
            is_last = cues.find("that_rule", subject)
            yield from [len(rules) - 1] if is_last else _meant(subject, whole)
        elif found := cues.find("ceasing", clause) or _replacing(clause, said):
            yield from _meant(clause[found.end() :], [_sides(rule)[0] for rule in whole])
        elif found := cues.find("permission", clause):
            yield from _meant(clause[found.end() :], [_sides(rule)[1] for rule in whole])


@lru_cache(maxsize=1024)
def _rule_clauses(rule: str) -> str:
    """Every message is compared with the same rules."""
    return clauses(rule)


def _replacing(clause: str, said: str) -> re.Match[str] | None:
    """One thing in place of another is an everyday request, unless it is said to last."""
    return cues.find("replacing", clause) if cues.find("henceforth", said) else None


def _sides(rule: str) -> tuple[str, str]:
    """What a rule asks for, and what it forbids."""
    asked, forbidden = [], []
    for clause in rule.splitlines():
        found = cues.find("forbidding", clause)
        cut = found.start() if found else len(clause)
        asked.append(clause[:cut])
        forbidden.append(clause[cut:])
    return "\n".join(asked), "\n".join(forbidden)


def _meant(words: str, rules: Sequence[str]) -> list[int]:
    """Those that hold most of the words, since one in common may be chance."""
    subject = set(words_of(cues.without("about_rules", words)))
    shared = [len(subject.intersection(words_of(rule))) for rule in rules]
    enough = max(1, len(subject) * (0.5 if words.isascii() else 0.4), *shared)
    return [place for place, count in enumerate(shared) if count >= enough]
