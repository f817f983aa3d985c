"""Cohen's kappa: two raters' agreement beyond what their habits alone would give."""

from collections.abc import Sequence


def kappa(table: Sequence[Sequence[int]]) -> float | None:
    """Unweighted kappa from a square table of counts.

    None for an empty table, and when both raters give one and the same grade throughout.
    A constant rater scores 0 against any other.
    """
    total = sum(map(sum, table))
    agreed = sum(row[grade] for grade, row in enumerate(table))
    columns = zip(*table, strict=True)
    by_chance = sum(sum(row) * sum(column) for row, column in zip(table, columns, strict=True))
    if by_chance == total * total:
        return None
    return (total * agreed - by_chance) / (total * total - by_chance)
