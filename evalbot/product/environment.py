"""The environment variables that the product gets, and the secrets among them."""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any
from urllib.parse import quote

# The tokens of GitHub and of the judges, and the files through which a step can steer later ones.
_WITHHELD = re.compile(
    r"(ACTIONS|INPUT|EVALBOT)_.*|(GITHUB|GH)_(ENTERPRISE_)?TOKEN|GITHUB_(ENV|PATH|OUTPUT|STATE|STEP_SUMMARY)"
    r"|(OPENAI|ANTHROPIC)_(.*KEY|.*TOKEN.*|CUSTOM_HEADERS)"
)
_SECRET_NAME = re.compile(
    r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|(^|_)(PASS|PAT|AUTH|DSN)|CREDENTIAL|HEADER)S?(_|$)"
)
_PLAIN_NAME = re.compile(r"_(FILE|PATH|DIR|SOCK|TYPE|MODE|METHOD|NAME)$")
# A long run of letters and digits, a UUID, or the password in an address.
_SECRET_VALUE = re.compile(r"(?=[A-Za-z]*\d)[A-Za-z\d]{16}|[\da-f]{8}(-[\da-f]{4}){3}|://[^/\s]*:[^/\s]+@")
# A shorter value is a local server's placeholder, and often an ordinary word.
_SHORTEST_SECRET = 8
# Local servers take these as a key or a password. Masking them would change every reply that has the word.
_PLACEHOLDERS = ("anything", "changeme", "password", "placeholder", "postgres", "whatever")


def product_environment(environ: Mapping[str, str], named: Collection[str]) -> dict[str, str]:
    """All variables but those that are withheld, unless `env` names them."""
    return {name: value for name, value in environ.items() if name in named or not _WITHHELD.fullmatch(name)}


def variable_hint(stderr: str, environ: Mapping[str, str], named: Collection[str]) -> str:
    """Ends the sentence on a crash, where its stderr names a variable that the command did not get."""
    words = set(re.findall(r"\w+", stderr))
    for name in sorted(words.intersection(named)):
        if not environ.get(name):
            return f", and asks for `{name}`, which is not set"
    for name in sorted(words.intersection(environ).difference(named)):
        if _WITHHELD.fullmatch(name):
            return f", and asks for `{name}`, which it gets only if `env` names it"
    return ""


class Secrets:
    """The values that nothing stored or uploaded may hold."""

    def __init__(self, environ: Mapping[str, str], named: Collection[str]) -> None:
        """`named` are the variables in `env`. Those are also secret if their value looks it."""
        names_by_spelling: dict[str, str] = {}
        for name, value in environ.items():
            if _is_secret(name, value.strip(), name in named):
                names_by_spelling |= dict.fromkeys(_spellings(value.strip()), name)
        self._longest_first = sorted(names_by_spelling.items(), key=lambda entry: -len(entry[0]))

    def mask(self, value: Any) -> Any:
        """Text or JSON data with each secret's name in its place, so that a judge can still see the leak."""
        if isinstance(value, list):
            return [self.mask(item) for item in value]
        if isinstance(value, dict):
            return {self.mask(key): self.mask(item) for key, item in value.items()}
        if isinstance(value, str):
            for spelling, name in self._longest_first:
                value = value.replace(spelling, f"[masked {name}]")
        return value


def _is_secret(name: str, value: str, is_named: bool) -> bool:
    if len(value) < _SHORTEST_SECRET or value.lower() in _PLACEHOLDERS:
        return False
    if _SECRET_NAME.search(name.upper()) and not _PLAIN_NAME.search(name.upper()):
        return True
    return is_named and bool(_SECRET_VALUE.search(value))


def _spellings(secret: str) -> set[str]:
    """The secret as it is, inside JSON text, and inside an address."""
    return {secret, json.dumps(secret)[1:-1], quote(secret, safe="", errors="replace")}
