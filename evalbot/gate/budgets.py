"""Counts a judge's mistakes against its budgets, and bounds its true error rates."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from evalbot.core.vocabulary import Cell, Split, count_severities
from evalbot.gate.evidence import Evidence
from evalbot.gate.result.judge import Allowance
from evalbot.gate.result.parts import Matrix, SeverityCounts
from evalbot.stats.binomial import upper_bound
from evalbot.traces.drawn import biased_ids
from evalbot.traces.trace import GoldenTrace


class BudgetUse(NamedTuple):
    """A judge's matrix, and how much of each budget its mistakes use."""

    matrix: Matrix
    severity: SeverityCounts
    """Its unwaived mistakes."""
    missed: Allowance
    false_alarms: Allowance


class FairSample(NamedTuple):
    """The golden traces from which a judge's true error rates may be estimated."""

    cells: list[Cell]
    split: Split | None
    """`test` where only that split is used."""
    left_out: int
    """How many counted traces a verdict picked."""


def matrix_of(cells: Iterable[Cell]) -> Matrix:
    return Matrix.model_validate(Counter(cells))


def tally(evidence: Evidence) -> BudgetUse:
    """Counts the judge's cells and mistakes."""
    matrix = matrix_of(evidence.cells.values())
    fair = matrix_of(fair_sample(evidence).cells)

    def allowance(cell: Cell, sample_size: int) -> Allowance:
        used = len(evidence.unwaived_mistakes(cell))
        return Allowance(
            used=used,
            budget=getattr(evidence.config.budget, cell),
            waived=getattr(matrix, cell) - used,
            rate_at_most=upper_bound(getattr(fair, cell), sample_size),
            sample_mistakes=getattr(fair, cell),
            sample_size=sample_size,
        )

    unwaived = [severity for id, severity in evidence.mistakes.items() if id not in evidence.config.waivers]
    return BudgetUse(
        matrix=matrix,
        severity=count_severities(unwaived),
        missed=allowance("missed", fair.failures),
        false_alarms=allowance("false_alarms", fair.passes),
    )


def fair_sample(evidence: Evidence) -> FairSample:
    """The counted traces that the judge was not tuned on, and that no verdict picked for labelling.

    Traces that a verdict picked would flatter the judge, so they count in the matrix and not here.
    """
    biased: set[str] = set()
    if evidence.has_draws:
        biased = biased_ids(trace for trace in evidence.traces if trace.label)
    used = untuned([trace for trace in evidence.counted.values() if trace.id not in biased])
    cells = evidence.cells
    return FairSample(
        cells=[cells[trace.id] for trace in used if trace.id in cells],
        split="test" if used and used[0].split == "test" else None,
        left_out=len(biased & evidence.counted.keys()),
    )


def untuned(traces: Iterable[GoldenTrace]) -> list[GoldenTrace]:
    """The `test` split where there is one, since the judge has been fitted to the others."""
    counted = [trace for trace in traces if trace.counts]
    return [trace for trace in counted if trace.split == "test"] or counted
