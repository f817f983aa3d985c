"""Secrets that a name or a place gives away: passwords, `Authorization`, cookies and `api_key`."""

import re
from collections.abc import Iterator
from functools import lru_cache

from evalbot.redaction.match import Match

_PASSWORD = r"pass(?:word|wd|phrase|code)|pwd"
_OTHER_NAMES = (
    r"secret|token|(?:api|access|secret|private|subscription|account|auth|signing)[ _-]?key|credentials?"
)
_HEADERS = r"authorization|cookies?"
_FIELD = re.compile(rf"(?:{_PASSWORD}|{_OTHER_NAMES}|{_HEADERS})$")
# A cursor into a list of results, or the working directory.
_HARMLESS_FIELD = re.compile(r"(?:page|next|continuation|sync)[ _-]?token$|^(?:old)?pwd$")

# One of these is in any text that the patterns below can match, and looking for them is much faster.
_HINTS = ("pass", "pwd", "secret", "token", "key", "credential", "authorization", "cookie", "bearer")
_ASSIGNMENT = re.compile(
    rf"""(?P<name>{_PASSWORD}|{_OTHER_NAMES}|{_HEADERS})(?:["'`*]*[ \t]*[:=]>?\**|(?P<prose> is:?))[ \t]*"""
    r"""(?:(?P<quote>["'`])(?P<quoted>[^\n]{1,4000}?)(?P=quote)|(?=(?P<rest>[^\n"'`]{1,4000})))"""
)
_OPTION = re.compile(
    rf"""--(?P<name>[a-z-]{{0,20}}(?:{_PASSWORD}|{_OTHER_NAMES})) +["']?(?P<value>[^\s"'`-][^\s"'`]*)"""
)
_CURL_USER = re.compile(r"""curl\b(?:[^\n|;&]|\\\n){0,1000}? (?:-u|--user)[ =]["']?[^\s:"']+:([^\s"'`]+)""")
_BARE_VALUE = re.compile(r"[^\s&,;]*[^\s&,;.)\]}]")
_NAME_BEFORE = re.compile(r"[\w-]*$")
_BEARER = re.compile(r"bearer +([\w.~+/-]{11,}[\w~+/-]=*)")
_SCHEME = re.compile(r"\s*(?:(?:bearer|basic|token|digest|api-?key|bot|negotiate) +)?(\S+)", re.IGNORECASE)
_COOKIE = re.compile(
    r"(?:^|;)\s*(?!path=|domain=|expires=|max-age=|samesite=)[^\s=;]+=([^\s;]+)", re.IGNORECASE
)
_PASSWORD_IN_ADDRESS = re.compile(r"://[^\s/:@\"']*:([^\s/\"']+)@[\w\[]")
# Code that fetches a secret, or a note that says where one goes.
_STAND_IN = re.compile(
    r"[$%{<\[]|[*x.•…_-]+$|(?:none|null|true|false|string|undefined|redacted)$"
    r"|your[ _-]|[a-z_.]+[(\[]|\w+\.[a-z_]+\.",
    re.IGNORECASE,
)
_WORDS = re.compile(r"(?:[A-Z]?[a-z]+[_.' -]*|[A-Z]+[_. -]*)++[!?:]?")
_SHORTEST_PASSWORD = 4
_SHORTEST_TOKEN = 8


def find(text: str, field: str) -> Iterator[Match]:
    """`field` is the name of the field that the text is the value of."""
    if is_secret_field(field):
        yield from _in_value(text, 0, field.lower(), is_whole=True)
    if "://" in text:
        for address in _PASSWORD_IN_ADDRESS.finditer(text):
            if not _STAND_IN.match(address[1]):
                yield _secret(address[1], address.start(1))
    if "curl " in text:
        for login in _CURL_USER.finditer(text):
            yield from _in_value(login[1], login.start(1), "password", is_whole=False)
    # The dotted capital I is the one letter whose lower case is longer, which would shift every position.
    lowered = text.replace("İ", "I").lower()
    if not any(map(lowered.__contains__, _HINTS)):
        return
    for assignment in _ASSIGNMENT.finditer(lowered):
        yield from _assigned(text, assignment)
    for option in _OPTION.finditer(lowered):
        start, end = option.span("value")
        if not _HARMLESS_FIELD.search(option["name"]):
            yield from _in_value(text[start:end].rstrip(".,;)"), start, option["name"], is_whole=False)
    for bearer in _BEARER.finditer(lowered):
        yield from _in_value(text[bearer.start(1) : bearer.end(1)], bearer.start(1), "token", is_whole=False)


