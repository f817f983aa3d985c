"""Youden's J: how well a judge tells failures from passes, however rare either is."""

from collections.abc import Collection, Sequence
from statistics import fmean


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
    scores = [separation(table, range(cut)) for cut in range(1, len(table))]
    defined = [score for score in scores if score is not None]
    if not defined:
        return None
    return fmean(defined)


def _share_flagged(rows: Sequence[Sequence[int]], failing: Collection[int]) -> float | None:
    """The share of the items in these rows to which the judge gave a failing grade."""
    total = sum(map(sum, rows))
    if not total:
        return None
    flagged = 0
    for row in rows:
        flagged += sum(row[grade] for grade in failing)
    return flagged / total
