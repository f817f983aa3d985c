"""Kendall's tau-b: whether two sets of scores put the same things in the same order."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from math import comb, sqrt


def tau_b(first: Sequence[float], second: Sequence[float]) -> float | None:
    """From -1 (reversed) to 1 (the same order), corrected for ties.

    None for fewer than two scores, and when either side gives everything one score.
    """
    points = sorted(zip(first, second, strict=True))
    pairs = comb(len(points), 2)
    tied_first = _ties(first)
    tied_second = _ties(second)
    if pairs in (tied_first, tied_second):
        return None
    discordant = 0
    earlier: list[float] = []
    for _, score in points:
        place = bisect_right(earlier, score)
        discordant += len(earlier) - place
        earlier.insert(place, score)
    untied = pairs - tied_first - tied_second + _ties(points)
    return (untied - 2 * discordant) / sqrt((pairs - tied_first) * (pairs - tied_second))


def _ties(values: Iterable[Hashable]) -> int:
    """The number of pairs of equal values."""
    return sum(comb(count, 2) for count in Counter(values).values())
