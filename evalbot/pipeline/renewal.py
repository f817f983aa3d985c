"""Asking for the verdicts that the records lack."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import chain

from evalbot.core.digest import digest
from evalbot.core.verdicts import Outcome, Stale, Verdict
from evalbot.gate.budgets import tally
from evalbot.gate.evidence import Evidence, mistake_severity
from evalbot.pipeline.asking import Asker, ModelJob
from evalbot.pipeline.measurement import Measurement
from evalbot.pipeline.record import RecordedVerdicts


class FailFast:
    """Puts the gravest and likeliest mistakes first, and ends the asking once the gate is sure to block."""

    def __init__(self, measurements: Iterable[Measurement], inherited: Collection[str], fresh: bool) -> None:
        self._inherited = inherited
        # For each job whose answer could block, by its cache scope: the judge, and whether it erred there.
        self._watched: dict[str | None, tuple[str, bool]] = {}
        self._evidence: dict[str, Evidence] = {}
        for measurement in (m for m in measurements if m.config.gate and not m.config.reference):
            evidence = measurement.evidence()
            for recorded in measurement.records:
                lines = recorded.read()[0]
                for id in recorded.counted.keys() - measurement.config.waivers.keys():
                    was_wrong = id in lines and lines[id].verdict != recorded.counted[id].label
                    self._watched[recorded.cache_scope(id)] = measurement.name, was_wrong
                if fresh:
                    evidence = replace(evidence, outcomes=dict.fromkeys(evidence.outcomes, Stale()))
            self._evidence[measurement.name] = evidence
        self.is_sure = any(map(self._blocks, self._evidence.values()))

    def order(self, job: ModelJob) -> tuple[bool, bool, bool, str]:
        """Ties are shuffled, since a file often keeps traces of one kind together."""
        if job.cache_scope not in self._watched:
            return True, True, True, ""
        name, was_wrong = self._watched[job.cache_scope]
        evidence = self._evidence[name]
        fatal = mistake_severity(evidence.counted[job.trace.id], evidence.config) == "FATAL"
        return False, not fatal, not was_wrong, digest(job.trace.id)

    def has_seen_enough(self, job: ModelJob, outcome: Outcome) -> bool:
        if job.cache_scope in self._watched and isinstance(outcome, Verdict):
            evidence = self._evidence[self._watched[job.cache_scope][0]]
            if outcome.verdict != evidence.counted[job.trace.id].label:
                evidence = replace(evidence, outcomes={**evidence.outcomes, job.trace.id: outcome})
                self._evidence[evidence.name] = evidence
                self.is_sure = self.is_sure or self._blocks(evidence)
        return self.is_sure

    def _blocks(self, evidence: Evidence) -> bool:
        used = tally(evidence)
        return bool(used.severity["FATAL"] if evidence.name in self._inherited else used.breaches)


def renew(
    records: Iterable[RecordedVerdicts], asker: Asker, fresh: bool, fail_fast: FailFast | None
) -> list[RecordedVerdicts]:
    """Those that had anything to ask or to tidy, with the answers."""

    def jobs(recorded: RecordedVerdicts) -> list[ModelJob]:
        wanted = [id for id, outcome in recorded.outcomes.items() if fresh or isinstance(outcome, Stale)]
        return [ModelJob(recorded.judge, recorded.counted[id], recorded.cache_scope(id)) for id in wanted]

    def filled(records: list[RecordedVerdicts]) -> list[RecordedVerdicts]:
        work = {recorded: jobs(recorded) for recorded in records}
        queue = list(chain(*work.values()))
        if fail_fast:
            queue = [] if fail_fast.is_sure else sorted(queue, key=fail_fast.order)
        outcomes = asker.ask(queue, fail_fast.has_seen_enough if fail_fast else None)
        by_scope = {job.cache_scope: outcome for job, outcome in zip(queue, outcomes, strict=True)}
        return [
            r.updated({job.trace.id: by_scope.get(job.cache_scope, Stale()) for job in work[r]}) for r in work
        ]

    due = [recorded for recorded in records if jobs(recorded) or not recorded.is_tidy]
    if not due or not asker.writes_record:
        return filled(due)
    with asker.cache.exclusive("records"):
        # Another run may have done the work while this one waited.
        renewed = filled([recorded.read_again() for recorded in due])
        for recorded in renewed:
            recorded.save()
        if kept := [recorded.cache_scope(id) for recorded in renewed for id in recorded.asked]:
            asker.cache.clear(kept)
    return renewed
