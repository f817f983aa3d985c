"""What makes two traces the same one, in whichever file format each is stored."""

from collections.abc import Mapping
from typing import Any

from evalbot.core.digest import digest
from evalbot.files.editing.changes import cell_text
from evalbot.importing.labels import LabelFields
from evalbot.traces.fields import as_text, is_blank
from evalbot.traces.trace import CONTENT_FIELDS, Fields

# Stored ids are hashes of a trace without these fields, so the list cannot grow.
_ADDED_BY_PEOPLE = ("label", "labels", "severity", "note", "split")
COLUMNS = ("id", *CONTENT_FIELDS, *_ADDED_BY_PEOPLE)


def own_id(fields: Fields) -> str:
    return as_text(fields.get("id")).strip()


def content_id(fields: Fields) -> str:
    """The id for a trace that has none. Labelling the trace does not change it."""
    return digest(cells({name: value for name, value in fields.items() if name not in _ADDED_BY_PEOPLE}))


def id_of(fields: Fields) -> str:
    return own_id(fields) or content_id(fields)


def text_fields(fields: Fields, labels: LabelFields) -> Fields:
    """The fields that a judge sees by default. In a trace with none of those, any may hold its text."""
    content = {name: fields[name] for name in CONTENT_FIELDS if name in fields and not is_blank(fields[name])}
    return content or labels.removed_from(fields)


def cells(fields: Fields) -> dict[str, str]:
    """The fields that are not blank, as a table holds them."""
    return {name: cell_text(value) for name, value in fields.items() if not is_blank(value)}


def comparable(value: Any) -> str:
    """A value as text that is the same after a round trip through any file format."""
    return _trimmed(cell_text(value))


def fingerprint(texts: Mapping[str, str]) -> int:
    """Equal for equal `cells`. It means nothing outside this process."""
    return hash(frozenset([(name, _trimmed(text)) for name, text in texts.items()]))


def _trimmed(text: str) -> str:
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    return text.strip()
