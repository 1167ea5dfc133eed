"""Finding the secrets that only their place gives away, as in `password: hunter22`.

Rule sets for scanning repositories ask for high entropy here, and so pass over ordinary passwords.
This goes by the name, and then asks whether the value could be code, a placeholder or prose.
It never goes by the kind of file, so a line is masked alike in a file, a diff and grep's output.
"""

import re
import string
from collections.abc import Iterator

from .tokens import Span


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_PASSWORD = re.compile(
    r"\w*(?:password|passwd|passphrase|secret)|(?:db|admin|root|user|store|key|require|ssh)?pass"
    r"|passcode|pwd|pw|psk|masterauth"
)
_KEY = re.compile(r"(?:api|access|account|secret|private|auth|app|master)?(?:key|token)|auth|dsn")
_OF_A_KEY = _set(
    "api access account secret private auth app master client encryption signing license bearer "
    "refresh bot deploy admin service shared subscription webhook"
)
_AFTER_A_NAME = _set("base value data b64 base64 hex prod production dev staging test live old new")
_NOT_SECRET = _set("public pub publishable site cache page next continuation idempotency csrf")
_TELLING = _set(
    "password passwords passwd pass pwd pw passphrase secret secrets token key apikey credential "
    "credentials creds auth hash hashed"
)
# Types, keywords and stock values. Masking them hides nothing, and would garble other text.
_ORDINARY = _set(
    "true false none null nil undefined yes no on off string str bytes text int integer number "
    "bool boolean any object optional required varchar value values self this data input args "
    "config options default empty unset unknown expired missing invalid incorrect hidden redacted "
    "masked enabled disabled example sample placeholder dummy changeme todo test testing "
    "development production staging local localhost debug info warning error postgres postgresql "
    "mysql redis root admin user username name new old current field type env environment include "
    "omit inherit read write return await async function lambda the a your here"
)
_IN_A_SENTENCE = _set(
    "a an the to of for in on at by as is are was be or and not no if else with from that must "
    "should will can use used new await yield lambda require password passphrase secret string str"
)
_PLACEHOLDER = re.compile(
    r"(?i:your[\W_]|(?:change|replace)[\W_]?(?:me|this)|.*(?:xxxx|[_-]here$))|.*(?:\.\.\.|…|\*\*\*)"
    r"|\$[A-Za-z_]+$|\$[A-Z_][A-Z_\d]*$|\$\d$|.*(?:\$[{(]|\{\{|#\{|\{\w*\}|%[sv]$|%\(\w+\))"
    r"|<.*>$|\[.*\]$|\{.*\}$|%\w+%$|(?:\.{0,2}|~)(?:/[a-z._-][\w.-]*)+/?$|\w+://|(.)\1*$|\W+$"
)
_EXPRESSION = re.compile(
    r"[&*!@:$]?[A-Za-z_][\w$]*(?:(?:\??\.|::|->)[A-Za-z_][\w$]*)+!?$|[&*!]?[A-Za-z_][\w.:?]*[(\[<{]"
    r"|[(\[{<|>=/`\\]|[&*][a-z]"
)

