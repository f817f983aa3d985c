"""Which fields are labels, and on which of them a stored row and its source disagree."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from evalbot.traces.fields import is_blank, lookup, without
from evalbot.traces.labels import normal_spelling
from evalbot.traces.trace import Fields, without_bookkeeping
from evalbot.traces.values import object_in, unpacked

# Objects with a label under each key. A tracing platform's `scores` hold those that people gave there.
_HOLDERS = ("labels", "labelled_for", "scores")
_LABEL_NAME = re.compile(r"(?:^|[\s_.-])label(?:$|[\s_.-])|^(?:labels|labelled_for|scores)\.", re.IGNORECASE)


class LabelDifference(NamedTuple):
    field: str
    stored: Any
    source: Any


@dataclass(frozen=True)
class LabelFields:
    """The fields that are named like labels, and those that the config reads labels from."""

    declared: Collection[str] = ()

    def removed_from(self, fields: Fields) -> Fields:
        """The trace without its id, its labels and all else that people said of it."""
        labels = [name for name in fields if name in _HOLDERS or _LABEL_NAME.search(name)]
        return without(without_bookkeeping(fields), [*labels, *self.declared])

    def differences(self, stored: Fields, source: Fields) -> Iterator[LabelDifference]:
        """Each label that the source has, and the row has not."""
        for field in dict.fromkeys([*_label_fields(source), *self.declared]):
            new = _value(source, field)
            old = _value(stored, field)
            if not is_blank(new) and normal_spelling(unpacked(old)) != normal_spelling(unpacked(new)):
                yield LabelDifference(field, old, new)


def label_edit(stored: Fields, differences: list[LabelDifference]) -> Fields:
    """The values to set in a row, so that it has its source's labels."""
    edit: Fields = {}
    for field, _, value in differences:
        holder, _, key = field.partition(".")
        is_in_cell = key and field not in stored and isinstance(stored.get(holder), str)
        if is_in_cell and object_in(stored[holder]):
            edit[holder] = edit.get(holder, object_in(stored[holder])) | {key: value}
        else:
            edit[field] = value
    return edit


def _label_fields(fields: Fields) -> Iterator[str]:
    for name, value in fields.items():
        if name in _HOLDERS:
            yield from (f"{name}.{key}" for key in object_in(value))
        elif _LABEL_NAME.search(name):
            yield name


def _value(fields: Fields, field: str) -> Any:
    """The value at a dotted path, also where a table's cell holds the object around it."""
    value = lookup(fields, field)
    if not is_blank(value):
        return value
    holder, _, key = field.partition(".")
    return lookup(object_in(fields.get(holder)), key)
