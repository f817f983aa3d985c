"""What the committed record says of each judge, and which golden traces may correct its rate."""

import json
from collections.abc import Sequence
from contextlib import suppress

from evalbot.digest import digest
from evalbot.errors import InputError
from evalbot.gate.alignment import assess, follow_chains
from evalbot.gate.budgets import matrix_of
from evalbot.gate.cases import Detail
from evalbot.gate.evidence import Evidence
from evalbot.judges.base import Judge, ModelJudge
from evalbot.monitoring.result import Doubt, Standing
from evalbot.pipeline.measurement import Measurement
from evalbot.pipeline.project import Project
from evalbot.result.judge import JudgeResult
from evalbot.traces.fields import is_blank, lookup
from evalbot.traces.trace import Trace
from evalbot.verdicts import Fingerprint


def standings(project: Project, names: Sequence[str] = ()) -> list[Standing]:
    """The named judges, or all. A reference is measured for its follower's sake, and not run for it."""
    measurements = {name: Measurement(project, name) for name in project.select(names)}
    if not measurements:
        fix = "Give a judge `golden`, or add a `rule`."
        raise InputError("No judge here can be monitored.", fix=fix, file=project.path)
    for sheet in (sheet for measurement in measurements.values() for sheet in measurement.sheets):
        sheet.refuse_conflict()
    evidence = {name: measurement.evidence() for name, measurement in measurements.items()}
    assessed = follow_chains({name: assess(known, Detail()) for name, known in evidence.items()})
    trusted = {judge.name for judge in assessed if judge.gate and judge.status == "pass"}
    return [
        _standing(project.judge(judge.name), evidence[judge.name], _doubt(judge, trusted))
        for judge in assessed
        if not names or judge.name in names
    ]


def _standing(judge: Judge, evidence: Evidence, doubt: Doubt | None) -> Standing:
    config = judge.config
    fair = [trace for trace in evidence.counted.values() if not _picked_by_verdict(trace)]
    held_out = [trace for trace in fair if trace.split == "test"]
    cells = [evidence.cells[trace.id] for trace in held_out or fair if trace.id in evidence.cells]
    return Standing(
        name=judge.name,
        severity=config.severity,
        gate=config.gate,
        max_rate=config.max_rate,
        fingerprint=_fingerprint(judge),
        matrix=matrix_of(cells) if config.golden else None,
        split="test" if held_out else None,
        left_out=len(evidence.counted) - len(fair),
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
    return "reference" if judge.reference and judge.reference not in trusted else None


def _picked_by_verdict(trace: Trace) -> bool:
    """By any judge's, since judges err on the same traces. A mark that is not understood counts too."""
    drawn = trace.fields.get("drawn")
    if isinstance(drawn, str):
        with suppress(ValueError):
            drawn = json.loads(drawn)  # A table's cell holds it as JSON.
    how = drawn.get("by") if isinstance(drawn, dict) else drawn or lookup(trace.fields, "drawn.by")
    return not is_blank(how) and how != "uniform"


def _fingerprint(judge: Judge) -> Fingerprint:
    """All that decides a verdict, in parts. A new label, budget or ceiling changes none."""
    config = judge.config
    parts = {"show": digest(config.show)} if config.show else {}
    if isinstance(judge, ModelJudge):
        parts |= judge.fingerprint(Trace("", {}))
        del parts["trace"]
        return parts if config.cut is None else parts | {"cut": str(config.cut)}
    declared = config.model_dump(mode="json", include={str(config.kind)}, exclude_defaults=True)
    # After its config, a definition gives the files that the judge reads: a schema, or code.
    definition = judge.definition()
    files = definition[1] if isinstance(definition, tuple) else None
    if config.python and isinstance(files, dict):
        files = {path: (data or b"").replace(b"\r\n", b"\n").hex() for path, data in files.items()}
    return parts | {config.kind: digest([declared, files])}
