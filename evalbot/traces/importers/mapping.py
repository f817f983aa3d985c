"""Where the user says that things are in a row: `--map` and `--join`, or `traces` in the config."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from evalbot.config.traces import COLUMN_NAME, TracesConfig, compile_path
from evalbot.core.errors import InputError
from evalbot.traces.fields import as_text, is_blank, lookup
from evalbot.traces.trace import Fields
from evalbot.traces.values import unpacked

# With `role` and `content`, a row is one message.
TEXT_FIELDS = ("input", "output", "messages", "content")
_LEADING_NAME = re.compile(r'"([^"]+)"|([\w -]+)')


@dataclass(frozen=True)
class FieldMapping:
    paths: Mapping[str, str] = field(default_factory=dict)
    """For each field of a trace, the path to its value in a row."""
    join: str = ""
    """The path to the value that the rows of one conversation share."""
    used: set[str] = field(default_factory=set, compare=False)
    """The paths that have led to a value so far."""

    @classmethod
    def of(cls, config: TracesConfig) -> "FieldMapping":
        return cls(config.map, config.join or "")

    @property
    def locates_text(self) -> bool:
        return any(name in self.paths for name in TEXT_FIELDS)

    @property
    def columns(self) -> list[str]:
        """The names with which the paths start, which a reader must not respell."""
        starts = (_LEADING_NAME.match(path) for path in (*self.paths.values(), self.join))
        return [(start[1] or start[2]).strip() for start in starts if start]

    def values_in(self, row: Fields) -> Fields:
        """The mapped fields. One whose path leads to nothing is None."""
        return {name: self._search(path, row) for name, path in self.paths.items()}

    def session_of(self, row: Fields) -> str:
        """The value to join by. Blank if the row has none."""
        if not self.join:
            return ""
        return as_text(self._search(self.join, row)).strip()

    def _search(self, path: str, row: Fields) -> Any:
        value = _value_at(path, row)
        if value is None:
            value = _value_at(path, _with_json_read(row))
        if value is None or value == []:
            return None
        self.used.add(path)
        return value


NO_MAPPING = FieldMapping()


def has_text(values: Fields) -> bool:
    return any(not is_blank(values.get(name)) for name in TEXT_FIELDS)


def _value_at(path: str, row: Fields) -> Any:
    if path in row or COLUMN_NAME.fullmatch(path):
        return lookup(row, path)
    from jmespath.exceptions import JMESPathError, JMESPathTypeError

    try:
        return compile_path(path).search(row)
    except (JMESPathTypeError, TypeError):
        return None  # A function got another type than it takes, so this row has another shape.
    except JMESPathError as error:
        raise InputError(f"The path `{path}` cannot be followed: {error}.", fix="Correct it.") from None


def _with_json_read(value: Any) -> Any:
    """A copy in which JSON that was stored as text, as in a table's cell, is values."""
    value = unpacked(value)
    if isinstance(value, dict):
        return {key: _with_json_read(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_json_read(item) for item in value]
    return value
