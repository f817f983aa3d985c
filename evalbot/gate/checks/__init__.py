"""Every reason why a change may not merge. A check is a pure function that yields findings.

To add one, write a module here and list its `check` below. Among findings of one status, the first in this
order gives the report its headline.
"""

from collections.abc import Callable, Iterable, Sequence

from evalbot.gate.checks import (
    broken_case,
    budget,
    budget_width,
    changed_judge,
    compared_cases,
    fatal,
    goalposts,
    leakage,
    missing_verdicts,
    product_fatal,
    product_gaps,
    product_limits,
    reference,
    regression,
    retargeted,
    shards,
    skipped,
    swayed,
    uncommitted,
    unfinished,
    unprobed,
    verification,
)
from evalbot.gate.collected import GateEvidence
from evalbot.gate.evidence import Evidence
from evalbot.gate.result.finding import Finding
from evalbot.gate.result.product import ProductFigures

JUDGE_CHECKS: list[Callable[[Evidence], Iterable[Finding]]] = [
    fatal.check,
    budget.check,
    swayed.check,
    budget_width.check,
    leakage.check,
    missing_verdicts.check,
    unprobed.check,
    verification.check,
    uncommitted.check,
    skipped.check,
]
PRODUCT_CHECKS: list[Callable[[ProductFigures], Iterable[Finding]]] = [
    product_fatal.check,
    regression.check,
    unfinished.check,
    product_limits.check,
    compared_cases.check,
    product_gaps.check,
    changed_judge.check,
]
CHANGE_CHECKS: list[Callable[[GateEvidence], Iterable[Finding]]] = [
    broken_case.check,
    goalposts.check,
    shards.check,
    retargeted.check,
]


def check_judges(judges: Sequence[Evidence]) -> list[Finding]:
    """The findings on each judge's golden traces, and on the references among these judges."""
    findings = [finding for check in JUDGE_CHECKS for judge in judges for finding in check(judge)]
    # A reference is trusted only if no check found anything on it, so this one comes after the others.
    return findings + reference.check(judges, findings)


def breaches(judge: Evidence) -> list[str]:
    """In words, each way in which the judge makes more mistakes than it may."""
    findings = [*fatal.check(judge), *budget.check(judge)]
    return [reason for finding in findings for reason in finding.reasons]


def check_product(product: ProductFigures) -> list[Finding]:
    """The findings on the product's own traces."""
    return [finding for check in PRODUCT_CHECKS for finding in check(product)]


def check_change(evidence: GateEvidence) -> list[Finding]:
    """The findings on the change and the run as a whole."""
    return [finding for check in CHANGE_CHECKS for finding in check(evidence)]
