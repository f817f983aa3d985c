"""Every reason why a change may not merge. A check is a pure function that yields findings.

To add one, write a module here with a function `check`, and add one line to a list below. Among findings of
one status, the first in this order gives the report its headline.
"""

from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from typing import Any

from evalbot.gate.checks import budget, fatal, reference
from evalbot.gate.collected import GateEvidence
from evalbot.gate.evidence import Evidence
from evalbot.gate.result.finding import Finding
from evalbot.gate.result.product import ProductFigures


def _check_in(module: str) -> Callable[[Any], Iterable[Finding]]:
    """The module's `check`. It loads on first use, so a run with no product skips the product's checks."""
    return lambda evidence: import_module(f"{__name__}.{module}").check(evidence)


JUDGE_CHECKS: list[Callable[[Evidence], Iterable[Finding]]] = [
    _check_in("fatal"),
    _check_in("budget"),
    _check_in("swayed"),
    _check_in("budget_width"),
    _check_in("leakage"),
    _check_in("missing_verdicts"),
    _check_in("unprobed"),
    _check_in("verification"),
    _check_in("uncommitted"),
    _check_in("skipped"),
]
PRODUCT_CHECKS: list[Callable[[ProductFigures], Iterable[Finding]]] = [
    _check_in("product_fatal"),
    _check_in("regression"),
    _check_in("unfinished"),
    _check_in("product_limits"),
    _check_in("compared_cases"),
    _check_in("product_gaps"),
    _check_in("changed_judge"),
]
CHANGE_CHECKS: list[Callable[[GateEvidence], Iterable[Finding]]] = [
    _check_in("broken_case"),
    _check_in("trial_stopped"),
    _check_in("goalposts"),
    _check_in("shards"),
    _check_in("retargeted"),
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
