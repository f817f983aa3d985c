"""The heart of the gate: off-diagonal counts against budgets, and FATAL against none."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from evalbot.core.vocabulary import Cell, Split, count_severities
from evalbot.gate.evidence import Evidence
from evalbot.gate.result.judge import Allowance
from evalbot.gate.result.parts import Matrix, SeverityCounts
from evalbot.stats.binomial import upper_bound
from evalbot.traces.drawn import biased_ids
from evalbot.traces.trace import GoldenTrace


@dataclass(frozen=True)
class BudgetUse:
    matrix: Matrix
    severity: SeverityCounts
    missed: Allowance
    false_alarms: Allowance


@dataclass(frozen=True)
class FairSample:
    """The golden traces from which a judge's true error rates may be estimated."""

    cells: list[Cell]
    split: Split | None
    """`test` where only that split is used."""
    left_out: int
    """How many counted traces a verdict picked."""


def matrix_of(cells: Iterable[Cell]) -> Matrix:
    return Matrix.model_validate(Counter(cells))


def tally(evidence: Evidence) -> BudgetUse:
    matrix, fair = matrix_of(evidence.cells.values()), matrix_of(fair_sample(evidence).cells)
    waivers = evidence.config.waivers

    def allowance(cell: Cell, sample_size: int) -> Allowance:
        waived = sum(evidence.cells.get(id) == cell for id in waivers)
        return Allowance(
            used=getattr(matrix, cell) - waived,
            budget=getattr(evidence.config.budget, cell),
            waived=waived,
            rate_at_most=upper_bound(getattr(fair, cell), sample_size),
            sample_mistakes=getattr(fair, cell),
            sample_size=sample_size,
        )

    severity = count_severities(cost for id, cost in evidence.mistakes.items() if id not in waivers)
    missed, false_alarms = allowance("missed", fair.failures), allowance("false_alarms", fair.passes)
    return BudgetUse(matrix, severity, missed, false_alarms)


def fair_sample(evidence: Evidence) -> FairSample:
    """Traces that a verdict picked flatter the judge, so they count in the matrix and not here."""
    counted, cells = evidence.counted, evidence.cells
    biased = biased_ids(trace for trace in evidence.traces if trace.label) if evidence.has_draws else set()
    used = untuned([t for t in counted.values() if t.id not in biased] if biased else counted.values())
    return FairSample(
        cells=[cell for trace in used if (cell := cells.get(trace.id))],
        split="test" if used and used[0].split == "test" else None,
        left_out=len(biased & counted.keys()),
    )


def untuned(traces: Iterable[GoldenTrace]) -> list[GoldenTrace]:
    """The `test` split where there is one, since the judge has been fitted to the others."""
    counted = [trace for trace in traces if trace.counts]
    return [trace for trace in counted if trace.split == "test"] or counted
