"""Who may see which text: `quote`, and the held-out `test` split.

A result marks each field that can repeat a trace as `Quotable`, and `disclosed` empties those fields before
any report is drawn. Such text counts as the product's, unless it lies within a part that sets `is_golden`.
"""

import dataclasses
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import chain
from operator import attrgetter, is_
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from evalbot.core.errors import InputError
from evalbot.core.vocabulary import Quote, Severity, Split

T = TypeVar("T")

Quotable = Annotated[T, "quotable"]
"""Withheld, a list or a dict is empty, and anything else is None."""


def in_github_actions() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def in_ci() -> bool:
    """Whether what is printed or written here may end up in a shared log or artifact."""
    return in_github_actions() or os.environ.get("CI", "").lower() in ("true", "1")


def may_quote(quote: Quote, *, golden: bool) -> bool:
    """Whether `quote` lets a golden trace's text, or else the product's, appear in shared places."""
    return quote == "all" or (quote == "golden" and golden)


def stricter_quote(one: Quote, other: Quote) -> Quote:
    """The setting that shows less."""
    return min(one, other, key=("none", "golden", "all").index)


def withholds_product_text(quote: Quote) -> bool:
    return in_ci() and not may_quote(quote, golden=False)


@contextmanager
def quoting_golden_text(quote: Quote) -> Iterator[None]:
    """Takes the quotation out of an error raised inside, where `quote` keeps golden text out of a log."""
    try:
        yield
    except InputError as error:
        if in_ci() and not may_quote(quote, golden=True):
            raise error.without_quotation() from None
        raise


def is_held_out(split: Split | None, severity: Severity | None = None, *, show_test: bool = False) -> bool:
    """Whether a trace's text is kept out of results, so that nobody tunes on it.

    That is the `test` split, but for a FATAL mistake, which has to be read.
    """
    return split == "test" and severity != "FATAL" and not show_test


def disclosed(result: T, quote: Quote, redact: Callable[[str], str] | None = None) -> T:
    """The result without the text that `quote` keeps from shared places, and with `redact` on the rest.

    The original stays whole. What needs no change is not copied, and what several parts share stays shared.
    """
    return cast(T, _Discloser(quote, redact).visit(result, golden=False))


def masked(result: T, mask: Callable[[Any], Any]) -> T:
    """The result with `mask` on the value of each `Quotable` field. Ids, paths and codes stay as they are."""
    return cast(T, _Masker(mask).visit(result, golden=False))


