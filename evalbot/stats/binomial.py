"""Exact binomial figures: how high an error rate may be, and whether two judges differ beyond noise."""

from math import exp, lgamma, log, log1p

from evalbot.stats.bisection import boundary


def upper_bound(mistakes: int, total: int) -> float | None:
    """The one-sided 95% Clopper-Pearson bound on the rate: 0 mistakes in 20 still allows 13.9%.

    None for an empty sample, and 1 when every trial was a mistake.
    """
    if total == 0:
        return None
    if mistakes == total:
        return 1.0

    def is_ruled_out(rate: float) -> bool:
        return lower_tail(mistakes, total, rate) <= 0.05

    return boundary(is_ruled_out, mistakes / total, 1.0, steps=44)


def mcnemar_p(broken: int, fixed: int) -> float | None:
    """McNemar's exact two-sided p-value, from the traces that only one of the two got right.

    None when no trace flipped: there is nothing to test.
    """
    if not broken and not fixed:
        return None
    return min(1.0, 2 * mcnemar_gain_p(min(broken, fixed), max(broken, fixed)))


def mcnemar_gain_p(broken: int, fixed: int) -> float:
    """The exact one-sided p-value: the chance of so few broken traces, if each flip could go either way."""
    flipped = broken + fixed
    if fixed == 0:
        return 1.0
    if broken <= fixed:
        return lower_tail(broken, flipped, 0.5)
    return 1 - lower_tail(fixed - 1, flipped, 0.5)


def lower_tail(count: int, total: int, rate: float) -> float:
    """The chance of at most `count` events in `total` trials, for a count no higher than the mean."""
    ways = lgamma(total + 1) - lgamma(count + 1) - lgamma(total - count + 1)
    term = exp(ways + count * log(rate) + (total - count) * log1p(-rate))
    tail = term
    # Below the mean the terms only shrink, so about sqrt(total) of them settle the sum.
    for events in range(count, 0, -1):
        term *= events / (total - events + 1) * (1 - rate) / rate
        if term <= tail * 1e-17:
            break
        tail += term
    return tail
