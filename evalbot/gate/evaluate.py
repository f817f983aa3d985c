"""From the collected evidence to the result: run every check, decide, and put the figures beside that."""

from evalbot.gate import checks
from evalbot.gate.alignment import judge_result
from evalbot.gate.cases import Detail
from evalbot.gate.collected import GateEvidence
from evalbot.gate.consent import Consent, code_for_gaps
from evalbot.gate.decide import Acceptances, Decision, decide
from evalbot.gate.result import GateResult, MissingEvidence, overall_severity
from evalbot.gate.result.change import Goalposts
from evalbot.gate.result.finding import AuthorMay, Finding
from evalbot.gate.result.judge import JudgeResult
from evalbot.gate.result.product import ProductFigures, ProductResult
from evalbot.gate.result.unlabelled import UnlabelledChanges


def evaluate(evidence: GateEvidence, consent: Consent, detail: Detail) -> GateResult:
    """The gate's result for this evidence, given what people have accepted and dismissed."""
    author_may = evidence.base.author_may if evidence.base else "no"
    findings = checks.check_judges(evidence.judges)
    judges = _judge_results(evidence, findings, detail)
    product = _product_figures(evidence, judges, consent, author_may)
    if product:
        findings += checks.check_product(product)
    findings += checks.check_change(evidence)

    acceptances = Acceptances(consent, author_may, code_for_gaps(judges, product))
    decision = decide(findings, evidence.judges, acceptances)
    return GateResult(
        status=decision.status,
        severity=overall_severity(judges),
        findings=decision.findings,
        judges=judges,
        config=evidence.config_path,
        quote=evidence.quote,
        usage=evidence.usage,
        stopped=evidence.stopped,
        records_written=list(evidence.records_written),
        base=evidence.base.revision if evidence.base else None,
        goalposts=_goalposts(evidence, decision),
        missing=_missing_evidence(acceptances),
        declares_product=evidence.declares_product,
        trial=evidence.trial,
        traces=_product_result(product, decision),
        unlabelled=_unlabelled(evidence, detail),
    )


def _judge_results(evidence: GateEvidence, findings: list[Finding], detail: Detail) -> list[JudgeResult]:
    base = evidence.base
    if base is None:
        return [judge_result(judge, findings, detail) for judge in evidence.judges]
    return [
        judge_result(judge, findings, detail, base.changes_to(judge.name), base.comparison(judge, detail))
        for judge in evidence.judges
    ]


def _product_figures(
    evidence: GateEvidence, judges: list[JudgeResult], consent: Consent, author_may: AuthorMay
) -> ProductFigures | None:
    if evidence.product is None:
        return None
    from evalbot.gate.product import measure_product

    return measure_product(evidence.product, {judge.name: judge for judge in judges}, consent, author_may)


def _product_result(figures: ProductFigures | None, decision: Decision) -> ProductResult | None:
    if figures is None:
        return None
    from evalbot.gate.product import product_result

    return product_result(figures, decision.findings)


def _unlabelled(evidence: GateEvidence, detail: Detail) -> list[UnlabelledChanges] | None:
    if not evidence.unlabelled:
        return None
    from evalbot.gate.unlabelled import unlabelled_changes

    return [unlabelled_changes(judge, detail) for judge in evidence.unlabelled]


def _goalposts(evidence: GateEvidence, decision: Decision) -> Goalposts | None:
    moved = evidence.goalposts
    if moved is None:
        return None
    about_goalposts = (each for each in decision.findings if each.acceptance and each.acceptance.changes)
    accepted_by = next((finding.accepted_by for finding in about_goalposts), None)
    return Goalposts(changes=moved.changes, code=moved.code, reasons=moved.reasons, accepted_by=accepted_by)


def _missing_evidence(acceptances: Acceptances) -> MissingEvidence | None:
    if acceptances.missing_code is None:
        return None
    return MissingEvidence(code=acceptances.missing_code, accepted_by=acceptances.of_missing_evidence())
