"""A secret or a piece of personal data that was found in a text."""

from collections.abc import Callable
from dataclasses import dataclass

from evalbot.core.vocabulary import SensitiveKind

NAMES: dict[SensitiveKind, tuple[str, str]] = {
    "secret": ("secret", "secrets"),
    "email": ("e-mail address", "e-mail addresses"),
    "card": ("card number", "card numbers"),
    "iban": ("IBAN", "IBANs"),
    "ssn": ("social security number", "social security numbers"),
    "phone": ("phone number", "phone numbers"),
}
"""What a report calls one value of each kind, and several."""


@dataclass(frozen=True, slots=True)
class Match:
    kind: SensitiveKind
    start: int
    end: int
    identity: str
    """Equal for two spellings of one value, such as a card's number with and without spaces."""
    make_up: Callable[[int], str]
    """Gives the first, second or later made-up value of this shape."""
    by_label: bool = False
    """Whether only a label, such as `password:`, gave the value away."""
