"""Whether a product fails more often than it did, from repeated trials of the same cases.

A rate is the mean of the cases' shares of failures, so a case with more trials weighs no more than another.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from math import ceil, comb, exp, log, sqrt
from operator import mul
from statistics import NormalDist, fmean
from typing import NamedTuple

POWER = 0.9
"""A suite catches a regression if it blocks it this often."""
MOST_TRIALS = 1000

_z = NormalDist().inv_cdf


class CaseCounts(NamedTuple):
    base_failed: int
    base_trials: int
    head_failed: int
    head_trials: int

    @property
    def base_share(self) -> float:
        return self.base_failed / self.base_trials

    @property
    def head_share(self) -> float:
        return self.head_failed / self.head_trials

    @property
    def change(self) -> float:
        """One division, so that equal changes are equal floats."""
        rise = self.head_failed * self.base_trials - self.base_failed * self.head_trials
        return rise / (self.base_trials * self.head_trials)

    @property
    def pooled_variance(self) -> float:
        """Of one trial, if both sides are the same product."""
        return _trial_variance(self.base_failed + self.head_failed, self.base_trials + self.head_trials)


def permutation_p(cases: Sequence[CaseCounts]) -> float:
    """The exact chance of this many failures on the head, or more, if each case's trials were shuffled.

    With one trial a side it is McNemar's one-sided test, and with one case it is Fisher's.
    """
    # No shuffle changes a case whose trials all agree, and it would only add rounding errors.
    mixed = [c for c in cases if 0 < c.base_failed + c.head_failed < c.base_trials + c.head_trials]
    if not (observed := sum(case.head_failed for case in mixed)):
        return 1.0
    kinds = Counter((c.base_failed + c.head_failed, c.base_trials, c.head_trials) for c in mixed)

    def reaches_observed(tilt: float) -> bool:
        return sum(number * _shuffled(*kind, tilt).mean for kind, number in kinds.items()) >= observed

    # Weighing each count by exp(tilt * count) centres them on the observed one, so both tails can be cut.
    tilt = _boundary(reaches_observed, 0, 30, steps=15) if not reaches_observed(0) else 0

    @cache
    def total(some: tuple[tuple[int, int, int], ...]) -> _Spread:
        half = len(some) // 2
        return total(some[:half]).plus(total(some[half:])) if half else _shuffled(*some[0], tilt)

    lowest, chances, log_scale = total(tuple(sorted(kinds.elements())))
    tail = (chance * exp(log_scale - tilt * n) for n, chance in enumerate(chances, lowest) if n >= observed)
    # Rounding must not lift a p of exactly 1/20 over a level of 0.05.
    return min(float(f"{sum(tail):.11g}"), 1.0)


def holm_levels(ps: Sequence[float], level: float) -> list[float]:
    """The level that Holm's method holds each test to. A test is significant if its p is at most its own."""
    levels, remaining = [level] * len(ps), len(ps)
    for index in sorted(range(len(ps)), key=ps.__getitem__):
        levels[index] = level / remaining
        remaining -= ps[index] <= levels[index]
    return levels


def change_interval(cases: Sequence[CaseCounts], p: float, level: float) -> tuple[float, float]:
    """Bounds on the head's rate less the base's. Each end is wrong about `level` of the time, at most.

    It is a score interval. The variance grows with the distance from what was seen, as in Tango's interval
    for pairs, so a small suite in which nothing changed still leaves room for a regression. Inverting the
    exact test would not: it learns nothing from a case that never fails, and so covers as little as 26%.
    """
    size, change = len(cases), fmean(case.change for case in cases)
    pooled = sum(case.pooled_variance * (1 / case.base_trials + 1 / case.head_trials) for case in cases)
    seen = max(pooled, sum(map(_unpooled_variance, cases))) / size**2
    one_trial = fmean(1 / min(case.base_trials, case.head_trials) for case in cases) / size

    def ruled_out(true: float) -> bool:
        variance = seen / 2 + sqrt(seen**2 / 4 + one_trial**2 * max(true * (true - change), 0))
        # The correction is for counts, which move in steps.
        return abs(true - change) - one_trial / 4 > _z(1 - level) * sqrt(variance)

    low, high = _boundary(ruled_out, change, -1), _boundary(ruled_out, change, 1)
    # The exact test has the last word on whether no change is ruled out.
    return (max(low, min(change, 0)), max(high, 0)) if p <= level else (min(low, 0), high)


