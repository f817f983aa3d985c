"""Finds the blocks of a conversation at which it failed, so that a page can open there and mark them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from evalbot.core.verdicts import Location
from evalbot.report.html.conversation import MessageBlock, readable_texts


class Mark(NamedTuple):
    """Where a check failed. A report reads it as a list, in this order."""

    position: int
    """The block's index in its conversation."""
    check: str
    text: str | None
    """The words to highlight."""


def marks_of(locations: Iterable[Location], blocks: Sequence[MessageBlock]) -> list[Mark]:
    """A mark for each location that lies in these blocks."""
    marks = []
    for location in locations:
        positions = [position for position, block in enumerate(blocks) if _lies_in(block, location)]
        if positions:
            best = max(positions, key=lambda position: _fit(blocks[position], location))
            marks.append(Mark(best, location.check, location.text))
    return marks


def _lies_in(block: MessageBlock, location: Location) -> bool:
    """Whether the block is part of the location's field and turn."""
    if block["field"] != location.field or "values" not in block:
        return False
    return location.turn in (None, block.get("turn"))


def _fit(block: MessageBlock, location: Location) -> int:
    """Ranks the blocks of one turn: the call that is named, then one with the words, then what was said."""
    if location.call is not None and block.get("call") == location.call:
        return 3
    if location.text and _squeezed(location.text) in _squeezed(" ".join(readable_texts(block["values"]))):
        return 2
    return int("role" in block)


def _squeezed(text: str) -> str:
    return " ".join(text.casefold().split())
