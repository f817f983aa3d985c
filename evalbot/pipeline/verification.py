"""Asks the model again about recorded verdicts.

A fingerprint shows that a verdict is current, but not that a model gave it: anyone can edit the record.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from evalbot.core.verdicts import Verdict
from evalbot.gate.claims import Claim
from evalbot.gate.evidence import Evidence, mistake_severity
from evalbot.pipeline.measurement import Measurement
from evalbot.pipeline.model_caller import ModelCaller, ModelJob
from evalbot.pipeline.record import RecordedVerdicts, hashable
from evalbot.pipeline.record_writer import RecordWriter

_Claims = dict[RecordedVerdicts, list[Claim]]


class _CountedVerdict(NamedTuple):
    """A recorded verdict as a judge counted it."""

    fingerprint: Hashable
    verdict: str
    is_waived: bool


def with_claims(head: Iterable[Measurement], trusted: Iterable[Measurement]) -> list[RecordedVerdicts]:
    """The gating judges' records, each with a claim for every verdict that has to be verified.

    That is each verdict which helps its judge, unless a gating judge among `trusted` counted it.
    """
    vouched = set()
    for judge, record in _gating_records(trusted):
        for id, verdict in _from_file(record):
            vouched.add(_as_counted(judge, record, id, verdict))
    return [
        replace(record, claims=_claims(judge, record, vouched)) for judge, record in _gating_records(head)
    ]


def verify(
    records: Sequence[RecordedVerdicts], caller: ModelCaller, writer: RecordWriter
) -> list[RecordedVerdicts]:
    """Asks until every claim is settled, and saves a fresh verdict in place of each overturned one."""
    claims = {record: list(record.claims) for record in records}
    while any(claim.answers_needed for own in claims.values() for claim in own):
        claims = _after_one_round(claims, caller)
    return [_settled(record, own, caller, writer) for record, own in claims.items()]


def _gating_records(judges: Iterable[Measurement]) -> list[tuple[Measurement, RecordedVerdicts]]:
    return [(judge, record) for judge in judges if judge.config.gate for record in judge.records]


def _from_file(record: RecordedVerdicts) -> Iterator[tuple[str, Verdict]]:
    """Each id with its current verdict, but for those that this run asked for itself."""
    for id, outcome in record.outcomes.items():
        if isinstance(outcome, Verdict) and id not in record.asked:
            yield id, outcome


def _as_counted(judge: Measurement, record: RecordedVerdicts, id: str, verdict: Verdict) -> _CountedVerdict:
    fingerprint = hashable(record.fingerprint(record.counted[id]))
    return _CountedVerdict(fingerprint, verdict.verdict, id in judge.config.waivers)


def _claims(judge: Measurement, record: RecordedVerdicts, vouched: set[_CountedVerdict]) -> list[Claim]:
    """A claim for each of the record's verdicts that helps the judge, and that nothing vouches for."""
    evidence = judge.evidence()
    claims = []
    for id, verdict in _from_file(record):
        counted = _as_counted(judge, record, id, verdict)
        # A waived verdict could merge unverified, so it vouches only for one that is still waived.
        if counted in vouched or counted._replace(is_waived=False) in vouched:
            continue
        if record.name in judge.probes:
            # As below, only a result that helps the judge is claimed: that the edit did not hide the failure.
            if id in evidence.caught and verdict.verdict == "fail":
                claims.append(Claim(id, verdict, fatal=_would_be_fatal(evidence, id)))
        elif record.name != judge.name:
            # A reference's verdict is a label, and either value can help the judge.
            claims.append(Claim(id, verdict, fatal=False))
        elif evidence.cells.get(id) in ("caught", "cleared"):
            # A recorded mistake counts against the judge anyway, so only a right verdict is claimed.
            claims.append(Claim(id, verdict, fatal=_would_be_fatal(evidence, id)))
    return claims


def _would_be_fatal(judge: Evidence, id: str) -> bool:
    """Whether a mistake on this trace would block by itself."""
    return id not in judge.config.waivers and mistake_severity(judge.counted[id], judge.config) == "FATAL"


def _after_one_round(claims: _Claims, caller: ModelCaller) -> _Claims:
    """The claims, each with the further answers that could settle it."""
    jobs = []
    for record, own in claims.items():
        for claim in own:
            job = ModelJob(record.judge, record.counted[claim.id], cache_scope=None, single=True)
            jobs += [job] * claim.answers_needed
    answers = iter(caller.ask(jobs))

    def answered(claim: Claim) -> Claim:
        return replace(claim, answers=(*claim.answers, *islice(answers, claim.answers_needed)))

    return {record: list(map(answered, own)) for record, own in claims.items()}


def _settled(
    record: RecordedVerdicts, claims: list[Claim], caller: ModelCaller, writer: RecordWriter
) -> RecordedVerdicts:
    fresh = {claim.id: claim.contradicting[0] for claim in claims if claim.state == "overturned"}
    settled = record.updated(fresh, claims)
    if not fresh or not caller.writes_record:
        return settled
    with caller.cache.exclusive("records"):
        [saved] = writer.save([settled])
    return saved