class _Discloser:
    """Walks a result. Each method returns the very object that it was given, if nothing in it changes."""

    def __init__(self, quote: Quote, redact: Callable[[str], str] | None) -> None:
        self._quote = quote
        self._redact = redact
        self._visited: dict[tuple[int, bool], Any] = {}
        """What became of each part, by its identity and whether its text is golden."""

    def visit(self, value: Any, golden: bool) -> Any:
        if _fields(value.__class__):
            return self._part_once(value, golden)
        if isinstance(value, str):
            return self._redact(value) if self._redact else value
        if isinstance(value, list | tuple):
            return self._sequence(value, golden)
        if isinstance(value, dict):
            return self._mapping(value, golden)
        return value

    def _part_once(self, part: Any, golden: bool) -> Any:
        if _sets_is_golden(part.__class__):
            golden = part.is_golden
        key = (id(part), golden)
        if key not in self._visited:
            self._visited[key] = self._part(part, golden)
        return self._visited[key]

    def _sequence(self, value: Any, golden: bool) -> Any:
        if self._holds_nothing_to_change(value):
            return value
        items = [self.visit(item, golden) for item in value]
        if all(map(is_, items, value)):
            return value
        if hasattr(value, "_make"):  # A NamedTuple.
            return value._make(items)
        return type(value)(items)

    def _holds_nothing_to_change(self, items: Any) -> bool:
        """Whether these are parts of one kind with no text at all, as a calibration's many pairs can be."""
        kinds = set(map(type, items))
        if len(kinds) != 1 or not _fields(*kinds):
            return False
        columns = (map(attrgetter(name), items) for name in self._fields_to_visit(items[0]))
        return all(value is None for value in chain(*columns))

    def _mapping(self, value: dict[Any, Any], golden: bool) -> dict[Any, Any]:
        entries = {key: self.visit(item, golden) for key, item in value.items()}
        if all(map(is_, entries.values(), value.values())):
            return value
        return entries

    def _part(self, part: Any, golden: bool) -> Any:
        """Visits a Pydantic model or a dataclass."""
        if self._changes_nothing(golden):
            return part
        update = {}
        for name, is_quotable in self._fields_to_visit(part).items():
            held = getattr(part, name)
            shown = self._quotation(held, golden) if is_quotable else self.visit(held, golden)
            if shown is not held:
                update[name] = shown
        if not update:
            return part
        if hasattr(part, "model_copy"):
            return part.model_copy(update=update)
        return dataclasses.replace(part, **update)

    def _fields_to_visit(self, part: Any) -> dict[str, bool]:
        if self._redact:
            return _fields(part.__class__)
        return _fields_that_may_quote(part.__class__)

    def _changes_nothing(self, golden: bool) -> bool:
        return may_quote(self._quote, golden=golden) and not self._redact

    def _quotation(self, value: Any, golden: bool) -> Any:
        """Visits the value of a `Quotable` field."""
        if may_quote(self._quote, golden=golden):
            return self.visit(value, golden)
        return _emptied(value)


class _Masker(_Discloser):
    """Rewrites what is inside the `Quotable` fields, and nothing else."""

    def __init__(self, mask: Callable[[Any], Any]) -> None:
        super().__init__("all", redact=None)
        self._mask = mask

    def _fields_to_visit(self, part: Any) -> dict[str, bool]:
        return _fields_to_mask(part.__class__)

    def _changes_nothing(self, golden: bool) -> bool:
        return False

    def _quotation(self, value: Any, golden: bool) -> Any:
        if not value:
            return value
        shown = self._mask(value)
        return value if shown == value else shown


def _emptied(value: Any) -> Any:
    if isinstance(value, list | tuple | dict):
        return type(value)()
    return None


@cache
def _fields(kind: Any) -> dict[str, bool]:
    """Whether each field of a model or a dataclass is `Quotable`."""
    names = getattr(kind, "model_fields", None) or getattr(kind, "__dataclass_fields__", ())
    if not names:
        return {}
    hints = get_type_hints(kind, include_extras=True)
    return {name: "quotable" in getattr(hints[name], "__metadata__", ()) for name in names}


@cache
def _fields_that_may_quote(kind: Any) -> dict[str, bool]:
    """As `_fields`, without those whose type has no room for a `Quotable`. Most fields are of such a type."""
    hints = get_type_hints(kind)
    fields = _fields(kind).items()
    return {name: is_quotable for name, is_quotable in fields if is_quotable or not _is_plain(hints[name])}


@cache
def _fields_to_mask(kind: Any) -> dict[str, bool]:
    """A part may name `unmasked_fields`, which must stay exact and can hold nothing new."""
    unmasked = getattr(kind, "unmasked_fields", ())
    fields = _fields_that_may_quote(kind).items()
    return {name: is_quotable for name, is_quotable in fields if name not in unmasked}


def _is_plain(hint: Any) -> bool:
    """Whether a value of this type is surely made of texts and numbers alone, and holds no part."""
    origin = get_origin(hint)
    if origin in (Union, UnionType, list, tuple, dict):
        return all(map(_is_plain, get_args(hint)))
    return origin is Literal or hint in (str, int, float, bool, NoneType, Ellipsis)


@cache
def _sets_is_golden(kind: Any) -> bool:
    # Asked of the class, since Pydantic is slow to find that an object lacks an attribute.
    return "is_golden" in _fields(kind) or hasattr(kind, "is_golden")
