"""Krippendorff's ordinal alpha: agreement among any number of raters, with gaps allowed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from random import Random
from statistics import quantiles

# The grades that one item got, in order.
Pattern = tuple[int, ...]


def ordinal_alpha(units: Iterable[Sequence[int]]) -> float | None:
    """Alpha over units, each the grades that one item got. With two grades it equals nominal alpha.

    Units with fewer than two grades say nothing about agreement and are skipped.
    None when no unit is left, or when every grade is the same.
    """
    patterns = _patterns(units)
    if not _varies(patterns):
        return None
    return _alpha(patterns)


def alpha_interval(units: Iterable[Sequence[int]], seed: int = 0) -> tuple[float, float] | None:
    """A 95% Bayesian-bootstrap interval over units. It does not depend on their order.

    None where alpha is, and where resampling cannot move it (all units alike, or no disagreement):
    an interval of no width would claim certainty.
    """
    patterns = _patterns(units)
    if len(patterns) < 2 or all(pattern[0] == pattern[-1] for pattern in patterns):
        return None
    random = Random(seed)
    size = sum(patterns.values())
    alphas = []
    # A scale of 0-100 has thousands of distinct units, where fewer resamples keep it to seconds.
    resamples = 1000 if len(patterns) <= 500 else 200
    for _ in range(resamples):
        # Like units share one gamma draw, so the cost does not grow with the number of items.
        draws = {pattern: random.gammavariate(count, 1) for pattern, count in patterns.items()}
        factor = size / sum(draws.values())
        alphas.append(_alpha({pattern: draw * factor for pattern, draw in draws.items()}))
    cuts = quantiles(alphas, n=40)
    return cuts[0], cuts[-1]


def _patterns(units: Iterable[Sequence[int]]) -> dict[Pattern, int]:
    """How many units got each combination of two or more grades."""
    counts: Counter[Pattern] = Counter()
    for unit, count in Counter(map(tuple, units)).items():
        if len(unit) > 1:
            counts[tuple(sorted(unit))] += count
    return dict(sorted(counts.items()))


def _varies(patterns: Iterable[Pattern]) -> bool:
    grades: set[int] = set().union(*patterns)
    return len(grades) > 1


def _alpha(weights: Mapping[Pattern, float]) -> float:
    frequency: defaultdict[int, float] = defaultdict(float)
    for pattern, weight in weights.items():
        for grade in pattern:
            frequency[grade] += weight

    # The ordinal distance between two grades is the squared difference of their mid-ranks,
    # which makes alpha a ratio of the variance within units to the variance overall.
    rank = {}
    total = 0.0
    for grade in sorted(frequency):
        rank[grade] = total + frequency[grade] / 2
        total += frequency[grade]
    overall = sum(count * (rank[grade] - total / 2) ** 2 for grade, count in frequency.items())
    within = 0.0
    for pattern, weight in weights.items():
        if pattern[0] != pattern[-1]:
            ranks = [rank[grade] for grade in pattern]
            mean = sum(ranks) / len(ranks)
            squares = sum((value - mean) ** 2 for value in ranks)
            within += weight * squares * len(ranks) / (len(ranks) - 1)
    return 1 - (total - 1) / total * within / overall
