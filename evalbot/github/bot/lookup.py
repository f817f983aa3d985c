"""Finds the golden trace that a command names, as `ID` or `JUDGE:ID`."""

from dataclasses import dataclass

from evalbot.core.errors import InputError
from evalbot.gate.evidence import Evidence
from evalbot.pipeline.measurement import measure
from evalbot.pipeline.project import Project
from evalbot.traces.trace import GoldenTrace


@dataclass(frozen=True)
class Match:
    """A golden trace, as one judge has it."""

    judge: Evidence
    trace: GoldenTrace


def find_golden(project: Project, wanted: str) -> list[Match]:
    """One match for each judge that has the trace. It raises InputError if none has."""
    matches = []
    for name in project.select():
        for trace in project.golden(name):
            if wanted in (trace.id, f"{name}:{trace.id}"):
                matches.append(Match(measure(project, name).evidence(), trace))
    if not matches:
        # The id may be a product trace's, so a golden id that looks like it is no help.
        fix = "The bot sees only golden traces. For one of the product's, see the check's comment."
        raise InputError(f"There is no golden trace `{wanted[:80]}`.", fix=fix)
    return matches
