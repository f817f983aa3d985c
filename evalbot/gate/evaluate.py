"""From the collected evidence to the result: run every check, decide, and put the figures beside that."""

from copy import copy
from typing import TYPE_CHECKING

from evalbot.gate import checks
from evalbot.gate.alignment import judge_result
from evalbot.gate.cases import Detail
from evalbot.gate.collected import GateEvidence
from evalbot.gate.consent import Consent, code_for_gaps
from evalbot.gate.decide import Acceptances, Decision, decide
from evalbot.gate.evidence import Evidence
from evalbot.gate.result.change import Goalposts
from evalbot.gate.result.finding import AuthorMay
from evalbot.gate.result.gate import GateResult, MissingEvidence, overall_severity
from evalbot.gate.result.judge import JudgeResult
from evalbot.gate.result.product import ProductFigures, ProductResult
from evalbot.gate.result.unlabelled import UnlabelledChanges

if TYPE_CHECKING:
    from evalbot.gate.base import BaseEvidence


def evaluate(evidence: GateEvidence, consent: Consent, detail: Detail) -> GateResult:
    """The gate's result for this evidence, given what people have accepted and dismissed."""
    author_may = evidence.base.author_may if evidence.base else "no"
    judge_checks = checks.JudgeChecks(evidence.judges)
    # The tables that a judge's evidence builds go with its copy, so many judges never hold theirs at once.
    judges = [_judge_result(copy(judge), judge_checks, evidence.base, detail) for judge in evidence.judges]
    findings = judge_checks.findings()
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


def _judge_result(
    judge: Evidence, judge_checks: checks.JudgeChecks, base: "BaseEvidence | None", detail: Detail
) -> JudgeResult:
    findings = judge_checks.findings_on(judge)
    if base is None:
        return judge_result(judge, findings, detail)
    return judge_result(judge, findings, detail, base.changes_to(judge.name), base.comparison(judge, detail))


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
