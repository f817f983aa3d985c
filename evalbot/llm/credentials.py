"""Which of the environment's values are secret, and how they are kept out of any text."""

import re
from collections.abc import Iterable, Mapping

_ENDPOINT = r"(OPENAI|ANTHROPIC|EVALBOT_\w+)"
_KEY_VARIABLE = re.compile(f"{_ENDPOINT}_API_KEY")
_HEADERS_VARIABLE = re.compile(f"{_ENDPOINT}_CUSTOM_HEADERS")
_SECRET_HEADER = re.compile("auth|key|token|secret|cookie|password", re.IGNORECASE)
# A shorter key is a local server's placeholder, and often an ordinary word.
_SHORTEST_SECRET = 8


def keys_in(environ: Mapping[str, str]) -> list[str]:
    """Every model endpoint's API key that is set."""
    keys = [value.strip() for name, value in environ.items() if _KEY_VARIABLE.fullmatch(name)]
    return [key for key in keys if key]


def secrets_in(environ: Mapping[str, str]) -> list[str]:
    """Every model endpoint's API key, and the credentials among its extra headers."""
    secrets = keys_in(environ)
    for name, value in environ.items():
        if _HEADERS_VARIABLE.fullmatch(name):
            secrets += secrets_in_headers(parse_headers(value))
    return secrets


def secrets_in_headers(headers: Mapping[str, str]) -> list[str]:
    """The values of the headers that carry a credential, without a scheme such as `Bearer`."""
    return [value.rpartition(" ")[2] for name, value in headers.items() if _SECRET_HEADER.search(name)]


def parse_headers(text: str) -> dict[str, str]:
    """Reads one `Name: value` from each line, as both SDKs do."""
    headers = {}
    for line in text.split("\n"):
        name, colon, value = line.partition(":")
        if colon:
            headers[name.strip()] = value.strip()
    return headers


def mask(text: str, secrets: Iterable[str]) -> str:
    """Replaces each secret with `***`. The longest go first, since one may hold another."""
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "***")
    return text
