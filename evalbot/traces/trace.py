"""A trace, and which of its fields are content and which are what people recorded about it."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from evalbot.core.errors import InputError
from evalbot.core.vocabulary import Label, Severity, Split, loose

Fields = dict[str, Any]

CONTENT_FIELDS = ("input", "context", "messages", "output")
# What people record about a trace. A judge never sees these.
BOOKKEEPING_FIELDS = (
    *("id", "label", "severity", "note", "split"),
    *("drawn", "failure_mode", "settled_as", "second_look", "labelled_for"),
)


# Every row of a file has the same few names.
_loose = lru_cache(maxsize=4096)(loose)


def is_bookkeeping(path: str, value: Any = None) -> bool:
    """Whether no judge may see this field, under any spelling that a reader would match to it.

    `labels`, `severities` and `notes` are bookkeeping as objects keyed by judge, which `value` shows.
    As text or a list, they are ordinary fields.
    """
    head, _, inside = _loose(path).partition(".")
    if head in ("labels", "severities", "notes"):
        if inside:
            is_list_item = inside.partition(".")[0].isdecimal()
            return not is_list_item
        return isinstance(value, dict)
    return head in BOOKKEEPING_FIELDS or head.startswith(("label_", "note_", "severity_", "failure_mode_"))


def bookkeeping(fields: Fields) -> Fields:
    return {name: value for name, value in fields.items() if is_bookkeeping(name, value)}


def without_bookkeeping(fields: Fields) -> Fields:
    return {name: value for name, value in fields.items() if not is_bookkeeping(name, value)}


@dataclass(slots=True)
class Trace:
    id: str
    fields: Fields
    file: str | None = None
    line: int | None = None

    def error(self, cause: str, fix: str = "") -> InputError:
        return InputError(cause, fix=fix, file=self.file, line=self.line)


@dataclass(slots=True)
class GoldenTrace(Trace):
    index: int = 0
    """Its position among the rows of its file."""
    label: Label | None = None
    severity: Severity | None = None
    note: str = ""
    split: Split | None = None
    ratings: tuple[Label, ...] = ()
    """Each rater's label, where there are several raters."""

    @property
    def counts(self) -> bool:
        """Whether it is part of the confusion matrix."""
        return self.label is not None and self.split != "train"
