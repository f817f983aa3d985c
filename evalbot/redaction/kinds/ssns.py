"""US social security numbers. A made-up one starts with 000, which is never issued."""

import re
from collections.abc import Iterator
from functools import partial

from evalbot.redaction.match import Match
from evalbot.redaction.numbers import END, START, Window, digits_of, names_an_identifier, with_last_digits

_NUMBER = re.compile(rf"{START}[0-9]{{3}}([ .-]?)[0-9]{{2}}\1[0-9]{{4}}{END}")
_LABEL = re.compile(r"(?:(?<![a-z])(?:ssn|itin)(?![a-z])|social[\W_]?sec)\D{0,30}$")


def find(window: Window) -> Iterator[Match]:
    for written in window.search(_NUMBER):
        digits = digits_of(written[0])
        label = window.label_before(written.start())
        is_plain = written[1] == "-" and _could_be_one(digits) and not names_an_identifier(label)
        if is_plain or _LABEL.search(label):
            make_up = partial(_made_up, written[0])
            yield Match("ssn", written.start(), written.end(), digits, make_up, by_label=not is_plain)


def _could_be_one(digits: str) -> bool:
    from stdnum.us import itin, ssn

    is_made_up = digits.startswith("00000")
    return is_made_up or ssn.is_valid(digits) or itin.is_valid(digits)


def _made_up(written: str, number: int) -> str:
    return with_last_digits(written, str(number).zfill(9))
