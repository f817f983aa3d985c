"""The ten-second reading of a result: may it merge, and why not. `Backticks` are the only markup."""

from evalbot.core.errors import listed
from evalbot.core.vocabulary import SEVERITIES, STATUSES, pluralize
from evalbot.gate.report.product import fatals_let_through, product_pass_headline
from evalbot.gate.report.trial import unchanged_in_words, unsure_cases_in_words
from evalbot.gate.result.finding import DecidedFinding, reasons_of
from evalbot.gate.result.gate import GateResult
from evalbot.gate.result.judge import JudgeResult
from evalbot.gate.result.parts import by_reason


def headline(result: GateResult) -> str:
    """The status, with the most important finding as its cause. It claims only what was measured."""
    if result.status == "pass":
        return _why_pass(result) + unsure_cases_in_words(result.trial) + fatals_let_through(result)
    status = result.status.capitalize()
    causes = [finding for finding in result.findings if finding.is_open and finding.status == result.status]
    if not causes:  # A result that an earlier version saved has no findings.
        return status
    return f"{status}: {causes[0].headline}{_other_judges(causes)}{fatals_let_through(result)}"


def obstacles(result: GateResult) -> list[str]:
    """Everything that stands between this change and a pass, or else the evidence that a pass did without."""
    findings = [finding for finding in result.findings if _is_obstacle(finding)]
    on_product = reasons_of(finding for finding in findings if finding.about == "product")
    lines = []
    if on_product:
        lines.append(f"The product's outputs: {'; '.join(on_product)}.")
    on_judges = []
    for judge in worst_first(result):
        own = [each for each in findings if each.about == "judge" and each.judge == judge.name]
        if own:
            on_judges.append((judge.name, "; ".join(map(_details, own))))
    lines += [f"{names}: {details}." for names, details in by_reason(on_judges)]
    lines += [reason for finding in findings if finding.about == "change" for reason in finding.reasons]
    if result.stopped and result.stopped not in lines:
        lines.append(result.stopped)
    return lines


def worst_first(result: GateResult) -> list[JudgeResult]:
    """The judges in reading order: those that keep the change from merging, then those that it touched."""

    def rank(judge: JudgeResult) -> tuple[object, ...]:
        for_change = STATUSES.index(result.status_of(judge.name))
        mistakes = [-judge.severity[severity] for severity in SEVERITIES]
        return for_change, not judge.changes, not judge.gate, STATUSES.index(judge.status), mistakes

    return sorted(result.judges, key=rank)


def _is_obstacle(finding: DecidedFinding) -> bool:
    """Accepting that a run is undecided does not supply what it lacks, so that stays in view."""
    return finding.is_open or (finding.concerns_change and finding.status == "undecided")


def _details(finding: DecidedFinding) -> str:
    reasons = "; ".join(finding.reasons)
    if finding.traces:
        return f"{reasons}, on {listed(finding.traces, 3)}"
    return reasons


def _other_judges(causes: list[DecidedFinding]) -> str:
    """Ends a headline about one judge, where others have the same status."""
    first = causes[0]
    others = {finding.judge for finding in causes if finding.about == "judge"} - {first.judge}
    if first.about != "judge" or not others:
        return ""
    return f", and {pluralize(len(others), 'other judge is', 'other judges are')} {first.status} too"


def _why_pass(result: GateResult) -> str:
    """The title of a run that passes. It names first whatever somebody had to accept."""
    if result.missing and result.missing.accepted_by:
        return f"Pass, without evidence: `{result.missing.accepted_by}` accepted that it is missing"
    # Accepted goalposts have a section of their own.
    accepted = [each for each in result.findings if each.accepted_by and each.about != "change"]
    if accepted:
        return f"Pass, though {accepted[0].headline}, which `{accepted[0].accepted_by}` accepted"
    if result.traces:
        return product_pass_headline(result.traces)

    gating = result.gating_judges
    product = unchanged_in_words(result.trial) if result.trial else "product outputs not judged"
    if not gating and result.trial:
        return f"Pass: {product}"
    if not gating:
        return "Nothing was gated: every judge is a draft or has no golden traces"
    failing = [judge for judge in gating if judge.status != "pass"]
    if failing:
        names = f"`{failing[0].name}`" if len(failing) == 1 else f"{len(failing)} judges"
        return f"Pass: this change leaves {names} failing as on the base; {product}"
    judges = pluralize(len(gating), "judge is", "judges are")
    return f"Pass: {judges} within budget; {product}"
