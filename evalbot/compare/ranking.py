"""Orders the variants by their worst mistakes, and picks the one to recommend. Agreement plays no part."""

from collections.abc import Sequence
from typing import NamedTuple

from evalbot.compare.result import Basis, VariantResult
from evalbot.core.vocabulary import SEVERITIES
from evalbot.gate.result.parts import SeverityCounts


class Recommendation(NamedTuple):
    """The winner, and what decided for it."""

    variant: VariantResult
    basis: Basis


def rank_key(mistakes: SeverityCounts) -> tuple[int, ...]:
    """A key by which the better judge sorts first. One FATAL outweighs any number of lesser mistakes."""
    return tuple(mistakes[severity] for severity in SEVERITIES)


def rank(variants: Sequence[VariantResult]) -> list[VariantResult]:
    """The variants, best first. Equal counts share a rank.

    One that lacks verdicts gets no rank and comes last, since its mistakes may be among those.
    """
    complete = [variant for variant in variants if variant.is_complete]
    complete.sort(key=lambda variant: rank_key(variant.severity))
    counts = [variant.severity for variant in complete]
    ranked = [variant.model_copy(update={"rank": counts.index(variant.severity) + 1}) for variant in complete]
    return ranked + [variant for variant in variants if not variant.is_complete]


def recommend(ranked: Sequence[VariantResult]) -> Recommendation | None:
    """Of the variants that qualify: the best rubric for each model, and then the cheapest model.

    A tie between rubrics goes to the current one, or else to the first that was named. Cost would always
    choose the shorter one, and what that leaves out may matter where no golden trace looks.
    """
    qualified = [variant for variant in ranked if not variant.obstacles]
    if not qualified:
        return None
    if len(qualified) == 1:
        return Recommendation(qualified[0], "only")
    finalists = _best_for_each_model(qualified)
    if len(finalists) == 1:
        return Recommendation(finalists[0], "rank")
    if all(variant.cost is not None for variant in finalists):
        return Recommendation(min(finalists, key=lambda variant: variant.cost or 0), "cost")
    if _have_comparable_tokens(finalists):
        return Recommendation(min(finalists, key=lambda variant: variant.total_tokens or 0), "tokens")
    return Recommendation(finalists[0], "rank")


def _best_for_each_model(ranked: Sequence[VariantResult]) -> list[VariantResult]:
    best: dict[object, VariantResult] = {}
    for variant in ranked:
        best.setdefault(variant.model_choice, variant)
    return list(best.values())


def _have_comparable_tokens(variants: Sequence[VariantResult]) -> bool:
    """Whether tokens can stand in for cost, as they can only where all are one model's."""
    models: set[str] = set()
    for variant in variants:
        if not variant.tokens:
            return False
        models.update(variant.tokens)
    return len(models) == 1
