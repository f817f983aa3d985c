"""The comparison with the base must cover the base's cases, and nine in ten of the head's."""

from collections.abc import Iterator

from evalbot.core.errors import listed
from evalbot.core.vocabulary import pluralize
from evalbot.gate.checks.gaps import gap
from evalbot.gate.checks.unfinished import HOW_TO_FINISH
from evalbot.gate.result.finding import Advice, Finding
from evalbot.gate.result.product import BaseTraces, ProductFigures


def check(product: ProductFigures) -> Iterator[Finding]:
    base = product.base
    if base is None:
        return
    if base.unreadable:
        cause = "the base's traces cannot be read"
        yield gap("base_unreadable", cause, cause, Advice(text="Fix the step that runs the base's product."))
    if base.reworded_cases:
        yield _reworded(base)
    # These cases are left out too, and have findings of their own that say why.
    explained = set(base.reworded_cases)
    if product.unfinished:
        explained.update(product.unfinished.lost_cases)
    if base.leaves_out_too_many and not explained.issuperset(base.left_out):
        yield _left_out(base)
    if base.removed_cases:
        yield gap(
            "cases_removed",
            f"{pluralize(len(base.removed_cases), 'case was', 'cases were')} removed",
            f"the head no longer has {listed(base.removed_cases)}",
            Advice(text="If the removal was not meant, restore the cases, since nothing tests them now."),
        )


def _reworded(base: BaseTraces) -> Finding:
    advice = "If the change was not meant, restore the `input`. A reworded case cannot be compared."
    if base.leaves_out_too_many:
        advice += " If a simulated user writes it, run each case at least twice, so that evalbot can tell."
    return gap(
        "cases_reworded",
        f"{pluralize(len(base.reworded_cases), 'case has', 'cases have')} another `input` than on the base",
        f"the `input` changed in {listed(base.reworded_cases)}",
        Advice(text=advice),
    )


def _left_out(base: BaseTraces) -> Finding:
    new = set(base.new_cases)
    not_on_base = [case for case in base.left_out if case in new]
    unfinished = [case for case in base.left_out if case not in new]
    causes = []
    advice = HOW_TO_FINISH
    if unfinished:
        causes.append(f"one side finished no trial of {listed(unfinished)}")
    if not_on_base:
        causes.append(f"the base's traces lack {listed(not_on_base)}")
        advice = Advice(text="Run the base's product on the same cases as the head's.")
    share = f"{len(base.left_out):,} of {pluralize(base.expected_cases, 'case')}"
    return gap("cases_left_out", f"{share} could not be compared with the base", "; ".join(causes), advice)
