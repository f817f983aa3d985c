"""A true failure rate, from what an imperfect judge flags.

The estimate is Rogan and Gladen's. The interval is the adjusted Wald interval of Lee et al.
(arXiv:2511.21140), which counts the error of the sample and of both golden classes.
"""

from math import sqrt
from statistics import NormalDist
from typing import NamedTuple

Z = NormalDist().inv_cdf(0.975)

Interval = tuple[float, float]


class Accuracy(NamedTuple):
    """A judge on golden traces."""

    caught: int
    missed: int
    false_alarms: int
    cleared: int


class _Share(NamedTuple):
    value: float
    variance: float


def beats_chance(judge: Accuracy) -> bool:
    """Whether the 95% interval of sensitivity + specificity - 1 lies above 0."""
    # Padding alone must not lift a judge that lacks a class, or that is no better than a coin as counted.
    if judge.caught * judge.cleared <= judge.missed * judge.false_alarms:
        return False
    s, t = _sensitivity_and_specificity(judge)
    return s.value + t.value - 1 > Z * sqrt(s.variance + t.variance)


def corrected_rate(flagged: int, sampled: int, judge: Accuracy) -> float:
    """From the unadjusted counts, for a judge that beats chance."""
    sensitivity = judge.caught / (judge.caught + judge.missed)
    false_alarm_rate = judge.false_alarms / (judge.false_alarms + judge.cleared)
    return _clipped((flagged / sampled - false_alarm_rate) / (sensitivity - false_alarm_rate))


def corrected_interval(flagged: int, sampled: int, judge: Accuracy) -> Interval:
    """95%, for a judge that beats chance."""
    p = _padded(flagged, sampled - flagged, Z**2 / 2)
    s, t = _sensitivity_and_specificity(judge)
    separation = s.value + t.value - 1
    rate = (p.value + t.value - 1) / separation
    centre = rate + 2 * Z**2 * (rate * s.variance - (1 - rate) * t.variance)
    variance = (p.variance + (1 - rate) ** 2 * t.variance + rate**2 * s.variance) / separation**2
    return _around(centre, variance)


def sampling_interval(flagged: int, sampled: int) -> Interval:
    """Agresti and Coull's 95% interval: the same padding, for a judge that is taken at its word."""
    return _around(*_padded(flagged, sampled - flagged, Z**2 / 2))


def _sensitivity_and_specificity(judge: Accuracy) -> tuple[_Share, _Share]:
    return _padded(judge.caught, judge.missed, 1), _padded(judge.cleared, judge.false_alarms, 1)


def _padded(hits: int, rest: int, padding: float) -> _Share:
    size = hits + rest + 2 * padding
    share = (hits + padding) / size
    return _Share(share, share * (1 - share) / size)


def _around(centre: float, variance: float) -> Interval:
    margin = Z * sqrt(variance)
    return _clipped(centre - margin), _clipped(centre + margin)


def _clipped(rate: float) -> float:
    return min(max(rate, 0.0), 1.0)
