"""Lets each stage of a long pipeline work on many items in a row, so that it stays in the CPU's cache."""

from collections.abc import Iterable, Iterator
from time import perf_counter
from typing import Generic, TypeVar

Item = TypeVar("Item")

_MOST_ITEMS = 250
# Items may be of any size, and a limit on time is also one on the memory that they take.
_MOST_SECONDS = 0.02


class Batch(Generic[Item]):
    """The latest few items."""

    def __init__(self) -> None:
        self.items: list[Item] = []
        self._due = perf_counter() + _MOST_SECONDS

    def add(self, item: Item) -> bool:
        """Returns whether the batch is full now."""
        self.items.append(item)
        return len(self.items) == _MOST_ITEMS or perf_counter() >= self._due


def read_ahead(items: Iterable[Item]) -> Iterator[Item]:
    """The same items, made in batches. An error in making one is raised after the items before it."""
    batch: Batch[Item] = Batch()
    try:
        for item in items:
            if batch.add(item):
                yield from batch.items
                batch = Batch()
    except Exception:
        yield from batch.items
        raise
    yield from batch.items
