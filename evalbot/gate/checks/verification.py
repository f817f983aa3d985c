"""A recorded verdict that had to be verified counts only once fresh answers have confirmed it."""

from collections.abc import Iterator

from evalbot.core.errors import listed
from evalbot.core.vocabulary import pluralize
from evalbot.gate.checks.uncommitted import how_to_commit
from evalbot.gate.evidence import Evidence
from evalbot.gate.result.finding import Advice, Finding

_HOW_TO_VERIFY = Advice(
    text="Run again with a key and a model that answers.",
    with_bot="A maintainer can comment `/evalbot run`, which verifies them with the repository's key.",
)


def check(judge: Evidence) -> Iterator[Finding]:
    unverified = len(judge.unverified)
    if unverified:
        yield Finding(
            kind="unverified",
            status="undecided",
            about="judge",
            judge=judge.name,
            headline=f"{pluralize(unverified, 'verdict is', 'verdicts are')} unverified",
            reasons=[f"{pluralize(unverified, 'recorded verdict')} could not be verified"],
            advice=[_HOW_TO_VERIFY],
            is_missing_evidence=True,
        )
    # This evidence is not missing: it contradicts the record. So no acceptance excuses it.
    if judge.overturned:
        verdicts = pluralize(
            len(judge.overturned), "verdict in the record was", "verdicts in the record were"
        )
        yield Finding(
            kind="overturned",
            status="undecided",
            about="judge",
            judge=judge.name,
            headline=f"{verdicts} overturned",
            reasons=[f"fresh answers overturned the record on {listed(judge.overturned, 3)}"],
            # An overturned verdict is current, so a plain run would leave it as it is.
            advice=[how_to_commit("evalbot run --verify all")],
        )
