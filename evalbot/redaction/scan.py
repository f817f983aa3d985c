"""Finds every secret and piece of personal data in a text."""

import re
import string
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

from evalbot.redaction.escapes import Unescaped
from evalbot.redaction.kinds import credentials
from evalbot.redaction.match import Match

# Seven or more digits, with at most a few spaces or marks between any two. Most such runs in logs are dates.
_DIGITS = re.compile(
    r"[0-9](?<![0-9]{2})(?![0-9]{3}-[01][0-9]-[0-3][0-9](?![0-9-]))(?:[\s()./-]{0,3}[0-9]){6,}"
)
# Room for a `+` or a bracket before the digits, and for a look at what follows them.
_MARGIN = 6
# Nothing shorter is found, unless its field's name gives it away.
_SHORTEST = 6
_LONGEST_REMEMBERED = 50_000
# A text's outline has `a` for each letter and `0` for each digit. It rules most patterns out at once.
_TO_OUTLINE = bytes.maketrans((string.ascii_letters + string.digits).encode(), b"a" * 52 + b"0" * 10)
_TO_WORD_CHARACTERS = bytes.maketrans(b"0_-", b"aaa")
_SHORTEST_KEY = b"a" * 16
_START_OF_IBAN = b"aa00"
_FEWEST_DIGITS = 7
# Models and word processors join a number's groups with dashes and spaces that only look like ASCII's.
_OTHER_HYPHEN = re.compile(r"[\u2010-\u2013\u2212](?<=[0-9)].)(?=[0-9(])")
_OTHER_SPACE = re.compile(r"[\u2007\u2009\u202f]")


def scan(text: str, field: str = "") -> tuple[Match, ...]:
    """The matches in order, with no two overlapping. `field` is the name that the text stands under."""
    if len(text) > _LONGEST_REMEMBERED:
        return _scan(text, field)
    return _remembered_scan(text, field)


def without_overlaps(matches: Iterable[Match]) -> tuple[Match, ...]:
    """Of matches that overlap, keeps the first and longest, and then the one that needed no label."""
    kept: list[Match] = []
    for match in sorted(matches, key=lambda match: (match.start, -match.end, match.by_label)):
        if not kept or match.start >= kept[-1].end:
            kept.append(match)
    return tuple(kept)


def _scan(text: str, field: str) -> tuple[Match, ...]:
    if len(text) < _SHORTEST and not credentials.is_secret_field(field):
        return ()
    if "\\" not in text and "%" not in text:
        found = tuple(_candidates(text, field))
        return found and without_overlaps(found)
    unescaped = Unescaped(text)
    matches = []
    for match in without_overlaps(_candidates(unescaped.text, field)):
        start = unescaped.original_position(match.start)
        end = unescaped.original_position(match.end)
        matches.append(replace(match, start=start, end=end))
    return tuple(matches)


# Logs repeat their system prompts, tool definitions and names on every row.
_remembered_scan = lru_cache(maxsize=1024)(_scan)


def _candidates(text: str, field: str) -> Iterator[Match]:
    """Each kind loads with the first text that could hold it, since its patterns are slow to compile."""
    text = _with_plain_numbers(text)
    outline = text.encode(errors="replace").translate(_TO_OUTLINE)
    if _SHORTEST_KEY in outline.translate(_TO_WORD_CHARACTERS):
        from evalbot.redaction.kinds import keys

        yield from keys.find(text)
    yield from credentials.find(text, field)
    if "@" in text:
        from evalbot.redaction.kinds import emails

        yield from emails.find(text)
    digit_count = outline.count(b"0")
    if digit_count > 1 and _START_OF_IBAN in outline:
        from evalbot.redaction.kinds import ibans

        yield from ibans.find(text)
    if digit_count < _FEWEST_DIGITS:
        return
    for digits in _DIGITS.finditer(text):
        from evalbot.redaction.kinds import cards, phones, ssns
        from evalbot.redaction.numbers import Window

        window = Window(text, field, max(0, digits.start() - _MARGIN), digits.end() + _MARGIN)
        yield from cards.find(window)
        yield from ssns.find(window)
        yield from phones.find(window)


def _with_plain_numbers(text: str) -> str:
    """The text with its numbers written as the patterns expect. No character changes its position."""
    if not text.isascii():
        return _OTHER_SPACE.sub(" ", _OTHER_HYPHEN.sub("-", text))
    if text.endswith(".0") and text[:-2].isdecimal():
        return text[:-2]  # pandas writes a column of whole numbers so, if one of its cells is empty.
    return text
