"""A judge that is measured against another judge is trusted only while that reference gates and passes."""

from evalbot.core.vocabulary import Status, worst_status
from evalbot.gate.evidence import Evidence
from evalbot.gate.result.finding import Advice, Finding

UNDECIDED = "reference_undecided"
UNTRUSTED = "reference_untrusted"
KINDS = (UNDECIDED, UNTRUSTED)


def check(judge: Evidence, reference: Evidence, on_reference: list[Finding]) -> list[Finding]:
    """`on_reference` includes the doubt about the reference's own, so a doubt passes down a whole chain."""
    if reference.config.gate and not on_reference:
        return []
    return [_doubt(judge, reference, on_reference)]


def unfit_reason(name: str, status: Status, *, gates: bool) -> str:
    """Why agreeing with this reference shows nothing. Acceptance codes depend on these exact words."""
    state = status if gates else "a draft"
    return f"its reference `{name}` is {state}, so agreeing with it shows nothing"


def _doubt(judge: Evidence, reference: Evidence, on_reference: list[Finding]) -> Finding:
    gates = reference.config.gate
    status = worst_status(finding.status for finding in on_reference)
    kind = UNDECIDED if gates and status == "undecided" else UNTRUSTED
    is_inherited = gates and reference.inherited
    return Finding(
        kind=kind,
        status="undecided",
        about="judge",
        judge=judge.name,
        headline=f"`{judge.name}` is measured against `{reference.name}`, which is not trusted",
        reasons=[unfit_reason(reference.name, status, gates=gates)],
        advice=[Advice(text=_how_to_trust(reference))],
        inheritable=is_inherited and all(finding.inheritable for finding in on_reference),
        is_missing_evidence=True,
    )


def _how_to_trust(reference: Evidence) -> str:
    """Nothing for a reference that gates, since its own findings give the advice."""
    if reference.config.gate:
        return ""
    return f"Remove `gate: false` from `{reference.name}`, since a draft cannot stand in for labels."
