"""Fields by column name or dotted path, and their values as text."""

from collections.abc import Collection, Sequence
from typing import Any

from jiter import from_json

from evalbot.traces.trace import Fields


def lookup(fields: Fields, path: str) -> Any:
    """The value at `path`, or None. A column named `a.b` wins over `b` inside `a`."""
    if path in fields or "." not in path:
        return fields.get(path)
    value: Any = fields
    for key in path.split("."):
        if isinstance(value, dict):
            value = value.get(key)
        elif isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        else:
            return None
    return value


def overlaps(path: str, other: str) -> bool:
    """Whether one path is the other, or lies inside it."""
    mine = f"{path}.".casefold()
    theirs = f"{other}.".casefold()
    return mine.startswith(theirs) or theirs.startswith(mine)


def without(fields: Fields, paths: Collection[str]) -> Fields:
    """A copy that lacks the fields at these names or dotted paths."""
    kept = {}
    for key, value in fields.items():
        if key in paths:
            continue
        kept[key] = value
        if isinstance(value, dict):
            prefix = f"{key}."
            inside = [path.removeprefix(prefix) for path in paths if path.startswith(prefix)]
            if inside:
                kept[key] = without(value, inside)
    return kept


def as_text(value: Any) -> str:
    """A value as a person would type it: `true`, `3` for 3.0, and nothing for null."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def trace_id(fields: Fields, id_fields: Sequence[str]) -> str:
    """The values of the id fields, joined by `/`. Blank when any of them is."""
    if len(id_fields) == 1:
        return as_text(lookup(fields, id_fields[0])).strip()
    parts = [trace_id(fields, [field]) for field in id_fields]
    return "/".join(parts) if all(parts) else ""


def as_choice(value: Any) -> str:
    """A label, verdict or grade as text. A list of one, as Label Studio exports, is its value."""
    if isinstance(value, str) and value.startswith("["):
        # pandas writes a list into a table's cell with single quotes.
        parsed = from_cell(value.replace("'", '"'))
        if parsed is not None:
            value = parsed
    if isinstance(value, list) and len(value) < 2:
        value = next(iter(value), None)
    return as_text(value).strip()


def from_cell(text: str) -> Any:
    """The JSON in a table's cell, or None. Unlike `json`, jiter bounds nesting and lets no half emoji in."""
    try:
        return from_json(text.encode())
    except ValueError:
        return None


def with_lf(value: Any) -> Any:
    """A copy in which every CRLF is LF, so that a checkout's line ends change nothing."""
    if isinstance(value, str):
        # Looking for one character is many times faster than looking for two.
        return value.replace("\r\n", "\n") if "\r" in value else value
    if isinstance(value, list):
        return [with_lf(item) for item in value]
    if isinstance(value, dict):
        return {key: with_lf(item) for key, item in value.items()}
    return value


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value or value.isspace()
    return value is None or value == [] or value == {}
