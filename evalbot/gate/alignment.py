"""One judge's figures on its golden traces, with the status that its findings give it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from evalbot.config.judge import JudgeConfig
from evalbot.core.digest import digest
from evalbot.core.verdicts import Failure, record_format_of
from evalbot.core.vocabulary import Cell, Label, worst_status
from evalbot.gate.budgets import tally
from evalbot.gate.cases import Detail, agreements_of, case_of, problem_of, worst_first
from evalbot.gate.checks import budget_width, check_judges, reference
from evalbot.gate.checks.missing_verdicts import stale_causes
from evalbot.gate.evidence import Evidence
from evalbot.gate.leakage import leaks
from evalbot.gate.result.finding import Finding
from evalbot.gate.result.judge import Ceiling, Comparison, JudgeResult, Verification, Waiver
from evalbot.gate.result.parts import Matrix, Problem
from evalbot.gate.result.probe import probe_result
from evalbot.stats.alpha import ordinal_alpha

# Below this share of dissenting answers, any judge's noise explains them.
_WAVERING_SHARE = 0.2


def assess(evidence: Evidence, detail: Detail) -> JudgeResult:
    """One judge by itself: with no base, and whatever the state of its reference."""
    return judge_result(evidence, check_judges([evidence]), detail)


def assess_together(judges: Sequence[Evidence], detail: Detail) -> list[JudgeResult]:
    """Several judges with no base. One that is measured against another needs that one to pass."""
    findings = check_judges(judges)
    return [judge_result(judge, findings, detail) for judge in judges]


def judge_result(
    evidence: Evidence,
    findings: Sequence[Finding],
    detail: Detail,
    changes: Sequence[str] = (),
    comparison: Comparison | None = None,
) -> JudgeResult:
    """The judge's figures. Its status is the worst of its own among `findings`, excused or not."""
    config = evidence.config
    own = [finding for finding in findings if finding.judge == evidence.name]
    counts = tally(evidence)
    matrix = counts.matrix
    problems = _problems(evidence, detail)
    stale = stale_causes(evidence)
    verdicts = evidence.verdicts
    votes = {id: verdict.votes for id, verdict in verdicts.items() if verdict.votes}
    places = _count_by_place(evidence)
    return JudgeResult(
        name=evidence.name,
        status=worst_status(finding.status for finding in own),
        reasons=[reason for finding in own for reason in finding.reasons],
        matrix=matrix,
        errors=len(problems),
        stale=stale.total(),
        unlabelled=sum(trace.id not in evidence.outcomes for trace in evidence.traces if not trace.label),
        disagreements=sorted((case_of(evidence, id, detail) for id in evidence.mistakes), key=worst_first),
        kind=config.kind,
        failure=config.failure,
        gate=config.gate,
        inherited=evidence.inherited,
        changes=list(changes),
        reference=config.reference,
        counted=len(evidence.counted),
        severity=counts.severity,
        missed=counts.missed,
        false_alarms=counts.false_alarms,
        agreement=_share(matrix.caught + matrix.cleared, matrix.total),
        always_pass_agreement=_share(matrix.passes, matrix.total),
        splits=_matrices((split or "none", cell, count) for (split, _, cell), count in places.items()),
        files=_matrices((file or "", cell, count) for (_, file, cell), count in places.items()),
        waivers=[_waiver(evidence, id) for id in config.waivers],
        problems=problems,
        stale_causes=stale,
        too_wide=any(finding.kind == budget_width.KIND for finding in own),
        leaked=leaks(evidence),
        partly_shown=list(evidence.partly_shown) or None,
        uncommitted=bool(evidence.overturned or evidence.uncommitted.difference(config.waivers)),
        missing=_identify_missing(evidence, own),
        verification=_verification(evidence),
        repeats=config.repetitions,
        probes=[probe_result(probe, evidence.caught) for probe in evidence.probes] or None,
        record_format=record_format_of(evidence.definition) if config.asks_model else None,
        wavering=_wavering(evidence, votes),
        models=sorted({verdict.model for verdict in verdicts.values() if verdict.model}),
        flip_rate=_share(sum(len(vote) > 1 for vote in votes.values()), len(votes)),
        escalated=_escalated(evidence),
        ceiling=_ceiling(evidence),
        base=comparison,
        agreements=agreements_of(evidence, detail) if detail.every_trace else None,
    )


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def _problems(evidence: Evidence, detail: Detail) -> list[Problem]:
    """The traces on which the judge gave an error in place of a verdict."""
    problems = []
    for id, outcome in evidence.unjudged.items():
        if isinstance(outcome, Failure):
            problems.append(problem_of(evidence.counted[id], outcome, detail))
    return problems


def _verification(evidence: Evidence) -> Verification | None:
    confirmed = [claim for claim in evidence.claims if claim.state == "stands"]
    if not (confirmed or evidence.overturned or evidence.unverified):
        return None
    return Verification(
        confirmed=len(confirmed),
        unverified=len(evidence.unverified),
        overturned=evidence.overturned,
        unstable=[claim.id for claim in confirmed if claim.contradicting],
    )