_KEYWORD = re.compile(rb"pass|pw|psk|secret(?<!\[secret)|key|token|auth|dsn")
_IN_A_NAME = string.ascii_letters + string.digits + "_.-"
_QUOTED = r"""[bru@]?(?P<quote>\\?["'`])(?P<quoted>(?:(?!(?P=quote))\\?.){1,2000}+)(?P=quote)"""
_VALUE = rf"""(?:{_QUOTED}(?![\w"'])|(?P<bare>(?:(?!\\[nr"])[^\s"'`]){{1,2000}}))"""
_ASSIGNED = re.compile(
    r"""(?P<name>[\w.-]{1,60}+)(?:
        (?:\\?["'])?\]?(?:[ ]?:[ ]?&?[\w.\[\]| ]{3,30}?(?=[ ]=[ ])|[ ]string(?=[ ]=))?  # its type
        (?P<sign>[ \t]{0,40}(?:[:?]=|=>|=(?!=)|:(?!:))[ \t]{0,40}(?:[|>]-?\r?\n[ ]+)?)
      | (?P<paired>["']?(?:[ ]value=|,?\s{1,40}[-+ ]{0,40}"?value"?:[ ]))  # name and value apart
      | (?P<argument>["'],[ ]?|[ ](?:\|\||\?\?|or)[ ])(?=["'])  # a default, or define('A', 'b')
      | >(?P<element>[^<\s]{1,2000})</
      | (?P<space>[ ]{1,8})
    )(?(element)|"""
    + _VALUE
    + ")",
    re.VERBOSE | re.ASCII,
)
# What may stand before a name whose value follows after a mere space.
_TAKES_A_WORD = re.compile(r"(?:\b(?:ENV|setenv|set -g?x)|\blogin \S+) +$")
_IN_CODE = re.compile(r"(?:\b(?:const|let|var|val|if|return) |[(,] ?)$")
_LINE_START = re.compile(r"(?:\A|\n)(?:[\w./-]+:(?:\d+:)?)?[-+ \t]*\Z")  # also in grep and a diff
_PHRASE = re.compile(r"(?m)\w[\w!@$%^&*+-]{1,30}(?: \w[\w!@$%^&*+-]{0,30}){1,7}(?=[ \t]*\r?$)")
_LINE_END = re.compile(r"[ \t]*(?:[\r\n]|$|#|\\[nr\"]|[\"'`])")
# Each starts with a literal, which keeps the search fast on megabytes.
_ELSEWHERE = [
    re.compile(pattern)
    for pattern in (
        r"://[^\s:/@\"']{0,64}:([^\s/\"']{3,128})@[\w\[$]",
        r"Bearer ((?=[\w.~+/-]{0,60}\d)[\w.~+/-]{8,}=*)",
        r"uthorization\W{1,6}(?:Basic|[Tt]oken|bearer) ((?![a-z_]+\b)[\w.~+/-]{8,}=*)",
        r"curl [^\n]{0,300}?(?:-u|--user) ?[\"']?[\w.@-]{1,64}:([^\s\"']{4,128})",
        r"mysql\w{0,8} [^\n]{0,200}?(?<= )-p[\"']?([^\s\"']{4,128})",
        r"sshpass -p ?[\"']?([^\s\"']{4,128})",
        r"redis-cli [^\n]{0,200}?(?<= )-a [\"']?([^\s\"']{4,128})",
        r"IDENTIFIED (?:WITH \w+ )?BY '([^'\n]{4,128})'",
        r"hooks\.slack\.com/\w+/([\w/]{30,})",
        r"/api/webhooks/\d+/([\w-]{30,})",
    )
]


def passwords_in(text: str) -> Iterator[Span]:
    end = 0
    # As bytes, so that lower case has the same offsets.
    for keyword in _KEYWORD.finditer(text.encode("ascii", "replace").lower()):
        if keyword.start() >= end and (found := _ASSIGNED.match(text, keyword.start())):
            end = found.end("name")
            if span := _assigned(text, found):
                yield span
    for pattern in _ELSEWHERE:
        for found in pattern.finditer(text):
            if not is_ordinary(found[1]):
                yield found.span(1)


def is_secret(name: str, value: str) -> bool:
    """For a value that is certainly no code, such as a variable's in the environment."""
    words = _words(name)
    while len(words) > 1 and (words[-1] in _AFTER_A_NAME or words[-1].isdigit()):
        words.pop()
    if not words or _NOT_SECRET.intersection(words) or is_ordinary(value):
        return False
    if _PASSWORD.fullmatch(words[-1]):
        if words[-1] in ("pass", "pw", "pwd") and not name.isupper() and len(value) < 6:
            return False  # a test's count of passes
        if words[-1] == "pwd" and value.startswith("/"):
            return False
        is_prose = value[0].isupper() or value[-1] in ".: " or _TELLING & set(_words(value))
        return len(value) >= 4 and not (is_prose and " " in value) and not _is_foreign(value)
    if not _KEY.fullmatch(words[-1]) or " " in value or not value.isascii():
        return False
    is_bare = words[-1] in ("key", "token", "auth", "dsn")
    if not is_bare or _OF_A_KEY.intersection(words[-2:-1]):
        return len(value) >= 6
    if words[-1] == "token":
        return len(value) >= 8 and (is_random(value) or (name.isupper() and len(words) > 1))
    return len(value) >= 16 and is_random(value) and (name.isupper() or value.strip("=").isalnum())


def speaks_of_a_secret(name: str) -> bool:
    return not _TELLING.isdisjoint(_words(name)[-1:])


