"""A judge must not be measured on traces that it was shown, in its rubric or among its examples."""

from collections.abc import Iterator

from evalbot.core.errors import listed
from evalbot.core.vocabulary import pluralize
from evalbot.gate.evidence import Evidence
from evalbot.gate.leakage import QUOTED, leaks
from evalbot.gate.result.finding import Advice, Finding


def check(judge: Evidence) -> Iterator[Finding]:
    leaked = leaks(judge)
    if not leaked:
        return
    by_cause = {
        QUOTED: [leak.id for leak in leaked if leak.cause == QUOTED],
        "duplicated in `train`": [leak.id for leak in leaked if leak.cause != QUOTED],
    }
    reasons = []
    for cause, ids in by_cause.items():
        if ids:
            reasons.append(f"{pluralize(len(ids), 'counted trace')} {cause}: {listed(ids, 3)}")
    advice = "Move the traces that the judge was shown to `train`, or take them out of the rubric."
    yield Finding(
        kind="leakage",
        status="blocked",
        about="judge",
        judge=judge.name,
        headline=f"`{judge.name}` was shown traces that it is measured on",
        reasons=reasons,
        advice=[Advice(text=advice)],
    )
