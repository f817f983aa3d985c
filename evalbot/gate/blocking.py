"""Which of the product's failures stand between a change and its merge."""

from collections.abc import Iterator
from typing import NamedTuple

from evalbot.gate.change_in_words import ranked
from evalbot.gate.result.gate import GateResult
from evalbot.gate.result.parts import Quoted
from evalbot.gate.result.product import AgainstBase, ProductResult

MOST_POINTED_AT = 5
"""How many of them a model is asked about, and a report names at its top."""


class BlockingFailure(NamedTuple):
    judge: str
    case: str
    """The trace's id, where traces are not grouped into cases."""
    trace: Quoted


def blocking_failures(result: GateResult) -> list[BlockingFailure]:
    """The worst first. A case's further trials come after one trial of every case."""
    if result.traces is None or result.status != "blocked":
        return []
    first_of_case: dict[tuple[str, str], BlockingFailure] = {}
    further = []
    for failure in _all_blocking(result, result.traces):
        first = first_of_case.setdefault((failure.judge, failure.case), failure)
        if first.trace.source_key != failure.trace.source_key:
            further.append(failure)
    return [*first_of_case.values(), *further]


def blocking_cases(result: GateResult, judge: AgainstBase) -> set[str]:
    """The cases that block since this judge fails them more often than on the base."""
    cases = set()
    for finding in result.findings:
        if finding.kind == "broken_case" and finding.is_open and finding.judge == judge.judge:
            cases.update(finding.traces)
    if judge.blocks:
        cases.update(judge.newly_failing)
    return cases


def _all_blocking(result: GateResult, product: ProductResult) -> Iterator[BlockingFailure]:
    unexcused = [failure for failure in product.failures if failure.counts]
    for failure in unexcused:
        if failure.severity == "FATAL" and not failure.accepted_by:
            yield BlockingFailure(failure.judge, failure.case or failure.id, failure)
    for judge in ranked(product.against_base or []):
        cases = blocking_cases(result, judge)
        for changed in judge.changed:
            if changed.case in cases:
                yield BlockingFailure(judge.judge, changed.case, changed.head)
    over_limits = product.over_limits
    for failure in unexcused:
        if failure.severity in over_limits:
            yield BlockingFailure(failure.judge, failure.case or failure.id, failure)