def is_ordinary(value: str) -> bool:
    """A placeholder, a path, or a name such as `new_password` that only speaks of a secret."""
    if _PLACEHOLDER.match(value):
        return True
    if not re.fullmatch(r"[A-Za-z_.-]+", value):
        return False
    words = set(_words(value))
    is_variable = value.isupper() and "_" in value and bool(words & _TELLING)
    return is_variable or words <= _ORDINARY | _TELLING | _OF_A_KEY


def is_random(value: str) -> bool:
    """Whether it changes often between digits, capitals and small letters, as no name does."""
    pieces = re.findall(r"\d+|[A-Z]?[a-z]+|[A-Z]+", value)
    if any(map(str.isdigit, pieces)):
        return len(pieces) > 1 and (value.isalnum() or len(pieces) * 4 >= len(value))
    return value.isalpha() and len(pieces) * 3 >= len(value)


def _assigned(text: str, found: re.Match[str]) -> Span | None:
    before = text[max(0, found.start() - 80) : found.start()]
    start = before[len(before.rstrip(_IN_A_NAME)) :]
    name, before = start + found["name"], before.removesuffix(start)
    group = next(each for each in ("quoted", "bare", "element") if found[each])
    at, value = found.start(group), found[group]
    if found["space"]:
        is_option = name.startswith("--") and not value.startswith("-") and not value.isupper()
        is_setting = name in ("requirepass", "masterauth") or _TAKES_A_WORD.search(before)
        is_sql = name.lower() == "password" and found["quote"] == "'"
        if not (is_setting or is_sql or (is_option and (found["quoted"] or _is_odd(value)))):
            return None
    elif found["argument"]:
        is_default = before.endswith(("('", '("')) or "," not in found["argument"]
        if not (is_default and name.rpartition(".")[2].isupper()):
            return None
    elif group == "bare":
        if phrase := _passphrase(text, at, name, before):
            return phrase
        value = _literal(text, found, name, before)
    elif found["quote"] == "`" and not _is_odd(value):  # Markdown
        return None
    return (at, at + len(value)) if value and is_secret(name, value) else None


def _passphrase(text: str, at: int, name: str, before: str) -> Span | None:
    """Several words with no quotes, as a settings file allows, unless they read as a sentence."""
    if not ((found := _PHRASE.match(text, at)) and _LINE_START.search(before)):
        return None
    is_prose = _IN_A_SENTENCE.intersection(found[0].lower().split())
    if is_prose or name == "PASS" or not _PASSWORD.fullmatch("".join(_words(name)[-1:])):
        return None
    is_words = all(map(str.islower, found[0].split())) and found[0].count(" ") > 1
    is_stock = _ORDINARY.intersection(_words(found[0]))
    return found.span() if _is_odd(found[0]) or (is_words and not is_stock) else None


def _literal(text: str, found: re.Match[str], name: str, before: str) -> str:
    """A value with no quotes, or "" if it reads as code or as prose."""
    value, sign = found["bare"], found["sign"] or ": "
    is_last = bool(_LINE_END.match(text, found.end()))
    if sign == "=" and before.endswith((";", "?", "&")):  # in a connection string or a URL
        return re.split("[;&]", value)[0]
    if name == "PASS" and sign != "=":  # a test's result
        return ""
    if not is_last or value[-1] in ",;)}:":
        value, is_last = value.rstrip(",;)}.:"), False
    if sign == "=" and name.isupper() and not re.match(r"[a-z_.]+[(\[]|\w+\.\w+\.|[(\[{]", value):
        return value if is_last or not re.fullmatch(r"[A-Z_a-z]+\.\w+|[A-Z_]+", value) else ""
    if _EXPRESSION.match(value) and not (is_last and is_random(value) and value[-1] not in "([{]"):
        return ""
    if name.startswith(("self.", "this.")) or (_IN_CODE.search(before) and " =" in sign):
        return ""
    is_telling = not _TELLING.isdisjoint(_words(value))
    if _is_odd(value):
        is_name = is_telling and bool(re.fullmatch(r"[A-Za-z_]+\d{1,2}", value))
        return "" if is_name and not is_last else value
    is_name = is_telling and "-" not in value
    is_setting = sign == "=" and name.startswith("--")
    return value if (is_last or is_setting) and len(value) >= 6 and not is_name else ""


def _is_odd(value: str) -> bool:
    """Unlike a word or a name."""
    return bool(re.search(r"\d|\w[!@#$%^&*+]", value))


def _is_foreign(value: str) -> bool:
    """A translation of the word, as in a file of messages."""
    return not value.isascii() and not _is_odd(value)


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", name)]
