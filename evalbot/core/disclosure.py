"""Who may see which text: `quote`, and the held-out `test` split.

A result marks each field that can repeat a trace as `Quotable`, and `disclosed` empties those fields before
any report is drawn. Such text counts as the product's, unless it lies within a part that sets `is_golden`.
"""

import dataclasses
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from operator import is_
from typing import Annotated, Any, TypeVar, cast, get_type_hints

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
    return quote == "all" or (quote == "golden" and golden)


def withholds_product_text(quote: Quote) -> bool:
    return in_ci() and not may_quote(quote, golden=False)


@contextmanager
def quoting_golden_text(quote: Quote) -> Iterator[None]:
    """An error raised inside loses what it quotes, where `quote` keeps golden text out of a log."""
    try:
        yield
    except InputError as error:
        if in_ci() and not may_quote(quote, golden=True):
            raise error.without_quotation() from None
        raise


def is_held_out(split: Split | None, severity: Severity | None = None, *, show_test: bool = False) -> bool:
    """Such text never enters a result, so that nobody tunes on it. A FATAL mistake has to be read."""
    return split == "test" and severity != "FATAL" and not show_test


def disclosed(result: T, quote: Quote, redact: Callable[[str], str] | None = None) -> T:
    """The result without the text that `quote` keeps from shared places, and with `redact` on the rest.

    The original stays whole. What needs no change is not copied, and what several parts share stays shared.
    """
    done: dict[tuple[int, bool], Any] = {}

    def visit(value: Any, golden: bool) -> Any:
        if isinstance(value, str):
            return redact(value) if redact else value
        if isinstance(value, list | tuple):
            items = [visit(item, golden) for item in value]
            return value if all(map(is_, items, value)) else getattr(value, "_make", type(value))(items)
        if isinstance(value, dict):
            entries = {key: visit(item, golden) for key, item in value.items()}
            return value if all(map(is_, entries.values(), value.values())) else entries
        if not _fields(value.__class__):
            return value
        key = id(value), getattr(value, "is_golden", golden)
        if key not in done:
            done[key] = part(value, key[1])
        return done[key]

    def part(value: Any, golden: bool) -> Any:
        allowed, update = may_quote(quote, golden=golden), {}
        if allowed and not redact:
            return value
        for name, quotable in _fields(value.__class__).items():
            held = getattr(value, name)
            empty = type(held)() if isinstance(held, list | tuple | dict) else None
            if (shown := empty if quotable and not allowed else visit(held, golden)) is not held:
                update[name] = shown
        if hasattr(value, "model_copy"):
            return value.model_copy(update=update) if update else value
        return dataclasses.replace(value, **update) if update else value

    return cast(T, visit(result, golden=False))


@cache
def _fields(kind: Any) -> dict[str, bool]:
    """Whether each field of a model or a dataclass is `Quotable`."""
    names = getattr(kind, "model_fields", None) or getattr(kind, "__dataclass_fields__", ())
    hints = get_type_hints(kind, include_extras=True) if names else {}
    return {name: "quotable" in getattr(hints[name], "__metadata__", ()) for name in names}
