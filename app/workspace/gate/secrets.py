"""The signs that a file or an output holds a secret."""

import re
from pathlib import Path

from ..disk.reading import Attachment

_BY_NAME = "files of this name usually hold secrets"
_SECRET_NAME = re.compile(
    r"\.env(\.(?!.*(example|sample|template|dist)$).+)?|.+\.(env|key|tfstate|tfvars)"
    r"|id_(rsa|dsa|ecdsa|ed25519)|\.(envrc|netrc|npmrc|pypirc|pgpass|git-credentials)"
    r"|credentials(\.json)?|secrets?\.(json|toml|ya?ml)",
    re.IGNORECASE,
)
# Each pattern starts with a literal, which keeps the search fast on megabytes.
_SECRET_TEXTS = {
    "a private key": [r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY"],
    "an API key or token": [
        r"sk-(?<![\w-]sk-)(?=[\w-]{0,60}\d)[\w-]{20}",
        r"sk_live_\w{20}",
        r"AKIA[A-Z0-9]{16}\b",
        r"AIza[\w-]{35}",
        r"gh[pousr]_[A-Za-z0-9]{30}",
        r"github_pat_\w{30}",
        r"glpat-[\w-]{20}",
        r"hf_[A-Za-z0-9]{34}",
        r"xox[abpr]-\d[\w-]{20}",
    ],
    "a password or key": [
        r"://[^\s:/@]{1,64}:[^\s/@${<]{8,128}@",
        *(
            name + r"""(?:=["']?|["']? ?[=:] ?["'])(?=[\w+/=-]{0,60}\d)[\w+/=-]{12}"""
            for name in ("_KEY", "TOKEN", "SECRET", "PASSWORD")
        ),
    ],
}


def secret_in(text: str) -> str:
    for what, patterns in _SECRET_TEXTS.items():
        if any(re.search(pattern, text) for pattern in patterns):
            return f"it holds {what}"
    return ""


def secret_in_file(path: Path, text: str) -> str:
    named = any(_SECRET_NAME.fullmatch(each.name) for each in (path, path.resolve()))
    return secret_in(text) or (_BY_NAME if named else "")


def new_secret(now: Attachment, before: str) -> str:
    """Why a file needs the user's yes again. A secret that was sent already is no reason."""
    if now.secret in ("", _BY_NAME, "it holds a private key"):  # no one line gives these away
        return now.secret
    old = set(before.split("\n"))
    added = secret_in("\n".join(line for line in now.text.split("\n") if line not in old))
    return added or (_BY_NAME if _SECRET_NAME.fullmatch(Path(now.name).name) else "")


def has_secret_name(path: str) -> bool:
    return bool(_SECRET_NAME.fullmatch(path.rpartition("/")[2]))


def secrets_in(text: str, name: str = "") -> list[tuple[int, int]]:
    patterns = _SECRET_TEXTS["an API key or token"]
    return [found.span() for each in patterns for found in re.finditer(each + r"[\w-]*", text)]


def is_distinctive(value: str) -> bool:
    return len(value) >= 8
