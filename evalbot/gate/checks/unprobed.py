"""Each of a judge's probes needs a current result on every failure that the judge catches."""

from collections.abc import Iterator

from evalbot.core.verdicts import Failure
from evalbot.core.vocabulary import pluralize
from evalbot.gate.checks.missing_verdicts import HOW_TO_RECORD
from evalbot.gate.evidence import Evidence
from evalbot.gate.result.finding import Finding


def check(judge: Evidence) -> Iterator[Finding]:
    if not judge.unprobed:
        return
    failures = pluralize(len(judge.unprobed), "failure")
    outcomes = [probe.outcomes.get(id) for probe in judge.probes for id in judge.unprobed]
    causes = {outcome.cause for outcome in outcomes if isinstance(outcome, Failure)}
    yield Finding(
        kind="unprobed",
        status="undecided",
        about="judge",
        judge=judge.name,
        headline=f"`{judge.name}` has not been probed on {failures}",
        reasons=[f"its probes have no current result on {failures}", *sorted(causes)],
        advice=[HOW_TO_RECORD],
        is_missing_evidence=True,
    )
