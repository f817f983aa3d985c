"""The one place that decides whether a change may merge: which findings are excused, and what is left."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from evalbot.core.vocabulary import STATUSES, Status, worst_status
from evalbot.gate.consent import Consent
from evalbot.gate.evidence import Evidence
from evalbot.gate.result.finding import Acceptance, AuthorMay, DecidedFinding, Finding


@dataclass(frozen=True)
class Acceptances:
    """What people have accepted, and who may."""

    consent: Consent = field(default_factory=Consent)
    author_may: AuthorMay = "no"
    missing_code: str | None = None
    """The code for all the evidence that the run lacks, if it lacks any."""

    def of_missing_evidence(self) -> str | None:
        """Who accepted that the evidence is missing, if anyone has."""
        if self.missing_code is None:
            return None
        return self.consent.acceptance(self.missing_code, self.author_may)

    def of(self, acceptance: Acceptance) -> str | None:
        """Who gave this acceptance, if anyone has."""
        author_may = acceptance.author_may or self.author_may
        if acceptance.changes:
            return self.consent.acceptance_of(acceptance.changes, author_may)
        if acceptance.code is None:
            return None
        return self.consent.acceptance(acceptance.code, author_may)


class Decision(NamedTuple):
    """The run's status, and each finding with what excused it."""

    status: Status
    findings: list[DecidedFinding]
    """The most important first."""


def decide(findings: Iterable[Finding], judges: Iterable[Evidence], acceptances: Acceptances) -> Decision:
    """Excuses the findings that allow it. The status is the worst of the others."""
    by_name = {judge.name: judge for judge in judges}
    decided = [_decided(finding, by_name, acceptances) for finding in sorted(findings, key=_importance)]
    return Decision(status_from(decided), decided)


def status_from(findings: Sequence[DecidedFinding]) -> Status:
    """The status that these findings give a run."""
    still_open = [finding for finding in findings if finding.is_open]
    if any(finding.invalidates_run for finding in still_open):
        return "undecided"
    return worst_status(finding.status for finding in still_open)


def _decided(finding: Finding, judges: dict[str, Evidence], acceptances: Acceptances) -> DecidedFinding:
    if finding.about == "judge" and finding.judge:
        judge = judges[finding.judge]
        if not judge.config.gate:
            return DecidedFinding(**dict(finding), excused_by="draft")
        if judge.inherited and finding.inheritable:
            return DecidedFinding(**dict(finding), excused_by="inheritance")
    accepted_by = _who_accepted(finding, acceptances)
    if accepted_by:
        return DecidedFinding(**dict(finding), excused_by="acceptance", accepted_by=accepted_by)
    return DecidedFinding(**dict(finding))


def _who_accepted(finding: Finding, acceptances: Acceptances) -> str | None:
    if finding.acceptance:
        return acceptances.of(finding.acceptance)
    # Accepting that evidence is missing never lifts a block.
    if finding.is_missing_evidence and finding.status == "undecided":
        return acceptances.of_missing_evidence()
    return None


def _importance(finding: Finding) -> tuple[bool, int, bool, bool]:
    """Sorts the worst first, and the product's FATAL before a judge's. Ties keep the checks' order."""
    harms_users = finding.fatal and finding.about == "product"
    return not finding.invalidates_run, STATUSES.index(finding.status), not harms_users, not finding.fatal
