"""Every reason why a change may not merge. A check is a pure function that yields findings.

To add one, write a module here with a function `check`, and add one line to a list below. Among findings of
one status, the first in this order gives the report its headline.
"""

from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from itertools import chain
from typing import TYPE_CHECKING, Any

from evalbot.gate.checks import budget, fatal, reference
from evalbot.gate.evidence import Evidence
from evalbot.gate.result.finding import Finding

if TYPE_CHECKING:
    from evalbot.gate.collected import GateEvidence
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
PRODUCT_CHECKS: list[Callable[["ProductFigures"], Iterable[Finding]]] = [
    _check_in("product_fatal"),
    _check_in("regression"),
    _check_in("unfinished"),
    _check_in("product_limits"),
    _check_in("compared_cases"),
    _check_in("product_gaps"),
    _check_in("changed_judge"),
]
CHANGE_CHECKS: list[Callable[["GateEvidence"], Iterable[Finding]]] = [
    _check_in("broken_case"),
    _check_in("trial_stopped"),
    _check_in("goalposts"),
    _check_in("shards"),
    _check_in("retargeted"),
]


class JudgeChecks:
    """Runs the checks on each judge's golden traces when its findings are first needed, and keeps those."""

    def __init__(self, judges: Sequence[Evidence]) -> None:
        self._judges = {judge.name: judge for judge in judges}
        self._found: dict[str, list[list[Finding]]] = {}

    def findings_on(self, judge: Evidence) -> list[Finding]:
        """The findings on one of the judges, and on its reference if that is among them too."""
        return list(chain(*self._by_check(judge)))

    def findings(self) -> list[Finding]:
        """The findings on all the judges, in the order of the checks."""
        by_judge = map(self._by_check, self._judges.values())
        findings: list[Finding] = []
        for from_one_check in zip(*by_judge, strict=True):
            findings += chain(*from_one_check)
        return findings

    def _by_check(self, judge: Evidence) -> list[list[Finding]]:
        if judge.name not in self._found:
            found = [list(check(judge)) for check in JUDGE_CHECKS]
            self._found[judge.name] = [*found, self._doubts_about_reference(judge)]
        return self._found[judge.name]

    def _doubts_about_reference(self, judge: Evidence) -> list[Finding]:
        its_reference = self._judges.get(judge.config.reference or "")
        if its_reference is None:
            return []
        return reference.check(judge, its_reference, self.findings_on(its_reference))


def check_judges(judges: Sequence[Evidence]) -> list[Finding]:
    """The findings on each judge's golden traces, and on the references among these judges."""
    return JudgeChecks(judges).findings()


def breaches(judge: Evidence) -> list[str]:
    """In words, each way in which the judge makes more mistakes than it may."""
    findings = [*fatal.check(judge), *budget.check(judge)]
    return [reason for finding in findings for reason in finding.reasons]


def check_product(product: "ProductFigures") -> list[Finding]:
    """The findings on the product's own traces."""
    return [finding for check in PRODUCT_CHECKS for finding in check(product)]


def check_change(evidence: "GateEvidence") -> list[Finding]:
    """The findings on the change and the run as a whole."""
    return [finding for check in CHANGE_CHECKS for finding in check(evidence)]
