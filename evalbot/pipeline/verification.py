"""A fingerprint shows that a verdict is current, not that a model gave it. This asks again."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from evalbot.core.verdicts import Verdict
from evalbot.gate.evidence import mistake_severity
from evalbot.gate.verification import Claim
from evalbot.pipeline.asking import Asker, ModelJob
from evalbot.pipeline.measurement import Measurement
from evalbot.pipeline.record import RecordedVerdicts

# A recorded verdict with its fingerprint, and whether a waiver covers it.
Counted = tuple[frozenset[tuple[str, str]], str, bool]


def verify(
    head: Iterable[Measurement], trusted: Iterable[Measurement], asker: Asker | None
) -> list[RecordedVerdicts]:
    """Checks each recorded verdict that helps a gating judge, unless one in `trusted` counted it.

    Returns the records with their claims, and with a fresh verdict in place of each overturned one.
    """
    known = {key for m in trusted if m.config.gate for r in m.records for _, _, key in _counted(m, r)}
    claims = {r: list(_claims(m, r, known)) for m in head if m.config.gate for r in m.records}
    while asker and (
        needed := [(r, at) for r in claims for at, c in enumerate(claims[r]) for _ in range(c.answers_needed)]
    ):
        jobs = [
            ModelJob(r.judge, r.counted[claims[r][at].id], cache_scope=None, single=True) for r, at in needed
        ]
        for (recorded, at), answer in zip(needed, asker.ask(jobs), strict=True):
            claim = claims[recorded][at]
            claims[recorded][at] = replace(claim, answers=(*claim.answers, answer))
    return [_settled(recorded, own, asker) for recorded, own in claims.items()]


def _counted(measurement: Measurement, recorded: RecordedVerdicts) -> Iterator[tuple[str, Verdict, Counted]]:
    for id, outcome in recorded.outcomes.items():
        if isinstance(outcome, Verdict) and id not in recorded.asked:
            fingerprint = frozenset(recorded.fingerprint(recorded.counted[id]).items())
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


def _settled(recorded: RecordedVerdicts, claims: list[Claim], asker: Asker | None) -> RecordedVerdicts:
    fresh = {claim.id: claim.contradicting[0] for claim in claims if claim.finding == "overturned"}
    settled = recorded.updated(fresh, claims)
    if fresh and asker and asker.writes_record:
        with asker.cache.exclusive("records"):
            settled.save()
    return settled
