"""Finds where a condition on a number turns true."""

from collections.abc import Callable


def boundary(holds: Callable[[float], bool], start: float, end: float, steps: int = 50) -> float:
    """Where `holds` turns true on the way from `start` to `end`, or `end` if it never does."""
    for _ in range(steps):
        middle = (start + end) / 2
        if holds(middle):
            end = middle
        else:
            start = middle
    return end
