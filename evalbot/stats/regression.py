"""Whether a product fails more often than it did, from repeated trials of the same cases.

A rate is the mean of the cases' shares of failures, so a case with more trials weighs no more than another.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from math import ceil, comb, exp, floor, log, sqrt
from operator import mul
from statistics import NormalDist, fmean
from typing import NamedTuple

from evalbot.stats.bisection import boundary

LEVEL = 0.02
"""How often an unchanged product may be blocked, over all the judges."""
POWER = 0.9
"""A suite catches a regression if it blocks it this often."""
MOST_TRIALS = 1000

_z = NormalDist().inv_cdf


class CaseCounts(NamedTuple):
    """How many trials of one case each side ran, and how many of them failed."""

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
        """The head's share less the base's. It takes one division, so that equal changes are equal floats."""
        rise = self.head_failed * self.base_trials - self.base_failed * self.head_trials
        return rise / (self.base_trials * self.head_trials)

    @property
    def is_mixed(self) -> bool:
        """Whether some of its trials fail and some pass."""
        return 0 < self.base_failed + self.head_failed < self.base_trials + self.head_trials

    @property
    def pooled_variance(self) -> float:
        """The variance of one trial, if both sides are the same product."""
        return _trial_variance(self.base_failed + self.head_failed, self.base_trials + self.head_trials)


class Significance(NamedTuple):
    """A test's p-value, and the level that it is held to."""

    p: float
    level: float

    @property
    def is_significant(self) -> bool:
        return self.p <= self.level


def permutation_p(cases: Sequence[CaseCounts]) -> float:
    """The exact chance of this many failures on the head, or more, if each case's trials were shuffled.

    With one trial a side it is McNemar's one-sided test, and with one case it is Fisher's.
    """
    # No shuffle changes a case whose trials all agree, and it would only add rounding errors.
    mixed = [case for case in cases if case.is_mixed]
    observed = sum(case.head_failed for case in mixed)
    if not observed:
        return 1.0
    margins = Counter(_Margins(c.base_failed + c.head_failed, c.base_trials, c.head_trials) for c in mixed)

    def reaches_observed(tilt: float) -> bool:
        return sum(number * _shuffled(each, tilt).mean for each, number in margins.items()) >= observed

    # Weighing each count by exp(tilt * count) centres them on the observed one, so both tails can be cut.
    tilt = 0.0
    if not reaches_observed(0):
        tilt = boundary(reaches_observed, 0, 30, steps=15)

    @cache
    def total(some: tuple[_Margins, ...]) -> _Distribution:
        if len(some) == 1:
            return _shuffled(some[0], tilt)
        half = len(some) // 2
        return total(some[:half]).plus(total(some[half:]))

    failures = total(tuple(sorted(margins.elements())))
    tail = 0.0
    for count, chance in enumerate(failures.chances, failures.lowest):
        if count >= observed:
            tail += chance * exp(failures.log_scale - tilt * count)
    # Rounding must not lift a p of exactly 1/20 over a level of 0.05.
    return min(float(f"{tail:.11g}"), 1.0)


def family_levels(tests: Sequence[Sequence[CaseCounts]], level: float) -> list[Significance]:
    """Each test's p-value and level, so that together they err at most `level` of the time.

    A test in which no case is mixed could never be significant, so it takes no share (Tarone's rule).
    """
    ps = [permutation_p(cases) for cases in tests]
    sharing = [index for index, cases in enumerate(tests) if any(case.is_mixed for case in cases)]
    levels = dict(zip(sharing, holm_levels([ps[index] for index in sharing], level), strict=True))
    return [Significance(p, levels.get(index, level)) for index, p in enumerate(ps)]


def holm_levels(ps: Sequence[float], level: float) -> list[float]:
    """The level that Holm's method holds each test to. A test is significant if its p is at most its own."""
    levels = [level] * len(ps)
    remaining = len(ps)
    for index in sorted(range(len(ps)), key=ps.__getitem__):
        levels[index] = level / remaining
        if ps[index] <= levels[index]:
            remaining -= 1
    return levels


