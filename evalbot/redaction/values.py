"""Visits every text in a JSON value, together with the name that it stands under."""

from collections.abc import Callable
from typing import Any

from evalbot.redaction.kinds.credentials import is_secret_field

# Given a text and its field's name, returns the text to put in its place.
Rewrite = Callable[[str, str], str]

# A smaller number is no card or phone number.
_SMALLEST_NUMBER = 1_000_000
# A larger float has lost its last digits, and a made-up value would lose them too.
_MOST_EXACT_FLOAT = 2**53
# The keys under which a header or a span's attribute has its name, where it is an object of its own.
_NAME_KEYS = ("name", "key")
_VALUE_KEYS = ("value", "values", "stringValue", "arrayValue")


def rewrite_texts(value: Any, rewrite: Rewrite, field: str = "") -> Any:
    """A copy of the value with each text rewritten. Keys and long whole numbers count as texts."""
    if isinstance(value, str):
        return rewrite(value, field)
    if isinstance(value, dict):
        return _rewrite_object(value, rewrite, field)
    if isinstance(value, list | tuple):
        return _rewrite_list(value, rewrite, field)
    if type(value) is int and (value >= _SMALLEST_NUMBER or is_secret_field(field)):
        written = rewrite(str(value), field)
        return int(written) if written.isdecimal() else written
    if type(value) is float and value.is_integer() and _SMALLEST_NUMBER <= value < _MOST_EXACT_FLOAT:
        whole = rewrite_texts(int(value), rewrite, field)
        return float(whole) if isinstance(whole, int) else whole
    return value


def _rewrite_object(fields: dict[Any, Any], rewrite: Rewrite, field: str) -> dict[Any, Any]:
    rewritten = {}
    holds_cookies = field.lower() == "cookies"
    for key, value in fields.items():
        if not isinstance(key, str):
            rewritten[key] = rewrite_texts(value, rewrite)
            continue
        name = key
        if key in _VALUE_KEYS:
            name = _stated_name(fields) or field
        if holds_cookies and key not in _NAME_KEYS:
            name = "cookie"
        new_key = rewrite(key, "")
        rewritten[new_key] = rewrite_texts(value, rewrite, name)
    return rewritten


def _rewrite_list(items: list[Any] | tuple[Any, ...], rewrite: Rewrite, field: str) -> list[Any]:
    is_header_pair = len(items) == 2 and isinstance(items[0], str) and is_secret_field(items[0])
    # A schema lists the names of its `required` fields side by side.
    if is_header_pair and field not in ("required", "enum"):
        return [rewrite(items[0], field), rewrite_texts(items[1], rewrite, items[0])]
    return [rewrite_texts(item, rewrite, field) for item in items]


def _stated_name(fields: dict[Any, Any]) -> str:
    for key in _NAME_KEYS:
        name = fields.get(key)
        if isinstance(name, str):
            return name
    return ""
