"""`--fail-fast`: asks about the likeliest mistakes first, and stops once the gate is sure to block."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from evalbot.core.digest import digest
from evalbot.core.verdicts import Outcome, Stale, Verdict
from evalbot.gate.checks import check_judges
from evalbot.gate.decide import Acceptances, decide
from evalbot.gate.evidence import Evidence, mistake_severity
from evalbot.pipeline.measurement import Measurement
from evalbot.pipeline.model_caller import ModelJob


class _Risk(NamedTuple):
    """How likely an answer is to block. Jobs are asked in falling order of this."""

    could_block: bool = False
    is_fatal: bool = False
    was_wrong: bool = False


@dataclass
class FailFast:
    """Follows the answers as they arrive, and puts each mistake to the gate's own checks."""

    risks: dict[str | None, _Risk]
    """For each job whose answer could block, by its cache scope."""
    judges: dict[str, Evidence]
    """With the mistakes seen so far."""
    is_sure: bool

    @classmethod
    def watch(cls, measurements: Iterable[Measurement], inherited: Collection[str], fresh: bool) -> Self:
        """Watches the judges that gate on people's labels. With `fresh`, no recorded verdict counts."""
        risks: dict[str | None, _Risk] = {}
        judges = {}
        for measurement in measurements:
            if not measurement.config.gate or measurement.config.reference:
                continue
            risks |= _risks_of(measurement)
            evidence = replace(measurement.evidence(), inherited=measurement.name in inherited)
            if fresh and measurement.records:
                evidence = replace(evidence, outcomes=dict.fromkeys(evidence.outcomes, Stale()))
            judges[measurement.name] = evidence
        return cls(risks, judges, is_sure=any(map(_blocks, judges.values())))

    def ordered(self, jobs: list[ModelJob]) -> list[ModelJob]:
        """The jobs, the riskiest first. There are none to ask if the gate blocks already."""
        if self.is_sure:
            return []
        # Ties are shuffled, since a file often keeps traces of one kind together.
        shuffled = sorted(jobs, key=lambda job: digest(job.trace.id))
        return sorted(shuffled, key=lambda job: self.risks.get(job.cache_scope, _Risk()), reverse=True)

    def has_seen_enough(self, job: ModelJob, outcome: Outcome) -> bool:
        """Takes in one answer, and says whether the gate is now sure to block."""
        if self.is_sure or job.cache_scope not in self.risks or not isinstance(outcome, Verdict):
            return self.is_sure
        judge = self.judges[job.judge.name]
        if outcome.verdict != judge.counted[job.trace.id].label:
            judge = replace(judge, outcomes={**judge.outcomes, job.trace.id: outcome})
            self.judges[judge.name] = judge
            self.is_sure = _blocks(judge)
        return self.is_sure


def _risks_of(measurement: Measurement) -> dict[str | None, _Risk]:
    config = measurement.config
    risks: dict[str | None, _Risk] = {}
    for record in measurement.records:
        if record.name in measurement.probes:
            continue
        lines, _ = record.read_lines()
        for trace in measurement.counted:
            if trace.id not in config.waivers:
                risks[record.cache_scope(trace.id)] = _Risk(
                    could_block=True,
                    is_fatal=mistake_severity(trace, config) == "FATAL",
                    was_wrong=trace.id in lines and lines[trace.id].verdict != trace.label,
                )
    return risks


def _blocks(judge: Evidence) -> bool:
    # Somebody may yet accept a finding that has a code, and then the rest of the answers are needed.
    final = [finding for finding in check_judges([judge]) if finding.acceptance is None]
    return decide(final, [judge], Acceptances()).status == "blocked"
