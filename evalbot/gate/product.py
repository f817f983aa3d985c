"""The product gate: failures that aligned judges find in unlabelled traces, counted by severity."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from evalbot.core.digest import digest
from evalbot.core.verdicts import Verdict
from evalbot.core.vocabulary import Label, count_severities, pluralize, severity_rank
from evalbot.gate.against_base import JudgedCases, Pairing, ProductCase, base_traces, compare_with_base
from evalbot.gate.cases import quotation
from evalbot.gate.consent import AuthorMay, Consent, code_for
from evalbot.gate.evidence import Evidence, is_softer
from evalbot.gate.result.judge import JudgeResult
from evalbot.gate.result.parts import SeverityCounts, by_reason, named, over_limits
from evalbot.gate.result.product import (
    AgainstBase,
    BaseTraces,
    ProductFailure,
    ProductJudge,
    ProductResult,
    Source,
)
from evalbot.traces.trace import GoldenTrace, Trace


@dataclass(frozen=True)
class JudgedProduct(JudgedCases):
    on_golden: JudgeResult
    twins: Mapping[int, GoldenTrace]

    def ruling(self, trace: Trace) -> Label | None:
        """A person's label on an identical trace, or else the judge's verdict, if it gave one."""
        if twin := self.twins.get(id(trace)):
            return twin.label
        return outcome.verdict if isinstance(outcome := self.outcome(trace), Verdict) else None


def labelled_twins(
    evidence: Evidence, traces: Sequence[Trace], may_clear: Collection[str] | None
) -> dict[int, GoldenTrace]:
    """By each trace's `id()`, the golden trace that is identical to it. Where such labels differ, fail wins.

    Only the passes in `may_clear` decide, unless it is None.
    """

    def decides(trace: GoldenTrace) -> bool:
        if trace.label != "pass":
            return trace.label == "fail"
        # Another tool's verdict is no part of the content, so only its known false alarm is the same case.
        same_case = not evidence.config.verdict or evidence.cells.get(trace.id) == "false_alarms"
        return same_case and (may_clear is None or trace.id in may_clear)

    labelled = () if evidence.config.reference else filter(decides, evidence.traces)
    passes_first = sorted(labelled, key=lambda trace: (trace.label == "fail", -severity_rank(trace.severity)))
    by_content = {digest(content, 32): t for t in passes_first if (content := evidence.content(t))}
    return {id(t): twin for t in traces if (twin := by_content.get(digest(evidence.content(t), 32)))}


def assess_product(
    sets: Mapping[str, Sequence[Trace]],
    judges: Sequence[JudgedProduct],
    pairing: Pairing | None,
    limits: SeverityCounts,
    consent: Consent,
    author_may: AuthorMay,
) -> ProductResult:
    """`sets` are the traces, by the argument that named them."""
    traces = [trace for found in sets.values() for trace in found]
    # Traces have no hash, and two files may give them one id.
    cases = {id(trace): case for case in pairing.cases for trace in case.head} if pairing else {}
    findings = [
        _finding(judge, source, trace, cases.get(id(trace)))
        for judge in judges
        for source, found in sets.items()
        for trace in found
        if judge.ruling(trace) == "fail"
    ]
    for finding in (finding for finding in findings if not finding.draft):
        who = author_may if finding.severity == "FATAL" else "yes"
        finding.dismissed = consent.dismissal(finding.code, who)
    findings.sort(key=lambda found: (not found.counts, severity_rank(found.severity), bool(found.on_base)))
    summaries = [_summary(judge, traces) for judge in judges]
    base = base_traces(pairing, judges) if pairing else None
    compared = compare_with_base(judges, lambda code: consent.acceptance(code, author_may)) if pairing else []

    severity = count_severities(finding.severity for finding in findings if finding.counts)
    limits = {**limits, "FATAL": 0}
    worse = [judge.judge for judge in compared if judge.blocks]
    blocking = over_limits(severity, limits) + ([f"worse than the base on {named(worse)}"] if worse else [])
    doubts = list(_doubts([summary for summary in summaries if summary.gate], base, compared))
    return ProductResult(
        status="blocked" if blocking else "undecided" if doubts else "pass",
        reasons=blocking + doubts,
        total=len(traces),
        severity=severity,
        limits=limits,
        files=[
            Source(
                path=source,
                traces=len(found),
                severity=count_severities(f.severity for f in findings if f.counts and f.source == source),
                unjudged=sum(not j.ruling(trace) for j in judges if j.on_golden.gate for trace in found),
            )
            for source, found in sets.items()
        ],
        judges=summaries,
        failures=findings,
        base=base,
        against_base=compared if pairing else None,
    )


def _doubts(
    gating: list[ProductJudge], base: BaseTraces | None, compared: list[AgainstBase]
) -> Iterator[str]:
    if unaligned := [judge.name for judge in gating if not judge.aligned]:
        words = "are not aligned, so they clear" if unaligned[1:] else "is not aligned, so it clears"
        yield f"{named(unaligned)} {words} nothing"
    partial = ((j.name, f"judged {j.judged:,} of {j.judged + j.unjudged:,}") for j in gating if j.unjudged)
    yield from (f"{names} {reason}" for names, reason in by_reason(partial))
    if not gating:
        yield "every judge is a draft, so nothing is cleared"
    yield from base.gaps if base else ()
    whole = {judge.name for judge in gating if not judge.unjudged}
    lacking = (
        (j.judge, pluralize(j.unjudged, "verdict")) for j in compared if j.unjudged and j.judge in whole
    )
    yield from (f"{names} lacked {many} to compare with the base" for names, many in by_reason(lacking))


def _finding(judge: JudgedProduct, source: str, trace: Trace, case: ProductCase | None) -> ProductFailure:
    evidence, twin = judge.evidence, judge.twins.get(id(trace))
    content, severity = evidence.content(trace), evidence.config.severity
    if twin and twin.severity and not is_softer(twin.severity, severity, evidence.limits, evidence.limits):
        severity = twin.severity
    verdict = evidence.verdicts.get(twin.id) if twin else judge.verdicts([trace])[0][1]
    on_base = [before.verdict for _, before in judge.verdicts(case.base)] if case else []
    return ProductFailure(
        **quotation(trace, content, replace(verdict, reasoning=None) if twin and verdict else verdict),
        judge=evidence.name,
        severity=severity,
        source=source,
        labelled_as=twin.id if twin else None,
        code=code_for("dismissal", evidence.name, content or trace.id),
        draft=not evidence.config.gate,
        case=case.name if case else None,
        on_base="fail" in on_base if on_base else None,
    )


def _summary(judge: JudgedProduct, traces: Sequence[Trace]) -> ProductJudge:
    evidence, result, matrix = judge.evidence, judge.on_golden, judge.on_golden.matrix
    gaps = sorted(digest(evidence.content(t) or t.id, 32) for t in traces if not judge.ruling(t))
    judged = len(traces) - len(gaps)
    asked = judged - len(judge.twins)
    # Where the judge lacks golden evidence, that gap already has its place in the code.
    untrusted = result.status != "pass" and result.missing is None
    return ProductJudge(
        missing=digest([evidence.definition, gaps], 32) if result.gate and (gaps or untrusted) else None,
        name=result.name,
        gate=result.gate,
        aligned=result.status == "pass",
        judged=judged,
        flagged=sum(judge.ruling(trace) == "fail" for trace in traces),
        unjudged=len(gaps),
        expected_false_alarms=asked * matrix.false_alarms / matrix.passes if matrix.passes else None,
        cleared_by_label=[t.id for t in traces if id(t) in judge.twins and judge.ruling(t) == "pass"],
        problems=judge.problems(trace for trace in traces if id(trace) not in judge.twins),
    )