class DistinctAnswers(NamedTuple):
    """How many different answers of a model lie behind one case's verdicts."""

    base: int
    head: int
    both: int
    """Over both sides. An answer that they share counts once."""


def independent_counts(case: CaseCounts, answers: DistinctAnswers, lot: float) -> CaseCounts:
    """The case with no more trials than it has answers, and with the same shares of failures.

    Identical trials share one answer, and so one mistake of the model's. Both sides shrink by the same
    factor: merely dropping repeats would favour the side with more trials, where a failing reply is
    always the same. A share that fits no whole count is rounded by the `lot`, from 0 up to 1, so that
    it is right on average.
    """
    trials = case.base_trials + case.head_trials
    if answers.both >= trials:
        return case
    base_trials = max(1, min(case.base_trials * answers.both // trials, answers.base))
    head_trials = max(1, min(case.head_trials * answers.both // trials, answers.head))
    base_failed = floor(case.base_share * base_trials + lot)
    head_failed = floor(case.head_share * head_trials + lot)
    return CaseCounts(base_failed, base_trials, head_failed, head_trials)


def change_interval(
    cases: Sequence[CaseCounts], p: float, level: float, change: float | None = None
) -> tuple[float, float]:
    """Bounds on the head's rate less the base's. Each end is wrong about `level` of the time, at most.

    It is a score interval. The variance grows with the distance from what was seen, as in Tango's interval
    for pairs, so a small suite in which nothing changed still leaves room for a regression. Inverting the
    exact test would not: it learns nothing from a case that never fails, and so covers as little as 26%.

    `change` is what all the trials show, where `cases` are their `independent_counts`.
    """
    size = len(cases)
    centre = fmean(case.change for case in cases) if change is None else change
    pooled = sum(case.pooled_variance * (1 / case.base_trials + 1 / case.head_trials) for case in cases)
    # One trial only bounds a side's variance, and no trial's is above a quarter.
    greatest = sum(1 / case.base_trials + 1 / case.head_trials for case in cases) / 4
    unpooled = min(sum(map(_unpooled_variance, cases)), greatest)
    seen = max(pooled, unpooled) / size**2
    one_trial = fmean(1 / min(case.base_trials, case.head_trials) for case in cases) / size

    def is_ruled_out(true: float) -> bool:
        variance = seen / 2 + sqrt(seen**2 / 4 + one_trial**2 * max(true * (true - centre), 0))
        # The correction is for counts, which move in steps.
        return abs(true - centre) - one_trial / 4 > _z(1 - level) * sqrt(variance)

    low = boundary(is_ruled_out, centre, -1)
    high = boundary(is_ruled_out, centre, 1)
    # The exact test has the last word on whether no change is ruled out.
    if p <= level:
        return max(low, min(centre, 0)), max(high, 0)
    return min(low, 0), high


def detectable_change(cases: Sequence[CaseCounts], level: float) -> float | None:
    """The smallest rise in the rate that this suite catches, rounded up. None if it catches none."""
    suite = _Suite.of(cases)
    if not suite.catches(suite.passing, level):
        return None
    change = boundary(lambda change: suite.catches(change, level), 0, suite.passing)
    steps = 100 if change > 0.03 else 1000
    return min(ceil(change * steps) / steps, suite.passing)


def trials_to_detect(cases: Sequence[CaseCounts], change: float, level: float) -> int | None:
    """How many trials of each case, on each side, would catch this rise."""
    suite = _Suite.of(cases)
    for trials in range(1, MOST_TRIALS + 1):
        if suite._replace(base_trials=trials, head_trials=trials).catches(change, level):
            return trials
    return None


class _Suite(NamedTuple):
    """What decides how small a rise the cases can show."""

    size: int
    base_trials: float
    head_trials: float
    passing: float
    """The base's rate of passes."""
    variance: float
    """Of one trial, on average over the cases."""

    @classmethod
    def of(cls, cases: Sequence[CaseCounts]) -> "_Suite":
        passing = 1 - fmean(case.base_share for case in cases)
        return cls(
            size=len(cases),
            base_trials=1 / fmean(1 / case.base_trials for case in cases),
            head_trials=1 / fmean(1 / case.head_trials for case in cases),
            passing=passing,
            variance=min(fmean(case.pooled_variance for case in cases), passing * (1 - passing)),
        )

    def catches(self, change: float, level: float) -> bool:
        """Whether the test has its POWER against a head that fails each former pass with the same chance.

        This is the normal approximation.
        """
        if not 0 < change <= self.passing:
            return False
        base = self.base_trials
        head = self.head_trials
        kept = 1 - change / self.passing
        passing_twice = self.passing - self.variance
        head_variance = kept * (self.passing - kept * passing_twice)
        sides_differ = self.passing + kept * (self.variance - passing_twice)
        pairs = base * (base - 1) * self.variance + head * (head - 1) * head_variance
        shuffled = (pairs + base * head * sides_differ) / (base * head * (base + head - 1))
        actual = self.variance / base + head_variance / head
        margin = (_z(1 - level) * sqrt(shuffled) + _z(POWER) * sqrt(actual)) / sqrt(self.size)
        return change - (1 / base + 1 / head) / (4 * self.size) >= margin


class _Margins(NamedTuple):
    """What no shuffle of one case's trials changes."""

    failed: int
    base_trials: int
    head_trials: int


class _Distribution(NamedTuple):
    """The chances of `lowest`, `lowest + 1`... failures, once divided by exp(`log_scale`) to sum to 1."""

    lowest: int
    chances: list[float]
    log_scale: float

    @property
    def mean(self) -> float:
        return sum(count * chance for count, chance in enumerate(self.chances, self.lowest))

    def plus(self, other: "_Distribution") -> "_Distribution":
        """The distribution of the sum, without its negligible ends."""
        mine = self.chances
        theirs = other.chances[::-1]
        shifts = range(1 - len(theirs), len(mine))
        both = [sum(map(mul, mine[max(shift, 0) :], theirs[max(-shift, 0) :])) for shift in shifts]
        kept = [index for index, chance in enumerate(both) if chance > 1e-15]
        return _Distribution(
            lowest=self.lowest + other.lowest + kept[0],
            chances=both[kept[0] : kept[-1] + 1],
            log_scale=self.log_scale + other.log_scale,
        )


def _shuffled(case: _Margins, tilt: float) -> _Distribution:
    """How many of one case's failures fall to the head: hypergeometric, and then tilted."""
    counts = range(max(case.failed - case.base_trials, 0), min(case.failed, case.head_trials) + 1)
    logs = []
    for count in counts:
        ways = _log_ways(case.head_trials, count) + _log_ways(case.base_trials, case.failed - count)
        logs.append(ways + tilt * count)
    most = max(logs)
    weights = [exp(each - most) for each in logs]
    whole = sum(weights)
    return _Distribution(
        lowest=counts[0],
        chances=[weight / whole for weight in weights],
        log_scale=most + log(whole) - _log_ways(case.base_trials + case.head_trials, case.failed),
    )


@cache
def _log_ways(among: int, chosen: int) -> float:
    return log(comb(among, chosen))


def _trial_variance(failed: int, trials: int) -> float:
    if trials == 1:
        return 0
    return failed * (trials - failed) / (trials * (trials - 1))


def _unpooled_variance(case: CaseCounts) -> float:
    """The variance of the case's change, with each side's own variance."""
    base = _trial_variance(case.base_failed, case.base_trials)
    head = _trial_variance(case.head_failed, case.head_trials)
    variance = base / case.base_trials + head / case.head_trials
    if min(case.base_trials, case.head_trials) > 1:
        return variance
    # One trial shows no variance, but how often the sides differ bounds it.
    sides_differ = case.base_share * (1 - case.head_share) + case.head_share * (1 - case.base_share)
    return variance + sides_differ - base - head
