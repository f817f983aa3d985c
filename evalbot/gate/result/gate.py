"""The one typed result of `run` and `check`. Every report renders it, and its JSON is public."""

from typing import Literal

from pydantic import Field

from evalbot.core.vocabulary import SEVERITIES, Quote, Status, worst_status
from evalbot.gate.result.change import Goalposts
from evalbot.gate.result.finding import DecidedFinding
from evalbot.gate.result.judge import JudgeResult
from evalbot.gate.result.parts import Deferred, Part, SeverityCounts, Usage, optional
from evalbot.gate.result.product import ProductResult
from evalbot.gate.result.trial import TrialSummary
from evalbot.gate.result.unlabelled import UnlabelledChanges


class BaseRevision(Part):
    """The revision that the change was compared with."""

    ref: str
    first_run: bool = False
    """The base has no config, so there is nothing to compare with."""
    unreadable: str | None = None


class MissingEvidence(Part):
    """The one acceptance that covers all the evidence that a run lacks."""

    code: str
    """Identifies exactly what is missing."""
    accepted_by: str | None = None


class GateResult(Part):
    """Whether the change may merge, why not, and the figures behind that."""

    version: Literal[1] = Field(default=1, alias="schema")
    status: Status
    severity: SeverityCounts
    """The gating judges' mistakes on golden traces, less the waived ones."""
    findings: list[DecidedFinding] = Field(default_factory=list)
    """The most important first."""
    judges: list[JudgeResult]
    config: str
    quote: Quote = "golden"
    usage: Usage = Field(default_factory=Usage)
    stopped: str | None = None
    """Why the model was not asked everything that it should have been."""
    records_written: list[str] = Field(default_factory=list)
    base: Deferred[BaseRevision] | None = optional()
    goalposts: Deferred[Goalposts] | None = optional()
    missing: Deferred[MissingEvidence] | None = optional()
    declares_product: bool = Field(default=False, exclude=True)
    """Whether the config has a `product`. It only chooses advice, so the JSON leaves it out."""
    trial: Deferred[TrialSummary] | None = optional()
    traces: Deferred[ProductResult] | None = optional()
    unlabelled: list[Deferred[UnlabelledChanges]] | None = optional()
    """For each edited judge, the verdicts that changed on unlabelled traces. They decide nothing."""
    not_counted: list[str] | None = optional()
    """Why each acceptance or dismissal in the pull request's comments does not count."""
    sealed_verdicts: dict[str, str] | None = optional()
    """The Action's verdicts on the product's traces, each encrypted with its trace, for `evalbot show`."""

    @property
    def gating_judges(self) -> list[JudgeResult]:
        """The judges that are no drafts, and have golden traces that count."""
        return [judge for judge in self.judges if judge.gate and judge.counted]

    def findings_on(self, judge: str) -> list[DecidedFinding]:
        """What this change must answer for, on one judge's golden traces. Accepted findings are included."""
        own = (finding for finding in self.findings if finding.about == "judge" and finding.judge == judge)
        return [finding for finding in own if finding.concerns_change]

    def status_of(self, judge: str) -> Status:
        """What one judge means for this change. A draft passes, and so does an inherited overrun."""
        return worst_status(finding.status for finding in self.findings_on(judge))


def overall_severity(judges: list[JudgeResult]) -> SeverityCounts:
    """The gating judges' unwaived mistakes, added up by severity."""
    gating = [judge for judge in judges if judge.gate]
    return {severity: sum(judge.severity[severity] for judge in gating) for severity in SEVERITIES}


def judge_named(result: GateResult, name: str) -> JudgeResult:
    return next(judge for judge in result.judges if judge.name == name)
