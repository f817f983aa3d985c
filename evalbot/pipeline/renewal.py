"""Asking for the verdicts that the records lack, and again for those that they must prove."""

from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import replace

from evalbot.core.digest import digest
from evalbot.core.verdicts import Outcome, Stale, Verdict
from evalbot.gate.checks import check_judges
from evalbot.gate.decide import Acceptances, decide
from evalbot.gate.evidence import Claim, Evidence, mistake_severity
from evalbot.pipeline.measurement import Measurement
from evalbot.pipeline.model_caller import ModelCaller, ModelJob
from evalbot.pipeline.record import RecordedVerdicts, frozen

# A recorded verdict with its fingerprint, and whether a waiver covers it.
Counted = tuple[Hashable, str, bool]


class FailFast:
    """Puts the gravest and likeliest mistakes first, and ends the asking once the gate is sure to block."""

    def __init__(self, measurements: Iterable[Measurement], inherited: Collection[str], fresh: bool) -> None:
        # For each job whose answer could block, by its cache scope: whether it is FATAL, and was wrong.
        self._watched: dict[str | None, tuple[bool, bool]] = {}
        self._evidence: dict[str, Evidence] = {}
        for measurement in (m for m in measurements if m.config.gate and not m.config.reference):
            evidence = replace(measurement.evidence(), inherited=measurement.name in inherited)
            config = measurement.config
            for recorded in measurement.records:
                lines = recorded.read()[0]
                for trace in (trace for trace in measurement.counted if trace.id not in config.waivers):
                    was_wrong = trace.id in lines and lines[trace.id].verdict != trace.label
                    is_fatal = mistake_severity(trace, config) == "FATAL"
                    self._watched[recorded.cache_scope(trace.id)] = is_fatal, was_wrong
                if fresh:
                    evidence = replace(evidence, outcomes=dict.fromkeys(evidence.outcomes, Stale()))
            self._evidence[measurement.name] = evidence
        self.is_sure = any(map(self._blocks, self._evidence.values()))

    def ordered(self, jobs: list[ModelJob]) -> list[ModelJob]:
        """Ties are shuffled, since a file often keeps traces of one kind together."""
        shuffled = sorted(jobs, key=lambda job: digest(job.trace.id))
        shuffled.sort(key=lambda job: self._watched.get(job.cache_scope, ()), reverse=True)
        return [] if self.is_sure else shuffled

    def has_seen_enough(self, job: ModelJob, outcome: Outcome) -> bool:
        if job.cache_scope in self._watched and isinstance(outcome, Verdict):
            evidence = self._evidence[job.judge.name]
            if outcome.verdict != evidence.counted[job.trace.id].label:
                evidence = replace(evidence, outcomes={**evidence.outcomes, job.trace.id: outcome})
                self._evidence[evidence.name] = evidence
                self.is_sure = self.is_sure or self._blocks(evidence)
        return self.is_sure

    def _blocks(self, evidence: Evidence) -> bool:
        return decide(check_judges([evidence]), [evidence], Acceptances()).status == "blocked"


def renew(
    records: Iterable[RecordedVerdicts], caller: ModelCaller, fresh: bool, fail_fast: FailFast | None
) -> list[RecordedVerdicts]:
    """Those that had anything to ask or to tidy, with the answers."""

    def wanted(recorded: RecordedVerdicts) -> dict[str, ModelJob]:
        ids = [id for id, outcome in recorded.outcomes.items() if fresh or isinstance(outcome, Stale)]
        return {id: ModelJob(recorded.judge, recorded.counted[id], recorded.cache_scope(id)) for id in ids}

    def filled(records: list[RecordedVerdicts]) -> list[RecordedVerdicts]:
        work = {recorded: wanted(recorded) for recorded in records}
        queue = [job for jobs in work.values() for job in jobs.values()]
        queue, until = (fail_fast.ordered(queue), fail_fast.has_seen_enough) if fail_fast else (queue, None)
        answers = dict(zip((job.cache_scope for job in queue), caller.ask(queue, until), strict=True))
        return [r.updated({id: answers.get(r.cache_scope(id), Stale()) for id in work[r]}) for r in work]

    due = [recorded for recorded in records if wanted(recorded) or not recorded.is_tidy]
    if not due or not caller.writes_record:
        return filled(due)
    with caller.cache.exclusive("records"):
        # Another run may have done the work while this one waited.
        renewed = filled([recorded.read_again() for recorded in due])
        for recorded in renewed:
            recorded.save()
        if kept := [recorded.cache_scope(id) for recorded in renewed for id in recorded.asked]:
            caller.cache.clear(kept)
    return renewed


def verify(
    head: Iterable[Measurement], trusted: Iterable[Measurement], caller: ModelCaller | None
) -> list[RecordedVerdicts]:
    """A fingerprint shows that a verdict is current, not that a model gave it. So this asks again about each
    recorded verdict that helps a gating judge, unless one in `trusted` counted it.

    Returns the records with their claims, and with a fresh verdict in place of each overturned one.
    """
    known = {key for m in trusted if m.config.gate for r in m.records for _, _, key in _counted(m, r)}
    claims = {r: list(_claims(m, r, known)) for m in head if m.config.gate for r in m.records}
    while caller and (needed := [(r, c) for r in claims for c in claims[r] for _ in range(c.answers_needed)]):
        jobs = [ModelJob(r.judge, r.counted[claim.id], cache_scope=None, single=True) for r, claim in needed]
        for (_, claim), answer in zip(needed, caller.ask(jobs), strict=True):
            claim.answers += (answer,)
    return [_settled(recorded, own, caller) for recorded, own in claims.items()]


def _counted(measurement: Measurement, recorded: RecordedVerdicts) -> Iterator[tuple[str, Verdict, Counted]]:
    for id, outcome in recorded.outcomes.items():
        if isinstance(outcome, Verdict) and id not in recorded.asked:
            fingerprint = frozen(recorded.fingerprint(recorded.counted[id]))
            yield id, outcome, (fingerprint, outcome.verdict, id in measurement.config.waivers)


def _claims(measurement: Measurement, recorded: RecordedVerdicts, known: set[Counted]) -> Iterator[Claim]:
    evidence, is_own = measurement.evidence(), recorded.name == measurement.name
    for id, outcome, (fingerprint, verdict, waived) in _counted(measurement, recorded):
        # A waived verdict could merge unverified, so it vouches only for one that is still waived.
        if (fingerprint, verdict, False) in known or (fingerprint, verdict, waived) in known:
            continue
        # A recorded mistake counts anyway. A reference's verdict is a label, and either value can help.
        if not is_own or evidence.cells.get(id) in ("caught", "cleared"):
            fatal = is_own and mistake_severity(evidence.counted[id], evidence.config) == "FATAL"
            yield Claim(id, outcome, fatal and not waived)


def _settled(recorded: RecordedVerdicts, claims: list[Claim], caller: ModelCaller | None) -> RecordedVerdicts:
    fresh = {claim.id: claim.contradicting[0] for claim in claims if claim.state == "overturned"}
    settled = recorded.updated(fresh, claims)
    if fresh and caller and caller.writes_record:
        with caller.cache.exclusive("records"):
            settled.save()
    return settled
