"""The comparison with the base must cover the base's cases, and nine in ten of the head's."""

from collections.abc import Iterator

from evalbot.core.errors import listed
from evalbot.core.vocabulary import pluralize
from evalbot.gate.result.finding import Advice, Finding
from evalbot.gate.result.product import ProductFigures


def check(product: ProductFigures) -> Iterator[Finding]:
    base = product.base
    if base is None:
        return
    if base.unreadable:
        cause = "the base's traces cannot be read"
        yield _gap(
            "base_unreadable", cause, cause, "Fix the step that runs the base's product, and run again."
        )
    if base.leaves_out_too_many:
        left_out = f"{len(base.left_out):,} of {pluralize(base.expected_cases, 'case')}"
        yield _gap(
            "cases_left_out",
            f"{left_out} could not be compared with the base",
            f"the comparison leaves out {listed(base.left_out)}",
            "Run the same cases to their end on both sides.",
        )
    if base.removed_cases:
        yield _gap(
            "cases_removed",
            f"{pluralize(len(base.removed_cases), 'case was', 'cases were')} removed",
            f"the head no longer has {listed(base.removed_cases)}",
            "A removed case no longer guards the product, so restore it unless that is meant.",
        )
    if base.reworded_cases:
        yield _gap(
            "cases_reworded",
            f"{pluralize(len(base.reworded_cases), 'case was', 'cases were')} reworded",
            f"the `input` of {listed(base.reworded_cases)} is not the base's",
            "A case with another `input` replaces the old one, so restore it unless that is meant.",
        )


def _gap(kind: str, headline: str, reason: str, advice: str) -> Finding:
    return Finding(
        kind=kind,
        status="undecided",
        about="product",
        headline=headline,
        reasons=[reason],
        advice=[Advice(text=advice)],
        is_missing_evidence=True,
    )