def detectable_change(cases: Sequence[CaseCounts], level: float) -> float | None:
    """The smallest rise in the rate that this suite catches, rounded up. None if it catches none."""
    suite = _Suite.of(cases)
    if not suite.catches(suite.passing, level):
        return None
    change = _boundary(lambda change: suite.catches(change, level), 0, suite.passing)
    steps = 100 if change > 0.03 else 1000
    return min(ceil(change * steps) / steps, suite.passing)


def trials_to_detect(cases: Sequence[CaseCounts], change: float, level: float) -> int | None:
    """How many trials of each case, on each side, would catch this rise."""
    suite = _Suite.of(cases)
    enough = (
        trials
        for trials in range(1, MOST_TRIALS + 1)
        if suite._replace(base_trials=trials, head_trials=trials).catches(change, level)
    )
    return next(enough, None)


class _Suite(NamedTuple):
    size: int
    base_trials: float
    head_trials: float
    passing: float
    variance: float
    """Of one trial, on average over the cases."""

    @classmethod
    def of(cls, cases: Sequence[CaseCounts]) -> "_Suite":
        passing = 1 - fmean(case.base_share for case in cases)
        return cls(
            len(cases),
            1 / fmean(1 / case.base_trials for case in cases),
            1 / fmean(1 / case.head_trials for case in cases),
            passing,
            min(fmean(case.pooled_variance for case in cases), passing * (1 - passing)),
        )

    def catches(self, change: float, level: float) -> bool:
        """By the normal approximation, for a head that fails any former pass with one and the same chance."""
        if not 0 < change <= self.passing:
            return False
        base, head = self.base_trials, self.head_trials
        kept, passing_twice = 1 - change / self.passing, self.passing - self.variance
        head_variance = kept * (self.passing - kept * passing_twice)
        sides_differ = self.passing + kept * (self.variance - passing_twice)
        pairs = base * (base - 1) * self.variance + head * (head - 1) * head_variance
        shuffled = (pairs + base * head * sides_differ) / (base * head * (base + head - 1))
        actual = self.variance / base + head_variance / head
        margin = (_z(1 - level) * sqrt(shuffled) + _z(POWER) * sqrt(actual)) / sqrt(self.size)
        return change - (1 / base + 1 / head) / (4 * self.size) >= margin


class _Spread(NamedTuple):
    """The chances of `lowest`, `lowest + 1`... failures, once divided by exp(`log_scale`) to sum to 1."""

    lowest: int
    chances: list[float]
    log_scale: float

    @property
    def mean(self) -> float:
        return sum(count * chance for count, chance in enumerate(self.chances, self.lowest))

    def plus(self, other: "_Spread") -> "_Spread":
        mine, theirs = self.chances, other.chances[::-1]
        shifts = range(1 - len(theirs), len(mine))
        both = [sum(map(mul, mine[max(shift, 0) :], theirs[max(-shift, 0) :])) for shift in shifts]
        kept = [index for index, chance in enumerate(both) if chance > 1e-15]
        first, last = kept[0], kept[-1]
        return _Spread(
            self.lowest + other.lowest + first, both[first : last + 1], self.log_scale + other.log_scale
        )


def _shuffled(failed: int, base: int, head: int, tilt: float) -> _Spread:
    """How many of one case's failures fall to the head: hypergeometric, and then tilted."""
    counts = range(max(failed - base, 0), min(failed, head) + 1)
    logs = [_log_ways(head, n) + _log_ways(base, failed - n) + tilt * n for n in counts]
    most = max(logs)
    weights = [exp(each - most) for each in logs]
    whole = sum(weights)
    return _Spread(
        counts[0], [w / whole for w in weights], most + log(whole) - _log_ways(base + head, failed)
    )


@cache
def _log_ways(among: int, chosen: int) -> float:
    return log(comb(among, chosen))


def _trial_variance(failed: int, trials: int) -> float:
    return failed * (trials - failed) / (trials * (trials - 1)) if trials > 1 else 0


def _unpooled_variance(case: CaseCounts) -> float:
    """Of the case's change. One trial shows no variance, but how often the sides differ bounds it."""
    base = _trial_variance(case.base_failed, case.base_trials)
    head = _trial_variance(case.head_failed, case.head_trials)
    sides_differ = case.base_share * (1 - case.head_share) + case.head_share * (1 - case.base_share)
    unseen = sides_differ - base - head if min(case.base_trials, case.head_trials) == 1 else 0
    return base / case.base_trials + head / case.head_trials + unseen


def _boundary(holds: Callable[[float], bool], start: float, end: float, steps: int = 50) -> float:
    """Where `holds` turns true on the way from `start` to `end`, or `end` if it never does."""
    for _ in range(steps):
        middle = (start + end) / 2
        start, end = (start, middle) if holds(middle) else (middle, end)
    return end
