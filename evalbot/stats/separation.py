"""Youden's J: how well a judge tells failures from passes, however rare either is."""

from collections.abc import Collection, Sequence
from statistics import fmean


def separation(table: Sequence[Sequence[int]], failing: Collection[int]) -> float | None:
    """One minus the share of failures missed and the share of passes flagged.

    Rows are the reference's grades, and `failing` holds the indexes of those that fail.
    A perfect judge scores 1, and every constant judge 0. None unless the reference has both sides.
    """
    flagged, totals = {True: 0, False: 0}, {True: 0, False: 0}
    for grade, row in enumerate(table):
        flagged[grade in failing] += sum(row[column] for column in failing)
        totals[grade in failing] += sum(row)
    if not all(totals.values()):
        return None
    return flagged[True] / totals[True] - flagged[False] / totals[False]


def mean_separation(table: Sequence[Sequence[int]]) -> float | None:
    """The mean over every cut between two neighbouring grades. None if the reference gives one grade."""
    scores = [separation(table, range(cut)) for cut in range(1, len(table))]
    defined = [score for score in scores if score is not None]
    return fmean(defined) if defined else None
