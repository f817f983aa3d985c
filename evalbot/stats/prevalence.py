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
    """A judge's confusion matrix on golden traces."""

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
    sensitivity = _sensitivity(judge)
    specificity = _specificity(judge)
    separation = sensitivity.value + specificity.value - 1
    return separation > Z * sqrt(sensitivity.variance + specificity.variance)


def corrected_rate(flagged: int, sampled: int, judge: Accuracy) -> float:
    """The true failure rate, from the unadjusted counts. It is for a judge that beats chance."""
    sensitivity = judge.caught / (judge.caught + judge.missed)
    false_alarm_rate = judge.false_alarms / (judge.false_alarms + judge.cleared)
    return _clipped((flagged / sampled - false_alarm_rate) / (sensitivity - false_alarm_rate))


def corrected_interval(flagged: int, sampled: int, judge: Accuracy) -> Interval:
    """The 95% interval of the true failure rate. It is for a judge that beats chance."""
    flag_rate = _padded(flagged, sampled - flagged, Z**2 / 2)
    sensitivity = _sensitivity(judge)
    specificity = _specificity(judge)
    separation = sensitivity.value + specificity.value - 1
    rate = (flag_rate.value + specificity.value - 1) / separation
    centre = rate + 2 * Z**2 * (rate * sensitivity.variance - (1 - rate) * specificity.variance)
    from_passes = (1 - rate) ** 2 * specificity.variance
    from_failures = rate**2 * sensitivity.variance
    variance = (flag_rate.variance + from_passes + from_failures) / separation**2
    return _around(centre, variance)


def sampling_interval(flagged: int, sampled: int) -> Interval:
    """Agresti and Coull's 95% interval: the same padding, for a judge that is taken at its word."""
    flag_rate = _padded(flagged, sampled - flagged, Z**2 / 2)
    return _around(flag_rate.value, flag_rate.variance)


def _sensitivity(judge: Accuracy) -> _Share:
    return _padded(judge.caught, judge.missed, 1)


def _specificity(judge: Accuracy) -> _Share:
    return _padded(judge.cleared, judge.false_alarms, 1)


def _padded(hits: int, rest: int, padding: float) -> _Share:
    """The share of hits after `padding` is added to both counts, so that none or all is not certain."""
    size = hits + rest + 2 * padding
    share = (hits + padding) / size
    return _Share(share, share * (1 - share) / size)


def _around(centre: float, variance: float) -> Interval:
    margin = Z * sqrt(variance)
    return _clipped(centre - margin), _clipped(centre + margin)


def _clipped(rate: float) -> float:
    return min(max(rate, 0.0), 1.0)
