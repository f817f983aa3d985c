"""Phone numbers. A made-up one keeps the country and the layout, and goes on with 555, as in a film."""

import re
from collections.abc import Iterator
from functools import partial

from evalbot.redaction.match import Match
from evalbot.redaction.numbers import END, START, Window, digits_of, names_an_identifier, with_last_digits

_GAP = r"[ \u00a0.-]"
_END = rf"(?:{END}|(?=x[0-9]|ext))"
_INTERNATIONAL = re.compile(r"(?<![A-Za-z0-9+])\+ ?[1-9](?:[ \u00a0()./-]{0,3}[0-9]){6,16}(?![0-9])")
_NORTH_AMERICAN = re.compile(
    rf"{START}(?:(?:00)?1{_GAP}?)?(?:\([2-9][0-9]{{2}}\){_GAP}?|[2-9][0-9]{{2}}{_GAP})[0-9]{{3}}{_GAP}[0-9]{{4}}{_END}"
)
# Most other countries write a zero before the area code.
_NATIONAL = re.compile(
    rf"{START}(?:\(0[1-9][0-9]{{0,3}}\) ?|0[1-9][0-9]{{0,3}}{_GAP})[0-9](?:{_GAP}?[0-9]){{5,8}}{_END}"
)
_ANY = re.compile(rf"{START}\(?[0-9](?:[ \u00a0()./-]{{0,2}}[0-9]){{6,14}}{_END}")
_LABEL = re.compile(
    r"(?:(?:phone|telefon|mobile|whatsapp|msisdn|(?<![a-z])(?:tel|cell|fax|sms))(?![a-z])\D{0,20}"
    r"|(?<![a-z])(?:call|ring|text|reach|contact)(?:ed|ing)?"
    r"(?: (?:me|us|him|her|them|you|back|number|at|on|is))*:? )$"
)
_DATE = re.compile(
    r"[0-9]{4}[./-][01]?[0-9][./-][0-3]?[0-9]\b|\b[0-3]?[0-9][./-][0-3]?[0-9][./-](?:19|20)[0-9]{2}"
)
_DECIMAL_OR_ADDRESS = re.compile(r"\+?[0-9]+\.[0-9]+|[0-9]{1,3}(?:\.[0-9]{1,3}){3}")
# Years, prices and opening hours, which often follow a word such as "phone".
_RANGE = re.compile(r"\(?(?:(?:19|20)[0-9]{2} ?- ?(?:19|20)[0-9]{2}|[0-9]{1,3}[05]0 ?- ?[0-9]{1,3}[05]0)")
_LAST_GROUP = re.compile(r"[ \u00a0/(]+[0-9.-]+$")


def find(window: Window) -> Iterator[Match]:
    for written in window.search(_INTERNATIONAL):
        yield from _international(written[0], written.start())
    for layout in (_NORTH_AMERICAN, _NATIONAL, _ANY):
        for written in window.search(layout):
            if _DATE.search(written[0]) or _DECIMAL_OR_ADDRESS.fullmatch(written[0]):
                continue
            if _RANGE.fullmatch(written[0]):
                continue
            label = window.label_before(written.start())
            national = _national_digits(written[0])
            is_plain = layout is not _ANY and len(national) in (9, 10)
            if (is_plain or _LABEL.search(label)) and not names_an_identifier(label):
                yield _phone(written[0], written.start(), national, by_label=not is_plain)


def _international(written: str, start: int) -> Iterator[Match]:
    """The longest start of the text that can be a number, since other digits may follow one."""
    import phonenumbers

    while written and not _DECIMAL_OR_ADDRESS.fullmatch(written):
        try:
            number = phonenumbers.parse(written)
            possibility = phonenumbers.is_possible_number_with_reason(number)
        except phonenumbers.NumberParseException:
            possibility = phonenumbers.ValidationResult.TOO_LONG
        if possibility == phonenumbers.ValidationResult.IS_POSSIBLE:
            yield _phone(written, start, str(number.national_number), by_label=False)
            return
        last_group = _LAST_GROUP.search(written)
        if not last_group:
            return
        written = written[: last_group.start()]


def _national_digits(written: str) -> str:
    """The digits without those that are dialled before the area code."""
    digits = digits_of(written).lstrip("0")
    if len(digits) == 11:
        return digits.removeprefix("1")
    return digits


def _phone(written: str, start: int, national: str, *, by_label: bool) -> Match:
    make_up = partial(_made_up, written, len(national))
    return Match("phone", start, start + len(written), national, make_up, by_label)


def _made_up(written: str, length: int, number: int) -> str:
    # 202-555-0100 to 0199 are kept for fiction.
    prefix = "202555" if length >= 10 else "555"
    return with_last_digits(written, prefix + str(100 + number).zfill(length - len(prefix)))
