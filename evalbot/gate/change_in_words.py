"""A change against the base, as findings and reports word it."""

from collections.abc import Sequence
from math import ceil, floor

from evalbot.core.vocabulary import percent, pluralize
from evalbot.gate.result.product import AgainstBase, RateChange


def ranked(judges: Sequence[AgainstBase]) -> list[AgainstBase]:
    """The comparisons that have figures, the most worrying first."""

    def rank(judge: AgainstBase) -> tuple[bool, bool, bool, bool, float]:
        assert judge.interval
        return (
            not judge.blocks,
            not judge.can_block,
            not judge.is_disputed,
            not judge.worse,
            -judge.interval[1],
        )

    return sorted((judge for judge in judges if judge.interval), key=rank)


def change_in_words(judge: AgainstBase) -> str:
    """The two rates, and no more about their difference than its interval bears out."""
    low, high = interval_in_points(judge)
    if judge.is_disputed:
        return f"`{judge.judge}` changed with the product, and its two versions disagree"
    if judge.worse:
        more = f"`{judge.judge}` flags more than on the base"
        if low < 0:  # The test weighs a case by its trials, and the rates do not.
            more += f" in the cases with the most trials, though {rates(judge)} over all"
        else:
            more += f": {rates(judge)}, by {low:g} to {points(high)}"
        return more + _confirmed_in_words(judge)
    if high < 0:
        return f"`{judge.judge}` failures {rates(judge)}; {-high:g} to {points(-low)} better"
    return f"`{judge.judge}` failures {rates(judge)}; could be up to {points(high)} worse"


def rates(change: RateChange) -> str:
    return f"{percent(change.base_rate or 0)} → {percent(change.head_rate or 0)}"


def interval_in_points(change: RateChange) -> tuple[float, float]:
    """The interval, rounded outwards so that rounding claims nothing."""
    low, high = change.interval or (-1, 1)
    return floor(low * 100 * _steps(low)) / _steps(low), ceil(high * 100 * _steps(high)) / _steps(high)


def points(number: float) -> str:
    """A number of percentage points, as in `1 point` or `2.5 points`."""
    figure = f"{round(number, 2):g}"
    if figure == "1":
        return "1 point"
    return f"{figure} points"


def _confirmed_in_words(judge: AgainstBase) -> str:
    """A judge's errors depend on the product, so only labels can say that the product got worse."""
    if not judge.flagged:  # A result that an earlier version saved has no count.
        return ""
    words = f"; people have confirmed {judge.confirmed:,} of its {pluralize(judge.flagged, 'flag')}"
    if judge.rejected:
        words += f" and rejected {judge.rejected:,}"
    return words


def _steps(end: float) -> int:
    """The steps to a point: an end that is close to zero gets a decimal."""
    return 10 if abs(end) < 0.02 else 1
