"""What the kinds that are written in digits share: their edges, their labels and their layout."""

import re
from dataclasses import dataclass

# A number is not part of a longer word, a decimal or a hyphenated id.
START = r"(?<![A-Za-z0-9_])(?<![0-9][.-])"
END = r"(?![A-Za-z0-9_]|[.-][0-9]|-[A-Fa-f][0-9A-Fa-f]{3})"

_LABEL_CHARACTERS = 40
_IDENTIFIER_LABEL = re.compile(
    r"(?:order|invoice|tracking|ticket|reference|ref|booking|confirmation|reservation|serial|transaction"
    r"|sku|imei|isbn|ean|upc|(?<![a-z])[a-z]{0,2}id)s?"
    r"[\W_]{0,2}(?:number|num|no|code|ids?)?(?: is| was)?\W{0,6}$"
    r"|[$€£¥#] ?$"
)
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_NOT_A_DIGIT = re.compile(r"[^0-9]")


@dataclass(frozen=True, slots=True)
class Window:
    """A stretch of a text that holds a long run of digits."""

    text: str
    field: str
    """The name of the field that the text is the value of."""
    start: int
    end: int

    def search(self, pattern: re.Pattern[str]) -> list[re.Match[str]]:
        return list(pattern.finditer(self.text, self.start, self.end))

    def label_before(self, position: int) -> str:
        """The words that lead up to a position, in lower case. The field's name comes before the text."""
        words = self.text[max(0, position - _LABEL_CHARACTERS) : position]
        if position < _LABEL_CHARACTERS:
            words = f"{self.field} {words}"
        return _CAMEL_CASE.sub("_", words).lower()


def names_an_identifier(label: str) -> bool:
    """Whether the label says that an order number, another id or a price follows."""
    return _IDENTIFIER_LABEL.search(label) is not None


def digits_of(written: str) -> str:
    return _NOT_A_DIGIT.sub("", written)


def with_last_digits(written: str, digits: str) -> str:
    """The same layout, with its last digits replaced by these."""
    characters = list(written)
    places = [place for place, character in enumerate(written) if character.isdecimal()]
    for place, digit in zip(reversed(places), reversed(digits), strict=False):
        characters[place] = digit
    return "".join(characters)
