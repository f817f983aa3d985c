"""International bank account numbers. A made-up one keeps the country, and has right check digits."""

import re
from collections.abc import Iterator
from functools import partial

from evalbot.redaction.match import Match
from evalbot.redaction.numbers import with_last_digits

# It starts at the first check digit, because a search for a digit is many times faster than one for a letter.
_AFTER_COUNTRY = re.compile(
    r"[0-9](?<=[A-Za-z]{2}[0-9])(?<![A-Za-z0-9]{4})[0-9](?=((?:[ \u00a0-]?[A-Za-z0-9]){11,31}))"
)
_GROUP = re.compile(r"[A-Za-z0-9]+")
_SHORTEST = 15


def find(text: str) -> Iterator[Match]:
    for found in _AFTER_COUNTRY.finditer(text):
        start = found.start() - 2
        compact = ""
        # Words may follow the last group, so the number ends wherever it first checks out.
        for group in _GROUP.finditer(text, start, found.end(1) + 1):
            compact += group[0].upper()
            if len(compact) >= _SHORTEST and _is_valid(compact):
                make_up = partial(_made_up, text[start : group.end()])
                yield Match("iban", start, group.end(), compact, make_up)
                break


def _is_valid(compact: str) -> bool:
    from stdnum import iban

    return iban.is_valid(compact, check_country=False)


def _made_up(written: str, number: int) -> str:
    from stdnum import iban

    country = written[:2]
    account = re.sub(r"[A-Za-z]", "X", written[4:])
    account = with_last_digits(account, str(number).zfill(len(account)))
    check_digits = iban.calc_check_digits(f"{country}00{account}")
    return f"{country}{check_digits}{account}"
