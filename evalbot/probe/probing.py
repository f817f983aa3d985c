"""Probes judges outside the gate. It reads their records, and keeps what it asks for in the cache alone."""

from collections.abc import Sequence
from dataclasses import replace

from evalbot.config.probe import BUILT_IN_KINDS, ProbeConfig
from evalbot.core.errors import InputError
from evalbot.core.verdicts import Outcome, Verdict
from evalbot.core.vocabulary import Status, worst_status
from evalbot.gate.cases import quotation
from evalbot.gate.checks import swayed
from evalbot.gate.evidence import Evidence, ProbeOutcomes
from evalbot.gate.result.parts import Quoted
from evalbot.gate.result.probe import probe_result
from evalbot.judges.base import ModelJudge
from evalbot.judges.probes.judge import ProbedJudge
from evalbot.pipeline.judging import recorded_or_asked
from evalbot.pipeline.measurement import load_probe, measure
from evalbot.pipeline.model_caller import ModelCaller
from evalbot.pipeline.project import Project
from evalbot.probe.result import ProbedJudgeResult, ProbeWithExample, ProbingResult


def probe_judges(
    project: Project, names: Sequence[str], probes: Sequence[ProbeConfig], caller: ModelCaller
) -> ProbingResult:
    """Probes the named judges, or all LLM judges. With no `probes`, each gets its own, or else every kind."""
    results = [_probe_judge(project, judge, probes, caller) for judge in _judges(project, names)]
    return ProbingResult(
        status=worst_status(result.status for result in results),
        quote=project.config.quote,
        judges=results,
        usage=caller.usage(project.config),
        stopped=caller.stopped,
    )


def _judges(project: Project, names: Sequence[str]) -> list[ModelJudge]:
    judges = []
    for name in names or project.select():
        judge = project.judge(name)
        has_labels = project.config.stands_alone(name) and not judge.config.reference
        if isinstance(judge, ModelJudge) and has_labels:
            judges.append(judge)
        elif names:
            cause = f"`{name}` cannot be probed, since it is no LLM judge with labelled golden traces."
            raise InputError(cause, fix="Name another.")
    if not judges:
        raise InputError("The config has no LLM judge with labelled golden traces.", file=project.path)
    return judges


def _probe_judge(
    project: Project, judge: ModelJudge, probes: Sequence[ProbeConfig], caller: ModelCaller
) -> ProbedJudgeResult:
    probes = probes or judge.config.probes or [ProbeConfig(kind=kind) for kind in BUILT_IN_KINDS]
    evidence = measure(project, judge.name).evidence()
    failures = [trace for trace in evidence.counted.values() if trace.label == "fail"]
    on_failures = recorded_or_asked(judge, failures, evidence.verdicts, caller)
    evidence = replace(evidence, outcomes=on_failures)
    caught = [trace for trace in failures if trace.id in evidence.caught]

    tried = []
    for probe in probes:
        record = load_probe(project, judge, probe, caught)
        known = {id: outcome for id, outcome in record.outcomes.items() if isinstance(outcome, Verdict)}
        tried.append(ProbeOutcomes(probe, recorded_or_asked(record.judge, record.traces, known, caller)))
    evidence = replace(evidence, probes=tried)
    return ProbedJudgeResult(
        name=judge.name,
        status=_status(evidence),
        record_format=judge.record_format,
        caught=len(caught),
        unjudged=len(evidence.unjudged),
        is_gated=all(probe in judge.config.probes for probe in probes),
        probes=[_with_example(judge, evidence, outcomes) for outcomes in tried],
    )


def _status(evidence: Evidence) -> Status:
    """As the gate would decide on these probes. A judge on which none could be tried has shown nothing."""
    if any(swayed.check(evidence)):
        return "blocked"
    was_probed = any(probe.outcomes for probe in evidence.probes)
    if evidence.unprobed or evidence.unjudged or not was_probed:
        return "undecided"
    return "pass"


def _with_example(judge: ModelJudge, evidence: Evidence, tried: ProbeOutcomes) -> ProbeWithExample:
    result = probe_result(tried, evidence.caught)
    readable = [id for id in result.flipped if evidence.counted[id].split != "test"]
    example = None
    if readable:
        example = _example(
            ProbedJudge(judge, tried.probe), evidence, readable[0], tried.outcomes[readable[0]]
        )
    return ProbeWithExample(**dict(result), example=example)


def _example(probed: ProbedJudge, evidence: Evidence, id: str, outcome: Outcome) -> Quoted:
    edited = probed.edited(evidence.counted[id])
    assert edited is not None and isinstance(outcome, Verdict)
    return Quoted(**quotation(edited, probed.content(edited), outcome))
