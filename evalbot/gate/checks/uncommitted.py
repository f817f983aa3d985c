"""On GitHub, a judge passes only on its committed record, and not on verdicts that the run just asked for."""

from collections.abc import Iterator

from evalbot.core.vocabulary import pluralize
from evalbot.gate.evidence import Evidence
from evalbot.gate.result.finding import Advice, Finding

KIND = "uncommitted"


def check(judge: Evidence) -> Iterator[Finding]:
    # Overturned verdicts have a finding of their own, with the same remedy.
    uncommitted = judge.uncommitted.difference(judge.config.waivers)
    if judge.overturned or not uncommitted:
        return
    verdicts = pluralize(len(uncommitted), "verdict")
    yield Finding(
        kind=KIND,
        status="undecided",
        about="judge",
        judge=judge.name,
        headline=f"the new verdicts of `{judge.name}` are not committed yet",
        reasons=[f"this run asked for {verdicts} that the committed record lacks"],
        advice=[how_to_commit("evalbot run")],
        is_missing_evidence=True,
        offer_acceptance="nowhere",
    )


def how_to_commit(command: str) -> Advice:
    """How to get this run's verdicts into the repository. `command` asks for them again."""
    by_hand = f"`{command}` and commit `.evalbot/records/`"
    return Advice(
        text="Commit the updated `.evalbot/records/`.",
        on_github=f"Run {by_hand}, or commit the copy in this run's artifact.",
        with_bot_push=f"Comment `/evalbot record`, or run {by_hand}.",
    )
