"""The one typed result of `run` and `check`. Every report renders it, and its JSON is public."""

from typing import Literal

from pydantic import Field

from evalbot.core.vocabulary import SEVERITIES, Quote, Status, worst_status
from evalbot.gate.result.judge import JudgeResult
from evalbot.gate.result.parts import Part, SeverityCounts, Usage, optional
from evalbot.gate.result.product import ProductResult

Move = Literal[
    "key_changed",
    "max_rate_raised",
    "fields_changed",
    "rule_edited",
    "verdict_corrected",
    "pass_added",
    "look_removed",
    "base_unreadable",
    "self_accept_enabled",
    "limit_raised",
    "judge_removed",
    "made_draft",
    "kind_changed",
    "budget_raised",
    "severity_lowered",
    "waived",
    "deleted",
    "rewritten",
    "relabelled",
    "blanked",
    "moved_to_train",
]


class Change(Part):
    kind: Move
    judge: str | None = None
    id: str | None = None
    description: str
    digest: str | None = None
    """Pins the content, where the description cannot hold it."""


class Goalposts(Part):
    changes: list[Change]
    code: str | None
    """Identifies exactly these changes. None where there are none, or where some cannot be seen."""
    reasons: list[str]
    """The changes in words, grouped."""
    accepted_by: str | None = None

    @property
    def awaits_acceptance(self) -> bool:
        return bool(self.reasons) and self.accepted_by is None


class BaseRevision(Part):
    ref: str
    first_run: bool = False
    """The base has no config, so there is nothing to compare with."""
    unreadable: str | None = None


class MissingEvidence(Part):
    code: str
    """Identifies exactly what is missing."""
    accepted_by: str | None = None


class GateResult(Part):
    version: Literal[1] = Field(default=1, alias="schema")
    status: Status
    severity: SeverityCounts
    """The gating judges' mistakes on golden traces, less the waived ones."""
    judges: list[JudgeResult]
    config: str
    quote: Quote = "golden"
    usage: Usage = Field(default_factory=Usage)
    stopped: str | None = None
    """Why the model was not asked everything that it should have been."""
    records_written: list[str] = Field(default_factory=list)
    base: BaseRevision | None = optional()
    goalposts: Goalposts | None = optional()
    missing: MissingEvidence | None = optional()
    traces: ProductResult | None = optional()


def overall_status(result: GateResult) -> Status:
    """From the result's findings alone."""
    statuses: list[Status] = [judge.verdict_on_merge for judge in result.judges]
    if result.traces:
        statuses.append(result.traces.status)
    if result.missing and result.missing.accepted_by:
        statuses = [status for status in statuses if status != "undecided"]
    # That evidence is not missing: it contradicts the record, which must be committed as it now stands.
    if any(j.gate and j.verification and j.verification.overturned for j in result.judges):
        statuses.append("undecided")
    if result.goalposts and result.goalposts.awaits_acceptance:
        statuses.append("undecided" if result.base and result.base.unreadable else "blocked")
    return worst_status(statuses)


def overall_severity(judges: list[JudgeResult]) -> SeverityCounts:
    return {each: sum(judge.severity[each] for judge in judges if judge.gate) for each in SEVERITIES}


def judge_named(result: GateResult, name: str) -> JudgeResult:
    return next(judge for judge in result.judges if judge.name == name)
