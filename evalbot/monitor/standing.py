"""What the committed record says of each judge, and which golden traces may correct its rate."""

from collections.abc import Sequence

from evalbot.core.errors import InputError
from evalbot.gate.alignment import assess_together
from evalbot.gate.budgets import fair_sample, matrix_of
from evalbot.gate.cases import Detail
from evalbot.gate.evidence import Evidence
from evalbot.gate.result.judge import JudgeResult
from evalbot.judges.base import BaseJudge
from evalbot.monitor.result import Doubt, Standing
from evalbot.pipeline.measurement import measure
from evalbot.pipeline.project import Project


def standings(project: Project, names: Sequence[str] = ()) -> list[Standing]:
    """The standing of the named judges, or of all.

    A named judge's reference is measured too, since it must be aligned, but it is not monitored.
    """
    measurements = {name: measure(project, name) for name in project.select(names)}
    if not measurements:
        fix = "Give a judge `golden`, or add a `rule`."
        raise InputError("No judge here can be monitored.", fix=fix, file=project.path)
    for measurement in measurements.values():
        for record in measurement.records:
            record.refuse_conflict()
    evidence = {name: measurement.evidence() for name, measurement in measurements.items()}
    # Nothing can be wrong with the evidence for a rule that nothing measures.
    measured = {name: each for name, each in evidence.items() if each.config.golden or each.config.reference}
    assessed = assess_together(list(measured.values()), Detail())
    trusted = {judge.name for judge in assessed if judge.gate and judge.status == "pass"}
    doubts = {judge.name: _doubt(judge, trusted) for judge in assessed}
    chosen = (name for name in evidence if not names or name in names)
    return [_standing(project.judge(name), evidence[name], doubts.get(name)) for name in chosen]


def _standing(judge: BaseJudge, evidence: Evidence, doubt: Doubt | None) -> Standing:
    config = judge.config
    sample = fair_sample(evidence)
    return Standing(
        name=judge.name,
        severity=config.severity,
        gate=config.gate,
        max_rate=config.max_rate,
        fingerprint=judge.definition(),
        matrix=matrix_of(sample.cells) if config.golden else None,
        split=sample.split,
        left_out=sample.left_out,
        reference=config.reference,
        doubt=doubt,
    )


def _doubt(judge: JudgeResult, trusted: set[str]) -> Doubt | None:
    if judge.stale:
        return "stale"
    if judge.errors:
        return "errors"
    if judge.leaked:
        return "leaked"
    if judge.reference and judge.reference not in trusted:
        return "reference"
    return None
