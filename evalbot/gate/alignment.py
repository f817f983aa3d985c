"""Whether one judge can be trusted, from its evidence."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter

from evalbot.core.digest import digest
from evalbot.core.errors import listed
from evalbot.core.verdicts import Failure, Stale
from evalbot.core.vocabulary import Cell, Label, pluralize, worst_status
from evalbot.gate.budgets import tally, too_wide
from evalbot.gate.cases import Detail, agreements_of, case_of, problem_of, worst_first
from evalbot.gate.evidence import Evidence
from evalbot.gate.leakage import QUOTED, leaks
from evalbot.gate.result.judge import Ceiling, JudgeResult, Verification, Waiver
from evalbot.gate.result.parts import Matrix, Problem
from evalbot.stats.alpha import ordinal_alpha

# Below this share of dissenting answers, any judge's noise explains them.
_WAVERING_SHARE = 0.2


def assess(evidence: Evidence, detail: Detail) -> JudgeResult:
    config, counts, leaked = evidence.config, tally(evidence), leaks(evidence)
    matrix, verdicts, wide = counts.matrix, evidence.verdicts, list(too_wide(evidence))
    # No verdict on a waived trace could change the outcome, so none is missing there.
    gaps = evidence.outcomes.items() if len(verdicts) < len(evidence.outcomes) else ()
    unjudged = {id: outcome for id, outcome in gaps if id not in verdicts and id not in config.waivers}
    verification = _verification(evidence)
    errors = {id: outcome for id, outcome in unjudged.items() if isinstance(outcome, Failure)}
    problems = [problem_of(evidence.counted[id], error, detail) for id, error in errors.items()]
    stale = Counter(_why(outcome) for outcome in unjudged.values() if isinstance(outcome, Stale))
    blocking = [*counts.breaches, *wide, *_leak_reasons(leaked)]
    missing = [f"{count:,} stale: {why}" for why, count in stale.items()]
    missing += [
        f"{pluralize(n, 'error')}: {cause}" for cause, n in Counter(p.cause for p in problems).items()
    ]
    if missing:
        missing.append(f"judged {matrix.total:,} of {len(evidence.counted):,}")
    overturned = verification.overturned if verification else []
    uncommitted = bool(overturned or evidence.uncommitted.difference(config.waivers))
    if verification and verification.unverified:
        missing.append(f"{pluralize(verification.unverified, 'recorded verdict')} could not be verified")
    if overturned:
        missing.append(f"fresh answers overturned the record on {listed(overturned, 3)}")
    elif uncommitted:
        missing.append("the fresh verdicts are not committed")
    votes = {id: verdict.votes for id, verdict in verdicts.items() if verdict.votes}
    splits, files = _matrices(evidence)
    return JudgeResult(
        name=evidence.name,
        status="blocked" if blocking else "undecided" if missing else "pass",
        reasons=blocking + missing,
        matrix=matrix,
        errors=len(problems),
        stale=stale.total(),
        unlabelled=sum(t.id not in evidence.outcomes for t in evidence.traces if not t.label),
        disagreements=sorted((case_of(evidence, id, detail) for id in evidence.mistakes), key=worst_first),
        kind=config.kind,
        failure=config.failure,
        gate=config.gate,
        reference=config.reference,
        counted=len(evidence.counted),
        severity=counts.severity,
        missed=counts.missed,
        false_alarms=counts.false_alarms,
        agreement=(matrix.caught + matrix.cleared) / matrix.total if matrix.total else None,
        always_pass_agreement=matrix.passes / matrix.total if matrix.total else None,
        splits=splits,
        files=files,
        waivers=[_waiver(evidence, id) for id in config.waivers],
        problems=problems,
        stale_causes=stale,
        too_wide=bool(wide),
        leaked=leaked,
        partly_shown=list(evidence.partly_shown) or None,
        uncommitted=uncommitted,
        missing=_what_is_missing(evidence, unjudged) if missing else None,
        verification=verification,
        repeats=config.repeats if config.prompt else None,
        wavering=_wavering(evidence, votes),
        models=sorted({verdict.model for verdict in verdicts.values() if verdict.model}),
        flip_rate=sum(len(vote) > 1 for vote in votes.values()) / len(votes) if votes else None,
        escalated=config.stages and sum(v.stage != config.stages[0].judge for v in verdicts.values()),
        ceiling=_ceiling(evidence),
        agreements=agreements_of(evidence, detail) if detail.every_trace else None,
    )


def follow_chains(judges: dict[str, JudgeResult]) -> list[JudgeResult]:
    """A link is trusted only while every link above it is current and passing."""

    def followed(judge: JudgeResult) -> JudgeResult:
        reference = followed(judges[judge.reference]) if judge.reference else None
        if reference is None or not (doubt := unfit_as_reference(reference)):
            return judge
        excused = judge.inherited and reference.gate and reference.verdict_on_merge == "pass"
        missing = judge.missing if excused else digest([judge.missing, doubt], 32)
        status, reasons = worst_status([judge.status, "undecided"]), [*judge.reasons, doubt]
        return judge.model_copy(update={"status": status, "reasons": reasons, "missing": missing})

    return [followed(judge) for judge in judges.values()]


def unfit_as_reference(judge: JudgeResult) -> str | None:
    """Why a judge that is measured against this one cannot be trusted, if it cannot."""
    if judge.gate and judge.status == "pass":
        return None
    state = judge.status if judge.gate else "a draft"
    return f"its reference `{judge.name}` is {state}, so agreeing with it shows nothing"


def _verification(evidence: Evidence) -> Verification | None:
    found = Verification()
    for claim in evidence.claims:
        if claim.finding == "stands":
            found.confirmed += 1
            found.unstable += [claim.id] if claim.contradicting else []
        elif claim.finding == "overturned":
            found.overturned.append(claim.id)
        elif claim.id not in evidence.config.waivers:
            found.unverified += 1
    return found if found.confirmed or found.overturned or found.unverified else None


def _what_is_missing(evidence: Evidence, unjudged: Iterable[str]) -> str | None:
    """The same whether the committed record's gaps were left, tried in vain, or filled in this run."""
    waived = evidence.config.waivers
    gaps: dict[str, list[str]] = {id: [] for id in evidence.uncommitted.difference(waived).union(unjudged)}
    for claim in evidence.claims:
        if claim.finding == "overturned":
            gaps.pop(claim.id, None)
        elif claim.finding == "unverified" and claim.id not in waived:
            gaps.setdefault(claim.id, []).append(claim.recorded.verdict)
    traces = {id: [digest(evidence.content(evidence.counted[id]), 32), gap] for id, gap in gaps.items()}
    return digest([evidence.definition, traces], 32) if traces else None


