"""Secrets that their shape gives away: providers' keys, tokens and private keys.

A made-up one keeps the provider's prefix and the length, and is zeros from there on.
"""

import re
from collections.abc import Iterator
from functools import cache, partial

from evalbot.redaction.match import Match

# The groups are what is secret. Where there are several, what stands between them is part of the shape.
_SHAPES = (
    r"sk-(?:proj-|svcacct-|admin-|None-|ant-[a-z]+\d\d-|or-v1-|lf-)?([\w-]{20,})",  # OpenAI and Anthropic
    r"[sr]k_(?:live|test)_([A-Za-z0-9]{16,})",  # Stripe
    r"whsec_([\w+/=]{24,})",
    r"(?:AKIA|ASIA)([A-Z0-9]{16})",  # AWS
    r"ABSK([A-Za-z0-9+/=]{60,})",
    r"AIza([\w-]{35})",  # Google
    r"GOCSPX-([\w-]{24,})",
    r"ya29\.([\w.-]{19,}[\w-])",
    r"gh[pousr]_([A-Za-z0-9]{30,})",  # GitHub
    r"github_pat_([A-Za-z0-9]{22})_([A-Za-z0-9]{59})",
    r"github_pat_(\w{40,})",
    r"gl(?:pat|dt|rt|ptt)-([\w-]{20,})",  # GitLab
    r"(?:xox[abeprs]|xapp-1)-(\w+)-(\w+)-([\w-]{16,})",  # Slack
    r"(?:xox[abeprs]|xapp-1)-([\w-]{16,})",
    r"hooks\.slack\.com/services/T\w+/B\w+/(\w{20,})",
    r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{40,})",
    r"SG\.([\w-]{16,})\.([\w-]{16,})",  # SendGrid
    r"SK([0-9a-f]{32})",  # Twilio
    r"key-([0-9a-f]{32})",  # Mailgun
    r"dapi([0-9a-f]{32})",  # Databricks
    r"lsv2_(?:pt|sk)_([0-9a-f]{32})_([0-9a-f]{10})",  # LangSmith
    r"(?:hf|gsk|r8|npm|sbp|nvapi|xai|pplx|csk|lin_api|ntn|secret|shp(?:at|ss|ca|pa)|do[opr]_v1)[_-]([A-Za-z0-9]{30,})",
    r"(?:pypi-|nvapi-|pcsk_|tvly-|dckr_pat_|sb_secret_|hvs\.|sntry[su]_|glsa_|ATATT|PMAK-)([\w=-]{24,})",
    r"(?:bot)?\d{8,10}:AA([\w-]{33})",  # Telegram
    r"eyJ([\w-]{8,})\.eyJ([\w-]{8,})\.([\w-]{8,})",  # A JSON web token
)
_UNBROKEN = re.compile(r"[A-Za-z0-9]{12}")
# A log may cut a key off before its closing line.
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----\s*"
    r"([^-\s](?:[^-]|-(?!----)){15,20000}?(?=\s*-----END)|[A-Za-z0-9+/=]{16,}(?:\s+[A-Za-z0-9+/=]{16,})*)"
)
_LINE_OF_A_KEY = 64


def find(text: str) -> Iterator[Match]:
    for key in _any_shape().finditer(text):
        parts = [key.span(group) for group, part in enumerate(key.groups(), 1) if part]
        if _looks_random(key[0]):
            yield Match("secret", key.start(), key.end(), key[0], partial(_made_up, key, parts))
    for key in _PRIVATE_KEY.finditer(text):
        make_up = partial(made_up_secret, _LINE_OF_A_KEY)
        yield Match("secret", key.start(1), key.end(1), "".join(key[1].split()), make_up)


def made_up_secret(length: int, number: int) -> str:
    return str(number).zfill(length)


@cache
def _any_shape() -> re.Pattern[str]:
    return re.compile(rf"(?<![A-Za-z0-9])(?:{'|'.join(_SHAPES)})(?![A-Za-z0-9])", re.ASCII)


def _looks_random(key: str) -> bool:
    """Tells a key from words with hyphens between them, such as `sk-learn-for-absolute-beginners`."""
    return not key.islower() or _UNBROKEN.search(key) is not None


def _made_up(key: re.Match[str], parts: list[tuple[int, int]], number: int) -> str:
    made_up = ""
    position = key.start()
    for start, end in parts:
        made_up += key.string[position:start] + made_up_secret(end - start, number)
        position = end
    return made_up
