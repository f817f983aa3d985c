"""Payment card numbers. A made-up one has the same network and layout, and a right check digit."""

import re
from collections.abc import Iterator
from functools import partial

from evalbot.redaction.match import Match
from evalbot.redaction.numbers import END, START, Window, digits_of, names_an_identifier, with_last_digits

# A card may be followed by its expiry date or its code, so each layout that fits is tried, longest first.
_LAYOUTS = [
    re.compile(rf"{START}(?=({layout}){END})")
    for layout in (
        r"[0-9]{12,19}",
        r"[0-9]{4}(?:[\s.-]{1,3}[0-9]{4}){3}[\s.-][0-9]{1,3}",
        r"[0-9]{4}(?:[\s.-]{1,3}[0-9]{4}){2}[\s.-]{1,3}[0-9]{1,4}",
        r"[0-9]{4}[\s.-][0-9]{6}[\s.-][0-9]{4,5}",
    )
]
# Each network's numbers, by the digits that a made-up one starts with.
_NETWORKS = {
    "4": re.compile(r"4(?:\d{12}|\d{15}|\d{18})"),
    "55": re.compile(r"(?:5[1-5]|2[2-7])\d{14}"),
    "37": re.compile(r"3[47]\d{13}"),
    "36": re.compile(r"3(?:0[0-5]|[689]\d)\d{11,13}"),
    "35": re.compile(r"35\d{14,17}"),
    "2131": re.compile(r"(?:2131|1800)\d{11}"),
    "6011": re.compile(r"(?:6[0-5]|8[12])\d{14,17}"),
    "6759": re.compile(r"(?:50(?:18|20|38|8\d)|5[6-8]\d\d|6304|6390|6759|676[1-3]|0604)\d{8,15}"),
}
_LABEL = re.compile(r"(?:card|visa|amex|(?<![a-z])(?:cc|ccn|pan))(?![a-z])\D{0,25}$")


def find(window: Window) -> Iterator[Match]:
    for layout in _LAYOUTS:
        for written in window.search(layout):
            match = _card(written[1], written.start(), window.label_before(written.start()))
            if match:
                yield match


def _card(written: str, start: int, label: str) -> Match | None:
    from stdnum import luhn

    digits = digits_of(written)
    network = next((prefix for prefix, numbers in _NETWORKS.items() if numbers.fullmatch(digits)), None)
    is_called_a_card = _LABEL.search(label) is not None
    if not is_called_a_card and (network is None or names_an_identifier(label)):
        return None
    checks_out = luhn.is_valid(digits)
    is_plainly_a_card = network is not None and checks_out
    # A customer who mistypes one digit still gives the other fifteen away.
    is_mistyped = network is not None and len(digits) in (15, 16)
    if not is_plainly_a_card and not (is_called_a_card and (checks_out or is_mistyped)):
        return None
    make_up = partial(_made_up, written, network or "6759")
    return Match("card", start, start + len(written), digits, make_up, by_label=not is_plainly_a_card)


def _made_up(written: str, prefix: str, number: int) -> str:
    from stdnum import luhn

    body_length = len(digits_of(written)) - len(prefix) - 1
    digits = prefix + str(number).zfill(body_length)
    return with_last_digits(written, digits + luhn.calc_check_digit(digits))
