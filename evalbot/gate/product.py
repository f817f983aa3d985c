"""The product gate: failures that aligned judges find in unlabelled traces, counted by severity."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from evalbot.core.digest import digest
from evalbot.core.verdicts import Verdict
from evalbot.core.vocabulary import Label, count_severities, severity_rank, worst_status
from evalbot.gate.against_base import JudgedCases, Pairing, ProductCase, base_traces, compare_with_base
from evalbot.gate.cases import quotation
from evalbot.gate.consent import AuthorMay, Consent, code_for
from evalbot.gate.evidence import Evidence, is_softer
from evalbot.gate.result.finding import DecidedFinding
from evalbot.gate.result.judge import JudgeResult
from evalbot.gate.result.parts import SeverityCounts
from evalbot.gate.result.product import (
    ProductFailure,
    ProductFigures,
    ProductJudge,
    ProductResult,
    Source,
)
from evalbot.traces.trace import GoldenTrace, Trace


@dataclass(frozen=True)
class JudgedProduct(JudgedCases):
    twins: Mapping[int, GoldenTrace]

    def ruling(self, trace: Trace) -> Label | None:
        """A person's label on an identical trace, or else the judge's verdict, if it gave one."""
        if twin := self.twins.get(id(trace)):
            return twin.label
        return outcome.verdict if isinstance(outcome := self.outcome(trace), Verdict) else None


@dataclass(frozen=True)
class GoldenJudge:
    """A judge that is about to rule on the product, with what its golden traces say."""

    evidence: Evidence
    may_clear: Collection[str]
    """The golden passes that may clear an identical trace of the product."""


@dataclass(frozen=True)
class ProductEvidence:
    """The product's traces with every judge's outcomes on them, wherever they came from."""

    sets: Mapping[str, Sequence[Trace]]
    """The head's traces, by their source."""
    judges: Sequence[JudgedProduct]
    pairing: Pairing | None
    """The cases with their trials on each side, where there is a base to compare with."""
    limits: SeverityCounts


def labelled_twins(
    evidence: Evidence, traces: Sequence[Trace], may_clear: Collection[str]
) -> dict[int, GoldenTrace]:
    """By each trace's `id()`, the golden trace that is identical to it. Where such labels differ, fail wins.

    Only the passes in `may_clear` decide.
    """

    def decides(trace: GoldenTrace) -> bool:
        if trace.label != "pass":
            return trace.label == "fail"
        # Another tool's verdict is no part of the content, so only its known false alarm is the same case.
        same_case = not evidence.config.verdict or evidence.cells.get(trace.id) == "false_alarms"
        return same_case and trace.id in may_clear

    labelled = () if evidence.config.reference else filter(decides, evidence.traces)
    passes_first = sorted(labelled, key=lambda trace: (trace.label == "fail", -severity_rank(trace.severity)))
    by_content = {digest(content, 32): t for t in passes_first if (content := evidence.content(t))}
    return {id(t): twin for t in traces if (twin := by_content.get(digest(evidence.content(t), 32)))}


def measure_product(
    product: ProductEvidence, on_golden: Mapping[str, JudgeResult], consent: Consent, author_may: AuthorMay
) -> ProductFigures:
    """Counts the product's failures, and compares them with the base's. `consent` gives the dismissals."""
    sets = product.sets
    judges = product.judges
    pairing = product.pairing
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
    gating = [judge for judge in judges if judge.evidence.config.gate]
    return ProductFigures(
        total=len(traces),
        severity=count_severities(finding.severity for finding in findings if finding.counts),
        limits={**product.limits, "FATAL": 0},
        files=[
            Source(
                path=source,
                traces=len(found),
                severity=count_severities(f.severity for f in findings if f.counts and f.source == source),
                unjudged=sum(not j.ruling(trace) for j in gating for trace in found),
            )
            for source, found in sets.items()
        ],
        judges=[_summary(judge, on_golden[judge.evidence.name], traces) for judge in judges],
        failures=findings,
        base=base_traces(pairing, judges) if pairing else None,
        against_base=compare_with_base(judges) if pairing else None,
    )


def product_result(figures: ProductFigures, decided: Sequence[DecidedFinding]) -> ProductResult:
    """The figures, with what the gate decided about them."""
    findings = [finding for finding in decided if finding.about == "product"]
    # Accepting that evidence is missing lets the run pass, but says nothing of the product.
    standing = [finding for finding in findings if finding.is_open or finding.is_missing_evidence]
    fields = dict(figures)
    if figures.against_base:
        accepted_by = {each.acceptance.code: each.accepted_by for each in findings if each.acceptance}
        fields["against_base"] = [
            judge.model_copy(update={"accepted_by": accepted_by.get(judge.code)})
            for judge in figures.against_base
        ]
    return ProductResult(
        status=worst_status(finding.status for finding in standing),
        reasons=[reason for finding in standing for reason in finding.reasons],
        **fields,
    )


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


def _summary(judge: JudgedProduct, result: JudgeResult, traces: Sequence[Trace]) -> ProductJudge:
    evidence = judge.evidence
    matrix = result.matrix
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
