"""A recorded verdict that had to be verified counts only once fresh answers have confirmed it."""

from collections.abc import Iterator

from evalbot.core.errors import listed
from evalbot.core.vocabulary import pluralize
from evalbot.gate.checks.uncommitted import how_to_commit
from evalbot.gate.evidence import Evidence
from evalbot.gate.result.finding import Advice, Finding

_HOW_TO_VERIFY = Advice(
    text="Verifying asks the model again, so run again once there is a key and the model answers.",
    with_bot="A maintainer can comment `/evalbot run`, which verifies them with the repository's key.",
)


def check(judge: Evidence) -> Iterator[Finding]:
    if judge.unverified:
        verdicts = pluralize(len(judge.unverified), "recorded verdict")
        yield Finding(
            kind="unverified",
            status="undecided",
            about="judge",
            judge=judge.name,
            headline=f"{verdicts} of `{judge.name}` could not be verified",
            reasons=[f"{verdicts} could not be verified with the model"],
            advice=[_HOW_TO_VERIFY],
            is_missing_evidence=True,
            offer_acceptance="on_github",
        )
    # This evidence is not missing: it contradicts the record. So no acceptance excuses it.
    if judge.overturned:
        verdicts = pluralize(len(judge.overturned), "recorded verdict")
        yield Finding(
            kind="overturned",
            status="undecided",
            about="judge",
            judge=judge.name,
            headline=f"the model now contradicts {verdicts} of `{judge.name}`",
            reasons=[f"fresh answers overturned the record on {listed(judge.overturned, 3)}"],
            # An overturned verdict is current, so a plain run would leave it as it is.
            advice=[how_to_commit("evalbot run --verify all")],
        )
