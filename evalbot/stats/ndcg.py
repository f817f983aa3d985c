"""Normalised discounted cumulative gain, as trec_eval computes it."""

from collections.abc import Mapping, Sequence
from heapq import nlargest
from math import log2

DEPTH = 10


def ndcg(ranking: Sequence[str], grades: Mapping[str, int]) -> float | None:
    """nDCG@10 for one query: linear gain, a log2(rank + 1) discount, the ideal from all its grades.

    A document with no grade, or a negative one, gains nothing.
    None when no document gains anything, since every order is then as good as the ideal.
    """
    ideal = _gain(nlargest(DEPTH, grades.values()))
    if not ideal:
        return None
    ranked_grades = [grades.get(document, 0) for document in ranking[:DEPTH]]
    return _gain(ranked_grades) / ideal


def _gain(grades: Sequence[int]) -> float:
    return sum(grade / log2(rank + 1) for rank, grade in enumerate(grades, start=1) if grade > 0)
