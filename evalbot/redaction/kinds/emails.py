"""E-mail addresses. A made-up one is at example.com."""

import re
from collections.abc import Iterator

from evalbot.redaction.match import Match

# Latin, Greek and Cyrillic. In scripts without spaces, an address would take its whole sentence with it.
_LETTER = r"A-Za-z\u00c0-\u024f\u0370-\u04ff"
_DOMAIN = re.compile(
    rf"@(?:[{_LETTER}0-9-]{{1,63}}\.){{1,8}}(?P<last>xn--[a-z0-9-]+|[{_LETTER}]{{2,24}})(?![{_LETTER}0-9])"
)
_NAME_BACKWARDS = re.compile(rf"[{_LETTER}0-9._+'-]{{0,63}}[{_LETTER}0-9_]")
_LONGEST_NAME = 64
# As in `postgres://app:secret@db.example.com`.
_AFTER_A_PASSWORD = re.compile(r"://[^\s/:@\"']*:(?![0-9]+[?#])[^\s/\"']*$")
# As in `logo@2x.png`.
_FILE_SUFFIXES = frozenset({"png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "json"})


def find(text: str) -> Iterator[Match]:
    for domain in _DOMAIN.finditer(text):
        before = text[max(0, domain.start() - _LONGEST_NAME) : domain.start()]
        name = _NAME_BACKWARDS.match(before[::-1])
        if not name or domain["last"].lower() in _FILE_SUFFIXES:
            continue
        if _AFTER_A_PASSWORD.search(before):
            continue
        start = domain.start() - len(name[0])
        address = text[start : domain.end()].lower()
        is_git_remote = address.startswith("git@")
        if not is_git_remote:
            yield Match("email", start, domain.end(), address, _made_up)


def _made_up(number: int) -> str:
    return f"person{number}@example.com"
