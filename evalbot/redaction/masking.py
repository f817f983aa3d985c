"""Keeps secrets and personal data out of reports, logs and records, whatever the config keeps elsewhere.

The patterns load with the first text, so a report that quotes nothing does not pay for them.
"""

from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from evalbot.redaction.redactor import Redactor


def mask(text: str) -> str:
    """The text with a name, such as `[card number]`, in place of each secret or piece of personal data."""
    return _redactor().mask(text)


def mask_value(value: Any) -> Any:
    """A JSON value with each text in it masked. A key such as `api_key` gives its value away."""
    from evalbot.redaction.values import rewrite_texts

    return rewrite_texts(value, _redactor().mask)


def safe_id(id: str) -> str:
    """The name of a product's trace or case in reports: its id, or a hash if that is personal data."""
    return _redactor().safe_id(id)


@cache
def _redactor() -> "Redactor":
    from evalbot.redaction.redactor import Redactor

    return Redactor()