@lru_cache(maxsize=4096)
def is_secret_field(name: str) -> bool:
    lowered = name.lower()
    return _FIELD.search(lowered) is not None and not _HARMLESS_FIELD.search(lowered)


def _assigned(text: str, assignment: re.Match[str]) -> Iterator[Match]:
    """The secrets in `name: value` or `name=value`, as headers, code, JSON text and sentences have them."""
    lead = assignment.string[max(0, assignment.start() - 20) : assignment.end("name")]
    whole_name = _NAME_BEFORE.search(lead)
    if whole_name and _HARMLESS_FIELD.search(whole_name[0]):
        return
    name = assignment["name"]
    if assignment["quoted"]:
        start, end = assignment.span("quoted")
        yield from _in_value(text[start:end], start, name, is_whole=not assignment["prose"])
        return
    start, end = assignment.span("rest")
    if re.fullmatch(_HEADERS, name):
        yield from _in_value(text[start:end], start, name, is_whole=False)
        return
    value = _BARE_VALUE.match(text, start, end)
    if value:
        yield from _in_value(value[0], start, name, is_whole=False)


def _in_value(value: str, offset: int, name: str, *, is_whole: bool) -> Iterator[Match]:
    """The secrets in what stands under a secret's name. `is_whole` says that it is a value, not prose."""
    if name.endswith(("cookie", "cookies")) and "=" in value:
        for cookie in _COOKIE.finditer(value):
            yield _secret(cookie[1], offset + cookie.start(1))
        return
    if re.search(f"(?:{_PASSWORD})$", name):
        could_be_one = is_whole or not _WORDS.fullmatch(value)
        if could_be_one and len(value) >= _SHORTEST_PASSWORD and not _is_stand_in(value, is_whole):
            yield _secret(value, offset)
        return
    credential = _SCHEME.match(value)
    if not credential or _STAND_IN.match(credential[1]):
        return
    # Elsewhere a word may be just that: a model's `token`, or an `authorization` that is "approved".
    has_scheme = credential.start(1) > 0
    is_surely_secret = is_whole and (has_scheme or name.endswith(("key", "secret", "_token")))
    is_one_word = credential.end() == len(value.rstrip())
    looks_secret = len(credential[1]) >= _SHORTEST_TOKEN and not _is_words(credential[1])
    if looks_secret or (is_surely_secret and is_one_word):
        yield _secret(credential[1], offset + credential.start(1))


def _is_words(value: str) -> bool:
    """Whether the value reads as a word or a variable's name, and not as random characters."""
    capitals = sum(letter.isupper() for letter in value)
    is_random_case = not value.isupper() and capitals > len(value) / 3
    return _WORDS.fullmatch(value) is not None and not is_random_case


def _is_stand_in(password: str, is_whole: bool) -> bool:
    """A real password may start with any character, so in a field only a template's syntax excuses one."""
    if is_whole:
        return re.fullmatch(r"\$\{.*\}|\{.*\}|<.*>|\[.*\]|[*x•]+|string", password) is not None
    return _STAND_IN.match(password) is not None


def _secret(value: str, start: int) -> Match:
    length = len(value)

    def make_up(number: int) -> str:
        # It starts with a 1, so that a bare number in JSON text stays valid.
        return "1" + str(number).zfill(length - 1)

    return Match("secret", start, start + length, value, make_up, by_label=True)
