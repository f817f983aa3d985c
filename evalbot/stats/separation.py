"""Youden's J: how well a judge tells failures from passes, however rare either is."""

from collections.abc import Collection, Iterable, Sequence
from math import sqrt
from statistics import fmean

from evalbot.stats.prevalence import Z

# A smaller lead is too small to choose a judge by, however many items there are.
SMALLEST_LEAD = 0.01


def separation(table: Sequence[Sequence[int]], failing: Collection[int]) -> float | None:
    """One minus the share of failures missed and the share of passes flagged.

    Rows are the reference's grades, and `failing` holds the indexes of those that fail.
    A perfect judge scores 1, and every constant judge 0. None unless the reference has both sides.
    """
    failing_rows = [row for grade, row in enumerate(table) if grade in failing]
    passing_rows = [row for grade, row in enumerate(table) if grade not in failing]
    caught = _share_flagged(failing_rows, failing)
    false_alarms = _share_flagged(passing_rows, failing)
    if caught is None or false_alarms is None:
        return None
    return caught - false_alarms


def mean_separation(table: Sequence[Sequence[int]]) -> float | None:
    """The mean over every cut between two neighbouring grades. None if the reference gives one grade."""
    scores = [separation(table, failing) for failing in every_cut(table)]
    defined = [score for score in scores if score is not None]
    if not defined:
        return None
    return fmean(defined)


def every_cut(table: Sequence[Sequence[int]]) -> list[range]:
    """The indexes of the failing grades, for each cut between two neighbouring grades."""
    return [range(cut) for cut in range(1, len(table))]


def item_shares(table: Sequence[Sequence[int]], cuts: Iterable[Collection[int]]) -> list[list[float]]:
    """What one item in each cell adds to the mean separation over these cuts.

    At one cut, an item adds half of its class's weight if the judge gets it right, and else takes that away.
    """
    sizes = [sum(row) for row in table]
    grades = range(len(table))
    shares = [[0.0] * len(table) for _ in table]
    usable_cuts = 0
    for failing in cuts:
        failures = sum(sizes[grade] for grade in failing)
        passes = sum(sizes) - failures
        if not failures or not passes:
            continue
        usable_cuts += 1
        for truth in grades:
            weight = 0.5 / (failures if truth in failing else passes)
            for given in grades:
                is_right = (truth in failing) == (given in failing)
                shares[truth][given] += weight if is_right else -weight
    return [[share / max(usable_cuts, 1) for share in row] for row in shares]


def leads_clearly(differences: Sequence[float]) -> bool:
    """Whether one judge's separation is above another's by more than chance, at a two-sided 5% level.

    `differences` has, for each item, its share in the first judge's separation minus that in the second's.
    Were the judges equally good, each would be as likely negative as positive, as in McNemar's test.
    """
    lead = sum(differences)
    noise = sqrt(sum(difference**2 for difference in differences))
    return lead >= SMALLEST_LEAD and lead > Z * noise


def _share_flagged(rows: Sequence[Sequence[int]], failing: Collection[int]) -> float | None:
    """The share of the items in these rows to which the judge gave a failing grade."""
    total = sum(map(sum, rows))
    if not total:
        return None
    flagged = 0
    for row in rows:
        flagged += sum(row[grade] for grade in failing)
    return flagged / total
