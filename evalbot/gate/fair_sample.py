"""The golden traces from which a judge's true error rates may be estimated."""

from collections.abc import Iterable
from dataclasses import dataclass

from evalbot.core.vocabulary import Cell, Split
from evalbot.gate.evidence import Evidence
from evalbot.traces.drawn import biased_ids
from evalbot.traces.trace import GoldenTrace


@dataclass(frozen=True)
class FairSample:
    cells: list[Cell]
    split: Split | None
    """`test` where only that split is used."""
    left_out: int
    """How many counted traces a verdict picked."""


def fair_sample(evidence: Evidence) -> FairSample:
    """Traces that a verdict picked flatter the judge, so they count in the matrix and not here."""
    counted, cells = evidence.counted, evidence.cells
    fair = labelled = [trace for trace in counted.values() if trace.label]
    if evidence.has_draws:
        biased = biased_ids(trace for trace in evidence.traces if trace.label)
        fair = [trace for trace in labelled if trace.id not in biased]
    used = untuned(fair)
    return FairSample(
        cells=[cell for trace in used if (cell := cells.get(trace.id))],
        split="test" if used and used[0].split == "test" else None,
        left_out=len(labelled) - len(fair),
    )


def untuned(traces: Iterable[GoldenTrace]) -> list[GoldenTrace]:
    """The `test` split where there is one, since the judge has been fitted to the others."""
    counted = [trace for trace in traces if trace.counts]
    return [trace for trace in counted if trace.split == "test"] or counted