def _identify_missing(evidence: Evidence, findings: Sequence[Finding]) -> str | None:
    """A digest of the evidence that the judge lacks, on its own traces and through its reference."""
    missing = _identify_gaps(evidence)
    for finding in findings:
        if finding.kind in reference.KINDS and not (evidence.inherited and finding.inheritable):
            missing = digest([missing, *finding.reasons], 32)
    return missing


def _identify_gaps(evidence: Evidence) -> str | None:
    """A digest of the committed record's gaps, whether this run left them, tried in vain, or filled them."""
    uncommitted = evidence.uncommitted.difference(evidence.config.waivers)
    lacking = uncommitted.union(evidence.unjudged, evidence.unprobed)
    # For each trace, the recorded verdicts that could not be verified.
    gaps: dict[str, list[str]] = {id: [] for id in lacking.difference(evidence.overturned)}
    for claim in evidence.unverified:
        gaps.setdefault(claim.id, []).append(claim.recorded.verdict)
    if not gaps:
        return None
    traces = {id: [digest(evidence.content(evidence.counted[id]), 32), gap] for id, gap in gaps.items()}
    return digest([evidence.definition, traces], 32)


def _waiver(evidence: Evidence, id: str) -> Waiver:
    return Waiver(id=id, reason=evidence.config.waivers[id], lapsed=_why_lapsed(evidence, id))


def _why_lapsed(evidence: Evidence, id: str) -> str | None:
    """Why the waiver for this trace no longer applies, if it does not."""
    if evidence.cells.get(id) in ("caught", "cleared") and id not in evidence.swayed:
        return "the judge gets it right"
    if id in evidence.counted:
        return None
    if any(trace.id == id for trace in evidence.traces):
        return "the trace is not counted"
    return "no trace has this id"


def _wavering(evidence: Evidence, votes: Mapping[str, Mapping[str, int]]) -> list[str]:
    """The traces on which the model's answers differ, the most evenly split first."""
    # For each trace, how many answers were a pass (True) and how many a fail (False).
    answers: defaultdict[str, Counter[bool]] = defaultdict(Counter)
    claimed = {claim.id for claim in evidence.claims}
    for id, vote in votes.items():
        # A unanimous vote matters only beside fresh answers.
        if len(vote) > 1 or id in claimed:
            for choice, count in vote.items():
                answers[id][_is_pass(choice, evidence.config)] += count
    for claim in evidence.claims:
        if claim.agreeing:
            passes = claim.recorded.verdict == "pass"
            answers[claim.id].update({passes: claim.agreeing, not passes: len(claim.contradicting)})
    dissent = {id: min(sides[True], sides[False]) / (sides.total() or 1) for id, sides in answers.items()}
    wavering = [id for id in dissent if dissent[id] >= _WAVERING_SHARE]
    return sorted(wavering, key=lambda id: -dissent[id])


def _is_pass(choice: str, config: JudgeConfig) -> bool:
    """Whether a vote's choice, which is a verdict or a grade, stands for a pass."""
    if choice.isdecimal():
        return config.grading is None or config.label_for(choice) == "pass"
    return choice == "pass"


def _escalated(evidence: Evidence) -> int | None:
    """How many of a cascade's verdicts came from a stage after the first."""
    stages = evidence.config.cascade_stages
    if not stages:
        return None
    return sum(verdict.stage != stages[0].judge for verdict in evidence.verdicts.values())


def _count_by_place(evidence: Evidence) -> Counter[tuple[str | None, str | None, Cell]]:
    """How many traces have each split, file and cell."""
    traces = [evidence.counted[id] for id in evidence.cells]
    splits = [trace.split for trace in traces]
    files = [trace.file for trace in traces]
    return Counter(zip(splits, files, evidence.cells.values(), strict=True))


def _matrices(counts: Iterable[tuple[str, Cell, int]]) -> dict[str, Matrix]:
    """A matrix for each name, from counts of a name and a cell."""
    parts: defaultdict[str, Counter[Cell]] = defaultdict(Counter)
    for name, cell, count in counts:
        parts[name][cell] += count
    return {name: Matrix.model_validate(parts[name]) for name in sorted(parts)}


def _ceiling(evidence: Evidence) -> Ceiling | None:
    """How well the people agree with each other: the most that can be asked of a judge."""
    if len(evidence.config.label.field) < 2 or evidence.config.reference:
        return None
    rated = [trace for trace in evidence.traces if len(trace.ratings) > 1 and trace.split != "train"]
    judged = [trace for trace in rated if trace.id in evidence.cells]
    return Ceiling(
        items=len(judged),
        people=_alpha(trace.ratings for trace in judged),
        judge=_alpha((trace.label, evidence.verdicts[trace.id].verdict) for trace in judged),
        ties=sum(trace.label is None for trace in rated),
        people_with_ties=_alpha(trace.ratings for trace in rated),
    )


def _alpha(units: Iterable[Sequence[Label | None]]) -> float | None:
    return ordinal_alpha([int(label == "pass") for label in unit] for unit in units)