def _waiver(evidence: Evidence, id: str) -> Waiver:
    lapsed = "the judge gets it right" if evidence.cells.get(id) in ("caught", "cleared") else None
    if id not in evidence.counted:
        is_known = any(trace.id == id for trace in evidence.traces)
        lapsed = "the trace is not counted" if is_known else "no trace has this id"
    return Waiver(id=id, reason=evidence.config.waivers[id], lapsed=lapsed)


def _wavering(evidence: Evidence, votes: Mapping[str, Mapping[str, int]]) -> list[str]:
    answers: defaultdict[str, Counter[bool]] = defaultdict(Counter)
    # A unanimous vote matters only beside fresh answers.
    claimed = {claim.id for claim in evidence.claims}
    for id in (id for id in votes if len(votes[id]) > 1 or id in claimed):
        for choice, count in votes[id].items():
            passes = int(choice) >= (evidence.config.cut or 0) if choice.isdecimal() else choice == "pass"
            answers[id][passes] += count
    for claim in evidence.claims:
        if claim.finding == "stands" or claim.agreeing:
            passes = claim.recorded.verdict == "pass"
            answers[claim.id].update({passes: claim.agreeing, not passes: len(claim.contradicting)})
    dissent = {id: min(sides[True], sides[False]) / (sides.total() or 1) for id, sides in answers.items()}
    return sorted((id for id in dissent if dissent[id] >= _WAVERING_SHARE), key=lambda id: -dissent[id])


def _why(stale: Stale) -> str:
    if stale.set_aside:
        return "`--fresh` has not asked again yet"
    if not stale.changed:
        return "no verdict is recorded"
    return f"the {' and '.join(stale.changed)} changed"


def _leak_reasons(leaked: list[Problem]) -> list[str]:
    quoted = [leak.id for leak in leaked if leak.cause == QUOTED]
    twins = [leak.id for leak in leaked if leak.cause != QUOTED]
    found = ((quoted, QUOTED), (twins, "duplicated in `train`"))
    return [f"{pluralize(len(ids), 'counted trace')} {how}: {listed(ids, 3)}" for ids, how in found if ids]


def _matrices(evidence: Evidence) -> list[dict[str, Matrix]]:
    """For each split, and for each file."""
    places = map(attrgetter("split", "file"), map(evidence.counted.__getitem__, evidence.cells))
    splits: defaultdict[str, Counter[Cell]] = defaultdict(Counter)
    files: defaultdict[str, Counter[Cell]] = defaultdict(Counter)
    for ((split, file), cell), count in Counter(zip(places, evidence.cells.values(), strict=True)).items():
        splits[split or "none"][cell] += count
        files[file or ""][cell] += count
    return [{name: Matrix.model_validate(part[name]) for name in sorted(part)} for part in (splits, files)]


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
