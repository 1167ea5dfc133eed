"""The names of files that usually hold secrets, with their backups' names."""

import re

BY_NAME = "files of this name usually hold secrets"
_SECRET_NAME = re.compile(
    r"(?!.*[._-](?:example|sample|template|dist)$)(?:"
    r"#?\.env(?:[\W_\d].*)?|(?:.+\.(?:env|key|tfstate|tfvars)|id_(?:rsa|dsa|ecdsa|ed25519)"
    r"|\.(?:envrc|netrc|npmrc|pypirc|pgpass|htpasswd|git-credentials|dev\.vars|my\.cnf)"
    r"|credentials(?:\.json)?|secrets?\.(?:json|toml|ya?ml))"
    r"(?:~|\.(?:bak|backup|old|orig|save|swp|local|\d+))*)",
    re.IGNORECASE,
)


def has_secret_name(path: str) -> bool:
    return bool(_SECRET_NAME.fullmatch(path.rpartition("/")[2]))
